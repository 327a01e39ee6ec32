/* A stack under pytest has some forty frames, whose code objects lie on as many pages, and all but
 * a few are the same at every call. So they are remembered by their address.
 *
 * An address can be freed and used for other code. The code of a module's body is freed after every
 * import, so that is compared with what was remembered each time, and so is the project's own. A
 * library's function is taken on trust, since it lives as long as its module's globals, whose
 * address is part of the key. */
#include "src/runtimes/python/code.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"

#define CO_OPTIMIZED 1 /* it is a function's */
#define LINES_SIZE_MAX ((size_t)1 << 20)

static void clear(Code *code) {
    free(code->file);
    free(code->function);
    text_free(&code->lines);
    *code = (Code){0};
}

static CodeFields read_fields(const Heap *heap, uint64_t address) {
    const Layout *layout = &heap->python->layout;

    return (CodeFields){
        .file = object_field(heap, address, layout->code.file),
        .name = object_field(heap, address, layout->code.name),
        .lines = object_field(heap, address, layout->code.lines),
        .flags = object_int_field(heap, address, layout->code.flags),
        .first_line = object_int_field(heap, address, layout->code.first_line),
    };
}

/* A virtual environment may have any name, and its commands lie outside site-packages. */
static bool is_installed_command(const char *path) {
    const char *name = strrchr(path, '/');
    AUTO_FREE char *directory = must_have(strndup(path, name ? (size_t)(name - path) : 0));

    if (!string_ends_with(directory, "/bin"))
        return false;
    AUTO_FREE char *settings = path_join(directory, "../pyvenv.cfg");
    return access(settings, F_OK) == 0;
}

/* `compile` takes any words for the name of a file, so a relative one must look like a source's. */
static bool is_own(const Program *program, const char *path, char file[PATH_MAX]) {
    char directory[PATH_MAX] = "/";

    if (*path != '/' &&
        (!string_ends_with(path, ".py") || !program_read_link(program, "cwd", directory)))
        return false;
    AUTO_FREE char *whole = path_join(directory, path);
    return project_owns(program->project, whole, file) && !is_installed_command(whole);
}

static bool learn(Code *code, const Heap *heap, const Program *program) {
    AUTO_TEXT Text path = {0};
    AUTO_TEXT Text function = {0};
    char file[PATH_MAX];

    if (!object_add_string(heap, code->fields.file, &path) ||
        !object_add_string(heap, code->fields.name, &function))
        return false;
    code->landmark = runners_find_landmark(text_string(&path), text_string(&function));
    if (is_own(program, text_string(&path), file) &&
        object_add_bytes(heap, code->fields.lines, LINES_SIZE_MAX, &code->lines)) {
        code->file = string_copy(file);
        code->function = string_copy(text_string(&function));
    }
    return true;
}

const Code *code_find(CodeCache *cache, const Heap *heap, const Program *program, uint64_t address,
                      uint64_t globals) {
    Code *code = &cache->entries[address % COUNT_OF(cache->entries)];
    bool is_known = address && code->address == address && code->globals == globals;

    if (is_known && !code->file && (code->fields.flags & CO_OPTIMIZED))
        return code;
    if (!address || object_type(heap, address) != heap->python->code_type)
        return NULL;
    CodeFields fields = read_fields(heap, address);
    if (is_known && memcmp(&fields, &code->fields, sizeof fields) == 0)
        return code;

    clear(code);
    *code = (Code){address, globals, fields};
    if (learn(code, heap, program))
        return code;
    clear(code);
    return NULL;
}

void code_free_cache(CodeCache *cache) {
    for (size_t i = 0; i < COUNT_OF(cache->entries); i++)
        clear(&cache->entries[i]);
}
