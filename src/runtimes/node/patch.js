// Ways to get between a caller and a function without harming either.
'use strict';

const { apply, defineProperty, deleteProperty, getOwnPropertyDescriptor, set } = Reflect;

// Runs some of the agent's own work. If that fails, the result is undefined.
function attempt(work) {
  try {
    return work();
  } catch {
    return undefined;
  }
}

// Runs `work` while a property has another value, if it can be given one.
function withValue(object, name, value, work) {
  const before = getOwnPropertyDescriptor(object, name);
  if (before && !before.writable) return work();
  set(object, name, value);
  try {
    return work();
  } finally {
    if (before) set(object, name, before.value);
    else deleteProperty(object, name);
  }
}

// The native side of one of Node's modules. Every way to call `fs` ends there, so patching it
// leaves the functions that a suite sees, compares and mocks as they are.
function binding(name) {
  return withValue(process, 'noDeprecation', true, () => process.binding(name));
}

// Replaces a method, if it exists. For each call, `prepare(receiver, args)` may change the
// arguments, and may return a function that makes the call: it gets one that calls the original. An
// error in `prepare` only means that the original is called.
function intercept(object, name, prepare) {
  const original = object[name];
  if (typeof original !== 'function') return;
  object[name] = new Proxy(original, {
    apply(target, receiver, args) {
      const around = attempt(() => prepare(receiver, args));
      if (!around) return apply(target, receiver, args);
      return around(() => apply(target, receiver, args));
    },
  });
}

// Calls `listener(instance)` whenever a constructor first assigns `name` to an object that inherits
// from `prototype`, until it returns true. That finds a class that its package does not export,
// whether it is bundled, CommonJS or an ES module.
function whenAssigned(prototype, name, listener) {
  defineProperty(prototype, name, {
    configurable: true,
    get() {
      return undefined;
    },
    set(value) {
      defineProperty(this, name, { value, configurable: true, enumerable: true, writable: true });
      if (attempt(() => listener(this))) deleteProperty(prototype, name);
    },
  });
}

// Calls `listener` when `result` is settled, or at once if it is no promise. Returns `result`.
function whenSettled(result, listener) {
  const call = () => attempt(listener);
  attempt(() => (typeof result?.then === 'function' ? result.then(call, call) : call()));
  return result;
}

Object.assign(exports, { attempt, binding, intercept, whenAssigned, whenSettled, withValue });
