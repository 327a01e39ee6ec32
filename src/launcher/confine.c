#include "src/launcher/confine.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "ns/landlock.h"
#include "src/run/environment.h"
#include "src/runtimes/agents/files.h"

/* Not /run or /var as a whole: homes, runtime directories and temporary files live there. The
 * resolver's and the time zone's files are often links into them. */
static const char *const system_paths[] = {"/usr",
                                           "/bin",
                                           "/sbin",
                                           "/lib",
                                           "/lib32",
                                           "/lib64",
                                           "/etc",
                                           "/opt",
                                           "/proc",
                                           "/sys",
                                           "/snap",
                                           "/nix/store",
                                           "/gnu/store",
                                           "/libx32",
                                           "/etc/resolv.conf",
                                           "/etc/localtime",
                                           "/var/cache/fontconfig"};

static const char *const devices[] = {"/dev/null",    "/dev/zero", "/dev/full", "/dev/random",
                                      "/dev/urandom", "/dev/tty",  "/dev/ptmx", "/dev/pts"};

/* git sees that these exist, and stops when it cannot read them. */
static const char *const git_settings[] = {"git/config", "git/ignore", "git/attributes"};

const char *confine_system_path_above(const char *path) {
    for (size_t i = 0; i < COUNT_OF(system_paths); i++)
        if (path_beneath(path, system_paths[i]))
            return system_paths[i];
    return NULL;
}

/* For paths that may be missing. */
static void offer(const Ruleset *ruleset, const char *const *paths, size_t count, Grant grant) {
    for (size_t i = 0; i < count; i++)
        if (paths[i])
            (void)landlock_grant(ruleset, paths[i], grant);
}

static void offer_within(const Ruleset *ruleset, const char *dir, const char *name, Grant grant) {
    AUTO_FREE char *path = dir ? path_join(dir, name) : NULL;
    offer(ruleset, (const char *[]){path}, 1, grant);
}

static void offer_git_settings(const Ruleset *ruleset) {
    const char *home = getenv("HOME"), *named = getenv("XDG_CONFIG_HOME");
    AUTO_FREE char *usual = home ? path_join(home, ".config") : NULL;

    offer_within(ruleset, home, ".gitconfig", GRANT_READ);
    for (size_t i = 0; i < COUNT_OF(git_settings); i++)
        offer_within(ruleset, named && *named ? named : usual, git_settings[i], GRANT_READ);
}

/* /dev/stderr and its like open the caller's files anew. */
static void offer_standard_streams(const Ruleset *ruleset) {
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        struct stat status;
        bool writable = (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY;
        if (fstat(fd, &status) == 0 && !S_ISDIR(status.st_mode))
            (void)landlock_grant(ruleset, fd_path(fd).path, writable ? GRANT_WRITE : GRANT_READ);
    }
}

/* A variable could name a directory, and open up more than the one file that it is meant for. */
static void offer_files(const Ruleset *ruleset, Strings *paths, Grant grant) {
    for (size_t i = 0; i < paths->count; i++) {
        struct stat status;
        if (stat(paths->items[i], &status) == 0 && !S_ISDIR(status.st_mode))
            (void)landlock_grant(ruleset, paths->items[i], grant);
    }
    strings_free(paths);
}

static void offer_defaults(const Plan *plan, const Places *places, const Ruleset *ruleset) {
    Strings read = {0}, written = {0};
    int queues = places_fd(places, AREA_MQUEUE);

    offer(ruleset, system_paths, COUNT_OF(system_paths), GRANT_READ);
    offer(ruleset, devices, COUNT_OF(devices), GRANT_WRITE);
    offer(ruleset, (const char *const *)plan->private_paths.items, plan->private_paths.count,
          GRANT_WRITE);
    if (queues >= 0)
        (void)landlock_grant(ruleset, fd_path(queues).path, GRANT_WRITE);
    offer_within(ruleset, plan->root, ROOT_TMP, GRANT_WRITE);
    offer_within(ruleset, plan->root, ROOT_RUNTIME, GRANT_WRITE);
    offer_within(ruleset, plan->root, ROOT_HOME, GRANT_WRITE);
    offer_within(ruleset, plan->root, ROOT_XAUTHORITY, GRANT_READ);
    offer_within(ruleset, plan->root, NODE_AGENT_FILE, GRANT_READ);
    offer_within(ruleset, plan->root, RUBY_AGENT_FILE, GRANT_READ);
    offer_git_settings(ruleset);
    offer_standard_streams(ruleset);
    environment_named_paths(plan->options, plan->display, &read, &written);
    offer_files(ruleset, &read, GRANT_READ);
    offer_files(ruleset, &written, GRANT_WRITE);
}

static int grant_all(const Ruleset *ruleset, const Strings *paths, Grant grant, Error *error) {
    for (size_t i = 0; i < paths->count; i++) {
        int r = landlock_grant(ruleset, paths->items[i], grant);
        if (r < 0)
            return FAIL(error, r, "cannot grant access to %s: %m; check that path",
                        paths->items[i]);
    }
    return 0;
}

int confine(const LaunchSpec *spec, const Places *places, Error *error) {
    const Plan *plan = spec->plan;
    const Options *options = plan->options;
    char here[] = ".";
    Ruleset ruleset;

    int r = landlock_begin(&ruleset, error);
    if (r < 0)
        return r;
    if (spec->blame)
        landlock_note_grants(&ruleset, &spec->blame->policy);
    offer_defaults(plan, places, &ruleset);
    if (!plan_is_confined_at_top(plan))
        r = grant_all(&ruleset, &(Strings){(char *[]){here}, 1}, GRANT_WRITE, error);
    if (r == 0)
        r = grant_all(&ruleset, &options->write, GRANT_WRITE, error);
    if (r == 0)
        r = grant_all(&ruleset, &options->read, GRANT_READ, error);
    if (r == 0)
        r = grant_all(&ruleset, &options->socket_roots, GRANT_SOCKETS, error);
    if (r == 0)
        r = landlock_enforce(&ruleset, error);
    close(ruleset.fd);
    return r;
}
