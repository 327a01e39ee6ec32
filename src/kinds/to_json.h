/* A LeakSet as the report has it. */
#pragma once

#include "src/kinds/kind.h"

/* Sets the kind's keys in `object`. */
void leak_set_to_json(const LeakKind *kind, const LeakSet *set, json_t *object);

/* Sets those for the count and the groups of its known debt, if the run left any. */
void known_leaks_to_json(const LeakKind *kind, const LeakSet *set, json_t *object);
