"""lprof's options, and .cnt files in tally's other commands."""

import os
import re
import shutil
from pathlib import Path

import pytest
from harness import TESTS, assert_refused, function, report, run, tally
from lprof_tools import END_LINES_NOTICE, compile_with, count_at, execute, line_counts, lprof

MAIN = """\
#include "half.h"
int twice(int);
int main(int argc, char** argv) {
  if (argc > 9)
    return 1;
  return twice(half(argc)) < 0; // last
}
"""
FILES = {
    "src/main.c": MAIN,
    "src/twice.c": "int twice(int x) { return 2 * x; }\nint idle(void) { return 0; }\n",
    "include/half.h": "static int half(int x) { return x / 2; }\n",
}


def build_project():
    compile_with("-ql", "-Iinclude", "src/main.c", "src/twice.c")


@pytest.fixture
def project():
    for name, text in FILES.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    build_project()
    execute("./a.out")


def listed_files(result):
    return [Path(path).name for path in re.findall(r"(?m)^SOURCE FILE: (.*)", result.stdout)]


def test_listing_summary_and_marks(project):
    listing, summary = lprof().stdout, lprof("-s").stdout
    assert listed_files(lprof()) == ["half.h", "main.c", "twice.c"]
    assert [row.split() for row in summary.splitlines()[3:] if row] == [
        ["100.0", "1", "1", "half"], ["80.0", "4", "5", "main"], ["100.0", "1", "1", "twice"],
        ["0.0", "0", "1", "idle"], ["75.0", "6", "8", "TOTAL"]]
    assert lprof("-p").stdout == tally("lprof").stdout == listing
    assert lprof("-s", "-p").stdout == lprof("-ps").stdout == listing + "\n" + summary
    marks = re.findall(r"(?m)^ *((?:\[U\] )?\[\d+\])", lprof("-x", "-r", "main.c").stdout)
    assert marks == ["[3]", "[4]", "[U] [5]", "[6]", "[7]"]


def test_choosing_files(project):
    assert listed_files(lprof("-r", "twice.c", "./src/main.c", "-p")) == ["twice.c", "main.c"]
    assert listed_files(lprof("-r", "twice.c", "-r", "half.h")) == ["twice.c", "half.h"]
    assert line_counts("-r", "twice.c") == {1: 1, 2: 0}
    assert_refused(lprof("-r", "ice.c", status=2), "ice.c", "-ql")


def test_version():
    result = lprof("-V")
    assert result.stdout == "" and re.fullmatch(r"lprof \(tally\) [\d.]+\n", result.stderr)


@pytest.mark.parametrize("arguments, hint", [
    ("", "-c"), ("-c none.cnt", "none.cnt"), ("-k", "-k"), ("-c", "needs a value"),
    ("a.cnt", "-c"), ("-s -r a.c", "-p"), ("-m a.cnt b.cnt", "-d"), ("-d a.cnt", "-m"),
    ("-m -d a.cnt", "-m"), ("-T", "-m"), ("-m a.cnt -d b.cnt -s", "-m")])
def test_mistakes(arguments, hint):
    assert_refused(lprof(*arguments.split(), status=2), hint)


def test_missing_and_changed_sources(project):
    listing = lprof("-r", "main.c").stdout
    os.rename("src", "old")
    os.rename("include", "old headers")
    result = lprof("-I", "old", status=2)
    assert_refused(result, "half.h", "not found", "-I")
    assert listed_files(result) == ["main.c", "twice.c"]
    assert len(listed_files(lprof("-I", "old", "-Iold headers"))) == 3
    assert "TOTAL" in lprof("-s").stdout

    Path("main.c").write_text("\n" + MAIN)  # the current folder is searched
    assert_refused(lprof("-r", "main.c"), "main.c", "changed", "-I")
    result = lprof("-r", "main.c", "-I", "old")
    assert (result.stdout, result.stderr) == (listing, "")


def test_moved_and_rebuilt_program(project):
    listing = lprof().stdout
    os.rename("a.out", "moved")
    assert_refused(lprof(status=2), "a.out", "missing", "-o")
    assert lprof("-o", "moved").stdout == listing
    os.rename("a.out.cnt", "moved.cnt")
    assert lprof("-o", "./moved").stdout == listing
    assert lprof("-c", "moved.cnt", "-o", "moved").stdout == listing
    Path("src/main.c").write_text("\n" + MAIN)
    build_project()
    assert_refused(lprof("-c", "moved.cnt", status=2), "rebuilt", "-o")
    assert_refused(lprof("-c", "moved.cnt", "-o", "a.out", status=2), "another program or build")


def test_corrupt_files(project):
    good = Path("a.out.cnt").read_bytes()
    flipped = [good[:at] + bytes([good[at] ^ 64]) + good[at + 1:] for at in range(0, len(good), 23)]
    for bad in [b"", b"text\n", good[:20], good[:-8], good + bytes(8), *flipped]:
        Path("a.out.cnt").write_bytes(bad)
        assert_refused(lprof(status=2), "a.out.cnt", "corrupt")


def test_merging(project):
    shutil.copy("a.out.cnt", "first.cnt")
    Path("sum.cnt").write_text("old contents")
    lprof("-m", "first.cnt", "a.out.cnt", "first.cnt", "-d", "sum.cnt")
    assert count_at("last", "-c", "sum.cnt") == 3

    def merge_after_rebuild(text, *options, status):
        Path("src/main.c").write_text(text)
        build_project()
        execute("./a.out")
        return lprof("-m", "first.cnt", "a.out.cnt", *options, "-d", "sum.cnt", status=status)

    before = Path("sum.cnt").read_bytes()
    assert_refused(merge_after_rebuild(MAIN, status=2), "modification time", "-T")
    assert_refused(merge_after_rebuild("\n" + MAIN, "-T", status=2), "do not correspond")
    assert Path("sum.cnt").read_bytes() == before
    merge_after_rebuild(MAIN.replace("9", "8"), "-T", status=0)
    assert count_at("last", "-c", "sum.cnt") == 2 and lprof("-c", "sum.cnt").stderr == ""


@pytest.mark.parametrize("family", ["gcc", "clang"])
@pytest.mark.parametrize("start, ending", [(b"\xef\xbb\xbf", b"\r\n"), (b"", b"\r")])
def test_awkward_sources(family, start, ending):
    lines = [b"int main(void) {", b"\tint x = 0;\t/* caf\xe9 \x1b[2J */", b"\treturn x; }"]
    source = Path('a "b" \u00e9/my main.c')
    source.parent.mkdir()
    source.write_bytes(start + ending.join(lines))
    compile_with("-ql", source, "-o", "my prog", family=family)
    execute("./my prog")
    assert lprof("-o", "my prog", encoding="utf-8").stdout == (
        "  1 [1] int main(void) {\n  1 [2] \tint x = 0;\t/* caf\ufffd \\x1b[2J */\n"
        "  1 [3] \treturn x; }\n")


def test_report_and_merge_read_count_files(project):
    tally("merge", "a.out.cnt", "a.out.cnt", "-o", "sum.tally")
    assert count_at("last", "-c", "sum.tally") == 2
    main = function(report("sum.tally"), "main")
    assert (main["calls"], main["self"]) == (2, {"line_executions": 8})


def test_lcov_export(project):
    tally("export", "--format", "lcov", "a.out.cnt", "-o", "coverage.info")
    records = Path("coverage.info").read_text().split("end_of_record\n")
    assert records[2].split() == [
        "TN:", f"SF:{Path('src/twice.c').resolve()}", "FN:1,twice", "FN:2,idle", "FNDA:1,twice",
        "FNDA:0,idle", "FNF:2", "FNH:1", "DA:1,1", "DA:2,0", "LF:2", "LH:1"]
    result = run("genhtml", "coverage.info", "-o", "html")
    assert "(6 of 8 lines)" in result.stdout and END_LINES_NOTICE.sub("", result.stderr) == ""


def test_version_1_stays_readable():
    profile = report(TESTS / "data" / "cnt" / "version1.cnt")
    assert function(profile, "sub")["calls"] == 5
    assert profile["totals"] == {"line_executions": 23}
