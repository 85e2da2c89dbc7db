import json
import os
import resource
import signal
from pathlib import Path

import pytest

from counter_tools import (
    LIBRARIES,
    LINK,
    REAL_PAPI,
    flat,
    needs_hardware_counters,
    needs_perf_events,
    regions_of,
    without_perf_events,
)
from harness import PREFIX, TALLY, build, report, run, tally

pytestmark = needs_perf_events


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    output = tmp_path_factory.mktemp("regions") / "regions"
    return build("counters/regions.c", "-O2", *LINK, "-ltally-region", output=output)


def record(collector, *arguments, status=7, **options):
    result = tally(collector, "-o", "out.tally", *arguments, status=status, **options)
    return result, regions_of(report("out.tally"))


def entries(regions):
    return {name: row["entries"] for name, row in regions.items() if not name.startswith("[")}


def assert_faults(row, pages, kind="inclusive"):
    assert pages <= row[kind]["page_faults"] <= pages + 20


NESTED = {"outer": 1, "outer/inner": 3, "worker": 2}


def test_without_tally_nothing_happens(marked):
    result = run(marked, "unbalanced", status=7)
    assert (result.stdout, result.stderr, os.listdir()) == ("done\n", "", [])


@pytest.mark.parametrize("how", ["shared", "static", "through a shell", "under probe"])
def test_counters_per_region(marked, how):
    if how == "static":
        marked = build("counters/regions.c", "-O2", "-static", *LINK, "-ltally-region")
    command = {
        "through a shell": ["stat", "-e", "faults", "env", "-i", "sh", "-c", f"{marked}; exit $?"],
        "under probe": ["probe", "-e", "faults", "-f", "main", marked],
    }.get(how, ["stat", marked])
    result, regions = record(*command)
    assert entries(regions) == NESTED and "outer/inner" in result.stderr
    assert_faults(regions["outer"], 2500)
    assert_faults(regions["outer"], 1000, "self")
    assert_faults(regions["outer/inner"], 1500)
    assert_faults(regions["worker"], 1600)


@needs_hardware_counters
def test_hardware_counters_per_region(marked):
    _, regions = record("stat", "-e", "instructions:u", marked, "alternate")
    short, long = (regions[name]["inclusive"]["instructions_u"] for name in ("short", "long"))
    assert long / short == pytest.approx(3, rel=0.1)


@pytest.mark.parametrize("collector", ["count", "sim"])
def test_exact_costs_per_region(marked, collector):
    _, regions = record(collector, marked)
    assert entries(regions) == NESTED
    # The inner region and the workers touch 1,500 and 1,600 pages in the same loop.
    inner, worker = (regions[name]["self"]["instructions"] for name in ("outer/inner", "worker"))
    assert inner > 1500 * 3 and worker / inner == pytest.approx(16 / 15, rel=0.25)


@pytest.mark.parametrize("sampler", ["perf", "ptrace"])
def test_samples_are_labelled(marked, sampler):
    _, regions = record("sample", "--sampler", sampler, marked, "alternate")
    short, long = (regions[name]["self"]["samples"] for name in ("short", "long"))
    total = report("out.tally")["totals"]["samples"]
    assert short + long > 0.9 * total and regions["short"]["entries"] == regions["long"]["entries"]
    assert long / (short + long) == pytest.approx(0.75, abs=2.5 / total**0.5)


def test_repeats_give_the_mean(marked):
    _, regions = record("stat", "-r", "3", marked)
    assert entries(regions) == NESTED
    assert_faults(regions["worker"], 1600)


def test_regions_merge(marked):
    record("stat", marked)
    tally("merge", "out.tally", "out.tally", "-o", "twice.tally")
    assert entries(regions_of(report("twice.tally")))["outer/inner"] == 6
    assert "outer/inner" in tally("report", "twice.tally").stdout


def test_unbalanced_regions_are_named(marked):
    result, regions = record("stat", "-q", marked, "unbalanced")
    assert result.stdout == "done\n"
    assert '"stray": ended while not open' in result.stderr
    assert '"skipped": begun but not ended' in result.stderr
    assert '"forgotten": begun but not ended' in result.stderr and '"outer"' not in result.stderr
    assert_faults(regions["forgotten"], 400)


def test_a_forked_child_is_inside_its_parents_regions(marked):
    result, regions = record("stat", marked, "fork")
    assert entries(regions) == {"outer": 1, "outer/worker": 1} and "Unbalanced" not in result.stderr
    assert_faults(regions["outer/worker"], 600)


def test_a_killed_program_loses_nothing(marked):
    assert_faults(record("stat", marked, "killed", status=-signal.SIGKILL)[1]["worker"], 300)


def few_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (512, 512))


def test_threads_give_their_descriptors_back(marked):
    result, regions = record("stat", "-q", marked, "threads", preexec_fn=few_descriptors)
    assert result.stderr == "" and regions["worker"]["entries"] == 600
    assert regions["worker"]["self"]["page_faults"] == pytest.approx(6000, rel=0.01)


def test_a_reused_descriptor_is_left_alone(marked):
    result, _ = record("stat", marked, "close", preexec_fn=few_descriptors)
    assert result.stdout == "intact\ndone\n" and "closed by the program" in flat(result.stderr)


def test_regions_are_timed_without_counters(marked):
    run(*without_perf_events(), TALLY, "stat", marked, status=7)
    regions = regions_of(report("regions.stat.tally"))
    assert entries(regions) == NESTED and regions["worker"]["self"]["wall_time"] > 0


def test_the_scope_guard():
    program = build("counters/guard.cc", "-Wall", "-Wpedantic", "-Werror", *LINK, "-ltally-region")
    result, regions = record("stat", "-q", program, status=0)
    assert entries(regions) == {"solve": 1, "solve/step": 10, "solve/recover": 5}
    assert result.stderr == ""


def test_fortran():
    run("gfortran", "-c", PREFIX / "include/tally/tally_region.f90")
    program = build("counters/marked.f90", "-I.", *LINK, "-ltally-region", "-ltally-papi")
    _, regions = record("stat", program, status=0)
    assert entries(regions) == {"solve": 1, "solve/step": 4, "solve/papi": 1}
    assert papi_regions(papi_output())["0", "0"]["name"] == "papi"


FAULTS = "perf::PAGE-FAULTS"
PAPI_SETTINGS = {**os.environ, "PAPI_EVENTS": f"perf::TASK-CLOCK,{FAULTS},perf::CPU-CLOCK=instant"}


@pytest.fixture(scope="module")
def relinked(tmp_path_factory):
    output = tmp_path_factory.mktemp("papi") / "relinked"
    flags = [f"-I{PREFIX}/include/tally/papi", *LINK, "-lpapi"]
    return build("counters/papi_calls.c", *flags, output=output)


def papi_output(folder="."):
    (path,) = Path(folder, "papi_hl_output").iterdir()
    return json.loads(path.read_text())


def papi_regions(output):
    threads = output["threads"].items()
    return {(t, r): region for t, thread in threads for r, region in thread["regions"].items()}


def shape_of(value):
    if isinstance(value, dict):
        return [(key, shape_of(item)) for key, item in value.items()]
    return type(value)


def faults_of(region):
    values = region[FAULTS].values() if isinstance(region[FAULTS], dict) else [region[FAULTS]]
    return [int(value) for value in values]


def test_papi_output_agrees_with_papi(relinked):
    assert str(LIBRARIES) in run("ldd", relinked).stdout
    real = build("counters/papi_calls.c", *REAL_PAPI)
    theirs = run(real, env={**PAPI_SETTINGS, "PAPI_OUTPUT_DIRECTORY": "real"})
    ours = run(relinked, env=PAPI_SETTINGS)
    assert (ours.stdout, ours.stderr) == (theirs.stdout, "")
    expected, found = papi_output("real"), papi_output()
    assert shape_of(found) == shape_of(expected)
    assert found["event_definitions"] == expected["event_definitions"]
    for key, region in papi_regions(expected).items():
        own = papi_regions(found)[key]
        assert all(own[field] == region[field] for field in ("name", "parent_region_id"))
        assert faults_of(own) == pytest.approx(faults_of(region), rel=0.01)
    summary = run("papi_hl_output_writer", "--type", "summary", "--source", "papi_hl_output")
    assert "worker" in summary.stdout


def test_papi_regions_are_tallys_too(relinked):
    _, regions = record("stat", relinked, status=0)
    assert entries(regions) == NESTED | {"outer": 2, "outer/inner": 2, "worker": 1}
    assert regions["worker"]["self"]["page_faults"] == pytest.approx(1500, rel=0.01)


def test_papi_keeps_an_earlier_run_and_names_ranks(relinked):
    for rank in ("0", "1", "0"):
        run(relinked, env={**PAPI_SETTINGS, "PMI_RANK": rank})
    files = [sorted(os.listdir(folder)) for folder in sorted(os.listdir())]
    assert files == [["rank_000000.json"], ["rank_000000.json", "rank_000001.json"]]


def test_papi_leaves_out_what_it_cannot_count(relinked):
    result = run(relinked, 'a "b"\n', env={**os.environ, "PAPI_EVENTS": f"NO_SUCH,{FAULTS}"})
    assert "NO_SUCH cannot be counted" in result.stderr
    assert list(papi_output()["event_definitions"]) == [FAULTS]
    assert papi_regions(papi_output())["0", "1"]["name"] == 'a "b"\n'


def test_papi_names_unbalanced_regions(relinked):
    result = run(relinked, "begun", "ended")
    assert '("ended") finds no open region' in result.stderr
    assert '"begun" was begun but not ended' in result.stderr
    names = [region["name"] for region in papi_regions(papi_output()).values()]
    assert names == ["outer", "outer", "worker"]


def test_papi_can_be_switched_off(relinked):
    assert set(run(relinked, env={**os.environ, "PAPI_EVENTS": "NONE"}).stdout.split()) == {"0"}
    assert os.listdir() == []
