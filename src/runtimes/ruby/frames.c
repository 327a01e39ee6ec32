/* Ruby exports nothing that leads to its threads. But the interpreter passes a pointer to the
 * thread's execution context down through nearly all of its functions, so one lies a little above
 * the stack pointer. The context is known by its shape, and by pointing back into this very stack.
 * It leads to an array of control frames, each with its compiled code and its place in that. */
#include "src/runtimes/ruby/frames.h"

#include <string.h>

#define STACK_SEARCH_BYTES 32768
#define HANDLER_DISTANCE_MAX ((uint64_t)512 << 10)
#define FRAMES_MAX 512

struct RubyLayout {
    int version[2];
    uint64_t frame_size;  /* of rb_control_frame_t */
    uint64_t lines_at;    /* insns_info in rb_iseq_constant_body */
    uint64_t line_size;   /* of iseq_insn_info_entry, which starts with the line */
    uint64_t embedded_at; /* the bytes of a short string, in RString */
};

static const RubyLayout layouts[] = {
    {{3, 1}, 64, 120, 12, 16}, {{3, 2}, 64, 112, 12, 24}, {{3, 3}, 56, 112, 12, 24},
    {{3, 4}, 56, 112, 12, 24}, {{4, 0}, 56, 112, 12, 24},
};

/* The starts of Ruby's own structures, which are the same in all those versions. */
typedef struct {
    uint64_t stack, stack_words, frame;
    uint64_t handler; /* the innermost setjmp buffer, which lies on the machine's stack */
} Context;

typedef struct {
    uint64_t pc, sp, code;
} ControlFrame;

typedef struct {
    uint32_t type, instruction_words;
    uint64_t instructions, parameters[6], path, method;
} CodeBody;

typedef struct {
    uint64_t entries, unused, count, index;
} LineTable;

/* Of any object, of a string and of an array. */
enum {
    TYPE_MASK = 0x1f,
    TYPE_STRING = 5,
    TYPE_ARRAY = 7,
    STRING_IS_ON_HEAP = 1 << 13,
    STRING_HEAP_AT = 24,
    ARRAY_IS_EMBEDDED = 1 << 13,
    ARRAY_EMBEDDED_AT = 16,
    ARRAY_HEAP_AT = 32,
    CODE_BODY_AT = 16,
};

const RubyLayout *ruby_find_layout(const Program *program) {
    uint64_t at = symbol_in_process(program->memory, &program->executable, "ruby_api_version");
    int version[2];

    if (sizeof(void *) != 8 || !at || peek_bytes(program->memory, at, version, sizeof version) < 0)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (memcmp(layouts[i].version, version, sizeof version) == 0)
            return &layouts[i];
    return NULL;
}

/* Between the stacks of two threads is a page that cannot be read. */
static bool is_on_same_stack(Peek *memory, uint64_t sp, uint64_t address) {
    char byte;

    if (address < sp || address - sp > HANDLER_DISTANCE_MAX)
        return false;
    for (; sp < address; sp += PEEK_BLOCK)
        if (peek_bytes(memory, sp, &byte, 1) < 0)
            return false;
    return true;
}

/* Control frames are stacked downwards from here. */
static uint64_t end_of_frames(const Context *context) {
    return context->stack + context->stack_words * 8;
}

static bool find_context(const RubyLayout *layout, Peek *memory, uint64_t sp, Context *context) {
    uint64_t word;

    for (uint64_t at = sp & ~(uint64_t)7; at - sp + 8 < STACK_SEARCH_BYTES; at += 8) {
        if (peek_bytes(memory, at, &word, sizeof word) < 0)
            return false;
        if (word < PEEK_BLOCK || word % 8 || peek_bytes(memory, word, context, sizeof *context) < 0)
            continue;
        uint64_t end = end_of_frames(context);
        if (context->stack_words < (uint64_t)1 << 28 && context->stack < context->frame &&
            context->frame < end && (end - context->frame) % layout->frame_size == 0 &&
            is_on_same_stack(memory, sp, context->handler))
            return true;
    }
    return false;
}

static void read_string(const RubyLayout *layout, Peek *memory, uint64_t object, char *string,
                        size_t size) {
    uint64_t flags = peek_word(memory, object);
    uint64_t at = flags & STRING_IS_ON_HEAP ? peek_word(memory, object + STRING_HEAP_AT)
                                            : object + layout->embedded_at;

    if ((flags & TYPE_MASK) != TYPE_STRING || peek_string(memory, at, string, size) < 0)
        *string = '\0';
}

/* Where the path as it was given differs from the real one, the object is an array of both. */
static uint64_t real_path_of(Peek *memory, uint64_t object) {
    uint64_t flags = peek_word(memory, object);

    if ((flags & TYPE_MASK) != TYPE_ARRAY)
        return object;
    uint64_t items = flags & ARRAY_IS_EMBEDDED ? object + ARRAY_EMBEDDED_AT
                                               : peek_word(memory, object + ARRAY_HEAP_AT);
    return peek_word(memory, items + 8);
}

/* How many entries of the line table start at or before that word of the instructions. The index
 * has that count for each of the first 54 words, nine to 64 bits. Later words have a bit each, in
 * blocks of 512, with the count before the block and before each 64 bits of it. */
static uint64_t count_entries(Peek *memory, uint64_t index, uint64_t position) {
    enum {
        DIRECT = 54,
        PER_WORD = 9,
        PER_BLOCK = 512
    };
    struct {
        uint32_t before;
        uint64_t before_parts, parts[PER_BLOCK / 64];
    } block;

    if (position < DIRECT)
        return peek_word(memory, index + position / PER_WORD * 8) >> position % PER_WORD * 7 & 0x7f;
    position -= DIRECT;
    uint64_t at = index + (uint64_t)DIRECT / PER_WORD * 8 + position / PER_BLOCK * sizeof block;
    if (peek_bytes(memory, at, &block, sizeof block) < 0)
        return 0;
    uint64_t part = position % PER_BLOCK / 64;
    return block.before + (part ? block.before_parts >> (part - 1) * 9 & 0x1ff : 0) +
           (uint64_t)__builtin_popcountll(block.parts[part] << (63 - position % 64));
}

static unsigned read_line(const RubyLayout *layout, Peek *memory, uint64_t table_at,
                          const CodeBody *body, uint64_t pc) {
    uint64_t position = (pc - body->instructions) / 8;
    LineTable table;

    if (position > body->instruction_words ||
        peek_bytes(memory, table_at, &table, sizeof table) < 0)
        return 0;
    /* The pc has already moved past the instruction that is running. */
    uint64_t count = (uint32_t)table.count;
    uint64_t number = count > 1 ? count_entries(memory, table.index, position - !!position) : count;
    if (number == 0 || number > count)
        return 0;
    return peek_u32(memory, table.entries + (number - 1) * layout->line_size);
}

typedef struct {
    uint64_t pc;
    bool is_in_file;
} CodeSearch;

static bool find_code(const Mapping *mapping, void *context) {
    CodeSearch *search = context;

    search->is_in_file = mapping->path[0] == '/';
    return search->pc >= mapping->end;
}

/* Machine code from a JIT compiler does not keep its frame's pc up to date. */
static bool runs_compiled_code(const Program *program, const Registers *registers) {
    CodeSearch search = {registers->pc};

    return registers->call < 0 &&
           (program_visit_mappings(program, find_code, &search) < 0 || !search.is_in_file);
}

void ruby_visit_frames(const RubyLayout *layout, const Program *program, const Thread *thread,
                       void (*visit)(const RubyFrame *frame, void *context), void *context) {
    Peek *memory = program->memory;
    Registers registers;
    Context found;

    if (!thread_read_registers(thread, &registers) ||
        !find_context(layout, memory, registers.sp, &found))
        return;
    for (uint64_t depth = 0; depth < FRAMES_MAX; depth++) {
        uint64_t at = found.frame + depth * layout->frame_size;
        ControlFrame control;
        RubyFrame frame;
        CodeBody body;

        if (at >= end_of_frames(&found) || peek_bytes(memory, at, &control, sizeof control) < 0)
            return;
        /* A method that is written in C has no pc. */
        uint64_t body_at = control.pc ? peek_word(memory, control.code + CODE_BODY_AT) : 0;
        if (!body_at || peek_bytes(memory, body_at, &body, sizeof body) < 0 || !body.instructions)
            continue;
        read_string(layout, memory, real_path_of(memory, body.path), frame.path, sizeof frame.path);
        read_string(layout, memory, body.method, frame.method, sizeof frame.method);
        frame.line = depth == 0 && runs_compiled_code(program, &registers)
                         ? 0
                         : read_line(layout, memory, body_at + layout->lines_at, &body, control.pc);
        visit(&frame, context);
    }
}
