"""Where to look, and whose code is whose."""

from pathlib import Path

import pytest
from harness import PROGRAMS, build, function, report, run, tally

CAUSES = PROGRAMS / "report" / "causes.c"


def line_marked(mark):
    return next(number for number, line in enumerate(CAUSES.read_text().splitlines(), 1)
                if line.endswith(f"// {mark}"))


def findings(*arguments):
    return {row["function"]: row for row in report(*arguments)["findings"]}


@pytest.fixture(scope="module")
def causes(tmp_path_factory):
    return build(CAUSES, "-O1", "-g", "-fno-builtin",
                 output=tmp_path_factory.mktemp("c") / "causes")


def test_each_cause_is_named_at_its_line(causes):
    tally("sim", "-q", "--", causes)
    found, own = findings(), report("--own-code")
    for name, label in [("allocate", "library"), ("stride", "cache"), ("guess", "branches")]:
        row = found[name]
        assert (row["file"], row["line"]) == (str(CAUSES), line_marked(label))
        assert row["labels"] == [label]
        assert row["cost"] == function(own, name)["self"]["instructions"]
        assert row["share"] == row["cost"] / own["totals"]["instructions"] >= row["line_share"]
    assert list(found)[0] == "allocate"
    assert list(findings("--event", "d1_read_misses"))[0] == "stride"

    assert "Where to look" not in tally("report").stdout
    above, table = tally("report", "--findings").stdout.split("incl.%")
    assert f"causes.c:{line_marked('library')} (" in above and "free(sink = malloc(24))" in above
    assert "cache: " in above and "stride" in table


def test_causes_follow_the_latencies_of_the_run(causes):
    tally("sim", "-q", "--mispredict-cycles", "0", "--", causes)
    assert findings()["guess"]["labels"] == []


def test_the_summary_of_time_and_counts_leads_with_findings(causes):
    summary = tally("profile", "--", causes, "slowly").stderr
    assert summary.index("Where to look") < summary.index("causes.c:") < summary.index("incl.%")


@pytest.mark.parametrize("recording", [[], ["--stacks"]])
def test_own_code_beside_a_focus(causes, recording):
    tally("count", "-q", *recording, "--", causes)
    inside = function(report(), "malloc")["inclusive"]["instructions"]
    for more in [], ["--inlines"]:
        own = report("--own-code", "--focus", "malloc", *more)
        # The loader has a malloc too.
        assert own["totals"]["instructions"] == pytest.approx(inside, rel=0.001)
        shares = [function(own, name)["self"]["instructions"] / inside
                  for name in ("allocate", "few")]
        assert shares == pytest.approx([10 / 11, 1 / 11], abs=0.005)


def test_dependencies_are_charged_to_their_callers():
    Path("third_party").mkdir()
    Path("third_party/spin.c").write_text("void spin(void) { for (volatile int i = 99999; i--;); }")
    Path("mine.c").write_text("void spin(void);\nint main(void) { spin(); }")
    tally("count", "-q", "--", build("mine.c", "third_party/spin.c", "-g"))
    assert report("--own-code")["functions"][0]["name"] == list(findings())[0] == "main"
    claimed = ["--own", "third_party"]
    assert report("--own-code", *claimed)["functions"][0]["name"] == "spin"
    assert list(findings(*claimed))[0] == "spin"
    assert list(findings(*claimed, "--not-own", "third_party/*.c"))[0] == "main"
    assert "--own nowhere: no source" in tally("report", "--own", "nowhere").stderr


def test_rusts_collections_are_not_own_code():
    Path("words.rs").write_text(
        "fn main() { let mut map = std::collections::HashMap::new();\n"
        '  for i in 0..50000 { *map.entry(format!("{}", i % 999)).or_insert(0) += 1; } }\n'
    )
    run("rustc", "-O", "-g", "words.rs")
    tally("count", "-q", "--", "./words")
    own = report("--own-code", "--by", "line")
    assert own["lines"][0]["name"] == "words.rs:2"
    assert own["lines"][0]["self"]["instructions"] > 0.95 * own["totals"]["instructions"]


def test_one_pattern_names_one_function_in_every_command():
    Path("p.cpp").write_text(
        "namespace ns { template <class T> __attribute__((noipa)) T work(T n) {\n"
        "  T s = 0; while (n--) s += n * s + 1; return s; } }\n"
        "int main() { ns::work(1000); }\n"
    )
    program = build("p.cpp", "-O1", "-g")
    tally("count", "-q", "-o", "all", "--", program)
    cost = function(report("all"), "ns::work<int>")["inclusive"]
    for pattern in "work", "ns::work", "work<int>(int)":
        assert report("all", "--focus", pattern)["totals"] == cost
        assert f"{cost['instructions']:,}" in tally("diff", "all", "all", "--focus", pattern).stdout
        tally("count", "-q", "-o", "part", "--toggle-collect", pattern, "--", program)
        assert report("part")["totals"] == cost
        tally("probe", "-q", "-o", "probed", "-f", pattern, "--", program)
        assert function(report("probed"), "ns::work<int>")["calls"] == 1
