/* The hard part is an instance's attributes. Up to 3.10 they are in a dict. Later versions make no
 * dict until someone asks for one: the class holds the names, and the instance an array of values,
 * which each version has put somewhere else. */
#include "src/runtimes/python/object.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/escape.h"

enum {
    FLAG_INLINE_VALUES = 1 << 2,
    FLAG_MANAGED_DICT = 1 << 4,
    FLAG_HEAP_TYPE = 1 << 9
};

#define WORD sizeof(uint64_t)
#define NAME_SIZE 32
#define BASES_MAX 32
#define SLOTS_MAX 64
#define KEYS_MAX 1024

uint64_t object_field(const Heap *heap, uint64_t object, size_t offset) {
    return object ? peek_word(heap->memory, object + heap->python->header_growth + offset) : 0;
}

int object_int_field(const Heap *heap, uint64_t object, size_t offset) {
    return object ? (int)peek_u32(heap->memory, object + heap->python->header_growth + offset) : 0;
}

uint64_t object_type(const Heap *heap, uint64_t object) {
    return object_field(heap, object, OBJECT_TYPE);
}

static bool c_string_is(const Heap *heap, uint64_t address, const char *expected) {
    char found[NAME_SIZE];
    return address && peek_string(heap->memory, address, found, sizeof found) == 0 &&
           string_equal(found, expected);
}

bool object_is_a(const Heap *heap, uint64_t object, const char *type_name) {
    return c_string_is(heap, object_field(heap, object_type(heap, object), TYPE_NAME), type_name);
}

bool object_is_true(const Heap *heap, uint64_t boolean) {
    return object_int_field(heap, boolean, BOOLEAN_DIGIT) == 1;
}

typedef struct {
    uint64_t start, count;
    size_t width; /* of each, in bytes */
    bool is_ascii;
} Characters;

static bool find_characters(const Heap *heap, uint64_t string, Characters *characters) {
    const Python *python = heap->python;

    if (!string || object_type(heap, string) != python->string_type)
        return false;
    /* After the bits that say whether it is interned come three for the width, one for "compact",
     * which every exact str is, and one for "ASCII". */
    unsigned state = (unsigned)object_int_field(heap, string, STRING_STATE);
    state >>= python->header_growth ? 8 : 2;
    characters->width = state & 7;
    characters->is_ascii = state >> 4 & 1;
    characters->count = object_field(heap, string, OBJECT_LENGTH);
    characters->start = string + python->header_growth;
    if (python->layout.minor < 12)
        characters->start += characters->is_ascii ? 48 : 72;
    else
        characters->start += characters->is_ascii ? 40 : 56;
    return (state >> 3 & 1) &&
           (characters->width == 1 || characters->width == 2 || characters->width == 4);
}

bool object_add_string(const Heap *heap, uint64_t string, Text *text) {
    unsigned char raw[PATH_MAX * sizeof(uint32_t)];
    Characters characters;

    if (!find_characters(heap, string, &characters))
        return false;
    size_t size = MIN(characters.count, PATH_MAX) * characters.width;
    if (peek_bytes(heap->memory, characters.start, raw, size) < 0)
        return false;
    if (characters.is_ascii) {
        text_add_bytes(text, raw, size);
        return true;
    }
    for (size_t at = 0; at < size; at += characters.width) {
        uint32_t character = 0;
        memcpy(&character, raw + at, characters.width);
        /* This is how Python keeps a byte of a file's name that is not UTF-8. */
        if (character >= 0xdc80 && character <= 0xdcff)
            text_add_bytes(text, &raw[at], 1);
        else
            utf8_encode(text, character);
    }
    return true;
}

static bool string_is(const Heap *heap, uint64_t string, const char *expected) {
    Characters characters;

    return find_characters(heap, string, &characters) && characters.is_ascii &&
           characters.count == strlen(expected) && c_string_is(heap, characters.start, expected);
}

bool object_add_bytes(const Heap *heap, uint64_t bytes, size_t limit, Text *text) {
    uint64_t length = object_field(heap, bytes, OBJECT_LENGTH);

    if (!bytes || length > limit)
        return false;
    AUTO_FREE char *copy = must_have(malloc(length + 1));
    uint64_t start = bytes + heap->python->header_growth + BYTES_DATA;
    if (peek_bytes(heap->memory, start, copy, length) < 0)
        return false;
    text_add_bytes(text, copy, length);
    return true;
}

/* The entries of a PyDictKeysObject. Each ends with its key and its value. */
typedef struct {
    uint64_t start, count;
    size_t size;
} Entries;

/* They follow a header and a hash table, whose elements are as small as its size allows. */
static Entries find_entries(const Heap *heap, uint64_t keys) {
    struct {
        uint64_t references, size, look_up, usable, count;
    } old;
    struct {
        uint64_t references;
        uint8_t log2_size, log2_table_bytes, has_only_strings;
        uint64_t usable, count;
    } new;

    if (heap->python->layout.minor < 11) {
        if (peek_bytes(heap->memory, keys, &old, sizeof old) < 0)
            return (Entries){0};
        uint64_t table = old.size * (old.size <= 0xff ? 1 : old.size <= 0xffff ? 2 : 4);
        return (Entries){keys + sizeof old + table, old.count, 3 * WORD};
    }
    if (peek_bytes(heap->memory, keys, &new, sizeof new) < 0 || new.log2_table_bytes >= 32)
        return (Entries){0};
    return (Entries){keys + sizeof new + (UINT64_C(1) << new.log2_table_bytes), new.count,
                     (new.has_only_strings ? 2 : 3) * WORD};
}

/* `values` is an array in the order of the keys, or 0 if the entries hold the values. From 3.13 it
 * starts with a word whose first byte is its capacity. */
static uint64_t look_up(const Heap *heap, uint64_t keys, uint64_t values, const char *name) {
    Entries entries = keys ? find_entries(heap, keys) : (Entries){0};

    if (values && heap->python->layout.minor >= 13) {
        entries.count = MIN(entries.count, peek_word(heap->memory, values) & 0xff);
        values += WORD;
    }
    for (uint64_t i = 0; i < entries.count && i < KEYS_MAX; i++) {
        uint64_t end = entries.start + (i + 1) * entries.size;
        if (string_is(heap, peek_word(heap->memory, end - 2 * WORD), name))
            return peek_word(heap->memory, values ? values + i * WORD : end - WORD);
    }
    return 0;
}

uint64_t object_item(const Heap *heap, uint64_t dict, const char *name) {
    return look_up(heap, object_field(heap, dict, DICT_KEYS), object_field(heap, dict, DICT_VALUES),
                   name);
}

/* Up to 3.12 the words before the object point to its dict or its values. From 3.13 the values
 * follow the object, and a dict, once there is one, knows where they are. */
static uint64_t managed_attribute(const Heap *heap, uint64_t object, uint64_t type,
                                  const char *name) {
    const Python *python = heap->python;
    uint64_t dict = peek_word(heap->memory, object - (python->header_growth ? 1 : 3) * WORD);
    uint64_t values = 0;

    if (python->layout.minor == 11)
        values = peek_word(heap->memory, object - 4 * WORD);
    else if (python->layout.minor == 12)
        values = dict & 1 ? dict + 1 : 0;
    else if (!dict && (object_field(heap, type, TYPE_FLAGS) & FLAG_INLINE_VALUES))
        values = object + object_field(heap, type, TYPE_INSTANCE_SIZE);

    if (!values)
        return object_item(heap, dict, name);
    return look_up(heap, object_field(heap, type, python->layout.type.shared_keys), values, name);
}

/* Where an instance has that one of the __slots__ of its class or a base; or 0. */
static uint64_t find_slot(const Heap *heap, uint64_t type, const char *name) {
    struct {
        uint64_t name, kind, offset, flags, doc;
    } member;

    for (int depth = 0; depth < BASES_MAX; depth++, type = object_field(heap, type, TYPE_BASE)) {
        if (!(object_field(heap, type, TYPE_FLAGS) & FLAG_HEAP_TYPE))
            break;
        uint64_t members = object_field(heap, type, TYPE_MEMBERS);
        for (size_t i = 0; members && i < SLOTS_MAX; i++) {
            if (peek_bytes(heap->memory, members + i * sizeof member, &member, sizeof member) < 0 ||
                !member.name)
                break;
            if (c_string_is(heap, member.name, name))
                return member.offset;
        }
    }
    return 0;
}

uint64_t object_attribute(const Heap *heap, uint64_t object, const char *name) {
    uint64_t type = object_type(heap, object), slot = find_slot(heap, type, name);

    if (slot)
        return peek_word(heap->memory, object + slot);
    if (heap->python->layout.minor >= 11 &&
        (object_field(heap, type, TYPE_FLAGS) & FLAG_MANAGED_DICT))
        return managed_attribute(heap, object, type, name);
    uint64_t offset = object_field(heap, type, TYPE_DICT_OFFSET);
    return (int64_t)offset > 0 ? object_item(heap, peek_word(heap->memory, object + offset), name)
                               : 0;
}

bool object_add_class_name(const Heap *heap, uint64_t type, Text *text) {
    uint64_t module = object_item(heap, object_field(heap, type, TYPE_DICT), "__module__");

    if (!(object_field(heap, type, TYPE_FLAGS) & FLAG_HEAP_TYPE) ||
        !object_add_string(heap, module, text))
        return false;
    text_add(text, ".");
    return object_add_string(
        heap, object_field(heap, type, heap->python->layout.type.qualified_name), text);
}
