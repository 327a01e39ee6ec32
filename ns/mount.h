/* Mounts in a new mount namespace. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* 0 is the kernel's default. */
typedef struct {
    uint64_t bytes, inodes;
} TmpfsLimits;

/* Comes first: from here on the host's mounts still arrive, but none of ours leaves. */
int mount_stop_propagation(Error *error);

/* Each returns a descriptor of the new file system's root. */
int mount_scratch(const char *target, TmpfsLimits limits, Error *error);
int mount_shared_tmpfs(const char *target, TmpfsLimits limits, Error *error);

/* On /dev/mqueue. Where that is missing, `spare_dir` is borrowed for a moment. */
int mount_message_queues(const char *spare_dir, Error *error);

int mount_proc(Error *error);

/* Shows the open file or directory `source` at `target`, which is created. */
int mount_bind(int source, const char *target, Error *error);

/* With all that is beneath it but the directory `spared`. Both paths are canonical. */
int mount_read_only(const char *path, const char *spared, Error *error);
