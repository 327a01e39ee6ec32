#include "src/runtimes/agents/entry.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "src/runtimes/agents/agent.h"

#define STRINGS_MAX 65536
#define COMMAND_SIZE_MAX ((size_t)8 << 20)
#define ENTRY_SIZE_MAX 1024

/* In /proc/PID/stat, counted from the field after the name. */
#define STACK_START_FIELD 26

/* One variable on the stack of a new process. */
typedef struct {
    uint64_t slot; /* the address of the pointer to it; 0 if there is no such variable */
    uintptr_t address;
    char entry[ENTRY_SIZE_MAX]; /* NAME=VALUE, which may be cut short */
} Variable;

/* The kernel leaves the count of the arguments there, then pointers to them and a NULL, and then
 * the same for the environment. */
static uint64_t find_stack_start(const Program *program) {
    AUTO_TEXT Text status = {0};

    if (file_read_at(program->dir, "stat", 4096, &status) < 0)
        return 0;
    const char *at = strrchr(text_string(&status), ')');
    for (int field = 0; at && field < STACK_START_FIELD; field++)
        at = strchr(at + 1, ' ');
    return at ? strtoull(at, NULL, 10) : 0;
}

static uint64_t find_environment(const Program *program) {
    uint64_t start = find_stack_start(program);
    uintptr_t count;

    if (peek_bytes(program->memory, start, &count, sizeof count) < 0 || count > STRINGS_MAX)
        return 0;
    return start + (count + 2) * sizeof count;
}

typedef enum {
    EXACT_NAME,
    WITH_ANY_PREFIX,
} Naming;

static bool is_named(const char *entry, const char *name, Naming naming) {
    size_t whole = strcspn(entry, "="), length = strlen(name);

    return entry[whole] == '=' && (naming == EXACT_NAME ? whole == length : whole > length) &&
           memcmp(entry + whole - length, name, length) == 0;
}

/* Finds the first of that name, as getenv does. Returns false if the list cannot be read. */
static bool find_variable(Peek *memory, uint64_t list, const char *name, Naming naming,
                          Variable *variable) {
    variable->slot = 0;
    for (size_t i = 0; i < STRINGS_MAX; i++) {
        uint64_t slot = list + i * sizeof variable->address;
        if (peek_bytes(memory, slot, &variable->address, sizeof variable->address) < 0)
            return false;
        if (!variable->address)
            return true;
        int r = peek_string(memory, variable->address, variable->entry, sizeof variable->entry);
        if (r < 0 && r != -ENAMETOOLONG)
            return false;
        if (is_named(variable->entry, name, naming)) {
            variable->slot = slot;
            return true;
        }
    }
    return false;
}

static bool find_spare(Peek *memory, uint64_t list, Variable *spare) {
    return find_variable(memory, list, AGENT_SPARE, EXACT_NAME, spare) &&
           (spare->slot || find_variable(memory, list, AGENT_SPARE, WITH_ANY_PREFIX, spare));
}

static const char *value_of(const Variable *variable) {
    return variable->slot ? strchr(variable->entry, '=') + 1 : NULL;
}

static const char *find_conflict(const Agent *agent, const Program *program, const char *options) {
    AUTO_TEXT Text command = {0};
    Strings arguments = {0};

    if (file_read_at(program->dir, "cmdline", COMMAND_SIZE_MAX, &command) < 0)
        return "arguments that cannot be read";
    for (size_t at = 0; at < command.length; at += strlen(command.data + at) + 1)
        strings_add(&arguments, command.data + at);
    const char *conflict = agent->find_conflict(program, &arguments, options);
    strings_free(&arguments);
    return conflict;
}

/* Both interpreters split their variable at blanks, and only Node.js knows quotes. */
static bool needs_quoting(const char *path) {
    for (; *path; path++)
        if (!isgraph((unsigned char)*path) || strchr("\"\\", *path))
            return true;
    return false;
}

/* The program may have another root directory, other mounts, or another user. Each step of the path
 * is therefore looked up from its own root. For another user it must be open to all. */
static bool can_read(const Program *program, const char *path) {
    AUTO_FREE char *inside = string_format("root%s", path);
    struct stat process, step;

    if (fstat(program->dir, &process) < 0 || faccessat(program->dir, inside, R_OK, AT_EACCESS) < 0)
        return false;
    if (process.st_uid == (uid_t)setfsuid((uid_t)-1))
        return true;
    for (char *end; (end = strrchr(inside, '/'));) {
        *end = '\0';
        if (fstatat(program->dir, inside, &step, 0) < 0 || !(step.st_mode & S_IXOTH))
            return false;
    }
    return true;
}

static bool holds(int memory, uint64_t address, const void *expected, size_t size) {
    char found[ENTRY_SIZE_MAX];
    return pread(memory, found, size, (off_t)address) == (ssize_t)size &&
           memcmp(found, expected, size) == 0;
}

/* Overwrites the spare's value with a NUL and `entry`, and makes `replaced` point to that.
 *
 * An open /proc/PID/mem stays with the program that ran when it was opened. So what is checked
 * through it is what is written to, even if the process has meanwhile become a setuid program. */
static int rewrite(const Program *program, const Variable *spare, const Variable *replaced,
                   const char *entry) {
    AUTO_CLOSE int memory = openat(program->dir, "mem", O_RDWR | O_CLOEXEC);
    uintptr_t value_at = spare->address + strcspn(spare->entry, "=") + 1, entry_at = value_at + 1;
    char value[ENTRY_SIZE_MAX] = "";
    size_t size = strlen(agent_spare_value());

    if (memory < 0)
        return negative_errno();
    if (!holds(memory, spare->address, spare->entry, strlen(spare->entry)) ||
        !holds(memory, replaced->slot, &replaced->address, sizeof replaced->address))
        return -ESRCH;
    format_into(value + 1, size, "%s", entry);
    if (pwrite(memory, value, size, (off_t)value_at) < 0 ||
        pwrite(memory, &entry_at, sizeof entry_at, (off_t)replaced->slot) < 0)
        return negative_errno();
    return 0;
}

static int enter(const Agent *agent, const Program *program, const char *root, Error *why) {
    AUTO_FREE char *path = path_join(root, agent->file);
    uint64_t list = find_environment(program);
    Variable spare, options;

    if (!list || !find_spare(program->memory, list, &spare) ||
        !find_variable(program->memory, list, agent->variable, EXACT_NAME, &options))
        return FAIL(why, EFAULT, "has an environment that cannot be read");
    const char *own = value_of(&options);
    if (own && strstr(own, path))
        return 0;
    if (!spare.slot || !string_equal(value_of(&spare), agent_spare_value()))
        return FAIL(why, ENOENT, "was started without the variable " AGENT_SPARE);
    const char *conflict = find_conflict(agent, program, own);
    if (conflict)
        return FAIL(why, EPERM, "was started with %s", conflict);
    if (needs_quoting(path))
        return FAIL(why, EINVAL, "cannot load nsrun's agent from a --base with such a name");
    if (!can_read(program, path))
        return FAIL(why, EACCES, "runs where it cannot read nsrun's agent in the run root");

    AUTO_FREE char *entry = string_format("%s=%s%s%s%s", agent->variable, agent->option, path,
                                          own ? " " : "", own ? own : "");
    if (strlen(entry) >= strlen(agent_spare_value()))
        return FAIL(why, E2BIG, "has no room for nsrun's agent in its long %s", agent->variable);
    int r = rewrite(program, &spare, own ? &options : &spare, entry);
    return r < 0 ? FAIL(why, r, "could not be given nsrun's agent: %m") : 0;
}

bool agent_enter(const Program *program, const char *root, bool is_sandboxed, Error *why) {
    Error cause;

    for (size_t i = 0; runtimes[i]; i++) {
        const Agent *agent = runtimes[i]->agent;
        if (!agent || !agent_suits(agent, program))
            continue;
        if (is_sandboxed)
            error_set(&cause, "runs under Landlock rules that may not let it read nsrun's agent");
        else if (enter(agent, program, root, &cause) == 0)
            return true;
        error_set(why, "%s %s", runtimes[i]->name, cause.text);
        return false;
    }
    return true;
}
