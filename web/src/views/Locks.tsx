// The locks that threads slept on: the lines that waited, and what the holders did meanwhile.
import { NONE, type LockData, type LockPart } from "../data";
import { count, duration } from "../format";
import { sum } from "../model/rows";
import { LineLink, Section, Share, SiteLink } from "../parts/bits";
import { matcher, Search } from "../parts/Search";
import { Table, type Column } from "../parts/Table";
import { useQuery, useReport, useViewState } from "../report";
import { href } from "../route";

function timeColumns<Row extends { time: number }>(whole: number): Column<Row>[] {
  return [
    { label: "Waiting", value: (row) => row.time, cell: (row) => duration(row.time) },
    { label: "", kind: "bar", spare: 1, cell: (row) => <Share part={row.time} whole={whole} /> },
  ];
}

function Parts({ lock, of, title }: { lock: LockData; of: "waiters" | "holders"; title: string }) {
  const { profile } = useReport().lens;
  const rest = lock.time - sum(lock[of], (part) => part.time);
  const where = (part: LockPart) => {
    const callers = part.callers.map(profile.nameOf).join(" ← ");
    const about = [part.doing, callers && `called by ${callers}`].filter(Boolean).join("; ");
    return (
      <>
        {part.fn !== NONE && <SiteLink site={part} />}
        <small title={about}>{about}</small>
      </>
    );
  };
  return (
    <Section title={title}>
      <Table<LockPart>
        name={of}
        rows={lock[of]}
        pageSize={6}
        columns={[
          { label: "Where", kind: "wide", cell: where },
          ...timeColumns<LockPart>(lock.time),
        ]}
      />
      {rest > 0 && <p class="faint">Places too small for the page have {duration(rest)}.</p>}
    </Section>
  );
}

function Details({ lock }: { lock: LockData }) {
  return (
    <>
      <h1 title={lock.name}>
        {lock.name} <span class="tag">{lock.kind}</span>
      </h1>
      <Parts lock={lock} of="waiters" title="Lines that waited" />
      {lock.holders.length > 0 ? (
        <Parts lock={lock} of="holders" title="What its holder did meanwhile" />
      ) : (
        <p class="faint">
          {lock.kind === "condition"
            ? "A condition has no holder. Waiting for one often means that there was no work."
            : "This kind of lock does not record its holder."}
        </p>
      )}
    </>
  );
}

export function Locks() {
  const { lens, selection } = useReport();
  const { profile } = lens;
  const matches = matcher(useQuery());
  const [chosenId, chosenKey] = useViewState("lock");
  if (!profile.locks) return null;
  const { rows, event, count: lockCount } = profile.locks;
  // By name, so that the choice holds for the other profile of a comparison.
  const idOf = (lock: LockData) => {
    const rank = rows.filter((other) => other.name === lock.name).indexOf(lock);
    return rank > 0 ? `${lock.name}~${rank}` : lock.name;
  };
  const wordsOf = ({ name, kind, waiters }: LockData) =>
    [name, kind, ...waiters.map((at) => `${profile.nameOf(at.fn)} ${profile.lineLabel(at)}`)].join(
      " ",
    );
  const found = rows.filter((lock) => matches(wordsOf(lock)));
  const chosen = found.find((lock) => chosenId && idOf(lock) === chosenId) ?? found[0];
  const name = (lock: LockData) => (
    <a
      class="name"
      href={href({ [chosenKey]: idOf(lock) })}
      aria-current={lock === chosen}
      title={lock.name}
    >
      {lock.name}
    </a>
  );
  const declared = (lock: LockData) => (
    <span title={profile.files[lock.file]?.path}>{profile.lineLabel(lock)}</span>
  );
  const mostAt = ({ waiters: [at] }: LockData) =>
    at.file === NONE ? profile.nameOf(at.fn) : <LineLink fn={at.host} at={at} />;
  return (
    <div class="page">
      <Search label="Search locks" />
      <Section title="Locks">
        <p class="faint">
          Sampled wall time, summed over the threads that slept
          {selection && ", for the whole run and not the selection"}.
          {lockCount > rows.length &&
            ` The page holds the ${count(rows.length)} largest of ${count(lockCount)}.`}
        </p>
        <Table<LockData>
          name="locks"
          isMain
          rows={found}
          sortBy="Waiting"
          pageSize={8}
          empty="No lock, nor any line that waited for one, matches."
          columns={[
            { label: "Lock", kind: "wide", value: (lock) => lock.name, cell: name },
            { label: "Kind", kind: "text", spare: 2, value: (l) => l.kind, cell: (l) => l.kind },
            { label: "Declared", kind: "text", spare: 5, cell: declared },
            { label: "Most at", kind: "text", spare: 3, cell: mostAt },
            {
              label: "Threads",
              spare: 4,
              value: (lock) => lock.threads || undefined,
              cell: (lock) => lock.threads > 0 && count(lock.threads),
            },
            ...timeColumns<LockData>(profile.events[event].total),
          ]}
        />
      </Section>
      {chosen && <Details lock={chosen} />}
    </div>
  );
}
