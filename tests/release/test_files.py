"""What the files of a release hold, and that anyone can make them again."""

import json
import os
import re
import shutil
import tarfile
import zipfile

import pytest
from delivery import ARCHITECTURES, DIST, VERSION, run
from harness import CHECKOUT

IN_A_TARBALL = [
    "bin/nsrun",
    "lib/systemd/system/nsrun@.service",
    "lib/systemd/user/nsrun-gc.timer",
    "share/apparmor/extra-profiles/nsrun",
    "share/bash-completion/completions/nsrun",
    "share/fish/vendor_completions.d/nsrun.fish",
    "share/zsh/site-functions/_nsrun",
    "share/man/man1/nsrun.1",
    "share/man/man1/nsrun-doctor.1",
    "share/man/man1/nsrun-review.1",
    "share/man/man5/nsrun.conf.5",
    "share/man/man5/nsrun-report.5",
    "share/man/man7/nsrun-blame.7",
    "share/doc/nsrun/LICENSE",
    "share/doc/nsrun/NOTICES",
]
LINKED_IN = "glibc util-linux libcap-ng systemd libcap2 jansson libmd gcc-14".split()
LINKED_IN += "elfutils", "libzstd", "zlib"
BUILD_ROOT = os.environ.get("RELEASE_CACHE", "/var/cache/nsrun-release") + "/root"


def test_every_file_has_its_checksum():
    checked = run("sha256sum", "--check", "--strict", "SHA256SUMS", cwd=DIST).splitlines()
    assert {line.split(":")[0] for line in checked} == set(os.listdir(DIST)) - {"SHA256SUMS"}


def test_there_is_one_version():
    assert run(DIST / "nsrun-x86_64", "--version") == f"nsrun {VERSION}\n"
    (package,) = DIST.glob("*.deb")
    assert run("dpkg-deb", "--field", package, "Version").strip() == VERSION


@pytest.mark.parametrize("arch, machine", zip(ARCHITECTURES, ["X86-64", "AArch64"]))
def test_a_binary_is_static_and_hardened(arch, machine):
    facts = run("readelf", "--wide", "-h", "-l", "-d", DIST / f"nsrun-{arch}")
    assert [sign for sign in (machine, "PIE", "GNU_RELRO") if sign not in facts] == []
    assert "INTERP" not in facts and "NEEDED" not in facts
    assert re.search(r"GNU_STACK.* RW +0x", facts)


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_a_tarball_is_complete(arch):
    top = f"nsrun-{VERSION}-{arch}"
    with tarfile.open(DIST / f"{top}.tar.gz") as tar:
        assert [name for name in IN_A_TARBALL if not tar.getmember(f"{top}/{name}").size] == []
        assert tar.extractfile(f"{top}/bin/nsrun").read() == (DIST / f"nsrun-{arch}").read_bytes()


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_the_notices_go_wherever_a_binary_does(arch):
    notices = (DIST / f"NOTICES-{arch}").read_bytes()
    assert [name for name in LINKED_IN if f", from {name}".encode() not in notices] == []
    for text in b"Version 2.1, February 1999", b"GCC RUNTIME LIBRARY EXCEPTION", b"The nsrun auth":
        assert text in notices
    # Version 3 of the LGPL is a set of additions to the GPL, and must come with that.
    assert notices.count(b"Version 3, 29 June 2007") >= 2

    top = f"nsrun-{VERSION}-{arch}"
    with tarfile.open(DIST / f"{top}.tar.gz") as tar:
        assert tar.extractfile(f"{top}/share/doc/nsrun/NOTICES").read() == notices
    with tarfile.open(DIST / f"nsrun-{VERSION}.tgz") as tar:
        assert tar.extractfile(f"package/NOTICES-{arch}").read() == notices
    with zipfile.ZipFile(*DIST.glob(f"*_{arch}.whl")) as wheel:
        assert wheel.read(f"nsrun-{VERSION}.dist-info/NOTICES") == notices


def test_the_npm_package_runs_and_fetches_nothing_when_installed():
    with tarfile.open(DIST / f"nsrun-{VERSION}.tgz") as tar:
        manifest = json.load(tar.extractfile("package/package.json"))
    assert [key for key in manifest if key == "scripts" or "ependencies" in key] == []


def test_another_build_gives_the_same_bytes(tmp_path):
    """From a git URL, in another directory, time zone and umask, with other flags about."""
    clone = tmp_path / "other place"
    git = "git", "-c", "safe.directory=*"
    run(*git, "clone", "-q", f"file://{CHECKOUT}", clone, umask=0o077)
    uncommitted = run(*git, "diff", "--binary", "HEAD", cwd=CHECKOUT)
    run(*git, "apply", "--index", "--allow-empty", input=uncommitted, cwd=clone)
    env = {**os.environ, "TZ": "Asia/Tokyo", "CFLAGS": "-O0", "LC_ALL": "C"}
    run(clone / "dev", "release", env=env, umask=0o077)
    assert (clone / "dist/SHA256SUMS").read_text() == (DIST / "SHA256SUMS").read_text()


def test_relinking_as_the_notices_say(tmp_path):
    """The changed libcap-ng announces itself."""
    libraries = tmp_path / "libraries/x86_64"
    libraries.mkdir(parents=True)
    shutil.copy(f"{BUILD_ROOT}/usr/lib/x86_64-linux-gnu/libcap-ng.a", libraries)
    change = r"""#include <unistd.h>
        __attribute__((constructor)) void announce(void) { write(1, "mine\n", 5); }"""
    script = """gcc -fPIC -c -o change.o -xc -; ar x libcap-ng.a cap-ng.o; mv cap-ng.o old.o
        ld -r -o cap-ng.o old.o change.o; ar r libcap-ng.a cap-ng.o"""
    run("sh", "-ec", script, input=change, cwd=libraries)

    run("tar", "-xf", DIST / f"nsrun-{VERSION}-source.tar.gz", "-C", tmp_path)
    source = tmp_path / f"nsrun-{VERSION}"
    run("./dev", "release", env={**os.environ, "RELEASE_LIBRARIES": libraries.parent}, cwd=source)
    assert run(source / "dist/nsrun-x86_64", "--version") == f"mine\nnsrun {VERSION}\n"
    assert (source / "dist/nsrun-aarch64").read_bytes() == (DIST / "nsrun-aarch64").read_bytes()
