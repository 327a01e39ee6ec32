"""After any calls, nsrun's new and changed paths agree with listings from before and after."""

import os
import random
import shutil
import stat
from pathlib import Path

import pytest
from blaming import PYTHON
from random_calls import NAMES

PAYLOAD = (Path(__file__).parent / "random_calls.py").read_text()

# With this many seeds in a run, the report nearly always has room to list every path.
SEEDS_PER_RUN = 10
LISTED_MAX = 100


def plant(box, choices, path, depth=0):
    """A small tree whose files are old, and share a few sizes and times."""
    kind = choices.choice(["directory"] * (3 - depth) + ["file", "file", "link"]) if depth else None
    if kind == "file":
        path.write_bytes(b"x" * choices.randrange(4))
    elif kind == "link":
        path.symlink_to(choices.choice(NAMES))
    else:
        path.mkdir()
        for name in choices.sample(NAMES, choices.randrange(0 if depth else 2, 4)):
            plant(box, choices, path / name, depth + 1)
    os.utime(box.own(path), (1, choices.randrange(1, 3)), follow_symlinks=False)


def listing(top):
    found = {}
    for entry in os.scandir(top):
        status = entry.stat(follow_symlinks=False)
        if stat.S_ISDIR(status.st_mode):
            found[entry.path] = "directory"
            found.update(listing(entry.path))
        else:
            found[entry.path] = stat.S_IFMT(status.st_mode), status.st_size, status.st_mtime_ns
    return found


def topmost(paths):
    return {path for path in paths if os.path.dirname(path) not in paths}


def expected(before, after):
    new = {(path, "new") for path in topmost(after.keys() - before.keys())}
    deleted = {(path, "deleted") for path in topmost(before.keys() - after.keys())}
    modified = {
        (path, "modified") for path in after if before.get(path, after[path]) != after[path]
    }
    return new | deleted | modified


def check_seeds(box, seeds):
    """Returns the kinds of difference that were seen."""
    for seed in seeds:
        plant(box, random.Random(seed), box.work / str(seed))
    before = listing(box.work)
    result, report = box.run_reported("--blame", cmd=[PYTHON, "-BS", "-c", PAYLOAD, *seeds])
    wanted = expected(before, listing(box.work))
    for seed in seeds:
        shutil.rmtree(box.work / str(seed))

    leaks = report["leaks"]
    assert result.code == 0 and report["blame"]["complete"], (seeds, report["blame"])
    if max(leaks["outside_count"], leaks["changed_count"]) > LISTED_MAX:
        return check_seeds(box, seeds[::2]) | check_seeds(box, seeds[1::2])
    listed = leaks["outside"] + leaks["changed"]
    assert {(leak["path"], leak.get("how", "new")) for leak in listed} == wanted
    assert len(listed) == len(wanted)
    assert all(leak["origin"]["pid"] for leak in listed)
    return {how for _, how in wanted}


@pytest.mark.parametrize(
    "seeds",
    [range(50)]
    + [
        pytest.param(range(first, first + 1000), marks=[pytest.mark.extended, pytest.mark.slow])
        for first in range(0, 10_000, 1000)
    ],
    ids=lambda seeds: f"{seeds[0]}-{seeds[-1]}",
)
def test_the_lists_are_exactly_the_difference(user, seeds):
    seen = set()
    for first in range(0, len(seeds), SEEDS_PER_RUN):
        seen |= check_seeds(user, list(map(str, seeds[first:][:SEEDS_PER_RUN])))
    assert seen == {"new", "modified", "deleted"}
