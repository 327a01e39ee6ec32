"""--private net changes nothing but the network's reach. Each host here is the test's own."""

import ctypes
import socket

import pytest
from faults import in_private_mounts

CLONE_NEWUTS, CLONE_NEWNET = 0x04000000, 0x40000000
PYTHON = "/usr/bin/python3", "-Ic"
ADDRESS = "192.0.2.7"

SOCKETS = """
from socket import *
for use in lambda: socket(AF_INET, SOCK_DGRAM, IPPROTO_ICMP), lambda: socket().bind(("", 80)):
    try:
        use()
        print("yes")
    except PermissionError:
        print("no")
"""

OWN_NAME = """
from socket import *
server = create_server((gethostname(), 0))
client = create_connection((gethostname(), server.getsockname()[1]))
print(client.getpeername()[0], getfqdn(), gethostbyname("localhost"))
"""


def on_a_host(box, script):
    set_up = in_private_mounts(box, f"ip link set lo up; {script}")

    def enter():
        assert ctypes.CDLL(None).unshare(CLONE_NEWUTS | CLONE_NEWNET) == 0
        socket.sethostname("builder")
        set_up()

    return enter


@pytest.mark.parametrize(
    "groups, port, expected", [("0 2147483647", 0, "yes\nyes\n"), ("1 0", 1024, "no\n")]
)
def test_sockets_are_allowed_as_on_the_host(box, groups, port, expected):
    host = on_a_host(
        box,
        f"cd /proc/sys/net/ipv4; echo {groups} >ping_group_range;"
        f"echo {port} >ip_unprivileged_port_start",
    )
    bare = box.call(*PYTHON, SOCKETS, as_root=host)
    assert bare.out.startswith(expected)
    assert box.run("--private=net", cmd=[*PYTHON, SOCKETS], as_root=host) == bare


@pytest.mark.parametrize("known_to", ["hosts", "name server"])
def test_the_hosts_own_name_can_be_bound_and_reached(box, known_to):
    """A script in place of getent stands for the name server."""
    line = f"{ADDRESS} builder.example builder" if known_to == "hosts" else "# builder"
    box.write("hosts", f"127.0.0.1 localhost\n{line}")
    box.write("getent", f"#!/bin/sh\necho {ADDRESS} STREAM builder.example", mode=0o755)
    script = f"ip address add {ADDRESS} dev lo; mount --bind hosts /etc/hosts"
    if known_to != "hosts":
        script += "; mount --bind getent /usr/bin/getent"
    options = "--private=net", "--scratch=dir"
    result = box.run(*options, cmd=[*PYTHON, OWN_NAME], as_root=on_a_host(box, script))
    assert result == (0, f"{ADDRESS} builder.example 127.0.0.1\n", "")
    assert (box.work / "hosts").read_text().endswith(line)
