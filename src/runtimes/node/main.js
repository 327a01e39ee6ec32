// nsrun's agent in Node.js. It tells nsrun which test and which lines are about to create a file or
// start a process. Each thread that runs JavaScript has a copy of its own.
//
// Nothing here may change what the suite does. So every patch is optional, and an error in it is
// dropped.
'use strict';

const { attempt, binding } = require('./patch.js');

// Node's test runner hands its own options on, so a child may be told twice to load the agent.
const INSTALLED = Symbol.for('nsrun.agent');

exports.install = (option) => {
  if (binding('fs')[INSTALLED]) return;
  Object.defineProperty(binding('fs'), INSTALLED, { value: true });

  attempt(() => require('./calls.js').watch());
  attempt(() => require('./network.js').watch());
  attempt(() => require('./workers.js').watch(option));
  for (const runner of ['./node_test.js', './mocha.js', './jest.js', './vitest.js', './ava.js']) {
    attempt(() => require(runner).watch());
  }
};
