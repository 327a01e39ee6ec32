#include "src/blame/filter.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <seccomp.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/library.h"

#ifndef SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
#define SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV (1UL << 5)
#endif

#ifndef SECCOMP_FILTER_FLAG_RESTART_BEFORE_RECV
#define SECCOMP_FILTER_FLAG_RESTART_BEFORE_RECV (1UL << 6)
#endif

/* clang-format off */
#define FUNCTIONS(F) \
    F(seccomp_init) F(seccomp_release) F(seccomp_attr_set) F(seccomp_arch_add) \
    F(seccomp_arch_native) F(seccomp_rule_add_array) F(seccomp_export_bpf) \
    F(seccomp_syscall_resolve_name_arch)
/* clang-format on */

static struct { FUNCTIONS(LIBRARY_POINTER) } seccomp;
static const char *const names[] = {FUNCTIONS(LIBRARY_NAME)};

/* Every call that can add, remove or move a name, or that leads to a change of a file's size or
 * time. A write(2) needs no hook, since the open for it has one. The last rows, and connect, are
 * about processes and ports. */
static const CallShape shapes[] = {
    {"openat", CALL_OPEN, .dir = 1, .path = 2, .flags = 3},
    {"open", CALL_OPEN, .path = 1, .flags = 2},
    {"openat2", CALL_OPEN_HOW, .dir = 1, .path = 2, .flags = 3},
    {"creat", CALL_CREAT, .path = 1},
    {"mkdir", CALL_MKDIR, .path = 1},
    {"mkdirat", CALL_MKDIR, .dir = 1, .path = 2},
    {"mknod", CALL_MAKE, .path = 1},
    {"mknodat", CALL_MAKE, .dir = 1, .path = 2},
    {"link", CALL_LINK, .path = 1, .new_path = 2},
    {"linkat", CALL_LINK, .dir = 1, .path = 2, .new_dir = 3, .new_path = 4, .flags = 5},
    {"symlink", CALL_MAKE, .path = 2},
    {"symlinkat", CALL_MAKE, .dir = 2, .path = 3},
    {"bind", CALL_BIND, .path = 2},
    {"connect", CALL_CONNECT},
    {"rename", CALL_RENAME, .path = 1, .new_path = 2},
    {"renameat", CALL_RENAME, .dir = 1, .path = 2, .new_dir = 3, .new_path = 4},
    {"renameat2", CALL_RENAME, .dir = 1, .path = 2, .new_dir = 3, .new_path = 4, .flags = 5},
    {"unlink", CALL_UNLINK, .path = 1},
    {"unlinkat", CALL_UNLINK, .dir = 1, .path = 2, .flags = 3},
    {"rmdir", CALL_RMDIR, .path = 1},
    {"truncate", CALL_TRUNCATE, .path = 1},
    {"truncate64", CALL_TRUNCATE, .path = 1},
    {"utime", CALL_SET_TIMES, .path = 1},
    {"utimes", CALL_SET_TIMES, .path = 1},
    {"futimesat", CALL_SET_TIMES, .dir = 1, .path = 2, .unless_zero = 2},
    {"utimensat", CALL_SET_TIMES, .dir = 1, .path = 2, .flags = 4, .unless_zero = 2},
    {"utimensat_time64", CALL_SET_TIMES, .dir = 1, .path = 2, .flags = 4, .unless_zero = 2},
    {"mq_open", CALL_QUEUE_OPEN, .path = 1, .flags = 2},
    {"mq_unlink", CALL_QUEUE_UNLINK, .path = 1},
    {"io_uring_setup", CALL_RING_SETUP},
    {"io_uring_enter", CALL_RING_SUBMIT, .flags = 4, .unless_zero = 2},
    {"execve", CALL_EXEC},
    {"execveat", CALL_EXEC},
    {"set_tid_address", CALL_START},
    {"set_robust_list", CALL_START},
    {"landlock_restrict_self", CALL_SANDBOX},
};

_Static_assert(2 * COUNT_OF(shapes) <= COUNT_OF(((CallTable *)NULL)->items), "the table is full");

static int load_library(Error *error) {
    return LIBRARY_LOAD("libseccomp.so.2", names, seccomp, error);
}

/* That of the 32-bit programs which this machine may also run, or 0. */
static uint32_t second_architecture(void) {
    uint32_t native = seccomp.seccomp_arch_native();
    if (native == SCMP_ARCH_X86_64)
        return SCMP_ARCH_X86;
    return native == SCMP_ARCH_AARCH64 ? SCMP_ARCH_ARM : 0;
}

/* libseccomp leaves out of a rule each architecture that lacks the call. */
static int add_rules(scmp_filter_ctx filter, const CallShape *shape) {
    static const unsigned open_flags[] = {O_CREAT, O_WRONLY, O_RDWR, O_TRUNC};
    int number = seccomp.seccomp_syscall_resolve_name_arch(SCMP_ARCH_NATIVE, shape->name), r = 0;

    /* This libseccomp is older than the call. */
    if (number == __NR_SCMP_ERROR)
        return 0;
    if (shape->unless_zero) {
        struct scmp_arg_cmp is_set = {shape->unless_zero - 1U, SCMP_CMP_NE, 0};
        return seccomp.seccomp_rule_add_array(filter, SCMP_ACT_NOTIFY, number, 1, &is_set);
    }
    if (shape->kind != CALL_OPEN)
        return seccomp.seccomp_rule_add_array(filter, SCMP_ACT_NOTIFY, number, 0, NULL);
    for (size_t i = 0; r == 0 && i < COUNT_OF(open_flags); i++) {
        struct scmp_arg_cmp has_flag = {shape->flags - 1U, SCMP_CMP_MASKED_EQ, open_flags[i],
                                        open_flags[i]};
        r = seccomp.seccomp_rule_add_array(filter, SCMP_ACT_NOTIFY, number, 1, &has_flag);
    }
    return r;
}

/* libseccomp only compiles: older versions cannot load with the flags that are needed here. Returns
 * the number of instructions. */
static int compile(bool hooks_connect, struct sock_filter code[BPF_MAXINSNS]) {
    AUTO_CLOSE int file = memfd_create("nsrun-filter", MFD_CLOEXEC);
    if (file < 0)
        return negative_errno();
    scmp_filter_ctx filter = must_have(seccomp.seccomp_init(SCMP_ACT_ALLOW));

    int r = seccomp.seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW);
    if (r == 0 && second_architecture())
        r = seccomp.seccomp_arch_add(filter, second_architecture());
    for (size_t i = 0; r == 0 && i < COUNT_OF(shapes); i++)
        if (hooks_connect || shapes[i].kind != CALL_CONNECT)
            r = add_rules(filter, &shapes[i]);
    if (r == 0)
        r = seccomp.seccomp_export_bpf(filter, file);
    seccomp.seccomp_release(filter);
    if (r < 0)
        return r;
    ssize_t got = pread(file, code, BPF_MAXINSNS * sizeof *code, 0);
    return got < 0 ? negative_errno() : (int)((size_t)got / sizeof *code);
}

/* The kernel checks the flags before it looks at the program. */
bool filter_restarts_calls(void) {
    unsigned long flags = SECCOMP_FILTER_FLAG_NEW_LISTENER |
                          SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV |
                          SECCOMP_FILTER_FLAG_RESTART_BEFORE_RECV;
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, NULL) < 0 && errno == EFAULT;
}

static bool is_wsl(void) {
    AUTO_TEXT Text release = {0};
    (void)file_read_at(AT_FDCWD, "/proc/sys/kernel/osrelease", 256, &release);
    return strstr(text_string(&release), "WSL2") != NULL;
}

static int describe_busy(Error *error) {
    if (is_wsl())
        return FAIL(error, EBUSY,
                    "WSL's mirrored networking, or an outer nsrun --blame, has the one seccomp "
                    "listener that Linux allows; set networkingMode=NAT in .wslconfig, and run "
                    "`wsl --shutdown`");
    return FAIL(error, EBUSY,
                "an outer nsrun --blame or a container runtime has the one seccomp listener that "
                "Linux allows; run outside it");
}

/* Without this, libseccomp would fail in a way that looks like a fault of its own. */
static int check_listeners(Error *error) {
    uint32_t action = SECCOMP_RET_USER_NOTIF;

    if (syscall(SYS_seccomp, SECCOMP_GET_ACTION_AVAIL, 0, &action) == 0)
        return 0;
    if (errno == EINVAL || errno == EOPNOTSUPP)
        return FAIL(error, errno,
                    "this kernel offers no seccomp listener, as is so under gVisor; run on Linux "
                    "itself, for example with the container runtime runc");
    return FAIL(
        error, errno,
        "cannot use seccomp: %m; use a Linux kernel that has it, and let seccomp(2) through "
        "the container's profile");
}

static long load(const struct sock_fprog *program) {
    /* Before Linux 5.16, a filter turns on costly speculation barriers unless it opts out. */
    unsigned long flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    /* Each of these keeps signals from failing a hooked call, and an older kernel rejects it. From
     * Linux 5.19, a signal waits while the call is being read. With the second flag, which is newer
     * than Linux 7.3, a call that it interrupts before that is always made again. */
    static const unsigned long protections[] = {
        SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV | SECCOMP_FILTER_FLAG_RESTART_BEFORE_RECV,
        SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV,
        0,
    };
    long listener = -1;

    errno = EINVAL;
    for (size_t i = 0; listener < 0 && errno == EINVAL && i < COUNT_OF(protections); i++)
        listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags | protections[i], program);
    return listener;
}

int filter_install(bool hooks_connect, Error *error) {
    struct sock_filter code[BPF_MAXINSNS];

    int r = load_library(error);
    if (r == 0)
        r = check_listeners(error);
    if (r < 0)
        return r;
    r = compile(hooks_connect, code);
    if (r < 0)
        return FAIL(error, r, "cannot compile the seccomp filter: %m; use libseccomp 2.5 or later");

    struct sock_fprog program = {(unsigned short)r, code};
    long listener = load(&program);
    if (listener < 0 && errno == EACCES && prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0)
        listener = load(&program);
    if (listener >= 0)
        return (int)listener;
    if (errno == EBUSY)
        return describe_busy(error);
    return FAIL(error, errno,
                "cannot install a seccomp filter with a listener: %m; use a Linux kernel that has "
                "seccomp, and let seccomp(2) through the container's profile");
}

int filter_load_table(CallTable *table, Error *error) {
    int r = load_library(error);
    if (r < 0)
        return r;

    const uint32_t architectures[] = {seccomp.seccomp_arch_native(), second_architecture()};
    table->count = 0;
    for (size_t a = 0; a < COUNT_OF(architectures) && architectures[a]; a++)
        for (size_t i = 0; i < COUNT_OF(shapes); i++) {
            int number =
                seccomp.seccomp_syscall_resolve_name_arch(architectures[a], shapes[i].name);
            if (number >= 0)
                table->items[table->count++] = (CallNumber){architectures[a], number, &shapes[i]};
        }
    return 0;
}

const CallShape *filter_find_shape(const CallTable *table, uint32_t architecture, int number) {
    for (size_t i = 0; i < table->count; i++)
        if (table->items[i].number == number && table->items[i].architecture == architecture)
            return table->items[i].shape;
    return NULL;
}
