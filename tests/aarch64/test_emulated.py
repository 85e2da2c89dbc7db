"""What is particular to AArch64 and needs no kernel of its own. borrowed.txt lists the rest."""

import os
import re
import shutil
from pathlib import Path

import pytest

from harness import PROGRAMS, TESTS, assert_refused, build, run, tally
from lprof_tools import compile_with, execute, labels, line_counts
from sampling import AGAINST_LIBPROFILER, share, stacks

FAMILIES = ["gcc", "clang"]


@pytest.mark.parametrize("command", [
    ["count"], ["sim"], ["bench"], ["profile"], ["heap"], ["probe", "-f", "main"],
    ["valgrind", "--tool=callgrind"], ["valgrind", "--tool=massif"]])
def test_what_needs_x86_code_is_refused(command):
    assert_refused(tally(*command, shutil.which("touch"), "ran", status=125), "only on x86-64")
    assert os.listdir() == []


def test_feedback_by_counting_is_refused():
    result = tally("pgo", "--method", "count", "--build", "touch ran", "--train", "true", status=2)
    assert_refused(result, "only on x86-64", "--method instrument")
    assert os.listdir() == []


def test_feedback_by_instrumenting_flips_the_branch():
    command = f"gcc -O0 -fenable-rtl-bbro $CFLAGS {PROGRAMS}/one_sided.c -o prog"
    for arguments, branch in ("", "b.gt"), ("1 2 3", "b.le"):
        tally("pgo", "--build", command, "--train", f"./prog {arguments}")
        assert branch in run("objdump", "--disassemble=step", "prog").stdout


@pytest.mark.breaks_laws
def test_a_profile_of_x86_64_opens_with_its_assembly():
    listing = tally("report", "--asm", TESTS / "data" / "version-1.tally").stdout
    assert "rbp" in listing and "(bad)" not in listing


def assert_counts_hold(source, family, *flags):
    compile_with("-ql", source, *flags, family=family)
    execute("./a.out")
    counts, expected = line_counts("-r", source), labels(source)
    assert {line: counts.get(line) for line in expected} == expected


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("flags", ["-static -mbranch-protection=standard",
                                   "-fPIC -mbranch-protection=pac-ret+leaf -march=armv8.5-a"])
def test_line_counts_with_protected_branches(family, flags):
    for name in "loops.c", "registers.c", "jumps.c":
        assert_counts_hold(PROGRAMS / "lines" / name, family, *flags.split())


@pytest.mark.parametrize("family", FAMILIES)
def test_a_loop_at_the_start_of_a_function_without_a_frame(family):
    Path("main.c").write_text(
        "int n;\nvoid spin(void) { //=1\n do\n  n++; //=5\n while (n < 5); //=5\n}\n"
        "int main(void) { spin(); }\n")
    assert_counts_hold(Path("main.c").resolve(), family)


@pytest.mark.parametrize("family", FAMILIES)
def test_counters_put_nothing_out_of_reach(family):
    """The test of a sign can jump only 32 kB, and a load reaches 4,096 counters."""
    skipped = " if (n == 7)\n  n++; //=0\n" * 700
    later = " if (n == 0) //=1\n  g++; //=1\n" * 2000
    Path("main.c").write_text(
        f"int g;\nvoid far(int n) {{\n if (n < 0) {{ //=2\n{skipped} }}\n}}\n"
        f"void many(int n) {{\n{later}}}\nint main(void) {{ far(1); far(-1); many(0); }}\n")
    assert_counts_hold(Path("main.c").resolve(), family)


def test_pages_of_64_kb(monkeypatch):
    """Debian has no such kernel. qemu-user maps files that way, but lists no code in
    /proc/self/maps, so the test adds the line that the kernel would give."""
    sampled = build("sample/busy.c", "-O2", "-Dnoipa=noinline", "-fuse-ld=lld",
                    "-Wl,--no-as-needed", *AGAINST_LIBPROFILER, compiler="clang")
    monkeypatch.setenv("QEMU_PAGESIZE", "65536")
    run(sampled, "work", 1, env={**os.environ, "CPUPROFILE": "cpu.prof"})
    build_id = run("readelf", "-n", sampled).stdout.split("Build ID: ")[1].split()[0]
    listed = re.search(rf"build-id (\w+)-\w+ {build_id}", Path("cpu.prof").read_text("latin-1"))
    segment = re.search(r"LOAD +(\S+) (\S+) .* R E", run("readelf", "-lW", sampled).stdout)
    offset, address = (int(number, 16) & -65536 for number in segment.groups())
    start = int(listed[1], 16) + address
    with open("cpu.prof", "a") as file:
        print(f"{start:x}-{start + 65536:x} r-xp {offset:08x} 00:00 1 {sampled}", file=file)
    assert share(stacks("cpu.prof"), "_start", "main", "work") > 0.8
