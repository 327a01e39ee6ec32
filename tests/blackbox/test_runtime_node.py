"""--blame names the test and the line under Node.js, and its agent changes nothing."""

import json
import shutil

import pytest
from generated import TOOLS, Suite, blame, place_of, places
from harness import Mode
from test_hangs import hang_of, running

pytestmark = pytest.mark.slow
extended = pytest.mark.extended

# The system's Node.js with older runners, and the newest of both.
NEWEST = TOOLS / "newest-runners"
versions = pytest.mark.parametrize("version", ["oldest", "newest"])


def prepare(box, version):
    """Returns the environment for that version."""
    (box.work / "node_modules").symlink_to(
        (NEWEST if version == "newest" else TOOLS) / "node_modules"
    )
    box.write("package.json", "{}")
    first = {"newest": f"{TOOLS}/nodejs-26/bin:", "18": f"{TOOLS}/nodejs-18/bin:"}.get(version, "")
    return {"PATH": first + box.env["PATH"]}


MODULES = "fs", "child_process"
REQUIRE = "".join(f"const {name} = require('{name}');" for name in MODULES)
IMPORT = "".join(f"import * as {name} from 'node:{name}';" for name in MODULES)
HEAD = """
const path = (name) => `${process.env.TMPDIR}/leak-${name}`;
const pause = () => new Promise((resolve) => setTimeout(resolve, 1));
fs.mkdirSync(path('load-FILE'));
"""
TEST = """
  IT('ID', async () => {
    fs.mkdirSync(path('own-ID'));
    await pause();
    await fs.promises.mkdir(path('helper-ID'));
    await new Promise((resolve) => setTimeout(() => {
      fs.writeFile(path('timer-ID'), '', resolve);
    }, 1));
    await new Promise((resolve) => fs.createWriteStream(path('stream-ID')).end(resolve));
    child_process.execFileSync('mkdir', [path('child-ID')]);
    await new Promise((resolve) => child_process.execFile('mkdir', [path('later-ID')], resolve));
  });
"""
KINDS = "own", "helper", "timer", "stream", "child", "later"

# Compilers drop these lines, so those below move.
TYPES = """
interface Unused {

  field: number;
}
"""


def check(
    box, path, imports, command, name, env=None, it="it", group="describe('FILE', ", files="abcd"
):
    head = imports + HEAD + (f"{group}() => {{" if group else "{")
    if path.endswith("ts"):
        head = TYPES + head.replace("(name)", "(name: string)")
    suite = Suite(box, path, head, TEST.replace("IT", it), "});" if group else "}", files, tests=3)
    everything = {"named": KINDS, "lined": KINDS, "kinds": KINDS}
    return suite.check(command, f"{path}::{name}", **everything, loading=(None, path), env=env)


NODE_TEST = "const { describe, it, test, before, beforeEach, afterEach } = require('node:test');"
CONCURRENT = "describe('FILE', { concurrency: true }, "


def test_concurrent_tests_of_node_test(user):
    command = ["node", "--test"]
    imports = REQUIRE + NODE_TEST
    found = check(user, "FILE.test.js", imports, command, "FILE > ID", group=CONCURRENT, files="ab")
    assert found["load-a"]["test"] == "a.test.js"


@extended
@versions
@pytest.mark.parametrize("group", ["describe('FILE', ", CONCURRENT], ids=["serial", "concurrent"])
def test_node_test(user, version, group):
    imports = IMPORT + "import { describe, it } from 'node:test';"
    command = ["node", "--test", "--test-concurrency=2"]
    check(user, "FILE.test.mjs", imports, command, "FILE > ID", prepare(user, version), group=group)


@extended
def test_node_test_in_one_process(user):
    command = ["node", "--test", "--test-isolation=none"]
    check(user, "FILE.test.js", REQUIRE + NODE_TEST, command, "FILE > ID", prepare(user, "newest"))


@extended
@versions
@pytest.mark.parametrize("options", [[], ["--parallel", "--jobs=2"]], ids=["serial", "parallel"])
def test_mocha(user, version, options):
    command = ["node_modules/.bin/mocha", "--timeout=0", *options, "*.test.js"]
    check(user, "FILE.test.js", REQUIRE, command, "FILE ID", prepare(user, version))


JEST = ["node_modules/.bin/jest", "--testTimeout=300000"]


@extended
@versions
@pytest.mark.parametrize(
    "options, it",
    [
        (["--runInBand"], "it"),
        (["--runInBand", "--coverage", "--coverageReporters=text"], "it"),
        (["--runInBand", "--transform={}"], "it"),
        (["--maxWorkers=2"], "it"),
        (["--maxWorkers=2", "--workerThreads"], "it"),
        (["--runInBand"], ";('ID'[1] % 3 ? it.concurrent : it)"),
    ],
    ids=["serial", "coverage", "untransformed", "processes", "threads", "concurrent"],
)
def test_jest(user, version, options, it):
    check(user, "FILE.test.js", REQUIRE, JEST + options, "FILE ID", prepare(user, version), it)


VITEST = ["node_modules/.bin/vitest", "run", "--globals", "--testTimeout=0", "--no-cache"]


@extended
@versions
@pytest.mark.parametrize(
    "options, it",
    [
        (["--no-file-parallelism", "--no-isolate"], "it"),
        (["--pool=forks"], "it"),
        (["--pool=threads"], "it"),
        ([], ";('ID'[1] % 3 ? it.concurrent : it)"),
    ],
    ids=["serial", "processes", "threads", "concurrent"],
)
def test_vitest(user, version, options, it):
    check(user, "FILE.test.ts", IMPORT, VITEST + options, "FILE > ID", prepare(user, version), it)


@extended
def test_vitest_in_realms(user):
    """Under Node.js 20 these pools crash by themselves, whenever the collector runs too early."""
    command = [*VITEST, "--pool=vmThreads"]
    check(user, "FILE.test.ts", IMPORT, command, "FILE > ID", prepare(user, "newest"))


AVA = ["node_modules/.bin/ava", "--timeout=5m"]


@extended
@versions
@pytest.mark.parametrize("options", [[], ["--serial"], ["--no-worker-threads"]], ids=str)
def test_ava(user, version, options):
    user.write("ava.config.mjs", "export default { cache: false, failWithoutAssertions: false };")
    imports = IMPORT + "import it from 'ava';"
    check(user, "FILE.test.mjs", imports, AVA + options, "ID", prepare(user, version), group="")


MOCHA = ["node_modules/.bin/mocha", "--timeout=0"]
TS_JEST = '--transform={"ts$": ["ts-jest", {"diagnostics": false}]}'


@extended
@pytest.mark.parametrize(
    "version, command",
    [
        ("oldest", [*MOCHA, "--require=ts-node/register/transpile-only", "*.test.ts"]),
        ("oldest", [*MOCHA, "--require=tsx/cjs", "*.test.ts"]),
        ("newest", [*MOCHA, "--import=tsx", "*.test.ts"]),
        ("newest", [*MOCHA, "*.test.ts"]),
        ("oldest", [*JEST, "--runInBand", TS_JEST]),
    ],
    ids=["ts-node", "tsx", "tsx-import", "stripped", "ts-jest"],
)
def test_typescript(user, version, command):
    user.write("tsconfig.json", '{"compilerOptions": {"module": "commonjs", "target": "es2020"}}')
    check(user, "FILE.test.ts", IMPORT, command, "FILE ID", prepare(user, version), files="ab")


def test_compiled_code_has_the_line_of_its_source_or_none(user):
    """One file has a source map beside it. The other is changed as it is loaded, and has no map."""
    user.write("built.ts", "\n\nmkdir();\n")
    source_map = {"version": 3, "sources": ["built.ts"], "mappings": "AAEA"}
    user.write("built.js.map", json.dumps(source_map))
    make = "require('fs').mkdirSync(process.env.TMPDIR + '/leak-%s');\n"
    user.write("built.js", make % "built" + "//# sourceMappingURL=built.js.map\n")
    user.write("moved.txt", make % "moved" + "// Padding, so that there is such a line.\n" * 9)
    user.write(
        "main.js",
        "require.extensions['.txt'] = (module, path) =>\n"
        "  module._compile('\\n\\n' + require('fs').readFileSync(path), path);\n"
        "require('./built.js');\n"
        "require('./moved.txt');\n",
    )
    found = blame(user, ["node", "main.js"])
    assert places(found["built"]) == [("built.ts", 3), ("main.js", 3)]
    assert places(found["moved"]) == [("main.js", 2), ("main.js", 4)]


HOOKS = """
const make = (name) => fs.mkdirSync(`${process.env.TMPDIR}/leak-${name}`);
GROUP {
  BEFORE(() => { make('shared-setup'); });
  EACHbeforeEach(async () => { await null; make('setup'); });
  EACHafterEach(() => { make('teardown'); });
  AFTER(() => { make('shared-teardown'); });
  it('one', async () => { make('test'); });
}END
"""
RUNNERS = {
    "node": (
        ["node", "--test"],
        "import { describe, it, before, after, beforeEach, afterEach } from 'node:test';",
    ),
    "mocha": ([*MOCHA, "a.test.mjs"], ""),
    "jest": ([*JEST, "--runInBand"], ""),
    "vitest": (VITEST, ""),
    "ava": (AVA, "import it from 'ava';"),
}
runners = pytest.mark.parametrize(
    "runner, version",
    [
        pytest.param(
            runner, version, marks=[] if (runner, version) == ("node", "oldest") else extended
        )
        for runner in RUNNERS
        for version in ("oldest", "newest")
    ],
)


def write_file(box, runner, version, body):
    """Returns the file's name, and the command and the environment that run it."""
    command, imports = RUNNERS[runner]
    path = "a.test.js" if runner == "jest" else "a.test.mjs"
    box.write(path, (REQUIRE if runner == "jest" else IMPORT) + imports + body)
    box.write("ava.config.mjs", "export default { cache: false, failWithoutAssertions: false };")
    return path, command, prepare(box, version)


def run_file(box, runner, version, body):
    """Returns the file's name, and the origins."""
    path, command, env = write_file(box, runner, version, body)
    return path, blame(box, command, env=env)


@runners
def test_a_hook_says_so(user, runner, version):
    suffix = "All" if runner in ("jest", "vitest") else ""
    words = {"GROUP": "describe('all', () =>", "END": ");", "EACH": ""}
    if runner == "ava":
        words = {"GROUP": "", "END": "", "EACH": "it."}
    words.update(BEFORE=f"{words['EACH']}before{suffix}", AFTER=f"{words['EACH']}after{suffix}")
    body = HOOKS
    for word, text in words.items():
        body = body.replace(word, text)
    path, found = run_file(user, runner, version, body)

    title = {"ava": "one", "mocha": "all one", "jest": "all one"}.get(runner, "all > one")
    assert {name: (origin["test"], origin["phase"]) for name, origin in found.items()} == {
        "shared-setup": (path, "shared-setup"),
        "setup": (f"{path}::{title}", "setup"),
        "test": (f"{path}::{title}", None),
        "teardown": (f"{path}::{title}", "teardown"),
        "shared-teardown": (path, "shared-teardown"),
    }
    for name, origin in found.items():
        assert places(origin)[1] == place_of(user, path, f"'{name}'")


QUEUE = """
const jobs = [];
let timer;
exports.submit = (job) => new Promise((resolve) => {
  jobs.push(() => resolve(job()));
  timer ??= setInterval(() => jobs.shift()?.(), 1);
});
exports.close = () => clearInterval(timer);
"""
SHARING = """
const path = (name) => `${process.env.TMPDIR}/leak-${name}`;
let release;
const released = new Promise((resolve) => { release = resolve; });
FIRST('first', async () => {
  await queue.submit(() => {});
  WAIT
});
SECOND('second', async () => {
  await queue.submit(() => fs.mkdirSync(path('queued')));
  queue.close();
  release();
});
"""


@runners
@pytest.mark.parametrize("overlap", [False, True], ids=["afterwards", "meanwhile"])
def test_a_queue_does_not_take_the_name_of_the_test_that_started_it(user, runner, version, overlap):
    it = "it.serial" if runner == "ava" else "it"
    body = SHARING.replace("WAIT", "await released;" if overlap else "")
    if overlap and runner == "node":
        body = f"describe('all', {{ concurrency: true }}, () => {{ {body} }});"
    elif overlap:
        # mocha has no concurrent tests, but one that has timed out goes on.
        it = {"ava": "it", "mocha": "it"}.get(runner, "it.concurrent")
        body = (
            body.replace("await released", "released.then(() => {})") if runner == "mocha" else body
        )
    user.write("queue.cjs", QUEUE)
    load = (
        "const queue = require('./queue.cjs');"
        if runner == "jest"
        else "import queue from './queue.cjs';"
    )
    path, found = run_file(
        user, runner, version, load + body.replace("FIRST", it).replace("SECOND", it)
    )
    assert found["queued"]["test"] in (None, path)
    assert places(found["queued"])[0] == place_of(user, path, "'queued'")


MANY_WAYS = """
const { Worker } = require('worker_threads');
const path = (name) => `${process.env.TMPDIR}/leak-${name}`;
const inWorker = (name, settings) => new Promise((resolve) => {
  new Worker('./worker.js', { ...settings, workerData: path(name) }).on('exit', resolve);
});
describe('all', { concurrency: true }, () => {
  for (let number = 0; number < 20; number++) {
    it(`${number}`, async () => {
      const made = await fs.promises.mkdtemp(path('same-'));
      fs.renameSync(made, path(`renamed-${number}`));
    });
  }
});
test('ways', async () => {
  await fs.promises.mkdir(path('deep/er'), { recursive: true });
  fs.writeFileSync(path('written'), '');
  await fs.promises.writeFile(path('promised'), '');
  fs.copyFileSync(__filename, path('copied'));
  fs.symlinkSync('nowhere', path('linked'));
  fs.cpSync('data', path('tree'), { recursive: true });
  await fs.promises.cp('data', path('forest'), { recursive: true });
  await new Promise((resolve) => fs.mkdtemp(path('called-'), (error, made) => {
    resolve(fs.renameSync(made, path('back')));
  }));
  await inWorker('plain', {});
  await inWorker('arguments', { execArgv: [] });
  await inWorker('environment', { env: {} });
  child_process.spawn('sleep', ['600'], { stdio: 'ignore' }).unref();
});
"""


@pytest.mark.parametrize(
    "version", ["oldest", *(pytest.param(v, marks=extended) for v in ("18", "newest"))]
)
def test_each_way_to_leak(user, version):
    user.mkdir("data")
    user.write("data/file", "")
    user.write("a.test.js", REQUIRE + NODE_TEST + MANY_WAYS)
    user.write("worker.js", "\nrequire('fs').mkdirSync(require('worker_threads').workerData);")
    found = blame(user, ["node", "a.test.js"], env=prepare(user, version))

    for number in range(20):
        origin = found.pop(f"renamed-{number}")
        assert origin["test"] == f"a.test.js::all > {number}"
    assert {origin["test"] for origin in found.values()} == {"a.test.js::ways"}
    for name in "plain", "arguments", "environment":
        assert places(found.pop(name)) == [("worker.js", 2)]
    assert set(found) == set("deep written promised copied linked tree forest back".split())
    for name, origin in found.items():
        word = {"deep": "deep/er", "back": "'called-'"}.get(name, f"'{name}'")
        assert place_of(user, "a.test.js", word) in places(origin), name
    (process,) = user.report()["leaks"]["processes"]
    assert process["origin"]["test"] == "a.test.js::ways"
    assert places(process["origin"]) == [place_of(user, "a.test.js", "'sleep'")]


SHARED_WORKER = """
const { Worker } = require('worker_threads');
const { once } = require('events');
let worker;
const make = (name) => {
  worker ??= new Worker('./worker.js');
  worker.postMessage(`${process.env.TMPDIR}/leak-${name}`);
  return once(worker, 'message');
};
test('first', () => make('first'));
test('second', () => make('second').then(() => worker.terminate()));
"""
WORKER = """const { parentPort } = require('worker_threads');
parentPort.on('message', (path) => parentPort.postMessage(require('fs').mkdirSync(path)));
"""


def test_a_worker_has_the_name_of_its_starter_only_while_that_runs(user):
    user.write("a.test.js", NODE_TEST + SHARED_WORKER)
    user.write("worker.js", WORKER)
    found = blame(user, ["node", "a.test.js"])
    assert {name: (origin["test"], places(origin)) for name, origin in found.items()} == {
        "first": ("a.test.js::first", [("worker.js", 2)]),
        "second": (None, [("worker.js", 2)]),
    }


def test_the_agent_is_not_in_the_coverage(user):
    user.write("a.test.js", NODE_TEST + "test('one', () => {});")
    result = user.run("--blame", cmd=["node", "--test", "--experimental-test-coverage"])
    assert result.code == 0 and "all files" in result.out, result
    assert "nsrun" not in result.out


SELF_PORTRAIT = """
const fs = require('fs');
const { Worker, isMainThread } = require('worker_threads');
const failure = (work) => { try { work(); } catch (error) { return error.message; } };
const { NODE_OPTIONS, NSRUN_AGENT } = process.env;
fs.writeSync(1, JSON.stringify([
  NODE_OPTIONS, NSRUN_AGENT?.replaceAll('.', ''), process.execArgv, Object.keys(require.cache),
  Object.keys(globalThis), `${fs.mkdirSync}`, Error.stackTraceLimit, `${Error.prepareStackTrace}`,
  failure(() => fs.mkdirSync('/dev/null/x')), failure(() => fs.mkdirSync(7)),
]) + '\\n');
if (isMainThread) {
  failure(() => fs.mkdirSync(process.env.TMPDIR + '/leak-own'));
  fs.promises.mkdtemp('/missing/x').catch((error) => {
    console.error(error.code);
    failure(() => new Worker(__filename, { env: { NODE_OPTIONS: '--no-warnings' } }));
  });
}
"""


@pytest.mark.parametrize(
    "script, has_line",
    [
        ("node portrait.js", True),
        ("NODE_OPTIONS='--no-warnings --title \"a b\"' node portrait.js", True),
        ("NODE_OPTIONS= node --no-warnings --frozen-intrinsics portrait.js", True),
        ("node --pending-deprecation --throw-deprecation portrait.js", True),
        (
            "node --no-warnings $PERMISSION --allow-fs-read=$PWD --allow-fs-write=* portrait.js",
            False,
        ),
        ("node --env-file=settings portrait.js", False),
        (f"NODE_OPTIONS=--title={'x' * 600} node portrait.js", False),
    ],
    ids=["plain", "options", "frozen", "deprecation", "permission", "env-file", "long"],
)
@pytest.mark.parametrize("version", ["oldest", pytest.param("newest", marks=extended)])
def test_the_suite_sees_no_difference(user, version, script, has_line):
    user.write("portrait.js", SELF_PORTRAIT)
    user.write("settings", "NODE_OPTIONS=--stack-trace-limit=7\n")
    env = prepare(user, version)
    is_stable = (
        "--permission" in user.call("node", "--help", env=env).out
        if "PERMISSION" in script
        else False
    )
    env["PERMISSION"] = "--permission" if is_stable else "--experimental-permission"
    script = f"set -f; {script} 2>&1"

    bare = user.run("--leak-gate=off", sh=script, env={**env, "NSRUN_AGENT": ""})
    result, report = user.run_reported("--blame", "--leak-gate=report", sh=script, env=env)
    assert (result.code, result.out) == (0, bare.out) and bare.code == 0
    (leak,) = report["leaks"]["files"]
    expected = [place_of(user, "portrait.js", "leak-own")] if has_line else []
    assert places(leak["origin"])[:1] == expected


LEAK = "\nrequire('fs').mkdirSync(process.env.TMPDIR + '/leak-own');"


@pytest.mark.parametrize(
    "options", [["--confine"], ["--private=tmp,pid"], ["--clear-env"]], ids=lambda words: words[0]
)
def test_the_agent_gets_into_a_confined_run(user, options):
    user.write("leak.js", LEAK)
    found = blame(user, [shutil.which("node"), "leak.js"], *options)
    assert places(found["own"]) == [("leak.js", 2)]


def test_the_agent_serves_the_user_that_root_names(boxes):
    box = boxes(Mode("root"))
    box.write("leak.js", LEAK)
    box.dir.chmod(0o777)
    found = blame(box, ["node", "leak.js"], "--user=nobody")
    assert places(found["own"]) == [("leak.js", 2)]


def test_node_starts_where_it_could_not_read_the_agent(user):
    """An inner run may read only its own root, and the other command has that covered."""
    script = """
        nsrun --allow-nested --confine --base $TMPDIR -- node -p 1 &&
        unshare -Urm sh -c 'mount -t tmpfs none $NSRUN_ROOT && node -p 2'
    """
    result = user.run("--blame", sh=script)
    assert (result.code, result.out) == (0, "1\n2\n"), result


HANGS = {
    "sleeps": "await new Promise((resolve) => setTimeout(resolve, 300000));",
    "blocks": "child_process.execFileSync('sleep', ['300']);",
    "spins": "for (;;);",
}
HANGING = """
it('hangs', async () => {
  fs.writeFileSync('ready', '');
  %s // at-hang
});
"""


@runners
@pytest.mark.parametrize(
    "how", [pytest.param(how, marks=[] if how == "blocks" else extended) for how in HANGS]
)
def test_blame_names_a_test_that_hangs(user, runner, version, how):
    """V8 has no stack for a test that awaits, and none that could be read for one that spins."""
    path, command, env = write_file(user, runner, version, HANGING % HANGS[how])
    _, hang = hang_of(user, command, "ready", options=["--blame"], env=env)
    place = place_of(user, path, "at-hang") if how == "blocks" else None
    assert running(hang) == {f"{path}::hangs": place}


def test_without_blame_the_file_that_hangs_is_named(user):
    path, command, env = write_file(user, "node", "oldest", HANGING % HANGS["sleeps"])
    _, hang = hang_of(user, command, "ready", env=env)
    assert running(hang) == {path: None}


def test_a_server_that_keeps_the_runner_alive(user):
    body = """
    it('serves', (t, done) => {
      const server = net.createServer().listen(0, '127.0.0.1', done);
      setTimeout(() => fs.writeFileSync('ready', `${server.address().port}`), 200);
    });
    """
    _, command, env = write_file(user, "node", "oldest", f"import net from 'net';{body}")
    err, hang = hang_of(user, command, "ready", options=["--blame"], env=env)
    assert hang["after_last_test"] and running(hang) == {}
    assert f"127.0.0.1:{(user.work / 'ready').read_text()}" in err
