"""tally profile, and the tutorial that is built on it."""

import re
import shutil
import signal
from pathlib import Path

import pytest
from harness import TALLY, TESTS, assert_refused, build, function, report, run, tally
from sampling import program, share, stacks


def test_joins_time_counts_and_misses():
    program = build("html/phases.c", "-O1", "-g", "-pthread")
    result = tally("profile", "--", program, 1000000)
    assert "runs the program twice" in result.stderr.splitlines()[0]
    profile = report("phases.profile.tally", "--by", "line")
    assert sorted(run["collector"] for run in profile["runs"]) == ["sample", "sim"]

    spin = function(profile, "spin")
    assert spin["calls"] == 50
    assert spin["time_per_call"] == pytest.approx(spin["inclusive"]["cpu_time"] / 50)
    assert spin["instructions_per_nanosecond"] == pytest.approx(
        spin["self"]["instructions"] / spin["self"]["cpu_time"])
    # How the samples divide between the loop's two lines depends on the processor.
    loop = sorted(profile["lines"], key=lambda line: line["self"]["instructions"])[-2:]
    assert sum(line["self"]["cpu_time"] for line in loop) > 0.9 * spin["self"]["cpu_time"]
    line = loop[-1]
    assert line["executions"] == line["self"]["data_writes"] == 50_000_000
    assert line["self"]["d1_write_misses"] < 10


def profile_jumps(*arguments, options=()):
    tally("profile", "-q", "-o", "p.tally", *options, program("tail_calls.c"), *arguments)
    return stacks("-e", "cpu_time", "p.tally")


@pytest.mark.parametrize("options", [[], ["--stacks", "--repeatable"]])
def test_functions_that_end_by_jumping_get_their_time(options):
    costs = profile_jumps(options=options)
    assert share(costs, "main", "first", "middle", "last") == share(costs, "last") > 0.5


def test_only_certain_tail_callers_are_added():
    costs = profile_jumps("either")
    assert share(costs, "main", "either", "last") == share(costs, "last") > 0.5
    assert share(costs, "left", "last") == share(costs, "right", "last") == 0
    assert "several chains of tail calls" in " ".join(tally("report", "p.tally").stdout.split())


def test_toggle_limits_the_time_as_well_as_the_counts():
    costs = profile_jumps("threads", 3, options=["--toggle-collect", "busy"])
    assert share(costs, "busy") == 1
    profile = report("p.tally")
    assert function(profile, "busy")["inclusive"] == profile["totals"]


def test_each_thread_has_its_own_time_and_counts():
    profile_jumps("threads", 4)
    threads = report("--by", "thread", "p.tally")["threads"]
    assert len(threads) == 9
    busy = [row for row in threads if row["self"]["instructions"] > 1e8]
    assert sorted(row["pid"] == row["tid"] for row in busy) == [False, True]
    assert threads[:2] == busy and all(row["self"]["samples"] > 5 for row in busy)


def test_threads_that_cannot_be_paired_share_a_row():
    tally("sample", "-q", "-o", "a.tally", program("tail_calls.c"), "threads", 3)
    tally("count", "-q", "-o", "b.tally", program("tail_calls.c"), "threads", 4)
    joined = report("--by", "thread", "a.tally", "b.tally")
    assert sorted(row["tid"] or 0 for row in joined["threads"])[:2] == [0, 0]
    assert len(joined["threads"]) == 3
    for event in "samples", "instructions":
        assert sum(row["self"][event] for row in joined["threads"]) == joined["totals"][event]


@pytest.mark.parametrize("size", [0, 6, 300_000])
def test_both_runs_read_a_pipe_whole(size):
    result = tally("profile", "-q", "wc", "-c", input="x" * size)
    assert (result.stdout.split(), result.stderr) == ([str(size)] * 2, "")


def test_both_runs_read_a_file_from_where_it_was():
    Path("input").write_text("skipped\nread\n")
    with open("input", "rb", buffering=0) as stream:
        stream.seek(8)
        assert tally("profile", "-q", "cat", stdin=stream).stdout == "read\nread\n"


def test_input_that_never_ends():
    result = run("sh", "-c", 'yes | "$0" profile -q head -n 1', TALLY)
    assert result.stdout == "y\ny\n"


def test_runs_that_end_differently_are_noted():
    result = tally("profile", "sh", "-c", "test -e ran && exit 3; : >ran", status=3)
    assert "exited with status 0 but the second exited with status 3" in " ".join(
        result.stderr.split())


def test_a_stopped_run_is_not_repeated():
    result = tally("profile", "sh", "-c", "echo once; kill $$", status=-signal.SIGTERM)
    assert result.stdout == "once\n"
    assert [run["collector"] for run in report("sh.profile.tally")["runs"]] == ["sample"]


def test_samples_are_kept_if_the_second_run_fails():
    shutil.copy(shutil.which("rm"), "rm")
    result = tally("profile", "-q", "./rm", "rm", status=125)
    assert_refused(result, "rm.profile.tally holds the samples alone")
    assert [run["collector"] for run in report("rm.profile.tally")["runs"]] == ["sample"]


def test_mistakes_are_found_before_the_first_run():
    assert_refused(tally("profile", "no-such-program", status=127), "no-such-program")
    assert_refused(tally("profile", "--D1", "1,2,3", "touch", "ran", status=125), "D1")
    assert not Path("ran").exists()


def test_the_tutorial_finds_the_line_and_its_fix_works():
    tutorial = (TESTS.parent / "docs" / "tutorial.md").read_text()
    source = (TESTS.parent / "examples" / "wildfire.cpp").read_text()
    Path("wildfire.cpp").write_text(source.replace("side = 1536", "side = 512"))
    before = tally("count", "-q", "-o", "old.tally", build("wildfire.cpp", "-O2", "-g")).stdout
    line = report("old.tally", "--own-code", "--by", "line")["lines"][0]
    assert "burning.insert" in source.splitlines()[line["line"] - 1] and line["name"] in tutorial

    run("git", "apply", input="".join(re.findall(r"```diff\n(.*?)```", tutorial, re.S)))
    after = tally("count", "-q", "-o", "new.tally", build("wildfire.cpp", "-O2", "-g")).stdout
    assert after == before
    old, new = (report(name)["totals"]["instructions"] for name in ["old.tally", "new.tally"])
    assert new < old / 2
