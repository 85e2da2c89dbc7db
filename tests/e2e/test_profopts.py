"""How a program built with -ql saves its counts."""

import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import run, tally
from lprof_tools import (COMPILED, compile_with, count_at, count_files, environment, execute,
                         lprof)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    path = tmp_path_factory.mktemp("built") / "prog"
    compile_with("-ql", COMPILED / "actions.c", "-o", path)
    return path


@pytest.fixture(autouse=True)
def prog(built, in_empty_folder):
    shutil.copy(built, "prog")


def turns(path="prog.cnt"):
    return count_at("turn", "-c", path)


def test_unset_saves_and_says_so():
    for count in (5, 3):
        assert execute("./prog", count).stderr == "tally: line counts saved in prog.cnt\n"
    assert turns() == 3


def test_empty_saves_nothing():
    assert execute("./prog", 5, profopts="").stderr == ""
    assert count_files() == []


@pytest.mark.parametrize("options, is_silent", [("msg=n", True), ("msg=y", False)])
def test_msg(options, is_silent):
    assert (execute("./prog", 5, profopts=options).stderr == "") == is_silent
    assert turns() == 5


def test_merge():
    execute("./prog", 5, profopts="merge=y")
    assert "merged into prog.cnt" in execute("./prog", 2, profopts="merge=y").stderr
    assert turns() == 7
    execute("./prog", 1, profopts="merge=n,pid=n")
    assert turns() == 1


def test_pid_gives_each_process_a_file_and_a_child_starts_from_zero():
    result = execute("./prog", 5, "fork", 2, profopts="pid=y,msg=n")
    assert result.stderr == ""
    assert all(re.fullmatch(r"prog\.\d+\.cnt", name) for name in count_files())
    assert sorted(turns(name) for name in count_files()) == [2, 5]


def test_forked_child_merges_or_warns():
    assert execute("./prog", 5, "fork", 2, profopts="merge=y,msg=n").stderr == ""
    assert turns() == 7
    (warning,) = execute("./prog", 5, "fork", 2, profopts="msg=n").stderr.splitlines()
    assert all(word in warning for word in ("warning", "prog.cnt", "pid=y", "merge=y"))


@pytest.mark.parametrize("options, pattern", [
    ("dir=out", "out/prog.cnt"), ("file=mine", "mine"), ("file=a b.cnt,dir=out/", "out/a b.cnt"),
    ("pid=y, dir=out, file=x.cnt,", "out/x.*.cnt")])
def test_dir_and_file(options, pattern):
    Path("out").mkdir()
    execute("./prog", 5, profopts=options)
    (path,) = Path().glob(pattern)
    assert turns(path) == 5 and count_files() == []


def test_folder_is_the_one_at_exit_and_argv0_may_change():
    Path("elsewhere").mkdir()
    execute("./prog", "rename", "cd", 5)
    assert count_files() == [] and turns("elsewhere/prog.cnt") == 5


def test_program_run_by_the_loader_keeps_its_name():
    execute("/lib64/ld-linux-x86-64.so.2", "./prog", 5)
    assert turns() == 5


@pytest.mark.parametrize("option", ["colour=y", "merge=maybe", "dir="])
def test_unknown_option_warns_and_still_saves(option):
    (warning,) = execute("./prog", 5, profopts=f"{option},msg=n").stderr.splitlines()
    assert "warning" in warning and option in warning
    assert turns() == 5


def rebuild():
    compile_with("-ql", COMPILED / "actions.c", "-o", "prog")


def corrupt():
    Path("prog.cnt").write_bytes(Path("prog.cnt").read_bytes()[:-8] + b"\1" * 8)


@pytest.mark.parametrize("spoil, cause", [(rebuild, "rebuilt"), (corrupt, "corrupt")])
def test_failed_merge_leaves_the_new_counts_in_tmpdir(spoil, cause):
    execute("./prog", 5)
    spoil()
    before = Path("prog.cnt").read_bytes()
    message = execute("./prog", 2, profopts="merge=y,msg=n").stderr
    (spare,) = Path("spare").resolve().iterdir()
    assert cause in message and str(spare) in message
    assert turns(spare) == 2 and Path("prog.cnt").read_bytes() == before


def test_missing_folder_leaves_the_counts_in_tmpdir():
    message = execute("./prog", 2, profopts="dir=nowhere").stderr
    (spare,) = Path("spare").iterdir()
    assert "nowhere/prog.cnt: cannot write: No such file" in message and turns(spare) == 2


def test_fifty_processes_merge_at_once():
    variables = environment(PROFOPTS="merge=y,msg=n")
    processes = [subprocess.Popen(["./prog", str(n)], env=variables) for n in range(1, 51)]
    assert [process.wait() for process in processes] == [0] * 50
    assert turns() == sum(range(51))
    assert sorted(path.name for path in Path().iterdir()) == ["prog", "prog.cnt"]


@pytest.mark.parametrize("options", ["merge=y", "merge=n"])
def test_kill_during_the_write_leaves_the_old_file(options):
    execute("./prog", 5)
    execute("./prog", 2, "limit", profopts=options, status=-signal.SIGXFSZ)
    assert turns() == 5 and not list(Path().glob(".tally*"))


def test_counts_have_64_bits():
    execute("./prog", 3)
    for _ in range(4):
        lprof("-m", *["prog.cnt"] * 256, "-d", "prog.cnt")
    execute("./prog", 1, profopts="merge=y")
    assert turns() == 3 * 2**32 + 1


def build_two_programs(*library):
    for name, calls in (("prog1", "x();"), ("prog2", "x(); x();")):
        Path(f"{name}.c").write_text(f"void x(void);\nint main(void) {{ {calls} }}\n")
        compile_with("-ql", f"{name}.c", *library, "-o", name)


def test_shared_object_merges_across_programs_and_an_archive_does_not():
    Path("x.c").write_text("int g;\nvoid x(void) {\n g++; // turn\n}\n")
    compile_with("-ql", "-fPIC", "-c", "x.c")
    run("ar", "rc", "libx.a", "x.o")
    build_two_programs("libx.a")
    for name in ("./prog1", "./prog2"):
        execute(name, profopts="merge=y")
    assert count_files() == ["prog1.cnt", "prog2.cnt"]
    assert (turns("prog1.cnt"), turns("prog2.cnt")) == (1, 2)
    lprof("-m", "prog1.cnt", "prog2.cnt", "-T", "-d", "sum.cnt", status=2)

    run("rm", "prog1.cnt", "prog2.cnt")
    compile_with("-ql", "-shared", "x.o", "-o", "libx.so")
    build_two_programs("-L.", "-lx", "-Wl,-rpath,$ORIGIN")
    for name in ("./prog1", "./prog2"):
        execute(name, profopts="merge=y")
    assert count_files() == ["libx.so.cnt", "prog1.cnt", "prog2.cnt"]
    assert turns("libx.so.cnt") == 3
    assert "x.c" in tally("export", "-f", "lcov", "prog1.cnt", "libx.so.cnt").stdout

    Path("out").mkdir()
    execute("./prog1", profopts="file=named.cnt,dir=out")
    assert count_files("out") == ["libx.so.cnt", "named.cnt"]
