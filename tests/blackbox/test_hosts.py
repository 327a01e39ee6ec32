"""Hosts that lack something: `auto` works there, and a mode that is demanded says what to do."""

import contextlib
import os
import pwd
import re
import socket
import threading
import time

import pytest
from faults import SHORT_DRAIN, case, clear_work, in_private_mounts, pids_in
from harness import Mode, cgroup_mount, read_or_empty

LEAKY = "linger daemon ignore-term; cd $TMPDIR; touch leak"


def run(box, *options, wrapper=(), **spawn):
    clear_work(box)
    report = "--report", box.dir / "report.json"
    return box.call(*wrapper, *box.command(*SHORT_DRAIN, *report, *options, sh=LEAKY), **spawn)


def assert_auto_gives(box, containment, scratch, **host):
    """Returns why each mode was passed over."""
    result = run(box, **host)
    assert result.code == 65, result
    report = box.report()
    assert (report["containment"], report["scratch"]) == (containment, scratch)
    assert (report["leaks"]["file_count"], report["leaks"]["process_count"]) == (1, 2)
    assert len(pids_in(box, "ran")) == 1
    assert report["cleanup_proven"] and box.residue() == []
    return {fallback["wanted"]: fallback["why"] for fallback in report["fallbacks"]}


def assert_refused(box, option, remedy, **host):
    result = run(box, option, **host)
    assert result.code == 70 and "refusing to execute the payload" in result.err, result
    assert remedy in result.err.partition("; ")[2] and result.err.count("\n") == 1
    assert pids_in(box, "ran") == [] and box.residue() == []


def restricted(*rules):
    return "restrict", *rules, "--"


def read_only_cgroups(box):
    return in_private_mounts(box, f"mount -o remount,bind,ro {cgroup_mount()}")


@pytest.mark.parametrize("profile", ["container", "old-container"])
def test_a_default_container(box, profile):
    host = dict(wrapper=restricted(profile), as_root=read_only_cgroups(box))
    why = assert_auto_gives(box, "subreaper", "dir", **host)
    assert "Read-only file system" in why["cgroup"] and "not permitted" in why["tmpfs"]
    assert_refused(box, "--containment=scope", "another --containment", **host)
    assert_refused(box, "--containment=cgroup", "writable cgroup tree", **host)
    assert_refused(box, "--scratch=tmpfs", "--cap-add SYS_ADMIN", **host)
    assert_refused(box, "--tmp-size=1M", "--cap-add SYS_ADMIN", **host)
    assert_refused(box, "--private=pid", "--cap-add SYS_ADMIN", **host)
    remedy = "boot with cgroup v2" if is_in_cgroup_v1("memory") else "writable cgroup tree"
    assert_refused(box, "--memory=1G", remedy, **host)


def is_in_cgroup_v1(controller):
    return re.search(rf"^{controller}\t[1-9]", read_or_empty("/proc/cgroups"), re.M)


@pytest.mark.parametrize(
    "row, cause", [("4\t9\t1", "gives it to cgroup v1"), ("0\t9\t0", "cgroup_enable=memory")]
)
def test_a_host_without_the_controller_says_so_in_one_sentence(user, row, cause):
    user.write("cgroups", f"cpu\t0\t9\t1\nmemory\t{row}\n")
    script = f"mount --bind cgroups /proc/cgroups; mount -o remount,bind,ro {cgroup_mount()}"
    result = user.run("--memory=1G", as_root=in_private_mounts(user, script))
    assert result.code == 70 and cause in result.err and "containment" not in result.err
    assert result.err.endswith(", or drop --memory\n") and result.err.count("\n") == 1


@pytest.mark.parametrize("profile", ["container", "old-container"])
def test_a_container_with_a_writable_cgroup_tree(box, profile):
    assert_auto_gives(box, "cgroup", "dir", wrapper=restricted(profile))


@pytest.mark.parametrize("error", ["ENOSYS", "EPERM"])
def test_without_clone3_nothing_is_lost(box, error):
    assert_auto_gives(box, "cgroup", "tmpfs", wrapper=restricted(f"clone3={error}"))


def test_without_lists_of_children_all_of_proc_is_searched(boxes):
    """Nsrun asks access(2) whether the kernel has them."""
    box = boxes(Mode("user", "subreaper", "dir"))
    assert_auto_gives(box, "subreaper", "dir", wrapper=restricted("access=ENOSYS"))


def test_root_without_sys_admin_keeps_its_other_capabilities(boxes):
    """A container that allows user namespaces. In one, root could not even chown."""
    box = boxes(Mode("root"))
    wrapper = "setpriv", "--bounding-set=-sys_admin"
    assert box.call(*wrapper, "unshare", "-m", "true").code != 0
    assert box.call(*wrapper, "unshare", "-rm", "true").code == 0

    script = "grep ^Cap /proc/self/status; touch file; chown 1 file"
    alone = box.call(*wrapper, "sh", "-c", script)
    assert box.call(*wrapper, *box.command(sh=script)) == alone and alone.code == 0
    assert "capabilities" in assert_auto_gives(box, "cgroup", "dir", wrapper=wrapper)["tmpfs"]
    assert run(box, "--scratch=tmpfs", wrapper=wrapper).code == 65


@pytest.mark.parametrize("rule", ["mount=EPERM", "mount=EACCES", "mount=0"])
@pytest.mark.parametrize("base", ["", "mount -t tmpfs -o mode=777 base ../base"], ids=["", "tmpfs"])
def test_a_namespace_whose_first_mount_fails(box, rule, base):
    host = dict(wrapper=restricted(rule), as_root=in_private_mounts(box, base))
    assert box.call(*host["wrapper"], "unshare", "-U", "true").code == 0
    assert "mount" in assert_auto_gives(box, "cgroup", "dir", **host)["tmpfs"]
    assert_refused(box, "--scratch=tmpfs", "apparmor", **host)


def test_a_user_namespace_whose_maps_are_denied(boxes):
    box = boxes(Mode("user"))
    host = dict(as_root=in_private_mounts(box, "mount -o remount,bind,ro /proc"))
    assert box.call("unshare", "-U", "true", **host).code == 0
    assert "setgroups" in assert_auto_gives(box, "cgroup", "dir", **host)["tmpfs"]
    assert_refused(box, "--scratch=tmpfs", "apparmor", **host)


def test_user_namespaces_switched_off(boxes):
    """The limit is set in a user namespace of the test's own."""
    box = boxes(Mode("user"))
    script = 'echo 0 >/proc/sys/user/max_user_namespaces; exec "$@"'
    unprivileged = "setpriv", "--inh-caps=-all", "--ambient-caps=-all"
    wrapper = "unshare", "-c", "--keep-caps", "sh", "-ec", script, "sh", *unprivileged
    assert_auto_gives(box, "cgroup", "dir", wrapper=wrapper)
    assert_refused(box, "--scratch=tmpfs", "user.max_user_namespaces", wrapper=wrapper)


@pytest.mark.anywhere
def test_no_cgroup_hierarchy_at_all(box):
    host = dict(as_root=in_private_mounts(box, "umount --lazy --types cgroup2 --all"))
    assert "no cgroup v2" in assert_auto_gives(box, "subreaper", "tmpfs", **host)["cgroup"]
    assert_refused(box, "--containment=cgroup", "--containment subreaper", **host)
    assert_refused(box, "--pids=10", "unified_cgroup_hierarchy", **host)


@pytest.mark.parametrize("place", ["/sys/fs/cgroup", "/sys/fs/cgroup/unified", "/sys/fs/cgroup/x"])
def test_a_hierarchy_that_is_unified_hybrid_or_elsewhere(box, place):
    script = f"""
        mkdir ../tree; mount --bind {cgroup_mount()} ../tree; umount --lazy /sys/fs/cgroup
        mount -t tmpfs cgroups /sys/fs/cgroup; mkdir -p {place}; mount --move ../tree {place}
    """
    assert_auto_gives(box, "cgroup", "tmpfs", as_root=in_private_mounts(box, script))


def test_a_cgroup_namespace_whose_mount_shows_another_part_of_the_tree(boxes):
    """Its own cgroup is called /, and the top of the mount is not that cgroup."""
    box = boxes(Mode("root"))
    assert_auto_gives(box, "subreaper", "tmpfs", wrapper=["unshare", "--cgroup"])


@pytest.mark.parametrize("owned", [[], ["."]], ids=["neither", "cannot-enter"])
def test_a_cgroup_that_is_not_delegated(boxes, owned):
    box = boxes(Mode("user"))
    for name in {".", "cgroup.procs"} - set(owned):
        os.chown(box.cgroup / name, 0, 0)
    why = assert_auto_gives(box, "subreaper", "tmpfs")
    assert ("cannot enter" if owned else "cannot create") in why["cgroup"]
    assert_refused(box, "--containment=cgroup", "Delegate=yes")


def test_a_cgroup_that_may_have_no_children(box):
    (box.cgroup / "cgroup.max.descendants").write_text("0")
    assert_auto_gives(box, "subreaper", "tmpfs")


def test_a_cgroup_that_was_once_killed(matrix):
    """Some kernels then kill, at birth, a child that is cloned from it into another cgroup."""
    victim = matrix.spawn("sleep", "300")
    if (matrix.cgroup / "cgroup.kill").exists():
        (matrix.cgroup / "cgroup.kill").write_text("1")
    else:
        victim.kill()
    assert matrix.finish(victim).code == -9
    assert_auto_gives(matrix, *matrix.mode[1:])


@pytest.mark.parametrize(
    "rule, remedy",
    [("pidfd_open=ENOSYS", "Linux 5.10"), ("flock=ENOLCK", "--base"), ("statx=EPERM", "seccomp")],
)
def test_a_host_on_which_no_mode_works_is_refused(box, rule, remedy):
    assert_refused(box, "--containment=auto", remedy, wrapper=restricted(rule))


@pytest.mark.slow  # a sanitizer cannot start without /proc
def test_a_host_without_proc_is_refused(box):
    hide = in_private_mounts(box, "mount -t tmpfs none /proc")
    assert_refused(box, "--containment=auto", "mount /proc", as_root=hide)


def hang_up(connection):
    connection.close()


def reject(connection):
    connection.recv(4096)
    connection.sendall(b"REJECTED\r\n" * 3)


def stay_silent(connection):
    connection.recv(4096)


def greet_and_stay_silent(connection):
    connection.recv(4096)
    connection.sendall(b"DATA\r\nOK " + b"1" * 32 + b"\r\n")


def babble(connection):
    connection.sendall((bytes(range(256)) + b"\r\n") * 16)


@contextlib.contextmanager
def mock_bus(path, behave):
    """Yields the connections that it has had."""
    connections = []

    def serve():
        with contextlib.suppress(OSError):
            while True:
                connections.append(listener.accept()[0])
                behave(connections[-1])

    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        path.chmod(0o777)
        listener.listen()
        server = threading.Thread(target=serve, daemon=True)
        server.start()
        yield connections
        listener.shutdown(socket.SHUT_RDWR)
        server.join()
    for connection in connections:
        connection.close()


def bus_at(path):
    address = f"unix:path={path}"
    return {"DBUS_SYSTEM_BUS_ADDRESS": address, "DBUS_SESSION_BUS_ADDRESS": address}


def arming_time(box):
    times = {line.split()[2]: float(line.split()[0]) for line in open(box.work / "trace")}
    return times["gate-open"] - times["arm-begin"]


@pytest.mark.parametrize(
    "user, behave",
    [(user, behave) for user in ("root", "user") for behave in (hang_up, reject, babble)]
    + [("root", stay_silent), ("user", greet_and_stay_silent)],
)
def test_a_bus_that_is_no_use_costs_two_seconds_at_most(boxes, user, behave):
    box = boxes(Mode(user))
    env = {**bus_at(box.dir / "bus"), "NSRUN_TRACE": "trace"}
    with mock_bus(box.dir / "bus", behave) as connections:

        def falls_back_in_time():
            began = time.monotonic()
            assert "manager" in assert_auto_gives(box, "cgroup", "tmpfs", env=env)["scope"]
            return arming_time(box) <= 2 and time.monotonic() - began < 5

        # Load on the host only ever adds time, so the quickest run shows what nsrun itself waits.
        assert any(falls_back_in_time() for _ in range(5)) and connections
        remedy = "enable-linger" if box.user.pw_uid else "systemctl status"
        env["NSRUN_ARM_TIMEOUT_MS"] = 300
        assert_refused(box, "--containment=scope", remedy, env=env)


def test_a_bus_that_is_absent(box):
    with socket.socket(socket.AF_UNIX) as abandoned:
        abandoned.bind(str(box.dir / "abandoned"))
    for name in "missing", "abandoned":
        with case(name):
            why = assert_auto_gives(box, "cgroup", "tmpfs", env=bus_at(box.dir / name))
            assert f"cannot reach the systemd manager at unix:path={box.dir / name}" in why["scope"]


def test_a_bus_address_starts_no_program(box):
    address = "unixexec:path=/usr/bin/touch,argv1=started"
    env = {"DBUS_SYSTEM_BUS_ADDRESS": address, "DBUS_SESSION_BUS_ADDRESS": address}
    assert_auto_gives(box, "cgroup", "tmpfs", env=env)
    assert not (box.work / "started").exists()


def test_another_users_runtime_directory_is_not_used(boxes):
    box = boxes(Mode("user"))
    theirs = box.dir / "runtime"
    theirs.mkdir()
    env = {"XDG_RUNTIME_DIR": theirs}
    with mock_bus(theirs / "bus", hang_up) as connections:
        assert_auto_gives(box, "cgroup", "tmpfs", env=env)
        assert connections == []
        box.own(theirs)
        assert_auto_gives(box, "cgroup", "tmpfs", env=env)
        assert connections


@pytest.mark.guest
@pytest.mark.parametrize("directory", [None, "/missing", "/run"], ids=["unset", "missing", "other"])
def test_the_user_manager_is_found_without_a_runtime_directory(boxes, directory):
    assert_auto_gives(boxes(Mode("user")), "scope", "tmpfs", env={"XDG_RUNTIME_DIR": directory})


@pytest.mark.guest
def test_a_service_user_without_a_manager(boxes):
    box = boxes(Mode("root"))
    service_user = pwd.getpwnam("ci")
    for path in box.dir, box.base, box.work:
        os.chown(path, service_user.pw_uid, service_user.pw_gid)
    variables = [f"--setenv={name}={box.env[name]}" for name in ("PATH", "TMPDIR")]
    # KillMode=process, or systemd would hide what nsrun left.
    service = ["systemd-run", "-qdPG", "--uid=ci", "-pKillMode=process", *variables, "env"]
    why = assert_auto_gives(box, "subreaper", "tmpfs", wrapper=service)
    assert "no systemd manager" in why["scope"]
    assert not any(read_or_empty(f"/proc/{pid}/stat") for pid in pids_in(box, "ignore-term"))
    assert_refused(box, "--containment=scope", "enable-linger", wrapper=service)
    assert_refused(box, "--containment=cgroup", "Delegate=yes", wrapper=service)
