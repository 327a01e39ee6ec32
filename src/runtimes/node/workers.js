// Gets the agent into worker threads, and tells each which test started it.
'use strict';

const threads = require('worker_threads');
const { attempt } = require('./patch.js');
const stack = require('./stack.js');
const { identify, inherit } = require('./tests.js');

const STARTER = 'nsrun: the test that started this thread';

// A worker loads what its parent was told to load, unless it is given arguments or an environment.
function withAgent(settings, option) {
  const { env, execArgv } = settings ?? {};
  const changed = (name, value) => Object.create(settings, { [name]: { value } });

  if (Array.isArray(execArgv)) {
    // The permission model would not let the worker read the agent.
    const isRestricted = `${execArgv} ${env?.NODE_OPTIONS}`.includes('permission');
    return isRestricted ? settings : changed('execArgv', [option, ...execArgv]);
  }
  if (typeof env !== 'object' || env === null || env === process.env) return settings;
  if (`${env.NODE_OPTIONS}`.includes('permission')) return settings;
  const options = env.NODE_OPTIONS === undefined ? option : `${option} ${env.NODE_OPTIONS}`;
  return changed('env', { ...env, NODE_OPTIONS: options });
}

exports.watch = (option) => {
  const { getEnvironmentData, setEnvironmentData } = threads;

  inherit(getEnvironmentData(STARTER));
  threads.Worker = new Proxy(threads.Worker, {
    construct(Worker, [file, settings], newTarget) {
      attempt(() => setEnvironmentData(STARTER, identify(stack.capture())));
      const changed = attempt(() => withAgent(settings, option)) ?? settings;
      return Reflect.construct(Worker, [file, changed], newTarget);
    },
  });
};
