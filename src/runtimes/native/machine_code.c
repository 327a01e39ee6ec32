/* The kernel shows a waiting thread's sp and pc, but not its frame pointer. A function that keeps a
 * frame pointer describes its frame only by that. So for the innermost such function, fp is worked
 * out from sp and from what the prologue has pushed and reserved. Searching the stack for any
 * return address instead would find those of calls that have long returned. */
#include "src/runtimes/native/machine_code.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define FUNCTION_SIZE_MAX ((size_t)64 << 10)
#define PROLOGUE_SIZE_MAX 512
#define INSTRUCTION_SIZE_MAX 16
#define FOLLOWED_MAX 48 /* instructions from a call to the end of a prologue */
#define DEPTH_MAX (1 << 24)

/* A large frame is reserved a page at a time, so that it cannot jump over the stack's guard. */
#define PROBE_SIZE 4096

#define STARTS_WITH(code, bytes) (memcmp(code, bytes, sizeof(bytes) - 1) == 0)

static int32_t int32_at(const uint8_t *code) {
    int32_t value;
    memcpy(&value, code, sizeof value);
    return value;
}

/* The size of a ModRM byte with the index and displacement that follow it. */
static size_t operand_size(const uint8_t *code) {
    unsigned mode = code[0] >> 6, base = code[0] & 7;
    bool has_index = mode != 3 && base == 4;

    if (has_index)
        base = code[1] & 7;
    if (mode == 2 || (mode == 0 && base == 5))
        return 5U + has_index;
    return 1U + has_index + (mode == 1);
}

static bool is_among(uint8_t byte, const char *bytes) {
    return byte && strchr(bytes, byte);
}

/* The size of one of the moves, sums and comparisons that compilers mix into a prologue, or 0. */
static size_t plain_instruction_size(const uint8_t *code) {
    size_t size = is_among(code[0], "\x64\xf2\xf3");
    bool is_wide = (code[size] & 0xf8) == 0x48;

    size += (code[size] & 0xf0) == 0x40;
    uint8_t opcode = code[size++];
    if (opcode >= 0xb8 && opcode <= 0xbf)
        return size + (is_wide ? 8 : 4);
    if (opcode == 0x0f && is_among(code[size], "\x10\x11\x1e\x1f\x28\x29\x57\xb6\xb7\xbe\xbf"))
        return size + 1 + operand_size(code + size + 1);
    if (is_among(opcode, "\x01\x09\x21\x29\x31\x33\x39\x3b\x63\x84\x85\x88\x89\x8b\x8d"))
        return size + operand_size(code + size);
    if (is_among(opcode, "\x80\x83\xc1\xc6"))
        return size + operand_size(code + size) + 1;
    return is_among(opcode, "\x81\xc7") ? size + operand_size(code + size) + 4 : 0;
}

static size_t push_size(const uint8_t *code) {
    size_t prefix = code[0] == 0x41;
    return (code[prefix] & 0xf8) == 0x50 ? prefix + 1 : 0;
}

/* A call or a jump, before which the frame must be complete. */
static bool is_branch(const uint8_t *code) {
    code += (code[0] & 0xf0) == 0x40;
    return is_among(code[0], "\xe8\xe9\xeb") || (code[0] & 0xf0) == 0x70 ||
           (code[0] == 0x0f && ((code[1] & 0xf0) == 0x80 || code[1] == 0x05)) ||
           (code[0] == 0xff && (code[1] & 0x38) == 0x10);
}

/* Whether the code may move sp by an amount that only the run decides, as alloca does. This looks
 * at every byte, since a false alarm costs only the outer frames. */
static bool has_moving_frame(const uint8_t *code, size_t size) {
    for (const uint8_t *at = code; at + 3 <= code + size; at++) {
        bool from_register = (at[0] & 0xfb) == 0x48 && (at[2] & 0xc7) == 0xc4;
        if ((from_register && (at[1] == 0x29 || at[1] == 0x89)) || /* sub or mov into rsp */
            STARTS_WITH(at, "\x48\x83\xe4") || STARTS_WITH(at, "\x48\x81\xe4")) /* and rsp, N */
            return true;
    }
    return false;
}

static int64_t read_prologue(const uint8_t *code, const uint8_t *end) {
    int64_t depth = 0, probed_to = 0;

    while (code < end && !is_branch(code)) {
        size_t size = plain_instruction_size(code);

        if (push_size(code)) {
            size = push_size(code);
            depth += 8;
        } else if (STARTS_WITH(code, "\x48\x83\xec")) { /* sub rsp, N */
            return depth + code[3];
        } else if (STARTS_WITH(code, "\x48\x83\xc4\x80")) { /* add rsp, -128 */
            return depth + 128;
        } else if (STARTS_WITH(code, "\x48\x81\xec")) { /* sub rsp, N */
            depth += int32_at(code + 3);
            if (int32_at(code + 3) != PROBE_SIZE)
                break;
        } else if (STARTS_WITH(code, "\x49\x81\xeb")) { /* sub r11, N: where probing will end */
            probed_to = depth + int32_at(code + 3);
        } else if (STARTS_WITH(code, "\x4c\x8d\x9c\x24")) { /* lea r11, [rsp + N]: the same */
            probed_to = depth - int32_at(code + 4);
        } else if (STARTS_WITH(code,
                               "\x4c\x39\xdc\x75")) { /* cmp rsp, r11; jne: the probing loop */
            size = 5;
            depth = probed_to;
        }
        if (size == 0)
            return -1;
        code += size;
    }
    return depth;
}

int32_t machine_code_frame_depth(Peek *peek, uint64_t body, uint64_t pc) {
    size_t size = pc - body;

    if (size > FUNCTION_SIZE_MAX)
        return -1;
    AUTO_FREE uint8_t *code = must_have(calloc(size + INSTRUCTION_SIZE_MAX, 1));
    if (peek_bytes(peek, body, code, size) < 0 || has_moving_frame(code, size))
        return -1;
    int64_t depth =
        read_prologue(code, code + (size < PROLOGUE_SIZE_MAX ? size : PROLOGUE_SIZE_MAX));
    return depth >= 0 && depth <= DEPTH_MAX && depth % 8 == 0 ? (int32_t)depth : -1;
}

bool machine_code_follows_call(Peek *peek, uint64_t address) {
    uint8_t code[8 + 1] = {0};

    if (peek_bytes(peek, address - 8, code, 8) < 0)
        return false;
    for (size_t size = 2; size <= 7; size++) {
        const uint8_t *at = code + 8 - size;
        if (at[0] == 0xff && (at[1] & 0x38) == 0x10 && 1 + operand_size(at + 1) == size)
            return true;
    }
    return code[8 - 5] == 0xe8;
}

/* Where an instruction that ends at `end` with a distance of four bytes goes, or 0. */
static uint64_t target_of(Peek *peek, uint64_t end, const uint8_t *distance, bool is_indirect) {
    uint64_t target = end + (uint64_t)int32_at(distance);
    return !is_indirect || peek_bytes(peek, target, &target, sizeof target) == 0 ? target : 0;
}

/* The instruction that runs next if no condition holds, or 0. */
static uint64_t follow(Peek *peek, uint64_t at) {
    uint8_t code[INSTRUCTION_SIZE_MAX];

    if (peek_bytes(peek, at, code, sizeof code) < 0)
        return 0;
    if (code[0] == 0xe9)
        return target_of(peek, at + 5, code + 1, false);
    if (code[0] == 0xeb)
        return at + 2 + (uint64_t)(int8_t)code[1];
    if (STARTS_WITH(code, "\xff\x25"))
        return target_of(peek, at + 6, code + 2, true);
    if (STARTS_WITH(code, "\xf2\xff\x25"))
        return at + 1;
    if ((code[0] & 0xf0) == 0x70)
        return at + 2;
    if (code[0] == 0x0f && (code[1] & 0xf0) == 0x80)
        return at + 6;
    size_t size = push_size(code) ? push_size(code) : plain_instruction_size(code);
    return size ? at + size : 0;
}

bool machine_code_calls(Peek *peek, uint64_t return_address, uint64_t body) {
    uint8_t code[6];

    if (peek_bytes(peek, return_address - sizeof code, code, sizeof code) < 0 ||
        (code[1] != 0xe8 && !STARTS_WITH(code, "\xff\x15")))
        return false;
    uint64_t at = target_of(peek, return_address, code + 2, code[1] != 0xe8);
    for (int i = 0; at && at != body && i < FOLLOWED_MAX; i++)
        at = follow(peek, at);
    return at == body;
}
