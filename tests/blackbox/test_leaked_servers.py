"""A leaked server is one entry, with the processes beneath it and the addresses they listen on."""

import re

from blaming import PYTHON

SERVER = """
import os, socket, subprocess, sys, time
server, local = socket.create_server(("127.0.0.1", 0)), socket.socket(socket.AF_UNIX)
local.bind(f"\\0{os.environ['TEST_BOX']}\\x1b")
local.listen()
workers = [subprocess.Popen(["sleep", "300"]) for _ in range(int(sys.argv[1]))]
print(server.getsockname()[1], file=open("port", "w"), flush=True)
time.sleep(300)
"""


def leak_server(box, workers, *options):
    """A shell is the top process, and the server is its child."""
    box.write("server.py", SERVER)
    script = f"""
        rm -f port; sh -c '{PYTHON} -IS server.py {workers}; :' >/dev/null 2>&1 &
        until [ -s port ]; do sleep 0.02; done
    """
    result, report = box.run_reported(*options, sh=script)
    return result, report["leaks"], re.sub(r"pid \d+", "pid N", result.err)


def test_a_tree_is_one_entry_and_the_json_has_each_process(user):
    result, leaks, text = leak_server(user, 2)
    address = f"127.0.0.1:{user.line('port')}"
    assert text.splitlines()[1].startswith("nsrun:   pid N: sh -c ")
    assert f"(ended by TERM), listening on {address} " in text and "\x1b" not in text
    assert text.splitlines()[2:5] == [
        rf"nsrun:     \_ pid N: {PYTHON} -IS server.py 2 (ended by TERM)",
        r"nsrun:        \_ pid N: sleep 300 (ended by TERM)",
        r"nsrun:        \_ pid N: sleep 300 (ended by TERM)",
    ]
    assert "4 process(es) left running" in text and "more" not in text

    by_name = {process["name"]: process for process in leaks["processes"]}
    assert len(leaks["processes"]) == 4 == sum(group["count"] for group in leaks["process_groups"])
    assert by_name["sleep"]["parent"] == by_name["python3"]["pid"]
    assert by_name["python3"]["parent"] == by_name["sh"]["pid"]
    assert by_name["python3"]["listens"] == [address, f"@{user.suite}\x1b"]


def test_many_workers_are_counted_unless_verbose(user):
    text = leak_server(user, 12)[2]
    assert text.count("sleep 300") == 4 and r"\_ 8 more processes beneath it" in text
    assert leak_server(user, 12, "--verbose")[2].count("sleep 300 (ended") == 12


def test_what_lies_beneath_known_debt_has_an_entry_of_its_own(user):
    user.write(".nsrun.conf", "[defaults]\ndebt-process = 1 sh\n")
    result, leaks, text = leak_server(user, 1, "--process-gate=enforce")
    assert (result.code, leaks["process_count"]) == (65, 2)
    assert f"nsrun:   pid N: {PYTHON} -IS server.py 1 (ended by TERM), listening on " in text
