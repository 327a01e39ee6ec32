#include "base/sockets.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TABLE_SIZE_MAX ((size_t)16 << 20)
#define DESCRIPTORS_MAX 65536

/* As the kernel numbers them. A UDP socket that has no peer counts as closed. */
#define STATE_CLOSED 0x07
#define STATE_LISTENING 0x0A
#define UNIX_ACCEPTS_CONNECTIONS 0x10000

/* The columns of /proc/net/tcp and its like, and of /proc/net/unix. */
enum {
    INET_ADDRESS = 1,
    INET_STATE = 3,
    INET_INODE = 9,
    UNIX_FLAGS = 3,
    UNIX_INODE = 6,
};

typedef struct Listener {
    uint64_t inode;
    char *address;
} Listener;

static const char *column(const char *line, unsigned index) {
    line += strspn(line, " ");
    for (; index > 0; index--) {
        line += strcspn(line, " ");
        line += strspn(line, " ");
    }
    return line;
}

/* The table takes over `address`. */
static void add(SocketTable *table, const char *inode, char *address) {
    table->items = array_grow(table->items, table->count, sizeof *table->items);
    table->items[table->count++] = (Listener){strtoull(inode, NULL, 10), address};
}

/* The kernel prints an address as one or four 32-bit words in hex, each in this machine's byte
 * order, and then the port. */
static void add_inet(SocketTable *table, const char *line, bool is_udp) {
    const char *at = column(line, INET_ADDRESS);
    size_t digits = strspn(at, "0123456789ABCDEF");
    unsigned long state = strtoul(column(line, INET_STATE), NULL, 16);
    char host[INET6_ADDRSTRLEN];
    uint32_t words[4] = {0};

    if (state != (is_udp ? STATE_CLOSED : STATE_LISTENING) || (digits != 8 && digits != 32) ||
        at[digits] != ':')
        return;
    for (size_t i = 0; i < digits / 8; i++) {
        char word[9] = "";
        memcpy(word, at + 8 * i, 8);
        words[i] = (uint32_t)strtoul(word, NULL, 16);
    }
    bool is_ipv6 = digits == 32;
    inet_ntop(is_ipv6 ? AF_INET6 : AF_INET, words, host, sizeof host);
    add(table, column(line, INET_INODE),
        string_format("%s%s%s:%lu%s", is_ipv6 ? "[" : "", host, is_ipv6 ? "]" : "",
                      strtoul(at + digits + 1, NULL, 16), is_udp ? "/udp" : ""));
}

static void add_tcp(SocketTable *table, const char *line) {
    add_inet(table, line, false);
}

static void add_udp(SocketTable *table, const char *line) {
    add_inet(table, line, true);
}

static void add_unix(SocketTable *table, const char *line) {
    const char *path = column(line, UNIX_INODE + 1);

    if (*path && strtoul(column(line, UNIX_FLAGS), NULL, 16) & UNIX_ACCEPTS_CONNECTIONS)
        add(table, column(line, UNIX_INODE), string_copy(path));
}

static void read_table(SocketTable *table, int dir) {
    static const struct {
        const char *file;
        void (*add_line)(SocketTable *table, const char *line);
    } protocols[] = {
        {"net/tcp", add_tcp},  {"net/tcp6", add_tcp},  {"net/udp", add_udp},
        {"net/udp6", add_udp}, {"net/unix", add_unix},
    };

    for (size_t i = 0; i < COUNT_OF(protocols); i++) {
        AUTO_TEXT Text lines = {0};
        (void)file_read_at(dir, protocols[i].file, TABLE_SIZE_MAX, &lines);
        for (char *rest = lines.data, *line; (line = strsep(&rest, "\n"));)
            protocols[i].add_line(table, line);
    }
}

/* The number in a link such as "socket:[1234]", or 0. */
static uint64_t linked_inode(int dir, const char *name, const char *prefix) {
    char target[64] = "";

    if (readlinkat(dir, name, target, sizeof target - 1) < 0 || !string_after(target, prefix))
        return 0;
    return strtoull(string_after(target, prefix), NULL, 10);
}

static void use_network_of(SocketTable *table, int dir) {
    uint64_t network = linked_inode(dir, "ns/net", "net:[");

    if (network == table->network)
        return;
    sockets_free(table);
    table->network = network;
    read_table(table, dir);
}

void sockets_list_listening(SocketTable *table, const Process *process, Strings *addresses) {
    AUTO_CLOSE int dir = process_open(process);
    AUTO_CLOSEDIR DIR *descriptors = dir < 0 ? NULL : dir_list_at(dir, "fd");
    bool has_table = false;
    struct dirent *entry;

    for (size_t i = 0; descriptors && i < DESCRIPTORS_MAX && (entry = dir_next(descriptors)); i++) {
        uint64_t inode = linked_inode(dirfd(descriptors), entry->d_name, "socket:[");
        if (inode && !has_table)
            use_network_of(table, dir);
        has_table |= inode != 0;
        for (size_t j = 0; inode && j < table->count; j++)
            if (table->items[j].inode == inode)
                strings_add_unique(addresses, table->items[j].address);
    }
}

void sockets_free(SocketTable *table) {
    for (size_t i = 0; i < table->count; i++)
        free(table->items[i].address);
    free(table->items);
    *table = (SocketTable){0};
}
