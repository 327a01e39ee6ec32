"""Files that version 0.2.0 wrote open whole, and its known debt becomes ceilings."""

import json

import pytest
from harness import CHECKOUT
from histories import CONFIG, debt, findings, nsrun, read, review, statuses
from test_samples import HISTORY, NOTHING_SKIPPED, shape

SAMPLES = CHECKOUT / "tests/samples/0.2.0"


@pytest.fixture
def shop(user):
    user.mkdir(".git")
    for name in HISTORY, "report.json", "run-tests":
        user.write(name, (SAMPLES / name).read_bytes(), mode=0o755)
    user.write(CONFIG, (SAMPLES / "nsrun.conf").read_bytes())
    return user


def run(box, *options, **env):
    (box.dir / ".shoprc").unlink(missing_ok=True)
    return box.call("nsrun", "--suite", "unit", *options, "./run-tests", env=env).code


def test_the_report_keeps_its_groups_and_origins(shop):
    arguments = "--no-config", "report.json"
    assert review(shop, *arguments)["skipped"] == NOTHING_SKIPPED
    assert {
        pattern: (found["count"], [test["test"] for test in found["tests"]])
        for kind in ("files", "processes", "outside")
        for pattern, found in findings(shop, *arguments, kind=kind).items()
    } == {
        "job-*": (105, ["test_queue"]),
        "upload-*.png": (2, []),
        "sleep": (1, ["test_serve"]),
        "~/.shoprc": (1, ["test_login"]),
    }


def test_a_report_of_today_has_all_its_keys(shop):
    shop.write(CONFIG, read(shop, CONFIG).split("allow = job")[0])
    assert run(shop, "--report", "new.json") == 65
    old, new = (json.loads(read(shop, name)) for name in ("report.json", "new.json"))
    assert shape(old) - shape(new) == set()


def test_old_debt_allows_any_number_and_review_says_so(shop):
    whole = review(shop, HISTORY)
    assert (whole["skipped"], whole["suites"][0]["runs"]) == (NOTHING_SKIPPED, 3)
    assert set(statuses(shop, HISTORY).values()) == {"allowed"}
    assert "4 lines of known debt in the old form" in nsrun(shop, "review", "--check").out
    assert run(shop, MORE=1) == 0


@pytest.mark.parametrize("history_is_kept", [True, False])
@pytest.mark.parametrize("flag", ["--all", "--prune"])
def test_the_next_edit_turns_it_into_ceilings(shop, flag, history_is_kept):
    settings = read(shop, CONFIG).split("allow = job")[0]
    if not history_is_kept:
        shop.write(HISTORY, "")
        assert run(shop) == 0

    nsrun(shop, "allow", flag)
    assert debt(shop) == [
        "debt = 105 job-*",
        "debt = 2 upload-*.png",
        "debt = 1 ~/.shoprc",
        "debt-process = 1 sleep",
    ]
    assert read(shop, CONFIG).startswith(settings) and "known debt" not in read(shop, CONFIG)
    assert "job-*  ; test_queue\n" in read(shop, CONFIG)
    assert "unchanged" in nsrun(shop, "allow", "--prune").err
    assert (run(shop), run(shop, MORE=1)) == (0, 65)
