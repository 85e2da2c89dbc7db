import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { percent, share } from "../format";
import { layOut, neighbourOf, pathTo, type Box } from "../model/flame_layout";
import { matchesIn, treeOf } from "../model/frames";
import { sideOf, twinsFrom } from "../model/sides";
import { Empty, originOf } from "../parts/bits";
import { matcher } from "../parts/Search";
import { useQuery, useReport } from "../report";
import { go, numbersIn, rowNumber } from "../route";
import { Status, toMatch, Toolbar } from "./FlameBar";

const boxHeight = 21;

function useBoxes(root?: number) {
  const report = useReport();
  const { lens, route, comparison } = report;
  const { zoom } = route;
  const isUp = !!route.up;
  const side = sideOf(report);
  const other = lens.figures.isWhole ? comparison : undefined;
  const layout = useMemo(() => {
    const tree = treeOf(lens, isUp, root);
    if (!other) return layOut(tree, numbersIn(zoom));
    const twinOf = twinsFrom(other, side);
    const twin = treeOf(other.lenses[1 - side], isUp, root === undefined ? root : twinOf(root));
    return layOut(tree, numbersIn(zoom), twin, (parent, fn) =>
      parent.children().find((child) => child.fn === twinOf(fn)),
    );
  }, [lens, isUp, root, zoom, other, side]);
  /** The old value and the new. */
  const changeOf = ({ frame, twin }: Box) =>
    other && (side === 0 ? [frame.value, twin?.value ?? 0] : [twin?.value ?? 0, frame.value]);
  return { ...layout, changeOf, isComparison: !!other };
}

/** A frame stays pointed at while the mouse passes over those above it, on its way to the links. */
function usePointing() {
  const [pointed, setPointed] = useState<Box>();
  const last = useRef<{ y: number; timer?: number }>(undefined);
  function leave() {
    clearTimeout(last.current?.timer);
    last.current = undefined;
  }
  function move(box: Box | undefined, y: number) {
    const rises = last.current && y < last.current.y;
    leave();
    last.current = { y };
    if (box && rises) last.current.timer = window.setTimeout(() => setPointed(box), 200);
    else if (box) setPointed(box);
  }
  return { pointed, setPointed, move, leave };
}

export function Flame() {
  const { lens, route } = useReport();
  const { profile } = lens;
  const query = useQuery();
  const root = rowNumber(route.root, lens.self.length);
  const { boxes, zoomed, changeOf, isComparison } = useBoxes(root);
  const { pointed, setPointed, move, leave } = usePointing();
  const current = pointed && boxes.includes(pointed) ? pointed : zoomed;

  const isMatch = useMemo(() => {
    const matches = matcher(query);
    return (fn: number) => !!query && fn >= 0 && matches(profile.nameOf(fn));
  }, [profile, query]);
  const matches = useMemo(
    () => (query ? matchesIn(lens, !!route.up, root, isMatch) : []),
    [lens, route.up, root, query, isMatch],
  );

  const drawn = useMemo(
    () =>
      boxes.map((box, index) => {
        const { fn, value } = box.frame;
        const [before, after] = changeOf(box) ?? [];
        const growth = (after - before) / Math.max(after, before);
        const kind = !isComparison ? originOf(profile, fn) : growth > 0 ? "worse" : "better";
        const shade = isComparison ? Math.sqrt(Math.abs(growth)) : 0.6 + ((fn * 0.618) % 1) * 0.4;
        const stress = isMatch(fn) ? " match" : box.depth < zoomed.depth ? " dim" : "";
        const style = {
          left: percent(box.left),
          width: percent(box.width),
          top: `${box.depth * boxHeight}px`,
          "--shade": percent(shade),
        };
        return (
          <div class={`frame ${kind}${stress}`} style={style} data-box={index}>
            {box.width > 0.015 && profile.nameOf(fn)}
            {box.width > 0.08 && <small> {share(value, lens.total)}</small>}
          </div>
        );
      }),
    // Pointing at a frame must not draw all of them again. The rest follows from `boxes`.
    // eslint-disable-next-line react-hooks/exhaustive-deps
    [boxes, isMatch],
  );

  function zoomTo(box?: Box) {
    if (box) go({ zoom: pathTo(box).join("."), ...(box.frame.fn >= 0 && { fn: box.frame.fn }) });
  }
  const boxAt = ({ target }: Event): Box | undefined =>
    boxes[Number((target as Element).closest<HTMLElement>("[data-box]")?.dataset.box)];
  function onKeyDown(event: KeyboardEvent) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "Enter") zoomTo(current);
    if (event.key === "Escape" && zoomed.parent) zoomTo(zoomed.parent);
    else if (event.key === "Escape") go({ root: undefined });
    if (/^[np]$/.test(event.key)) go(toMatch(matches, route.match, event.key === "n" ? 1 : -1));
    if (!event.key.startsWith("Arrow")) return;
    event.preventDefault();
    const next = neighbourOf(boxes, current, event.key) ?? current;
    const element = (event.currentTarget as Element).children[boxes.indexOf(next)];
    element.scrollIntoView({ block: "nearest" });
    setPointed(next);
  }

  const cursor = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (route.match) cursor.current?.scrollIntoView({ block: "nearest" });
  }, [route.match]);

  if (lens.total === 0) return <Empty>There is no cost to draw.</Empty>;
  return (
    <div class="flame-graph">
      <Toolbar matches={matches} root={root} isComparison={isComparison} />
      <Status box={current} change={changeOf(current)} />
      <div class="scroller">
        <div
          class="frames"
          tabIndex={0}
          data-main
          role="application"
          aria-label="Flame graph"
          style={{ height: `${(boxes[boxes.length - 1].depth + 1) * boxHeight}px` }}
          onClick={(event) => zoomTo(boxAt(event))}
          onMouseMove={(event) => move(boxAt(event), event.clientY)}
          onMouseLeave={leave}
          onKeyDown={onKeyDown}
        >
          {drawn}
          <div
            class="cursor"
            ref={cursor}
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
