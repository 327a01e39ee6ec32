"""How long a run waits for a manager that does not answer."""

import signal
import time

import pytest
from harness import Mode, until
from test_hosts import bus_at, is_in_cgroup_v1, mock_bus, stay_silent


@pytest.mark.parametrize("option", ["--containment=scope", "--memory=1G", "--slice=a"])
def test_a_run_that_needs_the_manager_waits_until_the_arm_timeout(boxes, option):
    box = boxes(Mode("user"))
    with mock_bus(box.dir / "bus", stay_silent):
        began = time.monotonic()
        result = box.run(option, "--arm-timeout-ms=2500", env=bus_at(box.dir / "bus"))
    assert time.monotonic() - began >= 2.5
    no_manager_could_help = option == "--memory=1G" and is_in_cgroup_v1("memory")
    remedy = "boot with" if no_manager_could_help else "only busy, raise --arm-timeout-ms"
    assert result.code == 70 and remedy in result.err


def test_a_signal_ends_the_wait_once_the_manager_has_had_a_second(box):
    """It may be making the scope, which would outlast an nsrun that left at once."""
    with mock_bus(box.dir / "bus", stay_silent) as connections:
        options = "--memory=1G", "--arm-timeout-ms=600000"
        process = box.start(*options, sh="touch ran", env=bus_at(box.dir / "bus"))
        until(lambda: connections, "nsrun to connect")
        began = time.monotonic()
        process.terminate()
        assert box.finish(process) == (-signal.SIGTERM, "", "")
        assert time.monotonic() - began >= 1
    assert not (box.work / "ran").exists()
