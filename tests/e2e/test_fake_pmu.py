"""Hardware counters, on the stand-in of fake_pmu.py, where each event is a known multiple of the
page faults."""

import os
import sys
from pathlib import Path

import pytest

import fake_pmu
from counter_tools import LINK, flat, needs_perf_events, regions_of
from harness import PREFIX, TALLY, assert_refused, build, function, report, run
from sampling import share, stacks

pytestmark = needs_perf_events
needs_two_cpus = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2,
                                    reason="this machine has one CPU")

FIRST, SECOND = 3000, 1000
ALL = FIRST + SECOND
HYBRID = 2 * FIRST + SECOND  # the first core counts twice as much for each fault
NO_EVENT, CONFLICT = -7, -8


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build("counters/two_cores.c", "-O1", "-g", f"-I{PREFIX}/include/tally/papi", *LINK,
                 "-lpapi", "-ltally-region", output=tmp_path_factory.mktemp("pmu") / "two_cores")


def on(machine, *command, **options):
    return run(sys.executable, fake_pmu.__file__, *machine.split(), *command, **options)


def record(machine, collector, *arguments, **options):
    result = on(machine, TALLY, collector, "-o", "out.tally", *arguments, **options)
    return flat(result.stderr), report("out.tally")


def kinds(profile):
    return {event["name"]: event["kind"] for event in profile["events"]}


def in_region(profile, name):
    return regions_of(profile)[name]["inclusive"]


def about(count):
    return pytest.approx(count, rel=0.01)


def with_start(count):
    """Loading the program takes some 400 faults more."""
    return pytest.approx(count * 1.1, abs=count * 0.1)


def test_the_default_events_and_what_follows_from_them(program):
    summary, profile = record("skylake", "stat", program)
    assert profile["totals"]["instructions"] == about(3000 * profile["totals"]["page_faults"])
    assert set(kinds(profile).values()) == {"exact"}
    assert "1.50 per cycle" in summary and "2.50% of branches" in summary
    assert in_region(profile, "both/first")["cache_misses"] == about(20 * FIRST)


def test_counts_that_took_turns_are_scaled_and_marked(program):
    summary, profile = record("--turns 4 skylake", "stat", "-e", "{faults,cycles}", program)
    assert kinds(profile) == {"page_faults": "exact", "cycles": "estimated", "wall_time": "exact"}
    assert profile["totals"]["cycles"] == about(2000 * profile["totals"]["page_faults"])
    assert "cycles was counted for 25.0% of the time" in summary
    assert in_region(profile, "both")["cycles"] == about(2000 * ALL)
    assert in_region(profile, "both")["page_faults"] == about(ALL)


def test_the_watchdog_costs_the_regions_one_event_and_is_named(program):
    summary, profile = record("--watchdog skylake", "stat", program)
    first = in_region(profile, "both/first")
    assert first["page_faults"] == about(FIRST) and first["instructions"] == about(3000 * FIRST)
    assert first["cache_references"] == about(80 * FIRST)
    assert profile["totals"]["cache_misses"] == with_start(20 * ALL)
    assert "The regions lack cache_misses: the NMI watchdog holds a counter" in summary


SIX = ["cycles", "instructions", "branches", "branch-misses", "cache-references", "cache-misses"]


def test_a_group_that_would_never_run_is_split(program):
    group = "{" + ",".join(SIX) + "}"
    summary, profile = record("--watchdog skylake", "stat", "-e", group, program)
    assert profile["totals"]["cycles"] == with_start(2000 * ALL)
    assert "cache-misses is counted apart from its group: the NMI watchdog" in summary
    assert "apart" not in record("skylake", "stat", "-e", group, program)[0]


def test_papi_refuses_the_event_that_would_starve_its_set(program):
    refusal, *counts = map(int, on("--watchdog skylake", program, *SIX).stdout.split())
    assert refusal == CONFLICT
    assert counts == [about(rate * ALL) for rate in (2000, 3000, 400, 10, 80)]


@needs_two_cpus
def test_both_kinds_of_core_are_added_up(program):
    _, profile = record("hybrid", "stat", "-e", "{instructions,r1234},PAPI_BR_PRC", program)
    assert kinds(profile)["instructions"] == "exact"
    for name, rate in ("instructions", 3000), ("r1234", 7), ("papi_br_prc", 390):
        assert profile["totals"][name] == with_start(rate * HYBRID)
        assert in_region(profile, "both")[name] == about(rate * HYBRID)
        assert in_region(profile, "both/second")[name] == about(rate * SECOND)


@needs_two_cpus
def test_an_event_that_names_its_cores_is_not_scaled(program):
    events = "{cpu_core/instructions/,cpu_atom/instructions/}"
    _, profile = record("hybrid", "stat", "-e", events, program)
    both = in_region(profile, "both")
    assert both["cpu_core_instructions"] == about(2 * 7 * FIRST)
    assert both["cpu_atom_instructions"] == about(7 * SECOND)
    assert in_region(profile, "both/first")["cpu_atom_instructions"] == 0
    assert kinds(profile)["cpu_atom_instructions"] == "exact"


@needs_two_cpus
def test_an_event_that_some_cores_lack_is_an_estimate(program):
    summary, profile = record("hybrid", "stat", "-e", "{cycles,LLC-loads}", program)
    assert kinds(profile)["cycles"] == "exact" and kinds(profile)["llc_loads"] == "estimated"
    assert "Only the cores of cpu_core count LLC-loads" in summary
    assert in_region(profile, "both/first")["llc_loads"] == about(2 * 7 * FIRST)


@needs_two_cpus
def test_papi_adds_up_both_kinds_of_core(program):
    refusal, count = map(int, on("hybrid", program, "PAPI_L3_LDM", "PAPI_TOT_INS").stdout.split())
    assert refusal == NO_EVENT and count == about(3000 * HYBRID)


@needs_two_cpus
@pytest.mark.skipif(os.uname().machine != "x86_64", reason="this machine cannot run probes")
def test_probes_add_up_both_kinds_of_core(program):
    _, profile = record("hybrid", "probe", "-e", "cycles,faults", "-f", "on_*", program)
    assert function(profile, "on_second")["inclusive"]["cycles"] == about(2000 * SECOND)
    assert function(profile, "on_first")["inclusive"]["page_faults"] == about(FIRST)


@needs_two_cpus
@pytest.mark.parametrize("event, first, second", [
    ("instructions", 0.75, 0.25), ("r00c0", 0.75, 0.25), ("cpu_atom/instructions/", 0, 1),
    ("LLC-loads", 1, 0)])
def test_sampling_both_kinds_of_core(program, event, first, second):
    summary, _ = record("hybrid", "sample", "-e", event, "--period", "20", "--stack-size", "2048",
                        program)
    costs = {stack: cost for stack, cost in stacks("out.tally").items() if "touch_pages" in stack}
    assert share(costs, "on_first") == pytest.approx(first, abs=0.02)
    assert share(costs, "on_second") == pytest.approx(second, abs=0.02)
    assert ("is not sampled" in summary) == (0 in (first, second))


@needs_two_cpus
@pytest.mark.parametrize("event, name, big, small", [
    ("cycles", "cycles", 0, 0), ("cycles:p", "cycles", 1, 1), ("cycles:upp", "cycles_u", 2, 2),
    ("cycles:P", "cycles", 3, 2)])
def test_precise_events(program, event, name, big, small):
    _, profile = record("--log log hybrid", "sample", "-e", event, "--period", "100",
                        "--stack-size", "64", program)
    assert profile["totals"][name] > 0.9 * ALL
    assert Path("log").read_text().splitlines()[-2:] == [f"cpu_core {big}", f"cpu_atom {small}"]


@needs_two_cpus
def test_precision_that_cannot_be_had(program):
    assert_refused(on("hybrid", TALLY, "sample", "-e", "cycles:ppp", program, status=125), ":P")
    _, profile = record("hybrid", "stat", "-e", "cycles:ppp", program)
    assert in_region(profile, "both")["cycles"] == about(2000 * HYBRID)


@pytest.mark.parametrize("events", [
    "{slots,topdown-retiring,topdown-be-bound}", "topdown-retiring,cycles,topdown-be-bound",
    "{topdown-retiring,cpu/slots/},topdown-be-bound"])
def test_top_down_events_get_their_leader(program, events):
    summary, profile = record("icelake", "stat", "-e", events, program)
    assert "Cannot count" not in summary and "apart" not in summary
    assert profile["totals"]["topdown_retiring"] == with_start(400 * ALL)
    assert in_region(profile, "both")["topdown_be_bound"] == about(300 * ALL)
    assert any("slots" in name for name in profile["totals"]) == ("slots" in events)


@pytest.mark.parametrize("processor, widths", [("bdw", 3), ("skx", 4), ("icx", 4), ("spr", 4)])
def test_floating_point_presets_cover_every_width(program, processor, widths):
    events = ["PAPI_DP_OPS", "PAPI_SP_OPS", "PAPI_VEC_DP", "PAPI_VEC_SP"]
    _, profile = record("icelake", "stat", "-e", ",".join(["faults", *events]), program,
                        env={**os.environ, "LIBPFM_FORCE_PMU": processor})
    doubles = [1, 10, 100, 1000][:widths]
    singles = [2, 20, 200, 2000][:widths]
    rates = [sum(rate * lanes for rate, lanes in zip(doubles, (1, 2, 4, 8))),
             sum(rate * lanes for rate, lanes in zip(singles, (1, 4, 8, 16))),
             sum(doubles[1:]), sum(singles[1:])]
    faults = profile["totals"]["page_faults"]
    assert [profile["totals"][name.lower()] for name in events] == [
        about(rate * faults) for rate in rates]


@pytest.mark.parametrize("processor, native, presets", [
    ("skl", "INST_RETIRED:ANY_P", "RES_STL"), ("icx", "INST_RETIRED:ANY_P", ""),
    ("spr", "INST_RETIRED:ANY_P", ""),
    ("amd64_fam17h_zen2", "RETIRED_INSTRUCTIONS", "FP_OPS FP_INS VEC_INS")])
def test_presets_find_their_native_events(processor, native, presets):
    common = "TOT_INS L1_DCM L2_DCM L2_ICM L2_TCM L3_TCM BR_CN BR_TKN LD_INS SR_INS LST_INS"
    names = {native, *(f"PAPI_{name}" for name in f"{common} {presets}".split())}
    listed = on("skylake", TALLY, "stat", "--list",
                env={**os.environ, "LIBPFM_FORCE_PMU": processor})
    assert names <= set(listed.stdout.split())
