"""Exports for compilers and linkers, checked with the tools that read them."""

import re
from pathlib import Path

import pytest
from harness import PROGRAMS, assert_refused, build, installed, run, tally

SOURCE = PROGRAMS / "skewed.c"


def record(compiler, *flags):
    build(SOURCE, "-O2", *flags, compiler=compiler)
    tally("count", "-q", "-o", "p.tally", "--", "./skewed")


def export(format_name, *options, status=0):
    return tally("export", "--format", format_name, "p.tally", "-o", "out", *options, status=status)


@pytest.mark.parametrize("flags", [[], ["-fdebug-info-for-profiling"]])
def test_clang_takes_branch_weights(flags):
    record("clang", "-g", *flags)
    export("llvm-sample")
    shown = run("llvm-profdata", "show", "--sample", "--function=choose", "out").stdout
    for line in "2: 990, calls: common:990", "3: 990, calls: note:990", "5: 10, calls: rare:10":
        assert f"  {line}\n" in shown
    assert "  9: 0\n" in shown
    assert re.search(r"^note:\d+:990$", Path("out").read_text(), re.M)

    code = run("clang", "-O2", "-fprofile-sample-use=out", "-S", "-emit-llvm", "-o-", SOURCE).stdout
    weights = [sorted(map(int, pair)) for pair in re.findall(r'ts", i32 (\d+), i32 (\d+)}', code)]
    assert [11, 991] in weights  # clang adds one to each


@pytest.mark.parametrize("compiler", [installed("gcc-11"), "gcc"])
def test_gcc_takes_block_counts(compiler):
    record(compiler, "-g")
    export("autofdo")
    result = run(compiler, "-O2", "-fauto-profile=out", "-fdump-ipa-afdo=dump", "-c", SOURCE)
    assert result.stderr == ""
    blocks = Path("dump").read_text().split("<bb ")
    for callee, count in ("common", 990), ("rare", 10):
        assert any(f"[count: {count}]" in block and f"  {callee} ();" in block for block in blocks)


def test_autofdo_for_a_chosen_gcc():
    record("gcc", "-g")
    for gcc, version in (11, 1), (14, 2):
        export("autofdo", "--gcc", gcc)
        assert Path("out").read_bytes()[4] == version
    assert_refused(export("autofdo", "--gcc", "16", status=2), "GCC 11 to 15")


def test_linker_takes_the_symbol_order():
    record("gcc")
    export("symbol-order")
    order = Path("out").read_text().split()
    assert order.index("common") == order.index("choose") + 1 and "never" not in order
    flags = ["-ffunction-sections", "-fuse-ld=lld", "-Wl,--symbol-ordering-file=out"]
    linked = run("nm", "-n", "-j", build(SOURCE, "-O2", *flags)).stdout.split()
    ours = {"main", "choose", "common", "rare"}
    assert [name for name in linked if name in ours] == [name for name in order if name in ours]
    assert linked.index("never") > linked.index("rare")


def test_profiles_that_cannot_serve():
    record("gcc")
    assert_refused(export("llvm-sample", status=2), "no source lines", "-g")
    build(SOURCE, "-O1")
    for form, binary, cause in [("autofdo", "/bin/true", "another binary"),
                                ("symbol-order", "skewed", "another build")]:
        warning, refusal = export(form, "--binary", binary, status=2).stderr.splitlines()
        assert f"{binary}: not used" in warning and cause in refusal
    tally("sample", "-q", "-o", "p.tally", "--", "./skewed")
    assert tally("export", "--format", "llvm-sample", "p.tally", status=2).stdout == ""
