#include "src/output/outputs.h"

#include "base/json.h"

/* Without the library, those that need it are given up, and the others can still tell of that. */
static int load_json(Outputs *outputs, Error *error) {
    int r = 0;

    for (FormatId id = 0; id < FORMAT_COUNT; id++) {
        if (!formats[id].needs_json || outputs->reports[id].kind == DESTINATION_NONE)
            continue;
        if (r < 0 || (r = jansson_load(error)) < 0)
            destination_close(&outputs->reports[id]);
    }
    return r;
}

int outputs_prepare(Outputs *outputs, const Plan *plan, Error *error) {
    const Options *options = plan->options;
    bool failed = false;

    failed |= destination_prepare(&outputs->trace, DESTINATION_TRACE, "--trace", options->trace,
                                  plan, error) < 0;
    failed |= destination_prepare(&outputs->keep, DESTINATION_DIRECTORY, "--keep", options->keep,
                                  plan, error) < 0;
    for (FormatId id = 0; id < FORMAT_COUNT; id++)
        if (!formats[id].is_for_people)
            failed |= formats[id].prepare(&outputs->reports[id], plan, error) < 0;
    if (load_json(outputs, error) < 0)
        return -ELIBACC;
    return failed ? -EINVAL : 0;
}
