"""tally merge: sums of runs and ranks, and joins of different kinds of profile."""

import os
from pathlib import Path

import pytest
from harness import TALLY, TESTS, assert_refused, build, function, report, run, tally


def record(collector, output, *command):
    tally(collector, "-q", "-o", output, "--", *command)
    return report(output)


def test_runs_add_up():
    program = build("skewed.c", "-O2", "-g")
    first, second = (record("count", name, program) for name in ("a.tally", "b.tally"))
    assert tally("merge", "a.tally", "b.tally", "-o", "sum.tally").stderr == ""
    both = report("sum.tally")
    assert both["totals"]["instructions"] == sum(
        profile["totals"]["instructions"] for profile in (first, second)
    )
    one, two = function(first, "choose"), function(both, "choose")
    assert two["calls"] == 2000
    assert two["inclusive"]["instructions"] == 2 * one["inclusive"]["instructions"]
    assert "DA:15,1980\n" in tally("export", "--format", "lcov", "sum.tally").stdout
    assert "count twice" in tally("merge", "a.tally", "sum.tally", "-o", "again.tally").stderr


def test_kinds_stand_side_by_side():
    Path("spin.c").write_text(
        "void spin(void) { for (volatile int i = 0; i < 50000000; i++) {} }\n"
        "int main(void) { spin(); }\n"
    )
    program = build("spin.c", "-g")
    sampled = record("sample", "s.tally", program)
    counted = record("count", "c.tally", program)
    tally("merge", "s.tally", "c.tally", "-o", "joined.tally")
    joined = report("joined.tally")
    assert joined["events"] == sampled["events"] + counted["events"]
    assert joined["totals"] == {**sampled["totals"], **counted["totals"]}
    for name in "spin", "main":
        assert function(joined, name)["calls"] == 1
        for cost in "self", "inclusive":
            parts = {**function(sampled, name)[cost], **function(counted, name)[cost]}
            assert function(joined, name)[cost] == parts


def test_source_only_profile_joins_by_symbol():
    program = build("skewed.c", "-g", "--coverage")
    record("count", "c.tally", program)
    choose = function(report("c.tally", "skewed.gcda"), "choose")
    assert choose["calls"] == 1000 and choose["self"]["line_executions"] == 6000


def test_different_builds_are_refused():
    record("count", "old.tally", build("skewed.c", "-O1"))
    record("count", "new.tally", build("skewed.c", "-O2"))
    record("count", "other.tally", "true")
    for name, reason in ("new.tally", "different build"), ("other.tally", "different program"):
        result = tally("merge", "old.tally", name, "-o", "sum.tally", status=2)
        assert_refused(result, "old.tally", name, reason, "build id")
        assert not Path("sum.tally").exists()
    tally("merge", "--force", "old.tally", "new.tally", "-o", "sum.tally")
    rows = [row for row in report("sum.tally")["functions"] if row["name"] == "choose"]
    assert [row["calls"] for row in rows] == [1000, 1000]


def test_ranks_of_an_mpi_job():
    program = build("uneven_ranks.c", "-O1", "-g", compiler="mpicc.mpich")
    launch = ["mpiexec.mpich", "-launcher", "fork", "-hosts", "127.0.0.1", "-n", "3"]
    on_this_machine = {**os.environ, "UCX_TLS": "self,sm"}
    job = run(*launch, TALLY, "count", "-q", "--", program, env=on_this_machine)
    assert job.stdout == "54999750000\n"
    files = sorted(Path().glob("*.tally"))
    assert [file.name for file in files] == [f"uneven_ranks.count.rank{n}.tally" for n in range(3)]
    costs = [function(report(file), "work")["self"]["instructions"] for file in files]

    tally("merge", *files, "-o", "all.tally")
    tally("merge", *files[:2], "-o", "half.tally")
    for merged in report("all.tally"), report("half.tally", files[2]):
        spread = function(merged, "work")["over_ranks"]["instructions"]
        assert (spread["minimum"], spread["maximum"]) == (costs[0], costs[1])
        assert abs(spread["mean"] - sum(costs) / 3) < 1 and spread["lagging_rank"] == 1
        spread = function(merged, "print_total")["over_ranks"]["instructions"]
        assert (spread["minimum"], spread["lagging_rank"]) == (0, 0)


@pytest.mark.breaks_laws  # it has PLT stubs that nothing calls
def test_file_of_format_version_1():
    old = report(TESTS / "data" / "version-1.tally")
    assert old["totals"] == {"instructions": 55406, "cpu_time": 1220000, "samples": 61}
    choose = function(old, "choose")
    assert (choose["calls"], choose["inclusive"]["instructions"]) == (1000, 13000)
    assert function(old, "__libc_start_main")["inclusive"]["cpu_time"] == 660000
    coverage = tally("export", "--format", "lcov", TESTS / "data" / "version-1.tally").stdout
    assert "DA:15,990\n" in coverage and "BRDA:14,0,1,10\n" in coverage
