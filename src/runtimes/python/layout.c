/* CPython does not change these structures within a minor version once that has reached its first
 * release candidate. To add a version, print the offsets with offsetof from its headers, with
 * Py_BUILD_CORE defined, and add it to tests/blackbox/test_runtime_python.py. */
#include "src/runtimes/python/layout.h"

#include <string.h>

/* From 3.13, the way to the threads leads through structures whose size depends on the platform.
 * The interpreter then tells those offsets itself, in this start of _Py_DebugOffsets. */
#define FIRST_SELF_DESCRIBING 13
typedef struct {
    char cookie[8];
    uint64_t version, is_free_threaded;
    uint64_t runtime_size, finalizing, first_interpreter;
    uint64_t interpreter_size, interpreter_id, next_interpreter, first_thread;
} DebugOffsets;

#define FIRST_FREE_THREADED 14
#define FREE_THREADED_HEADER_GROWTH 16
#define RELEASE_CANDIDATE 0xc

/* The offset of `tid` in struct pthread. */
#ifdef __aarch64__
enum {
    ID_IN_GLIBC = 208,
    ID_IN_MUSL = 32
};
#else
enum {
    ID_IN_GLIBC = 720,
    ID_IN_MUSL = 48
};
#endif

/* clang-format off */
static const Layout layouts[] = {
    /*   to threads  thread     frame                      code                          type */
    {9,  32, 0, 8,   {176, 24}, {24, 32, 48, 104, 0, 360}, {36, 40, 104, 112, 120, 0},   {856, 864}, 64},
    {10, 32, 0, 8,   {176, 24}, {24, 32, 48, 96, 0, 352},  {36, 40, 104, 112, 120, 0},   {864, 872}, 32},
    {11, 40, 0, 16,  {152, 56}, {48, 32, 8, 56, 69, 72},   {48, 72, 112, 120, 136, 184}, {864, 872}, 32},
    {12, 40, 0, 72,  {136, 56}, {8, 0, 24, 56, 70, 72},    {48, 68, 112, 120, 136, 192}, {872, 880}, 32},
    {13, 0, 0, 0,    {152, 72}, {8, 0, 24, 56, 70, 72},    {48, 68, 112, 120, 136, 200}, {872, 880}, 32},
    {14, 0, 0, 0,    {152, 72}, {8, 0, 24, 56, 74, 80},    {48, 68, 112, 120, 136, 208}, {872, 880}, 32},
    {15, 0, 0, 0,    {176, 72}, {8, 0, 24, 56, 74, 80},    {48, 68, 112, 120, 136, 208}, {880, 888}, 32},
};
/* clang-format on */

static uint64_t find(const Program *program, const char *name) {
    return symbol_in_process(program->memory, &program->executable, name);
}

/* A program that only embeds Python has its tests in another language. */
static bool is_interpreter(const Program *program) {
    char path[PATH_MAX];

    return program_read_link(program, "exe", path) && strstr(basename(path), "python") &&
           find(program, "Py_GetVersion");
}

/* As PY_VERSION_HEX, or 0 for one before 3.9. Py_Version came with 3.11; the two versions before
 * that are told by a function that each introduced. */
static uint64_t read_version(const Program *program) {
    uint64_t address = find(program, "Py_Version");

    if (address)
        return peek_word(program->memory, address);
    if (find(program, "Py_NewRef"))
        return 0x030a00f0;
    return find(program, "PyFrame_GetCode") ? 0x030900f0 : 0;
}

static const Layout *find_layout(uint64_t version, Error *why) {
    unsigned major = version >> 24 & 0xff, minor = version >> 16 & 0xff;

    if (version == 0) {
        error_set(why, "CPython before 3.9 is too old");
        return NULL;
    }
    for (const Layout *layout = layouts; layout < layouts + COUNT_OF(layouts); layout++) {
        if (major != 3 || minor != layout->minor)
            continue;
        if ((version >> 4 & 0xf) >= RELEASE_CANDIDATE)
            return layout;
        error_set(why, "CPython 3.%u is an alpha or beta release", minor);
        return NULL;
    }
    error_set(why, "CPython %u.%u is newer than this nsrun", major, minor);
    return NULL;
}

static bool read_debug_offsets(Peek *memory, Python *python) {
    Layout *layout = &python->layout;
    DebugOffsets told;

    if (peek_bytes(memory, python->runtime, &told, sizeof told) < 0 ||
        memcmp(told.cookie, "xdebugpy", sizeof told.cookie) != 0)
        return false;
    layout->first_interpreter = told.first_interpreter;
    layout->next_interpreter = told.next_interpreter;
    layout->first_thread = told.first_thread;
    if (told.is_free_threaded) {
        python->header_growth = FREE_THREADED_HEADER_GROWTH;
        /* Each thread has its own copy of the bytecode, which takes a field in both. */
        layout->frame.owner += sizeof(int32_t);
        layout->code.instructions += sizeof(uint64_t);
    }
    return !told.is_free_threaded || layout->minor >= FIRST_FREE_THREADED;
}

/* A build with Py_TRACE_REFS, say, has another header in its objects. */
static bool has_expected_header(Peek *memory, const Python *python) {
    uint64_t name_at = peek_word(memory, python->code_type + TYPE_NAME + python->header_growth);
    char name[sizeof "code"];

    return peek_string(memory, name_at, name, sizeof name) == 0 && string_equal(name, "code");
}

Recognition python_identify(const Program *program, Python *python, Error *why) {
    if (!is_interpreter(program))
        return PROGRAM_FOREIGN;
    const Layout *layout = find_layout(read_version(program), why);
    if (!layout)
        return PROGRAM_UNREADABLE;

    *python = (Python){
        .layout = *layout,
        .runtime = find(program, "_PyRuntime"),
        .code_type = find(program, "PyCode_Type"),
        .string_type = find(program, "PyUnicode_Type"),
        .id_in_pthread = find(program, "gnu_get_libc_version") ? ID_IN_GLIBC : ID_IN_MUSL,
    };
    if ((layout->minor < FIRST_SELF_DESCRIBING || read_debug_offsets(program->memory, python)) &&
        has_expected_header(program->memory, python))
        return PROGRAM_READABLE;
    error_set(why, "this %sbuild of CPython 3.%u has a layout that nsrun does not know",
              python->header_growth ? "free-threaded " : "", layout->minor);
    return PROGRAM_UNREADABLE;
}
