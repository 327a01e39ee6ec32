/* Each pattern is as narrow as the tool's own naming, so that a test's fixture with a similar name
 * is still a leak. tests/blackbox/test_presets.py runs the tools. */
#include "src/toolchains/presets.h"

#include <stdlib.h>

#include "base/escape.h"
#include "base/path.h"

#define HEX4 "[0-9a-f][0-9a-f][0-9a-f][0-9a-f]"

static const char *const in_temporary_directories[] = {
    "pytest-of-*",
    "uv-" HEX4 HEX4 HEX4 HEX4 ".lock",
    "node-compile-cache",
    "jiti",
    "yarn--[0-9]*-0.[0-9]*",
    /* ChromeDriver kills the browser, which then cannot remove its socket. */
    "org.chromium.Chromium.?????\?/Singleton*",
    "com.google.Chrome.?????\?/Singleton*",
};

/* The JVM and X ignore TMPDIR, so these also turn up in the /tmp that everyone shares. */
static const char *const also_in_shared_tmp[] = {
    "hsperfdata_*",
    "gradle-worker-classpath[0-9]*txt",
    ".X11-unix",
};

static const char *const followed_by_uid[] = {
    "tsx-", "tsx-cache-", "v8-compile-cache-", "playwright-transform-cache-", "tmux-", "/tmp/tmux-",
};

/* clang-format off */
static const char *const in_home[] = {
    "~/.cache",
    /* Node */
    "~/.npm", "~/.yarn", "~/.bun", "~/.local/share/pnpm", "~/.local/state/pnpm",
    "~/.babel.[0-9]*.json",
    /* Python */
    "~/.local/share/virtualenv", "~/.local/share/uv", "~/.config/matplotlib",
    /* the JVM */
    "~/.m2", "~/.gradle", "~/.ivy2", "~/.sbt",
    /* Go, Rust, Ruby and C */
    "~/go/pkg", "~/.config/go/telemetry", "~/.cargo", "~/.rustup", "~/.bundle", "~/.gem",
    "~/.local/share/gem", "~/.ccache",
    /* Browsers. Firefox also makes a folder for downloads, which must stay empty. */
    "~/.config/chromium", "~/.config/chromium-headless", "~/.config/google-chrome", "~/.pki",
    "~/.local/share/pki", "~/.mozilla", "~/.config/mozilla", "~/Downloads/",
};
/* clang-format on */

static void add_taking(Strings *patterns, char *pattern) {
    strings_add(patterns, pattern);
    free(pattern);
}

/* Jest writes the uid in base 36. */
static void add_jest(uid_t uid, Strings *patterns) {
    char digits[8] = "", *at = digits + sizeof digits - 1;
    do
        *--at = "0123456789abcdefghijklmnopqrstuvwxyz"[uid % 36];
    while ((uid /= 36) > 0);
    add_taking(patterns, string_format("jest_%s", at));
}

static void add_moved_cache(Strings *patterns) {
    static const char *const gated[] = {"/tmp", "/var/tmp", "/dev/shm"};
    const char *cache = getenv("XDG_CACHE_HOME");
    AUTO_TEXT Text glob = {0};

    if (!cache || cache[0] != '/')
        return;
    escape_glob(&glob, cache);
    path_tidy(glob.data);
    /* As a pattern, /tmp would switch off the gate of a private /tmp. */
    for (size_t i = 0; i < COUNT_OF(gated); i++)
        if (path_beneath(gated[i], glob.data))
            return;
    strings_add(patterns, glob.data);
}

void presets_list(uid_t uid, Strings *patterns) {
    for (size_t i = 0; i < COUNT_OF(in_temporary_directories); i++)
        strings_add(patterns, in_temporary_directories[i]);
    for (size_t i = 0; i < COUNT_OF(also_in_shared_tmp); i++) {
        strings_add(patterns, also_in_shared_tmp[i]);
        add_taking(patterns, string_format("/tmp/%s", also_in_shared_tmp[i]));
    }
    for (size_t i = 0; i < COUNT_OF(followed_by_uid); i++)
        add_taking(patterns, string_format("%s%u", followed_by_uid[i], uid));
    add_jest(uid, patterns);
}

void presets_list_home(Strings *patterns) {
    for (size_t i = 0; i < COUNT_OF(in_home); i++)
        strings_add(patterns, in_home[i]);
    add_moved_cache(patterns);
}
