"""The bottom-up tree, quickfix rows, narrow listings, and the user's lines behind library code."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest
from harness import PROGRAMS, assert_refused, build, report, run, tally

FOLDED = "main;a;leaf 50\nmain;b;leaf 30\nmain;b 15\nmain;a;a;b;leaf 5\n"


@pytest.fixture(scope="module")
def counted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library_user")
    for rounds in (20, 40):
        program = build("report/library_user.cc", "-O2", "-g", f"-DROUNDS={rounds}",
                        output=folder / str(rounds))
        tally("count", "-o", folder / f"{rounds}.tally", "--", program)
    return folder


def test_bottom_up_divides_self_costs_among_callers():
    Path("in").write_text(FOLDED)
    paths = []
    for row in (rows := report("--tree", "--bottom-up", "in")["bottom_up"]):
        paths.append((() if row["parent"] is None else paths[row["parent"]]) + (row["function"],))
    expected = Counter()
    for line in FOLDED.replace("a;a", "a").splitlines():
        frames = tuple(reversed(line.split()[0].split(";")))
        for depth in range(len(frames)):
            expected[frames[:depth + 1]] += int(line.split()[1])
    assert dict(zip(paths, (row["cost"] for row in rows))) == expected
    text = tally("report", "--bottom-up", "--function", "leaf", "in").stdout
    assert re.findall(r"(\d+) +[\d.]+% +\S+%  (.*)", text) == [
        ("85", "leaf"), ("50", "├ a"), ("50", "│ └ main"), ("35", "└ b"), ("30", "  ├ main"),
        ("5", "  └ a"), ("5", "    └ main")]


def test_bottom_up_from_arcs_is_labelled(counted):
    profile = report("--bottom-up", counted / "20.tally")
    roots = [row["cost"] for row in profile["bottom_up"] if row["parent"] is None]
    assert sum(roots) == profile["totals"]["instructions"]
    assert "estimated" in tally("report", "--bottom-up", counted / "20.tally").stdout


def test_quickfix_rows_are_the_top_lines(counted):
    options = ["--own-code", counted / "20.tally"]
    text = tally("report", "--format", "quickfix", "-n", 2, *options).stdout
    rows = [re.fullmatch(r"(.+?):(\d+): .*\(([\d,]+)\) in .+", row) for row in text.splitlines()]
    assert [(row[1], int(row[2]), int(row[3].replace(",", ""))) for row in rows] == [
        (line["file"], line["line"], line["self"]["instructions"])
        for line in report("--by", "line", *options)["lines"][:2]]
    for view, line in [(["--by", "function"], 7), (["--findings"], 8)]:
        text = tally("report", "--format", "quickfix", *view, *options).stdout
        assert re.search(rf"library_user.cc:{line}: .* in shuffle", text)
    Path("in").write_text(FOLDED)
    assert_refused(tally("report", "--format", "quickfix", "in", status=2), "-g")
    assert_refused(tally("report", "--format", "quickfix", "--tree", "in", status=2), "quickfix")


def test_source_is_whole_at_80_columns(counted):
    options = ["--source", "--width", 80, "--file", "library_user.cc", counted / "20.tally"]
    lines = tally("report", *options).stdout.splitlines()
    (start,) = [line.index("#include") for line in lines if "<thread>" in line]
    assert start <= 28 and max(map(len, lines)) <= 80
    shown = "".join(line[start:] for line in lines).replace("↪", "")
    source = (PROGRAMS / "report/library_user.cc").read_text()
    assert "".join(source.split()) in "".join(shown.split())


def test_a_diff_in_headers_leads_with_the_calling_line(counted):
    pair = [counted / "20.tally", counted / "40.tally"]
    changes = json.loads(tally("diff", "--json", *pair).stdout)
    assert changes["lines"][0]["file"].startswith("/usr/include")
    assert changes["own_lines"][0]["line"] == 8
    total = changes["totals"]["instructions"]["change"]
    assert changes["own_lines"][0]["change"] == pytest.approx(total, rel=0.01)
    for options in ([], ["--markdown"]):
        assert re.search(r"\w+\.\w+:\d+", tally("diff", *options, *pair).stdout)[0].endswith("cc:8")


def test_own_code_of_a_callgrind_file_is_as_in_tallys(counted):
    run("valgrind", "--tool=callgrind", "--callgrind-out-file=out", counted / "20")

    def shares(path):
        profile = report("--own-code", path)
        costs = {row["name"]: row["self"]["instructions"] for row in profile["functions"]}
        return [costs[name] / profile["totals"]["instructions"]
                for name in ("shuffle", "[outside own code]")]

    assert shares("out") == pytest.approx(shares(counted / "20.tally"), abs=0.02)
    files = {row["file"] for row in report("--own-code", "--by", "line", "out")["lines"]
             if row["self"]["instructions"]}
    assert files == {None, str(PROGRAMS / "report/library_user.cc")}
