/* The formats in which a run is reported. Each has a renderer in src/report/, and a row here. */
#pragma once

#include "src/output/destination.h"
#include "src/report/outcome.h"

typedef enum {
    FORMAT_REPORT,
    FORMAT_JUNIT,
    FORMAT_HISTORY,
    FORMAT_REPORT_FD,
    FORMAT_MESSAGES,
    FORMAT_ANNOTATIONS,
    FORMAT_SUMMARY,
    FORMAT_COUNT
} FormatId;

typedef struct {
    /* Finds where it goes in this run. That is DESTINATION_NONE if it was not asked for. */
    int (*prepare)(Destination *destination, const Plan *plan, Error *error);
    void (*render)(const Options *options, const Outcome *outcome, Text *out);
    bool needs_json;

    /* It is for a person, and no option asked for it. So it is written last, when the verdict is
     * certain, and only if it has something to say. A failure to write it does not fail the run.
     * Its `prepare` is called only then, and must not block. */
    bool is_for_people;
} Format;

extern const Format formats[FORMAT_COUNT];
