"""Runs the recipes of docs/bench.md as they stand there."""

import os
import re
from pathlib import Path

import pytest
from harness import PREFIX, TESTS, report, run, tally

SMALL_SUITE = """#include <benchmark/benchmark.h>
static void sum(benchmark::State& state) {
  for (auto _ : state)
    for (int turn = 0; turn < 100; ++turn) benchmark::DoNotOptimize(turn);
}
BENCHMARK(sum);
BENCHMARK_MAIN();
"""


def recipe(heading):
    manual = (TESTS.parent / "docs/bench.md").read_text()
    section = manual.split(f"### {heading}\n")[1].split("\n##")[0]
    return re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)


def slow_down(source):
    source.write_text(source.read_text().replace("100", "110"))


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", PREFIX, "--prefix", prefix)
    (package,) = prefix.rglob("tally-region.pc")
    return {**os.environ, "PATH": f"{prefix}/bin:{os.environ['PATH']}",
            "PKG_CONFIG_PATH": str(package.parent)}


def test_ctest(installed):
    Path("suite.cc").write_text(SMALL_SUITE)
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(user CXX)\nadd_executable(suite suite.cc)\n"
        "target_link_libraries(suite benchmark)\n" + recipe("With ctest")[0])
    run("cmake", "-B", "a build", "-DCMAKE_BUILD_TYPE=RelWithDebInfo", env=installed)
    ctest = ["ctest", "--test-dir", "a build", "--output-on-failure"]
    renew = ["cmake", "--build", "a build", "--target", "tally_baselines"]
    assert "build the target speed_baseline" in run(*ctest, status=8).stdout
    run(*renew)
    run(*ctest)
    slow_down(Path("suite.cc"))
    run("cmake", "--build", "a build")
    assert re.search("FAIL: sum .*suite.cc:4", run(*ctest, status=8).stdout, re.DOTALL)
    run(*renew)
    run(*ctest)


def test_merge_base(installed):
    Path("origin").mkdir()
    Path("origin/suite.cc").write_text(SMALL_SUITE)
    Path("origin/Makefile").write_text("CXXFLAGS = -O2 -g\nLDLIBS = -lbenchmark\n")
    commit = "git -c user.name=test -c user.email=test@example.com commit -qam change"
    run("sh", "-ec", f"git init -qb main; git add .; {commit}", cwd="origin")
    run("git", "clone", "origin", "work")
    job = ["sh", "-c", recipe("Against the merge base")[0]]
    run(*job, cwd="work", env=installed)
    assert "PASS" in Path("work/diff.md").read_text()
    run("git", "worktree", "remove", "--force", "../base", cwd="work")
    slow_down(Path("work/suite.cc"))
    run("sh", "-c", commit, cwd="work")
    run(*job, cwd="work", env=installed, status=1)
    assert "FAIL: sum" in Path("work/diff.md").read_text()


def test_cargo(installed):
    helper, commands = recipe("With cargo")
    Path("Cargo.toml").write_text('[package]\nname = "user"\nversion = "0.1.0"\nedition = "2021"\n'
                                  '[[bench]]\nname = "speed"\nharness = false\n')
    Path("benches").mkdir()
    source = Path("benches/speed.rs")
    source.write_text(helper + """fn main() {
        region("sum", || for turn in 0..100 { unsafe { std::ptr::read_volatile(&turn); } });
        region("fixed", || ());
    }""")
    run("sh", "-ec", commands, env=installed)
    assert [row["name"] for row in report("new.tally")["benchmarks"]] == ["fixed", "sum"]
    os.rename("new.tally", "old.tally")
    source.write_text(source.read_text().replace("0..100", "0..200"))
    run("sh", "-ec", commands, env=installed)
    verdict = tally("diff", "old.tally", "new.tally", "--max-increase", "2%", status=1).stdout
    assert re.findall(r"FAIL: (\w+)", verdict) == ["sum"]
