import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { briefCost, cost, count, counted, eventLabel } from "../format";
import type { Lens } from "../model/lens";
import { ranked, rowsOf } from "../model/rows";
import { useViewState } from "../report";
import { adjust, href } from "../route";
import { Share } from "./bits";
import { useWidth } from "./width";

type Value = number | string | undefined;

export interface Column<Row> {
  label: string;
  cell(row: Row): ComponentChildren;
  /** What it sorts by. Rows without a value come last, in either direction. */
  value?(row: Row): Value;
  kind?: "wide" | "text" | "bar" | "faint";
  hint?: string;
  /** Where the table is too wide, columns with this go: the highest first, then from the right. */
  spare?: number;
}

/** A cost of the chosen event, then its share of `whole`. */
export function costColumns<Row>(
  { about, total }: Lens,
  label: string,
  value: (row: Row) => number,
  spare?: number,
): Column<Row>[] {
  return [
    { label, value, spare: spare ?? 0.5, cell: (row) => cost(value(row), about) },
    { label: "", kind: "bar", spare, cell: (row) => <Share part={value(row)} whole={total} /> },
  ];
}

export function eventColumn<Row>({ profile }: Lens, event: number, of: (row: Row) => number) {
  const about = profile.events[event];
  const cell = (row: Row) =>
    of(row) > 0 && <span title={cost(of(row), about)}>{briefCost(of(row), about)}</span>;
  const value = (row: Row) => of(row) || undefined;
  return { label: eventLabel(about), hint: about.accuracy, value, cell, spare: 4 } as Column<Row>;
}

export function countColumn<Row>(label: string, value: (row: Row) => number): Column<Row> {
  return { label, value, cell: (row) => count(value(row)), spare: 2 };
}

function sorted<Row>(rows: Row[], value: (row: Row) => Value, isReversed: boolean): Row[] {
  const isBlank = (row: Row) => (value(row) ?? "") === "";
  let filled = rows.filter((row) => !isBlank(row));
  if (filled.length > 0 && typeof value(filled[0]) === "string") {
    const { compare } = new Intl.Collator("en", { numeric: true });
    filled.sort((a, b) => compare(String(value(a)), String(value(b))));
  } else {
    filled = ranked(filled, (row) => Number(value(row)));
  }
  return (isReversed ? filled.reverse() : filled).concat(rows.filter(isBlank));
}

function moveFocus(event: KeyboardEvent) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const rows = [...(event.currentTarget as Element).querySelectorAll("tbody tr:has(a)")];
  const current = rows.findIndex((row) => row.contains(event.target as Element));
  const link = step && rows[current + step]?.querySelector("a");
  if (!link) return;
  link.focus();
  event.preventDefault();
}

/** Hides spare columns until the table fits, and returns how many with figures of their own. */
function hideToFit(frame: HTMLElement, spares: (number | undefined)[]): number {
  const rows = [...frame.querySelectorAll("tr")];
  const setHidden = (column: number, isHidden: boolean) =>
    rows.forEach((row) => (row.cells[column].hidden = isHidden));
  rowsOf(spares).forEach((column) => setHidden(column, false));
  let hidden = 0;
  for (const column of ranked(rowsOf(spares).reverse(), (column) => spares[column] ?? 0)) {
    if (!spares[column] || frame.scrollWidth <= frame.clientWidth) break;
    setHidden(column, true);
    if (rows[0].cells[column].textContent) hidden++;
  }
  return hidden;
}

interface Props<Row> {
  /** Tells its state in the address from that of the view's other tables. */
  name: string;
  rows: Row[];
  columns: (Column<Row> | false | undefined)[];
  /** The label of the column to sort by at first. Without it the order is fixed. */
  sortBy?: string;
  pageSize?: number;
  isMain?: boolean;
  /** Stands in place of no rows. */
  empty?: string;
}

export function Table<Row>({ name, rows, sortBy, pageSize = 100, ...props }: Props<Row>) {
  const [sort, sortKey] = useViewState(`${name}-sort`);
  const [more, moreKey] = useViewState(`${name}-rows`);
  const [showsAll, allKey] = useViewState(`${name}-columns`);
  const shown = Number(more) || pageSize;
  const columns = props.columns.filter((column) => !!column);
  const named = (label?: string) => columns.find((c) => sortBy && c.value && c.label === label);
  const order = named(sort?.replace(/^-/, "")) ?? named(sortBy);
  const isReversed = sort === `-${order?.label}`;
  if (order?.value) rows = sorted(rows, order.value, isReversed);

  const frame = useRef<HTMLDivElement>(null);
  const [hidden, setHidden] = useState(0);
  const width = useWidth(frame);
  useLayoutEffect(() => {
    const stays = (column: Column<Row>) => showsAll || (sort && column === order);
    const spares = columns.map((column) => (stays(column) ? undefined : column.spare));
    if (frame.current) setHidden(hideToFit(frame.current, spares));
  }, [width, rows, columns, showsAll, sort, order]);

  function heading(column: Column<Row>) {
    const isOrder = column === order;
    const ascends = (column.kind === "wide" || column.kind === "text") !== isReversed;
    const next = { [sortKey]: isOrder && !isReversed ? `-${column.label}` : column.label };
    return (
      <th
        class={column.kind}
        title={column.hint}
        aria-sort={isOrder ? (ascends ? "ascending" : "descending") : undefined}
      >
        {sortBy && column.value ? <a href={href(next)}>{column.label}</a> : column.label}
      </th>
    );
  }

  return (
    <div
      class="table"
      ref={frame}
      tabIndex={-1}
      data-main={props.isMain || undefined}
      onKeyDown={moveFocus}
    >
      {(hidden > 0 || showsAll) && (
        <a class="spare" href={href({ [allKey]: showsAll ? undefined : "all" })}>
          {showsAll ? "Fit to the window" : `Show ${counted(hidden, "more column")}`}
        </a>
      )}
      <table>
        <thead>
          <tr>{columns.map(heading)}</tr>
        </thead>
        <tbody>
          {rows.slice(0, shown).map((row) => (
            <tr>
              {columns.map((column) => (
                <td class={column.kind}>{column.cell(row)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length === 0 && <p class="empty">{props.empty ?? "None"}</p>}
      {rows.length > shown && (
        <button class="more" onClick={() => adjust({ [moreKey]: shown * 4 })}>
          Show more ({count(rows.length - shown)} left)
        </button>
      )}
    </div>
  );
}
