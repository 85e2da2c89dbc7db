"""Reads tally's commands and their options from its own --help."""

import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Option:
    names: list[str]  # empty for an operand
    value: str  # its placeholder, or its choices with | between them
    help: str

    @property
    def choices(self) -> list[str]:
        return self.value.split("|") if "|" in self.value else []


@dataclass
class Command:
    name: str
    summary: str
    usage: list[str] = field(default_factory=list)
    options: list[Option] = field(default_factory=list)
    notes: str = ""
    runs_program: bool = False


def help_of(program: Path, *command: str) -> str:
    return subprocess.run([program, *command, "--help"], stdin=subprocess.DEVNULL,
                          capture_output=True, text=True).stdout


def parse_option(line: str) -> Option:
    head, _, text = line.strip().partition("  ")
    match = re.match(r"(--?[^\s,=\[]+(, ?|\[?=| |$)?)+", head)
    if not match:
        return Option([], head.split()[-1], text.strip())
    names = re.findall(r"--?[^\s,=\[]+", match[0])
    return Option(names, head[match.end():].removesuffix("]" if "[" in match[0] else ""),
                  text.strip())


def parse_command(name: str, summary: str, text: str) -> Command:
    command = Command(name, summary, runs_program="PROGRAM [ARGUMENT" in text)
    heading, _, body = text.partition("\n\n")
    if not re.search(rf"^Usage: (tally )?{re.escape(name)}( |$)", heading, re.M):
        # It passed --help on to the program that it wraps.
        command.usage = [f"tally {name} [ARGUMENT...]"]
        return command
    command.usage = [line.strip() for line in heading.partition("Usage:")[2].splitlines()]
    for line in body.splitlines():
        if re.match(r" {2,6}\S", line):
            command.options.append(parse_option(line))
        elif line.startswith(" ") and command.options:
            command.options[-1].help = f"{command.options[-1].help} {line.strip()}".strip()
        elif not re.fullmatch(r"[\w ]+:", line):
            command.notes += line + "\n"
    return command


def read_commands(program: Path) -> list[Command]:
    rows = re.findall(r"^  (\S+) +(.*)", help_of(program), re.M)
    return [parse_command(name, summary, help_of(program, name)) for name, summary in rows]
