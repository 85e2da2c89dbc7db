"""tally diff, across rebuilds of a program whose lines move."""

import json
from pathlib import Path

import pytest
from harness import PROGRAMS, assert_refused, build, function, report, tally

PLANTED = "    if (i % 8 == 0) sum ^= 1;\n"


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    """Profiles of the original, of a copy whose lines all moved, and of a slower one."""
    folder = tmp_path_factory.mktemp("builds")
    original = (PROGRAMS / "report" / "shop.c").read_text()
    moved = "\n" * 7 + original.replace("  long sum = 0;\n", "  long sum = 0;\n  // A remark.\n\n")
    slower = moved.replace("    sum += square", PLANTED + "    sum += square")
    for name, source in {"old": original, "moved": moved, "slower": slower}.items():
        (folder / "shop.c").write_text(source)
        program = build(folder / "shop.c", "-O0", "-g", output=folder / "shop")
        tally("count", "-q", "--repeatable", "-o", folder / name, "--", program)
    return folder


def diff(*arguments, status=0):
    return json.loads(tally("diff", "--json", *arguments, status=status).stdout)


def handmade(name, cost, header="events: Ir\n", extra=""):
    Path(name).write_text(f"{header}fl=a.c\nfn=main\n1 {cost}\n{extra}")
    return name


def test_moved_lines_are_no_change(builds):
    changes = diff(builds / "old", builds / "moved", "--max-increase", "0%")
    assert changes["functions"] == changes["lines"] == [] and changes["passed"]
    assert "No function changed" in tally("diff", builds / "old", builds / "moved").stdout


def test_a_regression_is_traced_to_its_line(builds):
    changes = diff(builds / "old", builds / "slower")
    grown = (
        report(builds / "slower")["totals"]["instructions"]
        - report(builds / "old")["totals"]["instructions"]
    )
    assert changes["totals"]["instructions"]["change"] == grown > 0
    assert changes["functions"][0] == function(changes, "work")
    assert function(changes, "main")["inclusive"]["instructions"]["change"] == grown
    (line,) = changes["lines"]
    number = (builds / "shop.c").read_text().splitlines(keepends=True).index(PLANTED) + 1
    assert (line["line"], line["old_line"], line["change"]) == (number, None, grown)
    assert PLANTED.strip() in tally("diff", builds / "old", builds / "slower").stdout


def test_the_gate(builds):
    old, new = builds / "old", builds / "slower"
    assert "FAIL" in tally("diff", old, new, "--max-increase", "2%", status=1).stdout
    assert "PASS" in tally("diff", old, new, "--max-increase", "50%").stdout
    assert "PASS" in tally("diff", new, old, "--max-increase", "0%").stdout
    tally("diff", old, new, "--max-increase", "0%", "--focus", "fib")
    gates = diff(old, new, "--max-increase=2%", "--focus=fib", "--focus=w*k", status=1)["gates"]
    assert [(gate["focus"], gate["passed"]) for gate in gates] == [("fib", True), ("w*k", False)]
    assert gates[1]["new"] == function(report(new), "work")["inclusive"]["instructions"]


@pytest.mark.parametrize(
    "cost, limit, status", [(1020, "2%", 0), (1021, "2%", 1), (1003, "0.3%", 0)]
)
def test_the_limit_itself_passes(cost, limit, status):
    tally("diff", handmade("a", 1000), handmade("b", cost), "--max-increase", limit, status=status)


def test_stripped_builds(builds):
    for name, flags in {"a": [], "b": ["-falign-functions=256"]}.items():
        program = build(builds / "shop.c", "-O1", "-s", *flags, output=name)
        tally("count", "-q", "--repeatable", "-o", f"{name}.tally", "--", program)
    total = report("a.tally")["totals"]["instructions"]
    for row in diff("a.tally", "b.tally")["functions"]:
        assert abs(row["self"]["instructions"]["change"]) < total / 1000


def test_added_and_removed_functions_in_markdown():
    old = handmade("a", 5, extra="fn=gone\n2 7\n")
    new = handmade("b", 5, extra="fn=operator|<b>\n2 9\n")
    statuses = {row["name"]: row["status"] for row in diff(old, new)["functions"]}
    assert statuses == {"gone": "removed", "operator|<b>": "added"}
    result = tally("diff", old, new, "-o", "out.md", "--max-increase", "1%", status=1)
    assert "FAIL" in result.stderr
    assert "| +9 | new | 0 | 9 | operator\\|&lt;b&gt; |" in Path("out.md").read_text()


def test_what_is_not_comparable(builds):
    def refusal(*arguments):
        return tally("diff", *arguments, status=2)

    plain = handmade("plain", 1)
    assert_refused(refusal(plain, handmade("time", 1, "events: Time\n")), "no event 'instructions'")
    caches = [
        handmade(size, 1, f"version: 1\ndesc: D1 cache: {size}\nevents: Ir\n") for size in "48"
    ]
    assert_refused(refusal(*caches), "D1 cache", "'4'", "'8'", "--force")
    tally("diff", *caches, "--force")
    tally("count", "-q", "-o", "varying", "--", builds / "shop")
    assert_refused(refusal(builds / "slower", "varying"), "repeatable")
    tally("count", "-q", "-o", "killed", "--", "sh", "-c", "kill $$", status=-15)
    assert_refused(refusal("varying", "killed"), "signal 15")
    assert_refused(refusal(plain, plain, "--focus", "absent"), "absent")
    assert_refused(refusal(plain, plain, "--max-increase", "lots"), "lots")
    assert_refused(refusal(plain), "two profiles")
