// Compares what the page shows with figures from elsewhere, without the page's own formatting.
import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { textOf } from "./browser";

const units: Record<string, number> = { ns: 1, us: 1e3, ms: 1e6, s: 1e9, k: 1e3, M: 1e6, G: 1e9 };

export function numberIn(text: string): number {
  const [, sign, digits, unit] = /^([+−]?)([\d,.]+) ?(\p{L}*)/u.exec(text) ?? [];
  return (sign === "−" ? -1 : 1) * Number(digits?.replaceAll(",", "")) * (units[unit] ?? 1);
}

/** A figure with a unit is rounded to three digits; any other must be exact. */
export function assertShows(text: string, expected: number | null | undefined) {
  const tolerance = /\p{L}/u.test(text) ? 0.0051 * Math.abs(expected ?? 0) : 0;
  const error = Math.abs(numberIn(text) - (expected ?? NaN));
  assert(error <= tolerance, `the page shows "${text}" for ${expected}`);
}

export function assertShare(text: string, fraction: number) {
  const shown = Number(/([\d.]+)%/.exec(text)?.[1]);
  assert(Math.abs(shown - 100 * fraction) <= 0.1, `the page shows "${text}" for ${fraction}`);
}

export function named<T extends { name: string }>(rows: T[], name: string): T {
  return rows.find((row) => row.name === name) ?? assert.fail(`no row for ${name}`);
}

/** A figure of the current line. */
export const lineFigure = (page: Page, label: string) =>
  textOf(
    page
      .locator(".details")
      .getByText(new RegExp(`^${label}$`, "i"))
      .locator("+ dd"),
  );

export const sourceRow = (page: Page, line: number) => page.locator(`[data-line="${line}"]`);

export const frame = (page: Page, name: string) =>
  page.locator(".frame", { hasText: new RegExp(`^${name} \\d`) });
