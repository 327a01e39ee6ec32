/* A thread that leaves Java code, as for a system call, records its last frame in an anchor. From
 * there an interpreted frame leads to its caller by the frame pointer, and a compiled one by its
 * fixed size. Where the JVM itself has called Java code, an entry frame holds the anchor before. */
#include "src/runtimes/jvm/frames.h"

#include "src/runtimes/jvm/compiled.h"

#define DEPTH_MAX 2048
#define INLINING_MAX 64

/* Offsets from the frame pointer on x86-64, in bytes below it. */
enum {
    INTERPRETED_CALLER_SP = 1 * 8,
    INTERPRETED_METHOD = 3 * 8,
    INTERPRETED_LOCALS = 7 * 8,
    INTERPRETED_BYTECODE = 8 * 8,
    ENTRY_CALL = 6 * 8,
};

/* A compiled method describes each variable by a packed tag and, for these, one packed number. */
enum {
    VALUE_LOCATED,
    VALUE_INTEGER,
    VALUE_CONSTANT_OBJECT
};

/* The number of a located one has its type, whether it is in a register, and then which one or its
 * offset from sp in units of 4 bytes. */
enum {
    LOCATION_TYPE = 0x0f,
    LOCATION_IN_REGISTER = 0x10,
    LOCATION_SHIFT = 5,
    TYPE_OBJECT = 2,
    TYPE_NARROW_OBJECT = 9,
    REGISTER_FP = 10,
};

typedef enum {
    WALK_GOES_ON,
    WALK_DONE,
    WALK_LOST
} Progress;

typedef struct {
    Vm *vm;
    Cursor cursor;
    bool (*visit)(Vm *vm, const JavaFrame *frame, void *context);
    void *context;
} Walk;

static bool read_anchor(Vm *vm, uint64_t anchor, Cursor *cursor) {
    *cursor = (Cursor){vm_field(vm, anchor, ANCHOR_PC), vm_field(vm, anchor, ANCHOR_SP),
                       vm_field(vm, anchor, ANCHOR_FP)};
    if (cursor->sp && !cursor->pc)
        cursor->pc = vm_word(vm, cursor->sp - 8);
    return cursor->sp;
}

bool frames_find_last(Vm *vm, uint64_t thread, Cursor *cursor) {
    return read_anchor(vm, vm_member(vm, thread, THREAD_ANCHOR), cursor);
}

/* `link` is where the frame keeps its caller's fp, with the return address above it. */
static Progress move_to_caller(Walk *walk, uint64_t link, uint64_t sp) {
    if (link < walk->cursor.sp)
        return WALK_LOST;
    walk->cursor = (Cursor){vm_word(walk->vm, link + 8), sp, vm_word(walk->vm, link), link};
    return WALK_GOES_ON;
}

static Progress pass_interpreted(Walk *walk) {
    Vm *vm = walk->vm;
    uint64_t fp = walk->cursor.fp;
    JavaFrame frame = {method_at(vm, vm_word(vm, fp - INTERPRETED_METHOD)), .cursor = walk->cursor};

    if (!frame.method)
        return WALK_LOST;
    frame.offset = method_offset_of(vm, frame.method, vm_word(vm, fp - INTERPRETED_BYTECODE));
    /* From JDK 21 this is a count of words from fp. */
    frame.locals = vm_word(vm, fp - INTERPRETED_LOCALS);
    if (vm->layout.version >= 21)
        frame.locals = fp + frame.locals * 8;
    if (!walk->visit(vm, &frame, walk->context))
        return WALK_DONE;
    return move_to_caller(walk, fp, vm_word(vm, fp - INTERPRETED_CALLER_SP));
}

static Progress visit_scopes(Walk *walk, uint64_t blob) {
    Vm *vm = walk->vm;
    Cursor cursor = walk->cursor;
    uint32_t next = cursor.is_interrupted ? compiled_scope_of_loop(vm, blob, cursor.pc)
                                          : compiled_scope_of_call(vm, blob, cursor.pc);

    /* A frame whose code was thrown out returns to a handler, and has its true address put aside.
     */
    if (!next && !cursor.is_interrupted) {
        uint64_t pc = vm_word(vm, cursor.sp + vm_field(vm, blob, COMPILED_ORIGINAL_PC));
        if (!(next = compiled_scope_of_call(vm, blob, pc)))
            return WALK_LOST;
    }
    for (int depth = 0; next; depth++) {
        Scope scope = compiled_read_scope(vm, blob, next);
        JavaFrame frame = {method_at(vm, scope.method), scope.offset, cursor, true,
                           cursor.is_interrupted ? 0 : scope.locals};
        if (!frame.method || depth == INLINING_MAX)
            return WALK_LOST;
        if (!walk->visit(vm, &frame, walk->context))
            return WALK_DONE;
        next = scope.caller;
    }
    return WALK_GOES_ON;
}

static Progress pass_generated(Walk *walk) {
    uint64_t blob = compiled_find_blob(walk->vm, walk->cursor.pc);
    int32_t words = (int32_t)vm_field(walk->vm, blob, BLOB_FRAME_WORDS);

    if (words < 2)
        return WALK_LOST;
    Progress progress =
        compiled_is_method(walk->vm, blob) ? visit_scopes(walk, blob) : WALK_GOES_ON;
    uint64_t top = walk->cursor.sp + (uint64_t)words * 8;
    return progress == WALK_GOES_ON ? move_to_caller(walk, top - 16, top) : progress;
}

static Progress pass_entry(Walk *walk) {
    uint64_t call = vm_word(walk->vm, walk->cursor.fp - ENTRY_CALL), sp = walk->cursor.sp;

    if (call <= sp)
        return WALK_LOST;
    if (!read_anchor(walk->vm, vm_member(walk->vm, call, CALL_ANCHOR), &walk->cursor))
        return WALK_DONE;
    return walk->cursor.sp > sp ? WALK_GOES_ON : WALK_LOST;
}

bool frames_walk(Vm *vm, Cursor cursor,
                 bool (*visit)(Vm *vm, const JavaFrame *frame, void *context), void *context) {
    uint64_t interpreter = vm_variable(vm, VM_INTERPRETER), entry = vm_variable(vm, VM_CALL_RETURN);
    uint64_t start = vm_field(vm, interpreter, INTERPRETER_START);
    uint64_t size = vm_field(vm, interpreter, INTERPRETER_SIZE);
    Walk walk = {vm, cursor, visit, context};
    Progress progress = WALK_GOES_ON;

    for (int depth = 0; depth < DEPTH_MAX && progress == WALK_GOES_ON; depth++) {
        if (walk.cursor.pc - start < size)
            progress = pass_interpreted(&walk);
        else if (walk.cursor.pc == entry)
            progress = pass_entry(&walk);
        else
            progress = pass_generated(&walk);
    }
    return progress == WALK_DONE;
}

Reference frames_local(Vm *vm, const JavaFrame *frame, unsigned index) {
    uint64_t at = frame->locals;
    uint32_t tag = 0, location = 0;

    if (!frame->is_compiled)
        return (Reference){at - index * UINT64_C(8)};
    if (!at || vm_unpack(vm, &at) <= index)
        return (Reference){0};
    for (unsigned i = 0; i <= index && tag <= VALUE_CONSTANT_OBJECT; i++) {
        tag = vm_unpack(vm, &at);
        location = vm_unpack(vm, &at);
    }
    uint32_t type = location & LOCATION_TYPE, where = location >> LOCATION_SHIFT;
    if (tag != VALUE_LOCATED || (type != TYPE_OBJECT && type != TYPE_NARROW_OBJECT))
        return (Reference){0};
    /* fp is the only register that keeps its value across a call of Java code. */
    if (location & LOCATION_IN_REGISTER)
        return (Reference){where == REGISTER_FP ? frame->cursor.fp_at : 0,
                           type == TYPE_NARROW_OBJECT};
    return (Reference){frame->cursor.sp + where * UINT64_C(4), type == TYPE_NARROW_OBJECT};
}
