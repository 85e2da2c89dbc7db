"""Symbolizes a binary's instructions with tally and with llvm-symbolizer."""

import json
import os
import re
from collections import namedtuple

from harness import PREFIX, run

DRIVER = PREFIX / "tests/symbolize"

Frame = namedtuple("Frame", "name symbol declared file line discriminator")
Place = namedtuple("Place", "entry name frames")


def instructions(binary):
    """The addresses of a binary's instructions, without the padding between functions."""
    listing = run("objdump", "-d", "--no-show-raw-insn", binary).stdout
    found = re.findall(r"^ +([0-9a-f]+):\t(?!.*nop|xchg +%ax,%ax|int3)", listing, re.M)
    return [int(address, 16) for address in found]


def symbols(binary):
    """The sized code symbols, as (name, address, size)."""
    rows = [line.split() for line in run("nm", "-S", binary).stdout.splitlines()]
    return [(r[3], int(r[0], 16), int(r[1], 16)) for r in rows if len(r) == 4 and r[2] in "tTwW"]


def build_id(binary):
    return run("readelf", "-n", binary).stdout.split("Build ID: ")[1].split()[0]


def symbolize(binary, addresses, *arguments, warning=None):
    result = run(DRIVER, binary, *arguments, input="".join(f"{a:x}\n" for a in addresses))
    if warning is None:
        assert result.stderr == ""
    else:
        (line,) = result.stderr.splitlines()
        assert line.startswith("tally: warning: ") and warning in line
    places = {}
    for line in result.stdout.split("\n")[1:-1]:
        address, entry, name, *frames = line.split("\t")
        frames = [frame.split("\v") for frame in frames]
        places[int(address, 16)] = Place(
            int(entry, 16), name,
            [Frame(f[0], f[1], int(f[2]), f[3], int(f[4]), int(f[5])) for f in frames])
    return places


def entries(binary, *globs):
    return [int(line, 16) for line in run(DRIVER, "--entries", binary, *globs).stdout.split()]


def differences_from_llvm(binary, places):
    """The addresses whose files, lines, discriminators or inlined functions are not LLVM's."""
    output = run("llvm-symbolizer", "--output-style=JSON", "--no-demangle", f"--obj={binary}",
                 input="".join(f"{a:#x}\n" for a in places)).stdout
    differences = []
    for (address, place), line in zip(places.items(), output.splitlines(), strict=True):
        frames = json.loads(line)["Symbol"]
        if len(frames) == 1 and frames[0]["Line"] == 0:
            theirs, ours = [], [f for f in place.frames if f.line != 0]
        else:
            theirs = [(os.path.normpath(f["FileName"]), f["Line"], f["Discriminator"])
                      for f in frames]
            theirs += [(f["FunctionName"], f["StartLine"]) for f in frames[:-1]]
            ours = [(f.file, f.line, f.discriminator) for f in place.frames]
            ours += [(f.symbol, f.declared) for f in place.frames[:-1]]
        if ours != theirs:
            differences.append((hex(address), ours, theirs))
    return differences
