"""--blame: files that were there before the run, and that it has modified or deleted."""

import os
import subprocess

import pytest
from blaming import blamed, by_outside_path, named_test, python
from harness import Mode

ENFORCE = "--outside-gate=enforce"


def changes(report):
    leaks = report["leaks"]["changed"]
    assert report["leaks"]["changed_count"] == len(leaks)
    return {leak["name"]: (leak["how"], named_test(leak)) for leak in leaks}


def gate(box, script, *options, **start):
    """The status of a shell script under the gate, and the names of all that it left or changed."""
    result, report = box.run_reported(ENFORCE, *options, cmd=["sh", "-ec", script], **start)
    assert report["blame"]["complete"], result.err
    leaks = report["leaks"]["outside"] + report["leaks"]["changed"]
    return result.code, sorted(leak["name"] for leak in leaks)


def shell(box, script):
    names = {
        f"GIT_{who}_{what}": "a" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
    }
    result = box.call("sh", "-ec", script, env=names)
    assert result.code == 0, result.err


@pytest.fixture
def checkout(user):
    shell(
        user,
        """git init -q; mkdir data; echo old >data/fixture; echo old >forced.o
        printf '*.o\\n/build/\\n' >.gitignore; git add -f .; git commit -qm first""",
    )
    return user


def test_each_way_to_change_a_file_is_listed_with_its_test(box):
    ways = "written appended truncated replaced touched linked retyped removed moved opened"
    shell(box, f"for name in {ways}; do echo old >$name; done; mkdir -p tree/in; touch tree/in/x")
    script = """
        import shutil
        os.chdir(WORK)
        test("write"); Path("written").write_text("other")
        test("append"); open("appended", "a").write("more")
        test("truncate"); os.truncate("truncated", 1)
        test("replace"); touch("new"); os.rename("new", "replaced")
        test("touch"); os.utime("touched", (1, 1))
        test("link"); os.link("linked", "twin"); touch("twin"); os.remove("twin")
        test("retype"); os.remove("retyped"); os.mkdir("retyped")
        test("remove"); os.remove("removed"); shutil.rmtree("tree")
        test("move"); os.rename("moved", "elsewhere")
        test("open"); open("opened", "r+").close(); open("written", "r+").close()
    """
    result, report = box.run_reported(ENFORCE, cmd=python(script))
    assert changes(report) == {
        "./written": ("modified", "write"),
        "./appended": ("modified", "append"),
        "./truncated": ("modified", "truncate"),
        "./replaced": ("modified", "replace"),
        "./touched": ("modified", "touch"),
        "./linked": ("modified", "link"),
        "./retyped": ("modified", "retype"),
        "./removed": ("deleted", "remove"),
        "./tree": ("deleted", "remove"),
        "./moved": ("deleted", "move"),
    }
    assert by_outside_path(box, report) == {"work/elsewhere": "move"}
    assert report["leaks"]["changed"][0]["path"] == str(box.work / "appended")
    assert result.code == 65 and "./appended" in result.err and "append" in result.err
    assert (box.work / "written").read_text() == "other"


@pytest.mark.parametrize(
    "options, code, count",
    [
        ([], 0, None),
        (["--blame"], 0, 1),
        ([ENFORCE], 65, 1),
        (["--blame", "--outside-gate=off"], 0, None),
        ([ENFORCE, "--allow=~/.rc"], 0, 0),
    ],
)
def test_the_gate(user, options, code, count):
    user.write(user.dir / ".rc", "old")
    result, report = user.run_reported(*options, sh="echo >~/.rc")
    assert (result.code, report["leaks"]["changed_count"]) == (code, count)


@pytest.mark.parametrize(
    "script, name",
    [
        ("echo x >~/.rc", "~/.rc"),
        ("ln -sfn x ~/link", "~/link"),
        ("echo new >data/fixture", "./data/fixture"),
        ("echo new >forced.o", "./forced.o"),
        ("cp -p .gitignore data/fixture", "./data/fixture"),
        ("rm data/fixture; cp -p .gitignore data/fixture", "./data/fixture"),
        ("cp -p .gitignore copy; mv copy data/fixture", "./data/fixture"),
    ],
)
def test_a_retry_stays_red(checkout, script, name):
    assert [gate(checkout, script) for _ in "12"] == [(65, [name])] * 2


def test_what_is_put_back_is_no_change(checkout):
    shell(
        checkout, "mkdir ~/d; echo old >~/d/a; echo old >~/b; echo old >~/c; echo '#' >>.gitignore"
    )
    shell(checkout, "echo edited >forced.o")
    script = """
        echo new >data/fixture; rm -r data; mkdir data; echo old >data/fixture
        mv .gitignore aside; mv aside .gitignore; : >>forced.o
        cd; mv d d.bak; cp -a d.bak d; rm -r d.bak
        cp -p b $TMPDIR; echo new >b; mv $TMPDIR/b b
        mv c aside; echo new >c; mv aside c
    """
    assert gate(checkout, script) == (0, [])


def test_a_directory_that_is_swapped_in_is_compared_with_the_old_one(user):
    shell(user, "mkdir out; touch out/same out/other out/lost")
    script = """
        mkdir stage; cp -p out/same stage; echo >stage/other; touch stage/new
        rm -r out; mv stage out
    """
    assert gate(user, script) == (65, ["./out/lost", "./out/new", "./out/other"])


def test_a_new_directory_with_the_inode_of_a_deleted_one_hides_nothing(user):
    shell(user, "mkdir old; touch old/a")
    script = "rm -r old; mkdir new; touch new/a; mkdir old"
    assert gate(user, script) == (65, ["./new", "./old/a"])
    script = "rm -r new; mkdir other; touch other/b; rm -r other; mkdir new"
    assert gate(user, script) == (65, ["./new/a"])


def test_on_overlayfs_as_in_a_container(boxes):
    box = boxes(Mode("root"))
    suite = "sleep 0.02; rm -r gone again; mkdir again; chmod 600 file; echo >>file"
    script = """
        mount -t tmpfs layers layers; cd layers; mkdir -p lower/gone lower/again upper work merged
        touch lower/gone/a lower/again/a lower/file
        mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work overlay merged
        cd merged; exec "$@"
    """
    box.mkdir("layers")
    command = box.command(ENFORCE, "--report", box.dir / "report.json", sh=suite)
    result = box.call("unshare", "--mount", "sh", "-ec", script, "sh", *command)
    assert result.code == 65 and box.report()["leaks"]["outside"] == [], result.err
    assert set(changes(box.report())) == {"./gone", "./again/a", "./file"}


def test_an_edited_file_that_is_moved_aside_and_back_is_no_change(checkout):
    shell(checkout, "echo edited >data/fixture")
    script = "cd data; mv fixture aside; echo new >fixture; echo more >>fixture; mv aside fixture"
    assert gate(checkout, script) == (0, [])


def test_a_write_through_a_descriptor_that_was_opened_for_reading(checkout):
    assert gate(checkout, "echo new 5<data/fixture >/dev/fd/5") == (65, ["./data/fixture"])


def test_a_reporter_may_add_to_the_summary_of_its_job(user):
    env = {"GITHUB_STEP_SUMMARY": user.write(user.dir / "summary", "")}
    assert gate(user, "echo passed >>$GITHUB_STEP_SUMMARY", env=env) == (0, [])


def test_what_is_no_change(checkout):
    shell(checkout, "mkdir -p build/deep objects ~/.cache")
    shell(checkout, "touch build/deep/a objects/a.o b.o ~/.cache/a log junit")
    script = """
        rm -r build objects ~/.cache/a; echo >b.o; echo >junit
        echo >/dev/null; echo >/dev/stdout; echo >>log; echo x >/proc/self/comm
        touch data/fixture; ls -i .git/index >$TMPDIR/index; git status
        ls -i .git/index | cmp -s - $TMPDIR/index && exit 9; rm $TMPDIR/index
    """
    with open(checkout.work / "log", "w") as log:
        assert gate(checkout, script, "--junit=junit", stdout=log) == (0, [])


def test_without_presets_git_still_judges_what_it_tracks(checkout):
    shell(checkout, "touch b.o")
    script = "echo >b.o; echo old >data/fixture"
    assert gate(checkout, script, "--no-presets") == (65, ["./b.o"])


def test_many_tracked_files(checkout):
    shell(checkout, "cd data; creator many 250; git add .")
    script = "cd data; creator many 250; touch f0*; echo >f0000007"
    assert gate(checkout, script) == (65, ["./data/f0000007"])


def test_a_directory_that_has_become_a_link(checkout):
    assert gate(checkout, "rm -r data; ln -s . data") == (65, ["./data", "./data/fixture"])


def test_what_a_stranger_makes_may_be_removed(user):
    script = "tell('ready'); input(); os.remove(WORK / 'theirs')"
    process = user.start(ENFORCE, cmd=python(script), stdin=subprocess.PIPE)
    assert process.stdout.readline() == b"ready\n"
    shell(user, "sleep 0.02; touch theirs")
    assert user.finish(process, b"\n").code == 0


def test_git_runs_no_filter(checkout):
    shell(checkout, "echo 'forced.o filter=x' >.gitattributes")
    script = """
        git config filter.x.clean 'touch ~/ran; cat'; echo new >forced.o; echo new >data/fixture
    """
    assert gate(checkout, script, "--allow=*.o")[1] == ["./.git/config", "./data/fixture"]
    assert not (checkout.dir / "ran").exists()
    shell(checkout, "git status; test -e ~/ran")


def test_a_submodule_is_judged_by_its_own_rules(checkout):
    shell(
        checkout,
        """for name in sub build/dependency; do (
            git init -q $name; cd $name; echo '*.log' >.gitignore; echo old | tee a >b
            git add .; git commit -qm first
        ) done; git submodule -q add ./sub sub; git submodule -q absorbgitdirs""",
    )
    script = """
        for name in sub build/dependency; do (
            cd $name; touch x.log x.o; echo old >a; echo new >b
        ) done
        touch x.log; git init -q made; echo '*' >made/.gitignore
    """
    assert gate(checkout, script)[1] == ["./made", "./sub/b", "./sub/x.o", "./x.log"]


def test_the_users_git_and_settings_are_used(checkout):
    checkout.write(checkout.dir / "ignored", "*.mine\n")
    settings = checkout.write(checkout.dir / "settings", "[core]\nexcludesFile = ~/ignored\n")
    checkout.mkdir(checkout.dir / "bin")
    wrapper = '#!/bin/sh\ntouch ~/ran\nexec "$REAL_GIT" "$@"\n'
    checkout.write(checkout.dir / "bin/git", wrapper, 0o755)
    env = {
        "GIT_CONFIG_GLOBAL": settings,
        "GIT_DIR": "/nowhere",
        "REAL_GIT": "/usr/bin/git",
        "PATH": f"{checkout.dir}/bin:{checkout.env['PATH']}",
    }
    assert gate(checkout, "touch a.mine", env=env) == (0, [])
    (checkout.dir / "ran").unlink()

    script = "sleep 0.02; echo >>~/bin/git; touch b.mine"
    assert gate(checkout, script, env=env) == (65, ["~/bin/git"])
    assert not (checkout.dir / "ran").exists()


@pytest.mark.parametrize(
    "rules, leaks",
    [
        ("*", ["./a", "./a.o", "~/b.o"]),
        ("*\n!*/", ["./a", "./a.o", "~/b.o"]),
        ("/work/\n*.o", ["./a", "./a.o"]),
        ("*.o", ["./a"]),
    ],
)
def test_a_repository_in_home_hides_nothing_by_ignoring_everything(user, rules, leaks):
    shell(user, "git init -q ~")
    user.write(user.dir / ".gitignore", rules)
    assert gate(user, "touch a a.o ~/b.o") == (65, leaks)


def test_patterns_hold_through_links(user):
    shell(
        user,
        "cd; mkdir disk1 disk2 disk3; touch disk2/old; ln -s disk1 .cache; ln -s disk2 data; "
        "ln -s disk3 .config",
    )
    script = "cd; mkdir .cache/pip; rm data/old; mkdir -p .config/go/telemetry; touch .config/x"
    assert gate(user, script, "--allow=~/data") == (65, ["~/disk3/x"])


def test_a_link_that_the_suite_makes_excuses_nothing(user):
    assert gate(user, "sleep 0.02; ln -s . ~/.cache; touch ~/a") == (65, ["~/a"])


def test_message_queues(user):
    name = f"/{user.suite}"
    prelude = f"""
        libc = ctypes.CDLL(None); test("a")
        def make(suffix):
            assert libc.mq_open(b"{name}" + suffix, os.O_CREAT | os.O_RDWR, 0o600, None) >= 0
        def remove(suffix):
            assert libc.mq_unlink(b"{name}" + suffix) == 0
        """
    try:
        report = blamed(user, prelude + "make(b''); make(b'-gone'); remove(b'-gone')")
    finally:
        second = blamed(user, prelude + "remove(b'')")
    (leak,) = report["leaks"]["outside"]
    assert (leak["path"], leak["type"]) == (f"/dev/mqueue{name}", "message-queue")
    assert named_test(leak) == "a"
    assert changes(second) == {f"/dev/mqueue{name}": ("deleted", "a")}


SHARED = {
    "another": ("test('b'); touch('app/b')", "b"),
    "several": ("test('c'); touch('app/1'); test('b'); os.makedirs('app/2/deep')", "b"),
    "the-maker-too": ("touch('app/a'); test('0'); touch('app/0')", "a"),
    "empty": ("test('b'); touch('app/b'); os.remove('app/b')", "a"),
    "by-no-test": ("test(''); touch('app/b')", "a"),
}


@pytest.mark.parametrize("case", SHARED)
def test_a_directory_is_blamed_on_who_made_what_is_in_it(user, case):
    statements, culprit = SHARED[case]
    script = f"""
        for place in TMP, WORK:
            os.chdir(place); test("a"); os.makedirs("app/tidy"); os.rmdir("app/tidy")
            {statements}
    """
    leaks = blamed(user, script)["leaks"]
    assert [named_test(leak) for leak in leaks["files"] + leaks["outside"]] == [culprit] * 2


def test_nothing_is_touched(user):
    path = user.write("file", "old")
    assert gate(user, "echo new >file; touch -d @5 file; chmod 0 file") == (65, ["./file"])
    assert (os.stat(path).st_mtime, os.stat(path).st_mode & 0o777) == (5, 0)
