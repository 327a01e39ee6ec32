"""`nsrun doctor`: that it passes where the promises hold, and only there."""

import contextlib
import json
import os
import platform
import pty
import re
import shutil
import signal
import subprocess
import tempfile

import pytest
from harness import CHECKOUT, Mode, children_of, ordinary_user, read_or_empty, until

VERDICTS = ["conforms", "fails", "not_measured", "not_applicable", "probe_broken"]
LIMITS = {"limits.memory", "limits.pids"}
TMPFS = {"scratch.tmpfs", "limits.tmp_size"}
NAMESPACES = TMPFS | {"confine.socket_root_private_net"}
REFUSALS = {
    f"confine.{name}"
    for name in ("write_outside", "read_outside", "read_sibling", "socket_outside")
}
RUNTIMES = ["CPython", "Go", "Node.js", "Ruby", "HotSpot", "Rust, C and C++"]
SYSCALLS = {
    "x86_64": {"prctl": 157, "bind": 49, "seccomp": 317, "process_vm_readv": 310},
    "aarch64": {"prctl": 167, "bind": 200, "seccomp": 277, "process_vm_readv": 270},
}

# A whole examination is some fifty runs, and the guest is emulated.
PATIENCE = 240


class Examination:
    """The JSON of one doctor, checked for what must hold of any."""

    def __init__(self, result):
        document = json.loads(result.out)
        assert list(document) == ["schema", "host", "cases", "summary"]
        assert document["schema"] == 1
        self.code, self.err = result.code, result.err
        self.host, self.summary = document["host"], document["summary"]
        self.cases = {case["case"]: case for case in document["cases"]}
        self.missing = {item["wanted"]: item["why"] for item in self.host["missing"]}

        assert len(self.cases) == len(document["cases"]) == self.summary["total"] >= 25
        assert [self.summary[name] for name in VERDICTS] == [len(self[name]) for name in VERDICTS]
        for case in self.cases.values():
            assert list(case) == ["case", "expected", "observed", "verdict", "detail"]
            assert case["verdict"] in VERDICTS
            if case["verdict"] == "conforms":
                assert (case["observed"], case["detail"]) == (case["expected"], None)
            else:
                assert case["detail"]
            if case["verdict"] in ("not_measured", "not_applicable"):
                assert case["observed"] is None

    def __getitem__(self, verdict):
        return {name for name, case in self.cases.items() if case["verdict"] == verdict}

    def landlocked(self):
        confined = {name for name in self.cases if name.startswith("confine.")}
        return confined - {"confine.variable_withheld"}

    def assert_passed(self):
        assert [self.cases[name] for name in self["fails"] | self["probe_broken"]] == []
        assert (self.code, self.err) == (0, "")
        assert (self.summary["passed"], self.summary["failing"]) == (True, [])


def examine(box, *options, under=(), **spawn):
    restrict = ["restrict", *under, "--"] if under else []
    process = box.spawn(*restrict, "nsrun", "doctor", "--json", *options, **spawn)
    examination = Examination(box.finish(process, patience=PATIENCE))
    assert box.residue() == []
    return examination


def syscall(name):
    return SYSCALLS[platform.machine()][name]


def read_until(process, text):
    lines = []
    while not lines or text not in lines[-1]:
        lines.append(process.stdout.readline().decode())
        assert lines[-1], f"the output ended before {text}"
    return "".join(lines)


def on_a_terminal(box, env):
    """The output up to the first case. Closing the terminal then ends the examination."""
    master, slave = pty.openpty()
    process = box.spawn("nsrun", "doctor", "--verbose", stdout=slave, env=env)
    os.close(slave)
    seen = b""
    while b"authority." not in seen:
        seen += os.read(master, 4096)
    os.close(master)
    box.finish(process)
    return seen.decode()


def test_it_passes_here_and_says_what_a_run_gets(box):
    found = examine(box)
    found.assert_passed()
    assert found["not_measured"] <= LIMITS and not found["not_applicable"]

    _, report = box.run_reported()
    for key in "containment", "scratch":
        assert found.host[key] == report[key]
    for fallback in report["fallbacks"]:
        assert found.missing[fallback["wanted"]] == fallback["why"]
    for name, limit in ("memory", "1G"), ("pids", 50), ("cpu", 1):
        works = box.run("--cpus" if name == "cpu" else f"--{name}", limit).code == 0
        assert (name in found.host["controllers"], name in found.missing) == (works, not works)
    assert (found.host["kernel"], found.host["uid"]) == (platform.release(), box.user.pw_uid)
    assert found.host["landlock_abi"] >= 1
    assert [runtime["name"] for runtime in found.host["runtimes"]] == RUNTIMES
    assert all(runtime["versions"] for runtime in found.host["runtimes"])
    assert set(
        re.findall(r"^\*(\w+\.\w+)\*", read_or_empty(CHECKOUT / "man/nsrun-doctor.1.scd"), re.M)
    ) == set(found.cases)


def test_it_leads_with_a_few_plain_lines(user):
    os.chown(user.cgroup, 0, 0)
    result = user.call("restrict", "container", "--", "nsrun", "doctor")
    lines = result.out.splitlines()
    assert (result.code, result.err) == (0, "") and len(lines) <= 20
    assert lines[3].startswith("Works: --confine")
    assert lines[1:3] == [
        "Works: finding and ending leaked processes, as a subreaper",
        "Works: finding and removing leaked files, in a plain directory",
    ]
    assert re.search(r"not work: a tmpfs .*\n  why: .*\n  fix: .*--cap-add SYS_ADMIN", result.out)
    assert f"Names tests in: scripts, {', '.join(RUNTIMES)}" in lines
    assert "conforms" not in result.out and lines[-1].endswith("--verbose lists them.")


def first_lines(box, *command):
    """All before the table. The reader's leaving then ends the examination."""
    process = box.spawn(*command, "doctor", "--verbose")
    out = read_until(process, "containment ")
    process.stdout.close()
    process.wait(PATIENCE)
    return out


def test_it_says_whether_blame_and_user_work(box):
    works = re.search(r"^Works: (--.*)", first_lines(box, "nsrun"), re.M)[1].split(", ")
    assert "--blame" in works and ("--user" in works) == (box.mode.user == "root")


@pytest.mark.parametrize(
    "wrapper, why",
    [
        (["nsrun", "--blame"], "an outer nsrun --blame"),
        (["restrict", "{seccomp}=EINVAL", "--"], "seccomp"),
        (["restrict", "{process_vm_readv}=EPERM", "--"], "read"),
    ],
    ids=["nested", "no-hook", "unreadable"],
)
def test_it_says_why_blame_does_not_work(user, wrapper, why):
    wrapper = [word.format(**SYSCALLS[platform.machine()]) for word in wrapper]
    out = first_lines(user, *wrapper, "nsrun")
    assert not re.search("^Works: .*--blame", out, re.M) and "Names tests" not in out
    assert re.search(rf"^Does not work: --blame\n  why: .*{why}.*\n  fix: \w", out, re.M), out


def test_root_examines_runs_as_a_user_who_cannot_reach_nsrun(boxes):
    box = boxes(Mode("root"))
    box.mkdir("closed").chmod(0o700)
    nsrun = shutil.copy(box.bin / "nsrun", box.work / "closed")
    found = Examination(box.call(nsrun, "doctor", "--json", "--user", ordinary_user().pw_name))
    found.assert_passed()
    assert found["not_measured"] <= LIMITS and "user" not in found.missing

    os.chmod(nsrun, 0o700)
    assert re.search(r"not work: --user\n.*\n  fix: .*chmod", first_lines(box, nsrun))


def test_a_named_mode_is_the_one_examined(user):
    found = examine(user, "--containment", "subreaper", "--scratch", "dir", "--strict")
    found.assert_passed()
    assert (found.host["containment"], found.host["scratch"]) == ("subreaper", "dir")
    assert found["not_applicable"] == LIMITS | TMPFS


def test_a_mode_in_which_nothing_runs_does_not_pass(user):
    found = examine(user, "--scratch", "tmpfs", under=["container"])
    assert found["not_measured"] == set(found.cases)
    assert (found.code, found.summary["passed"], found.host["containment"]) == (1, False, None)
    assert "--cap-add SYS_ADMIN" in found.missing["run"]


def test_in_a_default_container_only_namespaces_and_limits_go_unmeasured(user):
    # As in a container, its cgroup is not the caller's to write.
    os.chown(user.cgroup, 0, 0)
    found = examine(user, under=["container"])
    found.assert_passed()
    assert (found.host["containment"], found.host["scratch"]) == ("subreaper", "dir")
    assert found["not_measured"] == NAMESPACES | LIMITS
    assert found["conforms"] == set(found.cases) - NAMESPACES - LIMITS
    assert "--cap-add SYS_ADMIN" in found.missing["tmpfs"]
    assert "Delegate=yes" in found.missing["cgroup"]
    assert found.cases["scratch.tmpfs"]["detail"] == found.missing["tmpfs"]


def test_strict_fails_on_what_the_host_lacks(user):
    found = examine(user, "--strict", under=["landlock_create_ruleset=ENOSYS"])
    assert found["not_measured"] - LIMITS == found.landlocked()
    assert (found.code, set(found.summary["failing"])) == (1, found["not_measured"])
    assert found.host["landlock_abi"] is None and "Linux 5.13" in found.missing["landlock"]


def test_a_landlock_that_only_pretends_fails_in_the_table(user):
    rules = ["landlock_add_rule=0", "landlock_restrict_self=0"]
    result = user.call("restrict", *rules, "--", "nsrun", "doctor")
    rows = list(re.finditer(rf"^({'|'.join(VERDICTS)}) +(\S+) +(.+)$", result.out, re.M))

    assert (result.code, result.err) == (1, "")
    assert {row[2]: row[3] for row in rows if row[1] in ("fails", "probe_broken")} == dict.fromkeys(
        REFUSALS, "expected 'refused', observed 'admitted'"
    )
    assert len({(row.start(2) - row.start(), row.start(3) - row.start()) for row in rows}) == 1
    counts, failing = result.out.splitlines()[-2:]
    verdicts = [row[1] for row in rows]
    assert counts == f"{len(rows)} cases: " + ", ".join(
        f"{verdicts.count(name)} {name}" for name in VERDICTS
    )
    assert failing.split()[0] == "failing:" and set(failing.split()[1:]) == REFUSALS
    assert "\033" not in result.out


def test_a_subreaper_that_only_pretends_fails_whatever_the_report_says(boxes):
    box = boxes(Mode("root"))
    found = examine(box, "--containment", "subreaper", under=[f"{syscall('prctl')}=0"])
    assert found.code == 1
    for name in "proc.daemon_killed", "proc.stubborn_killed":
        assert (found.cases[name]["verdict"], found.cases[name]["observed"]) == ("fails", "alive")
    assert {"authority.supervisor_killed", "authority.authority_killed"} <= found["fails"]
    assert {name.split(".")[0] for name in found["fails"]} == {"authority", "proc"}

    # The effect is the right one, and the report is still wrong.
    bystander = found.cases["proc.bystander_lives"]
    assert (bystander["verdict"], bystander["observed"]) == ("fails", bystander["expected"])
    assert "the report calls the cleanup proven" in bystander["detail"]


def test_a_refusal_that_the_control_gets_too_is_no_pass(user):
    found = examine(user, under=[f"{syscall('bind')}=EACCES"])
    assert found["probe_broken"] == {name for name in found.cases if "socket" in name}
    assert (found.code, found["fails"]) == (1, set())
    outside = found.cases["confine.socket_outside"]
    assert outside["observed"] == outside["expected"] and "in the control" in outside["detail"]


def test_the_callers_settings_change_no_verdict(user):
    def make_hostile():
        os.umask(0o777)
        for number in signal.SIGTERM, signal.SIGCHLD:
            signal.signal(number, signal.SIG_IGN)

    # The runs start beneath the base, so they would find a file there.
    for directory in user.work, user.base:
        user.write(directory / ".nsrun.conf", "[defaults]\nallow = *\nno such key\n")
    env = {
        "NSRUN_AUTHORITY_REFUSE": 1,
        "NSRUN_CONTAINMENT": "scope",
        "NSRUN_TIMEOUT": "nonsense",
        "NSRUN_WRITE": "/",
        "NSRUN_TOKEN": "0" * 64,
        "NSRUN_REPORT": user.work / "report",
        "LISA_SCRATCH_LEAK_GATE": "off",
        "LISA_SCRATCH_BASE": "/missing",
    }
    found = Examination(user.call("nsrun", "doctor", "--json", env=env, as_user=make_hostile))
    (user.base / ".nsrun.conf").unlink()
    found.assert_passed()
    assert found["not_measured"] <= LIMITS
    assert not (user.work / "report").exists()


def test_it_needs_no_other_program_and_takes_any_base(user):
    with tempfile.TemporaryDirectory(dir=user.bin, prefix="a b\033[31m" + "x" * 120) as base:
        user.own(base)
        process = user.spawn(
            user.bin / "nsrun", "doctor", "--json", "--base", base, env={"PATH": "/missing"}
        )
        found = Examination(user.finish(process))
        assert os.listdir(base) == []
    found.assert_passed()
    # The programs are in /opt.
    assert found["not_measured"] - LIMITS == {"confine.read_outside", "confine.read_sibling"}
    assert "/opt" in found.cases["confine.read_sibling"]["detail"]


@pytest.mark.parametrize(
    "env, coloured", [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)]
)
def test_colour_is_for_a_terminal_that_wants_it(user, env, coloured):
    seen = on_a_terminal(user, env)
    assert ("\033[32mconforms\033[0m" in seen, "\033" in seen) == (coloured, coloured)


@pytest.mark.parametrize(
    "number, after",
    [
        (signal.SIGINT, "landlock"),
        (signal.SIGTERM, "authority.cleans_after_term"),
        (signal.SIGHUP, "proc.stubborn_killed"),
        (signal.SIGKILL, "authority.group_killed"),
        (signal.SIGKILL, "proc.bystander_lives"),
    ],
)
def test_an_interruption_leaves_nothing(user, number, after):
    process = user.spawn("nsrun", "doctor", "--verbose", bufsize=0)
    read_until(process, after)
    assert list(user.base.glob("nsrun-doctor.*"))
    os.killpg(process.pid, number)
    if number != signal.SIGKILL:
        process.wait(PATIENCE)
        assert user.residue() == []
    result = user.finish(process)
    assert (result.code, result.err) == (-number, "")
    assert not re.search("fails  |probe_broken|cases:", result.out)
    user.await_clean()


def test_a_reader_that_leaves_ends_it_quietly(user):
    process = user.spawn("nsrun", "doctor", "--verbose")
    read_until(process, "landlock")
    process.stdout.close()
    assert (process.wait(PATIENCE), process.stderr.read()) == (74, b"")


def test_the_examiners_death_is_no_pass(user):
    process = user.spawn("nsrun", "doctor", "--verbose")
    read_until(process, "proc.bystander_lives")
    (examiner,) = children_of(process.pid)
    os.kill(examiner, signal.SIGKILL)
    result = user.finish(process)
    assert result.code == 78 and "the examiner died" in result.err
    until(lambda: not user.processes(), "the probes to notice")
    user.sweep()


@pytest.mark.parametrize(
    "argv, code, words",
    [
        (["doctor", "--base", "/missing\033[2J"], 70, "/missing\\x1b[2J"),
        (["doctor", "--base", "/"], 70, "choose a --base that you can write to"),
        (["doctor", "--containment", "jail"], 64, "subreaper"),
        (["doctor", "--user", "root"], 70, "start it as sudo"),
        (["doctor", "extra"], 64, "too many arguments"),
        (["--doctor-probe"], 64, "run `nsrun doctor`"),
        (["--doctor-probe", "1", "write", "made"], 64, "run `nsrun doctor`"),
    ],
)
def test_bad_input_gets_one_line(user, argv, code, words):
    result = user.call("nsrun", *argv)
    assert (result.code, result.out, result.err.count("\n")) == (code, "", 1)
    assert words in result.err and list(user.work.iterdir()) == []


@pytest.mark.guest
def test_a_user_with_a_manager_gets_all_that_the_kernel_has(user):
    found = examine(user)
    found.assert_passed()
    has_landlock = "landlock" in read_or_empty("/sys/kernel/security/lsm")
    assert set(found.cases) - found["conforms"] == (set() if has_landlock else found.landlocked())
    assert (found.host["containment"], found.host["scratch"]) == ("scope", "tmpfs")
    assert {"memory", "pids"} <= set(found.host["controllers"])
    assert user.systemctl("list-units", "--all", "--no-legend", "nsrun-*").out == ""


@contextlib.contextmanager
def doctor_in_a_service(box, *properties):
    """As a CI runner starts a job: as a user who has no manager."""
    command = ["systemd-run", "-q", "--pipe", "--wait", "--collect", "--unit", box.suite]
    command += [f"--property={setting}" for setting in ("User=ci", *properties)]
    box.base.chmod(0o1777)
    process = box.spawn(*command, box.bin / "nsrun", "doctor", "--verbose", "--base", box.base)
    try:
        yield process
    finally:
        box.systemctl("stop", box.suite)
        box.finish(process)


@pytest.mark.guest
def test_a_service_is_told_its_remedies(boxes):
    with doctor_in_a_service(boxes(Mode("root"))) as process:
        out = read_until(process, "containment ")
    assert "leaked processes, as a subreaper\n" in out
    assert re.search(r"scope, --memory, --pids, --cpus\n.*\n  fix: .*enable-linger", out)
    assert re.search(r"a cgroup\n.*\n  fix: .*Delegate=yes$", out, re.M)


# Any guest would do, but a second whole examination takes too long for every commit.
@pytest.mark.guest
@pytest.mark.trixie
def test_a_delegated_service_gets_everything(boxes):
    with doctor_in_a_service(boxes(Mode("root")), "Delegate=yes") as process:
        out = read_until(process, "cases:")
    assert re.search(r"in a cgroup\n.*\nWorks: .*--memory, --pids, --cpus", out)
    assert re.search(r"^(\d+) cases: \1 conforms", out, re.M), out


@pytest.mark.guest
@pytest.mark.trixie
def test_apparmor_accepts_the_profile(tmp_path):
    def parse(text, *options):
        (tmp_path / "nsrun").write_text(text)
        command = ["apparmor_parser", "--skip-kernel-load", "--skip-cache", *options]
        return subprocess.run([*command, tmp_path / "nsrun"], capture_output=True, text=True)

    profile = (CHECKOUT / "data/apparmor/nsrun.in").read_text().replace("@BINDIR@", "/usr/bin")
    accepted = parse(profile)
    assert accepted.returncode == 0, accepted.stderr
    assert parse(profile, "--names").stdout == "nsrun\n"
    assert parse(profile.replace("  userns,", "  usernz,")).returncode != 0
