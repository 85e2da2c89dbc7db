"""The counts of -ql, against counts that are known by construction."""

import re
import shutil
from pathlib import Path

import pytest
from harness import PROGRAMS, report, run, tally
from lprof_tools import (COMPILED, compile_with, count_at, count_files, execute, labels,
                         line_counts, lprof)
from random_programs import CoroutineGenerator, random_fortran_program, random_program

LINES = PROGRAMS / "lines"
FAMILIES = ["gcc", "clang"]
LABELLED = [
    pytest.param(source, family, id=f"{source.name}-{family}")
    for source in sorted(LINES.glob("?*.[cf]*")) for family in FAMILIES
    if family == "gcc" or source.suffix != ".f90"
]

# Jumps, the brace of an inlined function, and parts that GCC gives to their statement's first line.
MAY_HAVE_NO_CODE = re.compile(r"break|continue|goto|return|cycle|while \(1\)|{|\(|v\d+\+\+")
# GCC may join a jump out of a block with the jump that follows, and keep only the former's line.
JUMP_AFTER_BLOCK = re.compile(r"(}|end \w+)(break;|continue;|goto done;|return;?|cycle|exit)")

LENIENT = ["-w", "-Wno-implicit"]  # the manual's example is older than prototypes
MANUAL = """\
        main()
  1 [2] {
         int j;

  1 [5]  for (j = 0; j < 5; j++)
  5 [6]   sub(j);

  1 [8] }

        sub(a)
        int a;
 5 [12] {
 5 [13]  printf("a is %d\\n", a);
 5 [14] }
"""


def assert_labels_hold(source, *options):
    expected = labels(source)
    counts = line_counts("-r", source, *options)
    assert {line: counts.get(line) for line in expected} == expected


@pytest.mark.parametrize("family", FAMILIES)
def test_listing_of_the_manuals_example(family):
    text = (LINES / "manual.c").read_text()
    Path("manual.c").write_text(text.replace(" //=1", "").replace(" //=5", ""))
    compile_with("-ql", *LENIENT, "manual.c", family=family)
    assert execute("./a.out").stdout == "".join(f"a is {n}\n" for n in range(5))
    assert lprof().stdout == MANUAL


@pytest.mark.parametrize("source, family", LABELLED)
def test_labelled_counts(source, family):
    compile_with("-ql", *LENIENT, source, family=family)
    execute("./a.out")
    assert_labels_hold(source)
    if source.stem == "classes":
        assert_labels_hold(LINES / "classes.h")


@pytest.mark.parametrize("source, family", LABELLED)
def test_labelled_counts_of_an_unmodified_binary(source, family):
    compile_with("-g", *LENIENT, source, family=family)
    tally("count", "-o", "run.tally", "--", "./a.out", status=None)
    assert_labels_hold(source, "-c", "run.tally")


def test_listing_and_coverage_of_a_counted_run():
    Path("main.c").write_text("int main(int n) {\n if (n > 1)\n  return 1;\n return 0;\n}\n")
    Path("idle.c").write_text("void idle(void) {}\n")
    compile_with("-g", "-w", "main.c", "idle.c")
    tally("count", "-o", "run.tally", "--", "./a.out")
    result = lprof("-c", "run.tally", "-x")
    assert result.stderr == "" and "[U] [3]" in result.stdout and "SOURCE FILE" not in result.stdout
    tally("export", "--format", "lcov", "run.tally", "-o", "run.info")
    summary = run("genhtml", "--branch-coverage", "run.info", "-o", "html").stdout
    assert re.findall(r"\((\d+ of \d+ \w+)\)", summary) == [
        "4 of 6 lines", "1 of 2 functions", "1 of 2 branches"]


@pytest.mark.parametrize("family, flags", [
    ("gcc", "-O3 -flto -g3"), ("gcc", "-pipe -g0 -fPIC -ffile-prefix-map=/=/x/"),
    ("gcc", "-static -fcf-protection"),
    ("gcc", "-masm=intel -no-pie -fno-pie"), ("gcc", "-static-pie -fomit-frame-pointer"),
    ("gcc", "-ffunction-sections -fdata-sections -Wl,--gc-sections -fuse-ld=gold"),
    ("gcc", "-gdwarf-5 -gsplit-dwarf -pg"), ("gcc", "-fsanitize=undefined -fstack-protector-all"),
    ("clang", "-O2 -flto=thin -g"), ("clang", "-pipe -fPIC -Werror -fcf-protection"),
    ("clang", "-ffunction-sections -Wl,--gc-sections -fuse-ld=lld"),
])
def test_flags_change_no_count(family, flags):
    for source in (LINES / "loops.c", LINES / "always_inline.c"):
        compile_with("-ql", source, *flags.split(), family=family)
        execute("./a.out")
        assert_labels_hold(source)


@pytest.mark.parametrize("suffix, family", [
    (".c", "gcc"), (".c", "clang"), (".cc", "gcc"), (".cc", "clang"), (".f90", "gcc")])
def test_random_programs(suffix, family):
    for seed in range(2):
        program, twin, marked = (random_fortran_program(seed) if suffix == ".f90"
                                 else random_program(seed, suffix == ".cc"))
        Path("twin" + suffix).write_text(twin)
        compile_with("twin" + suffix, "-w", "-o", "twin", family=family)
        truth = dict(map(int, row.split()) for row in run("./twin").stdout.splitlines())
        Path("program" + suffix).write_text(program)
        compile_with("-ql", "-w", "program" + suffix, family=family)
        execute("./a.out")
        counts = line_counts()
        lines = ["", *program.split("\n")]
        for n in marked:
            if n in counts and counts[n] != truth.get(n, 0):
                assert family == "gcc" and counts[n] < truth.get(n, 0), (seed, n)
                assert JUMP_AFTER_BLOCK.fullmatch(lines[n - 1] + lines[n]), (seed, n)
        unlisted = [lines[n] for n in truth if n not in counts]
        assert [text for text in unlisted if not MAY_HAVE_NO_CODE.match(text)] == []


@pytest.mark.parametrize("family", FAMILIES)
def test_random_coroutines(family):
    program, twin, marked = random_program(1, True, 5, CoroutineGenerator)
    Path("twin.cc").write_text(twin)
    compile_with("twin.cc", "-std=c++20", "-w", "-o", "twin", family=family)
    truth = dict(map(int, row.split()) for row in run("./twin").stdout.splitlines())
    Path("program.cc").write_text(program)
    compile_with("-ql", "-std=c++20", "-w", "program.cc", family=family)
    execute("./a.out")
    counts = line_counts("-r", "program.cc")
    lines = ["", *program.split("\n")]
    expected = {n: truth.get(n, 0) for n in marked if n in counts or "co_" in lines[n]}
    assert {n: counts.get(n) for n in expected} == expected
    assert sum(bool(truth.get(n)) for n in marked if "co_" in lines[n]) > 10

    compile_with("-g", "-std=c++20", "-w", "program.cc", family=family)
    tally("count", "-o", "run.tally", "--", "./a.out")
    assert line_counts("-r", "program.cc", "-c", "run.tally") == counts


@pytest.mark.parametrize("suffix, family", [(".cc", "gcc"), (".cc", "clang"), (".f90", "gcc")])
def test_counts_that_need_the_source_say_when_it_is_gone(suffix, family):
    def counts():
        tally("count", "-o", "run.tally", "--", "./a.out")
        rows = [row for row in report("--by", "line", "run.tally")["lines"]
                if row["name"].startswith(source.name) and row["executions"] is not None]
        notes = re.findall("(?m)^note:.*source of", tally("report", "run.tally").stdout)
        return {row["line"]: row["executions"] for row in rows
                if row["executions_kind"] == "exact"}, len(notes)

    source = Path("program" + suffix)
    text = (random_fortran_program(3) if suffix == ".f90" else random_program(3, True))[0]
    source.write_text(text)
    compile_with("-g", "-w", source, family=family)
    with_source, notes = counts()
    assert notes == 0
    source.write_text("\n" + text)
    edited = counts()
    source.unlink()
    for exact, notes in edited, counts():
        assert notes == 1 and exact.items() < with_source.items() and len(exact) > 20


@pytest.mark.parametrize("family", FAMILIES)
def test_header_functions_add_up_over_units(family):
    Path("shared.h").write_text("static inline int own(int x) {\n return x + 1; // own\n}\n"
                                "inline int one(int x) {\n return x + 2; // one\n}\n")
    Path("sub").mkdir()
    Path("sub/a.cc").write_text('#include "../shared.h"\nint a() { return own(one(own(0))); }\n')
    Path("b.cc").write_text('#include "shared.h"\nint a();\nint main() { own(one(a())); }\n')
    compile_with("-ql", "sub/a.cc", "b.cc", family=family)
    execute("./a.out")
    assert (count_at("own"), count_at("one")) == (3, 2)


@pytest.mark.parametrize("family", FAMILIES)
def test_line_directives_count_where_the_text_is(family):
    Path("real.y").write_text("\nan action\n")
    Path("all.c").write_text('#line 2 "real.y"\nint one(void) { return 1; }\n'
                             '#line 40 "gone.c"\nint main(void) {\n return one() - one();\n}\n')
    compile_with("-ql", "all.c", family=family)
    execute("./a.out")
    assert line_counts("-r", "real.y") == {2: 2}
    assert {4: 1, 5: 1}.items() <= line_counts("-r", "all.c").items()


def test_resolver_in_a_static_program():
    Path("pick.c").write_text(
        "static int zero(void) { return 0; }\nstatic void* pick(void) {\n return zero; // pick\n}\n"
        'int f(void) __attribute__((ifunc("pick")));\nint main(void) { return f(); }\n')
    compile_with("-ql", "-static", "pick.c")
    execute("./a.out")
    assert count_at("pick") == 1


@pytest.mark.parametrize("waves, threads, turns", [(1, 4, 3_000_000), (200, 8, 100)])
def test_threads_lose_nothing(waves, threads, turns):
    compile_with("-ql", COMPILED / "threads.c", "-pthread")
    execute("./a.out", waves, threads, turns)
    assert count_at("step") == waves * threads * turns


@pytest.mark.parametrize("flags", [[], ["-DLARGE_THREAD_LOCAL"]])
def test_unloaded_libraries_keep_their_counts(flags):
    compile_with("-ql", "-shared", "-fPIC", COMPILED / "threads.c", *flags, "-o", "libx.so")
    shutil.copy("libx.so", "liby.so")
    compile_with(COMPILED / "load_threads.c")
    for _ in range(2):  # a second run starts afresh
        execute("./a.out", "./libx.so", "./liby.so", "./libx.so")
    assert count_files() == ["libx.so.cnt", "liby.so.cnt"]
    assert count_at("step", "-c", "libx.so.cnt") == 8_000_000
    assert count_at("step", "-c", "liby.so.cnt") == 4_000_000
