"""
--blame under real test runners, each with its adapter if it needs one.

A generated suite has 4 files of 7 tests. Each test leaks three directories: `own` by itself,
`helper` by another thread, and `child` by a process. Each file leaks one more while it is loaded.
No leak may get a wrong name, and each run says which kinds must get the right one. `pytest -s`
prints the counts.
"""

from pathlib import Path

import pytest
from blaming import by_file

TOOLS = Path("/opt/nsrun-test-tools")
FILES, TESTS = "abcd", range(7)
ALL = "own", "helper", "child"

pytestmark = pytest.mark.slow
extended = pytest.mark.extended


def generate(box, path, head, test, tail=""):
    """In the templates, FILE stands for the file's letter and ID for the test's, such as a3."""
    for file in FILES:
        body = head + "".join(test.replace("ID", f"{file}{n}") for n in TESTS) + tail
        box.write(path.replace("FILE", file), body.replace("FILE", file))


def install_adapter(box, runner, path):
    result = box.call("nsrun", "adapter", runner)
    assert result.code == 0 and f"nsrun adapter {runner} >" in result.out
    return box.write(path, result.out)


def check(box, command, name, named=ALL, loading=(None,), env=None):
    """`name` is the template of a test's name, and `loading` those for a leak outside any test."""
    options = "--blame", "--leak-gate=report", "--report=../report.json"
    process = box.start(*options, cmd=command, env=env)
    result = box.finish(process, patience=300)
    assert result.code == 0, result
    report = box.report()
    assert report["blame"]["complete"], report["blame"]
    found = {key[5:]: test for key, test in by_file(report).items() if key.startswith("leak-")}

    for file in FILES:
        assert found.pop(f"load-{file}") in [
            text and text.replace("FILE", file) for text in loading
        ]
    expected = {
        f"{kind}-{file}{n}": name.replace("FILE", file).replace("ID", f"{file}{n}")
        for kind in ALL
        for file in FILES
        for n in TESTS
    }
    assert set(found) == set(expected)
    assert {key: test for key, test in found.items() if test not in (None, expected[key])} == {}
    unnamed = [key for key, test in found.items() if test is None]
    assert [key for key in unnamed if key.startswith(named)] == []
    print(
        f"\n{' '.join(map(str, command))}: {len(found) - len(unnamed)} right, {len(unnamed)} null"
    )


def test_the_list_of_adapters(user):
    listed = user.call("nsrun", "adapter").out.partition("\n\n")[0].splitlines()
    names = {line.split()[0] for line in listed}
    assert names >= {"mocha", "jest", "vitest", "junit5", "rspec"}
    for name in names:
        install_adapter(user, name, "adapter")
    for name, advice in ("pytest", "needs no adapter"), ("missing", "lists them"):
        result = user.call("nsrun", "adapter", name)
        assert (result.code, result.out) == (64, "") and advice in result.err


BATS_TEST = """
@test "ID" {
  : >$TMPDIR/leak-own-ID
  (: >$TMPDIR/leak-helper-ID)
  mkdir $TMPDIR/leak-child-ID
}
"""


@pytest.mark.parametrize("jobs", [1, pytest.param(2, marks=extended)])
def test_bats(user, jobs):
    generate(user, "FILE.bats", "setup_file() { mkdir $TMPDIR/leak-load-FILE; }\n", BATS_TEST)
    options = ["--jobs", str(jobs), "--no-parallelize-across-files"] if jobs > 1 else []
    check(user, ["bats", *options, "."], "FILE.bats::ID")


JS_HEAD = """
const path = (name) => `${process.env.TMPDIR}/leak-${name}`;
fs.mkdirSync(path('load-FILE'));
describe('FILE', () => {
"""
JS_TEST = """
  IT('ID', async () => {
    fs.mkdirSync(path('own-ID'));
    await fs.promises.mkdir(path('helper-ID'));
    child_process.execFileSync('mkdir', [path('child-ID')]);
  });
"""
REQUIRE = "const fs = require('fs'), child_process = require('child_process');"
IMPORT = "import fs from 'fs'; import child_process from 'child_process';"


def prepare_node(box, path, imports, it="it"):
    (box.work / "node_modules").symlink_to(TOOLS / "node_modules")
    box.write("package.json", "{}")
    generate(box, path, imports + JS_HEAD, JS_TEST.replace("IT", it), "});")


@extended
@pytest.mark.parametrize("options", [[], ["--parallel", "--jobs=2"]], ids=["serial", "parallel"])
def test_mocha(user, options):
    prepare_node(user, "FILE.test.js", REQUIRE)
    install_adapter(user, "mocha", "nsrun-mocha.cjs")
    command = ["node_modules/.bin/mocha", "--require=./nsrun-mocha.cjs", "--timeout=0", *options]
    check(user, [*command, "*.test.js"], "FILE.test.js::FILE ID")


@extended
@pytest.mark.parametrize(
    "options, it, named",
    [
        (["--runInBand"], "it", ALL),
        (["--maxWorkers=2"], "it", ALL),
        (["--maxWorkers=2", "--workerThreads"], "it", ("own", "child")),
        (["--runInBand"], "(Math.random() < 0.5 ? it : it.concurrent)", ()),
    ],
    ids=["serial", "processes", "threads", "concurrent"],
)
def test_jest(user, options, it, named):
    prepare_node(user, "FILE.test.js", REQUIRE, f";{it}")
    install_adapter(user, "jest", "nsrun-jest.cjs")
    user.write("jest.config.json", '{"setupFilesAfterEnv": ["<rootDir>/nsrun-jest.cjs"]}')
    command = ["node_modules/.bin/jest", "--testTimeout=300000", *options]
    check(user, command, "FILE.test.js::FILE ID", named)


@extended
@pytest.mark.parametrize(
    "options, it, named",
    [
        (["--no-file-parallelism"], "it", ALL),
        (["--pool=forks", "--minWorkers=2", "--maxWorkers=2"], "it", ALL),
        (["--pool=threads", "--minWorkers=2", "--maxWorkers=2"], "it", ("own", "child")),
        ([], "(Math.random() < 0.5 ? it : it.concurrent)", ()),
    ],
    ids=["serial", "processes", "threads", "concurrent"],
)
def test_vitest(user, options, it, named):
    prepare_node(user, "FILE.test.mjs", IMPORT, f";{it}")
    install_adapter(user, "vitest", "nsrun-vitest.mjs")
    settings = "setupFiles: ['./nsrun-vitest.mjs'], globals: true, testTimeout: 0, cache: false"
    user.write("vitest.config.mjs", f"export default {{ test: {{ {settings} }} }};")
    command = ["node_modules/.bin/vitest", "run", *options]
    check(user, command, "FILE.test.mjs::FILE > ID", named)


RUBY_HEAD = """
def path(name) "#{ENV['TMPDIR']}/leak-#{name}" end
Dir.mkdir(path('load-FILE'))
"""
RUBY_BODY = """
    Dir.mkdir(path('own-ID'))
    Thread.new { Dir.mkdir(path('helper-ID')) }.join
    system('mkdir', path('child-ID'))
  end
"""


@extended
@pytest.mark.parametrize("jobs", [1, 4])
def test_rspec(user, jobs):
    head = RUBY_HEAD + "RSpec.describe 'FILE' do\n"
    generate(user, "FILE_spec.rb", head, "  it 'ID' do" + RUBY_BODY, "end\n")
    install_adapter(user, "rspec", "nsrun_rspec.rb")
    # rspec runs in parallel only as several processes.
    script = f"ls *_spec.rb | xargs -P{jobs} -n{4 // jobs} rspec --require ./nsrun_rspec.rb"
    check(user, ["sh", "-c", script], "FILE_spec.rb::FILE ID")


@extended
@pytest.mark.parametrize(
    "mode, named", [("", ALL), ("parallelize_me!", ("own", "child"))], ids=["serial", "threads"]
)
def test_minitest(user, mode, named):
    head = f"require 'minitest/autorun'{RUBY_HEAD}class TFILE < Minitest::Test\n{mode}\n"
    generate(user, "FILE_test.rb", head, "  def test_ID" + RUBY_BODY, "end\n")
    install_adapter(user, "minitest", "nsrun_minitest.rb")
    command = ["ruby", "-e", "Dir['./*_test.rb'].each { |file| require file }"]
    env = {"RUBYOPT": "-r./nsrun_minitest.rb", "MT_CPU": 4}
    check(user, command, "TFILE#test_ID", named, env=env)
