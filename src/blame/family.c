#include "src/blame/family.h"

#include <search.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/process_detail.h"

#define ANCESTORS_MAX 64

/* A process that forks this soon after its own birth does so "at once". A tick is 10 ms. */
#define AT_ONCE_TICKS 2

/* The newest members are kept even if they are dead, since an orphan of theirs may turn up. */
#define DEAD_KEPT ((size_t)256)

void family_init(Family *family, const Project *project, pid_t init, Error *unreadable) {
    family->next_sweep = 2 * DEAD_KEPT;
    family->own = getpid();
    family->init = init;
    family->project = project;
    family->unreadable = unreadable;
}

Execution *execution_hold(Execution *execution) {
    if (execution)
        execution->holders++;
    return execution;
}

void execution_drop(Execution **variable) {
    for (Execution *last = *variable, *next; last && --last->holders == 0; last = next) {
        next = last->handover.starter;
        call_origin_drop(&last->handover.origin);
        loan_drop(&last->handover.loan);
        free(last);
    }
    *variable = NULL;
}

void handover_release(Handover *handover) {
    call_origin_drop(&handover->origin);
    loan_drop(&handover->loan);
    execution_drop(&handover->starter);
    *handover = (Handover){0};
}

/* Lets go of all that belongs to the program that it runs. */
static void forget_program(Member *member) {
    execution_drop(&member->execution);
    reader_forget(&member->reader);
    marks_free(&member->marks);
    release_memory(&member->birth_test);
    member->has_sent_notes = false;
    member->vfork_thread = 0;
    member->signals_seen_at = 0;
    for (size_t i = 0; i < RECENT_ORIGINS_MAX; i++)
        call_origin_drop(&member->recent[i]);
}

static void clear(Member *member) {
    forget_program(member);
    execution_drop(&member->of_parent);
    handover_release(&member->pending);
}

static int compare_pids(const void *left, const void *right) {
    pid_t a = ((const Member *)left)->process.pid, b = ((const Member *)right)->process.pid;
    return (a > b) - (a < b);
}

void family_sweep(Family *family) {
    size_t kept = 0;

    if (family->count < family->next_sweep)
        return;
    for (size_t i = 0; i < family->count; i++) {
        Member *member = family->all[i];
        if (i + DEAD_KEPT >= family->count || kill(member->process.pid, 0) == 0 || errno != ESRCH) {
            family->all[kept++] = member;
            continue;
        }
        tdelete(member, &family->by_pid, compare_pids);
        clear(member);
        free(member);
    }
    family->count = kept;
    family->next_sweep = 2 * kept;
}

void family_doubt_marks(Family *family) {
    for (size_t i = 0; i < family->count; i++)
        marks_doubt(&family->all[i]->marks);
}

static Member *find_pid(const Family *family, pid_t pid) {
    Member key;
    key.process.pid = pid;
    Member **found = tfind(&key, &family->by_pid, compare_pids);
    return found ? *found : NULL;
}

Member *family_find(const Family *family, const Process *process) {
    Member *member = find_pid(family, process->pid);
    return member && member->process.birth == process->birth ? member : NULL;
}

Program family_program(const Family *family, const Member *member, int dir, Peek *memory) {
    return image_program(&member->execution->image, member->process.pid, dir, memory,
                         family->project);
}

bool family_recognise(const Family *family, Member *member, const Program *program) {
    Error later;
    return reader_recognise(&member->reader, program,
                            family->unreadable->text[0] ? &later : family->unreadable);
}

bool member_is_forked(const Member *member) {
    return member->process.pid != member->execution->owner.pid;
}

Member *family_twin_parent(const Family *family, const Member *child) {
    Member *parent = find_pid(family, child->process.parent);
    return parent && parent->execution == child->execution ? parent : NULL;
}

bool family_was_launched_by(const Family *family, const Member *member, pid_t launcher) {
    for (size_t i = 0; i < ANCESTORS_MAX && member->forked_by != launcher; i++) {
        const Member *parent = find_pid(family, member->forked_by);
        if (!parent || member->process.birth - parent->process.birth > AT_ONCE_TICKS)
            return false;
        member = parent;
    }
    return member->forked_by == launcher;
}

/* `parent` is NULL for the payload itself, and for an orphan. */
static Member *add(Family *family, const Process *process, const Member *parent) {
    Member *member = find_pid(family, process->pid);
    Test test;

    if (member) {
        clear(member);
        *member = (Member){*process};
    } else {
        member = must_have(calloc(1, sizeof *member));
        member->process = *process;
        must_have(tsearch(member, &family->by_pid, compare_pids));
        family->all = array_grow(family->all, family->count, sizeof(Member *));
        family->all[family->count++] = member;
    }
    if (!parent)
        return member;

    member->execution = execution_hold(parent->execution);
    member->forked_by = parent->process.pid;
    member->is_sandboxed = parent->is_sandboxed;
    member->of_parent = execution_hold(parent->execution);
    if (parent->marks.used) {
        marks_read_birth(&parent->marks, process, &test);
        member->birth_test = string_copy(test.name);
    } else if (parent->birth_test) {
        member->birth_test = string_copy(parent->birth_test);
    }
    return member;
}

/* A forked child still has the image of the process that it came from, even if that has since died
 * or called exec. So the image tells where a daemon belongs. */
static Execution *find_execution(const Family *family, const Image *image) {
    for (size_t i = family->count; i-- > 0;) {
        const Member *member = family->all[i];
        if (!member->execution)
            continue;
        Execution *candidates[] = {member->execution, member->execution->handover.starter};
        for (size_t j = 0; j < COUNT_OF(candidates); j++)
            if (candidates[j] && image_equal(&candidates[j]->image, image))
                return candidates[j];
    }
    return NULL;
}

static void notice_exec(const Family *family, Member *member, int dir, Peek *memory) {
    Image image;

    if (member->execution && image_is_current(&member->execution->image, memory))
        return;
    image_read(&image, dir, memory);
    /* It is dying, or cannot be read. That tells nothing new. */
    if (member->execution && !image.random_at && !member->pending.origin)
        return;

    Execution *execution =
        execution_hold(member->pending.origin ? NULL : find_execution(family, &image));
    forget_program(member);
    if (execution) {
        execution_drop(&member->of_parent);
        member->of_parent = execution_hold(execution);
        member->forked_by = member->forked_by ? member->forked_by : execution->owner.pid;
    } else {
        execution = must_have(malloc(sizeof *execution));
        *execution = (Execution){1, member->process, image, .handover = member->pending};
        member->pending = (Handover){0};
        execution->command.length = process_command(&member->process, execution->command.bytes,
                                                    sizeof execution->command.bytes);
    }
    member->execution = execution;
}

static void notice_exec_of_ancestor(Family *family, Member *member, const Process *process) {
    AUTO_CLOSE int dir = process_open(process);

    peek_begin(&family->bystander, process->pid);
    notice_exec(family, member, dir, &family->bystander);
}

/* Fails for an orphan, whose parent is now one of nsrun's processes. */
static bool read_parent(const Family *family, const Process *process, Process *parent) {
    return process->parent != family->own && process->parent != family->init &&
           process_read_stat(process->parent, parent) == 0 && parent->birth <= process->birth;
}

static Member *add_with_ancestors(Family *family, const Process *process) {
    Process line[ANCESTORS_MAX] = {*process};
    Member *member = NULL;
    size_t top = 0;

    while (!member && top + 1 < ANCESTORS_MAX && read_parent(family, &line[top], &line[top + 1]))
        member = family_find(family, &line[++top]);
    if (!member)
        member = add(family, &line[top], NULL);
    for (; top > 0; top--) {
        notice_exec_of_ancestor(family, member, &line[top]);
        member = add(family, &line[top - 1], member);
    }
    return member;
}

Member *family_meet(Family *family, const Task *caller) {
    Member *member = family_find(family, &caller->process);

    if (!member)
        member = add_with_ancestors(family, &caller->process);
    notice_exec(family, member, caller->dir, caller->memory);
    return member;
}
