"""libprofiler, read back through tally and through gperftools' own pprof."""

import os
import signal
import struct
from pathlib import Path

import pytest
from harness import PREFIX, PROGRAMS, build, function, report, run
from sampling import AGAINST_LIBPROFILER, LIBRARIES, PRELOAD, plugin, program, share, stacks

FUNCTIONS = """ProfilerDisable ProfilerEnable ProfilerFlush ProfilerGetCurrentState
    ProfilerGetStackTrace ProfilerRegisterThread ProfilerStart ProfilerStartWithOptions
    ProfilerStop ProfilingIsEnabledForAllThreads""".split()
both_timers = pytest.mark.parametrize("timers", [{}, {"CPUPROFILE_PER_THREAD_TIMERS": "1"}])


def linked(mode, flags=(), **variables):
    command = program("linked.c", *AGAINST_LIBPROFILER, *flags)
    return run(command, mode, env={**os.environ, **variables})


def preloaded(*command, status=0, **variables):
    variables = {**os.environ, **PRELOAD, "CPUPROFILE": "out.prof", **variables}
    return run(*command, status=status, env=variables)


def seconds_in(name, path="out.prof"):
    return function(report(path), name)["inclusive"]["cpu_time"] / 1e9


def period_of(path):
    return struct.unpack_from("5Q", Path(path).read_bytes())[3]


@pytest.mark.parametrize("flags", [(), ("-static",)])
def test_only_the_time_between_start_and_stop_counts(flags):
    result = linked("start_and_stop", flags)
    assert "missing/folder.prof: cannot write: No such file" in result.stderr
    assert os.listdir() == ["out.prof"] and period_of("out.prof") == 10_000
    costs = stacks("out.prof")
    assert share(costs, "_start", "main", "wanted") > 0.8 and share(costs, "unwanted") == 0
    assert 8 <= sum(costs.values()) <= 12


@pytest.mark.parametrize("mode", ["filter", "closed_descriptors", "stop_in_handler", "small_stack"])
def test_hard_cases(mode):
    assert linked(mode).stdout == ""
    costs = stacks("out.prof")
    assert share(costs, "wanted") > 0.8 and share(costs, "unwanted") == 0
    assert share(costs, "[cut stack]") == 0


def test_stack_trace():
    linked("stack_trace")


@both_timers
def test_process_ends_with_its_last_thread(timers):
    linked("main_thread_leaves", **timers)
    assert share(stacks("out.prof"), "wanted") > 0.8


def test_file_grows_and_survives_exit_call():
    linked("many_stacks", CPUPROFILE_FREQUENCY="1000")
    assert Path("out.prof").stat().st_size > 65536
    assert seconds_in("branch") == pytest.approx(0.3, rel=0.2)


def test_signal_toggles_numbered_profiles():
    linked("toggled", CPUPROFILE="out.prof", CPUPROFILESIGNAL=str(int(signal.SIGUSR2)))
    assert sorted(os.listdir()) == ["out.prof.0", "out.prof.1"]
    assert share(stacks("out.prof.0", "out.prof.1"), "wanted") > 0.8


def test_rate_above_the_kernels_tick_keeps_the_time_true():
    result = preloaded(program("busy.c"), "work", 0.2, CPUPROFILE_FREQUENCY="4000")
    assert period_of("out.prof") == 250 and "Hz achieved of 4000 asked" in result.stderr
    assert seconds_in("work") == pytest.approx(0.2, rel=0.15)


def test_bad_variable_is_reported():
    result = preloaded(program("busy.c"), "work", 0, CPUPROFILE_FREQUENCY="fast")
    assert "ignoring CPUPROFILE_FREQUENCY" in result.stderr and period_of("out.prof") == 10_000


def test_real_time_counts_waiting():
    preloaded("sleep", 0.2, CPUPROFILE_REALTIME="1")
    assert report("out.prof")["totals"]["wall_time"] >= 0.18e9


@pytest.mark.parametrize(
    "timers", [{}, {"CPUPROFILE_PER_THREAD_TIMERS": "1"}, {"CPUPROFILE_TIMER_SIGNAL": "40"}]
)
def test_threads_need_no_registering(timers):
    preloaded(program("busy.c"), "threads", 0.15, **timers)
    assert seconds_in("in_thread") == pytest.approx(0.3, rel=0.3)


@both_timers
def test_fork_and_exec_each_get_a_file(timers):
    preloaded(program("busy.c"), "family", 0.08, **timers)
    busiest = {}
    for path in os.listdir():
        costs = stacks(path)
        busiest[max(costs, key=costs.get)[-1]] = path
    assert busiest.pop("before_exec") == "out.prof" and set(busiest) == {"in_child", "work"}
    assert all(path.removeprefix("out.prof_").isdigit() for path in busiest.values())


def test_name_with_process_id():
    preloaded(program("busy.c"), "work", 0.2, CPUPROFILE_USE_PID="1")
    (path,) = os.listdir()
    assert path.removeprefix("out.prof_").isdigit()


def test_killed_program_leaves_its_profile():
    preloaded(program("busy.c"), "killed", 0.1, status=-signal.SIGKILL)
    assert seconds_in("work") == pytest.approx(0.1, rel=0.25)


def test_stacks_pass_through_signal_frames():
    preloaded(program("busy.c"), "in_handler", 0.1)
    assert share(stacks("out.prof"), "_start", "main", "in_handler", "handler", "work") > 0.8


def test_libraries_loaded_at_one_address_keep_their_names():
    preloaded(program("busy.c"), "plugins", 0.08, plugin("in_first"), plugin("in_second"))
    for name in "in_first", "in_second":
        assert seconds_in(name) == pytest.approx(0.08, rel=0.3)


@both_timers
def test_loader_locks_and_exceptions(timers):
    command = [program("loader_locks.cpp"), plugin("in_first"), plugin("in_second")]
    assert preloaded(*command, CPUPROFILE_FREQUENCY="1000", **timers).stdout == "done\n"
    assert share(stacks("out.prof"), "contend") > 0.7


def test_google_pprof_reads_the_file():
    busy = program("busy.c")
    preloaded(busy, "split", 0.2)
    profile = report("out.prof")
    lines = run("google-pprof", "--text", busy, "out.prof").stdout.splitlines()
    assert lines[0] == f"Total: {profile['totals']['samples']} samples"
    (row,) = [line.split() for line in lines if line.endswith(" two_thirds")]
    assert int(row[3]) == function(profile, "two_thirds")["inclusive"]["samples"]


def test_exports_what_gperftools_does_and_needs_only_libc():
    library = LIBRARIES / "libprofiler.so"
    assert run("nm", "-Dj", "--defined-only", library).stdout.split() == FUNCTIONS
    dynamic = run("readelf", "-d", library).stdout
    assert "[libprofiler.so.0]" in dynamic and dynamic.count("(NEEDED)") == 1


def test_program_built_against_gperftools_runs_with_ours():
    binary = build("sample/linked.c", "-O2", "-lprofiler")
    run(binary, "start_and_stop", env={"LD_LIBRARY_PATH": LIBRARIES})
    assert b"# build-id" in Path("out.prof").read_bytes()


def test_pkg_config_finds_it():
    variables = {**os.environ, "PKG_CONFIG_PATH": f"{PREFIX}/lib/pkgconfig"}
    flags = run("pkg-config", "--cflags", "--libs", "tally-profiler", env=variables).stdout
    run(build("sample/linked.c", *flags.split()), "filter")
    assert b"# build-id" in Path("out.prof").read_bytes()


def test_cmake_finds_it():
    Path("CMakeLists.txt").write_text(
        f"""cmake_minimum_required(VERSION 3.16)
        project(user C)
        find_package(tally 0.1 REQUIRED)
        foreach(library profiler profiler_static)
          add_executable(${{library}} {PROGRAMS}/sample/linked.c)
          target_link_libraries(${{library}} tally::${{library}})
        endforeach()"""
    )
    run("cmake", "-G", "Ninja", "-B", "build", f"-DCMAKE_PREFIX_PATH={PREFIX}")
    run("cmake", "--build", "build")
    for name in "profiler", "profiler_static":
        run(f"build/{name}", "filter")
        assert share(stacks("out.prof"), "wanted") > 0.8
