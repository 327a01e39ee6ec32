"""--blame never gives a child's work to a test that did not ask for it."""

import pytest
from blaming import PYTHON
from generated import blame

SUITE = """
import multiprocessing, os, subprocess, pytest

def path(name):
    return f"{os.environ['TMPDIR']}/leak-{name}"

@pytest.fixture(scope="session")
def env():
    return dict(os.environ)

shared = {}

def ask_server(name):
    print(path(name), file=shared["server"].stdin, flush=True)
    shared["server"].stdout.readline()

def test_first(env):
    script = 'while read path; do mkdir "$path"; echo; done'
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    shared["server"] = subprocess.Popen(["sh", "-c", script], **pipes)
    ask_server("server-first")
    for method in "fork", "spawn":
        shared[method] = multiprocessing.get_context(method).Pool(1)
        shared[method].apply(os.mkdir, [path(f"{method}-first")])

def test_second(env):
    subprocess.run(["mkdir", path("copy-second")], env=env)
    subprocess.run(["sh", "-c", f"mkdir {path('grandchild-second')}; true"], env=env)
    ask_server("server-second")
    shared["server"].kill()
    for method in "fork", "spawn":
        shared[method].apply(os.mkdir, [path(f"{method}-second")])
        shared[method].terminate()
"""


@pytest.mark.slow
def test_copied_environments_servers_and_pools(user):
    user.write("test_a.py", SUITE)
    origins = blame(user, [PYTHON, "-m", "pytest"])
    assert {leak: origin["test"] for leak, origin in origins.items()} == {
        **{f"{kind}-first": "test_a.py::test_first" for kind in ("server", "fork", "spawn")},
        **{f"{kind}-second": None for kind in ("server", "fork", "spawn")},
        **{f"{kind}-second": "test_a.py::test_second" for kind in ("copy", "grandchild")},
    }


def test_a_server_that_outlives_its_bats_test(user):
    assert user.call("mkfifo", "asked", "done").code == 0
    user.write(
        "a.bats",
        '@test "starts it" {\n'
        "  mkdir $TMPDIR/leak-first\n"
        "  sh -c 'read name <asked; mkdir $TMPDIR/leak-$name; echo >done' 3>&- &\n"
        "}\n"
        '@test "uses it" {\n  echo second >asked; read reply <done\n}\n',
    )
    origins = blame(user, ["bats", "a.bats"])
    assert (origins["first"]["test"], origins["second"]["test"]) == ("a.bats::starts it", None)


@pytest.mark.slow
def test_a_mark_costs_the_same_however_many_children_there_are(user):
    """Counted in nsrun's read calls, which unlike time do not depend on the load."""
    script = """
        for (1 .. shift) { mkdir "/dev/null/nsrun-test/t$_"; fork or exit }
        open my $io, "/proc/" . getppid . "/io"; print grep /syscr/, <$io>; 1 while wait > 0
    """

    def reads(tests):
        result = user.run("--blame", "--scratch=dir", cmd=["perl", "-e", script, str(tests)])
        return int(result.out.split()[1])

    assert reads(400) < 12 * reads(50)


@pytest.mark.slow
def test_a_fork_server_does_not_lend_its_first_test_to_the_next(user):
    user.write(
        "test_a.py",
        "import multiprocessing, os, time\n"
        "def linger():\n"
        "    pid = os.fork() or time.sleep(300)\n"
        "    with open('pid', 'w') as file: file.write(str(pid))\n"
        "def start(target):\n"
        "    process = multiprocessing.get_context('forkserver').Process(target=target)\n"
        "    process.start(); process.join(0.2)\n"
        "def test_first(): start(os.getpid)\n"
        "def test_second(): \n"
        "    start(linger)\n"
        "    while not os.path.exists('pid') or not os.path.getsize('pid'): time.sleep(0.01)\n",
    )
    _, report = user.run_reported("--blame", "--drain-ms=100", cmd=[PYTHON, "-m", "pytest"])
    pid = int((user.work / "pid").read_text())
    # The server itself may stay too, and is rightly the first test's.
    (leak,) = [leak for leak in report["leaks"]["processes"] if leak["pid"] == pid]
    assert leak["origin"]["test"] is None
