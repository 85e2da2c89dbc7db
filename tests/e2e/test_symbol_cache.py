"""The cache of symbols must never change a result."""

import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import PROGRAMS, report, run, tally
from symbol_tools import DRIVER, build_id, instructions, symbolize


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A library that is large enough to be cached, some addresses, and what is at them."""
    binary = tmp_path_factory.mktemp("cached") / "library"
    ballast = binary.with_name("ballast.cc")
    ballast.write_text("char ballast[200000] = {1};")
    sources = [PROGRAMS / "symbols/other.cc", PROGRAMS / "symbols/small.cc", ballast]
    run("g++", "-O2", "-g", "-gz", "-shared", "-fPIC", *sources, "-o", binary)
    addresses = instructions(binary)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TALLY_CACHE_MB", "0")
        return binary, addresses, symbolize(binary, addresses)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/tally/symbols"


def inodes(cache):
    return {file.name: file.stat().st_ino for file in cache.iterdir()}


def test_cold_partly_warm_and_warm_results_are_equal(built, cache):
    binary, addresses, truth = built
    first = [address for address in addresses if truth[address].name == "other_unit"]
    assert symbolize(binary, first) == {address: truth[address] for address in first}
    assert symbolize(binary, addresses) == truth
    assert sorted(file.suffix for file in cache.iterdir()) == [".functions", ".units"]
    assert all(name.startswith(build_id(binary)) for name in inodes(cache))
    assert cache.stat().st_mode & 0o777 == 0o700
    filled = inodes(cache)
    assert symbolize(binary, addresses) == truth
    assert inodes(cache) == filled


def test_a_counted_profile_is_the_same_without_the_cache(cache, monkeypatch):
    def counted():
        tally("count", "-q", "--repeatable", "-o", "p.tally", "true")
        profile = report("--inlines", "--by", "line", "p.tally")
        return profile["functions"], profile["lines"]

    monkeypatch.setenv("TALLY_CACHE_MB", "9")  # the length of the environment shows in the counts
    cold, warm = counted(), counted()
    assert inodes(cache)
    shutil.rmtree(cache)
    monkeypatch.setenv("TALLY_CACHE_MB", "0")
    assert counted() == cold == warm
    assert not cache.exists()


def test_stripping_and_a_later_debug_file_are_noticed(built, monkeypatch):
    binary, addresses, truth = built
    shutil.copy(binary, "library")
    monkeypatch.setenv("TALLY_DEBUG_DIRS", "debug")
    assert symbolize("library", addresses) == truth
    run("strip", "library")
    assert not any(place.frames for place in symbolize("library", addresses).values())
    name = build_id(binary)
    os.makedirs(f"debug/.build-id/{name[:2]}")
    run("objcopy", "--only-keep-debug", binary, f"debug/.build-id/{name[:2]}/{name[2:]}.debug")
    assert symbolize("library", addresses) == truth
    shutil.rmtree("debug")
    assert not any(place.frames for place in symbolize("library", addresses).values())


def test_another_tally_has_entries_of_its_own(built, cache):
    symbolize(built[0], built[1])
    own = next(address for address, place in built[2].items() if place.frames)
    run(shutil.copy(DRIVER, "./upgraded"), built[0], input=f"{own:x}\n")
    assert len(inodes(cache)) == 4


@pytest.mark.parametrize("seed", range(8))
def test_damage_is_survived(built, cache, seed):
    binary, addresses, truth = built
    symbolize(binary, addresses)
    chance = random.Random(seed)
    for file in cache.iterdir():
        data = bytearray(file.read_bytes())
        place = chance.randrange(len(data) if seed % 2 else 40)
        data[place:place + 1 if seed < 6 else None] = [data[place] ^ 0xFF]
        file.write_bytes(data)
    assert symbolize(binary, addresses) == truth
    assert symbolize(binary, addresses) == truth


def test_writers_at_once(built, cache):
    binary, addresses, truth = built
    writers = []
    for index, share in enumerate([addresses[:80], addresses[-80:], addresses] * 2):
        Path(str(index)).write_text("".join(f"{address:x}\n" for address in share))
        with open(str(index)) as text:
            writers.append(subprocess.Popen([DRIVER, binary], stdin=text,
                                            stdout=subprocess.DEVNULL))
    assert [writer.wait() for writer in writers] == [0] * 6
    assert len(inodes(cache)) == 2
    assert symbolize(binary, addresses) == truth


@pytest.mark.parametrize("home", ["/proc/version", "/proc/self", ""])
def test_a_home_that_cannot_be_written(built, monkeypatch, home):
    monkeypatch.delenv("XDG_CACHE_HOME")
    monkeypatch.setenv("HOME", home)
    assert symbolize(built[0], built[1]) == built[2]
    assert os.listdir() == []


def test_a_folder_that_others_can_write_is_not_used(built, cache):
    cache.mkdir(parents=True)
    cache.chmod(0o777)
    assert symbolize(built[0], built[1]) == built[2]
    assert inodes(cache) == {}


def test_the_least_recently_used_entries_go(built, cache, monkeypatch):
    monkeypatch.setenv("TALLY_CACHE_MB", "1")
    cache.mkdir(mode=0o700, parents=True)
    for age in range(1, 5):
        (cache / f"old{age}").write_bytes(bytes(400_000))
        os.utime(cache / f"old{age}", (0, 1000 - age))
    symbolize(built[0], built[1])
    assert sorted(name for name in inodes(cache) if "old" in name) == ["old1", "old2"]
    assert len(inodes(cache)) == 4
