/* The outputs of a run: opened before it, and written once by whichever process sees it end. */
#pragma once

#include "src/run/run.h"

/* Opens all that can be opened, so that a refusal is still reported. Fails if any cannot. */
int publish_open(Run *run, Error *error);

void publish(Run *run);

/* Writes to stderr without losing sight of the run. */
void publish_text(Run *run, const Text *text);
