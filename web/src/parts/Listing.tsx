// A long list of equal rows, of which only the visible ones exist. One row is the current one.
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { range } from "../model/rows";

export const rowHeight = 20;

interface Props {
  label: string;
  rows: number;
  current: number;
  heading: ComponentChildren;
  row(index: number): ComponentChildren;
  choose(index: number): void;
  /** The costly rows, the most costly first. */
  hotRows: number[];
  overlay?: ComponentChildren;
}

export function Listing({ label, rows, current, heading, row, choose, hotRows, overlay }: Props) {
  const scroller = useRef<HTMLDivElement>(null);
  const [top, setTop] = useState(0);
  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element || current < 0) return;
    const offset = current * rowHeight - element.scrollTop;
    if (offset < 0 || offset > element.clientHeight - 3 * rowHeight) {
      element.scrollTop = current * rowHeight - element.clientHeight * 0.4;
    }
    setTop(element.scrollTop);
  }, [current, rows]);

  function onKeyDown(event: KeyboardEvent) {
    const rank = hotRows.indexOf(current);
    const targets: Record<string, number | undefined> = {
      ArrowDown: current + 1,
      ArrowUp: current - 1,
      PageDown: current + 30,
      PageUp: current - 30,
      n: hotRows[(rank + 1) % hotRows.length],
      p: hotRows.at(Math.max(0, rank) - 1),
    };
    const target = targets[event.key];
    if (target === undefined || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    choose(Math.max(0, Math.min(rows - 1, target)));
  }

  const first = Math.min(rows, Math.max(0, Math.floor(top / rowHeight) - 20));
  const end = Math.min(rows, first + Math.ceil(screen.height / rowHeight) + 60);
  return (
    <div class="listing">
      <div
        class="scroller"
        ref={scroller}
        tabIndex={0}
        data-main
        role="listbox"
        aria-label={label}
        aria-activedescendant={`${label}-${current}`}
        onScroll={(event) => setTop(event.currentTarget.scrollTop)}
        onKeyDown={onKeyDown}
      >
        <div class="row heading">{heading}</div>
        <div
          class="rows"
          style={{ height: `${rows * rowHeight}px`, paddingTop: `${first * rowHeight}px` }}
        >
          {range(first, end).map((index) => (
            <div
              key={index}
              id={`${label}-${index}`}
              role="option"
              aria-selected={index === current}
              onClick={(event) => (event.target as Element).closest("a") ?? choose(index)}
            >
              {row(index)}
            </div>
          ))}
          {overlay}
        </div>
      </div>
      <div class="marks" aria-hidden>
        {hotRows.slice(0, 30).map((index, rank) => (
          <b
            style={{ top: `${(100 * index) / rows}%`, opacity: Math.max(0.25, 1 - rank / 6) }}
            onClick={() => choose(index)}
          />
        ))}
      </div>
    </div>
  );
}
