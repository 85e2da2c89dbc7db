import { useMemo, useState } from "preact/hooks";
import type { TimelineData } from "../data";
import { briefCost, count, duration, eventLabel, percent, share } from "../format";
import { isTimed } from "../model/figures";
import { largest, range } from "../model/rows";
import { costOf, tracksOf, type Track } from "../model/tracks";
import { across, Axis } from "../parts/Axis";
import { Empty, FunctionLink } from "../parts/bits";
import { useReport, useViewState } from "../report";
import { adjust, go, href } from "../route";
import { Flame } from "./Flame";

type Tracks = ReturnType<typeof tracksOf>;
type Span = [number, number];

const colours = 7;

/** Stacked bars: a colour for each of the top functions, one for the rest, and one for waiting. */
function Bars({ track, all }: { track: Track; all: Tracks }) {
  const paths = useMemo(() => {
    const top = all.topFunctions.slice(0, colours);
    const paths = range(0, colours + 2).map(() => "");
    for (const [x, slice] of track.slices) {
      const heights = paths.map(() => 0);
      heights[colours + 1] = costOf(slice.waiting) / (all.tallest || 1);
      for (const [fn, cost] of slice.running) {
        heights[top.includes(fn) ? top.indexOf(fn) : colours] += cost / (all.tallest || 1);
      }
      let y = 1;
      heights.forEach((height, colour) => {
        if (height > 0) paths[colour] += `M${x} ${y}h1v${-height}h-1z`;
        y -= height;
      });
    }
    return paths;
  }, [track, all]);
  return (
    <svg viewBox={`0 0 ${all.sliceCount} 1`} preserveAspectRatio="none" aria-hidden>
      {paths.map((d, colour) => (
        <path d={d} class={colour > colours ? "waiting" : `series${colour}`} />
      ))}
    </svg>
  );
}

interface Pointed {
  track?: Track;
  time: number;
}

/** What the thread under the mouse did then. */
function Moment({ track, time, all }: Pointed & { all: Tracks }) {
  const { profile } = useReport().lens;
  const slice = track?.slices.get(Math.floor((time / all.end) * all.sliceCount));
  const whole = slice ? costOf(slice.running) + costOf(slice.waiting) : 0;
  const parts = Object.entries({ "": slice?.running, "waiting in ": slice?.waiting }).flatMap(
    ([verb, costs = new Map()]) =>
      Array.from(costs, ([fn, cost]): [string, number] => [verb + profile.nameOf(fn), cost]),
  );
  const texts = largest(new Map(parts))
    .slice(0, 3)
    .map(([name, cost]) => `${name} ${share(cost, whole)}`);
  return (
    <>
      <b>{duration(time * 1000)}</b> {track && `${profile.timeline?.threads[track.thread]}: `}
      {track && (texts.join(", ") || "no samples")}
    </>
  );
}

/** The keyboard's way to select a time. */
function Bound({ name, label }: { name: "from" | "to"; label: string }) {
  const { selection } = useReport();
  const value = selection?.[name];
  return (
    <label>
      {label}{" "}
      <input
        type="number"
        min="0"
        step="any"
        value={value && value < Infinity ? value / 1000 : ""}
        onChange={({ currentTarget }) => {
          const time = Math.max(0, Math.round(currentTarget.valueAsNumber * 1000)) || undefined;
          const to = selection?.to === Infinity ? undefined : selection?.to;
          go({ from: selection?.from || undefined, to, [name]: time });
        }}
      />{" "}
      ms
    </label>
  );
}

function ThreadTracks({ timeline }: { timeline: TimelineData }) {
  const { lens, selection } = useReport();
  const { profile, event } = lens;
  const all = useMemo(() => tracksOf(profile, timeline, event), [profile, timeline, event]);
  const [more, moreKey] = useViewState("threads");
  const shown = Number(more) || 32;
  const [pointed, setPointed] = useState<Pointed>();
  const [drag, setDrag] = useState<Span>();
  const tracks = all.tracks.slice(0, shown);
  const chosen = selection?.threads ?? [];

  const timeAt = (pointer: PointerEvent) => Math.round(across(pointer) * all.end);
  function point(pointer: PointerEvent) {
    const row = (pointer.target as Element).closest<HTMLElement>("[data-track]")?.dataset.track;
    setPointed({ track: tracks[Number(row)], time: timeAt(pointer) });
    if (drag) setDrag([drag[0], timeAt(pointer)]);
  }
  function startDrag(pointer: PointerEvent) {
    (pointer.currentTarget as Element).setPointerCapture(pointer.pointerId);
    setDrag([timeAt(pointer), timeAt(pointer)]);
  }
  function endDrag(pointer: PointerEvent) {
    if (!drag) return;
    const [from, to] = [drag[0], timeAt(pointer)].sort((a, b) => a - b);
    go(to - from > all.end / 500 ? { from, to } : { from: undefined, to: undefined });
    setDrag(undefined);
  }
  function toggle(thread: number) {
    const others = chosen.filter((other) => other !== thread);
    go({ threads: (chosen.includes(thread) ? others : [...others, thread]).join(".") });
  }

  const span = drag ?? [selection?.from ?? 0, Math.min(selection?.to ?? Infinity, all.end)];
  const isLeftOut = (track: Track) => chosen.length > 0 && !chosen.includes(track.thread);
  return (
    <>
      <div class="toolbar">
        <Bound name="from" label="From" />
        <Bound name="to" label="to" />
        <span class="moment" role="status">
          {pointed ? (
            <Moment {...pointed} all={all} />
          ) : (
            "Drag over a time, or tick threads. Every view follows."
          )}
        </span>
      </div>
      <div class="tracks" style={{ "--track": tracks.length > 4 ? "30px" : "60px" }}>
        <div class="threads">
          {tracks.map(({ thread, total }) => (
            <label title={timeline.threads[thread]}>
              <input
                type="checkbox"
                checked={chosen.includes(thread)}
                onChange={() => toggle(thread)}
              />
              <span>{timeline.threads[thread]}</span>
              <small>{briefCost(total, lens.about)}</small>
            </label>
          ))}
          {all.tracks.length > shown && (
            <button class="more" onClick={() => adjust({ [moreKey]: shown * 4 })}>
              Show more ({count(all.tracks.length - shown)} left)
            </button>
          )}
        </div>
        <div
          class="plot"
          onPointerDown={startDrag}
          onPointerMove={point}
          onPointerLeave={() => setPointed(undefined)}
          onPointerUp={endDrag}
        >
          <Axis end={all.end * 1000} format={duration} />
          {tracks.map((track, row) => (
            <div class={isLeftOut(track) ? "track dim" : "track"} data-track={row}>
              <Bars track={track} all={all} />
            </div>
          ))}
          <div
            class="veil before"
            style={{ width: percent(Math.min(...span, all.end) / all.end) }}
          />
          <div class="veil after" style={{ width: percent(1 - Math.max(...span) / all.end) }} />
        </div>
      </div>
      <p class="legend">
        {all.topFunctions.slice(0, colours + 1).map((fn, colour) => (
          <span class={`series${colour}`}>
            {colour < colours ? <FunctionLink fn={fn} /> : "others"}
          </span>
        ))}
        {all.hasWaiting && <span class="waiting">waiting</span>}
      </p>
    </>
  );
}

export function Timeline() {
  const { profile, event, about } = useReport().lens;
  if (!profile.timeline || !isTimed(profile, event)) {
    const timed = profile.events.filter((_, other) => isTimed(profile, other));
    return (
      <Empty>
        There are no times for {eventLabel(about)}. Show{" "}
        {timed.map((other, index) => (
          <>
            {index > 0 && " or "}
            <a href={href({ event: other.name })}>{eventLabel(other)}</a>
          </>
        ))}
        .
      </Empty>
    );
  }
  return (
    <>
      <ThreadTracks timeline={profile.timeline} />
      <Flame />
    </>
  );
}
