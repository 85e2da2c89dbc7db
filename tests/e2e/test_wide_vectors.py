"""The engine on the widest vectors that this machine has."""

from pathlib import Path

import pytest

from harness import build, function, report, run, tally


@pytest.mark.parametrize("collector", ["count", "sim"])
@pytest.mark.parametrize("extension, register", [("avx2", "ymm11"), ("avx512f", "zmm20")])
def test_vectors_stay_as_in_the_native_run(collector, extension, register):
    if extension not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip(f"this machine has no {extension}")
    program = build("count/wide_vectors.c", "-O2", f"-m{extension}")
    assert tally(collector, "-o", "out.tally", program).stdout == run(program).stdout
    assert function(report("out.tally"), "on_signal")["calls"] == 1000
    assert register in tally("report", "--asm", "--function", "mix", "out.tally").stdout
