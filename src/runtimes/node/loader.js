// The start of the file that nsrun has Node.js load, under --blame. nsrun appends a call of
// start().
//
// Any version of Node.js may get here, so this part keeps to the oldest syntax. The rest comes as
// strings, and is compiled only if the version is known to work.
'use strict';
/* exported start */

// Takes nsrun's option out of wherever it was put, so that the suite sees what it would have seen.
function restoreSettings(setup, option) {
  var env = process.env;
  var options = env.NODE_OPTIONS;

  if (options === option || String(options).indexOf(option + ' ') === 0) {
    if (options === option) delete env.NODE_OPTIONS;
    else env.NODE_OPTIONS = options.slice(option.length + 1);
    if (require('worker_threads').isMainThread) env[setup.spareName] = setup.spareValue;
  }
  var position = process.execArgv.indexOf(option);
  if (position >= 0) process.execArgv.splice(position, 1);
  delete require.cache[__filename];
}

// The parts are CommonJS modules. Test runners leave frames out of their stack traces, and files
// out of their coverage, if the name starts as these do.
function loadParts(sources) {
  var loaded = {};

  function load(name) {
    if (name.indexOf('./') !== 0) return require(name);
    if (!loaded[name]) {
      loaded[name] = {};
      var filename = 'node:internal/nsrun/' + name.slice(2, -3);
      var parameters = ['exports', 'require'];
      var body = require('vm').compileFunction(sources[name], parameters, { filename: filename });
      body(loaded[name], load);
    }
    return loaded[name];
  }
  return load('./main.js');
}

function start(setup) {
  var option = '--require=' + __filename;

  try {
    restoreSettings(setup, option);
    if (parseInt(process.versions.node, 10) >= 18) loadParts(setup.sources).install(option);
  } catch (ignored) {
    // The suite runs on, and its leaks have no test.
  }
}
//# sourceURL=node:internal/nsrun/loader
