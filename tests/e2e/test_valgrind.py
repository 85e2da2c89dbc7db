"""tally valgrind writes the files and the summary that Valgrind's users expect."""

import os
import re
from pathlib import Path

import pytest
from counting import LARGE, SMALL, cost, known_costs
from harness import PREFIX, assert_refused, report, run, tally

VALGRIND = PREFIX / "libexec" / "tally" / "compat" / "valgrind"


def callgrind(*words, **options):
    return run(VALGRIND, "--tool=callgrind", "--callgrind-out-file=out", *words, **options)


def spun(pattern="out*"):
    files = [path for path in sorted(Path().glob(pattern)) if path.stat().st_size]
    return {path.name: cost(report(path), "spin", "self") for path in files}


def shape(log):
    """The lines of the totals, without their numbers."""
    lines = re.split("(?:====\n)+====", re.sub(r"[ \d,.]+", "", log))
    return [line for line in lines if re.match("Events|Irefs|Drefs|LLrefs|Branches", line)]


@pytest.mark.parametrize("tool, annotate", [("callgrind",) * 2, ("cachegrind", "cg")])
@pytest.mark.parametrize("simulates", ["yes", "no"])
def test_files_and_summary_are_like_valgrinds(tool, annotate, simulates):
    words = [f"--tool={tool}", f"--cache-sim={simulates}", "--branch-sim=yes"]
    theirs = run("valgrind", *words, f"--{tool}-out-file=theirs", known_costs(), "large").stderr
    ours = run(VALGRIND, *words, known_costs(), "large").stderr
    assert shape(ours) == shape(theirs) != []
    path = Path(f"{tool}.out.{ours.split('==')[1]}")
    texts = [path.read_text(), Path("theirs").read_text()]
    events = [re.search("^events:.*", text, re.M)[0].split() for text in texts]
    assert events[0] == events[1]
    listing = run(f"{annotate}_annotate", "--auto=no", path).stdout
    assert re.search(rf"^ *{LARGE:,} .*spin", listing, re.M)
    assert re.search(r"I   refs: +([\d,]+)", ours)[1] in listing


def test_file_names_and_the_log():
    names = ["--callgrind-out-file=%q{KIND}.%p.%%", "--log-file=log.%p"]
    variables = {**os.environ, "KIND": "k"}
    result = callgrind(*names, "sh", "-c", "echo $$; exit 4", env=variables, status=4)
    pid = result.stdout.strip()
    assert result.stderr == "" and f"=={pid}== Collected" in Path(f"log.{pid}").read_text()
    assert f"pid: {pid}" in Path(f"k.{pid}.%").read_text()
    assert callgrind("-q", "true").stderr == ""


def test_parts():
    steps = ["small", "both", "large", "dump"]
    callgrind("--dump-before=both", "--dump-after=both", known_costs(), *steps)
    assert spun() == {"out.1": SMALL, "out.2": SMALL + LARGE, "out.3": LARGE, "out": 0}
    assert "Trigger: --dump-after=both" in Path("out.2").read_text()
    assert "Trigger: Client Request: named" in Path("out.3").read_text()


def test_combined_dumps():
    callgrind("--combine-dumps=yes", known_costs(), "small", "dump", "large")
    assert spun() == {"out": SMALL + LARGE}
    assert re.findall(r"^part: (\d)", Path("out").read_text(), re.M) == ["1", "2"]


def test_separate_threads_and_callers():
    callgrind("--separate-threads=yes", known_costs(), "small", "thread")
    assert spun() == {"out-01": SMALL, "out-02": LARGE}
    callgrind("--separate-callers=2", known_costs(), "both")
    listing = run("callgrind_annotate", "--auto=no", "out").stdout
    assert re.search(rf"^{LARGE:,} .*spin'large'both", listing, re.M)


@pytest.mark.parametrize(
    "options, steps",
    [
        ("--toggle-collect=both --toggle-collect=small", "large both small"),
        ("--toggle-collect=large --collect-atstart=yes", "both"),
        ("--instr-atstart=no --collect-atstart=no", "large start large toggle small toggle large"),
        # Callgrind's own calls no longer add up once it has zeroed them.
        pytest.param("--zero-before=small", "large both", marks=pytest.mark.breaks_laws),
    ],
)
def test_the_same_part_is_collected_as_by_callgrind(options, steps):
    command = [*options.split(), known_costs(), *steps.split()]
    run("valgrind", "--tool=callgrind", "--callgrind-out-file=theirs", *command)
    callgrind(*command)
    assert spun()["out"] == spun("theirs")["theirs"] > 0


@pytest.mark.parametrize("traces, expected", [("yes", LARGE), ("no", 0)])
def test_children(traces, expected):
    shell = ["sh", "-c", f"{known_costs()} large; true"]
    callgrind("--callgrind-out-file=out.%p", f"--trace-children={traces}", *shell)
    assert sorted(spun().values()) == [0, expected]


@pytest.mark.parametrize(
    "option", ["--tool=memcheck", "--simulate-wb=yes", "--cachegrind-out-file", "--dump-line=maybe"]
)
def test_what_tally_lacks_is_refused_by_name(option):
    assert_refused(tally("valgrind", "--tool=callgrind", option, "true", status=125), option)
