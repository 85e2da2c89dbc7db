// What the page must not do, whatever it is given.
import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { test } from "node:test";
import { gunzipSync } from "node:zlib";
import type { Page } from "playwright-core";
import { click, link, openView, rowsOf, settled, textOf, withPage } from "./browser";
import { assertShows } from "./figures";
import { pageOf, profiles, write } from "./profiles";

async function visitViews(page: Page, check: () => Promise<void>) {
  for (const view of await page.locator("header nav a").allTextContents()) {
    await openView(page, view);
    await check();
  }
}

test("markup, quotes and escapes in names and source stay text", async () => {
  const markup = `</script><img src=x onerror=alert(1)><!--"'&amp;\u2028@script@`;
  const path = write(`<img src=x onerror=alert(2)>".c`, `f("${markup}");\n\x1b[31m\n`);
  const file = write(
    "names.callgrind",
    `cmd: ${markup}\nevents: Ir\nfl=${path}\nfn=${markup}\n1 90\n` +
      `cfn=red\x1b[31m\ncalls=1 2\n1 10\nfn=red\x1b[31m\n2 10\n`,
  );
  for (const command of [
    ["report", file],
    ["diff", file, file],
  ]) {
    await withPage(pageOf(...command), async (page) => {
      await visitViews(page, async () => {
        assert.equal(await page.locator("img").count(), 0);
        assert(!(await textOf(page.locator("#app"))).includes("\x1b"));
      });
      await openView(page, "Functions");
      const [first, second] = await rowsOf(page.locator("main"));
      assert(first.Function.startsWith(`</script><img src=x onerror=alert(1)><!--"'&amp;`));
      assert.equal(second.Function, "red\\x1b[31m");
      await openView(page, "Source");
      assert.match(await textOf(page.locator(".source-pane")), /f\("<\/script><img src=x/);
    });
  }
});

function dataOf(page: string): string {
  const pattern = /<script id="data" type="application\/(\w+)">(.*?)<\/script>/s;
  const [, type, text] = pattern.exec(readFileSync(page, "utf8")) ?? assert.fail();
  return type === "json" ? text : gunzipSync(Buffer.from(text, "base64")).toString();
}

test("--no-source leaves source and assembly out, and keeps the figures", () => {
  const code = [/sink \* 3/, /"mov r/];
  const whole = dataOf(pageOf("report", profiles.count()));
  const diff = dataOf(pageOf("diff", profiles.count(), profiles.count(), "--no-source"));
  const path = pageOf("report", profiles.count(), "--no-source");
  assert(code.every((pattern) => pattern.test(whole)));
  assert(!code.some((pattern) => pattern.test(dataOf(path) + diff)));
  return withPage(path, async (page) => {
    await openView(page, "Source");
    assert.match(await textOf(page.locator(".source-pane")), /--no-source.*5\.00M/);
  });
});

test("an address that makes no sense shows a page all the same", () =>
  withPage(pageOf("report", profiles.sample()), async (page) => {
    const nonsense = ["fn=9999999&file=-1&line=x&at=1e9&zoom=a.b&event=?", "from=9e99&threads=z"];
    for (const rest of nonsense) {
      await page.evaluate((hash) => (location.hash = hash), `view=none&${rest}`);
      await settled(page);
      for (const view of ["functions", "flame", "calls", "source", "files", "timeline"]) {
        await page.evaluate((hash) => (location.hash = hash), `view=${view}&${rest}`);
        await settled(page);
        assert.notEqual(await textOf(page.locator("main")), "");
      }
    }
  }));

test("a profile with no costs", () =>
  withPage(pageOf("report", write("empty.callgrind", "events: Ir\n")), (page) =>
    visitViews(page, async () => assert.doesNotMatch(await textOf(page.locator("main")), /NaN/)),
  ));

test("a profile too large for the page keeps every function, and says what it cut", () => {
  const stacks = ["main;hot 1000000"];
  for (let outer = 0; outer < 500; outer++) {
    for (let inner = 0; inner < 500; inner++) stacks.push(`main;a${outer};b${inner} 1`);
  }
  const path = pageOf("report", write("large.folded", stacks.join("\n")));
  assert(statSync(path).size < 1e6);
  return withPage(path, async (page) => {
    assert.match(await textOf(page.locator(".notes")), /small calls/);
    await openView(page, "Functions");
    await page.getByRole("searchbox").fill("b499");
    await settled(page);
    assertShows((await rowsOf(page.locator("main")))[0].Self, 500);
    await click(link(page, "b499"));
    await openView(page, "Flame graph");
    assert.match(await textOf(page.locator(".status")), /1,250,000/);
  });
});
