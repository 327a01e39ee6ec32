/* Which toolchains a suite uses. */
#pragma once

#include "src/toolchains/toolchain.h"

typedef struct {
    const Toolchain *toolchain;
    char *sign; /* the name of the program or project file that gave it away */
} Recognised;

/* Each toolchain is in it at most once. It lasts as long as the process. */
typedef struct {
    Recognised *items;
    size_t count;
} Toolchains;

/* `command` ends with NULL. `repository` is the root of the one around the working directory, or
 * NULL if there is none or the working directory is that root. */
Toolchains toolchains_recognise(char *const *command, const char *repository);

/* One of them that does not work in a user namespace, or NULL. */
const Toolchain *toolchains_harmed_by_user_namespace(const Toolchains *toolchains);
