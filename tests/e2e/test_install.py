"""Checks installed copies, outside the checkout and as a user who is not root."""

import json
import os
import re
import shlex
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import PREFIX, PROGRAMS, TESTS, function, run

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}


def from_build_tree(folder, tree=PREFIX):
    run("cmake", "--install", tree, "--prefix", folder / "first place")
    return (folder / "first place").rename(folder / "moved")


def from_package(folder):
    run("cpack", "--config", PREFIX / "CPackConfig.cmake", "-B", folder / "cpack")
    (package,) = (folder / "cpack").glob("tally_*.deb")
    assert "libzydis" in run("dpkg-deb", "--field", package, "Depends").stdout
    run("dpkg-deb", "--extract", package, folder / "root")
    return folder / "root/usr"


def built_with(folder, **folders):
    """Configure again with other folders. Only one source knows them, so the rest are reused."""
    launcher = folder / "reuse"
    launcher.write_text(f"""#!/bin/bash
        [[ ${{@: -1}} == */installation.cpp ]] && exec "$@"
        cp {shlex.quote(str(PREFIX))}/"${{@: -3:1}}" "${{@: -3:1}}" """)
    launcher.chmod(0o755)
    settings = re.findall(r"^(?:TALLY_UNITY|CMAKE_BUILD_TYPE|CMAKE_C\w*_(?:COMPILER|FLAGS|"
                          r"LINKER_LAUNCHER)):.*", (PREFIX / "CMakeCache.txt").read_text(), re.M)
    settings += [f"CMAKE_{language}_COMPILER_LAUNCHER={launcher}" for language in ("C", "CXX")]
    settings += [f"CMAKE_INSTALL_{kind}={path}" for kind, path in folders.items()]
    run("cmake", "-S", TESTS.parent, "-B", folder / "build", "-G", "Ninja",
        *(f"-D{setting}" for setting in settings), timeout=600)
    run("cmake", "--build", folder / "build", timeout=600)
    moved = from_build_tree(folder, folder / "build")
    shutil.rmtree(folder / "build")
    return moved


def with_lib64(folder):
    return built_with(folder, LIBDIR="lib64")


def with_multiarch(folder):
    libraries = "lib/" + run("gcc", "-print-multiarch").stdout.strip()
    return built_with(folder, PREFIX="/opt/tally", LIBDIR=f"/opt/tally/{libraries}",
                      LIBEXECDIR=libraries)


def from_git_url(folder):
    source = folder / "clone"
    run("git", "clone", TESTS.parent.as_uri(), source)
    run("cmake", "-B", "build", cwd=source)
    run("cmake", "--build", "build", "--parallel", os.cpu_count(), cwd=source, timeout=3600)
    run("cmake", "--install", "build", "--prefix", folder / "prefix", cwd=source)
    shutil.rmtree(source)
    return folder / "prefix"


# A clone builds everything again, so it is tried only on request.
COPIES = [from_build_tree, from_package, with_lib64, with_multiarch] + (
    [from_git_url] if "TALLY_TEST_CLONE" in os.environ else [])


@pytest.fixture(scope="module", params=COPIES)
def prefix(request):
    with tempfile.TemporaryDirectory() as folder:  # pytest's own is closed to other users
        os.chmod(folder, 0o755)
        yield request.param(Path(folder))


@pytest.fixture
def shell(prefix):
    """Runs a command line as the user, in an empty home with a small program in it."""
    with tempfile.TemporaryDirectory() as home:
        os.chmod(home, 0o777)
        shutil.copy(PROGRAMS / "symbols/small.cc", home)
        environment = {"HOME": home, "PATH": f"{prefix}/bin:/usr/bin:/bin"}
        yield lambda line: run("bash", "-ec", line, cwd=home, env=environment, **NOBODY).stdout


@pytest.mark.parametrize("command", ["count", "sim", "sample"])
def test_records(shell, command):
    shell(f"g++ -g small.cc -o small; tally {command} -- ./small")
    work = function(json.loads(shell("tally report --json")), "work")
    assert work["file"].endswith("small.cc")
    assert command == "sample" or work["calls"] == 1


def test_lprof(shell):
    listing = shell("tally c++ -ql small.cc; ./a.out 2>/dev/null; lprof")
    assert re.search(r"^ *1 .*int main", listing, re.M)


def test_compat_folder(shell, prefix):
    (compat,) = prefix.glob("lib*/**/tally/compat")
    shell(f"""PATH={compat}:$PATH
              g++ -pg small.cc; ./a.out; gprof -b >gprof.txt
              g++ small.cc; valgrind -q --tool=callgrind --callgrind-out-file=calls ./a.out
              pprof --text a.out calls >pprof.txt""")
    assert "work" in shell("cat gprof.txt") and "work" in shell("cat pprof.txt")
    assert "creator: tally" in shell("cat calls")


CLIENTS = {
    "profiler": ("gperftools/profiler.h", 'ProfilerStart("made"); ProfilerStop();'),
    "region": ("tally/region.h", 'tally_region_begin("r"); tally_region_end("r");'),
    "papi": ("papi.h", 'PAPI_hl_region_begin("r"); PAPI_hl_region_end("r");'),
}


def test_other_projects_find_the_libraries(shell, prefix):
    (packages,) = prefix.glob("lib*/**/pkgconfig")
    assert {path.stem for path in packages.iterdir()} == {f"tally-{name}" for name in CLIENTS}
    project = """cmake_minimum_required(VERSION 3.16)
        project(client C)
        find_package(tally 0.1 REQUIRED)
        find_package(tally)
        file(WRITE found "${tally_PREFIX}")
        add_custom_target(profile ALL tally::tally count -o counted -- $<TARGET_FILE:use_region>)
        """
    for name, (header, calls) in CLIENTS.items():
        source = f"#include <{header}>\nint main(void) {{ {calls} }}\n"
        shell(f"""echo {shlex.quote(source)} >{name}.c
                  export PKG_CONFIG_PATH={packages}
                  gcc -Werror {name}.c $(pkg-config --cflags --libs tally-{name}); ./a.out""")
        for target in [name] if name == "papi" else [name, f"{name}_static"]:
            project += (f"add_executable(use_{target} {name}.c)\n"
                        f"target_link_libraries(use_{target} tally::{target})\n")
    shell(f"""echo {shlex.quote(project)} >CMakeLists.txt
              cmake -B build -G Ninja; cmake --build build
              for client in build/use_*; do $client; done; test -s made""")
    assert shell("cat found") == str(prefix)
    assert function(json.loads(shell("tally report --json build/counted")), "main")["calls"] == 1


# These files are the same in every layout.
in_usual_layouts = pytest.mark.parametrize("prefix", COPIES[:2], indirect=True)


@in_usual_layouts
def test_every_command_has_a_man_page_with_its_options(shell):
    for command in re.findall(r"^  (\S+)", shell("tally --help"), re.M):
        page = shell(f"MANWIDTH=200 man --warnings tally-{command} 2>&1")
        assert f"tally-{command} - " in page and "warning:" not in page
        if command not in ("cc", "c++", "fc"):  # their options are the compiler's
            for option in re.findall(r"^  (-[-\w]+)", shell(f"tally {command} --help"), re.M):
                assert option in page, command
    assert "tally-count(1)" in shell("man tally") and "PROFOPTS" in shell("man lprof")


@in_usual_layouts
@pytest.mark.parametrize("words, offered", [
    ("tally rep", ["report"]),
    ("tally report --js", ["--json"]),
    ("tally report --by fu", ["function"]),
    ("tally report --by = th", ["thread"]),
    ("tally count -o file --qu", ["--quiet"]),
    ("tally count -- dpkg-de", ["dpkg-deb"]),
    ("tally count ls --qu", []),
    ("lprof -V", ["-V"]),
])
def test_bash_completion(shell, prefix, words, offered):
    reply = shell(f"""set +e; . {prefix}/share/bash-completion/completions/tally
                      COMP_WORDS=({words}); COMP_CWORD={len(words.split()) - 1}
                      _tally; echo "${{COMPREPLY[@]}}" """)
    assert sorted(set(reply.split())) == offered


@in_usual_layouts
def test_zsh_completion(shell, prefix):
    script = f"""zmodload zsh/zpty; zpty z zsh -f
        zpty -w z 'fpath+={prefix}/share/zsh/vendor-completions; autoload compinit; compinit -u -D'
        zpty -w z 'tally() {{ echo "<$*>" }}'
        zpty -w z $'tally rep\\t--by\\tfu\\t'
        zpty -r z output '*<report*>'; print -r $output"""
    assert "<report --by=function>" in shell(f"TERM=xterm timeout 60 zsh -fc {shlex.quote(script)}")
