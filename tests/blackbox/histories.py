"""Writes histories, and reads what review makes of them."""

import itertools
import json
import os
import re

CONFIG = ".nsrun.conf"
HISTORY = "h.jsonl"
IDS = itertools.count()


def report(minute, *names, suite="unit", allow=(), matched=(), processes=(), **changes):
    """A history line. `scanned=False` is a run with both gates off."""
    scanned = changes.pop("scanned", True)
    more_gates, more_leaks = changes.pop("gates", {}), changes.pop("leaks", {})
    files = [{"area": "tmpdir", "type": "file", "bytes": 3, "name": name} for name in names]
    for file in files:
        raw = os.fsencode(file["name"])
        if raw.decode(errors="replace") != file["name"]:
            file.update(name=raw.decode(errors="replace"), name_hex=raw.hex())
    gate = "report" if scanned else "off"
    record = {
        "schema": 1,
        "id": f"{next(IDS):06}",
        "suite": suite,
        "started": f"2026-01-02T03:{minute:02}:00Z",
        "reason": "exit",
        "gates": {"leak": gate, "process": gate, "allow": list(allow), **more_gates},
        "leaks": {
            "file_count": changes.pop("file_count", len(files)) if scanned else None,
            "process_count": len(processes) if scanned else None,
            "files": files,
            "processes": [{"pid": 9, "command": argv, "ended_by": "TERM"} for argv in processes],
            **more_leaks,
        },
        "allowed": [{"pattern": pattern, "count": 1} for pattern in matched],
        "usage": {"wall_s": minute, "cpu_s": None, "memory_peak_bytes": None, "oom_kills": None},
    }
    return json.dumps({**record, **changes}) + "\n"


def write_history(box, *lines, name=HISTORY):
    box.write(name, "".join(lines))


def read(box, name):
    return (box.work / name).read_text()


def nsrun(box, *arguments, code=0, **spawn):
    result = box.call("nsrun", *arguments, **spawn)
    assert result.code == code, result.err
    return result


def review(box, *arguments):
    return json.loads(nsrun(box, "review", "--json", *(arguments or [HISTORY])).out)


def findings(box, *arguments, kind="files"):
    (suite,) = review(box, *arguments)["suites"]
    key = {"processes": "program", "denied": "write"}.get(kind, "pattern")
    return {found[key]: found for found in suite[kind]["findings"]}


def statuses(box, *arguments, kind="files"):
    return {key: found["status"] for key, found in findings(box, *arguments, kind=kind).items()}


def allow_lines(box, suite="unit"):
    (found,) = review(box, "--suite", suite, HISTORY)["suites"]
    return {line["pattern"]: line["status"] for line in found["allow"] + found["allow_process"]}


def debt(box):
    """The lines of debt, without their comments."""
    return re.findall(r"^ *(debt(?:-changed|-process)? = .*?)(?:  ; .*)?$", read(box, CONFIG), re.M)


def printed_commands(box, command, *arguments):
    text = nsrun(box, "review", *(arguments or [HISTORY])).out
    return re.findall(rf"^ +(nsrun {command} --suite .*)$", text, re.MULTILINE)


def paste(box, command):
    result = box.call("bash", "-c", command)
    assert result.code == 0, result.err
