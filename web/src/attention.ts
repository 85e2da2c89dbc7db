// Where the keyboard's focus goes, and how far each view was scrolled.
import { useLayoutEffect, useRef } from "preact/hooks";

/** A view marks its main part with `data-main`; without one, it is the whole view. */
export function focusMain() {
  const main = document.querySelector("main");
  (main?.querySelector<HTMLElement>("[data-main]") ?? main)?.focus({ preventScroll: true });
}

/** Listings and the call graph scroll to their current row by themselves. */
const scrollers = () =>
  document.querySelectorAll("main, main :is(.table, .flame-graph .scroller, .picker nav, .tracks)");

const positions = new Map<string, [number, number][]>();

/** The main part gets the focus on entering a view, after a switch, and whenever nothing has it. */
export function useAttention(view: string) {
  const shown = useRef<string>(undefined);
  useLayoutEffect(() => {
    const active = document.activeElement;
    const isNew = shown.current !== view;
    shown.current = view;
    if (isNew || active === document.body || active?.closest(".switch")) focusMain();
    if (!isNew) return;
    const known = positions.get(view);
    scrollers().forEach((element, index) => element.scrollTo(...(known?.[index] ?? [0, 0])));
  });
  useLayoutEffect(() => {
    const remember = () =>
      positions.set(
        view,
        Array.from(scrollers(), (element) => [element.scrollLeft, element.scrollTop]),
      );
    addEventListener("scroll", remember, true);
    addEventListener("hashchange", remember, true);
    return () => {
      removeEventListener("scroll", remember, true);
      removeEventListener("hashchange", remember, true);
    };
  }, [view]);
}
