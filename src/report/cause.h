/* The entry for one cause of leaks: what was left, the lines that made it, and the tests.
 *
 *       1000 come from one line, 19.1 MiB in all
 *         such as upload-a8kq2x1z: directory, 19.5 KiB, holds photo.png
 *         at tests/helpers.py:12 in make_upload
 *            tests/test_shop.py:30 in test_resize
 *         600 made in tests/test_shop.py::test_resize
 *         400 made in 4 other tests
 */
#pragma once

#include "src/report/page.h"

/* How many lines an entry may have for its stack, for its tests, and for the parts of its example.
 */
typedef struct {
    size_t frames, tests, parts;
} Detail;

#define DETAIL_BRIEF ((Detail){1, 1, 0})
#define DETAIL_USUAL ((Detail){4, 4, 6})
#define DETAIL_FULL ((Detail){SIZE_MAX, SIZE_MAX, SIZE_MAX})

void render_cause(const Page *page, const LeakKind *kind, const LeakGroup *cause, Detail detail);

/* Adds "in TEST". The process follows as a clue, unless the test and the line are both known. */
void show_maker(const Page *page, const Origin *origin, Text *line);

/* Returns whether the cause is a line of the project's code, and if so gives it. */
bool cause_find_line(const LeakGroup *cause, Frame *frame);

/* How many different tests made its leaks, beside that of the first `shown` counts. */
size_t cause_count_other_tests(const LeakGroup *cause, size_t shown);
