#include "src/blame/blocked.h"

#define SUSPECTS_MAX 20000
#define DNS_PORT 53

typedef struct {
    char *key;
    InetAddress address;
    bool is_local;
    CallOrigin *origin;
} Suspect;

void connections_own_port(Connections *connections, const InetAddress *address) {
    connections->has_unknown_port |= address->port == 0;
    connections->own_ports[address->is_udp][address->port / 8] |=
        (uint8_t)(1U << address->port % 8);
}

bool connections_is_own_port(const Connections *connections, const InetAddress *address) {
    return connections->own_ports[address->is_udp][address->port / 8] & 1U << address->port % 8;
}

/* Where the test is known at once, its later calls to an address add nothing, even if each comes
 * from a new process, as when a script polls with curl. */
bool connections_add(Connections *connections, const InetAddress *address, bool is_local,
                     CallOrigin *origin) {
    const InetText text = inet_text(address);
    AUTO_FREE char *key = origin->state == TEST_RUNNING
                              ? string_format("%s in %s", text.text, origin->test)
                              : string_format("%s from %p", text.text, (void *)origin);

    if (map_find(&connections->suspects, key))
        return true;
    if (connections->suspects.count == SUSPECTS_MAX)
        return false;
    Suspect *suspect = map_obtain(&connections->suspects, key, sizeof *suspect);
    *suspect = (Suspect){suspect->key, *address, is_local, call_origin_hold(origin)};
    return true;
}

/* Any local address will do for a port, since a client tries each address of "localhost" in turn.
 * Another address is the run's if it has bound that very one, in a network that it has set up. */
static bool is_to_the_run(const Connections *connections, const Bindings *bindings,
                          const Suspect *suspect) {
    return suspect->is_local ? connections_is_own_port(connections, &suspect->address)
                             : bindings_have_address(bindings, &suspect->address);
}

void connections_list_blocked(const Connections *connections, const Bindings *bindings,
                              Collector *collector) {
    StringSet seen = {0};
    Origin origin;

    for (size_t i = 0; i < connections->suspects.count; i++) {
        const Suspect *suspect = connections->suspects.items[i];
        const InetText name = inet_text(&suspect->address);
        if (is_to_the_run(connections, bindings, suspect))
            continue;
        call_origin_describe(suspect->origin, &origin);
        AUTO_FREE char *key = string_format("%s %s", name.text, origin.test);
        if (string_set_add(&seen, key))
            collector_add(collector,
                          &(Leak){name.text, .pattern = name.text, .origin = &origin,
                                  .facts = &suspect->address, .facts_size = sizeof(InetAddress)});
    }
    string_set_free(&seen);
}

bool is_name_lookup(const InetAddress *address) {
    return address->port == DNS_PORT;
}
