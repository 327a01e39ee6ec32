"""The main job from each way that nsrun is delivered, away from the checkout."""

import glob
import os
import re
import subprocess

import pytest
from harness import CHECKOUT, Mode
from lines import assert_gives_lines

BUILD_PATIENCE = 600
INSTALLED = [
    "bin/nsrun",
    "share/apparmor/extra-profiles/nsrun",
    "lib/systemd/system/nsrun@.service",
    "share/systemd/user/nsrun-gc.timer",
    "lib/nsrun/run-suite",
    "share/man/man1/nsrun.1",
    "share/man/man1/nsrun-doctor.1",
    "share/man/man1/nsrun-review.1",
    "share/man/man5/nsrun.conf.5",
    "share/man/man5/nsrun-report.5",
    "share/man/man7/nsrun-blame.7",
    "share/bash-completion/completions/nsrun",
    "share/zsh/site-functions/_nsrun",
    "share/fish/vendor_completions.d/nsrun.fish",
]
LIBRARIES = {"c", "cap-ng", "dw", "jansson", "md", "mount", "seccomp", "systemd"}
LEAKY = ["--suite", "demo", "--", "sh", "-c", "touch $TMPDIR/x; setsid sleep 300 & pwd"]


def assert_main_job(box, *nsrun):
    result = box.finish(box.spawn(*nsrun, *LEAKY), patience=BUILD_PATIENCE)
    assert (result.code, result.out) == (65, f"{box.work}\n"), result.err
    assert "child(ren): x\n" in result.err and "sleep 300 (ended by TERM)" in result.err


def shell(box, script):
    result = box.finish(box.spawn("sh", "-ec", script, cwd=box.dir), patience=BUILD_PATIENCE)
    assert result.code == 0, result.out + result.err
    return result.out


@pytest.fixture
def cloned(boxes):
    """A user's box with a clone of the checkout's last commit in `clone`."""
    box = boxes(Mode("user"))
    bundle = box.dir / "origin.bundle"
    git = ["git", "-c", f"safe.directory={CHECKOUT}", "-C", CHECKOUT]
    subprocess.run([*git, "bundle", "create", "-q", bundle, "HEAD"], check=True)
    shell(
        box, f"git clone -q --bare {box.own(bundle)} origin; git clone -q file://$PWD/origin clone"
    )
    return box


@pytest.mark.extended
def test_from_a_clone(cloned):
    assert_main_job(cloned, cloned.dir / "clone/dev", "run")
    assert_gives_lines(cloned, cloned.dir / "clone/dev", "run")


@pytest.mark.extended
def test_from_the_tarball_into_a_home(cloned):
    shell(
        cloned,
        "meson setup clone/build clone; meson dist -C clone/build --no-tests;"
        "tar -xf clone/build/meson-dist/*.tar.xz; rm -rf clone; cd nsrun-*;"
        "meson setup build --prefix ~/.local; meson install -C build;"
        "DESTDIR=~/staged meson install -C build; cd ..; rm -rf nsrun-*",
    )
    prefix = cloned.dir / ".local"
    for top in prefix, cloned.dir / "staged" / prefix.relative_to("/"):
        assert [name for name in INSTALLED if not (top / name).is_file()] == []
    for name in "share/apparmor/extra-profiles/nsrun", "share/systemd/user/nsrun@.service":
        assert f"{prefix}/bin/nsrun" in (prefix / name).read_text()
    assert_main_job(cloned, prefix / "bin/nsrun")
    assert_gives_lines(cloned, prefix / "bin/nsrun")

    binary = shell(cloned, "readelf --wide --dynamic --program-headers --dyn-syms .local/bin/nsrun")
    assert re.findall(r"NEEDED.*\[(.*)\]", binary) == ["libc.so.6"]
    for sign in "BIND_NOW", "GNU_RELRO", "PIE", "__stack_chk_fail", "printf_chk":
        assert sign in binary


@pytest.mark.guest
@pytest.mark.packaged
def test_from_the_package(box):
    (package,) = glob.glob("/job/files/nsrun_*.deb")
    if not os.path.exists("/usr/bin/nsrun"):
        subprocess.run(["dpkg", "--install", package], check=True, capture_output=True)
    assert_main_job(box, "/usr/bin/nsrun", "--containment=scope", "--scratch=tmpfs")
    assert_gives_lines(box, "/usr/bin/nsrun", "--containment=scope", languages=["python", "c"])

    with open("/usr/bin/nsrun", "rb") as binary:
        loaded = set(re.findall(rb"(lib[a-z-]+)\.so\.(\d+)\0", binary.read()))
    depends = box.call("dpkg-deb", "--field", package, "Depends").out
    assert {name.decode().removeprefix("lib") for name, _ in loaded} == LIBRARIES
    assert [name for name in loaded if b"".join(name).decode() not in depends] == []
