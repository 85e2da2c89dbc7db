"""The simulation against a plain reference, known misses and Cachegrind."""

import random
import re
from pathlib import Path

import pytest
from counting import built, cost, costs_per_instruction, count
from harness import TALLY, assert_refused, build, run, tally
from reference_simulator import Machine

DATA, STACK, ROUNDS = 0x10000000, 0x11030000, 6
ROUND, INDICES = STACK + 64, STACK + 128
FEATURES = set(Path("/proc/cpuinfo").read_text().split())
HAS_AVX2, HAS_AVX512 = "avx2" in FEATURES, {"avx512bw", "avx512vl"} <= FEATURES


class RandomProgram:
    """Instructions whose effects are known: each is its text, and what it does to the Machine."""

    def __init__(self, seed, distances, steps=150):
        self.distances = distances
        self.pick, self.code, self.leaves = random.Random(seed), [], []
        kinds = [self.move] * 8 + [self.stack, self.string, self.branch, self.call, self.padding]
        kinds += [self.stack_run] + [self.gather, self.masked_by_vector] * HAS_AVX2
        kinds += [self.gather_or_scatter, self.masked_by_bits] * HAS_AVX512
        self.add(f"mov esp, {STACK}")
        for _ in range(steps):
            self.pick.choice(kinds)()
        self.add(f"inc dword ptr [{ROUND}]", ("read", ROUND, 4))
        self.add(f"cmp dword ptr [{ROUND}], {ROUNDS}", ("read", ROUND, 4))
        self.add("jne i0", ("repeat",))
        for text in ["mov eax, 60", "xor edi, edi", "syscall"]:
            self.add(text)
        self.end = len(self.code)
        self.add("ret", ("read", STACK - 8, 8))

    def add(self, text, *effects):
        self.code.append((text, effects))

    def address(self):
        """Few lines, some of which share a set and an entry of the engine's resident table."""
        far = self.pick.choice(self.distances)
        return DATA + 8192 + far + self.pick.randrange(self.pick.choice([200, 3000]))

    def move(self):
        base, index = self.pick.sample(["rax", "rbx", "rsi", "r9", "r10", "r11", "r13"], 2)
        address = self.address()
        self.add(f"mov {base}, {address - 20}")
        self.add(f"mov {index}, 3")
        places = [f"[{base} + {index} * 4 + 8]"] * 4
        at = self.pick.choice(places + [f"[{address}]", f"[rip + data + {address - DATA}]"])
        accesses = (
            [(f"mov {at}, {index}", "write", 8), (f"add {at}, dl", "read", 1)]
            + [(f"adc edx, {at}", "read", 4), (f"movups xmm0, {at}", "read", 16)]
            + [(f"fstp tbyte ptr {at}", "write", 10)]
            + [(f"vmovups {at}, ymm0", "write", 32)] * HAS_AVX2
        )
        # The same operand again means the same place, unless a register has changed.
        for _ in range(self.pick.choice([0, 0, 1, 2])):
            text, kind, size = self.pick.choice(accesses)
            self.add(text, (kind, address, size))
            if base in at and self.pick.random() < 0.3:
                self.add(f"lea {base}, [{base} + 4096]")
                address += 4096
        text, kind, size = self.pick.choice(accesses + [(f"mov {base}, {at}", "read", 8)])
        self.add(text, (kind, address, size))

    def stack(self):
        source, target = self.address(), self.address()
        self.add(f"push qword ptr [{source}]", ("read", source, 8), ("write", STACK - 8, 8))
        self.add("push r11", ("write", STACK - 16, 8))
        self.add("pop r10", ("read", STACK - 16, 8))
        self.add(f"pop qword ptr [{target}]", ("read", STACK - 8, 8), ("write", target, 8))

    def stack_run(self):
        top, depth = self.address(), self.pick.randrange(1, 12)
        self.add(f"mov esp, {top}")
        for n in range(1, depth + 1):
            self.add("push rbx", ("write", top - 8 * n, 8))
            for text in self.pick.choice([[], [], ["mov r12, rdi"], ["xor edx, edx"]]):
                self.add(text)
        top = self.address()
        self.add(f"mov esp, {top}")
        for n in range(depth):
            self.add("pop r9", ("read", top + 8 * n, 8))
        self.add(f"mov esp, {STACK}")

    def string(self):
        source, target, times = self.address(), self.address(), self.pick.randrange(150)
        suffix, size = self.pick.choice([("b", 1), ("w", 2), ("q", 8)])
        step = self.pick.choice([size, size, -size])
        name = self.pick.choice(["rep movs", "rep stos", "rep lods", "movs"])
        effects = []
        for n in range(times if "rep" in name else 1):
            effects += [("read", source + n * step, size)] * ("stos" not in name)
            effects += [("write", target + n * step, size)] * ("lods" not in name)
        for text in [f"mov esi, {source}", f"mov edi, {target}", f"mov ecx, {times}"]:
            self.add(text)
        self.add("std" if step < 0 else "cld")
        self.add(name + suffix, *effects)
        self.add("cld")

    def gather(self):
        lanes = [(self.address(), self.pick.random() < 0.7) for _ in range(8)]
        for n, (address, is_active) in enumerate(lanes):
            index = INDICES + 4 * n
            for cell, value in [(index, address - DATA), (index + 32, -is_active)]:
                self.add(f"mov dword ptr [{cell}], {value}", ("write", cell, 4))
        self.add(f"vmovups ymm9, [{INDICES}]", ("read", INDICES, 32))
        self.add(f"vmovups ymm2, [{INDICES + 32}]", ("read", INDICES + 32, 32))
        self.add(f"mov r11d, {DATA}")
        reads = [("read", address, 4) for address, is_active in lanes if is_active]
        self.add("vpgatherdd ymm0, [r11 + ymm9], ymm2", *reads)

    def gather_or_scatter(self):
        name, vector, size, step = self.pick.choice(
            [("dd", "zmm", 4, 4), ("qq", "zmm", 8, 8), ("qd", "ymm", 4, 8)])
        lanes = [(self.address(), self.pick.random() < 0.7) for _ in range(64 // step)]
        for n, (address, _) in enumerate(lanes):
            cell, width = INDICES + step * n, "dword" if step == 4 else "qword"
            self.add(f"mov {width} ptr [{cell}], {address - DATA}", ("write", cell, step))
        indices = self.pick.choice(["zmm3", "zmm12", "zmm17", "zmm30"])
        self.add(f"vmovups {indices}, [{INDICES}]", ("read", INDICES, 64))
        self.set_mask(sum(is_active << n for n, (_, is_active) in enumerate(lanes)))
        self.add(f"mov r10d, {DATA}")
        text, kind = self.pick.choice([
            (f"vpgather{name} {vector}0{{k5}}, [r10 + {indices}]", "read"),
            (f"vpscatter{name} [r10 + {indices}]{{k5}}, {vector}0", "write")])
        self.add(text, *[(kind, address, size) for address, is_active in lanes if is_active])

    def set_mask(self, bits):
        self.add(f"mov rdx, {bits}")
        self.add("kmovq k5, rdx")

    def some_lanes(self):
        return self.pick.choice([0, self.pick.getrandbits(64) << self.pick.randrange(8),
                                 self.pick.getrandbits(self.pick.randrange(1, 20))]) % (1 << 64)

    def masked(self, text, kind, lanes, size, bits):
        active = [n for n in range(lanes) if bits >> n & 1]
        if "compress" in text or "expand" in text:
            active = range(len(active))
        address = self.address()
        self.add(f"mov r9d, {address - 128}")
        at = self.pick.choice(["[r9 + 128]", f"[rip + data + {address - DATA}]"])
        effects = [(kind, address + active[0] * size, (active[-1] + 1 - active[0]) * size)
                   for _ in active[:1]]
        self.add(text.replace("@", at), *effects)

    def masked_by_vector(self):
        text, kind, lanes, size = self.pick.choice([
            ("vmaskmovps ymm0, ymm10, @", "read", 8, 4),
            ("vmaskmovpd @, xmm10, xmm0", "write", 2, 8),
            ("vpmaskmovd @, ymm10, ymm0", "write", 8, 4),
            ("vpmaskmovq ymm0, ymm10, @", "read", 4, 8)])
        bits = self.some_lanes()
        for offset in range(0, 32, 4):
            cell, value = INDICES + offset, -(bits >> offset // size & 1)
            self.add(f"mov dword ptr [{cell}], {value}", ("write", cell, 4))
        self.add(f"vmovups ymm10, [{INDICES}]", ("read", INDICES, 32))
        self.masked(text, kind, lanes, size, bits)

    def masked_by_bits(self):
        bits = self.some_lanes()
        self.set_mask(bits)
        for _ in range(self.pick.choice([1, 1, 2, 40])):
            self.masked(*self.pick.choice([
                ("vmovdqu8 @{k5}, zmm16", "write", 64, 1), ("vmovdqu16 zmm1{k5}, @", "read", 32, 2),
                ("vpcmpeqb k1{k5}, ymm17, @", "read", 32, 1), ("vmovsd @{k5}, xmm1", "write", 1, 8),
                ("vpmovzxbd zmm1{k5}{z}, @", "read", 16, 1), ("vpmovqw @{k5}, zmm1", "write", 8, 2),
                ("vpaddd ymm1{k5}, ymm1, @", "read", 8, 4), ("vexpandpd zmm1{k5}, @", "read", 8, 8),
                ("vpcompressd @{k5}, zmm1", "write", 16, 4)]), bits)

    def branch(self):
        limit = self.pick.randrange(ROUNDS)
        self.add(f"cmp dword ptr [{ROUND}], {limit}", ("read", ROUND, 4))
        self.add(f"jb i{len(self.code) + 2}", ("skip", limit))
        self.add("adc edx, 1")

    def call(self):
        self.add("mov r10, offset leaf")
        self.add(*self.pick.choice([("call leaf",), ("call r10", ("indirect",))]))
        text, effects = self.code.pop()
        self.add(text, ("write", STACK - 8, 8), *effects, ("call",))

    def padding(self):
        for _ in range(self.pick.randrange(30)):
            self.add("movabs rdx, 0x1122334455667788")

    def assemble(self):
        lines = [f"i{n}: {text}" for n, (text, _) in enumerate(self.code)]
        head = f".intel_syntax noprefix\n.globl _start\nleaf = i{self.end}\n_start:\n"
        tail = f"\ni{len(lines)}:\n.lcomm data, 1 << 25\n"
        Path("random.s").write_text(head + "\n".join(lines) + tail)
        return build("random.s", "-nostdlib", "-static", f"-Wl,-Tbss={DATA:x}")

    def simulate(self, machine, addresses):
        index, rounds, back = 0, 0, None
        while True:
            at, (text, effects) = addresses[index], self.code[index]
            machine.fetch(at, addresses[index + 1] - at)
            index = back if text == "ret" else index + 1
            for kind, *arguments in effects:
                if kind == "skip":
                    machine.branch(at, rounds < arguments[0])
                    index += rounds < arguments[0]
                elif kind == "repeat":
                    rounds += 1
                    machine.branch(at, rounds != ROUNDS)
                    index *= rounds == ROUNDS
                elif kind == "call":
                    index, back = self.end, index
                elif kind == "indirect":
                    machine.indirect(at, "leaf")
                else:
                    getattr(machine, kind)(at, *arguments)
            if text == "syscall":
                return machine.costs


def check_against_the_reference(program, caches):
    binary = program.assemble()
    labels = re.findall(r"(\w+) t i(\d+)", run("nm", binary).stdout)
    addresses = {int(number): int(address, 16) for address, number in labels}
    options = [f"--{name}={size},{ways},{line}" for name, (size, ways, line) in caches.items()]
    simulated, _ = costs_per_instruction(binary, options=[*options, "--branch-sim=yes"])
    expected = program.simulate(Machine(*caches.values()), addresses)
    assert {address: costs for (_, address), costs in simulated.items()} == dict(expected)


@pytest.mark.parametrize("seed", range(30))
def test_every_miss_equals_the_reference(seed):
    program, caches = RandomProgram(seed, [0, 0, 4096, 1 << 18, 1 << 19]), {}
    for name, most_sets in [("I1", 5), ("D1", 7), ("LL", 8)]:
        ways, line = program.pick.choice([1, 2, 3, 8]), program.pick.choice([16, 32, 64, 128])
        caches[name] = (ways * line << program.pick.randrange(most_sets), ways, line)
    check_against_the_reference(program, caches)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("last_level", [(8 << 20, 16, 64), (3 << 16, 3, 32), (9 << 20, 18, 128)])
def test_conflicts_in_a_large_last_level(last_level, seed):
    program = RandomProgram(seed, range(0, 24 << 19, 1 << 19))
    first_level = (32768, 8, 64)
    check_against_the_reference(program, {"I1": first_level, "D1": first_level, "LL": last_level})


@pytest.mark.parametrize("seed, ways", enumerate([16, 16, 9, 5]))
def test_more_addresses_than_short_tags_can_name(seed, ways):
    program = RandomProgram(seed, range(0, 1 << 24, 1 << 12), steps=400)
    caches = {"I1": (64, 1, 32), "D1": (64, 2, 16), "LL": (ways * 16, ways, 16)}
    check_against_the_reference(program, caches)


@pytest.mark.parametrize("last_level", ["8M,16,64", "8M,32,64"])
def test_known_misses(last_level):
    profile = count(built("known_misses.c"), mode="sim", options=[f"--LL={last_level}"])

    def misses(name, event):
        return cost(profile, name, "self", f"{event}_misses")

    # The return address may miss too.
    assert misses("strided", "d1_read") - 2 * 16384 in (0, 1)
    assert misses("strided", "ll_read") == 16384
    assert misses("walk", "ll_read") == 2 * 16384
    assert misses("scattered", "d1_read") - 1000 in (0, 1, 2)
    assert misses("scattered", "ll_read") == 500
    assert misses("eight_ways", "d1_read") - 8 in (0, 1)
    assert misses("nine_ways", "d1_read") - 9000 in (0, 1)
    assert misses("by_rows", "d1_write") == 1024 * 1024 // 16
    assert misses("by_columns", "d1_write") == 1024 * 1024
    for event, total in profile["totals"].items():
        root = [row for row in profile["functions"] if row["name"] == "_start"]
        assert max(row["inclusive"][event] for row in root) == total


def test_estimated_cycles_follow_the_latencies():
    options = ["--l1-miss-cycles=3", "--ll-miss-cycles=50", "--mispredict-cycles=7"]
    totals = count(built("known_misses.c"), mode="sim", options=options)["totals"]
    weights = {"instructions": 1, "i1_m": 3, "d1_": 3, "ll_": 50}
    weights |= {"conditional_m": 7, "indirect_m": 7}
    assert totals["estimated_cycles"] == sum(
        value * weight
        for event, value in totals.items()
        for prefix, weight in weights.items()
        if event.startswith(prefix)
    )


def test_each_simulation_can_be_switched_off():
    caches = count("true", mode="sim", options=["--branch-sim=no", "--host-caches"])["totals"]
    branches = count("true", mode="sim", options=["--cache-sim=no"])["totals"]
    assert caches["i1_misses"] > 0 and "conditional_branches" not in caches
    assert branches["conditional_mispredictions"] > 0 and "i1_misses" not in branches


@pytest.mark.parametrize(
    "geometry, reason",
    [
        ("32768,8", "size, ways and line size"),
        ("32768,0,64", "positive"),
        ("32768,8,48", "line size must be a power of two"),
        ("24576,8,64", "number of sets"),
        ("256,8,64", "at least"),
        ("1073741824,8,64", "at most"),
    ],
)
def test_impossible_geometry(geometry, reason):
    assert_refused(tally("sim", f"--D1={geometry}", "true", status=125), geometry, reason)


def test_data_misses_agree_with_cachegrind():
    geometry = ["--I1=32768,8,64", "--D1=32768,8,64", "--LL=8388608,16,64"]
    command = ["--tool=cachegrind", "--cache-sim=yes", *geometry, "bzip2", "-c", "/bin/bash"]
    logs = [run(*tool, *command).stderr for tool in [["valgrind"], [TALLY, "valgrind"]]]
    for label in ["D1  misses", "LLd misses"]:
        found = [re.search(label + r": +([\d,]+)", log)[1] for log in logs]
        theirs, ours = (int(number.replace(",", "")) for number in found)
        assert ours == pytest.approx(theirs, rel=0.05)
