// The Locks view, and the call sites of probed functions.
import assert from "node:assert/strict";
import { resolve } from "node:path";
import { test } from "node:test";
import { click, link, openView, press, rowsOf, settled, textOf, withPage } from "./browser";
import { assertShows, named } from "./figures";
import { jsonOf, others, pageOf, record, run } from "./profiles";

test("Locks has the figures of --json, and leads to the holder's line", () =>
  withPage(pageOf("report", others.locks()), async (page) => {
    const { locks } = jsonOf(others.locks());
    assert.match(
      await textOf(page.locator(".finding")),
      /for the mutex plain.*holder sleeps in nap/,
    );
    await openView(page, "Locks");
    await click(page.getByRole("button", { name: /Show more/ }));
    const rows = await rowsOf(page.getByRole("region", { name: "Locks" }));
    assert.equal(rows.length, locks.length);
    for (const row of rows) assertShows(row.Waiting, named(locks, row.Lock).self.wall_time);

    await click(link(page, "table"));
    assert.match(await textOf(page.locator("main")), /wait_to_read.*does not record its holder/);
    await click(link(page, "bank.lock"));
    const holders = page.getByLabel("What its holder did meanwhile");
    assert.match((await rowsOf(holders))[0].Where, /^nap locks.c:\d+holder sleeps in usleep/);
    await click(holders.getByRole("link"));
    assert.equal(await textOf(page.locator("h1")), "nap");
  }));

test("Locks works by the keyboard, and keeps its state in the address", () =>
  withPage(pageOf("report", others.locks()), async (page) => {
    const chosen = () => textOf(page.locator("h1"));
    const views = await page.locator("header nav a").allTextContents();
    await press(page, String(views.indexOf("Locks") + 1));
    const rows = await rowsOf(page.getByRole("region", { name: "Locks" }));
    await press(page, "ArrowDown", "ArrowDown", "ArrowDown", "Enter");
    assert.equal(await chosen(), `${rows[2].Lock} ${rows[2].Kind}`);
    await press(page, "ArrowDown", "Enter");
    await page.reload();
    await settled(page);
    assert.equal(await chosen(), `${rows[3].Lock} ${rows[3].Kind}`);

    await press(page, "/", ..."a_while");
    assert.equal(await chosen(), "timed mutex");
    await press(page, "Escape");
    assert.equal(await chosen(), `${rows[3].Lock} ${rows[3].Kind}`);
    await press(page, "/", ..."shards", "Enter", "Enter", "1", String(views.indexOf("Locks") + 1));
    assert.equal(await chosen(), "shards[2].lock mutex");
  }));

test("Calls shows the call sites of a probed function", () => {
  run("gcc", "-O2", "-g", resolve("../tests/programs/counters/callers.c"), "-o", "callers");
  const profile = record("probe", "probe.tally", "-f", "leaf", "./callers");
  return withPage(pageOf("report", profile), async (page) => {
    await openView(page, "Calls");
    const rows = await rowsOf(page.getByLabel("Call sites"));
    assert.deepEqual(rows.map((row) => `${row.Function.split("callers")[0]} ${row.Calls}`).sort(), [
      "often 12",
      "outer 1",
      "slow 3",
    ]);
  });
});
