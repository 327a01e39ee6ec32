/* A PyThreadState is matched with a kernel thread by way of its pthread_t, which points to the C
 * library's record of the thread. The kernel itself writes the thread's number there, so that is
 * right even in a forked child that has not yet told the interpreter of the fork. */
#include "src/runtimes/python/threads.h"

#include "src/runtimes/python/frames.h"

#define STEPS_MAX 16384
#define THREAD_NEXT 8

bool threads_next(const Heap *heap, ThreadCursor *cursor) {
    const Python *python = heap->python;
    const Layout *layout = &python->layout;

    while (cursor->steps++ < STEPS_MAX) {
        if (cursor->thread) {
            cursor->thread = peek_word(heap->memory, cursor->thread + THREAD_NEXT);
        } else {
            uint64_t link = cursor->interpreter ? cursor->interpreter + layout->next_interpreter
                                                : python->runtime + layout->first_interpreter;
            cursor->interpreter = peek_word(heap->memory, link);
            if (!cursor->interpreter)
                return false;
            cursor->thread = peek_word(heap->memory, cursor->interpreter + layout->first_thread);
        }
        if (cursor->thread && frames_innermost(heap, cursor->thread))
            return true;
    }
    return false;
}

pid_t threads_own_id(const Heap *heap, uint64_t thread) {
    const Python *python = heap->python;
    uint64_t pthread = peek_word(heap->memory, thread + python->layout.thread.pthread);
    pid_t id;

    return peek_bytes(heap->memory, pthread + python->id_in_pthread, &id, sizeof id) == 0 ? id : 0;
}

uint64_t threads_find(const Heap *heap, pid_t own_id, uint64_t last) {
    if (own_id <= 0)
        return 0;
    if (last && threads_own_id(heap, last) == own_id && frames_innermost(heap, last))
        return last;
    for (ThreadCursor cursor = {0}; threads_next(heap, &cursor);)
        if (threads_own_id(heap, cursor.thread) == own_id)
            return cursor.thread;
    return 0;
}
