/* The goroutines of a process. Each is given by the address of its runtime.g, and 0 is none. */
#pragma once

#include "src/runtimes/go/layout.h"
#include "src/runtimes/go/sites.h"

/* What is known of one process. */
typedef struct {
    Module module;
    GoLayout layout;
    Sites sites;
    uint64_t all_at; /* the address of runtime.allgs, or 0 */
} GoProcess;

/* One look at it. */
typedef struct {
    GoProcess *process;
    const Program *program;
    Peek *memory;
    const GoLayout *layout;
} GoLook;

typedef enum {
    GOROUTINE_ON_THREAD, /* it is running, so only the thread's registers say where */
    GOROUTINE_IN_CALL,   /* it is in a system call, or in C */
    GOROUTINE_READY,
    GOROUTINE_BLOCKED,
    GOROUTINE_GONE,
} GoroutineStatus;

/* Finds runtime.allgs, which is empty until the runtime has started. */
bool goroutines_locate(const GoLook *look);

/* The dead ones are among them. The first is the main goroutine. */
size_t goroutines_count(const GoLook *look);
uint64_t goroutines_at(const GoLook *look, size_t index);

/* The word at that offset of a goroutine, thread or test; or 0. */
uint64_t go_field(const GoLook *look, uint64_t object, size_t offset);

const Site *go_site(const GoLook *look, uint64_t pc);

GoroutineStatus goroutine_status(const GoLook *look, uint64_t goroutine);

/* The runtime.m whose number, as the process counts, is `own_id`, if it is running a goroutine. */
uint64_t goroutines_find_thread(const GoLook *look, pid_t own_id);
