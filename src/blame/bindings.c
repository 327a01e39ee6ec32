#include "src/blame/bindings.h"

#include "base/process_detail.h"

#define BINDINGS_MAX 16384
#define CLASHES_MAX 1000

typedef struct {
    char *key;
    InetAddress wanted;
    CallOrigin *origin;
    InetSocket rival;
    bool is_connection;
    CallOrigin *holder; /* NULL if the run is not known to have bound the port */
} Clash;

/* The latest has the age 0. Returns NULL beyond the oldest. */
static const Binding *binding_at(const Bindings *bindings, size_t age) {
    if (age >= bindings->added || age >= BINDINGS_MAX)
        return NULL;
    return &bindings->ring[(bindings->added - 1 - age) % BINDINGS_MAX];
}

static const Binding *find_inode(const Bindings *bindings, uint64_t inode) {
    const Binding *binding;

    for (size_t age = 0; (binding = binding_at(bindings, age)); age++)
        if (binding->inode == inode)
            break;
    return binding;
}

const Binding *bindings_find_port(const Bindings *bindings, const Binding *wanted) {
    const Binding *binding;

    for (size_t age = 0; (binding = binding_at(bindings, age)); age++)
        if (inet_same_port(&binding->address, &wanted->address) &&
            binding->network == wanted->network)
            break;
    /* A socket is bound only once. If it has tried again, the first try has failed. */
    return binding && find_inode(bindings, binding->inode) == binding ? binding : NULL;
}

bool bindings_have_address(const Bindings *bindings, const InetAddress *address) {
    const Binding *binding;

    for (size_t age = 0; (binding = binding_at(bindings, age)); age++)
        if (inet_same_host(&binding->address, address) &&
            (binding->address.port == 0 || inet_same_port(&binding->address, address)))
            return true;
    return false;
}

/* Whether `wide` is a wildcard that takes in the address of `other`. A socket for all of IPv6 takes
 * in IPv4 too unless it opts out, as a program does that binds one socket for each. */
static bool takes_in(const Binding *wide, const Binding *other) {
    if (!inet_is_wildcard(&wide->address))
        return false;
    if (inet_is_ipv4(&wide->address) == inet_is_ipv4(&other->address))
        return true;
    return !inet_is_ipv4(&wide->address) &&
           (wide->options.known ? !wide->options.only_ipv6 : wide->pid != other->pid);
}

static bool may_share(const SocketOptions *wanted, const SocketOptions *held,
                      bool is_tcp_listener) {
    if (wanted->reuses_port && (held->reuses_port || !held->known))
        return true;
    if (is_tcp_listener)
        return false;
    return !wanted->known || (wanted->reuses_address && (held->reuses_address || !held->known));
}

/* `known` is the rival's binding, or NULL. */
static bool is_in_the_way(const Binding *wanted, const InetSocket *rival, const Binding *known) {
    Binding held = known ? *known : (Binding){0};

    held.address = rival->address;
    return rival->inode != wanted->inode &&
           (inet_same_host(&wanted->address, &held.address) || takes_in(wanted, &held) ||
            takes_in(&held, wanted)) &&
           !may_share(&wanted->options, &held.options,
                      rival->is_listening && !rival->address.is_udp);
}

static void add_clash(Bindings *bindings, const Binding *wanted, const InetSocket *rival,
                      const Binding *held) {
    const bool is_connection = !held && !rival->is_listening && !rival->address.is_udp;
    AUTO_FREE char *key =
        string_format("%s %p", inet_text(&wanted->address).text, (void *)wanted->origin);

    if (bindings->clashes.count == CLASHES_MAX || map_find(&bindings->clashes, key))
        return;
    /* A connection that a server has accepted keeps that server's port. */
    if (is_connection)
        held = bindings_find_port(bindings, wanted);
    Clash *clash = map_obtain(&bindings->clashes, key, sizeof *clash);
    *clash = (Clash){clash->key, wanted->address, call_origin_hold(wanted->origin),
                     *rival,     is_connection,   call_origin_hold(held ? held->origin : NULL)};
}

static void remember(Bindings *bindings, const Binding *binding) {
    const size_t at = bindings->added++ % BINDINGS_MAX;

    if (bindings->added <= BINDINGS_MAX)
        bindings->ring = array_grow(bindings->ring, at, sizeof(Binding));
    else
        call_origin_drop(&bindings->ring[at].origin);
    bindings->ring[at] = *binding;
    call_origin_hold(binding->origin);
}

void bindings_add(Bindings *bindings, const Binding *wanted, const Rivals *rivals) {
    const InetSocket *worst = NULL;
    const Binding *holder = NULL;

    for (const InetSocket *rival = rivals->items; rival < rivals->items + rivals->count; rival++) {
        const Binding *known = find_inode(bindings, rival->inode);
        /* A server says more than the connections that it has accepted. */
        bool says_more = !worst || (!worst->is_listening && (rival->is_listening || known));
        if (says_more && is_in_the_way(wanted, rival, known)) {
            worst = rival;
            holder = known;
        }
    }
    if (worst)
        add_clash(bindings, wanted, worst, holder);
    else
        remember(bindings, wanted);
}

static const Origin *store_origin(Store *store, const Origin *origin) {
    return origin_is_known(origin) ? store_intern(store, origin, sizeof *origin) : NULL;
}

/* The run's processes are dead, so whoever has the socket now is outside it. This is not sought
 * during the bind, since a stranger's command line can block its reader. */
static bool describe_stranger(uint64_t inode, Origin *origin) {
    Process process;

    if (!sockets_find_owner(inode, &process))
        return false;
    origin->pid = process.pid;
    origin->command_length = process_command(&process, origin->command, sizeof origin->command);
    if (origin->command_length > 0)
        origin->command[origin->command_length - 1] = '\0';
    return true;
}

static void describe_holder(const Clash *clash, PortClash *item, Store *store) {
    Origin holder;

    call_origin_describe(clash->holder, &holder);
    if (clash->is_connection)
        item->holder_kind = HOLDER_CONNECTION;
    else if (clash->holder)
        item->holder_kind = HOLDER_IN_RUN;
    else
        item->holder_kind =
            describe_stranger(clash->rival.inode, &holder) ? HOLDER_OUTSIDE : HOLDER_UNSEEN;
    item->holder = store_origin(store, &holder);
}

const PortClashes *bindings_list_clashes(const Bindings *bindings, Store *store) {
    PortClashes *list = store_reserve(store, sizeof *list);
    StringSet seen = {0};
    uint64_t last_inode = UINT64_MAX;
    Origin origin;

    for (size_t i = 0; i < bindings->clashes.count; i++) {
        const Clash *clash = bindings->clashes.items[i];
        call_origin_describe(clash->origin, &origin);
        AUTO_FREE char *key = string_format("%s %s", inet_text(&clash->wanted).text, origin.test);
        if (!string_set_add(&seen, key) || list->count++ >= CLASHES_LISTED_MAX)
            continue;
        PortClash *item = &list->items[list->listed++];
        *item = (PortClash){clash->wanted, clash->rival.address, store_origin(store, &origin),
                            .holder_user = clash->rival.user};
        /* Many tests fail for one holder, and a search outside goes through every process. */
        if (!clash->is_connection && clash->rival.inode == last_inode) {
            item->holder_kind = item[-1].holder_kind;
            item->holder = item[-1].holder;
        } else {
            describe_holder(clash, item, store);
        }
        last_inode = clash->rival.inode;
    }
    string_set_free(&seen);
    return list;
}
