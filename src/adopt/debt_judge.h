/* Holds the runs of a history to the debt that the config files state today. */
#pragma once

#include "src/adopt/review.h"

/* For a suite whose findings are made, and whose sightings are marked as allowed or not: sets each
 * finding's `is_hidden`, and each sighting's `is_current` and `over`. */
void debt_find_excess(const Review *review, SuiteReview *suite);

/* Once the findings have their status: judges each pattern of debt, and adds one for each open
 * finding that has none. */
void debt_judge(const Review *review, SuiteReview *suite);
