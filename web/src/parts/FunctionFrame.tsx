// The layout of the views of one function: a list to pick it from, and its figures on top.
import type { ComponentChildren } from "preact";
import { focusMain } from "../attention";
import { NONE } from "../data";
import { briefCost, cost, count, share, shortened } from "../format";
import { hotFunctions, isWellMeasured, whyNoFunction } from "../model/lens";
import { useQuery, useReport } from "../report";
import { href } from "../route";
import { Empty, originOf, Share } from "./bits";
import { matcher, Search } from "./Search";

const mostListed = 80;

function goToFirst(key: string) {
  const first = document.querySelector<HTMLElement>(".picker nav a");
  if (key === "Enter") first?.click();
  else first?.focus();
}

function moveFocus(event: KeyboardEvent) {
  const link = event.target as Element;
  const next = { ArrowDown: link.nextElementSibling, ArrowUp: link.previousElementSibling };
  if (event.key === "Escape") focusMain();
  if (!(event.key in next)) return;
  (next[event.key as keyof typeof next] as HTMLElement | null)?.focus();
  event.preventDefault();
}

/** In a narrow window its list shows only while it has the focus. */
function Picker() {
  const { lens, fn: current } = useReport();
  const { profile } = lens;
  const query = useQuery();
  const matches = matcher(query);
  const found = hotFunctions(lens).filter((fn) =>
    query ? matches(profile.nameOf(fn)) : !profile.functions.startup[fn],
  );
  const isExact = (fn: number) => Number(profile.nameOf(fn) === query.trim());
  found.sort((a, b) => isExact(b) - isExact(a));
  return (
    <aside class="picker">
      <Search label="Find a function" onFirst={goToFirst} />
      <nav
        aria-label="Functions by self cost"
        onMouseDown={(event) => event.preventDefault()}
        onClick={focusMain}
        onKeyDown={moveFocus}
      >
        {found.slice(0, mostListed).map((fn, rank) => (
          <a
            href={href({ fn })}
            aria-current={fn === current}
            title={profile.nameOf(fn)}
            tabIndex={rank === 0 ? 0 : -1}
          >
            <Share part={lens.self[fn]} whole={lens.total} />
            <span class={`name ${originOf(profile, fn)}`}>{shortened(profile.nameOf(fn), 21)}</span>
          </a>
        ))}
        {found.length === 0 && <Empty>{whyNoFunction(lens, matches)}</Empty>}
        {found.length > mostListed && (
          <Empty>Search for the other {count(found.length - mostListed)}.</Empty>
        )}
      </nav>
    </aside>
  );
}

function Summary() {
  const { lens, fn } = useReport();
  const { profile, about, total } = lens;
  const calls = lens.hasCallCounts ? profile.functions.calls[fn] : 0;
  const figure = (value: number) => `${cost(value, about)} (${share(value, total)})`;
  const facts = {
    Self: figure(lens.self[fn]),
    Inclusive: lens.hasInclusive && figure(lens.inclusive[fn]),
    Calls: calls > 0 && count(calls),
    "Per call":
      calls > 1 &&
      isWellMeasured(lens, lens.event, lens.inclusive[fn]) &&
      briefCost(lens.inclusive[fn] / calls, about),
    In: profile.moduleOf(fn),
  };
  const entries = Object.entries(facts).filter(([, value]) => value);
  return (
    <div class="summary">
      <h1 title={profile.functions.signature[fn]}>{profile.nameOf(fn)}</h1>
      <dl class="facts">
        {entries.map(([name, value]) => (
          <div>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
        <div>
          <dt>Flame graph of its</dt>
          <dd>
            <a href={href({ view: "flame", root: fn, up: undefined })}>callees</a>,{" "}
            <a href={href({ view: "flame", root: fn, up: 1 })}>callers</a>
          </dd>
        </div>
      </dl>
    </div>
  );
}

export function FunctionFrame({ children }: { children: ComponentChildren }) {
  const { fn, selection } = useReport();
  if (fn === NONE)
    return <Empty>{selection ? "The selection holds no samples." : "Nothing ran."}</Empty>;
  return (
    <>
      <Picker />
      <div class="content">
        <Summary />
        {children}
      </div>
    </>
  );
}
