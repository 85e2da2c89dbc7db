import { useMemo, useState } from "preact/hooks";
import type { TimelineData } from "../data";
import { briefCost, count, duration, eventLabel, percent } from "../format";
import { isTimed } from "../model/figures";
import { range } from "../model/rows";
import { ticksUpTo, tracksOf, type Track } from "../model/tracks";
import { Empty, FunctionLink } from "../parts/bits";
import { useReport } from "../report";
import { go, href } from "../route";
import { Flame } from "./Flame";

type Tracks = ReturnType<typeof tracksOf>;
type Span = [number, number];

const colours = 7;

/** Stacked bars: a colour for each of the top functions, and one for the rest. */
function Bars({ track, all }: { track: Track; all: Tracks }) {
  const paths = useMemo(() => {
    const top = all.topFunctions.slice(0, colours);
    const paths = range(0, colours + 1).map(() => "");
    for (const [x, slice] of track.slices) {
      const heights = paths.map(() => 0);
      for (const [fn, cost] of slice) {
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
        <path d={d} class={`series${colour}`} />
      ))}
    </svg>
  );
}

/** The keyboard's way to select a time. */
function Bound({ name, label }: { name: "from" | "to"; label: string }) {
  const value = useReport().route[name];
  return (
    <label>
      {label}{" "}
      <input
        type="number"
        min="0"
        step="any"
        value={value ? Number(value) / 1000 : ""}
        onChange={({ currentTarget }) =>
          go({ [name]: Math.round(currentTarget.valueAsNumber * 1000) || undefined })
        }
      />{" "}
      ms
    </label>
  );
}

function ThreadTracks({ timeline }: { timeline: TimelineData }) {
  const { lens, selection } = useReport();
  const { profile, event } = lens;
  const all = useMemo(() => tracksOf(profile, timeline, event), [profile, timeline, event]);
  const [shown, setShown] = useState(32);
  const [drag, setDrag] = useState<Span>();
  const tracks = all.tracks.slice(0, shown);
  const chosen = selection?.threads ?? [];

  function timeAt({ clientX, currentTarget }: PointerEvent) {
    const { left, width } = (currentTarget as Element).getBoundingClientRect();
    return Math.round(Math.max(0, Math.min(1, (clientX - left) / width)) * all.end);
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
        <span class="faint">Drag over a time, or tick threads. Every view follows.</span>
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
            <button class="more" onClick={() => setShown(shown * 4)}>
              Show more ({count(all.tracks.length - shown)} left)
            </button>
          )}
        </div>
        <div
          class="plot"
          onPointerDown={startDrag}
          onPointerMove={(pointer) => drag && setDrag([drag[0], timeAt(pointer)])}
          onPointerUp={endDrag}
        >
          <div class="axis">
            {ticksUpTo(all.end).map((time) => (
              <small style={{ left: percent(time / all.end) }}>
                {time && duration(time * 1000)}
              </small>
            ))}
          </div>
          {tracks.map((track) => (
            <div class={isLeftOut(track) ? "track dim" : "track"}>
              <Bars track={track} all={all} />
            </div>
          ))}
          <div class="veil before" style={{ width: percent(Math.min(...span) / all.end) }} />
          <div class="veil after" style={{ width: percent(1 - Math.max(...span) / all.end) }} />
        </div>
      </div>
      <p class="legend">
        {all.topFunctions.slice(0, colours + 1).map((fn, colour) => (
          <span class={`series${colour}`}>
            {colour < colours ? <FunctionLink fn={fn} /> : "others"}
          </span>
        ))}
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
