/* The methods on a stack do not name the test: a @BeforeEach method serves many, and an inherited
 * test runs once for each subclass. So the walk goes on to the frame in which JUnit runs one test
 * or class, and the name is read from an object that this frame holds. The frames passed on the way
 * tell the phase. */
#include "src/runtimes/jvm/junit.h"

#include <string.h>

#define JUPITER "org/junit/jupiter/engine/descriptor/"
#define PLATFORM_TASK "org/junit/platform/engine/support/hierarchical/NodeTestTask"
#define PLATFORM_SOURCE "org/junit/platform/engine/support/descriptor/"
#define JUNIT4_RUNNER "org/junit/runners/ParentRunner"
#define JUNIT4_STATEMENT "org/junit/internal/runners/statements/"

/* The innermost of these decides. Both names are prefixes. */
static const struct {
    const char *class_name, *name;
    Phase phase;
    bool only_as_invoker; /* it is on the stack all through the test too, further out */
} phases[] = {
    {JUPITER, "invokeBefore", PHASE_SETUP},
    {JUPITER, "instantiate", PHASE_SETUP},
    {JUPITER, "invokeAfter", PHASE_TEARDOWN},
    {JUPITER, "invokeTestMethod", PHASE_UNKNOWN},
    {JUNIT4_STATEMENT "RunBefores", "", PHASE_SETUP, true},
    {JUNIT4_STATEMENT "RunAfters", "", PHASE_TEARDOWN, true},
    {JUNIT4_STATEMENT "InvokeMethod", "", PHASE_UNKNOWN},
    {"org/junit/runners/BlockJUnit4ClassRunner", "createTest", PHASE_SETUP},
};

/* The frames that run one test or class, and their variables that say which. Those without one lead
 * to work that need not be for the test further out. */
static const struct {
    const char *class_name, *name;
    int variable;
} ends[] = {
    {PLATFORM_TASK, "execute", 0},      {JUNIT4_RUNNER, "runLeaf", 4},
    {JUNIT4_RUNNER, "run", 2},          {"junit/framework/TestCase", "runBare", 0},
    {JUNIT4_RUNNER, "runChildren", -1}, {"java/util/concurrent/ForkJoinTask", "doExec", -1},
};

bool junit_is_its_own(const JavaMethod *method) {
    return string_after(method->class_name, "org/junit/") ||
           string_after(method->class_name, "junit/framework/");
}

static void set_name(Test *test, char *class_name, const char *method) {
    for (char *slash = class_name; (slash = strchr(slash, '/'));)
        *slash = '.';
    if (method)
        test_set(test, TEST_RUNNING, "%s#%s", class_name, method);
    else
        test_set(test, TEST_FILE, "%s", class_name);
}

static void read_platform_task(Vm *vm, uint64_t task, Test *test) {
    AUTO_TEXT Text class_name = {0}, method = {0};
    uint64_t source = heap_field(vm, heap_field(vm, task, "testDescriptor"), "source");

    if (!heap_add_string(vm, heap_field(vm, source, "className"), &class_name))
        return;
    if (heap_is_a(vm, source, PLATFORM_SOURCE "ClassSource") ||
        heap_add_string(vm, heap_field(vm, source, "methodName"), &method))
        set_name(test, class_name.data, method.data);
}

/* JUnit 4 describes a test as METHOD(CLASS), and a class by its name. */
static void read_notifier(Vm *vm, uint64_t notifier, Test *test) {
    AUTO_TEXT Text text = {0};

    if (!heap_add_string(
            vm, heap_field(vm, heap_field(vm, notifier, "description"), "fDisplayName"), &text))
        return;
    char *bracket = string_ends_with(text.data, ")") ? strrchr(text.data, '(') : NULL;
    if (!bracket) {
        set_name(test, text.data, NULL);
        return;
    }
    bracket[strlen(bracket) - 1] = '\0';
    *bracket = '\0';
    set_name(test, bracket + 1, text.data);
}

void junit_read_source(Vm *vm, Reference source, Test *test) {
    AUTO_TEXT Text method = {0};
    uint64_t object = heap_follow(vm, source);
    char class_name[SYMBOL_SIZE];

    if (!heap_class_name(vm, object, class_name))
        return;
    if (string_equal(class_name, PLATFORM_TASK))
        read_platform_task(vm, object, test);
    else if (string_equal(class_name, "org/junit/internal/runners/model/EachTestNotifier"))
        read_notifier(vm, object, test);
    else if (heap_add_string(vm, heap_field(vm, object, "fName"), &method))
        set_name(test, class_name, method.data); /* a TestCase of JUnit 3 */
}

static void set_phase(JunitSearch *search, Phase phase) {
    if (!search->has_phase)
        search->phase = phase;
    search->has_phase = true;
}

/* JUnit 3 calls setUp and tearDown straight from runBare. */
static void note_junit3_phase(JunitSearch *search, Vm *vm) {
    const JavaMethod *called = method_at(vm, search->last_of_suite);

    if (called && string_equal(called->name, "setUp"))
        set_phase(search, PHASE_SETUP);
    else if (called && string_equal(called->name, "tearDown"))
        set_phase(search, PHASE_TEARDOWN);
}

bool junit_consider(JunitSearch *search, Vm *vm, const JavaFrame *frame) {
    const JavaMethod *method = frame->method;
    bool is_invoker = search->is_in_invocation;

    search->is_in_invocation = string_equal(method->name, "invokeExplosively");
    if (string_equal(method->name, "<clinit>"))
        set_phase(search, PHASE_IMPORT);
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        if (!string_equal(method->name, ends[i].name) ||
            !string_equal(method->class_name, ends[i].class_name))
            continue;
        if (ends[i].variable >= 0)
            search->source = frames_local(vm, frame, (unsigned)ends[i].variable);
        if (string_equal(method->name, "runBare"))
            note_junit3_phase(search, vm);
        search->invoked = 0;
        return false;
    }
    if (!junit_is_its_own(method)) {
        if (!string_after(method->class_name, "java/") && !string_after(method->class_name, "jdk/"))
            search->last_of_suite = method->address;
        return true;
    }
    if (string_equal(method->class_name, JUNIT4_STATEMENT "InvokeMethod"))
        search->invoked = search->last_of_suite;
    for (size_t i = 0; i < COUNT_OF(phases); i++)
        if (string_after(method->class_name, phases[i].class_name) &&
            string_after(method->name, phases[i].name) &&
            (is_invoker || !phases[i].only_as_invoker))
            set_phase(search, phases[i].phase);
    return true;
}

/* JUnit 4 gives a test with a timeout a thread of its own, on which nothing describes it. The
 * method names it only if no other class has inherited it. */
static void name_by_method(Vm *vm, uint64_t address, Test *test) {
    const JavaMethod *method = method_at(vm, address);

    if (method && !vm_field(vm, method->class, CLASS_FIRST_CHILD)) {
        AUTO_FREE char *class_name = string_copy(method->class_name);
        set_name(test, class_name, method->name);
    }
}

void junit_conclude(JunitSearch *search, Vm *vm) {
    Test *test = search->test;

    test->phase = search->phase;
    if (search->source.address)
        junit_read_source(vm, search->source, test);
    else if (search->invoked)
        name_by_method(vm, search->invoked, test);
    if (test->state != TEST_FILE)
        return;

    /* A class is named only for its own fixtures, not while it waits for its tests. */
    if (test->phase == PHASE_SETUP)
        test->phase = PHASE_SHARED_SETUP;
    else if (test->phase == PHASE_TEARDOWN)
        test->phase = PHASE_SHARED_TEARDOWN;
    else if (test->phase == PHASE_UNKNOWN)
        *test = (Test){TEST_UNSAID};
}
