// The Data view, and the ways into and out of it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { click, link, openView, press, rowsOf, textOf, withPage } from "./browser";
import { others, pageOf } from "./profiles";

test("an object leads to its layout and its lines, and a line back to it", () =>
  withPage(pageOf("report", others.data()), async (page) => {
    assert.match(await textOf(page.locator("main")), /walk reads 8 of every 64 bytes fetched/);
    await openView(page, "Data");
    const [first] = await rowsOf(page.locator("[data-main]"));
    assert.equal(first.Object, "particles");
    const layout = page.getByRole("region", { name: "Particle: 64 bytes" });
    const mass = (await rowsOf(layout)).find((row) => row.Member === "mass");
    assert.deepEqual([mass?.Offset, mass?.["D1 misses"], mass?.Used], ["8", "40,000", "12.5%"]);
    assert.equal(await layout.locator(".cache-line .hole").count(), 2);

    await click(
      page.getByRole("region", { name: "Lines that touch particles" }).locator("tbody a").first(),
    );
    assert.equal(await textOf(page.locator("h1")), "walk");
    await click(page.locator(".details .chip", { hasText: "particles" }));
    await click(link(page, "Fields"));
    await press(page, "/", ..."node::last", "Enter", "Enter");
    await page.reload();
    await page.getByRole("region", { name: "Node: 24 bytes" }).waitFor();
    assert.equal((await rowsOf(page.locator("[data-main]"))).length, 1);
  }));

test("shared lines are told in words", () =>
  withPage(pageOf("report", others.sharing()), async (page) => {
    await openView(page, "Data");
    const [first] = await rowsOf(page.getByRole("region", { name: "Lines that passed between" }));
    assert.match(first.What, /^threads 2 and 3 write different members of one line of `slots`/);
    assert.equal(first.False, "198");
  }));
