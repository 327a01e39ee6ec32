"""nsrun speaks only when it knows, and what it advises works."""

import os
import re
import shutil
import time

import pytest
from accounts import NAME, TEAM_GID, UID, host_fixture  # noqa: F401
from faults import in_private_mounts
from harness import CHECKOUT, Mode
from stalls import EXIT_BOUND

KEEP = "--keep DIR saves them"


def test_a_plain_failure_that_left_nothing_prints_nothing(box):
    assert box.run(sh="exit 3") == (3, "", "")


def test_the_user_namespace_is_blamed_when_a_setuid_program_fails_in_it(user):
    program = shutil.copy("/usr/bin/cat", user.work / "privileged")
    os.chown(program, 1, 1)
    os.chmod(program, 0o4755)
    os.chown(user.write("closed", "", mode=0o600), 1, 1)
    run = dict(sh="exec privileged closed 2>&-", env={"PATH": f"{user.env['PATH']}:{user.work}"})
    result = user.run(**run)
    assert result.code == 1 and result.err.count("\n") == 1
    assert "privileged" in result.err and result.err.endswith("namespace; use --scratch dir\n")
    assert user.run("--scratch=dir", **run) == (0, "", "")


@pytest.mark.parametrize(
    "options, path, status, said",
    [
        ([], "pytest-of-me/pytest-0/test_it0/server.log", 1, True),
        ([], "leaked/log", 1, True),
        (["--allow=logs"], "logs/log", 1, True),
        (["--leak-gate=off", "--scratch=dir"], "logs/log", 1, True),
        ([], "node-compile-cache/v22/blob", 1, False),
        ([], "pytest-of-me/pytest-0/test_it0/server.log", 0, False),
        ([], "leaked/log", 0, False),
        (["--keep=kept"], "leaked/log", 1, False),
    ],
)
def test_a_failed_run_says_that_keep_saves_its_files(user, options, path, status, said):
    script = (
        f"cd $TMPDIR; mkdir -p pytest-of-me/empty; install -D /etc/passwd {path}; exit {status}"
    )
    assert user.run(*options, sh=script).err.count(KEEP) == said


@pytest.mark.parametrize(
    "size, held, full", [("1M", "1012K", True), ("1M", "900K", False), ("32K", "4K", False)]
)
def test_a_scratch_that_is_full_to_within_a_few_pages(user, size, held, full):
    result = user.run("--tmp-size", size, sh=f"head -c {held} /dev/zero >$TMPDIR/data; exit 1")
    assert ("raise --tmp-size" in result.err) == full


@pytest.mark.parametrize("options", [[], ["--pin-sha256", "0" * 64]])
def test_a_command_is_not_found_although_path_has_a_closed_directory(user, options):
    closed = user.dir / "closed"
    closed.mkdir(0o700)
    env = {"PATH": f"{closed}:{user.env['PATH']}:{user.work}"}
    result = user.run(*options, cmd=["docter"], env=env)
    assert result.code == 127 and "did you mean `nsrun doctor`?" in result.err

    user.write("plain", "")
    for command in "plain", closed / "program":
        assert user.run(*options, cmd=[command], env=env).code == 126


def test_words_are_read_in_any_letter_case(user):
    user.write(".nsrun.conf", "[defaults]\nleak-gate = Report\n")
    options = "--private=Home", "--rlimit=core=0:Unlimited"
    script = "echo $NSRUN_SCRATCH_USED; touch ~/leak"
    result = user.run(*options, sh=script, env={"NSRUN_SCRATCH": "DIR"})
    assert result[:2] == (0, "dir\n") and "leak" in result.err
    assert user.run(*options, "--leak-gate=Enforce", sh=script).code == 65


@pytest.mark.parametrize("config", [False, True])
def test_a_user_database_that_stalls_is_given_up(boxes, config):
    """A config file that others can change has the user looked up earlier, as a setting."""
    box = boxes(Mode("root"))
    box.write("getent", "#!/bin/sh\nexec /bin/sleep 30\n", mode=0o755)
    if config:
        box.write(".nsrun.conf", "[defaults]\n", mode=0o666)
    stalled = in_private_mounts(box, "mount --bind getent /usr/bin/getent")
    began = time.monotonic()
    result = box.run("--user=nobody", "--arm-timeout-ms=200", as_root=stalled)
    assert result.code == (64 if config else 70) and "did not answer in time" in result.err
    assert time.monotonic() - began < EXIT_BOUND


def test_the_advice_to_use_sudo_keeps_path_and_settings(host):
    """The rules are those that Debian ships, less the password."""
    (host.etc / "sudoers").write_text(
        'Defaults env_reset, !fqdn, secure_path="/usr/sbin:/usr/bin:/sbin:/bin"\n'
        f"%#{TEAM_GID} ALL=(ALL:ALL) NOPASSWD: ALL\n"
    )
    host.extend("shadow", f"{NAME}:*:19000::::::\n")
    host.box.write("suite", "#!/bin/sh\nid -u; echo $GITHUB_ACTIONS; sleep 300 &", mode=0o755)
    host.call("chgrp", TEAM_GID, "suite")
    texts = [
        host.run("--verbose", user=True).err,
        host.run("--user=nobody", user=True).err,
        host.call("nsrun", "doctor", "--user=nobody", user=True).err,
    ]
    assert all("sudo" in text for text in texts)
    for pattern in "README.md", "docs/*.md", "man/*.scd":
        texts += [path.read_text() for path in CHECKOUT.glob(pattern)]
    advice = re.findall(r"\bsudo (?:[^\s`*]+ )*?nsrun(?= --user| doctor|$)", "\n".join(texts), re.M)

    env = {
        "PATH": f"{host.box.work}:{host.box.env['PATH']}",
        "NSRUN_PROCESS_GATE": "enforce",
        "NSRUN_BASE": host.box.base,
        "GITHUB_ACTIONS": "true",
    }
    assert len(advice) > 3
    for start in set(advice):
        result = host.call("sh", "-c", f'{start} --user "$USER" suite', user=True, env=env)
        assert result[:2] == (65, f"{UID}\ntrue\n"), start
