"""The line counts that tally count derives from an unmodified binary's instructions."""

from pathlib import Path

import pytest
from harness import PROGRAMS, build, run, tally

LINES = PROGRAMS / "lines"


def counted_lines(program):
    """The lcov export of a run: for each file's name, the count of each line."""
    tally("count", "-q", "-o", "run.tally", "--", program, status=None)
    files = {}
    for row in tally("export", "--format", "lcov", "run.tally").stdout.splitlines():
        if row.startswith("SF:"):
            counts = files.setdefault(Path(row[3:]).name, {})
        elif row.startswith("DA:"):
            line, count = row[3:].split(",")[:2]
            counts[int(line)] = int(count)
    return files


OPTIMISED = """volatile int sink;
static inline void add(int x) {
  sink += x;
}
int main(int argc, char** argv) {
  for (int i = 0; i < 100 * argc; i++) {
    add(i);
    if (i % 4 == 0)
      add(sink);
    if (i < 0)
      sink = 0;
  }
  return 0;
}
"""


@pytest.mark.parametrize("flags", ["-O2", "-O3 -funroll-loops"])
def test_inlined_and_unrolled_copies_add_up(flags):
    Path("main.c").write_text(OPTIMISED)
    counts = counted_lines(build("main.c", "-g", *flags.split()))["main.c"]
    assert (counts[3], counts[8], counts[9], counts[13]) == (125, 100, 25, 1)


def test_code_that_never_ran_counts_zero():
    Path("main.c").write_text("int main(void) {\n return 0;\n}\nint idle(void) {\n return 1;\n}\n")
    Path("other.c").write_text("int other(void) {\n return 2;\n}\n")
    files = counted_lines(build("main.c", "other.c", "-g"))
    assert files["main.c"] == {1: 1, 2: 1, 3: 1, 4: 0, 5: 0, 6: 0}
    assert files["other.c"] == {1: 0, 2: 0, 3: 0}


def test_unreadable_debug_information_costs_only_lines():
    program = build(LINES / "loops.c", "-g")
    Path("noise").write_bytes(b"\xff" * 100)
    run("objcopy", "--update-section=.debug_info=noise", program)
    assert "unreadable debug" in tally("count", "-q", "--", program).stderr
    text = tally("report", "--limit", "0").stdout
    assert "unreadable debug" in text and " one " in text
