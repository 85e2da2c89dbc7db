"""A full disk, a closed pipe and Ctrl-C leave no partial file, temporary file or process."""

import os
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import TALLY, build, report, run, tally

RECORDERS = ["count", "sim", "heap", "sample", "profile", "probe -f work"]
WRITERS = [f"{command} -q -o OUT -- IN/waiter" for command in RECORDERS] + [
    "report IN/run.tally -o OUT", "report IN/run.tally --format html -o OUT",
    "export IN/run.tally --format callgrind -o OUT", "merge IN/run.tally IN/run.tally -o OUT",
    "diff IN/run.tally IN/run.tally -o OUT", "lprof -m IN/lines.cnt IN/lines.cnt -d OUT",
]
PRINTERS = [
    "report IN/run.tally", "report IN/run.tally --json", "export IN/run.tally --format pprof",
    "diff IN/run.tally IN/run.tally", "lprof -c IN/lines.cnt", "gprof IN/arcs IN/gmon.out",
    "pprof --text IN/waiter IN/run.tally", "--help",
]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    source = Path(__file__).parent.parent / "programs/interruptions/waiter.c"
    build(source.with_name("at_write.c"), "-shared", "-fPIC", output=folder / "at_write.so")
    tally("count", "-o", "run.tally", "--", build(source, "-g", output=folder / "waiter"),
          cwd=folder)
    run(build(source, "-pg", output=folder / "arcs"), cwd=folder)
    tally("cc", "-ql", source, "-o", "lines", cwd=folder)
    run("./lines", cwd=folder)
    return folder


def words(command, inputs, output="out"):
    return [str(TALLY), *command.replace("OUT", output).replace("IN/", f"{inputs}/").split()]


@pytest.mark.parametrize("command", WRITERS)
def test_full_disk_keeps_the_old_file(inputs, command):
    if run("unshare", "-rm", "mount", "-t", "tmpfs", "disk", ".", status=None).returncode != 0:
        pytest.skip("this machine denies user namespaces, so no small disk can be mounted")
    os.mkdir("disk")
    result = run("unshare", "-rm", "sh", "-c", f"""
        mount -t tmpfs -o size=4k disk disk && echo old >disk/out || exit
        {shlex.join(words(command, inputs, "disk/out"))}
        echo $?; ls -A disk; cat disk/out""")
    assert result.stdout.split() == ["125" if " -- " in command else "2", "out", "old"]
    assert "disk/out" in result.stderr and "No space left" in result.stderr


@pytest.mark.parametrize("command", PRINTERS)
def test_full_standard_output_is_an_error(inputs, command):
    with open("/dev/full", "w") as full:
        result = run(*words(command, inputs), status=2, capture_output=False, stdout=full,
                     stderr=subprocess.PIPE)
    assert "No space left" in result.stderr


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.mark.parametrize("command", PRINTERS)
def test_closed_standard_output_ends_quietly(inputs, closed_pipe, command):
    result = run(*words(command, inputs), status=-signal.SIGPIPE, capture_output=False,
                 stdout=closed_pipe, stderr=subprocess.PIPE)
    assert "rror" not in result.stderr and os.listdir() == []


@pytest.mark.parametrize("command", [*RECORDERS, "stat"])
def test_closed_standard_error_costs_no_profile(inputs, closed_pipe, command):
    run(*words(f"{command} -o OUT -- IN/waiter", inputs), capture_output=False, stderr=closed_pipe)
    assert report("out")["events"] and os.listdir() == ["out"]


@pytest.mark.parametrize("command", WRITERS)
def test_interrupt_while_writing_leaves_a_whole_file(inputs, command):
    Path("out").write_text("old")
    run(*words(command, inputs), status=-signal.SIGINT,
        env={**os.environ, "LD_PRELOAD": f"{inputs}/at_write.so"})
    assert os.listdir() == ["out"]
    if command.startswith("export"):  # it streams, and so stops at once
        assert Path("out").read_text() == "old"
    elif " -- " in command:
        assert report("out")["events"]
    else:
        run(*words(command, inputs, "again"))
        assert os.path.getsize("out") == os.path.getsize("again")


def living_processes_in(session):
    rows = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            rows.append(path.read_text().rpartition(")")[2].split())
        except OSError:
            continue  # it has just ended
    return [row for row in rows if int(row[3]) == session and row[0] != "Z"]


@pytest.mark.parametrize("command", [*RECORDERS, "sample --sampler ptrace", "stat"])
def test_interrupt_during_the_run_saves_it(inputs, command):
    def restore_interrupts():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    os.mkdir("tmp")
    with subprocess.Popen(words(f"{command} -o OUT -- IN/waiter spin", inputs),
                          stdout=subprocess.PIPE, start_new_session=True,
                          env={**os.environ, "TMPDIR": os.path.abspath("tmp")},
                          preexec_fn=restore_interrupts) as process:
        assert process.stdout.readline() == b"ready\n"
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(timeout=50) == -signal.SIGINT
    deadline = time.monotonic() + 10
    while living_processes_in(process.pid):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert report("out")["events"]
    assert sorted(os.listdir()) == ["out", "tmp"] and os.listdir("tmp") == []
