"""gcov files: the counts equal those of the compiler's own gcov."""

import re
import shutil
import struct
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from harness import PROGRAMS, TESTS, assert_refused, build, function, report, run, tally

RECORDED = TESTS / "data" / "gcov"
COMPILERS = ["clang14", "gcc11", "gcc12", "gcc14", "gcc16", "gcc16-cond-paths"]
DUKTAPE = Path("/usr/share/duktape")


class Counts:
    def __init__(self):
        self.lines = Counter()
        self.branches = defaultdict(list)
        self.calls = Counter()

    def branch_counts(self, collect):
        return {line: collect(counts) for line, counts in self.branches.items()}


def parse_listings(*listings):
    """Sum the output of `gcov -b -c`, one listing per unit."""
    counts = Counts()
    for listing in listings:
        lines = {}
        for text in listing.splitlines():
            if found := re.match(r" *-: *0:Source:(.*)", text):
                source = Path(found[1]).name
            elif found := re.match(r" *(\d+|#####|=====)\*?: *(\d+):", text):
                line = source, int(found[2])
                # A template's line comes first as the sum, and then for each instance.
                lines.setdefault(line, int(found[1]) if found[1].isdigit() else 0)
            elif found := re.match(r"branch +\d+ (taken (\d+)|never executed)", text):
                counts.branches[line].append(int(found[2] or 0))
            elif found := re.match(r"function (\S+) called (\d+)", text):
                counts.calls[found[1]] += int(found[2])
        for line, count in lines.items():
            counts.lines[line] += count
    return counts


def counted_by_tally(*paths):
    counts = Counts()
    for text in tally("export", "--format", "lcov", *paths).stdout.splitlines():
        key, _, value = text.partition(":")
        fields = value.split(",")
        if key == "SF":
            source = Path(value).name
        elif key == "DA":
            counts.lines[source, int(fields[0])] += int(fields[1])
        elif key == "BRDA":
            counts.branches[source, int(fields[0])].append(int(fields[3].replace("-", "0")))
    for row in report(*paths)["functions"]:
        counts.calls[row["symbol"]] += row["calls"]
    return counts


def counted_by_gcov(compiler, *paths):
    gcov = ["llvm-cov", "gcov"] if "clang" in compiler else ["gcov"]
    return parse_listings(*(run(*gcov, "-b", "-c", "-t", path).stdout for path in paths))


def branches_as(compiler):
    """llvm-cov lists a branch again each time that its block comes back to its line."""
    return set if "clang" in compiler else sorted


def assert_same(ours, theirs, branches=sorted):
    assert len(theirs.lines) > 5
    assert dict(ours.lines) == dict(theirs.lines)
    assert ours.calls == theirs.calls
    if branches:
        assert ours.branch_counts(branches) == theirs.branch_counts(branches)


def copy_recorded(compiler, folder="."):
    shutil.copytree(RECORDED / compiler, folder, dirs_exist_ok=True)


@pytest.mark.parametrize("compiler", COMPILERS)
def test_recorded_files(compiler):
    listing = (RECORDED / compiler / "prog.c.gcov").read_text()
    assert_same(counted_by_tally(RECORDED / compiler), parse_listings(listing))


@pytest.mark.parametrize("compiler, level", [("g++", "-O0"), ("g++", "-O2"), ("clang++", "-O0")])
def test_templates_and_exceptions(compiler, level):
    run(compiler, level, "--coverage", "-c", *(PROGRAMS / "gcov").glob("*.cc"))
    run(compiler, "--coverage", "main.o", "areas.o")
    run("./a.out")
    # gcov repeats a branch for each file that is inlined into its block.
    branches = branches_as(compiler) if level == "-O0" else None
    for unit in "main.gcda", "areas.gcda":
        assert_same(counted_by_tally(unit), counted_by_gcov(compiler, unit), branches)
    both = counted_by_gcov(compiler, "main.gcda", "areas.gcda")
    assert_same(counted_by_tally("."), both, branches=None)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_duktape(compiler):
    # gcov lists only files that exist, and those in the #line directives do not.
    source = re.sub(r"(?m)^#line .*", "", (DUKTAPE / "duktape.c").read_text())
    Path("duktape.c").write_text(source)
    run(compiler, "--coverage", f"-I{DUKTAPE}", "-c", "duktape.c")
    build("run_javascript.c", f"-I{DUKTAPE}", "duktape.o", "--coverage", "-lm", compiler=compiler)
    script = "JSON.stringify('a,b,c'.split(/,/).sort().map(function (s) { return {s: s}; }))"
    run("./run_javascript", input=script + "; try { null.x } catch (e) { print(e) }")
    theirs = counted_by_gcov(compiler, "duktape.gcda")
    assert_same(counted_by_tally("duktape.gcda"), theirs, branches_as(compiler))


def test_clang_writing_the_format_of_gcc_11():
    flags = ["--coverage", "-Xclang", "-coverage-version=B11*"]
    run(build(RECORDED / "prog.c", *flags, compiler="clang"))
    listing = (RECORDED / "clang14" / "prog.c.gcov").read_text()
    assert_same(counted_by_tally("."), parse_listings(listing))


def test_big_endian_files():
    listing = (RECORDED / "gcc12" / "prog.c.gcov").read_text()
    assert (RECORDED / "gcc12-s390x" / "prog.gcda").read_bytes().startswith(b"gcda")
    assert_same(counted_by_tally(RECORDED / "gcc12-s390x"), parse_listings(listing))


def test_runs_add_up_wherever_their_data_went():
    program = build(RECORDED / "prog.c", "--coverage")
    for folder in "one", "two":
        run(program, env={"GCOV_PREFIX": folder})
    build(RECORDED / "prog.c", "--coverage", "-fprofile-dir=three", output="other")
    run("./other")
    tally("merge", "one", "two", "-o", "sum.tally")
    assert function(report("sum.tally"), "is_even")["calls"] == 60
    assert function(report("three"), "is_even")["calls"] == 30


def test_notes_and_data_together_count_once():
    copy_recorded("gcc12")
    for files in ["prog.gcno"], ["prog.gcda"], ["prog.gcno", "prog.gcda"], ["."]:
        assert function(report(*files), "is_even")["calls"] == 30


def test_unit_that_never_ran():
    shutil.copy(RECORDED / "gcc12" / "prog.gcno", ".")
    lines = counted_by_tally(".").lines
    assert len(lines) == 19 and not any(lines.values())


def test_data_without_notes():
    shutil.copy(RECORDED / "gcc12" / "prog.gcda", ".")
    assert_refused(tally("report", "prog.gcda", status=2), "prog.gcno", "-ftest-coverage")


def patch(path, offset, data):
    old = Path(path).read_bytes()
    Path(path).write_bytes(old[:offset] + data + old[offset + len(data):])


def test_mismatched_stamps():
    copy_recorded("gcc12")
    patch("prog.gcda", 8, struct.pack("<I", 0x1234))
    assert_refused(tally("report", "prog.gcda", status=2), "stamp 00001234", "compiled again")


def test_unknown_version():
    copy_recorded("gcc12")
    patch("prog.gcda", 4, b"*19B")
    assert_refused(tally("report", "prog.gcda", status=2), "unknown gcov version", "GCC 19.1")


def test_merging_another_compilation_is_refused():
    copy_recorded("gcc12")
    tally("merge", "prog.gcda", "-o", "old.tally")
    copy_recorded("gcc14")
    result = tally("merge", "old.tally", "prog.gcda", "-o", "sum.tally", status=2)
    assert_refused(result, "different build", "stamp")


@pytest.mark.parametrize("compiler", ["gcc12", "clang14"])
def test_truncated_data(compiler):
    copy_recorded(compiler)
    data = Path("prog.gcda").read_bytes()
    for size in range(12, len(data) - 8, 4):
        Path("prog.gcda").write_bytes(data[:size])
        assert_refused(tally("report", "prog.gcda", status=2), "prog.gcda", "truncated")
