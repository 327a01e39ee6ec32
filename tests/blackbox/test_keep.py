"""--keep of links, leased files and the private areas. test_reports.py has the plain cases."""

import fcntl
import os
import random
import signal
import subprocess
import time

import pytest


def files_in(directory):
    return sorted(str(path.relative_to(directory)) for path in directory.rglob("*"))


def test_hard_links_stay_links_and_count_once(matrix):
    result, report = matrix.run_reported(
        "--keep",
        "kept",
        sh="cd $TMPDIR; mkdir d d/e; head -c 1M /dev/urandom >d/f; echo other >d/g; ln d/g d/e/g;"
        "for i in $(seq 50); do ln d/f d/$i; ln d/f d/e/$i; done",
    )
    kept = matrix.work / report["kept"]
    assert os.listdir(kept.parent) == [kept.name]
    assert (kept / "d/f").stat().st_nlink == 101 and (kept / "d/e/50").samefile(kept / "d/f")
    assert (kept / "d/e/g").read_text() == "other\n" and (kept / "d/g").stat().st_nlink == 2
    assert report["leaks"]["files"][0]["bytes"] == (1 << 20) + 6 and result.code == 65


def test_a_file_linked_from_outside_is_copied(boxes, box):
    box = boxes(box.mode._replace(scratch="dir"))
    outside = box.write("outside", "data")
    _, report = box.run_reported("--keep", "kept", sh="ln outside $TMPDIR/inside")
    copy = box.work / report["kept"] / "inside"
    assert copy.read_text() == "data" and copy.stat().st_nlink == outside.stat().st_nlink == 1


@pytest.mark.parametrize("gives_way", [False, True])
def test_a_lease_is_not_waited_for(boxes, box, gives_way):
    box = boxes(box.mode._replace(scratch="dir"))
    process = box.start(
        "--keep",
        "kept",
        sh="cd $TMPDIR; for n in leased other; do echo $n >$n; done; echo $PWD >$OLDPWD/up; cat",
        stdin=subprocess.PIPE,
    )
    with open(box.line("up") + "/leased", "r+") as leased:

        def asked_to_give_way(*_):
            if gives_way:
                fcntl.fcntl(leased, fcntl.F_SETLEASE, fcntl.F_UNLCK)

        previous = signal.signal(signal.SIGIO, asked_to_give_way)
        try:
            fcntl.fcntl(leased, fcntl.F_SETLEASE, fcntl.F_WRLCK)
            began = time.monotonic()
            result = box.finish(process)
        finally:
            leased.close()
            signal.signal(signal.SIGIO, previous)

    # The kernel would break the lease after 45 s.
    assert result.code == 65 and time.monotonic() - began < 30
    (kept,) = (box.work / "kept").iterdir()
    assert (kept / "other").read_text() == "other\n"
    assert (kept / "leased").exists() == gives_way
    assert ("cannot copy leased: another process holds a lease" in result.err) != gives_way


def test_the_private_areas_are_kept_in_a_folder_of_their_own(box):
    result, report = box.run_reported(
        *["--keep", "kept", "--private", "tmp,shm"],
        sh="echo a >$TMPDIR/tmp; mkdir /tmp/d; echo b >/tmp/d/b; echo c >/dev/shm/c",
    )
    assert report["kept_private"] == report["kept"] + ".private"
    assert f"the private areas were kept in {report['kept_private']}\n" in result.err
    assert "incomplete" not in result.err
    assert files_in(box.work / report["kept"]) == ["tmp"]
    private = box.work / report["kept_private"]
    assert files_in(private) == ["shm", "shm/c", "tmp", "tmp/d", "tmp/d/b"]
    assert (private / "tmp/d/b").read_text() == "b\n"


def test_empty_private_areas_get_no_folder(box):
    _, report = box.run_reported("--keep", "kept", "--private", "tmp", sh="exit 1")
    assert report["kept_private"] is None and len(os.listdir(box.work / "kept")) == 1


LINKS = """
secret=$PWD/secret; cd $1; mkdir -p a/b; echo log >a/log
ln -s $1/a/log absolute; ln -s ../log a/b/relative; ln -s $1/a/b deep; ln -s deep/../log through
ln -s ../${1##*/}/a/log returning; ln -s absolute chained
ln -s . here; ln -s loop/x loop; ln -s missing dangling
ln -s $secret key; ln -s ${secret%/*} work; ln -s work/secret beyond; ln -s here/.. above
ln -s ../../.. a/b/up
exit 1
"""


@pytest.mark.parametrize(
    "option, place, copy",
    [
        ("--scratch=tmpfs", "$TMPDIR", ""),
        ("--scratch=dir", "$TMPDIR", ""),
        ("--private=home", "$HOME", ".private/home"),
        ("--private=shm", "/dev/shm", ".private/shm"),
    ],
)
def test_links_work_within_the_copy_and_none_leads_out(user, option, place, copy):
    secret = user.write("secret", "hush")
    _, report = user.run_reported("--keep=kept", option, sh=f"set -- {place}{LINKS}")
    kept = user.work / (report["kept"] + copy)

    for name in "absolute", "a/b/relative", "through", "returning", "chained", "here/a/log":
        assert (kept / name).read_text() == "log\n", name
    assert os.readlink(kept / "dangling") == "missing"
    texts = {"key": secret, "beyond": "work/secret", "above": "here/..", "a/b/up": "../../.."}
    for name, target in texts.items():
        assert (kept / name).read_text() == f"symbolic link to {target}\n"
    assert all(path.resolve().is_relative_to(kept) for path in kept.rglob("*"))


def test_no_chain_of_random_links_leads_out(user):
    chance, names = random.Random(20), [f"{at}l{n}" for at in ("", "d/", "d/e/") for n in range(60)]
    steps = ["..", "..", ".", "d", "e", "tmp", "l0", "l1", "l2", "l3"]
    script = "cd $TMPDIR; mkdir -p d/e; python3 -IS $OLDPWD/link.py; exit 1"
    links = {name: "/".join(chance.choices(steps, k=chance.randint(1, 4))) for name in names}
    user.write("link.py", f"import os\nfor n, t in {links}.items(): os.symlink(t, n)")
    kept = user.work / user.run_reported("--keep=kept", sh=script)[1]["kept"]

    copies = [kept / name for name in names if (kept / name).is_symlink()]
    assert 30 < len(copies) < len(names) - 30
    assert all(os.path.realpath(link).startswith(str(kept)) for link in copies)
