"""What needs a real kernel: perf events, ptrace, signal frames and large pages."""

import errno

import pytest

from counter_tools import LINK, regions_of
from harness import TALLY, build, function, report, tally
from lprof_tools import COMPILED, compile_with
from sampling import AGAINST_LIBPROFILER, program, share, stacks
from virtual_machine import VirtualMachine

PROFILE = "out.tally"
SIGNED = "-mbranch-protection=standard"
BUILDS = {
    "signed": [SIGNED],
    "static": ["-static", "-mbranch-protection=pac-ret+leaf+b-key"],
    "no frame pointers": [SIGNED, "-fomit-frame-pointer"],
    "no tables": [SIGNED, "-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"],
    "libprofiler": [SIGNED, "-Wl,--no-as-needed", *AGAINST_LIBPROFILER],
}
both_samplers = pytest.mark.parametrize("sampler", ["perf", "ptrace"])


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    compile_with("-pg", "-ql", SIGNED, COMPILED / "actions.c", "-o", folder / "counted")
    return {
        "counted": folder / "counted",
        **{name: program("busy.c", *flags) for name, flags in BUILDS.items()},
        # This linker does not start the code at a page's start in the file.
        "clang": build("sample/busy.c", "-O2", "-g", SIGNED, "-fuse-ld=lld", "-Dnoipa=noinline",
                       "-fasynchronous-unwind-tables", compiler="clang", output=folder / "busy"),
        "waits": program("interrupted_waits.c"),
        "regions": build("counters/regions.c", "-O2", "-pthread", *LINK, "-ltally-region",
                         output=folder / "regions"),
    }


@pytest.fixture(scope="module", params=["4k", "16k"])
def machine(request, programs, tmp_path_factory):
    started = VirtualMachine(request.param, programs.values(), tmp_path_factory.mktemp("machine"))
    started.page_size = int(request.param[:-1]) * 1024
    try:
        started.reply()
        assert f"{started.page_size // 1024} kB" in started.run(
            "grep", "-m1", "KernelPageSize", "/proc/self/smaps")
        assert "paca" in started.run("cat", "/proc/cpuinfo").split()
        yield started
    finally:
        started.stop()


def record(machine, collector, *arguments, status=0):
    machine.run(TALLY, collector, "-o", PROFILE, *arguments, status=status)
    machine.fetch(PROFILE)


def sample(machine, sampler, *arguments):
    record(machine, "sample", "--sampler", sampler, "-F", 200, *arguments)


def assert_whole(costs, frames, least=1):
    """Emulation makes the start of a program slow, so only the stacks of its work are judged."""
    in_work = {stack: cost for stack, cost in costs.items() if frames[-1] in stack}
    assert sum(in_work.values()) >= 5
    whole = {stack: cost for stack, cost in in_work.items() if "[cut stack]" not in stack}
    assert sum(whole.values()) >= least * sum(in_work.values()) and share(whole, *frames) == 1


STACKS = [
    ("large_frame", ["_start", "main", "large_frame", "work"]),
    ("odd_frame", ["_start", "main", "odd_frame", "realigned", "work"]),
    ("in_handler", ["_start", "main", "in_handler", "raise", "handler", "work"]),
    ("in_vdso", ["_start", "main", "in_vdso"]),
    ("in_coroutine", ["coroutine", "work"]),
    ("threads", ["in_thread", "work"]),
    ("generated", ["_start", "main", "generated", "[generated]", "work"]),
]


@both_samplers
@pytest.mark.parametrize("mode, frames", STACKS)
def test_stacks_reach_their_root(machine, programs, sampler, mode, frames):
    sample(machine, sampler, programs["signed"], mode, 1)
    # The kernel's first copies of a stack end at its untouched pages.
    assert_whole(stacks(PROFILE), frames, 0.5 if (mode, sampler) == ("large_frame", "perf") else 1)


@pytest.mark.parametrize("kind", ["static", "no frame pointers", "no tables", "clang"])
def test_stacks_of_other_builds(machine, programs, kind):
    sample(machine, "perf", programs[kind], "odd_frame", 1)
    assert_whole(stacks(PROFILE), ["_start", "main", "odd_frame", "realigned", "work"])


def test_stacks_pass_through_the_lazy_resolver(machine, programs):
    sample(machine, "perf", "env", "LD_BIND_NOT=1", programs["no frame pointers"], "in_vdso", 2)
    resolving = {stack: cost for stack, cost in stacks(PROFILE).items()
                 if "in_vdso" in stack and stack[-1].startswith("ld-linux")}
    assert sum(resolving.values()) >= 5
    assert share(resolving, "_start", "main", "in_vdso") > 0.9


@both_samplers
def test_known_split_and_its_assembly(machine, programs, sampler):
    sample(machine, sampler, programs["signed"], "split", 2)
    costs = stacks(PROFILE)
    assert share(costs, "two_thirds") / share(costs, "split") == pytest.approx(2 / 3, abs=0.15)
    assert "cbnz" in tally("report", "--asm", "--function", "two_thirds", PROFILE).stdout


@both_samplers
def test_waits_have_their_stacks(machine, programs, sampler):
    sample(machine, sampler, "--wall", programs["signed"], "work_and_nap", 0.4)
    assert_whole(stacks(PROFILE), ["_start", "main", "work_and_nap", "nap"])


@both_samplers
def test_a_wait_in_a_function_without_a_frame(machine, programs, sampler):
    sample(machine, sampler, "--wall", programs["signed"], "bare_nap", 0.9)
    assert_whole(stacks(PROFILE), ["_start", "main", "bare_nap", "nap_by_number", "syscall"])


def test_ptrace_makes_a_broken_call_again_or_leaves_it_alone(machine, programs):
    """The newer kernel hides the first argument, and then the program sees the call as it ended."""
    for command, if_left in [([programs["signed"], "short_waits", 2], [errno.EINTR]),
                             ([programs["signed"], "long_transfers", 2], [3, 4, 5]),
                             ([programs["waits"]], [1])]:
        output = machine.run("sh", "-c", '"$@"; echo "status $?"', "sh",
                             TALLY, "sample", "--sampler", "ptrace", "-F", 200, *command)
        assert "EINTR" in output
        assert int(output.split()[-1]) in [0, *(if_left if machine.page_size > 4096 else [])]


@pytest.mark.parametrize("mode, frames", STACKS)
def test_libprofiler(machine, programs, mode, frames):
    machine.run("env", "CPUPROFILE=cpu.prof", programs["libprofiler"], mode, 1)
    machine.run(TALLY, "merge", "cpu.prof", "-o", PROFILE)
    machine.fetch(PROFILE)
    assert_whole(stacks(PROFILE), [name for name in frames if name != "[generated]"])


def test_stat_and_regions(machine, programs):
    record(machine, "stat", "-e", "faults,cycles", programs["regions"], status=7)
    profile = report(PROFILE)
    inner = regions_of(profile)["outer/inner"]["inclusive"]
    assert inner["page_faults"] == pytest.approx(1500 * 4096 / machine.page_size, rel=0.03)
    assert 0 < inner["cycles"] < profile["totals"]["cycles"]
    assert 0 < inner["wall_time"] < profile["totals"]["wall_time"]
    assert regions_of(profile)["worker"]["entries"] == 2


def test_a_forked_child_counts_its_calls_from_zero(machine, programs):
    machine.run("env", "PROFOPTS=pid=y", programs["counted"], 5, "fork", 2000)
    calls = []
    for name in machine.run("sh", "-c", "echo gmon.out*").split():
        machine.fetch(name)
        calls.append(function(report(name, "--binary", programs["counted"]), "turn")["calls"])
    assert calls == [5, 2000]
