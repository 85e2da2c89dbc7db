"""tally browse, on the screen of a tmux that each test starts."""

import os
import re
import shlex
import shutil
import signal
import time
from pathlib import Path

import pytest
from harness import PROGRAMS, TALLY, assert_refused, build, function, report, run, tally


class Terminal:
    def __init__(self):
        self.tmux("new-session", "-d", "-x", 80, "-y", 24, "PS1='ready> ' exec sh")
        self.shows("ready>")

    def tmux(self, *words, **options):
        return run("tmux", "-u", "-f", "/dev/null", "-S", "socket", *words, **options).stdout

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def browse(self, *arguments, before=""):
        self.press(f"{before} {shlex.join(map(str, [TALLY, 'browse', *arguments]))}", "Enter")
        return self.shows("1 Findings(.|\n)*q quit")

    def wait_for(self, look, pattern):
        for _ in range(600):
            if re.search(pattern, text := look()):
                return text
            time.sleep(0.05)
        raise AssertionError(f"no {pattern} in:\n{text}")

    def shows(self, pattern):
        return self.wait_for(lambda: self.tmux("capture-pane", "-p"), pattern)

    def inked(self):
        return self.tmux("capture-pane", "-pe")

    def has_cursor_on(self, pattern):
        self.wait_for(self.inked, r"\n(\x1b\[\d+m)*\x1b\[(0;)?7m.*" + pattern)


@pytest.fixture
def terminal():
    shutil.copy(PROGRAMS / "report/browsed.c", ".")
    tally("count", "-q", "--stacks", "-o", "p.tally", build("browsed.c", "-O1", "-g"))
    screen = Terminal()
    yield screen
    screen.tmux("kill-server")


def test_a_finding_leads_to_its_line_and_to_the_editor(terminal):
    Path("editor").write_text('#!/bin/sh\necho "$@" > opened\n')
    Path("editor").chmod(0o755)
    assert "Where to look" in terminal.browse("p.tally", before="VISUAL= EDITOR='./editor -x'")
    terminal.has_cursor_on("inner")
    terminal.press("Enter")
    terminal.has_cursor_on(" 8 +for")
    assert "imul" in terminal.shows("inner in browsed")
    terminal.press("v")
    terminal.wait_for(lambda: run("cat", "opened", status=None).stdout, r"^-x \+8 /.*browsed.c\n")
    terminal.press("BSpace")
    terminal.shows("Where to look")


def test_the_table_has_the_reports_figures_and_sorts_and_searches(terminal):
    terminal.browse("p.tally")
    terminal.press("2")
    cost = function(report("p.tally"), "inner")["self"]["instructions"]
    terminal.shows(f"by self cost(.|\n)*{cost:,} .* inner")
    terminal.press("s", "s", "s", "/", "MIDD")
    terminal.shows("by name(.|\n)*1 match")
    terminal.press("Enter", "5")
    terminal.shows(r"< main.*\n.*< main.*\n.* middle\n.*> inner|< main.*\n.* middle\n.*> inner")
    terminal.press("Down", "Enter")
    terminal.shows("callees of inner")
    terminal.press("b", "b")
    terminal.has_cursor_on("middle")


def test_trees_open_and_close_and_a_search_opens_them(terminal):
    terminal.browse("p.tally")
    terminal.press("3")
    terminal.shows(r"- main\n.* - middle\n.*inner")
    terminal.has_cursor_on("inner")
    terminal.press("Left", "Left")
    assert "inner" not in terminal.shows(r"\+ middle")
    terminal.press("/", "calloc", "Enter")
    terminal.has_cursor_on("calloc")
    terminal.press("4", "Home", "Right", "Right", "Right")
    terminal.shows(r"- inner\n.*- middle\n.*main")


def test_a_call_is_followed_and_the_assembly_follows_the_source(terminal):
    terminal.browse("p.tally")
    terminal.press("2", "/", "middle", "Enter", "Enter")
    terminal.has_cursor_on("the call")
    terminal.press("Tab")
    terminal.has_cursor_on("call .*inner")
    terminal.press("Enter")
    terminal.shows("inner in browsed")


def test_own_code_and_the_event_switch(terminal):
    tally("sim", "-q", "-o", "sim.tally", "./browsed")
    terminal.browse("--own-code", "sim.tally")
    terminal.press("2", "/", "memchr")
    terminal.shows(" 0 matches")
    terminal.press("Enter", "o")
    terminal.shows(" [1-9]\\d* match")
    terminal.press("Escape")
    terminal.shows("instructions .*all code")
    terminal.press("e")
    terminal.shows(f"\n{report('sim.tally')['events'][1]['name']} .*all code")


def test_an_object_leads_to_its_fields_and_their_lines(terminal):
    terminal.browse("p.tally")
    terminal.press("7")
    terminal.shows(r"7 Data +\? Keys(.|\n)*which data was touched")
    terminal.press("q")
    program = build(PROGRAMS / "data/threads.cpp", "-O2", "-g", "-pthread", compiler="g++")
    tally("sim", "-q", "--data", "-o", "data.tally", program, "global", 700)
    terminal.tmux("resize-window", "-x", 160, "-y", 24)
    terminal.browse("data.tally")
    terminal.press("7", "/", "slots", "Enter")
    terminal.has_cursor_on("1,400.*slots")
    terminal.press("Enter", "/", "count_second", "Enter")
    terminal.shows(r"700 .* Slots::second\n.* 700 .* count_second \(threads.cpp")
    terminal.press("Enter")
    terminal.has_cursor_on("for .int round")
    terminal.press("b", "b")
    terminal.has_cursor_on("1,400.*slots")


def test_it_follows_the_windows_size(terminal):
    terminal.browse("p.tally", before="COLUMNS=80")
    terminal.press("Enter")
    terminal.shows("\ninner in browsed")
    terminal.tmux("resize-window", "-x", 180, "-y", 40)
    terminal.shows("browsed.c +inner in browsed")
    terminal.tmux("resize-window", "-x", 20, "-y", 3)
    terminal.shows("too")
    terminal.tmux("resize-window", "-x", 80, "-y", 24)
    terminal.shows("\ninner in browsed")


@pytest.mark.parametrize("setting, has_colour", [("NO_COLOR=", True), ("NO_COLOR=1", False)])
def test_colour(terminal, setting, has_colour):
    terminal.browse("p.tally", before=setting)
    terminal.press("2")
    terminal.shows("by self cost")
    assert bool(re.search(r"\x1b\[3[0-7]m", terminal.inked())) == has_colour


@pytest.mark.parametrize("ending", ["q", "C-c", "C-z", "SIGTERM"])
def test_the_terminal_is_left_as_it_was(terminal, ending):
    terminal.press("stty -g > before", "Enter")
    terminal.browse("p.tally", before="sh -c 'echo $$ > pid; exec \"$@\"' -")
    if ending == "SIGTERM":
        os.kill(int(Path("pid").read_text()), signal.SIGTERM)
    else:
        terminal.press(ending)
    assert "Findings" not in terminal.shows(r"stty -g > before(.|\n)*ready>\s*$")
    terminal.press("stty -g | cmp - before && echo the same $?", "Enter")
    terminal.shows("the same 0")
    assert terminal.tmux("display", "-p", "#{cursor_flag} #{alternate_on}") == "1 0\n"


def test_names_stay_text_and_every_view_takes_a_bare_profile(terminal):
    Path("stacks").write_text("main;\x1b[2J日本 5\nmain 1\n")
    terminal.browse("-", before="cat stacks |")
    for view in "234":
        terminal.press(view)
        terminal.shows(r"\\x1b\[2J日本")
    terminal.press("6")
    terminal.shows("neither lines nor instructions")
    terminal.press("v")
    terminal.shows("no source line")


def test_without_a_terminal_it_points_to_report():
    assert_refused(tally("browse", status=2), "tally report")
