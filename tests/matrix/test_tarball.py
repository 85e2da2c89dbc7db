"""The tarball in systems that have nothing installed, for a user who is not root."""

import json
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import TESTS, function, run

TREES = [Path(tree) for tree in os.environ["TALLY_TREES"].split(":")]
PROGRAM = """#include <stdio.h>
#include <stdlib.h>
volatile long sum;
void work(void) {
  for (int i = 0; i < 20000000; i++) sum += i;
  free(malloc(1000));
}
int main(void) {
  for (int i = 0; i < 7; i++) work();
  printf("%ld\\n", sum);
}
"""
OUTPUT = f"{7 * sum(range(20_000_000))}\n"


class Home:
    """A folder in a tree, with the tarball unpacked in it."""

    def __init__(self, tree, folder):
        self.tree, self.folder = tree, folder
        self.inside = "/" / folder.relative_to(tree)
        (folder / "any place").mkdir()
        run("tar", "xf", os.environ["TALLY_TARBALL"], "--strip-components=1", "-C",
            folder / "any place")
        (folder / "main.c").write_text(PROGRAM)

    def compile(self, *flags):
        """The trees have no compiler, so this runs outside, with one for the oldest glibc."""
        run(self.folder / "any place/bin/tally", "cc", "-g", *flags, "-o", "prog", cwd=self.folder)

    def run(self, *command):
        return run(TESTS.parent / "tools/in-tree", "--userspec=65534:65534", self.tree,
                   self.inside / "enter", self.inside, *command).stdout

    def tally(self, *arguments):
        return self.run("any place/bin/tally", *arguments)

    def report(self, *arguments):
        return json.loads(self.tally("report", "--json", *arguments))


@pytest.fixture(params=TREES, ids=lambda tree: tree.name)
def home(request):
    with tempfile.TemporaryDirectory(dir=request.param) as folder:
        os.chmod(folder, 0o777)
        # The oldest tree is only a C library: it has no shell to change folders.
        run(os.environ["TALLY_CC"], "-xc", "-", "-o", Path(folder, "enter"), input="""
            #include <unistd.h>
            int main(int, char** word) { return chdir(word[1]) || execv(word[2], word + 2); }""")
        yield Home(request.param, Path(folder))


@pytest.mark.parametrize("command", ["count", "sim", "sample", "heap", "probe -f work"])
def test_records(home, command):
    home.compile("main.c", "-fno-builtin")
    assert home.tally(*command.split(), "-q", "-o", "p.tally", "--", "./prog") == OUTPUT
    work = function(home.report("p.tally"), "work")
    assert work["file"].endswith("main.c") and any(work["self"].values())
    assert command in ("sample", "heap") or work["calls"] == 7
    home.tally("report", "p.tally", "-o", "page.html")
    assert (home.folder / "page.html").stat().st_size > 50_000


def test_compiled_in_counts(home):
    home.compile("main.c", "-ql", "-pg")
    assert home.run("./prog") == OUTPUT
    assert function(home.report("prog.cnt"), "work")["calls"] == 7
    assert re.search(r" 7 .* work$", home.tally("gprof", "-b", "-p", "prog"), re.M)


@pytest.mark.parametrize("library, include, header, calls", [
    ("tally-region", "", "tally/region.h", 'tally_region_begin("part"); tally_region_end("part");'),
    ("papi", "tally/papi", "papi.h", 'PAPI_hl_region_begin("part"); PAPI_hl_region_end("part");'),
])
def test_regions(home, library, include, header, calls):
    (home.folder / "main.c").write_text(f"#include <{header}>\nint main(void) {{ {calls} }}\n")
    home.compile("main.c", f"-Iany place/include/{include}", "-Lany place/lib/tally",
                 f"-l{library}", "-Wl,-rpath,$ORIGIN/any place/lib/tally")
    home.tally("stat", "-o", "p.tally", "--", "./prog")
    assert [row["name"] for row in home.report("--by", "region", "p.tally")["regions"]
            if row["entries"] == 1] == ["part"]


def test_libprofiler(home):
    (home.folder / "start.c").write_text("""int ProfilerStart(const char*);
        __attribute__((constructor)) void start(void) { ProfilerStart("cpu"); }""")
    home.compile("main.c", "start.c", "-Lany place/lib/tally", "-lprofiler",
                 "-Wl,-rpath,$ORIGIN/any place/lib/tally")
    assert home.run("./prog") == OUTPUT
    assert any(function(home.report("cpu"), "work")["self"].values())


def test_its_archives_link_with_this_systems_newer_glibc(monkeypatch):
    run("tar", "xf", os.environ["TALLY_TARBALL"], "--strip-components=1")
    monkeypatch.setenv("TALLY_CC", shutil.which("gcc"))
    Path("main.c").write_text(PROGRAM)
    run("bin/tally", "cc", "-ql", "-pg", "main.c", "-Wl,--whole-archive", "lib/tally/libprofiler.a",
        "lib/tally/libtally-region.a", "-Wl,--no-whole-archive")
    assert run("./a.out").stdout == OUTPUT
    assert re.search(r"^ *7 .*void work", run("bin/lprof").stdout, re.M)
