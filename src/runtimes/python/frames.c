/* The frames are visited from the innermost outwards. The innermost one that tells a phase gives
 * the phase, and the outermost one that tells a test gives the test: pytest's name is wanted for a
 * TestCase that pytest runs, and so is the name of a test that runs a suite of its own.
 *
 * An event loop that tests share runs whatever earlier tests have left in it, on the stack of the
 * current one. So a task counts as the test's only if the test waits for that very task, or has its
 * own function in it, or has a loop to itself. */
#include "src/runtimes/python/frames.h"

#include <string.h>

#include "src/runtimes/python/lines.h"

#define FRAMES_MAX 4096

/* From 3.12, an owner from this one up marks a frame that only records a call from C. */
#define FIRST_SHIM_OWNER 3

/* From 3.14, the lowest bits of a reference in a frame say how it is counted. */
#define REFERENCE_TAGS UINT64_C(3)

/* Where a frame of a free-threaded build says which copy of the bytecode its thread runs. */
#define FRAME_COPY_INDEX 72

/* What the frames so far say of an event loop. */
typedef struct {
    uint64_t callback; /* the Handle that it is running, or 0 */
    size_t within;     /* how many of the project's frames lie within that */
    bool is_vouched_for;
} LoopCall;

typedef struct {
    CodeCache *cache;
    const Heap *heap;
    const Program *program;
    Activity *activity;
    Phase phase;    /* the innermost since the last runner */
    bool in_worker; /* a worker's frame has been passed */
    const Landmark *test_landmark;
    uint64_t test_frame;
    /* How many of the project's frames lie within the test or else the runner, and the worker. */
    size_t within_runner, within_worker;
    LoopCall loop, loop_in_test;
} Walk;

static bool is_shim(const Heap *heap, uint64_t frame) {
    const Layout *layout = &heap->python->layout;
    return layout->minor >= 12 &&
           (uint8_t)peek_u32(heap->memory, frame + layout->frame.owner) >= FIRST_SHIM_OWNER;
}

uint64_t frames_innermost(const Heap *heap, uint64_t thread) {
    const Layout *layout = &heap->python->layout;
    uint64_t frame = peek_word(heap->memory, thread + layout->thread.frame);

    /* These two versions go by way of a _PyCFrame. */
    if (frame && (layout->minor == 11 || layout->minor == 12))
        frame = peek_word(heap->memory, frame + (layout->minor == 11 ? sizeof frame : 0));
    /* From 3.15 even an idle thread has a shim. */
    if (frame && is_shim(heap, frame))
        frame = peek_word(heap->memory, frame + layout->frame.previous);
    return frame;
}

static uint64_t first_instruction(const Heap *heap, uint64_t frame, uint64_t code) {
    const Python *python = heap->python;
    size_t offset = python->layout.code.instructions;

    if (!python->header_growth)
        return code + offset;
    /* The field before the bytecode points to the number of copies, and then to each. */
    uint64_t copies = object_field(heap, code, offset - sizeof copies);
    uint64_t index = peek_u32(heap->memory, frame + FRAME_COPY_INDEX);
    return peek_word(heap->memory, copies + (1 + index) * sizeof copies);
}

static unsigned line_of(const Heap *heap, uint64_t frame, const Code *code) {
    const Layout *layout = &heap->python->layout;
    uint64_t at = frame + layout->frame.instruction, offset;

    if (layout->minor >= 11)
        offset = peek_word(heap->memory, at) - first_instruction(heap, frame, code->address);
    else
        offset = peek_u32(heap->memory, at) * (layout->minor == 10 ? sizeof(uint16_t) : 1);
    /* A frame that has not begun is before its first instruction. */
    return offset < INT_MAX
               ? lines_find(layout->minor, &code->lines, code->fields.first_line, offset)
               : 0;
}

static uint64_t local(const Heap *heap, uint64_t frame, uint64_t index) {
    uint64_t at = frame + heap->python->layout.frame.locals + index * sizeof index;
    return peek_word(heap->memory, at) & ~REFERENCE_TAGS;
}

/* Before 3.11 the cells come after the locals, and the code says which argument each stands for. */
static uint64_t find_old_cell(const Heap *heap, uint64_t frame) {
    enum {
        LOCAL_COUNT = 28,
        CELL_NAMES = 88,
        CELL_ARGUMENTS = 96,
        CELLS_MAX = 16
    };
    const Layout *layout = &heap->python->layout;
    uint64_t code = peek_word(heap->memory, frame + layout->frame.code);
    uint64_t arguments = object_field(heap, code, CELL_ARGUMENTS);
    uint64_t count = object_field(heap, object_field(heap, code, CELL_NAMES), OBJECT_LENGTH);
    uint64_t first = (uint32_t)object_int_field(heap, code, LOCAL_COUNT);

    for (uint64_t i = 0; arguments && i < count && i < CELLS_MAX; i++)
        if (peek_word(heap->memory, arguments + i * sizeof i) == 0)
            return local(heap, frame, first + i);
    return 0;
}

/* It is moved into a cell if an inner function uses it. */
static uint64_t first_argument(const Heap *heap, uint64_t frame) {
    uint64_t object = local(heap, frame, 0);

    if (!object && heap->python->layout.minor < 11)
        object = find_old_cell(heap, frame);
    return object_is_a(heap, object, "cell") ? object_field(heap, object, CELL_CONTENT) : object;
}

/* Adds the frame to the stack if it is the project's own. Returns NULL if it cannot be read. */
static const Code *add_frame(const Walk *walk, uint64_t frame) {
    const Heap *heap = walk->heap;
    const Layout *layout = &heap->python->layout;
    Stack *stack = &walk->activity->reading.stack;
    uint64_t address = peek_word(heap->memory, frame + layout->frame.code) & ~REFERENCE_TAGS;
    uint64_t globals = peek_word(heap->memory, frame + layout->frame.globals);

    const Code *code = code_find(walk->cache, heap, walk->program, address, globals);
    if (!code || !code->file || stack->count == STACK_FRAMES_MAX)
        return code;
    unsigned line = line_of(heap, frame, code);
    if (line > 0)
        stack_add(stack, (Frame){code->file, line, code->function});
    return code;
}

/* A coroutine that is waiting is on no thread's stack, but its line is what explains a hang. From
 * 3.11 its frame lies within it. */
static void add_waiting_coroutine(const Walk *walk, uint64_t coroutine) {
    const Python *python = walk->heap->python;

    if (!coroutine)
        return;
    if (python->layout.minor < 11)
        add_frame(walk, object_field(walk->heap, coroutine, 16));
    else
        add_frame(walk, coroutine + python->header_growth + (python->layout.minor == 11 ? 80 : 72));
}

static void pass_await(Walk *walk, uint64_t task) {
    if (walk->loop.callback)
        walk->loop.is_vouched_for |=
            runners_callback_is_of_task(walk->heap, walk->loop.callback, task);
    else
        add_waiting_coroutine(walk, runners_task_coroutine(walk->heap, task));
}

static void pass_landmark(Walk *walk, const Landmark *landmark, uint64_t frame) {
    const Heap *heap = walk->heap;
    Activity *activity = walk->activity;
    size_t frames_so_far = activity->reading.stack.count;

    if (walk->phase == PHASE_UNKNOWN)
        walk->phase = landmark->kind == LANDMARK_FIXTURE
                          ? runners_fixture_phase(heap, landmark, first_argument(heap, frame))
                          : landmark->phase;
    switch (landmark->kind) {
    case LANDMARK_PYTEST_TEST:
    case LANDMARK_UNITTEST_TEST:
        walk->test_landmark = landmark;
        walk->test_frame = frame;
        walk->loop_in_test = walk->loop;
        activity->reading.test.phase = walk->phase;
        activity->is_in_runner = true;
        activity->test_is_in_worker = false;
        walk->within_runner = frames_so_far;
        break;
    case LANDMARK_RUNNER:
        if (!activity->is_in_runner) {
            activity->reading.test.phase = walk->phase;
            walk->within_runner = frames_so_far;
        }
        activity->is_in_runner = true;
        walk->phase = PHASE_UNKNOWN;
        break;
    case LANDMARK_WORKER:
        /* The innermost worker is this process. Any other was copied from its parent. */
        if (!walk->in_worker) {
            activity->test_is_in_worker = walk->test_landmark != NULL;
            walk->within_worker = frames_so_far;
        }
        walk->in_worker = true;
        break;
    case LANDMARK_THREAD_START:
        activity->started_thread = first_argument(heap, frame);
        if (runners_thread_has_begun(heap, activity->started_thread))
            activity->started_thread = 0;
        break;
    case LANDMARK_THREAD_BASE:
        activity->own_thread = first_argument(heap, frame);
        break;
    case LANDMARK_EXIT:
        activity->is_exiting = true;
        break;
    case LANDMARK_CALLBACK:
        walk->loop = (LoopCall){first_argument(heap, frame), frames_so_far};
        break;
    case LANDMARK_AWAIT:
        pass_await(walk, local(heap, frame, 1));
        break;
    case LANDMARK_NEW_LOOP:
        walk->loop.is_vouched_for |= !object_is_a(heap, first_argument(heap, frame), "Runner");
        break;
    case LANDMARK_FIXTURE:
    case LANDMARK_PHASE:
        break;
    }
}

/* A test's name ends with its function's, and then any parameters in brackets. */
static bool is_function_of(const char *test, const char *function) {
    size_t end = strcspn(test, "["), length = strlen(function);

    return length < end && strncmp(test + end - length, function, length) == 0 &&
           strchr(":.", test[end - length - 1]);
}

static bool may_be_left_over(const Walk *walk, uint64_t test) {
    const Reading *reading = &walk->activity->reading;
    const LoopCall *loop = &walk->loop_in_test;

    if (!loop->callback || loop->is_vouched_for)
        return false;
    for (size_t i = 0; i < loop->within && i < reading->stack.count; i++)
        if (is_function_of(reading->test.name, stack_at(&reading->stack, i).function))
            return false;
    return !runners_test_has_own_loop(walk->heap, test);
}

static void conclude(const Walk *walk, uint64_t thread) {
    Reading *reading = &walk->activity->reading;
    AUTO_TEXT Text name = {0};

    if (!walk->activity->is_in_runner) {
        reading->test.phase = walk->phase;
        return;
    }
    stack_cut(&reading->stack, walk->within_runner);
    if (walk->in_worker && reading->stack.count > walk->within_worker)
        reading->copied_frames = reading->stack.count - walk->within_worker;
    if (!walk->test_landmark)
        return;
    uint64_t test = first_argument(walk->heap, walk->test_frame);
    if (runners_add_test_name(walk->heap, walk->test_landmark->kind, test, &name) &&
        *text_string(&name))
        test_set(&reading->test, TEST_RUNNING, "%s", text_string(&name));
    else
        reading->test.state = TEST_NONE;
    reading->test.handle = thread;
    walk->activity->may_be_left_over = may_be_left_over(walk, test);
    walk->activity->frames_in_task = walk->loop_in_test.within;
}

void frames_read(CodeCache *cache, const Heap *heap, const Program *program, uint64_t thread,
                 Activity *activity) {
    const Layout *layout = &heap->python->layout;
    Walk walk = {cache, heap, program, activity};
    uint64_t frame = frames_innermost(heap, thread);

    for (int depth = 0; frame && depth < FRAMES_MAX;
         depth++, frame = peek_word(heap->memory, frame + layout->frame.previous)) {
        if (is_shim(heap, frame))
            continue;
        const Code *code = add_frame(&walk, frame);
        if (!code)
            break;
        if (code->landmark)
            pass_landmark(&walk, code->landmark, frame);
    }
    conclude(&walk, thread);
}
