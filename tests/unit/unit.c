#include "tests/unit/unit.h"

#include <errno.h>
#include <stdlib.h>

uint32_t unit_random(uint32_t bound) {
    static unsigned short state[3] = {0x6e73, 0x7275, 0x6e21};
    return (uint32_t)nrand48(state) % bound;
}

void unit_random_text(Text *out, const char *const *pieces, size_t count, uint32_t most) {
    text_add(out, "");
    for (uint32_t left = unit_random(most + 1); left > 0; left--)
        if (unit_random(4) == 0)
            text_add_bytes(out, &(unsigned char){(unsigned char)(1 + unit_random(255))}, 1);
        else
            text_add(out, pieces[unit_random((uint32_t)count)]);
}

int main(void) {
    Suite *suite = suite_create(program_invocation_short_name);
    TCase *tests = tcase_create("unit");

    tcase_set_timeout(tests, 60);
    add_tests(tests);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_NORMAL);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
