#include "ns/account.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/escape.h"
#include "ns/capability.h"
#include "ns/userdb.h"

/* glibc's wrappers would change every thread. On old 32-bit ABIs the plain calls take 16 bits. */
#ifdef SYS_setresuid32
#define SET_UIDS SYS_setresuid32
#define SET_GIDS SYS_setresgid32
#define SET_GROUPS SYS_setgroups32
#else
#define SET_UIDS SYS_setresuid
#define SET_GIDS SYS_setresgid
#define SET_GROUPS SYS_setgroups
#endif

#define UNCHANGED (-1L)

int account_find(const char *spec, Usec deadline, Account *account, Error *error) {
    AUTO_FREE char *user = string_copy(spec);
    char *group = user;
    strsep(&group, ":");

    *account = (Account){0};
    if (!*user || (group && !*group))
        return FAIL(error, EINVAL, "'%s' names no %s; use NAME, UID, NAME:GROUP or UID:GID", spec,
                    *user ? "group" : "user");
    int r = userdb_find_user(user, deadline, account, error);
    if (r == 0 && group)
        r = userdb_find_group(group, deadline, &account->gid, error);
    if (r == 0)
        r = userdb_list_groups(account, deadline, error);
    if (r < 0)
        account_free(account);
    return r;
}

void account_free(Account *account) {
    release_memory(&account->groups);
    release_memory(&account->name);
    release_memory(&account->home);
    account->group_count = 0;
}

void account_export(const Account *account) {
    if (account && (setenv("HOME", account->home, 1) < 0 || setenv("USER", account->name, 1) < 0 ||
                    setenv("LOGNAME", account->name, 1) < 0))
        (void)must_have(NULL);
}

typedef struct {
    int signal;
    pid_t parent;
} ParentWatch;

static ParentWatch parent_watch_save(void) {
    ParentWatch watch = {.parent = getppid()};
    (void)prctl(PR_GET_PDEATHSIG, &watch.signal);
    return watch;
}

/* If the parent died while the signal was cleared, it is sent now. */
static void parent_watch_restore(ParentWatch watch) {
    if (watch.signal && prctl(PR_SET_PDEATHSIG, (long)watch.signal) == 0 &&
        getppid() != watch.parent)
        (void)kill(getpid(), watch.signal);
}

static int fail_to_switch(const Account *account, Error *error) {
    return FAIL(error, errno, "cannot act as the user %s: %m; %s", account->name,
                errno == EINVAL ? "name a user and groups that this user namespace maps"
                                : "that takes root, with CAP_SETUID and CAP_SETGID");
}

int account_become(const Account *account, Error *error) {
    if (!account)
        return 0;

    ParentWatch watch = parent_watch_save();
    long uid = (long)account->uid, gid = (long)account->gid;
    /* Securebits can make a change of uid keep capabilities, so they are dropped by name too. */
    if (syscall(SET_GROUPS, account->group_count, account->groups) < 0 ||
        syscall(SET_GIDS, gid, gid, gid) < 0 || syscall(SET_UIDS, uid, uid, uid) < 0 ||
        prctl(PR_SET_DUMPABLE, 0L) < 0 || capabilities_set((Capabilities){0}) < 0)
        return fail_to_switch(account, error);
    parent_watch_restore(watch);
    return 0;
}

static int set_effective_capabilities(uint64_t effective) {
    Capabilities sets;
    int r = capabilities_get(&sets);
    if (r < 0)
        return r;
    sets.effective = effective;
    return capabilities_set(sets);
}

static int save_own_rights(OwnRights *own) {
    Capabilities sets;
    int count = getgroups(0, NULL);
    if (count < 0 || capabilities_get(&sets) < 0)
        return negative_errno();

    *own = (OwnRights){
        .uid = geteuid(),
        .gid = getegid(),
        .groups = must_have(calloc((size_t)count + 1, sizeof *own->groups)),
        .group_count = (size_t)count,
        .capabilities = sets.effective,
        .dumpable = prctl(PR_GET_DUMPABLE),
    };
    return getgroups(count, own->groups) < 0 ? negative_errno() : 0;
}

/* The effective ids change, not just those for file systems: /proc/sys goes by the effective uid,
 * and setfsuid leaves CAP_SYS_PTRACE, which opens every process's /proc/PID/root. */
int account_borrow(const Account *account, OwnRights *own, Error *error) {
    *own = (OwnRights){0};
    if (!account || (geteuid() == account->uid && getegid() == account->gid))
        return 0;

    ParentWatch watch = parent_watch_save();
    own->borrowed = save_own_rights(own) == 0 &&
                    syscall(SET_GROUPS, account->group_count, account->groups) == 0;
    bool switched = own->borrowed &&
                    syscall(SET_GIDS, UNCHANGED, (long)account->gid, UNCHANGED) == 0 &&
                    syscall(SET_UIDS, UNCHANGED, (long)account->uid, UNCHANGED) == 0 &&
                    set_effective_capabilities(0) == 0;
    int r = switched ? 0 : fail_to_switch(account, error);
    parent_watch_restore(watch);
    if (r < 0)
        account_give_back(own);
    return r;
}

void account_give_back(OwnRights *own) {
    int saved_errno = errno;

    if (own->borrowed) {
        ParentWatch watch = parent_watch_save();
        if (syscall(SET_UIDS, UNCHANGED, (long)own->uid, UNCHANGED) < 0 ||
            set_effective_capabilities(own->capabilities) < 0 ||
            syscall(SET_GIDS, UNCHANGED, (long)own->gid, UNCHANGED) < 0 ||
            syscall(SET_GROUPS, own->group_count, own->groups) < 0) {
            say("cannot return to nsrun's own user: %m");
            abort();
        }
        if (own->dumpable == 1)
            (void)prctl(PR_SET_DUMPABLE, 1L);
        parent_watch_restore(watch);
    }
    free(own->groups);
    *own = (OwnRights){0};
    errno = saved_errno;
}

void account_limit_observer(const Account *account) {
    Capabilities sets;
    OwnRights own = {0};
    Error error;

    if (!account)
        return;
    int r = capabilities_get(&sets);
    if (r == 0)
        r = account_borrow(account, &own, &error);
    if (r == 0)
        r = set_effective_capabilities(sets.effective & CAPABILITY_BIT(CAP_SYS_PTRACE));
    if (r < 0) {
        say("cannot act as the user %s: %s", account->name, strerror(-r));
        abort();
    }
    free(own.groups);
}
