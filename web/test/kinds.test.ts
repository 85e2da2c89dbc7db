// Every kind of profile: each view opens, and the figures are those of --json.
import assert from "node:assert/strict";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { chooseEvent, click, link, openView, rowsOf, textOf, withPage } from "./browser";
import { assertShare, assertShows, frame, lineFigure, named, numberIn, sourceRow } from "./figures";
import {
  flags,
  jsonOf,
  lineMarked,
  pageOf,
  profiles,
  record,
  run,
  source,
  tally,
} from "./profiles";
import type { Json } from "./profiles";

async function checkFunctions(page: Page, json: Json, event: string) {
  const rows = await rowsOf(page.locator("main"));
  const costly = json.functions.filter((row) => row.self[event] > json.totals[event] / 50);
  assert(costly.length > 0);
  for (const { name, self, inclusive, calls } of costly) {
    const shown = rows.filter((row) => row.Function === name);
    // Static functions of the C library can share a name.
    if (shown.length > 1) continue;
    assertShows(shown[0].Self, self[event]);
    if (inclusive[event] !== null) assertShows(shown[0].Inclusive, inclusive[event]);
    if (calls !== null) assertShows(shown[0].Calls, calls);
  }
}

async function checkHotLine(page: Page, json: Json, event: string) {
  const line = lineMarked("HOT");
  await click(link(page, "spin"));
  await click(sourceRow(page, line).locator("code"));
  assert.equal(await textOf(sourceRow(page, line).locator("code")), source[line - 1]);
  const { self, executions } = named(json.lines, `phases.c:${line}`);
  assertShows(await lineFigure(page, event.replaceAll("_", " ")), self[event]);
  assertShare(await textOf(sourceRow(page, line)), self[event] / json.totals[event]);
  if (executions === null) return;
  assertShows(await lineFigure(page, "Runs"), executions);
  assert.match(await textOf(sourceRow(page, lineMarked("NEVER"))), /never/);
}

for (const [kind, profile] of Object.entries(profiles)) {
  test(`a ${kind} profile`, () =>
    withPage(pageOf("report", profile()), async (page) => {
      const json = jsonOf(profile(), "--by", "line");
      const event = await page.getByLabel("Event").inputValue();
      assert.match(await textOf(page.locator(".finding h3")), /^spin/);
      for (const view of await page.locator("header nav a").allTextContents()) {
        await openView(page, view);
        assert.notEqual(await textOf(page.locator("main")), "");
      }
      await openView(page, "Functions");
      await checkFunctions(page, json, event);
      await checkHotLine(page, json, event);
    }));
}

test("the event selector drives every view", () =>
  withPage(pageOf("report", profiles.sim()), async (page) => {
    const json = jsonOf(profiles.sim());
    const event = "d1_read_misses";
    const top = json.functions.toSorted((a, b) => b.self[event] - a.self[event])[0];
    await chooseEvent(page, event);
    assert.match(await textOf(page.locator(".finding h3")), /^search/);
    assert.match(await textOf(page.locator(".finding")), /miss the first-level cache/);
    await openView(page, "Functions");
    await checkFunctions(page, json, event);
    await openView(page, "Flame graph");
    assertShare(await textOf(frame(page, top.name)), top.self[event] / json.totals[event]);
  }));

test("a joined profile gives time per call and instructions per nanosecond", () =>
  withPage(pageOf("report", profiles.joined()), async (page) => {
    const { self, inclusive } = named(jsonOf(profiles.joined()).functions, "spin");
    await openView(page, "Functions");
    const [row] = await rowsOf(page.locator("main"));
    assertShows(row.Calls, 50);
    assertShows(row["Per call"], Number(inclusive.cpu_time) / 50);
    assertShows(row.instructions, self.instructions);
    assert.equal(row["Instr. per ns"], (self.instructions / self.cpu_time).toFixed(2));
  }));

test("a diff", () => {
  run("gcc", ...flags, "-DROUNDS=20", "-o", "faster");
  const files = [profiles.count(), record("count", "faster.tally", "./faster", "100000")];
  const [before, after] = files.map((file) => jsonOf(file, "--by", "line"));
  const costs = (rows: (json: Json) => Json["lines"], name: string) =>
    [before, after].map((json) => named(rows(json), name).self.instructions);
  assert.match(tally("diff", ...files), /spin/);
  return withPage(pageOf("diff", ...files), async (page) => {
    const [spin] = await rowsOf(page.getByLabel("Functions, by self cost"));
    const [old, now] = costs((json) => json.functions, "spin");
    assert.deepEqual([spin.Function, spin.Calls], ["spin", "50 → 30"]);
    assert.deepEqual([spin.Old, spin.New, spin.Change].map(numberIn), [old, now, now - old]);

    const line = `phases.c:${lineMarked("HOT")}`;
    const [oldLine, newLine] = costs((json) => json.lines, line);
    await click(link(page, line));
    assertShows(await lineFigure(page, "instructions"), newLine);
    await click(link(page, "Old"));
    await click(sourceRow(page, lineMarked("HOT")).locator("code"));
    assertShows(await lineFigure(page, "instructions"), oldLine);

    await click(link(page, "New"));
    await openView(page, "Flame graph");
    await frame(page, "first_phase").hover();
    await page.locator(".status", { hasText: "−50.0%" }).waitFor();
    assert.match((await frame(page, "first_phase").getAttribute("class")) ?? "", /better/);
  });
});
