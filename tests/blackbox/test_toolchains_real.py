"""With no flag, a suite that leaks fails and a clean one passes, under the real tools."""

import os
import re

import pytest
from accounts import host_fixture  # noqa: F401
from lines import SAMPLES
from toolchains import SUITES, TOOLS, search_path

pytestmark = pytest.mark.extended


class Project:
    """
    A checkout of a real user's: in a user namespace `nobody` cannot tell its own files from
    root's, which hides a fault of Nx. There is no network, so no tool looks for updates.
    """

    def __init__(self, host):
        self.host = host
        self.box = host.box
        self.env = {"PATH": search_path(self.box), "DOTNET_CLI_TELEMETRY_OPTOUT": 1}

    def write(self, files):
        for name, content in files.items():
            (self.box.work / name).parent.mkdir(parents=True, exist_ok=True)
            self.box.write(name, content)
        self.host.give(*self.box.work.rglob("*"))

    def shell(self, script):
        process = self.host.spawn("sh", "-c", script, user=True, offline=True, env=self.env)
        return self.box.finish(process, patience=600)

    def assert_passes(self, command):
        result = self.shell(f"nsrun {command}")
        assert result.code == 0 and "nsrun:" not in result.err, result.out + result.err
        return result

    def assert_leaks(self, command, name="spool"):
        result = self.shell(f"nsrun {command}")
        assert result.code == 65, result.out + result.err
        assert re.search(rf"1 unregistered direct child\(ren\): {name}", result.err), result.err


@pytest.fixture
def project(host):
    return Project(host)


JAVA = """public class OneTest {{
    @org.junit.Test public void one() throws Exception {{
        java.io.File file = java.io.File.createTempFile("spool", null);
        {}
    }}
}}"""
JAVA_CLEAN, JAVA_LEAKING = JAVA.format("file.delete();"), JAVA.format("")
JAVA_TEST = "src/test/java/OneTest.java"


def test_java(project):
    main = "class T {{ public static void main(String[] a) throws Exception {{ {}; }} }}"
    make = 'java.io.File.createTempFile("spool", null)'
    project.write({"A.java": main.format(f"{make}.delete()"), "B.java": main.format(make)})
    project.assert_passes("java A.java")
    project.assert_leaks("java B.java")
    assert project.shell('mkdir "it\'s here"').code == 0
    project.assert_leaks('--base "it\'s here" java B.java')


def test_ant(project):
    project.write({**SUITES["ant"][1], "OneTest.java": JAVA_CLEAN})
    project.assert_passes("ant")
    os.unlink(project.box.work / "OneTest.class")
    project.write({"OneTest.java": JAVA_LEAKING})
    project.assert_leaks("ant")


def test_maven(project):
    project.write({**SUITES["maven"][1], JAVA_TEST: JAVA_CLEAN})
    assert project.shell("cp -rL /usr/share/maven-repo repo").code == 0
    command = "mvn -B -o -Dmaven.repo.local=repo test"
    assert "Tests run: 1" in project.assert_passes(command).out
    project.write({JAVA_TEST: JAVA_LEAKING})
    project.assert_leaks(command)


# Debian's Gradle is too old to be told by a variable that no task is up to date.
@pytest.mark.parametrize(
    "gradle, tasks",
    [("/usr/bin/gradle", "cleanTest test"), (TOOLS / "conda/bin/gradle", "test")],
    ids=["debian", "conda"],
)
def test_gradle_with_a_warm_daemon(project, gradle, tasks):
    """The daemon is reached over the loopback, so all of it happens in one network namespace."""
    project.write({**SUITES["gradle"][1], JAVA_TEST: JAVA_CLEAN, "leaking": JAVA_LEAKING})
    result = project.shell(
        f"""gradle="{gradle} --offline -g $HOME/.gradle"
        step() {{ nsrun "$@" >&2; echo $?; }}
        $gradle --daemon {tasks} >&2 || exit
        step $gradle {tasks}
        cp leaking {JAVA_TEST}
        step $gradle --daemon {tasks}
        step $gradle {tasks}
        $gradle --status | grep -c IDLE
        $gradle --stop >&2; rm -rf "$TMPDIR"/*"""
    )
    project.box.await_clean()
    # The last run is a retry, for which nothing has changed.
    assert result.out.split() == ["0", "65", "65", "1"], result.err
    assert len(re.findall(r"1 unregistered direct child\(ren\): spool", result.err)) == 2
    assert "process leak" not in result.err and "output may be missing" not in result.err


GO = (
    'package a\nimport ("os/exec"; "testing")\nfunc TestA(t *testing.T) {{ exec.Command({}).{}() }}'
)


@pytest.mark.parametrize(
    "options, call",
    [
        ("", ('"/bin/mktemp"', "Run")),
        ("--process-gate enforce", ('"/bin/sleep", "300"', "Start")),
    ],
    ids=["file", "process"],
)
def test_gos_cache_turns_no_gate_green(project, options, call):
    project.write({"go.mod": "module a\ngo 1.19\n", "a_test.go": GO.format(*call)})

    def runs(more):
        results = [project.shell(f"nsrun {more} go test -vet=off ./...") for _ in range(2)]
        return [result.code for result in results], "(cached)" in results[1].out

    assert runs(f"{options} --no-presets") == ([65, 0], True)
    assert runs(options) == ([65, 65], False)
    assert runs("--leak-gate report") == ([0, 0], True)


def test_dotnet(project):
    """No test framework comes with the SDK, so a program stands in for the suite."""
    make = "var path = System.IO.Directory.CreateTempSubdirectory().FullName;\n"
    fill = 'System.IO.File.WriteAllText(path + "/data", "");\n'
    project.write(
        {**SUITES["dotnet"][1], "a.cs": make + fill + "System.IO.Directory.Delete(path, true);"}
    )
    project.assert_passes("--process-gate enforce sh -c 'dotnet restore && dotnet build'")
    project.assert_passes("dotnet run")
    project.assert_passes("dotnet test")
    project.write({"a.cs": make + fill})
    project.assert_leaks("dotnet run", name=r"\w{6}\n")
    project.write({"a.cs": "System.IO.Path.GetTempFileName();"})
    project.assert_leaks("dotnet run", name=r"tmp\w+\.tmp")


@pytest.mark.parametrize("tool, command", [("nx", "nx test"), ("turbo", "turbo run test")])
def test_a_task_runner_works_and_replays_no_pass(project, tool, command):
    # A socket in so long a path cannot be bound, and that is where Nx falls back to.
    checkout = "a-long-name-" * 8
    project.write({f"{checkout}/{name}": text for name, text in SUITES[tool][1].items()})
    os.symlink(TOOLS / "node_modules", project.box.work / checkout / "node_modules")
    project.box.work /= checkout
    project.assert_passes(command)

    project.write({"check": "touch $TEMP/spool"})
    for _ in range(2):
        project.assert_leaks(command)


@pytest.mark.parametrize("options", ["", "NODE_OPTIONS=--no-warnings"])
def test_node_has_its_lines_under_turborepo_which_filters_the_environment(project, options):
    sample = SAMPLES["node"]
    check = f"node --test {sample.path}"
    project.write({**SUITES["turbo"][1], "check": check, sample.path: sample.source})
    result = project.shell(f"{options} nsrun --blame turbo run test")
    assert result.code == 65 and "lines are missing" not in result.err, result
    assert f"at {sample.path}:2" in result.err and f"made in {sample.test}" in result.err
