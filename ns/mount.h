/* Mounts in a new mount namespace. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/text.h"
#include "ns/account.h"

typedef struct {
    uint64_t bytes, inodes; /* 0 is the kernel's default */
    mode_t mode;            /* of its root */
    const Account *owner;   /* of its root; NULL for the caller */
} Tmpfs;

/* Comes first: from here on the host's mounts still arrive, but none of ours leaves. */
int mount_stop_propagation(Error *error);

/* Returns a descriptor of the new file system's root. */
int mount_tmpfs(const char *target, Tmpfs tmpfs, Error *error);

/* The same, on /dev/mqueue. Where that is missing, `spare_dir` is borrowed for a moment. */
int mount_message_queues(const char *spare_dir, Error *error);

int mount_proc(Error *error);

/* Shows the open file or directory `source` at `target`, which is created. */
int mount_bind(int source, const char *target, Error *error);

/* Shows a file with that content in place of the file `target`. `spare_dir` is borrowed for a
 * moment. */
int mount_text(const Text *content, const char *target, const char *spare_dir, Error *error);
