/* What the options come to on this host. Made once, before the first fork. */
#pragma once

#include "src/options/options.h"
#include "src/scratch/leaks.h"

typedef struct {
    bool display, runtime_dir;
    unsigned long namespaces;     /* CLONE_NEW... flags that isolation needs */
    char *directory;              /* the working directory, if isolation needs to know it */
    char *area_paths[AREA_COUNT]; /* of the private areas that are a tmpfs */
    Strings visible;              /* host paths shown inside those; none lies beneath another */
    Strings read_only;            /* canonical */
    Strings own;                  /* all that nsrun puts where the leak scan looks */
} Plan;

int plan_make(Plan *plan, const Options *options, const char *root, Error *error);
void plan_free(Plan *plan);

/* Whether the launcher stays as pid 1 of a PID namespace, and the payload is its child. */
bool plan_has_init(const Plan *plan);
