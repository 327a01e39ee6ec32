"""A leak report that one can act on: its advice, its details, its groups, and its annotations."""

import json
import re
import shlex
from xml.etree import ElementTree

import pytest

GITHUB = {"GITHUB_ACTIONS": "true"}


def advice_in(err):
    return shlex.split(" ".join(re.findall(r"on purpose, pass (.*)", err)))


def annotations_in(err):
    return [line for line in err.splitlines() if line.startswith("::")]


@pytest.mark.parametrize(
    "name, pattern",
    [
        ("upload-a8Kq2x", "upload-*"),
        ("tmp.PrcGqaRtYX", "tmp.*"),
        ("tmpg_3kls53", "tmp????????"),
        ("TestUpload2871402519", "TestUpload[0-9]*"),
        ("my report-Zk39Qx.json", "my report-*.json"),
        ("settings.json", "settings.json"),
    ],
)
def test_the_advice_is_the_pattern_that_review_gives(user, name, pattern):
    result = user.run("--history", "history", sh=f"touch \"$TMPDIR\"/'{name}'")
    # To allow a default name would hide the leaks of every other program that uses it.
    assert advice_in(result.err) == ([] if name.startswith("tmp") else ["--allow", pattern])
    (suite,) = json.loads(user.call("nsrun", "review", "--json", "history").out)["suites"]
    assert [finding["pattern"] for finding in suite["files"]["findings"]] == [pattern]


def test_the_advice_works_on_the_next_run(user):
    script = (
        "cd $TMPDIR; mkdir cache; for i in $(seq 30); do mktemp job.XXXXXXXXXX;"
        "mktemp -d upload-XXXXXX; mktemp cache/part.XXXXXXXX; mktemp ~/job.XXXXXXXXXX; done"
    )
    options = "--allow", "cache/v1", "--private", "home"
    advice = advice_in(user.run(*options, sh=script).err)
    assert sorted(advice[1::2]) == ["cache/part.*", "job.*", "upload-*"]
    assert user.run(*options, *advice, sh=script).code == 0
    assert user.run(*options, *advice, sh=f"{script}; touch uploads").code == 65


def test_the_advice_names_no_directory_of_nsruns(user):
    """The working directory lies in /tmp, so nsrun makes the way to it in a private one."""
    assert user.work.is_relative_to("/tmp")
    result = user.run("--private", "tmp", sh="touch ../beside")
    assert advice_in(result.err) == ["--allow", "beside"]
    assert user.run("--private", "tmp", "--allow", "beside", sh="touch ../beside").code == 0


def test_a_leaked_directory_shows_its_first_names(user):
    result, report = user.run_reported(
        sh="cd $TMPDIR; mkdir empty few many closed; touch few/b few/a closed/c file;"
        "ln -s few link; cd many; seq 9 | xargs touch; chmod 0 ../closed"
    )
    assert {leak["name"]: leak["holds"] for leak in report["leaks"]["files"]} == {
        "closed": ["c"],
        "empty": [],
        "few": ["a", "b"],
        "file": None,
        "link": None,
        "many": ["1", "2", "3", "4", "5"],
    }
    assert re.findall(r"  (\w+): directory.*, holds (.*)", result.err) == [
        ("closed", "c"),
        ("few", "a b"),
        ("many", "1 2 3 4 5 ..."),
    ]


def make_directories(counts):
    return [
        *["python3", "-c"],
        f"import tempfile\nfor prefix, count in {counts}.items():\n"
        "    for _ in range(count): tempfile.mkdtemp(prefix=prefix)",
    ]


def test_thousands_of_leaks_are_grouped_so_that_every_kind_shows(user):
    counts = {"cfg-": 3000, "git-": 500, "tmp": 200}
    command = ["sh", "-c", 'mkdir $TMPDIR/lock; exec "$@"', "sh", *make_directories(counts)]
    result, report = user.run_reported("--history", "history", cmd=command)
    groups = [("cfg-*", 3000), ("git-*", 500), ("tmp????????", 200), ("lock", 1)]
    leaks = report["leaks"]
    assert [(group["pattern"], group["count"]) for group in leaks["file_groups"]] == groups
    assert (leaks["file_count"], len(leaks["files"]), leaks["ungrouped_count"]) == (3701, 100, 0)
    review = user.call("nsrun", "review", "history").out
    for pattern, count in groups:
        assert pattern in review
        assert (
            f"nsrun:   {count} match {pattern}\n" if count > 1 else "nsrun:   lock: "
        ) in result.err
    assert advice_in(result.err)[1::2] == ["cfg-*", "git-*", "lock"]
    assert result.err.count("\n") < 30


def test_a_large_kind_shows_among_more_kinds_than_can_be_remembered(user):
    words = "import itertools as i; print(*map('-'.join, i.product('abcdefghij', repeat=4)))"
    result, report = user.run_reported(
        sh=f'cd $TMPDIR; seq -f zip-%g 99 | xargs touch; python3 -c "{words}" | xargs touch'
    )
    leaks = report["leaks"]
    assert (leaks["file_groups"][0]["pattern"], leaks["file_groups"][0]["count"]) == ("zip-*", 99)
    listed = sum(group["count"] for group in leaks["file_groups"])
    assert listed + leaks["ungrouped_count"] == leaks["file_count"] == 10099
    assert "nsrun:   99 match zip-*\n" in result.err and "nsrun:   ... and 9986 more;" in result.err
    assert "--allow" not in result.err and "nsrun allow --all" in result.err


def test_a_report_says_once_that_blame_would_name_the_test(user):
    hint = "--blame would name the test"
    file, process = "touch $TMPDIR/a;", "sleep 300 &"
    for script, count in (file, 1), (process, 1), (file + process, 1), ("exit 1", 0):
        assert user.run("--settle-ms", 0, sh=script).err.count(hint) == count
    assert hint not in user.run("--blame", "--settle-ms", 0, sh=file + process).err


def test_an_annotation_fits_githubs_limits(user):
    """GitHub shows 4,096 characters of each, and ten of a type for a step."""
    script = (
        "for i in $(seq 30); do name=$i$(printf %%%%é%.0s $(seq 60)); mkdir $TMPDIR/$name;"
        "touch $TMPDIR/$name/$name $name; sleep 300 & done"
    )
    options = "--outside-gate", "enforce", "--process-gate", "enforce", "--settle-ms", 0
    result = user.run(*options, sh=script, env=GITHUB)
    annotations = annotations_in(result.err)
    assert [line.split("::")[1] for line in annotations] == [
        "error title=Leaked files",
        "error title=Leaked processes",
        "error title=Files left outside",
    ]
    for line in annotations:
        assert len(line.encode()) <= 4096 and not re.search("%(?!25|0A)", line)
        assert "%0Ansrun: to fix this, have the suite " in line
    assert "scratch leak in suite" in annotations[0] and "more lines are in" in annotations[0]


def test_a_gate_that_only_reports_makes_a_warning(user):
    result = user.run("--leak-gate", "report", sh="touch $TMPDIR/a", env=GITHUB)
    (annotation,) = annotations_in(result.err)
    assert result.code == 0 and annotation.startswith("::warning title=Leaked files::nsrun: scr")


CI_MARKERS = [
    "##[error]x",
    "##vso[task.complete]",
    "##teamcity[buildProblem description=x]",
    "travis_fold:start:x",
    "[[ATTACHMENT|x]]",
    "<CTestLabel>",
    "\x1b[0Ksection_start:1:x\r",
    "\n--- buildkite",
    "\n::error::x",
]


@pytest.mark.parametrize("ending", ["true", "sleep 300"], ids=["leak", "timeout"])
def test_a_marker_of_ci_stays_text_wherever_it_is_shown(user, ending):
    """As a name, a name in a directory, a path outside, a test and a command line."""
    script = (
        'for NSRUN_TEST; do export NSRUN_TEST; n=$NSRUN_TEST; mkdir "$TMPDIR/$n";'
        'touch "$TMPDIR/$n/$n" "./$n"; (sh -c "sleep 300; :" "$n" &); done;' + ending
    )
    timeout = 0 if ending == "true" else 2
    result = user.run(
        *["--blame", "--timeout", timeout, "--junit", "junit.xml"],
        cmd=["sh", "-c", script, "sh", *CI_MARKERS],
        env=GITHUB,
    )
    junit = "".join(ElementTree.parse(user.work / "junit.xml").getroot().itertext())
    assert result.code == (124 if timeout else 65)
    for text in result.err, junit:
        assert "teamcity[buildProblem" in text
        assert [marker for marker in CI_MARKERS if marker in text] == []
    assert all(re.match(r"nsrun: |::\w+ title=", line) for line in result.err.splitlines())
