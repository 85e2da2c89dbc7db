"""Callgrind and Cachegrind files, checked against Valgrind and its annotate scripts."""

import gzip
import re
from pathlib import Path

import pytest
from harness import assert_refused, build, function, report, run, tally

SMALL = "events: Ir\nfl=a.c\nfn=main\n1 10\ncfn=leaf\ncalls=2 5\n2 30\nfn=leaf\n5 30\n"
# When it simulates caches, Callgrind charges the call of _Exit two instructions that never ran.
miscounts_exit = pytest.mark.breaks_laws


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("valgrind")
    program = build("report/shop.c", "-O0", "-g", output=folder / "shop")

    def record(name, tool, *options):
        run("valgrind", f"--tool={tool}", f"--{tool}-out-file={folder / name}", *options, program)

    record("full", "callgrind", "--dump-instr=yes", "--collect-jumps=yes", "--cache-sim=yes")
    record("parts", "callgrind", "--combine-dumps=yes", "--dump-after=work", "--separate-callers=2")
    record("cache", "cachegrind", "--cache-sim=yes", "--branch-sim=yes")
    return folder


def annotated(script, path, name, *options):
    """The instructions that an annotate script gives a function, or the whole program."""
    result = run(script, "--auto=no", "--show=Ir", *options, path)
    assert result.stderr == ""
    found = re.findall(rf"^ *([\d,]+) .*[: ]{name}(?: \[.*\])?$", result.stdout, re.MULTILINE)
    return max(int(number.replace(",", "")) for number in found)


def figures(profile):
    return sorted(
        (row["name"], row["calls"], list(row["self"].values()), list(row["inclusive"].values()))
        for row in profile["functions"]
    )


@miscounts_exit
def test_reads_callgrind(files):
    profile = report(files / "full")
    kinds = {event["name"]: event["kind"] for event in profile["events"]}
    assert (kinds["instructions"], kinds["d1_read_misses"]) == ("exact", "simulated")
    stated = re.search(r"^totals: (.*)", (files / "full").read_text(), re.MULTILINE)[1]
    assert list(profile["totals"].values()) == [int(word) for word in stated.split()]
    work = function(profile, "work")
    assert work["self"]["instructions"] == annotated("callgrind_annotate", files / "full", "work")
    assert work["inclusive"]["instructions"] == annotated(
        "callgrind_annotate", files / "full", "work", "--inclusive=yes"
    )
    fib = function(profile, "fib")
    assert fib["calls"] == 4 * 15 + 1973 and fib["inclusive"] == fib["self"]


@miscounts_exit
def test_parts_and_contexts_are_summed(files):
    whole, parts = report(files / "full"), report(files / "parts")
    for name in ("work", "fib", "measure"):
        for cost in ("self", "inclusive"):
            assert (
                function(parts, name)[cost]["instructions"]
                == function(whole, name)[cost]["instructions"]
            )
    assert function(parts, "fib")["calls"] == function(whole, "fib")["calls"]


def test_reads_cachegrind(files):
    profile = report(files / "cache")
    assert profile["totals"]["instructions"] == annotated("cg_annotate", files / "cache", "TOTALS")
    work = function(profile, "work")
    assert work["self"]["instructions"] == annotated("cg_annotate", files / "cache", "work")
    assert work["self"]["conditional_branches"] == 400001
    assert work["calls"] is None and work["inclusive"]["instructions"] is None


@miscounts_exit
def test_callgrind_export_reads_back(files):
    tally("export", "--format", "callgrind", files / "full", "-o", "ours")
    before, after = report("--branches", files / "full"), report("--branches", "ours")
    assert figures(after) == figures(before)
    assert len(after["branches"]) == len(before["branches"]) > 100
    for options in ([], ["--inclusive=yes"]):
        assert annotated("callgrind_annotate", "ours", "work", *options) == annotated(
            "callgrind_annotate", files / "full", "work", *options
        )
    assert annotated("callgrind_annotate", "ours", "TOTALS") == before["totals"]["instructions"]


@miscounts_exit
def test_cachegrind_export(files):
    tally("export", "--format", "cachegrind", files / "full", "-o", "ours")
    profile = report(files / "full")
    assert annotated("cg_annotate", "ours", "TOTALS") == profile["totals"]["instructions"]
    fib = function(profile, "fib")
    assert annotated("cg_annotate", "ours", "fib") == fib["self"]["instructions"]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
        lambda text: b"\n" + text.replace(b"\n", b" \n\n").rstrip(),
        gzip.compress,
    ],
)
def test_untidy_text(change):
    Path("clean").write_text(SMALL)
    Path("untidy").write_bytes(change(SMALL.encode()))
    assert report("untidy") == report("clean")
    assert function(report("clean"), "main")["inclusive"] == {"instructions": 40}


@pytest.mark.parametrize(
    "text, words",
    [
        (SMALL + "6 x\n", ["bad:10", "'x' is not a number"]),
        (SMALL + "6 1 2\n", ["bad:10", "more costs than events"]),
        (SMALL + "fn=(9)\n", ["bad:10", "never defined"]),
        (SMALL + "cfn=main\ncalls=1 1\n", ["truncated"]),
        ("# callgrind format\n", ["no 'events:' line"]),
        ("version: 2\n" + SMALL, ["version 2"]),
        ("", ["empty"]),
        ("dear diary\n", ["not a profile"]),
    ],
)
def test_bad_files(text, words):
    Path("bad").write_text(text)
    assert_refused(tally("report", "bad", status=2), "bad", *words)


@pytest.mark.parametrize("name", ["full", "cache"])
def test_truncation_is_noticed(files, name):
    lines = (files / name).read_text().splitlines(keepends=True)
    Path("cut").write_text("".join(lines[: len(lines) // 2]))
    assert_refused(tally("report", "cut", status=2), "cut", "truncated")


def test_a_cachegrind_file_without_caches_says_that_it_may_be_cut():
    Path("cut").write_text("cmd: ./a.out\nevents: Ir\nfl=a.c\nfn=main\n1 5\n")
    assert "may be truncated" in report("cut")["notes"][0]
    Path("whole").write_text(Path("cut").read_text() + "summary: 5\n")
    assert report("whole")["notes"] == []
