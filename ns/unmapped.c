#include "ns/unmapped.h"

#include <endian.h>
#include <fcntl.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"

/* Every run pays two system calls for each. */
#define ENTRIES_MAX 256
#define ACL_ENTRIES_MAX 32
#define ACL_ATTRIBUTE "system.posix_acl_"

/* What the kernel shows for a group that this process's own namespace does not map. */
#define OVERFLOW_GID 65534

/* Some CI runners give every file a list that names only the caller, and that one is safe. */
static bool list_names_others(const char *path, const char *attribute) {
    struct {
        struct posix_acl_xattr_header header;
        struct posix_acl_xattr_entry entries[ACL_ENTRIES_MAX];
    } list;

    ssize_t size = lgetxattr(path, attribute, &list, sizeof list);
    if (size < (ssize_t)sizeof list.header)
        return size < 0 && errno == ERANGE;
    for (size_t i = 0; i < ((size_t)size - sizeof list.header) / sizeof *list.entries; i++) {
        unsigned tag = le16toh(list.entries[i].e_tag);
        uint32_t id = le32toh(list.entries[i].e_id);
        if ((tag == ACL_USER && id != geteuid()) || (tag == ACL_GROUP && id != getegid()))
            return true;
    }
    return false;
}

/* Nearly every file has neither of the two lists, and one call shows that. */
static bool may_have_list(const char *path) {
    char names[256];

    ssize_t size = llistxattr(path, names, sizeof names);
    if (size < 0)
        return errno == ERANGE;
    return memmem(names, (size_t)size, ACL_ATTRIBUTE, strlen(ACL_ATTRIBUTE)) != NULL;
}

/* A mount point is passed over, since its file system is not the checkout's and may not answer. */
static bool file_uses_them(int dir, const char *name, const char *path, gid_t own_group,
                           Error *why) {
    const int flags = AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC | AT_EMPTY_PATH;
    struct statx status;

    if (statx(dir, name, flags, STATX_TYPE | STATX_GID, &status) < 0 || S_ISLNK(status.stx_mode) ||
        (*name && status.stx_attributes & STATX_ATTR_MOUNT_ROOT))
        return false;
    if (status.stx_gid != own_group && status.stx_gid != OVERFLOW_GID &&
        group_member(status.stx_gid)) {
        error_set(why, "'%s' belongs to the supplementary group %u", path, status.stx_gid);
        return true;
    }
    if (may_have_list(path) && (list_names_others(path, ACL_ATTRIBUTE "access") ||
                                list_names_others(path, ACL_ATTRIBUTE "default"))) {
        error_set(why, "'%s' has an access list", path);
        return true;
    }
    return false;
}

bool unmapped_ids_are_used(const char *directory, Error *why) {
    AUTO_CLOSEDIR DIR *entries = dir_list_at(AT_FDCWD, directory);
    const gid_t group = getegid();
    bool used = entries ? file_uses_them(dirfd(entries), "", directory, group, why)
                        : file_uses_them(AT_FDCWD, directory, directory, group, why);
    struct dirent *entry;

    for (int i = 0; !used && entries && i < ENTRIES_MAX && (entry = dir_next(entries)); i++) {
        AUTO_FREE char *path = path_join(directory, entry->d_name);
        used = file_uses_them(dirfd(entries), entry->d_name, path, group, why);
    }
    return used;
}
