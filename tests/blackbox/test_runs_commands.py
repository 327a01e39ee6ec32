"""ps, stop and gc, on runs that are live, dead, foreign or forged."""

import fcntl
import json
import os
import re
import signal
import subprocess

import pytest
from faults import (
    LONG_DRAIN,
    STEPS,
    await_death,
    await_state,
    case,
    held_at,
    in_private_mounts,
    kill_all_of_nsrun,
    pids_in,
    share,
    start_lingering,
    start_tally,
)
from harness import PATIENCE, Mode, is_alive, read_marker, until


def rows(box, command, *options, code=0, wrapper=()):
    result = box.call(*wrapper, "nsrun", command, "--json", *options)
    assert (result.code, result.err) == (code, "")
    return json.loads(result.out)["runs"]


def results(box, *options, **how):
    return [row["result"] for row in rows(box, "gc", *options, **how)]


def id_of(root):
    return root.name.partition(".")[2]


def dead_run(box, **how):
    """Its payload and a daemon live on."""
    process = start_lingering(box, **how)
    kill_all_of_nsrun(process)
    assert len(box.processes()) >= 2
    return process


def test_an_empty_base(box):
    assert box.call("nsrun", "ps") == box.call("nsrun", "gc") == (0, "", "")
    assert rows(box, "ps") == rows(box, "gc") == []


@pytest.mark.parametrize("command", [["ps"], ["gc"], ["stop", "AAAAAA"]], ids=lambda argv: argv[0])
def test_a_missing_base_is_named(boxes, command):
    result = boxes(Mode("user")).call("nsrun", *command, "--base", "missing")
    assert result.code == 70 and "missing" in result.err


def test_a_live_run_is_listed_spared_and_stopped(matrix):
    process = start_lingering(matrix, *LONG_DRAIN)
    root, before = matrix.root(), matrix.processes()
    (row,) = rows(matrix, "ps")
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", row.pop("started"))
    assert (row.pop("unit") is not None) == (matrix.mode.containment == "scope")
    assert row == dict(
        id=id_of(root),
        suite=matrix.suite,
        state="live",
        pid=process.pid,
        containment=matrix.mode.containment,
        scratch=matrix.mode.scratch,
        root=str(root),
    )
    assert results(matrix) == ["live"] and matrix.processes() == before

    assert matrix.call("nsrun", "stop", id_of(root)) == (0, "", "")
    assert matrix.residue() == [] and process.wait(PATIENCE) == -signal.SIGTERM


def test_gc_finishes_a_dead_run(matrix):
    dead_run(matrix)
    (row,) = rows(matrix, "ps")
    assert (row["state"], row["pid"]) == ("dead", None)
    before = matrix.residue()
    assert results(matrix, "--dry-run") == ["would-remove"] and matrix.residue() == before

    if matrix.mode.containment == "subreaper":
        (row,) = rows(matrix, "gc", code=78)
        assert (row["result"], row["killed"]) == ("unproven", None)
        assert os.listdir(matrix.base) == [] and len(matrix.processes()) == 2
        matrix.sweep()
    else:
        (row,) = rows(matrix, "gc")
        assert (row["result"], row["killed"]) == ("removed", 2)
        assert matrix.residue() == []


@pytest.mark.parametrize("call", ["fstatfs", "fgetxattr"])
def test_a_cgroup_that_cannot_be_examined_is_doubtful_in_a_dry_run_too(boxes, call):
    box = boxes(Mode("root", "cgroup", "dir"))
    dead_run(box)
    # LeakSanitizer cannot work in a process that is traced.
    failing = (
        "strace",
        "-o/dev/null",
        "-ELSAN_OPTIONS=detect_leaks=0",
        f"--inject={call}:error=ENOMEM",
    )
    for options in ["--dry-run"], []:
        (row,) = json.loads(box.call(*failing, "nsrun", "gc", "--json", *options).out)["runs"]
        assert row["result"] == "doubtful" and "Cannot allocate memory" in row["detail"]
    assert results(box) == ["removed"]


def age(path):
    os.utime(path, (0, 0))


def test_gc_finishes_a_run_that_died_at_any_step(matrix):
    for step in share(matrix, STEPS[1:-1]):
        with case(step):
            with held_at(matrix, step, *LONG_DRAIN, cmd=["linger"]) as process:
                kill_all_of_nsrun(process)
            matrix.finish(process)
            (root,) = matrix.base.iterdir()
            age(root)
            assert matrix.call("nsrun", "gc").code in (0, 78)
            matrix.await_clean()


def test_gc_finishes_a_run_that_died_while_its_display_started(box):
    box.write("Xvfb", "#!/bin/sh\necho starting; echo >up; exec /bin/sleep 300", 0o755)
    process = box.start(
        "--display=xvfb", "--runtime-dir", "--private=pid", f"--env=PATH={box.work}"
    )
    box.line("up")
    kill_all_of_nsrun(process)
    until(lambda: not box.processes(), "the namespace to die")
    (root,) = box.base.iterdir()
    age(root)
    assert results(box) == ["removed"]


def test_the_tables_line_up(box):
    process = start_lingering(box, *LONG_DRAIN)
    box.mkdir(box.base / "nsrun.zzzzzz")
    head, live, doubtful = box.call("nsrun", "ps").out.splitlines()
    assert head.split() == "ID SUITE STATE PID STARTED CONTAINMENT SCRATCH ROOT".split()
    assert live.split()[:4] == [id_of(box.root()), box.suite, "live", str(process.pid)]
    assert head.index("STATE") == live.rindex(" live ") + 1 == doubtful.index("doubtful")

    head, live, doubtful = box.call("nsrun", "gc").out.splitlines()
    assert head.split() == "ID SUITE RESULT KILLED DETAIL".split()
    assert head.index("DETAIL") == doubtful.index("it has no marker")
    box.finish(process)
    box.sweep()


def test_stop_ends_all_runs_of_a_suite_and_no_other(box):
    runs = [box.start(cmd=["cat"], stdin=subprocess.PIPE) for _ in range(2)]
    other = box.spawn("nsrun", "--suite", "other", "--", "cat", stdin=subprocess.PIPE)
    until(lambda: len(list(box.base.glob("*/.nsrun-ack"))) == 3, "three runs")
    assert len(rows(box, "ps", "--suite", box.suite)) == 2
    assert box.call("nsrun", "stop", "--suite", box.suite) == (0, "", "")
    assert [run.poll() for run in runs] == [-signal.SIGTERM] * 2
    assert box.finish(other, b"alive") == (0, "alive", "")


def test_stop_ends_a_suspended_run(box):
    process = start_lingering(box, *LONG_DRAIN)
    process.send_signal(signal.SIGSTOP)
    await_state(process.pid, "T")
    assert box.call("nsrun", "stop", "--suite", box.suite) == (0, "", "")
    assert process.poll() == -signal.SIGTERM


@pytest.mark.parametrize(
    "arguments, code, text",
    [([], 64, "usage"), (["AAAAAA"], 1, "no live run"), (["--suite", "x"], 1, "no live run")],
)
def test_stop_with_nothing_to_stop(boxes, arguments, code, text):
    result = boxes(Mode("user")).call("nsrun", "stop", *arguments)
    assert result.code == code and text in result.err


@pytest.mark.parametrize("victim", ["supervisor", "authority"])
def test_a_run_is_live_while_one_of_its_processes_is(box, victim):
    process = start_lingering(box, *LONG_DRAIN, behaviours=["ignore-term", "daemon"])
    authority = int(read_marker(box.root() / ".nsrun-ack")["authority"])
    os.kill(process.pid if victim == "supervisor" else authority, signal.SIGKILL)
    await_death(pids_in(box, "daemon")[0])
    assert results(box) == ["live"]
    os.kill(pids_in(box, "ignore-term")[0], signal.SIGKILL)
    box.await_clean()


def test_a_run_is_live_from_another_pid_namespace(boxes):
    box = boxes(Mode("root"))
    process = start_lingering(box, *LONG_DRAIN)
    elsewhere = "unshare", "--pid", "--fork", "--mount-proc"
    assert results(box, wrapper=elsewhere) == ["live"]
    result = box.call(*elsewhere, "nsrun", "stop", "--suite", box.suite)
    assert result.code == 1 and "another PID namespace" in result.err
    assert box.finish(process).code == 0


def test_gc_spares_a_run_at_every_step(box):
    for step in STEPS[1:-1]:
        with case(step):
            with held_at(box, step, cmd=["linger"]) as process:
                age(next(box.base.iterdir()))
                assert results(box) == ["live"]
            assert box.finish(process) == (0, "", "")


@pytest.mark.parametrize("owner, visitor", [("root", "user"), ("user", "root")])
def test_another_users_runs_are_not_seen(boxes, owner, visitor):
    box, other = boxes(Mode(owner, "cgroup")), boxes(Mode(visitor))
    box.base.chmod(0o777)
    dead_run(box)
    box.root().chmod(0o777)
    start_lingering(box, *LONG_DRAIN)
    before = box.residue()
    assert rows(other, "ps", "--base", box.base) == rows(other, "gc", "--base", box.base) == []
    assert other.call("nsrun", "stop", "--base", box.base, "--suite", box.suite).code == 1
    assert box.residue() == before
    assert box.call("nsrun", "stop", "--suite", box.suite).code == 0
    assert results(box) == ["removed"]


def test_collectors_at_once_remove_a_run_once(box):
    dead_run(box)
    collectors = [box.spawn("nsrun", "gc") for _ in range(6)]
    outcomes = [box.finish(collector) for collector in collectors]
    assert [outcome.code for outcome in outcomes] == [0] * 6
    assert sum(outcome.out.count(" removed ") for outcome in outcomes) == 1


def test_gc_kills_what_ignores_term(box):
    dead_run(box, behaviours=["ignore-term", "chain"])
    (row,) = rows(box, "gc", "--drain-ms", 50)
    assert (row["result"], row["killed"]) == ("removed", 32)


def test_a_root_that_its_payload_closed_is_not_overlooked(boxes):
    box = boxes(Mode("user"))
    dead_run(box)
    root = box.root()
    root.chmod(0)
    assert [row["state"] for row in rows(box, "ps")] == ["doubtful"]
    (row,) = rows(box, "gc")
    assert row["result"] == "doubtful" and "chmod" in row["detail"]
    root.chmod(0o700)
    assert results(box) == ["removed"]


def test_a_root_without_a_marker_goes_only_if_old_and_bare(box):
    bare, new, used = (box.base / f"nsrun.{letter * 6}" for letter in "abc")
    for root in bare, new, used:
        box.mkdir(root)
        box.mkdir(root / "tmp")
    box.write(bare / ".nsrun-arm.new", "version=1\ntok")
    box.write(used / "tmp/file", "")
    age(bare)
    age(used)
    assert results(box, "--dry-run") == ["would-remove", "doubtful", "doubtful"]
    assert results(box) == ["removed", "doubtful", "doubtful"]
    assert sorted(box.base.iterdir()) == [new, used] and (used / "tmp/file").exists()
    box.sweep()


def forge(box, fields, **changes):
    """A root of the user's own whose marker is sound, but for what `changes` says."""
    root = box.mkdir(box.base / "nsrun.Forged")
    box.write(root / "file", "")
    identity = dict(root=root, devino=f"{root.stat().st_dev}:{root.stat().st_ino}")
    lines = [f"{key}={value}\n" for key, value in {**fields, **identity, **changes}.items()]
    box.write(root / ".nsrun-arm", "".join(lines))
    return root


def assert_unharmed(box, process):
    assert box.finish(process) == (0, "", "") and pids_in(box, "signals") == []


def result_for(box, root):
    (row,) = (row for row in rows(box, "gc") if row["root"] == str(root))
    return row["result"]


def remove(root):
    subprocess.run(["rm", "-r", root], check=True)


@pytest.mark.anywhere
def test_a_forged_marker_leads_gc_to_no_cgroup(box):
    victim = start_tally(box)
    theirs = box.root()
    fields = read_marker(theirs / ".nsrun-arm")
    (box.work / "link").symlink_to(fields["cgroup"])
    imitation = box.mkdir("imitation")
    box.write(imitation / "cgroup.procs", f"{victim.pid}\n")
    cgroups = [fields["cgroup"], box.cgroup, box.work / "link/.", imitation, "/", "none/such"]
    for cgroup in cgroups:
        with case(cgroup):
            root = forge(box, fields, cgroup=cgroup)
            assert result_for(box, root) == "doubtful" and (root / "file").exists()
            remove(root)
    assert_unharmed(box, victim)


def test_a_forged_marker_leads_gc_to_no_process_or_directory(box):
    victim = start_tally(box)
    theirs = box.root()
    fields = read_marker(theirs / ".nsrun-arm")
    for changes in dict(root=theirs), dict(devino=fields["devino"]), dict(suite="../x"):
        with case(changes):
            root = forge(box, fields, **changes)
            assert result_for(box, root) == "doubtful"
            remove(root)

    # Nothing but the forger's own directory goes, whatever pids and links it holds.
    del fields["cgroup"]
    root = forge(box, fields)
    (root / "tmp").symlink_to(theirs)
    (box.base / "nsrun.Linked").symlink_to(theirs)
    assert sorted(results(box, code=78)) == ["live", "unproven"] and not root.exists()
    (box.base / "nsrun.Linked").unlink()
    assert_unharmed(box, victim)


def test_a_forged_marker_leads_stop_to_no_process(box):
    victim = start_tally(box)
    root = forge(box, read_marker(box.root() / ".nsrun-arm"))
    lock = os.open(root, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    result = box.call("nsrun", "stop", "Forged")
    os.close(lock)
    assert result.code == 1 and "cannot reach" in result.err
    remove(root)
    assert_unharmed(box, victim)


def spoil_by_link(marker):
    marker.rename(marker.with_name("copy"))
    marker.symlink_to("copy")


def spoil_by_fifo(marker):
    owner = marker.stat().st_uid
    marker.unlink()
    os.mkfifo(marker)
    os.chown(marker, owner, -1)


def rewriting(change):
    return lambda marker: marker.write_text(change(marker.read_text()))


SPOILERS = {
    "link": spoil_by_link,
    "fifo": spoil_by_fifo,
    "another owner": lambda marker: os.chown(marker, 12345, -1),
    "too long": rewriting(lambda text: text + "x=" + "x" * 4096 + "\n"),
    "too many lines": rewriting(lambda text: text + "".join(f"k{n}=\n" for n in range(64))),
    "repeated key": rewriting(lambda text: text + "suite=again\n"),
    "version": rewriting(lambda text: text.replace("version=1", "version=2")),
    "torn": rewriting(lambda text: text[:-1]),
    "empty": rewriting(lambda text: ""),
    "token": rewriting(lambda text: text.replace("token=", "token=0")),
}


def test_a_spoilt_marker_is_never_acted_on(box):
    dead_run(box)
    marker = box.root() / ".nsrun-arm"
    sound = marker.read_text()
    for name, spoil in SPOILERS.items():
        with case(name):
            spoil(marker)
            assert results(box) == ["doubtful"] and is_alive(pids_in(box, "daemon")[0])
            marker.unlink()
            box.write(marker, sound)
    assert results(box) == ["removed"]


def test_a_marker_cannot_drive_the_terminal(box):
    fields = dict(version=1, token="t", suite="s", scratch=r"\x1b[2J\x0a\xff", started="9" * 18)
    root = forge(box, fields)
    _, line = box.call("nsrun", "ps").out.splitlines()
    assert r" \x1b[2J\n\xff " in line
    (row,) = rows(box, "ps")
    assert (row["scratch"], row["started"]) == ("\x1b[2J\n\ufffd", None)
    remove(root)


def on_overlay(box, script):
    """Runs the script as root. `start` uses up a device number and mounts an overlay on `top`."""
    prelude = """
    mkdir fs; mount -t tmpfs fs fs; cd fs; mkdir lower upper work top
    start() { mount -t tmpfs spare $(mktemp -dp .); mount -t overlay -o $LAYERS overlay top; }
    LAYERS=lowerdir=lower,upperdir=upper,workdir=work
    await() { until ls $1/*/.nsrun-ack >/dev/null 2>&1; do sleep 0.01; done; }
    """
    return box.call("sh", "-ec", prelude + script, as_root=in_private_mounts(box, ""))


@pytest.mark.parametrize("containment, result", [("cgroup", "removed"), ("subreaper", "unproven")])
def test_gc_finishes_a_run_whose_device_has_another_number_now(boxes, containment, result):
    box = boxes(Mode("root", containment, "dir"))
    run = " ".join(box.command("--base=top", cmd=["sleep", "300"]))
    script = f"""
    start; before=$(stat -c %d top)
    {run} >/dev/null 2>&1 & await top
    both="$! $(cat /proc/$!/task/$!/children)"; payload=$(sed -n s/^pid=//p top/*/.nsrun-arm)
    until grep -q sleep /proc/$payload/comm; do sleep 0.01; done
    kill -STOP $both; kill -KILL $both; wait
    until umount top 2>/dev/null; do sleep 0.01; done
    start; while [ $before = $(stat -c %d top) ]; do umount top; start; done
    nsrun gc --base top || kill $payload
    ls top
    """
    ended = on_overlay(box, script)
    assert ended.code == 0 and result in ended.out and "nsrun." not in ended.out, ended
    box.await_clean()


@pytest.mark.parametrize("place", ["top", "lower"])
def test_gc_does_not_take_a_snapshot_of_a_live_run_for_a_dead_one(boxes, place):
    box = boxes(Mode("root", "cgroup", "dir"))
    run = " ".join(box.command("--base=lower", cmd=["sleep", "300"]))
    script = f"""
    {run} & await lower
    unshare -m sh -ec "mount -t overlay -o $LAYERS overlay {place}; nsrun gc --base {place}"
    nsrun ps --base lower; kill $!; wait
    """
    ended = on_overlay(box, script)
    assert "doubtful" in ended.out and " live " in ended.out, ended
