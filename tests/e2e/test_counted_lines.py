"""The line counts that tally count derives from an unmodified binary's instructions."""

import re
from pathlib import Path

import pytest
from harness import PROGRAMS, build, report, run, tally
from random_loops import random_loops

LINES = PROGRAMS / "lines"


def counted_lines(program):
    """The lcov export of a run: for each file's name, the count of each line."""
    tally("count", "-q", "-o", "run.tally", "--", program, status=None)
    files = {}
    for row in tally("export", "--format", "lcov", "run.tally").stdout.splitlines():
        if row.startswith("SF:"):
            counts = files.setdefault(Path(row[3:]).name, {})
        elif row.startswith("DA:"):
            line, count = row[3:].split(",")[:2]
            counts[int(line)] = int(count)
    return files


OPTIMISED = """volatile int sink;
static inline void add(int x) {
  sink += x;
}
int main(int argc, char** argv) {
  for (int i = 0; i < 100 * argc; i++) {
    add(i);
    if (i % 4 == 0)
      add(sink);
    if (i < 0)
      sink = 0;
  }
  return 0;
}
"""


@pytest.mark.parametrize("flags", ["-O2", "-O3 -funroll-loops"])
def test_inlined_and_unrolled_copies_add_up(flags):
    Path("main.c").write_text(OPTIMISED)
    counts = counted_lines(build("main.c", "-g", *flags.split()))["main.c"]
    assert (counts[3], counts[8], counts[9], counts[13]) == (125, 100, 25, 1)


def executions(source, *command):
    """The count and its kind for each line of a source file."""
    tally("count", "-q", "-o", "run.tally", "--", *command)
    return {row["line"]: (row["executions"], row["executions_kind"])
            for row in report("--by", "line", "run.tally")["lines"]
            if row["name"].startswith(f"{source}:") and row["executions"] is not None}


@pytest.mark.parametrize("compiler, suffix, level, share_right", [
    ("gcc", ".c", "-Og", 0.9), ("gcc", ".c", "-O2", 0.9), ("gcc", ".c", "-O3", 0.8),
    ("clang", ".c", "-O1", 0.85), ("clang", ".c", "-O2", 0.75), ("gfortran", ".f90", "-O1", 0.85),
    ("gfortran", ".f90", "-O2", 0.85), ("rustc", ".rs", "-Copt-level=0", 1),
    ("rustc", ".rs", "-Copt-level=1", 0.75)])
def test_random_loops(compiler, suffix, level, share_right):
    program = random_loops(1, suffix, 25)
    source = Path("loops" + suffix)
    source.write_text(program.text)
    flags = {".c": [], ".f90": ["-ffree-line-length-none"], ".rs": ["-Coverflow-checks=n"]}[suffix]
    counts = executions(source, build(source, "-g", level, *flags, compiler=compiler))
    counts = {line: counts[line] for line in program.forms if line in counts}
    wrong = [kind for line, (count, kind) in counts.items() if count != program.counts[line]]
    assert len(counts) > len(program.forms) * 0.6
    assert len(wrong) <= len(counts) * (1 - share_right)
    assert wrong.count("exact") <= len(counts) * 0.05
    assert sum(kind == "exact" for count, kind in counts.values()) > len(counts) * 0.4

    if level != "-Copt-level=0":
        source.unlink()
        assert counts.items() <= executions(source, "./loops").items()


TRIANGLE = """program triangle
  real(8), allocatable :: a(:,:), b(:,:)
  allocate(a(60,60), b(60,60)); a = 1; b = 0
  call smooth(a, b, 59 + command_argument_count())
  print *, sum(b)
contains
  subroutine smooth(a, b, n)
    real(8) :: a(:,:), b(:,:)
    !$omp parallel do private(j)
    do i = 2, n
      do j = 2, i
        b(i,j) = a(i-1,j) + a(i+1,j) + a(i,j-1) + a(i,j+1)
      end do
    end do
  end subroutine
end program
"""


@pytest.mark.parametrize("flags", ["-O2 -fopenmp", "-Os -fopenmp", "-O1"])
def test_instructions_hoisted_out_of_a_loop_do_not_count(flags):
    Path("main.f90").write_text(TRIANGLE)
    counts = executions("main.f90", build("main.f90", "-g", *flags.split()))
    assert counts[12][0] == 58 * 59 // 2


def test_code_without_a_position_does_not_count_for_the_loop_before_it():
    Path("main.c").write_text(
        "int sum;\nint main(void) {\n#pragma omp parallel for num_threads(1)\n"
        "for (int i = 0; i < 10; i++)\n  for (int j = 0; j < 3; j++)\n    sum++;\n}\n")
    counts = executions("main.c", build("main.c", "-g", "-fopenmp"))
    assert (counts[5], counts[6]) == ((10, "exact"), (30, "exact"))


def test_lines_of_assembly_count_their_instructions():
    Path("main.s").write_text(
        ".globl main\n.type main, @function\nmain: mov $5, %eax\n1: paddd %xmm0, %xmm0\ndec %eax\n"
        'jnz 1b\nret\n.size main, .-main\n.section .note.GNU-stack,""\n')
    counts = executions("main.s", build("main.s", "-g"))
    assert counts == {line: (count, "exact") for line, count in enumerate([1, 5, 5, 5, 1], 3)}


KERNELS = """volatile int sink; float a[4000], b[4000];
int main(int argc, char** argv) {
  for (int i = 0; i < 1003 * argc; i++)
    sink = i;
  for (int i = 0; i < 4000; i++)
    a[i] += b[i] * argc;
}
"""


@pytest.mark.parametrize("compiler, unrolled_kind", [("gcc", "exact"), ("clang", "estimated")])
def test_unrolled_and_vectorised_lines_say_what_their_count_is(compiler, unrolled_kind):
    Path("main.c").write_text(KERNELS)
    counts = executions("main.c", build("main.c", "-g", "-O3", "-funroll-loops", compiler=compiler))
    assert counts[4] == (1003, unrolled_kind)
    passes, kind = counts[6]
    assert kind == "vector_passes" and 4000 % passes == 0 and passes <= 1000
    tally("merge", "run.tally", "run.tally", "-o", "twice.tally")
    for view in ["--source"], ["--by", "line", "--limit", "0"]:
        text = tally("report", *view, "twice.tally").stdout
        assert f"*{2 * passes:,} " in text and "note: * marks passes through vectorised" in text


def test_function_that_ran_only_inlined_has_no_line_that_never_ran():
    Path("main.c").write_text(
        "volatile int sink;\nvoid put(int x)\n{\n  sink = x;\n}\nint main() {\n  put(2);\n}\n")
    counts = executions("main.c", build("main.c", "-g", "-O2", compiler="clang"))
    assert counts[4] == (1, "exact") and all(count == 1 for count, kind in counts.values())


NESTED = """volatile int sink;
void unused()
{
  sink = 1;
}
static inline void only_inlined(int x) { sink = x; }
void also_inlined(int x)
{
  sink = x + 1;
}
int main(int argc, char**)
{
  void (*volatile never_called)() = [] {
    sink = 2;
  };
  only_inlined(argc);
  also_inlined(argc);
}
"""


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_lcov_export_keeps_the_rules_of_lcov_2(compiler, level):
    """There a function ends where the next one starts, and was called if any of its lines ran."""
    Path("main.cc").write_text(NESTED)
    lines = counted_lines(build("main.cc", "-g", level, compiler=compiler))["main.cc"]
    text = tally("export", "--format", "lcov", "run.tally").stdout
    starts = {name: int(line) for line, name in re.findall(r"(?m)^FN:(\d+),([^,\n]+)$", text)}
    calls = {name: int(count) for count, name in re.findall(r"(?m)^FNDA:(\d+),(.+)$", text)}
    in_order = sorted(starts, key=starts.get)
    assert [calls[name] for name in in_order] == [0, 1, 1, 1] and "only_inlined" in in_order[1]
    for name, start in starts.items():
        end = min([line for line in starts.values() if line > start] + [99])
        assert start in lines
        assert any(lines.get(line) for line in range(start, end)) == bool(calls[name])


def test_code_that_never_ran_counts_zero():
    Path("main.c").write_text("int main(void) {\n return 0;\n}\nint idle(void) {\n return 1;\n}\n")
    Path("other.c").write_text("int other(void) {\n return 2;\n}\n")
    files = counted_lines(build("main.c", "other.c", "-g"))
    assert files["main.c"] == {1: 1, 2: 1, 3: 1, 4: 0, 5: 0, 6: 0}
    assert files["other.c"] == {1: 0, 2: 0, 3: 0}


def test_unreadable_debug_information_costs_only_lines():
    program = build(LINES / "loops.c", "-g")
    Path("noise").write_bytes(b"\xff" * 100)
    run("objcopy", "--update-section=.debug_info=noise", program)
    assert "unreadable debug" in tally("count", "-q", "--", program).stderr
    text = tally("report", "--limit", "0").stdout
    assert "unreadable debug" in text and " one " in text
