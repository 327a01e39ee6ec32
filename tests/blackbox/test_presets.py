"""The built-in patterns: real tools pass the gate, and fixtures with similar names do not."""

from pathlib import Path

import pytest
from harness import Mode
from toolchains import SUITES, TOOLS, search_path

# Where the leaks are looked for. Both ways see the scratch, HOME and /tmp.
WAYS = {
    "private": ["--private", "home,tmp,shm"],
    "outside": ["--outside-gate", "enforce", "--allow", "./*"],
}


@pytest.mark.extended
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("tool", SUITES)
def test_a_clean_suite_passes(boxes, tool, way):
    box = boxes(Mode("user"))
    script, files = SUITES[tool]
    for name, content in files.items():
        for parent in reversed(Path(name).parents[:-1]):
            box.mkdir(parent)
        box.write(name, content)
    env = {
        "PATH": search_path(box),
        "NODE_PATH": TOOLS / "node_modules",
        "HOME": box.mkdir(box.dir / "home"),
    }
    # Without a network, no tool can look for updates.
    options = "--private", "net", *WAYS[way]
    result = box.finish(box.start(*options, sh=script, env=env), patience=600)
    assert result.code == 0, result.out + result.err


SIMILAR = """
    pytest-output pytest-of uv-cache.lock uv-0123.lock node-compile-cache.bak jiti-fixture
    yarn--fixture yarn-1 tsx-fixture tsx-1x tsx-cache-old v8-compile-cache-test jest_fixture jest_
    playwright-transform-cache-x tmux-test hsperfdata gradle-worker-classpath.txt .X11-unix.old
    org.chromium.Chromium.profile NuGet clr-debug-pipe dotnet-diagnostic.log nx-native .sbtopts
""".split()


def test_fixtures_with_similar_names_are_leaks(user):
    result, report = user.run_reported(cmd=["sh", "-c", 'cd $TMPDIR; touch "$@"', "sh", *SIMILAR])
    assert result.code == 65
    assert sorted(leak["name"] for leak in report["leaks"]["files"]) == sorted(SIMILAR)
