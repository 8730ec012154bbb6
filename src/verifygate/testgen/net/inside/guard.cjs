// The I/O guard for Node. `--require` loads it before the runner, in each process and worker thread that it starts.
// Each fact is one line of JSON, written at once: a trip stays on record whoever catches the error.
"use strict";
const fs = require("node:fs");
const path = require("node:path");
const vm = require("node:vm");
const Module = require("node:module");

const job = JSON.parse(process.env.VERIFYGATE_GUARD);
const { writeSync } = fs;
const descriptor = fs.openSync(job.log, "a");
const log = (fact) => writeSync(descriptor, JSON.stringify(fact) + "\n");
const root = job.root + path.sep;
const rootUrl = require("node:url").pathToFileURL(root).href;
const NEVER = ["network", "subprocess", "database"];

const RUNNERS = "@?vitest|vite|vite-node|@?jest[\\w-]*|babel-jest|ts-jest|expect|tsx|esbuild|tinypool|tinyspy|chai|mocha";
const RUNNER = new RegExp(`/node_modules/(${RUNNERS}|@babel|@?source-map[\\w-]*|@cspotcode|supports-color)/`);
const NODE_ITSELF = /^node:(assert|internal\/(assert|console|errors|modules|source_map|test_runner|util|tty))/;
const SETTINGS = /[./]config\.[cm]?[jt]s/;

function callers() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Error.prepareStackTrace = (_, sites) => sites;
  Error.stackTraceLimit = 60;
  const { stack } = new Error();
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  return Array.isArray(stack) ? stack : [];
}

// The project's line that asked for an operation, or null where the runner or the module loader did.
function blame(group) {
  let library = null;
  for (const site of callers()) {
    const file = (site.getFileName() || site.getScriptNameOrSourceURL() || "").replace(rootUrl, root);
    if (file.startsWith(root) && !file.includes("/node_modules/")) {
      return SETTINGS.test(file) ? null : file.slice(root.length) + (job.lines ? `:${site.getLineNumber()}` : "");
    }
    if (RUNNER.test(file) && !/spy|mock|expect|chai/.test(file)) return null;
    if (!NEVER.includes(group) && (RUNNER.test(file) || NODE_ITSELF.test(file))) return null;
    if (group === "environment" && file.startsWith("node:")) return null;
    if (!RUNNER.test(file)) library ??= file.match(/.*\/(node_modules\/.*)/)?.[1];
  }
  // A library that goes on in a callback has left the project's frames behind.
  return NEVER.includes(group) ? library : null;
}

let trial = null;
function check(group, what) {
  if (trial) {
    trial.add(group);
    throw new Error("trial");
  }
  const place = job.allow.includes(group) ? null : blame(group);
  if (place) {
    log({ kind: "trip", group, what, place, test: "" });
    throw new Error(`verifygate: ${group} is not allowed: ${what} at ${place}`);
  }
}

// A proxy keeps the function's own properties, such as its promisified form.
function wrap(owner, title, names, group, applies = () => true) {
  for (const name of names) {
    if (typeof owner?.[name] !== "function") continue;
    const guarded = (act) => (target, first, second) => {
      if (applies(act === Reflect.apply ? second : first)) check(group, `${title}.${name}`);
      return act(target, first, second);
    };
    const value = new Proxy(owner[name], { apply: guarded(Reflect.apply), construct: guarded(Reflect.construct) });
    if (!Reflect.set(owner, name, value)) Reflect.defineProperty(owner, name, { value });
  }
}

function guardEnvironment(holder) {
  const trap = (act) => (target, name, value) => {
    if (typeof name !== "symbol") check("environment", name === undefined ? "process.env" : `process.env.${name}`);
    return act === "set" ? Reflect.set(target, name, value) : Reflect[act](target, name);
  };
  const acts = ["get", "set", "has", "deleteProperty", "ownKeys"];
  holder.env = new Proxy(holder.env, Object.fromEntries(acts.map((act) => [act, trap(act)])));
}

function guardGlobals(scope) {
  wrap(scope.Math, "Math", ["random"], "randomness");
  wrap(scope.Date, "Date", ["now"], "clock");
  wrap(scope, "globalThis", ["Date"], "clock", (args) => args.length === 0);
  scope.Date.prototype.constructor = scope.Date;
}

const functions = (owner) => Object.keys(owner).filter((name) => /^[a-z]/.test(name));
const byPath = (args) => typeof args[0] !== "number";
wrap(fs, "fs", functions(fs), "filesystem", byPath);
wrap(fs.realpathSync, "fs.realpathSync", ["native"], "filesystem");
wrap(fs.promises, "fs.promises", functions(fs.promises), "filesystem");

const net = require("node:net");
const dns = require("node:dns");
const children = require("node:child_process");
const crypto = require("node:crypto");
const lookups = (owner) => functions(owner).filter((name) => /^(lookup|resolve|reverse)/.test(name));
wrap(net.Socket.prototype, "net.Socket", ["connect"], "network");
wrap(net.Server.prototype, "net.Server", ["listen"], "network");
wrap(require("node:dgram").Socket.prototype, "dgram.Socket", ["bind", "connect", "send"], "network");
for (const owner of [dns, dns.promises, dns.Resolver.prototype]) wrap(owner, "dns", lookups(owner), "network");
for (const name of ["http", "https"]) wrap(require(name), name, ["request", "get"], "network");
wrap(globalThis, "globalThis", ["fetch", "WebSocket"], "network");
wrap(children, "child_process", functions(children), "subprocess");
wrap(children.ChildProcess.prototype, "ChildProcess", ["spawn"], "subprocess");
wrap(process, "process", ["kill"], "subprocess");
wrap(crypto, "crypto", functions(crypto).filter((name) => /^(random|generateKey)/.test(name)), "randomness");
wrap(Object.getPrototypeOf(crypto.webcrypto), "crypto", ["getRandomValues", "randomUUID"], "randomness");
wrap(require("node:os"), "os", ["homedir", "hostname", "userInfo"], "environment");
wrap(process.hrtime, "process.hrtime", ["bigint"], "clock");
wrap(process, "process", ["hrtime", "uptime"], "clock");
wrap(performance, "performance", ["now"], "clock");
guardGlobals(globalThis);
guardEnvironment(process);

// Drivers with a native part reach their databases beneath all of the above.
const { dlopen, getBuiltinModule } = process;
process.dlopen = function (module, file, ...rest) {
  if (/sqlite|duckdb|libpq|leveldown|lmdb|oracledb/i.test(file)) check("database", path.basename(file));
  return dlopen.call(this, module, file, ...rest);
};
if (getBuiltinModule && Module.isBuiltin("node:sqlite")) {
  wrap(getBuiltinModule("node:sqlite"), "sqlite", ["DatabaseSync"], "database");
}

// Jest gives each test file a realm with its own Date, Math and copy of `process`.
const { runInContext } = vm;
const realms = new WeakSet();
vm.runInContext = function (code, context, ...rest) {
  if (!realms.has(context)) {
    realms.add(context);
    const scope = runInContext("this", context);
    guardGlobals(scope);
    let copy;
    const set = (value) => guardEnvironment((copy = value));
    Object.defineProperty(scope, "process", { configurable: true, enumerable: true, get: () => copy, set });
  }
  return runInContext(code, context, ...rest);
};
Module.syncBuiltinESMExports();

const trials = {
  filesystem: () => fs.existsSync("."),
  clock: () => Date.now(),
  randomness: () => Math.random(),
  environment: () => process.env.HOME,
  network: () => net.Socket.prototype.connect.call(null),
  subprocess: () => children.spawnSync(),
};
const stopped = (trial = new Set());
for (const attempt of Object.values(trials)) {
  try {
    attempt();
  } catch {
    // Being stopped is the point.
  }
}
trial = null;
log({ kind: "armed", unguarded: Object.keys(trials).filter((group) => !stopped.has(group)) });
