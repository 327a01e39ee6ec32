"""The recipes of docs/ci.md, taken from that page and run with the real tools."""

import os
import pwd
import re
import shlex
import signal
import tarfile
from pathlib import Path

import pytest
from harness import CHECKOUT, Mode, cgroup_mount, is_alive, read_or_empty, until
from histories import findings, read

TOOLS = Path("/opt/nsrun-test-tools/conda/bin")


def blocks(heading):
    """The code blocks between that heading and the next."""
    page = (CHECKOUT / "docs/ci.md").read_text()
    section = re.split(r"^##+ ", page.split(f"# {heading}\n")[1], flags=re.MULTILINE)[0]
    return re.findall(r"^```\w+\n(.*?)^```", section, re.MULTILINE | re.DOTALL)


def shell(box, script, code=0, **spawn):
    result = box.finish(box.spawn("sh", "-ec", script, **spawn), patience=600)
    assert result.code == code, result.out + result.err
    return result


def write_files(box, files):
    for path, content in files.items():
        for parent in reversed(Path(path).parents):
            if not (box.work / parent).exists():
                box.mkdir(parent)
        box.write(path, content)


LITTERING_TEST = """
import os, tempfile
def test_litter():
    os.chdir(tempfile.gettempdir())
    os.symlink("/etc/passwd", "link")
    for name in ".hidden", "a:b":
        open(name, "w").close()
"""


def test_the_github_steps_upload_what_was_kept_as_it_is(user):
    (workflow,) = blocks("GitHub Actions")
    run, archive = (re.search(f"run: ({start} .*)", workflow)[1] for start in ("exec", "tar"))
    uploaded = user.work / re.search(r"path: (\S+)", workflow)[1]
    shell(user, archive)

    user.write("test_a.py", LITTERING_TEST)
    shell(user, run, code=65)
    shell(user, archive)
    with tarfile.open(uploaded) as tar:
        members = {os.path.basename(member.name): member for member in tar}
    assert members.keys() >= {"report.json", ".hidden", "a:b"}
    assert members["link"].isfile() and members["link"].size == len(
        "symbolic link to /etc/passwd\n"
    )


def test_the_gitlab_script_gates_in_a_container(boxes):
    box = boxes(Mode("root"))
    (job,) = blocks("GitLab and Docker")
    box.write("test_a.py", LITTERING_TEST)
    shell(box, "restrict container -- " + re.search(r"- (nsrun .*)", job)[1], code=65)
    assert "<failure" in read(box, re.search(r"junit: (\S+)", job)[1])


@pytest.mark.parametrize("with_unset", [True, False])
def test_the_git_hook_keeps_a_suite_out_of_the_real_repository(user, with_unset):
    (hook,) = blocks("A git hook")
    user.write(user.dir / ".gitconfig", "[user]\nname = test\nemail = test@example.invalid\n")
    user.write(
        "Makefile",
        "check:\n\tcd $$TMPDIR && git init -q r && cd r && git commit --allow-empty -m stray\n"
        "\trm -rf $$TMPDIR/r && touch checked\n",
    )
    shell(user, "git init main; git init --bare remote; cp Makefile main; cd main; git add .")
    shell(user, "git -C main commit -m first; git -C main worktree add ../linked")
    user.write(
        "main/.git/hooks/pre-push", hook if with_unset else re.sub("unset.*", "", hook), 0o755
    )

    shell(user, "git -C linked push ../remote HEAD:refs/heads/b")
    assert (user.work / "linked/checked").exists()
    assert ("stray" in shell(user, "git -C main log --all --oneline").out) != with_unset


def per_test(box, runner, code):
    (frame,) = blocks("One nsrun per test")
    script = frame.replace("RUNNER", "{ " + runner + "}")
    return shell(box, script, code=code, env={"NSRUN_SETTLE_MS": 20})


def assert_gates(box, runner, file_maker, process_maker):
    """The suite passes, but leaves `spool` in one test and `sleep` in another."""
    shell(box, "git init")
    assert "2 open findings" in per_test(box, runner, code=1).err
    (file,) = findings(box, "nsrun.jsonl").values()
    (process,) = findings(box, "nsrun.jsonl", kind="processes").values()
    assert (file["pattern"], process["program"]) == ("spool", "sleep")
    assert [file_maker in command for command in file["commands"]] == [True]
    assert [process_maker in command for command in process["commands"]] == [True]

    shell(box, "nsrun allow --all nsrun.jsonl")
    assert "debt     spool" in per_test(box, runner, code=0).out


LEAKS = {"spools": "touch $TMPDIR/spool; exit 1", "lingers": "sleep 60 >/dev/null 2>&1 &"}


def test_meson(user):
    write_files(user, LEAKS)
    user.write(
        "meson.build",
        "project('p')\nsh = find_program('sh')\n"
        "test('a', sh, args: files('spools'), should_fail: true)\n"
        "test('b', sh, args: files('lingers'))\n",
    )
    shell(user, "meson setup build")
    assert_gates(user, *blocks("meson"), "spools", "lingers")


@pytest.mark.extended
@pytest.mark.parametrize("is_new", [True, False], ids=["conda-forge", "Debian"])
def test_ctest(user, is_new):
    write_files(user, LEAKS)
    user.write("t.c", "#include <unistd.h>\nint main(int n, char **a) { execvp(a[1], a + 1); }")
    user.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nenable_testing()\n"
        "add_executable(t t.c)\n"
        "add_test(NAME a COMMAND t sh ../spools)\n"
        "add_test(NAME b COMMAND t sh ../lingers)\n"
        "set_tests_properties(a PROPERTIES WILL_FAIL TRUE)\n",
    )
    (runner,) = blocks("CTest")
    if is_new:
        use_tool(user, "cmake")
    else:
        runner = runner.replace("TEST_LAUNCHER", "CROSSCOMPILING_EMULATOR")
    assert_gates(user, runner, "spools", "lingers")


def use_tool(box, name):
    if not (TOOLS / name).exists():
        pytest.skip(f"{name} from conda-forge is not in {TOOLS}")
    box.env["PATH"] = f"{TOOLS}:{box.env['PATH']}"


GO_TEST = 'package util\nimport ("testing"; "{}")\nfunc TestIt(t *testing.T) {{ {} }}\n'
GO_MODULE = "module example.invalid/m\ngo 1.19\n"
GO_SPOOLS = GO_TEST.format("os", 'os.Mkdir(os.TempDir()+"/spool", 0700)')


@pytest.mark.extended
def test_go_with_cached_results(user):
    write_files(
        user,
        {
            "go.mod": GO_MODULE,
            "a/util/a_test.go": GO_SPOOLS,
            "b/util/b_test.go": GO_TEST.format("os/exec", 'exec.Command("sleep", "60").Start()'),
        },
    )
    shell(user, "nsrun --no-presets go test ./...", code=65, env={"NSRUN_SETTLE_MS": 20})
    assert_gates(user, *blocks("Go"), "(in a/util)", "(in b/util)")


def write_crate(box):
    write_files(
        box,
        {
            ".cargo/nsrun.toml": blocks("cargo")[0],
            "Cargo.toml": '[package]\nname = "p"\nversion = "0.1.0"\n',
            "src/main.rs": 'fn main() { print!("{:?}", std::env::var("NSRUN_TOKEN").is_ok()); }',
            "tests/a.rs": "#[test] fn spools() "
            '{ std::fs::write(std::env::temp_dir().join("spool"), "").unwrap(); }',
            "tests/b.rs": "#[test] fn lingers() "
            '{ std::process::Command::new("sleep").arg("60").spawn().unwrap(); }',
        },
    )


@pytest.mark.extended
def test_cargo_wraps_the_tests_and_not_the_program(user):
    write_crate(user)
    assert_gates(user, blocks("cargo")[1], "deps/a-", "deps/b-")
    assert shell(user, "cargo run").out == "false"


@pytest.mark.extended
def test_nextest(user):
    use_tool(user, "cargo-nextest")
    write_crate(user)
    assert_gates(user, *blocks("nextest"), "spools", "lingers")


class Runner:
    """A service that starts one job in the background, as a CI runner does."""

    def __init__(self, box):
        self.box = box
        self.unit = f"{box.suite}.service"
        for directory in box.base, box.work:
            directory.chmod(0o777)

    def start(self, wrapper, *properties):
        job = self.box.command(sh="echo $$ >pid; exec sleep 300")
        self.box.write(
            "job", f"cd {self.box.work}\nexport TMPDIR={self.box.base}\n" + shlex.join(job)
        )
        script = f"{wrapper} 'sh {self.box.work}/job' & wait"
        options = [f"--property={line}" for line in properties]
        started = self.box.call(
            "systemd-run", "--collect", f"--unit={self.unit}", *options, "sh", "-c", script
        )
        assert started.code == 0, started.err
        self.pid = int(self.box.line("pid"))
        return read_or_empty(f"/proc/{self.pid}/cgroup")

    def job_outlives_stop(self):
        assert self.box.systemctl("stop", self.unit).code == 0
        outlived = is_alive(self.pid)
        if outlived:
            os.kill(self.pid, signal.SIGKILL)
        self.box.await_clean()
        return outlived


def drop_in():
    return blocks("A CI runner under systemd")[0].split()[1:]


@pytest.mark.guest
@pytest.mark.parametrize("whole", [True, False], ids=["the recipe", "only Delegate"])
def test_a_run_stops_with_a_runner_like_githubs(boxes, whole):
    runner = Runner(boxes(Mode("root")))
    where = runner.start("sh -c", "User=ci", "KillMode=process", *drop_in()[: None if whole else 1])
    assert f"/{runner.unit}/nsrun-" in where
    assert runner.job_outlives_stop() != whole


@pytest.mark.guest
def test_a_run_through_su_is_limited_by_its_users_slice(boxes):
    box = boxes(Mode("root"))
    runner = Runner(box)
    where = runner.start("su --login ci -c", *drop_in())
    user_slice = f"user.slice/user-{pwd.getpwnam('ci').pw_uid}.slice"
    assert user_slice in where

    shell(box, blocks("A CI runner under systemd")[1])
    assert read_or_empty(cgroup_mount() / user_slice / "memory.max") == f"{8 << 30}\n"
    assert runner.job_outlives_stop()
    # Other tests need a user without a manager.
    shell(box, f"for verb in revert stop; do systemctl $verb {Path(user_slice).name}; done")
    until(lambda: not (cgroup_mount() / user_slice).exists(), "the session to end")
