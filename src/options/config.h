/* The config file: where it is, and what its lines mean. */
#pragma once

#include "src/options/options.h"

#define CONFIG_NAME ".nsrun.conf"
#define CONFIG_SIZE_MAX ((size_t)1 << 20)

/* Looks from the working directory up to the repository's root; outside a repository, in the
 * working directory alone. Returns whether there is one. `*path`, which is allocated, is where it
 * is or else where a new one belongs. */
bool config_find(char **path);

/* Reads a whole file. One that was not `named` must be the caller's or root's or, for root,
 * belong to the owner of the working directory. */
int config_read(const char *path, bool named, Text *content, Error *error);

/* The same in two steps. */
int config_open(const char *path, bool named, Error *error);
int config_read_open(const char *path, int fd, bool named, Text *content, Error *error);

/* What a path in the config file at `config_path` stands for. Allocated. */
char *config_resolve_path(const char *value, const char *config_path);

/* Checks every line, whichever suite it is for, and adds the settings of [defaults] and then those
 * of `suite`, which may be NULL. It makes no system call. */
int config_parse(const char *path, const Text *content, const char *suite, Settings *settings,
                 Error *error);
