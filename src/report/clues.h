/* The ports that a failed suite found taken, and what filled its scratch, as text and as JSON. */
#pragma once

#include "base/json.h"
#include "src/report/page.h"

void render_port_clashes(const Page *page);
void render_full_scratch(const Page *page);

/* Sets `port_clash_count`, `port_clashes` and `full_scratch`. */
void clues_to_json(const Outcome *outcome, json_t *report);
