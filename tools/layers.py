"""Checks which folder under src/ includes which, so that dependencies point one way."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

LIBRARIES = {
    "analysis", "base", "collect", "formats", "profile", "recording", "symbols", "toolchain",
    "unwind", "views", "x86",
}

MAY_INCLUDE: dict[str, set[str]] = {
    # In tally's own process.
    "cli": LIBRARIES | {"compat"},
    "compat": LIBRARIES | {"cli"},
    "toolchain": {"base", "collect", "formats", "profile", "recording", "symbols"},
    "views": {"analysis", "base", "profile", "symbols"},
    "analysis": {"base", "profile"},
    "collect": {"base", "freestanding", "profile", "recording", "symbols", "unwind", "x86"},
    # perf.data goes through the sampler's recorder.
    "formats": {"analysis", "base", "collect", "profile", "recording", "symbols"},
    "symbols": {"base", "profile", "unwind", "x86"},
    "profile": {"base"},
    "base": {"freestanding"},
    # Inside the user's process, where base/ and its exceptions and allocations have no place.
    "engine": {"freestanding", "recording", "x86"},
    "runtime": {"freestanding", "recording", "unwind", "x86"},
    "freestanding": set(),
    "recording": set(),
    "unwind": {"freestanding"},
    "x86": set(),
    "processor": {"x86"},
}

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">/]+)/')


def forbidden_includes(files: Iterable[Path]) -> Iterator[str]:
    """Yield a message for each include that the table does not allow. Paths start at the root."""
    for file in files:
        if file.parts[0] != "src":
            continue
        layer = file.parts[1]
        if layer not in MAY_INCLUDE:
            yield f"{file}: src/{layer} has no row in tools/layers.py"
            continue
        forbidden = {"..", *MAY_INCLUDE} - MAY_INCLUDE[layer] - {layer, "processor"}
        for number, line in enumerate(file.read_text(errors="replace").splitlines(), 1):
            match = INCLUDE.match(line)
            if match and match[1] in forbidden:
                yield f"{file}:{number}: {layer}/ may not include {match[1]}/"
