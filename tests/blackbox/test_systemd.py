"""nsrun under a real manager: its scope, other units around it, and the units that it ships."""

import contextlib
import glob
import json
import os
import pwd
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import Mode, is_alive, read_marker, until

pytestmark = pytest.mark.guest

WHERE = "grep ^0:: /proc/self/cgroup"
HOG = "dd if=/dev/zero of=/dev/null bs=64M count=1 status=none"


def systemd_version():
    return int(subprocess.check_output(["systemctl", "--version"]).split()[1])


def manager_call(box, *argv):
    flags = ["--user"] if box.user.pw_uid else []
    env = {"XDG_RUNTIME_DIR": f"/run/user/{box.user.pw_uid}"}
    return box.call(argv[0], *flags, *argv[1:], env=env)


def as_service(box, *arguments):
    return manager_call(
        box,
        *["systemd-run", "-q", "--wait", "--pipe", "--collect", "-d", f"--unit={box.suite}"],
        f"--setenv=TMPDIR={box.base}",
        *arguments,
    )


def start_waiting(box, *options):
    process = box.start(*options, sh="echo >up; exec sleep 300")
    box.line("up")
    return process, read_marker(box.root() / ".nsrun-arm")["unit"]


def kill_nsrun(process, authority):
    for number in signal.SIGSTOP, signal.SIGKILL:
        os.kill(process.pid, number)
        os.kill(int(authority), number)
    until(lambda: not is_alive(authority) and process.poll(), "nsrun to die")


def properties(box, unit, *names):
    result = box.systemctl("show", unit, *(f"--property={name}" for name in names))
    return dict(line.split("=", 1) for line in result.out.splitlines())


def test_status_shows_a_run_and_stop_ends_it_with_a_report(box):
    process, unit = start_waiting(box, "--report", box.dir / "report.json")
    status = box.systemctl("status", unit).out
    assert f"nsrun suite '{box.suite}': sh" in status and "sleep 300" in status

    assert box.systemctl("stop", unit).code == 0
    assert box.finish(process).code == -signal.SIGTERM
    assert (box.report()["reason"], box.report()["cleanup_proven"]) == ("interrupted", True)
    assert box.systemctl("list-units", "--all", "--no-legend", "nsrun-*.scope").out == ""


@pytest.mark.parametrize(
    "options, backstop",
    [
        ([], "infinity"),
        (["--timeout=1h"], "1h 1min 20.250000s"),
        (["--timeout=1h", "--settle-ms=2s", "--on-timeout=:", "--on-timeout-ms=5m"], "1h 6min 22s"),
        (["--timeout=1h", "--settle-ms=0", "--keep=kept"], "2h 1min 20s"),
    ],
    ids=["none", "timeout", "on-timeout", "keep"],
)
def test_the_backstop_leaves_room_for_every_step_of_a_run(boxes, options, backstop):
    box = boxes(Mode("root"))
    process, unit = start_waiting(box, *options)
    assert properties(box, unit, "RuntimeMaxUSec") == {"RuntimeMaxUSec": backstop}
    process.terminate()
    assert box.finish(process).code == -signal.SIGTERM


def test_slice_and_properties(box):
    settings = ["MemoryHigh=1G", "MemoryMax=90%", "TasksMax=77", "Description=two\nlines"]
    if not box.user.pw_uid:
        settings += ["CPUQuota=150%", "AllowedCPUs=0", "IOAccounting=yes"]
    options = [f"--property={setting}" for setting in settings]
    process, unit = start_waiting(box, "--slice", "nsrun", *options)

    (scope,) = box.scopes()
    assert scope.parent.name == "nsrun.slice"
    assert (scope / "memory.high").read_text() == f"{1 << 30}\n"
    assert (scope / "memory.max").read_text() != "max\n"
    assert (scope / "pids.max").read_text() == "77\n"
    assert properties(box, unit, "Description") == {"Description": r"two\nlines"}
    if not box.user.pw_uid:
        assert (scope / "cpu.max").read_text() == "150000 100000\n"
        assert (scope / "cpuset.cpus").read_text() == "0\n"
    process.terminate()
    assert box.finish(process).code == -signal.SIGTERM


def test_a_job_that_fails_after_the_call_succeeded_is_a_refusal(box):
    unit = f"{box.suite}.slice"
    assert box.systemctl("start", unit).code == 0
    cgroup = Path("/sys/fs/cgroup" + properties(box, unit, "ControlGroup")["ControlGroup"])
    (cgroup / "cgroup.max.descendants").write_text("0")
    result = box.run("--containment=scope", "--slice", unit, sh="touch ran")
    box.systemctl("stop", unit)
    assert result.code == 70 and "ended as 'failed'" in result.err
    assert not (box.work / "ran").exists()


def test_a_manager_that_falls_silent_after_the_move_only_delays_the_run(boxes):
    box = boxes(Mode("root"))
    policy = Path(f"/etc/dbus-1/system.d/{box.suite}.conf")
    manager = "org.freedesktop.systemd1.Manager"
    deny = f'<deny receive_interface="{manager}" receive_member="JobRemoved"/>'
    policy.write_text(f'<busconfig><policy context="mandatory">{deny}</policy></busconfig>')
    try:
        assert box.systemctl("reload", "dbus").code == 0
        result, report = box.run_reported(sh=WHERE)
    finally:
        policy.unlink()
        box.systemctl("reload", "dbus")
    assert (result.code, result.err) == (0, "") and result.out.endswith(".scope/payload\n")
    assert 1.8 <= report["usage"]["wall_s"] < 5


def test_a_property_without_its_controller_is_refused(boxes):
    box = boxes(Mode("user"))
    result = box.run("--property", "IOWeight=50", sh="touch ran")
    assert result.code == 70 and "io controller" in result.err
    assert not (box.work / "ran").exists()


def test_a_scope_has_no_limit_on_tasks_of_its_own(box):
    result = box.run(sh="cat /sys/fs/cgroup$(sed -n 's/^0:://p' /proc/self/cgroup)/../pids.max")
    assert result == (0, "max\n", "")


@contextlib.contextmanager
def busy_user_manager():
    show = ["systemctl", "show", "--value", "--property=MainPID", "user@1000.service"]
    pid = int(subprocess.check_output(show))
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


@pytest.mark.parametrize("option", ["--memory=1G", "--property=TasksMax=99"])
def test_a_busy_manager_is_waited_for_when_a_limit_needs_it(boxes, option):
    box = boxes(Mode("user"))
    with busy_user_manager():
        process = box.start(option, "--arm-timeout-ms=60000", sh=WHERE)
        time.sleep(4)
    result = box.finish(process)
    assert (result.code, result.err) == (0, "") and result.out.endswith(".scope/payload\n")


@pytest.mark.extended
def test_a_manager_is_waited_for_longer_than_sd_bus_would(boxes):
    box = boxes(Mode("user", "scope"))
    with busy_user_manager():
        process = box.start("--arm-timeout-ms=90000")
        time.sleep(28)
    assert box.finish(process) == (0, "", "")


@contextlib.contextmanager
def logged_in(user):
    login = ["systemd-run", "-qG", "--unit=login-test", f"--uid={user.pw_name}", "-pPAMName=login"]
    subprocess.run([*login, "sleep", "300"], check=True)
    try:
        until(lambda: os.path.exists(f"/run/user/{user.pw_uid}/bus"), "the user's manager")
        yield
    finally:
        subprocess.run(["loginctl", "disable-linger", user.pw_name])
        subprocess.run(["systemctl", "stop", "login-test", f"user-{user.pw_uid}.slice"])
        subprocess.run(["loginctl", "terminate-user", user.pw_name])
        until(lambda: not os.path.exists(f"/run/user/{user.pw_uid}"), "the logout")


def test_a_service_uses_the_manager_of_a_login_only_if_that_lingers(boxes):
    box = boxes(Mode("root"))
    for directory in box.base, box.work:
        directory.chmod(0o777)
    scope = box.command("--containment=scope", sh=WHERE)
    with logged_in(pwd.getpwnam("ci")):
        result = as_service(box, "-pUser=ci", *box.command(sh=WHERE))
        assert result.code == 0 and result.out.endswith(f"/{box.suite}.service\n")
        result = as_service(box, "-pUser=ci", *scope)
        assert result.code == 70 and "would stop at logout" in result.err
        assert "/user@1001.service/" in as_service(box, "-pUser=ci", "-pPAMName=login", *scope).out

        assert box.call("loginctl", "enable-linger", "ci").code == 0
        assert "/user@1001.service/" in as_service(box, "-pUser=ci", *scope).out


def test_inside_a_scope(box):
    result = manager_call(box, "systemd-run", "-q", "--scope", *box.command(sh=WHERE))
    assert (result.code, result.err) == (0, "") and result.out.endswith(".scope/payload\n")


def test_inside_a_service(box):
    result = as_service(box, *box.command("--scratch=tmpfs", sh=f"{WHERE}; exit 3"))
    assert (result.code, result.err) == (3, "") and result.out.endswith(".scope/payload\n")


def assert_stays_and_limits(box, run):
    result = run(*box.command("--memory", "32M", "--report", "report", sh=f"{WHERE}; {HOG}"))
    assert result.code == 137 and f"/{box.suite}.service/nsrun-" in result.out
    report = json.loads((box.work / "report").read_text())
    assert (report["containment"], report["reason"]) == ("cgroup", "oom")
    assert report["cleanup_proven"]


def test_inside_a_delegated_service(box):
    assert_stays_and_limits(box, lambda *argv: as_service(box, "-pDelegate=yes", *argv))


def test_inside_a_delegated_service_of_a_user_without_a_manager(boxes):
    box = boxes(Mode("root"))
    for directory in box.base, box.work:
        directory.chmod(0o777)
    assert_stays_and_limits(
        box, lambda *argv: as_service(box, "-pDelegate=yes", "-pUser=ci", *argv)
    )


def test_inside_a_delegated_service_where_a_child_runs_only_once_its_parent_waits(boxes):
    box = boxes(Mode("root"))
    one_at_a_time = ["taskset", "1", "chrt", "--fifo", "1"]
    assert_stays_and_limits(
        box, lambda *argv: as_service(box, "-pDelegate=yes", *one_at_a_time, *argv)
    )


def test_a_delegated_cgroup_is_left_as_it_was_found(box):
    box.write(
        "look",
        "cd /sys/fs/cgroup$(sed -n 's/^0:://p' /proc/self/cgroup | sed 's,/.control,,')\n"
        'echo "[$(cat cgroup.subtree_control)]" */',
    )
    command = box.command("--pids", 9, sh=WHERE)
    result = as_service(
        box, "-pDelegate=yes", "-pType=oneshot", "-pExecStartPost=sh look", *command
    )
    where, after = result.out.splitlines()
    assert f"/{box.suite}.service/nsrun-" in where
    assert after.startswith("[]") and "nsrun" not in after


def test_auto_leaves_a_delegated_service_only_for_a_limit_it_cannot_set_there(box):
    box.write("script", f"for o in --verbose=0 --pids=9; do nsrun --suite x $o -- {WHERE}; done")
    result = as_service(box, "-pDelegate=yes", "sh", "script")
    plain, limited = result.out.splitlines()
    assert f"/{box.suite}.service/nsrun-" in plain and limited.endswith(".scope/payload")


def test_a_nested_run_can_set_limits(box):
    inner = ["nsrun", "--suite", "inner", "--allow-nested", "--memory", "32M", "--", *HOG.split()]
    result = box.run(cmd=inner)
    assert result.code == 137 and "suite 'inner' ran out of memory at --memory" in result.err


def test_a_nested_run_has_the_cpu_controller_if_the_outer_one_has(boxes):
    box = boxes(Mode("root"))
    limit = "cat /sys/fs/cgroup$(sed -n 's/^0:://p' /proc/self/cgroup)/cpu.max"
    inner = ["nsrun", "--suite=inner", "--allow-nested", "--cpus=0.5", "--", "sh", "-c", limit]
    assert box.run("--cpus", 2, cmd=inner).out == "50000 100000\n"
    result = box.run(cmd=inner)
    assert result.code == 70 and "the outer run needs --cpus too" in result.err


def test_the_shipped_units_verify(box):
    directory = "/usr/local/lib/systemd/" + ("user" if box.user.pw_uid else "system")
    units = [path.replace("@", "@x") for path in glob.glob(f"{directory}/nsrun*")]
    assert len(units) == 4
    result = manager_call(box, "systemd-analyze", "verify", "--man=no", *units)
    box.sweep()  # That of systemd 247 leaves a cgroup.
    assert result.code == 0 and "nsrun" not in result.err


class Suites:
    """The directory that nsrun@.service reads for the box's user."""

    def __init__(self, box):
        self.box = box
        self.directory = Path(f"{box.user.pw_dir}/.config" if box.user.pw_uid else "/etc", "nsrun")

    def write(self, name, content):
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
        return path

    def configure(self, label, *lines):
        common = [f"DIRECTORY={self.box.work}", f"NSRUN_BASE={self.box.base}"]
        self.write(f"{label}.env", "".join(f"{line}\n" for line in [*common, *lines]))

    def start(self, instance):
        """Returns the exit status."""
        unit = f"nsrun@{instance}.service"
        if self.box.systemctl("start", unit).code == 0:
            return 0
        status = int(properties(self.box, unit, "ExecMainStatus")["ExecMainStatus"])
        assert self.box.systemctl("reset-failed", unit).code == 0 and status != 0
        return status


@pytest.fixture
def suites(box):
    suites = Suites(box)
    yield suites
    shutil.rmtree(suites.directory)


def test_the_template_service(box, suites):
    label = f"{box.suite}-a"
    limit = "cat /sys/fs/cgroup$(sed -n 's/^0:://p' /proc/self/cgroup)/../pids.max >limit"
    suites.configure(label, "NSRUN_PIDS=50")
    script = suites.write(f"{label}.sh", f"{WHERE} >where; echo $NSRUN_SUITE >suite; {limit}")
    assert suites.start(label) == 0
    assert f"/nsrun.slice/nsrun@{label}.service/nsrun-" in box.line("where")
    assert (box.line("suite"), box.line("limit")) == (label, "max")

    script.write_text("touch $TMPDIR/leak")
    assert suites.start(label) == 65
    script.unlink()
    assert suites.start(label) == 64
    suites.write(f"{label}.sh", "")
    assert suites.start(label) == 64


def test_the_template_service_runs_a_script_exactly_as_written(box, suites):
    check = r"echo 1x2 | grep -q 1\\.2"
    suites.configure("x", f"COMMAND={check}")
    assert suites.start("x") == 64
    suites.configure("x")
    suites.write("x.sh", check)
    assert suites.start("x") == 1
    suites.write("x.sh", "#!/bin/bash\nexit ${BASH_VERSION:+7}").chmod(0o755)
    assert suites.start("x") == 7


def test_the_template_service_fails_by_a_signal_but_not_by_a_stop(box, suites):
    unit = f"nsrun@{box.suite}.service"
    suites.configure(box.suite)
    suites.write(f"{box.suite}.sh", "echo >up; exec sleep 300")

    def state_after(*request):
        assert box.systemctl("start", "--no-block", unit).code == 0
        box.line("up")
        (box.work / "up").unlink()
        assert box.systemctl(*request, unit).code == 0
        return until(
            lambda: {properties(box, unit, "ActiveState")["ActiveState"]} & {"inactive", "failed"},
            "the unit to end",
        )

    assert state_after("stop") == {"inactive"}
    assert state_after("kill", "--kill-who=main") == {"failed"}
    assert box.systemctl("reset-failed", unit).code == 0


def test_the_template_service_takes_escaped_labels(box, suites):
    label = "pkg/a-b:e2e@2+x"
    suites.configure(label)
    suites.write(f"{label}.sh", "echo $NSRUN_SUITE >suite")
    assert suites.start(box.call("systemd-escape", label).out.strip()) == 0
    assert box.line("suite") == label

    for name in "a/b", "a-b":
        suites.write(f"{name}.sh", "true")
    assert suites.start("a-b") == 64

    box.write("outside.sh", f"touch {box.work}/ran")
    outside = os.path.relpath(box.work / "outside", suites.directory)
    assert suites.start("a-..-" + outside.replace("/", "-")) == 64
    assert not (box.work / "ran").exists()


def test_the_template_service_starts_in_the_home_of_its_user(boxes):
    box = boxes(Mode("root"))
    box.work.chmod(0o777)
    suites = Suites(box)
    suites.write(f"{box.suite}.sh", f"pwd >{box.work}/$(id -un)")
    assert suites.start(box.suite) == 0 and box.line("root") == "/root"

    drop_in = Path(f"/run/systemd/system/nsrun@{box.suite}.service.d/user.conf")
    drop_in.parent.mkdir()
    drop_in.write_text("[Service]\nUser=ci\n")
    assert box.systemctl("daemon-reload").code == 0
    assert suites.start(box.suite) == 0 and box.line("ci") == "/home/ci"
    shutil.rmtree(drop_in.parent)
    shutil.rmtree(suites.directory)


def test_a_label_stays_text_in_the_name_of_a_scope_that_gc_finds_again(box):
    label = f"{box.suite}-../a:b@c+d".ljust(64, "/")
    command = box.command(sh="echo $$ $PPID >up; exec sleep 300")
    process = box.spawn(*(label if word == box.suite else word for word in command))
    payload, authority = box.line("up").split()
    (scope,) = box.scopes()
    assert scope.name.startswith(f"nsrun-{box.suite}-.._a:b_c_d".ljust(70, "_") + "-")
    assert label in properties(box, scope.name, "Description")["Description"]

    kill_nsrun(process, authority)
    assert box.call("nsrun", "gc").code == 0
    assert not is_alive(payload) and box.residue() == []


def test_the_gc_service_and_its_timer(box):
    process = box.start("--base", "/tmp", sh="echo $$ $PPID $NSRUN_ROOT >up; exec sleep 300")
    payload, authority, root = box.line("up").split()
    kill_nsrun(process, authority)
    assert is_alive(payload) and os.path.exists(root)

    assert box.systemctl("start", "nsrun-gc.timer", "nsrun-gc.service").code == 0
    assert not is_alive(payload) and not os.path.exists(root)
    assert properties(box, "nsrun-gc.timer", "SubState", "Unit") == {
        "SubState": "waiting",
        "Unit": "nsrun-gc.service",
    }
    box.systemctl("stop", "nsrun-gc.timer")
