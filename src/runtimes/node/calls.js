// Sends a note before each call that may create, change or remove a file, or start a process.
'use strict';

const fs = require('fs');
const { send } = require('./notes.js');
const { attempt, binding, intercept, whenAssigned, withValue } = require('./patch.js');
const stack = require('./stack.js');
const { identify } = require('./tests.js');

const { O_CREAT, O_RDWR, O_TRUNC, O_WRONLY } = fs.constants;
const WRITING = O_CREAT | O_RDWR | O_TRUNC | O_WRONLY;

const files = binding('fs');
const { access, mkdtemp, kUsePromises } = files;
const { mkdtempSync } = fs;

// Older versions of Node.js add these to the prefix before it gets to the native side.
const ADDED_XS = /X{6}|$/.exec(`${mkdtempSync}`)[0];

const scratch = `${process.env.TMPDIR}/`;

// A stream opens its file a tick after it was made, when the stack tells nothing any more.
const STREAMS_MAX = 4096;
const unopenedStreams = new Map();

function describeCall() {
  const trace = stack.capture();
  return { ...identify(trace), frames: stack.framesOf(trace) };
}

// The argument by which an asynchronous call reports back: a request, or the wish for a promise.
const isRequest = (argument) =>
  argument === kUsePromises || argument instanceof files.FSReqCallback;

function announce(kind, path, match = 'path', call = describeCall()) {
  if (typeof path !== 'number') send(kind, { ...call, match, path });
}

function announceCall(args, path, match, call) {
  announce(args.some(isRequest) ? 'soon' : 'now', path, match, call);
}

// For a call whose paths cannot be told beforehand: all that this thread does until it returns.
function announceWhole(described = describeCall()) {
  send('during', described);
  return (call) => {
    try {
      return call();
    } finally {
      attempt(() => send('done', {}));
    }
  };
}

function announceOpen(receiver, args) {
  const [path, flags] = args;
  if (!(flags & WRITING)) return;
  const ofStream = args.some(isRequest) ? unopenedStreams.get(path) : undefined;
  if (ofStream) unopenedStreams.delete(path);
  announceCall(args, path, 'path', ofStream);
}

function rememberStream(stream) {
  if (typeof stream.path !== 'string') return;
  if (unopenedStreams.size === STREAMS_MAX) unopenedStreams.clear();
  unopenedStreams.set(stream.path, describeCall());
}

// To remove something from the scratch is no leak and is never denied, and suites do it all the
// time.
const isInScratch = (path) => `${path}`.startsWith(scratch);

// Two tests often ask for a directory with the same prefix at the same time, and nsrun could not
// tell whose is whose once the thread pool has the requests. So the directory is made at once, and
// only the answer takes the way through the pool. If it cannot be made, Node gets to try for
// itself.
function announceMkdtemp(receiver, args) {
  const [template, encoding, request] = args;
  const prefix = template.slice(0, template.length - ADDED_XS.length);

  announce('now', prefix, 'prefix');
  if (!isRequest(request)) return undefined;
  const made = withValue(files, 'mkdtemp', mkdtemp, () => mkdtempSync(prefix, encoding));
  if (request === kUsePromises) {
    const answer = () => made;
    return () => access(made, 0, request).then(answer, answer);
  }
  const { oncomplete } = request;
  request.oncomplete = () => oncomplete.call(request, null, made);
  return () => access(made, 0, request);
}

// Node 26 does some asynchronous calls as jobs, which take several steps in the pool.
function watchJobs({ WriteFileJob, CpDirJob }) {
  intercept(WriteFileJob?.prototype ?? {}, 'run', (job, [path]) => announce('soon', path));
  if (!CpDirJob) return;
  files.CpDirJob = new Proxy(CpDirJob, {
    construct(Job, args) {
      attempt(() => announce('soon', args[1], 'tree'));
      return new Job(...args);
    },
  });
}

function watchFiles() {
  intercept(files, 'open', announceOpen);
  intercept(files, 'openFileHandle', announceOpen);
  intercept(files, 'writeFileUtf8', (receiver, args) => announceCall(args, args[0]));
  intercept(files, 'mkdtemp', announceMkdtemp);
  intercept(files, 'mkdir', (receiver, args) => {
    const [path, , isRecursive] = args;
    announceCall(args, path, isRecursive ? 'parents' : 'path');
  });
  for (const name of ['copyFile', 'link', 'rename', 'symlink']) {
    intercept(files, name, (receiver, args) => announceCall(args, args[1]));
  }
  for (const name of ['rmdir', 'unlink']) {
    intercept(files, name, (receiver, args) => {
      if (!isInScratch(args[0])) announceCall(args, args[0]);
    });
  }
  intercept(files, 'rmSync', (receiver, [path]) => !isInScratch(path) && announceWhole());
  for (const name of ['cpSyncCheckPaths', 'cpSyncCopyDir', 'cpSyncOverrideFile']) {
    intercept(files, name, () => announceWhole());
  }
  watchJobs(files);
  whenAssigned(fs.WriteStream.prototype, 'bytesWritten', rememberStream);
}

exports.watch = () => {
  const whole = () => announceWhole();

  attempt(watchFiles);
  attempt(() => intercept(binding('spawn_sync'), 'spawn', whole));
  attempt(() => intercept(binding('process_wrap').Process.prototype, 'spawn', whole));
  attempt(() => intercept(binding('pipe_wrap').Pipe.prototype, 'bind', whole));
};

Object.assign(exports, { announce, announceWhole, describeCall });
