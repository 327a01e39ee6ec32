/* Everything hangs on the variable runtime.firstmoduledata. It has no symbol in a stripped binary,
 * so it is sought in its section: it starts with a pointer to a header with a magic number. */
#include "src/runtimes/go/module.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define OLDEST_MINOR 19
#define NEWEST_MINOR 26
#define SEARCH_SIZE_MAX ((uint64_t)64 << 20)
#define HEADER_SIZE_MAX 256
#define WORD sizeof(uint64_t)

bool module_read_string(Peek *memory, uint64_t address, char *string, size_t size) {
    size_t length = MIN(peek_word(memory, address + WORD), size - 1);

    string[length] = '\0';
    return length > 0 && peek_bytes(memory, peek_word(memory, address), string, length) == 0;
}

/* From 1.18, the section .go.buildinfo has the version after a header, as a length and the text.
 * Returns the minor version, or 0. */
static unsigned read_minor(Peek *memory, uint64_t address) {
    struct {
        char magic[14];
        uint8_t pointer_size, flags;
        char unused[16];
        uint8_t length;
        char version[16];
    } info;
    const unsigned version_is_inline = 2;

    if (peek_bytes(memory, address, &info, sizeof info) < 0 || !(info.flags & version_is_inline))
        return 0;
    info.version[MIN(info.length, sizeof info.version - 1)] = '\0';
    const char *minor = string_after(info.version, "go1.");
    return minor ? (unsigned)strtoul(minor, NULL, 10) : 0;
}

static bool is_module_at(Peek *memory, uint64_t address, Module *module) {
    ModuleTables *tables = &module->tables;
    uint32_t magic;

    return peek_bytes(memory, address, tables, sizeof *tables) == 0 &&
           tables->function_names.length == tables->function_names.capacity &&
           tables->text < tables->text_end && tables->bss < tables->bss_end &&
           peek_bytes(memory, tables->header, &magic, sizeof magic) == 0 &&
           magic == (module->minor == 19 ? 0xfffffff0 : 0xfffffff1);
}

/* The names of the functions come straight after the header, which rules out nearly all words. */
static uint64_t find_module(Peek *memory, Section section, Module *module) {
    uint64_t words[PEEK_BLOCK / WORD], size = MIN(section.size, SEARCH_SIZE_MAX) & ~(WORD - 1);
    uint64_t previous = 0;

    for (uint64_t done = 0; done < size; done += sizeof words) {
        size_t count = MIN(sizeof words, size - done) / WORD;
        if (peek_bytes(memory, section.address + done, words, count * WORD) < 0)
            return 0;
        for (size_t i = 0; i < count; previous = words[i++]) {
            uint64_t address = section.address + done + i * WORD - WORD;
            if (words[i] > previous && words[i] - previous <= HEADER_SIZE_MAX &&
                is_module_at(memory, address, module))
                return address;
        }
    }
    return 0;
}

/* Returns false for a program so large that its code is in several sections. */
static bool read_rest(Peek *memory, uint64_t address, Module *module) {
    /* 1.20 added two words before `types`, and 1.26 one after `gofunc`. */
    uint64_t types = address + (module->minor >= 20 ? 37 : 35) * WORD;
    uint64_t text_sections = types + (module->minor >= 26 ? 5 : 4) * WORD;

    module->types = peek_word(memory, types);
    module->function_data = peek_word(memory, types + 3 * WORD);
    return peek_word(memory, text_sections + WORD) == 1 &&
           peek_bytes(memory, text_sections + sizeof(Slice), &module->type_index, sizeof(Slice)) ==
               0;
}

Recognition module_identify(const Program *program, Module *module, Error *why) {
    enum {
        BUILD_INFO,
        OWN_SECTION,
        PLAIN_DATA
    };
    Section sections[] = {{".go.buildinfo"}, {".go.module"}, {".noptrdata"}};
    AUTO_CLOSE int file = openat(program->dir, "exe", O_RDONLY | O_CLOEXEC);

    if (file >= 0)
        symbol_find_sections(file, &program->executable, sections, COUNT_OF(sections));
    if (!sections[BUILD_INFO].address)
        return PROGRAM_FOREIGN;

    *module = (Module){read_minor(program->memory, sections[BUILD_INFO].address)};
    if (module->minor < OLDEST_MINOR) {
        error_set(why, "Go before 1.%d, or between releases, cannot be read", OLDEST_MINOR);
        return PROGRAM_UNREADABLE;
    }
    if (module->minor > NEWEST_MINOR) {
        error_set(why, "Go 1.%u is newer than this nsrun", module->minor);
        return PROGRAM_UNREADABLE;
    }
    Section section = sections[sections[OWN_SECTION].address ? OWN_SECTION : PLAIN_DATA];
    uint64_t address = find_module(program->memory, section, module);
    if (address && read_rest(program->memory, address, module))
        return PROGRAM_READABLE;
    error_set(why, "this build of Go 1.%u has a layout that nsrun does not know", module->minor);
    return PROGRAM_UNREADABLE;
}
