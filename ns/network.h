/* A new network namespace. */
#pragma once

#include "base/error.h"
#include "ns/host_network.h"

/* The interface gets the addresses of the host's own name, so that a test can bind and reach them.
 *
 * getaddrinfo with AI_ADDRCONFIG ignores a family whose only address is 127.0.0.1 or ::1, and then
 * cannot resolve even localhost. So it also gets 127.0.0.2 and, unless the host has only IPv4,
 * fe80::1. */
int network_set_up_loopback(const HostNetwork *host, Error *error);
