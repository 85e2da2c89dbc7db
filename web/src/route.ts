// All that the page shows follows from the address's fragment, so links are deep and Back works.
import { useEffect, useState } from "preact/hooks";

const lasting = ["view", "side", "event", "from", "to", "threads", "fn"] as const;
type Key = (typeof lasting)[number] | "file" | "line" | "at" | "q" | "sort" | "up" | "zoom";

export type Route = Partial<Record<Key, string>>;
export type Changes = Partial<Record<Key, string | number | undefined>>;

function currentRoute(): Route {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/** The current address with changes. Naming a view drops what belongs to just one view. */
export function href(changes: Changes): string {
  const route = currentRoute();
  const kept = "view" in changes ? Object.fromEntries(lasting.map((k) => [k, route[k]])) : route;
  const query = new URLSearchParams();
  for (const [key, value] of Object.entries({ ...kept, ...changes })) {
    if (value !== undefined && value !== "") query.set(key, String(value));
  }
  return `#${query}`;
}

export function go(changes: Changes) {
  location.hash = href(changes);
}

/** For steps too small for Back, such as typing. */
export function adjust(changes: Changes) {
  location.replace(href(changes));
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const update = () => setRoute(currentRoute());
    addEventListener("hashchange", update);
    update();
    return () => removeEventListener("hashchange", update);
  }, []);
  return route;
}

/** A row number from the address, if it is below `end`. */
export function rowNumber(text: string | undefined, end: number): number | undefined {
  return text !== undefined && /^\d+$/.test(text) && Number(text) < end ? Number(text) : undefined;
}
