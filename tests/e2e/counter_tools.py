"""What the tests of stat, regions and probe share."""

import functools
import re

import pytest

from harness import PREFIX, PROGRAMS, build, run

LIBRARIES = PREFIX / "lib" / "tally"
LINK = [f"-I{PREFIX}/include", f"-L{LIBRARIES}", f"-Wl,-rpath,{LIBRARIES}"]
REAL_PAPI = [PROGRAMS / "counters/any_processor.c", "-lpapi"]


def perf_count(event, *command):
    """Return what perf stat counts, or None if it cannot."""
    output = run("perf", "stat", "-x,", "-e", event, "--", *command, status=None).stderr
    match = re.search(r"^([\d.]+),", output, re.MULTILINE)
    return float(match[1]) if match else None


@functools.cache
def is_countable(event):
    return perf_count(event, "true") is not None


needs_perf_events = pytest.mark.skipif(
    not is_countable("page-faults"), reason="this machine denies perf_event_open"
)
needs_hardware_counters = pytest.mark.skipif(
    not is_countable("instructions"), reason="this machine has no hardware counters"
)


def without_perf_events():
    """Return the start of a command that runs the rest with perf_event_open refused."""
    return [build("sample/deny.c"), "perf_event_open"]


def flat(text):
    """Undo the wrapping of a summary's notes."""
    return " ".join(text.split())


def regions_of(profile):
    return {row["name"]: row for row in profile["regions"]}
