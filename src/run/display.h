/* --display: an Xvfb among the run's processes, so that every ending of the run ends it.
 *
 * It listens on an abstract socket alone and takes no lock file, so even KILL leaves nothing in
 * /tmp, and with a private network it cannot clobber the socket file of the host's display. */
#pragma once

#include "src/run/run.h"

/* For the authority. Even servers with a network each need different numbers, because they name
 * their keymap files by them. */
int display_reserve(Run *run, Error *error);

/* For the launcher. Returns once the server accepts clients, with DISPLAY and XAUTHORITY set. */
int display_start(Run *run, Error *error);

/* Puts the tail of its log in the Outcome. */
void display_read_log(Run *run);
