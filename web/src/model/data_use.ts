// What `tally sim --data` records. It has the form of --json, but files are numbers.
import { NONE } from "../data";
import type { Profile, SourceLine } from "./profile";

export interface DataFigures {
  self: Record<string, number>;
  fetched_bytes: number;
  used_bytes: number;
}

export interface DataPlace {
  function: string | null;
  file: number;
  line: number | null;
}

export interface DataRow extends DataFigures, DataPlace {
  name: string;
  type: string | null;
}

export interface DataObject extends DataRow {
  layouts: string[];
  lines: (DataFigures & DataPlace)[];
  lines_left_out?: number;
}

export interface DataField extends DataRow {
  member_of: string | null;
  object: string | null;
}

export interface Member extends DataFigures {
  /** Null for a hole. */
  name: string | null;
  type: string | null;
  offset: number;
  size: number;
}

export interface Layout {
  name: string;
  size: number;
  members: Member[];
  members_left_out?: number;
}

export interface Sharing {
  text: string;
  false_sharing: number;
  true_sharing: number;
  accesses: (DataPlace & { object: string })[];
}

export interface DataUse {
  data: DataObject[];
  data_left_out?: number;
  fields: DataField[];
  fields_left_out?: number;
  types: Layout[];
  sharing: Sharing[];
  sharing_left_out?: number;
}

export const LINE_SIZE = 64;

export const missesOf = ({ self }: DataFigures) => self.d1_read_misses + self.d1_write_misses;

/** The line as the source view knows it, if the page has it. */
export function sourceOf({ places }: Profile, { file, line }: DataPlace) {
  const place = places.line.findIndex((own, row) => own === line && places.file[row] === file);
  if (file === NONE || place === NONE) return undefined;
  return { fn: places.owner[place], file, line: places.line[place] };
}

/** The objects that a line touches, the most missed first, by their rows. */
export function objectsAt({ dataUse }: Profile, at: SourceLine) {
  return (dataUse?.data ?? [])
    .flatMap(({ name, lines }, row) => {
      const here = lines.filter(({ file, line }) => line === at.line && file === at.file);
      const misses = here.reduce((total, line) => total + missesOf(line), 0);
      return here.length > 0 ? [{ name, row, misses }] : [];
    })
    .sort((a, b) => b.misses - a.misses);
}

/** A member's part of one cache line, and how many whole lines of it are left out after that. */
export interface Piece {
  member: Member;
  size: number;
  skipped: number;
}

/** The members by the offset of their cache line. */
export function piecesByLine({ members }: Layout): Map<number, Piece[]> {
  const lines = new Map<number, Piece[]>();
  for (const member of members) {
    const end = member.offset + member.size;
    for (let start = member.offset; start < end;) {
      const line = start - (start % LINE_SIZE);
      const size = Math.min(end, line + LINE_SIZE) - start;
      const skipped = size < LINE_SIZE ? 0 : Math.floor((end - start) / LINE_SIZE) - 1;
      lines.set(line, [...(lines.get(line) ?? []), { member, size, skipped }]);
      start += size + skipped * LINE_SIZE;
    }
  }
  return lines;
}
