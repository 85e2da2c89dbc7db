import { NONE } from "../data";
import { counted } from "../format";
import { fileSummaries, type FileSummary } from "../model/lines";
import { Path, Share } from "../parts/bits";
import { matcher, Search } from "../parts/Search";
import { costColumns, countColumn, Table, type Column } from "../parts/Table";
import { useQuery, useReport } from "../report";
import { href } from "../route";

const coverageColumns: Column<FileSummary>[] = [
  countColumn("Lines", (row) => row.lines),
  countColumn("Unexecuted", (row) => row.lines - row.linesRun),
  {
    label: "Ran",
    spare: 1,
    kind: "bar",
    value: (row) => (row.lines > 0 ? row.linesRun / row.lines : undefined),
    cell: (row) => <Share part={row.linesRun} whole={row.lines} />,
  },
];

const remarks: Record<string, string> = { changed: "changed since the run", missing: "not found" };

export function Files() {
  const { lens } = useReport();
  const { files } = lens.profile;
  const matches = matcher(useQuery());
  const rest = lens.profile.functions.detailed.every(Boolean)
    ? "[no source]"
    : "[no source, or no room in this page]";
  const pathOf = ({ file, module }: FileSummary) => files[file]?.path ?? `${module} ${rest}`.trim();
  const rows = fileSummaries(lens).filter((row) => matches(pathOf(row)));
  const link = ({ file, ...row }: FileSummary) =>
    file === NONE ? (
      pathOf({ file, ...row })
    ) : (
      <a
        class={`name ${files[file].own ? "own" : "library"}`}
        href={href({ view: "source", fn: undefined, file })}
      >
        <Path path={files[file].path} />
      </a>
    );
  return (
    <>
      <div class="toolbar">
        <Search label="Search files" />
        <span class="faint" role="status">
          {counted(rows.length, "file")}
        </span>
      </div>
      <Table<FileSummary>
        name="files"
        isMain
        empty="No file with a cost has such a path."
        rows={rows}
        sortBy="Self"
        columns={[
          { label: "File", kind: "wide", value: pathOf, cell: link },
          ...costColumns(lens, "Self", (row: FileSummary) => row.self),
          ...(rows.some((row) => row.lines > 0) ? coverageColumns : []),
          {
            label: "Source",
            kind: "text",
            spare: 3,
            cell: ({ file }) => remarks[files[file]?.state],
          },
        ]}
      />
    </>
  );
}
