"""The views of tally report, on a program whose counts are known."""

import os
import pty
import shutil
import subprocess
import time
import xml.etree.ElementTree as xml
from pathlib import Path

import pytest
from harness import PROGRAMS, TALLY, assert_refused, build, function, report, run, tally

HOSTILE = '</script><img onerror="x">\x1b[31m\\"&amp;|'


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    shutil.copy(PROGRAMS / "report" / "shop.c", folder)
    program = build(folder / "shop.c", "-O0", "-g", output=folder / "shop")
    tally("count", "-q", "-o", folder / "shop.tally", "--", program)
    return folder / "shop.tally"


def text(*arguments, **options):
    return tally("report", *arguments, **options).stdout


def line_with(output, *words):
    return next(line for line in output.splitlines() if all(word in line for word in words))


def test_table_agrees_with_json(shop):
    profile, table = report(shop), text(shop)
    work = function(profile, "work")
    cells = line_with(table, " work ").split()
    assert cells[0] == f"{work['self']['instructions']:,}"
    assert cells[2] == f"{work['inclusive']['instructions']:,}"
    assert line_with(table, " fib ").split()[4] == "2,033"
    assert line_with(table, "instructions").split()[-1] == "exact"


@pytest.mark.parametrize("by", ["function", "line", "file", "module", "thread", "process", "rank"])
def test_rows_add_up(shop, by):
    profile = report(shop, "--by", by)
    rows = profile[by + ("es" if by == "process" else "s")]
    assert sum(row["self"]["instructions"] for row in rows) == profile["totals"]["instructions"]
    assert by in text(shop, "--by", by)


@pytest.mark.parametrize("width", [60, 80, 200])
def test_every_view_fits(shop, width):
    views = ["--by", "function", "--tree", "--source", "--asm", "--branches"]
    output = text(shop, *views, env={**os.environ, "COLUMNS": str(width)})
    assert max(map(len, output.splitlines())) <= width


def test_startup_frames_are_folded(shop):
    assert line_with(text(shop, "--sort", "inclusive"), "%", " shop").split()[-2] == "main"
    assert "__libc_start_main" not in text(shop, "--sort", "inclusive")
    assert "__libc_start_main" in text(shop, "--sort", "inclusive", "--startup")


def test_callers_and_callees(shop):
    output = text(shop, "--tree", "--function", "fib")
    assert line_with(output, "< work").split()[2:] == ["4", "<", "work", "shop.c:18"]
    assert line_with(output, "> fib (recursion)").split()[0] == "2,028"
    arcs = report(shop, "--tree")["arcs"]
    assert {a["caller"]: a["calls"] for a in arcs if a["callee"] == "fib"} == {
        "main": 1,
        "work": 4,
        "fib": 2028,
    }


def test_source(shop):
    output = text(shop, "--source")
    assert "200,000" in line_with(output, "if (i % 50000 == 0)")
    assert "99.9980%" in line_with(output, "if (i % 50000 == 0)")
    assert "never" in line_with(output, "abort();")
    only_fib = text(shop, "--source", "--function", "fib", "--context", "0")
    assert "fib(n - 1)" in only_fib and "sum" not in only_fib


def test_source_that_moved_or_changed():
    Path("old").mkdir()
    shutil.copy(PROGRAMS / "report" / "shop.c", "old")
    tally("count", "-q", "--", build("old/shop.c", "-g"))
    Path("old").rename("new")
    assert "Source not found" in text("--source")
    for option in (["-I", "new"], ["--map-path", f"{Path.cwd()}/old={Path.cwd()}/new"]):
        output = text("--source", *option)
        assert "square(i)" in output and "changed" not in output
    Path("new/shop.c").write_text("\n" + Path("new/shop.c").read_text())
    assert "has changed since the run" in text("--source", "-I", "new")


def test_assembly_needs_no_binary():
    program = build("report/shop.c", "-O0", "-g")
    listing = run("objdump", "-d", "--disassemble=measure", program).stdout
    lines = [line for line in listing.splitlines() if line.count("\t") == 2]
    addresses = [int(line.split(":")[0], 16) for line in lines]
    tally("count", "-q", "--", program)
    program.unlink()
    instructions = report("--asm", "--function", "measure")["instructions"]
    assert [row["address"] for row in instructions] == addresses
    assert instructions[0]["text"] == "push rbp"
    assert "strlen" in line_with(text("--asm", "--function", "measure"), "call 0x")
    assert "push %rbp" in text("--asm", "--att", "--function", "measure")


def test_branches(shop):
    (rare,) = [row for row in report(shop, "--branches")["branches"]
               if row["function"] == "work" and row["line"] == 17]
    assert (rare["taken"], rare["not_taken"]) == (199996, 4)
    against_layout = text(shop, "--branches").split("not the fall-through")[1]
    first = against_layout.splitlines()[2]
    assert first.split()[:4] == ["200,000", "99.9980%", "0.0020%", "shop.c:17"]


def test_focus_and_ignore(shop):
    whole = report(shop)
    inside = function(whole, "work")["inclusive"]["instructions"]
    focused = report(shop, "--focus", "work")
    assert focused["totals"]["instructions"] == inside
    assert focused["events"][0]["kind"] == "estimated"
    assert "measure" not in [row["name"] for row in focused["functions"]]
    rest = report(shop, "--ignore", "work")
    assert rest["totals"]["instructions"] == whole["totals"]["instructions"] - inside
    assert report(shop, "--focus", "fi?")["events"][0]["kind"] == "exact"


def test_stacks_give_true_contexts(shop):
    tally("count", "-q", "--stacks", "--", shop.parent / "shop")
    lines = text("--tree", "-n", "0", "--focus", "main").splitlines()
    under_work = lines[lines.index(line_with("\n".join(lines), "├ work")) + 1]
    work = function(report(), "work")
    in_fib = work["inclusive"]["instructions"] - work["self"]["instructions"]
    assert under_work.split()[0] == f"{in_fib:,}" and under_work.endswith("│ └ fib")
    focused = report("--focus", "work")
    assert focused["events"][0]["kind"] == "exact"
    assert function(focused, "fib")["self"]["instructions"] == in_fib


def test_events_side_by_side(shop):
    tally("sim", "-q", "--", shop.parent / "shop")
    usual = text()
    assert "simulated" in line_with(usual, "d1_read_misses") and "i1_misses" not in usual
    assert "i1_misses" in text("--event", "all")
    most = max(report()["functions"], key=lambda row: row["self"]["d1_write_misses"])
    assert report("--event", "D1mw")["functions"][0] == most


def test_inlines(shop):
    whole, split = report(shop), report(shop, "--inlines")
    square, work = function(split, "square"), function(split, "work")
    assert square["calls"] is None and square["self"]["instructions"] % 200000 == 0
    parts = square["self"]["instructions"] + work["self"]["instructions"]
    assert parts == function(whole, "work")["self"]["instructions"]
    assert work["inclusive"] == function(whole, "work")["inclusive"]


def test_own_code(shop):
    whole, own = report(shop), report(shop, "--own-code", "--by", "line")
    assert own["totals"] == whole["totals"]
    charged = function(own, "measure")["self"]["instructions"]
    assert charged == function(whole, "measure")["inclusive"]["instructions"]
    (line,) = [row for row in own["lines"] if row["name"] == "shop.c:25"]
    assert line["self"]["instructions"] > 0.9 * charged > 1000


@pytest.mark.breaks_laws
def test_a_file_that_breaks_a_law_is_found_out():
    Path("p").write_text(
        "events: Ir\nfn=main\n1 1\ncfn=work\ncalls=1 1\n1 90\nfn=work\n1 9\ntotals: 10\n"
    )
    assert tally("check", "p", status=1).stdout == (
        "p: the calls do not add up: the calls of work have 90 instructions, "
        "but it and its callees have 9\n"
    )
    assert report("p")["events"][0]["inclusive_kind"] == "estimated"
    assert report("p", "--focus", "work")["events"][0]["kind"] == "estimated"
    for view in [], ["--tree"], ["--json"], ["--format", "html"], ["--format", "dot"]:
        assert "do not add up" in text("p", *view), view
    assert "do not add up" in tally("diff", "p", "p").stdout


def test_one_process_of_many(shop):
    tally("count", "-q", "-o", "p.tally", "--", "sh", "-c", f"{shop.parent}/shop; /bin/true")
    (process,) = [row for row in report("--by", "process")["processes"]
                  if row["command"][0].endswith("shop")]
    assert report("--process", "shop")["totals"] == process["self"]
    assert function(report("--process", process["pid"]), "work")["calls"] == 1
    assert "work" not in [row["name"] for row in report("--process", "true")["functions"]]


def test_several_files_and_the_newest(shop):
    assert function(report(shop, shop), "fib")["calls"] == 2 * 2033
    assert_refused(tally("report", status=2), "no profile in this folder")
    shutil.copy(shop, "b.tally")
    os.utime("b.tally", (time.time() - 60,) * 2)
    tally("merge", shop, shop, shop, "-o", "a.tally")
    assert function(report(), "fib")["calls"] == 3 * 2033


def test_ranks():
    for rank, rounds in enumerate([10, 40, 10]):
        tally("count", "-q", "-o", "job.tally", "--", "sh", "-c",
              'i=0; while [ $i -lt $N ]; do i=$((i + 1)); done',
              env={**os.environ, "PMI_RANK": str(rank), "N": str(rounds)})
    files = sorted(Path().iterdir())
    assert [path.name for path in files] == [f"job.rank{rank}.tally" for rank in range(3)]
    totals = [report(path)["totals"]["instructions"] for path in files]
    assert report(*files)["over_ranks"]["instructions"] == {
        "minimum": min(totals),
        "mean": pytest.approx(sum(totals) / 3),
        "maximum": totals[1],
        "lagging_rank": 1,
    }
    tally("merge", *files, "-o", "all")
    ranks = report("all", "--by", "rank")["ranks"]
    assert {row["rank"]: row["self"]["instructions"] for row in ranks} == dict(enumerate(totals))
    assert "Rank 1 lags" in text(*files)


def test_graph(shop):
    source = text(shop, "--format", "dot")
    assert "of " in line_with(source, 'label="work')
    assert "of " not in line_with(source, 'label="fib')
    assert text(shop, "--format", "dot", "--node-count", "2").count("tooltip") == 2
    tally("report", shop, "-o", "graph.pdf")
    assert Path("graph.pdf").read_bytes().startswith(b"%PDF")
    refusal = tally("report", shop, "-o", "graph.svg", env={"PATH": "/nowhere"}, status=2)
    assert_refused(refusal, "graphviz")
    assert not Path("graph.svg").exists()


def test_hostile_names_stay_text():
    Path("p").write_text(
        f"cmd: {HOSTILE}\nevents: Ir\nfl={HOSTILE}\nfn=main\n1 1\ncfn={HOSTILE}\ncalls=1 1\n1 9\n"
        f"fn={HOSTILE}\n1 9\n"
    )
    assert function(report("p"), HOSTILE)["file"] == HOSTILE
    shown = HOSTILE.replace("\x1b", "\\x1b")
    output = text("p", "--by", "line", "--tree", "--source")
    assert shown in output and "\x1b" not in output
    drawing = xml.fromstring(text("p", "--format", "svg"))
    assert shown in [node.text for node in drawing.iter("{http://www.w3.org/2000/svg}text")]


def on_terminal(*arguments, **variables):
    ours, theirs = pty.openpty()
    environment = {"TERM": "xterm", **variables}
    with subprocess.Popen([TALLY, *arguments], stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        output = b""
        try:
            while part := os.read(ours, 65536):
                output += part
                yield output
        except OSError:  # how a terminal ends
            os.close(ours)


def test_colour_only_on_a_terminal(shop):
    assert b"\x1b[" in max(on_terminal("report", shop))
    assert b"\x1b" not in max(on_terminal("report", shop, NO_COLOR="1"))
    assert "\x1b" not in text(shop)


def test_progress_while_waiting(shop):
    os.mkfifo("slow")
    screens = on_terminal("report", "slow")
    assert b"reading slow" in next(screens)
    Path("slow").write_bytes(shop.read_bytes())
    assert b"work" in max(screens)


def test_summary_of_a_recording():
    result = tally("count", "--", "sh", "-c", "kill -SEGV $$", status=-11)
    assert "SIGSEGV" in result.stderr and "tally report sh.count.tally" in result.stderr
    assert len(result.stderr.splitlines()) <= 24
    assert tally("count", "-q", "--", "true").stderr == ""


@pytest.mark.parametrize(
    "options, words",
    [
        (["--event", "cycles"], ["cycles", "instructions"]),
        (["--focus", "nothing"], ["--focus nothing", "no function"]),
        (["--focus", "square"], ["--inlines"]),
        (["--thread", "1"], ["--thread 1"]),
        (["--by", "region"], ["no regions"]),
        (["--map-path", "x"], ["OLD=NEW"]),
        (["-o", "missing/out.txt"], ["missing/out.txt"]),
    ],
)
def test_mistakes(shop, options, words):
    assert_refused(tally("report", shop, *options, status=2), *words)


def test_the_profile_is_not_overwritten(shop):
    assert_refused(tally("report", shop, "-o", shop, status=2), "would replace")
