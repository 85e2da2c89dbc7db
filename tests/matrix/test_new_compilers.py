"""Programs from compilers that are newer than this system's."""

import os
import re
from pathlib import Path

import pytest
from harness import PROGRAMS, build, function, report, run, tally
from lprof_tools import count_at

COMPILERS = os.environ["TALLY_COMPILERS"].split(":")
SOURCE = """int twice(int n) {
  return 2 * n; // twice
}
int main(void) {
  int sum = 0;
  for (int i = 0; i < 10; i++)
    sum += twice(i); // body
  return sum != 90; // end
}
"""

pytestmark = pytest.mark.parametrize("compiler", COMPILERS, ids=lambda path: Path(path).parts[-3])


@pytest.mark.parametrize("flags", [[], ["-g"], ["-O2", "-pipe"]])
def test_line_counts(compiler, flags, monkeypatch):
    monkeypatch.setenv("TALLY_CC", compiler)
    Path("main.c").write_text(SOURCE)
    tally("cc", "-ql", *flags, "main.c")
    run("./a.out")
    assert [count_at(mark) for mark in ("twice", "body", "end")] == [10, 10, 1]


def test_constrained_templates_have_names(compiler):
    cxx = re.sub("(clang|g)(cc)?$", r"\1++", compiler)
    program = build(PROGRAMS / "symbols/constrained.cc", "-std=c++20", "-g", "-static-libstdc++",
                    compiler=cxx)
    tally("count", "-q", "-o", "p.tally", "--", program)
    names = [row["name"] for row in report("p.tally")["functions"]]
    assert [name for name in names if name.startswith("_Z")] == []
    for start in "twice<", "Box<int>::get", "abbreviated<", "std::ranges::__sort_fn::operator()":
        assert any(name.startswith(start) for name in names), start


def test_feedback_from_counts_is_taken_or_refused_before_building(compiler):
    Path("main.c").write_text(SOURCE)
    result = tally("pgo", "--method", "count", "--train", "./prog", "--build",
                   f"{compiler} $CFLAGS main.c -o prog", status=None)
    if compiler.endswith("gcc"):
        assert result.returncode == 2 and "--method instrument" in result.stderr
        assert not Path("prog").exists()
    else:
        assert result.returncode == 0, result.stderr
        assert function(report("tally-pgo"), "main")["calls"] == 1
