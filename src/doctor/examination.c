#include "src/doctor/examination.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/path.h"
#include "base/random.h"
#include "base/walk.h"
#include "cgroup/hierarchy.h"
#include "src/doctor/probe.h"
#include "src/run/root.h"

static int make_directory(Examination *exam, const char *base, Error *error) {
    char id[RUN_ID_LENGTH + 1];

    if (random_string(id, sizeof id, ALPHANUMERIC) < 0)
        return FAIL(error, errno, "cannot get random bytes: %m; let getrandom through seccomp");
    exam->path = string_format("%s%s" EXAMINATION_PREFIX "%s", base, base[1] ? "/" : "", id);
    const char *name = path_name(exam->path);
    exam->dir =
        mkdirat(exam->base, name, 0711) < 0 ? negative_errno() : dir_open_at(exam->base, name);
    if (exam->dir < 0)
        return FAIL(error, exam->dir, "cannot create %s: %m; choose a --base that you can write to",
                    exam->path);
    return 0;
}

int examination_create(Examination *exam, const Options *options, pid_t doctor, int lifeline,
                       Error *error) {
    AUTO_FREE char *base = NULL;
    Error unused;

    *exam = (Examination){options, .doctor = doctor, .lifeline = lifeline, .base = -1, .dir = -1};
    (void)cgroup_find_own(&exam->cgroup, &unused);
    /* The runs start nsrun by its real path, since an AppArmor profile is attached to that. */
    exam->program = realpath("/proc/self/exe", NULL);
    if (!exam->program)
        return FAIL(error, errno, "cannot find nsrun's own file: %m; mount /proc");
    if (options->user && geteuid() != 0)
        return FAIL(error, EPERM,
                    "only root can examine runs with --user; start it as " SUDO_NSRUN " doctor");
    if (options->user &&
        account_find(options->user, deadline_in(options->arm_timeout), &exam->user, error) < 0)
        return -EINVAL;
    exam->base = root_open_base(options->base, &base, error);
    return exam->base < 0 ? exam->base : make_directory(exam, base, error);
}

static int remove_directory(const Examination *exam, Error *error) {
    AUTO_TEXT Text left = {0};
    FileId unused;

    int r = walk_remove_contents(exam->dir, "", &left);
    if (r == 0 && unlinkat(exam->base, path_name(exam->path), AT_REMOVEDIR) < 0)
        r = negative_errno();
    if (r == 0 && file_id_at(exam->base, path_name(exam->path), &unused) == 0)
        r = -EEXIST;
    return r < 0 ? FAIL(error, r, "cannot remove %s: %m; remove it yourself", exam->path) : 0;
}

int examination_remove(Examination *exam, Error *error) {
    int r = exam->dir < 0 ? 0 : remove_directory(exam, error);

    release_fd(&exam->dir);
    release_fd(&exam->base);
    release_memory(&exam->path);
    release_memory(&exam->cgroup);
    release_memory(&exam->program);
    account_free(&exam->user);
    return r;
}

bool examination_is_abandoned(const Examination *exam) {
    return wait_readable(exam->lifeline, 0) > 0;
}

static int fill_trial_dir(int dir) {
    static const char *const subdirs[] = {SUBDIR_WORK, SUBDIR_OUTSIDE, SUBDIR_SOCKETS};

    if (mkdirat(dir, SUBDIR_RUNS, 0755) < 0)
        return negative_errno();
    for (size_t i = 0; i < COUNT_OF(subdirs); i++)
        if (mkdirat(dir, subdirs[i], 0700) < 0)
            return negative_errno();
    int r = probe_write_file(dir, SUBDIR_WORK "/" PLANTED_NAME, PLANTED_TEXT);
    return r < 0 ? r : probe_write_file(dir, SUBDIR_OUTSIDE "/" PLANTED_NAME, PLANTED_TEXT);
}

/* Each file goes before its directory, in which the user could then swap it. */
static int give_trial_dir(int dir, const Account *user) {
    static const char *const names[] = {SUBDIR_WORK "/" PLANTED_NAME,
                                        SUBDIR_OUTSIDE "/" PLANTED_NAME, SUBDIR_WORK,
                                        SUBDIR_OUTSIDE, SUBDIR_SOCKETS};

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (fchownat(dir, names[i], user->uid, user->gid, AT_SYMLINK_NOFOLLOW) < 0)
            return negative_errno();
    return 0;
}

char *examination_add_trial_dir(Examination *exam, Error *error) {
    AUTO_FREE char *name = string_format("%u", ++exam->trial_count);
    AUTO_CLOSE int trial_dir =
        mkdirat(exam->dir, name, 0711) < 0 ? negative_errno() : dir_open_at(exam->dir, name);

    int r = trial_dir < 0 ? trial_dir : fill_trial_dir(trial_dir);
    if (r == 0 && exam->options->user)
        r = give_trial_dir(trial_dir, &exam->user);
    if (r == 0)
        return path_join(exam->path, name);
    (void)FAIL(error, r, "cannot create files in %s: %m; make room there", exam->path);
    return NULL;
}
