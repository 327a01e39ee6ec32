"""What CI systems are given: GitHub's annotations and job summary, and JUnit's cases for tests."""

import re
import subprocess
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from blaming import PYTHON
from shop import HELPER_LINE, leaky_shop, run_shop

GITHUB = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": "summary.md"}

HOSTILE = [
    "a|b",
    "`",
    "``x` ",
    " <script>&amp;",
    "[link](http:x) @user #1 :smile: $x$ *a* _b_ www.example.com",
    "back\\|slash\\",
    "comma,line=9::%0A",
]


def annotations(err):
    """Each as its level, properties and message, split in the way that GitHub's runner does."""
    found = []
    for head, message in re.findall(r"^::(.*?)::(.*)", err, re.M):
        level, properties = head.split(" ", 1)
        pairs = (pair.split("=", 1) for pair in properties.split(","))
        found.append((level, {key: unquote(value) for key, value in pairs}, unquote(message)))
    return found


def summary(box):
    """The job summary, rendered by GitHub's own Markdown library."""
    html = subprocess.check_output(
        ["cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink", box.work / "summary.md"]
    )
    return ElementTree.fromstring(b"<body>" + html + b"</body>")


def rows(page):
    return [["".join(cell.itertext()) for cell in row] for row in page.findall(".//tbody/tr")]


def cases_of_tests(box):
    suite = ElementTree.parse(box.work / "junit.xml").find("testsuite")
    for tag, total in ("failure", "failures"), ("skipped", "skipped"):
        assert len(suite.findall(f"testcase/{tag}")) == int(suite.get(total))
    assert len(suite) == int(suite.get("tests"))
    return {case.get("name"): case for case in suite if case.get("classname").endswith(".leaks")}


@pytest.mark.parametrize(
    "gate, level, tag, verdict",
    [
        ("enforce", "error", "failure", "FAILED (status 65): 5 leaked files"),
        ("report", "warning", "skipped", "PASSED (status 0); only reported: 5 leaked files"),
    ],
)
def test_each_format_leads_to_the_line(user, gate, level, tag, verdict):
    leaky_shop(user, {"resize": 3, "clean": 0, "crop": 2})
    user.write("summary.md", "earlier text with no newline")
    result = run_shop(user, "--leak-gate", gate, "--junit", "junit.xml", env=GITHUB)

    ((found, properties, message),) = annotations(result.err)
    title = f"5 leaked files in suite '{user.suite}'"
    assert found == level and "3 made in tests/test_shop.py::test_resize" in message
    assert properties == {"file": "tests/helpers.py", "line": str(HELPER_LINE), "title": title}

    page = summary(user)
    assert page.find("p").text == "earlier text with no newline"
    assert "".join(page.find("h3").itertext()) == f"nsrun {user.suite}: {verdict}"
    ((count, name, place, test),) = rows(page)
    assert (count, place) == ("5 leaked files", f"tests/helpers.py:{HELPER_LINE}")
    assert name.startswith("upload-") and test == "tests/test_shop.py::test_resize and 1 more"

    cases = cases_of_tests(user)
    assert [(name, case.get("file"), case.get("line")) for name, case in cases.items()] == [
        ("tests/test_shop.py::test_resize", "tests/test_shop.py", "4"),
        ("tests/test_shop.py::test_crop", "tests/test_shop.py", "10"),
    ]
    detail = cases["tests/test_shop.py::test_crop"].find(tag)
    assert detail.get("message").startswith("nsrun: 2 leaked files, such as upload-")
    assert f"at tests/helpers.py:{HELPER_LINE} in make_upload" in detail.text


@pytest.mark.parametrize("lines, placed", [(10, 10), (30, 9)])
def test_annotations_stay_within_githubs_limit(user, lines, placed):
    calls = [f"[tempfile.mkstemp() for _ in range({count + 1})]\n" for count in range(lines)]
    user.write("leak.py", "import tempfile\n" + "".join(calls))
    found = annotations(user.run("--blame", cmd=[PYTHON, "-BS", "leak.py"], env=GITHUB).err)
    worst_first = [str(lines + 1 - rank) for rank in range(placed)]
    assert [properties.get("line") for _, properties, _ in found] == (worst_first + [None])[:10]


def test_the_name_of_a_test_or_a_leak_stays_text(user):
    script = 'for NSRUN_TEST; do export NSRUN_TEST; touch "$TMPDIR/$NSRUN_TEST"; done'
    command = ["sh", "-c", script, "sh", *HOSTILE]
    user.run("--blame", "--junit", "junit.xml", cmd=command, env=GITHUB)
    page = summary(user)
    assert sorted((name, test) for _, name, _, test in rows(page)) == sorted(zip(HOSTILE, HOSTILE))
    assert {element.tag for element in page.find(".//tbody").iter()} == {
        "tbody",
        "tr",
        "td",
        "code",
    }
    assert sorted(cases_of_tests(user)) == sorted(HOSTILE)


def test_the_name_of_a_source_file_stays_text(user):
    name = 'a,line=9::%0A|`<&".py'
    user.write(name, "import os, tempfile\nos.environ['NSRUN_TEST'] = 't'\ntempfile.mkstemp()\n")
    result = user.run("--blame", "--junit", "junit.xml", cmd=[PYTHON, "-BS", name], env=GITHUB)
    ((_, properties, _),) = annotations(result.err)
    assert (properties["file"], properties["line"]) == (name, "3")
    assert rows(summary(user))[0][2] == f"{name}:3"
    assert cases_of_tests(user)["t"].get("file") == name


def test_a_test_fails_in_junit_if_any_of_its_gates_is_enforced(user):
    user.run(
        *["--blame", "--settle-ms", 0, "--junit", "junit.xml"],
        sh="NSRUN_TEST=both setsid -f sleep 300; NSRUN_TEST=both touch $TMPDIR/a;"
        "NSRUN_TEST=reported setsid -f sleep 300; touch $TMPDIR/nameless",
    )
    cases = cases_of_tests(user)
    assert {name: case[0].tag for name, case in cases.items()} == {
        "both": "failure",
        "reported": "skipped",
    }
    assert (
        "1 leaked file: a" in cases["both"][0].text and "1 leaked process" in cases["both"][0].text
    )


@pytest.mark.parametrize("script", ["true", "exit 3"])
def test_a_run_that_left_nothing_adds_nothing(user, script):
    assert user.run(sh=script, env=GITHUB).err == "" and not (user.work / "summary.md").exists()


@pytest.mark.slow
def test_the_trials_of_doctor_add_nothing(user):
    result = user.call("nsrun", "doctor", env={"GITHUB_STEP_SUMMARY": user.work / "summary.md"})
    assert result.code == 0 and not (user.work / "summary.md").exists()


def test_a_summary_that_cannot_be_written_changes_no_status(user):
    env = {"GITHUB_STEP_SUMMARY": "/proc/1/summary.md"}
    assert user.run("--leak-gate=report", sh="touch $TMPDIR/a", env=env).code == 0


def test_the_summary_of_a_timeout_names_what_hung(user):
    script = "NSRUN_TEST=test_hang sleep 300"
    assert user.run("--timeout", 1, sh=script, env=GITHUB).code == 124
    page = summary(user)
    assert "timed out after 1" in "".join(page.find("h3").itertext())
    assert any("test_hang" in row for row in rows(page))
