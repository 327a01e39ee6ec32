#include "src/kinds/kind.h"

extern const LeakKind kind_file, kind_process, kind_outside, kind_changed, kind_denied,
    kind_blocked;

const LeakKind *const leak_kinds[KIND_COUNT] = {
    [KIND_FILE] = &kind_file,       [KIND_PROCESS] = &kind_process, [KIND_OUTSIDE] = &kind_outside,
    [KIND_CHANGED] = &kind_changed, [KIND_DENIED] = &kind_denied,   [KIND_BLOCKED] = &kind_blocked,
};

const char *const gate_id_names[GATE_COUNT] = {
    [LEAK_GATE] = "leak",
    [PROCESS_GATE] = "process",
    [OUTSIDE_GATE] = "outside",
};

Gate gate_setting(const Options *options, GateId gate) {
    const Gate settings[] = {
        [LEAK_GATE] = options->leak_gate,
        [PROCESS_GATE] = options->process_gate,
        [OUTSIDE_GATE] = options->outside_gate,
        [NO_GATE] = GATE_REPORT,
    };
    return settings[gate];
}

KindSet kinds_of_gate(GateId gate) {
    KindSet kinds = 0;

    for (KindId id = 0; id < KIND_COUNT; id++)
        kinds |= leak_kinds[id]->gate == gate ? kind_bit(id) : 0;
    return kinds;
}

KindSet kinds_with_a_gate(void) {
    return (kind_bit(KIND_COUNT) - 1) & ~kinds_of_gate(NO_GATE);
}

bool kind_is_sought(const LeakKind *kind, const Options *options) {
    return gate_setting(options, kind->gate) != GATE_OFF &&
           (!kind->needs_blame || options->blame) && (!kind->is_sought || kind->is_sought(options));
}
