// vitest. Each of its workers has a runner object, whose methods are called around each test.
'use strict';

const vm = require('vm');
const { isMainThread } = require('worker_threads');
const { attempt, intercept, whenAssigned } = require('./patch.js');
const { useCompiler } = require('./sources.js');
const { Test, beginFile } = require('./tests.js');

const tests = new WeakMap();
const suites = new Set(); // Those that have begun and not ended.

const isIn = (task, hook) => task.result?.hooks?.[hook] === 'run';

function titleOf(task) {
  const titles = [];
  for (let at = task; at && !at.filepath; at = at.suite) titles.unshift(at.name);
  return titles.join(' > ');
}

function sharedPhase() {
  if ([...suites].some((suite) => isIn(suite, 'beforeAll'))) return 'shared-setup';
  return [...suites].some((suite) => isIn(suite, 'afterAll')) ? 'shared-teardown' : undefined;
}

function enterFile(path, phaseNow) {
  beginFile(path).phaseNow = phaseNow;
}

// vitest does not reveal a test's function, but goes on to call it and its hooks from here.
function beginTest(runner, [task]) {
  if (!tests.has(task)) {
    const test = new Test(task.file.filepath, titleOf(task));
    test.phaseNow = () => {
      if (isIn(task, 'afterEach')) return 'teardown';
      return isIn(task, 'beforeEach') ? 'setup' : undefined;
    };
    tests.set(task, test);
  }
  tests.get(task).adoptCaller();
}

function watchRunner(runner, RealmError) {
  if (!runner.importFile || !runner.onBeforeTryTask) return false;
  const prototype = Object.getPrototypeOf(runner);

  useCompiler({ formatter: RealmError.prepareStackTrace });
  intercept(prototype, 'importFile', (receiver, [path, source]) => {
    if (source === 'collect') enterFile(path, () => 'import');
  });
  intercept(prototype, 'onBeforeRunSuite', (receiver, [suite]) => {
    suites.add(suite);
    enterFile(suite.file.filepath, sharedPhase);
  });
  intercept(prototype, 'onAfterRunSuite', (receiver, [suite]) => void suites.delete(suite));
  intercept(prototype, 'onBeforeTryTask', beginTest);
  intercept(prototype, 'onAfterRunTask', (receiver, [task]) => tests.get(task)?.leave());
  return true;
}

// vitest gives a new runner this method, before it loads any of the suite's code.
function watchRealm({ Object: RealmObject, Error: RealmError }) {
  whenAssigned(RealmObject.prototype, 'onTaskUpdate', (runner) => watchRunner(runner, RealmError));
}

exports.watch = () => {
  const isWorker = !isMainThread || process.send;
  if (process.env.VITEST !== 'true' || !isWorker) return;
  watchRealm(globalThis);
  // The pools vmThreads and vmForks have the runner in a realm of its own.
  intercept(vm, 'createContext', () => (call) => {
    const context = call();
    attempt(() => watchRealm(vm.runInContext('({ Object, Error })', context)));
    return context;
  });
};
