// The layout of the views of one function: a list to pick it from, and its figures on top.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { NONE } from "../data";
import { briefCost, cost, count, share, shortened } from "../format";
import { hotFunctions, isWellMeasured } from "../model/lens";
import { useReport } from "../report";
import { href } from "../route";
import { Empty, matcher, originOf, Share } from "./bits";

function Picker({ view }: { view: string }) {
  const { lens, fn: current } = useReport();
  const { profile } = lens;
  const [query, setQuery] = useState("");
  const matches = matcher(query);
  const found = hotFunctions(lens).filter((fn) =>
    query ? matches(profile.nameOf(fn)) : !profile.functions.startup[fn],
  );
  return (
    <aside class="picker">
      <input
        type="search"
        aria-label="Find a function"
        placeholder="Find a function  ( / )"
        onInput={(event) => setQuery(event.currentTarget.value)}
      />
      <nav aria-label="Functions by self cost">
        {found.slice(0, 80).map((fn) => (
          <a href={href({ view, fn })} aria-current={fn === current} title={profile.nameOf(fn)}>
            <Share part={lens.self[fn]} whole={lens.total} />
            <span class={`name ${originOf(profile, fn)}`}>{shortened(profile.nameOf(fn), 21)}</span>
          </a>
        ))}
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
      </dl>
    </div>
  );
}

export function FunctionFrame({ view, children }: { view: string; children: ComponentChildren }) {
  const { fn } = useReport();
  if (fn === NONE) return <Empty>Nothing ran.</Empty>;
  return (
    <>
      <Picker view={view} />
      <div class="content">
        <Summary />
        {children}
      </div>
    </>
  );
}
