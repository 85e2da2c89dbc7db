"""Counts against truth: a single-step oracle, the native run, and costs known by construction."""

import random
from pathlib import Path

import pytest
from counting import COUNT, LARGE, SMALL, built, calls, cost, count, counts_per_instruction
from counting import known_costs, rows_by
from harness import TALLY, build, run, tally

REGISTERS = ["rax", "rcx", "rdx", "rbx", "rsi", "rdi", "rbp"] + [f"r{n}" for n in range(8, 16)]
CONDITIONS = "o no b ae e ne be a s ns p np l ge le g".split()
SAME_LAYOUT = {"env": {"PATH": "/usr/bin:/bin"}}


def random_function(seed):
    """Assembly that mixes every register and the flags across every kind of branch."""
    pick = random.Random(seed)

    def operation():
        a, b = pick.choices(REGISTERS + ["r9", "r10", "r11"] * 2, k=2)
        cell = pick.choice([f"[rip + cells + {8 * pick.randrange(8)}]", "[rsp - 128]"])
        return pick.choice(
            [f"{name} {a}, {b}" for name in ["add", "adc", "sbb", "xor", "cmp", "xchg"]]
            + [f"cmov{pick.choice(CONDITIONS)} {a}, {b}", f"lea {a}, [{a} + {b} * 2 + 7]"] * 3
            + [f"inc {a}", f"adc {a}, {cell}", f"mov {cell}, {a}", f"push {a}; pop {b}"]
            + [f"pushfq; and qword ptr [rsp], 0x8c5; add {a}, [rsp]; lea rsp, [rsp + 8]"]
        ).replace("rsp - 128", "rip + cells")

    def stretch():
        return "\n".join(operation() for _ in range(pick.randrange(4)))

    def transfer(label):
        through, leaf = pick.choice(REGISTERS), f"leaf{pick.randrange(4)}"
        return pick.choice(
            [f"j{pick.choice(CONDITIONS)} {label}"] * 4
            + [f"jmp {label}", f"jrcxz 1f; jmp {label}; 1:", f"call {leaf}", f"call {leaf}"]
            + [f"mov {through}, offset {label}; jmp {through}", f"push offset {label}; ret"]
            + [f"mov {through}, offset {leaf}; call {through}"]
        )

    saved = ["rbx", "rbp", "r12", "r13", "r14", "r15"]
    text = [".intel_syntax noprefix", ".globl scramble", ".type scramble, @function", "scramble:"]
    text += [f"push {name}" for name in saved]
    text += [f"imul {name}, rdi, {2 * n + 3}" for n, name in enumerate(REGISTERS)]
    text += ["cmp rax, rcx"]
    for n in range(60):
        text += [stretch(), transfer(f".L{n}"), stretch(), f".L{n}:"]
    text += [f"rol rax, 5; add rax, {name}" for name in REGISTERS[1:]]
    text += [f"pop {name}" for name in reversed(saved)] + ["ret", ".size scramble, . - scramble"]
    for n in range(4):
        endings = ["ret", f"jmp leaf{n + 1}", f"jc leaf{n + 1}; ret"]
        ending = pick.choice(endings) if n < 3 else "ret"
        text += [f".type leaf{n}, @function", f"leaf{n}:", stretch(), ending]
        text += [f".size leaf{n}, . - leaf{n}"]
    return "\n".join([*text, ".lcomm cells, 64", '.section .note.GNU-stack, "", @progbits', ""])


def storm_program(seed, rounds):
    Path("scramble.s").write_text(random_function(seed))
    return build(COUNT / "signal_storm.c", "scramble.s", "-O1", "-static", f"-DROUNDS={rounds}")


def assert_equals_oracle(program, status=0):
    native = run("setarch", "-R", built("oracle.c"), "truth", program, status=status, **SAME_LAYOUT)
    fixed_address = 0x400000 if program.read_bytes()[16] == 2 else 0
    truth = {}
    for module, offset, times in map(str.split, Path("truth").read_text().splitlines()):
        base = fixed_address if module == str(program) else 0
        truth[Path(module).name, base + int(offset)] = int(times)
    for runs in ["0", "1", "4", "2048"]:
        counting = [TALLY, "count", "-q", "-o", "p.tally", "--hot-after", runs]
        output = run("setarch", "-R", *counting, program, status=status, **SAME_LAYOUT).stdout
        assert output == native.stdout
        assert counts_per_instruction() == truth


@pytest.mark.parametrize("flags", ["-static", "-static-pie -DTHROWS", "-pie", "-no-pie"])
def test_every_instruction_equals_the_oracle(flags):
    program = build(COUNT / "library_tour.cc", "-O2", "-Wl,--as-needed", *flags.split())
    assert_equals_oracle(program, status=1)


@pytest.mark.parametrize("seed", range(3))
def test_random_programs_equal_the_oracle(seed):
    assert_equals_oracle(storm_program(seed, rounds=10))


@pytest.mark.parametrize("mode", ["count", "count --stacks", "sim", "sim --stacks"])
@pytest.mark.parametrize("seed", range(2))
def test_a_storm_of_signals_changes_no_register_and_no_count(seed, mode):
    mode, *options = mode.split()
    program = storm_program(seed, rounds=20000)
    calm = count(program, mode=mode, options=options)
    stormy = tally(mode, *options, "-q", "-o", "storm.tally", "--", program, "storm")
    assert stormy.stdout == run(program).stdout
    stormy = count(program, "storm", mode=mode, options=options)
    exact = [event["name"] for event in calm["events"] if event["kind"] == "exact"]
    for name in ["scramble", "leaf0", "leaf1", "leaf2", "leaf3"]:
        assert calls(stormy, name) == calls(calm, name)
        for event in exact:
            assert cost(stormy, name, "self", event) == cost(calm, name, "self", event)
    for event in exact:
        assert cost(stormy, "_start", event=event) == stormy["totals"][event]


def overhead(profile, name, expected):
    """What a function costs, with its callees, beyond the spinning that is expected of it."""
    return cost(profile, name) - expected


@pytest.mark.parametrize("options", [[], ["--stacks"]])
def test_inclusive_costs(options):
    profile = count(known_costs(), "both", "recurse", "longjmp", "coroutine", options=options)
    own = {name: cost(profile, name, "self") for name in ["small", "large", "both", "recurse"]}
    small, large = SMALL + own["small"] // 4, LARGE + own["large"] // 3
    assert cost(profile, "spin") == 4 * SMALL + 3 * LARGE
    assert cost(profile, "both") == own["both"] + small + large
    assert (cost(profile, "recurse"), calls(profile, "recurse")) == (own["recurse"] + large, 51)
    # Neither is charged for the large call that follows the jump or comes between the turns.
    assert 0 < overhead(profile, "abandoned", SMALL) < 2000
    assert 0 < overhead(profile, "in_coroutine", 2 * SMALL) < 2000
    assert cost(profile, "resume") < 2000 and calls(profile, "in_coroutine") == 1


def test_threads_and_forks_have_their_own_costs():
    profile = count(known_costs(), "small", "thread", "fork", "large")
    assert cost(profile, "spin") == SMALL + 2 * LARGE
    assert (len(rows_by("thread")), len(rows_by("process"))) == (3, 2)
    assert calls(profile, "main") == 1 and cost(profile, "main") > SMALL + LARGE


def test_many_threads_are_summed_and_lose_nothing():
    profile = count(known_costs(), "threads")
    assert cost(profile, "spin") == 300 * LARGE and calls(profile, "in_thread") == 300
    assert "other threads" in tally("report", "p.tally").stdout


def test_a_crash_is_counted_to_the_instruction():
    profile = count(known_costs(), "large", "crash", status=-11)
    assert (cost(profile, "crash"), cost(profile, "spin")) == (2, LARGE)
    assert cost(profile, "main") > LARGE


def test_stacks_tell_callers_apart():
    count(known_costs(), "both", "small", options=["--stacks"])
    folded = tally("export", "--format", "folded", "p.tally").stdout
    stacks = dict(line.rsplit(" ", 1) for line in folded.splitlines())
    spins = {stack.split("step;")[-1]: int(n) for stack, n in stacks.items() if ";spin" in stack}
    assert spins == {"both;small;spin": SMALL, "both;large;spin": LARGE, "small;spin": SMALL}


def test_stacks_beyond_the_bound_are_folded_and_reported():
    plain = count(known_costs(), "branch")
    bounded = count(known_costs(), "branch", options=["--stacks", "--max-stacks", "20"])
    folded = tally("export", "--format", "folded", "p.tally").stdout.splitlines()
    assert len(folded) <= 20
    assert sum(int(line.split()[-1]) for line in folded) == bounded["totals"]["instructions"]
    assert "folded into their callers" in tally("report", "p.tally").stdout
    assert cost(bounded, "recurse") == cost(plain, "recurse")
