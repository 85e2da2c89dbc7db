// Records profiles with the built tally, each once, in a folder of their own.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

const program = resolve(process.env.TALLY_PREFIX ?? "../build", "bin/tally");
export const folder = mkdtempSync(join(tmpdir(), "tally-web-"));
const breachLog = (process.env.TALLY_BREACH_LOG = join(folder, "breaches"));

/** Fails if a profile that was recorded broke a law. The made-up files need not keep them. */
export function removeProfiles() {
  const breaches = readFileSync(breachLog, { encoding: "utf8", flag: "a+" });
  rmSync(folder, { recursive: true });
  assert.doesNotMatch(breaches, /\.tally/);
}

copyFileSync("../tests/programs/html/phases.c", join(folder, "phases.c"));
export const source = readFileSync(join(folder, "phases.c"), "utf8").split("\n");
export const lineMarked = (mark: string) => source.findIndex((l) => l.endsWith(`// ${mark}`)) + 1;

export const run = (command: string, ...words: string[]) =>
  execFileSync(command, words, { cwd: folder, encoding: "utf8", stdio: "pipe", maxBuffer: 1e8 });
export const tally = (...words: string[]) => run(program, ...words);

export function write(name: string, text: string): string {
  writeFileSync(join(folder, name), text);
  return name;
}

function once<T>(make: () => T): () => T {
  let result: T;
  return () => (result ??= make());
}

export const flags = ["-O1", "-g", "-pthread", "phases.c"];
const built = once(() => run("gcc", ...flags, "-o", "phases"));

export function record(command: string, output: string, ...words: string[]): string {
  built();
  tally(command, "-q", "-o", output, ...words);
  return output;
}

function recordOrders(name: string, ...flags: string[]): string {
  copyFileSync("../tests/programs/html/orders.cpp", join(folder, "orders.cpp"));
  run("g++", "-O2", "-g", ...flags, "orders.cpp", "-o", "orders");
  return record("count", name, "--stacks", "./orders");
}

export const others = {
  orders: once(() => recordOrders("orders.tally")),
  fastOrders: once(() => recordOrders("fast.tally", "-DFAST")),
  wall: once(() => {
    run("gcc", "-O2", "-g", resolve("../tests/programs/sample/busy.c"), "-o", "busy");
    return record("sample", "wall.tally", "--wall", "./busy", "work_and_nap", "0.15");
  }),
  locks: once(() => {
    run("gcc", "-O2", "-g", resolve("../tests/programs/sample/locks.c"), "-o", "locks");
    return record("sample", "locks.tally", "--wall", "./locks", "every_kind", "0.15");
  }),
  stripped: once(() => {
    run("gcc", ...flags, "-s", "-o", "stripped");
    return record("count", "stripped.tally", "./stripped", "100000");
  }),
  data: once(() => {
    copyFileSync("../tests/programs/data/objects.cpp", join(folder, "objects.cpp"));
    run("g++", "-O2", "-g", "objects.cpp", "-o", "objects");
    return record("sim", "data.tally", "--data", "./objects", "objects.cpp");
  }),
  sharing: once(() => {
    run("g++", "-O2", "-g", resolve("../tests/programs/data/threads.cpp"), "-o", "threads");
    return record("sim", "sharing.tally", "--data", "./threads", "turns", "100");
  }),
  heap: once(() => {
    others.orders();
    return record("heap", "heap.tally", "./orders");
  }),
};

/** Those of phases.c, one of each kind. */
export const profiles = {
  count: once(() => record("count", "count.tally", "./phases", "100000")),
  stacks: once(() => record("count", "stacks.tally", "--stacks", "./phases", "100000")),
  sim: once(() => record("sim", "sim.tally", "./phases", "100000")),
  sample: once(() => record("sample", "sample.tally", "./phases", "4000000")),
  joined: once(() => record("profile", "joined.tally", "./phases", "2000000")),
  cnt: once(() => {
    tally("cc", "-ql", ...flags, "-o", "lines");
    run("./lines");
    return "lines.cnt";
  }),
  gcov: once(() => {
    run("gcc", "--coverage", ...flags, "-O0", "-o", "covered");
    run("./covered");
    return "covered-phases.gcda";
  }),
};

/** Runs `tally report` or `tally diff`, and returns the page's path. */
export function pageOf(...words: string[]): string {
  tally(...words, "-o", "page.html");
  return join(folder, "page.html");
}

type Costs = Record<string, number>;

export interface Row {
  name: string;
  line: number;
  calls: number | null;
  executions: number | null;
  self: Costs;
  inclusive: Record<string, number | null>;
}

export interface Json {
  events: { name: string; unit: string; kind: string }[];
  totals: Costs;
  functions: Row[];
  lines: Row[];
  locks: Row[];
}

export const jsonOf = (...words: string[]): Json => JSON.parse(tally("report", "--json", ...words));
