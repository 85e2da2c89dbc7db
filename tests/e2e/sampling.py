"""What the tests of the samplers and of their formats share."""

import functools
import shutil
import tempfile
import weakref
from pathlib import Path

from harness import PREFIX, build, tally

LIBRARIES = PREFIX / "lib" / "tally"
PRELOAD = {"LD_PRELOAD": str(LIBRARIES / "libprofiler.so.0")}
AGAINST_LIBPROFILER = [
    f"-I{PREFIX}/include/tally/compat",
    f"-L{LIBRARIES}",
    f"-Wl,-rpath,{LIBRARIES}",
    "-lprofiler",
]
PERF_SCRIPT = """\
# a header
Web Content 12 700/701 [001] 10.000001:     250000 cpu-clock:u:
\t    1139 step+0x9 (inlined)
\t    1139 ns::run(int, char)+0x19 (/opt/my app (deleted))
\t    1200 main+0x20 (/opt/my app (deleted))

prog 700/700 [000] 10.5:          3 page-faults:
\tffffffff8100 _ZN2ns4leafEv (/lib/a.so)
\t    2000 [unknown] (/lib/a.so)
\t       0 [unknown] ([unknown])

   prog 700/700 11.000001:  250000 cpu-clock:u:  55d0c2a01200 main+0x1 (/opt/my app (deleted))
"""


@functools.cache
def open_folder():
    """Return a folder that every user can reach, which lasts until the tests end."""
    folder = Path(tempfile.mkdtemp(prefix="tally-sampling-"))
    folder.chmod(0o755)
    weakref.finalize(open_folder, shutil.rmtree, folder)
    return folder


@functools.cache
def program(source, *flags):
    """Build one of programs/sample, once for these flags."""
    folder = Path(tempfile.mkdtemp(dir=open_folder()))
    folder.chmod(0o755)
    return build(f"sample/{source}", "-O2", "-g", *flags, output=folder / Path(source).stem)


def plugin(function):
    return program("plugin.c", "-shared", "-fPIC", f"-DNAME={function}")


def parse_folded(text):
    lines = (line.rpartition(" ") for line in text.splitlines())
    return {tuple(stack.split(";")): int(count) for stack, _, count in lines}


def stacks(*arguments):
    """Return the cost of each stack, as a tuple of names from the outermost."""
    return parse_folded(tally("export", "--format", "folded", *arguments).stdout)


def share(costs, *names):
    """Return the part of the total in the stacks that have these functions in this order."""

    def has_names(stack):
        frames = iter(stack)
        return all(name in frames for name in names)

    return sum(cost for stack, cost in costs.items() if has_names(stack)) / sum(costs.values())
