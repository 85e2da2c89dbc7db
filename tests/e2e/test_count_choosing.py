"""Counting only part of a run, and counts that repeat."""

import sys
from pathlib import Path

import pytest
from counting import LARGE, SMALL, calls, cost, count, known_costs
from harness import TESTS, build, tally


@pytest.mark.parametrize("mode", ["count", "sim"])
@pytest.mark.parametrize(
    "options, steps, spun",
    [
        ("--toggle-collect both", "small both large", SMALL + LARGE),
        ("--toggle-collect bot? --toggle-collect small", "both large small", 2 * SMALL + LARGE),
        ("--toggle-collect recurse", "large recurse small", LARGE),
        ("--toggle-collect abandoned", "longjmp large", SMALL),
        ("--toggle-collect in_coroutine", "coroutine", 2 * SMALL),
        ("--toggle-collect in_thread", "small thread", LARGE),
        ("--paused", "large start small stop large", SMALL),
        ("--paused", "large toggle small toggle large", SMALL),
        ("--paused", "large cg-start small cg-stop large", SMALL),
        ("--paused", "small start-busy-thread", LARGE),
        ("", "small toggle large toggle small", 2 * SMALL),
        ("", "large thread zero small", SMALL),
        ("", "large zero small dump large zero small", 2 * SMALL),
    ],
)
def test_only_the_chosen_part_is_counted(mode, options, steps, spun):
    profile = count(known_costs(), *steps.split(), mode=mode, options=options.split())
    assert cost(profile, "spin") == spun
    total = profile["totals"]["instructions"]
    assert all(row["inclusive"]["instructions"] <= total for row in profile["functions"])


@pytest.mark.parametrize("mode", ["count", "sim"])
def test_a_toggled_function_is_the_whole_profile(mode):
    options = ["--toggle-collect", "both"]
    profile = count(known_costs(), "both", "large", "both", mode=mode, options=options)
    for event, total in profile["totals"].items():
        assert {cost(profile, name, event=event) for name in ["both", "step", "main"]} == {total}
    assert calls(profile, "both") == calls(profile, "large") == 2


def test_a_pattern_that_matches_nothing_is_reported():
    assert "'bth'" in tally("count", "-q", "--toggle-collect", "bth", known_costs()).stderr


@pytest.mark.parametrize(
    "command",
    [
        ["xz", "-T1", "-3", "-c", TESTS / "stress" / "run"],
        ["bzip2", "-c", TESTS / "stress" / "run"],
        ["sqlite3", ":memory:", "select hex(randomblob(abs(random()) % 1000))"],
    ],
)
def test_repeatable_totals(command):
    runs = [count(*command, mode="sim", options=["--repeatable"])["totals"] for _ in range(3)]
    assert runs[0] == runs[1] == runs[2]


def test_reading_the_clock_costs_the_same_each_time():
    Path("clock.c").write_text(
        "#include <time.h>\nint main(void) {\n  struct timespec now;\n"
        "  for (int i = 0; i < 100000; i++) if (clock_gettime(CLOCK_REALTIME, &now)) return 1;\n}\n"
    )
    program = build("clock.c")
    first, second = (count(program, options=["--repeatable"]) for _ in range(2))
    assert first["totals"] == second["totals"]
    assert all(row["module"] != "[vdso]" for row in first["functions"])


def test_what_a_repeatable_program_sees():
    look = (
        "import os; print(os.cpu_count(), len(os.sched_getaffinity(0)), os.urandom(8), hash('a'),"
        "id(os), open('/dev/urandom', 'rb').read(8), 'x86-64-v3' in open('/proc/cpuinfo').read())"
    )
    first, second = (
        tally("count", "-q", "--repeatable", sys.executable, "-IS", "-c", look).stdout
        for _ in range(2)
    )
    assert first == second and first.startswith("1 1 ") and first.endswith("True\n")
    assert "cpu MHz" in tally("count", "-q", "--repeatable", "cat", "/proc/cpuinfo").stdout
    levels = tally("count", "-q", "--repeatable", "/lib64/ld-linux-x86-64.so.2", "--help").stdout
    assert "x86-64-v3 (supported" in levels and "x86-64-v4 (supported" not in levels


def test_a_planted_regression_is_traced_to_its_line():
    source = (
        "volatile int sink;\nint main(void) {\n  for (int i = 0; i < 1000000; i++) sink++;\n"
        "  for (int i = 0; i < %d; i++) sink--;\n}\n"
    )
    for name, rounds in [("old", 10), ("new", 10500)]:
        Path("planted.c").write_text(source % rounds)
        tally("count", "-q", "--repeatable", "-o", f"{name}.tally", build("planted.c", "-O1", "-g"))
    tally("diff", "old.tally", "new.tally", "--max-increase", "2%")
    gate = tally("diff", "old.tally", "new.tally", "--max-increase", "0.5%", status=1)
    assert "planted.c:4" in gate.stdout
