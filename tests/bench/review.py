#!/usr/bin/env python3
"""Times `nsrun review` on the history of a large CI matrix, and prints the median round."""

import argparse
import json
import os
import random
import string
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path
from typing import Any, Dict, List, Tuple

SUITES = ["unit", "integration", "browser", "migration"]
ALLOW = ["chrome-*", ".org.chromium.*", "ssh-*", "legacy.lock"]
ALPHANUMERIC = string.ascii_letters + string.digits
SHARDS = 8
ROUNDS = 5


def draw(rng: random.Random, alphabet: str, length: int) -> str:
    return "".join(rng.choices(alphabet, k=length))


def leaked_names(rng: random.Random) -> List[str]:
    """Two or three a run, named as mkdtemp, Python, a pid, a UUID and Go would."""
    names = [
        "upload-" + draw(rng, ALPHANUMERIC, 6),
        "tmp" + draw(rng, string.ascii_lowercase + string.digits + "_", 8),
        f"core.{rng.randrange(2, 4194304)}",
        f"session-{uuid.UUID(int=rng.getrandbits(128))}.json",
        f"go-build{rng.randrange(10**8, 2**32)}",
        "fixtures.db",
    ]
    return sorted(rng.sample(names, rng.choice([2, 3])))


def report(rng: random.Random, number: int) -> Dict[str, Any]:
    """A report with every key that a real one has, at its real length."""
    run_id, suite = draw(rng, ALPHANUMERIC, 6), rng.choice(SUITES)
    marker = {"token": f"{rng.getrandbits(256):064x}"}
    file = {"area": "tmpdir", "type": "file", "bytes": 96, "created_s": 1.5, "left_by_kill": False}
    files = [dict(name=name, **file) for name in leaked_names(rng)]
    server = ["redis-server", "--port", str(rng.randrange(1024, 65536))]
    processes = [{"pid": 4243, "command": server, "ended_by": "TERM"}] * (rng.random() < 0.2)
    return {
        "schema": 1,
        "id": run_id,
        "suite": suite,
        "command": ["python3", "-m", "pytest", f"tests/{suite}"],
        "started": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1767225600 + 300 * number)),
        "exit_code": 0,
        "reason": "exit",
        "refusal": None,
        "payload": {"exit_code": 0, "signal": None},
        "containment": "scope",
        "scratch": "tmpfs",
        "unit": f"nsrun-{suite}-{run_id}.scope",
        "fallbacks": [],
        "arm": marker,
        "ack": marker,
        "cleanup_proven": True,
        "problems": [],
        "gates": {"leak": "report", "process": "report", "allow": ALLOW},
        "leaks": {
            "file_count": len(files),
            "process_count": len(processes),
            "files": files,
            "processes": processes,
        },
        "allowed": [{"pattern": "pytest-of-*", "count": 1}, {"pattern": "chrome-*", "count": 2}],
        "usage": {
            "wall_s": round(rng.lognormvariate(4, 0.3), 3),
            "cpu_s": round(rng.lognormvariate(3.5, 0.3), 3),
            "memory_peak_bytes": rng.randrange(1 << 26, 1 << 30),
            "pids_peak": rng.randrange(2, 50),
            "oom_kills": 0,
        },
        "timeout_tree": None,
        "kept": None,
    }


def write_shards(directory: Path, runs: int) -> List[Path]:
    rng = random.Random(1)
    paths = [directory / f"shard-{shard}.jsonl" for shard in range(SHARDS)]
    for shard, path in enumerate(paths):
        with path.open("w") as file:
            for number in range(shard, runs, SHARDS):
                print(json.dumps(report(rng, number)), file=file)
    return paths


def measure(nsrun: str, paths: List[Path]) -> Tuple[float, float, float, Dict[str, Any]]:
    """Wall and CPU seconds, the peak RSS in MiB, and the review."""
    start = time.monotonic()
    command = [nsrun, "review", "--json", "--no-config", *map(str, paths)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    wall = time.monotonic() - start
    if status != 0:
        sys.exit("nsrun review failed")
    return wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, json.loads(output)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nsrun", help="the path of the nsrun binary")
    parser.add_argument("--runs", type=int, default=100_000)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as directory:
        paths = write_shards(Path(directory), arguments.runs)
        size = sum(path.stat().st_size for path in paths) / 2**20
        rounds = [measure(arguments.nsrun, paths) for _ in range(ROUNDS)]

    wall, cpu, peak, review = sorted(rounds, key=lambda found: found[0])[ROUNDS // 2]
    suites = review["suites"]
    runs = sum(suite["runs"] for suite in suites)
    patterns = {found["pattern"] for suite in suites for found in suite["files"]["findings"]}
    print(f"{runs} runs in {SHARDS} files of together {size:.0f} MiB")
    print(f"{len(patterns)} patterns: {' '.join(sorted(patterns)[:20])}")
    print(f"{wall:.2f} s ({cpu:.2f} s of CPU), peak RSS {peak:.1f} MiB")
    return 0 if runs == arguments.runs else 1


if __name__ == "__main__":
    sys.exit(main())
