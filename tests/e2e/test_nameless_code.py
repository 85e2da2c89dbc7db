"""Code without names: what tally says of it, and the ways in which it gets them."""

import os
import re
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest
from harness import PROGRAMS, build, function, report, run, tally
from sampling import stacks
from symbol_tools import build_id

NODE = ["node", "--no-turbo-inlining", "--interpreted-frames-native-stack",
        "--no-logfile-per-isolate"]
SCRIPT = PROGRAMS / "sample/hot.js"


def share_of_stacks(path, pattern):
    costs = stacks(path)
    return sum(cost for stack, cost in costs.items()
               if re.search(pattern, ";".join(stack))) / sum(costs.values())


def remove_perf_maps(path):
    for row in report("--by", "process", path)["processes"]:
        Path(f"/tmp/perf-{row['pid']}.map").unlink(missing_ok=True)


def test_the_runtimes_flag_is_named():
    summary = tally("sample", "-o", "p.tally", "--", *NODE, SCRIPT).stderr
    assert "--perf-basic-prof" in " ".join(summary.split())
    (advice,) = [line for line in report("p.tally")["advice"] if "generated code" in line]
    assert "--perf-basic-prof" in advice


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node_is_named_and_walked(flag):
    tally("sample", "-q", "-o", "p.tally", "--", *NODE, flag, SCRIPT)
    remove_perf_maps("p.tally")
    assert share_of_stacks("p.tally", r"node::Start.*outerLoop.*innerWork") > 0.6
    assert not any("generated" in text for text in report("p.tally").get("advice", []))


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node_in_perfs_file(flag):
    command = ["perf", "record", "-qNg", "-k1", "-o", "perf.data", "-e", "cpu-clock:u"]
    if run(*command, *NODE, flag, SCRIPT, status=None).returncode:
        pytest.skip("this machine does not let perf record")
    ours = sum(row["self"]["samples"] for row in report("perf.data")["functions"]
               if "innerWork" in row["name"])
    assert share_of_stacks("perf.data", r"outerLoop.*innerWork") > 0.6
    if flag == "--perf-basic-prof":
        assert ours == run("perf", "script", "-G", "-F", "ip,sym").stdout.count("innerWork")
    remove_perf_maps("perf.data")


def test_stubs_like_cpythons_are_walked():
    python = build("sample/stubs.c", "-O2", output="python3.12")
    tally("sample", "-q", "-o", "p.tally", python)
    assert share_of_stacks("p.tally", r"^_start;.*main;(evaluate;.generated[^;]*;){5}") > 0.9


@pytest.fixture
def stripped():
    """The profile p.tally of a stripped program, whose whole build is in served/."""
    Path("served").mkdir()
    shutil.copy(PROGRAMS / "symbols/hidden.c", ".")
    whole = build("hidden.c", "-O1", "-g", output="served/whole")
    run("strip", whole, "-o", "app")
    tally("count", "-q", "-o", "p.tally", "./app", "long")
    return whole


def test_a_stripped_program_is_named_in_each_view(stripped):
    (advice,) = report("p.tally")["advice"]
    assert "symbols of app" in advice and "--binary" in advice
    assert advice in " ".join(tally("report", "p.tally").stdout.split())
    assert not report("--binary", stripped, "p.tally").get("advice")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def with_server(port):
    return {**os.environ, "DEBUGINFOD_URLS": f"http://127.0.0.1:{port}", "no_proxy": "127.0.0.1",
            "DEBUGINFOD_CACHE_PATH": os.path.abspath("downloads")}


def test_debuginfod_gives_symbols_and_source(stripped):
    port = free_port()
    environment = with_server(port)
    server = subprocess.Popen(["debuginfod", "-d", "index", "-p", str(port), "-F", "served"],
                              stderr=subprocess.DEVNULL)
    try:
        ask = ["debuginfod-find", "executable", build_id(stripped)]
        for _ in range(600):
            shutil.rmtree("downloads", ignore_errors=True)
            if run(*ask, env=environment, status=None).returncode == 0:
                break
            time.sleep(0.1)
        assert "spin" not in tally("report", "p.tally").stdout
        result = tally("report", "p.tally", env=environment)
        assert " spin" in result.stdout and "fetched the debug file of" in result.stderr
        run("debuginfod-find", "source", build_id(stripped), Path("hidden.c").resolve(),
            env=environment)
    finally:
        server.terminate()
        server.wait()
    text = Path("hidden.c").read_text().splitlines()[3].strip()
    os.remove("hidden.c")
    assert text in tally("report", "--source", "p.tally", env=environment).stdout


def test_a_silent_server_costs_only_the_time_limit(stripped):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        environment = {**with_server(silent.getsockname()[1]), "TALLY_DEBUGINFOD_SECONDS": "1"}
        result = tally("report", "p.tally", env=environment)
    assert "app+0x" in result.stdout
    assert result.stderr.count("TALLY_DEBUGINFOD_SECONDS") == 1
    assert function(report("--binary", stripped, "p.tally"), "spin")["calls"] > 0
