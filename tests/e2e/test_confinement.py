"""A sandboxed, locked, limited or sanitized program runs as it does natively, in each mode."""

import functools
import os
import resource
import shutil
from pathlib import Path

import pytest
from counter_tools import LINK, regions_of
from counting import BUILT, calls
from harness import PROGRAMS, TALLY, build, report, run
from sampling import PRELOAD

TO_FILE = ["-q", "-o", "p.tally", "--"]
MODES = {
    "count": [TALLY, "count", *TO_FILE],
    "sim": [TALLY, "sim", *TO_FILE],
    "probe": [TALLY, "probe", "-f", "work", *TO_FILE],
    "heap": [TALLY, "heap", *TO_FILE],
    "sample": [TALLY, "sample", *TO_FILE],
    "stat": [TALLY, "stat", *TO_FILE[1:]],
    "libprofiler": ["env", f"LD_PRELOAD={PRELOAD['LD_PRELOAD']}", "CPUPROFILE=p.tally",
                    "CPUPROFILE_FREQUENCY=1000"],
}
each_mode = pytest.mark.parametrize("mode", MODES)


@functools.cache
def confined(name, *flags, compiler="gcc"):
    output = Path(BUILT.name, "".join([name, compiler, *flags]))
    return build(f"confined/{name}.c", "-O1", "-pthread", *LINK, "-ltally-region", *flags,
                 compiler=compiler, output=output)


def without(capability):
    """Return the start of a command that runs the rest without one of root's privileges."""
    return ["setpriv", f"--bounding-set=-{capability}"] if os.geteuid() == 0 else []


def limited(name, size):
    return lambda: resource.setrlimit(name, (size, size))


def assert_as_native(mode, *command, works=None, wrapper=(), **options):
    """Check the output and status, and that `work` was seen so many times."""
    def outcome(*prefix):
        result = run(*wrapper, *prefix, *command, status=None, **options)
        status = result.returncode
        return result.stdout, status if status >= 0 else 128 - status

    assert outcome(*MODES[mode]) == outcome()
    profile = report("p.tally")
    if works is not None and mode in ("count", "sim", "probe"):
        assert calls(profile, "work") == works
    if works is not None and mode not in ("libprofiler", "heap"):
        assert regions_of(profile)["work"]["entries"] == works
    return profile


SANDBOXES = {"allow_list": 1, "killed": 1, "strict": 1, "errors": 1, "traps": 1, "arguments": 1,
             "address": 1, "threads": 2, "synchronised": 2, "thread_killed": 1, "children": 2,
             "supervised": 1}


@each_mode
@pytest.mark.parametrize("sandbox", SANDBOXES)
def test_under_its_own_seccomp_filter(sandbox, mode):
    profile = assert_as_native(mode, confined("sandbox"), sandbox, works=SANDBOXES[sandbox],
                               preexec_fn=limited(resource.RLIMIT_CORE, 0))
    assert "missing" not in " ".join(profile["notes"])


@pytest.mark.parametrize("mode", ["count", "probe"])
def test_man_in_its_sandbox(mode):
    Path("page.1").write_text(".TH PAGE 1\n.SH NAME\npage \\- some words\n")
    profile = assert_as_native(mode, "man", "-l", "page.1")
    assert "natively" not in " ".join(profile["notes"])


CURRENT, FUTURE, ON_FAULT = 1, 2, 4


@each_mode
@pytest.mark.parametrize("flags, limit", [
    (CURRENT | FUTURE, None), (CURRENT | FUTURE, 8 << 20), (CURRENT, 64 << 10), (FUTURE, 0),
    (CURRENT | FUTURE | ON_FAULT, None),
])
def test_after_mlockall(flags, limit, mode):
    options = {} if limit is None else {"wrapper": without("ipc_lock")}
    command = [confined("memory"), "lock", flags]
    if limit is not None:
        command = ["prlimit", f"--memlock={limit}", *command]
    assert_as_native(mode, *command, works=1, **options)


@each_mode
def test_under_its_own_address_limit(mode):
    assert_as_native(mode, confined("memory"), "limit", works=1)


@each_mode
@pytest.mark.parametrize("limit", ["-v 4000000", "-v 1000000", "-S -v 200000", "-d 1000000"])
def test_under_an_inherited_limit(limit, mode):
    wrapper = [*without("sys_resource"), "bash", "-c", f'ulimit {limit}; exec "$@"', "bash"]
    assert_as_native(mode, confined("memory"), "inherit", works=8, wrapper=wrapper)


@pytest.mark.parametrize("limit", ["-f 10000", "-v 120000"])
def test_a_limit_that_leaves_no_room_to_count_is_named(limit):
    wrapper = [*without("sys_resource"), "bash", "-c", f'ulimit {limit}; exec "$@"', "bash"]
    profile = assert_as_native("count", "bash", "-c", "ulimit -a; exit 3", wrapper=wrapper)
    (note,) = profile["notes"]
    assert "not counted" in note and f"ulimit -H {limit[:2]}" in note


@each_mode
@pytest.mark.parametrize("compiler, sanitizer", [
    ("gcc", "address"), ("gcc", "thread"), ("clang", "address"), ("clang", "thread"),
    ("clang", "memory"),
])
def test_with_a_sanitizer(compiler, sanitizer, mode):
    program = confined("sanitized", f"-fsanitize={sanitizer}", compiler=compiler)
    if mode == "libprofiler" and (compiler, sanitizer) == ("gcc", "address"):
        program = f"ASAN_OPTIONS=verify_asan_link_order=0 {program}"  # as for any preloading
    assert_as_native(mode, "sh", "-c", f"{program}; echo $?", works=2)


def test_probes_with_musl():
    shutil.copy(PROGRAMS / "confined" / "musl.c", "plugin.c")
    build("plugin.c", "-O1", "-shared", "-fPIC", compiler="musl-gcc", output="plugin.so")
    profile = assert_as_native("probe", build("confined/musl.c", "-O1", compiler="musl-gcc"))
    assert calls(profile, "work") == 3 and "long jump" in " ".join(profile["notes"])
