import { useMemo, useState } from "preact/hooks";
import { briefCost, cost, percent, relativeChange, share } from "../format";
import { layOut, neighbourOf, pathTo, type Box, type TwinFinder } from "../model/flame_layout";
import { treesOf } from "../model/frames";
import type { Lens } from "../model/lens";
import { Empty, matcher, originOf, Search, Switch } from "../parts/bits";
import { useReport, type Comparison } from "../report";
import { go, href } from "../route";

const boxHeight = 21;

const rootOf = (lens: Lens, up: boolean) => treesOf(lens)[up ? "bottomUp" : "topDown"];

function twinFinder({ twins }: Comparison, side: number): TwinFinder {
  const twinOf = new Map(twins[side].map((fn, row) => [fn, twins[1 - side][row]]));
  return (parent, fn) => parent.children().find((child) => child.fn === twinOf.get(fn));
}

function useBoxes() {
  const { lens, route, comparison } = useReport();
  const { up, zoom } = route;
  const side = route.side === "old" ? 0 : 1;
  const other = lens.figures.isWhole ? comparison : undefined;
  const layout = useMemo(
    () =>
      layOut(
        rootOf(lens, !!up),
        zoom?.split(".").map(Number) ?? [],
        other && rootOf(other.lenses[1 - side], !!up),
        other && twinFinder(other, side),
      ),
    [lens, up, zoom, other, side],
  );
  /** The old value and the new. */
  const changeOf = ({ frame, twin }: Box) =>
    other && (side === 0 ? [frame.value, twin?.value ?? 0] : [twin?.value ?? 0, frame.value]);
  return { ...layout, changeOf, isComparison: !!other };
}

function Toolbar({ isComparison }: { isComparison: boolean }) {
  const { lens, route } = useReport();
  const legend = isComparison
    ? { worse: "grew", better: "shrank" }
    : { own: "own code", library: "libraries" };
  return (
    <div class="toolbar">
      <Switch
        label="Direction"
        choices={[
          { label: "Top-down", to: { up: undefined, zoom: undefined }, chosen: !route.up },
          { label: "Bottom-up", to: { up: 1, zoom: undefined }, chosen: !!route.up },
        ]}
      />
      <Search label="Highlight functions" />
      {treesOf(lens).isEstimate && (
        <span>
          <span class="tag estimated">estimated from call arcs</span>{" "}
          <span class="faint">
            Self costs are as recorded. tally count --stacks gives true stacks.
          </span>
        </span>
      )}
      <span class="legend">
        {Object.entries(legend).map(([kind, label]) => (
          <span class={kind}>{label}</span>
        ))}
      </span>
    </div>
  );
}

function Status({ box, change }: { box: Box; change?: number[] }) {
  const { profile, about, total } = useReport().lens;
  const { fn, value } = box.frame;
  return (
    <div class="status" role="status">
      <b>{profile.nameOf(fn)}</b>
      <span>
        {cost(value, about)} ({share(value, total)})
      </span>
      {change && (
        <span>
          {briefCost(change[0], about)} → {briefCost(change[1], about)} (
          {relativeChange(change[0], change[1])})
        </span>
      )}
      {fn >= 0 && (
        <>
          <span class="faint">{profile.moduleOf(fn)}</span>
          <a href={href({ view: "source", fn })}>Source</a>
          <a href={href({ view: "calls", fn })}>Calls</a>
        </>
      )}
    </div>
  );
}

export function Flame() {
  const { lens, route } = useReport();
  const { profile } = lens;
  const { boxes, zoomed, changeOf, isComparison } = useBoxes();
  const [pointed, setPointed] = useState<Box>();
  const current = pointed && boxes.includes(pointed) ? pointed : zoomed;

  const drawn = useMemo(() => {
    const matches = matcher(route.q);
    return boxes.map((box, index) => {
      const { fn, value } = box.frame;
      const name = profile.nameOf(fn);
      const [before, after] = changeOf(box) ?? [];
      const growth = (after - before) / Math.max(after, before);
      const kind = !isComparison ? originOf(profile, fn) : growth > 0 ? "worse" : "better";
      const shade = isComparison ? Math.sqrt(Math.abs(growth)) : 0.6 + ((fn * 0.618) % 1) * 0.4;
      const isDim = route.q ? !matches(name) : box.depth < zoomed.depth;
      const style = {
        left: percent(box.left),
        width: percent(box.width),
        top: `${box.depth * boxHeight}px`,
        "--shade": percent(shade),
      };
      return (
        <div class={`frame ${kind}${isDim ? " dim" : ""}`} style={style} data-box={index}>
          {box.width > 0.015 && name}
          {box.width > 0.08 && <small> {share(value, lens.total)}</small>}
        </div>
      );
    });
    // Pointing at a frame must not draw all of them again. The rest follows from `boxes`.
    // eslint-disable-next-line react-hooks/exhaustive-deps
  }, [boxes, route.q]);

  const zoomTo = (box?: Box) => box && go({ zoom: pathTo(box).join(".") });
  const boxAt = ({ target }: Event): Box | undefined =>
    boxes[Number((target as Element).closest<HTMLElement>("[data-box]")?.dataset.box)];
  function onKeyDown(event: KeyboardEvent) {
    if (event.altKey) return;
    if (event.key === "Enter") zoomTo(current);
    if (event.key === "Escape") zoomTo(zoomed.parent);
    if (!event.key.startsWith("Arrow")) return;
    event.preventDefault();
    const next = neighbourOf(boxes, current, event.key) ?? current;
    const element = (event.currentTarget as Element).children[boxes.indexOf(next)];
    element.scrollIntoView({ block: "nearest" });
    setPointed(next);
  }

  if (lens.total === 0) return <Empty>There is no cost to draw.</Empty>;
  return (
    <div class="flame-graph">
      <Toolbar isComparison={isComparison} />
      <Status box={current} change={changeOf(current)} />
      <div class="scroller">
        <div
          class="frames"
          tabIndex={0}
          role="application"
          aria-label="Flame graph"
          style={{ height: `${(boxes[boxes.length - 1].depth + 1) * boxHeight}px` }}
          onClick={(event) => zoomTo(boxAt(event))}
          onMouseMove={(event) => setPointed(boxAt(event))}
          onMouseLeave={() => setPointed(undefined)}
          onKeyDown={onKeyDown}
        >
          {drawn}
          <div
            class="cursor"
            style={{
              left: percent(current.left),
              width: percent(current.width),
              top: `${current.depth * boxHeight}px`,
            }}
          />
        </div>
      </div>
    </div>
  );
}
