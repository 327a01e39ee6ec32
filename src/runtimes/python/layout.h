/* Where one build of CPython keeps what is read here. The numbers are offsets in its structures,
 * and are the same on x86-64 and arm64. */
#pragma once

#include "src/runtimes/runtime.h"

typedef struct {
    unsigned minor; /* the 11 of 3.11 */

    /* These lead from _PyRuntime to each PyThreadState. */
    size_t first_interpreter, next_interpreter, first_thread;
    struct {
        size_t pthread, frame;
    } thread;
    struct {
        size_t previous, code, globals, instruction, owner, locals;
    } frame;
    struct {
        size_t flags, first_line, file, name, lines, instructions;
    } code;
    struct {
        size_t qualified_name, shared_keys;
    } type;
    size_t function_name;
} Layout;

/* The offsets that all versions have in common. */
enum {
    OBJECT_TYPE = 8,
    OBJECT_LENGTH = 16,
    CELL_CONTENT = 16,
    BOOLEAN_DIGIT = 24,
    BYTES_DATA = 32,
    STRING_STATE = 32,
    DICT_KEYS = 32,
    DICT_VALUES = 40,
    TYPE_NAME = 24,
    TYPE_INSTANCE_SIZE = 32,
    TYPE_FLAGS = 168,
    TYPE_MEMBERS = 240,
    TYPE_BASE = 256,
    TYPE_DICT = 264,
    TYPE_DICT_OFFSET = 288,
};

/* The interpreter in one process. */
typedef struct {
    Layout layout;
    /* A free-threaded build has a longer header in every object. This many bytes must then be added
     * to each offset in an object, which a frame is not. */
    size_t header_growth;
    uint64_t runtime, code_type, string_type; /* _PyRuntime, PyCode_Type and PyUnicode_Type */
    size_t id_in_pthread; /* where the C library keeps the kernel's number for a thread */
} Python;

#define PYTHON_VERSIONS "3.9 to 3.15"

Recognition python_identify(const Program *program, Python *python, Error *why);
