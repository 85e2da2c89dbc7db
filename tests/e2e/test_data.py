"""Which data is touched and missed, and what threads share, in programs where that is known."""

import functools
import json
import os
import random
import re
import shutil
import sys
from pathlib import Path

import pytest
from counting import BUILT, count
from harness import PROGRAMS, TALLY, TESTS, assert_refused, build, report, run, tally

DATA = PROGRAMS / "data"
MANY = 20000
EVENTS = ["data_reads", "data_writes", "d1_read_misses", "d1_write_misses"]
EVENTS += ["ll_read_misses", "ll_write_misses", "false_sharing", "true_sharing"]


@functools.cache
def built(name, *flags, compiler="g++"):
    folder = Path(BUILT.name, "".join([compiler, *flags]))
    folder.mkdir(exist_ok=True)
    program = folder / Path(name).stem
    return build(DATA / name, "-pthread", *flags, compiler=compiler, output=program)


def line_of(name, mark):
    lines = (DATA / name).read_text().splitlines()
    return next(n for n, line in enumerate(lines, 1) if line.endswith(f"// {mark}"))


def simulate(*command, options=(), **keywords):
    profile = count(*command, options=["--data", *options], mode="sim", **keywords)
    assert_adds_up(profile)
    return profile


def assert_adds_up(profile):
    for rows in profile["data"], profile["fields"]:
        for event in EVENTS:
            assert sum(row["self"][event] for row in rows) == profile["totals"][event], event


def objects(*flags, options=(), compiler="g++"):
    Path("text").write_text("x" * 200)
    return simulate(built("objects.cpp", *flags, compiler=compiler), "text", options=options)


def row(profile, name, rows="data"):
    (found,) = [each for each in profile[rows] if each["name"] == name]
    return found


def site(profile, mark, source="objects.cpp"):
    line = line_of(source, mark)
    (found,) = [each for each in profile["data"] if each["name"].endswith(f"({source}:{line})")]
    assert (Path(found["file"]).name, found["line"], found["kind"]) == (source, line, "heap")
    return found


def accesses(found):
    return found["self"]["data_reads"], found["self"]["data_writes"]


def assert_known_accesses(profile):
    assert accesses(row(profile, "particles")) == (2 * MANY, 300)
    assert accesses(row(profile, "world")) == (1000, 1001)
    assert accesses(row(profile, "left")) == (1000, 123)
    assert accesses(row(profile, "right")) == (0, 1000)
    assert (0, 1000) in map(accesses, row(profile, "own")["lines"])  # the loader also clears it
    assert accesses(row(profile, "[text]")) == (123, 0)


BUILDS = [
    ("g++", "-O2 -g"),
    ("g++", "-O0 -g"),
    ("g++", "-O2 -gdwarf-4 -static"),
    ("g++", "-O2 -g -flto"),
    ("clang++", "-O2 -g -gsplit-dwarf"),
    ("clang++", "-O0 -g"),
]


@pytest.mark.parametrize("compiler, flags", BUILDS)
def test_objects_and_fields_get_their_accesses(compiler, flags):
    profile = objects("-std=c++17", *flags.split(), compiler=compiler)
    assert_known_accesses(profile)
    particles = row(profile, "particles")
    assert particles["line"] == line_of("objects.cpp", "PARTICLES")
    mass = row(profile, "Particle::mass", "fields")
    assert accesses(mass) == (2 * MANY, 0) and mass["line"] == line_of("objects.cpp", "MASS")
    assert (mass["self"]["d1_read_misses"], mass["self"]["ll_read_misses"]) == (2 * MANY, MANY)
    assert mass["used_share"] == 8 / 64
    assert accesses(row(profile, "Particle::position", "fields")) == (0, 300)
    assert accesses(row(profile, "Cell::value", "fields")) == (0, 2000)
    assert accesses(row(profile, "Cell::key", "fields")) == (0, 371)

    assert accesses(site(profile, "NODES")) == (6000, 12000)
    assert "make_list" in site(profile, "NODES")["name"]
    assert accesses(row(profile, "Node::last", "fields")) == (0, 6000)
    assert accesses(row(profile, "Node::next", "fields")) == (6000, 6000)
    assert site(profile, "ORDERS")["type"] == "Order" and site(profile, "INDEX")
    assert row(profile, "Order::amount", "fields")["self"]["data_reads"] >= 1000
    assert accesses(site(profile, "ROWS")) == (0, 300)
    assert accesses(site(profile, "GROWN")) == (0, 71)
    assert site(profile, "SQUARE")["type"] in (None, "Square")
    untyped = site(profile, "BYTES")
    assert accesses(untyped) == (0, 6000) and untyped["type"] is None
    offset = row(profile, untyped["name"] + ", offset 16 of every 48", "fields")
    assert accesses(offset) == (0, 5000)


@pytest.mark.parametrize(
    "options",
    [["--hot-after=1"], ["--stacks", "--branch-sim=no"], ["--D1=4096,1,64"], ["--code-cache=4"]],
)
def test_other_options_change_no_access(options):
    assert_known_accesses(objects("-std=c++17", "-O2", "-g", options=options))


def test_the_other_figures_are_those_of_a_plain_simulation():
    charged = objects("-std=c++17", "-O2", "-g", options=["--repeatable"])
    program = built("objects.cpp", "-std=c++17", "-O2", "-g")
    plain = count(program, "text", options=["--repeatable"], mode="sim")
    assert plain["totals"].items() < charged["totals"].items() and "data" not in plain


def test_blocks_from_before_counting_starts_are_known():
    profile = objects("-std=c++17", "-O2", "-g", options=["--toggle-collect=free_list*"])
    assert accesses(site(profile, "NODES")) == (6000, 0)


def test_without_debug_information_there_are_symbols_offsets_and_a_note():
    profile = objects("-std=c++17", "-O2")
    assert_known_accesses(profile)
    assert profile["types"] == [] and any("no debug information" in n for n in profile["notes"])
    assert accesses(row(profile, "particles, offset 8 of every 64", "fields")) == (2 * MANY, 0)
    (nodes,) = [r for r in profile["data"] if r["name"].startswith("blocks from make_list")]
    assert accesses(nodes) == (6000, 12000)
    stripped = objects("-std=c++17", "-O2", "-s")
    assert row(stripped, "[objects]")["self"]["data_reads"] >= 2 * MANY
    assert any("no allocator" in n for n in objects("-std=c++17", "-O2", "-s", "-static")["notes"])


def test_the_views_lead_from_objects_to_lines_and_back():
    profile = objects("-std=c++17", "-O2", "-g")
    assert site(profile, "ORDERS")["name"].startswith("orders from use_containers")
    walk = line_of("objects.cpp", "WALK")
    assert row(profile, "particles")["lines"][0]["line"] == walk
    assert f"walk (objects.cpp:{walk})" in tally("report", "--object", "particles").stdout
    assert [r["name"] for r in report("--line", f"objects.cpp:{walk}")["data"]] == ["particles"]
    sentence = "walk reads 8 of every 64 bytes fetched of `particles` (`Particle::mass`)"
    assert any(sentence in why["text"] for each in profile["findings"] for why in each["reasons"])
    assert "8 of every 64" in tally("report", "--findings").stdout

    members = row(profile, "Particle", "types")["members"]
    layout = [(each["name"], each["offset"], each["size"]) for each in members]
    assert layout == [
        ("tag", 0, 1),
        (None, 1, 7),
        ("mass", 8, 8),
        ("position", 16, 24),
        ("low|high", 40, 1),
        (None, 41, 23),
    ]
    text = tally("report", "--layout", "--object", "world").stdout
    assert "cache line at 64, within cells" in text and re.search(r"1,000 .* histogram", text)
    assert_refused(tally("report", "--object", "nothing", status=2), "--object nothing")
    assert_refused(tally("report", "--line", "objects.cpp", status=2), "--line")


def test_filters_and_merges_keep_the_rows_adding_up():
    objects("-std=c++17", "-O2", "-g")
    for options in ["--focus=free_list"], ["--ignore=walk"], ["--own-code"], ["--inlines"]:
        assert_adds_up(report("p.tally", *options))
    assert accesses(row(report("--focus=walk"), "particles")) == (2 * MANY, 0)
    tally("merge", "p.tally", shutil.copy("p.tally", "q.tally"), "-o", "sum.tally")
    assert accesses(row(report("sum.tally"), "Particle::mass", "fields")) == (4 * MANY, 0)
    program = built("objects.cpp", "-std=c++17", "-O2", "-g")
    joined = count(program, "text", options=["--data"], mode="profile")
    assert_adds_up(joined)
    assert_known_accesses(joined)


def test_what_cannot_work_is_refused():
    for option in "--cache-sim=no", "--D1=32768,8,32", "--D1=4194304,16,64":
        assert_refused(tally("sim", "--data", option, "true", status=125), "data")
    count("true", mode="sim")
    for options in ["--by", "data"], ["--by", "field", "--json"], ["--layout"]:
        assert_refused(tally("report", *options, status=2), "tally sim --data")
    compare = ["diff", "p.tally", "p.tally", "--by=data"]
    assert_refused(tally(*compare, status=2), "tally sim --data")
    assert_refused(tally(*compare, "--focus=main", status=2), "--focus")


def test_a_rust_vector_is_named_by_its_user():
    run("rustc", "-O", "-g", DATA / "vectors.rs")
    profile = simulate("./vectors")
    assert "load" in site(profile, "PUSH", "vectors.rs")["name"]
    assert row(profile, "vectors::Body::mass", "fields")["self"]["data_reads"] >= 5000


def test_callgrind_gets_the_unused_bytes():
    Path("text").write_text("x" * 200)
    program = built("objects.cpp", "-std=c++17", "-O2", "-g")
    options = ["--tool=callgrind", "--cacheuse=yes", "--callgrind-out-file=out"]
    tally("valgrind", *options, program, "text")
    listing = run("callgrind_annotate", "--show=SpLoss1", "--sort=SpLoss1", "out").stdout
    assert re.search(rf"{2 * MANY * 56:,} .*:walk", listing)


@pytest.mark.parametrize("seed", range(4))
def test_random_accesses_reach_the_members_of_random_types(seed):
    pick = random.Random(seed)
    kinds = ["char", "short", "int", "long"]
    lengths = [pick.choice([1, 1, 1, 3, 40]) for _ in range(8)]
    members = "".join(f"volatile {pick.choice(kinds)} m{n}[{k}];" for n, k in enumerate(lengths))
    visits = [(pick.randrange(8), pick.randint(1, 3000), pick.randint(1, 99)) for _ in range(30)]
    calls = "".join(
        f"visit({pick.choice(['global', 'heap', 'nest.items'])}[0].m{member}, {lengths[member]},"
        f" sizeof global[0].m{member}[0], {times}, {step});"
        for member, times, step in visits
    )
    Path("random.c").write_text(
        f"""#include <stdlib.h>
        struct Item {{ {members} }} global[500], *heap;
        struct {{ char before; struct Item items[500]; }} nest;
        __attribute__((noipa))
        void visit(volatile void* first, int length, int size, int times, int step) {{
          for (int n = 0; n < times; ++n)
            ((volatile char*)first)[n * step % 500 * sizeof *heap + n % (length * size)] = 1;
        }}
        int main(void) {{ heap = malloc(500 * sizeof *heap); {calls} }}"""
    )
    profile = simulate(build("random.c", "-O1", "-g"), options=["--hot-after=16"])
    found = {f["name"]: accesses(f)[1] for f in profile["fields"] if f["member_of"] == "Item"}
    expected = {f"Item::m{m}": sum(t for n, t, _ in visits if n == m) for m, _, _ in visits}
    assert found == expected


def test_stress_cases():
    Path("data").write_text(
        f'#!/bin/sh\n[ "$1" = sim ] && shift && set -- sim --data "$@"\nexec {TALLY} "$@"\n'
    )
    os.chmod("data", 0o755)
    run(sys.executable, TESTS / "stress" / "run", "sim", "--tally", "./data", timeout=600)


def on_one_core():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def threads(what, rounds, *flags, **keywords):
    program = built("threads.cpp", "-std=c++17", "-O2", "-g", *flags)
    return simulate(program, what, rounds, **keywords)


def test_each_return_of_a_line_counts_once():
    profile = threads("turns", 100)
    slots, turn = row(profile, "slots")["self"], row(profile, "turn")["self"]
    assert (slots["false_sharing"], slots["true_sharing"]) == (198, 0)
    assert turn["false_sharing"] == 0 and 198 <= turn["true_sharing"] <= 200
    shared = profile["sharing"][0]
    assert "threads 2 and 3 write different members of one line of `slots`" in shared["text"]
    assert {(each["field"], each["line"]) for each in shared["accesses"]} == {
        ("Slots::first", line_of("threads.cpp", "FIRST")),
        ("Slots::second", line_of("threads.cpp", "SECOND")),
    }
    assert any("false sharing" in each["labels"] for each in profile["findings"])


def test_a_diff_shows_what_padding_did_to_each_object_and_field():
    threads("turns", 100)
    os.rename("p.tally", "old.tally")
    threads("turns", 100, "-DPAD=64")
    diff = json.loads(tally("diff", "old.tally", "p.tally", "--json").stdout)
    change = row(diff, "slots")["self"]["false_sharing"]
    assert (change["old"], change["new"]) == (198, 0)
    for rows in diff["data"], diff["fields"]:
        for event in EVENTS:
            changes = sum(each["self"][event]["change"] for each in rows)
            assert changes == diff["totals"][event]["change"], event
    assert re.search(r" -198 .* slots\n", tally("diff", "old.tally", "p.tally").stdout)
    gate = ["--by=field", "-e", "false_sharing", "--max-increase=5%", "--markdown"]
    text = tally("diff", "p.tally", "old.tally", *gate, status=1).stdout
    assert re.search(r"\| \+99 \|.* Slots::first \|", text)
    assert "No data changed" in tally("diff", "p.tally", "p.tally", "--by=data").stdout


def test_a_diff_finds_a_site_whose_line_has_moved():
    for name, blank_lines, rounds in ("old", 0, 1000), ("new", 3, 1500):
        Path("threads.cpp").write_text("\n" * blank_lines + (DATA / "threads.cpp").read_text())
        simulate(build("threads.cpp", "-pthread", "-O2", "-g", compiler="g++"), "heap", rounds)
        os.rename("p.tally", f"{name}.tally")
    diff = json.loads(tally("diff", "old.tally", "new.tally", "--json").stdout)
    writes = [each["self"]["data_writes"] for each in diff["data"] if " from main" in each["name"]]
    assert (2000, 3000) in [(each["old"], each["new"]) for each in writes]


def test_a_short_memset_writes_only_its_own_bytes():
    slots = row(threads("clear", 100), "slots")["self"]
    assert (slots["false_sharing"], slots["true_sharing"]) == (198, 0)


@pytest.mark.parametrize("what", ["global", "heap"])
def test_false_sharing_is_found_on_one_core_and_padding_ends_it(what):
    profile = threads(what, 5_000_000, preexec_fn=on_one_core)
    shared = site(profile, "NEW", "threads.cpp") if what == "heap" else row(profile, "slots")
    assert shared["self"]["false_sharing"] == profile["totals"]["false_sharing"] > 32
    assert accesses(shared) == (0, 10_000_000)
    assert threads(what, 5_000_000, "-DPAD=64")["totals"]["false_sharing"] == 0


def test_data_under_a_mutex_is_truly_shared():
    guarded = row(threads("lock", 300_000), "guarded")["self"]
    assert guarded["true_sharing"] > max(32, 100 * guarded["false_sharing"])


def test_a_thread_sees_the_blocks_of_another():
    profile = threads("mail", 100)
    assert accesses(site(profile, "LETTER", "threads.cpp")) == (0, 100)
    assert accesses(site(profile, "REPLY", "threads.cpp")) == (0, 99)
