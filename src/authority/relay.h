/* The signals that reach the authority, directly or by way of the supervisor, and what the payload
 * gets of them. */
#pragma once

#include "src/authority/attempt.h"

typedef struct {
    const Attempt *attempt;
    Source signals;
    int last_signal;
    Usec last_signal_at;
    /* Called when TERM or INT is about to cut a running payload short. */
    void (*before_cancel)(void *context);
    void *context;
} Relay;

/* Serves the signalfd `signals`, and so also reaps children. `relay` must stay where it is. */
void relay_start(Relay *relay, const Attempt *attempt, int signals, Loop *loop);

/* These are for a signal that the supervisor got, by its SignalKind. */
void relay_ending_signal(Relay *relay, int signal);
void relay_key(Relay *relay, int signal);
void relay_passed_signal(const Relay *relay, int signal);

/* For when the payload has ended at a terminal. A runner may catch Ctrl-C and exit by itself, and
 * that is a cancel like any other. But a payload that went on to pass, as under a debugger, is
 * treated as if no key had been typed. */
void relay_judge_key(const Relay *relay, Loop *loop);
