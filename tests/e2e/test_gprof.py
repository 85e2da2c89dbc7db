"""tally gprof beside GNU gprof, and the -pg runtime."""

import random
import re
import shutil
import struct
from pathlib import Path

import pytest
from harness import assert_refused, build, function, report, run, tally
from lprof_tools import COMPILED, compile_with, environment

CALLS = {"leaf": 15, "ping": 8, "pong": 7, "recurse": 1}


def ours(*arguments):
    return tally("gprof", "-b", *arguments).stdout


def gnu(*arguments):
    return run("gprof", "-b", *arguments).stdout


def flat(text):
    """Self seconds and calls by name."""
    rows = re.findall(r"(?m)^ *[\d.]+ +[\d.]+ +([\d.]+) +(?:(\d+) +[\d.]+ +[\d.]+ +)?(\S.*)$",
                      text.split("\f")[0])
    return {name: (float(seconds), int(calls or 0)) for seconds, calls, name in rows}


def calls(text):
    return {name: count for name, (_, count) in flat(text).items() if count}


def graph(text):
    """The entries of a call graph, without what depends on the order of equals."""
    body = text.split("called     name\n")[1].split("\f")[0]
    body = re.sub(r"[\[(]\d+[\])]|(?<=cycle )\d+", "", body)
    return sorted(sorted(" ".join(line.split()) for line in entry.splitlines())
                  for entry in body.split("-" * 47 + "\n"))


def addresses(program):
    rows = [line.split() for line in run("nm", "-S", program).stdout.splitlines()]
    return {row[3]: (int(row[0], 16), int(row[1], 16)) for row in rows if len(row) == 4}


def after_mcount(program):
    """Where each function's call of mcount returns to."""
    code = run("objdump", "-d", program).stdout
    found = re.findall(r"<(\w+)>:\n(?:.+\n)*?.*<_?mcount.*\n *(\w+):", code)
    return {name: int(address, 16) for name, address in found}


@pytest.mark.parametrize("seed", range(3))
def test_random_call_graphs_equal_gnu_gprofs(seed):
    chance = random.Random(seed)
    names = [f"f{n}" for n in range(25)]
    Path("p.c").write_text("volatile int g;\nint main(void) {}\n" + "".join(
        f"void {name}(void) {{ g++; g++; g++; }}\n" for name in names))
    build("p.c", "-pg", output="a.out")
    places, callees = addresses("a.out"), after_mcount("a.out")
    low, high = places["f0"][0] & ~3, (sum(places["f24"]) + 3) & ~3
    bins = [chance.choice([0, 0, 2 * chance.randrange(500)]) for _ in range((high - low) // 4)]
    bins[0] = bins[-1] = 0
    data = b"gmon" + struct.pack("<I12x", 1)
    data += struct.pack(f"<BQQII15sc{len(bins)}H", 0, low, high, len(bins), 100, b"seconds", b"s",
                        *bins)
    arcs = [(chance.choice(names), chance.choice(names)) for _ in range(40)]
    for caller, callee in arcs + [("main", name) for name in names]:
        site = sum(places[caller]) - 2
        data += struct.pack("<BQQI", 1, site, callees[callee], chance.randrange(1, 9999))
    Path("gmon.out").write_bytes(data)
    assert ours("-p") == gnu("-p")
    assert graph(ours("-q")) == graph(gnu("-q"))
    assert "cycle" in ours("-q")


def test_glibcs_files_and_the_options():
    build(COMPILED / "call_graph.c", "-pg", output="a.out")
    run("./a.out", 3_000_000)
    assert calls(ours()) == calls(gnu()) == CALLS
    for name, (seconds, _) in flat(gnu()).items():
        assert flat(ours())[name][0] == pytest.approx(seconds, abs=0.011)
    assert ours() == ours("-p") + "\f\n" + ours("-q") == ours("a.out", "gmon.out")
    assert ours("-Q") == ours("-p") and ours("-P") == ours("--graph")
    assert "estimate" in tally("gprof").stdout and "estimate" not in ours()
    assert "unused" in flat(ours("-z")) and "unused" not in flat(ours())
    assert list(flat(ours("-pleaf"))) == ["leaf"]
    assert sorted(re.findall(r"(?m)^\[.* (\w+) \[", ours("-qrecurse"))) == ["leaf", "recurse"]

    doubled = {name: 2 * count for name, count in CALLS.items()}
    assert calls(ours("a.out", "gmon.out", "gmon.out")) == doubled
    assert ours("-s", "a.out", "gmon.out", "gmon.out") == ""
    summed, twice = gnu("a.out", "gmon.sum"), gnu("a.out", "gmon.out", "gmon.out")
    assert flat(summed) == flat(twice) and graph(summed) == graph(twice)

    profile = report("gmon.out", "--binary", "a.out")
    assert {name: function(profile, name)["calls"] for name in CALLS} == {**CALLS, "recurse": 5}
    assert function(profile, "main")["inclusive"] == pytest.approx(profile["totals"], abs=2)
    assert "inclusive estimated" in tally("report", "gmon.out", "--binary", "a.out").stdout


def test_bad_input():
    build(COMPILED / "call_graph.c", "-pg", output="a.out")
    assert_refused(tally("gprof", status=2), "gmon.out")
    run("./a.out")
    other = build(COMPILED / "actions.c", "-pg", "-O2")
    assert_refused(tally("gprof", other, status=2), "gmon.out", "another program or build")
    assert_refused(tally("gprof", "-k", status=2), "-k")
    assert "--binary" in tally("report", "gmon.out").stdout
    Path("cut").write_bytes(Path("gmon.out").read_bytes()[:-3])
    assert_refused(tally("gprof", "a.out", "cut", status=2), "cut", "truncated")


def test_gnu_gprof_gives_a_clones_calls_to_its_neighbour():
    Path("p.c").write_text(
        "volatile int g;\nstatic __attribute__((noinline)) void f(int* p) { g += *p; }\n"
        "int main(int n, char** v) { for (int i = 0; i < 7; i++) f(&n); }\n")
    build("p.c", "-pg", "-O2", output="a.out")
    run("./a.out")
    assert calls(ours("--no-demangle")) == {"f.isra.0": 7}
    assert calls(gnu()) != {"f.isra.0": 7}
    assert function(report("gmon.out", "--binary", "a.out"), "f")["calls"] == 7


def test_gnu_gprof_gives_an_early_call_to_the_function_before():
    Path("p.c").write_text(
        '#define AT(n) __asm__(".text; .balign 16; .skip " #n);\nvoid leaf(void) {}\n'
        "AT(0) void before(void) {}\nAT(1) void wrap(void) { leaf(); }\n"
        "int main(void) { wrap(); }\n")
    build("p.c", "-pg", "-no-pie", "-fno-pie", "-fno-toplevel-reorder", output="a.out")
    run("./a.out")
    assert re.search(r"1/1 +wrap .*\n\[.* leaf", ours("-q"))
    assert re.search(r"1/1 +before .*\n\[.* leaf", gnu("-q"))


def test_gnu_gprofs_times_add_up_to_more_than_was_sampled():
    build(COMPILED / "call_graph.c", "-pg", output="a.out")
    start, size = addresses("a.out")["leaf"]
    bins = [0] * 501  # glibc too has a few more bins than a quarter of the bytes
    bins[size // 8] = 10_000
    Path("gmon.out").write_bytes(b"gmon" + struct.pack(
        "<I12xBQQII15sc501H", 1, 0, start, start + 2000, 501, 100, b"seconds", b"s", *bins))
    assert flat(ours("-p")) == {"leaf": (100.0, 0)} and flat(gnu("-p")) == {"leaf": (100.2, 0)}


def test_32_bit_file():
    histogram = struct.pack("<BIIII15sc4H", 0, 0x1000, 0x1010, 4, 100, b"seconds", b"s", 2, 0, 7, 0)
    arc = struct.pack("<BIII", 1, 0x1001, 0x1009, 5)
    Path("gmon.out").write_bytes(b"gmon" + struct.pack("<I12x", 1) + histogram + arc)
    profile = report("gmon.out")
    assert profile["totals"] == {"cpu_time": 90_000_000, "samples": 9}
    assert sum(row["calls"] for row in profile["functions"]) == 5


@pytest.mark.parametrize("family, flags", [
    ("gcc", "-O0"), ("gcc", "-O2 -static"), ("gcc", "-O2 -mfentry -no-pie"), ("clang", "-O1")])
def test_our_runtime(family, flags):
    compile_with("-pg", COMPILED / "call_graph.c", *flags.split(), family=family)
    assert run("./a.out", 25_000_000).stderr == ""
    assert calls(ours()) == calls(gnu()) == {**CALLS, "main": 1}
    assert flat(ours())["leaf"][0] == flat(gnu())["leaf"][0] > 0


def test_calls_are_exact_under_threads():
    compile_with("-pg", "-O2", COMPILED / "threads.c", "-pthread")
    run("./a.out", 3, 4, 2_000_000)
    assert calls(ours()) == calls(gnu()) == {"take_step": 24_000_000, "work": 12, "run_threads": 1,
                                             "main": 1}


@pytest.mark.parametrize("main_flags, flags", [(["-pg"], []), ([], ["-DLARGE_THREAD_LOCAL"])])
def test_each_shared_object_has_its_own_file(main_flags, flags):
    compile_with("-pg", "-shared", "-fPIC", COMPILED / "threads.c", *flags, "-o", "libx.so")
    shutil.copy("libx.so", "liby.so")
    compile_with(*main_flags, COMPILED / "load_threads.c")
    run("./a.out", "./libx.so", "./liby.so", "./libx.so")
    assert Path("gmon.out").exists() == bool(main_flags)
    for name, steps in (("libx.so", 8_000_000), ("liby.so", 4_000_000)):
        files = (name, f"{name}.gmon.out")
        assert calls(ours(*files))["take_step"] == calls(gnu(*files))["take_step"] == steps
    assert report("libx.so.gmon.out", "--binary", "libx.so")["totals"]["samples"] > 0


def test_fork_prefix_and_exec():
    compile_with("-pg", COMPILED / "actions.c")
    run("./a.out", 5, "fork", 20_000_000)
    (child,) = Path().glob("gmon.out.*")
    assert calls(ours()) == {"turn": 5, "main": 1}
    assert calls(ours("a.out", child)) == {"turn": 20_000_000}
    assert report(child, "--binary", "a.out")["totals"]["samples"] > 0
    run("./a.out", 2, env=environment(GMON_OUT_PREFIX="named"))
    assert calls(ours("a.out", *Path().glob("named.*")))["turn"] == 2
    run("./a.out", "exec")  # the timer must not kill the next program


def test_arguments_survive_the_counting():
    compile_with("-pg", "-ql", COMPILED.parent / "lines" / "registers.c")
    run("./a.out")
    assert calls(ours())["sum"] == 1
