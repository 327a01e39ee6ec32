// node:test. Its tests, suites and hooks are all of one class, which extends AsyncResource.
'use strict';

const { AsyncResource } = require('async_hooks');
const { intercept, whenAssigned, whenSettled } = require('./patch.js');
const { pathOf } = require('./sources.js');
const { Test, beginFile } = require('./tests.js');

// Without isolation, the runner loads all files into its own process.
const isSharedProcess = process.execArgv.includes('--test') && !process.env.NODE_TEST_CONTEXT;
const ownFile = isSharedProcess ? undefined : process.argv[1];

const tests = new WeakMap(); // By the runner's own object.
const testsByContext = new WeakMap(); // By the `t` that a test and its hooks are given.

const isSuite = (task) => task.constructor.name === 'Suite';
const isHook = (task) => task.constructor.name === 'TestHook';

// That leaves out the root, and the FileTests with which the runner waits for its children.
const isPlainTest = (task) => task.constructor.name === 'Test' && task.parent;

const fileOf = (task) => ownFile ?? (task.loc?.file && pathOf(task.loc.file));

function testOf(task) {
  if (!task?.parent) return undefined;
  if (isSuite(task)) return testOf(task.parent);
  if (!tests.has(task)) {
    const titles = [];
    for (let at = task; at.parent; at = at.parent) titles.unshift(at.name);
    tests.set(task, new Test(fileOf(task), titles.join(' > '), testOf(task.parent)));
  }
  return tests.get(task);
}

function prepareTest(task) {
  const test = isPlainTest(task) && testOf(task);
  return test && ((call) => test.run(undefined, task.fn, call));
}

function prepareHook(hook, context) {
  const test = testsByContext.get(context);
  const isBefore = hook.hookType.startsWith('before');

  if (test) return (call) => test.run(isBefore ? 'setup' : 'teardown', hook.fn, call);
  tests.set(hook, new Test(fileOf(hook)));
  const phase = isBefore ? 'shared-setup' : 'shared-teardown';
  return (call) => tests.get(hook).run(phase, hook.fn, call);
}

// The runner restores the context in which the task was defined, so ours must be entered within.
function watchFunctions(prototype) {
  intercept(prototype, 'runInAsyncScope', (task, args) => {
    const [body, context] = args;
    const around = isHook(task) ? prepareHook(task, context) : prepareTest(task);
    if (!around) return;
    args[0] = function inTest(...given) {
      return around(() => Reflect.apply(body, this, given));
    };
  });
}

function watchClass(root) {
  if (root.constructor.name !== 'Test' || !root.runHook) return false;
  const prototype = Object.getPrototypeOf(root);

  if (ownFile) beginFile(ownFile);
  watchFunctions(prototype);
  intercept(prototype, 'getRunArgs', (task) => (call) => {
    const result = call();
    if (isPlainTest(task) && result?.ctx) testsByContext.set(result.ctx, testOf(task));
    return result;
  });
  // A hook has a postRun of its own, but ends when its run does.
  intercept(prototype, 'postRun', (task) => tests.get(task)?.leave());
  intercept(prototype, 'run', (task) => isHook(task) && untilSettled(task));
  return true;
}

function untilSettled(hook) {
  return (call) => whenSettled(call(), () => tests.get(hook)?.leave());
}

exports.watch = () => whenAssigned(AsyncResource.prototype, 'subtests', watchClass);
