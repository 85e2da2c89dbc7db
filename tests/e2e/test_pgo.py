"""tally pgo: the loop of building, training and rebuilding."""

import os
import re
import shutil
from pathlib import Path

import pytest
from harness import PROGRAMS, function, report, run, tally

MAKEFILE = "prog: one_sided.o\n\t$(CC) $(LDFLAGS) $^ -o $@\n"


@pytest.fixture(autouse=True)
def project(in_empty_folder, monkeypatch):
    for name in "CC", "CFLAGS", "CXXFLAGS", "FFLAGS", "LDFLAGS", "MAKEFLAGS":
        monkeypatch.delenv(name, raising=False)
    shutil.copy(PROGRAMS / "one_sided.c", ".")
    Path("Makefile").write_text(MAKEFILE)


def pgo(*options, build="make", train="./prog", status=0):
    return tally("pgo", "--build", build, "--train", train, *options, status=status)


def assert_stopped(result, *words):
    line = result.stderr.splitlines()[-1]
    assert line.startswith("tally: ") and all(word in line for word in words), line


@pytest.mark.parametrize(
    "target, emulator, up, down",
    [("", "", "jle", "jg"), ("riscv64-linux-gnu-", "qemu-riscv64", "blez", "bgtz")],
)
def test_training_flips_the_branch(target, emulator, up, down):
    build = f"{target}gcc -O0 -fenable-rtl-bbro -static $CFLAGS one_sided.c -o prog"
    for arguments, branch, counts in ("", down, [0, 100000]), ("1 2 3", up, [100000, 0]):
        result = pgo(build=build, train=f"{emulator} ./prog {arguments}")
        assert "warning: the training command" in result.stderr  # its status is not 0
        code = run(f"{target}objdump", "--disassemble=step", "prog").stdout
        assert re.findall(rf"\b({up}|{down})\b", code) == [branch]
        coverage = tally("export", "--format", "lcov", "tally-pgo").stdout
        assert [int(n) for n in re.findall(r"BRDA:3,\d+,\d+,(\d+)", coverage)] == counts


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_make_project_that_is_already_built(compiler):
    build = f"make CC={compiler}"
    run("sh", "-c", build)
    shutil.copy("one_sided.o", "vendored.o")
    untouched = ["one_sided.c", "Makefile", "vendored.o"]
    before = [(Path(name).read_bytes(), os.stat(name).st_mtime_ns) for name in untouched]

    result = pgo("--train", "./prog 1 2", build=build)

    assert before == [(Path(name).read_bytes(), os.stat(name).st_mtime_ns) for name in untouched]
    assert sorted(os.listdir()) == sorted([*untouched, "one_sided.o", "prog", "tally-pgo"])
    assert function(report("tally-pgo"), "main")["calls"] == 2
    assert ". tally-pgo/flags.sh" in result.stdout
    built = Path("prog").read_bytes()
    again = run("sh", "-c", f". tally-pgo/flags.sh && {build} -B")
    assert "-O2 -fprofile-use=" in again.stdout and again.stderr == ""
    assert Path("prog").read_bytes() == built


@pytest.mark.parametrize("compiler, profile", [("gcc", "gcc.afdo"), ("clang", "clang.samples")])
def test_feedback_from_counting_the_plain_build(compiler, profile):
    result = pgo("--method", "count", build=f"make CC={compiler} CPPFLAGS=-fno-inline")
    assert "instrumented" not in result.stderr
    assert f"tally-pgo/{profile}" in result.stdout.splitlines()[2]
    assert function(report("tally-pgo"), "main")["calls"] >= 1


@pytest.mark.parametrize("build", ["make CC=./future-gcc", "make"])
def test_counting_refuses_an_unknown_gcc_before_it_builds(build, monkeypatch):
    Path("future-gcc").write_text('#!/bin/sh\nexec gcc -w -U__GNUC__ -D__GNUC__=99 "$@"\n')
    Path("future-gcc").chmod(0o755)
    monkeypatch.setenv("CC", "./future-gcc" if build == "make" else "clang")
    assert_stopped(pgo("--method", "count", build=build, status=2), "GCC 99", "instrument")
    assert not Path("one_sided.o").exists()


def test_counting_another_binary():
    assert_stopped(pgo("--method", "count", train="true", status=2), "another binary")


def test_evaluation_compares_both_builds_and_leaves_the_new_one():
    # Only the build with the profile skips the loop, so the gain is known.
    source = "int main(void) { for (volatile int i = 0; i < TURNS; i++) {} }\n"
    Path("loop.c").write_text(source)
    turns = 'case $CFLAGS in *-fprofile-*) n=0;; *) n=100000000;; esac'
    build = f"{turns}; cc $CFLAGS -w -DTURNS=$n loop.c -o prog"
    result = pgo("--evaluate", "./prog && cksum <prog >>log", "--rounds", "4", build=build)

    before, after = re.search(r"instructions +([\d,]+) +([\d,]+)", result.stdout).groups()
    before, after = (int(text.replace(",", "")) for text in (before, after))
    assert before - after > 300_000_000 > 30 * after  # which is the shell's and cksum's
    assert re.search(r"95%: .*4 pairs\)\n(Faster|No gain)", result.stdout)
    new = run("sh", "-c", "cksum <prog").stdout.strip()
    order = "".join("B" if line == new else "A" for line in Path("log").read_text().splitlines())
    assert order == "AABB" + "ABBA" * 2


def test_fortran():
    Path("p.f90").write_text("program p\n  print *, command_argument_count()\nend\n")
    pgo(build="gfortran $FFLAGS p.f90 -o prog")
    assert function(report("tally-pgo"), "main")["calls"] == 1


def test_failing_build():
    assert_stopped(pgo(build="exit 3", status=2), "plain build failed", "status 3")


def test_build_that_ignores_the_flags():
    Path("Makefile").write_text("CFLAGS = -O1\nLDFLAGS =\n" + MAKEFILE)
    assert_stopped(pgo(status=2), "ignored the flags")
    assert_stopped(pgo("--method", "count", status=2), "ignored the flags")
    pgo(build='make CFLAGS="$CFLAGS" LDFLAGS="$LDFLAGS"')


def test_build_that_compiles_nothing():
    assert_stopped(pgo(build="true", status=2), "compiled nothing")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_training_that_leaves_no_profile(compiler):
    assert_stopped(pgo(build=f"make CC={compiler}", train="true", status=2), "left no profile")


def test_folder_of_other_files_is_left_alone():
    os.makedirs("mine/raw")
    assert_stopped(pgo("-o", "mine", status=2), "mine", "not tally's")
    assert os.listdir("mine") == ["raw"]
