"""The text of `perf script`, made by the real perf with many choices of fields, and written out."""

import random
from collections import Counter
from pathlib import Path

import pytest
from harness import assert_refused, function, report, run, tally
from sampling import PERF_SCRIPT, program, share, stacks

NAMES = ["#1 worker", "# x", "a 12 34", "x\ny", "cafe", "1.5: x", "77", "w 12345", "a;b 5", "ev: U"]
RARE_FIELDS = "misc addr data_src weight data_page_size iregs insn insnlen flags".split()


def record(path, *options):
    if run("perf", "record", "-N", "-o", path, *options, status=None).returncode:
        pytest.skip("this machine does not let perf record")


def script(data, *options):
    Path("in").write_bytes(run("perf", "script", "-i", data, *options, errors=None).stdout)
    return "in"


def samples_by(rows, key):
    return {row[key]: row["self"]["samples"] for row in rows if row["self"]["samples"]}


@pytest.fixture(scope="module", params=[[], ["-g"]], ids=["flat", "chains"])
def odd_threads(request, tmp_path_factory):
    """A recording, its samples by thread id, and those in the function `add`."""
    data = tmp_path_factory.mktemp("perf") / "perf.data"
    odd = program("odd_threads.c", "-fno-omit-frame-pointer", "-pthread")
    options = ["-F", 1000, "-e", "cpu-clock:u", "-d", "-W", "--sample-cpu", "--data-page-size"]
    record(data, *options, "-Iax", *request.param, odd, *NAMES)
    rows = run("perf", "script", "-i", data, "-G", "-F", "tid,ip,sym").stdout.splitlines()
    in_add = sum(row.endswith(" add") for row in rows)
    assert in_add > 0
    return data, Counter(int(row.split()[0]) for row in rows), in_add


@pytest.mark.parametrize("seed", range(16))
def test_any_choice_of_fields(odd_threads, seed):
    data, by_thread, in_add = odd_threads
    chance = random.Random(seed)
    fields = ["comm", "tid", "ip", "sym"]
    fields += [name for bit, name in enumerate(["time", "period", "event", "dso"])
               if seed >> bit & 1]
    fields += chance.sample(["pid", "cpu", "symoff"], 1) + chance.sample(RARE_FIELDS, seed % 3)
    options = chance.choice([[], [], ["--header"], ["--show-task-events"], ["--ns"]])
    profile = report("--by", "thread", script(data, "-F", ",".join(fields), *options))
    assert samples_by(profile["threads"], "tid") == by_thread
    assert set(NAMES) <= {row["name"] for row in profile["threads"]}
    assert function(profile, "add")["self"]["samples"] == in_add
    if "period" in fields:
        assert next(iter(profile["totals"].values())) == 1_000_000 * by_thread.total()


@pytest.mark.parametrize("fields", ["comm,pid", "comm,tid,ip", "comm,time,ip,dso"])
def test_samples_without_symbols_are_counted_with_a_note(odd_threads, fields):
    data, by_thread, _ = odd_threads
    profile = report(script(data, "-F", fields))
    assert profile["totals"] == {"samples": by_thread.total()}
    assert "+sym" in profile["notes"][0]


def test_source_lines_and_dwarf_stacks():
    options = ["-F", 200, "-e", "cpu-clock:u", "--call-graph", "dwarf"]
    record("perf.data", *options, program("busy.c"), "split", 0.06)
    text = Path(script("perf.data", "-F", "+pid,+srcline,+srccode", "--header")).read_text()
    profile = report("--by", "line", "in")
    assert profile["totals"]["samples"] == text.count(" cpu-clock:u:") > 0
    assert profile["lines"][0]["line"] > 0
    assert share(stacks("in"), "main", "split") > 0.7


def test_a_data_address_is_not_a_frame():
    record("perf.data", "-e", "page-faults:u", "-c", 1, "-d", "-g", "true")
    assert stacks(script("perf.data", "-F", "+addr")) == stacks(script("perf.data"))


def test_threads_events_and_inlined_frames():
    Path("in").write_text(PERF_SCRIPT)
    assert report("in")["totals"] == {"cpu_time": 500_000, "page_faults": 3, "samples": 3}
    assert stacks("-e", "samples", "in") == {
        ("main", "ns::run"): 1,
        ("[unknown]", "a.so+0x2000", "ns::leaf"): 1,
        ("main",): 1,
    }
    inlined = stacks("--inlines", "--thread", "Web Content 12", "in")
    assert list(inlined) == [("main", "ns::run", "step")]
    assert tally("pprof", "--collapsed", "--focus=step", "in").stdout == "main;ns::run 250000\n"


def of_events(*events):
    Path("in").write_text("".join(
        f"p 7 1.00000{index}: {10 ** index:10} {event}:\n\t11 f (/p)\n\n"
        for index, event in enumerate(events)))
    return "in"


@pytest.mark.parametrize("events, totals", [
    (["cpu_atom/cycles/P", "cpu_core/cycles/P"], {"cycles": 11}),
    (["cpu_atom/cycles:Pu/", "cpu_core/cycles:Pu/", "cpu_core/instructions/:u"],
     {"cycles": 11, "instructions": 100}),
    (["armv8_cortex_a53/cpu_cycles/", "armv8_cortex_a72/cpu_cycles/"], {"cpu_cycles": 11}),
    (["cycles:u", "cycles:k"], {"cycles": 11}),
    (["cycles", "cycles:u"], {"cycles": 1, "cycles_u": 10}),
    (["cpu-clock/freq=99/", "task-clock"], {"cpu_time": 1, "task_clock": 10}),
])
def test_events_are_summed_only_where_they_do_not_overlap(events, totals):
    assert report(of_events(*events))["totals"] == {**totals, "samples": len(events)}


@pytest.mark.parametrize("text", [
    "db    77 [001]  5.000001: sched:sched_switch: prev_pid=77 ==> next_comm=a 1 2.5: b\n"
    "\t  401100 add (/db)\n\t  401000 main (/db)\n",
    "db    77 [001] NR 1 (3, 7f, 5)\n\t  401100 add\n\t  401000 main\n",
    "db 77 cycles:\n401100 add (/db)\n401000 main (/db)\n",
    "db 77 5.000001: cycles:\n    401100 add+0x1 (/db+0x1100)\n    401000 main (/db+0x1000)\n",
    "db      77/77      [001]     250000 cycles:P: \n\t  401100 add (/db)\n\t  401000 main (/db)\n",
])
def test_tracepoints_other_versions_and_edited_text(text):
    Path("in").write_text(f"{text}\n{text}")
    assert stacks("-e", "samples", "--thread", "77", "in") == {("main", "add"): 2}


@pytest.mark.parametrize("thread, frame", [
    ("addr2line", "\t  11 f"), ("#a:1", "\t  11 f"), ("p", "\t11\tf"), ("p", "\t  11 f:")])
def test_lines_that_look_like_perfs_asides_count(thread, frame):
    Path("in").write_text(f"{thread} 12345 cycles:\n{frame}\n\t  22 main\n\n" * 2)
    assert stacks("in") == {("main", frame.split()[1]): 2}


def test_perfs_warnings_become_notes():
    warning = "Warning:\nProcessed 9 events and lost 2 chunks!\n\nCheck IO/CPU overload!\n\n"
    Path("in").write_text(warning + PERF_SCRIPT + warning)
    profile = report("in")
    assert profile["totals"]["samples"] == 3 and "lost 2 chunks" in profile["notes"][0]


@pytest.mark.parametrize("text, words", [
    (PERF_SCRIPT + "what is this\n", ["in:13", "neither"]),
    (PERF_SCRIPT.replace("    1200 main", "    12z0 main"), ["in:5", "neither"]),
    (PERF_SCRIPT.replace("11.000001:", "11,000001:"), ["in:12", "neither"]),
    ("$ perf script -i perf.data\n" + PERF_SCRIPT, ["in:1", "expected a sample"]),
    ("\n\t            1139 step (/p)\n", ["in:2", "comm"]),
])
def test_other_text_is_refused_at_its_line(text, words):
    Path("in").write_text(text)
    assert_refused(tally("report", "in", status=2), *words)
