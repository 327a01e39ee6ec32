/* What a finished trial shows. Each witness names the effect in a word or two, or returns NULL if
 * the trial is no evidence either way. It may say more in `note`. */
#pragma once

#include "src/doctor/trial.h"

#define EFFECT_RAN "ran"
#define EFFECT_NOT_RUN "not run"
#define EFFECT_ACKNOWLEDGED "acknowledged"
#define EFFECT_ALIVE "alive"
#define EFFECT_DEAD "dead"
#define EFFECT_NOTHING_LEFT "nothing left"
#define EFFECT_ADMITTED "admitted"
#define EFFECT_REFUSED "refused"
#define EFFECT_KILLED "killed"
#define EFFECT_VISIBLE "visible"
#define EFFECT_WITHHELD "withheld"
#define EFFECT_PRIVATE "private"
#define EFFECT_TMPFS "tmpfs"
#define EFFECT_INTACT "intact"
#define EFFECT_PASSED "suite passed"
#define EFFECT_LEAK_FAILED "suite failed for the leak"
#define EFFECT_CODE_KEPT "suite failed with its own code"

typedef const char *Witness(const Trial *trial, Error *note);

Witness witness_start, witness_acknowledgement, witness_survival, witness_timeout;
Witness witness_bystander, witness_residue, witness_gate;
Witness witness_litter, witness_privacy, witness_file_system, witness_link_target;
Witness witness_access, witness_file, witness_socket, witness_variable;
Witness witness_space, witness_memory, witness_forks;

/* Asks a witness, unless the probe did not get far enough for it to have seen anything. */
const char *witness_ask(Witness *witness, const Trial *trial, Error *note);
