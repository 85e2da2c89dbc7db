import { cost, count, eventLabel } from "../format";
import { objectsAt } from "../model/data_use";
import { calleesAt } from "../model/lens";
import { COUNT_KINDS, branchesOfLine, costOfLine, type LineFacts } from "../model/lines";
import type { SourceLine } from "../model/profile";
import { BranchOdds, CallChip } from "../parts/chips";
import { useReport } from "../report";
import { objectAddress } from "./Data";

/** All that is known about the current line. */
export function LineDetails({ at, facts }: { at: SourceLine; facts?: LineFacts }) {
  const { lens } = useReport();
  const { profile, figures } = lens;
  const costs = [...new Set([lens.event, ...profile.shownEvents, ...figures.events])]
    .filter((event) => figures.events.includes(event))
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
            <dd title={COUNT_KINDS[facts.countKind].meaning}>
              {COUNT_KINDS[facts.countKind].mark + count(facts.executions)}
            </dd>
          </div>
        )}
        {costs.map(({ about, self, all }) => (
          <div title={about.accuracy}>
            <dt>{eventLabel(about)}</dt>
            {self > 0 && <dd>{cost(self, about)}</dd>}
            {all > self && (
              <dd>
                {cost(all, about)} <small class="faint">incl.</small>
              </dd>
            )}
          </div>
        ))}
      </dl>
      <p class="chips">
        {calleesAt(lens, facts?.calls ?? [])
          .slice(0, 20)
          .map((edge) => (
            <CallChip edge={edge} />
          ))}
        {objectsAt(profile, at)
          .slice(0, 8)
          .map(({ name, row, misses }) => (
            <a class="chip" href={objectAddress(row)} title="Data that this line touches">
              {name} {misses > 0 && <span class="faint">{count(misses)} missed</span>}
            </a>
          ))}
        {branchesOfLine(lens, facts)
          .slice(0, 8)
          .map((branch) => (
            <BranchOdds {...branch} />
          ))}
      </p>
    </section>
  );
}
