// Whatever has a cost can be found, and what cannot be shown is said.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  chooseEvent,
  click,
  link,
  openView,
  press,
  rowsOf,
  settled,
  textOf,
  withPage,
} from "./browser";
import { assertShows, lineFigure, named, numberIn } from "./figures";
import { jsonOf, others, pageOf } from "./profiles";

test("a search of the flame graph counts and visits even the narrowest frames", () =>
  withPage(pageOf("report", others.orders()), async (page) => {
    const { functions } = jsonOf(others.orders());
    await openView(page, "Flame graph");
    await click(link(page, "Bottom-up"));
    assert.match(await textOf(page.locator(".legend")), /first row is self costs/);
    await press(page, "/", ..."sysmalloc");
    const matches = page.locator(".matches");
    assert.match(await textOf(matches), /^[1-9]\d* match/);
    const found = functions.filter((row) => row.name.includes("sysmalloc"));
    assert(numberIn((await textOf(matches)).split("with ")[1]) >= found[0].self.instructions);
    await press(page, "Enter");
    assert.match(await textOf(matches), /^1 of /);
    assert.match(await textOf(page.locator(".status b")), /sysmalloc/);
    assert((await page.locator(".frame.match").count()) > 0);
  }));

test("the flame graph is rooted at a function from Calls, and reset", () =>
  withPage(pageOf("report", others.orders()), async (page) => {
    await press(page, "4", "/", ..."totals", "Enter");
    await click(link(page, "callees"));
    assert.equal(await textOf(page.locator(".status b")), "totals");
    const { inclusive } = named(jsonOf(others.orders()).functions, "totals");
    assertShows(await textOf(page.locator(".status span")), inclusive.instructions);
    await click(page.getByRole("button", { name: "Reset" }));
    assert.notEqual(await textOf(page.locator(".status b")), "totals");
  }));

test("a change in library headers is led by the user's line", () =>
  withPage(pageOf("diff", others.orders(), others.fastOrders()), async (page) => {
    const [first] = await rowsOf(page.getByLabel(/^Your lines/));
    assert.equal(first.Line, "orders.cpp:25");
  }));

test("own code is a switch for every view", () =>
  withPage(pageOf("report", others.orders()), async (page) => {
    await openView(page, "Functions");
    await click(link(page, "Own code"));
    const { self } = named(jsonOf(others.orders(), "--own-code").functions, "load");
    const rows = await rowsOf(page.locator("main"));
    assertShows(rows.find((row) => row.Function === "load")?.Self ?? "", self.instructions);
    await openView(page, "Files");
    assert.match(Object.values((await rowsOf(page.locator("main")))[0]).join(), /orders\.cpp/);
  }));

test("n visits a line whose cost is in its calls, and so does the assembly", () =>
  withPage(pageOf("report", others.orders()), async (page) => {
    await press(page, "5", "/", ..."main", "Enter");
    const visited: string[] = [];
    for (let step = 0; step < 8 && !visited.includes("orders.cpp:32"); step++) {
      await press(page, "n");
      visited.push(await lineFigure(page, "Line"));
    }
    assert(visited.includes("orders.cpp:32"), visited.join());
    const call = page.locator(".assembly-pane .row", { hasText: /call.*totals/ });
    assert.match(await textOf(call), /\d\d\.\d%/);
  }));

test("code without source or symbols has its row, and its advice", () =>
  withPage(pageOf("report", others.stripped()), async (page) => {
    await openView(page, "Files");
    assert.match(
      Object.values((await rowsOf(page.locator("main")))[0]).join(),
      /^stripped .no source/,
    );
    assert.match(await textOf(page.locator("header .warning")), /symbols of stripped.*--binary/);
  }));

test("a search tells a function that never ran from none, and blanks sort last", () =>
  withPage(pageOf("report", others.orders()), async (page) => {
    await openView(page, "Functions");
    for (let direction = 0; direction < 2; direction++) {
      await click(link(page, "Where"));
      assert.notEqual((await rowsOf(page.locator("main")))[0].Where, "");
    }
    await press(page, "/", ..."never_called");
    assert.match(await textOf(page.locator("main .empty")), /never ran/);
  }));

test("the timeline shows waiting, and any range means something", () =>
  withPage(pageOf("report", others.wall()), async (page) => {
    await openView(page, "Timeline");
    assert(await page.locator(".track path.waiting").first().getAttribute("d"));
    const { x, y, width } = (await page.locator(".track").first().boundingBox()) ?? assert.fail();
    // When the thread waited depends on the schedule.
    const moments: string[] = [];
    for (let step = 1; step < 20; step++) {
      await page.mouse.move(x + (width * step) / 20, y + 10);
      await settled(page);
      moments.push(await textOf(page.locator(".moment")));
    }
    assert.match(moments.join("\n"), /waiting in/);

    const enter = async (bound: number, text: string) => {
      await page.getByRole("spinbutton").nth(bound).fill(text);
      await page.getByRole("spinbutton").nth(bound).blur();
      await settled(page);
    };
    await enter(0, "90");
    await enter(1, "10");
    assert.match(
      await textOf(page.locator(".selection")),
      /^Selected: 10.* to 90.* [1-9]\d* samples/,
    );
    await enter(0, "-5");
    await enter(1, "");
    assert.equal(await page.locator(".selection").count(), 0);

    await enter(0, "0.001");
    const samples = async () =>
      numberIn(/(\S+) samples/.exec(await textOf(page.locator(".selection")))?.[1] ?? "");
    const all = await samples();
    await chooseEvent(page, "cpu_time");
    assert((await samples()) < all * 0.8);
  }));
