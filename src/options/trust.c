/* A config file can name commands to run and files to write. If root obeyed one that another user
 * can edit, that user would have root's rights. So each key is judged by what it could give them.
 */
#include "src/options/trust.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "src/options/settings.h"
#include "src/options/value.h"

#define LINKS_MAX 40

/* A key that is in none of these lists is skipped, so a new option is safe until it is judged. */
static const char *const harmless[] = {"leak-gate",
                                       "process-gate",
                                       "outside-gate",
                                       "blame",
                                       "allow",
                                       "allow-process",
                                       "debt",
                                       "debt-changed",
                                       "debt-process",
                                       "debt-command",
                                       "registered-prefixes",
                                       "no-presets",
                                       "timeout",
                                       "timeout-signal",
                                       "on-timeout-ms",
                                       "settle-ms",
                                       "drain-ms",
                                       "arm-timeout-ms",
                                       "gate-timeout-ms",
                                       "until",
                                       "memory",
                                       "pids",
                                       "cpus",
                                       "tmp-size",
                                       "tmp-inodes",
                                       "containment",
                                       "scratch",
                                       "private",
                                       "allow-nested",
                                       "verbose",
                                       NULL};

/* These only take something away from the suite, unless they undo what the defaults file says. */
static const char *const restricting[] = {"confine",       "isolate",    "clear-env", "runtime-dir",
                                          "inherit-stdin", "pin-sha256", NULL};

static const char *const done_as_user[] = {"report",     "history", "junit", "keep", "trace",
                                           "on-timeout", "display", "env",   NULL};

/* Limits and confinement that can also widen: root raises hard limits, leaves its own slice, and
 * mounts the paths into private areas. */
static const char *const never_skipped[] = {
    "user", "rlimit", "slice", "property", "write", "read", "socket-root", "never-write", NULL};

static bool is_among(const Setting *setting, const char *const *keys) {
    while (*keys && !string_equal(*keys, setting->spec->name))
        keys++;
    return *keys != NULL;
}

/* An access list that lets somebody write shows in the group's bits. */
static bool is_open_to_others(const struct stat *status) {
    return status->st_mode & (S_IWGRP | S_IWOTH);
}

/* Examines each prefix of `path` in turn, and the target of each link in the same way. */
static bool is_roots_alone(const char *path, unsigned *links) { /* NOLINT(misc-no-recursion) */
    for (size_t end = 1;; end += 1 + strcspn(path + end + 1, "/")) {
        AUTO_FREE char *prefix = must_have(strndup(path, end));
        char target[PATH_MAX] = "";
        struct stat status;

        if (lstat(prefix, &status) < 0 || status.st_uid != 0)
            return false;
        if (S_ISLNK(status.st_mode)) {
            if (++*links > LINKS_MAX || readlink(prefix, target, sizeof target - 1) < 0)
                return false;
            AUTO_FREE char *parent = path_parent(prefix);
            AUTO_FREE char *followed = path_join(parent, target);
            if (!is_roots_alone(followed, links))
                return false;
        } else if (is_open_to_others(&status)) {
            /* In a sticky directory such as /tmp, others cannot replace what is root's. */
            if (!S_ISDIR(status.st_mode) || !(status.st_mode & S_ISVTX))
                return false;
        }
        if (!path[end])
            return true;
    }
}

bool trust_only_root_can_change(const char *path) {
    AUTO_FREE char *here = getcwd(NULL, 0);
    AUTO_FREE char *absolute = path_join(here ? here : ".", path);
    unsigned links = 0;

    return absolute[0] == '/' && is_roots_alone(absolute, &links);
}

/* A nearer config file, or a nearer .git, would end the search. */
bool trust_only_root_can_hide(const char *path) {
    AUTO_FREE char *top = path_parent(path);
    AUTO_FREE char *dir = getcwd(NULL, 0);
    struct stat status;

    while (dir && path_beneath(dir, top) && !string_equal(dir, top)) {
        if (stat(dir, &status) < 0 || status.st_uid != 0 || is_open_to_others(&status))
            return false;
        char *parent = path_parent(dir);
        free(dir);
        dir = parent;
    }
    return dir && string_equal(dir, top);
}

static bool loosens(const Setting *setting, const Settings *weaker) {
    const Setting *before = settings_find(weaker, setting->spec);
    bool on, strict = !string_equal(setting->spec->name, "inherit-stdin"), was_on;

    if (!before)
        return false;
    if (parse_switch(setting->value, &on) && parse_switch(before->value, &was_on))
        return was_on == strict && on != strict;
    if (setting->spec->choices)
        return strcasecmp(setting->value, before->value) != 0;
    return !string_equal(setting->value, before->value);
}

static bool may_take(const Setting *setting, const TrustContext *context) {
    if (context->trust >= TRUST_AS_CALLER)
        return context->trust == TRUST_EVERYTHING || !string_equal(setting->spec->name, "user");
    if (is_among(setting, restricting))
        return !loosens(setting, context->weaker);
    return is_among(setting, harmless) ||
           (context->trust == TRUST_AS_USER && is_among(setting, done_as_user));
}

static int skip(const Setting *setting, const TrustContext *context, Strings *warnings,
                Error *error) {
    const char *name = setting->spec->name;
    AUTO_FREE char *variable = option_variable(setting->spec, false);
    bool replaced = settings_find(context->stronger, setting->spec);

    if (replaced && !option_adds_up(setting->spec))
        return 0;
    if (!replaced && is_among(setting, never_skipped))
        return FAIL(error, EPERM,
                    "%s: root does not take %s from this file, which %s; give --%s or %s%s",
                    setting->origin, name, context->why, name, variable, context->remedy);
    AUTO_FREE char *warning =
        string_format("%s: %s is skipped, as this file %s; give --%s or %s instead",
                      setting->origin, name, context->why, name, variable);
    strings_add(warnings, warning);
    return 0;
}

int trust_filter(const Settings *file, const TrustContext *context, Command command,
                 Settings *taken, Strings *warnings, Error *error) {
    AUTO_FREE bool *skipped = must_have(calloc(option_count, sizeof *skipped));

    for (size_t i = 0; i < file->count; i++) {
        const Setting *setting = &file->items[i];
        if (!option_applies(setting->spec, command))
            continue;
        if (may_take(setting, context)) {
            settings_add(taken, setting->spec, setting->value, setting->origin);
        } else if (!skipped[setting->spec - option_table]) {
            skipped[setting->spec - option_table] = true;
            if (skip(setting, context, warnings, error) < 0)
                return -EPERM;
        }
    }
    return 0;
}
