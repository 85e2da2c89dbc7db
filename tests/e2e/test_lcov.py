"""lcov's own tools accept the export. tools/matrix runs this again with lcov 2, which is strict."""

import re
from pathlib import Path

import pytest
from harness import PROGRAMS, run, tally
from lprof_tools import END_LINES_NOTICE, compile_with


@pytest.mark.parametrize("family", ["gcc", "clang"])
@pytest.mark.parametrize("flags", ["-g", "-g -O2", "-ql", "--coverage"])
@pytest.mark.parametrize("source", ["always_inline.c", "jumps.c", "leaving.c", "classes.cc"])
def test_lcov_reads_every_line(source, flags, family):
    compile_with("-w", *flags.split(), PROGRAMS / "lines" / source, family=family)
    if flags.startswith("-g"):
        tally("count", "-q", "-o", "run.tally", "--", "./a.out", status=None)
    else:
        run("./a.out", status=None)
    profile = {"-ql": "a.out.cnt", "--coverage": "."}.get(flags, "run.tally")
    tally("export", "--format", "lcov", profile, "-o", "all.info")
    # The system's libraries may have lines too, but no source.
    records = [record for record in Path("all.info").read_text().split("end_of_record\n")
               if f"SF:{PROGRAMS}" in record]
    Path("own.info").write_text("".join(record + "end_of_record\n" for record in records))
    counts = re.findall(r"(?m)^DA:\d+,(\d+)", "".join(records))

    result = run("genhtml", "--branch-coverage", "own.info", "-o", "html")
    assert f"({len(counts) - counts.count('0')} of {len(counts)} lines)" in result.stdout
    assert END_LINES_NOTICE.sub("", result.stderr) == ""
