// Runs a test runner's program, and then takes the gate's arguments out of `process.argv`, which tests may read.
// Its own arguments are the program, the project's arguments as JSON, and then all that the program is to get.
"use strict";
const [program, own] = process.argv.splice(1, 3).slice(1);

process.argv.splice(1, 0, program);
require("node:module")._load(program, null, true);
process.argv.splice(2, Infinity, ...JSON.parse(own));
