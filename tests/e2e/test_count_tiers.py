"""The second tier, forced on at once, changes no figure of the first."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from counting import COUNT, count, exported, known_costs
from harness import TALLY, TESTS, assert_refused, run, tally

CASES = sorted([*(TESTS / "stress" / "cases").iterdir(), *(COUNT / "cases").glob("*.c")])
# What these run depends on the schedule, the clock or a process id. mkdtemp draws on the clock.
VARYING = re.compile(
    r"pthread|<thread>|setitimer|timer_create|alarm\(|clock_gettime|mkdtemp|fork\(|spawn"
)
STEADY = [case for case in CASES if not VARYING.search(case.read_text())]


def built_case(case):
    for kind, product in [("library", f"lib{case.stem}.so"), ("build", case.stem)]:
        for line in re.findall(rf"^// {kind}: (.+)$", case.read_text(), re.MULTILINE):
            command = line.replace(" ", f" {case} ", 1)
            subprocess.run(f"{command} -o {product}", shell=True, check=True)
    return f"./{case.stem}"


def whole_profile(*command, mode, options):
    """Each instruction's costs, each branch and each call, with the stacks if there are any."""
    tally(mode, "-q", "-o", "p.tally", "--repeatable", *options, "--", *command, status=None)
    stacks = tally("export", "-f", "folded", "p.tally").stdout if "--stacks" in options else ""
    return exported(), sorted(stacks.splitlines())


def assert_tiers_agree(*command, modes):
    for mode, *options in map(str.split, modes):
        first, second = (
            whole_profile(*command, mode=mode, options=[*options, "--hot-after", runs])
            for runs in "02"
        )
        assert second == first


@pytest.mark.parametrize("case", STEADY, ids=lambda case: case.stem)
def test_whole_profiles_are_the_same_in_both_tiers(case):
    assert_tiers_agree(built_case(case), modes=["count"])


def test_real_programs_are_the_same_in_both_tiers():
    query = "with t(n) as (values(1) union all select n + 1 from t limit 300) select max(n) from t"
    modes = ["count", "count --stacks", "sim", "sim --stacks"]
    assert_tiers_agree("sqlite3", ":memory:", query, modes=modes)
    steps = "both recurse longjmp coroutine branch both".split()
    assert_tiers_agree(known_costs(), *steps, modes=[*modes, "sim --toggle-collect small"])


def test_the_other_cases_pass_in_the_second_tier():
    Path("hot").write_text(
        f'#!/bin/sh\n[ "$1" = count ] && shift && set -- count --hot-after 1 "$@"\n'
        f'exec {TALLY} "$@"\n'
    )
    os.chmod("hot", 0o755)
    others = [case for case in CASES if case not in STEADY]
    run(sys.executable, TESTS / "stress" / "run", "count", "--tally", "./hot", *others, timeout=600)


def test_the_threshold_is_a_power_of_two():
    assert count("true", options=["--hot-after", "32768"])["totals"]["instructions"] > 0
    assert_refused(tally("count", "--hot-after", "3", "true", status=125), "power of two")
