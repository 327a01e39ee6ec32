/* Where each recorded directory is, now that the run is over. */
#pragma once

#include "src/blame/records.h"

typedef struct {
    const Directory *directory;
    char *path;       /* NULL if it is gone, or only the payload could see it */
    bool is_searched; /* the directories that were moved into it have been walked */
    bool is_compared; /* for the user of the survey */
} Site;

/* Is told of a directory that may hide something: it cannot be entered, or its path is too long. */
typedef void (*DoubtVisitor)(const char *path, int failure, void *context);

typedef struct {
    Site *sites;
    size_t count;
} Survey;

Survey survey_make(const Records *records, DoubtVisitor doubt, void *context);

/* NULL for a directory without records. */
Site *survey_find(const Survey *survey, FileId id);

/* Opens the directory with that id and path for file_state_at, which may be QUEUE_DIRECTORY. */
int directory_open(FileId id, const char *path, int *dir);

void survey_free(Survey *survey);
