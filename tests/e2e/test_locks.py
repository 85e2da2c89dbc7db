"""tally report --by lock, on programs whose waits are known by construction."""

import functools
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from harness import PROGRAMS, TALLY, TESTS, assert_refused, build, report, run, tally
from sampling import open_folder, program
from test_sample import both_samplers, needs_perf
from test_sample_access import AS_USER

MUTEXES = ["plain", "bank.lock", "shards[2].lock", "robust", "inheriting", "timed"]


def line_marked(mark, source="locks.c"):
    lines = (PROGRAMS / "sample" / source).read_text().splitlines()
    return 1 + next(number for number, line in enumerate(lines) if line.endswith(f"// {mark}"))


def record(*command, sampler="auto", output="out.tally"):
    """Return the greatest figure that the program printed for each name."""
    result = tally("sample", "--wall", "-q", "--sampler", sampler, "-o", output, *command)
    pairs = [line.split() for line in result.stdout.splitlines()]
    return {name: int(figure) for name, figure in sorted(pairs, key=lambda pair: int(pair[1]))}


@functools.cache
def every_kind(sampler="auto"):
    output = Path(tempfile.mkdtemp(dir=open_folder())) / "locks.tally"
    return output, record(program("locks.c"), "every_kind", 0.3, sampler=sampler, output=output)


def locks(*arguments, least=5e7):
    """Return the rows by name, without the brief waits that any program has, as for stdout."""
    rows = report("--by", "lock", *arguments)["locks"]
    assert len({row["name"] for row in rows}) == len(rows)
    for row in rows:
        for parts in filter(None, (row["waiters"], row["holders"])):
            assert sum(part["wall_time"] for part in parts) == waited(row)
    return {row["name"]: row for row in rows if waited(row) >= least}


def waited(row):
    return row["self"]["wall_time"]


def held(row, **wanted):
    parts = [part for part in row["holders"] if wanted.items() <= part.items()]
    return sum(part["wall_time"] for part in parts)


def assert_near(measured, truth):
    """A thread that waits for a CPU is not asleep, so a busy machine lowers the figure."""
    assert 0.6 * truth < measured < 1.2 * truth


@both_samplers
def test_each_lock_has_its_name_time_line_and_holder(sampler):
    profile, truth = every_kind(sampler)
    rows = locks(profile)
    mutexes = [*MUTEXES, "every_kind::local", f"[heap {truth['heap']:#x}]"]
    kinds = {**dict.fromkeys([*mutexes, "guard"], "mutex"), "table": "rwlock", "ready": "condition"}
    assert {name: row["kind"] for name, row in rows.items()} == kinds
    for name, row in rows.items():
        assert row["threads"] == (2 if name in ("plain", "table") else 1)
        assert_near(waited(row), row["threads"] * truth["guarded" if name == "guard" else "held"])
        assert row["self"]["cpu_time"] == 0
    for name in [*mutexes, "guard"]:
        napping = held(rows[name], function="nap", line=line_marked("NAPS"))
        assert napping > 0.8 * waited(rows[name]) and rows[name]["holders"][0]["state"] == "asleep"
    assert rows["table"]["holders"] == rows["ready"]["holders"] == []
    assert {part["function"] for part in rows["table"]["waiters"]} == {
        "wait_to_read",
        "wait_to_write",
    }
    plain = rows["plain"]
    assert (Path(plain["file"]).name, plain["line"]) == ("locks.c", line_marked("DECLARED"))
    assert [(part["function"], part["line"]) for part in plain["waiters"]] == [
        ("wait_for_mutex", line_marked("WAITS"))
    ]
    assert plain["holders"][0]["callers"] == ["every_kind", "main"]


@both_samplers
@pytest.mark.parametrize("steps", [100_000, 3_000_000])
def test_a_running_holder_is_never_seen_outside_its_hold(sampler, steps):
    record(program("locks.c"), "contend", 0.7, steps, sampler=sampler)
    row = locks("out.tally", least=0)["plain"]
    assert held(row, function="outside") == held(row, state="asleep", function="inside_long") == 0
    if held(row, state="unseen") + held(row, state="nobody") == waited(row) and sampler == "perf":
        assert not has_watchpoints()
        pytest.skip("this machine has no hardware watchpoints")
    # On a busy machine the split depends on where holders are preempted, and short holds seldom
    # make anyone wait.
    inside = held(row, function="inside_long") + held(row, function="inside_short")
    least_share = 0.3 if steps > 1e6 else 0
    assert inside > least_share * (waited(row) - held(row, state="nobody"))


def has_watchpoints():
    Path("watch.c").write_text(
        """#include <linux/hw_breakpoint.h>
        #include <linux/perf_event.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        int word;
        int main(void) {
          struct perf_event_attr event = {PERF_TYPE_BREAKPOINT, sizeof event, .exclude_kernel = 1,
            .exclude_hv = 1, .bp_type = HW_BREAKPOINT_W, .bp_addr = (long)&word, .bp_len = 4};
          return syscall(SYS_perf_event_open, &event, 0, -1, -1, 0) < 0;
        }"""
    )
    return run(build("watch.c"), status=None).returncode == 0


@both_samplers
def test_attaching(sampler):
    command = [program("locks.c"), "every_kind", "100"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        try:
            child.stdout.readline()
            record("-p", child.pid, "-d", 0.3, sampler=sampler)
            assert child.poll() is None
        finally:
            child.kill()
    rows = locks("out.tally")
    assert {*MUTEXES, "table", "ready", "every_kind::local"} <= set(rows)
    assert held(rows["bank.lock"], function="nap") > 0.8 * waited(rows["bank.lock"])


@needs_perf
def test_without_privileges():
    folder = Path(tempfile.mkdtemp(dir=open_folder()))
    folder.chmod(0o777)
    command = [shutil.copy(TALLY, folder), "sample", "--wall", "-o", folder / "out.tally"]
    run(*command, program("locks.c"), "every_kind", 0.15, **AS_USER)
    assert held(locks(folder / "out.tally")["plain"], function="nap") > 0


def test_names_go_only_as_far_as_the_binary_says():
    truth = record(build("sample/locks.c", "-O2"), "every_kind", 0.15)
    names = {"plain", "bank+40", "shards+104", "table", "ready"}
    assert names | {f"[stack of every_kind {truth['stack']:#x}]"} <= set(locks("out.tally"))

    symbols = [line.split() for line in run("nm", "locks").stdout.splitlines()]
    address = next(int(words[0], 16) for words in symbols if words[-1] == "table")
    run("strip", "locks")
    record("./locks", "every_kind", 0.15)
    assert locks("out.tally")[f"locks+{address:#x}"]["kind"] == "rwlock"


def test_a_c_library_without_names_for_its_inner_functions():
    build("sample/locks.c", "-O2", "-g", "-static")
    inner = ["*lll_lock_wait", "*futex_*", "*mutex_lock_full", "*mutex_*_common", "*cond_lock"]
    run("strip", "-w", *(f"-N{name}" for name in inner), "locks")
    record("./locks", "every_kind", 0.15)
    assert {*MUTEXES, "guard", "table", "ready"} <= set(locks("out.tally"))


def test_musl():
    record(build("sample/locks.c", "-O2", "-g", compiler="musl-gcc"), "every_kind", 0.15)
    rows = locks("out.tally")
    assert {"plain", "bank.lock", "timed", "table", "[conditions of musl]"} <= set(rows)
    assert all(row["holders"] == [] for row in rows.values())


@pytest.mark.parametrize("compiler, level", [("g++", "-O2"), ("clang++", "-O0")])
def test_the_standard_librarys_locks(compiler, level):
    record(build("sample/std_locks.cc", "-std=c++17", "-g", level, compiler=compiler))
    rows = locks("out.tally")
    assert {name: row["kind"] for name, row in rows.items()} == {
        "shop::queue.mutex": "mutex",
        "shop::queue.has_items": "condition",
        "shop::prices": "rwlock",
        "logger::mutex": "mutex",
        "main::local": "mutex",
    }
    row = rows["shop::queue.mutex"]
    assert row["waiters"][0]["line"] == line_marked("WAITS", "std_locks.cc")
    assert held(row, function="main") > 0.8 * waited(row)


def test_rust():
    run("rustc", "-g", "-O", PROGRAMS / "sample/rust_locks.rs")
    record("./rust_locks")
    rows = locks("out.tally")
    assert {name: (row["kind"], row["threads"], row["holders"]) for name, row in rows.items()} == {
        "rust_locks::TOTAL": ("mutex", 1, []),
        "rust_locks::PRICES": ("rwlock", 2, []),
        "rust_locks::READY": ("condition", 1, []),
    }
    assert rows["rust_locks::TOTAL"]["waiters"][0]["line"] == line_marked("WAITS", "rust_locks.rs")


def test_pythons_threads_wait_for_the_interpreter():
    script = """if True:
        import threading, time
        def spin():
            while time.monotonic() < end: pass
        end = time.monotonic() + 0.4
        for _ in range(3): threading.Thread(target=spin).start()"""
    record(sys.executable, "-c", script)
    name, row = next(iter(locks("out.tally").items()))
    assert name.startswith("_PyRuntime") and row["kind"] == "condition" and row["threads"] >= 3


def test_merging_and_filters():
    first, second = every_kind("auto")[0], every_kind("ptrace")[0]
    one, other = locks(first), locks(second)
    tally("merge", "-o", "both.tally", first, second)
    both = locks("both.tally")
    for name in [*MUTEXES, "every_kind::local"]:
        assert waited(both[name]) == waited(one[name]) + waited(other[name])
        assert held(both[name], function="nap") == sum(
            held(rows[name], function="nap") for rows in (one, other)
        )
    assert set(locks(first, "--focus", "wait_for_signal")) == {"ready", "guard"}
    assert set(locks(first, "--ignore", "wait_for_*")) == {"timed", "table"}
    assert set(locks(first, "--function", "wait_a_while")) == {"timed"}
    for option in "--own-code", "--inlines":
        row = locks(first, option)["plain"]
        assert waited(row) == waited(one["plain"])
        assert held(row, function="nap") == held(one["plain"], function="nap")
    threads = report(first, "--by", "thread")["threads"]
    parts = [locks(first, "--thread", row["tid"], least=0).get("plain") for row in threads]
    assert sum(waited(part) for part in parts if part) == waited(one["plain"])


def test_a_profile_with_counts():
    tally("profile", "--wall", "-q", "-o", "out.tally", program("locks.c"), "every_kind", 0.15)
    row = locks("out.tally")["bank.lock"]
    assert held(row, function="nap", line=line_marked("NAPS")) > 0.8 * waited(row)


def test_the_example_in_words():
    source = TESTS.parent / "examples/thumbnails.cpp"
    summary = tally("sample", "--wall", "-o", "out.tally", build(source, "-O1", "-g")).stderr
    assert "cache.mutex" in summary and "--by lock" in summary
    reason = report("out.tally")["findings"][0]["reasons"][0]
    assert reason["label"] == "lock"
    assert "for the mutex cache.mutex" in reason["text"]
    assert re.search(r"holder (sleeps|waits for a CPU) in download \(\S+:12\)", reason["text"])
    assert {part["line"] for part in locks("out.tally")["cache.mutex"]["waiters"]} == {22}
    for width in 60, 120:
        text = tally("report", "out.tally", "--by", "lock", "--width", width).stdout
        assert "mutex cache.mutex" in text and max(map(len, text.splitlines())) <= width
    assert "thumbnails.cpp:22" in text and "download < thumbnail" in text


def test_profiles_without_locks():
    tally("sample", "-q", "-o", "cpu.tally", "true")
    for words in [], ["--json"]:
        assert_refused(tally("report", "cpu.tally", "--by", "lock", *words, status=2), "--wall")
    record("sleep", 0.05)
    assert locks("out.tally", least=0) == {}
    assert "No thread was seen asleep" in tally("report", "out.tally", "--by", "lock").stdout
