/* Python's objects, read from outside. Each is given by its address. 0 stands for one that could
 * not be read, and may be passed on: it has no fields, no attributes and no text. */
#pragma once

#include "src/runtimes/python/layout.h"

typedef struct {
    const Python *python;
    Peek *memory;
} Heap;

/* The word or the int at that offset, as a build with a GIL has it; or 0. */
uint64_t object_field(const Heap *heap, uint64_t object, size_t offset);
int object_int_field(const Heap *heap, uint64_t object, size_t offset);

uint64_t object_type(const Heap *heap, uint64_t object);

/* Whether its type has that name in C, such as "cell". */
bool object_is_a(const Heap *heap, uint64_t object, const char *type_name);

bool object_is_true(const Heap *heap, uint64_t boolean);

/* Adds a str as UTF-8, cut after PATH_MAX characters. Returns false for anything else. */
bool object_add_string(const Heap *heap, uint64_t string, Text *text);

/* Adds the contents of a bytes object, unless it has more than `limit`. */
bool object_add_bytes(const Heap *heap, uint64_t bytes, size_t limit, Text *text);

/* One that is stored in the instance itself, in a slot or its __dict__. `name` is ASCII. */
uint64_t object_attribute(const Heap *heap, uint64_t object, const char *name);

/* The value that a dict has for that ASCII key. */
uint64_t object_item(const Heap *heap, uint64_t dict, const char *name);

/* Adds MODULE.QUALIFIED_NAME of a class that was defined in Python. */
bool object_add_class_name(const Heap *heap, uint64_t type, Text *text);
