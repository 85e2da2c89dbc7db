"""Callgrind's format as other tools than today's Valgrind write it."""

import pstats
import re
from pathlib import Path

import pytest
from harness import assert_refused, build, function, report, run, tally
from sampling import PRELOAD, program


def figures(text):
    """Self cost, inclusive cost and calls, by name."""
    Path("in").write_text(text.replace("|", "\n") + "\n")
    rows = report("in")["functions"]
    assert len({row["name"] for row in rows}) == len(rows)
    return {row["name"]: (*row["self"].values(), *row["inclusive"].values(), row["calls"])
            for row in rows}


@pytest.mark.parametrize("text", [
    # Python's lsprof
    "events: Ticks|summary: 100|fi=a.py|fn=main|1 10|cfn=f|cfi=b.py|calls=2 1|1 90||"
    "fi=b.py|fn=f|1 90",
    # ruby-prof, whose built-in methods have no file
    "events: wall|fl=|fn=f|0 90||fl=a.rb|fn=main|1 10|cfl=|cfn=f|calls=2 1|1 90",
    # Xdebug 2.0, which gives no file for a callee, and a record for each call
    "version: 0.9.6|cmd: a.php|events: Time|fl=php:internal|fn=f|3 40||fl=php:internal|fn=f|3 50|"
    "fl=a.php|fn=main||summary: 100||0 10|cfn=f|calls=1 0 0|3 40|cfn=f|calls=1 0 0|3 50",
    # yappi, which defines its names first
    "version: 1|creator: yappi|events: Ticks|fl=(1) a.py|fl=(0) b.py|fn=(1) main|fn=(0) f|"
    "fl=(1)|fn=(1)|1 10|cfl=(0)|cfn=(0)|calls=2 0|0 90|fl=(0)|fn=(0)|1 90",
    # Old Callgrind, with a number for an object without a name
    "events: Ir|ob=(1) /p|fl=(1) a.c|fn=(1) main|1 10|cob=(2)|cfi=(2) b.c|cfn=(2) f|calls=2 1|1 90|"
    "ob=(2)|fl=(2)|fn=(2)|1 90",
    # No object for a callee in another
    "events: Ir|ob=p|fl=a.c|fn=main|1 10|cfl=b.c|cfn=f|calls=2 1|1 90|ob=q|fl=b.c|fn=f|1 90",
    # Inlined code at the end of a function
    "desc: a: b|events: Ir|fl=a.c|fn=main|1 4|cfn=f|calls=2 1|1 90|fi=h.h|5 6|fn=f|9 90",
    # Relative costs
    "events: Ir|fn=main|1 10|cfn=f|calls=1 1|* +35|calls=1 1|* *|fn=f|+4 +5|* -10",
    # A callee without lines of its own
    "events: Ir|fn=main|1 10|cfn=f|calls=2 1|1 90",
])
def test_one_run_as_each_tool_writes_it(text):
    rows = figures(text)
    assert (rows["main"], rows["f"]) == ((10, 100, 0), (90, 90, 2))
    assert list(report("in")["totals"].values()) == [100]


@pytest.mark.breaks_laws
def test_costs_that_were_rounded_down_are_not_made_up():
    assert figures("events: ms|fn=main|1 1|cfn=f|calls=1 1|1 9|fn=f|1 8")["f"][0] == 8


def test_xdebugs_appended_runs_and_freed_memory():
    one = ("|==== NEW PROFILING FILE ====|version: 1|creator: xdebug 2.6.0|events: Time Memory|"
           "fl=(1) a.php|fn=(1) grow|1 5 800|fn=(2) shrink|2 7 -300|summary: 12 900|")
    figures(one + one)
    profile = report("in")
    assert profile["totals"] == {"time": 24, "memory": 1600}
    assert "negative" in profile["notes"][0]


@pytest.mark.parametrize("name", [
    "f (x.py:9)", "main.(*T).Run", "<&'a str as Show>::show", "block (2 levels) in run"])
def test_names_of_other_languages_stay_whole(name):
    Path("in").write_text(f"creator: callgrind-3.19\nevents: Ir\nfn={name}\n1 5\ntotals: 5\n")
    assert function(report("in"), name)["self"] == {"instructions": 5}


def test_cachegrind_without_caches_has_a_row_for_each_function():
    Path("in").write_text("cmd: p\nevents: Ir\nfl=a.c\nfn=f\n1 5\nfl=h.h\nfn=f\n1 2\nsummary: 7\n")
    assert function(report("in"), "f")["self"] == {"instructions": 7}


def test_a_difference_of_two_runs_is_refused():
    Path("in").write_text("cmd: p\nevents: Ir\nfl=a.c\nfn=f\n0 50\nfn=g\n0 -20\nsummary: 30\n")
    assert_refused(tally("report", "in", status=2), "in:7", "negative")


def test_pyprof2calltree_agrees_with_pstats():
    Path("w.py").write_text("def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)\n"
                            "def work(): return sorted(range(9), key=fib)\nwork()\n")
    run("/usr/bin/python3", "-m", "cProfile", "-o", "stats", "w.py")
    run("pyprof2calltree", "-i", "stats", "-o", "in")
    profile = report("in")
    truth = {key[2]: row for key, row in pstats.Stats("stats").stats.items()}
    for name in "fib", "work":
        row, (_, calls, own, inclusive, _) = function(profile, name), truth[name]
        assert row["calls"] == calls
        assert (row["self"]["ns"], row["inclusive"]["ns"]) == pytest.approx(
            (own * 1e9, inclusive * 1e9), abs=3)


def test_both_pprofs_agree_with_the_profile_that_they_convert():
    busy = program("busy.c")
    run(busy, "work", 0.05, env={**PRELOAD, "CPUPROFILE": "out.prof"})
    samples = report("out.prof")["totals"]["samples"]
    Path("perl").write_text(run("google-pprof", "--callgrind", busy, "out.prof").stdout)
    profile = report("perl")
    assert profile["totals"] == {"hits": samples} and profile["events"][0]["kind"] == "sampled"

    tally("export", "--format", "pprof", "-o", "out.pb.gz", "out.prof")
    go = run("go", "tool", "pprof", "-callgrind", "-sample_index=samples", "-output=go",
             "out.pb.gz")
    assert re.search("^calls=0 ", Path("go").read_text(), re.MULTILINE), go
    assert list(report("go")["totals"].values()) == [samples]


def test_callgrinds_threads_begin_in_clone():
    threaded = build("report/library_user.cc", "-O2", "-g", "-DROUNDS=1")
    run("valgrind", "--tool=callgrind", "--callgrind-out-file=out", threaded)
    profile = report("out")
    (event,) = profile["events"]
    assert event["kind"] == "exact" and "inclusive_kind" not in event
    thread = function(profile, "start_thread")["inclusive"]["instructions"]
    (clone,) = (row for row in profile["functions"] if row["name"] in ("clone", "clone3")
                and row["inclusive"]["instructions"] > thread)
    assert clone["inclusive"]["instructions"] == thread + clone["self"]["instructions"]
