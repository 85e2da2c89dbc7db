// The few places worth looking at. tally works out those of the whole run (src/analysis/findings.h),
// and the page only those of a selection in the timeline, by the same rules.
import { NONE, type Finding } from "../data";
import { count, counted, share } from "../format";
import { treeOf, type Frame } from "./frames";
import { callersOf, perLens, type Lens } from "./lens";
import { addTo, entryOf, ranked, rowsOf, sum } from "./rows";

/** What one function spent, by the place to blame, and by the system function that did the work. */
interface Blame {
  cost: number;
  places: Map<number, number>;
  workers: Map<number, number>;
}

/** The most costly first, and equal ones in the order of their keys. */
const inOrder = (costs: Iterable<[number, number]>) =>
  Array.from(costs, ([key, cost]) => [key, Math.round(cost)]).sort(
    (a, b) => b[1] - a[1] || a[0] - b[0],
  );

function blameStacks({ profile, figures, event }: Lens): Map<number, Blame> {
  const { stacks, places } = profile;
  const blames = new Map<number, Blame>();
  const innermostOwn: number[] = [];
  for (const stack of rowsOf(stacks.up)) {
    const here = places.blamed[stacks.place[stack]] ?? NONE;
    const place = here !== NONE ? here : (innermostOwn[profile.callerOfStack(stack)] ?? NONE);
    innermostOwn.push(place);
    const cost = figures.stacks[event][stack];
    const worker = profile.functionOfStack(stack);
    const fn = places.owner[place] ?? worker;
    if (cost === 0 || fn < 0) continue;
    const blame = entryOf(blames, fn, () => ({ cost: 0, places: new Map(), workers: new Map() }));
    blame.cost += cost;
    if (place !== NONE) addTo(blame.places, place, cost);
    if (place !== here && worker >= 0) addTo(blame.workers, worker, cost);
  }
  return blames;
}

function linesOf({ profile: { places } }: Lens, fn: number, blame: Blame): Finding["lines"] {
  const lines = new Map<string, Finding["lines"][number]>();
  for (const [place, cost] of inOrder(blame.places)) {
    const [file, line] = [places.file[place], places.line[place]];
    if (file === NONE || line === 0) continue;
    const found = entryOf(lines, `${file} ${line}`, () => ({ file, line, inlined: NONE, cost: 0 }));
    found.cost += cost;
    if (places.fn[place] !== fn) found.inlined = places.fn[place];
  }
  return [...lines.values()].sort((a, b) => b.cost - a.cost || a.file - b.file || a.line - b.line);
}

/** Only sampled events have a timeline, so the reasons that need counts cannot apply. */
function reasonsFor({ profile, figures, event, total }: Lens, blame: Blame): Finding["reasons"] {
  const reasons = [];
  const workers = inOrder(blame.workers);
  const [worker, work] = workers[0] ?? [];
  if (work * 10 > blame.cost) {
    const inAll = share(
      sum(workers, ([, cost]) => cost),
      total,
    );
    const most = `${share(work, total)} in ${profile.nameOf(worker)}`;
    const isKernel = [profile.nameOf(worker), profile.moduleOf(worker)].includes("[kernel]");
    reasons.push({
      label: isKernel ? "kernel" : "library",
      text:
        inAll === share(work, total)
          ? `${most}, on its behalf`
          : `${inAll} in system code, ${most}`,
    });
  }
  const all = figures.samplesOf[event];
  const samples = Math.round((all * blame.cost) / total);
  const text = `About ${count(samples)} of ${counted(all, "sample")}`;
  return [...reasons, { label: samples < 20 ? "few samples" : "", text }];
}

export const findingsOf = perLens((lens): Finding[] => {
  if (lens.figures.isWhole) return lens.about.findings;
  const blames = blameStacks(lens);
  return inOrder(Array.from(blames, ([fn, blame]) => [fn, blame.cost]))
    .slice(0, 5)
    .filter(([, cost], rank) => rank === 0 || cost >= lens.total * (rank < 3 ? 0.005 : 0.02))
    .map(([fn, cost]) => {
      const blame = blames.get(fn) as Blame;
      const [lines, reasons] = [linesOf(lens, fn, blame), reasonsFor(lens, blame)];
      return { fn, cost, isEstimate: false, lines, reasons };
    });
});

export interface Subtree {
  frame: Frame;
  path: number[];
}

/** Splits the call tree into its largest parts, for programs that have no hot spot. */
export function largestSubtrees(lens: Lens): Subtree[] {
  const parts: Subtree[] = [];
  const pending: Subtree[] = [{ frame: treeOf(lens, false), path: [] }];
  for (const { frame, path } of pending) {
    const large = frame
      .children()
      .filter((child) => child.fn >= 0 && child.value > lens.total * 0.04);

    const passesOn = sum(large, (child) => child.value) > frame.value * 0.75;
    if (frame.fn === NONE || (passesOn && frame.value > lens.total * 0.5)) {
      pending.push(...large.map((child) => ({ frame: child, path: [...path, child.fn] })));
    } else {
      parts.push({ frame, path });
    }
  }
  return ranked(parts, (part) => part.frame.value);
}

/** The chain of most costly callers, the outermost first. */
export function mainPathTo(lens: Lens, fn: number): number[] {
  const path = [fn];
  for (;;) {
    const caller = callersOf(lens, path[0]).find((edge) => !path.includes(edge.fn))?.fn ?? NONE;
    if (caller === NONE || lens.profile.functions.startup[caller]) return path;
    path.unshift(caller);
  }
}
