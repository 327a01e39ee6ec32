"""
The examples of a guide or a manual page, which are run in order in one directory.

A block that starts with a comment that is just a path is written to that file. In a block that
starts with "$ ", each such line is a command, and the lines up to the next are what it prints. A
line "..." there stands for any number of lines.
"""

import re
import subprocess
from pathlib import Path

# What differs from run to run, or from host to host, is left out of the comparison.
UNSTEADY = [
    r"(?<=pid )\d+",
    r", made [^,\n]+ into the run",  # not every file system has that time
    r"(?<=^nsrun:) +\d+ \w+( in \S+)?(?=: )",  # a process in a tree
    r"[\d.]+ ?m?s\b",
    r" +(-|[\d.]+ [KM]iB) +\d{4}-\d\d-\d\d",  # review's memory and date
    r"\d{4}-\d\d-\d\d",
    r"(?<=upload-)\w{6,}|(?<=db-)\w{6,}",
    r"(?<=--allow )\S+( --allow \S+)*",  # a random name is sometimes taken for a word
    r"(?<=127\.0\.0\.1:)\d{5}",
    r"(?<=pytest-of-)\w+",
    r"(?<=Linux )\S+, as uid \d+",
]


def blocks(page):
    return re.findall(r"^```\w*\n(.*?)^```", page.read_text(), re.M | re.S)


def path_of(block):
    found = re.match(r"(?:#|//) ([\w./-]+)\n", block)
    return found and Path(found[1])


def commands_of(block):
    """Each command, with what the page says that it prints."""
    if not block.startswith("$ "):
        return []
    return [part.split("\n", 1) for part in re.split(r"^\$ ", block, flags=re.M)[1:]]


def steady(output):
    output = re.sub("|".join(UNSTEADY), "", output, flags=re.M)
    return re.sub(r"[ \t]+", " ", output)


def is_shown_by(shown, output):
    lines = steady(shown).splitlines(keepends=True)
    pattern = "".join(r"(?:.*\n)*" if line.strip() == "..." else re.escape(line) for line in lines)
    return re.fullmatch(pattern, steady(output)) is not None


def write(box, path, content):
    if not (box.work / path.parent).exists():
        box.mkdir(path.parent)
    box.write(path, content)


def run(box, command):
    """The manual's project lies in /src/shop."""
    env = {"PATH": f"{box.bin}:/usr/bin:{box.env['PATH']}", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}
    process = box.spawn("bash", "-c", command, env=env, stderr=subprocess.STDOUT)
    return box.finish(process, patience=300).out.replace(str(box.work), "/src/shop")


def play(box, page):
    """Yields each command, what the page shows for it, and what it really prints."""
    for block in blocks(page):
        if path_of(block):
            write(box, path_of(block), block)
        for command, shown in commands_of(block):
            yield command, shown, run(box, command)
