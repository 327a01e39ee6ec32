"""The npm package, packed around this build's binary, under each package manager."""

import os
import shutil
import subprocess

import pytest
from harness import CHECKOUT
from toolchains import NEWER, TOOLS

pytestmark = pytest.mark.extended

MANIFEST = """{"name": "a", "version": "1.0.0", "private": true,
    "scripts": {"clean": "nsrun true", "leaking": "nsrun mktemp"}}"""

# How each installs the package, and how it then starts a program that the package has.
MANAGERS = {
    "npm": ("npm install --save-dev --no-audit ./nsrun.tgz", "npx nsrun"),
    "yarn 1": ("yarn add --dev ./nsrun.tgz", "yarn -s nsrun"),
    "yarn 4": (f"{NEWER}/yarn add --dev nsrun@./nsrun.tgz", f"{NEWER}/yarn nsrun"),
    "yarn 4 with node_modules": (
        f"echo 'nodeLinker: node-modules' >.yarnrc.yml; {NEWER}/yarn add --dev nsrun@./nsrun.tgz",
        f"{NEWER}/yarn nsrun",
    ),
    "pnpm 9": ("pnpm add --save-dev ./nsrun.tgz", "pnpm exec nsrun"),
    "pnpm 12": (f"{NEWER}/pnpm add --save-dev ./nsrun.tgz", f"{NEWER}/pnpm exec nsrun"),
    "bun": ("bun add --dev ./nsrun.tgz", "bunx nsrun"),
}


@pytest.fixture
def project(user):
    """A project beside the package. Only the package can provide nsrun there."""
    place, arch = user.dir / "packing", os.uname().machine
    for name in "dist", "source":
        (place / name).mkdir(parents=True)
    shutil.copy(user.bin / "nsrun", place / f"dist/nsrun-{arch}")
    shutil.copy(CHECKOUT / "LICENSE", place / f"dist/NOTICES-{arch}")
    shutil.copy(CHECKOUT / "README.md", place / "source")
    env = {**os.environ, "SOURCE_DATE_EPOCH": "1000000000"}
    subprocess.run([CHECKOUT / "packaging/pack", "--npm", arch], cwd=place, env=env, check=True)

    (package,) = place.glob("dist/*.tgz")
    user.write("nsrun.tgz", package.read_bytes())
    user.write("package.json", MANIFEST)
    user.env["PATH"] = f"{TOOLS}/node_modules/.bin:/usr/local/bin:/usr/bin:/bin"
    # Package managers keep caches there, which the box would take for residue.
    user.env["TMPDIR"] = str(user.mkdir(user.dir / "tmp"))
    user.env["NSRUN_BASE"] = str(user.base)
    return user


def shell(box, script, **env):
    """Without a network."""
    offline = "unshare", "--user", "--map-current-user", "--net"
    return box.finish(box.spawn(*offline, "sh", "-ec", script, env=env), patience=300)


@pytest.mark.parametrize("manager", MANAGERS)
def test_it_installs_and_gates(project, manager):
    install, nsrun = MANAGERS[manager]
    installed = shell(project, install)
    assert installed.code == 0, installed

    result = shell(project, f"{nsrun} -- printf '<%s>' 'a b' ''")
    assert result.code == 0 and result.out.startswith("<a b>"), result
    run = install.split(";")[-1].split()[0] + " run"
    assert shell(project, f"{run} clean").code == 0
    result = shell(project, f"{run} leaking")
    assert result.code == 65 and "scratch leak" in result.err, result


def test_npm_ci_works_on_macos(project):
    assert shell(project, MANAGERS["npm"][0]).code == 0
    pretend = project.write(
        "macos.js", "Object.defineProperty(process, 'platform', {value: 'darwin'})"
    )
    command, macos = "npm ci --no-audit", {"NODE_OPTIONS": f"--require {pretend}"}
    result = shell(project, command, **macos)
    assert result.code == 0 and (project.work / "node_modules/.bin/nsrun").exists(), result

    # npm does believe it: a package that is only for Linux fails.
    lock = (project.work / "package-lock.json").read_text()
    project.write(
        "package-lock.json", lock.replace('"dev": true,', '"dev": true, "os": ["linux"],')
    )
    assert "EBADPLATFORM" in shell(project, command, **macos).err


def test_another_system_is_refused_and_the_suites_variables_are_kept(project):
    assert shell(project, MANAGERS["npm"][0]).code == 0
    nsrun = "node_modules/.bin/nsrun"
    assert shell(project, f"{nsrun} printenv system self", system="a", self="b").out == "a\nb\n"
    result = shell(project, f"linux32 {nsrun} touch ran")
    assert result.code == 70 and "is for Linux on x86-64 or arm64" in result.err
    assert not (project.work / "ran").exists()
