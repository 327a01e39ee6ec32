"""A full scratch names what filled it."""

import pytest
from blaming import python
from generated import place_of, places

SUITE = """
import os, pathlib
def test_small(tmp_path): (tmp_path / "note").write_bytes(bytes(100))
def test_large(tmp_path): (tmp_path / "video").write_bytes(bytes(2 << 20))  # large
def test_many(tmp_path):
    for number in range(100): (tmp_path / f"frame{number}").write_bytes(bytes(8192))  # many
def test_victim(tmp_path): (tmp_path / "rest").write_bytes(bytes(2 << 20))
"""


def test_the_largest_entries_are_named_inside_an_allowed_directory(user):
    user.write("test_media.py", SUITE)
    result, report = user.run_reported(
        "--blame",
        "--tmp-size=4M",
        cmd=["/usr/bin/python3", "-Bm", "pytest", "-qs", "-p", "no:cacheprovider"],
        env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1},
    )
    full = report["full_scratch"]
    assert (result.code, report["leaks"]["file_count"]) == (1, 0)
    assert (full["area"], full["lacks"]) == ("tmpdir", "space")
    assert full["bytes"] == pytest.approx(4 << 20, abs=64 << 10)
    large, rest, many = full["largest"]
    assert large["name"].endswith("/test_large0/video") and large["bytes"] == 2 << 20
    assert places(large["origin"]) == [place_of(user, "test_media.py", "large")]
    assert rest["origin"]["test"] == "test_media.py::test_victim"
    assert (many["type"], many["inodes"]) == ("directory", 101)
    assert many["example"].startswith(many["name"] + "/frame")
    assert places(many["origin"]) == [place_of(user, "test_media.py", "many")]
    assert (
        f"raise --tmp-size\nnsrun:   2.0 MiB in {large['name']}\n"
        "nsrun:     made in test_media.py::test_large\n"
        "nsrun:       at test_media.py:4 in test_large\n"
    ) in result.err


def test_sizes_are_what_files_take_and_names_stay_text(box):
    script = """
        open("sparse", "w").truncate(1 << 30)
        os.makedirs("/".join("d" * 40))
        Path("/".join("d" * 40), "deep").write_bytes(bytes(256 << 10))
        Path("a\\x1b[2J").write_bytes(bytes(512 << 10))
        os.link("a\\x1b[2J", "a\\x1b[2Jb")
        for number in range(100):
            Path(f"small{number}").write_bytes(b"x")
    """
    result, report = box.run_reported("--tmp-size=1M", "--leak-gate=off", cmd=python(script))
    sizes = {entry["name"][:5]: entry["bytes"] for entry in report["full_scratch"]["largest"]}
    assert sizes == {"a\x1b[2J": 512 << 10, "d/d/d": 256 << 10, ".": 256 << 10}
    assert "256.0 KiB in the rest of TMPDIR, such as small" in result.err
    assert "\x1b" not in result.err


def test_inodes_are_counted_where_those_ran_out(user):
    script = """
        Path("large").write_bytes(bytes(1 << 20))
        os.mkdir("queue")
        for number in range(100):
            touch(f"queue/{number}")
    """
    result, report = user.run_reported("--tmp-inodes=50", "--leak-gate=off", cmd=python(script))
    (entry,) = report["full_scratch"]["largest"]
    assert (report["full_scratch"]["lacks"], entry["name"]) == ("inodes", "queue")
    assert f"  {entry['inodes']} inodes in queue/, such as " in result.err


def test_a_passing_run_says_nothing_of_a_full_scratch(user):
    script = "head -c 2M /dev/zero >$TMPDIR/a 2>/dev/null; true"
    result, report = user.run_reported("--tmp-size=1M", "--allow=a", sh=script)
    assert (result, report["full_scratch"]) == ((0, "", ""), None)
