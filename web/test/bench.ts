// Measures the page of each profile named: its size, and the median times to write and to open it.
import { statSync } from "node:fs";
import { basename, resolve } from "node:path";
import { closeBrowser, settled, withPage } from "./browser";
import { pageOf, removeProfiles } from "./profiles";

const views = ["functions", "flame", "calls", "source"];

for (const profile of process.argv.slice(2)) {
  const times = new Map<string, number[]>();
  const note = (step: string, time: number) => times.set(step, [...(times.get(step) ?? []), time]);
  let path = "";
  for (let round = 0; round < 3; round++) {
    const start = performance.now();
    path = pageOf("report", resolve(process.env.INIT_CWD ?? "", profile));
    note("write", performance.now() - start);
    await withPage(path, async (page) => {
      // The page's clock starts when the browser is told to open it.
      const painted = () =>
        page.evaluate(
          () =>
            new Promise<number>((done) =>
              requestAnimationFrame(() => setTimeout(() => done(performance.now()))),
            ),
        );
      let last = await painted();
      note("open", last);
      for (const view of views) {
        await page.evaluate((name) => (location.hash = `view=${name}`), view);
        await settled(page);
        const now = await painted();
        note(view, now - last);
        last = now;
      }
    });
  }
  const medians = [...times].map(
    ([step, all]) => `${step} ${all.toSorted((a, b) => a - b)[1].toFixed(0)} ms`,
  );
  console.log(
    basename(profile),
    `${(statSync(path).size / 1e6).toFixed(2)} MB,`,
    medians.join(", "),
  );
}
await closeBrowser();
removeProfiles();
