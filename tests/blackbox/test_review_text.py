"""What review shows to people: a table of the suites, then the worst findings, then what to do."""

import json
import re

import pytest
from histories import CONFIG, HISTORY, nsrun, report, write_history


def blamed(minute, *names, test, suite):
    record = json.loads(report(minute, *names, suite=suite))
    for file in record["leaks"]["files"]:
        stack = [{"file": "tests/util.py", "line": 12, "function": "spool"}]
        file["origin"] = {"test": test, "pid": 7, "stack": stack}
    return json.dumps(record) + "\n"


@pytest.fixture
def shop(user):
    user.write(CONFIG, "[suite web]\ndebt = 9 job-* from test_queue\n")
    lines = [report(9, suite="docs")]
    for minute in range(1, 6):
        uploads = [f"upload-{minute}{n}" for n in range(3)]
        lines.append(blamed(minute, "lock", *uploads, test="test_a|b `c`", suite="unit"))
        lines.append(blamed(minute, "job-1", "job-2", test="test_queue", suite="web"))
    write_history(user, *lines)
    return user


def test_it_opens_with_the_suites_and_fits_a_screen(shop):
    text = nsrun(shop, "review", HISTORY).out
    lines = text.splitlines()
    assert [line.split()[:5] for line in lines[:4]] == [
        ["state", "suite", "runs", "open", "debt"],
        ["clean", "docs", "1", "0", "0"],
        ["open", "unit", "5", "2", "0"],
        ["debt", "web", "5", "0", "9"],
    ]
    assert re.findall(r"^  (open|debt) +(\S+): (\d+)", text, re.M) == [
        ("open", "upload-*", "15"),
        ("open", "lock", "5"),
        ("debt", "job-*", "10"),
    ]
    assert text.count("at tests/util.py:12\n") == 3
    assert "the latest runs need only 2" in text
    commands = [line.split()[1:3] for line in lines if line.startswith("  nsrun ")]
    assert sorted(map(" ".join, commands)) == [
        "allow --all",
        "allow --prune",
        "allow --suite",
        "decline --suite",
    ]
    assert len(lines) < 36


def test_markdown_has_all_shards_and_keeps_names_as_text(shop):
    text = nsrun(shop, "review", "--markdown", "--check", HISTORY, code=1).out
    new, known = text.split("#### Known debt")
    assert "### nsrun: 2 open findings" in new and "| `web` | debt | 5 | 0 | 9 |" in new
    (row,) = [line for line in new.splitlines() if "upload-*" in line]
    assert "15" in row and "`tests/util.py:12`" in row and "test_a\\|b" in row
    assert "job-*" in known and "job-*" not in new
    assert "not both" in nsrun(shop, "review", "--markdown", "--json", HISTORY, code=64).err
