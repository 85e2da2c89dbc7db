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


def from_build_tree(folder):
    run("cmake", "--install", PREFIX, "--prefix", folder / "first place")
    return (folder / "first place").rename(folder / "moved")


def from_package(folder):
    run("cpack", "--config", PREFIX / "CPackConfig.cmake", "-B", folder / "cpack")
    (package,) = (folder / "cpack").glob("tally_*.deb")
    assert "libzydis" in run("dpkg-deb", "--field", package, "Depends").stdout
    run("dpkg-deb", "--extract", package, folder / "root")
    return folder / "root/usr"


def from_git_url(folder):
    if "TALLY_TEST_CLONE" not in os.environ:
        pytest.skip("set TALLY_TEST_CLONE=1 to build everything again from a clone")
    source = folder / "clone"
    run("git", "clone", TESTS.parent.as_uri(), source)
    run("cmake", "-B", "build", cwd=source)
    run("cmake", "--build", "build", "--parallel", os.cpu_count(), cwd=source, timeout=3600)
    run("cmake", "--install", "build", "--prefix", folder / "prefix", cwd=source)
    shutil.rmtree(source)
    return folder / "prefix"


@pytest.fixture(scope="module", params=[from_build_tree, from_package, from_git_url])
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
    shell(f"""PATH={prefix}/libexec/tally/compat:$PATH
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
    packages = {path.stem for path in (prefix / "lib/pkgconfig").iterdir()}
    assert packages == {f"tally-{name}" for name in CLIENTS}
    project = "cmake_minimum_required(VERSION 3.16)\nproject(client C)\nfind_package(tally 0.1)\n"
    for name, (header, calls) in CLIENTS.items():
        source = f"#include <{header}>\nint main(void) {{ {calls} }}\n"
        shell(f"""echo {shlex.quote(source)} >{name}.c
                  export PKG_CONFIG_PATH={prefix}/lib/pkgconfig
                  gcc -Werror {name}.c $(pkg-config --cflags --libs tally-{name}); ./a.out""")
        for target in [name] if name == "papi" else [name, f"{name}_static"]:
            project += (f"add_executable(use_{target} {name}.c)\n"
                        f"target_link_libraries(use_{target} tally::{target})\n")
    shell(f"""echo {shlex.quote(project)} >CMakeLists.txt
              cmake -B build -G Ninja; cmake --build build
              for client in build/use_*; do $client; done; test -s made""")


def test_every_command_has_a_man_page_with_its_options(shell):
    for command in re.findall(r"^  (\S+)", shell("tally --help"), re.M):
        page = shell(f"MANWIDTH=200 man --warnings tally-{command} 2>&1")
        assert f"tally-{command} - " in page and "warning:" not in page
        if command not in ("cc", "c++", "fc"):  # their options are the compiler's
            for option in re.findall(r"^  (-[-\w]+)", shell(f"tally {command} --help"), re.M):
                assert option in page, command
    assert "tally-count(1)" in shell("man tally") and "PROFOPTS" in shell("man lprof")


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


def test_zsh_completion(shell, prefix):
    script = f"""zmodload zsh/zpty; zpty z zsh -f
        zpty -w z 'fpath+={prefix}/share/zsh/vendor-completions; autoload compinit; compinit -u -D'
        zpty -w z 'tally() {{ echo "<$*>" }}'
        zpty -w z $'tally rep\\t--by\\tfu\\t'
        zpty -r z output '*<report*>'; print -r $output"""
    assert "<report --by=function>" in shell(f"TERM=xterm timeout 60 zsh -fc {shlex.quote(script)}")
