/* A stack is unwound at once, while its thread waits, because only the return addresses are the
 * same from one call to the next. Raw stacks would differ in every call, and fill the memory. The
 * rule for each return address is looked up once and then cached, so a walk costs little more than
 * fetching the stack. */
#include "src/runtimes/native/unwind.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/fd.h"
#include "src/runtimes/native/machine_code.h"
#include "src/runtimes/native/rule.h"

#define REGIONS_MAX 1024
#define SEARCHED_BYTES ((uint64_t)64 << 10)
#define STEP_SLOTS 256
#define DEPTH_MAX 4096 /* frames beyond those that are kept are passed, to find the runner */

/* The start of a file holds its headers and its build id, which tell it from any other. */
#define HEAD_SIZE 1024

/* Executable memory that comes from a file. */
typedef struct {
    uint64_t start, end;
    uint64_t base; /* where the file's first byte is mapped */
    char *path;
    bool is_examined;
    const Binary *binary; /* NULL if it cannot be read */
    char *head;           /* of a library, as it was when it was examined */
    uint64_t checked_in;  /* the last walk in which that was still there */
} Region;

typedef struct {
    uint64_t address;
    Region *region;
    CodePlace place;
    Landmark landmark;
    Rule rule;
    bool is_measured;
    int32_t depth; /* from machine_code_frame_depth */
} Step;

struct Unwinder {
    const Binary *executable;
    Region *regions;
    size_t region_count;
    uint64_t walks, listed_in;
    Step steps[STEP_SLOTS];
};

/* fp is 0 while it is unknown. */
typedef struct {
    uint64_t pc, sp, fp;
} Cursor;

Unwinder *unwinder_new(const Binary *executable) {
    Unwinder *unwinder = must_have(calloc(1, sizeof *unwinder));
    unwinder->executable = executable;
    return unwinder;
}

static void forget_regions(Unwinder *unwinder) {
    for (size_t i = 0; i < unwinder->region_count; i++) {
        free(unwinder->regions[i].path);
        free(unwinder->regions[i].head);
    }
    release_memory(&unwinder->regions);
    unwinder->region_count = 0;
    memset(unwinder->steps, 0, sizeof unwinder->steps);
}

void unwinder_free(Unwinder *unwinder) {
    forget_regions(unwinder);
    free(unwinder);
}

typedef struct {
    Unwinder *unwinder;
    const char *path; /* of the file whose mappings are passing */
    uint64_t base;
} Listing;

static bool note_mapping(const Mapping *mapping, void *context) {
    Listing *listing = context;
    Unwinder *unwinder = listing->unwinder;

    if (mapping->path[0] != '/' && !string_equal(mapping->path, "[vdso]"))
        return true;
    if (!string_equal(mapping->path, listing->path))
        *listing = (Listing){unwinder, mapping->path, mapping->start - mapping->offset};
    if (mapping->executable) {
        unwinder->regions = array_grow(unwinder->regions, unwinder->region_count, sizeof(Region));
        unwinder->regions[unwinder->region_count++] =
            (Region){mapping->start, mapping->end, listing->base, string_copy(mapping->path)};
    }
    return unwinder->region_count < REGIONS_MAX;
}

/* The kernel maps the same vDSO into every process, and it has no file. A copy serves as one. */
static const Binary *obtain_vdso(const Region *region, Peek *memory) {
    static const Binary *_Atomic vdso;
    size_t size = region->end - region->start;

    if (vdso)
        return vdso;
    AUTO_FREE char *image = must_have(malloc(size));
    AUTO_CLOSE int file = memfd_create("vdso", MFD_CLOEXEC);
    if (file < 0 || peek_bytes(memory, region->start, image, size) < 0 ||
        fd_write_all(file, image, size) < 0)
        return NULL;
    vdso = binary_obtain(file, region->path, false);
    return vdso;
}

static void examine_region(Region *region, const Unwinder *unwinder, const Program *program) {
    char on_disk[HEAD_SIZE];

    region->is_examined = true;
    if (region->base == program->executable.base + unwinder->executable->linked_at) {
        region->binary = unwinder->executable;
        return;
    }
    if (region->path[0] != '/') {
        region->binary = obtain_vdso(region, program->memory);
        return;
    }
    /* Another file may have taken the library's place since it was loaded. */
    AUTO_CLOSE int file = binary_open_path(program->dir, region->path);
    region->head = must_have(calloc(1, HEAD_SIZE));
    if (peek_bytes(program->memory, region->base, region->head, HEAD_SIZE) == 0 && file >= 0 &&
        pread(file, on_disk, HEAD_SIZE, 0) == HEAD_SIZE &&
        memcmp(on_disk, region->head, HEAD_SIZE) == 0)
        region->binary = binary_obtain(file, region->path, false);
}

/* A library can be unloaded, and another loaded at its address. */
static bool is_still_mapped(Region *region, const Unwinder *unwinder, Peek *memory) {
    char head[HEAD_SIZE];

    if (region->head && region->checked_in != unwinder->walks &&
        (peek_bytes(memory, region->base, head, HEAD_SIZE) < 0 ||
         memcmp(head, region->head, HEAD_SIZE) != 0))
        return false;
    region->checked_in = unwinder->walks;
    return true;
}

static Region *find_listed_region(Unwinder *unwinder, Peek *memory, uint64_t address) {
    for (size_t i = 0; i < unwinder->region_count; i++) {
        Region *region = &unwinder->regions[i];
        if (address >= region->start && address < region->end)
            return is_still_mapped(region, unwinder, memory) ? region : NULL;
    }
    return NULL;
}

static Region *find_region(Unwinder *unwinder, const Program *program, uint64_t address) {
    Region *region = find_listed_region(unwinder, program->memory, address);

    if (!region && unwinder->listed_in != unwinder->walks) {
        unwinder->listed_in = unwinder->walks;
        forget_regions(unwinder);
        (void)program_visit_mappings(program, note_mapping, &(Listing){unwinder, ""});
        region = find_listed_region(unwinder, program->memory, address);
    }
    if (region && !region->is_examined)
        examine_region(region, unwinder, program);
    return region && region->binary ? region : NULL;
}

/* The result lasts until the next call. */
static Step *find_step(Unwinder *unwinder, const Program *program, uint64_t address) {
    Step *step = &unwinder->steps[(address ^ address >> 8) % STEP_SLOTS];

    if (step->region && step->address == address &&
        is_still_mapped(step->region, unwinder, program->memory))
        return step;
    Region *region = find_region(unwinder, program, address);
    if (!region)
        return NULL;
    const Binary *binary = region->binary;
    uint64_t in_file = address - region->base + binary->linked_at;
    if (in_file > UINT32_MAX)
        return NULL;
    *step = (Step){
        .address = address,
        .region = region,
        .place = {binary->number, (uint32_t)in_file},
        .landmark = binary_landmark_at(binary, in_file),
        .rule = rule_find(binary, program->dir, in_file),
    };
    return step;
}

static bool is_listed_code(const Unwinder *unwinder, uint64_t address) {
    for (size_t i = 0; i < unwinder->region_count; i++)
        if (address >= unwinder->regions[i].start && address < unwinder->regions[i].end)
            return true;
    return false;
}

/* The size of a frame with alloca is not in the code, and execvp has one. Its end is the return
 * address of a call to that very function. If the stack has two such, one may be stale. */
static uint64_t search_for_fp(const Unwinder *unwinder, Peek *memory, uint64_t sp, uint64_t body) {
    uint64_t fp = 0, word;

    for (uint64_t at = sp + 8;
         at - sp < SEARCHED_BYTES && peek_bytes(memory, at, &word, sizeof word) == 0; at += 8) {
        if (!is_listed_code(unwinder, word) || !machine_code_calls(memory, word, body))
            continue;
        if (fp)
            return 0;
        fp = at - 8;
    }
    return fp;
}

static uint64_t recover_fp(const Unwinder *unwinder, Step *step, Peek *memory, const Cursor *at) {
    uint64_t body = step->address - step->place.address + step->rule.body;

    if (!step->rule.body)
        return 0;
    if (!step->is_measured)
        step->depth = machine_code_frame_depth(memory, body, at->pc);
    step->is_measured = true;
    return step->depth >= 0 ? at->sp + (uint64_t)step->depth
                            : search_for_fp(unwinder, memory, at->sp, body);
}

/* Moves to the caller's frame. `registers` is NULL unless this is the innermost frame. */
static bool take_step(const Unwinder *unwinder, Step *step, Peek *memory,
                      const Registers *registers, Cursor *cursor) {
    Rule rule = step->rule;
    bool is_guess = false;

    /* glibc leaves the end of clone undescribed, where nothing lies above the return address. */
    if (registers && rule.kind == RULE_MISSING) {
        rule = (Rule){RULE_FROM_SP, .top = 8};
        is_guess = true;
    }
    if (registers && rule.kind == RULE_VFORK) {
        cursor->pc = registers->first_argument;
        cursor->sp += (uint64_t)rule.top;
        return machine_code_follows_call(memory, cursor->pc);
    }
    if (rule.kind != RULE_FROM_SP && rule.kind != RULE_FROM_FP)
        return false;
    if (rule.kind == RULE_FROM_FP && !cursor->fp) {
        if (!(cursor->fp = recover_fp(unwinder, step, memory, cursor)))
            return false;
        is_guess = true;
    }

    uint64_t top = (rule.kind == RULE_FROM_SP ? cursor->sp : cursor->fp) + (uint64_t)rule.top;
    if (top <= cursor->sp || peek_bytes(memory, top - 8, &cursor->pc, 8) < 0 ||
        (rule.saved_fp && peek_bytes(memory, top + (uint64_t)rule.saved_fp, &cursor->fp, 8) < 0))
        return false;
    cursor->sp = top;
    return !is_guess || machine_code_follows_call(memory, cursor->pc);
}

static bool is_runner(Landmark landmark) {
    return landmark == LANDMARK_LIBTEST || landmark == LANDMARK_GTEST || landmark == LANDMARK_CHECK;
}

void unwinder_walk(Unwinder *unwinder, const Program *program, const Registers *registers,
                   Walk *walk) {
    Cursor cursor = {registers->pc, registers->sp};

    unwinder->walks++;
    *walk = (Walk){.call = registers->call, .sp = registers->sp};
    for (size_t depth = 0; depth < DEPTH_MAX && cursor.pc; depth++) {
        /* A return address may lie in the next line, or even the next function. */
        Step *step = find_step(unwinder, program, cursor.pc - (depth > 0));
        if (!step)
            return;
        uint64_t sp = cursor.sp;
        bool goes_on =
            take_step(unwinder, step, program->memory, depth == 0 ? registers : NULL, &cursor);
        if (is_runner(step->landmark)) {
            walk->runner.landmark = step->landmark;
            walk->runner.binary = step->region->binary;
            walk->runner.top = cursor.sp;
            return;
        }
        walk->outer_sps[1] = walk->outer_sps[0];
        walk->outer_sps[0] = sp;
        walk->passed |= 1U << step->landmark;
        if (walk->count < WALK_FRAMES_MAX)
            walk->places[walk->count++] = step->place;
        if (!goes_on)
            return;
    }
}
