/* The deferred bytes of a reading are strings, each with its NUL: the JVM's working directory, and
 * then for each frame its class, method, source file and line. Which of those classes are the
 * project's own is decided in the errand, since that takes a walk through the project. */
#include "src/runtimes/jvm/jvm.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/path.h"
#include "src/runtimes/jvm/junit.h"
#include "src/runtimes/jvm/source_files.h"

#ifdef __x86_64__
#define CAN_WALK true
#else
#define CAN_WALK false
#endif

#define THREADS_MAX 32768
#define HINT_SLOTS 64
#define DEFERRED_SIZE_MAX 16384

/* How far above the sp of a thread that was stopped outside Java code a frame is looked for. */
#define SEARCHED_BYTES 1024

/* A test's handle is an address on its thread's stack, with these in its lowest bits. */
enum {
    HANDLE_IS_SOURCE = 1, /* the reference from which the test was read lies there */
    HANDLE_IS_NARROW = 2,
    HANDLE_FLAGS = 3,
};

typedef struct {
    Vm vm;
    size_t hints[HINT_SLOTS]; /* by thread id: where in the JVM's list it was last found */
} State;

typedef struct {
    uint64_t items;
    size_t count;
} ThreadList;

/* What one walk has found. */
typedef struct {
    const Program *program;
    Text *deferred; /* NULL if the frames are not wanted */
    JunitSearch junit;
    bool is_exiting;
} Findings;

static Recognition recognise(const Program *program, void **state, Error *why) {
    char path[PATH_MAX];
    VmLayout layout;

    if (!program_read_link(program, "exe", path) || !string_equal(path_name(path), "java"))
        return PROGRAM_FOREIGN;
    if (!CAN_WALK) {
        error_set(why, "the JVM can be read only on x86-64");
        return PROGRAM_UNREADABLE;
    }
    int r = vm_layout_read(program, &layout, why);
    if (r < 0)
        return r == -EAGAIN ? PROGRAM_TOO_EARLY : PROGRAM_UNREADABLE;
    State *process = must_have(calloc(1, sizeof *process));
    process->vm.layout = layout;
    *state = process;
    return PROGRAM_READABLE;
}

static void forget(void *state) {
    State *process = state;

    method_forget_all(&process->vm);
    free(process);
}

static ThreadList list_threads(Vm *vm) {
    uint64_t list = vm_variable(vm, VM_THREADS), count = vm_field(vm, list, THREADS_COUNT);
    return (ThreadList){vm_field(vm, list, THREADS_ITEMS), MIN(count, THREADS_MAX)};
}

static bool has_on_stack(Vm *vm, uint64_t thread, uint64_t address) {
    return vm_field(vm, thread, THREAD_STACK_TOP) - address <
           vm_field(vm, thread, THREAD_STACK_SIZE);
}

/* A thread is known by its stack, since its id differs inside a pid namespace. */
static uint64_t find_thread(Vm *vm, uint64_t on_stack, size_t *hint) {
    ThreadList list = list_threads(vm);

    for (size_t i = 0; i < list.count; i++) {
        size_t index = (*hint + i) % list.count;
        uint64_t thread = vm_word(vm, list.items + index * 8);
        if (has_on_stack(vm, thread, on_stack)) {
            *hint = index;
            return thread;
        }
    }
    return 0;
}

static bool is_of_the_jdk(const JavaMethod *method) {
    return string_after(method->class_name, "java/") || string_after(method->class_name, "jdk/") ||
           string_after(method->class_name, "sun/");
}

static void defer_frame(Findings *findings, Vm *vm, const JavaFrame *frame) {
    const JavaMethod *method = frame->method;
    Text *deferred = findings->deferred;
    char directory[PATH_MAX];

    unsigned line =
        deferred->length < DEFERRED_SIZE_MAX ? method_line(vm, method, frame->offset) : 0;
    if (line == 0)
        return;
    if (deferred->length == 0)
        text_format(deferred, "%s%c",
                    program_read_link(findings->program, "cwd", directory) ? directory : "/", 0);
    text_format(deferred, "%s%c%s%c%s%c%u%c", method->class_name, 0, method->name, 0,
                method->source_file, 0, line, 0);
}

static bool note_frame(Vm *vm, const JavaFrame *frame, void *context) {
    Findings *findings = context;
    const JavaMethod *method = frame->method;

    findings->is_exiting |= string_equal(method->class_name, "java/lang/Shutdown");
    if (findings->deferred && !is_of_the_jdk(method) && !junit_is_its_own(method))
        defer_frame(findings, vm, frame);
    return junit_consider(&findings->junit, vm, frame);
}

static bool walk(Vm *vm, Cursor cursor, Findings *findings) {
    if (!frames_walk(vm, cursor, note_frame, findings))
        return false;
    junit_conclude(&findings->junit, vm);
    if (!findings->junit.test->name[0])
        return true;
    Reference source = findings->junit.source;
    findings->junit.test->handle = source.address ? source.address | HANDLE_IS_SOURCE |
                                                        (source.is_narrow ? HANDLE_IS_NARROW : 0)
                                                  : cursor.sp;
    return true;
}

static void read_call(void *state, const Program *program, const Thread *thread, Reading *reading) {
    State *process = state;
    Vm *vm = &process->vm;
    Registers registers;
    Cursor cursor;

    vm_begin(vm, program->memory);
    if (!thread_read_registers(thread, &registers))
        return;
    uint64_t found = find_thread(vm, registers.sp, &process->hints[thread->id % HINT_SLOTS]);
    if (frames_find_last(vm, found, &cursor))
        walk(vm, cursor, &(Findings){program, &reading->deferred, {&reading->test}});
}

static bool is_running(void *state, const Program *program, const Test *test) {
    Vm *vm = &((State *)state)->vm;
    Test now = {0};
    Cursor cursor;

    vm_begin(vm, program->memory);
    uint64_t thread = find_thread(vm, test->handle, &(size_t){0});
    if (!thread)
        return false;
    if (frames_find_last(vm, thread, &cursor) && walk(vm, cursor, &(Findings){.junit = {&now}}))
        return string_equal(now.name, test->name);
    /* A thread that is running Java code cannot be walked, but its outer frames stay in place. One
     * that was made for a single test has nothing else to do. */
    if (!(test->handle & HANDLE_IS_SOURCE))
        return true;
    Reference source = {test->handle & ~(uint64_t)HANDLE_FLAGS, test->handle & HANDLE_IS_NARROW};
    junit_read_source(vm, source, &now);
    return string_equal(now.name, test->name);
}

/* A thread that was stopped in Java code has no anchor. If it is in a compiled method, its
 * registers give the frame. Otherwise a return address on its stack may be that of a call which is
 * long over, but its chain still leads to the frames of the running test. So that gives a name, and
 * no line. */
static void walk_interrupted(Vm *vm, const Registers *registers, Findings *findings) {
    Test *test = findings->junit.test;

    if (walk(vm, (Cursor){registers->pc, registers->sp, .is_interrupted = true}, findings))
        return;
    text_free(findings->deferred);
    for (uint64_t at = registers->sp; at - registers->sp < SEARCHED_BYTES; at += 8) {
        Cursor cursor = {vm_word(vm, at), at + 8, vm_word(vm, at - 8), at - 8};
        if (walk(vm, cursor, &(Findings){.junit = {test}}) && test->name[0])
            return;
    }
}

static bool is_daemon(Vm *vm, uint64_t object) {
    return heap_flag(vm, vm->layout.version >= 19 ? heap_field(vm, object, "holder") : object,
                     "daemon");
}

static uint64_t object_of(Vm *vm, uint64_t thread) {
    return vm_word(vm, vm_field(vm, thread, THREAD_OBJECT));
}

/* Once main has returned, the launcher's thread waits for the others under this name. */
static bool waits_for_exit(Vm *vm, uint64_t thread) {
    AUTO_TEXT Text name = {0};
    return heap_add_string(vm, heap_field(vm, object_of(vm, thread), "name"), &name) &&
           string_equal(name.data, "DestroyJavaVM");
}

typedef struct {
    const Program *program;
    Registers *registers; /* of the kernel's threads */
    size_t count;
    bool is_past_main;
} Survey;

static ThreadRole read_thread(Vm *vm, const Survey *survey, uint64_t thread, Reading *reading) {
    Findings findings = {survey->program, &reading->deferred, {&reading->test}};
    Cursor cursor;

    if (frames_find_last(vm, thread, &cursor)) {
        walk(vm, cursor, &findings);
    } else {
        /* The JVM's own threads have no anchor either, and wait in a system call. */
        for (const Registers *own = survey->registers; own < survey->registers + survey->count;
             own++)
            if (own->call < 0 && has_on_stack(vm, thread, own->sp))
                walk_interrupted(vm, own, &findings);
    }
    if (reading->test.name[0])
        return THREAD_AT_WORK;
    if (findings.is_exiting || waits_for_exit(vm, thread))
        return THREAD_EXITING;
    if (survey->is_past_main && !is_daemon(vm, object_of(vm, thread)))
        return THREAD_HOLDS_EXIT;
    return reading->deferred.length > 0 ? THREAD_AT_WORK : THREAD_IDLE;
}

static void read_threads(void *state, const Program *program, const Thread *threads, size_t count,
                         ThreadVisitor visit, void *context) {
    Vm *vm = &((State *)state)->vm;
    AUTO_FREE Registers *registers = must_have(calloc(count + 1, sizeof *registers));
    Survey survey = {program, registers};

    for (size_t i = 0; i < count; i++)
        survey.count += thread_read_registers(&threads[i], &registers[survey.count]);
    vm_begin(vm, program->memory);
    ThreadList list = list_threads(vm);
    list.count = MIN(list.count, count);
    for (size_t i = 0; i < list.count; i++)
        survey.is_past_main |= waits_for_exit(vm, vm_word(vm, list.items + i * 8));

    for (size_t i = 0; i < list.count; i++) {
        AUTO_TEXT Text name = {0};
        Reading reading = {0};

        vm_begin(vm, program->memory);
        uint64_t thread = vm_word(vm, list.items + i * 8);
        heap_add_string(vm, heap_field(vm, object_of(vm, thread), "name"), &name);
        ThreadRole role = read_thread(vm, &survey, thread, &reading);
        visit(text_string(&name), role, &reading, context);
        text_free(&reading.deferred);
    }
}

static void resolve(const Project *project, const void *deferred, size_t size, Reading *reading) {
    enum {
        CLASS,
        METHOD,
        SOURCE_FILE,
        LINE,
        PARTS
    };
    const char *directory = deferred, *end = directory + size, *parts[PARTS];

    if (size == 0 || end[-1] != '\0')
        return;
    size_t count = 0;
    for (const char *at = directory + strlen(directory) + 1; at < end; at += strlen(at) + 1) {
        parts[count++] = at;
        if (count < PARTS)
            continue;
        count = 0;
        const char *slash = strrchr(parts[CLASS], '/'), *simple = slash ? slash + 1 : parts[CLASS];
        AUTO_FREE char *package =
            must_have(strndup(parts[CLASS], slash ? (size_t)(slash - parts[CLASS]) : 0));
        AUTO_FREE char *function = string_format("%s.%s", simple, parts[METHOD]);
        const char *path = source_files_find(project, directory, package, parts[SOURCE_FILE]);
        if (path)
            reading_add_frame(reading, project, path, (unsigned)strtoul(parts[LINE], NULL, 10),
                              function);
    }
}

const Runtime jvm_runtime = {
    .name = "HotSpot",
    .versions = "Java 17 to 25, on x86-64",
    .restarts_calls = true,
    .recognise = recognise,
    .forget = forget,
    .read_call = read_call,
    .is_running = is_running,
    .read_threads = read_threads,
    .resolve = resolve,
};
