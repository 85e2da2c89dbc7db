import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { briefCost, cost, count, eventLabel } from "../format";
import type { Lens } from "../model/lens";
import { ranked } from "../model/rows";
import { useReport } from "../report";
import { href } from "../route";
import { Share } from "./bits";

export interface Column<Row> {
  label: string;
  cell(row: Row): ComponentChildren;
  /** What it sorts by. */
  value?(row: Row): number | string;
  kind?: "wide" | "text" | "bar" | "faint";
  hint?: string;
}

/** A cost of the chosen event, then its share of `whole`. */
export function costColumns<Row>(
  { about, total }: Lens,
  label: string,
  value: (row: Row) => number,
  whole = total,
): Column<Row>[] {
  return [
    { label, value, cell: (row) => cost(value(row), about) },
    { label: "", kind: "bar", cell: (row) => <Share part={value(row)} whole={whole} /> },
  ];
}

export function eventColumn<Row>({ profile }: Lens, event: number, value: (row: Row) => number) {
  const about = profile.events[event];
  const cell = (row: Row) =>
    value(row) > 0 && <span title={cost(value(row), about)}>{briefCost(value(row), about)}</span>;
  return { label: eventLabel(about), hint: about.accuracy, value, cell } satisfies Column<Row>;
}

export function countColumn<Row>(label: string, value: (row: Row) => number): Column<Row> {
  return { label, value, cell: (row) => count(value(row)) };
}

function sorted<Row>(rows: Row[], value: (row: Row) => number | string): Row[] {
  if (rows.length > 0 && typeof value(rows[0]) === "string") {
    const { compare } = new Intl.Collator("en", { numeric: true });
    return rows.toSorted((a, b) => compare(String(value(a)), String(value(b))));
  }
  return ranked(rows, (row) => Number(value(row)));
}

function moveFocus(event: KeyboardEvent) {
  const row = (event.target as HTMLElement).closest("tr");
  const next = { ArrowDown: row?.nextElementSibling, ArrowUp: row?.previousElementSibling };
  const link = next[event.key as keyof typeof next]?.querySelector("a");
  if (!link) return;
  link.focus();
  event.preventDefault();
}

interface Props<Row> {
  rows: Row[];
  columns: (Column<Row> | false | undefined)[];
  /** The label of the column to sort by at first. Without it the order is fixed. */
  sortBy?: string;
  pageSize?: number;
}

export function Table<Row>({ rows, sortBy, pageSize = 100, ...props }: Props<Row>) {
  const { route } = useReport();
  const [shown, setShown] = useState(pageSize);
  const columns = props.columns.filter((column) => !!column);
  const named = (label?: string) => columns.find((c) => sortBy && c.value && c.label === label);
  const order = named(route.sort?.replace(/^-/, "")) ?? named(sortBy);
  const isReversed = route.sort === `-${order?.label}`;
  if (order?.value) rows = sorted(rows, order.value);
  if (isReversed) rows.reverse();

  function heading(column: Column<Row>) {
    const isOrder = column === order;
    const ascends = (column.kind === "wide" || column.kind === "text") !== isReversed;
    const sort = isOrder && !isReversed ? `-${column.label}` : column.label;
    return (
      <th
        class={column.kind}
        title={column.hint}
        aria-sort={isOrder ? (ascends ? "ascending" : "descending") : undefined}
      >
        {sortBy && column.value ? <a href={href({ sort })}>{column.label}</a> : column.label}
      </th>
    );
  }

  return (
    <div class="table">
      <table>
        <thead>
          <tr>{columns.map(heading)}</tr>
        </thead>
        <tbody onKeyDown={moveFocus}>
          {rows.slice(0, shown).map((row) => (
            <tr>
              {columns.map((column) => (
                <td class={column.kind}>{column.cell(row)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length === 0 && <p class="empty">None</p>}
      {rows.length > shown && (
        <button class="more" onClick={() => setShown(shown * 4)}>
          Show more ({count(rows.length - shown)} left)
        </button>
      )}
    </div>
  );
}
