// Small tools for tables that are stored by column.

export const range = (first: number, end: number) =>
  Array.from({ length: end - first }, (_, index) => first + index);

export const rowsOf = (column: ArrayLike<unknown>) => range(0, column.length);

export const sum = <T>(items: T[], value: (item: T) => number) =>
  items.reduce((total, item) => total + value(item), 0);

/** The largest first; equal items keep their order. */
export function ranked<T>(items: Iterable<T>, value: (item: T) => number): T[] {
  return Array.from(items, (item) => ({ item, value: value(item) }))
    .sort((a, b) => b.value - a.value)
    .map(({ item }) => item);
}

export function entryOf<K, V>(map: Map<K, V>, key: K, create: () => V): V {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = create()));
  return value;
}

export function addTo<K>(map: Map<K, number>, key: K, value: number) {
  map.set(key, (map.get(key) ?? 0) + value);
}

export const largest = <K>(map: Map<K, number>) => ranked(map, ([, value]) => value);

/** Finds the rows that have a key. The index is built on first use. */
export function indexBy(rows: number, keyOf: (row: number) => number): (key: number) => number[] {
  let index: Map<number, number[]> | undefined;
  return (key) => {
    if (!index) {
      index = new Map();
      for (let row = 0; row < rows; row++) entryOf(index, keyOf(row), () => []).push(row);
    }
    return index.get(key) ?? [];
  };
}

export const indexOf = (column: number[]) => indexBy(column.length, (row) => column[row]);
