#include "tests/fuzz/subject.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fd.h"
#include "src/runtimes/image.h"

#define SCRIBBLES_MAX 64
#define THREADS_MAX 64
#define START_ATTEMPTS 100

/* The input is a row of these. Each picks one of the runtime's reads by its number, so it hits
 * bytes that matter. From that read on it stays at that address, as real damage would. */
typedef struct __attribute__((packed)) {
    uint16_t read;
    uint8_t offset;
    uint8_t how; /* the low three bits are the length less one, and the next two a Stroke */
    uint64_t value;
} Scribble;

typedef enum {
    STROKE_SET,
    STROKE_ADD,
    STROKE_FLIP,
    STROKE_POINT_BACK, /* at what an earlier read fetched, which makes cycles */
} Stroke;

typedef struct {
    uint64_t address, bytes;
    size_t length;
} Damage;

static struct {
    const Runtime *runtime;
    char directory[32];
    int input; /* the subject's standard input */
    Project project;
    Peek memory;
    Program program;
    Thread threads[THREADS_MAX];
    size_t thread_count, test_thread;
} subject = {.directory = "/tmp/nsrun-fuzz.XXXXXX"};

static struct {
    Scribble scribbles[SCRIBBLES_MAX];
    Damage damage[SCRIBBLES_MAX];
    size_t count, damaged, reads;
    uint64_t addresses[256]; /* of the latest reads */
} input;

static void require(bool condition) {
    if (!condition)
        abort();
}

static Damage damage_by(const Scribble *scribble, uint64_t address, const char *bytes,
                        size_t length) {
    Stroke stroke = scribble->how >> 3 & 3;
    size_t offset = stroke == STROKE_POINT_BACK ? scribble->offset * 8U : scribble->offset;
    Damage damage = {address + offset % length};

    damage.length = stroke == STROKE_POINT_BACK ? 8 : (scribble->how & 7U) + 1;
    damage.length = MIN(damage.length, length - offset % length);
    memcpy(&damage.bytes, bytes + offset % length, damage.length);
    if (stroke == STROKE_SET)
        damage.bytes = scribble->value;
    else if (stroke == STROKE_ADD)
        damage.bytes += (uint64_t)(int8_t)scribble->value;
    else if (stroke == STROKE_FLIP)
        damage.bytes ^= UINT64_C(1) << scribble->value % (8 * damage.length);
    else
        damage.bytes = input.addresses[(uint8_t)(input.reads - scribble->value)] -
                       (scribble->value >> 8 & 0xf8);
    return damage;
}

static void scribble_on(uint64_t address, char *bytes, size_t length) {
    input.addresses[(uint8_t)input.reads] = address;
    for (size_t i = 0; i < input.count && length > 0; i++)
        if (input.scribbles[i].read == input.reads)
            input.damage[input.damaged++] = damage_by(&input.scribbles[i], address, bytes, length);
    input.reads++;

    for (const Damage *damage = input.damage; damage < input.damage + input.damaged; damage++)
        for (size_t i = 0; i < damage->length; i++)
            if (damage->address + i - address < length)
                bytes[damage->address + i - address] = (char)(damage->bytes >> 8 * i);
}

// NOLINTBEGIN(*-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker fixes these names
__typeof__(peek_bytes) __real_peek_bytes, __wrap_peek_bytes;
__typeof__(peek_string) __real_peek_string, __wrap_peek_string;

int __wrap_peek_bytes(Peek *peek, uint64_t address, void *bytes, size_t length) {
    int r = __real_peek_bytes(peek, address, bytes, length);
    if (r == 0)
        scribble_on(address, bytes, length);
    return r;
}

int __wrap_peek_string(Peek *peek, uint64_t address, char *string, size_t size) {
    int r = __real_peek_string(peek, address, string, size);
    if (r == 0)
        scribble_on(address, string, strlen(string));
    return r;
}
// NOLINTEND(*-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static void check_reading(const Reading *reading) {
    require(memchr(reading->test.name, '\0', sizeof reading->test.name));
    require(reading->stack.count <= STACK_FRAMES_MAX);
    for (size_t i = 0; i < reading->stack.count; i++)
        require(*stack_at(&reading->stack, i).file != '/');
}

static void visit_thread(const char *name, ThreadRole role, const Reading *reading, void *context) {
    (void)context;
    require(name && role <= THREAD_EXITING);
    check_reading(reading);
}

/* Returns the test that the runtime finds on that thread. */
static Test read_subject(const Thread *thread) {
    const Runtime *runtime = subject.runtime;
    const Program *program = &subject.program;
    Reading reading = {0};
    void *state = NULL;
    Error why;

    if (runtime->recognise(program, &state, &why) != PROGRAM_READABLE)
        return reading.test;
    if (runtime->note_thread)
        runtime->note_thread(state, program, &subject.threads[subject.thread_count - 1]);
    /* The second call meets whatever the first has cached. */
    for (int call = 0; call < 2 && runtime->read_call; call++) {
        reading = (Reading){0};
        runtime->read_call(state, program, thread, &reading);
        if (reading.deferred.length > 0)
            runtime->resolve(program->project, reading.deferred.data, reading.deferred.length,
                             &reading);
        text_free(&reading.deferred);
        check_reading(&reading);
    }
    if (runtime->is_running && reading.test.state == TEST_RUNNING)
        (void)runtime->is_running(state, program, &reading.test);
    if (runtime->read_threads)
        runtime->read_threads(state, program, subject.threads, subject.thread_count, visit_thread,
                              NULL);
    if (runtime->forget)
        runtime->forget(state);
    return reading.test;
}

void subject_read(const uint8_t *data, size_t size) {
    input.count = MIN(size / sizeof(Scribble), SCRIBBLES_MAX);
    input.damaged = input.reads = 0;
    memcpy(input.scribbles, data, input.count * sizeof(Scribble));
    read_subject(&subject.threads[subject.test_thread]);
}

static void end_subject(void) {
    close(subject.input);
    waitpid(subject.program.pid, NULL, 0);
    if (fork() == 0) {
        execlp("rm", "rm", "-rf", subject.directory, NULL);
        _exit(127);
    }
    wait(NULL);
}

static pid_t run_until_ready(const char *script) {
    int in[2], ready[2];
    char byte;

    require(pipe2(in, O_CLOEXEC) == 0 && pipe2(ready, O_CLOEXEC) == 0);
    pid_t pid = fork();
    if (pid == 0) {
        if (dup2(in[0], 0) == 0 && dup2(ready[1], 3) == 3 && chdir(subject.directory) == 0)
            execl("/bin/sh", "sh", "-ec", script, NULL);
        _exit(127);
    }
    close(in[0]);
    close(ready[1]);
    subject.input = in[1];
    require(pid > 0 && read(ready[0], &byte, 1) == 1);
    return pid;
}

static void open_program(pid_t pid) {
    AUTO_FREE char *path = string_format("/proc/%d", pid);
    int dir = dir_open_at(AT_FDCWD, path);
    Image image;

    peek_begin(&subject.memory, pid);
    image_read(&image, dir, &subject.memory);
    subject.program = image_program(&image, pid, dir, &subject.memory, &subject.project);
}

static void open_threads(void) {
    AUTO_CLOSEDIR DIR *tasks = dir_list_at(subject.program.dir, "task");

    require(tasks);
    for (struct dirent *entry; subject.thread_count < THREADS_MAX && (entry = dir_next(tasks));)
        subject.threads[subject.thread_count++] = (Thread){
            .id = (pid_t)strtol(entry->d_name, NULL, 10),
            .dir = dir_open_at(dirfd(tasks), entry->d_name),
        };
}

static bool find_test(const char *test) {
    peek_begin(&subject.memory, subject.program.pid);
    for (subject.test_thread = 0; subject.test_thread < subject.thread_count; subject.test_thread++)
        if (string_equal(read_subject(&subject.threads[subject.test_thread]).name, test))
            return true;
    return false;
}

void subject_start(const Runtime *runtime, const char *script, const char *test) {
    require(mkdtemp(subject.directory));
    project_init(&subject.project, NULL, subject.directory);
    subject.runtime = runtime;
    open_program(run_until_ready(script));
    require(atexit(end_subject) == 0);
    open_threads();

    /* The test says that it is ready a moment before it waits. */
    for (int attempt = 0; !find_test(test); attempt++) {
        require(attempt < START_ATTEMPTS);
        usleep(50000);
    }
}
