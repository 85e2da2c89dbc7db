// All that the page shows follows from the address's fragment, so links are deep, Back works, and a
// view is as the reader left it.
import { useLayoutEffect, useState } from "preact/hooks";

type Reading = "view" | "side" | "own" | "event" | "from" | "to" | "threads";
type Place = "fn" | "file" | "line" | "at" | "absent";
type Graph = "up" | "root" | "zoom" | "match";
/** What belongs to one view starts with its name, as in "functions.sort". */
export type ViewKey = `${string}.${string}`;
type Key = Reading | Place | Graph | ViewKey;

export type Route = Partial<Record<Key, string>>;
export type Changes = Partial<Record<Key, string | number | undefined>>;

/** What loses its meaning when a key changes. */
const dependents: Partial<Record<string, Key[]>> = {
  view: ["absent"],
  fn: ["file", "line", "at", "absent"],
  up: ["zoom", "match"],
  root: ["zoom", "match"],
  zoom: ["match"],
};

export const noSelection = { from: undefined, to: undefined, threads: undefined };

const currentRoute = (): Route => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** The current address with changes. */
export function href(changes: Changes): string {
  const route = currentRoute();
  for (const key of Object.keys(changes).flatMap((key) => dependents[key] ?? []))
    route[key] = undefined;
  const query = new URLSearchParams();
  for (const [key, value] of Object.entries({ ...route, ...changes })) {
    if (value !== undefined && value !== "") query.set(key, String(value));
  }
  return `#${query}`;
}

// The browser's own event comes late, and a search box would lose what was typed meanwhile.
const announce = () => dispatchEvent(new Event("hashchange"));

export function go(changes: Changes) {
  location.hash = href(changes);
  announce();
}

/** For steps too small for Back, such as typing. */
export function adjust(changes: Changes) {
  location.replace(href(changes));
  announce();
}

export function useRoute(): Route {
  const [state, setState] = useState(() => ({ hash: location.hash, route: currentRoute() }));
  useLayoutEffect(() => {
    const update = () =>
      setState((old) =>
        old.hash === location.hash ? old : { hash: location.hash, route: currentRoute() },
      );
    addEventListener("hashchange", update);
    return () => removeEventListener("hashchange", update);
  }, []);
  return state.route;
}

/** A row number from the address, if it is below `end`. */
export function rowNumber(text: string | undefined, end: number): number | undefined {
  return text !== undefined && /^\d+$/.test(text) && Number(text) < end ? Number(text) : undefined;
}

export const numbersIn = (text?: string) => text?.split(".").map(Number) ?? [];
