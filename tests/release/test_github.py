"""The shell steps of action.yml and of the release workflow, run as GitHub would run them."""

import functools
import hashlib
import http.server
import os
import shutil
import subprocess
import threading

import pytest
import yaml
from delivery import DIST, VERSION, run
from harness import CHECKOUT

ACTIONLINT = "/opt/nsrun-test-tools/conda/bin/actionlint"
INSTALL = yaml.safe_load((CHECKOUT / "action.yml").read_text())["runs"]["steps"][0]
WORKFLOW = yaml.safe_load((CHECKOUT / ".github/workflows/release.yml").read_text())
BINARY = DIST / "nsrun-x86_64"


def run_step(step, **variables):
    """`variables` gives the values of the step's own `env`, and those that the runner sets."""
    env = {**os.environ, **dict.fromkeys(step.get("env", {}), ""), **variables}
    argv = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
    return subprocess.run(argv, env=env, cwd=CHECKOUT, capture_output=True, text=True, timeout=300)


def workflow_step(name):
    (step,) = (step for step in WORKFLOW["jobs"]["release"]["steps"] if step.get("name") == name)
    return step


@pytest.fixture
def install(tmp_path):
    """Runs the install step, and returns its result and the directories it put on the path."""

    def step(**inputs):
        files = {"GITHUB_PATH": tmp_path / "path", "GITHUB_OUTPUT": tmp_path / "output"}
        files["GITHUB_PATH"].write_text("")
        done = run_step(
            INSTALL, GITHUB_ACTION_PATH=CHECKOUT, RUNNER_TEMP=tmp_path, **files, **inputs
        )
        return done, files["GITHUB_PATH"].read_text().splitlines()

    return step


@pytest.fixture
def server(tmp_path):
    """Has dist/ where GitHub would have this release of the repository `owner/name`."""
    releases = tmp_path / "served/owner/name/releases/download"
    releases.mkdir(parents=True)
    (releases / f"v{VERSION}").symlink_to(DIST)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as listening:
        threading.Thread(target=listening.serve_forever).start()
        address = f"http://127.0.0.1:{listening.server_port}"
        yield dict(GITHUB_SERVER_URL=address, REPOSITORY="owner/name", no_proxy="127.0.0.1")
        listening.shutdown()


def test_actionlint():
    """The workflow uses the action, so this checks both."""
    assert run(ACTIONLINT, cwd=CHECKOUT) == ""


@pytest.mark.parametrize("version", ["", VERSION, f"v{VERSION}"])
def test_it_installs_its_own_release(install, server, version, tmp_path):
    done, (directory,) = install(VERSION=version, **server)
    assert (done.returncode, done.stdout) == (0, f"nsrun {VERSION}\n"), done.stderr
    assert (tmp_path / "output").read_text() == f"path={directory}/nsrun\n"
    assert run(f"{directory}/nsrun", "--suite=x", "--", "echo", "ran") == "ran\n"


def test_a_missing_release_is_named(install, server):
    done, path = install(VERSION="0.0.0", **server)
    assert (done.returncode, path) == (1, [])
    assert "cannot get nsrun-x86_64 from http://" in done.stderr and "/v0.0.0" in done.stderr


def test_a_pinned_checksum(install):
    done, path = install(FROM="dist", SHA256=hashlib.sha256(BINARY.read_bytes()).hexdigest())
    assert (done.returncode, len(path)) == (0, 1), done.stderr
    done, path = install(FROM="dist", SHA256="0" * 64)
    assert (done.returncode, done.stdout, path) == (1, "", [])


@pytest.mark.parametrize(
    "name, content, message",
    [
        (BINARY.name, "#!/bin/sh\necho ran\n", "the checksum of nsrun-x86_64 is"),
        ("SHA256SUMS", "", "SHA256SUMS does not list nsrun-x86_64"),
    ],
)
def test_an_unchecked_binary_is_never_run(install, tmp_path, name, content, message):
    for file in BINARY, DIST / "SHA256SUMS":
        shutil.copy(file, tmp_path)
    (tmp_path / name).write_text(content)
    done, path = install(FROM=tmp_path)
    assert (done.returncode, done.stdout, path) == (1, "", [])
    assert message in done.stderr


def test_the_tag_must_be_the_version():
    step = workflow_step("Check the tag")
    assert run_step(step, GITHUB_REF_NAME=f"v{VERSION}").returncode == 0
    assert run_step(step, GITHUB_REF_NAME="v0.0.0").returncode == 1


def test_the_workflow_tries_the_binary_and_publishes_every_file(install, tmp_path):
    _, (directory,) = install(FROM="dist")
    (tmp_path / "gh").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    (tmp_path / "gh").chmod(0o755)
    runner = dict(PATH=f"{directory}:{tmp_path}:/usr/bin:/bin", GITHUB_REF_NAME=f"v{VERSION}")
    assert run_step(workflow_step("Try the binary"), **runner).returncode == 0
    words = run_step(workflow_step("Publish"), **runner).stdout.splitlines()
    assert words[:3] == ["release", "create", f"v{VERSION}"]
    assert {word[5:] for word in words if word.startswith("dist/")} == set(os.listdir(DIST))


def test_the_workflow_in_the_manual(tmp_path):
    """It is linted in a repository that has the action where the manual puts it."""
    text = (CHECKOUT / "docs/ci.md").read_text()
    (tmp_path / ".github/workflows").mkdir(parents=True)
    (tmp_path / ".github/workflows/test.yml").write_text(text.split("```yaml\n")[1].split("```")[0])
    (tmp_path / "ci").mkdir()
    (tmp_path / "ci/nsrun").symlink_to(CHECKOUT)
    run("git", "init", "-q", tmp_path)
    assert run(ACTIONLINT, cwd=tmp_path) == ""
