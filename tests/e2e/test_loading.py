"""What holds for files of every format: folders, the limit of sums, and exports that stream."""

import gzip
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import TALLY, assert_refused, report, tally
from sampling import PERF_SCRIPT

CALLGRIND = "events: Ir\nfn=main\n1 50\n"
LARGE = 5 * 10**18


def folder(**files):
    for name, contents in files.items():
        path = Path("dir", name.replace("__", "/").replace("_", "."))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return "dir"


@pytest.mark.parametrize("kind", ["callgrind", "cachegrind", "folded", "pprof", "tally"])
def test_a_folder_of_any_format_is_summed(kind):
    Path("in").write_text("main;a 50\n")
    tally("export", "--format", kind, "in", "-o", "out")
    contents = Path("out").read_bytes()
    packed = contents if kind == "pprof" else gzip.compress(contents)
    folder(one=contents, below__two=packed)
    assert report("dir")["totals"] == {"samples": 100}
    assert tally("report", "dir").stderr == ""


def test_a_folder_of_perf_scripts():
    assert report(folder(a_txt=PERF_SCRIPT, b_txt=PERF_SCRIPT))["totals"]["samples"] == 6


def test_what_a_folder_leaves_out_is_named():
    folder(callgrind_out_1=CALLGRIND, callgrind_out_2="", VERSION="version 3\n",
           notes="Stack Count\nmain;a 1\n", a_tar_gz=gzip.compress(bytes(999))[:-9])
    os.symlink("callgrind.out.1", "dir/a-link")
    os.symlink("nowhere", "dir/broken")
    os.symlink(".", "dir/loop")
    os.mkfifo("dir/pipe")
    assert report("dir")["totals"] == {"instructions": 50}
    warnings = tally("report", "dir").stderr
    assert {name for name in os.listdir("dir") if name not in warnings} == {"callgrind.out.1"}


def test_an_export_beside_its_profile_does_not_count_twice():
    folder(b_folded="main;a 100\n")
    tally("export", "--format", "tally", "dir/b.folded", "-o", "dir/a.tally")
    assert report("dir")["totals"] == {"samples": 100}
    assert "dir/b.folded" in tally("report", "dir").stderr


@pytest.mark.parametrize("files, words", [
    ({"a_folded": "a;b 1\n", "b_folded": "a;b\n"}, ["dir/b.folded"]),
    ({"a": CALLGRIND, "b": CALLGRIND + "2 x\n"}, ["dir/b:4"]),
    ({"README": "hello\n"}, ["no profile", "dir/README"]),
])
def test_a_damaged_profile_in_a_folder_is_an_error(files, words):
    assert_refused(tally("report", folder(**files), status=2), *words)


@pytest.mark.parametrize("head, line", [
    ("", f"a;b {LARGE}\n"),
    ("", f"p 1 1.000001: {LARGE} cycles:\n"),
    ("events: Ir\nfn=a\n", f"1 {LARGE}\n"),
    ("events: Ir\nfn=a\n", f"cfn=b\ncalls=1 1\n1 {LARGE}\n"),
    ("events: Ir\nfn=a\n", f"cfn=b\ncalls={LARGE} 1\n1 1\n"),
    ("events: Ir\nfn=a\n", f"jump={LARGE} 2\n1 1\n"),
])
def test_sums_cannot_wrap(head, line):
    for name, count in ("one", 1), ("other", 1), ("four", 4):
        Path(name).write_text(head + line * count)
    tally("report", "one")
    assert_refused(tally("report", "four", status=2), "four", "too large")
    assert_refused(tally("merge", "one", "other", "-o", "sum", status=2), "other", "too large")
    assert not Path("sum").exists()


def deep_profile(depth):
    """A chain of calls, each with a cost, so that its stacks are the square of its size."""
    name = "f" * 200
    Path("deep").write_text("events: Ir\n" + "".join(
        f"fn={name}{n}\n1 1\ncfn={name}{n + 1}\ncalls=1 1\n1 {depth - n - 1}\n"
        for n in range(depth)))
    return "deep"


def test_an_export_larger_than_memory():
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (64 << 20, 64 << 20))

    tally("export", "--format", "folded", deep_profile(1000), "-o", "out", preexec_fn=limit)
    size = Path("out").stat().st_size
    Path("out").unlink()
    assert size > 100_000_000


def test_a_failed_export_leaves_the_old_file():
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    Path("out").write_text("old")
    result = tally("export", "-f", "folded", deep_profile(200), "-o", "out", preexec_fn=limit,
                   status=2)
    assert "out: cannot write" in result.stderr
    assert Path("out").read_text() == "old" and sorted(os.listdir()) == ["deep", "out"]


def test_an_interrupted_export_leaves_the_old_file():
    Path("out").write_text("old")
    command = [TALLY, "export", "-f", "folded", deep_profile(2000), "-o", "out"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as export:
        while len(os.listdir()) == 2 and export.poll() is None:
            time.sleep(0.001)
        export.terminate()
    assert export.returncode == -signal.SIGTERM
    assert Path("out").read_text() == "old" and sorted(os.listdir()) == ["deep", "out"]
