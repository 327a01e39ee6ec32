#include "ns/mount.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/mount.h>
#include <sys/stat.h>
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

static int fail_to_look(const char *target, int cause, Error *error) {
    return FAIL(error, cause, "cannot look at the mount on %s: %m", target);
}

/* A seccomp filter can make a mount seem to succeed. */
static int fail_as_missing(const char *target, Error *error) {
    return FAIL(error, EIO, "the mount on %s reported success and is not there", target);
}

static int open_mounted(const char *target, long magic, Error *error) {
    struct statfs status;
    AUTO_CLOSE int dir = dir_open_at(AT_FDCWD, target);
    if (dir < 0 || fstatfs(dir, &status) < 0)
        return fail_to_look(target, dir < 0 ? dir : errno, error);
    return status.f_type == magic ? take_fd(&dir) : fail_as_missing(target, error);
}

static void add_options(Text *options, Tmpfs tmpfs) {
    text_format(options, "mode=%o", tmpfs.mode);
    if (tmpfs.owner)
        text_format(options, ",uid=%u,gid=%u", tmpfs.owner->uid, tmpfs.owner->gid);
    if (tmpfs.bytes)
        text_format(options, ",size=%" PRIu64, tmpfs.bytes);
    /* The root directory takes one. */
    if (tmpfs.inodes)
        text_format(options, ",nr_inodes=%" PRIu64, tmpfs.inodes + 1);
}

/* By system call: loading libmount for the scratch alone would slow every run by a quarter. */
int mount_tmpfs(const char *target, Tmpfs tmpfs, Error *error) {
    AUTO_TEXT Text options = {0};
    FileId beneath, mounted;

    add_options(&options, tmpfs);
    int r = file_id_at(AT_FDCWD, target, &beneath);
    if (r < 0 || mount("nsrun", target, "tmpfs", MS_NOSUID | MS_NODEV, options.data) < 0)
        return FAIL(error, r < 0 ? r : errno, "cannot mount a tmpfs on %s: %m", target);
    AUTO_CLOSE int dir = open_mounted(target, TMPFS_MAGIC, error);
    if (dir < 0)
        return dir;
    r = file_id_at(dir, "", &mounted);
    if (r < 0)
        return fail_to_look(target, r, error);
    /* What lies beneath may be a tmpfs too. */
    return mounted.device != beneath.device ? take_fd(&dir) : fail_as_missing(target, error);
}

int mount_message_queues(const char *spare_dir, Error *error) {
    bool borrowed = access("/dev/mqueue", F_OK) < 0;
    if (borrowed && errno != ENOENT)
        return fail_to_look("/dev/mqueue", errno, error);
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

    if (fstat(source, &status) < 0)
        return FAIL(error, errno, "cannot look at %s: %m", target);
    bool is_dir = S_ISDIR(status.st_mode);
    int r = path_make_directories(is_dir ? target : parent, 0755);
    if (r == 0 && !is_dir && mknod(target, S_IFREG | 0600, 0) < 0)
        r = negative_errno();
    if (r < 0)
        return FAIL(error, r, "cannot make room for %s in a private area: %m", target);
    return mounts_attach(fd_path(source).path, target, NULL, "rbind", error);
}

int mount_text(const Text *content, const char *target, const char *spare_dir, Error *error) {
    AUTO_CLOSE int dir = mount_tmpfs(spare_dir, (Tmpfs){.mode = 0700}, error);
    if (dir < 0)
        return dir;

    AUTO_FREE char *source = path_join(fd_path(dir).path, "text");
    int r = file_create_at(dir, "text", 0644, content);
    if (r < 0)
        return FAIL(error, r, "cannot write the run's own %s: %m", target);
    r = mounts_attach(source, target, NULL, "bind", error);
    if (r == 0 && umount2(spare_dir, MNT_DETACH) < 0)
        return FAIL(error, errno, "cannot unmount %s: %m", spare_dir);
    return r;
}
