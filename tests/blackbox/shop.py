"""A small pytest project whose tests leak through one helper."""

HELPERS = """import pathlib
import tempfile


def make_upload():
    directory = tempfile.mkdtemp(prefix="upload-")
    pathlib.Path(directory, "photo.png").write_text("photo")
"""
HELPER_LINE = 6


def leaky_shop(box, counts):
    """Each test leaks as many directories as `counts` gives for its name, on its third line."""
    box.mkdir("tests")
    box.write("tests/helpers.py", HELPERS)
    tests = [
        f"def test_{name}():\n    for _ in range({count}):\n        make_upload()\n"
        for name, count in counts.items()
    ]
    box.write("tests/test_shop.py", "from helpers import make_upload\n" + "".join(tests))


def run_shop(box, *options, directory=".", env=None):
    pytest = ["/usr/bin/python3", "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    command = box.command("--blame", *options, cmd=[*pytest, box.work / "tests"])
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **(env or {})}
    result = box.call("env", "-C", directory, *command, env=env)
    assert " passed" in result.out, result
    return result
