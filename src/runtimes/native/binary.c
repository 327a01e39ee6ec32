#include "src/runtimes/native/binary.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"

/* An open file can still be read after the suite has deleted or rebuilt it. But it also still takes
 * up room, so only this much is kept open. */
#define KEPT_COUNT_MAX 128
#define KEPT_BYTES_MAX ((off_t)1 << 30)

#define SECTIONS_MAX 4096
#define SEGMENTS_MAX 64
#define TABLE_SIZE_MAX ((size_t)256 << 20)

static const Binary *_Atomic binaries[BINARIES_MAX];
static _Atomic uint32_t numbers_given;

static Landmark landmark_named(const char *name) {
    static const struct {
        const char *name;
        Landmark landmark;
    } exact[] = {
        {"_ZN7testing8UnitTest3RunEv", LANDMARK_GTEST},
        {"srunner_run_tagged", LANDMARK_CHECK},
        {"srunner_init_logging", LANDMARK_CHECK_LOGGING},
        {"srunner_run_teardown", LANDMARK_CHECK_TEARDOWN},
        {"exit", LANDMARK_EXIT},
    };

    for (size_t i = 0; i < COUNT_OF(exact); i++)
        if (strcmp(name, exact[i].name) == 0)
            return exact[i].landmark;
    /* Rust has two ways to spell test::__rust_begin_short_backtrace as a symbol. */
    if (string_after(name, "_ZN4test28__rust_begin_short_backtrace") ||
        (string_after(name, "_RINvC") && strstr(name, "_4test28___rust_begin_short_backtrace")))
        return LANDMARK_LIBTEST;
    return LANDMARK_NONE;
}

static void note_function(const char *name, uint64_t address, uint64_t size, void *context) {
    Binary *binary = context;

    if (!address) {
        binary->has_runner |= string_after(name, "_ZN7testing") || string_after(name, "srunner_") ||
                              strstr(name, "test_main_static");
        return;
    }
    Landmark landmark = landmark_named(name);
    if (landmark == LANDMARK_NONE || binary->landmark_count == LANDMARKS_MAX)
        return;
    binary->has_runner |= landmark != LANDMARK_EXIT;
    binary->landmarks[binary->landmark_count].start = address;
    binary->landmarks[binary->landmark_count].size = size;
    binary->landmarks[binary->landmark_count++].landmark = landmark;
}

static Elf_Scn *find_section(Elf *elf, const char *name, GElf_Shdr *header) {
    Elf_Scn *section = NULL;
    size_t names;

    if (elfutils.elf_getshdrstrndx(elf, &names) < 0)
        return NULL;
    for (int i = 0; i < SECTIONS_MAX && (section = elfutils.elf_nextscn(elf, section)); i++) {
        const char *own = elfutils.gelf_getshdr(section, header)
                              ? elfutils.elf_strptr(elf, names, header->sh_name)
                              : NULL;
        if (own && string_equal(own, name))
            return section;
    }
    return NULL;
}

void binary_visit_functions(Elf *elf,
                            void (*visit)(const char *name, uint64_t address, uint64_t size,
                                          void *context),
                            void *context) {
    GElf_Shdr header;
    GElf_Sym symbol;

    Elf_Scn *section = find_section(elf, ".symtab", &header);
    if (!section)
        section = find_section(elf, ".dynsym", &header);
    Elf_Data *table = section ? elfutils.elf_getdata(section, NULL) : NULL;
    for (int i = 0; table && i < INT_MAX && elfutils.gelf_getsym(table, i, &symbol); i++) {
        const char *name = GELF_ST_TYPE(symbol.st_info) == STT_FUNC
                               ? elfutils.elf_strptr(elf, header.sh_link, symbol.st_name)
                               : NULL;
        if (name)
            visit(name, symbol.st_shndx == SHN_UNDEF ? 0 : symbol.st_value, symbol.st_size,
                  context);
    }
}

static bool find_start(Elf *elf, uint64_t *address) {
    GElf_Phdr segment;

    for (int i = 0; i < SEGMENTS_MAX && elfutils.gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD) {
            *address = segment.p_vaddr - segment.p_offset;
            return true;
        }
    return false;
}

/* These are read whole, while the suite waits. */
static bool has_huge_table(Elf *elf) {
    static const char *const names[] = {".symtab", ".strtab", ".dynsym", ".dynstr", ".eh_frame"};
    GElf_Shdr header;

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (find_section(elf, names[i], &header) && header.sh_size > TABLE_SIZE_MAX)
            return true;
    return false;
}

static bool is_library_with_landmarks(const char *path) {
    const char *name = path_name(path);
    return string_after(name, "libgtest") || string_after(name, "libgmock") ||
           string_after(name, "libcheck.") || string_after(name, "libtest-") ||
           string_after(name, "libc.so");
}

static bool examine(Binary *binary, int file, bool has_landmarks) {
    Elf64_Ehdr start;
    GElf_Shdr header;

    if (pread(file, &start, sizeof start, 0) != sizeof start ||
        start.e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    /* The file is read, not mapped, or one that shrinks meanwhile would kill nsrun with SIGBUS. */
    Elf *elf = elfutils.elf_begin(file, ELF_C_READ, NULL);
    bool is_usable = elf && find_start(elf, &binary->linked_at) && !has_huge_table(elf);
    if (is_usable) {
        binary->has_lines = find_section(elf, ".debug_line", &header);
        if (has_landmarks)
            binary_visit_functions(elf, note_function, binary);
    }
    elfutils.elf_end(elf);
    return is_usable;
}

/* Never one in a tmpfs, which may be the scratch: the suite must get back the room that it frees.
 */
static int keep_open(int file, off_t size) {
    static _Atomic off_t kept_bytes;
    static _Atomic size_t kept_count;
    struct statfs system;

    if (fstatfs(file, &system) < 0 || system.f_type == TMPFS_MAGIC || size > KEPT_BYTES_MAX ||
        atomic_fetch_add(&kept_bytes, size) + size > KEPT_BYTES_MAX ||
        atomic_fetch_add(&kept_count, 1) >= KEPT_COUNT_MAX)
        return -1;
    return fcntl(file, F_DUPFD_CLOEXEC, 0);
}

static bool is_same_file(const struct stat *a, const struct stat *b) {
    return a->st_ino == b->st_ino && a->st_dev == b->st_dev && a->st_size == b->st_size &&
           a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

const Binary *binary_obtain(int file, const char *path, bool is_executable) {
    Binary fresh = {.file = -1};

    if (fstat(file, &fresh.status) < 0 || !S_ISREG(fresh.status.st_mode))
        return NULL;
    uint32_t count = numbers_given;
    for (uint32_t number = 0; number < MIN(count, BINARIES_MAX); number++) {
        const Binary *known = binaries[number];
        if (known && is_same_file(&known->status, &fresh.status))
            return known;
    }

    /* Two threads may each add the same file, which does no harm. */
    if (count >= BINARIES_MAX ||
        !examine(&fresh, file, is_executable || is_library_with_landmarks(path)) ||
        (fresh.number = numbers_given++) >= BINARIES_MAX)
        return NULL;
    fresh.path = string_copy(path);
    if (path[0] != '/')
        fresh.file = fcntl(file, F_DUPFD_CLOEXEC, 0);
    else if (fresh.has_lines || fresh.has_runner)
        fresh.file = keep_open(file, fresh.status.st_size);
    Binary *added = must_have(malloc(sizeof *added));
    *added = fresh;
    binaries[fresh.number] = added;
    return added;
}

const Binary *binary_by_number(uint32_t number) {
    return number < BINARIES_MAX ? binaries[number] : NULL;
}

int binary_open_path(int root, const char *path) {
    AUTO_FREE char *whole = string_format("%s%s", root == AT_FDCWD ? "" : "root", path);
    struct stat status;

    /* Merely opening a device or a FIFO would have effects. */
    AUTO_CLOSE int place = openat(root, whole, O_PATH | O_CLOEXEC);
    if (place < 0 || fstat(place, &status) < 0 || !S_ISREG(status.st_mode))
        return -1;
    return open(fd_path(place).path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

int binary_open(const Binary *binary, int root) {
    AUTO_CLOSE int file = binary->file >= 0 ? fcntl(binary->file, F_DUPFD_CLOEXEC, 0)
                                            : binary_open_path(root, binary->path);
    struct stat status;

    if (file < 0 || fstat(file, &status) < 0 || !is_same_file(&status, &binary->status))
        return -1;
    return take_fd(&file);
}

Landmark binary_landmark_at(const Binary *binary, uint64_t address) {
    for (size_t i = 0; i < binary->landmark_count; i++)
        if (address - binary->landmarks[i].start < binary->landmarks[i].size)
            return binary->landmarks[i].landmark;
    return LANDMARK_NONE;
}
