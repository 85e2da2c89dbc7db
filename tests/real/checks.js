// Optimises, deoptimises, collects garbage and runs WebAssembly, in two threads.
const assert = require("node:assert");
const { Worker, isMainThread } = require("node:worker_threads");

const add = (a, b) => a + b;
let sum = 0;
for (let i = 0; i < 3e6; i++) sum = add(sum, i & 7);
assert.equal(sum, 105e5);
assert.equal(add("de", "opt"), "deopt");

const tree = (depth) => (depth === 0 ? [] : [tree(depth - 1), tree(depth - 1)]);
for (let i = 0; i < 4; i++) assert.equal(JSON.stringify(tree(14)).match(/\[\]/g).length, 1 << 14);

// It exports f, which loads from its argument. Beyond the memory that is a handled SIGSEGV.
const code = "0061736d0100000001060160017f017f030201000503010001070501016600000a0901070020002802000b";
const { f } = new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(code, "hex"))).exports;
assert.equal(f(0), 0);
assert.throws(() => f(1 << 20), WebAssembly.RuntimeError);

if (isMainThread) new Worker(__filename).on("exit", (status) => console.log(sum, status));
