"""No output replaces a program, or anything else that the run needs."""

import os
import shutil
from pathlib import Path

import pytest
from harness import assert_refused, build, report, tally

RECORDERS = ["count", "sim", "sample", "profile", "stat", "probe -f main"]


def assert_spared(path, *arguments, status=125):
    before = Path(path).read_bytes()
    result = tally(*arguments, status=status)
    assert_refused(result, "will not replace")
    assert Path(path).read_bytes() == before
    return result


@pytest.mark.parametrize("command", RECORDERS)
def test_program_is_refused_before_it_runs(command):
    shutil.copy(shutil.which("touch"), "touch")
    os.symlink("touch", "soft")
    os.link("touch", "hard")
    for name in "touch", "soft", "hard":
        assert_spared(name, *command.split(), "-o", name, "--", "./touch", "ran")
    assert not Path("ran").exists()


def test_script_its_interpreter_and_its_input():
    shutil.copy("/bin/sh", "shell")
    Path("script").write_text("#!./shell\n")
    Path("bare").write_text("exit 0\n")
    for name in "script", "bare":
        Path(name).chmod(0o755)
        assert_spared(name, "count", "-o", name, f"./{name}")
    assert_spared("shell", "count", "-o", "shell", "./script")
    assert_spared("bare", "sample", "-o", "bare", "sh", "-e", "bare")
    assert_spared("bare", "valgrind", "--tool=callgrind", "--log-file=bare", "sh", "bare")


@pytest.mark.parametrize("script", ["cp /bin/true out; ./out", "echo : >out; sh out; :"])
def test_profile_goes_beside_a_program_that_the_run_made(script):
    result = tally("count", "-q", "-o", "out", "sh", "-c", script, status=125)
    assert_refused(result, "the profile is in out.tally")
    assert report("out.tally")["totals"]["instructions"] > 0
    assert Path("out").read_bytes() in (b":\n", Path("/bin/true").read_bytes())


@pytest.mark.parametrize("command", ["count", "sample"])
def test_bare_code_that_the_run_mapped(command):
    Path("code").write_bytes(bytes.fromhex("48ffcf 75fb c3"))  # 1: dec %rdi; jnz 1b; ret
    Path("mapper.c").write_text("""
        #include <fcntl.h>
        #include <sys/mman.h>
        int main(void) {
          void* code = mmap(0, 6, PROT_READ | PROT_EXEC, MAP_PRIVATE, open("code", O_RDONLY), 0);
          ((void (*)(long))code)(50000000);
        }""")
    tally(command, "-q", "-o", "code", build("mapper.c"), status=125)
    assert Path("code").stat().st_size == 6 and report("code.tally")["events"]


@pytest.mark.parametrize("command", ["report", "export -f callgrind", "merge", "diff run.tally"])
def test_reading_commands(command):
    shutil.copy("/bin/sh", "shell")
    Path("script").write_text("exit 0\n")
    tally("count", "-q", "-o", "run.tally", "./shell", "script")
    for name in "shell", "script":
        assert_spared(name, *command.split(), "run.tally", "-o", name, status=2)


def test_other_files_are_replaced():
    Path("out").write_text("old\n")
    tally("count", "-q", "-o", "out", "true")
    tally("sample", "-q", "-o", "out", "cat", "out")
    assert report("out")["runs"][0]["collector"] == "sample"
