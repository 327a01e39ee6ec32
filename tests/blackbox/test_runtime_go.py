"""--blame reads the test and the stack from Go programs."""

import os
import subprocess

import pytest
from generated import TOOLS, Suite, blame, place_of, places
from test_hangs import hang_of, running

pytestmark = pytest.mark.slow
extended = pytest.mark.extended

# Debian's is the oldest that can be read. Before 1.21, goroutines do not record their parents.
OTHERS = "1.20", "1.21", "1.23", "1.26"
DEBIAN = "/usr/bin/go"
NEWEST = str(TOOLS / f"go-nocgo-{OTHERS[-1]}/bin/go")
every_go = pytest.mark.parametrize(
    "go",
    [pytest.param(DEBIAN, id="debian")]
    + [
        pytest.param(str(TOOLS / f"go-nocgo-{name}/bin/go"), id=name, marks=extended)
        for name in OTHERS
    ],
)

SHARED = """package suite
import ("os"; "os/exec")
func path(name string) string { return os.Getenv("TMPDIR") + "/leak-" + name }
func leak(name string) { os.Mkdir(path(name), 0700) }
func spawn(name string) { exec.Command("mkdir", path(name)).Run() }
func wait(work func()) {
    done := make(chan bool)
    go func() { work(); close(done) }()
    <-done
}
"""
HEAD = """package suite
import "testing"
func init() { leak("load-FILE") }
"""
TEST = """
func Test_ID(t *testing.T) {
    PARALLEL
    done := make(chan bool)
    go func() { leak("helper-ID"); close(done) }()
    <-done
    leak("own-ID")
    spawn("child-ID")
    t.Run("in side", func(t *testing.T) {
        PARALLEL
        leak("sub-ID")
    })
}
"""
KINDS = "own", "helper", "child", "sub"
NAMES = {**dict.fromkeys(KINDS, "Test_ID"), "sub": "Test_ID/in_side"}


@pytest.fixture
def build(user):
    """Compiles the box's package to `suite.test`, as `go test` would, with root's cache."""
    user.write("go.mod", 'module "example.com/a.suite" // the project\n\ngo 1.19\n')
    user.write("shared.go", SHARED)

    def compile_with(go, *flags, cgo=0):
        env = {**os.environ, "CGO_ENABLED": str(cgo), "CC": "gcc", "GOFLAGS": "-buildvcs=false"}
        command = [go, "test", "-c", "-vet=off", "-o", "suite.test", "-ldflags=-s -w", *flags]
        subprocess.run(command, cwd=user.work, env=env, check=True)
        return ["./suite.test", "-test.parallel=4"]

    return compile_with


def generate(box, parallel, **size):
    test = TEST.replace("PARALLEL", "t.Parallel()" if parallel else "")
    return Suite(box, "FILE_test.go", HEAD, test, **size)


def check(suite, command, **run):
    return suite.check(command, NAMES, named=KINDS, lined=KINDS, kinds=KINDS, **run)


@every_go
@pytest.mark.parametrize("parallel", [pytest.param(False, marks=extended), True])
def test_a_suite(user, build, go, parallel):
    suite = generate(user, parallel, files="ab")
    command = build(go)
    origins = check(suite, command)
    assert origins["own-a0"]["stack"] == [
        {"file": "shared.go", "line": 4, "function": "leak"},
        {"file": "a_test.go", "line": 10, "function": "Test_a0"},
    ]
    assert origins["load-b"]["phase"] == "import"
    check(suite, command, options=["--private=pid"])


@extended
@pytest.mark.parametrize("go", [DEBIAN, NEWEST], ids=["debian", "newest"])
def test_under_the_go_command(user, build, go):
    check(generate(user, True, files="ab"), [go, "test", "./..."], env={"CGO_ENABLED": 0})
    assert user.report()["leaks"]["outside"] == []


@extended
@pytest.mark.parametrize("go", [DEBIAN, NEWEST], ids=["debian", "newest"])
@pytest.mark.parametrize(
    "flags",
    [
        ["-race"],
        ["-buildmode=pie"],
        ["-buildmode=pie", "-ldflags=-s -w -linkmode=external"],
        ["-trimpath"],
        ["-gcflags=-N -l"],
        ["-cover"],
    ],
    ids=" ".join,
)
def test_other_builds(user, build, go, flags):
    suite = generate(user, True, files="a")
    origins = check(suite, build(go, *flags, cgo=1))
    assert {file for file, _ in places(origins["own-a0"])} == {"shared.go", "a_test.go"}


PARTS = """package suite
import ("fmt"; "os"; "testing")
func TestMain(m *testing.M) {
    leak("before")
    code := m.Run()
    leak("after")
    os.Exit(code)
}
func TestCleanup(t *testing.T) { t.Cleanup(func() { leak("cleanup") }) }
func generic[T any](depth int) {
    if depth > 0 { generic[T](depth - 1) } else { leak("deep") }
}
func TestDeep(t *testing.T) { generic[os.File](3000) }
func FuzzIt(f *testing.F) {
    leak("corpus")
    f.Add(1)
    f.Fuzz(func(t *testing.T, n int) { leak("seed") })
}
func BenchmarkIt(b *testing.B) { leak("benchmark") }
func Example() {
    leak("example")
    spawn("of-example")
    fmt.Println(1)
    // Output: 1
}

var jobs, results = make(chan func()), make(chan bool)
func serve() { for job := range jobs { job(); results <- true } }
func ask(job func()) { jobs <- job; <-results }
func TestFirst(t *testing.T) {
    go serve()
    ask(func() { leak("pool-first") })
    wait(func() { wait(func() { leak("nested") }) })
}
func TestSecond(t *testing.T) {
    ask(func() { leak("pool-second") })
    ask(func() { spawn("child-of-pool") })
    ask(func() { wait(func() { leak("helper-of-pool") }) })
}

var orders, served = make(chan string), make(chan bool)
func cook() { leak(<-orders); close(served) }
func TestHost(t *testing.T) { t.Parallel(); go cook(); <-served }
func TestGuest(t *testing.T) { t.Parallel(); orders <- "for-guest" }
"""


@every_go
def test_each_part_of_a_suite(user, build, go):
    user.write("it_test.go", PARTS)
    origins = blame(user, [*build(go), "-test.bench=.", "-test.benchtime=1x"])
    first = None if go == DEBIAN or "1.20" in go else "TestFirst"
    assert {leak: (origin["test"], origin["phase"]) for leak, origin in origins.items()} == {
        "before": (None, "shared-setup"),
        "after": (None, "shared-teardown"),
        "cleanup": ("TestCleanup", "teardown"),
        "deep": ("TestDeep", None),
        "corpus": ("FuzzIt", None),
        "seed": ("FuzzIt/seed#0", None),
        "benchmark": ("BenchmarkIt", None),
        "example": ("Example", None),
        "of-example": ("Example", None),
        "pool-first": (first, None),
        "nested": (first, None),
        "pool-second": (None, None),
        "child-of-pool": (None, None),
        "helper-of-pool": (None, None),
        "for-guest": (None, None),
    }
    assert origins["deep"]["stack"][1]["function"] == "generic[...]"
    functions = [frame["function"] for frame in origins["pool-second"]["stack"]]
    assert functions == ["leak", "TestSecond.func1", "serve"]
    del origins["for-guest"]
    for leak, origin in origins.items():
        assert place_of(user, "it_test.go", f'"{leak}"') in places(origin), (leak, origin)


@extended
@pytest.mark.parametrize("go", [DEBIAN, NEWEST], ids=["debian", "newest"])
def test_a_call_from_c(user, build, go):
    user.write(
        "c.go",
        'package suite\n// #include <sys/stat.h>\nimport "C"\n'
        "func inC(name string) { C.mkdir(C.CString(path(name)), 0700) }\n",
    )
    source = 'package suite\nimport "testing"\nfunc TestC(t *testing.T) { inC("c") }\n'
    user.write("it_test.go", source)
    origin = blame(user, build(go, cgo=1))["c"]
    assert (origin["test"], places(origin)) == ("TestC", [("c.go", 4), ("it_test.go", 3)])


def test_a_version_that_cannot_be_read(user, build):
    generate(user, False, files="a", tests=1)
    command = build(DEBIAN)
    binary = (user.work / command[0]).read_bytes()
    at = binary.index(b"go1.", binary.index(b"\xff Go buildinf:\x08"))
    user.write(command[0], binary[:at] + b"go1.99" + binary[at + 6 :], 0o755)
    result, report = user.run_reported("--blame", cmd=command)
    assert result.err.count("Go 1.99 is newer than this nsrun") == 1
    origins = [leak["origin"] for leak in report["leaks"]["files"]]
    assert [(origin["test"], origin["stack"]) for origin in origins] == [(None, None)] * 5


HANGS = """package suite
import ("flag"; "os"; "sync"; "testing"; "time")
var parallel = flag.Bool("parallel", false, "")
var turns int
func begin(t *testing.T) {
    if *parallel { t.Parallel() }
    os.Create(t.Name())
}
func TestPasses(t *testing.T) { begin(t) }
func TestSleeps(t *testing.T) {
    begin(t)
    time.Sleep(300 * time.Second) // at-Sleeps
}
func TestDeadlocks(t *testing.T) {
    var lock sync.Mutex
    lock.Lock(); begin(t)
    lock.Lock() // at-Deadlocks
}
func TestSpins(t *testing.T) {
    begin(t)
    for { turns++ } // at-Spins
}
func TestAwaitsItsTurn(t *testing.T) { t.Parallel() }
func TestParent(t *testing.T) {
    t.Run("child", func(t *testing.T) {
        for i := 0; i < 2000; i++ { go func() { <-make(chan bool) }() } // at-helper
        t.Cleanup(func() { os.Create("cleanup"); time.Sleep(300 * time.Second) }) // at-cleanup
    })
}
"""
WAYS = "Sleeps", "Deadlocks", "Spins"


@every_go
@pytest.mark.parametrize(
    "ways", [WAYS, *(pytest.param([way], marks=extended) for way in WAYS)], ids="+".join
)
def test_hung_tests(user, build, go, ways):
    user.write("it_test.go", HANGS)
    command = [*build(go), "-test.timeout=1h", f"-test.run=Passes|{'|'.join(ways)}"]
    command.append(f"-parallel={len(ways) > 1}")
    _, hang = hang_of(user, command, "TestPasses", *(f"Test{way}" for way in ways))
    assert running(hang) == {
        f"Test{way}": place_of(user, "it_test.go", f"at-{way}") for way in ways
    }
    assert len(hang["threads"]) == len(ways)


@every_go
def test_those_that_wait_for_a_hung_subtest_are_not_accused(user, build, go):
    user.write("it_test.go", HANGS)
    command = [*build(go), "-test.timeout=1h", "-test.run=Awaits|Parent"]
    _, hang = hang_of(user, command, "cleanup", options=["--private=pid"])
    assert [(one["test"], one["phase"], one["count"], places(one)) for one in hang["threads"]] == [
        ("TestParent/child", "teardown", 1, [place_of(user, "it_test.go", "at-cleanup")]),
        (None, None, 2000, [place_of(user, "it_test.go", "at-helper")]),
    ]
