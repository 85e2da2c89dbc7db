import { focusMain } from "../attention";
import { useViewState } from "../report";
import { adjust, type Changes } from "../route";

interface Props {
  label: string;
  /** Goes to the first match, for Enter or Down. By default it is a table's first link. */
  onFirst?(key: string): void;
  /** What a new query makes stale. */
  resets?: Changes;
}

const focusFirstRow = () => document.querySelector<HTMLElement>("main tbody a")?.focus();

export function Search({ label, onFirst = focusFirstRow, resets }: Props) {
  const [query = "", key] = useViewState("q");
  function onKeyDown(event: KeyboardEvent) {
    if (event.key === "Escape") {
      adjust({ [key]: undefined, ...resets });
      focusMain();
    } else if (event.key === "Enter" || event.key === "ArrowDown") {
      onFirst(event.key);
    } else {
      return;
    }
    event.preventDefault();
  }
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={`${label}  ( / )`}
      value={query}
      onInput={(event) => adjust({ [key]: event.currentTarget.value, ...resets })}
      onKeyDown={onKeyDown}
    />
  );
}

/** Tests whether a text has all the words of the query, in any case. */
export function matcher(query: string): (text: string) => boolean {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  return (text) => words.every((word) => text.toLowerCase().includes(word));
}
