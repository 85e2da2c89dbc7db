"""gperftools, pprof, perf script, folded and Firefox files."""

import gzip
import json
import random
import re
import struct
from collections import Counter
from pathlib import Path

import pytest
from harness import assert_refused, function, report, run, tally
from sampling import PERF_SCRIPT, PRELOAD, open_folder, program, share, stacks

GO_PROGRAM = """package main
import ("os"; "runtime/pprof"; "syscall")
var sum int
//go:noinline
func spin() { for i := 0; i < 5000000; i++ { sum += i } }
func main() {
    file, _ := os.Create("cpu.out")
    pprof.StartCPUProfile(file)
    var used syscall.Rusage
    for used.Utime.Nano() < 1e8 { spin(); syscall.Getrusage(0, &used) }
    pprof.StopCPUProfile()
}
"""


@pytest.fixture(scope="module")
def sampled():
    path = open_folder() / "threads.tally"
    tally("sample", "-o", path, program("busy.c"), "threads", 0.05)
    return path


@pytest.fixture(scope="module")
def go_pprof():
    return run("go", "env", "GOTOOLDIR").stdout.strip() + "/pprof"


def export(kind, *arguments):
    tally("export", "--format", kind, "-o", f"out.{kind}", *arguments)
    return Path(f"out.{kind}")


def costs_by_name(profile):
    rows = profile["functions"]
    return sorted((row["name"], *row["self"].items(), *row["inclusive"].items()) for row in rows)


def cpu_profile(records, word="Q", text=""):
    words = [0, 3, 0, 10_000, 0]
    for count, *stack in records:
        words += [count, len(stack), *stack]
    return struct.pack(f"<{len(words) + 3}{word}", *words, 0, 1, 0) + text.encode()


def test_a_profile_of_gos_runtime():
    Path("p.go").write_text(GO_PROGRAM)
    run("go", "run", "p.go")
    top = run("go", "tool", "pprof", "-top", "-sample_index=samples", "cpu.out").stdout
    (row,) = [line.split() for line in top.splitlines() if line.endswith(" main.spin")]
    profile = report("cpu.out")
    spin = function(profile, "main.spin")
    assert f"of {profile['totals']['samples']} total" in top
    assert (spin["self"]["samples"], spin["inclusive"]["samples"]) == (int(row[0]), int(row[3]))


def test_a_profile_of_gperftools_own_library():
    busy = program("busy.c")
    library = run("gcc", "-print-file-name=libprofiler.so").stdout.strip()
    result = run(busy, "work", 0.1, env={"LD_PRELOAD": library, "CPUPROFILE": "out.prof"})
    interrupts = int(re.search(r"bytes = (\d+)/", result.stderr)[1])
    assert report("out.prof")["totals"]["samples"] == interrupts > 0
    assert share(stacks("out.prof"), "main", "work") > 0.5


@pytest.mark.parametrize("word", ["Q", "I"])
def test_cpu_profile_of_either_word_size(word):
    Path("in").write_bytes(cpu_profile([(3, 0x10, 0x10, 0x21), (2, 0x30, 0x21)], word))
    assert stacks("in") == {("0x20", "0x10"): 3, ("0x20", "0x30"): 2}
    assert report("in")["totals"]["cpu_time"] == 50_000_000


@pytest.mark.parametrize("text", [PERF_SCRIPT, "a;b c;d 3\n\na 4\n"])
def test_line_endings_make_no_difference(text):
    Path("clean").write_text(text)
    for variant in "\ufeff" + text, text.replace("\n", "\r\n"), f"\n\n{text}\n\n", text.rstrip():
        Path("variant").write_bytes(variant.encode())
        assert costs_by_name(report("variant")) == costs_by_name(report("clean"))


@pytest.mark.parametrize("seed", range(4))
def test_stacks_survive_every_format(seed):
    chance = random.Random(seed)
    names = ["main", "a b", "f<int, 2>", "é\"\\", "x::y", "12", "[kernel]"]
    truth = Counter()
    for _ in range(60):
        truth[tuple(chance.choices(names, k=chance.randint(1, 9)))] += chance.randint(1, 10**9)
    Path("in").write_text("".join(f"{';'.join(stack)} {n}\n" for stack, n in truth.items()))
    assert stacks("in") == stacks(export("pprof", "in")) == truth
    assert firefox_stacks(export("firefox", "in")) == truth


def test_pprof_export_reads_back(sampled):
    exported = export("pprof", sampled)
    Path("plain").write_bytes(gzip.decompress(exported.read_bytes()))
    for options in [], ["--inlines"], ["--thread", "first"]:
        assert costs_by_name(report(*options, "plain")) == costs_by_name(report(*options, sampled))


def test_go_pprof_reads_the_same_totals(sampled, go_pprof):
    profile = report(sampled)
    options = ["-top", "-noinlines", "-nodefraction=0", "-unit=ns", export("pprof", sampled)]
    for event, theirs in ("samples", "samples"), ("cpu_time", "cpu"):
        top = run(go_pprof, f"-sample_index={theirs}", *options).stdout.replace("ns ", " ")
        assert f"of {profile['totals'][event]} total" in top
        (row,) = [line.split() for line in top.splitlines() if line.endswith(" work")]
        work = function(profile, "work")
        assert (int(row[0]), int(row[3])) == (work["self"][event], work["inclusive"][event])


def test_pprof_without_names_is_symbolized(go_pprof):
    busy = program("busy.c")
    run(busy, "work", 0.05, env={**PRELOAD, "CPUPROFILE": "out.prof"})
    run(go_pprof, "-proto", "-symbolize=none", "-output=out.pb.gz", "out.prof")
    converted, original = (function(report(path), "work") for path in ("out.pb.gz", "out.prof"))
    assert converted["self"] == original["self"]


def test_stacks_from_arcs_are_said_to_be_estimated():
    Path("in").write_text("events: Ir\nfn=main\n1 40\ncfn=work\ncalls=2 1\n1 60\nfn=work\n1 60\n")
    result = tally("export", "--format", "pprof", "-o", "out", "in")
    profile = report("out")
    assert "estimated" in result.stderr and profile["totals"] == {"instructions": 100}
    assert profile["events"][0]["kind"] == "exact"
    assert profile["events"][0]["inclusive_kind"] == "estimated"


def firefox_stacks(path):
    costs = Counter()
    for thread in json.loads(path.read_text())["threads"]:
        nodes = []
        for prefix, frame in zip(thread["stackTable"]["prefix"], thread["stackTable"]["frame"]):
            name = thread["funcTable"]["name"][thread["frameTable"]["func"][frame]]
            nodes.append((*(() if prefix is None else nodes[prefix]), thread["stringArray"][name]))
        for stack, weight in zip(thread["samples"]["stack"], thread["samples"]["weight"]):
            costs[nodes[stack]] += weight
    return costs


def test_firefox_export_keeps_times_threads_and_inlined_frames(sampled):
    exported = export("firefox", sampled)
    threads = json.loads(exported.read_text())["threads"]
    totals = report(sampled)["totals"]
    assert {"first", "second"} <= {thread["name"] for thread in threads}
    assert sum(thread["samples"]["length"] for thread in threads) == totals["samples"]
    for times in (thread["samples"]["time"] for thread in threads):
        assert times == sorted(set(times)) and times[0] > 0
    costs = firefox_stacks(exported)
    assert sum(costs.values()) == pytest.approx(totals["cpu_time"] / 1e6)
    assert share(costs, "in_thread", "work", "spin", "count_down") > 0.8


@pytest.mark.parametrize(
    "contents, words",
    [
        (cpu_profile([(1, 0x10)])[:-24], "ProfilerStop"),
        (cpu_profile([(1, 0x10, 0x20)])[:-30], "truncated"),
        (cpu_profile([(2**62, 0x10)]), "too large"),
        (b"a;b 9223372036854775807\na 1\n", "too large"),
        (b"\x0a\x04\x08\x01\x10\x01\x32\x00", "no string 1"),
        (b"\x0a\x04\x08\x00\x10\x00\x32\x00\x12\x04\x08\x07\x10\x01", "no location 7"),
        (b"\x0a\x04\x08\x00\x10\x00\x32\x00\x12\x04\x08", "truncated"),
    ],
)
def test_damaged_files_are_refused(contents, words):
    Path("in").write_bytes(contents)
    assert_refused(tally("report", "in", status=2), "in:", words)
