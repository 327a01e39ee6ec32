"""What an ordinary user's suite sees of the user namespace, with and without subordinate ids."""

import os

import pytest
from accounts import FIRST_SUBID, GID, NAME, UID, host_fixture  # noqa: F401
from faults import kill_all_of_nsrun

ERRORS = """
import errno, os
open("file", "w").close()
for call, *arguments in [
    (os.chown, "file", 0, -1), (os.chown, "file", -1, 0), (os.chown, "file", 65534, 65534),
    (os.setuid, 0), (os.setgid, 0), (os.setuid, 1), (os.setgroups, [0]),
]:
    try:
        call(*arguments)
    except OSError as error:
        print(errno.errorcode[error.errno])
print(os.getresuid(), os.getresgid())
"""

# What a rootless container leaves: closed directories and files of ids that are not the user's.
FOREIGN_FILES = """
cd "$1"; mkdir -p leak/a/b; echo secret >leak/a/b/file
unshare --map-auto --map-root-user sh -c 'chown -R 5:5 leak; chmod -R go= leak'
test ! -r leak
"""


def maps(host, *options, wrapper=()):
    """Each map of a run as a list of (inside, outside, length)."""
    command = host.box.command(*options, sh="cd /proc/self; cat uid_map; echo; cat gid_map")
    result = host.call(*wrapper, *command, user=True)
    assert (result.code, result.err) == (0, "")
    return [
        sorted(tuple(map(int, line.split())) for line in text.splitlines())
        for text in result.out.split("\n\n")
    ]


def around(own):
    return [(0, FIRST_SUBID, own), (own, own, 1), (own + 1, FIRST_SUBID + own, 65536 - own)]


@pytest.mark.parametrize("options", [[], ["--isolate", "--private=net"], ["--runtime-dir"]])
def test_other_ids_are_forbidden_as_they_are_without_nsrun(host, options):
    command = "/usr/bin/python3", "-c", ERRORS
    bare = host.call(*command, user=True)
    assert bare.out.count("EPERM") == 7
    assert host.run("--scratch=tmpfs", *options, cmd=command, user=True) == bare


def test_fakeroot_works(host):
    script = "touch f; fakeroot sh -ec 'chown 12:34 f; stat -c %u:%g f'"
    assert host.run("--scratch=tmpfs", sh=script, user=True) == (0, "12:34\n", "")


def test_the_payload_gains_nothing(host):
    result = host.run(sh="grep ^Cap /proc/self/status | cut -f2 | sort -u", user=True)
    assert result.out == "0000000000000000\n"


def test_ranges_by_name_and_number_are_joined_and_bad_ones_passed_over(host):
    host.set_subids(
        f"other:100:10\n{NAME}:{FIRST_SUBID}:10\n{NAME}:x:1\n{NAME}:5\n{NAME}:9:0\n"
        f"{NAME}:{FIRST_SUBID + 5}:10\n{NAME}:{UID - 1}:5\n{NAME}:4294967290:10\n{UID}:4000000:20"
    )
    assert maps(host)[0] == [(0, FIRST_SUBID, 10), (10, 4000000, 20), (UID, UID, 1)]


@pytest.mark.parametrize(
    "setup, wrapper, expected",
    [
        ("", [], [around(UID), around(GID)]),
        ("", ["setpriv", "--no-new-privs"], [[(UID, UID, 1)], [(GID, GID, 1)]]),
        (": >/etc/subgid", [], [[(UID, UID, 1)], [(GID, GID, 1)]]),
        ("mount --bind /bin/false /usr/bin/newgidmap", [], [around(UID), [(GID, GID, 1)]]),
        ("mount --bind /bin/true /usr/bin/newuidmap", [], [[(UID, UID, 1)], around(GID)]),
        ("mount --bind /dev/null /usr/bin/newuidmap", [], [[(UID, UID, 1)], around(GID)]),
    ],
)
def test_a_map_that_cannot_be_had_falls_back_to_the_users_own_id(host, setup, wrapper, expected):
    host.setup = setup
    assert maps(host, "--scratch=tmpfs", "--process-gate=enforce", wrapper=wrapper) == expected


def test_a_mapper_that_hangs_is_a_refusal_and_is_ended(host):
    stuck = host.box.write(host.box.dir / "stuck", "#!/bin/sh\nexec /bin/sleep 300", 0o755)
    host.setup = f"mount --bind {stuck} /usr/bin/newuidmap"
    result = host.run("--arm-timeout-ms=300", user=True)
    assert result.code == 70 and "--arm-timeout-ms" in result.err


@pytest.mark.parametrize(
    "options, user, place",
    [
        ([], True, "$TMPDIR"),
        (["--private=home"], True, "$HOME"),
        (["--user", NAME], False, "$TMPDIR"),
    ],
)
def test_files_of_subordinate_ids_are_reported_kept_and_removed(host, options, user, place):
    host.box.write("make", FOREIGN_FILES)
    options = "--scratch=dir", "--keep=kept", *options
    result = host.run(*options, sh=f"sh -e make {place}", user=user)
    assert result.code == 65 and "leak" in result.err, result
    assert "incomplete" not in result.err, result
    (kept,) = host.box.work.glob("kept/**/leak/a/b/file")
    assert (kept.read_text(), kept.stat().st_uid) == ("secret\n", UID)


def test_such_files_in_a_tmpfs_are_kept_too(host):
    process = host.hold("--scratch=tmpfs", "--keep=kept", sh="echo $TMPDIR >where", user=True)
    leak = f"/proc/{host.box.line('up')}/root{host.box.line('where')}/leak"
    # In place of a container engine that works for the suite, under one of those ids.
    enter = "nsenter", "--user", "--setuid=0", "--setgid=0", "--mount", "-t", host.box.line("up")
    script = 'cd "$0"; umask 77; mkdir leak; echo secret >leak/file'
    assert host.call(*enter, "sh", "-ec", script, host.box.line("where")).code == 0
    assert os.stat(leak).st_uid == FIRST_SUBID
    assert host.box.finish(process).code == 65
    (kept,) = host.box.work.glob("kept/**/leak/file")
    assert kept.read_text() == "secret\n"


def test_a_file_that_has_a_name_outside_keeps_its_owner(host):
    script = "mkdir $TMPDIR/d; echo >f; ln f $TMPDIR/d;"
    script += "unshare --map-auto --map-root-user chown -R 5:5 $TMPDIR/d"
    assert host.run("--scratch=dir", sh=script, user=True).code == 65
    assert (host.box.work / "f").stat().st_uid == FIRST_SUBID + 4


def test_gc_removes_such_files(host):
    host.box.write("make", FOREIGN_FILES)
    process = host.hold("--scratch=dir", sh="sh -e make $TMPDIR", user=True)
    kill_all_of_nsrun(process)
    assert host.call("nsrun", "gc", user=True).code == 0
