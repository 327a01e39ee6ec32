#include "src/runtimes/program.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/process.h"

#define MAPS_SIZE_MAX ((size_t)32 << 20)

/* A thread tells the hook of its call just before it goes to sleep, and until then the kernel says
 * only "running". That is usually a matter of moments. */
#define SLEEP_ATTEMPTS 200

/* But on a busy machine it can lose its CPU in between, and must wait to get one again. */
#define CPU_PATIENCE (250 * MSEC)
#define CPU_NANOSECONDS_TO_SLEEP 500000

/* The line is the call's number, its arguments unless the number is -1, and then sp and pc. */
static bool parse_registers(const char *line, Registers *registers) {
    char *end;

    *registers = (Registers){.call = strtol(line, &end, 10)};
    if (end == line)
        return false;
    registers->first_argument = strtoull(end, NULL, 16);
    while (*end == ' ') {
        registers->sp = registers->pc;
        registers->pc = strtoull(end + 1, &end, 16);
    }
    return registers->sp != 0;
}

/* Returns -EAGAIN while it is running or ready to. */
static int try_registers(const Thread *thread, Registers *registers) {
    AUTO_TEXT Text line = {0};

    int r = file_read_at(thread->dir, "syscall", 256, &line);
    if (r < 0)
        return r;
    if (string_after(text_string(&line), "running"))
        return -EAGAIN;
    return parse_registers(text_string(&line), registers) ? 0 : -EINVAL;
}

/* In nanoseconds, or 0 if that is not known. */
static uint64_t cpu_used(const Thread *thread) {
    AUTO_TEXT Text line = {0};
    return file_read_at(thread->dir, "schedstat", 256, &line) < 0
               ? 0
               : strtoull(text_string(&line), NULL, 10);
}

bool thread_read_registers(const Thread *thread, Registers *registers) {
    int r = try_registers(thread, registers);

    for (int attempt = 0; r == -EAGAIN && attempt < SLEEP_ATTEMPTS; attempt++) {
        sched_yield();
        r = try_registers(thread, registers);
    }
    uint64_t before = r == -EAGAIN ? cpu_used(thread) : 0;
    Usec deadline = before ? deadline_in(CPU_PATIENCE) : 0;
    for (bool has_had_time = !before; r == -EAGAIN && !has_had_time;) {
        (void)poll_until(NULL, 0, deadline_in(MSEC));
        has_had_time =
            cpu_used(thread) - before > CPU_NANOSECONDS_TO_SLEEP || clock_now() > deadline;
        r = try_registers(thread, registers);
    }
    return r == 0;
}

void thread_read_name(const Thread *thread, char name[THREAD_NAME_SIZE]) {
    AUTO_TEXT Text line = {0};

    name[0] = '\0';
    if (file_read_at(thread->dir, "comm", 256, &line) == 0 && line.length > 0)
        format_into(name, THREAD_NAME_SIZE, "%.*s", (int)line.length - 1, line.data);
}

/* The line is "START-END rwxp OFFSET DEVICE INODE PATH". */
static bool parse_mapping(char *line, Mapping *mapping) {
    char *at;

    mapping->start = strtoull(line, &at, 16);
    if (*at != '-')
        return false;
    mapping->end = strtoull(at + 1, &at, 16);
    if (strnlen(at, 6) < 6)
        return false;
    mapping->writable = at[2] == 'w';
    mapping->executable = at[3] == 'x';
    mapping->offset = strtoull(at + 6, &at, 16);
    for (int skipped = 0; skipped < 2; skipped++) {
        at += strspn(at, " ");
        at += strcspn(at, " ");
    }
    mapping->path = at + strspn(at, " ");
    return true;
}

int program_visit_mappings(const Program *program,
                           bool (*visit)(const Mapping *mapping, void *context), void *context) {
    AUTO_TEXT Text maps = {0};
    Mapping mapping;

    int r = file_read_at(program->dir, "maps", MAPS_SIZE_MAX, &maps);
    for (char *rest = maps.data, *line; r == 0 && (line = strsep(&rest, "\n"));)
        if (parse_mapping(line, &mapping) && !visit(&mapping, context))
            break;
    return r;
}

bool program_read_link(const Program *program, const char *name, char path[PATH_MAX]) {
    ssize_t length = readlinkat(program->dir, name, path, PATH_MAX);

    if (length <= 0 || length == PATH_MAX)
        return false;
    path[length] = '\0';
    return true;
}

pid_t program_own_id(pid_t id) {
    Process thread;
    return process_read(id, &thread) == 0 ? thread.inner_pid : 0;
}
