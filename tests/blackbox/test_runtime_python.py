"""--blame reads the test and the stack from CPython, under pytest and unittest."""

import os
import textwrap

import pytest
from blaming import PYTHON
from generated import TOOLS, Suite, blame, place_of, places
from test_hangs import hang_of, running

pytestmark = pytest.mark.slow

# Debian's interpreter is stripped, and has libpython linked in.
OTHERS = "3.9", "3.10", "3.12", "3.13", "3.14", "3.15", "freethreading-3.14"
every_python = pytest.mark.parametrize(
    "python",
    [pytest.param(PYTHON, id="debian")]
    + [
        pytest.param(TOOLS / f"python-{name}/bin/python", id=name, marks=pytest.mark.extended)
        for name in OTHERS
    ],
)
# The plugins that happen to be installed would take most of the time.
ENV = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}

HEAD = """
import os, subprocess, threading, unittest
def leak(name): os.makedirs(f"{os.environ['TMPDIR']}/leak-{name}", exist_ok=True)
def spawn(name): subprocess.run(["mkdir", f"{os.environ['TMPDIR']}/leak-{name}"], check=True)
"""
CLASS = """
leak("load-FILE")
class T(unittest.TestCase):
"""
TEST = """
    def test_ID(self):
        helper = threading.Thread(target=lambda: leak("helper-ID"))
        helper.start(); helper.join()
        leak("own-ID")
        spawn("child-ID")
"""


def run(box, python, runner, source, *options):
    """Runs test_it.py, and returns the origins of its leaks."""
    box.write("test_it.py", HEAD + textwrap.dedent(source))
    return blame(box, [python, "-m", runner, *options], env=ENV)


def names(origins):
    return {leak: origin["test"] for leak, origin in origins.items()}


def assert_lines(box, origins):
    for leak, origin in origins.items():
        assert place_of(box, "test_it.py", f'"{leak}"') in places(origin), (leak, origin)


@every_python
def test_pytest(user, python):
    suite = Suite(user, "test_FILE.py", HEAD + CLASS, TEST, files="ab", tests=3)
    origins = suite.check([python, "-m", "pytest"], "test_FILE.py::T::test_ID", env=ENV)
    assert origins["own-a1"]["stack"] == [
        {"file": "test_a.py", "line": 3, "function": "leak"},
        {"file": "test_a.py", "line": 18, "function": "test_a1"},
    ]
    assert origins["load-b"]["phase"] == "import"
    assert user.report()["leaks"]["outside"] == []


@pytest.mark.extended
@pytest.mark.parametrize(
    "python", [PYTHON, TOOLS / "python-3.9/bin/python", TOOLS / "python-3.15/bin/python"]
)
def test_xdist(user, python):
    suite = Suite(user, "test_FILE.py", HEAD + CLASS, TEST)
    suite.check([python, "-m", "pytest", "-n2"], "test_FILE.py::T::test_ID")


@every_python
def test_unittest(user, python):
    suite = Suite(user, "test_FILE.py", HEAD + CLASS, TEST)
    suite.check([python, "-m", "unittest"], "test_FILE.T.test_ID")


def test_in_a_pid_namespace(box):
    suite = Suite(box, "test_FILE.py", HEAD + CLASS, TEST, files="a", tests=2)
    suite.check([PYTHON, "-m", "unittest"], "test_FILE.T.test_ID", options=["--private=pid"])


@every_python
def test_unittest_on_threads(user, python):
    suite = Suite(user, "test_FILE.py", HEAD + CLASS, TEST)
    user.write(
        "run.py",
        "import concurrent.futures, unittest\n"
        "with concurrent.futures.ThreadPoolExecutor(4) as pool:\n"
        "    for suite in unittest.defaultTestLoader.discover('.'):\n"
        "        pool.submit(suite.run, unittest.TestResult())\n",
    )
    suite.check([python, "run.py"], "test_FILE.T.test_ID", named=("own", "child"))


@every_python
def test_the_phases_of_pytest(user, python):
    user.write("late.py", "import test_it; test_it.leak('late')")
    source = """
        import pytest
        @pytest.fixture(scope="session")
        def wide():
            leak("wide-up")
            yield
            leak("wide-down")
        @pytest.fixture
        def narrow(wide):
            spawn("narrow-up")
            yield
            leak("narrow-down")
        def test_first(narrow):
            leak("body")
            import late
        @pytest.mark.parametrize("word", ["a b"])
        def test_größe_試験(word):
            leak("last")
    """
    origins = run(user, python, "pytest", source)
    first, last = "test_it.py::test_first", "test_it.py::test_größe_試験[a b]"
    assert {leak: (origin["test"], origin["phase"]) for leak, origin in origins.items()} == {
        "wide-up": (first, "shared-setup"),
        "narrow-up": (first, "setup"),
        "body": (first, None),
        "late": (first, "import"),
        "narrow-down": (first, "teardown"),
        "last": (last, None),
        "wide-down": (last, "shared-teardown"),
    }
    assert ("late.py", 1) in places(origins.pop("late"))
    assert_lines(user, origins)


@every_python
def test_the_phases_and_names_of_unittest(user, python):
    source = '''
        import asyncio, doctest
        def setUpModule(): leak("module-up")
        def tearDownModule(): leak("module-down")
        class Base(unittest.TestCase):
            @classmethod
            def setUpClass(cls): leak("class-up")
            @classmethod
            def tearDownClass(cls): leak("class-down")
            def setUp(self): leak("up")
            def tearDown(self): leak("down")
        class Mixin:
            def test_größe(self):
                self.addCleanup(lambda: leak("cleanup"))
                vars(self).update({f"name{n}": n for n in range(300)})
                leak("inherited")
        class Child(Mixin, Base): pass
        class Waiting(unittest.IsolatedAsyncioTestCase):
            async def test_await(self):
                await asyncio.sleep(0)
                leak("coroutine")
        def plain(): leak("function")
        def documented():
            """
            >>> by_example()
            """
        def by_example(): leak("doctest")
        def load_tests(loader, tests, pattern):
            tests.addTests([unittest.FunctionTestCase(plain), doctest.DocTestSuite(__name__)])
            return tests
    '''
    origins = run(user, python, "unittest", source)
    test = "test_it.Child.test_größe"
    assert {leak: (origin["test"], origin["phase"]) for leak, origin in origins.items()} == {
        "module-up": (None, "shared-setup"),
        "class-up": (None, "shared-setup"),
        "up": (test, "setup"),
        "inherited": (test, None),
        "down": (test, "teardown"),
        "cleanup": (test, "teardown"),
        "class-down": (None, "shared-teardown"),
        "coroutine": ("test_it.Waiting.test_await", None),
        "module-down": (None, "shared-teardown"),
        "function": ("plain", None),
        "doctest": ("test_it.documented", None),
    }
    assert_lines(user, origins)


OUTLIVING = """
    import concurrent.futures, multiprocessing
    shared = {}
    def by_pool(kind, name): shared[kind].submit(leak, f"{kind}-{name}").result()
    def on_thread(function):
        thread = threading.Thread(target=function)
        thread.start()
        thread.join()
    class T(unittest.TestCase):
        def test_a(self):
            for kind in "fork", "forkserver":
                context = multiprocessing.get_context(kind)
                shared[kind] = concurrent.futures.ProcessPoolExecutor(1, context)
            shared["thread"] = concurrent.futures.ThreadPoolExecutor(1)
            for kind in shared:
                by_pool(kind, "a")
            on_thread(lambda: on_thread(lambda: leak("nested")))
        def test_b(self):
            for kind in shared:
                by_pool(kind, "b")
            shared["thread"].submit(spawn, "child-of-old").result()
            shared["thread"].submit(on_thread, lambda: leak("thread-of-old")).result()
            for pool in shared.values():
                pool.shutdown()
"""


@every_python
@pytest.mark.parametrize(
    "runner, first", [("pytest", "test_it.py::T::test_a"), ("unittest", "test_it.T.test_a")]
)
def test_a_helper_is_named_only_while_its_test_runs(user, python, runner, first):
    origins = run(user, python, runner, OUTLIVING)
    assert names(origins) == {
        **dict.fromkeys(["thread-a", "fork-a", "forkserver-a", "nested"], first),
        **dict.fromkeys(["thread-b", "fork-b", "forkserver-b", "child-of-old", "thread-of-old"]),
    }
    for leak in "thread-b", "fork-b", "forkserver-b":
        assert [frame["function"] for frame in origins[leak]["stack"]] == ["leak"]


def test_a_forked_worker_runs_tests_of_its_own(user):
    suite = Suite(user, "test_FILE.py", HEAD + CLASS, TEST, files="ab", tests=2)
    user.write(
        "run.py",
        "import multiprocessing, unittest\n"
        "for suite in unittest.defaultTestLoader.discover('.'):\n"
        "    multiprocessing.Process(target=suite.run, args=[unittest.TestResult()]).start()\n",
    )
    suite.check([PYTHON, "run.py"], "test_FILE.T.test_ID")


def test_a_suite_within_a_test_is_that_test(user):
    user.write("inner.py", "from test_it import leak\ndef test_inner(): leak('inner')\n")
    source = """
        import pytest
        def test_outer():
            assert pytest.main(["inner.py"]) == 0
            leak("after")
    """
    origins = run(user, PYTHON, "pytest", source)
    assert names(origins) == dict.fromkeys(["inner", "after"], "test_it.py::test_outer")


@every_python
def test_code_that_takes_the_place_of_other_code(user, python):
    source = """
        class T(unittest.TestCase):
            def test_it(self):
                for line in range(1, 40):
                    path = os.path.abspath(f"made{line}.py") if line % 2 else "/usr/lib/other.py"
                    exec(compile("\\n" * (20 * line - 1) + f"leak({line})", path, "exec"))
                exec(compile("leak('unnamed')", "some words", "exec"))
    """
    origins = run(user, python, "unittest", source)
    assert {file for file, _ in places(origins.pop("unnamed"))} == {"test_it.py"}
    for leak, origin in origins.items():
        made = [(f"made{leak}.py", 20 * int(leak))] if int(leak) % 2 else []
        assert [place for place in places(origin) if place[0] != "test_it.py"] == made


@every_python
def test_a_task_that_outlives_its_test_in_a_shared_loop(user, python):
    source = """
        import asyncio
        loop, turn = asyncio.new_event_loop(), []
        async def make(name, wait=False):
            leak(f"{name}-at-once")
            await asyncio.sleep(0.001)
            while wait and not turn:
                await asyncio.sleep(0)
            leak(name)
        class T(unittest.TestCase):
            def test_a(self):
                T.left = loop.create_task(make("left", wait=True))
                loop.run_until_complete(make("awaited"))
            def test_b(self):
                turn.append("b")
                loop.run_until_complete(asyncio.wait([T.left]))
                async def both(): await asyncio.gather(make("gathered"))
                asyncio.run(both())
    """
    origins = run(user, python, "unittest", source)
    assert names(origins) == {
        **dict.fromkeys(["left-at-once", "left"]),
        **dict.fromkeys(["awaited-at-once", "awaited"], "test_it.T.test_a"),
        **dict.fromkeys(["gathered-at-once", "gathered"], "test_it.T.test_b"),
    }
    assert [frame["function"] for frame in origins["left"]["stack"]] == ["leak", "make"]


@pytest.mark.extended
def test_the_plugins_for_asyncio(user):
    source = """
        import asyncio, pytest
        async def make(name): leak(name)
        @pytest.mark.asyncio
        async def test_own_loop(): await asyncio.gather(make("own"))
        @pytest.mark.asyncio(loop_scope="session")
        async def test_shared_loop():
            await asyncio.gather(make("doubtful"))
            leak("shared")
        @pytest.mark.anyio
        async def test_anyio(): leak("anyio")
    """
    plugins = "-ppytest_asyncio.plugin", "-panyio.pytest_plugin"
    assert names(run(user, TOOLS / "python-3.15/bin/python", "pytest", source, *plugins)) == {
        "own": "test_it.py::test_own_loop",
        "doubtful": None,
        "shared": "test_it.py::test_shared_loop",
        "anyio": "test_it.py::test_anyio[asyncio]",
    }


def compile_c(box, name, source, *flags):
    box.write("main.c", source)
    result = box.call("gcc", "-o", name, "main.c", *flags)
    assert result.code == 0, result.err
    return f"./{name}"


def test_a_shared_libpython(user):
    source = "int Py_BytesMain(int, char **); int main(int n, char **a) { Py_BytesMain(n, a); }"
    library = f"-l:lib{os.path.basename(os.path.realpath(PYTHON))}.so.1"
    python = compile_c(user, "python-shared", source, library)
    suite = Suite(user, "test_FILE.py", HEAD + CLASS, TEST, files="a", tests=2)
    suite.check([python, "-m", "unittest"], "test_FILE.T.test_ID")


@pytest.mark.parametrize(
    "symbols, cause",
    [
        ("", "CPython before 3.9 is too old"),
        ("long Py_Version = 0x036300f0;", "CPython 3.99 is newer than this nsrun"),
        ("long Py_Version = 0x030f00a1;", "CPython 3.15 is an alpha or beta release"),
        ("long Py_Version = 0x030c00f0;", "this build of CPython 3.12 has a layout"),
    ],
    ids=["old", "new", "alpha", "odd"],
)
def test_an_interpreter_that_cannot_be_read(user, symbols, cause):
    source = f"""
        #include <stdlib.h>
        #include <sys/stat.h>
        #include <unistd.h>
        int Py_GetVersion; {symbols}
        int main(void) {{ return chdir(getenv("TMPDIR")) || mkdir("leak", 0700); }}
    """
    python = compile_c(user, "python3", source, "-rdynamic")
    result, report = user.run_reported("--blame", cmd=[python])
    assert result.err.count(cause) == 1
    assert report["leaks"]["files"][0]["origin"]["stack"] is None


def test_the_commands_of_a_virtual_environment_are_not_the_projects(user):
    user.mkdir("env/bin")
    user.write("env/pyvenv.cfg", "")
    user.write("env/bin/tool", HEAD + "leak('by-tool')")
    source = """
        import sys
        class T(unittest.TestCase):
            def test_it(self): subprocess.run([sys.executable, "env/bin/tool"])
    """
    origin = run(user, PYTHON, "unittest", source)["by-tool"]
    assert [frame["function"] for frame in origin["stack"]] == ["test_it"]


HANGS = """
import concurrent.futures, multiprocessing, threading, time, unittest
def ready(name): open(name, "w").close()
class T(unittest.TestCase):
    def test_passes(self):
        T.threads = concurrent.futures.ThreadPoolExecutor(2)
        T.workers = concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("fork"))
        assert T.workers.submit(int).result() == T.threads.submit(int).result()
    def test_sleeps(self):
        ready("sleeps")
        time.sleep(300)  # at-sleeps
    def test_deadlocks(self):
        lock = threading.Lock(); lock.acquire(); ready("deadlocks")
        lock.acquire()  # at-deadlocks
    def test_spins(self):
        ready("spins")
        for _ in iter(int, 1): self.turns = 1 if self else 0  # at-spins
if __name__ == "__main__":
    unittest.main(argv=["", "T.test_passes"], exit=False)
    for how in "sleeps", "deadlocks":
        threading.Thread(target=T(f"test_{how}")).start()
    T("test_spins")()
"""


@every_python
def test_hung_tests_on_several_threads(user, python):
    user.write("test_it.py", HANGS)
    ways = "sleeps", "deadlocks", "spins"
    _, hang = hang_of(user, [python, "test_it.py"], *ways)
    assert running(hang) == {
        f"__main__.T.test_{how}": place_of(user, "test_it.py", f"at-{how}") for how in ways
    }
    assert len(hang["threads"]) == 3 and not hang["after_last_test"]


@every_python
def test_a_thread_that_holds_the_exit(user, python):
    user.write(
        "test_it.py",
        "import threading, time, unittest\n"
        "def park(is_daemon):\n"
        "    threading.main_thread().join()\n"
        "    open(f'ready-{is_daemon}', 'w').close(); time.sleep(300)  # at-park\n"
        "class T(unittest.TestCase):\n"
        "    def test_it(self):\n"
        "        for one in True, False:\n"
        "            threading.Thread(None, park, f'daemon-{one}', [one], daemon=one).start()\n",
    )
    _, hang = hang_of(user, [python, "-m", "unittest"], "ready-False")
    (holder,) = hang["threads"]
    assert hang["after_last_test"] and (holder["name"], holder["count"]) == ("daemon-False", 1)
    assert holder["holds_exit"] and holder["test"] is None
    assert [frame["function"] for frame in holder["stack"]] == ["park"]


@every_python
def test_a_hung_coroutine_has_its_line(user, python):
    user.write(
        "test_it.py",
        "import asyncio, unittest\n"
        "async def wait():\n"
        "    open('ready', 'w').close()\n"
        "    await asyncio.Event().wait()\n"
        "    print('never')\n"
        "class T(unittest.TestCase):\n"
        "    def test_it(self): asyncio.run(wait())\n",
    )
    (threads,) = hang_of(user, [python, "-m", "unittest"], "ready")[1]["threads"]
    assert threads["test"] == "test_it.T.test_it"
    assert places(threads) == [("test_it.py", 4), ("test_it.py", 7)]
