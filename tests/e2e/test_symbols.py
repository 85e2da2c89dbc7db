import os
import random
import shutil
from pathlib import Path

import pytest
from harness import PROGRAMS, run
from symbol_tools import (build_id, differences_from_llvm, entries, instructions, symbolize,
                          symbols)

SOURCES = PROGRAMS / "symbols"
CPP = [SOURCES / "shapes.cc", SOURCES / "other.cc"]
LIBC = "/lib/x86_64-linux-gnu/libc.so.6"


def compile_program(*command):
    run(*command, "-o", "program")
    return Path("program").resolve()


def everywhere(binary, **options):
    return symbolize(binary, instructions(binary), **options)


def names_in(places):
    return {p.name for p in places.values()} | {f.name for p in places.values() for f in p.frames}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A program built by GCC with -O2 -g, and what is at each of its instructions."""
    binary = tmp_path_factory.mktemp("original") / "program"
    run("g++", "-O2", "-g", *CPP, "-o", binary)
    return binary, everywhere(binary)


@pytest.fixture
def copy(original):
    return Path(shutil.copy(original[0], "program")).resolve()


def test_gcc_agrees_with_llvm(original):
    assert differences_from_llvm(*original) == []
    assert max(len(place.frames) for place in original[1].values()) > 5


@pytest.mark.parametrize("command", [
    "g++ -O2 -gdwarf-4 -ffunction-sections -Wl,--gc-sections",
    "g++ -O0 -g -no-pie",
    "g++ -O1 -g -gdwarf64",
    "clang++ -O2 -gdwarf-5 -fdebug-info-for-profiling",
    "clang++ -O2 -gdwarf-4 -ffunction-sections -Wl,--gc-sections",
])
def test_agrees_with_llvm(command):
    binary = compile_program(*command.split(), *CPP)
    places = everywhere(binary)
    assert differences_from_llvm(binary, places) == []
    assert {"geometry::Box::area", "geometry::clamp", "other_unit"} <= names_in(places)


def test_link_time_optimisation():
    places = everywhere(compile_program("g++", "-O2", "-g", "-flto", *CPP))
    frames = {(f.name, Path(f.file).name, f.declared) for p in places.values() for f in p.frames}
    assert {("geometry::Box::area", "shapes.cc", 16), ("other_unit", "other.cc", 6)} <= frames


def test_cpp_names(original):
    places = original[1]
    assert {"main::{lambda}::operator()", "geometry::clamp", "std::vector<int>::push_back",
            "std::map<std::string, int>::operator[]", "puts@plt"} <= names_in(places)
    assert len({p.entry for p in places.values() if p.name == "geometry::scale"}) == 2


def test_fortran():
    binary = compile_program("gfortran", "-g", SOURCES / "solver.f90")
    places = everywhere(binary)
    assert differences_from_llvm(binary, places) == []
    assert {"solver::step", "helper", "show", "simulate"} <= names_in(places)


@pytest.mark.parametrize("flags", [[], ["-Csymbol-mangling-version=v0"]])
def test_rust(flags):
    binary = compile_program("rustc", "-O", "-g", *flags, SOURCES / "words.rs")
    own = [range(a, a + size) for name, a, size in symbols(binary) if "words" in name]
    places = symbolize(binary, [address for code in own for address in code])
    assert differences_from_llvm(binary, places) == []
    assert {"words::main", "words::Words::longest", "<Words as Drop>::drop"} <= names_in(places)


@pytest.mark.parametrize("method", ["zlib", "zlib-gnu", "zstd"])
def test_compressed(original, copy, method):
    run("objcopy", f"--compress-debug-sections={method}", copy)
    assert copy.stat().st_size < original[0].stat().st_size
    assert everywhere(copy) == original[1]


@pytest.mark.parametrize("folder", [".", ".debug"])
def test_debug_link(original, copy, folder):
    os.makedirs(folder, exist_ok=True)
    run("objcopy", "--only-keep-debug", copy, f"{folder}/program.debug")
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={folder}/program.debug", copy)
    assert everywhere(copy) == original[1]


def test_build_id_folder(original, copy, monkeypatch):
    name = build_id(copy)
    os.makedirs(f"debug/.build-id/{name[:2]}")
    run("objcopy", "--only-keep-debug", copy, f"debug/.build-id/{name[:2]}/{name[2:]}.debug")
    run("strip", copy)
    monkeypatch.setenv("TALLY_DEBUG_DIRS", "missing:debug")
    assert everywhere(copy) == original[1]


@pytest.mark.parametrize("flags", [[], ["--dwarf-5"]])
def test_dwz(original, copy, flags):
    shutil.copy(copy, "twin")
    run("dwz", *flags, "-m", "shared.debug", copy, "twin")
    assert everywhere(copy) == original[1]
    os.remove("shared.debug")
    assert "main" in names_in(everywhere(copy, warning="shared.debug is missing"))


@pytest.mark.parametrize("command", ["g++ -gdwarf-4", "g++ -gdwarf-5", "clang++ -gdwarf-5"])
def test_split_dwarf(command):
    compiler = [*command.split(), "-O2", SOURCES / "other.cc", "-shared", "-fPIC"]
    whole = everywhere(compile_program(*compiler))
    binary = compile_program(*compiler, "-gsplit-dwarf")
    assert everywhere(binary) == whole
    parts = list(Path().glob("*.dwo"))
    if command != "g++ -gdwarf-5":  # llvm-dwp 14 hangs on these
        run("llvm-dwp", *parts, "-o", "program.dwp")
        parts.pop().unlink()
        assert everywhere(binary) == whole
        parts = [Path("program.dwp")]
    parts.pop().unlink()
    assert "other_unit" in names_in(everywhere(binary, warning=".dwo is missing"))


def test_cold_parts_belong_to_their_function(original):
    binary, places = original
    addresses = {name: address for name, address, _ in symbols(binary)}
    cold = [name for name in addresses if name.endswith(".cold")]
    assert cold
    for name in cold:
        assert places[addresses[name]].entry == addresses[name.removesuffix(".cold")]
        assert addresses[name] not in entries(binary)


def test_stripped_code_keeps_its_bounds_and_gets_no_names(original, copy):
    run("strip", copy)
    stripped = everywhere(copy)
    for _, start, size in symbols(original[0]):
        for address in stripped.keys() & range(start, start + size):
            entry = original[1][address].entry
            assert stripped[address] == (entry, f"program+{entry:#x}", [])
    others = (".cold", "data_start")
    listed = [line.split() for line in run("nm", original[0]).stdout.splitlines()]
    assert set(entries(copy)) == {int(row[0], 16) for row in listed
                                  if row[1] in "tTW" and not row[2].endswith(others)}


def test_entries_by_glob(original):
    binary, places = original

    def matching(*globs):
        return sorted(places[entry].name for entry in entries(binary, *globs))

    assert matching("geometry::*", "main") == ["geometry::scale", "geometry::scale", "main"]
    assert matching("geometry::scale(int)") == matching("_ZN8geometry5scaleEi") != []
    assert matching("puts*", "*.cold") == []


@pytest.mark.parametrize("flags", ["", "-fcf-protection -Wl,-z,ibtplt", "-Wl,-z,now", "-static"])
def test_plt_stubs(flags):
    Path("main.c").write_text("#include <string.h>\nint main(int c, char** v) {"
                              " return strlen(*v); }")
    binary = compile_program("gcc", "main.c", *flags.split())
    listing = run("objdump", "--disassemble=main", binary).stdout
    target = int(listing.split("call ")[1].split()[0], 16)
    assert symbolize(binary, [target])[target].name == "strlen@plt"
    assert target not in entries(binary)


def test_aliases_in_libc():
    wanted = ["malloc", "free", "write", "puts", "printf", "fopen", "raise", "mmap", "strtol"]
    rows = [line.split() for line in run("nm", "-D", "--defined-only", LIBC).stdout.splitlines()]
    addresses = {name.split("@")[0]: int(address, 16) for address, _, name in rows}
    places = symbolize(LIBC, [addresses[name] for name in wanted])
    assert [place.name for place in places.values()] == wanted


def test_vdso():
    assert any("clock_gettime" in name for name in names_in(symbolize("[vdso]", range(4096))))


def test_another_build_gives_no_names(original):
    binary, places = original
    assert symbolize(binary, places, build_id(binary)) == places
    other = symbolize(binary, places, "0123abcd", warning="not the build that was profiled")
    assert all(name.startswith("program+0x") for name in names_in(other))


def test_missing_binary():
    assert symbolize("gone", [0x1234], warning="gone: cannot read")[0x1234].name == "gone+0x1234"


@pytest.mark.parametrize("section", ["info", "abbrev", "line", "rnglists", "str", "aranges"])
def test_damaged_debug_information_keeps_the_functions(original, copy, section):
    Path("noise").write_bytes(random.Random(1).randbytes(300))
    run("objcopy", f"--update-section=.debug_{section}=noise", copy)
    warning = None if section == "aranges" else "unreadable debug information"
    damaged = everywhere(copy, warning=warning)
    assert [p.name for p in damaged.values()] == [p.name for p in original[1].values()]
