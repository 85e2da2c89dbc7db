"""Folded stacks, as the many tools that write them do."""

from pathlib import Path

import pytest
from harness import assert_refused, function, report, tally
from sampling import stacks


def saved(text, name="in"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def folded(*files):
    return tally("export", "--format", "folded", *files).stdout


@pytest.mark.parametrize("text, expected", [
    ("main;a 1e+06\nmain;b 2.0E1\n", {("main", "a"): 1_000_000, ("main", "b"): 20}),
    (" 7\nmain;b 20\n3\n", {("[unknown]",): 10, ("main", "b"): 20}),
    ("#comment\n# total 9\n#1 worker;a\t 4 \n", {("#1 worker", "a"): 4}),
    ("main;step 1 50\nmain 3\n", {("main", "step 1"): 50, ("main",): 3}),
    ("main;step 1; 50\nmain;step 2; 3\n", {("main", "step 1", ""): 50, ("main", "step 2", ""): 3}),
    ("python 12 run: x;f (a.py:3) 5\n", {("python 12 run: x", "f (a.py:3)"): 5}),
    ("a 9007199254740993\n", {("a",): 9007199254740993}),
])
def test_forms_of_lines(text, expected):
    assert stacks(saved(text)) == expected


def test_fractions_are_kept():
    text = "main;a 0.25\nmain;b 0.000125\nmain;c 2\n"
    profile = report(saved(text))
    assert profile["totals"] == {"microsamples": 2_250_125, "samples": 2}
    assert function(profile, "b")["self"]["microsamples"] == 125
    assert "millionths" in profile["notes"][0]
    assert folded("in") == text


@pytest.mark.parametrize("old, new, status", [
    (0.1, 0.4, 1), (0.001, 0.0011, 1), (0.4, 0.1, 0), (1, 1.03, 1), (1, 1.01, 0), (0.9, 1, 1)])
def test_a_gate_sees_fractions(old, new, status):
    files = [saved(f"main;f {count}\n", name) for name, count in [("old", old), ("new", new)]]
    for focus in [], ["--focus", "f"]:
        tally("diff", *files, "--max-increase", "2%", *focus, status=status)


def test_whole_counts_and_fractions_add_up():
    whole, part = saved("main;f 2\n", "whole"), saved("main;f 0.25\n", "part")
    assert folded(whole, whole, part, whole) == folded(part, whole, whole, whole) == "main;f 6.25\n"


@pytest.mark.parametrize("text, words", [
    ("main;a 10 20\nmain;b 30 5\n", ["in:1", "two counts", "tally diff"]),
    ("main;a 1,5\n", ["in:1", "'1,5' is ambiguous"]),
    ("main;a 1\nmain;b 1,500\n", ["in:2", "ambiguous"]),
    ("main;a 1\nmain;b -3\n", ["in:2", "negative"]),
    ("main;a 1\nmain;b nan\n", ["in:2", "a count"]),
    ("main;a 1\nmain;c\n", ["in:2", "a count"]),
    ("Stack Count\nmain;a 1\n", ["in:1", "a count"]),
    ("main;a 1e30\n", ["in:1", "too large"]),
    ("main;a 1e-9\n", ["in:1", "smaller unit"]),
    ("main;a 1\rmain;b 2\r", ["in:1", "LF or CRLF"]),
    ("main;a 5\n".encode("utf-16"), ["UTF-16"]),
])
def test_refusals_name_the_line_and_the_cause(text, words):
    assert_refused(tally("report", saved(text), status=2), *words)


def test_lines_are_sorted_and_overloads_share_one():
    saved("b 1\na;c 2\na.x 3\na 4\n_Z1fi 5\n_Z1fd 6\n")
    assert folded("in") == "a 4\na.x 3\na;c 2\nb 1\nf 11\n"
