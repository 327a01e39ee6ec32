"""The step of action.yml that prepares a runner. tests/release has the one that installs."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from faults import in_private_mounts
from harness import CHECKOUT, PATIENCE

PROFILES = Path("/sys/kernel/security/apparmor/profiles")
# Debian's kernel lacks this sysctl of Ubuntu's.
AS_ON_UBUNTU = """mount -t tmpfs sysctls /proc/sys/kernel
    echo 1 >/proc/sys/kernel/apparmor_restrict_unprivileged_userns; exec "$@" """


def output_of(*argv):
    done = subprocess.run(argv, capture_output=True, text=True, timeout=PATIENCE, cwd="/")
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def runner():
    """The start of a command line that runs as a new user with sudo, in a system service."""
    output_of("useradd", "--create-home", "runner")
    Path("/etc/sudoers.d/runner").write_text("runner ALL=(ALL) NOPASSWD: ALL\n")
    yield "systemd-run", "--quiet", "--pipe", "--wait", "--collect", "--uid=runner"
    Path("/etc/sudoers.d/runner").unlink()
    if "nsrun " in PROFILES.read_text():
        (PROFILES.parent / ".remove").write_text("nsrun")
    output_of("loginctl", "disable-linger", "runner")
    output_of("sh", "-ec", "systemctl stop user@$(id -u runner); userdel --force --remove runner")


@pytest.mark.guest
@pytest.mark.trixie
def test_a_prepared_runner_has_the_profile_and_gets_a_scope(programs, runner):
    nsrun = shutil.copy(programs / "nsrun", "/home/runner")

    def containment():
        output_of(*runner, nsrun, "--report", "/home/runner/report.json", "true")
        return json.loads(Path("/home/runner/report.json").read_text())["containment"]

    assert containment() == "subreaper"
    assert "nsrun " not in PROFILES.read_text()
    prepare = "runuser", "-u", "runner", CHECKOUT / "packaging/action/prepare", nsrun
    output_of("unshare", "--mount", "sh", "-ec", AS_ON_UBUNTU, "sh", *prepare)

    assert containment() == "scope"
    # The payload and its parent have left the profile by then.
    label_of_supervisor = "cat /proc/$(cut -d' ' -f4 /proc/$PPID/stat)/attr/apparmor/current"
    label = output_of(nsrun, "--containment=cgroup", "sh", "-c", label_of_supervisor)
    assert label.startswith("nsrun ")


def prepare_with(user, sudo):
    """Runs the step on a host that needs both of its parts. `sudo` is a script, or None."""
    for name in "packaging/action/prepare", "data/apparmor/nsrun.in":
        (user.work / name).parent.mkdir(parents=True)
        shutil.copy(CHECKOUT / name, user.work / name)
    programs = user.mkdir("bin")
    for name in "dirname", "realpath", "id", "grep":
        (programs / name).symlink_to(shutil.which(name))
    if sudo:
        user.write(programs / "sudo", f"#!/bin/sh\n{sudo}\n", 0o755)
    host = in_private_mounts(
        user,
        """mount -t tmpfs run /run; mkdir -p /run/systemd/system
        mount -t tmpfs sysctls /proc/sys/kernel
        echo 1 >/proc/sys/kernel/apparmor_restrict_unprivileged_userns""",
    )
    step = user.work / "packaging/action/prepare", user.bin / "nsrun"
    return user.call(*step, env={"PATH": programs}, as_root=host)


def test_a_container_without_sudo_is_no_failure(user):
    result = prepare_with(user, None)
    assert (result.code, result.err) == (0, "") and "no sudo" in result.out


def test_nor_is_a_sudo_that_refuses(user):
    result = prepare_with(user, 'echo "$2" >>asked; exit 1')
    assert result.code == 0 and result.out.count("::notice title=nsrun::") == 2
    assert (user.work / "asked").read_text().split() == ["apparmor_parser", "loginctl"]


def test_with_sudo_every_part_is_done(user):
    script = 'echo "$2" >>asked; [ "$2" != apparmor_parser ] || /bin/cat >profile'
    assert prepare_with(user, script) == (0, "", "")
    asked = (user.work / "asked").read_text().split()
    assert asked == ["apparmor_parser", "loginctl", "systemctl"]
    assert f"{user.bin}/nsrun" in (user.work / "profile").read_text()
