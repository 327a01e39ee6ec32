// ava. It runs each file in a worker thread or a process of its own, with one Runner.
'use strict';

const { workerData } = require('worker_threads');
const { intercept, whenAssigned, whenSettled } = require('./patch.js');
const { Test, beginFile, currentTest } = require('./tests.js');

const PHASES = {
  beforeEach: 'setup',
  afterEach: 'teardown',
  before: 'shared-setup',
  after: 'shared-teardown',
};

function prepareTest(runner, [task]) {
  const test = new Test(runner.file, task.title);
  return (call) => whenSettled(test.run(undefined, undefined, call), () => test.leave());
}

// This is called for a test's function and for each hook, within the above unless the hook is
// shared.
function prepareFunction(runner, [runnable]) {
  const phase = PHASES[runnable.metadata.type];
  if (!phase?.startsWith('shared')) {
    const test = currentTest();
    return test && ((call) => test.run(phase, runnable.fn, call));
  }
  const hook = new Test(runner.file);
  return (call) => whenSettled(hook.run(phase, runnable.fn, call), () => hook.leave());
}

function watchRunner(runner) {
  if (!runner.runSingle) return false;
  beginFile(runner.file);
  intercept(Object.getPrototypeOf(runner), 'runTest', prepareTest);
  intercept(Object.getPrototypeOf(runner), 'runSingle', prepareFunction);
  return true;
}

exports.watch = () => {
  const isWorker = workerData?.options?.projectDir || /\/ava\/lib\/worker\//.test(process.argv[1]);
  if (isWorker) whenAssigned(Object.prototype, 'activeRunnables', watchRunner);
};
