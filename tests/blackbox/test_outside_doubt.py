"""An enforcing outside gate passes only if nsrun has seen everything; a clean suite can pass."""

import shlex
import tempfile
from xml.etree import ElementTree

import pytest
from blaming import python
from harness import Mode

ENFORCE = "--outside-gate=enforce"

UNREADABLE = python("ctypes.CDLL(None).prctl(4, 0, 0, 0, 0); touch(WORK / 'left')")
CLOSED = ["sh", "-c", "touch old/left; chmod 0 old"]
DEEP = """
    os.chdir(WORK)
    for _ in range(20):
        with suppress(FileExistsError):
            os.mkdir("d" * 250)
        os.chdir("d" * 250)
    touch(str(os.getpid()))
"""


@pytest.fixture
def user(boxes):
    """Outside a user namespace, where it could read any process of its own."""
    box = boxes(Mode("user", scratch="dir"))
    box.mkdir("old")
    yield box
    box.call("rm", "-rf", "d" * 250)


def advice_in(text, flag):
    words = shlex.split(text[text.index(flag) :].splitlines()[0])
    return words[:2]


def assert_doubt(box, command, cause):
    result, report = box.run_reported(ENFORCE, "--junit=../junit.xml", cmd=command)
    assert result.code == 78 and cause in result.err, result.err
    assert not report["blame"]["complete"] and cause in report["blame"]["why"]
    junit = ElementTree.parse(box.dir / "junit.xml")
    failures = [*junit.iter("failure"), *junit.iter("error")]
    assert any(cause in ElementTree.tostring(failure, "unicode") for failure in failures)
    return report["blame"]["why"]


def assert_passes(box, command, *options):
    result, report = box.run_reported(ENFORCE, *options, cmd=command)
    assert (result.code, result.err, report["blame"]["complete"]) == (0, "", True)


def test_a_process_that_cannot_be_read(user):
    assert_doubt(user, UNREADABLE, "(python3)")
    assert user.run("--blame", cmd=UNREADABLE).code == 0
    assert user.run(ENFORCE, cmd=["sh", "-c", '"$@"; exit 3', "sh", *UNREADABLE]).code == 3


def test_the_advice_lets_ssh_agent_pass(user):
    command = ["sh", "-c", "eval $(ssh-agent) >/dev/null; ssh-agent -k >/dev/null"]
    advice = advice_in(assert_doubt(user, command, "(ssh-agent)"), "--allow-process")
    assert advice == ["--allow-process", "ssh-agent"]
    assert_passes(user, command, *advice)


def test_review_does_not_pass_a_run_in_doubt_until_a_rerun_has_looked(user):
    agent = ["sh", "-c", "eval $(ssh-agent) >/dev/null; ssh-agent -k >/dev/null"]

    def check_after(*options, cmd=agent, code):
        assert user.run("--blame", "--history=../h.jsonl", *options, cmd=cmd).code == 0
        result = user.call("nsrun", "review", "--check", "--markdown", "../h.jsonl")
        assert result.code == code, result
        return result

    check_after("--outside-gate=off", code=0)
    result = check_after(code=78)
    assert "1 run may have missed a leak" in result.out and "| unknown |" in result.out
    check_after(cmd=["true"], code=78)
    assert "| clean |" in check_after(*advice_in(result.err, "--allow-process"), code=0).out


def test_a_directory_that_cannot_be_entered(user):
    assert_doubt(user, CLOSED, "./old")
    (user.work / "old").chmod(0o755)
    assert_passes(user, CLOSED, "--allow=./old")


def test_a_closed_directory_that_is_itself_a_leak_is_no_cause_for_doubt(user):
    result, report = user.run_reported(ENFORCE, sh="mkdir -p a/b; touch a/b/c; mv a z; chmod 0 z")
    assert (result.code, report["blame"]["complete"]) == (65, True)


def test_a_closed_directory_of_the_hosts_is_not_its_private_namesake(boxes):
    box = boxes(Mode("user"))
    with tempfile.TemporaryDirectory(dir="/var/tmp") as closed:
        command = ["sh", "-ec", f"mkdir -p {closed}/in; touch {closed}/in/a"]
        assert_passes(box, command, "--private=tmp", "--leak-gate=off")


def test_a_path_that_is_too_long(user):
    result, report = user.run_reported(ENFORCE, cmd=python(DEEP))
    assert (result.code, report["blame"]["complete"]) == (65, True)
    assert_doubt(user, python(DEEP), "too long")
    assert_passes(user, python(DEEP), "--allow=./ddd*")
    assert_passes(user, python(DEEP.replace("WORK", "TMP")), "--allow=ddd*")


def test_a_link_that_makes_a_path_too_long(user):
    (user.work / "link").symlink_to("./" * 1500 + "old")
    assert_doubt(user, ["touch", "link/" + "./" * 1500 + "left"], "too long")


def test_a_search_that_dies(user):
    """The user's git ends the process that asked it."""
    user.call("git", "init", "-q")
    user.mkdir(user.dir / "bin")
    user.write(user.dir / "bin/git", "#!/bin/sh\nkill -KILL $PPID\n", 0o755)
    user.env["PATH"] = f"{user.dir}/bin:{user.env['PATH']}"
    assert_doubt(user, ["touch", "left"], "died")


@pytest.mark.parametrize("step", ["create left", "mkdir left", "polled"])
def test_a_ring_that_may_make_files(user, step):
    why = assert_doubt(user, ["ring", *step.split()], "io_uring")
    assert (user.work / "left").exists() == (step != "polled")
    assert_passes(
        user, ["ring", *step.replace("left", "again").split()], *advice_in(why, "--allow")
    )


@pytest.mark.parametrize("step", ["epoll", "read old"])
def test_a_ring_that_makes_none(box, step):
    box.mkdir("old")
    assert_passes(box, ["ring", *step.split()])


def test_libuv_is_told_to_do_without_its_ring_for_files(user):
    def seen(*options, **env):
        return user.run(*options, sh="echo ${UV_USE_IO_URING-unset}", env=env).out.strip()

    assert [seen(), seen("--blame"), seen("--blame", UV_USE_IO_URING="1")] == ["unset", "0", "1"]
