import { useRef } from "preact/hooks";
import { percent } from "../format";
import { range } from "../model/rows";
import { useWidth } from "./width";

const labelWidth = 64;

/** Round values from 0 up to `end`, as many as have room for their labels. */
export function Axis({ end, format }: { end: number; format(value: number): string }) {
  const element = useRef<HTMLDivElement>(null);
  const most = Math.max(1, Math.min(10, Math.floor(useWidth(element) / labelWidth)));
  const power = 10 ** Math.floor(Math.log10(end / most));
  const step = power * ([1, 2, 5].find((factor) => end / (power * factor) <= most) ?? 10);
  const ticks = range(0, Math.max(1, Math.floor(end / step + 0.25))).map((index) => index * step);
  return (
    <div class="axis" ref={element}>
      {ticks.map((value) => (
        <small style={{ left: percent(value / end) }}>{value && format(value)}</small>
      ))}
    </div>
  );
}

/** How far across its element the pointer is, from 0 to 1. */
export function across({ clientX, currentTarget }: PointerEvent) {
  const { left, width } = (currentTarget as Element).getBoundingClientRect();
  return Math.max(0, Math.min(1, (clientX - left) / width));
}
