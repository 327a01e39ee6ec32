/* The toolchains. Each pattern is as narrow as the tool's own naming, so that a test's fixture with
 * a similar name is still a leak. A store lists its caches one by one wherever the same directory
 * also holds settings, credentials or installed programs.
 *
 * tests/blackbox/test_presets.py and test_toolchains_real.py run the tools. */
#include "base/memory.h"
#include "src/toolchains/toolchain.h"

#define HEX4 "[0-9a-f][0-9a-f][0-9a-f][0-9a-f]"
#define ALNUM2 "[0-9A-Za-z][0-9A-Za-z]"
#define BASE64_1 "[0-9A-Za-z+_]"
#define BASE64_7 BASE64_1 BASE64_1 BASE64_1 BASE64_1 BASE64_1 BASE64_1 BASE64_1

#define XDG_CONFIG "XDG_CONFIG_HOME", "~/.config"
#define XDG_DATA "XDG_DATA_HOME", "~/.local/share"
#define XDG_STATE "XDG_STATE_HOME", "~/.local/state"
#define ANYWHERE NULL, "/*"

#define GRADLE_PROGRAMS "gradle gradlew"
#define GRADLE_FILES "build.gradle build.gradle.kts settings.gradle settings.gradle.kts"
#define GRADLE_STATE "nsrun-gradle"
#define JAVA_TMPDIR "-Djava.io.tmpdir="

/* clang-format off */
const Toolchain toolchain_table[] = {
    {
        "the desktop",
        .temporary_files = ".X11-unix /tmp/.X11-unix tmux-{uid} /tmp/tmux-{uid}",
        .stores = {{"XDG_CACHE_HOME", "~/.cache"}},
    },
    {
        /* Reporters for it add to these files, which the runner makes before each step. */
        "GitHub Actions",
        .stores = {{"GITHUB_STEP_SUMMARY"}, {"GITHUB_OUTPUT"}},
    },
    {
        "browsers",
        /* ChromeDriver kills the browser, which then cannot remove its socket. */
        .temporary_files = "org.chromium.Chromium.?????\?/Singleton* "
                           "com.google.Chrome.?????\?/Singleton*",
        .stores = {
            {XDG_CONFIG, "chromium chromium-headless google-chrome mozilla"},
            {XDG_DATA, "pki"},
            /* Firefox makes a folder for downloads, which must stay empty. */
            {NULL, "~", ".pki .mozilla Downloads/"},
            {"PLAYWRIGHT_BROWSERS_PATH"},
            {"PUPPETEER_CACHE_DIR"},
        },
    },
    {
        "Python",
        .temporary_files = PYTEST_DIRECTORIES " uv-" HEX4 HEX4 HEX4 HEX4 ".lock",
        .stores = {
            {ANYWHERE, "__pycache__ .pytest_cache"},
            {XDG_DATA, "virtualenv uv/python"},
            {XDG_CONFIG, "matplotlib/"},
            {"MPLCONFIGDIR", NULL, "fontlist-v*.json"},
            {"UV_CACHE_DIR"},
            {"UV_PYTHON_INSTALL_DIR"},
            {"PIP_CACHE_DIR"},
            {"POETRY_CACHE_DIR"},
            {"MYPY_CACHE_DIR"},
            {"PYTHONPYCACHEPREFIX"},
        },
    },
    {
        "Node",
        .temporary_files = "node-compile-cache v8-compile-cache-{uid} jiti jest_{uid36} tsx-{uid} "
                           "tsx-cache-{uid} playwright-transform-cache-{uid}",
        .stores = {
            {"npm_config_cache", "~/.npm"},
            {"NPM_CONFIG_CACHE"},
            {"NODE_COMPILE_CACHE"},
            {"COREPACK_HOME"},
            {"DENO_DIR"},
            {NULL, "~", ".babel.[0-9]*.json"},
            {XDG_DATA, "vitest"},
        },
    },
    {
        "Yarn, pnpm and bun",
        .temporary_files = "yarn--[0-9]*-0.[0-9]* /tmp/pnpm-*-{uid} /tmp/bun-node-[0-9a-f]*",
        .stores = {
            {"YARN_GLOBAL_FOLDER", "~/.yarn/berry"},
            {"YARN_CACHE_FOLDER"},
            {NULL, "~/.yarn/bin"}, /* Yarn 1 makes it, empty, whenever it runs a script */
            {XDG_DATA, "yarn/berry pnpm/store pnpm/.tools"},
            {XDG_STATE, "pnpm"},
            {"PNPM_HOME", NULL, "store .tools"},
            {"npm_config_store_dir"},
            {"pnpm_config_store_dir"},
            {"BUN_INSTALL", "~/.bun", "install/cache"},
            {"BUN_INSTALL_CACHE_DIR"},
        },
    },
    {
        "Nx",
        .programs = "nx",
        .project_files = "nx.json",
        .temporary_files = "nx-native-file-cache-[0-9a-f]* /tmp/.nx/{uid}",
        .stores = {{"NX_CACHE_DIRECTORY"}, {"NX_WORKSPACE_DATA_DIRECTORY"}},
        .needs = {
            /* A daemon from before would run the plugins outside the run. */
            {"NX_DAEMON", "false"},
            {"NX_SKIP_NX_CACHE", "true", .skips_cache = true},
        },
        .harm_of_user_namespace = "takes / for another user's, and then finds no place for its "
                                  "sockets",
    },
    {
        "Turborepo",
        .programs = "turbo",
        .project_files = "turbo.json turbo.jsonc",
        .stores = {{XDG_CONFIG, "turborepo/telemetry.json"}, {"TURBO_CACHE_DIR"}},
        .needs = {{"TURBO_FORCE", "true", .skips_cache = true}},
        .passed_prefix = "TURBO_",
    },
    {
        "the JVM",
        .programs = "java mvn mvnw ant sbt " GRADLE_PROGRAMS,
        .project_files = "pom.xml build.xml build.sbt " GRADLE_FILES,
        /* HotSpot itself keeps using /tmp. */
        .temporary_files = "hsperfdata_* /tmp/hsperfdata_* .sbt .sbt" HEX4 "*",
        .stores = {
            {"MAVEN_USER_HOME", "~/.m2", "repository wrapper"},
            {NULL, "~/.ivy2", "cache jars .sbt.ivy.lock"},
            {NULL, "~/.sbt", "boot launchers preloaded [12].0/zinc [12].0/staging [12].0/server "
                             "[12].0/java9-rt-ext-*"},
            {"COURSIER_CACHE"},
        },
        .needs = {
            /* The JVM ignores TMPDIR. Each of the variables that give it options makes it print
             * "Picked up", and only this one reaches every JVM, also one that a build tool forks. */
            {"JAVA_TOOL_OPTIONS", JAVA_TMPDIR "{tmpdir}", JOIN_AFTER},
            /* These two are read later. */
            {"JDK_JAVA_OPTIONS", JAVA_TMPDIR "{tmpdir}", JOIN_AFTER, .only_against = JAVA_TMPDIR},
            {"_JAVA_OPTIONS", JAVA_TMPDIR "{tmpdir}", JOIN_AFTER, .only_against = JAVA_TMPDIR},
        },
    },
    {
        "Gradle",
        .programs = GRADLE_PROGRAMS,
        .project_files = GRADLE_FILES,
        .temporary_files = "gradle-worker-classpath[0-9]*txt /tmp/gradle-worker-classpath[0-9]*txt",
        .stores = {
            {"GRADLE_USER_HOME", "~/.gradle",
             ".tmp caches daemon jdks kotlin-profile native notifications workers wrapper"},
            {XDG_DATA, "kotlin/daemon"},
        },
        .vague_files = GRADLE_STATE " kotlin-daemon.*.log* kotlin-compiler-*.alive",
        .daemons = "*?org.gradle.launcher.daemon.bootstrap.GradleDaemon?* "
                   "*?org.jetbrains.kotlin.daemon.KotlinCompileDaemon?*",
        .needs = {
            /* With a registry of its own, even `gradle --daemon` finds no daemon from before. */
            {"GRADLE_OPTS",
             "-Dorg.gradle.daemon=false -Dorg.gradle.daemon.registry.base={tmpdir}/" GRADLE_STATE,
             JOIN_AFTER},
            /* With no record of earlier builds, no test counts as up to date. */
            {"GRADLE_OPTS",
             "-Dorg.gradle.caching=false "
             "-Dorg.gradle.projectcachedir={tmpdir}/" GRADLE_STATE "/project",
             JOIN_AFTER, .skips_cache = true},
        },
    },
    {
        "Go",
        .programs = "go gotestsum",
        .project_files = "go.mod go.work",
        .stores = {
            {"GOPATH", "~/go", "pkg/mod pkg/sumdb"},
            {"GOMODCACHE"},
            {"GOCACHE"},
            {XDG_CONFIG, "go/telemetry"},
        },
        /* A new TMPDIR is not enough to miss the cache: Go does not notice that a program which a
         * test started has read the variable. Commands that have no -count ignore the flag. */
        .needs = {{"GOFLAGS", "-count=1", JOIN_BEFORE, .skips_cache = true,
                   .file_variable = "GOENV", .file = "go/env"}},
    },
    {
        ".NET",
        .programs = "dotnet",
        .project_files = "*.sln *.slnx *.csproj *.fsproj *.vbproj Directory.Build.props",
        /* A runtime that is killed, as the compiler server is at the end, leaves its pipes. */
        .temporary_files = "NuGetScratch* MSBuildTemp* clr-debug-pipe-[0-9]*-[0-9]*-in "
                           "clr-debug-pipe-[0-9]*-[0-9]*-out dotnet-diagnostic-[0-9]*-[0-9]*-socket "
                           "/tmp/.dotnet",
        .stores = {
            {"DOTNET_CLI_HOME", "~",
             ".dotnet/*[sS]entinel* .dotnet/*.dotnetUserLevelCache .dotnet/.workloadAdvertising* "
             ".dotnet/TelemetryStorageService .dotnet/corefx .dotnet/sdk-advertising "
             ".templateengine .nuget/packages .nuget/NuGet/NuGet.Config .local/share/NuGet"},
            {XDG_DATA, "NuGet"},
            {"NUGET_PACKAGES"},
            {"NUGET_HTTP_CACHE_PATH"},
        },
        /* Each command that restores leaves an empty directory of six random letters and digits,
         * and no setting stops that. The other pattern is the compiler server's socket. */
        .vague_files = ALNUM2 ALNUM2 ALNUM2 "/ "
                       "/tmp/" BASE64_7 BASE64_7 BASE64_7 BASE64_7 BASE64_7 BASE64_7 BASE64_1,
        .daemons = "*/Roslyn/bincore/VBCSCompiler*",
        /* MSBuild would run tests in the worker processes of an earlier build. */
        .needs = {{"MSBUILDDISABLENODEREUSE", "1"}},
    },
    {
        "Rust",
        .stores = {
            {"CARGO_HOME", "~/.cargo", "registry git .package-cache* .global-cache*"},
            {"RUSTUP_HOME", "~/.rustup", "toolchains downloads tmp update-hashes"},
            {"CARGO_TARGET_DIR"},
            {"SCCACHE_DIR"},
        },
    },
    {
        "Ruby",
        .stores = {
            {"BUNDLE_USER_HOME", "~/.bundle", "cache"},
            {"BUNDLE_USER_CACHE"},
            {"GEM_SPEC_CACHE", "~/.gem/specs"},
            {NULL, "~/.gem", "ruby"},
            {XDG_DATA, "gem/specs gem/ruby"},
        },
    },
    {
        "PHP",
        .stores = {
            {ANYWHERE, ".phpunit.result.cache .phpunit.cache"},
            {"COMPOSER_HOME", "~/.composer", "cache .htaccess"},
            {"COMPOSER_CACHE_DIR"},
        },
    },
    {
        "C",
        .stores = {{"CCACHE_DIR", "~/.ccache"}},
    },
};
/* clang-format on */

const size_t toolchain_count = COUNT_OF(toolchain_table);
