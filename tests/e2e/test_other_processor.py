"""Profiles and binaries of AArch64, read on any processor. tests/aarch64 runs tally there."""

import re
from pathlib import Path

import pytest

from harness import TESTS, run, tally
from sampling import share, stacks
from symbol_tools import symbolize

# Of `busy split`, recorded under qemu-system.
KEPT = TESTS / "data" / "aarch64.tally"
LIBRARY = """
int first(int), second(int);
__attribute__((noinline)) static int hidden(int n) { return first(n) + 1; }
__attribute__((noinline)) static int also_hidden(int n) { return second(n) * n; }
int shown(int n) { return hidden(n) + also_hidden(n); }
"""


def instructions_of(profile, name):
    listing = tally("report", "--asm", "--function", name, profile).stdout
    return re.findall(r"(?m) [0-9a-f]{4,} {4}(\S.*?)(?:  ;.*)?$", listing)


def test_a_kept_profile_has_its_stacks_and_assembly():
    assert share(stacks(KEPT), "_start", "main", "split", "two_thirds") == pytest.approx(137 / 238)
    assert instructions_of(KEPT, "two_thirds") == [
        "bti c", "lsl x0, x0, #1", "sub x0, x0, #1", "cbnz x0, 0x23b8", "ret"]


def test_each_module_of_a_merged_profile_keeps_its_processor():
    Path("main.c").write_text("int main(void) { for (volatile int n = 0; n < 1e8; ++n) {} }")
    run("gcc", "-g", "main.c")
    tally("sample", "-o", "own.tally", "./a.out")
    tally("merge", "--force", KEPT, "own.tally", "-o", "both.tally")
    assert instructions_of("both.tally", "two_thirds") == instructions_of(KEPT, "two_thirds")
    assert instructions_of("own.tally", "main")[-1] == "ret"
    assert set(instructions_of("own.tally", "main")) <= set(instructions_of("both.tally", "main"))


def library(*flags):
    Path("library.c").write_text(LIBRARY)
    run("clang", "--target=aarch64-linux-gnu", "-O1", "-shared", "-fPIC", "-nostdlib",
        "-fuse-ld=lld", "library.c", *flags, "-o", "library.so")
    listing = run("llvm-objdump", "-d", "library.so").stdout
    return {name: int(address, 16) for address, name in re.findall(r"(\w+) <(.*)>:", listing)}


@pytest.mark.parametrize("flags", [[], ["-mbranch-protection=standard", "-Wl,-z,pac-plt"]])
def test_stubs_have_the_names_that_objdump_gives(flags):
    stubs = {address: name for name, address in library(*flags).items() if name.endswith("@plt")}
    assert sorted(stubs.values()) == ["first@plt", "second@plt"]
    for address, name in stubs.items():
        places = symbolize("library.so", [address, address + 12])
        assert [place.name for place in places.values()] == [name, name]


def test_functions_without_symbols_or_unwind_tables_are_told_apart():
    starts = library("-fno-unwind-tables", "-fno-asynchronous-unwind-tables")
    run("llvm-strip", "library.so")
    for name in "hidden", "also_hidden":
        inside = starts[name] + 8
        assert symbolize("library.so", [inside])[inside].entry == starts[name]
