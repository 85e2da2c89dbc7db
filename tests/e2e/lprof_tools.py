"""What the tests of -ql, lprof, -pg and gprof share."""

import os
import re
from pathlib import Path

from harness import PREFIX, PROGRAMS, run, tally

COMPILED = PROGRAMS / "compiled"
LPROF = PREFIX / "bin" / "lprof"
# lcov 2 says this of every file that lcov 1 can read, which would take an end line for a name.
END_LINES_NOTICE = re.compile(r".*: attempting to derive function end lines .*\n\t\(use .*\n")


def environment(**variables):
    """Ours without PROFOPTS, and with these."""
    return {**{k: v for k, v in os.environ.items() if k != "PROFOPTS"}, **variables}


def compile_with(*arguments, family="gcc", **options):
    """Run tally cc, c++ or fc, as the sources' names say."""
    suffixes = {Path(str(word)).suffix for word in arguments}
    command = "c++" if ".cc" in suffixes else "fc" if ".f90" in suffixes else "cc"
    names = {"TALLY_CC": "clang", "TALLY_CXX": "clang++"} if family == "clang" else {}
    return tally(command, *arguments, env=environment(**names), **options)


def execute(*command, profopts=None, **options):
    variables = {"TMPDIR": str(Path.cwd() / "spare")}
    if profopts is not None:
        variables["PROFOPTS"] = profopts
    Path("spare").mkdir(exist_ok=True)
    return run(*command, env=environment(**variables), **options)


def lprof(*arguments, **options):
    return run(LPROF, *arguments, **options)


def line_counts(*arguments):
    """The counts of a listing of one file, by line number."""
    rows = re.findall(r"(?m)^ *(\d+) \[(\d+)\]", lprof(*arguments).stdout)
    return {int(line): int(count) for count, line in rows}


def count_at(comment, *arguments):
    """The count of the one listed line that ends with this comment."""
    (count,) = re.findall(rf"(?m)^ *(\d+) \[\d+\] .*// {comment}$", lprof(*arguments).stdout)
    return int(count)


def labels(source):
    """The model-labelled counts of a program, written as //=N or !=N."""
    marks = [re.search(r"(?://|!)=(\d+)", line) for line in Path(source).read_text().split("\n")]
    return {number: int(mark[1]) for number, mark in enumerate(marks, 1) if mark}


def count_files(folder="."):
    return sorted(path.name for path in Path(folder).glob("*.cnt"))
