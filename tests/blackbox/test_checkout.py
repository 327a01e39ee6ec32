"""`auto` takes no user namespace that would damage the checkout or disarm the command."""

import os
import shutil
import subprocess

import pytest
from accounts import GID, NAME, TEAM_GID, UID, host_fixture  # noqa: F401

SCRATCH = "echo $NSRUN_SCRATCH_USED"


def set_list(path, entries):
    subprocess.run(["setfacl", "-m", entries, path], check=True)


def list_of(path):
    return subprocess.check_output(["getfacl", "-cnp", path], text=True)


def test_the_group_of_the_working_directory(host):
    file = host.box.write("file", "a")
    for path in host.box.work, file:
        os.chown(path, UID, TEAM_GID)
    script = f"sed -i s/a/b/ file; {SCRATCH}"

    result = host.run("--verbose", sh=script, user=True)
    assert (result.out, file.stat().st_gid) == ("dir\n", TEAM_GID)
    assert f"supplementary group {TEAM_GID}" in result.err

    assert host.run("--user", NAME, sh=script).out == "tmpfs\n"
    assert file.stat().st_gid == TEAM_GID

    assert host.run("--scratch=tmpfs", sh=script, user=True).out == "tmpfs\n"
    assert file.stat().st_gid == GID


@pytest.mark.parametrize("name", ["file", "package/file"])
@pytest.mark.parametrize("shared_by", ["group", "u:1:rw", "g:1:r"])
def test_an_entry_of_the_working_directory_or_the_repository(host, name, shared_by):
    package = host.box.mkdir("package")
    host.box.mkdir(".git")
    file = host.box.write(name, "a")
    host.give(package, file)
    if shared_by == "group":
        os.chown(file, UID, TEAM_GID)
    else:
        set_list(file, shared_by)
    before = list_of(file), file.stat().st_gid

    result = host.run(sh=f"sed -i s/a/b/ {file}; {SCRATCH}", user=True, cwd=package)
    assert result == (0, "dir\n", "")
    assert (file.read_text(), list_of(file), file.stat().st_gid) == ("b", *before)


def test_setfacl_stores_the_id_that_it_is_given_beneath_a_default_list(host):
    set_list(host.box.work, "d:u:2:r")
    assert host.run(sh="touch file; setfacl -m u:1:rw file", user=True) == (0, "", "")
    assert "user:1:rw-" in list_of(host.box.work / "file")


def test_the_tmpfs_stays_where_nothing_would_be_lost(host):
    set_list(host.box.write("roots", ""), f"u:{UID}:rw,g:{GID}:r")
    set_list(host.box.work, f"d:u:{UID}:rwx")
    set_list(host.home, "u:1:r")
    (host.box.work / "link").symlink_to(host.home)
    assert host.run(sh=SCRATCH, user=True) == (0, "tmpfs\n", "")


def test_a_setuid_command_gains_its_rights(host):
    program = shutil.copy("/usr/bin/id", host.box.work)
    os.chown(program, 1, 1)
    os.chmod(program, 0o4755)
    assert host.run(cmd=[program, "-u"], user=True) == (0, "1\n", "")


@pytest.mark.parametrize("listed", ["file", "directory"])
def test_allow_leaves_the_config_files_access_list_as_it_was(user, listed):
    config = user.write(".nsrun.conf", "[defaults]\n")
    if listed == "file":
        set_list(config, "u:1:rw")
    else:
        set_list(user.work, "d:u:1:rw")
    before = list_of(config)
    assert user.call("nsrun", "allow", "--suite", "unit", "upload-*").code == 0
    assert "upload-*" in config.read_text() and list_of(config) == before
