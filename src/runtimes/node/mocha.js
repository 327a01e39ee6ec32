// mocha. Its tests and hooks are Runnables, which extend EventEmitter.
'use strict';

const { EventEmitter } = require('events');
const { attempt, intercept, whenAssigned } = require('./patch.js');
const { Test } = require('./tests.js');

const PHASES = {
  '"before each"': 'setup',
  '"after each"': 'teardown',
  '"before all"': 'shared-setup',
  '"after all"': 'shared-teardown',
};

const tests = new WeakMap();

function testOf(task) {
  if (!tests.has(task)) tests.set(task, new Test(task.file, task.fullTitle()));
  return tests.get(task);
}

function prepareRun(task, args) {
  const phase = task.type === 'hook' ? PHASES[/^"[a-z ]+"/.exec(task.title)] : undefined;
  const owner = phase ? task.ctx.currentTest : task;
  // A hook outside any describe() runs for the tests of all files.
  const sharedBy = task.parent?.root ? undefined : task.file;
  const test = phase?.startsWith('shared') ? new Test(sharedBy) : testOf(owner);
  const [callback] = args;

  args[0] = function whenDone(...results) {
    attempt(() => test.leave());
    return Reflect.apply(callback, this, results);
  };
  return (call) => test.run(phase, task.fn, call);
}

function watchClass(task) {
  let prototype = Object.getPrototypeOf(task);
  while (!Object.hasOwn(prototype, 'run')) prototype = Object.getPrototypeOf(prototype);
  if (!prototype.fullTitle) return false;
  intercept(prototype, 'run', prepareRun);
  return true;
}

exports.watch = () => whenAssigned(EventEmitter.prototype, '_currentRetry', watchClass);
