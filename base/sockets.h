/* The sockets on which other processes wait for connections or datagrams, as /proc shows them. */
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
