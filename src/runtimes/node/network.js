// Sends a note before each call that binds a port, connects to one, or asks a name server.
//
// Node makes these calls a tick after it was told to, when the stack tells nothing any more. So the
// stack is taken in `listen` and `connect`, and is kept until the call is made.
'use strict';

const { Server, Socket } = require('net');
const { announce, announceWhole, describeCall } = require('./calls.js');
const { attempt, binding, intercept } = require('./patch.js');

// As src/runtimes/agents/note.h has it.
const PATH_OF_LOOKUP = '/dev/null/nsrun-lookup';

const UNBOUND_MAX = 64;
const unboundServers = [];
const connectingSockets = new WeakMap();

// A server makes its handle only when it binds, so the port is all that joins the two. A server for
// a path, or for a handle that exists, makes no such bind.
function rememberServer(server, [first]) {
  const isOptions = typeof first === 'object' && first !== null;
  const port = Number(isOptions ? first.port : typeof first === 'function' ? 0 : (first ?? 0));
  if (Number.isNaN(port)) return;
  if (unboundServers.length === UNBOUND_MAX) unboundServers.shift();
  unboundServers.push({ port, call: describeCall() });
}

// Without a host, Node binds within `listen`, and the stack at hand is the right one.
function announceBind(handle, [, port]) {
  const here = describeCall();
  const isAtOnce = here.frames.length > 0;
  const isFor = (entry) => entry.port === port;
  const at = isAtOnce ? unboundServers.findLastIndex(isFor) : unboundServers.findIndex(isFor);
  const [entry] = at < 0 ? [] : unboundServers.splice(at, 1);
  return announceWhole(isAtOnce || !entry ? here : entry.call);
}

// A socket gets a new handle for each address that it tries.
function announceConnect(handle) {
  const key = Object.getOwnPropertySymbols(handle).find((it) => it.description === 'owner_symbol');
  return announceWhole(connectingSockets.get(handle[key]));
}

// One lookup makes several connections, so its note must not be used up by the first.
function announceLookup(receiver, [, name]) {
  if (name !== 'localhost') announce('soon', PATH_OF_LOOKUP, 'tree');
}

exports.watch = () => {
  const { TCP } = binding('tcp_wrap');

  intercept(Server.prototype, 'listen', rememberServer);
  intercept(Socket.prototype, 'connect', (socket) => {
    connectingSockets.set(socket, describeCall());
  });
  for (const name of ['bind', 'bind6']) intercept(TCP.prototype, name, announceBind);
  for (const name of ['connect', 'connect6']) intercept(TCP.prototype, name, announceConnect);
  attempt(() => intercept(binding('cares_wrap'), 'getaddrinfo', announceLookup));
  for (const name of ['bind', 'bind6', 'connect', 'connect6']) {
    attempt(() => intercept(binding('udp_wrap').UDP.prototype, name, () => announceWhole()));
  }
};
