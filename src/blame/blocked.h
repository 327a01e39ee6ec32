/* The connections that --private net blocks: those to something that the run did not start.
 *
 * A refused connection alone does not tell, since a test may poll its own server until that is up,
 * or check that it has gone. So a port of this host is the run's own if the run has it at any time,
 * before the call or after it. The calls are kept as suspects, and are judged at the end.
 *
 * One thread at a time. */
#pragma once

#include "src/blame/bindings.h"
#include "src/leaks/collector.h"

/* All zeroes at first. */
typedef struct {
    uint8_t own_ports[2][(UINT16_MAX + 1) / 8]; /* a bit for each of TCP, and for each of UDP */
    bool
        has_unknown_port; /* the run has let the kernel choose one, and the hook cannot see which */
    Map suspects;
} Connections;

/* The run has that port. For port 0, it has one that is unknown. */
void connections_own_port(Connections *connections, const InetAddress *address);
bool connections_is_own_port(const Connections *connections, const InetAddress *address);

/* `is_local` says that the address is one of the run's own network. Returns false if there is no
 * room for the call. */
bool connections_add(Connections *connections, const InetAddress *address, bool is_local,
                     CallOrigin *origin);

/* Adds a leak for each address and test, the earliest first. Its facts are an InetAddress. */
void connections_list_blocked(const Connections *connections, const Bindings *bindings,
                              Collector *collector);

/* Whether a connection to it is how a program asks a name server. */
bool is_name_lookup(const InetAddress *address);
