/* HotSpot describes its own data for debuggers, in tables that libjvm exports. This is the part of
 * that description which the runtime uses. */
#pragma once

#include "base/error.h"
#include "src/runtimes/program.h"

#define JDK_OLDEST 17
#define JDK_NEWEST 25

/* Each has the versions that must have it, and its name in the tables. */
// clang-format off
#define VM_FIELDS(F)                                                                               \
    F(VM_VERSION, 0, 99, "Abstract_VM_Version::_vm_major_version")                                 \
    F(VM_FLAGS, 17, 99, "JVMFlag::flags")                                                          \
    F(VM_FLAG_COUNT, 17, 99, "JVMFlag::numFlags")                                                  \
    F(FLAG_NAME, 17, 99, "JVMFlag::_name")                                                         \
    F(FLAG_ADDRESS, 17, 99, "JVMFlag::_addr")                                                      \
    F(VM_THREADS, 17, 99, "ThreadsSMRSupport::_java_thread_list")                                  \
    F(THREADS_COUNT, 17, 99, "ThreadsList::_length")                                               \
    F(THREADS_ITEMS, 17, 99, "ThreadsList::_threads")                                              \
    F(THREAD_OBJECT, 17, 99, "JavaThread::_threadObj")                                             \
    F(THREAD_ANCHOR, 17, 99, "JavaThread::_anchor")                                                \
    F(THREAD_STACK_TOP, 17, 99, "JavaThread::_stack_base")                                         \
    F(THREAD_STACK_SIZE, 17, 99, "JavaThread::_stack_size")                                        \
    F(ANCHOR_SP, 17, 99, "JavaFrameAnchor::_last_Java_sp")                                         \
    F(ANCHOR_FP, 17, 99, "JavaFrameAnchor::_last_Java_fp")                                         \
    F(ANCHOR_PC, 17, 99, "JavaFrameAnchor::_last_Java_pc")                                         \
    F(CALL_ANCHOR, 17, 99, "JavaCallWrapper::_anchor")                                             \
    F(VM_CALL_RETURN, 17, 99, "StubRoutines::_call_stub_return_address")                           \
    F(VM_INTERPRETER, 17, 99, "AbstractInterpreter::_code")                                        \
    F(INTERPRETER_START, 17, 99, "StubQueue::_stub_buffer")                                        \
    F(INTERPRETER_SIZE, 17, 99, "StubQueue::_buffer_limit")                                        \
    F(VM_CODE_HEAPS, 17, 99, "CodeCache::_heaps")                                                  \
    F(LIST_COUNT, 17, 99, "GrowableArrayBase::_len")                                               \
    F(LIST_ITEMS, 17, 99, "GrowableArray<int>::_data")                                             \
    F(CODE_HEAP_MEMORY, 17, 99, "CodeHeap::_memory")                                               \
    F(CODE_HEAP_MAP, 17, 99, "CodeHeap::_segmap")                                                  \
    F(CODE_HEAP_SHIFT, 17, 99, "CodeHeap::_log2_segment_size")                                     \
    F(SPACE_START, 17, 99, "VirtualSpace::_low_boundary")                                          \
    F(SPACE_END, 17, 99, "VirtualSpace::_high_boundary")                                           \
    F(BLOB_NAME, 17, 99, "CodeBlob::_name")                                                        \
    F(BLOB_SIZE, 17, 99, "CodeBlob::_size")                                                        \
    F(BLOB_FRAME_WORDS, 17, 99, "CodeBlob::_frame_size")                                           \
    F(BLOB_CODE, 17, 22, "CodeBlob::_code_begin")                                                  \
    F(BLOB_CODE_OFFSET, 23, 99, "CodeBlob::_code_offset")                                          \
    F(BLOB_DATA_OFFSET, 23, 99, "CodeBlob::_data_offset")                                          \
    F(BLOB_MUTABLE_DATA, 25, 99, "CodeBlob::_mutable_data")                                        \
    F(BLOB_RELOCATION_SIZE, 25, 99, "CodeBlob::_relocation_size")                                  \
    F(COMPILED_ORIGINAL_PC, 17, 99, "nmethod::_orig_pc_offset")                                    \
    F(COMPILED_POINTS_OFFSET, 17, 99, "nmethod::_scopes_pcs_offset")                               \
    F(COMPILED_POINTS_END, 17, 22, "nmethod::_dependencies_offset")                                \
    F(COMPILED_SCOPES, 17, 22, "CompiledMethod::_scopes_data_begin")                               \
    F(COMPILED_SCOPES_OFFSET, 23, 99, "nmethod::_scopes_data_offset")                              \
    F(COMPILED_IMMUTABLE_DATA, 23, 99, "nmethod::_immutable_data")                                 \
    F(COMPILED_METHODS_OFFSET, 17, 24, "nmethod::_metadata_offset")                                \
    F(POINT_PC_OFFSET, 17, 99, "PcDesc::_pc_offset")                                               \
    F(POINT_SCOPE, 17, 99, "PcDesc::_scope_decode_offset")                                         \
    F(METHOD_BODY, 17, 99, "Method::_constMethod")                                                 \
    F(BODY_CONSTANTS, 17, 99, "ConstMethod::_constants")                                           \
    F(BODY_FLAGS, 17, 99, "ConstMethod::_flags")                                                   \
    F(BODY_CODE_SIZE, 17, 99, "ConstMethod::_code_size")                                           \
    F(BODY_NAME, 17, 99, "ConstMethod::_name_index")                                               \
    F(CONSTANTS_CLASS, 17, 99, "ConstantPool::_pool_holder")                                       \
    F(CONSTANTS_SOURCE_FILE, 17, 99, "ConstantPool::_source_file_name_index")                      \
    F(CLASS_NAME, 17, 99, "Klass::_name")                                                          \
    F(CLASS_PARENT, 17, 99, "Klass::_super")                                                       \
    F(CLASS_FIRST_CHILD, 17, 99, "Klass::_subklass")                                               \
    F(CLASS_CONSTANTS, 17, 99, "InstanceKlass::_constants")                                        \
    F(CLASS_FIELD_TABLE, 17, 20, "InstanceKlass::_fields")                                         \
    F(CLASS_FIELD_COUNT, 17, 20, "InstanceKlass::_java_fields_count")                              \
    F(CLASS_FIELD_STREAM, 21, 99, "InstanceKlass::_fieldinfo_stream")                              \
    F(SYMBOL_LENGTH, 17, 99, "Symbol::_length")                                                    \
    F(SYMBOL_TEXT, 17, 99, "Symbol::_body")                                                        \
    F(VM_OBJECT_BASE, 17, 99, "CompressedOops::_base")                                             \
    F(VM_OBJECT_SHIFT, 17, 99, "CompressedOops::_shift")                                           \
    F(VM_CLASS_BASE, 17, 99, "CompressedKlassPointers::_base")                                     \
    F(VM_CLASS_SHIFT, 17, 99, "CompressedKlassPointers::_shift")
// clang-format on

#define VM_FIELD_CONSTANT(constant, oldest, newest, name) constant,
typedef enum {
    VM_FIELDS(VM_FIELD_CONSTANT) FIELD_COUNT
} VmField;

typedef enum {
    TYPE_FLAG,
    TYPE_CODE_BLOCK,
    TYPE_POINT,
    TYPE_BODY,
    TYPE_CONSTANTS,
    TYPE_COUNT
} VmType;

typedef struct {
    unsigned version;
    struct {
        uint64_t offset; /* of a variable whose constant starts with VM_, its address */
        uint8_t size;    /* 0 if this version lacks it */
    } fields[FIELD_COUNT];
    uint32_t sizes[TYPE_COUNT];
} VmLayout;

/* Returns -EAGAIN, and leaves `why` alone, until libjvm is loaded and has started. */
int vm_layout_read(const Program *program, VmLayout *layout, Error *why);
