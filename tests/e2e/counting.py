"""What the tests of the engine share."""

import collections
import functools
import re
import tempfile
from pathlib import Path

from harness import PROGRAMS, TALLY, build, report, run, tally

COUNT = PROGRAMS / "count"
SMALL, LARGE = 2001, 200001  # what spin costs when known_costs.c's small and large call it
BUILT = tempfile.TemporaryDirectory()


@functools.cache
def built(name, *flags):
    """Build a program of tests/programs/count once for all tests."""
    return build(COUNT / name, "-O2", "-g", *flags, output=Path(BUILT.name, Path(name).stem))


def known_costs():
    return built("known_costs.c", "-pthread")


def count(*command, options=(), mode="count", **keywords):
    """Return the JSON report of a run, whose profile is left in p.tally."""
    tally(mode, "-q", "-o", "p.tally", *options, "--", *command, **keywords)
    return report("p.tally")


def cost(profile, name, kind="inclusive", event="instructions"):
    return sum(row[kind][event] for row in profile["functions"] if row["name"] == name)


def calls(profile, name):
    return sum(row["calls"] for row in profile["functions"] if row["name"] == name)


def rows_by(what):
    return report("--by", what, "p.tally")[{"thread": "threads", "process": "processes"}[what]]


def costs_per_instruction(*command, options=(), wrapper=(), **keywords):
    """Return {(file name, link-time address): [costs in Callgrind's order]}, and stdout."""
    plain = ["--dump-instr=yes", "--dump-line=no", "--compress-pos=no", "--compress-strings=no"]
    valgrind = [TALLY, "valgrind", "-q", "--tool=callgrind", "--callgrind-out-file=instructions"]
    result = run(*wrapper, *valgrind, *plain, *options, *command, **keywords)
    costs = collections.defaultdict(lambda: [0] * 13)
    lines = iter(Path("instructions").read_text().splitlines())
    for line in lines:
        if line.startswith("ob="):
            module = Path(line[3:]).name
        elif line.startswith("calls="):
            next(lines)
        elif line.startswith("0x"):
            address, *values = line.split()
            for event, value in enumerate(values):
                costs[module, int(address, 16)][event] += int(value)
    return dict(costs), result.stdout


def exported():
    """Return p.tally in Callgrind's format, which has every figure, without the run's details."""
    text = tally("export", "--format", "callgrind", "p.tally").stdout
    return text[text.index("\nob="):]


def counts_per_instruction():
    """Return {(file name, link-time address): instructions} of p.tally."""
    counts, modules, module, address = collections.Counter(), {}, None, 0
    lines = iter(exported().splitlines())
    for line in lines:
        if named := re.match(r"(c?)ob=(\(\d+\)) ?(.*)", line):
            name = modules.setdefault(named[2], Path(named[3]).name)
            module = module if named[1] else name
        elif re.match(r"calls=|jump=|jcnd=", line):
            place = next(lines).split()[0]
            address = moved(address, place)
        elif re.match(r"[\d+*-]", line):
            place, _, instructions = line.split()[:3]
            address = moved(address, place)
            counts[module, address] += int(instructions)
    return dict(+counts)


def moved(address, place):
    return address if place == "*" else int(place, 0) + (address if place[0] in "+-" else 0)
