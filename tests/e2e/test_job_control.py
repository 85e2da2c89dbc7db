"""Signals and the terminal's keys act on a recorded program as they do on a native one."""

import os
import pty
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import TALLY, build, report, tally
from sampling import program

COMMANDS = ["count", "sim", "sample", "sample --sampler ptrace", "profile", "stat", "probe -f main"]
VALGRIND = "valgrind --tool=callgrind --callgrind-out-file=out"


def recorder(command):
    return f"{TALLY} {command} -q" + ("" if command == VALGRIND else " -o out --")


def await_state(pid, states):
    deadline = time.monotonic() + 60
    while Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] not in states:
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture(scope="module")
def listener(tmp_path_factory):
    return build("interruptions/listener.c", output=tmp_path_factory.mktemp("built") / "listener")


@pytest.fixture
def type_and_expect():
    """Yield a function that types into an interactive shell, and waits for some text."""
    shell, terminal = pty.fork()
    if shell == 0:
        for number in signal.SIGINT, signal.SIGTSTP:
            signal.signal(number, signal.SIG_DFL)
        os.execve("/bin/bash", ["bash", "--norc", "-i"], {"PS1": "prompt", "HISTFILE": "/dev/null"})

    def exchange(keys, expected):
        os.write(terminal, keys.encode())
        seen = ""
        while expected not in seen:
            assert select.select([terminal], [], [], 60)[0], seen
            seen += os.read(terminal, 4096).decode()
        return seen

    exchange("", "prompt")
    yield exchange
    os.close(terminal)
    os.waitpid(shell, 0)


@pytest.mark.parametrize("mode", ["plain", "own_group"])
@pytest.mark.parametrize("command", [*COMMANDS, VALGRIND])
def test_ctrl_z_stops_the_job_and_ctrl_c_ends_it(type_and_expect, listener, command, mode):
    type_and_expect(f"{recorder(command)} {listener} {mode}\n", "ready")
    for _ in range(2):
        type_and_expect("\x1a", "Stopped")
        await_state(Path("pid").read_text(), "Tt")
        type_and_expect("fg\n", "continued")
    type_and_expect("\x03", "prompt")
    type_and_expect("echo status $?\n", "status 130")
    assert report("out")["events"]


@pytest.mark.parametrize("command", COMMANDS)
def test_program_decides_whether_ctrl_z_stops_it(type_and_expect, listener, command):
    type_and_expect(f"{recorder(command)} {listener} handles\n", "ready")
    type_and_expect("\x1a", "declined")
    assert "Stopped" not in type_and_expect("\x03", "prompt")
    type_and_expect("echo status $?\n", "status 7")


@pytest.mark.parametrize("command", COMMANDS)
def test_program_that_stops_itself_gives_the_shell_back(type_and_expect, listener, command):
    type_and_expect(f"{recorder(command)} {listener} stops\n", "Stopped")
    type_and_expect("fg\n", "ready")
    type_and_expect("\x03", "prompt")


@pytest.mark.parametrize("mode, status", [("plain", -signal.SIGTERM), ("handles", 7)])
@pytest.mark.parametrize("command", [*COMMANDS, "stat -r 3", VALGRIND])
def test_sigterm_reaches_the_program_and_ends_all_runs(listener, command, mode, status):
    words = [*recorder(command).split(), listener, mode]
    with subprocess.Popen(words, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        while process.poll() is None:  # a supervisor may repeat itself
            process.terminate()
            time.sleep(0.002)
        assert (process.returncode, process.stdout.read()) == (status, b"")
    assert report("out")["events"]


def test_stopping_tally_lets_an_attached_process_go():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([program("busy.c"), "server"], **pipes) as server:
        server.stdout.readline()

        def await_tracing(is_wanted):
            deadline = time.monotonic() + 60
            status = Path(f"/proc/{server.pid}/status")
            while ("TracerPid:\t0" not in status.read_text()) != is_wanted:
                assert time.monotonic() < deadline and sampler.poll() is None
                time.sleep(0.01)

        scope = Path("/proc/sys/kernel/yama/ptrace_scope")
        if os.geteuid() != 0 and scope.exists() and int(scope.read_text()) > 0:
            pytest.skip("this machine lets only a parent trace a process")
        command = [TALLY, "sample", "--sampler", "ptrace", "-q", "-p", str(server.pid)]
        with subprocess.Popen(command, process_group=0) as sampler:
            await_tracing(True)
            sampler.send_signal(signal.SIGTSTP)
            await_state(sampler.pid, "T")
            await_tracing(False)
            sampler.send_signal(signal.SIGCONT)
            await_tracing(True)
            sampler.terminate()
        assert sampler.returncode == 0


def test_descendant_whose_first_thread_has_ended_is_still_running(listener):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        result = tally("count", "-q", listener, "leaves", stdin=holder.stdout)
        holder.stdin.close()
    assert "1 of the program's descendants outlived it" in result.stderr
