// The reader's place survives switches, Back and Reload, and the keyboard has a rule.
import assert from "node:assert/strict";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { click, link, openView, press, rowsOf, settled, textOf, withPage } from "./browser";
import { frame, sourceRow } from "./figures";
import { others, pageOf } from "./profiles";

const pointedAt = (page: Page) => textOf(page.locator(".status b"));
const hasFocus = (page: Page, selector: string) =>
  page.evaluate((wanted) => !!document.activeElement?.closest(wanted), selector);

test("Escape ends a search in every view, and Back restores its text", () =>
  withPage(pageOf("diff", others.orders(), others.fastOrders()), async (page) => {
    for (const view of ["Changes", "Functions", "Flame graph", "Calls"]) {
      await openView(page, view);
      const before = await textOf(page.locator("main"));
      await press(page, "/", ..."fib");
      assert.notEqual(await textOf(page.locator("main")), before, view);
      await press(page, "Escape");
      assert.equal(await textOf(page.locator("main")), before, view);
    }
    await openView(page, "Flame graph");
    await click(link(page, "Bottom-up"));
    await press(page, "/", ..."fib");
    await page.evaluate(() => history.back());
    await page.waitForFunction(() => !location.hash.includes("fib"));
    await settled(page);
    assert.equal(await page.getByRole("searchbox").inputValue(), "");
  }));

test("Calls opens the function of the line or of the zoom, which is kept", () =>
  withPage(pageOf("report", others.orders()), async (page) => {
    await press(page, "5", "/", ..."totals", "Enter");
    await click(sourceRow(page, 28).locator("code"));
    await press(page, "4");
    assert.equal(await textOf(page.locator("h1")), "fib");

    await press(page, "3");
    await click(frame(page, "totals"));
    await press(page, "4");
    assert.equal(await textOf(page.locator("h1")), "totals");
    await press(page, "3");
    assert.equal(await frame(page, "load").count(), 0);
  }));

test("Old and New keep the zoom, direction and search, and say what one side lacks", () =>
  withPage(pageOf("diff", others.orders(), others.fastOrders()), async (page) => {
    await openView(page, "Flame graph");
    await click(link(page, "Bottom-up"));
    await press(page, "/", ..."fib", "Enter");
    await click(link(page, "Old"));
    assert.equal(await page.getByRole("searchbox").inputValue(), "fib");
    assert.match(await textOf(page.locator(".legend")), /first row is self costs/);
    assert.equal(await pointedAt(page), "fib");

    await openView(page, "Calls");
    await press(page, "/", ..."_Rb_tree_insert_and_rebalance", "Enter");
    await click(link(page, "New"));
    assert.match(
      await textOf(page.locator("header .warning")),
      /_Rb_tree.* did not run in the new/,
    );
  }));

test("Back keeps the rows shown and the scroll position, and Reload the theme", () =>
  withPage(pageOf("report", others.orders()), async (page) => {
    await openView(page, "Functions");
    await click(page.locator("button.more"));
    const rows = (await rowsOf(page.locator("main"))).length;
    const far = page.locator("tbody tr").nth(150);
    await far.locator("a").first().hover();
    const place = await far.boundingBox();
    await click(far.locator("a"));
    await page.evaluate(() => history.back());
    await page.locator("main.functions").waitFor();
    assert.equal((await rowsOf(page.locator("main"))).length, rows);
    assert.deepEqual(await far.boundingBox(), place);

    const scheme = () => page.evaluate(() => getComputedStyle(document.body).colorScheme);
    await press(page, "t");
    await page.reload();
    await settled(page);
    assert.equal(await scheme(), "dark");
    await press(page, "t");
  }));

test("a frame's links stay while the mouse goes to them", () =>
  withPage(pageOf("report", others.orders()), async (page) => {
    await openView(page, "Flame graph");
    await frame(page, "totals").hover();
    await click(link(page.locator(".status"), "Calls"));
    assert.equal(await textOf(page.locator("h1")), "totals");
  }));

test("the focus goes to a view's main part, and view keys work from any control", () =>
  withPage(pageOf("report", others.wall()), async (page) => {
    await press(page, "5");
    assert(await hasFocus(page, ".source-pane"));
    await press(page, "3");
    await page.reload();
    await settled(page);
    const root = await pointedAt(page);
    await press(page, "ArrowDown");
    assert.notEqual(await pointedAt(page), root);

    await page.getByLabel("Event").focus();
    await press(page, "7");
    await page.getByRole("checkbox").first().focus();
    await press(page, "2", "/", ..."nap", "ArrowDown");
    assert(await hasFocus(page, "main.functions tbody tr:first-child"));
  }));
