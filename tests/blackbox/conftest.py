"""
Which test runs where. A test takes one of these fixtures:

    box     as root and as a user, with the modes left to `auto`
    user    the same, as a user alone
    matrix  both users, in every containment and scratch mode that this place has
    boxes   a function that makes a Box for any Mode

The host has `cgroup` and `subreaper`, the guest `scope`. The guest runs the `matrix` tests and
those marked `guest` or `anywhere`. What belongs to the other place is deselected, not skipped.

`--few-modes` is for a slow run that repeats the host's tests. It gives `box` one of its users, and
`matrix` two modes that differ in all that can differ. The test's name decides which.
"""

import contextlib
import glob
import os
import shutil
import tempfile
import zlib
from pathlib import Path

import pytest
from harness import BUILD, Box, Mode, read_or_empty

CONTAINMENTS = {
    "host": ["cgroup", "subreaper"],
    "guest": ["scope"],
    "guest-all": ["scope", "cgroup", "subreaper"],
}
USERS = ["root", "user"]
CONDITIONS = {
    "extended": os.environ.get("NSRUN_TEST_ALL"),
    "trixie": "=trixie" in read_or_empty("/etc/os-release"),
    "packaged": glob.glob("/job/files/nsrun_*.deb"),
}
UNMET = {mark for mark, met in CONDITIONS.items() if not met}


def pytest_addoption(parser):
    parser.addoption("--place", choices=list(CONTAINMENTS), default="host")
    parser.addoption("--few-modes", action="store_true")


def pytest_configure(config):
    config.addinivalue_line("markers", "guest: needs a real systemd or cgroup controllers")
    config.addinivalue_line("markers", "anywhere: runs on the host and in the guest")
    config.addinivalue_line("markers", "host: not in the guest, although it takes `matrix`")
    config.addinivalue_line("markers", "mostly_host: in a guest only with NSRUN_TEST_ALL set")
    config.addinivalue_line("markers", "extended: only with NSRUN_TEST_ALL set")
    config.addinivalue_line("markers", "trixie: only in that guest")
    config.addinivalue_line("markers", "packaged: only in a guest that was given the .deb")
    config.addinivalue_line("markers", "slow: left out of the sanitizer run")


def pytest_generate_tests(metafunc):
    # A test that only the guest runs repeats nothing.
    is_repeated = not metafunc.definition.get_closest_marker("guest")
    is_few = metafunc.config.getoption("few_modes") and is_repeated
    lot = zlib.crc32(metafunc.function.__name__.encode())
    if "box" in metafunc.fixturenames:
        users = [USERS[lot % len(USERS)]] if is_few else USERS
        metafunc.parametrize("box", [Mode(user) for user in users], indirect=True, ids=users)
    if "matrix" in metafunc.fixturenames:
        modes = [
            Mode(user, containment, scratch)
            for user in USERS
            for containment in CONTAINMENTS[metafunc.config.getoption("place")]
            for scratch in ("tmpfs", "dir")
        ]
        if is_few:
            modes = [modes[lot % len(modes)], modes[-1 - lot % len(modes)]]
        metafunc.parametrize("matrix", modes, indirect=True, ids=str)


def belongs(item, place):
    marks = {mark.name for mark in item.iter_markers()}
    if marks & UNMET:
        return False
    if place == "host":
        return "guest" not in marks
    if "mostly_host" in marks and "extended" in UNMET:
        return False
    return "host" not in marks and bool(
        marks & {"guest", "anywhere"} or "matrix" in item.fixturenames
    )


def pytest_collection_modifyitems(config, items):
    place = config.getoption("place")
    config.hook.pytest_deselected(items=[item for item in items if not belongs(item, place)])
    items[:] = [item for item in items if belongs(item, place)]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"nothing may be skipped in CI: {report.longrepr}"


@pytest.fixture(scope="session")
def programs():
    """nsrun and the helpers, where any user can reach them."""
    if os.geteuid() != 0:
        pytest.skip("the tests need root, to run as several users")
    # Not under /tmp, which some tests make private.
    with tempfile.TemporaryDirectory(prefix="nsrun-test.", dir="/opt") as name:
        os.chmod(name, 0o755)
        for program in [BUILD / "nsrun", *BUILD.glob("tests/helpers/*")]:
            if program.is_file():
                os.chmod(shutil.copy(program, name), 0o755)
        yield Path(name)


@pytest.fixture(scope="session")
def namespace_users(programs):
    """Those of USERS who can mount a tmpfs, by a witness other than nsrun."""
    found = set()
    for user in USERS:
        box = Box(programs, Mode(user))
        flags = "-m" if user == "root" else "-rm"
        if box.call("unshare", flags, "mount", "-t", "tmpfs", "probe", box.base).code == 0:
            found.add(user)
        box.close()
    return found


@pytest.fixture
def boxes(programs, namespace_users):
    with contextlib.ExitStack() as stack:

        def make(mode):
            box = Box(programs, mode)
            stack.callback(box.close)
            if mode.containment == "cgroup" and not box.cgroup:
                pytest.skip("this machine has no writable cgroup v2 hierarchy")
            if mode.scratch != "dir" and mode.user not in namespace_users:
                pytest.skip(f"this machine denies mount namespaces to {mode.user}")
            return box

        yield make


@pytest.fixture
def box(request, boxes):
    return boxes(request.param)


@pytest.fixture
def matrix(request, boxes):
    return boxes(request.param)


@pytest.fixture
def user(boxes):
    return boxes(Mode("user"))
