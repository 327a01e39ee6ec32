/* Doctor's findings as text for a terminal, and as JSON. */
#pragma once

#include "src/doctor/host.h"
#include "src/doctor/judge.h"

/* Whether stdout is a terminal whose user wants colour. */
bool output_wants_colour(void);

void output_host(const Host *host, Text *out);
void output_finding(const Finding *finding, bool colour, Text *out);
void output_summary(const Finding *findings, size_t count, bool strict, Text *out);

void output_json(const Host *host, const Finding *findings, size_t count, bool strict, Text *out);
