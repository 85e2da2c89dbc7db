import { NONE } from "../data";
import { counted } from "../format";
import { fileSummaries, type FileSummary } from "../model/lines";
import { matcher, Search, Share } from "../parts/bits";
import { costColumns, countColumn, Table, type Column } from "../parts/Table";
import { useReport } from "../report";
import { href } from "../route";

const coverageColumns: Column<FileSummary>[] = [
  countColumn("Lines", (row) => row.lines),
  countColumn("Unexecuted", (row) => row.lines - row.linesRun),
  {
    label: "Ran",
    kind: "bar",
    value: (row) => row.linesRun / (row.lines || 1),
    cell: (row) => <Share part={row.linesRun} whole={row.lines} />,
  },
];

const remarks: Record<string, string> = { changed: "changed since the run", missing: "not found" };

export function Files() {
  const { lens, route } = useReport();
  const { files } = lens.profile;
  const matches = matcher(route.q);
  const rest = lens.profile.functions.detailed.every(Boolean)
    ? "[no source]"
    : "[no source, or no room in this page]";
  const pathOf = ({ file }: FileSummary) => files[file]?.path ?? rest;
  const rows = fileSummaries(lens).filter((row) => matches(pathOf(row)));
  const link = ({ file }: FileSummary) =>
    file === NONE ? (
      rest
    ) : (
      <a
        class={`name ${files[file].own ? "own" : "library"}`}
        href={href({ view: "source", fn: undefined, file })}
        title={files[file].path}
      >
        {files[file].path}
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
        rows={rows}
        sortBy="Self"
        columns={[
          { label: "File", kind: "wide", value: pathOf, cell: link },
          ...costColumns(lens, "Self", (row: FileSummary) => row.self),
          ...(rows.some((row) => row.lines > 0) ? coverageColumns : []),
          { label: "Source", kind: "text", cell: ({ file }) => remarks[files[file]?.state] },
        ]}
      />
    </>
  );
}
