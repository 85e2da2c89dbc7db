"""tally sample without privileges, without perf events, on running processes and on a cgroup."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from harness import TALLY, assert_refused, report, run, tally
from sampling import open_folder, program, share, stacks

NOBODY = 65534
IS_ROOT = os.geteuid() == 0
AS_USER = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if IS_ROOT else {}


def kernel_setting(name):
    path = Path("/proc/sys/kernel", name)
    return int(path.read_text()) if path.exists() else 0


@pytest.fixture
def user_tally(monkeypatch):
    """Return a copy of tally that any user can run, and move to a folder that any can write."""
    copy = open_folder() / "tally"
    if not copy.exists():
        shutil.copy(TALLY, copy)
    folder = Path(tempfile.mkdtemp(dir=open_folder()))
    folder.chmod(0o777)
    monkeypatch.chdir(folder)
    return copy


@contextlib.contextmanager
def server(command=None, **options):
    """Yield a running process, and check at the end that it has come to no harm."""
    command = [*(command or [program("busy.c")]), "server"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **pipes, **options) as process:
        assert process.stdout.readline() == b"ready\n"
        yield process
        assert process.poll() is None
        assert "TracerPid:\t0" in Path(f"/proc/{process.pid}/status").read_text()
    assert process.returncode == 0


@pytest.fixture
def cgroup():
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    separate = [row[1] for row in mounts if row[2] == "cgroup" and "perf_event" in row[3]]
    roots = separate or [row[1] for row in mounts if row[2] == "cgroup2"]
    if not IS_ROOT or not roots or not os.access(roots[0], os.W_OK):
        pytest.skip("this machine does not let this user make a cgroup")
    folder = Path(tempfile.mkdtemp(prefix="tally-test-", dir=roots[0]))
    folder.chmod(0o755)
    yield folder
    folder.rmdir()


def in_cgroup(folder, *command):
    return ["sh", "-c", f'echo $$ > {folder}/cgroup.procs && exec "$@"', "sh", *command]


def test_launch_without_privileges(user_tally):
    run(user_tally, "sample", program("busy.c"), "large_frame", 0.15, **AS_USER)
    assert share(stacks("busy.sample.tally"), "_start", "main", "large_frame", "work") > 0.8


@pytest.mark.skipif(kernel_setting("perf_event_paranoid") != 2,
                    reason="this machine does not have perf_event_paranoid at 2")
def test_kernel_time_is_reported_where_it_cannot_be_sampled(user_tally):
    result = run(user_tally, "sample", program("busy.c"), "in_kernel", 0.2, **AS_USER)
    milliseconds = re.search(r"kernel time: (\d+) ms", " ".join(result.stderr.split()))[1]
    assert 120 < int(milliseconds) < 300
    refused = run(user_tally, "sample", "--kernel", "true", status=125, **AS_USER)
    assert_refused(refused, "kernel stacks", "perf_event_paranoid", "root")


@pytest.mark.parametrize("sampler", ["auto", "ptrace"])
def test_attach_without_privileges(user_tally, sampler):
    if kernel_setting("yama/ptrace_scope") > 0:
        pytest.skip("this machine lets only a parent inspect a process")
    with server(**AS_USER) as process:
        options = ["--sampler", sampler, "--wall", "-d", 0.3]
        run(user_tally, "sample", "-p", process.pid, *options, **AS_USER)
    assert share(stacks("-e", "cpu_time", "busy.sample.tally"), "serve", "work") > 0.9
    assert share(stacks("busy.sample.tally"), "_start", "main", "server") > 0.3


def test_attach_ends_on_ctrl_c_and_outlives_a_deleted_binary():
    shutil.copy(program("busy.c"), "busy")
    with server(["./busy"]) as process:
        os.remove("busy")
        with subprocess.Popen([TALLY, "sample", "-q", "-p", str(process.pid)]) as sampler:
            while "SigBlk:\t0000000000000000" in Path(f"/proc/{sampler.pid}/status").read_text():
                time.sleep(0.01)
            time.sleep(0.3)
            sampler.send_signal(signal.SIGINT)
        assert sampler.returncode == 0
    assert share(stacks("busy.sample.tally"), "serve", "work") > 0.9


@pytest.mark.parametrize("sampler", ["auto", "ptrace"])
def test_attach_ends_with_the_process(sampler):
    if kernel_setting("yama/ptrace_scope") > 0 and not IS_ROOT:
        pytest.skip("this machine lets only a parent inspect a process")
    with subprocess.Popen([program("busy.c"), "work", "0.4"]) as process:
        tally("sample", "--sampler", sampler, "-p", process.pid, "-o", "out.tally")
    assert process.returncode == 0 and share(stacks("out.tally"), "main", "work") > 0.9


@pytest.mark.parametrize("command", ["sample", "stat"])
def test_process_that_has_rewritten_its_title(command):
    script = '$0 = "server *:80"; $| = 1; print "ready\\n"; <STDIN>'
    with server(["perl", "-e", script]) as process:
        tally(command, "-q", "-p", process.pid, "-d", 0.01, "-o", "out.tally")
    assert report("out.tally")["runs"][0]["command"] == ["server *:80"]


def test_process_that_is_gone():
    with subprocess.Popen(["true"]) as process:
        process.wait()
    assert_refused(tally("sample", "-p", process.pid, status=125), process.pid, "no such process")
    assert not list(Path().iterdir())


@pytest.mark.skipif(not IS_ROOT, reason="this machine lets only root be a second user")
def test_process_of_another_user(user_tally):
    with server() as process:
        result = run(user_tally, "sample", "-p", process.pid, status=125, **AS_USER)
    assert_refused(result, process.pid, "its owner or as root")
    assert not list(Path().iterdir())


def test_falls_back_where_perf_events_are_blocked(user_tally):
    blocked = [program("deny.c"), "perf_event_open", user_tally, "sample"]
    result = run(*blocked, program("busy.c"), "threads", 0.1, **AS_USER)
    summary = " ".join(result.stderr.split())
    assert "sampled with ptrace" in summary and "seccomp" in summary and "Hz achieved" in summary
    assert share(stacks("busy.sample.tally"), "in_thread", "work") > 0.8
    assert_refused(run(*blocked, "-e", "page-faults", "true", status=125, **AS_USER), "seccomp")


def test_nothing_runs_where_both_samplers_are_blocked():
    blocked = [program("deny.c"), "perf_event_open,ptrace", TALLY, "sample"]
    assert_refused(run(*blocked, "touch", "ran", status=125), "ptrace", "--cap-add")
    assert not list(Path().iterdir())


def test_whole_system_in_a_cgroup_has_kernel_stacks(cgroup):
    with server() as outsider, server(in_cgroup(cgroup, program("busy.c"))) as insider:
        command = in_cgroup(cgroup, program("busy.c"), "in_kernel", 0.15)
        tally("sample", "-a", "--cgroup", cgroup, "--", *command)
    profile = report("system.sample.tally")
    costs = stacks("system.sample.tally")
    assert share(costs, "serve", "work") > 0.05
    assert share(costs, "main", "in_kernel", "vfs_read", "read_zero") > 0.05
    assert any(row["module"] == "[kernel]" for row in profile["functions"])
    tally("report", "--process", insider.pid, "system.sample.tally")
    tally("report", "--process", outsider.pid, "system.sample.tally", status=2)


def test_whole_system_refusals(cgroup, user_tally):
    missing = tally("sample", "-a", "--cgroup", f"{cgroup.name}/missing", "-d", 0.1, status=125)
    assert_refused(missing, "no such cgroup")
    if kernel_setting("perf_event_paranoid") > 0:
        options = ["-a", "--cgroup", cgroup.name, "-d", 0.1]
        result = run(user_tally, "sample", *options, status=125, **AS_USER)
        assert_refused(result, cgroup.name, "perf_event_paranoid", "root")
    assert not list(Path().iterdir())
