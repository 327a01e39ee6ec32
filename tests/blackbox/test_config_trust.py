"""The defaults file, and what root takes from a config file that somebody else can change."""

import os
import re

import pytest
from harness import Mode, ordinary_user

CONFIG = ".nsrun.conf"
USER = ordinary_user()
AS_USER = ["--user", USER.pw_name]
SHA256 = "0" * 64


def in_force(result):
    """What --verbose says was taken from files, as {key: [(value, file:line)]}."""
    found = {}
    for key, value, origin in re.findall(r"^nsrun: (\S+) = (.*) \(from (.*)\)$", result.err, re.M):
        if ":" in origin:
            found.setdefault(key, []).append((value, os.path.basename(origin)))
    return found


def give(path, uid=USER.pw_uid):
    os.chown(path, uid, uid, follow_symlinks=False)
    return path


@pytest.fixture
def root(boxes):
    return boxes(Mode("root"))


@pytest.fixture
def checkout(root):
    """Root's box, in a working directory of the ordinary user's."""
    give(root.work)
    return root


def configure(box, *lines, uid=USER.pw_uid):
    return give(box.write(CONFIG, "\n".join(["[defaults]", *lines])), uid)


def write_defaults(box, *lines):
    return box.write(box.dir / "fleet.conf", "\n".join(["[defaults]", *lines]))


def test_the_defaults_file_is_the_weakest_source_and_its_lists_add_up(box):
    suite = f"[suite {box.suite}]"
    fleet = write_defaults(box, "settle-ms=1", "allow=a", suite, "timeout=1m", "drain-ms=7")
    box.write(CONFIG, "[defaults]\ntimeout = 2m\nallow = b\n")
    for flags, env in (["--defaults", fleet], {}), ([], {"NSRUN_DEFAULTS": fleet}):
        env["NSRUN_SETTLE_MS"] = 2
        result = box.run("--verbose", *flags, env=env, sh="touch $TMPDIR/a $TMPDIR/b")
        assert result.code == 0
        assert in_force(result) == {
            "allow": [("a", "fleet.conf:3"), ("b", ".nsrun.conf:3")],
            "drain-ms": [("7", "fleet.conf:6")],
            "timeout": [("2m", ".nsrun.conf:2")],
        }
    result = box.run("--verbose", "--no-config", "--defaults", fleet)
    assert in_force(result)["timeout"] == [("1m", "fleet.conf:5")]


def test_a_missing_or_broken_defaults_file_stops_the_run(box):
    for path, cause in ("absent", "No such file"), (write_defaults(box, "x=1"), "fleet.conf:2: "):
        result = box.run("--defaults", path, sh="echo ran")
        assert (result.code, result.out) == (64, "") and cause in result.err


def test_root_takes_gates_patterns_and_limits_from_the_checkouts_owner(checkout):
    configure(checkout, "allow = a", "process-gate = enforce", "tmp-size = 1M", "clear-env = yes")
    script = "touch $TMPDIR/a; df --output=size $TMPDIR | tail -1; echo ${MINE-cleared}"
    result = checkout.run(sh=script, env={"MINE": "kept"})
    assert (result.code, result.out.split(), result.err) == (0, ["1024", "cleared"], "")
    assert checkout.run(sh="sleep 300 &").code == 65


def test_only_root_takes_it_and_only_from_that_owner(checkout, boxes):
    configure(checkout, "allow = a", uid=1234)
    assert "belongs to uid 1234" in checkout.run().err
    user = boxes(Mode("user"))
    give(user.work, 1234)
    configure(user, "allow = a", uid=1234)
    assert "belongs to uid 1234" in user.run().err


@pytest.mark.parametrize("key", ["report", "history", "junit", "keep", "trace"])
def test_the_owners_outputs_are_skipped_with_one_line(checkout, key):
    target = checkout.dir / "target"
    configure(checkout, f"{key} = {target}")
    result = checkout.run(sh="touch $TMPDIR/lisa-x; exit 3")
    assert result.code == 3 and not target.exists()
    line, hint = result.err.splitlines()
    assert hint.endswith("--keep DIR saves them")
    assert f"{key} is skipped" in line and f"--{key} or NSRUN_{key.upper()} " in line

    assert checkout.run(f"--{key}", "mine") == (0, "", "")
    checkout.run("--config", CONFIG, sh="touch $TMPDIR/lisa-x; exit 3")
    assert target.exists()


def test_the_owner_makes_root_run_or_expose_nothing(checkout):
    keys = dict(
        env="PLANTED=1", base=checkout.work, bind="/tmp/absent", display="xvfb", timeout="200ms"
    )
    keys.update({"on-timeout": "touch ran", "keep-env": "SECRET", "report-fd": 1, "tmp-mode": 777})
    configure(checkout, *(f"{key} = {value}" for key, value in keys.items()), "env = MORE=1")
    script = (
        "echo ${PLANTED-}${SECRET-}${DISPLAY-}${NSRUN_ROOT%/*} $(stat -c %a $TMPDIR); sleep 300"
    )
    result = checkout.run(
        "--clear-env", "--scratch", "dir", "--timeout", "2s", sh=script, env={"SECRET": "s"}
    )
    assert (result.code, result.out) == (124, f"{checkout.base} 700\n")
    assert re.findall(r"(\S+) is skipped", result.err) == [key for key in keys if key != "timeout"]
    assert os.listdir(checkout.work) == [CONFIG]


NEVER_SKIPPED = {
    "user": "root",
    "rlimit": "nice=40",
    "slice": "system.slice",
    "property": "CPUWeight=10000",
    "write": "/",
    "read": "/",
    "socket-root": "/run",
    "never-write": "/var/log",
}


@pytest.mark.parametrize("key", NEVER_SKIPPED)
def test_a_limit_or_confinement_that_cannot_be_taken_is_refused(checkout, key):
    configure(checkout, f"{key} = {NEVER_SKIPPED[key]}")
    fleet = write_defaults(checkout, f"user = {USER.pw_name}")
    for flags in [], ["--defaults", fleet], ["--defaults", fleet, "--config", CONFIG]:
        result = checkout.run(*flags, sh="echo ran")
        assert (result.code, result.out) == (64, "")
        assert f"root does not take {key} " in result.err and f"give --{key} " in result.err


def test_the_flag_that_a_refusal_names_is_a_remedy(checkout):
    configure(checkout, "rlimit = nofile=77")
    assert checkout.run("--rlimit", "nofile=99", sh="ulimit -n").out == "99\n"


@pytest.mark.parametrize(
    "key, strict, loose",
    [
        ("confine", "yes", "no"),
        ("isolate", "1", "0"),
        ("clear-env", "1", "0"),
        ("runtime-dir", "1", "0"),
        ("inherit-stdin", "0", "1"),
        ("pin-sha256", SHA256, "f" * 64),
    ],
)
def test_the_owner_cannot_undo_a_restriction_of_the_defaults(checkout, key, strict, loose):
    fleet = write_defaults(checkout, f"{key} = {strict}")
    configure(checkout, f"{key} = {loose}")
    result = checkout.run("--verbose", "--defaults", fleet)
    assert in_force(result) == {key: [(strict, "fleet.conf:2")]} and "is skipped" in result.err


@pytest.mark.parametrize("flags", [[], AS_USER, [*AS_USER, "--config", CONFIG]], ids=repr)
def test_a_link_shows_nothing_of_roots_files(checkout, flags):
    secret = checkout.write(checkout.dir / "secret", "[hunter2]\n", mode=0o600)
    os.symlink(secret, checkout.work / CONFIG)
    give(checkout.work / CONFIG)
    result = checkout.run(*flags, sh="echo ran")
    assert (result.code, result.out) == (64, "") and "hunter2" not in result.err


def test_a_user_named_by_the_repository_also_opens_the_defaults(root):
    configure(root, f"user = {USER.pw_name}", uid=0)
    theirs = give(root.mkdir(root.dir / "theirs"))
    os.symlink(root.write("secret", "[hunter2]\n", mode=0o600), theirs / "fleet.conf")
    result = root.run("--defaults", theirs / "fleet.conf")
    assert result.code == 64 and "Permission denied" in result.err and "hunter2" not in result.err


def open_the_file(box):
    (box.work / CONFIG).chmod(0o666)


def give_the_directory(box):
    give(box.work)


def open_a_directory_above(box):
    box.dir.chmod(0o777)


def link_through_the_users_directory(box):
    real = (box.work / CONFIG).rename(box.dir / "real")
    os.symlink(real, give(box.mkdir(box.dir / "theirs")) / "link")
    os.symlink("../theirs/link", box.work / CONFIG)


def work_beneath_it(box):
    box.mkdir(".git")
    box.work = box.mkdir("sub")
    box.work.chmod(0o1777)


@pytest.mark.parametrize(
    "weaken",
    [
        open_the_file,
        give_the_directory,
        open_a_directory_above,
        link_through_the_users_directory,
        work_beneath_it,
    ],
)
def test_user_is_taken_only_from_a_file_that_the_suite_cannot_drop(root, weaken):
    configure(root, f"user = {USER.pw_name}", uid=0)
    assert "user" in in_force(root.run("--verbose"))
    weaken(root)
    result = root.run(sh="echo ran")
    assert (result.code, result.out) == (64, "") and "root does not take user " in result.err


def test_with_user_even_a_named_file_of_roots_is_limited_where_it_can_be_replaced(checkout):
    configure(checkout, f"base = {checkout.work}", "allow = a", uid=0)
    assert set(in_force(checkout.run("--verbose"))) == {"base", "allow"}
    for flags in [], ["--config", CONFIG], ["--no-config", "--defaults", CONFIG]:
        assert set(in_force(checkout.run("--verbose", *AS_USER, *flags))) == {"allow"}


def test_a_third_users_file_does_not_get_the_rights_of_user(checkout):
    give(checkout.work, 1234)
    configure(checkout, "on-timeout = true", "allow = a", uid=1234)
    assert set(in_force(checkout.run("--verbose", *AS_USER))) == {"allow"}


def test_a_pipe_is_the_callers_own(root):
    script = "nsrun --verbose --config <(echo '[defaults]'; echo tmp-mode=770) $0 $1 true"
    assert "tmp-mode" in in_force(root.call("bash", "-c", script, *AS_USER))
