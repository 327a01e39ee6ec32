/* For the few calls that a process cannot go on without, such as the one that waits for events. */
#pragma once

typedef void LastAct(void *context, int cause);

/* Says "cannot WHAT" with errno, and ends the process. A run survives that as it does any other
 * death of one of its processes. */
_Noreturn void exit_for_failed_call(const char *what);

/* Call it after each failure, and then try again; `failures` starts at 0. After a few failures, it
 * ends the process in that way. */
void retry_or_exit(int *failures, const char *what);

/* Has `last_act` called after that message, in this process and not in its children. It may exit
 * with a status of its own. */
void retry_set_last_act(LastAct *last_act, void *context);
