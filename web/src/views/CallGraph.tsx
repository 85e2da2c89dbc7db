import { Graph, layout, type Point } from "@dagrejs/dagre";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { briefCount, share, shortened } from "../format";
import type { Lens } from "../model/lens";
import { neighbourhoodOf } from "../model/neighbourhood";
import { heat, originOf } from "../parts/bits";
import { useReport } from "../report";
import { href } from "../route";

const letterWidth = 7.2;
const longestName = 24;
const smallestScale = 0.75;

function arrange(lens: Lens, centre: number) {
  const { nodes, edges } = neighbourhoodOf(lens, centre);
  const graph = new Graph();
  graph.setGraph({ nodesep: 14, edgesep: 8, ranksep: 30, marginx: 12, marginy: 12 });
  for (const fn of nodes) {
    const width =
      Math.max(16, shortened(lens.profile.nameOf(fn), longestName).length) * letterWidth + 20;
    graph.setNode(String(fn), { width, height: 42 });
  }
  const labelled = edges.map((edge) => {
    const parts = [
      edge.cost > 0 && share(edge.cost, lens.total),
      lens.hasCallCounts && edge.count > 0 && `${briefCount(edge.count)}×`,
    ];
    const text = parts.filter(Boolean).join(" · ");
    const weight = 1 + Math.round((8 * edge.cost) / (lens.total || 1));
    const label = { width: text.length * 6.2, height: 12, labelpos: "r", labeloffset: 7, weight };
    graph.setEdge(String(edge.caller), String(edge.fn), label);
    return { ...edge, text };
  });
  layout(graph);
  return {
    size: graph.graph() as { width: number; height: number },
    nodes: nodes.map((fn) => ({ fn, box: graph.node(String(fn)) })),
    edges: labelled.map((e) => ({ ...e, route: graph.edge(String(e.caller), String(e.fn)) })),
  };
}

function curveThrough(points: Point[]): string {
  const bends = points.slice(1, -1).map((point, index) => {
    const next = points[index + 2];
    return `Q${point.x} ${point.y} ${(point.x + next.x) / 2} ${(point.y + next.y) / 2}`;
  });
  const last = points[points.length - 1];
  return `M${points[0].x} ${points[0].y}${bends.join("")}L${last.x} ${last.y}`;
}

export function CallGraph() {
  const { lens, fn: centre } = useReport();
  const { profile, total } = lens;
  const { size, nodes, edges } = useMemo(() => arrange(lens, centre), [lens, centre]);
  const scroller = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    // Only the graph moves: in a narrow window it lies below the tables.
    const frame = scroller.current?.getBoundingClientRect();
    const node = scroller.current?.querySelector("[aria-current=true]")?.getBoundingClientRect();
    if (!frame || !node) return;
    scroller.current?.scrollBy(
      (node.left + node.right - frame.left - frame.right) / 2,
      (node.top + node.bottom - frame.top - frame.bottom) / 2,
    );
  }, [nodes]);
  const mostSelf = Math.max(...nodes.map(({ fn }) => lens.self[fn]));
  return (
    <div class="graph" ref={scroller}>
      <svg
        viewBox={`0 0 ${size.width} ${size.height}`}
        style={{ maxWidth: `${size.width}px`, minWidth: `${size.width * smallestScale}px` }}
        aria-label="Call graph"
      >
        <marker
          id="arrow"
          markerUnits="userSpaceOnUse"
          markerWidth="10"
          markerHeight="12"
          refX="8"
          refY="6"
          orient="auto"
        >
          <path d="M0 0L10 6L0 12z" />
        </marker>
        {edges.map(({ cost, text, route }) => (
          <g class="edge">
            <path
              d={curveThrough(route.points)}
              stroke-width={1 + 3 * Math.min(1, cost / (lens.inclusive[centre] || 1))}
              stroke-dasharray={cost > 0 || !lens.hasInclusive ? undefined : "4 3"}
              marker-end="url(#arrow)"
            />
            <text x={route.x} y={route.y + 4}>
              {text}
            </text>
          </g>
        ))}
        {nodes.map(({ fn, box: { x, y, width, height } }) => (
          <a
            class={`node ${originOf(profile, fn)}`}
            href={href({ fn })}
            aria-current={fn === centre}
            style={heat(lens.self[fn], mostSelf)}
          >
            <title>{profile.functions.signature[fn] || profile.nameOf(fn)}</title>
            <rect x={x - width / 2} y={y - height / 2} width={width} height={height} rx="6" />
            <text x={x} y={y - 3} class="name">
              {shortened(profile.nameOf(fn), longestName)}
            </text>
            <text x={x} y={y + 13}>
              {lens.hasInclusive && `${share(lens.inclusive[fn], total)}, `}self{" "}
              {share(lens.self[fn], total)}
            </text>
          </a>
        ))}
      </svg>
    </div>
  );
}
