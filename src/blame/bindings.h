/* The TCP and UDP sockets that the run has bound, and the binds that met a port which was taken.
 *
 * The hook never sees a call's result. So a clash is worked out as the kernel does it, from the
 * sockets that have the port just before the bind, and from the options of both sides. Where
 * options are unknown, only a listener counts, since nearly nothing shares a port with one.
 *
 * One thread at a time. */
#pragma once

#include "base/map.h"
#include "base/sockets.h"
#include "src/blame/call_origin.h"
#include "src/leaks/clues.h"
#include "src/leaks/store.h"

typedef struct {
    InetAddress address; /* its port is 0 if the kernel was to choose one */
    uint64_t inode;
    uint64_t network; /* the namespace's inode */
    pid_t pid;
    int fd;
    SocketOptions options;
    CallOrigin *origin;
} Binding;

/* All zeroes at first. */
typedef struct {
    Binding *ring; /* the oldest give way */
    size_t added;
    Map clashes;
} Bindings;

/* The sockets that have a port, as far as there is room for them. */
typedef struct {
    InetSocket items[32];
    size_t count;
} Rivals;

/* Notes a bind that is about to be made: as a clash if a rival is in its way, else as a binding. */
void bindings_add(Bindings *bindings, const Binding *wanted, const Rivals *rivals);

/* The latest that has asked for the same port by its number, in the same network; or NULL. */
const Binding *bindings_find_port(const Bindings *bindings, const Binding *wanted);

/* Whether one has asked for just that address. */
bool bindings_have_address(const Bindings *bindings, const InetAddress *address);

/* For the errand after the drain. It describes origins, and looks for holders outside the run. */
const PortClashes *bindings_list_clashes(const Bindings *bindings, Store *store);
