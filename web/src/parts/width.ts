import type { RefObject } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";

/** The element's width in pixels, as the window changes. */
export function useWidth(element: RefObject<HTMLElement | null>): number {
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const update = () => setWidth(element.current?.clientWidth ?? 0);
    update();
    addEventListener("resize", update);
    return () => removeEventListener("resize", update);
  }, [element]);
  return width;
}
