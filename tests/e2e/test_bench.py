"""tally bench, and the gate that judges each benchmark, region or process."""

import json
import os
import re
from pathlib import Path

import pytest
from counter_tools import LINK, flat
from harness import PROGRAMS, assert_refused, build, function, report, tally

SUITE = PROGRAMS / "bench/suite.cc"
LOSS = 1 + SUITE.read_text().splitlines().index("  SPIN(EXTRA);  // the loss")


def build_suite(folder, *flags):
    return build(SUITE, "-O2", "-g", "-fno-unroll-loops", *flags, "-lbenchmark", "-pthread",
                 output=folder / "suite")


def rows_of(*arguments):
    return {row["name"]: row for row in report(*arguments)["benchmarks"]}


def costs_of(*arguments):
    return {name: row["per_iteration"]["instructions"]
            for name, row in rows_of(*arguments).items() if row["per_iteration"]}


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    return build_suite(tmp_path_factory.mktemp("old"))


@pytest.fixture(scope="module")
def old(suite):
    tally("bench", "-o", suite.parent / "old.tally", suite)
    return suite.parent / "old.tally"


@pytest.fixture(scope="module")
def new(tmp_path_factory):
    """One benchmark costs 3% more, one has gone and one has come."""
    folder = tmp_path_factory.mktemp("new")
    tally("bench", "-o", folder / "new.tally", build_suite(folder, "-DEXTRA=15", "-DMORE"))
    return folder / "new.tally"


def test_an_iteration_costs_what_its_loop_does(old):
    costs = costs_of(old)
    loop = costs["spin/1000"] - 2000
    assert 1 <= loop <= 5
    for name, turns in [("spin/2000", 2000), ("spin/100000", 100_000)]:
        assert costs[name] == 2 * turns + loop
    assert costs["spin/2000000"] == pytest.approx(4_000_000 + loop, abs=1)
    for name in ("odd<a[1]>(x+y)*", "patient", "counted", "threaded"):
        assert [cost for key, cost in costs.items() if key.startswith(name)] == [2000 + loop]
    assert loop % 1 == 0
    assert costs["Prepared/work"] == pytest.approx(2003, abs=3)
    assert costs["paused/10"] == costs["paused/100000"] == pytest.approx(2010, abs=10)
    assert costs["batched"] == pytest.approx(2001, abs=1)
    assert costs["delegating"] == pytest.approx(202_000, abs=2000)
    assert costs["sometimes"] % 1 != 0


@pytest.mark.parametrize("options", [[], ["--sim"]])
def test_the_same_binary_passes_the_finest_gate(suite, options):
    for name in ("a.tally", "b.tally"):
        tally("bench", *options, "-o", name, suite, "--benchmark_filter=contended|deleg|paused/10$")
    assert "PASS" in tally("diff", "a.tally", "b.tally", "--max-increase", "0.1%").stdout


def test_sim_adds_misses_and_keeps_the_instructions(suite, old):
    shown = tally("bench", "--sim", "--benchmark", "spin/?000", suite).stderr
    assert re.search(r"\[2/2\] spin/2000: 4,003 instructions", shown)
    costs = rows_of()["spin/1000"]["per_iteration"]
    assert costs["instructions"] == costs_of(old)["spin/1000"] <= costs["estimated_cycles"]
    assert costs["d1_read_misses"] == 0


@pytest.mark.parametrize("view", [["report", "--tree"], ["report", "--by", "line"],
                                  ["report", "--asm"], ["export", "--format", "folded", "-o", "-"],
                                  ["export", "--format", "callgrind", "-o", "-"]], ids=str)
def test_a_view_narrows_to_one_benchmark(old, view):
    text = tally(*view, old, "--benchmark", "stepping").stdout
    assert "step" in text and "mutex" not in text


def test_a_narrowed_profile_holds_only_the_loop(old):
    profile = report(old, "--benchmark", "stepping")
    assert {row["name"] for row in profile["functions"] if row["self"]["instructions"]} == {
        "step", "stepping"}
    assert function(profile, "step")["self"]["instructions"] == 1002
    assert_refused(tally("report", old, "--benchmark", "absent", status=2), "absent")


def test_the_gate_names_the_benchmark_and_its_line(old, new):
    gate = ["diff", old, new, "--max-increase", "2%"]
    text = tally(*gate, status=1).stdout
    (failure,) = re.findall("^FAIL.*", text, re.MULTILINE)
    assert "stepping" in failure and f"suite.cc:{LOSS} " in flat(text[text.index("FAIL"):])
    assert re.search("added +newcomer", text) and re.search("removed +leaver", text)
    assert "FAIL: stepping" in tally(*gate, "--markdown", status=1).stdout
    result = json.loads(tally(*gate, "--json", status=1).stdout)
    (failed,) = [row for row in result["benchmarks"] if not row["passed"]]
    assert (failed["name"], failed["new"] - failed["old"]) == ("stepping", 31)
    assert failed["cause"]["line"] == LOSS and not result["passed"]
    tally("diff", old, new, "--max-increase", "4%")


@pytest.mark.parametrize("fault, said", [("crash", "SIGSEGV"), ("error", "no disk")])
def test_a_failure_is_named_and_the_rest_kept(suite, old, fault, said):
    result = tally("bench", "-q", "-o", "bad.tally", suite, "--benchmark_filter=fragile|stepping",
                   env={**os.environ, "FAULT": fault}, status=int(fault == "crash"))
    assert re.search(f"fragile.*{said}", result.stderr)
    assert costs_of("bad.tally") == {"stepping": costs_of(old)["stepping"]}
    verdict = tally("diff", old, "bad.tally", "--max-increase", "2%", status=1).stdout
    assert "FAIL: fragile can no longer be measured" in verdict


@pytest.mark.breaks_laws  # its two runs differ
def test_threads_that_wait_for_each_other_are_marked(suite):
    tally("bench", "--benchmark", "lockstep*", suite, env={**os.environ, "LOCKSTEP": "1"})
    (row,) = rows_of().values()
    assert "may vary" in row["remark"]


def test_a_script_needs_its_harness_named(suite, old):
    command = ["--", "sh", "-c", 'exec "$0" "$@"', suite, "--benchmark_filter=stepping"]
    tally("bench", "--harness", "benchmark", *command)
    assert costs_of() == {"stepping": costs_of(old)["stepping"]}
    assert_refused(tally("bench", "true", status=125), "marked no region")
    assert_refused(tally("bench", suite, "--benchmark_filter=absent", status=125), "no benchmark")


def test_count_points_to_bench(suite):
    shown = tally("count", suite, "--benchmark_filter=stepping", "--benchmark_min_time=0.001")
    assert "tally bench" in flat(shown.stderr)


def test_google_test_has_a_row_for_each_test():
    program = build("bench/tests.cc", "-O2", "-g", "-lgtest_main", "-lgtest", "-pthread")
    shown = tally("bench", program, status=1).stderr
    assert re.search("Bad.Crashes.*SIGSEGV", shown) and re.search("Bad.Fails.*failed", shown)
    costs = costs_of()
    assert costs["Plain.Short"] == pytest.approx(2002, abs=2)
    assert costs["Plain.Long"] - costs["Plain.Short"] == 2000
    assert costs["Sizes/Prepared.Spins/1"] - costs["Sizes/Prepared.Spins/0"] == 4000
    assert costs["Sizes/Prepared.Spins/0"] < 2100 and len(costs) == 4
    assert rows_of()["Plain.Skips"]["status"] == "skipped"
    tally("bench", program, "--gtest_filter=Plain.L*")
    assert costs_of() == {"Plain.Long": costs["Plain.Long"]}


@pytest.fixture
def phases():
    return build("bench/phases.c", "-O2", "-g", *LINK, "-ltally-region")


def test_a_region_has_a_row_for_one_entry(phases):
    for turns in (1000, 3000):
        tally("bench", "-o", f"{turns}.tally", phases, turns)
    assert rows_of("1000.tally")["load/step"]["iterations"] == 10
    assert costs_of("1000.tally")["load/step"] == pytest.approx(2020, abs=20)
    assert costs_of("3000.tally")["load/step"] - costs_of("1000.tally")["load/step"] == 4000
    verdict = tally("diff", "1000.tally", "3000.tally", "--max-increase", "2%", status=1).stdout
    assert re.search("FAIL: load/step .*phases.c:14", flat(verdict)) and verdict.count("FAIL") == 1


@pytest.mark.parametrize("by, failing", [("region", "load/step"), ("process", "phases")])
def test_any_profile_is_judged_by_its_parts(phases, by, failing):
    script = {"region": "exec ./phases $TURNS", "process": "./phases ${TURNS}00; ./other 10000000"}
    os.link(phases, "other")
    for turns in ("1000", "3000"):
        tally("count", "-o", f"{turns}.tally", "sh", "-c", script[by],
              env={**os.environ, "TURNS": turns})
    gate = ["diff", "1000.tally", "3000.tally", "--max-increase", "2%"]
    tally(*gate)
    assert re.findall(r"FAIL: (\S+)", tally(*gate, "--by", by, status=1).stdout) == [failing]
    assert_refused(tally(*gate, "--by", "benchmark", status=2), "tally bench")


def test_benchmarks_survive_merging_and_export(old):
    tally("merge", "-o", "twice.tally", old, old)
    assert costs_of("twice.tally") == costs_of(old)
    tally("report", old, "-o", "page.html")
    assert Path("page.html").stat().st_size > 0
