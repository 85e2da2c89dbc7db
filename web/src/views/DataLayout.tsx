// A type's members as they lie in cache lines, and their costs.
import { count, counted, percent } from "../format";
import { LINE_SIZE, piecesByLine, type Layout, type Member } from "../model/data_use";
import { heat, Section } from "../parts/bits";
import { dataColumns, LeftOut, useDataRank } from "../parts/data_columns";
import { Table } from "../parts/Table";
import { useReport } from "../report";

const labelOf = (member: Member) => member.name ?? "(hole)";

export function DataLayout({ layout, name }: { layout: Layout; name: string }) {
  const { lens } = useReport();
  const rank = useDataRank();
  const most = Math.max(1, ...layout.members.map(rank.of));
  return (
    <Section title={`${layout.name}: ${counted(layout.size, "byte")}`}>
      <div class="layout" role="img" aria-label={`The members of ${layout.name} in cache lines`}>
        {[...piecesByLine(layout)].map(([offset, pieces]) => (
          <>
            <span class="faint">{count(offset)}</span>
            <div class="cache-line">
              {pieces.map(({ member, size, skipped }) => (
                <span
                  class={member.name === null ? "hole" : "member"}
                  style={{ width: percent(size / LINE_SIZE), ...heat(rank.of(member), most) }}
                  title={`${labelOf(member)}: ${counted(member.size, "byte")} at ${member.offset}, ${count(rank.of(member))} ${rank.label}`}
                >
                  {member.name}
                  {skipped > 0 && ` (and ${counted(skipped, "more line")})`}
                </span>
              ))}
            </div>
          </>
        ))}
      </div>
      <p class="faint">
        Each row is a cache line of an element that starts one. Colour shows {rank.label}, and
        stripes a hole.
      </p>
      <Table<Member>
        name={name}
        rows={layout.members}
        columns={[
          { label: "Member", kind: "wide", cell: labelOf },
          { label: "Offset", spare: 1, cell: (member) => count(member.offset) },
          { label: "Size", spare: 1, cell: (member) => count(member.size) },
          ...dataColumns<Member>(lens, rank),
          { label: "Type", kind: "faint", spare: 5, cell: (member) => member.type },
        ]}
      />
      <LeftOut rows={layout.members_left_out} noun="member" />
    </Section>
  );
}
