import assert from "node:assert/strict";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { click, link, openView, press, rowsOf, settled, textOf, withPage } from "./browser";
import { assertShare, assertShows, frame, lineFigure, named, numberIn, sourceRow } from "./figures";
import { jsonOf, lineMarked, pageOf, profiles, record, run, write } from "./profiles";

const names = async (page: Page) => (await rowsOf(page.locator("main"))).map((row) => row.Function);

test("the overview blames the line that called the library", () =>
  withPage(pageOf("report", profiles.count()), async (page) => {
    const finding = page.locator(".finding", { hasText: "Calls __mem" });
    await click(link(finding, `phases.c:${lineMarked("LIBRARY")}`));
    assert.match(await textOf(page.locator(".source-pane [aria-selected=true]")), /memchr\(/);
  }));

test("--own-code charges the library to that line", () =>
  withPage(pageOf("report", profiles.count(), "--own-code"), async (page) => {
    await openView(page, "Functions");
    const rows = await rowsOf(page.locator("main"));
    const whole = named(jsonOf(profiles.count()).functions, "search").inclusive.instructions;
    assert(!rows.some((row) => /memchr/.test(row.Function)));
    assertShows(rows.find((row) => row.Function === "search")?.Self ?? "", whole);
  }));

test("the table sorts and searches, links are deep, and Back works", () =>
  withPage(pageOf("report", profiles.count()), async (page) => {
    await openView(page, "Functions");
    assert(!(await names(page)).includes("_start"));
    await press(page, "/", ..."_phase", "Enter");
    assert.deepEqual(await names(page), ["first_phase", "second_phase"]);
    await click(link(page, "Self"));
    assert.deepEqual(await names(page), ["second_phase", "first_phase"]);

    await click(link(page, "first_phase"));
    await click(sourceRow(page, lineMarked("QUARTER")).locator("code"));
    await page.reload();
    await settled(page);
    assert.equal(await lineFigure(page, "Line"), `phases.c:${lineMarked("QUARTER")}`);
    await page.goBack();
    await settled(page);
    assert.deepEqual(await names(page), ["second_phase", "first_phase"]);
    assert.equal(await page.getByRole("searchbox").inputValue(), "_phase");
  }));

test("source and assembly show branch probabilities, and follow each other", () =>
  withPage(pageOf("report", profiles.count()), async (page) => {
    await openView(page, "Source");
    await click(page.locator(".picker a", { hasText: "first_phase" }));
    const line = sourceRow(page, lineMarked("QUARTER"));
    assert.match(await textOf(line.locator(".odds")), /^[27]5\.0%$/);
    await click(page.locator(".assembly-pane .row", { hasText: /[27]5\.0% taken/ }));
    assert.equal(await lineFigure(page, "Line"), `phases.c:${lineMarked("QUARTER")}`);
    assertShows(await lineFigure(page, "Runs"), 40);
  }));

test("callers, callees and the graph", () =>
  withPage(pageOf("report", profiles.count()), async (page) => {
    await openView(page, "Calls");
    const callers = await rowsOf(page.getByLabel("Callers"));
    assert.deepEqual(
      callers.map((row) => row.Calls),
      ["40", "10"],
    );
    const spin = named(jsonOf(profiles.count()).functions, "spin");
    assertShows(callers[1].Cost, spin.self.instructions / 5);
    await click(page.locator(".graph .node", { hasText: "second_phase" }));
    assert.equal(await textOf(page.locator("h1")), "second_phase");
    assert.match((await rowsOf(page.getByLabel("Callees")))[0].Function, /^spin/);
  }));

for (const kind of ["count", "stacks"] as const) {
  test(`the flame graph of a ${kind} profile`, () =>
    withPage(pageOf("report", profiles[kind]()), async (page) => {
      const { functions, totals } = jsonOf(profiles[kind]());
      const shareOf = (name: string) =>
        Number(named(functions, name).inclusive.instructions) / totals.instructions;
      await openView(page, "Flame graph");
      const marks = await page.getByText("estimated from call arcs").count();
      assert.equal(marks, kind === "count" ? 1 : 0);
      assertShare(await textOf(frame(page, "second_phase")), shareOf("second_phase"));
      await click(frame(page, "second_phase"));
      assert.equal(await frame(page, "first_phase").count(), 0);
      assertShare(await textOf(frame(page, "spin")), shareOf("spin") / 5);

      await click(link(page, "Bottom-up"));
      assertShare(await textOf(frame(page, "spin")), shareOf("spin"));
      assertShare(await textOf(frame(page, "first_phase")), shareOf("spin") * 0.8);
    }));
}

test("an estimated flame graph keeps self costs through recursion", () => {
  const calls = (name: string, cost: number) => `cfn=${name}\ncalls=1 1\n1 ${cost}\n`;
  const file = write(
    "cycle.callgrind",
    `events: Ir\nfn=main\n1 10\n${calls("even", 90)}fn=even\n1 20\n${calls("odd", 80)}` +
      `${calls("leaf", 40)}fn=odd\n1 30\n${calls("even", 50)}fn=leaf\n1 40\n`,
  );
  return withPage(pageOf("report", file), async (page) => {
    await openView(page, "Flame graph");
    for (const [name, share] of Object.entries({ main: 1, even: 0.9, odd: 0.3, leaf: 0.4 })) {
      assertShare(await textOf(frame(page, name)), share);
    }
  });
});

test("a selection in the timeline filters the other views", () =>
  withPage(pageOf("report", profiles.sample(), "-e", "samples"), async (page) => {
    const figures = async () => {
      await openView(page, "Functions");
      const rows = await rowsOf(page.locator("main"));
      await openView(page, "Timeline");
      return new Map(rows.map((row) => [row.Function, [row.Self, row.Inclusive].map(numberIn)]));
    };
    const whole = await figures();
    const threads = page.locator(".threads label");
    const tid = /\((\d+)\)/.exec(await textOf(threads.nth(1)))?.[1] ?? "";
    await click(threads.nth(1));
    const second = await figures();
    const spin = named(jsonOf(profiles.sample(), "--thread", tid).functions, "spin");
    assert.deepEqual(second.get("spin"), [spin.self.samples, spin.inclusive.samples]);
    assert(!second.has("first_phase"));
    await click(threads.nth(0));
    assert.deepEqual(await figures(), whole);

    await click(link(page, "Clear"));
    const { x, y, width } = (await page.locator(".track").first().boundingBox()) ?? assert.fail();
    await page.mouse.move(x + 1, y + 10);
    await page.mouse.down();
    await page.mouse.move(x + width / 4, y + 10);
    await page.mouse.up();
    await settled(page);
    const early = await figures();
    assert(early.has("first_phase") && !early.has("second_phase"));
    assert(Number(early.get("spin")?.[0]) < Number(whole.get("spin")?.[0]));
  }));

test("the keyboard alone reaches a line, in light and dark", () =>
  withPage(pageOf("report", profiles.count()), async (page) => {
    await press(page, "3");
    await page.getByLabel("Flame graph").focus();
    await press(page, "ArrowDown", "ArrowDown", "Enter");
    assert.equal(await textOf(page.locator(".status b")), "first_phase");
    await press(page, "Escape");
    assert.equal(await textOf(page.locator(".status b")), "main");

    await press(page, "ArrowDown", "Enter", "5");
    assert.equal(await textOf(page.locator("h1")), "first_phase");
    await press(page, "ArrowDown", "ArrowDown", "ArrowDown");
    assert.equal(await lineFigure(page, "Line"), `phases.c:${lineMarked("QUARTER") + 2}`);
    const costly = [];
    for (let step = 0; step < 5; step++) {
      await press(page, "n");
      costly.push(await lineFigure(page, "Line"));
    }
    assert(costly.includes(`phases.c:${lineMarked("HOT")}`), costly.join());

    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const light = await background();
    await page.emulateMedia({ colorScheme: "dark" });
    assert.notEqual(await background(), light);
    await press(page, "t");
    assert.equal(await background(), light);
  }));

test("the overview names the rank that lags", () => {
  const files = [1000, 9000, 2000].map((steps, rank) => {
    process.env.PMI_RANK = String(rank);
    const file = record("count", `rank${rank}.tally`, "./phases", String(steps));
    delete process.env.PMI_RANK;
    return file;
  });
  const costs = files.map((file) => named(jsonOf(file).functions, "spin").self.instructions);
  return withPage(pageOf("report", ...files), async (page) => {
    const section = page.getByLabel("Balance over 3 ranks");
    assert.match(await textOf(section), /Rank 1 lags/);
    const [row] = await rowsOf(section);
    assert.deepEqual([row.Function, row["Lagging rank"]], ["spin", "1"]);
    assertShows(row.Minimum, costs[0]);
    assertShows(row.Mean, (costs[0] + costs[1] + costs[2]) / 3);
    assertShows(row.Maximum, costs[1]);
  });
});

test("source is found with -I, and flagged once it changes", async () => {
  run("sh", "-c", "mkdir old && cp phases.c old/moved.c && gcc -g -pthread old/moved.c -o moved");
  const file = record("count", "moved.tally", "./moved", "20000");
  const sourcePane = async (expected: RegExp, ...words: string[]) =>
    withPage(pageOf("report", file, ...words), async (page) => {
      await openView(page, "Source");
      assert.match(await textOf(page.locator(".source-pane")), expected);
    });
  run("mv", "old", "new");
  await sourcePane(/was not found/);
  await sourcePane(/sink \* 3/, "-I", "new");
  run("sh", "-c", "echo >>new/moved.c");
  await sourcePane(/has changed since the run/, "-I", "new");
});

test("the findings of a selection are those that tally gives for the same samples", async () => {
  const cards = (page: Page) =>
    page.locator(".finding :is(.size, h3, ul, .excerpt)").allTextContents();
  const selections: [string[], string[]][] = [];
  await withPage(pageOf("report", profiles.sample()), async (page) => {
    for (const thread of [0, 1]) {
      await openView(page, "Timeline");
      const label = page.locator(".threads label").nth(thread);
      const tid = /\((\d+)\)/.exec(await textOf(label))?.[1] ?? "";
      await click(label);
      await openView(page, "Overview");
      selections.push([thread === 0 ? ["--thread", tid] : [], await cards(page)]);
    }
  });
  assert.match(selections[1][1].join(), /library .* in __mem/);
  for (const [words, selected] of selections) {
    await withPage(pageOf("report", profiles.sample(), ...words), async (page) =>
      assert.deepEqual(selected, await cards(page)),
    );
  }
});

test("the files and the threads add up to the total", () =>
  withPage(pageOf("report", profiles.count()), async (page) => {
    const total = jsonOf(profiles.count()).totals.instructions;
    const sum = (rows: Record<string, string>[], column: string) =>
      rows.reduce((all, row) => all + numberIn(row[column]), 0);
    assert.equal(sum(await rowsOf(page.getByLabel("Threads")), "instructions"), total);
    await openView(page, "Files");
    const more = page.locator("main button");
    while ((await more.count()) > 0) await more.click();
    assert.equal(sum(await rowsOf(page.locator("main")), "Self"), total);
  }));
