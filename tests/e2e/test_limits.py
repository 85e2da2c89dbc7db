"""What is beyond a documented limit is refused or reported, and what is within it is read."""

import gzip
import resource
import struct
from pathlib import Path

import pytest
from counting import built
from harness import assert_refused, report, tally


def gzip_bomb():
    return gzip.compress(bytes(16 << 20)) * 500


def tally_bomb():
    """A sound container, whose one section claims and holds 8 GiB of zeros."""
    blocks, block_size = 1 << 16, 1 << 17
    repeated, last = [(block_size << 3 | 2 | end).to_bytes(3, "little") + b"\0" for end in (0, 1)]
    section = b"\x28\xb5\x2f\xfd\xc4\x38" + struct.pack("<Q", blocks * block_size)
    section += repeated * (blocks - 1) + last + bytes(4)
    body = struct.pack("<II8sI", 0x184D2A5A, 12, b"tally\r\n\x1a", 1) + section
    return body + struct.pack("<II8sQ", 0x184D2A5B, 16, b"tallyend", len(body) + 24)


def deep_folded_stack():
    return b"f;" * (1 << 20) + b"f 1\n"


def deep_gperftools_stack():
    return struct.pack("<7Q", 0, 3, 0, 10000, 0, 1, 1 << 60) + bytes(64)


def many_callgrind_events():
    return b"events: " + b" ".join(b"E%d" % number for number in range(100_000)) + b"\n"


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (400 << 20, 400 << 20))


@pytest.mark.parametrize("make", [gzip_bomb, tally_bomb, deep_folded_stack, deep_gperftools_stack,
                                  many_callgrind_events])
def test_refused_under_a_memory_cap(make):
    Path("input").write_bytes(make())
    result = tally("report", "input", status=2, preexec_fn=cap_memory)
    assert_refused(result, "input")
    assert "memory" not in result.stderr


def test_a_large_gzipped_file_is_read_whole():
    lines = 1000 * (b"main;" + b"f" * 992 + b" 1\n")
    Path("input").write_bytes(gzip.compress(lines) * 40)
    assert report("input")["totals"] == {"samples": 40_000}


def test_a_program_outlasts_its_counters():
    result = tally("count", "-q", "-o", "p.tally", "--", built("endless_code.c"), timeout=600)
    assert result.stdout == "12000000\n"
    (note,) = report("p.tally")["notes"]
    assert "was not counted" in note and note in result.stderr
