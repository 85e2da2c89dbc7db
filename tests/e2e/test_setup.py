"""What ./dev and CMake do about missing packages. dnf and pacman are stand-ins here."""

import re
import shutil
from pathlib import Path

import pytest
from harness import TESTS, run

ROOT = TESTS.parent
NAMES = [line.split() for line in (ROOT / "packaging/package-names.txt").read_text().splitlines()
         if not line.startswith("#")]


def setup_with(**scripts):
    """Run `./dev setup build` where these are the only commands beside the shell's usual ones."""
    folder = Path("bin").resolve()
    folder.mkdir()
    for name in "dirname", "grep", "readlink":
        (folder / name).symlink_to(shutil.which(name))
    for name, script in {"sudo": '"$@"', **scripts}.items():
        (folder / name).write_text(f"#!/bin/bash\n{script}\n")
        (folder / name).chmod(0o755)
    return run(ROOT / "dev", "setup", "build",
               env={"PATH": str(folder), "LOG": str(Path("log").resolve())})


def test_every_package_for_building_has_the_other_systems_names():
    section = re.search(r"\[build\]\n([^[]*)", (ROOT / "packages.txt").read_text())[1]
    assert [debian for debian, _fedora, _arch in NAMES] == section.split()


# On each, cmake is installed and there is no package of protozero.
@pytest.mark.parametrize("column, scripts", [
    (1, {"rpm": "[[ $3 == cmake ]]",
         "dnf": 'case $2 in install) echo "$@" >$LOG;; *) [[ $4 == protoz* ]] || echo $4;; esac'}),
    (2, {"pacman": """case $2 in --needed) echo "$@" >$LOG;; --info) [[ $3 != protozero ]];;
                      *) [[ $2 == cmake ]];; esac"""}),
])
def test_installs_what_is_missing_and_names_what_is_not_offered(column, scripts):
    result = setup_with(**scripts)
    (lacking,) = [row[column] for row in NAMES if "protozero" in row[0]]
    asked = [word for word in Path("log").read_text().split()[2:] if not word.startswith("-")]
    assert sorted(asked) == sorted({row[column] for row in NAMES} - {"cmake", lacking})
    assert result.stderr.endswith(f": {lacking}\n")


def test_an_unknown_system_is_left_to_cmake():
    assert "nothing is installed" in setup_with().stderr


def test_cmake_names_every_missing_library_at_once():
    Path("root/usr/include").mkdir(parents=True)
    Path("root/usr/include/zlib.h").touch()
    result = run("cmake", "-S", ROOT, "-B", "build", f"-DCMAKE_FIND_ROOT_PATH={Path.cwd()}/root",
                 "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY", status=1)
    missing = re.findall(r"(?m)^ +(\S+) \(\S+\.h(?:pp)?\)$", result.stderr)
    assert {"CLI11", "libiberty", "Zstandard", "Zydis"} <= set(missing) and "zlib" not in missing
