"""tally pprof: gperftools' tables, listings and graphs."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import PREFIX, PROGRAMS, TALLY, assert_refused, build, report, run, tally
from sampling import AGAINST_LIBPROFILER, PRELOAD, open_folder, parse_folded, program

NEW = "main;parse;lex 30\nmain;parse 10\nmain;run 55\nmain;run;lex 4\nmain;log 1\n"
OLD = "main;parse;lex 10\nmain;parse 10\nmain;run 60\n"


@pytest.fixture(scope="module")
def recorded_demo():
    demo = program("demo.cpp", "-O0", *AGAINST_LIBPROFILER)
    run(demo, cwd=open_folder(), env={"CPUPROFILE_FREQUENCY": "250"})
    return demo, open_folder() / "my.prof"


@pytest.fixture(autouse=True)
def known_profiles(in_empty_folder):
    Path("new").write_text(NEW)
    Path("old").write_text(OLD)


def pprof(*arguments, **options):
    return tally("pprof", *arguments, **options).stdout


def table(*arguments):
    """Return the self and cumulative cost of each row."""
    rows = [line.split(None, 5) for line in pprof("--text", *arguments).splitlines()[1:]]
    return {row[5]: (int(row[0]), int(row[3])) for row in rows}


def test_table_has_six_columns():
    assert pprof("--text", "new") == (
        "Total: 100 samples\n"
        "      55  55.0%  55.0%       59  59.0% run\n"
        "      34  34.0%  89.0%       34  34.0% lex\n"
        "      10  10.0%  99.0%       40  40.0% parse\n"
        "       1   1.0% 100.0%        1   1.0% log\n"
        "       0   0.0% 100.0%      100 100.0% main\n"
    )
    assert list(table("-cum", "new")) == ["main", "run", "parse", "lex", "log"]
    assert table("new", "old")["run"] == (115, 119)


def test_focus_and_ignore():
    assert table("--focus=^le.$", "--ignore", "run|log", "new") == {
        "lex": (30, 30),
        "main": (0, 30),
        "parse": (0, 30),
    }


def test_base_is_subtracted():
    assert pprof("--base=old", "new").startswith("Total: 20 samples\n")
    rows = table("--base=old", "new")
    assert (rows["lex"], rows["run"], rows["main"]) == ((24, 24), (-5, -1), (0, 20))
    assert table("--base=old", "--drop_negative", "new")["run"] == (0, 4)
    graph = tally("pprof", "--dot", "--base=old", "new")
    assert "left out (5 samples)" in graph.stderr and "24 (96.0%)" in graph.stdout


def test_a_base_that_costs_more_than_the_profile():
    assert pprof("--base=new", "old").startswith("Total: -20 samples\n")
    rows = table("--base=new", "old")
    assert (rows["lex"], rows["run"], rows["main"]) == ((-24, -24), (5, 1), (0, -20))


def test_graph_nodes_edges_and_limits():
    graph = pprof("--dot", "new")
    assert r"run\n55 (55.0%)\rof 59 (59.0%)\r" in graph and r'lex\n34 (34.0%)\r"' in graph
    assert sorted(map(int, re.findall(r'-> N\d+ \[label=" *(\d+)', graph))) == [1, 4, 30, 40, 59]
    assert "log" not in pprof("--dot", "--nodefraction=0.02", "new")
    assert pprof("--dot", "--edgefraction=0.05", "--nodefraction=0.02", "new").count("->") == 3
    assert len(re.findall(r"^N\d+ \[", pprof("--dot", "--nodecount=2", "new"), re.MULTILINE)) == 2


def test_collapsed_and_callgrind():
    assert parse_folded(pprof("--collapsed", "new")) == parse_folded(NEW)
    Path("out.callgrind").write_text(pprof("--callgrind", "new"))
    assert list(report("out.callgrind")["totals"].values()) == [100]


def test_demo_gives_its_table(recorded_demo):
    rows = table(*recorded_demo)
    total = sum(own for own, _ in rows.values())
    assert rows["func2"][0] == rows["func2"][1] and rows["func1"][0] + rows["func2"][0] > total - 3
    assert all(rows[name][1] > total - 2 for name in ["_start", "__libc_start_main", "main"])
    lines = table("--lines", *recorded_demo)
    assert any(re.fullmatch(r"func2 \S+demo.cpp:1[56]", row) for row in lines)
    assert table("--files", *recorded_demo)[str(PROGRAMS / "sample/demo.cpp")][0] > total - 3
    assert all(re.match("[0-9a-f]{16} ", row) for row in table("--addresses", *recorded_demo))


def test_listings(recorded_demo):
    own = table(*recorded_demo)["func2"][0]
    source = pprof("--list=func2", *recorded_demo)
    assert source.startswith(f"ROUTINE {'=' * 22} func2 in {PROGRAMS}/sample/demo.cpp\n")
    body = source.split("---\n")[1].splitlines()
    assert body[0].endswith("13: void func2() {") and body[-1].endswith("18: }")
    assert sum(int(line.split()[0].replace(".", "0")) for line in body) == own
    assert re.search(rf"\. +{own} +23: +func2\(\);", pprof("--list", "func3", *recorded_demo))
    code = pprof("--disasm=func2", *recorded_demo)
    costs = re.findall(r"^ +(\d+) +\d+ {5,}[0-9a-f]+: ", code, re.MULTILINE)
    assert "cmp" in code and "while (i < 200000)" in code and sum(map(int, costs)) == own


def test_pdf_and_svg(recorded_demo):
    with open("graph.pdf", "wb") as pdf:
        subprocess.run([TALLY, "pprof", "--pdf", *recorded_demo], stdout=pdf, check=True)
    words = run("pdftotext", "graph.pdf", "-").stdout.split()
    assert {"func1", "func2", "func3", "main"} <= set(words)
    assert "<svg" in pprof("--svg", *recorded_demo)


def test_missing_dot():
    result = tally("pprof", "--pdf", "new", env={"PATH": os.getcwd()}, status=2)
    assert_refused(result, "graphviz")
    assert result.stdout == ""


def test_inlined_time_is_its_hosts():
    busy = program("busy.c")
    run(busy, "split", 0.1, env={**PRELOAD, "CPUPROFILE": "out.prof"})
    rows = table(busy, "out.prof")
    assert "count_down" not in rows and rows["two_thirds"][0] > 0
    assert table("--focus=count_down", "out.prof")["two_thirds"] == rows["two_thirds"]


@pytest.mark.parametrize("library", ["ours", "theirs"])
def test_moved_rebuilt_and_missing_binaries(library):
    flags = AGAINST_LIBPROFILER if library == "ours" else ["-lprofiler"]
    run(build("sample/linked.c", "-O2", *flags), "filter")
    shutil.move("linked", "moved")
    assert table("moved", "out.prof")["wanted"][0] > 0
    assert_refused(tally("pprof", "linked", "out.prof", status=2), "linked", "no such program")
    nameless = tally("pprof", "out.prof")
    assert "shown by address" in nameless.stderr and "linked+0x" in nameless.stdout

    build("sample/linked.c", "-O2", "-Dwanted=renamed", *flags)
    build("sample/linked.c", "-O0", *flags, output="other")
    for binary in "linked", "other":
        assert_refused(tally("pprof", binary, "out.prof", status=2), binary, "profile this one")
    assert "renamed" not in tally("report", "out.prof").stdout


@pytest.mark.parametrize(
    "arguments, words",
    [
        ([], "no profile"),
        (["--focus=(", "new"], "regular expression"),
        (["--focus=nothing", "new"], "no function"),
        (["--list=nothing", "new"], "no function"),
        (["--nodecount=many", "new"], "number"),
        (["--web", "new"], "--svg"),
        (["--frobnicate", "new"], "no such option"),
        (["/bin/true"], "name its profile"),
    ],
)
def test_mistakes_are_refused(arguments, words):
    assert_refused(tally("pprof", *arguments, status=2), words)


def test_answers_to_the_name_pprof():
    assert run(PREFIX / "libexec/tally/compat/pprof", "--text", "new").stdout == pprof("new")
