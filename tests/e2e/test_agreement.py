"""Text, JSON and the page give the same figures, for made-up profiles through pairs of filters."""

import itertools
import json
import random
import re
from collections import Counter
from pathlib import Path

import pytest
from harness import build, report, tally

FILTERS = [["--focus", "f2"], ["--ignore", "f4"], ["--own-code"], ["--inlines"], ["--thread", "1"]]
FIRST_SYSTEM = 5


def made_up_run(seed):
    """Write a Callgrind file of random calls in two threads. Return each function's self cost."""
    chance, lines, self_costs = random.Random(seed), ["events: Ir", "pid: 1"], Counter()

    def names(number, depth, prefix=""):
        is_system = number >= FIRST_SYSTEM
        return [
            f"{prefix}ob={'/usr/lib/libx.so' if is_system else '/app/app'}",
            f"{'cfi' if prefix else 'fl'}={'x.c' if is_system else f'/app/{number % 2}.c'}",
            f"{prefix}fn=f{number}" + ("'2" if depth else ""),
        ]

    def call(number, above):
        cost = chance.randrange(1, 10 ** chance.randrange(1, 12))
        self_costs[f"f{number}"] += cost
        own = [*names(number, number in above), f"{10 * number + 1} {cost}"]
        for site in range(2, 5 if len(above) < 3 else 0):
            callee = site if not above else chance.randrange(1, 8)
            inclusive = call(callee, [*above, number])
            own += names(callee, callee in [*above, number], "c")
            own += [f"calls=1 {10 * callee + 1}", f"{10 * number + site} {inclusive}"]
            cost += inclusive
        lines.extend(own)
        return cost

    for thread in (1, 2):
        lines.append(f"thread: {thread}")
        call(0, [])
    lines.append(f"totals: {self_costs.total()}")
    Path("run").write_text("\n".join(["creator: callgrind-3.19.0", *lines, ""]))
    return self_costs


def column_of_text(*arguments):
    table = tally("report", "-n", "0", "--width", "300", *arguments).stdout.split("\n\n")[1]
    cells = [line.split()[0] for line in table.splitlines()]
    return sorted(int(cell.replace(",", "")) for cell in cells if cell[0].isdigit() and cell != "0")


def data_of_page(*arguments):
    page = tally("report", "--format", "html", *arguments).stdout
    (profile,) = json.loads(re.search(r'id="data"[^>]*>(.*?)</script>', page, re.S)[1])["profiles"]
    return profile


@pytest.mark.parametrize("seed", range(3))
def test_views_agree_and_add_up(seed):
    self_costs = made_up_run(seed)
    functions = report("run")["functions"]
    assert {row["name"]: row["self"]["instructions"] for row in functions} == self_costs
    groupings = itertools.cycle(["line", "file", "module", "thread", "process", "function"])
    for one, other in itertools.combinations([[], *FILTERS], 2):
        arguments, by = ["run", *one, *other], next(groupings)
        whole, page = report(*arguments, "--by", by), data_of_page(*arguments)
        total = whole["totals"]["instructions"]
        rows = whole[by + ("es" if by == "process" else "s")]
        costs = sorted(row["self"]["instructions"] for row in rows if row["self"]["instructions"])
        assert sum(costs) == total and column_of_text(*arguments, "--by", by) == costs

        shown = page["functions"]
        assert {
            (name, self, inclusive)
            for name, self, inclusive in zip(shown["name"], *shown["self"], *shown["inclusive"])
            if inclusive
        } == {
            (row["name"], row["self"]["instructions"], row["inclusive"]["instructions"])
            for row in whole["functions"]
            if row["inclusive"]["instructions"]
        }
        for table, column in [("places", "self"), ("stacks", "self"), ("threads", "cost")]:
            assert sum(page[table][column][0]) == total, table
        (event,) = page["events"]
        assert (event["total"], event["kind"]) == (total, whole["events"][0]["kind"])
        assert [(shown["name"][row["fn"]], row["cost"]) for row in event["findings"]] == [
            (row["function"], row["cost"]) for row in whole["findings"]
        ]


def test_a_lines_inclusive_cost_is_the_same_with_stacks():
    program = build("report/browsed.c", "-O1", "-g")

    def own_lines(*mode):
        tally(*mode, "-q", "--repeatable", "-o", "p.tally", program)
        return {row["line"]: (row["self"]["instructions"], row["inclusive"]["instructions"])
                for row in report("--by", "line", "--file", "browsed.c", "p.tally")["lines"]}

    with_stacks = own_lines("count", "--stacks")
    assert with_stacks == own_lines("count")
    assert with_stacks[8][0] == with_stacks[8][1] > 0
