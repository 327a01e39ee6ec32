"""
Generated suites, in which each leak has its true test and line in its name.

A suite has some files of some tests. Each test leaks three directories in $TMPDIR: `leak-own-ID`
by itself, `leak-helper-ID` by another thread, and `leak-child-ID` by a process. Each file leaks
`leak-load-FILE` while it is loaded. In a template, FILE stands for the file's letter and ID for the
test's, such as a3. The true line of a leak is the one that spells its name, such as `own-a3`.

No leak may get a wrong test or line, and each run says which kinds must get the right ones.
`pytest -s` prints the counts.
"""

import re
from pathlib import Path

TOOLS = Path("/opt/nsrun-test-tools")
ALL = "own", "helper", "child"


def blame(box, command, *options, env=None, code=0):
    """Runs a suite under --blame. Returns the origin of each `leak-NAME`, by its NAME."""
    own = "--blame", "--leak-gate=report", "--report", box.dir / "report.json"
    result = box.finish(box.start(*own, *options, cmd=command, env=env), patience=300)
    assert result.code == code, result
    report = box.report()
    assert report["blame"]["complete"], report["blame"]
    return {
        leak["name"].removeprefix("leak-"): leak["origin"] or {"test": None}
        for leak in report["leaks"]["files"]
        if leak["name"].startswith("leak-")
    }


def places(origin):
    """The file and line of each frame, innermost first."""
    return [(frame["file"], frame["line"]) for frame in origin.get("stack") or []]


def place_of(box, path, word):
    """The file and line of the one place in that file that has `word`."""
    lines = (box.work / path).read_text().splitlines()
    pattern = re.compile(rf"(?<!\w){re.escape(word)}(?![\w-])")
    (number,) = [number for number, line in enumerate(lines, 1) if pattern.search(line)]
    return path, number


class Suite:
    """Writes `path` for each letter of `files`: the head, `tests` tests, and the tail."""

    def __init__(self, box, path, head, test, tail="", files="abcd", tests=7):
        self.box = box
        self.paths = {file: path.replace("FILE", file) for file in files}
        self.ids = [f"{file}{number}" for file in files for number in range(tests)]
        for file in files:
            body = "".join(test.replace("ID", id) for id in self.ids if id[0] == file)
            box.write(self.paths[file], (head + body + tail).replace("FILE", file))

    def check(self, command, name, named=ALL, lined=ALL, kinds=ALL, loading=(None,), **run):
        """
        Runs it, and returns the origins as `blame` does.

        name     the template of a test's name, or a dictionary with one for each kind
        named    how the names of those leaks start that must have a test
        lined    the same for a line
        kinds    those that each test leaks
        loading  templates of the tests that a `load` leak may have; empty if there is none
        run      `options` for nsrun, and `env`
        """
        origins = blame(self.box, command, *run.pop("options", ()), **run)
        tested = {f"{kind}-{id}": (kind, id) for kind in kinds for id in self.ids}
        loaded = {f"load-{file}": file for file in self.paths if loading}
        assert set(origins) == {*tested, *loaded}

        for leak, file in loaded.items():
            allowed = [text and text.replace("FILE", file) for text in loading]
            assert origins[leak]["test"] in allowed, leak
        for leak, (kind, id) in tested.items():
            template = name[kind] if isinstance(name, dict) else name
            true = template.replace("FILE", id[0]).replace("ID", id)
            allowed = [true] if leak.startswith(named) else [true, None]
            assert origins[leak]["test"] in allowed, (leak, origins[leak])
            if places(origins[leak]) or leak.startswith(lined):
                true = place_of(self.box, self.paths[id[0]], leak)
                assert true in places(origins[leak]), (leak, true, origins[leak])

        with_test = sum(bool(origins[leak]["test"]) for leak in tested)
        with_line = sum(bool(places(origins[leak])) for leak in tested)
        words = " ".join(map(str, command))
        print(f"\n{words}: of {len(tested)} leaks, {with_test} have a test and {with_line} a line")
        return origins
