"""Whether a copy of nsrun, however it was delivered, leads from a leak to its test and line."""

import json
from typing import NamedTuple

from generated import place_of, places
from harness import CHECKOUT


class Sample(NamedTuple):
    path: str
    source: str  # leaks a directory whose name starts with `leaked`
    command: list
    test: str


# Each language needs another part of the delivery: nsrun reads Python from outside, C with libdw,
# and Node.js and Ruby through agents that it carries.
SAMPLES = {
    "python": Sample(
        "test_shop.py",
        "import tempfile\n\ndef test_resize():\n    tempfile.mkdtemp(prefix='leaked')\n",
        ["/usr/bin/python3", "-B", "-m", "pytest", "-p", "no:cacheprovider", "test_shop.py"],
        "test_shop.py::test_resize",
    ),
    "c": Sample(
        "shop.c",
        """#include <stdlib.h>
        #include <sys/stat.h>
        #include <unistd.h>
        int main(void) {
            if (setenv("NSRUN_TEST", "resize", 1) < 0 || chdir(getenv("TMPDIR")) < 0)
                return 1;
            return mkdir("leaked", 0700) < 0;
        }
        """,
        ["./shop"],
        "resize",
    ),
    "node": Sample(
        "shop.test.js",
        """require('node:test')('resize', () => {
          require('node:fs').mkdtempSync(process.env.TMPDIR + '/leaked');
        });
        """,
        ["node", "--test", "shop.test.js"],
        "shop.test.js::resize",
    ),
    "ruby": Sample(
        "shop_test.rb",
        """require 'minitest/autorun'
        require 'tmpdir'
        class ShopTest < Minitest::Test
          def test_resize
            Dir.mktmpdir('leaked')
          end
        end
        """,
        ["ruby", "shop_test.rb"],
        "ShopTest#test_resize",
    ),
}


def without_the_checkout():
    """A prefix for a command, which then finds nothing where the checkout is."""
    return ["bwrap", "--dev-bind", "/", "/", "--tmpfs", CHECKOUT]


def assert_gives_lines(box, *nsrun, languages=tuple(SAMPLES)):
    """`nsrun` is the command that starts it, in `box.work`. The sample in C needs no library."""
    for language in languages:
        sample = SAMPLES[language]
        box.write(sample.path, sample.source)
        if language == "c":
            built = box.call("gcc", "-g", "-static", "-o", "shop", sample.path)
            assert built.code == 0, built.err

        result = box.call(*nsrun, "--blame", "--report=lines.json", "--", *sample.command)
        assert result.code == 65, result
        (leak,) = json.loads((box.work / "lines.json").read_text())["leaks"]["files"]
        path, line = place_of(box, sample.path, "leaked")
        assert (leak["origin"]["test"], places(leak["origin"])[0]) == (sample.test, (path, line))
        assert f"at {path}:{line}" in result.err
