import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from counter_tools import (
    flat,
    is_countable,
    needs_hardware_counters,
    needs_perf_events,
    perf_count,
    without_perf_events,
)
from harness import TALLY, assert_refused, build, report, run, tally

pytestmark = needs_perf_events


@pytest.fixture(scope="module")
def faults(tmp_path_factory):
    return build("counters/faults.c", "-O2", output=tmp_path_factory.mktemp("stat") / "faults")


def stat(*arguments, **options):
    result = tally("stat", "-o", "out.tally", *arguments, **options)
    return flat(result.stderr), report("out.tally")


def test_page_faults_of_threads_and_children_agree_with_perf(faults):
    summary, profile = stat(faults)
    assert 12000 < profile["totals"]["page_faults"] < 12300
    assert profile["totals"]["page_faults"] == pytest.approx(perf_count("faults", faults), rel=0.01)
    assert {"name": "cpu_time", "unit": "nanoseconds", "kind": "exact"} in profile["events"]
    assert "CPUs busy" in summary


@pytest.mark.parametrize(
    "spelling, name",
    [
        ("faults", "page_faults"),
        ("perf::PAGE-FAULTS", "page_faults"),
        ("PERF_COUNT_SW_PAGE_FAULTS", "page_faults"),
        ("page-faults:u", "page_faults_u"),
        ("software/config=2/", "page_faults"),
        ("{minor-faults,task-clock},minor_faults", "minor_faults"),
    ],
)
def test_spellings(faults, spelling, name):
    assert 12000 < stat("-e", spelling, faults)[1]["totals"][name] < 12300


@pytest.mark.parametrize(
    "wrong, near",
    [("page-fault", "page-faults"), ("PAPI_TOT_INST", "PAPI_TOT_INS"), ("cylces", "cycles")],
)
def test_an_unknown_event_suggests_near_names(wrong, near):
    result = tally("stat", "-e", wrong, "touch", "ran", status=125)
    assert_refused(result, wrong, "no such event", f"did you mean {near}")
    assert not Path("ran").exists()


def test_every_listed_event_counts():
    names = tally("stat", "--list").stdout.split()
    assert "page-faults" in names
    assert ("instructions" in names) == ("PAPI_TOT_INS" in names) == is_countable("instructions")
    for name in names[:40]:
        assert "Cannot count" not in tally("stat", "-q", "-e", name, "true").stderr


@pytest.mark.skipif(is_countable("instructions"), reason="this machine has hardware counters")
def test_a_missing_event_is_never_zero():
    summary, profile = stat("-e", "instructions,PAPI_L1_DCM,faults", "echo", "a b")
    assert list(profile["totals"]) == ["page_faults", "wall_time"]
    assert "Cannot count instructions, PAPI_L1_DCM" in summary
    assert "tally sim -- echo 'a b'" in summary and "d1_read_misses" in summary


@needs_hardware_counters
def test_hardware_counts_agree_with_perf(faults):
    summary, profile = stat("-e", "{instructions:u,cycles:u},PAPI_TOT_INS", faults)
    expected = pytest.approx(perf_count("instructions:u", faults), rel=0.05)
    assert profile["totals"]["instructions_u"] == expected
    assert profile["totals"]["papi_tot_ins"] == expected
    assert "per cycle" in summary


def test_a_refusal_leaves_the_program_unharmed():
    command = [TALLY, "stat", "-q", "sh", "-c", "echo result; exit 3"]
    result = run(*without_perf_events(), *command, status=3)
    assert result.stdout == "result\n"
    assert "Cannot count task-clock" in result.stderr and "perf_event_open" in result.stderr
    assert list(report("sh.stat.tally")["totals"]) == ["wall_time"]
    assert_refused(run(*without_perf_events(), TALLY, "stat", "--list", status=125), "seccomp")


def test_the_program_sees_nothing_of_tally():
    look = ["sh", "-c", "env; ls /proc/self/fd; ulimit -n; grep '^Sig[BI]' /proc/self/status"]
    assert tally("stat", "-q", *look).stdout == run(*look).stdout
    tally("stat", "-q", "sh", "-c", "kill -TERM $$", status=-signal.SIGTERM)


def test_repeats_give_the_mean_and_the_spread(faults):
    script = f"echo >>runs; if [ $(wc -l <runs) = 2 ]; then {faults}; fi"
    summary, profile = stat("-r", "3", "-e", "faults", "sh", "-c", script)
    assert Path("runs").read_text() == "\n" * 3
    assert 4000 < profile["totals"]["page_faults"] < 4600
    spread = re.search(r"Means of 3 runs. Standard deviation: page_faults ±([\d.]+)%", summary)
    assert 150 < float(spread[1]) < 174


def test_repeats_stop_at_a_run_that_fails():
    summary, _ = stat("-r", "5", "sh", "-c", "echo >>runs; [ $(wc -l <runs) -lt 3 ]", status=1)
    assert Path("runs").read_text() == "\n" * 3
    assert "Run 3 ended with status 1" in summary and "Means of 2 runs" in summary


def test_intervals_add_up_to_the_total(faults):
    command = ["sh", "-c", f"sleep 0.3; {faults}"]
    result = tally("stat", "-q", "--interval", "0.05", "-e", "faults", *command)
    heading, *rows = [line.split() for line in result.stderr.splitlines()]
    assert heading == ["seconds", "page_faults"] and len(rows) >= 3
    assert sum(int(row[1]) for row in rows) == report("sh.stat.tally")["totals"]["page_faults"]


@pytest.mark.parametrize("ending", ["exit", "interrupt", "exit before Linux 5.3"])
def test_attaching(faults, ending):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([faults, "wait"], **pipes) as program:
        program.stdout.readline()
        command = [TALLY, "stat", "-q", "--interval=0.02", "-e", "faults", "-p", str(program.pid)]
        if "5.3" in ending:
            command = [build("sample/deny.c"), "pidfd_open", *command]
        with subprocess.Popen(command, stderr=subprocess.PIPE) as counter:
            counter.stderr.readline()
            if ending == "interrupt":
                counter.send_signal(signal.SIGINT)
            else:
                program.stdin.write(b"x")
                program.stdin.flush()
            counter.communicate(timeout=60)
            assert counter.returncode == 0
    counted = report("faults.stat.tally")["totals"]["page_faults"]
    assert counted == (0 if ending == "interrupt" else pytest.approx(12000, rel=0.01))


@pytest.mark.parametrize("how_long", [["--duration", "0.1"], ["--", "sleep", "0.1"]])
def test_attaching_for_a_while(how_long):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as program:
        start = time.monotonic()
        _, profile = stat("-p", program.pid, *how_long)
        assert 0.1 <= profile["totals"]["wall_time"] / 1e9 <= time.monotonic() - start
        assert program.poll() is None


@pytest.mark.parametrize(
    "arguments, word",
    [
        ([], "no program"),
        (["-p", "4194305"], "no such process"),
        (["-r", "0", "true"], "--repeat"),
        (["--interval", "0", "true"], "--interval"),
        (["-e", "faults,", "true"], "empty"),
    ],
)
def test_mistakes(arguments, word):
    assert_refused(tally("stat", *arguments, status=125), word)


def test_profiles_merge_and_compare(faults):
    tally("stat", "-q", "-e", "faults", "-o", "one.tally", faults)
    tally("stat", "-q", "-e", "faults", "-o", "two.tally", "sh", "-c", f"{faults}; {faults}")
    tally("merge", "one.tally", "two.tally", "-o", "sum.tally")
    one, two, both = (report(f"{name}.tally")["totals"] for name in ("one", "two", "sum"))
    assert both["page_faults"] == one["page_faults"] + two["page_faults"]
    tally("diff", "one.tally", "two.tally", "--max-increase", "50%", status=1)
    tally("diff", "two.tally", "one.tally", "--max-increase", "50%")
