/* Go's tables give the size of the frame at each address, so no frame pointer is needed. On x86-64
 * a call pushes the return address, which is then just above the frame. On arm64 it is in a
 * register, and a function that has a frame stores it at the bottom of that. */
#include "src/runtimes/go/unwind.h"

#include <string.h>

#ifdef __aarch64__
#define HAS_LINK_REGISTER true
#else
#define HAS_LINK_REGISTER false
#endif

#define FRAMES_MAX 1024
#define SIGNAL_FRAME_SIZE_MAX 16384
#define WORD sizeof(uint64_t)

typedef struct {
    uint64_t sp, pc;
    uint64_t lr;         /* the link register, or 0 if it is not known */
    bool is_interrupted; /* pc is the next instruction to run, and no call comes before it */
} Cursor;

/* A runtime.g starts with the bounds of its stack. */
static bool is_on_stack(const GoLook *look, uint64_t goroutine, uint64_t sp) {
    return sp >= go_field(look, goroutine, 0) && sp < go_field(look, goroutine, WORD);
}

/* Go preempts a spinning goroutine with a signal, so it is often caught in the handler. The kernel
 * has then stored its registers near the top of the signal stack, with pc just after sp. */
static Cursor find_signalled(const GoLook *look, uint64_t goroutine, uint64_t signal_stack) {
    uint64_t at = go_field(look, signal_stack, WORD) - 2 * WORD;

    for (size_t done = 0; done < SIGNAL_FRAME_SIZE_MAX; done += WORD, at -= WORD) {
        Cursor saved = {go_field(look, at, 0), go_field(look, at, WORD),
                        go_field(look, at - WORD, 0), true};
        if (is_on_stack(look, goroutine, saved.sp) && go_site(look, saved.pc)->is_go)
            return saved;
    }
    return (Cursor){0};
}

/* A running goroutine may have left its own stack, for the vDSO or for the runtime's. It has then
 * saved where it was. */
static Cursor find_innermost(const GoLook *look, uint64_t goroutine, const Thread *thread) {
    const GoLayout *layout = look->layout;
    uint64_t saved = goroutine + layout->saved;
    uint64_t own_thread = go_field(look, goroutine, layout->thread);
    Registers registers;

    if (go_field(look, goroutine, layout->syscall_sp))
        return (Cursor){go_field(look, goroutine, layout->syscall_sp),
                        go_field(look, goroutine, layout->syscall_pc)};
    if (goroutine_status(look, goroutine) == GOROUTINE_ON_THREAD) {
        if (!thread || !thread_read_registers(thread, &registers))
            return (Cursor){0};
        if (is_on_stack(look, goroutine, registers.sp) && go_site(look, registers.pc)->is_go)
            return (Cursor){registers.sp, registers.pc, .is_interrupted = true};
        if (go_field(look, own_thread, layout->vdso_sp))
            return (Cursor){go_field(look, own_thread, layout->vdso_sp),
                            go_field(look, own_thread, layout->vdso_pc)};
        uint64_t signal_stack = go_field(look, own_thread, layout->signal_goroutine);
        if (is_on_stack(look, signal_stack, registers.sp) && !go_field(look, saved, 0))
            return find_signalled(look, goroutine, signal_stack);
    }
    return (Cursor){go_field(look, saved, 0), go_field(look, saved, WORD),
                    go_field(look, saved, layout->saved_lr)};
}

static Cursor find_caller(const GoLook *look, Cursor here, const Site *site) {
    uint64_t above = here.sp + (uint64_t)(int64_t)site->frame_size;
    /* A signal handler makes it look as if the interrupted code had called one of these. */
    bool is_injected = string_equal(site->function, "runtime.asyncPreempt") ||
                       string_equal(site->function, "runtime.sigpanic");

    if (!HAS_LINK_REGISTER)
        return (Cursor){above + WORD, go_field(look, above, 0), .is_interrupted = is_injected};
    if (is_injected)
        return (Cursor){above + 2 * WORD, site->frame_size ? go_field(look, here.sp, 0) : here.lr,
                        go_field(look, above, 0), true};
    if (site->frame_size > 0)
        return (Cursor){above, go_field(look, here.sp, 0)};
    if (here.lr)
        return (Cursor){here.sp, here.lr};
    /* /proc does not show the link register, so one caller is passed over. This is its frame, and
     * just below is the frame pointer of the next, which points just below that one's frame. */
    return (Cursor){go_field(look, here.sp - WORD, 0) + WORD, go_field(look, here.sp, 0)};
}

static void add_own_lines(Stack *stack, const Site *site, bool unless_repeated) {
    for (size_t i = 0; site->own && i < site->own->count; i++) {
        Frame frame = stack_at(site->own, i);
        if (unless_repeated && stack->count > 0) {
            Frame last = stack_at(stack, stack->count - 1);
            if (last.line == frame.line && string_equal(last.file, frame.file))
                continue;
        }
        stack_add(stack, frame);
    }
}

void unwind_goroutine(const GoLook *look, uint64_t goroutine, const Thread *thread, Trace *trace) {
    bool is_in_runtime = goroutine_status(look, goroutine) == GOROUTINE_BLOCKED;
    bool is_in_test_main = false;
    Cursor cursor = find_innermost(look, goroutine, thread);
    uint64_t callee_pc = 0;

    for (int depth = 0; depth < FRAMES_MAX && is_on_stack(look, goroutine, cursor.sp); depth++) {
        uint64_t pc = cursor.pc - !cursor.is_interrupted;
        const Site *site = go_site(look, pc);
        if (!site->is_go || string_equal(site->function, "runtime.goexit"))
            break;

        add_own_lines(&trace->stack, site, false);
        if (trace->phase == PHASE_UNKNOWN)
            trace->phase = site->phase;
        if (is_in_runtime && !string_after(site->function, "runtime.")) {
            trace->waits_for_testing = string_after(site->function, "testing.") != NULL;
            is_in_runtime = false;
        }
        trace->is_in_testing_run |= string_equal(site->function, "testing.(*M).Run");
        is_in_test_main |= site->is_test_main;
        if (is_in_test_main && string_equal(site->function, "main.main") && site->frame_size > 0) {
            trace->main_frame = cursor.sp;
            trace->main_frame_size = (uint64_t)site->frame_size;
        }
        cursor = find_caller(look, cursor, site);

        const Site *callee = site->runs_example ? go_site(look, callee_pc) : NULL;
        if (callee && callee->is_go && string_after(sites_short_name(callee->function), "Example"))
            format_into(trace->example, sizeof trace->example, "%s",
                        sites_short_name(callee->function));
        callee_pc = pc;
    }
}

/* The goroutine's own function may be written on the same line. */
void unwind_add_go_statement(const GoLook *look, uint64_t goroutine, Stack *stack) {
    uint64_t go_pc = go_field(look, goroutine, look->layout->go_pc);
    add_own_lines(stack, go_site(look, go_pc - 1), true);
}

/* Arguments are passed in registers, but the caller keeps room for them at the bottom of its frame,
 * and a callee stores there those that it needs for long. */
uint64_t unwind_base_argument(const GoLook *look, uint64_t goroutine) {
    const Module *module = &look->process->module;
    uint64_t start = go_field(look, goroutine, look->layout->start_pc);
    Function function;

    if (!function_find(look->memory, module, start, &function))
        return 0;
    uint64_t sp = go_field(look, goroutine, look->layout->top_sp) -
                  (uint64_t)function_whole_frame_size(look->memory, module, &function);
    return go_field(look, HAS_LINK_REGISTER ? sp + WORD : sp - WORD, 0);
}
