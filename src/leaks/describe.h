/* What a leaked file is, how large, how old, and what it holds. What cannot be read stays unknown:
 * the file is a leak all the same. */
#pragma once

#include "base/fd.h"
#include "src/leaks/collector.h"
#include "src/leaks/sysv.h"

typedef struct {
    FileId *items;
    size_t count;
} FileIds;

typedef struct {
    const Places *places;
    Usec started;        /* by the wall clock */
    const FileIds *held; /* open in processes when they were sent KILL; sorted */
} LeakContext;

void file_ids_sort(FileIds *ids);

FileFacts describe_object(const LeakContext *context, Area area, const SysvObject *object);

/* Fills in the facts of a leak in one of the places. A System V object has them already. */
void describe_in_place(const LeakContext *context, Leak *leak, Effort *effort);

/* Fills in the size and the first names. Nothing in the directory is changed, not even a mode. */
void describe_foreign_directory(const char *path, FileFacts *facts, Effort *effort);
