#include "ns/mount.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/mounts.h"
#include "base/path.h"

#define MQUEUE_MAGIC 0x19800202

int mount_stop_propagation(Error *error) {
    if (mount(NULL, "/", NULL, MS_SLAVE | MS_REC, NULL) < 0)
        return FAIL(error, errno, "cannot change mounts in a new namespace: %m");
    return 0;
}

static int open_mounted(const char *target, long magic, Error *error) {
    struct statfs status;
    AUTO_CLOSE int dir = dir_open_at(AT_FDCWD, target);
    if (dir < 0 || fstatfs(dir, &status) < 0 || status.f_type != magic)
        return FAIL(error, EIO, "the mount on %s reported success and is not there", target);
    return take_fd(&dir);
}

static void add_limits(Text *options, TmpfsLimits limits) {
    if (limits.bytes)
        text_format(options, ",size=%" PRIu64, limits.bytes);
    /* The root directory takes one. */
    if (limits.inodes)
        text_format(options, ",nr_inodes=%" PRIu64, limits.inodes + 1);
}

/* By system call: loading libmount for this one mount would slow every run by a quarter. */
int mount_scratch(const char *target, TmpfsLimits limits, Error *error) {
    AUTO_TEXT Text options = {0};
    FileId beneath = {0}, mounted = {0};

    text_add(&options, "mode=0700");
    add_limits(&options, limits);
    (void)file_id_at(AT_FDCWD, target, &beneath);
    if (mount("nsrun", target, "tmpfs", MS_NOSUID | MS_NODEV, options.data) < 0)
        return FAIL(error, errno, "cannot mount a tmpfs on %s: %m", target);
    AUTO_CLOSE int dir = open_mounted(target, TMPFS_MAGIC, error);
    /* The base may be a tmpfs too. */
    if (dir >= 0 && (file_id_at(dir, "", &mounted) < 0 || mounted.device == beneath.device))
        return FAIL(error, EIO, "the mount on %s reported success and is not there", target);
    return take_fd(&dir);
}

int mount_shared_tmpfs(const char *target, TmpfsLimits limits, Error *error) {
    AUTO_TEXT Text options = {0};
    text_add(&options, "nosuid,nodev,mode=1777");
    add_limits(&options, limits);
    int r = mounts_attach("nsrun", target, "tmpfs", options.data, error);
    return r < 0 ? r : open_mounted(target, TMPFS_MAGIC, error);
}

int mount_message_queues(const char *spare_dir, Error *error) {
    bool borrowed = access("/dev/mqueue", F_OK) < 0;
    const char *target = borrowed ? spare_dir : "/dev/mqueue";
    int r = mounts_attach("mqueue", target, "mqueue", "nosuid,nodev,noexec", error);
    if (r < 0)
        return r;
    AUTO_CLOSE int dir = open_mounted(target, MQUEUE_MAGIC, error);
    if (borrowed && umount2(target, MNT_DETACH) < 0)
        return FAIL(error, errno, "cannot unmount %s: %m", target);
    return take_fd(&dir);
}

int mount_proc(Error *error) {
    int r = mounts_attach("proc", "/proc", "proc", "nosuid,nodev,noexec", error);
    if (r == -EPERM)
        error_advise(error, "the kernel refuses that where parts of /proc are masked (Docker: "
                            "--security-opt systempaths=unconfined), so drop --private pid");
    return r;
}

int mount_bind(int source, const char *target, Error *error) {
    struct stat status;
    AUTO_FREE char *parent = path_parent(target);
    bool is_dir = fstat(source, &status) == 0 && S_ISDIR(status.st_mode);

    int r = path_make_directories(is_dir ? target : parent, 0755);
    if (r == 0 && !is_dir && mknod(target, S_IFREG | 0600, 0) < 0)
        r = negative_errno();
    if (r < 0)
        return FAIL(error, r, "cannot make room for %s in a private area: %m", target);
    return mounts_attach(fd_path(source).path, target, NULL, "rbind", error);
}

typedef struct {
    const char *path, *spared;
    Error *error;
} ReadOnly;

/* In a user namespace a remount must repeat the flags that the mount came with. */
static int remount_read_only(const char *target, Error *error) {
    static const struct {
        unsigned long flag;
        const char *option;
    } kept[] = {{ST_NOSUID, ",nosuid"}, {ST_NODEV, ",nodev"}, {ST_NOEXEC, ",noexec"}};
    AUTO_TEXT Text options = {0};
    struct statvfs status;

    /* What cannot be reached cannot be written either. */
    if (statvfs(target, &status) < 0 || status.f_flag & ST_RDONLY)
        return 0;
    text_add(&options, "remount,bind,ro");
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        if (status.f_flag & kept[i].flag)
            text_add(&options, kept[i].option);
    return mounts_attach("none", target, NULL, options.data, error);
}

static int remount_if_beneath(const MountEntry *mount, void *context) {
    const ReadOnly *job = context;
    if (!path_beneath(mount->target, job->path) || path_beneath(mount->target, job->spared))
        return 0;
    int r = remount_read_only(mount->target, job->error);
    /* The table also lists mounts that others hide. */
    return r == -EINVAL ? 0 : r;
}

/* Only a mount can have flags of its own. */
static int make_mount_point(const char *path, Error *error) {
    return string_equal(path, "/") ? 0 : mounts_attach(path, path, NULL, "rbind", error);
}

int mount_read_only(const char *path, const char *spared, Error *error) {
    struct statvfs status;
    int r = path_beneath(spared, path) ? make_mount_point(spared, error) : 0;
    if (r == 0)
        r = make_mount_point(path, error);
    if (r == 0)
        r = mounts_visit(remount_if_beneath, &(ReadOnly){path, spared, error}, error);
    if (r == 0 && (statvfs(path, &status) < 0 || !(status.f_flag & ST_RDONLY)))
        return FAIL(error, EIO, "%s is still writable after its remount", path);
    return r;
}
