// The objects and fields that were touched, the lines that touched one, and what threads share.
import { count } from "../format";
import { sourceOf } from "../model/data_use";
import type { DataField, DataObject, DataPlace, DataUse, Sharing } from "../model/data_use";
import type { Profile } from "../model/profile";
import { lineAddress, Section, Switch } from "../parts/bits";
import { dataColumns, LeftOut, useDataRank } from "../parts/data_columns";
import { matcher, Search } from "../parts/Search";
import { Table } from "../parts/Table";
import { useQuery, useReport, useViewState } from "../report";
import { href, rowNumber } from "../route";
import { DataLayout } from "./DataLayout";

export const objectAddress = (row: number) =>
  href({ view: "data", "data.object": row, "data.type": undefined });

const placeLabel = ({ lineLabel }: Profile, { file, line }: DataPlace) =>
  lineLabel({ file, line: line ?? 0 });

function PlaceLink({ at }: { at: DataPlace }) {
  const { profile } = useReport().lens;
  const source = sourceOf(profile, at);
  const label = (
    <>
      {at.function} <span class="place">{placeLabel(profile, at)}</span>
    </>
  );
  return source ? (
    <a class="name" href={lineAddress(source.fn, source)}>
      {label}
    </a>
  ) : (
    <span class="name">{label}</span>
  );
}

function SharedLines({ use }: { use: DataUse }) {
  if (use.sharing.length === 0) return null;
  const story = ({ text, accesses }: Sharing) => (
    <div class="prose">
      {text}
      <p class="chips">
        {accesses
          .filter((at, index) => index === 0 || at.line !== accesses[0].line)
          .map((at) => (
            <PlaceLink at={at} />
          ))}
      </p>
    </div>
  );
  return (
    <Section title="Lines that passed between threads">
      <Table<Sharing>
        name="sharing"
        rows={use.sharing}
        pageSize={5}
        columns={[
          { label: "What", kind: "wide", cell: story },
          { label: "False", cell: (row) => count(row.false_sharing) },
          { label: "True", spare: 1, cell: (row) => count(row.true_sharing) },
        ]}
      />
      <LeftOut rows={use.sharing_left_out} noun="pair" />
    </Section>
  );
}

function ChosenObject({ object }: { object: DataObject }) {
  const { lens } = useReport();
  const rank = useDataRank();
  return (
    <Section title={`Lines that touch ${object.name}`}>
      <Table<DataObject["lines"][number]>
        name="lines"
        rows={object.lines}
        sortBy={rank.label}
        pageSize={10}
        columns={[
          {
            label: "Line",
            kind: "wide",
            value: (at) => placeLabel(lens.profile, at),
            cell: (at) => <PlaceLink at={at} />,
          },
          ...dataColumns(lens, rank),
        ]}
      />
      <LeftOut rows={object.lines_left_out} noun="line" />
    </Section>
  );
}

export function Data() {
  const { lens } = useReport();
  const matches = matcher(useQuery());
  const rank = useDataRank();
  const [by, byKey] = useViewState("by");
  const [objectText] = useViewState("object");
  const [typeName, typeKey] = useViewState("type");
  const use = lens.profile.dataUse;
  if (!use) return null;
  const chosen = use.data.at(rowNumber(objectText, use.data.length) ?? 0);
  const shownTypes = typeName !== undefined ? [typeName] : (chosen?.layouts ?? []);
  const isByField = by === "field";

  function link(row: DataObject | DataField) {
    const object =
      "layouts" in row ? use?.data.indexOf(row) : use?.data.findIndex((o) => o.name === row.object);
    const type = "layouts" in row ? null : row.member_of;
    const isChosen = type ? type === typeName : !typeName && use?.data[object ?? 0] === chosen;
    const address = type ? href({ [typeKey]: type }) : objectAddress(object ?? 0);
    return type || object !== -1 ? (
      <a class="name" href={address} title={row.name} aria-current={isChosen}>
        {row.name}
      </a>
    ) : (
      <span class="name">{row.name}</span>
    );
  }

  return (
    <div class="page">
      <div class="toolbar">
        <Search label="Search data" />
        <Switch
          label="Rows"
          choices={[
            { label: "Objects", to: { [byKey]: undefined }, chosen: !isByField },
            { label: "Fields", to: { [byKey]: "field" }, chosen: isByField },
          ]}
        />
      </div>
      <Section
        title={`${isByField ? "Fields" : "Objects"}: accesses are exact, the rest is simulated`}
      >
        <Table<DataObject | DataField>
          name="rows"
          isMain
          rows={(isByField ? use.fields : use.data).filter((row) =>
            matches(`${row.name} ${row.type ?? ""}`),
          )}
          sortBy={rank.label}
          pageSize={8}
          columns={[
            {
              label: isByField ? "Field" : "Object",
              kind: "wide",
              value: (row) => row.name,
              cell: link,
            },
            ...dataColumns(lens, rank),
            { label: "Type", kind: "faint", spare: 5, cell: (row) => row.type },
          ]}
        />
        <LeftOut
          rows={isByField ? use.fields_left_out : use.data_left_out}
          noun={isByField ? "field" : "object"}
        />
      </Section>
      {use.types
        .filter(({ name }) => shownTypes.includes(name))
        .map((layout, index) => (
          <DataLayout layout={layout} name={`members${index}`} />
        ))}
      {chosen && typeName === undefined && <ChosenObject object={chosen} />}
      <SharedLines use={use} />
    </div>
  );
}
