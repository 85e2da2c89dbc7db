// Numbers read as they do in the terminal (src/profile/numbers.h), and a test holds them to it.
import type { EventData } from "./data";

const wholeNumbers = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

export const count = (value: number) => wholeNumbers.format(value);

function fixed(value: number, decimals: number): string {
  const scale = Number(`1e${decimals}`);
  return (Math.round(value * scale) / scale).toFixed(decimals);
}

function scaled(value: number, step: number, units: string[]): string {
  let unit = 0;
  for (; value >= 999.5 && unit + 1 < units.length; unit++) value /= step;
  const whole = value >= 99.95 || (unit === 0 && Number.isInteger(value));
  return fixed(value, whole ? 0 : value >= 9.995 ? 1 : 2) + units[unit];
}

export const duration = (nanoseconds: number) =>
  scaled(nanoseconds, 1000, [" ns", " us", " ms", " s"]);

export const bytes = (value: number) => scaled(value, 1024, [" B", " KiB", " MiB", " GiB", " TiB"]);

export const rate = (value: number) => scaled(value, 1000, ["", "k", "M", "G", "T", "P", "E"]);

export const briefCount = (value: number) => (value < 10000 ? count(value) : rate(value));

export function cost(value: number, event: EventData): string {
  if (value === 0) return "0";
  if (event.unit === "nanoseconds") return duration(value);
  return event.unit === "bytes" ? bytes(value) : count(value);
}

const means = new Intl.NumberFormat("en-US", {
  minimumFractionDigits: 2,
  maximumFractionDigits: 2,
});

/** A cost for one iteration, which need not be whole. */
export function mean(value: number, event: EventData): string {
  if (Number.isInteger(value) || event.unit !== "count") return cost(Math.floor(value), event);
  return value < 0.1 ? value.toFixed(1 - Math.floor(Math.log10(value))) : means.format(value);
}

export function briefCost(value: number, event: EventData): string {
  if (event.unit === "nanoseconds" || event.unit === "bytes") return cost(value, event);
  return value < 100 ? rate(value) : briefCount(value);
}

/** Only nothing is 0.0%, and only everything 100.0%. */
export function share(part: number, whole: number): string {
  const percent = whole > 0 ? 100 * (part / whole) : 0;
  if (part > 0 && percent < 0.05) return "<0.1%";
  return `${fixed(part < whole - 1e-3 ? Math.min(percent, 99.9) : percent, 1)}%`;
}

/** With two significant digits of a rare outcome. */
export function probability(part: number, whole: number): string {
  if (part === 0 || part >= whole) return part === 0 ? "0%" : "100%";
  const rarer = 100 * (Math.min(part, whole - part) / whole);
  const decimals = Math.min(Math.max(1 - Math.floor(Math.log10(rarer)), 1), 14);
  return `${fixed(100 * (part / whole), decimals)}%`;
}

export const signed = (value: number, format: (size: number) => string) =>
  (value > 0 ? "+" : value < 0 ? "−" : "") + format(Math.abs(value));

export function relativeChange(before: number, after: number): string {
  if (before === after) return "same";
  if (before === 0 || after === 0) return before === 0 ? "new" : "gone";
  return signed(after - before, (size) => share(size, before));
}

export const counted = (value: number, noun: string) =>
  `${count(value)} ${noun}${value === 1 ? "" : /(ss|ch)$/.test(noun) ? "es" : "s"}`;

export const baseName = (path: string) => path.slice(path.lastIndexOf("/") + 1);

export const eventLabel = (event: EventData) =>
  event.name.replaceAll("_", " ").replace(/\b(cpu|ll|[dil]\d)\b/g, (word) => word.toUpperCase());

export const percent = (fraction: number) => `${100 * fraction}%`;

/** Drops template arguments, then outer scopes, then the middle, until the name fits. */
export function shortened(name: string, length: number): string {
  for (const part of [/(?<=\w)<[^<>]*>/, /^[^:]+::(?=.*::)/]) {
    while (name.length > length && part.test(name)) name = name.replace(part, "");
  }
  const head = /::|\+0x/.test(name) ? 6 : length - 7;
  return name.length > length ? `${name.slice(0, head)}…${name.slice(head + 1 - length)}` : name;
}
