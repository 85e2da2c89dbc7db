import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { resolve } from "node:path";
import { test } from "node:test";
import type { EventData } from "../src/data";
import { briefCost, cost, counted, probability, rate, share } from "../src/format";

function worded([part, whole]: number[]): string {
  const events = ["count", "nanoseconds", "bytes"].map((unit) => ({ unit }) as EventData);
  return [
    ...events.flatMap((event) => [cost(part, event), briefCost(part, event)]),
    share(part, whole),
    probability(part, whole),
    rate(part > 0 ? whole / part : 0),
    counted(part, "process"),
  ].join("|");
}

test("the page words numbers as the terminal does", () => {
  let seed = 1;
  const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  const edges = [
    0,
    1,
    2,
    16,
    80,
    999,
    1000,
    1125,
    9995,
    9999,
    10000,
    99950,
    999499,
    999500,
    2 ** 20,
  ];
  const pairs = edges.flatMap((part) =>
    edges.filter((w) => w >= part).map((whole) => [part, whole]),
  );
  while (pairs.length < 5000) {
    const [few, many] = [random(), random()]
      .map((size) => Math.floor(2 ** (52 * size)))
      .sort((a, b) => a - b);
    pairs.push([few, many], [many - few, many]);
  }
  const driver = resolve(process.env.TALLY_PREFIX ?? "../build", "tests/numbers");
  const input = pairs.map((pair) => pair.join(" ")).join("\n");
  const lines = execFileSync(driver, { input, encoding: "utf8" }).split("\n");
  pairs.forEach((pair, row) => assert.equal(worded(pair), lines[row], pair.join(" of ")));
});
