/* These only look. They never bind or connect a socket of their own to see what would happen, since
 * the suite could then meet that socket. */
#include "src/blame/socket_calls.h"

#include <fcntl.h>
#include <sys/param.h>

#include "base/inet_query.h"
#include "src/runtimes/agents/note.h"

/* The ports among which the kernel chooses in a new network. */
#define CHOSEN_PORT_MIN 32768
#define CHOSEN_PORT_MAX 60999

static int descriptor_of(const Call *call) {
    return (int)call_argument(call, 1);
}

/* Returns false unless the call is for TCP or UDP. */
static bool read_address(Call *call, InetAddress *address) {
    struct sockaddr_in6 given;
    const size_t size = MIN((socklen_t)call_argument(call, 3), sizeof given);

    if (!call_check(call, peek_bytes(call->caller->memory, call_argument(call, 2), &given, size)) ||
        !inet_from_sockaddr(&given, size, address))
        return false;
    const Protocol protocol = socket_protocol(call->caller->thread, descriptor_of(call));
    address->is_udp = protocol == PROTOCOL_UDP;
    return protocol != PROTOCOL_OTHER;
}

/* An agent joins its notes to calls by their paths, and these calls have none of their own. */
static CallOrigin *identify(Call *call, const char *path) {
    return call->origin = tracker_identify(call->notebook->tracker, call->caller, path);
}

typedef struct {
    const InetAddress *address;
    Rivals *rivals;
} RivalSearch;

/* A port may have thousands of connections, and those must leave room for its listeners. */
static void add_if_rival(const InetSocket *socket, void *context) {
    const RivalSearch *search = context;
    Rivals *rivals = search->rivals;
    const size_t room = COUNT_OF(rivals->items) / (socket->is_listening ? 1 : 2);

    if (inet_same_port(&socket->address, search->address) && rivals->count < room)
        rivals->items[rivals->count++] = *socket;
}

/* `channel` is for the network of the process whose directory in /proc is `dir`, or negative. */
static Rivals find_rivals(int dir, int channel, const InetAddress *address, InetChoice choice) {
    Rivals rivals = {0};
    RivalSearch search = {address, &rivals};

    if (address->is_udp || channel < 0 ||
        inet_query_port(channel, address->port, choice, add_if_rival, &search) < 0)
        inet_visit_sockets(dir, address->is_udp, choice, add_if_rival, &search);
    return rivals;
}

/* A suite may make networks of its own, and there is no channel to those. */
static Rivals find_callers_rivals(const Call *call, const InetAddress *address, InetChoice choice) {
    Notebook *notebook = call->notebook;
    const int dir = call->caller->dir;

    if (sockets_network(dir) != notebook->port_query.network)
        return find_rivals(dir, -1, address, choice);
    pthread_mutex_lock(&notebook->port_query.turn);
    const Rivals rivals = find_rivals(dir, notebook->port_query.channel, address, choice);
    pthread_mutex_unlock(&notebook->port_query.turn);
    return rivals;
}

/* The kernel's table lacks a TCP socket that is bound and does not listen. */
static void add_silent_rival(const Call *call, const Binding *wanted, Rivals *rivals) {
    if (!call_begin_noting(call))
        return;
    const Binding *latest = bindings_find_port(&call->notebook->bindings, wanted);
    const Binding held = latest ? *latest : (Binding){0};
    call_end_noting(call);

    if (latest && rivals->count == 0 && socket_inode(held.pid, held.fd) == held.inode)
        rivals->items[rivals->count++] = (InetSocket){held.address, .inode = held.inode};
}

void observe_port(Call *call) {
    const Task *caller = call->caller;
    Binding wanted = {.pid = caller->process.pid, .fd = descriptor_of(call)};
    Rivals rivals = {0};

    if (!read_address(call, &wanted.address) ||
        !(wanted.inode = socket_inode(caller->thread, wanted.fd)))
        return;
    wanted.network = sockets_network(caller->dir);
    wanted.options = socket_read_options(wanted.pid, wanted.fd, wanted.inode);
    wanted.origin = identify(call, NOTE_PATH_OF_SOCKET);
    if (wanted.address.port != 0) {
        bool minds_connections = wanted.options.known && !wanted.options.reuses_address;
        rivals = find_callers_rivals(call, &wanted.address,
                                     minds_connections ? INET_ALL : INET_LISTENERS);
        add_silent_rival(call, &wanted, &rivals);
    }
    if (!call_begin_noting(call))
        return;
    bindings_add(&call->notebook->bindings, &wanted, &rivals);
    connections_own_port(&call->notebook->connections, &wanted.address);
    call_end_noting(call);
}

static bool is_local(const Notebook *notebook, const InetAddress *address) {
    const Strings *own = notebook->own_addresses;

    for (size_t i = 0; i < own->count; i++)
        if (inet_has_host(address, own->items[i]))
            return true;
    return inet_is_loopback(address) || inet_is_wildcard(address);
}

/* To connect a UDP socket sends nothing. Resolvers do it with each address of a name, to learn
 * which has a route; Go does so with the port of DNS. So on this host only a name server counts,
 * and it must have an address of its own, as those of systemd and Docker do. */
static bool may_only_probe(const InetAddress *address, bool is_on_this_host) {
    if (!address->is_udp || !is_on_this_host)
        return address->port == 0;
    return !is_name_lookup(address) || inet_has_host(address, "127.0.0.1") ||
           inet_has_host(address, "::1");
}

static bool host_listens_on(const InetAddress *address) {
    AUTO_CLOSE int self = dir_open_at(AT_FDCWD, "/proc/self/");
    AUTO_CLOSE int channel = inet_query_open();

    return find_rivals(self, channel, address, INET_LISTENERS).count > 0;
}

/* A test that wants to be refused lets the kernel choose a port, closes the socket and connects to
 * it. The hook has seen no number then. So such a port is taken for the run's, unless something on
 * the host listens there. */
static bool is_own_port(const Call *call, const InetAddress *address) {
    Connections *connections = &call->notebook->connections;

    if (!call_begin_noting(call))
        return true;
    const bool is_known = connections_is_own_port(connections, address);
    const bool may_be_chosen = connections->has_unknown_port && address->port >= CHOSEN_PORT_MIN &&
                               address->port <= CHOSEN_PORT_MAX;
    call_end_noting(call);
    if (is_known)
        return true;

    if (find_callers_rivals(call, address, INET_LISTENERS).count == 0)
        return may_be_chosen && !host_listens_on(address);
    if (call_begin_noting(call)) {
        connections_own_port(connections, address);
        call_end_noting(call);
    }
    return true;
}

void observe_connection(Call *call) {
    Notebook *notebook = call->notebook;
    InetAddress address;
    Error why;

    if (!notebook->own_addresses || !read_address(call, &address))
        return;
    const bool is_on_this_host = is_local(notebook, &address);
    if (may_only_probe(&address, is_on_this_host) ||
        (is_on_this_host && is_own_port(call, &address)))
        return;
    CallOrigin *origin =
        identify(call, is_name_lookup(&address) ? NOTE_PATH_OF_LOOKUP : NOTE_PATH_OF_SOCKET);
    if (!call_begin_noting(call))
        return;
    if (!connections_add(&notebook->connections, &address, is_on_this_host, origin)) {
        error_set(&why, "too many connections were refused to list them; run fewer tests at once");
        blame_fall_short(notebook->status, &why);
    }
    call_end_noting(call);
}
