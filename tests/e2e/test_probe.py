import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

from counter_tools import flat, needs_perf_events, without_perf_events
from harness import (
    PREFIX,
    PROGRAMS,
    TALLY,
    TESTS,
    assert_refused,
    build,
    function,
    report,
    run,
    tally,
)


def probe(*arguments, **options):
    result = tally("probe", "-o", "out.tally", *arguments, **options)
    return result, report("out.tally")


def calls_of(profile):
    return {row["name"]: row["calls"] for row in profile["functions"]}


def assert_consistent(profile):
    total = profile["totals"]["wall_time"]
    assert sum(row["self"]["wall_time"] for row in profile["functions"]) == total
    for row in profile["functions"]:
        assert row["self"]["wall_time"] <= row["inclusive"]["wall_time"] <= total, row


@pytest.mark.parametrize("flags", ["-O0", "-O2 -fcf-protection -no-pie"])
def test_times_agree_with_the_programs_own(flags):
    result, profile = probe("-f", "work_*", build("counters/timed.c", *flags.split()))
    assert len(result.stdout.splitlines()) == 4
    for name, calls, nanoseconds in map(str.split, result.stdout.splitlines()):
        row = function(profile, name)
        assert row["calls"] == int(calls)
        assert row["inclusive"]["wall_time"] == pytest.approx(int(nanoseconds), rel=0.05)
    uneven = function(profile, "work_uneven")["durations"]
    assert 1e5 <= uneven["median"] < 1.98e7 <= uneven["p99"] <= uneven["maximum"]
    assert uneven["maximum"] >= 6e7
    assert re.search(r"A probe costs about [1-9]\d* ns a call", flat(result.stderr))
    assert_consistent(profile)


def build_entries(*flags, **options):
    return build("counters/entries.c", PROGRAMS / "counters/entries.S", *flags, **options)


@pytest.fixture(scope="module")
def entries(tmp_path_factory):
    output = tmp_path_factory.mktemp("probe") / "entries"
    return build_entries(output=output)


@needs_perf_events
def test_events_per_function():
    program = build("counters/timed.c", "-O2")
    _, profile = probe("-e", "faults,task-clock", "-f", "work_*", "-f", "touch_pages*", program)
    faulting = function(profile, "work_faulting")
    assert faulting["inclusive"]["page_faults"] == pytest.approx(3000, abs=3)
    assert faulting["self"]["page_faults"] <= 2
    asleep = function(profile, "work_asleep")["inclusive"]
    assert 0 < asleep["cpu_time"] < asleep["wall_time"] / 10


def test_refused_events_leave_the_times(entries):
    command = [TALLY, "probe", "-q", "-e", "faults", "-f", "main", entries]
    assert "Cannot count faults" in run(*without_perf_events(), *command).stderr
    assert list(report("entries.probe.tally")["totals"]) == ["wall_time"]


def test_hard_entries_are_patched_or_named(entries):
    result, profile = probe("-f", "fine_*", "-f", "unsafe_*", entries)
    assert result.stdout == run(entries).stdout
    calls = calls_of(profile)
    assert calls.pop("fine_padded") == 30 and list(calls.values()) == [10] * 10
    assert "shorter than a jump, with no padding nearby: unsafe_short." in flat(result.stderr)
    assert "other code jumps into its first bytes: unsafe_entered." in flat(result.stderr)


@pytest.mark.parametrize(
    "compiler, flags",
    [("g++", "-O0"), ("g++", "-O2 -static-libgcc -static-libstdc++"), ("clang++", "-O2")],
)
def test_unwinding_sees_the_stack_as_it_was(compiler, flags):
    program = build("counters/unwinding.cc", "-rdynamic", *flags.split(), compiler=compiler)
    result, profile = probe("-f", "odd_*", program)
    assert result.stdout == run(program).stdout
    calls = calls_of(profile)
    assert (calls.pop("odd_through"), calls.pop("odd_cleaning")) == (5, 3)
    assert list(calls.values()) == [1] * 6
    assert profile["totals"]["wall_time"] < 3e8, "a call that was left went on being timed"
    assert "1 of odd_exit, 1 of odd_jump, 3 of odd_through, 1 of odd_throw" in flat(result.stderr)


def test_exceptions_with_libunwind_in_place_of_libgcc():
    program = build("counters/unwinding.cc", "-O2")
    environment = {**os.environ, "LD_PRELOAD": "libunwind.so.8"}
    # Even natively, libunwind 1.8 crashes when glibc ends a thread with libgcc's unwinder.
    result, profile = probe("-f", "odd_*", program, "without-thread", env=environment)
    assert "cleanup\ncaught 5\n" in result.stdout and "cannot be preloaded" not in result.stderr
    assert calls_of(profile)["odd_through"] == 4


def directives(source, name):
    lines = re.findall(rf"^// {name}: (.+)$", source.read_text(), re.MULTILINE)
    return [shlex.split(line) for line in lines]


# The others show the one variable, are static, or have a function that is refused.
UNPROBED_CASES = {"environment", "count_loops", "count_rep", "link_static", "live_flags"}
CASES = sorted(path for path in TESTS.glob("stress/cases/*") if path.stem not in UNPROBED_CASES)


@pytest.mark.parametrize("source", CASES, ids=lambda path: path.stem)
def test_stress_case_with_every_function_probed(source):
    for kind, output in (("library", f"lib{source.stem}.so"), ("build", source.stem)):
        for compiler, *flags in directives(source, kind):
            build(source, *flags, compiler=compiler, output=output)
    native = run(f"./{source.stem}", status=None)
    result, profile = probe("-q", "-f", "*", f"./{source.stem}", status=native.returncode)
    assert result.stdout == native.stdout
    for name, calls in directives(source, "calls"):
        rows = [row for row in profile["functions"] if row["name"] == name]
        assert sum(row["calls"] for row in rows) == int(calls)
    assert_consistent(profile)


def test_library_functions_in_a_stripped_program():
    script = "for i = 1, 1000 do x = math.sin(i) .. string.rep('a', i) end"
    _, profile = probe("-f", "sin", "-f", "luaL_check*", "-x", "*integer", "lua5.4", "-e", script)
    (sine,) = [row for row in profile["functions"] if row["module"].startswith("libm")]
    assert "sin" in sine["name"] and sine["calls"] == calls_of(profile)["luaL_checknumber"] == 1000
    assert "luaL_checkinteger" not in calls_of(profile)


def test_calls_agree_with_count():
    command = ["sqlite3", ":memory:", "create table t(a); insert into t values (1)"]
    probed = calls_of(probe("-f", "sqlite3*", *command)[1])
    tally("count", *command)
    counted = calls_of(report("sqlite3.count.tally"))
    assert len(probed) > 200 and probed == {name: counted.get(name) for name in probed}


def test_modules_limit_the_search(entries):
    result, profile = probe("-q", "-m", "libc.so*", "-f", "printf", "-f", "main", entries)
    assert calls_of(profile) == {"printf": 40}
    assert_refused(result, "No function matches 'main'")


def test_a_pattern_that_matches_nothing():
    result = tally("probe", "-q", "-f", "no_such*", "sh", "-c", "echo result; exit 3", status=3)
    assert result.stdout == "result\n"
    assert_refused(result, "No function matches 'no_such*'")
    assert_refused(tally("probe", "true", status=125), "-f GLOB")


def test_a_static_program_runs_unprobed():
    program = build_entries("-static")
    result = tally("probe", "-q", "-f", "main", program)
    assert result.stdout == run(program).stdout
    assert_refused(result, "Nothing was probed", "static", "tally count")


def test_the_program_sees_one_variable_and_no_descriptor():
    look = ["sh", "-c", "env; ls /proc/self/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status"]
    lines = tally("probe", "-q", "-f", "malloc", *look).stdout.splitlines()
    assert [line for line in lines if "LD_PRELOAD" not in line] == run(*look).stdout.splitlines()


def test_a_program_with_address_sanitizer():
    program = build_entries("-fsanitize=address")
    assert calls_of(probe("-f", "fine_padded", program)[1]) == {"fine_padded": 30}


def test_an_installation_with_a_space_in_its_path(entries):
    for part in ("bin/tally", "lib/tally/libtally-probe.so"):
        os.makedirs(Path("my tools", part).parent)
        shutil.copy(PREFIX / part, Path("my tools", part))
    run("my tools/bin/tally", "probe", "-f", "fine_padded", "env", "-i", entries)
    assert calls_of(report("env.probe.tally")) == {"fine_padded": 30}


def test_profiles_merge_and_compare(entries):
    probe("-f", "fine_padded", entries)
    tally("merge", "out.tally", "out.tally", "-o", "twice.tally")
    once, twice = (function(report(name), "fine_padded") for name in ("out.tally", "twice.tally"))
    assert twice["calls"] == 60 and twice["durations"] == once["durations"]
    tally("probe", "-f", "fine_padded", "-f", "main", entries)
    result = tally("diff", "out.tally", "entries.probe.tally", "--max-increase", "1%", status=None)
    assert result.returncode in (0, 1) and "main" in result.stdout


def test_callers_are_shown_whether_or_not_they_are_probed():
    program = build("counters/callers.c", "-O2", "-g")
    lines = (PROGRAMS / "counters/callers.c").read_text().splitlines()
    marks = {line.split("// ")[-1]: number for number, line in enumerate(lines, 1)}
    result, profile = probe("-f", "leaf", "-f", "outer", "-f", "compare", program)
    assert calls_of(profile) == {"leaf": 16, "outer": 1, "compare": 1}

    def sites(profile, callee="leaf"):
        return [row for row in profile["call_sites"] if row["callee"] == callee]

    assert {(row["caller"], row["line"]): row["calls"] for row in sites(profile)} == {
        ("slow", marks["SLOW"]): 3,
        ("often", marks["OFTEN"]): 12,
        ("outer", marks["JUMPS"]): 1,
    }
    times = {row["caller"]: row["inclusive"]["wall_time"] for row in sites(profile)}
    assert times["slow"] >= 3e7
    assert sum(times.values()) == function(profile, "leaf")["inclusive"]["wall_time"]
    assert re.search(r"sort|^libc", sites(profile, "compare")[0]["caller"])
    for text in result.stderr, tally("report", "out.tally", "--callers").stdout:
        assert re.search(rf" 3 +leaf +slow +callers.c:{marks['SLOW']}", text)
    tally("merge", "-o", "twice.tally", "out.tally", "out.tally")
    assert sum(row["calls"] for row in sites(report("twice.tally"))) == 32
