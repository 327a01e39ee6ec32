"""How the reports show what --blame found. test_blame*.py are about whether it is true."""

import os
import re
import shlex
import signal
from xml.etree import ElementTree

import pytest
from faults import held_at
from harness import children_of

LEAK_EVERYWHERE = """
NSRUN_TEST=test_file mkdir $TMPDIR/made
NSRUN_TEST=test_outside touch ~/.shoprc
NSRUN_TEST=test_process sh -c 'sleep 300 &'
NSRUN_TEST=test_denied touch /var/tmp/$TEST_BOX 2>/dev/null
touch nameless
"""


def test_origins_are_shown_wherever_leaks_are(user):
    result, report = user.run_reported(
        *["--blame", "--confine", "--write", user.dir, "--junit", user.dir / "junit.xml"],
        sh=LEAK_EVERYWHERE,
        env={"GITHUB_ACTIONS": "true"},
    )
    terminal, _, annotations = result.err.partition("\n::")
    junit = "".join(ElementTree.parse(user.dir / "junit.xml").getroot().itertext())
    for text in terminal + "\n", annotations.replace("%0A", "\n") + "\n", junit:
        for line in [
            r"  made: directory, 0 B\nnsrun:     made in test_file by pid \d+: mkdir /.*/made",
            r"  pid \d+: sleep 300 \(ended by TERM\)\nnsrun:     started in test_process.*",
            r"left outside the scratch, and not removed: 2",
            r"  ~/.shoprc: file\nnsrun:     made in test_outside by pid \d+: touch .*",
            r"  ./nameless: file\nnsrun:     made by pid \d+: touch nameless",
            rf"  /var/tmp/{user.suite}\nnsrun:     tried in test_denied by pid \d+: touch .*",
            r"  to allow it, pass --write /var/tmp",
        ]:
            assert re.search(f"nsrun: {line}\n", text), text

    leaks = report["leaks"]
    (file,), (process,), (denied,) = leaks["files"], leaks["processes"], report["denied"]
    outside, nameless = leaks["outside"]
    assert [leak["origin"]["test"] for leak in (file, process, denied, outside, nameless)] == [
        *["test_file", "test_process", "test_denied", "test_outside", None]
    ]
    assert nameless["origin"]["command"] == ["touch", "nameless"] and nameless["origin"]["pid"] > 0
    assert (outside["path"], outside["name"]) == (str(user.dir / ".shoprc"), "~/.shoprc")
    assert (outside["type"], outside["bytes"], leaks["outside_count"]) == ("file", 0, 2)
    assert report["blame"] == {"complete": True, "why": None} and report["denied_count"] == 1
    assert leaks["file_groups"][0]["origin"] == file["origin"]


@pytest.mark.parametrize(
    "gate, code, verdict", [("enforce", 65, "failure"), ("report", 0, "system-err")]
)
def test_the_outside_gate_is_a_case_in_junit(user, gate, code, verdict):
    result = user.run("--blame", "--outside-gate", gate, "--junit", "junit.xml", sh="touch left")
    case = ElementTree.parse(user.work / "junit.xml").find(".//*[@name='outside-gate']")
    *messages, _verdict = result.err.splitlines()
    assert (result.code, case[0].tag, case[0].text.splitlines()) == (code, verdict, messages)


def test_a_directory_outside_shows_what_it_holds_and_counts_a_linked_file_once(user):
    result, report = user.run_reported(
        "--blame", sh="mkdir d d/closed; echo data >d/a; ln d/a d/b; mkdir e; chmod 300 e"
    )
    readable, unreadable = report["leaks"]["outside"]
    assert (readable["bytes"], readable["holds"]) == (5, ["a", "b", "closed"])
    assert "./d: directory, holds a b closed\nnsrun:     made by pid" in result.err
    assert unreadable["bytes"] is unreadable["holds"] is None
    assert (user.work / "e").stat().st_mode & 0o777 == 0o300


def test_many_leaks_outside_are_grouped_and_the_advice_covers_them(user):
    script = "seq -f cfg-%g 300 | xargs touch; NSRUN_TEST=test_zip touch zip-$$ zip-1"
    result, report = user.run_reported("--outside-gate", "enforce", sh=script)
    groups = report["leaks"]["outside_groups"]
    assert [(group["pattern"], group["count"], group["origin"]["test"]) for group in groups] == [
        ("./cfg-*", 300, None),
        ("./zip-*", 2, "test_zip"),
    ]
    assert (
        "2 match ./zip-*\nnsrun:     such as ./zip-1: file\nnsrun:     made in test_zip "
        in result.err
    )

    for path in user.work.iterdir():
        path.unlink()
    advice = shlex.split(re.search("on purpose, pass (.*)", result.err)[1])
    assert user.run("--outside-gate", "enforce", *advice, sh=script) == (0, "", "")


@pytest.mark.parametrize("directory, stem", [("$TMPDIR", "file"), (".", "outside")])
def test_counts_by_test_cover_the_leaks_that_are_not_listed(user, directory, stem):
    _, report = user.run_reported(
        "--blame",
        sh=f"cd {directory}; NSRUN_TEST=few touch $(seq -f alpha-%g 100) zulu-0;"
        "NSRUN_TEST=many touch $(seq -f zulu-%g 900); touch nameless",
    )

    def counts(tests):
        return [(row["test"], row["count"]) for row in tests]

    assert counts(report["leaks"][f"{stem}_tests"]) == [("many", 900), ("few", 101), (None, 1)]
    assert [counts(group["tests"]) for group in report["leaks"][f"{stem}_groups"]] == [
        [("many", 900), ("few", 1)],
        [("few", 100)],
        [(None, 1)],
    ]


def test_every_leaked_process_is_counted_under_its_test(user):
    _, report = user.run_reported(
        *["--blame", "--settle-ms", 0],
        sh="for i in $(seq 110); do NSRUN_TEST=many setsid -f sleep 300; done;"
        "NSRUN_TEST=last setsid -f sleep 300",
    )
    assert len(report["leaks"]["processes"]) == 100
    counts = [(row["test"], row["count"]) for row in report["leaks"]["process_tests"]]
    assert counts == [("many", 110), ("last", 1)]


def test_leaks_and_their_origins_outlive_the_authority(user):
    options = "--blame", "--settle-ms", 0, "--report", user.dir / "report.json"
    script = "\n".join(line for line in LEAK_EVERYWHERE.splitlines() if "denied" not in line)
    with held_at(user, "authority reap-end", *options, sh=script) as process:
        os.kill(children_of(process.pid)[0], signal.SIGKILL)
    assert user.finish(process).code == 78
    leaks = user.report()["leaks"]
    (file,), (daemon,) = leaks["files"], leaks["processes"]
    assert (file["origin"]["test"], daemon["origin"]["test"]) == ("test_file", "test_process")
    assert "test_outside" in [row["test"] for row in leaks["outside_tests"]]
