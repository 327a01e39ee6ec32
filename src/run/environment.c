#include "src/run/environment.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "ns/xsocket.h"

const char *environment_runtime_dir(const Options *options, const Account *account) {
    const char *path = environment_get(options, "XDG_RUNTIME_DIR");
    struct stat status;

    if (!path || !account || environment_assigned(options, "XDG_RUNTIME_DIR"))
        return path;
    return stat(path, &status) == 0 && status.st_uid == account->uid ? path : NULL;
}

static void add_x_socket(const char *display, Strings *paths) {
    const char *local = string_after(display, "unix:");
    const char *number = local ? local : string_after(display, ":");
    if (!number)
        return;
    AUTO_FREE char *path = string_format(XSOCKET_PREFIX "%.*s", (int)strcspn(number, "."), number);
    strings_add(paths, path);
}

static void add_jobserver(const char *flags, Strings *paths) {
    static const char flag[] = "--jobserver-auth=fifo:";
    for (const char *at = flags; (at = strstr(at, flag));) {
        at += strlen(flag);
        AUTO_FREE char *path = must_have(strndup(at, strcspn(at, " ")));
        strings_add(paths, path);
    }
}

void environment_named_paths(const Options *options, bool own_display, Strings *read,
                             Strings *written) {
    AUTO_FREE char *command =
        path_find_command(options->payload[0], environment_get(options, "PATH"));
    const char *value;

    if (command)
        strings_add(read, command);
    if (!own_display && (value = environment_get(options, "XAUTHORITY")))
        strings_add(read, value);
    if ((value = environment_get(options, "SSH_AUTH_SOCK")))
        strings_add(written, value);
    if (!own_display && (value = environment_get(options, "DISPLAY")))
        add_x_socket(value, written);
    if ((value = environment_get(options, "MAKEFLAGS")))
        add_jobserver(value, written);
}

void environment_list_names(Strings *names) {
    for (char **entry = environ; entry && *entry; entry++) {
        AUTO_FREE char *name = must_have(strndup(*entry, strcspn(*entry, "=")));
        strings_add(names, name);
    }
}
