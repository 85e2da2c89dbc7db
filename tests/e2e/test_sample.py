"""tally sample on programs that it starts, with both samplers."""

import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import PROGRAMS, TALLY, TESTS, assert_refused, build, function, report, run, tally
from sampling import plugin, program, share, stacks

PROFILE = "out.tally"
SUMMARY = (
    r"(\d+) Hz achieved of (\d+) asked; lost samples: (\d+)[^;]*; cut stacks: (\d+)[^;]*; "
    r"unattributed kernel time: \d+ ms"
)


def perf_works():
    command = ["sample", "--sampler", "perf", "-q", "-o", "/dev/null", "true"]
    return tally(*command, status=None).returncode == 0


needs_perf = pytest.mark.skipif(not perf_works(), reason="this machine denies perf_event_open")
both_samplers = pytest.mark.parametrize(
    "sampler", [pytest.param("perf", marks=needs_perf), "ptrace"]
)


def sample(*arguments, sampler="auto", **options):
    """Return the summary, unwrapped."""
    result = tally("sample", "--sampler", sampler, "-o", PROFILE, *arguments, **options)
    return " ".join(result.stderr.split())


def sample_busy(*arguments, sampler="auto", flags=()):
    return sample(program("busy.c", *flags), *arguments, sampler=sampler)


@both_samplers
def test_known_split_is_within_the_stated_error(sampler):
    sample_busy("split", 0.5, sampler=sampler)
    profile = report(PROFILE)
    assert profile["totals"]["cpu_time"] == pytest.approx(0.5e9, rel=0.15)
    assert {event["kind"] for event in profile["events"]} == {"sampled"}
    for name, truth in ("two_thirds", 2 / 3), ("one_third", 1 / 3):
        row = function(profile, name)
        measured = row["self"]["cpu_time"] / profile["totals"]["cpu_time"]
        # One run in twenty falls outside the stated interval, and one in 10,000 outside twice that.
        assert abs(measured - truth) < 2 * row["share_error"] < 0.25


@needs_perf
def test_summary_gives_rate_losses_and_cuts():
    summary = sample("-F", 500, program("busy.c"), "work", 0.2)
    achieved, asked, lost, cut = map(int, re.search(SUMMARY, summary).groups())
    assert 450 <= achieved <= 505 and (asked, lost) == (500, 0) and cut <= 1
    assert report(PROFILE)["totals"]["samples"] == pytest.approx(100, abs=12)


@both_samplers
@pytest.mark.parametrize(
    "mode, frames, flags",
    [
        ("large_frame", ["_start", "main", "large_frame", "work"], ()),
        ("odd_frame", ["_start", "main", "odd_frame", "realigned", "work"], ()),
        ("in_handler", ["_start", "main", "in_handler", "raise", "handler", "work"], ()),
        ("in_vdso", ["_start", "main", "in_vdso"], ()),
        ("in_coroutine", ["coroutine", "work"], ()),
        ("generated", ["_start", "main", "generated", "[generated]", "work"], ()),
        ("work", ["_start", "main", "work"], ("-static",)),
        ("work", ["_start", "main", "work"], ("-no-pie", "-fno-asynchronous-unwind-tables")),
    ],
)
def test_stacks_reach_their_root(sampler, mode, frames, flags):
    sample_busy(mode, 0.12, sampler=sampler, flags=flags)
    costs = stacks(PROFILE)
    assert share(costs, *frames) > 0.8 and share(costs, "[cut stack]") < 0.15
    if mode == "in_vdso":
        assert any(row["module"] == "[vdso]" for row in report(PROFILE)["functions"])


@both_samplers
@pytest.mark.parametrize("flags", [["-O2"], ["-O0", "-static"]])
def test_stacks_cross_musl_which_has_no_unwind_tables(sampler, flags):
    sample(build("sample/with_musl.c", *flags, compiler="musl-gcc"), sampler=sampler)
    costs = stacks("-e", "cpu_time", PROFILE)
    in_handler = share(costs, "_start", "main", "raise", "handler", "sort_and_print")
    in_main = share(costs, "_start", "main", "sort_and_print") - in_handler
    for part in in_handler, in_main, share(costs, "in_thread", "sort_and_print"):
        assert part == pytest.approx(1 / 3, abs=0.15)
    assert share(costs, "[cut stack]") < 0.1
    assert share(costs, "compare") == share(costs, "sort_and_print", "compare")


@both_samplers
def test_stacks_of_go_cross_its_runtime_stack(sampler):
    run("go", "build", PROGRAMS / "sample" / "switching.go", env={"HOME": "/tmp", **os.environ})
    sample("./switching", sampler=sampler)
    costs = stacks("-e", "cpu_time", PROFILE)
    leaf = share(costs, "main.leaf")
    assert leaf > 0.05 and share(costs, "main.main", "main.callsLeaf", "main.leaf") == leaf
    switched = share(costs, "runtime.Stack.func1")
    assert switched > 0.05
    assert share(costs, "main.main", "main.callsRuntime", "runtime.Stack.func1") > 0.9 * switched


@needs_perf
def test_stack_deeper_than_the_copy_is_marked():
    summary = sample_busy("too_deep", 0.05)
    costs = stacks(PROFILE)
    assert share(costs, "[cut stack]", "descend", "work") > 0.8
    assert share(costs, "main", "work") == 0
    cut = sum(count for stack, count in costs.items() if stack[0] == "[cut stack]")
    assert int(re.search(SUMMARY, summary)[4]) == cut


@both_samplers
def test_threads_keep_their_names(sampler):
    sample_busy("threads", 0.08, sampler=sampler)
    for name in "first", "second":
        profile = report("--thread", name, PROFILE)
        time_in_thread = function(profile, "in_thread")["inclusive"]["cpu_time"]
        assert time_in_thread == pytest.approx(0.08e9, rel=0.3)


@both_samplers
def test_many_threads(sampler):
    summary = sample_busy("crowd", 0.003, 150, sampler=sampler)
    threads = report("--by", "thread", PROFILE)["threads"]
    # The ptrace sampler competes with the threads for a CPU, and must own up to what it missed.
    missed = re.search(r"threads never seen running: (\d+) of 151", summary)
    assert len(threads) == 151 - (int(missed[1]) if missed else 0)
    assert len(threads) > 100 or sampler == "ptrace"
    covered = re.search(r"cover only (\d+) ms of (\d+) ms of CPU time", summary)
    sampled = report(PROFILE)["totals"]["cpu_time"] / 1e6
    if covered:
        assert int(covered[1]) == pytest.approx(sampled, abs=1) and int(covered[2]) >= 450
    else:
        assert sampled >= 0.9 * 450
    if len(threads) > 30:
        assert share(stacks("-e", "cpu_time", PROFILE), "in_crowd", "work") > 0.7


@both_samplers
def test_children_and_exec_are_followed(sampler):
    sample_busy("family", 0.08, sampler=sampler)
    costs = stacks("-e", "cpu_time", PROFILE)
    for name in "in_child", "before_exec", "work":
        assert share(costs, "main", name) == pytest.approx(1 / 3, abs=0.1)


@both_samplers
def test_libraries_loaded_at_one_address_keep_their_names(sampler):
    sample_busy("plugins", 0.06, plugin("in_first"), plugin("in_second"), sampler=sampler)
    costs = stacks("-e", "cpu_time", PROFILE)
    for name in "in_first", "in_second":
        assert share(costs, "main", "run_plugin", name) == pytest.approx(0.5, abs=0.15)


@both_samplers
@pytest.mark.parametrize("flags", [(), ("-O0",)])
def test_wall_shows_where_threads_wait(sampler, flags):
    sample("--wall", program("busy.c", *flags), "work_and_nap", 0.1, sampler=sampler)
    profile = report(PROFILE)
    assert profile["events"][0]["name"] == "wall_time"
    nap, work = (function(profile, name)["inclusive"] for name in ("nap", "work"))
    assert nap["wall_time"] == pytest.approx(0.2e9, rel=0.25) and nap["cpu_time"] < 0.01e9
    assert work["cpu_time"] == pytest.approx(0.1e9, rel=0.25)
    summary_of_cpu = tally("report", "-e", "cpu_time", PROFILE).stdout
    assert int(re.search(r"\((\d+) samples\)", summary_of_cpu)[1]) < 150
    costs = stacks(PROFILE)
    assert share(costs, "_start", "main", "work_and_nap", "nap") == share(costs, "nap")


@both_samplers
def test_a_wait_in_a_library_that_was_just_loaded_has_its_stack(sampler):
    copies = [shutil.copy(plugin("in_first"), f"./{number}.so") for number in range(120)]
    sample("--wall", "-F", 5000, program("busy.c"), "fresh_naps", 0.005, *copies, sampler=sampler)
    costs = stacks(PROFILE)
    assert share(costs, "fresh_naps", "nap_in_plugin", "usleep") == share(costs, "usleep") > 0


@both_samplers
def test_cpu_time_counts_only_the_samples_of_running_threads(sampler):
    sample("--wall", program("busy.c"), "short_naps", 0.05, sampler=sampler)
    totals = report(PROFILE)["totals"]
    assert 0 < totals["cpu_time_samples"] <= totals["cpu_time"] / 1e6 + 2
    assert totals["cpu_time_samples"] < totals["samples"]
    for options in [], ["--own-code"]:
        text = tally("report", "-e", "cpu_time", *options, PROFILE).stdout
        assert f"({totals['cpu_time_samples']} samples)" in text


@both_samplers
def test_waits_are_not_broken_off(sampler):
    sample("--wall", "-F", 5000, program("busy.c"), "short_waits", 0.15, sampler=sampler)
    assert share(stacks(PROFILE), "short_waits") > 0


def test_ptrace_is_not_drawn_to_where_threads_lose_their_cpu():
    cpu = min(os.sched_getaffinity(0))
    sample("taskset", "-c", cpu, program("busy.c"), "threads", 0.15, sampler="ptrace")
    assert share(stacks("-e", "cpu_time", PROFILE), "clock_gettime") < 0.15


def test_long_transfers_are_not_cut_short_by_ptrace():
    sample("-F", 5000, program("busy.c"), "long_transfers", 0.15, sampler="ptrace")
    assert share(stacks(PROFILE), "long_transfers", "write") > 0


def test_data_is_whole_when_ptrace_ends_in_a_transfer():
    script = "seq 200000 > lines; dd if=lines bs=2M | (sleep 0.3; cmp - lines)"
    sample("-F", 10000, "-d", 0.2, "sh", "-c", script, sampler="ptrace")


@needs_perf
def test_another_event():
    summary = sample("-e", "page-faults", "-c", 50, program("busy.c"), "touch_pages")
    faults = function(report(PROFILE), "touch_pages")["self"]["page_faults"]
    assert faults == pytest.approx(1000, abs=100) and "at a period of 50" in summary


@both_samplers
def test_exits_as_the_program_did(sampler):
    sample("sh", "-c", "exit 7", sampler=sampler, status=7)
    sample(program("busy.c"), "killed", 0.05, sampler=sampler, status=-signal.SIGKILL)
    assert share(stacks(PROFILE), "killed", "work") > 0.8
    Path("broken").write_text("#!/no/such/shell\n")
    Path("broken").chmod(0o755)
    assert_refused(tally("sample", "--sampler", sampler, "./broken", status=127), "broken")


@both_samplers
def test_program_inherits_nothing_of_tallys(sampler):
    script = "ulimit -Sn; ls /proc/self/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status; env"
    limited = ["sh", "-c", 'ulimit -Sn 200; exec "$@"', "sh"]
    sampled = run(*limited, TALLY, "sample", "--sampler", sampler, "-q", "sh", "-c", script)
    assert (sampled.stdout, sampled.stderr) == (run(*limited, "sh", "-c", script).stdout, "")


@both_samplers
def test_program_outlives_the_duration(sampler):
    script = f"{program('busy.c')} work 0.3; echo finished"
    result = tally("sample", "--sampler", sampler, "-d", 0.1, "-o", PROFILE, "sh", "-c", script)
    assert result.stdout == "finished\n" and 0 < report(PROFILE)["totals"]["cpu_time"] < 0.2e9


def test_job_control_works_under_ptrace():
    script = "echo $$; kill -STOP $$; echo woken"
    command = [TALLY, "sample", "--sampler", "ptrace", "-q", "sh", "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as sampler:
        shell = int(sampler.stdout.readline())
        time.sleep(0.2)
        assert sampler.poll() is None
        while sampler.poll() is None:
            run("kill", "-CONT", shell, status=None)
        assert sampler.stdout.read() == "woken\n"


@both_samplers
def test_binary_replaced_during_the_run_keeps_its_names(sampler):
    shutil.copy(program("busy.c"), "busy")
    sample("sh", "-c", "./busy work 0.1; rm busy; cp /bin/true busy", sampler=sampler)
    assert share(stacks(PROFILE), "main", "work") > 0.7


def test_hot_code_can_be_listed_after_the_binary_is_gone():
    busy = build("sample/busy.c", "-O2", "-g")
    sample(busy, "split", 0.05)
    busy.unlink()
    assert "dec" in tally("pprof", "--disasm=two_thirds", PROFILE).stdout


@pytest.mark.parametrize(
    "arguments, words",
    [
        ([], "no program"),
        (["-F", 0, "true"], "from 1 to"),
        (["-d", "-1", "true"], "seconds"),
        (["-e", "page-falts", "true"], "page-faults"),
        (["-c", 5, "true"], "-F"),
        (["--cgroup", "x", "true"], "needs -a"),
        (["--wall", "-e", "page-faults", "true"], "--wall"),
        (["--sampler", "ptrace", "-e", "page-faults", "true"], "need perf events"),
    ],
)
def test_mistakes_are_refused(arguments, words):
    assert_refused(tally("sample", *arguments, status=125), words)
    assert not list(Path().iterdir())


def test_stress_cases():
    result = run(TESTS / "stress" / "run", "sample", "--tally", TALLY, timeout=600)
    assert result.stdout.endswith(" 0 failed\n")
