// From a place in the code that runs to the line that somebody wrote.
//
// TypeScript, Babel and coverage tools all run other code than the file holds, under the file's
// name. So a line is believed only if a source map gives it, or if the code is laid out as the file
// is. Otherwise there is no line.
'use strict';

const { existsSync, readFileSync } = require('fs');
const { SourceMap, findSourceMap } = require('module');
const { dirname, resolve } = require('path');
const { fileURLToPath } = require('url');
const { attempt, binding, withValue } = require('./patch.js');

const MAP_COMMENT = /^\/\/# sourceMappingURL=(?:data:[^,\n]*base64,(\S+)|(\S+))\s*$/m;
const FORMATTED_PLACE = /[( ]((?:file:\/\/)?\/.*):(\d+):(\d+)\)?$/;

const files = binding('fs');
const { readFileUtf8, existsSync: exists } = files;
const { parse } = JSON;
const RealError = Error;

// What a runner knows of the code that it compiles. See useCompiler.
let compiler = {};

function remembered(compute) {
  const results = new Map();
  return (key, ...rest) => {
    if (!results.has(key)) {
      const result = attempt(() => compute(key, ...rest));
      results.set(key, result);
    }
    return results.get(key);
  };
}

// These two reach the real disk even if the suite has mocked it.
const read = (path) =>
  withValue(files, 'readFileUtf8', readFileUtf8, () => readFileSync(path, 'utf8'));
const isOnDisk = (path) => withValue(files, 'existsSync', exists, () => existsSync(path));

const pathOf = (name) => (name.startsWith('file:') ? fileURLToPath(name) : name);

const sourceOf = remembered((path) => {
  const text = read(path);
  const lineStarts = [0];
  for (const end of text.matchAll(/\r\n|[\n\r\u2028\u2029]/g)) {
    lineStarts.push(end.index + end[0].length);
  }
  return { text, lineStarts };
});

const mapInFile = remembered((path) => new SourceMap(parse(read(path))));

// The map that a compiled file names in a comment, and the path from which its sources are found.
const mapNamedBy = remembered((path) => {
  const [, inline, name] = MAP_COMMENT.exec(sourceOf(path).text) ?? [];
  if (inline) return { map: new SourceMap(parse(Buffer.from(inline, 'base64'))), base: path };
  const base = name && resolve(dirname(path), name);
  return base && { map: mapInFile(base), base };
});

function lookUp(map, base, site) {
  const line = site.getLineNumber() - 1;
  const entry = map?.findEntry(line, site.getColumnNumber() - 1);
  if (entry?.generatedLine !== line || !entry.originalSource) return undefined;
  const file = resolve(dirname(base), pathOf(entry.originalSource));
  return isOnDisk(file) ? { file, line: entry.originalLine + 1 } : undefined;
}

// Where in the file's text the site is. Gives undefined unless its line and column lead to the same
// offset there as in the code that runs, which any change to the lines above would prevent.
function offsetInFile(site) {
  const source = sourceOf(pathOf(site.getFileName()));
  const line = site.getLineNumber();
  if (!source || line > source.lineStarts.length) return undefined;

  const offset = source.lineStarts[line - 1] + site.getColumnNumber() - 1;
  const shift = site.getPosition() - offset;
  const lostByteOrderMark = shift === -1 && source.text.startsWith('\ufeff');
  const isOnLine = offset < (source.lineStarts[line] ?? source.text.length);
  const agrees = shift === 0 || shift === compiler.prefixLength || lostByteOrderMark;
  return isOnLine && agrees ? offset : undefined;
}

// ts-node, Babel and vitest keep their maps to themselves, and apply them when a stack is
// formatted.
function askFormatter(site, own) {
  const format = compiler.formatter ?? RealError.prepareStackTrace;
  const text = format?.({ name: 'Error', message: '' }, [site]);
  const [, name, line, column] = FORMATTED_PLACE.exec(typeof text === 'string' ? text : '') ?? [];
  if (!name) return undefined;

  const place = { file: pathOf(name), line: Number(line) };
  const isUnchanged =
    place.file === own.file && place.line === own.line && Number(column) === site.getColumnNumber();
  return (compiler.formatter || !isUnchanged) && isOnDisk(place.file) ? place : undefined;
}

const findPlace = remembered((key, site) => {
  const own = { file: pathOf(site.getFileName()), line: site.getLineNumber() };

  const mapPath = compiler.findMap?.(own.file);
  if (mapPath) return lookUp(mapInFile(mapPath), own.file, site);
  if (offsetInFile(site) !== undefined) {
    const named = mapNamedBy(own.file);
    return lookUp(named?.map, named?.base, site) ?? own;
  }
  const map = compiler.formatter ? undefined : findSourceMap(site.getFileName());
  return map ? lookUp(map, own.file, site) : askFormatter(site, own);
});

// Gives { file, line }, or undefined.
function placeOf(site) {
  return findPlace(`${site.getPosition()} ${site.getFileName()}`, site);
}

// Whether the site is inside a function whose source is `text`.
function liesWithin(site, text) {
  const offset = offsetInFile(site);
  if (offset === undefined) return false;
  const start = sourceOf(pathOf(site.getFileName())).text.lastIndexOf(text, offset);
  return start >= 0 && offset < start + text.length;
}

const fileContains = (path, text) => sourceOf(path)?.text.includes(text) ?? false;

// A runner that compiles modules itself gives any of these:
//   findMap(path)  the path of the source map of that file
//   prefixLength   how many characters it puts before a file's first line
//   formatter      its Error.prepareStackTrace, which is right for all that it compiles
function useCompiler(description) {
  compiler = description;
}

Object.assign(exports, { fileContains, liesWithin, pathOf, placeOf, useCompiler });
