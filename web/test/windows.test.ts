// Every view fits windows from 400 pixels up.
import assert from "node:assert/strict";
import { test } from "node:test";
import { click, openView, press, rowsOf, textOf, withPage } from "./browser";
import { others, pageOf } from "./profiles";

/** What sticks out of the window, or lies on top of its neighbour. */
function misfits(): string[] {
  const boxes = (selector: string) =>
    Array.from(document.querySelectorAll(selector), (element) => ({
      text: element.textContent || element.tagName,
      box: element.getBoundingClientRect(),
    }));
  const outside = boxes(
    "header nav a, header select, header button, input[type=search], h1",
  ).filter(({ box }) => box.width === 0 || box.left < 0 || box.right > innerWidth);
  const overlapping = boxes(".axis span").filter(
    ({ box }, index, all) =>
      index > 0 && box.top === all[index - 1].box.top && box.left < all[index - 1].box.right,
  );
  const scrolling = Array.from(document.querySelectorAll("html, main, .table"))
    .filter((element) => element.scrollWidth > element.clientWidth + 1)
    .map((element) => `${element.tagName} scrolls sideways`);
  return [...outside, ...overlapping].map(({ text }) => text).concat(scrolling);
}

const pages = {
  "a comparison": () => pageOf("diff", others.orders(), others.fastOrders()),
  "a timeline": () => pageOf("report", others.wall()),
  locks: () => pageOf("report", others.locks()),
  "the heap": () => pageOf("report", others.heap()),
  "shared data": () => pageOf("report", others.sharing()),
};

for (const [name, make] of Object.entries(pages)) {
  test(`each view of ${name} fits each width`, () =>
    withPage(make(), async (page) => {
      for (const width of [400, 720, 1000]) {
        await page.setViewportSize({ width, height: 800 });
        for (const view of await page.locator("header nav a").allTextContents()) {
          await openView(page, view);
          await page.evaluate(() => new Promise(requestAnimationFrame));
          assert.deepEqual(await page.evaluate(misfits), [], `${view} at ${width}`);
        }
      }
    }));
}

test("a narrow window keeps the function finder, and a usual one the names", () =>
  withPage(pageOf("report", others.orders()), async (page) => {
    await page.setViewportSize({ width: 400, height: 800 });
    await press(page, "4", "/", ..."fib");
    await click(page.locator(".picker a", { hasText: "fib" }));
    assert.equal(await textOf(page.locator("h1")), "fib");
    assert.equal(await page.locator(".panes").evaluate((panes) => panes.scrollTop), 0);

    await page.setViewportSize({ width: 1280, height: 800 });
    await openView(page, "Functions");
    assert("Where" in (await rowsOf(page.locator("main")))[0]);
    const where = await page.getByRole("columnheader", { name: "Where" }).boundingBox();
    const name = await page.locator("td.wide").first().boundingBox();
    assert(where && where.x + where.width <= 1280 && name && name.width > 300);
  }));
