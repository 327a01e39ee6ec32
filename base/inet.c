#include "base/inet.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

#define IPV4_OFFSET 12

/* The kernel takes an IPv6 address that lacks the last field. */
#define SOCKADDR_IN6_SIZE_MIN offsetof(struct sockaddr_in6, sin6_scope_id)

enum {
    COLUMN_ADDRESS = 1,
    COLUMN_STATE = 3,
    COLUMN_USER = 7,
    COLUMN_INODE = 9,
};

struct in6_addr inet_map_ipv4(const void *bytes) {
    struct in6_addr host = {.s6_addr = {[10] = 0xff, [11] = 0xff}};

    memcpy(host.s6_addr + IPV4_OFFSET, bytes, sizeof(struct in_addr));
    return host;
}

bool inet_from_sockaddr(const void *sockaddr, size_t size, InetAddress *address) {
    union {
        struct sockaddr_in6 v6;
        struct sockaddr_in v4;
    } given = {0};

    memcpy(&given, sockaddr, size < sizeof given ? size : sizeof given);
    if (given.v4.sin_family == AF_INET && size >= sizeof given.v4)
        *address = (InetAddress){inet_map_ipv4(&given.v4.sin_addr), ntohs(given.v4.sin_port)};
    else if (given.v6.sin6_family == AF_INET6 && size >= SOCKADDR_IN6_SIZE_MIN)
        *address = (InetAddress){given.v6.sin6_addr, ntohs(given.v6.sin6_port)};
    else
        return false;
    return true;
}

bool inet_has_host(const InetAddress *address, const char *text) {
    InetAddress other = {0};
    struct in_addr v4;

    if (inet_pton(AF_INET, text, &v4) == 1)
        other.host = inet_map_ipv4(&v4);
    else if (inet_pton(AF_INET6, text, &other.host) != 1)
        return false;
    return inet_same_host(address, &other);
}

bool inet_same_host(const InetAddress *a, const InetAddress *b) {
    return memcmp(a->host.s6_addr, b->host.s6_addr, sizeof a->host.s6_addr) == 0;
}

bool inet_same_port(const InetAddress *a, const InetAddress *b) {
    return a->port == b->port && a->is_udp == b->is_udp;
}

bool inet_is_ipv4(const InetAddress *address) {
    return IN6_IS_ADDR_V4MAPPED(&address->host);
}

bool inet_is_wildcard(const InetAddress *address) {
    return inet_has_host(address, inet_is_ipv4(address) ? "0.0.0.0" : "::");
}

bool inet_is_loopback(const InetAddress *address) {
    return inet_is_ipv4(address) ? address->host.s6_addr[IPV4_OFFSET] == IN_LOOPBACKNET
                                 : IN6_IS_ADDR_LOOPBACK(&address->host);
}

InetText inet_text(const InetAddress *address) {
    const bool is_ipv4 = inet_is_ipv4(address);
    char host[INET6_ADDRSTRLEN];
    InetText text;

    inet_ntop(is_ipv4 ? AF_INET : AF_INET6, address->host.s6_addr + (is_ipv4 ? IPV4_OFFSET : 0),
              host, sizeof host);
    format_into(text.text, sizeof text.text, "%s%s%s:%u%s", is_ipv4 ? "" : "[", host,
                is_ipv4 ? "" : "]", address->port, address->is_udp ? "/udp" : "");
    return text;
}

const char *inet_table_column(const char *line, unsigned index) {
    line += strspn(line, " ");
    for (; index > 0; index--) {
        line += strcspn(line, " ");
        line += strspn(line, " ");
    }
    return line;
}

/* The kernel prints an address as one or four 32-bit words in hex, each in this machine's byte
 * order, and then the port. Returns false for the table's heading. */
static bool parse_line(const char *line, bool is_udp, InetSocket *socket) {
    const char *at = inet_table_column(line, COLUMN_ADDRESS);
    const size_t digits = strspn(at, "0123456789ABCDEF");
    const unsigned long state = strtoul(inet_table_column(line, COLUMN_STATE), NULL, 16);
    uint32_t words[4] = {0};

    if ((digits != 8 && digits != 32) || at[digits] != ':')
        return false;
    for (size_t i = 0; i < digits / 8; i++) {
        char word[9] = "";
        memcpy(word, at + 8 * i, 8);
        words[i] = (uint32_t)strtoul(word, NULL, 16);
    }
    *socket = (InetSocket){
        .address = {inet_map_ipv4(words), (uint16_t)strtoul(at + digits + 1, NULL, 16), is_udp},
        .is_listening = state == (is_udp ? TCP_CLOSE : TCP_LISTEN),
        .user = (uid_t)strtoul(inet_table_column(line, COLUMN_USER), NULL, 10),
        .inode = strtoull(inet_table_column(line, COLUMN_INODE), NULL, 10),
    };
    if (digits == 32)
        memcpy(&socket->address.host, words, sizeof words);
    return true;
}

typedef struct {
    bool is_udp;
    InetChoice choice;
    void (*visit)(const InetSocket *socket, void *context);
    void *context;
} Visit;

/* Returns whether to go on. A table of TCP has its listeners first. */
static bool visit_line(const Visit *visit, const char *line) {
    InetSocket socket;

    if (!parse_line(line, visit->is_udp, &socket))
        return true;
    if (!socket.is_listening && visit->choice == INET_LISTENERS)
        return visit->is_udp;
    visit->visit(&socket, visit->context);
    return true;
}

/* The kernel makes the table as it is read, so reading it in pieces saves the work for the rest. */
static void visit_table(int dir, const char *name, const Visit *visit) {
    AUTO_CLOSE int table = openat(dir, name, O_RDONLY | O_CLOEXEC);
    char piece[4096];
    size_t length = 0;
    ssize_t got;

    while (table >= 0 && (got = read(table, piece + length, sizeof piece - length)) > 0) {
        char *line = piece, *end = piece + length + got;
        for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line)));
             line = newline + 1) {
            *newline = '\0';
            if (!visit_line(visit, line))
                return;
        }
        length = (size_t)(end - line);
        memmove(piece, line, length);
    }
}

void inet_visit_sockets(int dir, bool is_udp, InetChoice choice,
                        void (*visit)(const InetSocket *socket, void *context), void *context) {
    const Visit each = {is_udp, choice, visit, context};

    visit_table(dir, is_udp ? "net/udp" : "net/tcp", &each);
    visit_table(dir, is_udp ? "net/udp6" : "net/tcp6", &each);
}
