// The heap over time, and the sites that asked for its blocks.
import { useMemo, useState } from "preact/hooks";
import type { HeapChart, HeapSite, Ranges } from "../data";
import { briefCount, bytes, count, counted, duration, eventLabel, percent } from "../format";
import { sideEvents } from "../model/lens";
import { rowsOf, sum } from "../model/rows";
import { across, Axis } from "../parts/Axis";
import { Section, SiteLink } from "../parts/bits";
import { matcher, Search } from "../parts/Search";
import { costColumns, eventColumn, Table } from "../parts/Table";
import { useQuery, useReport } from "../report";

const clocks = {
  nanoseconds: duration,
  bytes,
  instructions: (value: number) => `${briefCount(value)} instr.`,
};

/** Each point's bytes stand until the next. Later series lie behind, and are the sums so far. */
function areasOf({ times, bytes: series, end }: HeapChart, top: number): string[] {
  const below = times.map(() => 0);
  return series.map((values) => {
    const steps = times.map(
      (time, point) => `H${time / (end || 1)}V${1 - (below[point] += values[point]) / top}`,
    );
    return `M0 1${steps.join("")}H1V1z`;
  });
}

function Chart({ chart, sites }: { chart: HeapChart; sites: HeapSite[] }) {
  const [pointed, setPointed] = useState<number>();
  const totalAt = (point: number) => sum(chart.bytes, (values) => values[point]);
  const top = rowsOf(chart.times).reduce((most, point) => Math.max(most, totalAt(point)), 1);
  const areas = useMemo(() => areasOf(chart, top), [chart, top]);
  const isRest = (series: number) => series === chart.bytes.length - 1;
  const colourOf = (series: number) => `series${isRest(series) ? 7 : series}`;
  const time = pointed ?? chart.times[chart.peak];
  const point =
    pointed === undefined
      ? chart.peak
      : Math.max(
          0,
          chart.times.findLastIndex((start) => start <= pointed),
        );
  return (
    <Section title={chart.title}>
      <div class="heap-chart">
        <div
          class="plot"
          onPointerMove={(pointer) => setPointed(across(pointer) * chart.end)}
          onPointerLeave={() => setPointed(undefined)}
        >
          <div class="track">
            <svg viewBox="0 0 1 1" preserveAspectRatio="none" aria-hidden>
              {areas.map((d, series) => <path d={d} class={colourOf(series)} />).reverse()}
            </svg>
          </div>
          <i class="peak" style={{ left: percent(chart.times[chart.peak] / chart.end) }} />
          {pointed !== undefined && <i style={{ left: percent(pointed / chart.end) }} />}
          <Axis end={chart.end || 1} format={clocks[chart.clock]} />
        </div>
        <div class="key" role="status">
          <b>
            {pointed === undefined && "The peak: "}
            {bytes(totalAt(point))} after {clocks[chart.clock](time)}
          </b>
          {chart.bytes.map((values, series) => (
            <p class="legend">
              <span class={colourOf(series)}>
                {isRest(series) ? "others" : <SiteLink site={sites[series]} />}
              </span>
              {bytes(values[point])}
            </p>
          ))}
        </div>
      </div>
      <p class="faint">{chart.otherMemory}</p>
    </Section>
  );
}

function Histogram({ ranges, format }: { ranges: Ranges; format(value: number): string }) {
  const most = Math.max(...ranges.blocks);
  return (
    <span class="histogram">
      {ranges.blocks.map((blocks, index) => (
        <i
          style={{ height: percent(Math.max(0.08, blocks / most)) }}
          title={`${counted(blocks, "block")} from ${format(ranges.least[index])}`}
        />
      ))}
    </span>
  );
}

export function Heap() {
  const { lens } = useReport();
  const { profile, event } = lens;
  const matches = matcher(useQuery());
  if (!profile.heap) return null;
  const { chart, sites, siteCount } = profile.heap;
  const nameOf = (site: HeapSite) => `${profile.nameOf(site.fn)} ${profile.lineLabel(site)}`;
  return (
    <div class="page">
      {chart && <Chart chart={chart} sites={sites} />}
      <Search label="Search sites" />
      <Section title="Sites">
        {siteCount > sites.length && (
          <p class="faint">
            The page holds the {count(sites.length)} largest of {count(siteCount)}.
          </p>
        )}
        <Table<HeapSite>
          name="sites"
          rows={sites.filter((site) => matches(nameOf(site)))}
          sortBy={eventLabel(lens.about)}
          pageSize={20}
          columns={[
            { label: "Site", kind: "wide", value: nameOf, cell: (s) => <SiteLink site={s} /> },
            ...costColumns(lens, eventLabel(lens.about), (site: HeapSite) => site.costs[event]),
            ...sideEvents(lens).map((e) => eventColumn(lens, e, (s: HeapSite) => s.costs[e])),
            { label: "Block sizes", spare: 2, cell: (site) => site.size },
            { label: "", spare: 5, cell: (s) => <Histogram ranges={s.sizes} format={bytes} /> },
            { label: "Median lifetime", spare: 2, cell: (site) => site.lifetime },
            {
              label: "",
              spare: 5,
              cell: (site) => <Histogram ranges={site.lifetimes} format={duration} />,
            },
          ]}
        />
      </Section>
    </div>
  );
}
