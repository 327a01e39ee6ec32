// jest. It runs each file in a new context of `vm`, and tells the file's environment of each step.
'use strict';

const Module = require('module');
const vm = require('vm');
const { attempt, intercept, whenSettled } = require('./patch.js');
const { useCompiler } = require('./sources.js');
const { Test, beginFile } = require('./tests.js');

const PHASES = {
  beforeEach: 'setup',
  afterEach: 'teardown',
  beforeAll: 'shared-setup',
  afterAll: 'shared-teardown',
};

const watched = new WeakSet(); // Classes and instances of jest's Runtime.

function titleOf(task) {
  const titles = [];
  for (let at = task; at.parent; at = at.parent) titles.unshift(at.name);
  return titles.join(' ');
}

// The tests of one file.
class FileRun {
  constructor(file) {
    this.file = file;
    this.tests = new Map(); // By jest's own object for a test or a hook.
    this.started = new Set();
  }

  watchHook(hook) {
    const { fn, type } = hook;
    intercept(hook, 'fn', () => {
      // jest does not say for which of several concurrent tests a hook runs.
      const [task, another] = type.endsWith('Each') ? this.started : [];
      if (!task || another) this.tests.set(hook, new Test(this.file));
      const test = this.tests.get(hook) ?? this.tests.get(task);
      return (call) => test.run(PHASES[type], fn, call);
    });
  }

  watchTest(task) {
    const { fn } = task;
    const test = new Test(this.file, titleOf(task));

    this.tests.set(task, test);
    intercept(task, 'fn', () => (call) => {
      const result = test.run(undefined, fn, call);
      // jest 29 reports the end of a concurrent test only when all those before it have ended.
      return task.concurrent ? whenSettled(result, () => test.leave()) : result;
    });
  }

  watchBlock(block) {
    for (const hook of block.hooks) this.watchHook(hook);
    for (const child of block.children) {
      if (child.type === 'test') this.watchTest(child);
      else this.watchBlock(child);
    }
  }

  handle({ name, test, hook }, state) {
    if (name === 'run_start') {
      this.watchBlock(state.rootDescribeBlock);
    } else if (name === 'test_start') {
      this.started.add(test);
    } else if (name === 'test_done' || name === 'test_skip' || name === 'test_todo') {
      this.started.delete(test);
      this.tests.get(test)?.leave();
    } else if (name === 'hook_success' || name === 'hook_failure') {
      this.tests.get(hook)?.leave();
      this.tests.delete(hook);
    }
  }
}

function watchFile(runtime) {
  if (watched.has(runtime)) return;
  watched.add(runtime);
  const environment = runtime._environment;
  const run = new FileRun(runtime._testPath);

  beginFile(run.file);
  useCompiler({
    findMap: (path) => runtime.getSourceMaps().get(path),
    prefixLength: attempt(() => runtime.constructModuleWrapperStart().length),
  });
  environment.handleTestEvent ??= () => {};
  intercept(environment, 'handleTestEvent', (receiver, [event, state]) => run.handle(event, state));
}

function watchRuntimes() {
  for (const path of Object.keys(Module._cache)) {
    if (!path.endsWith('/jest-runtime/build/index.js')) continue;
    const Runtime = Module._cache[path].exports.default;
    if (watched.has(Runtime)) continue;
    watched.add(Runtime);
    intercept(Runtime.prototype, 'requireInternalModule', watchFile);
  }
}

exports.watch = () =>
  intercept(vm, 'createContext', () => {
    if (process.env.JEST_WORKER_ID) watchRuntimes();
  });
