"""A program that runs again starts with saved translations, and no figure or output changes."""

from pathlib import Path

import pytest
from counting import built, calls, count, exported, known_costs, rows_by
from harness import build, run, tally

QUERY = "with t(n) as (values(1) union all select n + 1 from t limit {}) select max(n) from t"


def script_of(*steps):
    return "; ".join(f"{built('repeated.c')} {step}" for step in steps) + "; :"


def output_of(script, *options):
    return tally("count", "-q", "--hot-after", "64", *options, "--", "sh", "-c", script).stdout


def libraries_that_answer(*values):
    for value in values:
        Path("answer.c").write_text(f"int answer(void) {{ return {value}; }}\n")
        build("answer.c", "-O2", "-shared", "-fPIC", output=f"lib{value}.so")


def test_the_third_run_has_saved_code_and_no_run_sees_another_personality():
    runs = [line.split() for line in output_of(script_of(*["describe"] * 4)).splitlines()]
    native = run(built("repeated.c"), "describe").stdout.split()
    assert [has_saved_code for has_saved_code, _, _ in runs] == list("0011")
    assert {personality for _, personality, _ in runs} == {native[1]}
    assert len({address for _, _, address in runs[1:]}) == 1


def test_it_can_be_switched_off():
    output = output_of(script_of(*["describe"] * 4), "--reuse-code", "no")
    runs = [line.split() for line in output.splitlines()]
    assert [has_saved_code for has_saved_code, _, _ in runs] == list("0000")
    assert len({address for _, _, address in runs}) == 4


@pytest.mark.parametrize(
    "mode",
    ["count", "count --hot-after 2 --stacks", "sim --hot-after 2", "count --toggle-collect small"],
)
def test_whole_profiles_are_the_same(mode):
    steps = ["both", "recurse", "longjmp both", "coroutine branch", "both recurse", "longjmp"]
    commands = [[known_costs(), *step.split()] for step in steps]
    commands += [["sqlite3", ":memory:", QUERY.format(rows)] for rows in (1, 9, 300, 20)]
    words = [built("repeated.c"), "each", *(word for each in commands for word in [*each, ";"])]
    results = []
    for reuse in ("no", "yes"):
        options = [*mode.split(), "-q", "-o", "p.tally", "--repeatable", "--reuse-code", reuse]
        output = tally(*options, "--", *words).stdout
        totals = sorted(row["self"]["instructions"] for row in rows_by("process"))
        results.append((output, exported(), totals))
    assert results[0] == results[1]


@pytest.mark.parametrize(
    "steps",
    [
        ["load ./lib1.so"] * 3 + ["load ./lib2.so", "load ./lib1.so", "plain", "load ./lib2.so"],
        [f"generate {value}" for value in range(5)],
        ["patch 1", "patch 2", "plain", "patch 3", "plain"],
        ["plain", "plain", "patch 3", "plain"],
        ["poke 1", "poke 2", "plain", "plain"],
    ],
    ids=lambda steps: steps[0],
)
def test_other_code_at_the_same_address_is_what_runs(steps):
    libraries_that_answer(1, 2)
    script = script_of(*steps)
    assert output_of(script) == run("sh", "-c", script).stdout


def test_a_library_that_this_run_has_not_loaded_cannot_be_called():
    libraries_that_answer(1)
    program = built("repeated.c")
    script = f"for run in 1 2; do at=$({program} locate ./lib1.so); done; {program} jump $at"
    assert output_of(script + "; echo $?") == "139\n"


def test_a_rebuilt_library_is_translated_again():
    libraries_that_answer(1, 2)
    again = script_of(*["load ./libnow.so"] * 3)
    script = f"cp lib1.so libnow.so; {again}; cp lib2.so libnow.so; {again}"
    assert output_of(script).split() == list("111222")


def test_runs_at_once_and_with_other_limits_are_all_counted():
    script = "for limit in 8000 8000 8000 400000 8000 400000; do ulimit -S -s $limit; "
    script += f"for run in 1 2 3; do {built('repeated.c')} plain & done; wait; done"
    profile = count("sh", "-c", script)
    assert calls(profile, "patchable") == 18 * 10000
    commands = [row["name"] for row in rows_by("process")]
    assert sum(" plain" in command and "sh" not in command.split() for command in commands) == 18
