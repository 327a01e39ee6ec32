/* The sockets of other processes, as /proc shows them. */
#pragma once

#include "base/process.h"

/* The listening sockets of one network namespace. Reading them is slow on a busy host, so one table
 * serves many processes. All zeroes at first. */
typedef struct {
    uint64_t network; /* the namespace's inode; 0 until the table is read */
    struct Listener *items;
    size_t count;
} SocketTable;

/* Adds the address of each socket that the process listens on: "127.0.0.1:5432", "[::]:80",
 * "0.0.0.0:53/udp", or a Unix socket's path, which starts with @ if it is abstract. Like all in
 * process_detail.h, it can block. */
void sockets_list_listening(SocketTable *table, const Process *process, Strings *addresses);

void sockets_free(SocketTable *table);

/* The inode of a process's network namespace, or 0. `dir` is the process's in /proc. */
uint64_t sockets_network(int dir);

/* Finds the first process that has the socket open, among all that may be looked at. */
bool sockets_find_owner(uint64_t inode, Process *process);

/* The rest is about one descriptor of a process. This is 0 unless it is a socket. */
uint64_t socket_inode(pid_t pid, int fd);

typedef enum {
    PROTOCOL_OTHER,
    PROTOCOL_TCP,
    PROTOCOL_UDP,
} Protocol;

Protocol socket_protocol(pid_t pid, int fd);

/* Those that decide whether two sockets may have one port. */
typedef struct {
    bool known;
    bool reuses_address, reuses_port, only_ipv6;
} SocketOptions;

/* This holds a copy of the descriptor for a moment, so the process must be waiting meanwhile: else
 * it could close the socket and find its port still taken. A container without CAP_SYS_PTRACE
 * allows no copy, and the options are then unknown. */
SocketOptions socket_read_options(pid_t pid, int fd, uint64_t inode);
