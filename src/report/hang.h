/* What a suite was doing when it was timed out or cancelled, as text and as JSON. */
#pragma once

#include "base/json.h"
#include "src/report/page.h"

/* A timeout always is. A cancel needs no word if nothing could be read of the suite. */
bool hang_is_worth_telling(const Outcome *outcome);

void render_hang(const Page *page);

/* Sets `timeout_tree`, `timeout_test` and `hang`. */
void hang_to_json(const Outcome *outcome, json_t *report);
