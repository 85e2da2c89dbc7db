"""Names that take more than a symbol table: folded code, stripped code, and symbols found late."""

import os
import re
import shutil
from pathlib import Path

import pytest
from harness import PROGRAMS, build, function, report, run, tally
from symbol_tools import build_id, instructions, symbolize, symbols


def counted(program, *arguments):
    tally("count", "-q", "--repeatable", "-o", "p.tally", "--", program, *arguments)
    return report("p.tally")


def own_rows(profile):
    return sorted((row["name"], row["line"] or 0, row["calls"], row["self"]["instructions"],
                   row["inclusive"]["instructions"])
                  for row in profile["functions"] if row["module"] == "hidden")


def own_lines(*arguments):
    return {row["line"]: row["executions"] for row in report("--by", "line", *arguments)["lines"]
            if (row["file"] or "").endswith("hidden.c")}


@pytest.mark.parametrize("command", [
    "gcc -O1 -DLINKAGE= -ffunction-sections -fuse-ld=gold -Wl,--icf=all -g",
    "clang -O1 -DLINKAGE= -ffunction-sections -fuse-ld=lld -Wl,--icf=all -g",
    "clang -O1 -DLINKAGE=static -ffunction-sections -fuse-ld=lld -Wl,--icf=all",
    "gcc -O2 -DLINKAGE=static -g",
])
def test_folded_functions_are_all_named(command):
    compiler, *flags = command.split()
    profile = counted(build("symbols/twins.c", *flags, compiler=compiler))
    (row,) = [row for row in profile["functions"] if "aliases" in row and row["module"] == "twins"]
    (alias,) = row["aliases"]
    assert ({row["name"], alias["name"]}, row["calls"]) == ({"alpha", "omega"}, 9)
    assert row["line"] == ({"alpha": 3, "omega": 4}[row["name"]] if "-g" in flags else None)
    assert f"{row['name']} (also {alias['name']})" in tally("report", "p.tally").stdout
    tally("merge", "p.tally", "p.tally", "-o", "sum.tally")
    for name in ["alpha", "omega"]:
        focused = report("--focus", name, "sum.tally")
        assert focused["totals"]["instructions"] == 2 * row["inclusive"]["instructions"]


def test_constructors_and_the_c_library_have_no_aliases():
    Path("a.cc").write_text("#include <cstdio>\nstruct A { A(); ~A(); }; A::A() { puts(\"a\"); }"
                            " A::~A() { delete new int; } int main() { A a; }")
    profile = counted(build("a.cc", "-g"))
    for name in ["A::A", "A::~A", "puts", "malloc", "free", "write"]:
        assert "aliases" not in function(profile, name)


def test_mini_debug_info():
    program = build("symbols/hidden.c", "-O1")
    run("objcopy", "--only-keep-debug", program, "mini")
    run("xz", "mini")
    run("objcopy", "--strip-all", "--add-section", ".gnu_debugdata=mini.xz", program)
    assert function(counted(program), "spin")["calls"] == 7
    Path("cut").write_bytes(Path("mini.xz").read_bytes()[:-100])
    run("objcopy", "--update-section", ".gnu_debugdata=cut", program)
    assert "spin" not in [row["name"] for row in counted(program)["functions"]]


@pytest.mark.parametrize("package", [".debug/hidden.debug.dwp", ".debug/hidden.dwp", "hidden.dwp"])
def test_a_package_of_split_units_beside_the_debug_file(package):
    run("clang", "-O2", "-g", "-gsplit-dwarf", "-c", PROGRAMS / "symbols/hidden.c")
    run("clang", "hidden.o", "-o", "hidden")
    addresses = instructions("hidden")
    whole = symbolize("hidden", addresses)
    assert any(len(place.frames) == 2 for place in whole.values())
    os.mkdir(".debug")
    run("llvm-dwp", "hidden.dwo", "-o", package)
    os.remove("hidden.dwo")
    run("objcopy", "--only-keep-debug", "hidden", ".debug/hidden.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=.debug/hidden.debug", "hidden")
    assert symbolize("hidden", addresses) == whole


@pytest.mark.parametrize("command", ["gcc -O2", "gcc -O0 -no-pie", "clang -O2"])
def test_stripped_code_without_frames_keeps_its_bounds(command):
    Path("a.c").write_text("""
        volatile long s;
        #define F(name, body) __attribute__((noinline)) void name(long n) { body; }
        F(called, while (n--) s += n)
        F(by_pointer, if (n > 9) { while (n--) s ^= n; return; } s = 1)
        F(chooses, switch (n) { case 0: s += 3; break; case 1: s *= 5; break; case 2: s ^= 9; break;
                                case 3: s -= n; break; case 4: s <<= 2; break; case 5: s = 0; })
        F(tail, s = n; called(n + 1))
        void (*volatile pointer)(long) = by_pointer;
        int main(int n, char** v) { called(n); pointer(n); chooses(n); tail(n); return 0; }
    """)
    compiler, *flags = command.split()
    program = build("a.c", "-fno-asynchronous-unwind-tables", *flags, compiler=compiler)
    functions = symbols(program)
    addresses = set(instructions(program))
    run("strip", program)
    places = symbolize(program, addresses)
    assert len(functions) >= 5
    for name, start, size in functions:
        inside = addresses & set(range(start, start + size))
        assert {places[address].entry for address in inside} == {start}, name


def test_stripped_go_has_the_names_and_lines_of_its_own_tables():
    for name, flags in [("whole", ""), ("pair", "-s -w")]:
        run("go", "build", f"-ldflags={flags}", "-o", name, PROGRAMS / "symbols/pair.go")
    addresses = [address for name, start, size in symbols("whole")
                 if name.startswith(("main.", "runtime.mallocgc", "runtime.gcDrain"))
                 for address in range(start, start + size, 3)]

    def frames(binary):
        return [(place.entry, [(frame.name, frame.file, frame.line) for frame in place.frames])
                for place in symbolize(binary, addresses).values()]

    assert frames("pair") == frames("whole")
    tally("count", "-q", "-o", "p.tally", "./pair")
    assert function(report("p.tally"), "main.one")["calls"] >= 20
    assert function(report("--inlines", "p.tally"), "main.square")["self"]["instructions"] > 0


@pytest.fixture
def stripped_run():
    """Leaves `whole` and a profile of its stripped copy. Gives what `whole` itself would give."""
    def record(*flags):
        program = build(shutil.copy(PROGRAMS / "symbols/hidden.c", "."), "-O0", "-g", *flags)
        truth = own_rows(counted(program)), own_lines("p.tally")
        assert truth[1][6] == 700
        shutil.copy(program, "whole")
        run("objcopy", "--only-keep-debug", program, "only.debug")
        run("strip", program)
        assert "spin" not in [row["name"] for row in counted(program)["functions"]]
        return truth
    return record


@pytest.mark.parametrize("file, flags", [
    ("whole", []), ("only.debug", []), ("whole", ["-Wl,--build-id=none"])])
def test_a_binary_names_an_old_profile(stripped_run, file, flags):
    truth = stripped_run(*flags)
    late = ["--binary", file, "p.tally"]
    assert (own_rows(report(*late)), own_lines(*late)) == truth
    assert tally("report", *late).stderr == ""
    assert ";spin " in tally("export", "--format", "folded", *late).stdout
    tally("merge", *late, "-o", "named.tally")
    os.remove(file)
    assert own_rows(report("named.tally")) == truth[0]


def test_a_debug_folder_names_an_old_profile(stripped_run, monkeypatch):
    rows, lines = stripped_run()
    name = build_id("whole")
    os.renames("only.debug", f"debug/.build-id/{name[:2]}/{name[2:]}.debug")
    monkeypatch.setenv("TALLY_DEBUG_DIRS", "debug")
    assert (own_rows(report("p.tally")), own_lines("p.tally")) == (rows, lines)
    os.remove("hidden")
    assert function(report("p.tally"), "spin")["calls"] == 7


def test_a_sampled_profile_is_named_late():
    program = build("symbols/hidden.c", "-O1", "-g")
    run("strip", shutil.copy(program, "whole"), "-o", program)
    tally("sample", "-q", "-o", "p.tally", program, "long")
    assert function(report("--binary", "whole", "p.tally"), "spin")["line"] == 4


@pytest.mark.parametrize("sampler", ["auto", "ptrace"])
def test_sampled_generated_code_is_named_from_the_perf_map_of_its_time(sampler):
    program = build("symbols/generator.c", "-O1", "-fno-omit-frame-pointer")
    result = tally("sample", "-q", "--sampler", sampler, "-o", "p.tally", program)
    os.remove(result.stdout.strip())
    tally("merge", "p.tally", "p.tally", "-o", "sum.tally")
    samples = {row["name"]: row["self"]["samples"] for row in report("sum.tally")["functions"]
               if row["module"] == "[generated]"}
    assert {"first", "second", "listed at exit"} <= samples.keys()
    assert samples.keys() <= {"first", "second", "second or first", "listed at exit"}
    # Each runs from a caller of its own, which shows when a sample was taken.
    stacks = tally("export", "--format", "folded", "p.tally").stdout
    named = set(re.findall(r"run_(\w+);(first|second) \d", stacks))
    assert named == {("first", "first"), ("second", "second")}


def test_a_binary_that_fits_nothing_is_said(stripped_run):
    stripped_run()
    other = build("hidden.c", "-O1", "-g", output="other")
    result = tally("report", "--binary", other, "p.tally", "p.tally")
    assert result.stderr.count("other: not used") == 1 and "spin" not in result.stdout
