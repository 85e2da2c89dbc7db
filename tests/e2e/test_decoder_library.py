"""The engine runs the system's Zydis among the program's registers, however that was compiled."""

import os
import re
import struct
from pathlib import Path

import pytest
from counting import COUNT
from harness import TALLY, build, run, tally

pytestmark = pytest.mark.skipif("avx" not in Path("/proc/cpuinfo").read_text().split(),
                                reason="this machine has no AVX")

VZEROALL = bytes.fromhex("c5fc77")
PT_LOAD, PF_X = 1, 1


def write_zydis_that_clears_vectors(folder):
    """Copy the library, with a vzeroall before its decoder, in the spare end of its code's page."""
    name, path = re.search(r"(libZydis\S+) => (.+) \(", run("ldd", TALLY).stdout).groups()
    image = bytearray(Path(path).read_bytes())
    (table,), (count,) = struct.unpack_from("<Q", image, 32), struct.unpack_from("<H", image, 56)
    (header,) = [at for at in range(table, table + 56 * count, 56)
                 if image[at] == PT_LOAD and image[at + 4] & PF_X]
    offset, address, _, size = struct.unpack_from("<4Q", image, header + 8)
    symbols = run("nm", "--dynamic", "--print-size", path).stdout
    symbol = re.search(r"(\w+) (\w+) T ZydisDecoderDecodeFull\b", symbols)
    entry, length = int(symbol[1], 16), int(symbol[2], 16)

    stub = VZEROALL + struct.pack("<Bi", 0xe9, entry - (address + size + 8))
    assert image[offset + size:][:len(stub)] == bytes(len(stub))
    image[offset + size:offset + size + len(stub)] = stub
    struct.pack_into("<2Q", image, header + 32, size + len(stub), size + len(stub))
    struct.pack_into("<Q", image, image.index(struct.pack("<2Q", entry, length)), address + size)
    folder.mkdir()
    (folder / name).write_bytes(image)
    return folder / name


@pytest.fixture
def zydis():
    """tools/matrix names a folder with a real build for x86-64-v3."""
    if "TALLY_TEST_ZYDIS" in os.environ:
        return next(Path(os.environ["TALLY_TEST_ZYDIS"]).glob("libZydis.so.?.?"))
    return write_zydis_that_clears_vectors(Path("lib").resolve())


@pytest.mark.parametrize("mode", ["count", "sim"])
def test_a_zydis_that_uses_avx_changes_no_register(zydis, mode):
    environment = {**os.environ, "LD_LIBRARY_PATH": str(zydis.parent)}
    assert str(zydis) in run("ldd", TALLY, env=environment).stdout
    registers = build(COUNT / "vector_registers.c")
    for command in [registers], ["sort", __file__]:
        native = run(*command).stdout
        assert tally(mode, "-q", "--", *command, env=environment).stdout == native
    assert run(registers).stdout.splitlines()[2].startswith("33 34 35 36 37 38 39 40 ")
