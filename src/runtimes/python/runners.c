#include "src/runtimes/python/runners.h"

#define TASK_SIZE_MAX 256

static const Landmark landmarks[] = {
    {"/_pytest/runner.py", "runtestprotocol", LANDMARK_PYTEST_TEST},
    /* A plugin may have a protocol of its own, which still calls these three. */
    {"/_pytest/runner.py", "pytest_runtest_setup", LANDMARK_PYTEST_TEST, PHASE_SETUP},
    {"/_pytest/runner.py", "pytest_runtest_call", LANDMARK_PYTEST_TEST},
    {"/_pytest/runner.py", "pytest_runtest_teardown", LANDMARK_PYTEST_TEST, PHASE_TEARDOWN},
    {"/_pytest/fixtures.py", "execute", LANDMARK_FIXTURE, PHASE_SETUP},
    {"/_pytest/fixtures.py", "finish", LANDMARK_FIXTURE, PHASE_TEARDOWN},
    {"/_pytest/main.py", "wrap_session", LANDMARK_RUNNER},
    {"/_pytest/config/__init__.py", "main", LANDMARK_RUNNER},
    {"/pytest_forked/__init__.py", "runforked", LANDMARK_WORKER},

    {"/unittest/case.py", "run", LANDMARK_UNITTEST_TEST},
    /* testtools and Twisted have a `run` of their own. */
    {"/unittest/case.py", "__call__", LANDMARK_UNITTEST_TEST},
    {"/unittest/case.py", "_callSetUp", LANDMARK_PHASE, PHASE_SETUP},
    {"/unittest/case.py", "_callTearDown", LANDMARK_PHASE, PHASE_TEARDOWN},
    {"/unittest/case.py", "doCleanups", LANDMARK_PHASE, PHASE_TEARDOWN},
    {"/unittest/async_case.py", "_callSetUp", LANDMARK_PHASE, PHASE_SETUP},
    {"/unittest/async_case.py", "_callTearDown", LANDMARK_PHASE, PHASE_TEARDOWN},
    {"/unittest/suite.py", "_handleClassSetUp", LANDMARK_PHASE, PHASE_SHARED_SETUP},
    {"/unittest/suite.py", "_handleModuleFixture", LANDMARK_PHASE, PHASE_SHARED_SETUP},
    {"/unittest/suite.py", "_tearDownPreviousClass", LANDMARK_PHASE, PHASE_SHARED_TEARDOWN},
    {"/unittest/suite.py", "_handleModuleTearDown", LANDMARK_PHASE, PHASE_SHARED_TEARDOWN},
    {"/unittest/suite.py", "run", LANDMARK_RUNNER},
    {"/unittest/main.py", "__init__", LANDMARK_RUNNER},

    {"<frozen importlib._bootstrap>", "_find_and_load", LANDMARK_PHASE, PHASE_IMPORT},
    {"/threading.py", "start", LANDMARK_THREAD_START},
    {"/threading.py", "_bootstrap_inner", LANDMARK_THREAD_BASE},
    {"/threading.py", "_shutdown", LANDMARK_EXIT},
    {"/multiprocessing/util.py", "_exit_function", LANDMARK_EXIT},
    {"/multiprocessing/process.py", "_bootstrap", LANDMARK_WORKER},

    {"/asyncio/events.py", "_run", LANDMARK_CALLBACK},
    {"/asyncio/base_events.py", "run_until_complete", LANDMARK_AWAIT},
    {"/asyncio/runners.py", "run", LANDMARK_NEW_LOOP},
    {"/unittest/async_case.py", "_callAsync", LANDMARK_NEW_LOOP},
    {"/unittest/async_case.py", "_callMaybeAsync", LANDMARK_NEW_LOOP},
};

const Landmark *runners_find_landmark(const char *file, const char *function) {
    for (size_t i = 0; i < COUNT_OF(landmarks); i++)
        if (string_equal(function, landmarks[i].function) &&
            string_ends_with(file, landmarks[i].file))
            return &landmarks[i];
    return NULL;
}

/* The name is what TestCase.id gives. DocTestCase and FunctionTestCase have their own. */
static bool add_unittest_name(const Heap *heap, uint64_t test, Text *name) {
    AUTO_TEXT Text method = {0};

    if (!object_add_string(heap, object_attribute(heap, test, "_testMethodName"), &method))
        return false;
    if (string_equal(text_string(&method), "runTest")) {
        uint64_t doctest = object_attribute(heap, test, "_dt_test");
        uint64_t function = object_attribute(heap, test, "_testFunc");
        if (doctest)
            return object_add_string(heap, object_attribute(heap, doctest, "name"), name);
        if (object_is_a(heap, function, "function"))
            return object_add_string(
                heap, object_field(heap, function, heap->python->layout.function_name), name);
    }
    if (!object_add_class_name(heap, object_type(heap, test), name))
        return false;
    text_format(name, ".%s", text_string(&method));
    return true;
}

bool runners_add_test_name(const Heap *heap, LandmarkKind kind, uint64_t test, Text *name) {
    if (kind == LANDMARK_UNITTEST_TEST)
        return add_unittest_name(heap, test, name);
    return object_add_string(heap, object_attribute(heap, test, "_nodeid"), name);
}

static bool is_shared_fixture(const Heap *heap, uint64_t fixture) {
    AUTO_TEXT Text scope = {0};

    /* From pytest 7 the scope is a member of an enum. */
    uint64_t member = object_attribute(heap, fixture, "_scope");
    uint64_t word = member ? object_attribute(heap, member, "_value_")
                           : object_attribute(heap, fixture, "scope");
    return object_add_string(heap, word, &scope) && !string_equal(text_string(&scope), "function");
}

Phase runners_fixture_phase(const Heap *heap, const Landmark *landmark, uint64_t fixture) {
    if (!is_shared_fixture(heap, fixture))
        return landmark->phase;
    return landmark->phase == PHASE_SETUP ? PHASE_SHARED_SETUP : PHASE_SHARED_TEARDOWN;
}

/* pytest-asyncio gives a test its loop through one of these fixtures, by its version. */
bool runners_test_has_own_loop(const Heap *heap, uint64_t item) {
    static const char *const names[] = {"_function_scoped_runner", "_function_event_loop",
                                        "event_loop"};
    uint64_t request = object_attribute(heap, item, "_request");
    uint64_t fixtures = object_attribute(heap, request, "_fixture_defs");

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        uint64_t fixture = object_item(heap, fixtures, names[i]);
        if (fixture && !is_shared_fixture(heap, fixture))
            return true;
    }
    return false;
}

/* A task's step is a wrapper or a built-in method, with the task as its first or second field. */
bool runners_callback_is_of_task(const Heap *heap, uint64_t handle, uint64_t task) {
    uint64_t step = object_attribute(heap, handle, "_callback");
    return task && (object_field(heap, step, 16) == task || object_field(heap, step, 24) == task);
}

/* The fields of a Task differ in every version, and only one of them is a coroutine. */
uint64_t runners_task_coroutine(const Heap *heap, uint64_t task) {
    uint64_t size = object_field(heap, object_type(heap, task), TYPE_INSTANCE_SIZE);

    for (size_t at = 0; at + heap->python->header_growth < size && at < TASK_SIZE_MAX;
         at += sizeof task)
        if (object_is_a(heap, object_field(heap, task, at), "coroutine"))
            return object_field(heap, task, at);
    return 0;
}

bool runners_thread_has_begun(const Heap *heap, uint64_t thread) {
    uint64_t event = object_attribute(heap, thread, "_started");
    return object_is_true(heap, object_attribute(heap, event, "_flag"));
}
