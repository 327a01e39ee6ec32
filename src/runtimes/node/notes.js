// Sends notes to nsrun. src/runtimes/agents/note.h describes them.
'use strict';

const { mkdirSync } = require('fs');
const { attempt, binding, withValue } = require('./patch.js');

const PREFIX = '/dev/null/nsrun-note/';
const END_OF_FIELD = '\x1f';
const NAME_LENGTH_MAX = 1024;

// These are taken now, since a suite may replace them.
const files = binding('fs');
const { mkdir } = files;
const RealError = Error;

function field(value) {
  // eslint-disable-next-line no-control-regex
  return `${value}`.replace(/[\0\x1f]/g, ' ') + END_OF_FIELD;
}

exports.send = (
  kind,
  { id = 0, state = '', phase = '', name = '', match = '', path = '', frames },
) => {
  const fields = [kind, id, state, phase, name.slice(0, NAME_LENGTH_MAX), match, path];
  for (const frame of frames ?? []) fields.push(frame.file, frame.line, frame.name);
  const note = PREFIX + fields.map(field).join('');

  // The call always fails, and a stack for its error would take longer than all the rest.
  withValue(RealError, 'stackTraceLimit', 0, () =>
    withValue(files, 'mkdir', mkdir, () => attempt(() => mkdirSync(note))),
  );
};
