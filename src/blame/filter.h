/* The seccomp filter of --blame, and the shapes of the calls that it stops. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* Installs it in this process, for all its descendants, and returns the listener. From then on each
 * hooked call waits for an answer, so make none until somebody serves the listener. Without
 * CAP_SYS_ADMIN this sets no_new_privs. Only a private network needs `hooks_connect`. */
int filter_install(bool hooks_connect, Error *error);

/* Whether this kernel makes a hooked call again whenever a signal has interrupted it. */
bool filter_restarts_calls(void);

typedef enum {
    CALL_OPEN,
    CALL_OPEN_HOW, /* openat2, which has its flags in memory */
    CALL_CREAT,
    CALL_MKDIR,
    CALL_LINK,
    CALL_MAKE, /* any other new name: mknod, symlink */
    CALL_BIND,
    CALL_CONNECT,
    CALL_RENAME,
    CALL_UNLINK,
    CALL_RMDIR,
    CALL_TRUNCATE,
    CALL_SET_TIMES,
    CALL_QUEUE_OPEN, /* of a POSIX message queue */
    CALL_QUEUE_UNLINK,
    CALL_RING_SETUP, /* of an io_uring */
    CALL_RING_SUBMIT,
    CALL_EXEC,
    CALL_START,   /* the C library makes it in a new thread, process or program */
    CALL_SANDBOX, /* the caller restricts itself with Landlock */
} CallKind;

/* Arguments are counted from 1, and 0 says that the call has no such argument. */
typedef struct {
    const char *name;
    CallKind kind;
    uint8_t dir, path;
    uint8_t flags;
    uint8_t new_dir, new_path;
    uint8_t unless_zero; /* the call is not stopped if this argument is 0 */
} CallShape;

typedef struct {
    uint32_t architecture;
    int number;
    const CallShape *shape;
} CallNumber;

/* The calls' numbers on this machine: for its own programs, and for its 32-bit ones. */
typedef struct {
    size_t count;
    CallNumber items[96];
} CallTable;

int filter_load_table(CallTable *table, Error *error);

/* NULL for a call that is not in the table. */
const CallShape *filter_find_shape(const CallTable *table, uint32_t architecture, int number);
