"""tally heap, against allocations that are known by construction, and against its peers."""

import functools
import os
import random
import re
import signal
import subprocess
from pathlib import Path

import pytest
from counting import BUILT
from harness import PROGRAMS, TALLY, assert_refused, build, function, report, run, tally

EVENTS = ["allocated_bytes", "allocations", "peak_bytes", "leaked_bytes", "temporary_allocations"]
KNOWN = {
    "churn": [24000, 1000, 0, 0, 1000],
    "leak": [3000, 10, 3000, 3000, 0],
    "hoard": [8 << 20, 8, 8 << 20, 0, 1],
    "grow": [(1 << 17) - 64, 11, 0, 0, 11],
    "family": [127, 7, 0, 0, 1],
    "recurse": [5, 1, 0, 0, 1],
}
LIBRARIES = "/usr/lib/x86_64-linux-gnu"


@functools.cache
def known(*flags, source="known.c", compiler=None):
    output = Path(BUILT.name, "_".join(["known", source, compiler or "", *flags]).replace("/", ""))
    return build(f"heap/{source}", "-O2", "-g", "-w", *flags, compiler=compiler, output=output)


def heap(*command, options=(), **keywords):
    result = tally("heap", "-q", "-o", "p.tally", *options, "--", *command, **keywords)
    assert "tally:" not in result.stderr
    return report("p.tally")


def figures(profile, name, kind="self"):
    return list(function(profile, name)[kind].values())


def line_of(source, mark):
    lines = (PROGRAMS / "heap" / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if mark in line)


def site(profile, name):
    (row,) = [row for row in profile["heap"]["sites"] if row["function"] == name]
    return row


def test_known_allocations():
    profile = heap(known())
    assert [(event["name"], event["kind"]) for event in profile["events"]] == [
        (name, "exact") for name in EVENTS]
    assert {name: figures(profile, name) for name in KNOWN} == KNOWN
    assert profile["totals"]["leaked_bytes"] == 3000 and profile["notes"] == []
    assert figures(profile, "main", "inclusive") == list(profile["totals"].values())
    churn = site(profile, "churn")
    assert churn["line"] == line_of("known.c", "churn's line")
    assert churn["sizes"] == [{"least": 24, "most": 24, "blocks": 1000}]
    assert sum(row["blocks"] for row in churn["lifetimes"]) == 1000
    assert min(row["least"] for row in site(profile, "hoard")["lifetimes"]) >= 10_000_000
    assert [row["blocks"] for row in site(profile, "grow")["sizes"]] == [1] * 11
    folded = tally("export", "-f", "folded", "p.tally").stdout
    assert ";main" + ";recurse" * 101 + " 5\n" in folded


def test_the_heap_over_time_and_the_memory_beside_it():
    profile = heap(known())["heap"]
    timeline, (process,) = profile["timeline"], profile["processes"]
    hoard = timeline["sites"][0]
    assert hoard["function"] == "hoard" and hoard["bytes"][timeline["peak"]] == 8 << 20
    times = [time for time, live in zip(timeline["times"], hoard["bytes"]) if live != 8 << 20]
    assert max(later - earlier for earlier, later in zip(times, times[1:])) > 15_000_000
    assert (hoard["bytes"][0], hoard["bytes"][-1]) == (0, 0)
    assert process["peak_mapped_bytes"] == 3 << 20 < process["peak_resident_bytes"]
    assert [(row["function"], row["bytes"]) for row in profile["mappings"]] == [("map", 3 << 20)]
    text = tally("report", "p.tally").stdout
    assert all(words in text for words in ["████", "peak (▼) was 8.00 MiB", "3.00 MiB", "24 B"])


def test_findings_name_the_causes():
    findings = {row["function"]: row["labels"] for row in heap(known())["findings"]}
    assert findings == {"hoard": ["peak"], "grow": ["reserve"], "churn": ["short-lived"],
                        "leak": ["leak"]}


@pytest.mark.parametrize("flags, compiler, preload", [
    (["-static", "-DSTATIC"], "gcc", ""),
    (["-static-pie", "-DSTATIC"], "gcc", ""),
    ([], "musl-gcc", ""),
    (["-static", "-DSTATIC"], "musl-gcc", ""),
    (["-O0"], "clang", ""),
    (["-fno-asynchronous-unwind-tables"], "gcc", ""),
    ([], "gcc", "libjemalloc.so.2"),
    ([], "gcc", "libtcmalloc.so.4"),
    ([], "gcc", "libmimalloc.so.2"),
    ([f"{LIBRARIES}/libjemalloc_pic.a", "-lm"], "gcc", ""),
    (["-ltcmalloc_minimal"], "gcc", ""),
])
def test_other_builds_and_allocators(flags, compiler, preload):
    profile = heap("env", f"LD_PRELOAD={preload}", known(*flags, compiler=compiler))
    assert {name: figures(profile, name) for name in KNOWN} == KNOWN
    assert function(profile, "main")["inclusive"]["leaked_bytes"] == 3000


@pytest.mark.parametrize("flags", [[], ["-static"], ["-ljemalloc"], ["-ltcmalloc_minimal"]])
def test_operators_containers_and_exceptions(flags):
    program = known(*flags, source="known.cc")
    assert tally("heap", "-o", "p.tally", program).stdout == run(program).stdout
    profile = report("p.tally", "--own-code")
    assert figures(profile, "operators") == [207, 7, 0, 0, 7]
    assert figures(profile, "fill")[:4] == [4 * ((1 << 17) - 1), 17, 4 * 3 << 15, 0]
    assert function(profile, "main")["inclusive"]["leaked_bytes"] == 80
    assert any("refused" in note for note in profile["notes"])
    first = report("p.tally")["findings"][0]
    assert (first["function"], first["line"]) == ("fill", line_of("known.cc", "fill's line"))
    assert "reserve" in first["labels"]
    assert not any(row["name"].startswith("operator new") and row["self"]["allocations"]
                   for row in report("p.tally")["functions"])


@pytest.mark.parametrize("level", ["0", "3"])
def test_rust(level):
    run("rustc", "-g", f"-Copt-level={level}", PROGRAMS / "heap/known.rs")
    charged = [row["name"] for row in heap("./known")["functions"] if row["self"]["allocations"]]
    assert not [name for name in charged if re.search("alloc::alloc::|__r(ust|dl)_", name)]
    profile = report("p.tally", "--own-code")
    assert figures(profile, "known::boxes") == [800, 100, 0, 0, 100]
    assert figures(profile, "known::forget")[3] == 5000


def test_fortran():
    profile = heap(known("-O0", source="known.f90"))
    assert figures(profile, "fill")[:2] == [8000, 1] and profile["totals"]["leaked_bytes"] == 0


def test_a_pools_own_functions():
    profile = heap(known(), "pool", options=["--alloc", "pool_take:2", "--free=pool_give:2"])
    assert figures(profile, "use_pool") == [520, 5, 312, 208, 3]
    assert figures(heap(known(), "pool", options=["--alloc", "*_take=7"]), "use_pool")[0] == 35
    assert "no function matches 'nope'" in tally("heap", "--alloc", "nope", "true").stderr
    for words in ["--alloc", "f:7"], ["--free", "f:1,2"], ["--realloc", "f:1"], ["--free", "f=8"]:
        assert_refused(tally("heap", *words, "true", status=125), *words)


def test_threads():
    profile = heap(known(), "threads")
    assert figures(profile, "churn")[::4] == [300 * 24000, 300 * 1000]
    assert figures(profile, "leak")[3] == 300 * 3000
    threads = report("p.tally", "--by", "thread")["threads"]
    assert sum(row["self"]["allocations"] == 1010 for row in threads) == 255


def test_fork_spawn_and_exec():
    heap(known(), "children")
    rows = report("p.tally", "--by", "process")["processes"]
    assert sorted((row["command"][1], row["self"]["allocations"], row["self"]["leaked_bytes"])
                  for row in rows) == [
        ("children", 1000, 0), ("children", 1010, 3000), ("leak", 10, 3000), ("leak", 10, 3000)]


def test_libraries_that_come_and_go():
    first, second = known("-shared", "-fPIC"), known("-shared", "-fPIC", "-O0")
    rows = heap(known(), "library", first, second)["functions"]
    assert sorted((row["module"], row["inclusive"]["leaked_bytes"]) for row in rows
                  if row["name"] == "leak") == sorted([(first.name, 3000), (second.name, 3000)])


def test_the_stack_passes_through_a_signal():
    profile = heap(known(), "signal")
    assert function(profile, "main")["inclusive"]["leaked_bytes"] == 3000


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSEGV])
def test_a_kill_loses_nothing(number):
    profile = heap(known(), "kill", int(number), status=-number)
    assert (figures(profile, "churn"), figures(profile, "leak")) == (KNOWN["churn"], KNOWN["leak"])
    assert "did not exit normally" in profile["notes"][0]


def test_two_snapshots_show_what_grew():
    with subprocess.Popen([TALLY, "heap", "-q", "-o", "p.tally", known(), "server"], bufsize=0,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        for name, requests in ("early", 1), ("late", 4):
            for _ in range(requests):
                server.stdin.write(b"x")
                assert server.stdout.read(1) == b"x"
            tally("snapshot", server.pid, "-o", name)
    assert figures(report("late"), "leak")[3] == figures(report("p.tally"), "leak")[3] == 15000
    assert re.search(r"leaked_bytes.*\n(.*\n)*? *\+11.7 KiB .* leak ",
                     tally("diff", "early", "late").stdout)
    tally("diff", "early", "late", "--event", "allocations", "--max-increase", "2%", status=1)


def test_filters_merges_and_exports_keep_the_figures():
    heap(known())
    assert report("p.tally", "--focus", "hoard")["heap"]["timeline"]["sites"][0]["name"] == (
        site(report("p.tally"), "hoard")["name"])
    tally("heap", "-q", "-o", "q.tally", known())
    merged = report("p.tally", "q.tally", "--inlines")
    assert site(merged, "churn")["sizes"][0]["blocks"] == 2000
    tally("diff", "p.tally", "q.tally", "--event", "allocations", "--max-increase", "0%")
    tally("export", "-f", "pprof", "p.tally", "-o", "exported")
    assert report("exported")["totals"] == report("p.tally")["totals"]


def test_the_program_sees_nothing_of_it():
    script = "env; ls /proc/self/fd; grep -E 'Tracer|Sig[BIC]' /proc/self/status"
    assert tally("heap", "sh", "-c", script).stdout == run("sh", "-c", script).stdout


def test_a_program_that_cannot_be_measured_still_runs():
    stripped = tally("heap", known("-static", "-s", "-DSTATIC"))
    assert stripped.stdout == "done\n" and "no allocator was found" in stripped.stderr
    traced = run("strace", "-f", "-o", os.devnull, TALLY, "heap", known())
    assert traced.stdout == "done\n" and "ptrace was refused" in traced.stderr


@pytest.mark.parametrize("seed", range(3))
def test_random_allocations_match_a_model(seed):
    chance, lines, live, latest, peak = random.Random(seed), [], {}, None, {}
    expected = {f"f{number}": [0] * 5 for number in range(4)}
    for _ in range(400):
        slot, name, size = chance.randrange(20), f"f{chance.randrange(4)}", chance.randint(1, 9999)
        old = live.pop(slot, None)
        if old and latest == slot:
            expected[old[0]][4] += 1
        if old and chance.random() < 0.6:
            lines.append(f"free(slots[{slot}]); slots[{slot}] = 0;")
            continue
        lines.append(f"{name}({slot}, {size});")
        live[slot], latest = (name, size), slot
        expected[name][0] += size
        expected[name][1] += 1
        peak = max(peak, dict(live), key=lambda blocks: sum(size for _, size in blocks.values()))
    for column, blocks in (2, peak), (3, live):
        for name, size in blocks.values():
            expected[name][column] += size
    sites = [f"void {name}(int at, int size) {{ slots[at] = realloc(slots[at], size); }}"
             for name in expected]
    Path("random.c").write_text("\n".join(
        ["#include <stdlib.h>", "void* slots[20];", *sites, "int main(void) {", *lines, "}"]))
    profile = heap(build("random.c"))
    assert {name: figures(profile, name) for name in expected} == expected


def test_a_real_program_beside_dhat_and_heaptrack():
    query = "with t(n) as (values(1) union all select n + 1 from t limit 2000) select hex(n) from t"
    command = ["sqlite3", ":memory:", query]
    ours = heap(*command)["totals"]
    dhat = run("valgrind", "--tool=dhat", f"--dhat-out-file={os.devnull}", *command).stderr
    total, peak = (
        [int(number.replace(",", "")) for number in re.search(
            rf"{label}: +([\d,]+) bytes in ([\d,]+) blocks", dhat).groups()]
        for label in ("Total", "t-gmax"))
    assert [ours["allocated_bytes"], ours["allocations"], ours["peak_bytes"]] == [*total, peak[0]]
    tracked = run("heaptrack", "-o", "tracked", *command)
    count = re.search(r"\tallocations:\s+(\d+)", tracked.stderr + tracked.stdout)[1]
    assert ours["allocations"] == pytest.approx(int(count), abs=10)


@pytest.mark.parametrize("unit", ["ms", "B"])
def test_standing_in_for_massif(unit):
    tally("valgrind", "--tool=massif", f"--time-unit={unit}", "--massif-out-file=ours", known())
    printed = run("ms_print", "ours")
    assert printed.stderr == ""
    assert re.search(r"\(8,388,608B\) 0x\w+: hoard \(known.c", printed.stdout)
    run("valgrind", "--tool=massif", "--peak-inaccuracy=0", "--massif-out-file=theirs", known())
    ours, theirs = report("ours"), report("theirs")
    assert ours["totals"] == theirs["totals"] == {"peak_bytes": (8 << 20) + 3000}
    assert figures(ours, "hoard") == figures(theirs, "hoard") == [8 << 20]
    assert theirs["heap"]["timeline"]["clock"] == "instructions"


def test_massifs_options_for_functions():
    tally("valgrind", "--tool=massif", "--alloc-fn=hoard", "--ignore-fn=leak",
          "--massif-out-file=ours", known())
    assert figures(report("ours"), "main") == list(report("ours")["totals"].values()) == [8 << 20]
    assert_refused(tally("valgrind", "--tool=massif", "--stacks=yes", "true", status=125), "stacks")


def test_a_heap_profile_of_gperftools():
    program = known("-O0", "-ltcmalloc")
    run(program, "leak", env={"HEAPPROFILE": "theirs"})
    (path,) = Path().glob("theirs.*.heap")
    assert figures(report(path), "leak") == [3000, 10, 3000, 10]
    for options in [], ["--alloc_objects"], ["--show_bytes"]:
        ours, theirs = (
            run(*pprof, "--text", *options, program, path).stdout.splitlines()[:2]
            for pprof in ([TALLY, "pprof"], ["google-pprof"]))
        assert [line.split() for line in ours] == [line.split() for line in theirs]


@pytest.mark.parametrize("text, place", [
    ("heap profile: 1: 2 [1: 2] @ heapprofile\n1: 2 [1: 2] @ 0xzz\n", "in:2"),
    ("heap profile: 1: 2 [1: 2] @ heapprofile\n1: 2 [1: 2] @ 0x10\n", "truncated"),
    ("desc: x\ncmd: a\ntime_unit: i\nsnapshot=0\ntime=0\n", "truncated"),
    ("cmd: a\ntime_unit: s\n", "in:2"),
])
def test_damaged_files_are_refused(text, place):
    Path("in").write_text(text)
    assert_refused(tally("report", "in", status=2), place)
