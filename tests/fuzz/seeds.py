"""Writes the fuzzer's first inputs, with the built tally: seeds.py FOLDER.

FOLDER/seeds gets an input for each reader. FOLDER/program is the binary that they describe."""

import os
import re
import shutil
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "e2e"))

from harness import PROGRAMS, TESTS, run, tally  # noqa: E402
from sampling import PERF_SCRIPT, PRELOAD  # noqa: E402

SEEDS = Path("seeds")


def stored_files():
    for path in sorted((TESTS / "data").rglob("*")):
        if path.is_file() and path.stat().st_size < 32768 and path.suffix not in (".c", ".gcov"):
            shutil.copy(path, SEEDS / "-".join(path.parts[-2:]))
        if path.suffix == ".gcno":
            pair = path.read_bytes() + b"\ngcov data\n" + path.with_suffix(".gcda").read_bytes()
            (SEEDS / f"{path.parent.name}-pair").write_bytes(pair)


def binaries():
    small = "-O2 -shared -nostdlib -fPIC -Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=16"
    for number, compiler in enumerate(
            ["g++ -g", "g++ -gdwarf-4", "g++ -g -gz", "clang++ -g", "g++ -s"]):
        run(*compiler.split(), *small.split(), "small.cc", "-o", SEEDS / f"binary-{number}")
    for number, symbol in enumerate(["_ZZNKSt6vectorIiSaIiEE4sizeEvENKUlvE_clEv.part.0",
                                     "_RNvXNtCs1_4core3fmtINtB2_3VecjENtB2_4Drop4drop"]):
        (SEEDS / f"symbol-{number}").write_text(symbol)


def recordings():
    run("g++", "-O1", "-g", "-static", "-nostartfiles", "-DBARE", "small.cc", "-o", "bare")
    tally("count", "-o", "count.tally", "--", "./bare")
    tally("c++", "-ql", "small.cc", "-o", "lines")
    run("./lines")
    shutil.copy("lines.cnt", SEEDS)
    run("g++", "-pg", "small.cc", "-o", "program")
    run("./program")
    shutil.copy("gmon.out", SEEDS)
    tally("sample", "-o", "sample.tally", "--", "./lines")
    run("./program", env={**PRELOAD, "CPUPROFILE": f"{SEEDS}/gperftools"})
    (SEEDS / "perf-script").write_text(PERF_SCRIPT)


def conversions():
    formats = re.search(r"--format (\S+)", tally("export", "--help").stdout)[1].split("|")
    for profile in ("count.tally", "sample.tally"):
        sections = run("zstd", "-dc", profile, errors=None).stdout
        (SEEDS / f"{profile}-section").write_bytes(b"tally section\n" + sections)
        for name in formats:
            output = SEEDS / f"{profile}-{name}"
            tally("export", "--format", name, profile, "-o", output, status=None)  # not all suit
            if output.exists() and output.read_bytes().startswith(b"\x1f\x8b"):
                Path(f"{output}-plain").write_bytes(run("gzip", "-dc", output, errors=None).stdout)


if __name__ == "__main__":
    os.makedirs(Path(sys.argv[1], SEEDS), exist_ok=True)
    os.chdir(sys.argv[1])
    shutil.copy(PROGRAMS / "symbols/small.cc", ".")
    stored_files()
    binaries()
    recordings()
    conversions()
