"""gperftools, pprof, perf script, folded and Firefox files."""

import gzip
import json
import random
import struct
from collections import Counter
from pathlib import Path

import pytest
from harness import assert_refused, function, report, run, tally
from sampling import PERF_SCRIPT, PRELOAD, open_folder, program, public_file, share, stacks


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


@pytest.mark.parametrize(
    "name, event, total, top, cost",
    [
        ("legacy-cpu/cppbench.cpu", "samples", 712, "cppbench_server_main+0x42ed43", 542),
        ("legacy-cpu/go.crc32.cpu", "samples", 211, "0x430bac", 85),
        ("pprof/sample.cpu", "samples", 176, "runtime.mapiternext", 128),
        ("pprof/simple.prof", "cpu_time", 1_500_000_000, "main.alpha", 480_000_000),
        # Eleven samples. The folded file beside it was made by a script that drops the last.
        ("perf-script/perf-dd-stacks-01.txt", "cpu_time", 111_111_110,
         "__srcu_read_unlock", 30_303_030),
        ("perf-script/perf-dd-stacks-01-collapsed-all.txt", "samples", 101_010_100,
         "__srcu_read_unlock_[k]", 30_303_030),
        ("perf-script/one-sample.linux-perf.txt", "samples", 1, "beta", 1),
    ],
)
def test_files_of_other_projects(name, event, total, top, cost):
    profile = report(public_file(name))
    first = profile["functions"][0]
    assert (profile["totals"][event], first["name"], first["self"][event]) == (total, top, cost)


@pytest.mark.parametrize("word", ["Q", "I"])
def test_cpu_profile_of_either_word_size(word):
    Path("in").write_bytes(cpu_profile([(3, 0x10, 0x10, 0x21), (2, 0x30, 0x21)], word))
    assert stacks("in") == {("0x20", "0x10"): 3, ("0x20", "0x30"): 2}
    assert report("in")["totals"]["cpu_time"] == 50_000_000


def test_perf_script_fields():
    Path("in").write_text(PERF_SCRIPT)
    assert report("in")["totals"] == {"cpu_time": 500_000, "page_faults": 3, "samples": 3}
    assert stacks("-e", "samples", "in") == {
        ("main", "ns::run"): 1,
        ("[unknown]", "a.so+0x2000", "ns::leaf"): 1,
        ("main",): 1,
    }
    inlined = stacks("--inlines", "--thread", "Web Content 12", "in")
    assert list(inlined) == [("main", "ns::run", "step")]


@pytest.mark.parametrize(
    "fields", [[], ["-F", "+pid,+srcline", "--header"], ["-F", "comm,tid,event,ip,sym"]]
)
def test_real_perf_script(fields):
    command = ["perf", "record", "-N", "-F", 200, "-e", "cpu-clock:u", "--call-graph", "dwarf"]
    if run(*command, "-o", "perf.data", program("busy.c"), "split", 0.06, status=None).returncode:
        pytest.skip("this machine does not let perf record")
    text = run("perf", "script", "-i", "perf.data", *fields).stdout
    Path("in").write_text(text)
    samples = sum(line.startswith("busy ") for line in text.splitlines())
    assert report("in")["totals"]["samples"] == samples > 0
    assert share(stacks("in"), "main", "split") > 0.7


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
        (b"a;b 1\na;c\n", "in:2"),
        (b"a;b 9223372036854775807\na 1\n", "too large"),
        (PERF_SCRIPT.encode() + b"what is this\n", "in:13"),
        (b"\x0a\x04\x08\x01\x10\x01\x32\x00", "no string 1"),
        (b"\x0a\x04\x08\x00\x10\x00\x32\x00\x12\x04\x08\x07\x10\x01", "no location 7"),
        (b"\x0a\x04\x08\x00\x10\x00\x32\x00\x12\x04\x08", "truncated"),
    ],
)
def test_damaged_files_are_refused(contents, words):
    Path("in").write_bytes(contents)
    assert_refused(tally("report", "in", status=2), "in:", words)
