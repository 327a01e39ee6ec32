"""A run stays under the limits of the unit that started it."""

import pytest
from harness import Mode, cgroup_mount, read_or_empty
from test_systemd import WHERE, as_service

pytestmark = pytest.mark.guest

HOG = "dd if=/dev/zero of=/dev/null bs=150M count=1 status=none"
OF_SCOPE = "cd /sys/fs/cgroup$(sed -n 's/^0:://p' /proc/self/cgroup)/..; cat"
MEMORY = "-pMemoryMax=60M", "-pMemorySwapMax=0", "-pOOMPolicy=continue"


def assert_stayed(box, result):
    assert f"/{box.suite}.service" in result.out and ".scope" not in result.out, result


def test_a_run_stays_in_a_service_that_limits_memory(box):
    result = as_service(box, *MEMORY, *box.command(sh=f"{WHERE}; exec {HOG}"))
    assert_stayed(box, result)
    assert result.code == 137


@pytest.mark.parametrize("setting", ["MemoryHigh=1G", "CPUQuota=90%", "AllowedCPUs=0"])
def test_so_it_does_for_other_limits(boxes, setting):
    box = boxes(Mode("root"))
    result = as_service(box, f"-p{setting}", *box.command(sh=WHERE))
    assert_stayed(box, result)
    assert (result.code, result.err) == (0, "")


@pytest.mark.parametrize("option", ["--containment=scope", "--memory=1G"])
def test_a_run_that_needs_a_scope_takes_the_limit_along(box, option):
    result = as_service(box, *MEMORY, *box.command(option, sh=f"{WHERE}; exec {HOG}"))
    assert result.code == 137 and ".scope/payload" in result.out, result


def test_each_kind_of_limit_is_taken_along_unless_a_property_replaces_it(boxes):
    box = boxes(Mode("root"))
    limits = "-pMemoryHigh=1G", "-pTasksMax=50", "-pCPUQuota=87%", "-pAllowedCPUs=0"
    script = f"{OF_SCOPE} memory.high pids.max cpu.max cpuset.cpus"
    result = as_service(box, *limits, *box.command("--property=TasksMax=70", sh=script))
    assert result == (0, f"{1 << 30}\n70\n87000 100000\n0\n", "")


@pytest.mark.parametrize("settings", [[], ["-pTasksMax=40"]], ids=["default", "named"])
def test_a_service_that_limits_only_tasks_gets_a_scope_with_that_limit(box, settings):
    own = "cat /sys/fs/cgroup$(sed -n 's/^0:://p' /proc/self/cgroup)/pids.max"
    limit = as_service(box, *settings, "sh", box.write("own", own)).out
    script = box.write("scope", f"echo $NSRUN_CONTAINMENT_USED; {OF_SCOPE} pids.max")
    result = as_service(box, *settings, *box.command(cmd=["sh", script]))
    assert limit != "max\n" and result == (0, f"scope\n{limit}", "")


def test_the_limit_of_a_slice_counts_only_if_the_scope_would_leave_it(boxes):
    box = boxes(Mode("root"))
    unit = f"{box.suite}.slice"
    assert box.systemctl("set-property", "--runtime", unit, "MemoryMax=1G").code == 0
    try:
        assert_stayed(box, as_service(box, f"--slice={unit}", *box.command(sh=WHERE)))
        assert read_or_empty(cgroup_mount() / unit / "memory.max") == f"{1 << 30}\n"
        same = box.command("--slice", unit, sh=f"{OF_SCOPE} memory.max")
        assert as_service(box, f"--slice={unit}", *same) == (0, "max\n", "")
    finally:
        box.systemctl("stop", unit)
