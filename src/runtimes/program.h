/* A process and a thread of the suite, as a Runtime is shown them. Any look at them can block. */
#pragma once

#include "base/text.h"
#include "src/runtimes/project.h"
#include "src/runtimes/symbol.h"

/* It holds for one call of a Runtime's function. */
typedef struct {
    pid_t pid;
    int dir;      /* in /proc, of one of its threads */
    Peek *memory; /* what it has cached was fetched during this look */
    Executable executable;
    bool is_static; /* it has no dynamic linker */
    const Project *project;
} Program;

typedef struct {
    pid_t id; /* as nsrun counts; under --private pid the program has another number for it */
    int dir;  /* in /proc */
    /* The path that its hooked call is about, as it spells it; the new one if there are two. */
    const char *path; /* NULL if there is none */
} Thread;

typedef struct {
    uint64_t sp, pc;
    long call; /* the number of the system call that it is in, or -1 */
    uint64_t first_argument;
} Registers;

/* They can be had only while the thread is blocked or stopped. */
bool thread_read_registers(const Thread *thread, Registers *registers);

#define THREAD_NAME_SIZE 16

/* What the kernel calls it, or "". */
void thread_read_name(const Thread *thread, char name[THREAD_NAME_SIZE]);

/* A line of /proc/PID/maps. */
typedef struct {
    uint64_t start, end, offset;
    bool writable, executable;
    const char *path; /* "" for plain memory; a deleted file's ends in " (deleted)" */
} Mapping;

/* Visits them from the lowest address, until `visit` returns false. Returns 0 or -errno. */
int program_visit_mappings(const Program *program,
                           bool (*visit)(const Mapping *mapping, void *context), void *context);

/* Where one of its links in /proc leads: "exe" or "cwd". */
bool program_read_link(const Program *program, const char *name, char path[PATH_MAX]);

/* The number by which the program itself knows that thread or process, or 0. */
pid_t program_own_id(pid_t id);
