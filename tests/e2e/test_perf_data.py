"""Files that the real perf recorded, held to what perf itself reads from them."""

import gzip
import os
import shutil
from collections import Counter
from pathlib import Path

import pytest
from harness import assert_refused, function, report, run, tally
from sampling import program, share, stacks

CLOCK = ["-e", "cpu-clock:u", "-F", 1000]
LINKED = ["-O1", "-fno-omit-frame-pointer"]


def record(*options, to="perf.data", cache=False):
    command = ["perf", "record", "-q", *([] if cache else ["-N"]), "-o", to, *options]
    result = run(*command, status=None, errors=None)
    if result.returncode:
        pytest.skip("this machine does not let perf record")
    return result.stdout


def by_perf(fields, data="perf.data"):
    return [row.split() for row in
            run("perf", "script", "-i", data, "-G", "-F", fields).stdout.splitlines()]


@pytest.mark.parametrize("form", ["file", "pipe", "compressed", "compressed pipe", "gzip"])
@pytest.mark.parametrize("callers", ["fp", "dwarf"])
def test_samples_are_perfs(form, callers):
    options = [*CLOCK, "--call-graph", callers, *(["-z"] if "compressed" in form else [])]
    command = [program("busy.c", *LINKED), "split", 0.15]
    if "pipe" in form:
        Path("perf.data").write_bytes(record(*options, *command, to="-"))
    else:
        record(*options, *command)
    rows = by_perf("period,ip,sym")
    if form == "gzip":
        Path("perf.data").write_bytes(gzip.compress(Path("perf.data").read_bytes(), 1))

    profile = report("perf.data")
    assert profile["totals"]["samples"] == len(rows) > 50
    assert next(iter(profile["totals"].values())) == sum(int(row[0]) for row in rows)
    for name in ("two_thirds", "one_third"):
        assert function(profile, name)["self"]["samples"] == sum(row[-1] == name for row in rows)
    callers_known = ["main", "split"] if callers == "dwarf" else ["main"]
    assert share(stacks("perf.data"), *callers_known) > 0.9


def test_a_pipe_is_read_from_standard_input():
    data = record(*CLOCK, program("busy.c"), "work", 0.05, to="-")
    Path("perf.data").write_bytes(data)
    text = tally("export", "--format", "folded", "-", input=data, errors=None).stdout
    assert text.decode() == tally("export", "--format", "folded", "perf.data").stdout != ""


def test_lines_inlines_and_the_timeline():
    record(*CLOCK, "--call-graph", "dwarf", program("busy.c"), "split", 0.1)
    assert report("--by", "line", "perf.data")["lines"][0]["file"].endswith("spin.h")
    assert share(stacks("--inlines", "perf.data"), "split", "two_thirds", "count_down") > 0.4
    assert '"time"' in tally("export", "--format", "firefox", "perf.data").stdout


def test_each_event_has_its_own_samples():
    record("-e", "cpu-clock:u", "-e", "page-faults/period=1/u", "-g", program("busy.c"),
           "touch_pages")
    faults = sum("page-faults" in row[0] for row in by_perf("event"))
    profile = report("-e", "all", "perf.data")
    assert profile["totals"]["samples"] == len(by_perf("event"))
    assert profile["totals"]["page_faults"] == faults
    assert 1000 <= function(profile, "touch_pages")["self"]["page_faults"] <= 1002


@pytest.mark.parametrize("mode", ["family", "threads"])
def test_processes_and_threads(mode):
    record(*CLOCK, "--call-graph", "dwarf,1024", program("busy.c"), mode, 0.05)
    found = Counter()
    for row in report("--by", "thread", "perf.data")["threads"]:
        found[row["tid"]] += row["self"]["samples"]
    assert +found == Counter(int(row[0]) for row in by_perf("tid"))
    if mode == "family":
        assert all(share(stacks("perf.data"), "main", name) > 0.2
                   for name in ("in_child", "before_exec", "work"))


def test_a_recording_in_several_files_is_refused():
    record(*CLOCK, "--threads", program("busy.c"), "work", 0.02)
    assert "--threads" in tally("report", "perf.data", status=2).stderr.splitlines()[-1]


def test_kernel_frames():
    record("-e", "cpu-clock", "-F", 1000, "--call-graph", "dwarf", program("busy.c"), "in_kernel")
    in_kernel = sum(row[0].startswith("ffff") for row in by_perf("ip"))
    if not in_kernel:
        pytest.skip("this machine does not let perf sample the kernel")
    modules = report("--by", "module", "perf.data")["modules"]
    assert sum(row["self"]["samples"] for row in modules if "kernel" in row["name"]) == in_kernel
    assert share(stacks("perf.data"), "main", "in_kernel") > 0.9


def test_a_replaced_program_comes_from_perfs_cache(monkeypatch):
    monkeypatch.setenv("HOME", os.getcwd())
    shutil.copy(program("busy.c"), "app")
    record(*CLOCK, "--call-graph", "dwarf", "./app", "work", cache=True)
    os.remove("app")
    shutil.copy(program("busy.c", *LINKED), "app")
    assert share(stacks("perf.data"), "main", "work") > 0.9
    shutil.rmtree(".debug")
    profile = report("perf.data")
    assert profile["functions"][0]["name"] == "[unreadable app]"
    assert any("--binary" in note for note in profile["notes"])
    assert share(stacks("--binary", program("busy.c"), "perf.data"), "main", "work") > 0.9


def test_a_cut_file_gives_what_it_holds():
    record(*CLOCK, "--call-graph", "dwarf,1024", program("busy.c"), "work", 0.2)
    whole = Path("perf.data").read_bytes()
    counts = []
    for tenths in (4, 7):
        Path("cut").write_bytes(whole[:len(whole) * tenths // 10])
        profile = report("cut")
        assert any("cut short" in note for note in profile["notes"])
        counts.append(function(profile, "work")["self"]["samples"])
    assert 0 < counts[0] < counts[1] < len(by_perf("tid"))
    Path("cut").write_bytes(whole[:50])
    assert_refused(tally("report", "cut", status=2), "cut")


def test_text_from_perf_script_gets_lines_from_the_binary():
    record(*CLOCK, "-g", program("busy.c", *LINKED), "split", 0.1)
    Path("text").write_text(run("perf", "script").stdout)

    def lines(path):
        return {(row["file"], row["line"]): row["self"]["samples"]
                for row in report("--by", "line", path)["lines"]
                if row["self"]["samples"] and str(row.get("file")).endswith(("spin.h", "busy.c"))}

    assert lines("text") == lines("perf.data") != {}
