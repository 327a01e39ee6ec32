/* The living processes of a run, and the steps of ending them that a live run and gc share.
 *
 * A process is a member if it descends from the run's subreaper or is in its cgroup. Either alone
 * would miss some, since a privileged payload can leave the cgroup and an outsider can join it. gc
 * is nobody's reaper, and so has only the cgroup to go by. */
#pragma once

#include "base/loop.h"
#include "base/process.h"
#include "src/run/ledger.h"

/* Set the first four, and then call members_open. */
typedef struct {
    int cgroup;     /* negative if there is none */
    Ledger *reaper; /* of the run whose subreaper this process is; NULL for gc */
    bool has_init;  /* the ledger's launcher is the init of a PID namespace */
    Loop *loop;

    int events;            /* the cgroup's, or -errno */
    ProcessList living;    /* at the last census, by pid */
    ProcessList signalled; /* all that were asked to end, by pid */
} Members;

void members_open(Members *members);
void members_close(Members *members);

/* This is the kernel's own proof: the subreaper has no child, and the cgroup is not populated. */
bool members_are_gone(const Members *members);

/* Returns false if the deadline came before anything happened. */
bool members_await(const Members *members, Usec deadline);

/* Makes `living` anew. The init is left out, since it ends by itself after the others. */
void members_take_census(Members *members);

/* The same, but repeated while it finds nobody and yet somebody lives. A process that keeps forking
 * and exiting can slip through a census. */
void members_take_first_census(Members *members);

/* Sends the signal, and a CONT in case the process is stopped. */
void members_ask_to_end(Members *members, const Process *process, int signal);

/* A frozen process would not act on a signal that it catches. */
void members_thaw(const Members *members);

/* Takes a census, and lists those that have lost their parent and were not asked to end yet. Such a
 * process may have been forked just as its parent got TERM, and would sit out the whole budget. One
 * whose parent lives may be that parent's cleanup, and is left to work. */
void members_find_new_orphans(Members *members, ProcessList *orphans);

/* Sends KILL until all are gone, starting with those of the last census. If some outlive it, that
 * gives false, `living` has them, and `problem` names them. */
bool members_kill(Members *members, Error *problem);
