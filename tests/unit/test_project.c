#include "src/runtimes/project.h"
#include "tests/unit/unit.h"

static const struct {
    const char *path, *file; /* `file` is NULL if it is not the project's own */
} cases[] = {
    {"/repo/tests/a.py", "tests/a.py"},
    {"a.py", "sub/a.py"},
    {"./../src//a.c", "src/a.c"},
    {"/repo/build/../..a/b.c", "..a/b.c"},
    {"/repo/vendors/a.go", "vendors/a.go"},
    {"/repo/vendor", "vendor"},
    {"/repo/vendor/a.go", NULL},
    {"/repo/a/node_modules/b/c.js", NULL},
    {"/repo/env/lib/python3.11/os.py", NULL},
    {"/repository/a.c", NULL},
    {"../../../../usr/a.c", NULL},
    {"/repo", NULL},
    {"<frozen os>", NULL},
    {"", NULL},
};

START_TEST(a_path_is_the_projects_own_or_not) {
    char file[PATH_MAX];
    Project project;

    project_init(&project, "/repo", "/repo/sub");
    ck_assert_pstr_eq(project_owns(&project, cases[_i].path, file) ? file : NULL, cases[_i].file);
    project_free(&project);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_path_is_the_projects_own_or_not, 0, COUNT_OF(cases));
}
