"""
What --blame costs: blame.py NSRUN

Rivals take turns, so that drift of the machine falls on each alike. It prints medians and ratios,
and asserts only that every command did what it should. It needs the helper `creator` from the same
build, pytest, Go, Node.js, cargo, a JDK, JUnit 5 and strace.
"""

import glob
import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import List

from overhead import compare

PYTEST_SUITE = """
import pytest, tempfile

@pytest.mark.parametrize("number", range(400))
def test_leak(number):
    tempfile.mkdtemp()
"""
GO_HEAD = 'package leaks\nimport ("os"; "testing")\n'
GO_TEST = 'func TestLeak%d(t *testing.T) { os.MkdirTemp("", "") }\n'
NODE_SUITE = """
const { test } = require('node:test'), fs = require('fs'), os = require('os');

for (let number = 0; number < 400; number++)
  test(`leak ${number}`, () => { fs.mkdtempSync(`${os.tmpdir()}/`); });
"""
CARGO_MANIFEST = '[package]\nname = "leaks"\nversion = "0.1.0"\n[lib]\npath = "leaks.rs"\n'
RUST_HEAD = """
fn leak(number: u32) { std::fs::create_dir(std::env::temp_dir().join(number.to_string())).unwrap() }
"""
RUST_TEST = "#[test] fn leaks_a_directory_{0}() {{ leak({0}) }}\n"
JAVA_HEAD = "import java.nio.file.Files; import org.junit.jupiter.api.Test; class LeaksTest {\n"
JAVA_TEST = '@Test void leak%d() throws Exception { Files.createTempDirectory(""); }\n'
JUNIT_JARS = "junit-jupiter-[ae]* junit-platform-[celr]* open*test* apiguardian* picocli*"
PYTHON_CREATOR = """
import os

def create(number):
    open(f"{os.environ['TMPDIR']}/{number}", "x").close()

for number in range(20000):
    create(number)
"""
# The calls that the filter stops. strace cannot choose among the opens by their flags.
HOOKED = "open,openat,openat2,creat,mkdir,mkdirat,mknod,mknodat,link,linkat,symlink,symlinkat,bind"
HOOKED += ",rename,renameat,renameat2,unlink,unlinkat,rmdir,execve,execveat"


def time_run(argv: List[str], leaks: int) -> float:
    start = time.monotonic()
    subprocess.run(argv, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    elapsed = time.monotonic() - start
    report = json.loads(Path("report.json").read_text())
    assert report["leaks"]["file_count"] == leaks
    assert report["blame"] is None or report["blame"]["complete"]
    return elapsed


def print_peak(title: str, nsrun: List[str], command: str) -> None:
    script = f"cd $TMPDIR && {command} && grep VmHWM /proc/$PPID/status"
    argv = [*nsrun, "--blame", "--", "sh", "-c", script]
    peak = int(subprocess.check_output(argv, stderr=subprocess.DEVNULL).split()[1])
    print(f"{title:<54} {peak / 1024:8.1f} MiB", flush=True)


def prepare_cargo() -> List[str]:
    Path("Cargo.toml").write_text(CARGO_MANIFEST)
    Path("leaks.rs").write_text(RUST_HEAD + "".join(map(RUST_TEST.format, range(400))))
    command = ["cargo", "test", "--quiet", "--offline", "--lib"]
    subprocess.run([*command, "--no-run"], check=True)
    return command


def prepare_junit() -> List[str]:
    tests = "".join(JAVA_TEST % number for number in range(400))
    Path("LeaksTest.java").write_text(JAVA_HEAD + tests + "}\n")
    jars = [jar for name in JUNIT_JARS.split() for jar in glob.glob(f"/usr/share/java/{name}")]
    path = ["-cp", ":".join([".", *sorted({os.path.realpath(jar) for jar in jars})])]
    subprocess.run(["javac", *path, "LeaksTest.java"], check=True)
    return ["java", *path, "org.junit.platform.console.ConsoleLauncher", "-cLeaksTest"]


def main(program: Path) -> None:
    creator = program.parent / "tests/helpers/creator"
    nsrun = [str(program), "--suite=x", "--leak-gate=report", "--report=report.json"]

    def pair(title: str, rounds: int, leaks: int, command: List[str], rival: List[str]) -> None:
        ours = partial(time_run, [*nsrun, "--blame", "--", *command], leaks)
        compare(title, rounds, ours, partial(time_run, [*nsrun, "--", *rival, *command], leaks))

    Path("test_leaks.py").write_text(PYTEST_SUITE)
    pytest = [sys.executable, "-m", "pytest", "-q", "-pno:cacheprovider"]
    pair("400 pytest tests that leak : without --blame", 21, 400, pytest, [])

    Path("go.mod").write_text("module leaks\n")
    Path("leaks_test.go").write_text(GO_HEAD + "".join(GO_TEST % number for number in range(400)))
    pair("the same under go test", 21, 400, ["go", "test", "-count=1"], [])
    Path("leaks.test.js").write_text(NODE_SUITE)
    pair("the same under node --test", 21, 400, ["node", "--test", "leaks.test.js"], [])
    pair("the same under cargo test", 21, 400, prepare_cargo(), [])
    pair("the same under JUnit 5", 11, 400, prepare_junit(), [])

    traced = ",".join(f"?{call}" for call in HOOKED.split(","))
    strace = ["strace", "-f", "--seccomp-bpf", f"-etrace={traced}", "-o/dev/null"]
    create = ["sh", "-c", f"cd $TMPDIR && exec {creator} test a many 20000"]
    pair("20,000 creations : strace -f --seccomp-bpf", 9, 20000, create, strace)
    pair("the same : without --blame", 9, 20000, create, [])
    Path("create.py").write_text(PYTHON_CREATOR)
    pair("the same from Python : strace", 9, 20000, [sys.executable, "create.py"], strace)
    execute = ["sh", "-c", "for i in $(seq 1000); do /bin/true; done"]
    pair("1,000 programs started : without --blame", 9, 0, execute, [])
    pair("a run of `true` : without --blame", 200, 0, ["true"], [])

    print_peak("peak RSS, 10,000 files created and removed", nsrun, f"{creator} churn 10000")
    print_peak("the same, 1,000,000", nsrun, f"{creator} churn 1000000")
    print_peak("the same, 250,000 that stay", nsrun, f"{creator} many 250000")


if __name__ == "__main__":
    binary = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        main(binary)
