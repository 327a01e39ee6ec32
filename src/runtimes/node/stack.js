// Taking the stack, and judging by it. A trace is an array of V8's call sites, innermost first.
'use strict';

const { runInNewContext } = require('vm');
const { attempt } = require('./patch.js');
const sources = require('./sources.js');

const DEPTH_MAX = 64;
const FRAMES_MAX = 12;

const AGENT = 'node:internal/nsrun/';
const ENTRY_OF_TEST = `${AGENT}tests`;
const MODULE_LOADER = /^node:internal\/modules\/|\/node_modules\/jest-runtime\//;
const RUNNER = /^node:|\/node_modules\/(@vitest|vitest|tinypool|jest-circus|ava|mocha)\//;

const functionText = Function.prototype.call.bind(Function.prototype.toString);

// It runs in a realm of its own, whose Error the suite can neither freeze nor see changed.
const CAPTURE = `
  Error.stackTraceLimit = ${DEPTH_MAX};
  Error.prepareStackTrace = (error, sites) => sites;
  () => new Error().stack`;
let captureInRealm;

function capture() {
  captureInRealm ??= runInNewContext(CAPTURE, {}, { filename: `${AGENT}capture` });
  const trace = captureInRealm();
  return Array.isArray(trace) ? trace : [];
}

const fileOf = (site) => site.getFileName() ?? '';

// nsrun decides what is the project's own. This only saves the work for what surely is not.
function mayBeOwn(site) {
  const file = fileOf(site);
  return (file.startsWith('/') || file.startsWith('file:')) && !file.includes('/node_modules/');
}

// Gives { file, line, name } for each frame, in the source as it was written.
function framesOf(trace) {
  const frames = [];
  for (const site of trace.filter(mayBeOwn).slice(0, FRAMES_MAX)) {
    const place = attempt(() => sources.placeOf(site));
    if (place) frames.push({ ...place, name: site.getFunctionName() ?? '' });
  }
  return frames;
}

// Whether a module is being loaded, by a test or outside any.
function isLoadingModule(trace) {
  for (const site of trace) {
    if (site.isAsync() || fileOf(site) === ENTRY_OF_TEST) break;
    if (MODULE_LOADER.test(fileOf(site))) return true;
  }
  return false;
}

// Whether the stack shows that a test's own code is behind the call, and not a queue that only
// happens to have been started by it. `body` is the test's function, where the runner reveals that.
function comesFrom(trace, file, body) {
  if (trace.some((site) => fileOf(site) === ENTRY_OF_TEST)) return true;

  const text = body && functionText(body);
  if (text && trace.some((site) => mayBeOwn(site) && sources.liesWithin(site, text))) return true;
  if (text && sources.fileContains(file, text)) return false;

  // The function was compiled from something else, so its place is not known.
  const outermost = trace.findLast((site) => fileOf(site) && !RUNNER.test(fileOf(site)));
  return outermost !== undefined && sources.pathOf(fileOf(outermost)) === file;
}

Object.assign(exports, { capture, comesFrom, framesOf, isLoadingModule, mayBeOwn });
