// One browser for all tests: Chromium, or with TALLY_BROWSER=firefox that. Every page is watched for errors
// and for requests to the network.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium, firefox, type Browser, type Locator, type Page } from "playwright-core";

let browser: Browser | undefined;

/** The variable may name the program, which otherwise is on PATH. */
function findProgram(variable: string, ...names: string[]): string {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const onPath = names.flatMap((name) => folders.map((folder) => join(folder, name)));
  const path = process.env[variable] ?? onPath.find(existsSync);
  assert(path, `${names[0]} is not on PATH, and ${variable} does not name it`);
  return path;
}

const isFirefox = process.env.TALLY_BROWSER === "firefox";

const launch = () =>
  isFirefox
    ? firefox.launch({
        channel: "moz-firefox",
        executablePath: findProgram("FIREFOX", "firefox-esr", "firefox"),
      })
    : chromium.launch({
        executablePath: findProgram("CHROMIUM", "chromium"),
        args: ["--disable-gpu"],
      });

export const closeBrowser = () => browser?.close();

/** Waits until the page shows what its address says. */
export async function settled(page: Page) {
  await page.waitForFunction(
    () => document.querySelector("main")?.dataset.address === location.hash,
  );
}

export async function withPage(file: string, visit: (page: Page) => Promise<void>) {
  browser ??= await launch();
  const page = await browser.newPage({ viewport: { width: 1440, height: 860 }, offline: true });
  page.setDefaultTimeout(60_000);
  const address = pathToFileURL(file).href;
  const problems: string[] = [];
  page.on("pageerror", (error) => problems.push(error.stack ?? error.message));
  page.on("console", (message) => problems.push(`console: ${message.text()}`));
  page.on("dialog", (dialog) => problems.push(`dialog: ${dialog.message()}`));
  page.on("request", (request) => {
    if (!request.url().startsWith(address)) problems.push(`request: ${request.url()}`);
  });
  try {
    await page.goto(address);
    await settled(page);
    await visit(page);
  } finally {
    await page.close();
    assert.deepEqual(problems, []);
  }
}

export async function click(target: Locator) {
  await target.first().click();
  await settled(target.page());
}

export async function press(page: Page, ...keys: string[]) {
  for (const key of keys) {
    await page.keyboard.press(key);
    await settled(page);
  }
}

export const link = (scope: Page | Locator, name: string) =>
  scope.getByRole("link", { name, exact: true });

export const openView = (page: Page, name: string) => click(link(page.locator("header"), name));

export async function chooseEvent(page: Page, name: string) {
  await page.getByLabel("Event").selectOption(name);
  await settled(page);
}

export const textOf = async (target: Locator) => (await target.first().textContent()) ?? "";

/** The rows of a table, each by the columns' headings. */
export function rowsOf(scope: Locator): Promise<Record<string, string>[]> {
  return scope.locator("table").evaluate((table: HTMLTableElement) => {
    const [head, ...rows] = Array.from(table.rows, (row) =>
      Array.from(row.cells, (cell) => (cell.textContent ?? "").trim()),
    );
    return rows.map((row) => Object.fromEntries(row.map((cell, index) => [head[index], cell])));
  });
}
