/* A config file that is locked for editing, and is replaced whole or not at all. */
#pragma once

#include <sys/stat.h>

#include "base/error.h"
#include "base/text.h"

typedef struct {
    char *path;
    int dir; /* locked */
    bool exists;
    struct stat status;
    Text access_list; /* as the kernel encodes it; empty if there is none */
} ConfigFile;

/* Locks the file `named`, or for NULL the repository's, and reads it. It need not exist. `file`
 * needs config_file_close either way. */
int config_file_open(ConfigFile *file, const char *named, Text *content, Error *error);

int config_file_replace(const ConfigFile *file, const Text *content, Error *error);
void config_file_close(ConfigFile *file);
