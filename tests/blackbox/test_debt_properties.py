"""Whatever a history holds, the debt recorded from it covers it, and pruning keeps it covered."""

import json
import random

import pytest
from histories import CONFIG, HISTORY, nsrun, read, report, write_history

COMMANDS = [["p"], ["p"], ["p"], ["p", "a"], ["p", "b"], ["p", "-n", "2"], ["q"]]
COUNT_KEYS = {"files": "file", "processes": "process", "outside": "outside", "changed": "changed"}


def draw_origin(rng):
    return {
        "test": rng.choice(["a", "b", "c", None]),
        "pid": rng.randint(1, 3),
        "phase": rng.choice([None, None, None, "shared-setup", "import"]),
        "stack": rng.choice([[], [{"file": "x.py", "line": rng.randint(1, 2)}]]),
    }


def draw_leak(rng, kind):
    word = "".join(rng.choices("aeioubdlmn", k=8))
    name = rng.choice([f"job-{rng.randint(1000, 99999)}", f"job-{word}", "lock", "d", "d/x"])
    if kind == "processes":
        return {"command": ["sleep", "1"]}
    return {"name": name if kind == "files" else f"~/absent-{name}"}


def draw_run(rng, minute):
    has_blame = rng.random() < 0.7
    leaks = {kind: [] for kind in (COUNT_KEYS if has_blame else ["files", "processes"])}
    for kind in rng.choices(list(leaks), k=rng.randint(0, 5)):
        origin = draw_origin(rng) if has_blame else None
        leaks[kind].append({**draw_leak(rng, kind), "origin": origin})
    counts = {f"{COUNT_KEYS[kind]}_count": len(found) for kind, found in leaks.items()}
    blame = {"complete": True} if has_blame else None
    return report(minute, command=rng.choice(COMMANDS), blame=blame, leaks={**leaks, **counts})


def total_of(box):
    (suite,) = json.loads(nsrun(box, "review", "--check", "--json", HISTORY).out)["suites"]
    return sum(line["ceiling"] for line in suite["allow"] + suite["allow_process"])


@pytest.mark.parametrize(
    "seeds", [range(15, 21), pytest.param(range(300), marks=pytest.mark.extended)], ids=str
)
def test_recorded_debt_covers_its_history_and_pruning_never_raises_it(user, seeds):
    for seed in seeds:
        rng, runs = random.Random(seed), []
        user.write(CONFIG, "")
        for _ in range(3):
            runs += [draw_run(rng, len(runs) + i) for i in range(rng.randint(1, 5))]
            write_history(user, *runs)
            nsrun(user, "allow", "--all", HISTORY)
            recorded = total_of(user)
            nsrun(user, "allow", "--prune", HISTORY)
            assert total_of(user) <= recorded, (seed, read(user, CONFIG))
