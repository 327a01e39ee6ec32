"""--blame names the test and the line in Rust, C and C++, with no set-up."""

import pytest
from generated import TOOLS, Suite, blame, place_of, places
from test_hangs import HANGS, hang_of, running

extended = pytest.mark.extended
OWN_AND_CHILD = "own", "child"


def build(box, command, env=None):
    result = box.finish(box.spawn("sh", "-ec", command, env=env), patience=300)
    assert result.code == 0, result.err


def summary(origins):
    return {leak: (origin["test"], origin.get("phase")) for leak, origin in origins.items()}


def assert_lines(box, path, origins):
    """Each leak has the line of that file which spells its name."""
    for leak, origin in origins.items():
        assert place_of(box, path, leak) in places(origin), (leak, origin)


RUST_HEAD = """
use std::{fs::create_dir, process::Command, thread};
fn path(name: &str) -> String { format!("{}/leak-{}", std::env::var("TMPDIR").unwrap(), name) }
"""
# The kernel keeps 15 bytes of a thread's name, and these agree in more.
RUST_TEST = """
#[test]
fn a_name_that_is_long_ID() {
    create_dir(path("own-ID")).unwrap();
    thread::spawn(|| create_dir(path("helper-ID")).unwrap()).join().unwrap();
    Command::new("mkdir").arg(path("child-ID")).status().unwrap();
}
"""
RUST_NAME = "FILE::a_name_that_is_long_ID"
RUSTS = {"oldest": "/usr/bin", "newest": TOOLS / "rust-1.96/bin"}


def crate(box, rust, files="abcd", tests=7):
    """Returns the suite, and the environment in which that toolchain builds it."""
    box.mkdir("src")
    box.write("src/lib.rs", "".join(f"#[cfg(test)] mod {file};\n" for file in files))
    manifest = '[package]\nname = "suite"\nversion = "0.1.0"\nedition = "2018"\n'
    box.write("Cargo.toml", manifest + "[lib]\ndoctest = false\n")
    suite = Suite(box, "src/FILE.rs", RUST_HEAD, RUST_TEST, files=files, tests=tests)
    return suite, {"PATH": f"{RUSTS[rust]}:{box.env['PATH']}", "CC": "gcc"}


@pytest.mark.parametrize(
    "rust, threads",
    [
        ("oldest", 4),
        pytest.param("oldest", 1, marks=extended),
        pytest.param("newest", 4, marks=extended),
        pytest.param("newest", 1, marks=extended),
    ],
)
def test_cargo_test(user, rust, threads):
    suite, env = crate(user, rust, files="ab", tests=5)
    command = ["cargo", "test", "--offline", "--", f"--test-threads={threads}"]
    origins = suite.check(command, RUST_NAME, OWN_AND_CHILD, loading=(), env=env)
    assert [frame["function"] for frame in origins["own-a1"]["stack"]] == ["a_name_that_is_long_a1"]


@extended
@pytest.mark.parametrize("rust", RUSTS)
@pytest.mark.parametrize("has_lines", [False, True], ids=["symbols", "lines"])
def test_cargo_test_in_a_release_build(user, rust, has_lines):
    suite, env = crate(user, rust, tests=8)
    env["CARGO_PROFILE_RELEASE_DEBUG"] = str(has_lines).lower()
    command = ["cargo", "test", "--offline", "--release", "--", "--test-threads=8"]
    lined = OWN_AND_CHILD if has_lines else ()
    suite.check(command, RUST_NAME, OWN_AND_CHILD, lined, loading=(), env=env)


@extended
@pytest.mark.parametrize("jobs", [1, 4])
def test_nextest(user, jobs):
    suite, env = crate(user, "newest")
    command = [TOOLS / "conda/bin/cargo-nextest", "nextest", "run", "--offline", f"-j{jobs}"]
    suite.check(command, f"suite::{RUST_NAME}", loading=(), env=env)


RUST_SERVER = """
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
static SERVER: std::sync::Mutex<Option<Child>> = std::sync::Mutex::new(None);

fn ask(name: &str) {
    let script = "while read name; do mkdir $TMPDIR/leak-$name; echo; done";
    let mut server = SERVER.lock().unwrap();
    let server = server.get_or_insert_with(|| {
        let mut shell = Command::new("sh");
        shell.args(["-c", script]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
    });
    writeln!(server.stdin.as_mut().unwrap(), "{}", name).unwrap();
    BufReader::new(server.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
}
#[test] fn uses_the_server_first() { ask("first") }
#[test] fn uses_the_server_second() { ask("second") }
"""


@extended
@pytest.mark.parametrize("rust", RUSTS)
def test_a_server_does_not_keep_the_name_of_the_rust_test_that_started_it(user, rust):
    user.write("suite.rs", RUST_SERVER)
    build(user, f"{RUSTS[rust]}/rustc --edition=2021 -g -Clinker=gcc --test suite.rs")
    origins = blame(user, ["./suite", "--test-threads=1"])
    assert origins["first"]["test"] == "uses_the_server_first"
    assert origins["second"]["test"] is None


C_HELPERS = """
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;
static char *path(const char *name) {
    char *whole = (char *)malloc(512);
    snprintf(whole, 512, "%s/leak-%s", getenv("TMPDIR"), name);
    return whole;
}
static void make(const char *name) { if (mkdir(path(name), 0700) < 0) abort(); }
static void await_child(pid_t child) { if (waitpid(child, NULL, 0) != child) abort(); }
static void spawn(const char *name) {
    char *words[] = {(char *)"mkdir", path(name), NULL};
    pid_t child;
    posix_spawnp(&child, words[0], NULL, NULL, words, environ);
    await_child(child);
}
static void on_thread(void *(*function)(void *)) {
    pthread_t thread;
    pthread_create(&thread, NULL, function, NULL);
    pthread_join(thread, NULL);
}
"""
C_BODY = """
    make("own-ID");
    on_thread(help_ID);
    spawn("child-ID");
"""
C_HELPER = '\nstatic void *help_ID(void *none) { make("helper-ID"); return none; }\n'
GTEST_TEST = C_HELPER + "TEST(Of_FILE, is_ID) {" + C_BODY + "    SUCCEED();\n}\n"
COMPILERS = [
    "gcc -g -O0",
    "gcc -g -O2",
    "gcc -g -O2 -fno-omit-frame-pointer -fstack-clash-protection -fcf-protection",
    "gcc -gdwarf-4 -O2 -flto -no-pie",
    "gcc -g -gz -O1 -static",
    "gcc -g -gsplit-dwarf -O2",
    "clang -g -O0",
    "clang -g -O2",
    "clang -g -O2 -fno-omit-frame-pointer -ffunction-sections -Wl,--gc-sections",
]


@extended
@pytest.mark.parametrize("compiler", COMPILERS)
def test_googletest(user, compiler):
    head = "#include <gtest/gtest.h>\n" + C_HELPERS
    suite = Suite(user, "FILE.cc", head, GTEST_TEST, files="a")
    build(user, f"{compiler} -c a.cc; {compiler} a.o -lgtest_main -lgtest -lstdc++ -lm -o suite")
    suite.check(["./suite", "--gtest_shuffle"], "Of_FILE.is_ID", OWN_AND_CHILD, loading=())


GTEST_FIXTURES = """
struct Whole : testing::Environment {
    void SetUp() override { make("environment-up"); }
    void TearDown() override { make("environment-down"); }
};
auto *whole = testing::AddGlobalTestEnvironment(new Whole);

struct Shop : testing::Test {
    static void SetUpTestSuite() { make("suite-up"); }
    static void TearDownTestSuite() { make("suite-down"); }
    Shop() { make("constructor"); }
    void SetUp() override { make("each-up"); }
    void TearDown() override { make("each-down"); }
    ~Shop() { make("destructor"); }
};
TEST_F(Shop, has_a_name_too_long_to_fit_inline) { make("body"); }

struct Sizes : testing::TestWithParam<int> {};
TEST_P(Sizes, fit) { if (GetParam() == 20) make("parameter"); }
INSTANTIATE_TEST_SUITE_P(Some, Sizes, testing::Values(10, 20, 30));

int requests[2], answers[2];
char byte;
void ask() { if (write(requests[1], "", 1) != 1 || read(answers[0], &byte, 1) != 1) abort(); }
void serve() {
    if (read(requests[0], &byte, 1) == 1) make("for-first");
    if (write(answers[1], "", 1) == 1 && read(requests[0], &byte, 1) == 1) make("for-second");
    _exit(write(answers[1], "", 1) != 1);
}
TEST(Server, first) {
    if (pipe(requests) == 0 && pipe(answers) == 0 && fork() == 0) serve();
    ask();
}
TEST(Server, second) { ask(); wait(NULL); }
"""


@pytest.mark.slow
def test_googletest_with_fixtures_parameters_and_a_shared_server(user):
    user.write("suite.cc", "#include <gtest/gtest.h>\n" + C_HELPERS + GTEST_FIXTURES)
    build(user, "g++ -g1 suite.cc -lgtest_main -lgtest -o suite")
    origins = blame(user, ["./suite"])
    shop = "Shop.has_a_name_too_long_to_fit_inline"
    assert summary(origins) == {
        "environment-up": (None, "shared-setup"),
        "environment-down": (None, "shared-teardown"),
        "suite-up": (None, "shared-setup"),
        "suite-down": (None, "shared-teardown"),
        "constructor": (shop, "setup"),
        "each-up": (shop, "setup"),
        "each-down": (shop, "teardown"),
        "destructor": (shop, "teardown"),
        "body": (shop, None),
        "parameter": ("Some/Sizes.fit/1", None),
        "for-first": ("Server.first", None),
        "for-second": (None, None),
    }
    assert_lines(user, "suite.cc", origins)


CHECK_HEAD = "#include <check.h>\n" + C_HELPERS
CHECK_TEST = C_HELPER + "START_TEST(is_ID) {" + C_BODY + "    ck_assert(1);\n}\nEND_TEST\n"
CHECK_MAIN = """
int main(void) {
    Suite *suite = suite_create("shop");
    TCase *first = tcase_create("first"), *second = tcase_create("second");
    ADDITIONS
    suite_add_tcase(suite, first);
    suite_add_tcase(suite, second);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    return srunner_ntests_failed(runner);
}
"""
CHECK_FLAGS = "-lcheck_pic -lsubunit -lm -pthread -o suite"


@pytest.mark.parametrize(
    "compiler", [*COMPILERS[:2], *(pytest.param(other, marks=extended) for other in COMPILERS[2:])]
)
def test_check(user, compiler):
    additions = "".join(f"tcase_add_test(first, is_a{number});" for number in range(7))
    tail = CHECK_MAIN.replace("ADDITIONS", additions)
    suite = Suite(user, "FILE.c", CHECK_HEAD, CHECK_TEST, tail, files="a")
    build(user, f"{compiler} -c a.c; {compiler} a.o {CHECK_FLAGS}")
    for forks in "yes", "no":
        env = {"CK_FORK": forks, "CK_DEFAULT_TIMEOUT": 0}
        suite.check(["./suite"], "shop:first:is_ID", OWN_AND_CHILD, loading=(), env=env)


WRAPPER = """
#include <unistd.h>
int main(int count, char **words) { return execvp(words[1], words + 1); }
"""


def test_a_wrapper_that_is_in_no_test_takes_no_name_away(user):
    main = CHECK_MAIN.replace("ADDITIONS", "tcase_add_test(first, is_a0);")
    suite = Suite(user, "FILE.c", CHECK_HEAD, CHECK_TEST, main, files="a", tests=1)
    user.write("wrapper.c", WRAPPER)
    build(user, f"gcc -g wrapper.c -o wrapper; gcc -g a.c {CHECK_FLAGS}")
    command = ["./wrapper", "sh", "-c", "./suite; true"]
    env = {"CK_DEFAULT_TIMEOUT": 0}
    suite.check(command, "shop:first:is_ID", OWN_AND_CHILD, loading=(), env=env)


CHECK_FIXTURES = """
static void shared_up(void) { make("case-up"); }
static void shared_down(void) { make("case-down"); }
static void up(void) { make("each-up"); }
static void down(void) { make("each-down"); }
START_TEST(plain) {} END_TEST
START_TEST(fixed) { make("body"); } END_TEST
"""
CHECK_ADDITIONS = """
    tcase_add_test(first, plain);
    tcase_add_test(second, fixed);
    tcase_add_unchecked_fixture(second, shared_up, shared_down);
    tcase_add_checked_fixture(second, up, down);
"""


@pytest.mark.parametrize("forks", ["yes", "no"])
def test_the_fixtures_and_the_log_of_check(user, forks):
    main = CHECK_MAIN.replace("ADDITIONS", CHECK_ADDITIONS)
    user.write("suite.c", CHECK_HEAD + CHECK_FIXTURES + main)
    build(user, f"gcc -g suite.c {CHECK_FLAGS}")
    script = "CK_LOG_FILE_NAME=$TMPDIR/leak-log exec ./suite"
    origins = blame(user, ["sh", "-c", script], env={"CK_FORK": forks, "CK_DEFAULT_TIMEOUT": 0})
    assert origins.pop("log")["test"] is None
    assert summary(origins) == {
        "case-up": ("shop:second", "shared-setup"),
        "each-up": ("shop:second:fixed", "setup"),
        "body": ("shop:second:fixed", None),
        "each-down": ("shop:second:fixed", "teardown"),
        "case-down": ("shop:second", "shared-teardown"),
    }
    assert_lines(user, "suite.c", origins)


AWKWARD_FRAMES = """
#include <alloca.h>
static void __attribute__((noinline)) deep(int depth) {
    if (depth > 0) deep(depth - 1);
    __asm__ volatile("");
}
static void __attribute__((noinline)) moving(size_t size) {
    char *volatile room = alloca(size);
    if (mkdir(path("alloca"), 0700) < 0 || !room) abort();
}
static void __attribute__((noinline)) large(void) {
    volatile char room[100000];
    room[0] = 0;
    if (mkdir(path("large"), 0700) < 0 || room[0]) abort();
}
int main(int count, char **words) {
    pid_t child;
    deep(200);
    moving(count * 1000); /* calls-moving */
    large(); /* calls-large */
    if ((child = fork()) == 0) execlp("mkdir", "mkdir", path("forked"), NULL);
    await_child(child);
    char *name = path("vforked");
    if ((child = vfork()) == 0) execlp("mkdir", "mkdir", name, NULL); /* calls-vfork */
    await_child(child);
    if (system("mkdir $TMPDIR/leak-by-system")) abort(); /* calls-system */
    return unlink(words[0]);
}
"""


@pytest.mark.parametrize(
    "compiler", [COMPILERS[0], *(pytest.param(other, marks=extended) for other in COMPILERS[1:])]
)
def test_awkward_frames_in_a_program_that_deletes_itself(user, compiler):
    user.write("a.c", C_HELPERS + AWKWARD_FRAMES)
    build(user, f"{compiler} -c a.c; {compiler} a.o -pthread -o program")
    found = {leak: places(origin) for leak, origin in blame(user, ["./program"]).items()}

    def at(*words):
        return [place_of(user, "a.c", word) for word in words]

    assert found["alloca"] == at('path("alloca")', "calls-moving")
    assert found["large"] == at('path("large")', "calls-large")
    assert found["forked"] == at("forked")
    assert found["vforked"] == at("calls-vfork")
    assert found["by-system"] == at("calls-system")


LOADER = """
#include <dlfcn.h>
int main(int count, char **words) {
    for (int i = 1; i < count; i++) {
        void *plugin = dlopen(words[i], RTLD_NOW);
        ((void (*)(void))dlsym(plugin, "run"))();
        dlclose(plugin);
    }
}
"""


def test_libraries_that_take_turns_at_one_address_and_dependencies(user):
    user.mkdir("vendor")
    user.write("loader.c", LOADER)
    plugins = {"one": "one.c", "two": "two.c", "dep": "vendor/dep.c", "far": "far.c"}
    for name, path in plugins.items():
        user.write(path, C_HELPERS + f'void run(void) {{ make("{name}"); }}\n')
        # A path that is relative to no directory could be any project's.
        flags = "-fdebug-prefix-map=$PWD=." if name == "far" else ""
        build(user, f"gcc -g -shared -fPIC {flags} {path} -o {name}.so")
    build(user, "gcc -g loader.c -ldl -o loader")
    origins = blame(user, ["./loader", *(f"./{name}.so" for name in plugins)])
    files = {leak: {file for file, _ in places(origin)} for leak, origin in origins.items()}
    assert files == {
        "one": {"one.c", "loader.c"},
        "two": {"two.c", "loader.c"},
        "dep": {"loader.c"},
        "far": {"loader.c"},
    }


def test_a_binary_that_is_rebuilt_in_place_gives_no_lines_of_its_successor(user):
    for name in "old", "new":
        user.write(f"{name}.c", C_HELPERS + f'int main(void) {{ make("{name}"); }}\n')
        build(user, f"gcc -g {name}.c -o {name}")
    origins = blame(user, ["sh", "-ec", "./old; cat new >old; ./old"])
    assert places(origins["old"]) == []
    assert place_of(user, "new.c", "new") in places(origins["new"])


RUST_HANGS = """
use std::{sync::Mutex, thread::sleep, time::{Duration, Instant}};
fn ready(name: &str) { std::fs::write(name, "").unwrap() }
#[test] fn a_test_that_passes() {}
#[test] fn a_test_that_sleeps() {
    ready("sleeps");
    sleep(Duration::from_secs(300)); // at-sleeps
}
#[test] fn a_test_that_deadlocks() {
    let lock = Mutex::new(());
    let _held = lock.lock();
    ready("deadlocks");
    let _again = lock.lock(); // at-deadlocks
}
#[test] fn a_test_that_spins() {
    let start = Instant::now();
    ready("spins");
    while start.elapsed().as_secs() < 300 {} // at-spins
}
"""


@extended
@pytest.mark.parametrize("rust", RUSTS)
def test_hung_rust_tests(user, rust):
    user.write("suite.rs", RUST_HANGS)
    build(user, f"{RUSTS[rust]}/rustc --edition=2021 -g -Clinker=gcc --test suite.rs")
    true = {f"a_test_that_{how}": place_of(user, "suite.rs", f"at-{how}") for how in HANGS}
    assert running(hang_of(user, ["./suite", "--test-threads=4"], *HANGS)[1]) == true

    (user.work / "deadlocks").unlink()
    _, hang = hang_of(user, ["./suite", "--test-threads=1"], "deadlocks")
    assert running(hang) == {"a_test_that_deadlocks": true["a_test_that_deadlocks"]}


C_HANGS = """
static void ready(const char *name) { fclose(fopen(name, "w")); }
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static volatile int is_done;
BEGIN(passes) {} END
BEGIN(sleeps) {
    ready("sleeps");
    is_done = sleep(300); /* at-sleeps */
} END
BEGIN(deadlocks) {
    pthread_mutex_lock(&lock);
    ready("deadlocks");
    is_done = pthread_mutex_lock(&lock); /* at-deadlocks */
} END
BEGIN(spins) {
    ready("spins");
    while (!is_done) {} /* at-spins */
} END
"""


@pytest.mark.parametrize("forks", ["yes", pytest.param("no", marks=extended)])
@pytest.mark.parametrize("how", HANGS)
def test_a_hung_test_of_check(user, how, forks):
    tests = C_HANGS.replace("BEGIN", "START_TEST").replace("END", "END_TEST")
    additions = f"tcase_add_test(first, passes); tcase_add_test(second, {how});"
    additions += "tcase_add_checked_fixture(second, nothing, nothing);"
    main = "static void nothing(void) {}" + CHECK_MAIN.replace("ADDITIONS", additions)
    user.write("suite.c", CHECK_HEAD + tests + main)
    build(user, f"gcc -g suite.c {CHECK_FLAGS}")
    # Check would turn TERM into an exit status of its own.
    command = ["sh", "-c", "./suite; true"]
    _, hang = hang_of(user, command, how, env={"CK_FORK": forks, "CK_DEFAULT_TIMEOUT": 0})
    assert running(hang) == {f"shop:second:{how}": place_of(user, "suite.c", f"at-{how}")}
    assert [threads["phase"] for threads in hang["threads"]] == [None]


GTEST_HANGS = """
struct Slow : testing::Test {
    void TearDown() override { ready("teardown"); is_done = sleep(300); } /* at-teardown */
};
TEST_F(Slow, teardown) {}
static void linger() { ready("exit"); is_done = sleep(300); } /* at-exit */
TEST(Last, exit) { atexit(linger); }
"""


@extended
def test_hung_tests_of_googletest(user):
    tests = C_HANGS.replace("BEGIN(", "TEST(Shop, ").replace("END", "") + GTEST_HANGS
    user.write("suite.cc", "#include <gtest/gtest.h>\n" + C_HELPERS + tests)
    build(user, "g++ -g -O2 suite.cc -lgtest_main -lgtest -o suite")

    def hang_in(how):
        _, hang = hang_of(user, ["./suite", f"--gtest_filter=*.passes:*.{how}"], how)
        (threads,) = hang["threads"]
        assert places(threads)[0] == place_of(user, "suite.cc", f"at-{how}")
        return threads["test"], threads["phase"], hang["after_last_test"]

    for how in HANGS:
        assert hang_in(how) == (f"Shop.{how}", None, False)
    assert hang_in("teardown") == ("Slow.teardown", "teardown", False)
    assert hang_in("exit") == (None, None, True)
