/* IP addresses with their ports, and the kernel's tables of the sockets that have them. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* An IPv4 address is held as the IPv6 address that maps it, which means the same to the kernel. */
typedef struct {
    struct in6_addr host;
    uint16_t port;
    bool is_udp;
} InetAddress;

/* The host for the four bytes of an IPv4 address. */
struct in6_addr inet_map_ipv4(const void *bytes);

/* Sets the host and the port. Returns false for any other family, and if `size` is too small. */
bool inet_from_sockaddr(const void *sockaddr, size_t size, InetAddress *address);

/* Whether its host is the one that `text` spells, as in "127.0.0.1" or "::1". */
bool inet_has_host(const InetAddress *address, const char *text);

bool inet_same_host(const InetAddress *a, const InetAddress *b);
bool inet_same_port(const InetAddress *a, const InetAddress *b);
bool inet_is_ipv4(const InetAddress *address);
bool inet_is_wildcard(const InetAddress *address);
bool inet_is_loopback(const InetAddress *address);

typedef struct {
    char text[INET6_ADDRSTRLEN + sizeof "[]:65535/udp"];
} InetText;

/* "127.0.0.1:5432", "[::]:80" or "0.0.0.0:53/udp". */
InetText inet_text(const InetAddress *address);

/* A line of /proc/net/tcp or its like. A TCP socket that is only bound has none. */
typedef struct {
    InetAddress address; /* its own end */
    bool is_listening;   /* of UDP: it has no peer */
    uid_t user;
    uint64_t inode; /* 0 for a connection that has been closed, and lingers in the kernel */
} InetSocket;

typedef enum {
    INET_LISTENERS, /* much the quicker on a host with many connections */
    INET_ALL,
} InetChoice;

/* Visits the TCP or the UDP sockets in the network of a process. `dir` is that one's in /proc. */
void inet_visit_sockets(int dir, bool is_udp, InetChoice choice,
                        void (*visit)(const InetSocket *socket, void *context), void *context);

/* The start of a column in a line of those tables, counted from 0. */
const char *inet_table_column(const char *line, unsigned index);
