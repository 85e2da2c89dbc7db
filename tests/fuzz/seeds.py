"""Writes each fuzz target's first inputs, with the built tally, into seeds/TARGET of the current
folder. They are small, since the time of a run grows with its input."""

import re
import shutil
import struct
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "e2e"))

from harness import PREFIX, PROGRAMS, TESTS, run, tally  # noqa: E402

PAIR_MARK = b"\nsecond part\n"
SMALL_LIBRARY = ["-shared", "-nostdlib", "-fPIC",
                 "-Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=16"]


def add(target, contents):
    folder = Path("seeds", target)
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / str(len(list(folder.iterdir())))
    path.write_bytes(contents.read_bytes() if isinstance(contents, Path) else contents)


def output_of(*command, **options):
    return run(*command, errors=None, **options).stdout


def written_by_hand():
    """A file of examples/ holds a target's inputs, with a line of dashes between them."""
    for path in (HERE / "examples").iterdir():
        for text in path.read_bytes().split(b"\n----\n"):
            add(path.stem, text)


def gcov_pairs():
    for notes in sorted((TESTS / "data/gcov").rglob("*.gcno")):
        add("gcov", notes.read_bytes() + PAIR_MARK + notes.with_suffix(".gcda").read_bytes())
    for compiler in ("g++", "clang++"):
        run(compiler, "--coverage", "small.cc", "-o", "covered")
        run("./covered")
        (notes,) = Path().glob("*.gcno")
        data = notes.with_suffix(".gcda")
        add("gcov", notes.read_bytes() + PAIR_MARK + data.read_bytes())
        notes.unlink()
        data.unlink()


def assembly():
    for part, compiler in [(1, "g++"), (2, "g++ -masm=intel -g1"), (3, "g++ -g1"), (1, "clang++"),
                           (2, "clang++ -g1"), (3, "clang++ -g1"), (1, "clang++ -O2 -g1")]:
        name, *flags = compiler.split()
        text = output_of(name, "-gdwarf-4", *flags, "-S", f"-DPART={part}", "sample.cc", "-o-")
        text = re.sub(rb"[ \t]+# .*", b"", text)
        add("assembly", text)
        add("assembly", text.partition(b"\t.section\t.debug_")[0])
    Path("loop.f90").write_text("subroutine s(n)\n do i = 1, n\n  call t(i)\n end do\nend\n")
    add("assembly", output_of("gfortran", "-gdwarf-4", "-S", "loop.f90", "-o-"))


def section(binary, name):
    run("objcopy", f"--dump-section={name}=section", binary, "copy")
    return Path("section").read_bytes()


def binaries():
    for compiler in ["g++ -O2 -g", "g++ -O0 -g", "g++ -O2 -gdwarf-4", "g++ -O2 -g -gz",
                     "g++ -O2 -g -flto", "clang++ -O2 -g", "clang++ -O0 -g", "g++ -O2 -s"]:
        run(*compiler.split(), *SMALL_LIBRARY, "small.cc", "-o", "library")
        add("elf", Path("library"))
    run("gfortran", "-g", *SMALL_LIBRARY, "loop.f90", "-o", "library")
    add("elf", Path("library"))
    run("g++", "-O2", "-s", "-fno-exceptions", "-fno-asynchronous-unwind-tables", "-DPART=2",
        *SMALL_LIBRARY, "sample.cc", "-o", "library")
    add("elf", Path("library"))
    Path("packed").write_bytes(output_of("xz", "-0c", "seeds/elf/0"))
    run("objcopy", "--add-section=.gnu_debugdata=packed", "--add-gnu-debuglink=packed", "library")
    add("elf", Path("library"))
    for new in (0, 1):
        run("gcc", f"-DNEW={new}", "-nostdlib", "-static", "-s", "-Wl,-N,--build-id=none",
            HERE / "go_table.S", "-o", "go")
        add("go", Path("go"))
    add("cache", bytes(160))
    for flags in (["-O0"], ["-O2", "-mstackrealign", "-mincoming-stack-boundary=3"]):
        run("g++", *flags, "-DPART=3", *SMALL_LIBRARY, "sample.cc", "-o", "library")
        frames = section("library", ".eh_frame")
        add("cfi", frames)
        add("cfi", frames + PAIR_MARK + section("library", ".eh_frame_hdr"))
    run("g++", "-g", "-fno-exceptions", "-fno-asynchronous-unwind-tables", *SMALL_LIBRARY,
        "small.cc", "-o", "library")
    add("cfi", section("library", ".debug_frame"))


def compiled_counts():
    tally("c++", "-ql", "small.cc", "-o", "lines")
    run("./lines")
    for path in (Path("lines.cnt"), TESTS / "data/cnt/version1.cnt"):
        whole = path.read_bytes()
        path_size, tables_size, counters = struct.unpack_from("<12xI8xQQ", whole)
        add("cnt", whole)
        add("cnt", whole[56 + path_size:][:tables_size] + PAIR_MARK + b"\1" * counters)
    run("g++", "-pg", "small.cc", "-o", "program")
    run("./program")
    for padding in range(8):  # the size decides whether the target opens the program
        arc = struct.pack("<BQQI", 1, 0x1100 + 16 * padding, 0x1140, 2)
        add("gmon", Path("gmon.out").read_bytes() + Path("gmon.out").read_bytes()[-21:] * padding)
        add("gmon", Path("gmon.out").read_bytes()[:20] + arc * padding)
    histogram = struct.pack("<BIIII15sc4H", 0, 0x100, 0x110, 4, 100, b"seconds", b"s", 1, 0, 5, 2)
    add("gmon", b"gmon\1" + bytes(15) + histogram + struct.pack("<BIII", 1, 0x100, 0x108, 3))


def cpu_profiles():
    library = PREFIX / "lib/tally/libprofiler.so.0"
    run("g++", "small.cc", "-o", "sampled")
    run("./sampled", env={"LD_PRELOAD": str(library), "CPUPROFILE": "whole.prof"})
    add("gperftools", Path("whole.prof"))
    words = [0, 3, 0, 10000, 0, 5, 2, 0x1150, 0x1180, 1, 3, 0x9000, 0x9000, 0x1190, 0, 1, 0]
    maps = b"build=/b\n1000-2000 r-xp 1000 08:01 7 $build/gone\n9000-a000 r-xp 0 00:00 0 [vdso]\n"
    for size in "QI":
        add("gperftools", struct.pack(f"<{len(words)}{size}", *words) + maps)


def perf_files():
    record = ["perf", "record", "-q", "-N", "--no-bpf-event", "-e", "page-faults:u", "-c", 9]
    for options in (["-g"], ["--call-graph", "dwarf,128"], ["-z", "-g"], ["-d", "--buildid-mmap"],
                    ["-e", "{minor-faults:u,cpu-clock:u}:S"]):
        add("perf_data", output_of(*record, *options, "-o-", "./bare"))
        run(*record, *options, "-o", "perf.data", "./bare")
        add("perf_data", Path("perf.data"))
    header = struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0, 1, 0, 0)
    load = struct.pack("<IIQII4Q8s", 0, 64, 10, 1, 1, 0x1000, 0x1000, 16, 1, b"first")
    move = struct.pack("<IIQII5Q", 1, 64, 20, 1, 1, 0x2000, 0x1000, 0x2000, 16, 1)
    add("jitdump", header + load + PAIR_MARK + move + load)


def exports():
    run("g++", "-O1", "-g", "-static", "-nostartfiles", "-DBARE", "small.cc", "-o", "bare")
    tally("count", "--stacks", "-o", "count.tally", "--", "./bare")
    tally("sim", "-o", "sim.tally", "--", "./bare")
    tally("sample", "-o", "sample.tally", "--", "./sampled")
    tally("merge", "-o", "lines.tally", "lines.cnt")
    for profile in [*sorted(Path().glob("*.tally")), TESTS / "data/version-1.tally"]:
        add("tally", profile)
        add("tally", output_of("zstd", "-dc", profile))
    for profile in ("count.tally", "sim.tally", "sample.tally"):
        for name, target in [("callgrind", "callgrind"), ("cachegrind", "callgrind"),
                             ("folded", "folded"), ("pprof", "pprof")]:
            tally("export", "--format", name, profile, "-o", "exported")
            add(target, output_of("gzip", "-dcf", "exported"))


def write_seeds():
    shutil.rmtree("seeds", ignore_errors=True)
    shutil.copy(PROGRAMS / "symbols/small.cc", ".")
    shutil.copy(HERE / "sample.cc", ".")
    for step in (written_by_hand, gcov_pairs, assembly, binaries, compiled_counts, cpu_profiles,
                 exports, perf_files):
        step()
