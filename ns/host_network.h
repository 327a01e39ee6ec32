/* What a private network takes over from the host's, so that nothing changes but its reach. It is
 * all read before the namespace is made. */
#pragma once

#include <stdbool.h>

#include "base/text.h"

typedef struct {
    /* The host has an IPv4 address but no IPv6 one, apart from the loopback's. glibc then resolves
     * names to IPv4 alone. */
    bool ipv4_only;
    Strings addresses; /* those that the host's own name resolves to */
    Text hosts;        /* /etc/hosts with that name added, if only a name server knows it */
    Strings settings;  /* for each setting that could be read, its path and then its value */
    bool may_ping;     /* this process may open ICMP sockets */
} HostNetwork;

/* What cannot be found out is left empty. It waits for a name server for a second at most. */
void host_network_read(HostNetwork *host);

/* For a process in the new network, whose ids are mapped. A setting that the kernel refuses, as it
 * does where /proc/sys is read-only, keeps its default. */
void host_network_apply_settings(const HostNetwork *host, bool in_user_namespace);
