"""Prepares clang-tidy's commands. Each folder of a target is read as one translation unit, since
most of the time goes into the standard headers."""

import json
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

BUILD = Path("build")

# The other flags only shape the code, and clang does not know all of GCC's.
MEANINGFUL = re.compile(r"-(D|U|I|std=|ffreestanding|fno-exceptions|fno-rtti|m(avx|sse|bmi|xsave))")


def meaningful_flags(command: str) -> Iterator[str]:
    words = iter(shlex.split(command))
    for word in words:
        if word in ("-isystem", "-include"):
            yield word + next(words)
        elif MEANINGFUL.match(word):
            yield word


def sources_of(file: Path) -> list[Path]:
    """The file itself or, if CMake has united several, those."""
    if file.parent.name != "Unity":
        return [file.resolve()]
    return [Path(name).resolve() for name in re.findall(r'#include "(.*)"', file.read_text())]


def tidy_commands(files: list[Path]) -> dict[str, list[str]]:
    """Return the command for each unit that has one of `files`, the largest first."""
    unseen = {file.resolve() for file in files if file.suffix == ".cpp"}
    sources: dict[str, list[Path]] = defaultdict(list)
    flags: dict[str, dict[str, None]] = defaultdict(dict)
    for row in json.loads((BUILD / "compile_commands.json").read_text()):
        target = re.search(r"CMakeFiles/([^/]+)\.dir/", row["command"])
        for source in sources_of(Path(row["directory"], row["file"])):
            if not target or source not in unseen:
                continue
            unseen.remove(source)
            unit = f"{source.parent.relative_to(Path.cwd())} ({target[1]})"
            sources[unit].append(source)
            flags[unit].update(dict.fromkeys(meaningful_flags(row["command"])))

    (BUILD / "tidy").mkdir(exist_ok=True)
    commands = {}
    for unit in sorted(sources, key=lambda name: -len(sources[name])):
        path = BUILD / "tidy" / (re.sub(r"\W+", "_", unit) + ".cpp")
        path.write_text("".join(f'#include "{source}"\n' for source in sources[unit]))
        commands[f"clang-tidy {unit}"] = [
            "clang-tidy", "--quiet", "--config-file=.clang-tidy", str(path), "--", *flags[unit]]
    return commands
