"""A port clash names the holder, and --private net lists what it blocked. Each server is the test's
own, on the loopback interface."""

import json
import os
import socket
import textwrap

import pytest
from blaming import PYTHON, python
from generated import place_of, places
from harness import Mode
from test_own_network import on_a_host

PRIVATE = "--private=net", "--blame"
PYTEST = [PYTHON, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider"]
NO_PLUGINS = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}


@pytest.fixture
def service():
    """The port of a server outside the run, which nothing must reach."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_clash_names_both_tests_and_their_lines(user):
    user.write(
        "test_api.py",
        textwrap.dedent(
            """
            import socket
            kept = []
            def test_forgets():
                kept.append(socket.create_server(("127.0.0.1", 0)))  # holder
            def test_first():
                socket.create_server(kept[0].getsockname())  # victim
            def test_second():
                socket.create_server(("", kept[0].getsockname()[1]))
            """
        ),
    )
    env = {**NO_PLUGINS, "GITHUB_ACTIONS": "true"}
    result, report = user.run_reported("--blame", cmd=PYTEST, env=env)
    assert "::error file=test_api.py,line=7,title=Port taken::" in result.out + result.err
    first, second = report["port_clashes"]
    assert (result.code, report["port_clash_count"]) == (1, 2)
    assert first["origin"]["test"] == "test_api.py::test_first"
    assert places(first["origin"]) == [place_of(user, "test_api.py", "victim")]
    assert (second["address"], second["holder"]) == (f"0.0.0.0:{first['port']}", first["holder"])
    assert (first["holder"]["kind"], first["holder"]["address"]) == ("run", first["address"])
    assert places(first["holder"]["origin"]) == [place_of(user, "test_api.py", "holder")]
    assert result.err.count(" taken\n") == 1
    assert (
        f"found the port {first['address']} taken\n"
        "nsrun:   wanted in test_api.py::test_first\n"
        "nsrun:     at test_api.py:7 in test_first\n"
        "nsrun:   and 1 more time, which --verbose shows\n"
        "nsrun:   held since a bind in test_api.py::test_forgets\n"
        "nsrun:     at test_api.py:5 in test_forgets\n"
    ) in result.err


def test_a_holder_outside_is_named_only_if_the_suite_fails(boxes, service):
    box = boxes(Mode("root"))
    script = f"with suppress(OSError): socket.create_server(('127.0.0.1', {service}))\n"
    result, report = box.run_reported("--blame", cmd=python(script))
    assert (result, report["port_clashes"]) == ((0, "", ""), None)

    result, report = box.run_reported("--blame", cmd=python(script + "sys.exit(3)"))
    ((holder, port),) = [(clash["holder"], clash["port"]) for clash in report["port_clashes"]]
    assert (result.code, port, holder["kind"], holder["uid"]) == (3, service, "outside", 0)
    assert holder["origin"]["pid"] == os.getpid()
    assert f"held outside the run by pid {os.getpid()}: " in result.err


def test_another_users_holder_is_named_by_that_user(user, service):
    script = f"socket.create_server(('127.0.0.1', {service}))"
    result, report = user.run_reported("--blame", cmd=python(script))
    assert [clash["holder"]["kind"] for clash in report["port_clashes"]] == ["unseen"]
    assert "held by a process of user 0 " in result.err


PAIRS = """
import errno, itertools, json, random
from socket import *

HOSTS = "127.0.0.1", "127.0.0.2", "0.0.0.0", "::1", "::", "::ffff:127.0.0.1"
OPTIONS = (SOL_SOCKET, SO_REUSEADDR), (SOL_SOCKET, SO_REUSEPORT), (IPPROTO_IPV6, IPV6_V6ONLY)
choose, kept, refused = random.Random(1), [], []

def bind(port, kind):
    host = choose.choice(HOSTS)
    made = socket(AF_INET6 if ":" in host else AF_INET, kind)
    for option in OPTIONS[: 3 if host in ("::1", "::") else 2]:
        made.setsockopt(*option, choose.random() < 0.4)
    made.bind((host, port))
    return made

for port in range(2000, 2200):
    kind = choose.choice([SOCK_STREAM, SOCK_STREAM, SOCK_DGRAM])
    with bind(port, kind) as holder:
        if kind == SOCK_STREAM and choose.random() < 0.7:
            holder.listen()
        try:
            bind(port, kind if choose.random() < 0.9 else SOCK_DGRAM).close()
        except OSError as error:
            assert error.errno == errno.EADDRINUSE
            refused.append(port)
print(json.dumps(refused))
sys.exit(1)
"""


def test_the_clashes_are_just_the_binds_that_the_kernel_refuses(box):
    result, report = box.run_reported(*PRIVATE, cmd=python(PAIRS))
    refused = json.loads(result.out)
    assert len(refused) > 30 and [clash["port"] for clash in report["port_clashes"]] == refused
    assert f"... and {len(refused) - 3} more binds" in result.err


def test_a_clash_is_found_in_a_network_that_the_suite_has_made(boxes):
    script = """
        first = socket.create_server(("", 2000))
        assert ctypes.CDLL(None).unshare(0x40000000) == 0  # CLONE_NEWNET
        test("holds")
        second = socket.create_server(("", 2000))
        test("wants")
        socket.create_server(("", 2000))
    """
    (clash,) = boxes(Mode("root")).run_reported(*PRIVATE, cmd=python(script))[1]["port_clashes"]
    assert (clash["origin"]["test"], clash["holder"]["origin"]["test"]) == ("wants", "holds")


def test_a_closed_connection_is_a_holder_too(user):
    script = """
        test("serves \\x1b[2J")
        with socket.socket() as server:
            server.bind(("127.0.0.1", 2000))
            server.listen()
            with socket.create_connection(("127.0.0.1", 2000)):
                server.accept()[0].close()
        test("wants")
        socket.socket().bind(("127.0.0.1", 2000))
    """
    result, report = user.run_reported(*PRIVATE, cmd=python(script))
    (clash,) = report["port_clashes"]
    assert (clash["origin"]["test"], clash["holder"]["kind"]) == ("wants", "connection")
    assert clash["holder"]["origin"]["test"] == "serves \x1b[2J"
    assert "SO_REUSEADDR" in result.err and "\x1b" not in result.err


def test_a_clash_is_found_where_options_cannot_be_read(user):
    """A container's profile denies pidfd_getfd."""
    script = """
        kept = [socket.create_server(("0.0.0.0", 2000))]
        kept.append(socket.create_server(("::", 2000), family=socket.AF_INET6))
        socket.create_server(("127.0.0.1", 2000))
    """
    run = user.command(*PRIVATE, "--report", user.dir / "report.json", cmd=python(script))
    assert user.call("restrict", "438=EPERM", "--", *run).code == 1
    assert [clash["address"] for clash in user.report()["port_clashes"]] == ["127.0.0.1:2000"]


def test_a_swallowed_call_is_listed_and_reviewed(user, service):
    user.write(
        "test_films.py",
        textwrap.dedent(
            f"""
            import contextlib, socket
            def fetch():
                with contextlib.suppress(OSError):
                    socket.create_connection(("127.0.0.1", {service}))  # call
            def test_sum(): pass
            def test_rating(): fetch(), fetch()
            def test_title(): fetch()
            """
        ),
    )
    address, tests = f"127.0.0.1:{service}", ["test_rating", "test_title"]
    tests = [f"test_films.py::{test}" for test in tests]
    history = user.dir / "runs"
    result, report = user.run_reported(*PRIVATE, "--history", history, cmd=PYTEST, env=NO_PLUGINS)
    assert (result.code, report["blocked_count"]) == (0, 2)
    assert [(call["address"], call["origin"]["test"]) for call in report["blocked"]] == [
        (address, test) for test in tests
    ]
    assert places(report["blocked"][0]["origin"])[0] == place_of(user, "test_films.py", "call")
    assert all(word in result.err for word in (address, "test_films.py:5 in fetch", *tests))

    def findings():
        review = json.loads(user.call("nsrun", "review", "--json", history).out)
        return review["suites"][0]["blocked"]["findings"]

    (finding,) = findings()
    assert (finding["address"], finding["count"], finding["status"]) == (address, 2, "open")
    assert [test["test"] for test in finding["tests"]] == tests
    assert f"{address}: 2 blocked network calls" in user.call("nsrun", "review", history).out
    allowed = user.call("nsrun", "allow", "--all", history)
    assert allowed.code == 0 and "is no debt" in allowed.out + allowed.err
    assert user.call("sh", "-c", finding["decline_command"]).code == 0
    assert [finding["status"] for finding in findings()] == ["declined"]


def test_calls_to_the_runs_own_servers_are_not_listed(box, service):
    script = f"""
        def reaches(port, host="localhost"):
            with suppress(ConnectionRefusedError):
                return socket.create_connection((host, port))

        test("polls")
        assert not reaches(2000)
        with socket.create_server(("", 2000)):
            assert reaches(2000) and not reaches(2000, "::1")
        assert not reaches(2000)

        test("lets the kernel choose")
        with socket.create_server(("127.0.0.1", 0)) as server:
            assert reaches(server.getsockname()[1])
        with socket.create_server(("127.0.0.1", 0)) as server:
            port = server.getsockname()[1]
        # The host may have that port too, and the call is then rightly in doubt.
        assert f":{{port:04X}} 0" in Path(WORK, "host").read_text() or not reaches(port)

        test("has a Unix socket")
        with socket.socket(socket.AF_UNIX) as client, suppress(FileNotFoundError):
            client.connect("missing")

        test("strays")
        assert not reaches({service}, "127.0.0.1")
    """
    box.write("host", open("/proc/net/tcp").read() + open("/proc/net/tcp6").read())
    result, report = box.run_reported(*PRIVATE, cmd=python(script))
    assert result.code == 0, result
    assert [(call["address"], call["origin"]["test"]) for call in report["blocked"]] == [
        (f"127.0.0.1:{service}", "strays")
    ]


def test_connect_is_hooked_only_in_a_private_network(user):
    """A hooked call puts its caller to sleep, which the kernel counts."""
    script = """
        import resource
        client = socket.socket(socket.AF_UNIX)
        before = resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw
        for _ in range(200):
            client.connect_ex("missing")
        print(resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw - before)
    """
    result, report = user.run_reported("--blame", cmd=python(script))
    assert int(result.out) < 20 and report["blocked"] is None
    assert int(user.run(*PRIVATE, cmd=python(script)).out) >= 20


def test_a_signal_interrupts_a_blocking_connect_as_it_does_bare(user):
    script = """
        import errno, signal, struct
        libc = ctypes.CDLL(None, use_errno=True)
        server = socket.create_server(("127.0.0.1", 0), backlog=0)
        first, second = socket.create_connection(server.getsockname()), socket.socket()
        address = struct.pack("=H", socket.AF_INET) + struct.pack("!H", server.getsockname()[1])
        address += socket.inet_aton("127.0.0.1") + bytes(8)

        def interrupt():
            while second.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 1) != b"\\2":  # SYN_SENT
                time.sleep(0.01)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)

        signal.signal(signal.SIGUSR1, lambda *_: None)
        threading.Thread(target=interrupt).start()
        print(libc.connect(second.fileno(), address, 16), errno.errorcode[ctypes.get_errno()])
    """
    bare = user.call(*python(script))
    assert user.run(*PRIVATE, cmd=python(script)) == bare == (0, "-1 EINTR\n", "")


NAME_SERVER = """
import socket, subprocess, sys
with socket.socket(type=socket.SOCK_DGRAM) as server:
    server.bind(("127.0.0.53", 53))
    sys.exit(subprocess.call(sys.argv[1:]))
"""


def with_a_name_server(box, command, **spawn):
    """Runs it in a network of the test's own, whose name server is on the loopback interface."""
    box.write("resolv.conf", "nameserver 127.0.0.53\n")
    box.write("hosts", "127.0.0.1 localhost builder\n::1 localhost\n")
    host = on_a_host(
        box, "mount --bind resolv.conf /etc/resolv.conf; mount --bind hosts /etc/hosts"
    )
    run = box.command(*PRIVATE, "--report", box.dir / "report.json", cmd=command)
    return box.call(PYTHON, "-Ic", NAME_SERVER, *run, as_root=host, **spawn), box.report()


def test_a_call_by_name_is_listed_as_its_lookup(boxes):
    script = """
        test("sorts")
        socket.getaddrinfo("localhost", 53)
        test("asks")
        with suppress(socket.gaierror):
            socket.getaddrinfo("films.invalid", 443)
    """
    result, report = with_a_name_server(boxes(Mode("root")), python(script))
    assert [(call["address"], call["origin"]["test"]) for call in report["blocked"]] == [
        ("127.0.0.53:53/udp", "asks")
    ]
    assert result.code == 0 and "127.0.0.53:53/udp, to look up a host's name" in result.err


OTHER_HOST = """
import socket, subprocess, sys
with socket.create_server(("192.0.2.8", 2000)):
    sys.exit(subprocess.call(sys.argv[1:]))
"""


def test_a_port_of_the_runs_excuses_its_hosts_name_and_no_other_address(boxes):
    """Both addresses are on the loopback interface of a network of the test's own."""
    box = boxes(Mode("root"))
    box.write("hosts", "127.0.0.1 localhost\n192.0.2.7 builder\n")
    host = on_a_host(
        box,
        "mount --bind hosts /etc/hosts; for n in 7 8; do ip address add 192.0.2.$n dev lo; done",
    )
    script = """
        with socket.create_server(("", 2000)):
            assert socket.socket().connect_ex(("builder", 2000)) == 0
            assert socket.socket().connect_ex(("192.0.2.8", 2000)) != 0
    """
    run = box.command(*PRIVATE, "--report", box.dir / "report.json", cmd=python(script))
    assert box.call(PYTHON, "-Ic", OTHER_HOST, *run, as_root=host).code == 0
    assert [call["address"] for call in box.report()["blocked"]] == ["192.0.2.8:2000"]
