/* What is known of Go's package testing: which test a goroutine is in. */
#pragma once

#include "src/runtimes/go/unwind.h"

/* Sets the phase, and returns whether the goroutine is a test's own. The handle is the testing.T, B
 * or F, or 0 for an example. */
bool tests_identify_own(const GoLook *look, uint64_t goroutine, const Trace *trace, Test *test);

/* For any other goroutine: sets the test that it is helping, if that is certain. This searches all
 * goroutines. */
void tests_identify_helper(const GoLook *look, uint64_t goroutine, Test *test);

bool tests_is_running(const GoLook *look, const Test *test);
