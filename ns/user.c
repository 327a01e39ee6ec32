#include "ns/user.h"

#include <cap-ng.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/library.h"
#include "base/path.h"
#include "ns/capability.h"

#define FUNCTIONS(F) F(capng_setpid) F(capng_clear) F(capng_apply)

static struct { FUNCTIONS(LIBRARY_POINTER) } lib;

/* If the kernel will not say, the clone is tried without a user namespace first. */
static bool lacks_sys_admin(Capabilities *sets) {
    return capabilities_get(sets) == 0 && !(sets->effective & CAPABILITY_BIT(CAP_SYS_ADMIN));
}

bool user_namespace_is_needed(void) {
    Capabilities sets;
    return lacks_sys_admin(&sets);
}

bool user_namespace_would_cost_capabilities(void) {
    Capabilities sets;
    return lacks_sys_admin(&sets) && sets.effective;
}

bool user_namespace_disarms(const char *command, const char *search) {
    AUTO_FREE char *path = path_find_command(command, search);
    struct stat status;

    return path && stat(path, &status) == 0 &&
           ((status.st_mode & S_ISUID && status.st_uid != geteuid()) ||
            (status.st_mode & S_ISGID && status.st_gid != getegid()) ||
            getxattr(path, "security.capability", NULL, 0) > 0);
}

/* libcap-ng would skip this step in silence if a call on the way to it failed. */
static int empty_bounding_set(void) {
    unsigned long capability = 0;

    while (prctl(PR_CAPBSET_DROP, capability) == 0)
        capability++;
    /* That is the answer for the first capability that the kernel does not have. */
    return errno == EINVAL && capability > 0 ? 0 : negative_errno();
}

/* libcap-ng can report success and leave capabilities behind. */
static int check_none_is_left(void) {
    Capabilities sets;
    int r = capabilities_get(&sets);
    return r == 0 && (sets.permitted || sets.inheritable) ? -EPERM : r;
}

static int empty_own_sets(void) {
    errno = 0;
    /* It would use a thread id that it cached before the clone. */
    lib.capng_setpid(0);
    lib.capng_clear(CAPNG_SELECT_CAPS);
    return lib.capng_apply(CAPNG_SELECT_CAPS) != 0 ? negative_errno() : check_none_is_left();
}

static int load_library(Error *error) {
    static const char *const names[] = {FUNCTIONS(LIBRARY_NAME)};
    return LIBRARY_LOAD("libcap-ng.so.0", names, lib, error);
}

void user_preload(void) {
    Error unused;
    if (user_namespace_is_needed())
        (void)load_library(&unused);
}

int user_drop_capabilities(Error *error) {
    int r = load_library(error);
    if (r < 0)
        return r;

    r = empty_bounding_set();
    if (r == 0)
        r = empty_own_sets();
    return r < 0 ? FAIL(error, r, "cannot drop the capabilities of a new user namespace: %m") : 0;
}
