#include "base/mounts.h"

#include <libmount.h>
#include <stdbool.h>

#include "base/library.h"

/* clang-format off */
#define FUNCTIONS(F) \
    F(mnt_new_table_from_file) F(mnt_unref_table) F(mnt_new_iter) F(mnt_free_iter) \
    F(mnt_table_next_fs) F(mnt_fs_get_target) F(mnt_fs_get_root) F(mnt_fs_get_fstype) \
    F(mnt_new_context) F(mnt_free_context) \
    F(mnt_context_force_unrestricted) F(mnt_context_disable_helpers) F(mnt_context_disable_mtab) \
    F(mnt_context_disable_canonicalize) F(mnt_context_disable_swapmatch) \
    F(mnt_context_enable_rwonly_mount) F(mnt_context_set_optsmode) F(mnt_context_set_source) \
    F(mnt_context_set_target) F(mnt_context_set_fstype) F(mnt_context_set_options) \
    F(mnt_context_mount) F(mnt_context_get_status) F(mnt_context_get_syscall_errno)
/* clang-format on */

static struct { FUNCTIONS(LIBRARY_POINTER) } lib;

static int load(Error *error) {
    static const char *const names[] = {FUNCTIONS(LIBRARY_NAME)};
    return LIBRARY_LOAD("libmount.so.1", names, lib, error);
}

int mounts_visit(int (*visit)(const MountEntry *mount, void *context), void *context,
                 Error *error) {
    int r = load(error);
    if (r < 0)
        return r;
    struct libmnt_table *table = lib.mnt_new_table_from_file("/proc/self/mountinfo");
    if (!table)
        return FAIL(error, errno, "cannot read the mount table: %m; mount /proc");

    struct libmnt_iter *iterator = must_have(lib.mnt_new_iter(MNT_ITER_FORWARD));
    for (struct libmnt_fs *fs; r == 0 && lib.mnt_table_next_fs(table, iterator, &fs) == 0;) {
        MountEntry entry = {lib.mnt_fs_get_target(fs), lib.mnt_fs_get_root(fs),
                            lib.mnt_fs_get_fstype(fs)};
        if (entry.target && entry.root && entry.type)
            r = visit(&entry, context);
    }
    lib.mnt_free_iter(iterator);
    lib.mnt_unref_table(table);
    return r;
}

int mounts_attach(const char *source, const char *target, const char *type, const char *options,
                  Error *error) {
    int r = load(error);
    if (r < 0)
        return r;

    struct libmnt_context *context = must_have(lib.mnt_new_context());
    /* libmount judges by uid, and would refuse a user who has every capability. */
    lib.mnt_context_force_unrestricted(context);
    lib.mnt_context_disable_helpers(context, 1);
    lib.mnt_context_disable_mtab(context, 1);
    lib.mnt_context_disable_canonicalize(context, 1);
    lib.mnt_context_disable_swapmatch(context, 1);
    lib.mnt_context_enable_rwonly_mount(context, 1);
    lib.mnt_context_set_optsmode(context, MNT_OMODE_NOTAB);
    lib.mnt_context_set_source(context, source);
    lib.mnt_context_set_target(context, target);
    lib.mnt_context_set_fstype(context, type ? type : "none");
    lib.mnt_context_set_options(context, options);

    /* mnt_context_mount can return a positive number for an error. It can also return 0 without
     * having mounted, so the status is checked as well. */
    bool mounted = lib.mnt_context_mount(context) == 0 && lib.mnt_context_get_status(context) == 1;
    int cause = lib.mnt_context_get_syscall_errno(context);
    lib.mnt_free_context(context);
    if (!mounted)
        return FAIL(error, cause ? cause : EINVAL, "cannot mount %s (%s) on %s: %m",
                    type ? type : "a view", options, target);
    return 0;
}
