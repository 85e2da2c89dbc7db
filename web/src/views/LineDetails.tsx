import { cost, count, eventLabel, share } from "../format";
import { costOfLine, type LineFacts } from "../model/lines";
import type { SourceLine } from "../model/profile";
import { entryOf, ranked } from "../model/rows";
import { FunctionLink } from "../parts/bits";
import { useReport } from "../report";

function Callees({ calls }: { calls: number[] }) {
  const { profile, figures, event, total, hasCallCounts } = useReport().lens;
  const callees = new Map<number, { cost: number; count: number }>();
  for (const call of calls) {
    const sums = entryOf(callees, profile.calls.callee[call], () => ({ cost: 0, count: 0 }));
    sums.cost += figures.calls[event][call];
    sums.count += profile.calls.count[call];
  }
  return (
    <p class="callees">
      {ranked(callees, ([, sums]) => sums.cost)
        .slice(0, 8)
        .map(([fn, sums]) => (
          <span class="chip">
            {share(sums.cost, total)} → <FunctionLink fn={fn} />
            {hasCallCounts && ` ${count(sums.count)}×`}
          </span>
        ))}
    </p>
  );
}

/** Every event's figure for the current line. */
export function LineDetails({ at, facts }: { at: SourceLine; facts?: LineFacts }) {
  const { lens } = useReport();
  const { profile, figures } = lens;
  const costs = figures.events
    .map((event) => ({ about: profile.events[event], ...costOfLine(lens, facts, event) }))
    .filter(({ all }) => all > 0);
  return (
    <section class="details" aria-label="Current line">
      <dl class="facts">
        <div>
          <dt>Line</dt>
          <dd>{profile.lineLabel(at)}</dd>
        </div>
        {facts?.executions !== undefined && (
          <div>
            <dt>Runs</dt>
            <dd>{count(facts.executions)}</dd>
          </div>
        )}
        {costs.map(({ about, self, all }) => (
          <div title={about.accuracy}>
            <dt>{eventLabel(about)}</dt>
            <dd>{cost(self, about)}</dd>
            {all > self && <dd class="faint">{cost(all, about)} incl.</dd>}
          </div>
        ))}
      </dl>
      <Callees calls={facts?.calls ?? []} />
    </section>
  );
}
