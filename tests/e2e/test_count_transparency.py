"""Programs run under the engine as they do natively."""

import os
import pty
import select
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from counting import COUNT, LARGE, calls, cost, count, known_costs, rows_by
from harness import TALLY, TESTS, assert_refused, build, report, run, tally


@pytest.mark.parametrize("mode", ["count", "sim"])
def test_stress_cases(mode):
    cases = [*(TESTS / "stress" / "cases").iterdir(), *(COUNT / "cases").glob("*.c")]
    run(sys.executable, TESTS / "stress" / "run", mode, "--tally", TALLY, *cases, timeout=600)


def script(name, text):
    Path(name).write_text(text)
    os.chmod(name, 0o755)
    return f"./{name}"


def test_scripts_get_the_kernels_arguments():
    script("inner", "#!/bin/echo  one two \n")
    for program in [script("outer", "#! ./inner three\n"), script("plain", "echo $0 $1\n")]:
        native = run("env", program, "four").stdout
        assert tally("count", "-q", "--", program, "four").stdout == native
        assert tally("count", "-q", "--", "env", program, "four").stdout == native


def test_environment_input_and_descriptors_are_untouched():
    shell = ["bash", "-c", "cat; env; ls /proc/self/fd; tr '\\0' ' ' < /proc/$$/cmdline; exit 3"]
    options = {"input": "typed\n", "status": 3, "env": {"LD_PRELOAD": "libm.so.6", "A": "b c"}}
    assert tally("count", "-q", "--", *shell, **options).stdout == run(*shell, **options).stdout


def test_make_gives_one_profile_for_the_tree():
    Path("Makefile").write_text(f"all: a b\na b:\n\t{known_costs()} large | cat > $@\n")
    profile = count("make", "-j2")
    assert cost(profile, "spin") == 2 * LARGE and calls(profile, "large") == 2
    assert sum(row["command"][1:] == ["large"] for row in rows_by("process")) == 2


def test_a_small_code_cache_is_emptied_and_nothing_changes():
    Path("threads.py").write_text(
        "import threading, json, decimal, argparse\n"
        "work = lambda: print(end=str(len(json.dumps([decimal.Decimal(7).sqrt()], default=str))))\n"
        "for thread in [threading.Thread(target=work) for _ in range(4)]: thread.start()\n"
    )
    command = [sys.executable, "-I", "threads.py"]
    assert tally("count", "-q", "--code-cache", "4", *command).stdout == run(*command).stdout
    sqlite = ["sqlite3", ":memory:", "create table t(a); insert into t values (1); select * from t"]
    sizes = [["--repeatable", "--code-cache", size] for size in ["4", "384"]]
    small, large = (count(*sqlite, mode="sim", options=options) for options in sizes)
    assert cost(small, "sqlite3_step") == cost(large, "sqlite3_step") > 0


def test_generated_code_is_named_from_the_perf_map():
    os.remove(tally("count", "-q", "-o", "p.tally", known_costs(), "generate").stdout.strip())
    profile = report("p.tally")
    assert (cost(profile, "jit <made up>"), calls(profile, "jit <made up>")) == (30, 10)


def test_a_program_that_was_deleted_keeps_its_names():
    shutil.copy(known_costs(), "gone")
    assert cost(count("sh", "-c", "./gone large; rm gone"), "spin") == LARGE


def start_waiting(*words, **options):
    command = [TALLY, "count", "-o", "p.tally", "--", known_costs(), "large", "wait", *words]
    pipes = {name: subprocess.PIPE for name in ["stdin", "stdout", "stderr"]}
    process = subprocess.Popen(command, text=True, **pipes, **options)
    return process, int(process.stdout.readline())


@pytest.mark.parametrize("target", ["program", "tally", "group"])
def test_nothing_is_lost_to_a_signal(target):
    process, program = start_waiting(start_new_session=True)
    number = {"program": signal.SIGKILL, "tally": signal.SIGTERM, "group": signal.SIGINT}[target]
    os.kill({"program": program, "tally": process.pid, "group": -process.pid}[target], number)
    assert process.wait(60) == -number
    assert number.name in process.communicate()[1]
    profile = report("p.tally")
    assert cost(profile, "spin") == LARGE < cost(profile, "main")


def test_snapshot_of_a_running_program():
    process, program = start_waiting("large")
    for pid in [program, process.pid]:
        tally("snapshot", pid, "-o", "now.tally")
        assert cost(report("now.tally"), "spin") == LARGE < cost(report("now.tally"), "main")
    process.communicate("\n", timeout=60)
    assert cost(report("p.tally"), "spin") == 2 * LARGE
    assert_refused(tally("snapshot", os.getpid(), status=2), os.getpid(), "not running under")


def test_a_child_that_has_hardly_begun_is_known_to_outlive_the_program():
    command = ["taskset", "-c", min(os.sched_getaffinity(0)), TALLY, "count", "-q", "--"]
    for _ in range(40):
        assert "outlived" in run(*command, "sh", "-c", "sleep 3 > /dev/null 2>&1 &").stderr


def test_a_child_that_outlives_the_program_goes_on():
    os.mkfifo("go")
    os.mkfifo("done")
    later = "(read line < go; /bin/echo $line > done) > /dev/null 2>&1 &"
    assert "outlived" in tally("count", "-q", "--", "sh", "-c", later).stderr
    Path("go").write_text("alive\n")
    assert Path("done").read_text() == "alive\n"


def test_job_control_at_a_terminal():
    shell, terminal = pty.fork()
    if shell == 0:
        os.execve("/bin/bash", ["bash", "--norc", "-i"], {"PS1": "", "HISTFILE": "/dev/null"})

    def type_and_expect(keys, expected):
        os.write(terminal, keys.encode())
        seen = ""
        while expected not in seen:
            assert select.select([terminal], [], [], 60)[0], seen
            seen += os.read(terminal, 4096).decode()

    try:
        program = "test -t 0 && echo $((6 * 7)); kill -STOP $$; echo $((7 * 8)); read line"
        type_and_expect(f"{TALLY} count -q -o p.tally -- sh -c '{program}'\n", "Stopped")
        type_and_expect("fg\n", "56")
        type_and_expect("\x1a", "Stopped")
        type_and_expect("fg; echo status $((100 + $?))\nline\n", "status 100")
        program = "trap \"echo $((8 * 9))\" TSTP; echo $((9 * 9)); read line; exit 5"
        type_and_expect(f"{TALLY} count -q -o p.tally -- sh -c '{program}'; echo =$?\n", "81")
        type_and_expect("\x1a\n", "=5")
    finally:
        os.kill(shell, signal.SIGKILL)
        os.waitpid(shell, 0)
    assert report("p.tally")["totals"]["instructions"] > 0


def unsuitable_program(kind):
    if kind == "32-bit":
        Path("exit.s").write_text(".globl _start\n_start: mov $1,%eax; xor %ebx,%ebx; int $0x80\n")
        return build("exit.s", "-m32", "-nostdlib", "-static", output="program")
    image = bytearray(Path("/bin/true").read_bytes())
    if kind == "architecture":
        image[18] = 183
    Path("program").write_bytes(image[:300] if kind == "damaged" else image)
    os.chmod("program", {"setuid": 0o4755, "not executable": 0o644}.get(kind, 0o755))
    return Path("program").resolve()


@pytest.mark.parametrize("kind", ["32-bit", "architecture", "damaged", "setuid", "not executable"])
def test_unsuitable_programs_are_refused(kind):
    Path("p.tally").write_text("earlier")
    program = unsuitable_program(kind)
    assert_refused(tally("count", "-o", "p.tally", "--", program, status=126), program, kind)
    assert Path("p.tally").read_text() == "earlier"


@pytest.mark.parametrize("kind", ["32-bit", "setuid"])
def test_such_a_child_runs_natively_with_a_warning(kind):
    shell = ["sh", "-c", f"{unsuitable_program(kind)}; echo $?"]
    result = tally("count", "-q", "--", *shell)
    assert result.stdout == run(*shell).stdout
    assert kind in result.stderr or result.stdout != "0\n"  # the kernel may lack 32-bit support


def test_missing_programs_and_unwritable_output():
    assert_refused(tally("count", "--", "no-such", status=127), "no-such", "not found")
    assert_refused(tally("count", script("s", "#!/no/such\n"), status=127), "interpreter")
    assert_refused(tally("count", "-o", "no/p.tally", "touch", "ran", status=125), "no/p.tally")
    assert not Path("ran").exists()
