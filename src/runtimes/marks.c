#include "src/runtimes/marks.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "base/process_detail.h"

/* Only a runner that never ends its tests, on ever new threads, has this many open. */
#define OPEN_MAX 1024
#define ENDED_MAX 4096

/* Fewer pids than this are handed out in one tick. A greater distance means that they wrapped. */
#define PIDS_IN_A_TICK_MAX 8192

/* One test, from its mark to its end. */
typedef struct Span {
    pid_t thread;
    bool for_thread_only;
    char *name; /* "" if it is in doubt */
    Instant began, ended;
} Span;

bool mark_parse(char *path, pid_t thread, Mark *mark) {
    const char *of_process = string_after(path, "/dev/null/nsrun-test");
    const char *rest = of_process ? of_process : string_after(path, "/dev/null/nsrun-thread");

    /* Java drops the slash before an empty name. */
    if (!rest || (*rest && *rest != '/'))
        return false;
    char *name = path + (rest - path) + (*rest == '/');
    if (strlen(name) >= TEST_NAME_SIZE)
        name[TEST_NAME_SIZE - 1] = '\0';
    *mark = (Mark){thread, !of_process, name};
    return true;
}

Instant instant_now(void) {
    const uint64_t ticks_per_second = (uint64_t)sysconf(_SC_CLK_TCK);
    AUTO_TEXT Text load = {0};
    struct timespec now;

    /* Its last field is the pid that was handed out last. */
    (void)file_read_at(AT_FDCWD, "/proc/loadavg", 256, &load);
    const char *last = strrchr(text_string(&load), ' ');
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (Instant){(uint64_t)now.tv_sec * ticks_per_second +
                         (uint64_t)now.tv_nsec * ticks_per_second / 1000000000U,
                     last ? (pid_t)strtol(last, NULL, 10) : 0};
}

static bool is_born_after(const Process *child, Instant instant) {
    if (child->birth != instant.tick)
        return child->birth > instant.tick;
    bool has_wrapped = abs(child->pid - instant.last_pid) > PIDS_IN_A_TICK_MAX;
    return (child->pid > instant.last_pid) != has_wrapped;
}

static Span *find_open(const Marks *marks, pid_t thread, bool for_thread_only) {
    for (size_t i = 0; i < marks->open_count; i++)
        if (marks->open[i].thread == thread && marks->open[i].for_thread_only == for_thread_only)
            return &marks->open[i];
    return NULL;
}

/* A goroutine may end its test on another thread than it began it on. If several tests are open,
 * there is no telling which one that was, so all their names come into doubt. Returns the one to
 * end, if any. */
static Span *end_unknown_test(Marks *marks) {
    Span *last = NULL;
    bool is_alone = true;

    for (size_t i = 0; i < marks->open_count; i++) {
        if (marks->open[i].for_thread_only)
            continue;
        if (last)
            last->name[0] = '\0';
        is_alone = !last;
        last = &marks->open[i];
    }
    if (!is_alone)
        last->name[0] = '\0';
    return last;
}

static void end(Marks *marks, Span *span, Instant now) {
    size_t slot = marks->ended_count % ENDED_MAX;

    if (marks->ended_count < ENDED_MAX)
        marks->ended = array_grow(marks->ended, slot, sizeof *marks->ended);
    else
        free(marks->ended[slot].name);
    span->ended = now;
    marks->ended[slot] = *span;
    marks->ended_count++;
    *span = marks->open[--marks->open_count];
}

void marks_apply(Marks *marks, const Mark *mark, Instant now) {
    Span *before = find_open(marks, mark->thread, mark->for_thread_only);

    marks->used = true;
    if (!before && !mark->name[0] && !mark->for_thread_only)
        before = end_unknown_test(marks);
    if (before)
        end(marks, before, now);
    if (mark->name[0] && marks->open_count < OPEN_MAX) {
        marks->open = array_grow(marks->open, marks->open_count, sizeof *marks->open);
        marks->open[marks->open_count++] =
            (Span){mark->thread, mark->for_thread_only, string_copy(mark->name), now};
    }
}

void marks_doubt(Marks *marks) {
    for (size_t i = 0; i < marks->open_count; i++)
        marks->open[i].name[0] = '\0';
}

/* The name that some spans agree on. All zeroes at first. */
typedef struct {
    const char *name; /* "" once two have differed */
} Vote;

static void vote_for(Vote *vote, const Span *span) {
    vote->name = !vote->name || string_equal(vote->name, span->name) ? span->name : "";
}

static void conclude(const Marks *marks, const char *name, Test *test) {
    *test = (Test){marks->used ? TEST_NONE : TEST_UNSAID};
    if (name && *name)
        test_set(test, TEST_RUNNING, "%s", name);
}

void marks_read_test(const Marks *marks, pid_t thread, Test *test) {
    const Span *own = find_open(marks, thread, true);
    Vote vote = {0};

    for (size_t i = 0; !own && i < marks->open_count; i++)
        if (!marks->open[i].for_thread_only || thread == 0)
            vote_for(&vote, &marks->open[i]);
    conclude(marks, own ? own->name : vote.name, test);
}

/* The spans that were open when a child was born. */
typedef struct {
    const Process *child;
    Vote of_process, of_its_thread;
    bool lost_a_thread;
} Birth;

static void consider(Birth *birth, const Span *span) {
    if (!is_born_after(birth->child, span->began))
        return;
    if (!span->for_thread_only) {
        vote_for(&birth->of_process, span);
        return;
    }
    ChildRank rank = process_rank_child(birth->child, span->thread);
    if (rank == CHILD_RANK_UNKNOWN)
        birth->lost_a_thread |= span->ended.tick != 0;
    else if (rank != CHILD_OF_ANOTHER)
        vote_for(&birth->of_its_thread, span);
}

void marks_read_birth(const Marks *marks, const Process *child, Test *test) {
    size_t remembered = MIN(marks->ended_count, ENDED_MAX), age = 0;
    Birth birth = {child};

    for (size_t i = 0; i < marks->open_count; i++)
        consider(&birth, &marks->open[i]);
    for (; age < remembered; age++) {
        const Span *span = &marks->ended[(marks->ended_count - 1 - age) % ENDED_MAX];
        if (is_born_after(child, span->ended))
            break;
        consider(&birth, span);
    }

    /* A thread that was still in its test after the birth may have forked the child. If it is gone
     * by now, another has taken over its children, and would pass for their parent. */
    bool is_in_doubt = birth.lost_a_thread || age == ENDED_MAX;
    const Vote *vote = birth.of_its_thread.name ? &birth.of_its_thread : &birth.of_process;
    conclude(marks, is_in_doubt ? NULL : vote->name, test);
}

void marks_free(Marks *marks) {
    for (size_t i = 0; i < marks->open_count; i++)
        free(marks->open[i].name);
    for (size_t i = 0; i < MIN(marks->ended_count, ENDED_MAX); i++)
        free(marks->ended[i].name);
    free(marks->open);
    free(marks->ended);
    *marks = (Marks){0};
}
