#include "base/sockets.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/inet.h"

#define TABLE_SIZE_MAX ((size_t)16 << 20)
#define DESCRIPTORS_MAX 65536

#define UNIX_ACCEPTS_CONNECTIONS 0x10000

/* The columns of /proc/net/unix. */
enum {
    UNIX_FLAGS = 3,
    UNIX_INODE = 6,
};

typedef struct Listener {
    uint64_t inode;
    char *address;
} Listener;

static void add(SocketTable *table, uint64_t inode, const char *address) {
    table->items = array_grow(table->items, table->count, sizeof *table->items);
    table->items[table->count++] = (Listener){inode, string_copy(address)};
}

static void add_inet(const InetSocket *socket, void *table) {
    add(table, socket->inode, inet_text(&socket->address).text);
}

static void add_unix(SocketTable *table, const char *line) {
    const char *path = inet_table_column(line, UNIX_INODE + 1);

    if (*path && strtoul(inet_table_column(line, UNIX_FLAGS), NULL, 16) & UNIX_ACCEPTS_CONNECTIONS)
        add(table, strtoull(inet_table_column(line, UNIX_INODE), NULL, 10), path);
}

static void read_table(SocketTable *table, int dir) {
    AUTO_TEXT Text lines = {0};

    inet_visit_sockets(dir, false, INET_LISTENERS, add_inet, table);
    inet_visit_sockets(dir, true, INET_LISTENERS, add_inet, table);
    (void)file_read_at(dir, "net/unix", TABLE_SIZE_MAX, &lines);
    for (char *rest = lines.data, *line; (line = strsep(&rest, "\n"));)
        add_unix(table, line);
}

/* The number in a link such as "socket:[1234]", or 0. */
static uint64_t linked_inode(int dir, const char *name, const char *prefix) {
    char target[64] = "";

    if (readlinkat(dir, name, target, sizeof target - 1) < 0 || !string_after(target, prefix))
        return 0;
    return strtoull(string_after(target, prefix), NULL, 10);
}

uint64_t sockets_network(int dir) {
    return linked_inode(dir, "ns/net", "net:[");
}

static void use_network_of(SocketTable *table, int dir) {
    uint64_t network = sockets_network(dir);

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

static bool has_socket(pid_t pid, uint64_t inode) {
    AUTO_FREE char *path = string_format("/proc/%d/fd", pid);
    AUTO_CLOSEDIR DIR *descriptors = dir_list_at(AT_FDCWD, path);
    struct dirent *entry;

    for (size_t i = 0; descriptors && i < DESCRIPTORS_MAX && (entry = dir_next(descriptors)); i++)
        if (linked_inode(dirfd(descriptors), entry->d_name, "socket:[") == inode)
            return true;
    return false;
}

bool sockets_find_owner(uint64_t inode, Process *process) {
    AUTO_CLOSEDIR DIR *all = dir_list_at(AT_FDCWD, "/proc");

    for (struct dirent *entry; inode && all && (entry = dir_next(all));) {
        const pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && has_socket(pid, inode) && process_read(pid, process) == 0)
            return true;
    }
    return false;
}

uint64_t socket_inode(pid_t pid, int fd) {
    AUTO_FREE char *path = string_format("/proc/%d/fd/%d", pid, fd);
    return linked_inode(AT_FDCWD, path, "socket:[");
}

/* The kernel names it "TCP", "TCPv6", "MPTCP", "UDP" and so on. */
Protocol socket_protocol(pid_t pid, int fd) {
    AUTO_FREE char *path = string_format("/proc/%d/fd/%d", pid, fd);
    char name[32] = "";

    if (getxattr(path, "system.sockprotoname", name, sizeof name - 1) < 0)
        return PROTOCOL_OTHER;
    if (strstr(name, "TCP"))
        return PROTOCOL_TCP;
    return string_equal(name, "UDP") || string_equal(name, "UDPv6") ? PROTOCOL_UDP : PROTOCOL_OTHER;
}

static bool has_option(int socket, int level, int name) {
    int value = 0;
    socklen_t size = sizeof value;

    return getsockopt(socket, level, name, &value, &size) == 0 && value != 0;
}

SocketOptions socket_read_options(pid_t pid, int fd, uint64_t inode) {
    AUTO_CLOSE int copy = process_copy_fd(pid, fd);
    struct stat status;

    if (copy < 0 || fstat(copy, &status) < 0 || status.st_ino != inode)
        return (SocketOptions){0};
    return (SocketOptions){
        .known = true,
        .reuses_address = has_option(copy, SOL_SOCKET, SO_REUSEADDR),
        .reuses_port = has_option(copy, SOL_SOCKET, SO_REUSEPORT),
        .only_ipv6 = has_option(copy, IPPROTO_IPV6, IPV6_V6ONLY),
    };
}
