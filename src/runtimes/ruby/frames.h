/* Reading the stack of a Ruby thread from outside, for a hang and for a call that no agent has
 * announced. */
#pragma once

#include "src/runtimes/program.h"

/* What differs between versions. */
typedef struct RubyLayout RubyLayout;

/* NULL if the program is of a version that is not known, or is not loaded yet. */
const RubyLayout *ruby_find_layout(const Program *program);

/* A method or a block that is written in Ruby. */
typedef struct {
    char path[PATH_MAX]; /* "" for code that came from no file */
    char method[128];    /* for a block, the one that it is in */
    unsigned line;       /* 0 if it is not known */
} RubyFrame;

/* Visits the frames of a blocked or stopped thread, innermost first. */
void ruby_visit_frames(const RubyLayout *layout, const Program *program, const Thread *thread,
                       void (*visit)(const RubyFrame *frame, void *context), void *context);
