"""Known debt is a ceiling: unchanged code passes in any order or split, and one more leak fails."""

import json
import re
import shlex

import pytest
from histories import CONFIG, HISTORY, debt, nsrun, read, report, review, statuses, write_history

# Each argument is a test, which leaves what the file of its name says.
RUNNER = 'for test; do NSRUN_TEST=$test sh "$test"; done\n'
UPLOAD = 'touch "$TMPDIR/upload-$(date +%s%N)"\n'
LEAKS = {
    "file": UPLOAD,
    "process": "sleep 60 >/dev/null 2>&1 & until grep -q sleep /proc/$!/comm; do :; done\n",
    "outside": "touch out-$$-1234567\n",
}
SETTINGS = f"[defaults]\nhistory = {HISTORY}\nsettle-ms = 0\nprocess-gate = enforce\n"


@pytest.fixture
def shop(user):
    user.write(CONFIG, SETTINGS)
    user.write("run", RUNNER)
    return user


def run(box, *tests, options=("--blame",)):
    return box.run(*options, cmd=["sh", "run", *tests])


def status(box, *tests, **how):
    return run(box, *tests, **how).code


@pytest.mark.parametrize("kind", LEAKS)
def test_one_more_fails_and_so_does_one_from_another_test(shop, kind):
    shop.write(CONFIG, SETTINGS + "outside-gate = enforce\n")
    for test in "old", "new":
        shop.write(test, LEAKS[kind])
    assert status(shop, "old") == 65
    nsrun(shop, "allow", "--all")
    assert [re.sub("= 1 .* from", "from", line) for line in debt(shop)] == [
        "debt-process from old" if kind == "process" else "debt from old"
    ]
    assert run(shop, "old") == (0, "", "")
    nsrun(shop, "review", "--check")

    both = run(shop, "new", "old")
    new, known = both.err.split("known debt, which fails no run: 1 ")
    assert both.code == 65 and re.search(r"\bnew\b", new) and not re.search(r"\bold\b", new)
    assert "--allow" not in both.err
    assert status(shop, "new") == 65
    assert "in new" in nsrun(shop, "review", "--check", code=1).out

    shop.write("old", LEAKS[kind] + "sh new\n")
    assert status(shop, "old") == 65


def test_debt_from_a_fresh_home_does_not_cover_all_of_its_config_directory(shop):
    shop.write(CONFIG, SETTINGS + "outside-gate = enforce\n")
    shop.write("old", "mkdir -p ~/.config/app; echo >~/.config/app/rc")
    shop.write("new", "echo >~/.config/other")
    assert status(shop, "old") == 65
    nsrun(shop, "allow", "--all")
    assert debt(shop) == ["debt = 1 ~/.config/app from old"]
    assert [status(shop, "old"), status(shop, "old", "new")] == [0, 65]


def test_without_blame_the_count_alone_decides(shop):
    shop.write(CONFIG, SETTINGS + "debt = 1 upload-* from old\ndebt = 1 upload-* from gone\n")
    shop.write("new", UPLOAD)
    assert status(shop, "new", "new", options=()) == 0
    result = run(shop, "new", "new", "new", options=())
    assert result.code == 65 and "1 unregistered" in result.err
    assert "more than the known debt for upload-*, which covers 2 others" in result.err

    shop.write(CONFIG, read(shop, CONFIG) + "allow = upload-*\n")
    assert status(shop, "new", "new", "new", options=()) == 0


def test_the_report_has_what_is_known_apart_from_what_is_new(shop):
    shop.write(CONFIG, SETTINGS + f"[suite {shop.suite}]\ndebt = 150 job-* from many\n")
    shop.write("many", "cd $TMPDIR; seq -f job-%g 1000 1150 | xargs touch")
    assert status(shop, "many") == 65
    found = json.loads(read(shop, HISTORY))
    assert (found["leaks"]["file_count"], found["debt"]["known"]["file_count"]) == (1, 150)
    (group,) = found["debt"]["known"]["file_groups"]
    assert [(source["test"], source["count"]) for source in group["sources"]] == [("many", 150)]

    assert "(was 150)" in nsrun(shop, "allow", "--all").err
    assert debt(shop) == ["debt = 151 job-* from many"]


def test_a_leak_whose_test_varies_is_tied_to_no_test(shop):
    for test in "a", "b", "c":
        shop.write(test, 'mkdir -p "$TMPDIR/cache"')
    assert status(shop, "a", "b", "c") == 65
    nsrun(shop, "allow", "--all")
    assert debt(shop) == ["debt = 1 cache from a"]

    assert status(shop, "b", "c", "a") == 65
    nsrun(shop, "allow", "--all")
    assert debt(shop) == ["debt = 1 cache"]
    assert [status(shop, "c") for _ in range(3)] == [0, 0, 0]
    nsrun(shop, "allow", "--prune")
    assert debt(shop) == ["debt = 1 cache"]


@pytest.mark.parametrize("history_is_kept", [True, False])
@pytest.mark.parametrize("options", [["--blame"], []], ids=["blame", "plain"])
def test_prune_follows_shards_that_are_split_anew(shop, options, history_is_kept):
    def pipeline(*shards):
        return {status(shop, *shard, options=options) for shard in shards}

    for test in "abcd":
        shop.write(test, UPLOAD * (2 if test == "a" else 1))
    assert pipeline("ab", "cd") == {65}
    nsrun(shop, "allow", "--all")
    recorded = debt(shop)
    assert pipeline("abcd") == {0}

    shop.write("a", UPLOAD)
    shop.write("c", "")
    if not history_is_kept:
        write_history(shop)
    assert pipeline("b") == {0}
    nsrun(shop, "allow", "--prune")
    assert debt(shop) == recorded

    assert pipeline("ac", "bd", "a", "bcd", "da", "cb") == {0}
    nsrun(shop, "allow", "--prune")
    tied = [f"debt = 1 upload-* from {test}" for test in "abd"]
    assert debt(shop) == (tied if options else ["debt = 3 upload-*"])
    assert pipeline("dcba") == {0}
    shop.write("c", UPLOAD)
    assert pipeline("dcba") == {65}


def test_runs_without_blame_lower_the_count_and_drop_the_tests(shop):
    for test in "a", "b":
        shop.write(test, UPLOAD)
    run(shop, "a", "b")
    nsrun(shop, "allow", "--all")
    for fixed, left in ("none", debt(shop)), ("a", ["debt = 1 upload-*"]), ("b", []):
        shop.write(fixed, "")
        assert [status(shop, "a", "b", options=()) for _ in range(3)] == [0, 0, 0]
        nsrun(shop, "allow", "--prune")
        assert debt(shop) == left
    assert "debt" not in read(shop, CONFIG)


@pytest.mark.parametrize(
    "suite",
    [
        "echo $$ >~/.shop",
        "mkdir -p ~/.shop",
        "mkdir -p ~/.shop; echo $$ | tee ~/.shop/$$ >~/.shop/b",
    ],
    ids=["rewritten", "untouched", "filled"],
)
def test_what_an_earlier_run_left_is_neither_new_nor_paid(shop, suite):
    def clean_up():
        shop.call("rm", "-rf", shop.dir / ".shop")

    shop.write(CONFIG, SETTINGS + "outside-gate = enforce\n")
    shop.write("a", suite)
    for _ in range(4):
        run(shop, "a")
    nsrun(shop, "review", "--check", code=1)
    nsrun(shop, "allow", "--all")
    assert debt(shop) == ["debt = 1 ~/.shop from a"]

    assert [status(shop, "a") for _ in range(3)] == [0, 0, 0]
    clean_up()
    nsrun(shop, "allow", "--prune")
    assert status(shop, "a") == 0

    clean_up()
    shop.write("a", "")
    assert [status(shop, "a") for _ in range(3)] == [0, 0, 0]
    nsrun(shop, "allow", "--prune")
    assert debt(shop) == []


def test_a_name_that_two_runs_show_to_vary_is_not_kept_as_it_is(shop):
    def leave(name):
        shop.write("a", f'touch "$TMPDIR/{name}"')
        return status(shop, "a")

    for name, recorded in ("upload-dvacynov", "upload-dvacynov"), ("upload-olobg_fp", "upload-*"):
        assert leave(name) == 65
        nsrun(shop, "allow", "--all")
        assert debt(shop) == [f"debt = 1 {recorded} from a"]
    assert leave("upload-anything") == 0


@pytest.mark.parametrize("name", ["a8Kq2x", "tmpk3j_x9ab", "tmp.Xq3Z9k7hBv"])
def test_no_advice_allows_a_pattern_without_a_word_of_its_own(user, name):
    result = user.run("--history", HISTORY, sh=f"touch $TMPDIR/{name}")
    assert result.code == 65 and "--allow" not in result.err
    assert "nsrun allow --suite" not in nsrun(user, "review", HISTORY).out


def test_with_one_nsrun_for_each_test_debt_belongs_to_its_program(shop):
    def program_status(name, text):
        shop.write(name, "#!/bin/sh\n" + text, mode=0o755)
        return shop.run(cmd=[f"./{name}"]).code

    assert [program_status("old", UPLOAD * 2), program_status("clean", "")] == [65, 0]
    nsrun(shop, "allow", "--all")
    assert debt(shop) == ["debt = 2 upload-* under old"]
    assert [program_status("old", UPLOAD) for _ in range(3)] == [0, 0, 0]
    nsrun(shop, "allow", "--prune")
    assert debt(shop) == ["debt = 1 upload-* under old"]
    nsrun(shop, "review", "--check")
    assert program_status("clean", UPLOAD) == 65
    nsrun(shop, "review", "--check", code=1)


def test_a_rare_pattern_after_many_leaks_outside_is_recorded(shop):
    shop.write(CONFIG, SETTINGS + "outside-gate = enforce\n")
    shop.write("a", "seq -f job-%g 1000 1149 | xargs touch; touch zip")
    assert status(shop, "a") == 65
    nsrun(shop, "allow", "--all")
    assert debt(shop) == ["debt = 150 ./job-* from a", "debt = 1 ./zip from a"]


def test_debt_for_a_changed_file_is_paid_though_the_file_stays(shop):
    shop.write(CONFIG, SETTINGS + "outside-gate = enforce\n")
    shop.write("fixture", "old")
    shop.write("a", "rm -f fixture")
    assert status(shop, "a") == 65
    nsrun(shop, "allow", "--all")

    for suite, left in ("rm -f fixture", ["debt-changed = 1 ./fixture from a"]), ("", []):
        shop.write("a", suite)
        assert [status(shop, "a") for _ in range(3)] == [0, 0, 0]
        nsrun(shop, "allow", "--prune")
        assert debt(shop) == left
        shop.write("fixture", "old")


def made_by(*origins, minute=1, command=("pytest",)):
    """A run in which each (test, pid, line, phase) left a file."""
    record = json.loads(
        report(minute, *(f"job-{minute}{i:04}" for i in range(len(origins))), command=command)
    )
    for file, (test, pid, line, phase) in zip(record["leaks"]["files"], origins):
        stack = [{"file": "conftest.py", "line": line, "function": "f"}]
        file["origin"] = {"test": test, "pid": pid, "phase": phase, "stack": stack}
    return json.dumps(record) + "\n"


@pytest.mark.parametrize(
    "runs, line",
    [
        ([[("a", 1, 5, "shared-setup"), ("b", 2, 5, "shared-setup")]], "1 job-* in shared code"),
        ([[(None, 1, 5, "import"), (None, 1, 6, "import")]], "2 job-* in shared code"),
        ([[(None, 1, 5, None), (None, 2, 5, None)]], "1 job-* per worker"),
        ([[(None, 1, 5, None), (None, 2, 5, None), (None, 2, 5, None)]], "3 job-*"),
        ([[("a", 1, 5, None)], [("b", 1, 5, None)]], "1 job-* per worker"),
        ([[("a", 1, 5, None)], [("a", 1, 5, None), ("b", 2, 5, None)]], "1 job-* per worker"),
    ],
)
def test_code_that_runs_for_many_tests_is_counted_once(user, runs, line):
    lines = [
        made_by(*origins, minute=minute, command=["pytest", "-n", str(len(origins))])
        for minute, origins in enumerate(runs, 1)
    ]
    write_history(user, *lines)
    nsrun(user, "allow", "--all", HISTORY)
    assert debt(user) == [f"debt = {line}"]
    assert statuses(user) == {"job-*": "allowed"}


def test_shared_code_is_no_test_that_leaks(user):
    write_history(user, made_by(("a", 1, 5, "shared-setup"), ("b", 1, 6, None)))
    assert review(user)["suites"][0]["tests"] == [{"test": "b", "count": 1}]
    assert "in a shared fixture" in nsrun(user, "review", HISTORY).out


@pytest.mark.parametrize(
    "first, second, count",
    [
        ("-q a.py b.py", "-q c.py", 2),
        ("--shard=1/2", "--shard=2/2", 2),
        ("--splits 2 --group 1", "--splits 2 --group 2", 2),
        ("-k slow", "-k 'not slow'", 2),
        ("a.py b.py", "b.py", 1),
        ("-n 2", "-n 4", 1),
        ("--junitxml one.xml", "--junitxml two.xml", 1),
        ("", "a.py", 1),
        ("a.py", "-x b.py", 1),
    ],
)
def test_only_shards_add_up(user, first, second, count):
    commands = [["pytest", *shlex.split(arguments)] for arguments in (first, second)]
    write_history(user, *(report(n, f"job-{n}", command=commands[n]) for n in (0, 1)))
    assert "plain counts" in nsrun(user, "allow", "--all", HISTORY).err
    assert debt(user) == [f"debt = {count} job-*"]


WORKERS = {
    "conftest.py": """
import pytest, tempfile
tempfile.mkdtemp()
@pytest.fixture(scope="session", autouse=True)
def server(): tempfile.mkdtemp()
""",
    "test_a.py": "import tempfile\ndef test_old(): tempfile.mkdtemp()\ndef test_clean(): pass\n",
}


@pytest.mark.slow
def test_a_leak_in_each_worker_passes_with_more_workers(shop):
    def pytest_status(*arguments, blame=()):
        return shop.run(*blame, cmd=["pytest", "-p", "no:cacheprovider", *arguments]).code

    for name, text in WORKERS.items():
        shop.write(name, text)
    assert pytest_status(blame=["--blame"]) == 65
    nsrun(shop, "allow", "--all")
    assert debt(shop) == [
        "debt = 2 tmp???????? in shared code",
        "debt = 1 tmp???????? from test_a.py::test_old",
    ]
    assert pytest_status("-n", "3") == 0
    shop.write("test_b.py", "import tempfile\ndef test_new(): tempfile.mkdtemp()\n")
    assert pytest_status("test_b.py") == 65


def test_new_lines_go_where_they_sort_and_a_merge_that_doubles_one_is_mended(user):
    ours = "[suite unit]\ndebt = 1 alpha\ndebt = 2 omega  ; ours\ndebt = 1 omega\ntimeout = 1m\n"
    user.write(CONFIG, ours)
    write_history(user, report(1, "alpha", "middle", "omega", "zulu"))
    nsrun(user, "allow", "--all", HISTORY)
    assert read(user, CONFIG).splitlines()[1:6] == [
        "debt = 1 alpha",
        "debt = 1 middle",
        "debt = 2 omega  ; ours",
        "debt = 1 zulu",
        "timeout = 1m",
    ]
    omega = review(user)["suites"][0]["allow"][2]
    assert (omega["pattern"], omega["ceiling"], omega["needed"]) == ("omega", 2, 1)


@pytest.mark.parametrize("value", ["upload-*", "0 upload-*", "2", "2x upload-*", "1 a/../b"])
def test_a_bad_line_of_debt_stops_the_run_with_its_number(user, value):
    user.write(CONFIG, f"[defaults]\ndebt = {value}\n")
    result = user.run(sh="touch ran")
    assert result.code == 64 and ".nsrun.conf:2: bad value" in result.err
    assert not (user.work / "ran").exists()
