"""Real language runtimes run their own checks under tally. Each must print what it does natively,
and its profile must obey the laws. TALLY_TEST_LONG=1 tries more programs, in every mode."""

import os
from dataclasses import dataclass, field

import pytest
from harness import TESTS, function, report, run, tally

REAL = TESTS / "real"


@dataclass
class Program:
    command: list
    build: list = None
    calls: dict = field(default_factory=dict)  # known by construction


PROGRAMS = {
    "go": Program(["./checks"], ["go", "build", "-o", "checks", REAL / "checks.go"],
                  {"main.grow": 200 * (2**12 - 1), "main.size": 200 * (2**13 - 1)}),
    "rust": Program(["./checks"], ["rustc", "-O", "-g", "-o", "checks", REAL / "checks.rs"],
                    {"checks::square": 200_000, "checks::trace_from_here": 2, "checks::main": 2}),
    "node": Program(["node", REAL / "checks.js"]),
    "jvm": Program(["java", "-Xmx256m", "-cp", ".", "Checks"],
                   ["javac", "-d", ".", REAL / "Checks.java"], {"JNI_CreateJavaVM": 1}),
    "git": Program(["bash", REAL / "history.sh"]),
    "perl": Program(["perl", REAL / "checks.pl"]),
    "bash": Program(["bash", "-c", "seq 200000 | sort -r | gzip | zcat | sha256sum"]),
    # This one needs Debian's libpython3.11-testsuite.
    "cpython": Program(["bash", "-o", "pipefail", "-c", '/usr/bin/python3 -m test "$@" | tail -1',
                        "-", "test_signal", "test_threading", "test_subprocess", "test_mmap"]),
}
MODES = ["count", "count --stacks", "sim", "sample", "heap"]
LONG = [(name, mode) for name in PROGRAMS for mode in MODES]
SHORT = [(name, mode) for name, mode in LONG
         if name in ("go", "rust")
         or name in ("node", "jvm") and mode in ("count", "sample", "heap")]
PATIENCE = 1200 if "TALLY_TEST_LONG" in os.environ else 120


@pytest.fixture(scope="module")
def prepared(request, tmp_path_factory):
    """The program, the folder where it was built, and its native output."""
    program, folder = PROGRAMS[request.param], tmp_path_factory.mktemp(request.param)
    if program.build:
        run(*program.build, cwd=folder)
    return program, folder, run(*program.command, cwd=folder, timeout=PATIENCE).stdout


@pytest.mark.parametrize("prepared, mode", LONG if "TALLY_TEST_LONG" in os.environ else SHORT,
                         indirect=["prepared"], scope="module")
def test_runs_as_it_does_natively(prepared, mode, tmp_path):
    program, folder, native = prepared
    profile = tmp_path / "profile.tally"
    command = [*mode.split(), "-q", "-o", profile, "--", *program.command]
    assert tally(*command, cwd=folder, timeout=PATIENCE).stdout == native
    tally("check", profile, timeout=PATIENCE)
    if mode not in ("sample", "heap") and program.calls:
        figures = report(profile)
        assert {name: function(figures, name)["calls"] for name in program.calls} == program.calls
