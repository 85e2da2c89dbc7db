"""tally cc as the compiler of a build."""

import re
from pathlib import Path

import pytest
from harness import TALLY, assert_refused, installed, run, tally
from lprof_tools import compile_with, count_at, count_files, environment, execute, lprof

FAMILIES = ["gcc", "clang"]


@pytest.fixture(autouse=True)
def sources(in_empty_folder):
    Path("x.h").write_text("int x(int);\n")
    Path("x.c").write_text('#include "x.h"\nint x(int n) {\n  return n - 1; // x\n}\n')
    Path("main.c").write_text('#include "x.h"\nint main(void) {\n  return x(x(2)); // main\n}\n')


def test_without_flags_it_is_the_compiler():
    compile_with("-O2", "main.c", "x.c", "-o", "ours")
    run("gcc", "-O2", "main.c", "x.c", "-o", "theirs")
    assert Path("ours").read_bytes() == Path("theirs").read_bytes()
    for flags in (["--version"], ["-dumpmachine"], ["-v"], ["-E", "x.c"]):
        assert compile_with("-ql", *flags).returncode == 0
    assert compile_with("-ql", "-dumpmachine").stdout == run("gcc", "-dumpmachine").stdout
    Path("bad.c").write_text("int main(void) { return nothing; }\n")
    assert "nothing" in compile_with("-ql", "bad.c", status=1).stderr


@pytest.mark.parametrize("family", FAMILIES)
def test_only_files_compiled_with_ql_are_counted(family):
    compile_with("-ql", "-Werror", "-O2", "-MMD", "-c", "x.c", family=family)
    compile_with("-Werror", "-O2", "-c", "main.c", family=family)
    compile_with("-Werror", "main.o", "x.o", family=family)
    execute("./a.out")
    assert count_at("x") == 2 and "main" not in lprof("-ps").stdout
    assert Path("x.d").read_text() == "x.o: x.c x.h\n"


@pytest.mark.parametrize("flags", [[], ["-pipe"], ["-Wa,--defsym,a=1", "-I", "."]])
def test_clang_that_puts_options_after_the_assemblers_input(flags):
    tally("cc", "-ql", "main.c", "x.c", *flags, env=environment(TALLY_CC=installed("clang-16")))
    execute("./a.out")
    assert (count_at("x"), count_at("main")) == (2, 1)


@pytest.mark.parametrize("family", FAMILIES)
def test_response_files(family):
    Path("inner").write_bytes(b"-ql\r\n'-DWORDS=\"a b\\\\n\"'\r\n")
    Path("outer").write_text('@inner main.c x.c\n-o "my prog"')
    compile_with("@outer", family=family)
    execute("./my prog")
    assert count_at("x", "-o", "my prog") == 2
    assert '#define WORDS "a b\\n"' in compile_with("@inner", "-E", "-dM", "x.c").stdout
    Path("loop").write_text("@loop")
    assert_refused(compile_with("@loop", status=2), "include each other")


@pytest.mark.parametrize("family", FAMILIES)
def test_other_inputs_and_steps(family):
    Path("zero.S").write_text('.globl zero\nzero: xor %eax, %eax\nret\n'
                              '.section .note.GNU-stack,"",@progbits\n')
    compile_with("-ql", "x.h", "-o", "unused.gch", family=family)
    compile_with("-ql", "-S", "x.c", family=family)
    compile_with("-ql", "-c", "x.s", "zero.S", family=family)
    compile_with("-ql", "-r", "x.o", "zero.o", "-o", "both.o", family=family)
    compile_with("-ql", "both.o", "-xc", "main.c", family=family)
    execute("./a.out")
    assert (count_at("x"), count_at("main")) == (2, 1)


def test_choice_of_compiler():
    def compile_by(compiler, **options):
        return tally("cc", "-ql", "main.c", "x.c", env=environment(TALLY_CC=compiler), **options)

    Path("wrapper").write_text('#!/bin/sh\nexec clang "$@"\n')
    Path("wrapper").chmod(0o755)
    for compiler in ("./wrapper", "env gcc"):
        compile_by(compiler)
        execute("./a.out")
        assert count_at("x") == 2
    assert_refused(compile_by("no-such-cc", status=127), "no-such-cc")
    assert_refused(compile_by(f"{TALLY} cc", status=2), "TALLY_CC")
    assert_refused(compile_with("-ql", "-m32", "x.c", status=2), "-m32")


def build_environment():
    return environment(CC=f"{TALLY} cc", CFLAGS="-ql -O2")


def test_cmake_with_a_shared_library():
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(p C)\nadd_library(x SHARED x.c)\n"
        "add_executable(prog main.c)\ntarget_link_libraries(prog x)\n")
    run("cmake", "-B", "build", env=build_environment())
    run("cmake", "--build", "build")
    execute("build/prog")
    assert count_files() == ["libx.so.cnt", "prog.cnt"]
    assert count_at("x", "-c", "libx.so.cnt") == 2


def test_autoconf_and_make():
    Path("configure.ac").write_text(
        "AC_INIT([p],[1])\nAC_PROG_CC\nAC_CHECK_FUNCS([fork no_such_function])\n"
        "AC_CHECK_SIZEOF([long])\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n")
    Path("Makefile.in").write_text("CC=@CC@\nCFLAGS=@CFLAGS@\nmain: main.o x.o\n")
    run("autoconf")
    output = run("./configure", env=build_environment()).stdout
    assert re.findall(r"(?:fork|function|long)\.\.\. (\w+)", output) == ["yes", "no", "8"]
    run("make")
    execute("./main")
    assert count_at("x", "-o", "main") == 2
