"""PAPI's low-level calls, against Debian's libpapi and against loops of known cost."""

import re
from pathlib import Path

import pytest
from counter_tools import (LIBRARIES, LINK, REAL_PAPI, is_countable, needs_hardware_counters,
                           needs_perf_events)
from harness import PREFIX, build, run, tally

HEADERS = PREFIX / "include/tally/papi"
WITH_TALLY = [f"-I{HEADERS}", *LINK, "-lpapi"]


@pytest.fixture(scope="module")
def sets(tmp_path_factory):
    output = tmp_path_factory.mktemp("papi") / "sets"
    return build("counters/papi_sets.c", "-O1", "-pthread", *WITH_TALLY, output=output)


def growths(output):
    """Return what a million more turns of the first loop, and 100,000 of the second, added."""
    return [[int(word) for word in line.split()] for line in output.splitlines()[-2:]]


def without_minor_version(line):
    """The system's PAPI may be any 7.x."""
    return re.sub(r"\b11[78]\d{6}$", lambda found: str(int(found[0]) >> 24), line)


@needs_perf_events
@pytest.mark.parametrize("under", [[], ["count"], ["sim"], ["sample"], ["stat"]], ids=str)
def test_every_call_answers_as_papis_does(sets, under):
    assert str(LIBRARIES) in run("ldd", sets).stdout
    theirs = run(build("counters/papi_sets.c", "-pthread", *REAL_PAPI)).stdout.splitlines()
    ours = (tally(*under, "-q", "--", sets) if under else run(sets)).stdout.splitlines()
    assert "values[0] / 100 = 25" in theirs
    if under in (["count"], ["sim"]):  # the engine has page faults of its own
        theirs, ours = ([line for line in lines if "/ 100" not in line] for lines in (theirs, ours))
    # Debian's answers these by whichever component comes last, or by the hardware.
    documented = {"NO_SUCH": ["-7"] * 3, "et_multiplex": ["-17", "0", "0", "1"]}
    for word, results in documented.items():
        assert [line.split()[-1] for line in ours if word in line] == results
        theirs, ours = ([line for line in lines if word not in line] for lines in (theirs, ours))
    assert list(map(without_minor_version, ours)) == list(map(without_minor_version, theirs))


def test_constants_are_papis():
    names = re.findall(r"^#define (PAPI_\w+) ", (HEADERS / "papi.h").read_text(), re.MULTILINE)
    assert len(names) > 160
    prints = "".join(f'printf("{name} %d\\n", (int){name});' for name in names)
    Path("all.c").write_text(f"#include <papi.h>\n#include <stdio.h>\nint main() {{ {prints} }}")
    ours, theirs = (
        list(map(without_minor_version, run(build("all.c", *flags)).stdout.splitlines()))
        for flags in ([f"-I{HEADERS}"], [])
    )
    assert ours == theirs


def test_a_program_built_with_papis_header_links():
    program = build("counters/papi_sets.c", "-O1", "-pthread", *LINK[1:], "-lpapi")
    assert growths(tally("count", "-q", program, "PAPI_TOT_INS").stdout)[0] == [2_000_000]


@pytest.mark.parametrize("options", [[], ["--stacks"]])
def test_count_gives_exact_instructions_or_refuses(sets, options):
    output = tally("count", "-q", *options, sets, "PAPI_TOT_INS", "PAPI_L1_DCM").stdout
    assert "PAPI_L1_DCM: Event does not exist" in output
    assert growths(output) == [[2_000_000], [500_000]]


def test_sim_gives_accesses_branches_and_misses(sets):
    events = ["TOT_INS", "LD_INS", "SR_INS", "BR_CN", "BR_INS", "L1_DCM", "L3_TCM", "BR_MSP"]
    spin, stride = growths(tally("sim", "-q", sets, *(f"PAPI_{name}" for name in events)).stdout)
    assert spin[:5] == [2_000_000, 0, 0, 1_000_000, 1_000_000]
    assert spin[5:] == pytest.approx([0, 0, 0], abs=30)
    assert stride[:5] == [500_000, *[100_000] * 4]
    assert stride[5:] == pytest.approx([100_000, 100_000, 0], abs=100)


@needs_hardware_counters
def test_hardware_counts_natively(sets):
    spin, _ = growths(run(sets, "PAPI_TOT_INS").stdout)
    assert spin == pytest.approx([2_000_000], rel=0.001)


def test_what_cannot_be_counted_is_an_error(sets):
    assert "PAPI_TOT_CYC: Event does not exist" in tally("count", sets, "PAPI_TOT_CYC").stdout
    assert "PAPI_TOT_INS: Event does not" in tally("count", "--paused", sets, "PAPI_TOT_INS").stdout
    is_refused = "PAPI_TOT_INS: Event does not exist" in run(sets, "PAPI_TOT_INS").stdout
    assert is_refused != is_countable("instructions")


def test_fortran():
    program = build("counters/papi_sets.F90", "-O1", *WITH_TALLY, compiler="gfortran")
    name, *counts = tally("count", "-q", program, "PAPI_TOT_INS").stdout.splitlines()
    first, second, third = map(int, counts)
    assert name == "PAPI_TOT_INS T"
    assert third - second == second - first and (third - second) % 100_000 == 0 < third - second
