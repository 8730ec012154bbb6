// Makes the calls that a search wants, and logs what each gave, as source. It is loaded before the guard.
"use strict";
const { existsSync, openSync, readFileSync, writeSync } = require("node:fs");
const { dirname, join } = require("node:path");
const { types } = require("node:util");
const vm = require("node:vm");

const { log } = JSON.parse(process.env.VERIFYGATE_GUARD);
const descriptor = openSync(log, "a");
const list = join(dirname(log), "wanted");
const wanted = existsSync(list) ? (readFileSync(list, "utf8").match(/\d+/g) ?? []) : [];
const [script, { setTimeout, clearTimeout }] = [new vm.Script("call()"), require("node:timers")];
const LATE = Symbol("late");
let scope;

// By no `instanceof`: under jest, each test file has its own Object and Array.
function source(value, depth = 0) {
  const each = (items) => Array.from(items, (item) => source(item, depth + 1)).join(", ");
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "bigint") return `${value}n`;
  if (value == null || ["number", "boolean"].includes(typeof value)) return Object.is(value, -0) ? "-0" : `${value}`;
  if (typeof value !== "object" || depth > 8 || value.length > 200) throw new Error("no plain value");
  if (Array.isArray(value) && Reflect.ownKeys(value).length === value.length + 1) return `[${each(value)}]`;
  if (types.isMap(value) || types.isSet(value)) return `new ${value[Symbol.toStringTag]}([${each(value)}])`;
  if (types.isDate(value)) return `new Date(${source(value.toISOString())})`;
  if (types.isRegExp(value)) return `${value}`;
  const isPlain = Object.getPrototypeOf(value)?.constructor.name === "Object";
  if (!isPlain || Object.getOwnPropertySymbols(value).length) throw new Error("no plain object");
  const key = (name) => (/^[a-z$][\w$]*$/i.test(name) ? name : `${name === "__proto__" ? "[" + source(name) + "]" : source(name)}`);
  const entries = Object.keys(value).sort().map((name) => `${key(name)}: ${source(value[name], depth + 1)}`);
  return entries.length ? `{ ${entries.join(", ")} }` : "{}";
}

function described(value) {
  for (const [how, seen] of [["value", () => value], ["json", () => JSON.parse(JSON.stringify(value))]]) {
    try {
      return [how, source(seen())];
    } catch {
      // It has no such form.
    }
  }
  return ["?", ""];
}

async function answer(call) {
  let timer;
  let when = "now";
  try {
    (scope ??= vm.createContext({})).call = call;
    let value = script.runInContext(scope, { timeout: 1000 });
    if (typeof value?.then === "function") {
      when = "later";
      value = await Promise.race([value, new Promise((done) => (timer = setTimeout(done, 1000, LATE)))]);
    }
    return value === LATE ? null : [when, ...described(value)];
  } catch (error) {
    if (error?.code === "ERR_SCRIPT_EXECUTION_TIMEOUT") return null;
    return typeof error?.message === "string" ? [when, "error", source(error.message)] : [when, "?", ""];
  } finally {
    clearTimeout(timer);
  }
}

process.verifygateCalls = async (calls) => {
  writeSync(descriptor, "=\n");
  for (const number of wanted) {
    const said = await answer(calls[number]);
    if (!said) return;
    writeSync(descriptor, `=${number}\t${said.join("\t").slice(0, 2000)}\n`);
  }
};
