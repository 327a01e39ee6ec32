/* Asks the kernel for the TCP sockets that have one port, as ss(8) does. The tables in /proc say
 * the same, but to read them takes a hundred times as long: some milliseconds on a host with much
 * memory, however few sockets there are. */
#pragma once

#include "base/inet.h"

/* Returns a channel for the network that this process is in, or -errno. It can be handed to a
 * process in another network, and serves one question at a time. */
int inet_query_open(void);

/* Returns 0, or -errno if the kernel does not answer, as when it lacks the module tcp_diag. */
int inet_query_port(int channel, uint16_t port, InetChoice choice,
                    void (*visit)(const InetSocket *socket, void *context), void *context);
