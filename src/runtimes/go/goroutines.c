/* runtime.allgs has no symbol in a stripped binary. It is a slice in .bss whose elements point to
 * goroutines, and a goroutine is easily told: its saved registers hold a pointer to itself. */
#include "src/runtimes/go/goroutines.h"

#include <sys/param.h>

#define GOROUTINES_MAX 65536
#define WORD sizeof(uint64_t)

/* The linker sorts the variables by size, so a slice is not far in. */
#define SEARCH_SIZE_MAX ((uint64_t)4 << 20)

uint64_t go_field(const GoLook *look, uint64_t object, size_t offset) {
    return object ? peek_word(look->memory, object + offset) : 0;
}

const Site *go_site(const GoLook *look, uint64_t pc) {
    return sites_find(&look->process->sites, look->program, &look->process->module, pc);
}

static bool is_goroutine(const GoLook *look, uint64_t address) {
    return address && go_field(look, address, look->layout->saved + 2 * WORD) == address;
}

/* Another variable points to the same array, but its neighbours are not the array's length. */
static bool is_list_of_all(const GoLook *look, Slice slice) {
    if (!slice.start || slice.start % WORD || slice.length == 0 || slice.length > slice.capacity ||
        slice.capacity > UINT32_MAX)
        return false;
    uint64_t first = go_field(look, slice.start, 0);
    return is_goroutine(look, first) && go_field(look, first, look->layout->id) == 1 &&
           is_goroutine(look, go_field(look, slice.start, (slice.length - 1) * WORD)) &&
           slice.capacity / 2 <= slice.length;
}

static void note_library(const GoLook *look) {
    const Module *module = &look->process->module;
    uint64_t pc = go_field(look, goroutines_at(look, 0), look->layout->start_pc);
    Function function;
    SourceLine line;

    if (function_find(look->memory, module, pc, &function) &&
        function_next_line(look->memory, module, &function, &pc, &line))
        sources_note_library(&look->process->sites.sources, line.path);
}

bool goroutines_locate(const GoLook *look) {
    const ModuleTables *tables = &look->process->module.tables;
    uint64_t size = MIN(tables->bss_end - tables->bss, SEARCH_SIZE_MAX);
    Slice slice;

    for (uint64_t offset = 0; offset < size; offset += WORD) {
        if (peek_bytes(look->memory, tables->bss + offset, &slice, sizeof slice) < 0)
            break;
        if (is_list_of_all(look, slice)) {
            look->process->all_at = tables->bss + offset;
            note_library(look);
            return true;
        }
    }
    return false;
}

size_t goroutines_count(const GoLook *look) {
    uint64_t count = go_field(look, look->process->all_at, offsetof(Slice, length));
    return MIN(count, GOROUTINES_MAX);
}

uint64_t goroutines_at(const GoLook *look, size_t index) {
    return go_field(look, go_field(look, look->process->all_at, 0), index * WORD);
}

GoroutineStatus goroutine_status(const GoLook *look, uint64_t goroutine) {
    /* The numbers of runtime/runtime2.go. The collector sets a higher bit while it scans. */
    enum {
        RUNNABLE = 1,
        RUNNING,
        SYSCALL,
        WAITING,
        COPYING_STACK = 8,
        PREEMPTED,
        LEAKED
    };

    switch (go_field(look, goroutine, look->layout->status) & 0xff) {
    case RUNNING:
    case COPYING_STACK:
        return GOROUTINE_ON_THREAD;
    case SYSCALL:
        return GOROUTINE_IN_CALL;
    case RUNNABLE:
    case PREEMPTED:
        return GOROUTINE_READY;
    case WAITING:
    case LEAKED:
        return GOROUTINE_BLOCKED;
    default:
        return GOROUTINE_GONE;
    }
}

uint64_t goroutines_find_thread(const GoLook *look, pid_t own_id) {
    for (size_t i = goroutines_count(look); own_id > 0 && i > 0; i--) {
        uint64_t thread = go_field(look, goroutines_at(look, i - 1), look->layout->thread);
        if (go_field(look, thread, look->layout->thread_id) == (uint64_t)own_id)
            return thread;
    }
    return 0;
}
