"""A box to run the real nsrun in: its own directories, user and cgroup, checked for residue."""

import contextlib
import glob
import json
import os
import pwd
import secrets
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

CHECKOUT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("NSRUN_TEST_BUILD", CHECKOUT / "build"))

# No test waits longer than this for anything. It is generous because guests are emulated.
PATIENCE = int(os.environ.get("NSRUN_TEST_PATIENCE", 60))


class Mode(NamedTuple):
    user: str  # "root" or "user"
    containment: str = "auto"
    scratch: str = "auto"

    def __str__(self):
        return "-".join(self)


class Result(NamedTuple):
    code: int  # negative for death by a signal
    out: str
    err: str


def until(condition, what, patience=PATIENCE):
    """Waits for `condition()` to be true, and returns its value."""
    deadline = time.monotonic() + patience
    pause = 0.0005
    while True:
        value = condition()
        if value:
            return value
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.05)


def read_or_empty(path):
    try:
        return Path(path).read_bytes().decode(errors="replace")
    except OSError:
        return ""


def is_alive(pid):
    """True while any thread of it is."""
    stats = (read_or_empty(path) for path in glob.glob(f"/proc/{pid}/task/*/stat"))
    return any(stat and stat.rpartition(")")[2].split()[0] not in "ZX" for stat in stats)


def children_of(pid):
    return [int(child) for child in read_or_empty(f"/proc/{pid}/task/{pid}/children").split()]


def cgroup_mount():
    for line in read_or_empty("/proc/self/mounts").splitlines():
        if line.split()[2] == "cgroup2":
            return Path(line.split()[1])
    return None


def own_cgroup():
    for line in read_or_empty("/proc/self/cgroup").splitlines():
        if line.startswith("0::") and cgroup_mount():
            return cgroup_mount() / line[4:]
    return None


def ordinary_user():
    """The guest's `tester`, who has a user manager; elsewhere `nobody`."""
    return pwd.getpwnam("tester" if os.path.exists("/job/command") else "nobody")


def read_marker(path):
    return dict(line.split("=", 1) for line in Path(path).read_text().splitlines())


class Box:
    """
    bin     nsrun and the test helpers, first in PATH
    dir     holds the two below; the user's own, and outside what a confined run may touch
    base    TMPDIR, and so the base of runs
    work    the working directory
    cgroup  holds all that the box starts, and belongs to its user; None if there can be none
    """

    def __init__(self, programs, mode):
        self.bin = programs
        self.mode = mode
        self.user = pwd.getpwuid(0) if mode.user == "root" else ordinary_user()
        self.suite = "t" + secrets.token_hex(4)
        self.dir = Path(tempfile.mkdtemp(prefix="box."))
        self.base = self.dir / "base"
        self.work = self.dir / "work"
        self.dir.chmod(0o755)
        self.own(self.dir)
        self.mkdir(self.base)
        self.mkdir(self.work)
        self.cgroup = self._make_cgroup()
        self.env = {
            "PATH": f"{programs}:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin",
            "HOME": str(self.dir),
            "TMPDIR": str(self.base),
            "LANG": "C.UTF-8",
            "TEST_BOX": self.suite,
            **{name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")},
        }
        self.started = []

    def _make_cgroup(self):
        if not own_cgroup():
            return None
        cgroup = own_cgroup() / f"box-{self.suite}"
        try:
            cgroup.mkdir()
        except OSError:
            return None
        for name in ".", "cgroup.procs", "cgroup.subtree_control", "cgroup.threads":
            self.own(cgroup / name)
        return cgroup

    def own(self, path):
        os.chown(path, self.user.pw_uid, self.user.pw_gid, follow_symlinks=False)
        return path

    def mkdir(self, path):
        """A directory of the user's; a relative path is beneath `work`."""
        (self.work / path).mkdir(parents=True)
        return self.own(self.work / path)

    def write(self, path, content, mode=0o644):
        """A file of the user's; a relative path is beneath `work`."""
        path = self.work / path
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        path.chmod(mode)
        return self.own(path)

    def spawn(self, *argv, env=None, as_root=None, as_user=None, **popen):
        """
        Starts any command as the box's user, in a session of its own. `as_root` and `as_user` run
        in the child before and after it gives up root. A None in `env` unsets that variable.
        """

        def enter():
            if self.cgroup:
                (self.cgroup / "cgroup.procs").write_text("0")
            for number in signal.SIGINT, signal.SIGQUIT, signal.SIGHUP:
                signal.signal(number, signal.SIG_DFL)
            if as_root:
                as_root()
            if self.user.pw_uid:
                os.setgroups([])
                os.setgid(self.user.pw_gid)
                os.setuid(self.user.pw_uid)
            if as_user:
                as_user()

        merged = {**self.env, **(env or {})}
        defaults = dict(
            cwd=self.work,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        process = subprocess.Popen(
            [word if isinstance(word, bytes) else str(word) for word in argv],
            env={name: str(value) for name, value in merged.items() if value is not None},
            preexec_fn=enter,
            **{**defaults, **popen},
        )
        self.started.append(process)
        return process

    def finish(self, process, input=None, patience=PATIENCE):
        """Reads to the end of its output, so it also proves that nothing holds the pipes."""
        out, err = process.communicate(input, timeout=patience)
        texts = ((stream or b"").decode(errors="surrogateescape") for stream in (out, err))
        return Result(process.returncode, *texts)

    def call(self, *argv, **spawn):
        return self.finish(self.spawn(*argv, **spawn))

    def command(self, *options, sh=None, cmd=("true",)):
        """The argv of a run in the box's mode. The payload is `cmd`, or the shell script `sh`."""
        argv = ["nsrun", "--suite", self.suite]
        for name in "containment", "scratch":
            if getattr(self.mode, name) != "auto":
                argv += [f"--{name}", getattr(self.mode, name)]
        return [*argv, *map(str, options), "--", *(["sh", "-c", sh] if sh else cmd)]

    def start(self, *options, sh=None, cmd=("true",), **spawn):
        return self.spawn(*self.command(*options, sh=sh, cmd=cmd), **spawn)

    def run(self, *options, **start):
        return self.finish(self.start(*options, **start))

    def run_reported(self, *options, **start):
        """A run, and its JSON report."""
        return self.run("--report", self.dir / "report.json", *options, **start), self.report()

    def report(self):
        return json.loads((self.dir / "report.json").read_text())

    def line(self, name):
        """Waits for the payload to write a whole line to that file in `work`."""
        until(lambda: read_or_empty(self.work / name).endswith("\n"), name)
        return read_or_empty(self.work / name).strip()

    def root(self):
        """Waits for the one run to be acknowledged, and returns its root."""
        (ack,) = until(lambda: list(self.base.glob("nsrun.*/.nsrun-ack")), "the acknowledgement")
        return ack.parent

    def systemctl(self, *arguments):
        """Asks the manager that the box's runs use."""
        flags = ["--user"] if self.user.pw_uid else []
        env = {"XDG_RUNTIME_DIR": f"/run/user/{self.user.pw_uid}"}
        return self.call("systemctl", *flags, *arguments, env=env)

    def scopes(self):
        if not os.path.exists("/run/systemd/system"):
            return []
        parents = ["system.slice", "nsrun.slice", "user.slice/*/user@*.service/*.slice"]
        pattern = f"{cgroup_mount()}/{{}}/nsrun-{self.suite}-*.scope"
        return [Path(path) for parent in parents for path in glob.glob(pattern.format(parent))]

    def units(self):
        pattern = f"nsrun-{self.suite}-*.scope"
        paths = glob.glob(f"/run/systemd/transient/{pattern}")
        return paths + glob.glob(f"/run/user/*/systemd/transient/{pattern}")

    def processes(self):
        """Every living process that the box started, at any remove."""
        cgroups = self.scopes() + ([self.cgroup] if self.cgroup else [])
        pids = set()
        for top in cgroups:
            for directory, _, _ in os.walk(top):
                pids.update(map(int, read_or_empty(f"{directory}/cgroup.procs").split()))
        if not self.cgroup:
            for path in glob.glob("/proc/[0-9]*/environ"):
                if f"TEST_BOX={self.suite}\0" in read_or_empty(path):
                    pids.add(int(path.split("/")[2]))
        return sorted(pid for pid in pids if pid and is_alive(pid))

    def residue(self):
        found = [f"pid {pid}: {read_or_empty(f'/proc/{pid}/cmdline')}" for pid in self.processes()]
        found += list(self.base.iterdir()) + self.scopes() + self.units()
        if self.cgroup:
            found += [path for path in self.cgroup.iterdir() if path.is_dir()]
        mounts = read_or_empty("/proc/self/mounts").splitlines()
        return [str(item) for item in found] + [line for line in mounts if str(self.dir) in line]

    def await_clean(self):
        """For after a SIGKILL, when the cleanup outlasts the process that the caller waits for."""
        with contextlib.suppress(AssertionError):
            until(lambda: not self.residue(), "the cleanup")
        assert self.residue() == []

    def sweep(self):
        """Removes what a test left on purpose, so that the box passes its final check."""

        def kill_all():
            pids = self.processes()
            for pid in pids:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            return not pids

        until(kill_all, "the box's processes to die")
        until(lambda: not self.scopes(), "the box's scopes to go")
        if self.cgroup:
            until(lambda: "populated 0" in read_or_empty(self.cgroup / "cgroup.events"), "empty")
            for directory, _, _ in list(os.walk(self.cgroup, topdown=False))[:-1]:
                os.rmdir(directory)
        if any(self.base.iterdir()):
            subprocess.run(["rm", "-rf", "--one-file-system", *self.base.iterdir()], check=True)

    def close(self):
        residue = self.residue()
        self.sweep()
        for process in self.started:
            process.wait(PATIENCE)
            for stream in process.stdin, process.stdout, process.stderr:
                if stream:
                    stream.close()
        if self.cgroup:
            self.cgroup.rmdir()
        shutil.rmtree(self.dir)
        assert residue == [], f"the test ended with residue: {residue}"
