"""The main job: what the payload gets, what nsrun exits with, and the two gates."""

import os
import re
import signal
import subprocess

import pytest
from harness import Mode, is_alive, read_marker

TRACE = [
    "supervisor arm-begin",
    "launcher group-reported",
    "supervisor arm-written",
    "authority ack",
    "supervisor arm-acked",
    "authority gate-open",
    "launcher payload-exec",
    "authority payload-exit",
    "authority reap-begin",
    "authority reap-end",
]


def variables(output):
    return dict(line.split("=", 1) for line in output.splitlines())


def events(path):
    return [" ".join(line.split()[1:3]) for line in path.read_text().splitlines()]


def test_the_payload_is_where_the_mode_says(matrix):
    result = matrix.run(
        sh='grep ^0:: /proc/self/cgroup; stat -c "%a %u %d" $TMPDIR $NSRUN_ROOT;'
        "stat -f -c %T $TMPDIR; env"
    )
    assert (result.code, result.err) == (0, "")
    cgroup, scratch, root, kind, rest = result.out.split("\n", 4)
    env = variables(rest)
    (run_id,) = re.fullmatch(rf"{matrix.base}/nsrun\.(\w{{6}})", env["NSRUN_ROOT"]).groups()

    assert cgroup.endswith(
        {
            "scope": f"/nsrun-{matrix.suite}-{run_id}.scope/payload",
            "cgroup": f"/box-{matrix.suite}/nsrun-{run_id}",
            "subreaper": f"/box-{matrix.suite}" if matrix.cgroup else "",
        }[matrix.mode.containment]
    )
    assert scratch.split()[1] == root.split()[1] == str(matrix.user.pw_uid)
    # Root's tmpfs is open to the users that its suite may become; test_user.py has that.
    if (matrix.mode.user, matrix.mode.scratch) != ("root", "tmpfs"):
        assert scratch.split()[0] == root.split()[0] == "700"
    if matrix.mode.scratch == "tmpfs":
        assert kind == "tmpfs" and scratch != root
    else:
        assert scratch == root
    assert env["TMPDIR"] == env["TMP"] == env["TEMP"] == env["NSRUN_ROOT"] + "/tmp"
    assert env["NSRUN_SUITE"] == matrix.suite
    assert re.fullmatch("[0-9a-f]{64}", env["NSRUN_TOKEN"])
    assert (env["NSRUN_CONTAINMENT_USED"], env["NSRUN_SCRATCH_USED"]) == matrix.mode[1:]
    for name in "SUITE", "TOKEN", "ROOT":
        assert env["LISA_SCRATCH_" + name] == env["NSRUN_" + name]


def test_markers_precede_the_payload_and_describe_it(matrix):
    process = matrix.start(
        sh="cp $NSRUN_ROOT/.nsrun-ack ack; echo $$ $NSRUN_TOKEN >up; read line",
        stdin=subprocess.PIPE,
    )
    pid, token = matrix.line("up").split()
    root = matrix.root()
    arm, ack = read_marker(root / ".nsrun-arm"), read_marker(matrix.work / "ack")
    stat = open(f"/proc/{pid}/stat").read().split()

    shared = dict(version="1", token=token, root=str(root), suite=matrix.suite)
    shared.update(devino=f"{root.stat().st_dev}:{root.stat().st_ino}", pgid=stat[4], birth=stat[21])
    assert shared.items() <= arm.items() and shared.items() <= ack.items()
    assert arm["suppid"] == str(process.pid)
    assert arm["supbirth"] == open(f"/proc/{process.pid}/stat").read().split()[21]
    assert ack["authority"] == stat[3]
    groups = [os.getpgid(int(one)) for one in (pid, ack["authority"], process.pid)]
    assert len(set(groups)) == 3 and groups[0] != int(pid)
    assert matrix.finish(process, b"go\n") == (0, "", "")


def test_the_trace_has_every_step_in_order(matrix):
    trace = matrix.work / "trace"
    assert (
        matrix.run(env={"LISA_SCRATCH_TRACE": trace}, sh='test -z "$LISA_SCRATCH_TRACE"').code == 0
    )
    assert events(trace) == TRACE
    assert re.fullmatch(r"[0-9.]+ \S+ reap-end root-absent=yes", trace.read_text().splitlines()[-1])


def test_a_declined_run_never_starts(matrix):
    result = matrix.run("--trace", "trace", sh="touch ran", env={"NSRUN_AUTHORITY_REFUSE": 1})
    assert result.code == 70
    assert result.err.startswith("nsrun: refusing to execute the payload: the authority declined")
    assert not (matrix.work / "ran").exists()
    assert "authority arm-refused" in events(matrix.work / "trace")


@pytest.mark.parametrize("killed", [False, True], ids=["exit", "sigkill"])
def test_a_daemon_is_named_and_dead(matrix, killed):
    process = matrix.start(
        sh="setsid sh -c 'echo $$ >daemon; exec sleep 300' &"
        "until grep -qs ^sleep /proc/$(cat daemon 2>&-)/cmdline; do sleep .01; done;"
        "echo >up; read line",
        stdin=subprocess.PIPE,
    )
    matrix.line("up")
    daemon = int(matrix.line("daemon"))
    assert os.getsid(daemon) == daemon
    if killed:
        process.kill()
        matrix.await_clean()
    result = matrix.finish(process, b"\n")
    assert result.code == (-signal.SIGKILL if killed else 0)
    assert f"pid {daemon}: sleep 300 (ended by TERM)" in result.err
    assert not is_alive(daemon)


def test_the_payload_cannot_tell(matrix):
    script = (
        'printf "[%s]" "$@"; id -u; id -g; pwd; umask; cat; ls /proc/$$/fd;'
        "grep -E '^Sig(Blk|Ign)' /proc/self/status; echo extra >/dev/fd/$EXTRA"
    )
    outputs = []
    for wrapper in [], matrix.command(cmd=[]):
        with open(matrix.write("extra", ""), "w") as extra:

            def odd_caller():
                os.umask(0o277)
                signal.signal(signal.SIGUSR2, signal.SIG_IGN)
                signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])

            process = matrix.spawn(
                *wrapper,
                *["bash", "-c", script, "sh", "", "a b", "--suite", "\n"],
                env={"EXTRA": extra.fileno()},
                pass_fds=[extra.fileno()],
                stdin=subprocess.PIPE,
                as_user=odd_caller,
            )
            outputs.append(matrix.finish(process, b"input\n"))
        assert (matrix.work / "extra").read_text() == "extra\n"
    assert outputs[0] == outputs[1] and outputs[0].code == 0


def test_many_inherited_path_descriptors_do_not_disturb_a_run(box):
    hold = "for i in range(200): os.set_inheritable(os.open('/', os.O_PATH), True)"
    holder = ["/usr/bin/python3", "-c", f"import os, sys\n{hold}\nos.execvp('nsrun', sys.argv[1:])"]
    assert box.call(*holder, *box.command(sh="sleep 0.1; exit 3")).code == 3


def test_a_pipe_that_the_payload_closes_is_closed(box):
    copies = ["bash", "-c", 'exec "$@" 9>&1 70>&1 700>&1', "-"]
    payload = ["bash", "-c", "exec >&- 9>&- 70>&- 700>&-; read line"]
    process = box.spawn(*copies, *box.command(cmd=payload), stdin=subprocess.PIPE)
    assert box.call("timeout", "30", "cat", stdin=process.stdout).code == 0
    assert process.poll() is None
    assert box.finish(process, b"\n").code == 0


def test_a_user_namespace_leaves_no_capability(boxes):
    box = boxes(Mode("user", scratch="tmpfs"))
    result = box.run(sh="grep ^Cap /proc/self/status; cat /proc/self/uid_map")
    *sets, mapping = result.out.splitlines()
    assert [int(line.split()[1], 16) for line in sets] == [0] * 5
    assert mapping.split() == [str(box.user.pw_uid), str(box.user.pw_uid), "1"]


@pytest.mark.parametrize(
    "mode", [Mode("root", scratch="tmpfs"), Mode("user", scratch="dir")], ids=str
)
def test_no_user_namespace_unless_needed(boxes, mode):
    result = boxes(mode).run(cmd=["readlink", "/proc/self/ns/user"])
    assert result.out.strip() == os.readlink("/proc/self/ns/user")


def test_programs_in_the_scratch_can_run(matrix):
    assert matrix.run(sh="cp /bin/true $TMPDIR/t && $TMPDIR/t && rm $TMPDIR/t") == (0, "", "")


def test_stdin_can_be_withheld(box):
    process = box.start("--inherit-stdin", 0, cmd=["cat"], stdin=subprocess.PIPE)
    assert box.finish(process, b"secret") == (0, "", "")


@pytest.mark.parametrize(
    "script, code",
    [
        ("exit 3", 3),
        ("exit 255", 255),
        ("kill -KILL $$", 137),
        ("kill -TERM $$", 143),
        ("kill -INT $$", 130),
        ("kill -KILL 0", 137),
        ("exec setsid sh -c 'exit 9'", 9),
        ("touch $TMPDIR/leak", 65),
        ("touch $TMPDIR/leak; exit 3", 3),
    ],
)
def test_exit_status(box, script, code):
    assert box.run(sh=script).code == code


@pytest.mark.parametrize(
    "content, mode, code, advice",
    [
        (None, 0, 127, "was not found"),
        ("#!/no/such/shell\n", 0o755, 127, "#! line"),
        ("true\n", 0o644, 126, "Permission denied"),
    ],
)
def test_a_command_that_cannot_run(box, content, mode, code, advice):
    if content:
        box.write("command", content, mode)
    result, report = box.run_reported(cmd=["./command"])
    assert (result.code, report["reason"]) == (code, "exec-failed")
    assert advice in result.err and result.err.count("\n") == 1


def test_leaks_are_named_in_order(matrix):
    result = matrix.run(sh="cd $TMPDIR; echo hello >zeta; mkdir mid; cp zeta mid; ln -s / alpha")
    first, *details = result.err.splitlines()
    assert result.code == 65
    assert first == (
        f"nsrun: scratch leak in suite '{matrix.suite}': "
        "3 unregistered direct child(ren): alpha mid zeta"
    )
    assert details[1].startswith("nsrun:   mid: directory, 6 B")
    assert details[2].startswith("nsrun:   zeta: file, 6 B")
    assert details[-2].endswith("--allow alpha --allow mid --allow zeta")


def test_the_suggested_options_allow_exactly_those_names(box):
    names = ["a*", "it's", "x\ny", "-v", "--", "[z]", "back\\slash", "\udcff", "$(id)", "##[error]"]
    payload = ["sh", "-c", 'cd $TMPDIR; touch -- "$@"', "sh", *names]
    suggestion = box.run(cmd=payload).err.splitlines()[-2].partition("on purpose, pass")[2]
    again = ["bash", "-c", f'nsrun --suite x {suggestion} -- "$@"', "bash", *payload]
    assert box.call(*again) == (0, "", "")
    assert "child(ren): ab z\n" in box.call(*again, "ab", "z").err


@pytest.mark.parametrize(
    "name, options, code, reported",
    [
        ("lisa-x", [], 0, False),
        ("lisa-x", ["--registered-prefixes", ""], 65, True),
        ("b-x", ["--registered-prefixes", "a-,b-"], 0, False),
        ("c-x", ["--registered-prefixes", "a-,,b-,"], 65, True),
        ("ab", ["--registered-prefixes", "?"], 65, True),
        (".hidden", [], 65, True),
        ("core.12", ["--allow", "x", "--allow", "core.[0-9]*"], 0, False),
        ("pytest-of-me", [], 0, False),
        ("pytest-of-me", ["--no-presets"], 65, True),
        ("node-compile-cache", [], 0, False),
        ("x", ["--leak-gate", "report"], 0, True),
        ("x", ["--leak-gate", "off"], 0, False),
        ("../beside", [], 65, True),
        ("../run", [], 65, True),
    ],
)
def test_leak_gate(box, name, options, code, reported):
    result = box.run(*options, sh=f"touch $TMPDIR/{name}")
    assert (result.code, bool(result.err)) == (code, reported)


def test_a_file_beneath_the_mount_is_a_leak(boxes):
    box = boxes(Mode("user", scratch="tmpfs"))
    process = box.start("--report", box.dir / "report.json", cmd=["cat"], stdin=subprocess.PIPE)
    box.write(box.root() / "tmp/from-outside", "")
    assert box.finish(process).code == 65
    (leak,) = box.report()["leaks"]["files"]
    assert (leak["name"], leak["area"]) == ("from-outside", "beneath-mount")


@pytest.mark.parametrize(
    "gate, code, reported", [("enforce", 65, 1), ("report", 0, 1), ("off", 0, 0)]
)
def test_process_gate(box, gate, code, reported):
    result = box.run("--process-gate", gate, "--settle-ms", 0, sh="sleep 300 &")
    assert (result.code, result.err.count("process leak")) == (code, reported)


def test_an_orphan_born_after_term_gets_it_too_but_a_cleanup_does_not(box):
    handler = "sleep .5 && echo cleaned; sleep 300 & exit"
    result, report = box.run_reported(
        *["--settle-ms", 0, "--drain-ms", 600000],
        sh=f"(trap '{handler}' TERM; sleep 300 & echo >up; wait) &"
        "until [ -e up ] && grep -qs ^sleep /proc/$(pgrep -P $!)/cmdline; do :; done",
    )
    assert (result.code, result.out) == (0, "cleaned\n")
    ends = [(leak["command"], leak["ended_by"]) for leak in report["leaks"]["processes"]]
    assert ends.count((["sleep", "300"], "TERM")) == 2


def test_a_process_that_settles_is_no_leak(matrix):
    options = "--process-gate", "enforce", "--settle-ms", 600000
    assert matrix.run(*options, sh="(sleep .2; echo done) &") == (0, "done\n", "")


def test_nesting_is_refused_unless_allowed(matrix):
    result = matrix.run(cmd=["nsrun", "--suite", "inner", "--", "touch", "ran"])
    assert result.code == 64 and "refusing to nest" in result.err
    assert not (matrix.work / "ran").exists()

    result = matrix.run(
        sh="echo $TMPDIR; grep ^0:: /proc/self/cgroup; nsrun --suite inner --allow-nested --"
        " sh -c 'echo $TMPDIR; grep ^0:: /proc/self/cgroup; echo $NSRUN_CONTAINMENT_USED'"
    )
    outer_tmp, outer_cgroup, inner_tmp, inner_cgroup, containment = result.out.split()
    assert (result.code, result.err) == (0, "")
    assert inner_tmp.startswith(outer_tmp + "/nsrun.") and inner_cgroup.startswith(outer_cgroup)
    assert containment != "scope"


def test_a_nested_run_dies_with_the_outer_one_despite_an_inherited_base(box):
    inner = "nsrun --suite inner --allow-nested -- sh -c 'trap \"\" TERM; echo >up; sleep 300'"
    process = box.start("--drain-ms", 50, sh=inner, env={"NSRUN_BASE": box.base})
    box.line("up")
    process.terminate()
    assert box.finish(process).code == -signal.SIGTERM and os.listdir(box.base) == []


@pytest.mark.anywhere
def test_a_real_pytest_project(box):
    box.write("test_clean.py", "def test_it(tmp_path):\n    (tmp_path / 'a').write_text('a')\n")
    box.write(
        "test_leaky.py", "import tempfile\ndef test_it():\n    tempfile.mkstemp(prefix='oops')"
    )
    command = ["/usr/bin/python3", "-m", "pytest", "-q"]

    clean = box.run(cmd=[*command, "test_clean.py"])
    assert (clean.code, clean.err) == (0, "") and "1 passed" in clean.out
    leaky = box.run(cmd=[*command, "test_leaky.py"])
    assert leaky.code == 65 and "1 passed" in leaky.out
    assert "1 unregistered direct child(ren): oops" in leaky.err
