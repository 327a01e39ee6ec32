"""
The main job from each file of a release, on a root that has none of the build's libraries.
Languages that need an interpreter are tried on this host, with the checkout hidden.
"""

import os
import shlex
import shutil
import subprocess
import sys

import pytest
from delivery import ARCHITECTURES, LEAKY, MAIN_JOB, VERSION, assert_found_the_leaks, run
from harness import CHECKOUT, until
from lines import assert_gives_lines, without_the_checkout


def bare_root(box, *binds):
    """A read-only root with /proc, /dev, a writable /tmp, a static shell and `binds`."""
    shell = ["--ro-bind", shutil.which("busybox"), "/bin/sh"]
    usual = ["--proc", "/proc", "--dev", "/dev", "--bind", box.work, "/tmp"]
    environment = ["--clearenv", "--setenv", "PATH", "/bin", "--chdir", "/"]
    return ["bwrap", *usual, *shell, *binds, *environment, "--remount-ro", "/"]


def assert_main_job(box, root, nsrun):
    result = box.call(*root, nsrun, *MAIN_JOB, "sh", "-c", LEAKY)
    assert result.code == 65, result.err
    assert_found_the_leaks((box.work / "report.json").read_text())
    assert os.listdir(box.work) == ["report.json"]

    # A program's debug information has the path at which it was built.
    in_place = ["--tmpfs", "/tmp", "--bind", box.work, box.work, "--chdir", box.work]
    assert_gives_lines(box, *root, *in_place, nsrun, languages=["c"])


def test_the_static_file(box, dist):
    assert_main_job(box, bare_root(box, "--ro-bind", dist / "nsrun-x86_64", "/nsrun"), "/nsrun")
    assert_gives_lines(box, *without_the_checkout(), dist / "nsrun-x86_64")


def test_the_static_file_needs_not_even_a_shell(box, dist):
    root = ["bwrap", "--proc", "/proc", "--dev", "/dev", "--bind", box.work, "/tmp"]
    root += ["--ro-bind", dist / "nsrun-x86_64", "/nsrun", "--clearenv", "--remount-ro", "/"]
    result = box.call(*root, "/nsrun", "--suite", "x", "--", "/nsrun", "--version")
    assert result == (0, f"nsrun {VERSION}\n", "")


def test_the_tarball(box, dist):
    prefix = box.mkdir(box.dir / "local")
    run("tar", "-xf", dist / f"nsrun-{VERSION}-x86_64.tar.gz", "--strip-components=1", "-C", prefix)
    assert_main_job(box, bare_root(box, "--ro-bind", prefix, "/usr/local"), "/usr/local/bin/nsrun")


@pytest.fixture(scope="module")
def venv(dist):
    """pip is offered both wheels, and must choose."""
    run(sys.executable, "-m", "venv", dist / "venv")
    run(dist / "venv/bin/pip", "install", "--no-index", "--find-links", dist, "nsrun")
    return dist / "venv"


def test_the_wheel(box, dist, venv):
    assert (venv / "bin/nsrun").read_bytes() == (dist / "nsrun-x86_64").read_bytes()
    assert_main_job(box, bare_root(box, "--ro-bind", venv, "/venv"), "/venv/bin/nsrun")
    assert_gives_lines(box, *without_the_checkout(), venv / "bin/nsrun")


@pytest.mark.parametrize("arch", ARCHITECTURES)
@pytest.mark.parametrize("platform", ["manylinux_2_17", "musllinux_1_1"])
def test_pip_finds_a_wheel_for(platform, arch, dist, venv, tmp_path):
    choice = ["--platform", f"{platform}_{arch}", "--only-binary=:all:", "--target", tmp_path]
    run(venv / "bin/pip", "install", "--no-index", "--find-links", dist, *choice, "nsrun")
    assert (tmp_path / "bin/nsrun").read_bytes() == (dist / f"nsrun-{arch}").read_bytes()


@pytest.mark.parametrize("how, path", [("--save-dev", "node_modules/.bin"), ("--global", "bin")])
def test_the_npm_package(box, dist, how, path):
    prefix = box.dir / "a project"
    flags = ["--offline", "--ignore-scripts", "--no-audit", "--cache", box.dir / "cache"]
    run("npm", "install", how, *flags, "--prefix", prefix, dist / f"nsrun-{VERSION}.tgz")
    assert_main_job(box, bare_root(box, "--ro-bind", prefix, "/app"), f"/app/{path}/nsrun")
    assert_gives_lines(box, *without_the_checkout(), prefix / path / "nsrun")

    waiting = "sh", "-c", "echo >ready; exec cat"
    process = box.spawn(prefix / path / "nsrun", "--suite=x", "--", *waiting, stdin=subprocess.PIPE)
    until((box.work / "ready").exists, "the payload")
    with open(f"/proc/{process.pid}/exe", "rb") as running:
        assert running.read() == (dist / "nsrun-x86_64").read_bytes()
    assert box.finish(process).code == 0


@pytest.fixture(scope="module")
def minimal_system(dist):
    """This host's release, with what is essential and what the .deb says that it needs."""
    suite = run("sh", "-c", '. /etc/os-release; echo "$VERSION_CODENAME"').strip()
    (package,) = dist.glob("nsrun_*.deb")
    run(
        *("unshare", "--mount", "mmdebstrap", "--quiet", "--variant=essential"),
        "--hook-dir=/usr/share/mmdebstrap/hooks/file-mirror-automount",
        *(f"--include={package}", suite, dist / "system"),
        *os.environ.get("GUEST_MIRROR", "").split(),
    )
    return dist / "system"


def test_the_deb(box, minimal_system):
    root = ["bwrap", "--ro-bind", minimal_system, "/", "--proc", "/proc", "--dev", "/dev"]
    root += ["--bind", box.work, "/tmp", "--unsetenv", "TMPDIR", "--chdir", "/"]
    assert_main_job(box, root, "/usr/bin/nsrun")
    assert_gives_lines(box, *without_the_checkout(), minimal_system / "usr/bin/nsrun")


ON_ARM64 = """
    tar -xzf nsrun-*.tgz
    ./nsrun-aarch64 --containment=scope "$@" 2>/dev/null
    echo "$? $(tr -d '\\n' </tmp/report.json)"
    rm /tmp/report.json
    /usr/bin/setpriv --reuid=1000 --regid=1000 --clear-groups package/bin/nsrun.bin "$@" 2>/dev/null
    echo "$? $(tr -d '\\n' </tmp/report.json)"
    ! pidof sleep && ! ls -d /tmp/nsrun* 2>/dev/null
"""


def test_arm64_in_a_scope_as_root_and_from_npm_as_a_user(dist, tmp_path):
    tmp_path.chmod(0o755)
    for name in "nsrun-aarch64", f"nsrun-{VERSION}.tgz":
        shutil.copy(dist / name, tmp_path)
    (tmp_path / "job").write_text(f"set -- {shlex.join([*MAIN_JOB, 'sh', '-c', LEAKY])}{ON_ARM64}")
    lines = run(CHECKOUT / "tests/guest/arm64", tmp_path).splitlines()
    codes, reports = zip(*(line.split(" ", 1) for line in lines))
    assert codes == ("65", "65")
    containments = [assert_found_the_leaks(report)["containment"] for report in reports]
    assert containments == ["scope", "subreaper"]
