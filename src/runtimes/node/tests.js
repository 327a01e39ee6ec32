// Which test the running code belongs to.
//
// A runner's own "current test" is wrong for tests that overlap, and for a timer that outlives its
// test. So the test travels with the callbacks and promises that it starts. Even that is not proof:
// a queue or a server that one test started may be working for another. The test therefore counts
// only while it is running, and if others run beside it, only if the stack agrees.
'use strict';

const { AsyncLocalStorage } = require('async_hooks');
const { relative } = require('path');
const { threadId } = require('worker_threads');
const { send } = require('./notes.js');
const { attempt } = require('./patch.js');
const stack = require('./stack.js');

const directory = attempt(() => process.cwd()) ?? '/';

// It holds { test, phase, body }, where `body` is the function of the test or the hook, if known.
// Until it is first used, it costs a program nothing.
const storage = new AsyncLocalStorage();

const running = new Set();
let lastId = threadId * 2 ** 32; // Ids are unique among the threads of a process.
let clock = 0; // It counts the tests that have begun.
let lastOverlap = -1; // When a test last began beside one that is not its ancestor.
let currentFile; // Only where the runner gives each file a thread or a sandbox of its own.
let starter; // The test that started this worker thread.

class Test {
  // With no `title`, it is something of which only the file is known, such as a shared hook.
  constructor(file, title, parent) {
    const shortName = file && relative(directory, file);
    const hasTitle = title !== undefined;

    this.id = ++lastId;
    this.file = file;
    this.parent = parent;
    this.name = [shortName, title].filter(Boolean).join('::');
    this.state = hasTitle ? 'running' : file ? 'file' : 'none';
  }

  describe(phase) {
    return { id: this.id, state: this.state, name: this.name, phase };
  }

  // It has begun, or has come to another phase.
  enter(phase) {
    if (!running.has(this)) {
      let ancestors = 0;
      for (let at = this.parent; at; at = at.parent) ancestors += running.has(at) ? 1 : 0;
      this.beganAt = ++clock;
      if (running.size > ancestors) lastOverlap = clock;
      running.add(this);
    }
    send('begin', this.describe(phase));
  }

  leave() {
    if (running.delete(this)) send('end', { id: this.id });
  }

  // Makes a call that belongs to it, with all that the call starts.
  run(phase, body, call) {
    attempt(() => this.enter(phase));
    return storage.run({ test: this, phase, body }, call);
  }

  // The same for what the calling function does from here on.
  adoptCaller() {
    this.enter();
    storage.enterWith({ test: this });
  }

  // Overridden where the phase cannot be told beforehand.
  phaseNow() {
    return undefined;
  }
}

// From here on this thread works for that file alone. Returns the file's Test.
function beginFile(file) {
  if (currentFile?.file === file) return currentFile;
  for (const test of running) test.leave();
  if (currentFile) send('end', { id: currentFile.id });
  currentFile = new Test(file);
  send('file', currentFile.describe());
  return currentFile;
}

function isSure(context, trace) {
  const { test, body } = context;
  if (!running.has(test)) return false;
  return lastOverlap < test.beganAt || stack.comesFrom(trace, test.file, body);
}

// The id, state, name and phase for a note about a call with that stack.
function identify(trace) {
  const context = storage.getStore();
  const loading = stack.isLoadingModule(trace) ? 'import' : undefined;

  if (context && isSure(context, trace)) {
    return context.test.describe(loading ?? context.phase ?? context.test.phaseNow());
  }
  if (currentFile && (!context || context.test.file === currentFile.file)) {
    return currentFile.describe(loading ?? currentFile.phaseNow());
  }
  return clock > 0 || currentFile ? { state: 'none' } : starter;
}

// `test` is what identify() gave in the thread that started this one.
function inherit(test) {
  starter = test?.name ? { ...test, state: test.state === 'file' ? 'file' : 'inherited' } : test;
}

const currentTest = () => storage.getStore()?.test;

Object.assign(exports, { Test, beginFile, currentTest, identify, inherit });
