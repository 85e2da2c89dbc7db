"""What the end-to-end tests share. Each test runs in an empty folder of its own."""

import json
import os
import shutil
import subprocess
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
PROGRAMS = TESTS / "programs"
PREFIX = Path(os.environ.get("TALLY_PREFIX", TESTS.parent / "build")).resolve()
TALLY = PREFIX / "bin" / "tally"


def run(*command, status=0, **options):
    """Run a command and check its exit status, unless that is None."""
    options = {"timeout": 120, "errors": "replace", "capture_output": True, **options}
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    result = subprocess.run([str(word) for word in command], **options)
    assert status is None or result.returncode == status, f"{command}: {result}"
    return result


def installed(program):
    """Return this program, or the one that packages.txt names in its place on this system."""
    entries = [line.split("|") for line in (TESTS.parent / "packages.txt").read_text().split("\n")]
    (names,) = [names for names in entries if program in names]
    return next(filter(shutil.which, names), program)


def tally(*arguments, **options):
    return run(TALLY, *arguments, **options)


def report(*arguments):
    return json.loads(tally("report", "--json", *arguments).stdout)


def function(profile, name):
    """Return the one row of a JSON report with this name."""
    (row,) = [row for row in profile["functions"] if row["name"] == name]
    return row


def build(source, *flags, compiler=None, output=None):
    """Compile a file, by default one of tests/programs, and return the program's path."""
    path = Path(source) if Path(source).exists() else PROGRAMS / source
    compiler = compiler or {".cc": "g++", ".cpp": "g++", ".f90": "gfortran"}.get(path.suffix, "gcc")
    program = Path(output or path.stem).resolve()
    run(compiler, path, *flags, "-o", program)
    return program


def assert_refused(result, *words):
    """Check that stderr is one line of tally's, with all of these words."""
    (line,) = result.stderr.splitlines()
    assert line.startswith("tally: ") and all(str(word) in line for word in words), line
