/* The first lines of doctor's output, in the words of someone who wants to use an option. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/quantity.h"
#include "src/doctor/output.h"
#include "src/runtimes/runtime.h"

#define DELEGATE_COMMAND                                                                           \
    "printf '[Service]\\nDelegate=cpu memory pids\\n' | sudo install -Dm644 /dev/stdin "           \
    "/etc/systemd/system/user@.service.d/delegate.conf"

/* By the names in Host.wanted. */
static const struct {
    const char *wanted, *words;
} subjects[] = {
    {"run", "running a suite"},
    {"scope", "a systemd scope"},
    {"cgroup", "a cgroup"},
    {"tmpfs", "a tmpfs as TMPDIR"},
    {"blame", "--blame"},
    {"isolate", "--isolate"},
    {"private-net", "--private net"},
    {"landlock", "--confine"},
    {"landlock-abi-3", "some of --confine"},
    {"unreadable-base", "hiding other runs' files with --confine"},
    {"memory", "--memory"},
    {"pids", "--pids"},
    {"cpu", "--cpus"},
    {"user", "--user"},
};

static const char *words_for(const char *wanted) {
    for (size_t i = 0; i < COUNT_OF(subjects); i++)
        if (string_equal(subjects[i].wanted, wanted))
            return subjects[i].words;
    return wanted;
}

static bool is_controller(const char *wanted) {
    for (Feature feature = 0; feature < FEATURE_COUNT; feature++)
        if (string_equal(feature_names[feature], wanted))
            return NEEDS_CONTROLLER >> feature & 1;
    return false;
}

static const char *why_missing(const Host *host, const char *wanted) {
    for (size_t i = 0; i < host->wanted.count; i++)
        if (string_equal(host->wanted.items[i], wanted))
            return host->why.items[i];
    return NULL;
}

/* The test of sd_booted(3). */
static bool has_systemd(void) {
    return access("/run/systemd/system", F_OK) == 0;
}

/* /proc/cgroups gives each controller the number of its hierarchy, which is 0 for v2. */
static bool is_in_cgroup_v1(const char *controller) {
    AUTO_TEXT Text table = {0};
    uint64_t hierarchy;

    return file_read_at(AT_FDCWD, "/proc/cgroups", 4096, &table) == 0 &&
           parse_keyed_number(text_string(&table), controller, &hierarchy) && hierarchy != 0;
}

/* "CAUSE; REMEDY". For a limit, a run can only name what its own cgroup lacks, while the step that
 * helps depends on the whole host. */
static const char *explain(const Host *host, size_t index) {
    const char *wanted = host->wanted.items[index], *no_scope = why_missing(host, "scope");

    if (!is_controller(wanted))
        return host->why.items[index];
    if (is_in_cgroup_v1(wanted))
        return "the host keeps its controllers in cgroup v1; boot it with "
               "systemd.unified_cgroup_hierarchy=1 or cgroup_no_v1=all";
    if (no_scope && has_systemd())
        return no_scope;
    if (host->containment == CONTAINMENT_SCOPE && host->uid != 0)
        return "systemd does not give users the controller; run `" DELEGATE_COMMAND "`, and reboot";
    return why_missing(host, "cgroup") ? why_missing(host, "cgroup") : host->why.items[index];
}

/* Nobody needs to be told to install systemd. */
static bool is_worth_mending(const Host *host, size_t index) {
    return !string_equal(host->wanted.items[index], "scope") || has_systemd();
}

static void add_explanation(const char *why, Text *out) {
    const char *remedy = strstr(why, "; ");
    AUTO_FREE char *cause = must_have(strndup(why, remedy ? (size_t)(remedy - why) : strlen(why)));

    text_add(out, "\n  why: ");
    escape_line(out, cause);
    text_add(out, remedy ? "\n  fix: " : "");
    escape_line(out, remedy ? remedy + 2 : "");
    text_add(out, "\n");
}

/* All that has one cause is named together. */
static void add_missing(const Host *host, Text *out) {
    Strings told = {0};

    for (size_t i = 0; i < host->wanted.count; i++) {
        const char *why = explain(host, i), *before = "Does not work: ";
        if (!is_worth_mending(host, i) || strings_contain(&told, why))
            continue;
        strings_add(&told, why);
        for (size_t same = i; same < host->wanted.count; same++)
            if (string_equal(explain(host, same), why)) {
                text_format(out, "%s%s", before, words_for(host->wanted.items[same]));
                before = ", ";
            }
        add_explanation(why, out);
    }
    strings_free(&told);
}

static void add_working(const Host *host, Text *out) {
    static const char *const holders[] = {
        [CONTAINMENT_SCOPE] = "in a systemd scope",
        [CONTAINMENT_CGROUP] = "in a cgroup",
        [CONTAINMENT_SUBREAPER] = "as a subreaper",
    };
    const char *before = "Works: ";

    if (!host->present[FEATURE_RUN])
        return;
    text_format(out, "Works: finding and ending leaked processes, %s\n",
                holders[host->containment]);
    text_format(out, "Works: finding and removing leaked files, %s\n",
                host->scratch == SCRATCH_TMPFS ? "on a tmpfs" : "in a plain directory");
    for (Feature feature = 0; feature < FEATURE_COUNT; feature++) {
        const char *words = words_for(feature_names[feature]);
        if (host->present[feature] && string_after(words, "--")) {
            text_format(out, "%s%s", before, words);
            before = ", ";
        }
    }
    text_add(out, before[0] == ',' ? "\n" : "");
}

static void add_runtimes(const Host *host, Text *out) {
    if (!host->present[FEATURE_BLAME])
        return;
    text_add(out, "Names tests in: scripts");
    for (size_t i = 0; runtimes[i]; i++)
        text_format(out, ", %s", runtimes[i]->name);
    text_add(out, "\n");
}

static void add_details(const Host *host, Text *out) {
    text_format(out, "\n%-*s%s\n", OUTPUT_LABEL_WIDTH, "containment",
                host->containment ? containment_names[host->containment] : "none");
    text_format(out, "%-*s%s\n", OUTPUT_LABEL_WIDTH, "scratch",
                host->scratch ? scratch_names[host->scratch] : "none");
    if (host->landlock_abi)
        text_format(out, "%-*sABI %d\n", OUTPUT_LABEL_WIDTH, "landlock", host->landlock_abi);
    for (size_t i = 0; host->present[FEATURE_BLAME] && runtimes[i]; i++)
        text_format(out, "%-*s%s, %s\n", OUTPUT_LABEL_WIDTH, "runtime", runtimes[i]->name,
                    runtimes[i]->versions);
    for (size_t i = 0; i < host->wanted.count; i++) {
        text_format(out, "no %-*s ", OUTPUT_LABEL_WIDTH - 4, host->wanted.items[i]);
        escape_line(out, host->why.items[i]);
        text_add(out, "\n");
    }
}

void output_host(const Host *host, bool verbose, Text *out) {
    text_add(out, "nsrun " NSRUN_VERSION " on Linux ");
    escape_line(out, host->system.release);
    text_format(out, ", as uid %u\n", host->uid);
    add_working(host, out);
    add_missing(host, out);
    add_runtimes(host, out);
    if (verbose)
        add_details(host, out);
    text_add(out, "\n");
}
