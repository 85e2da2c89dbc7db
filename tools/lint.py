"""Runs every static check on the given files and folders, or on the whole tree."""

import argparse
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from layers import forbidden_includes
from tidy import tidy_commands

# Generated files, and inputs that must stay exactly as they are.
SKIPPED = re.compile(
    r"build[^/]*|tests/(stress|data)|bench/workloads|(.*/)?(\.git|node_modules|\w*_cache)")


def files_under(path: Path) -> Iterator[Path]:
    if SKIPPED.fullmatch(str(path)) or path.is_symlink():
        return
    if path.is_dir():
        for child in sorted(path.iterdir()):
            yield from files_under(child)
    else:
        yield path


def language(file: Path) -> str:
    if file.suffix in (".c", ".cc", ".cpp", ".h"):
        return "c++"
    with file.open("rb") as stream:
        first_line = stream.readline(100)
    if file.suffix == ".py" or re.match(rb"#!.*python", first_line):
        return "python"
    if file.suffix in (".sh", ".bash") or re.match(rb"#!.*\b(ba)?sh\b", first_line):
        return "shell"
    return "other"


def commands_for(files: dict[str, list[Path]]) -> dict[str, list[str]]:
    typed = [file for file in files["python"] if file.parts[0] != "tests"]
    python = [sys.executable, "-m"]
    checks = {
        "clang-format": (["clang-format", "--dry-run", "--Werror"], files["c++"]),
        "flake8": ([*python, "flake8"], files["python"]),
        "shellcheck": (["shellcheck", "--external-sources"], files["shell"]),
    }
    # Scripts in different folders may share a name, which one run of mypy would refuse.
    for folder in sorted({file.parent for file in typed}):
        checks[f"mypy {folder}"] = ([*python, "mypy", "--scripts-are-modules"],
                                    [file for file in typed if file.parent == folder])
    web = {"web": ["npm", "--prefix", "web", "run", "--silent", "lint"]}
    has_web = any(file.parts[0] == "web" for file in files["other"])
    return tidy_commands(files["c++"]) | (web if has_web else {}) | {
        name: [*command, *map(str, inputs)] for name, (command, inputs) in checks.items() if inputs}


def passes(name: str, command: list[str]) -> bool:
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                            errors="replace")
    if result.returncode != 0:
        print(f"--- {name}\n{result.stdout}", flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev lint", description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=[Path()])
    parser.add_argument("--reformat", action="store_true", help="only apply clang-format")
    arguments = parser.parse_args()

    files: dict[str, list[Path]] = {"c++": [], "python": [], "shell": [], "other": []}
    for path in arguments.paths:
        if not path.exists():
            parser.error(f"{path}: no such file or folder")
        for file in files_under(Path(os.path.relpath(path))):
            files[language(file)].append(file)
    if arguments.reformat:
        return subprocess.call(["clang-format", "-i", *files["c++"]]) if files["c++"] else 0

    wrong_includes = list(forbidden_includes(files["c++"]))
    for message in wrong_includes:
        print(message)
    commands = commands_for(files)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = [not wrong_includes, *pool.map(passes, commands, commands.values())]
    print(f"lint: {results.count(False)} of {len(results)} checks found problems")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
