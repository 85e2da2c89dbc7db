"""Writes the man pages and shell completions: write_help.py TALLY VERSION SHARE_FOLDER."""

import re
import shlex
import sys
from pathlib import Path

from help_text import Command, Option, read_commands

HERE = Path(__file__).parent


def roff(text: str) -> str:
    escaped = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    return re.sub(r"^\.", r"\\&.", escaped, flags=re.M)


def man_page(command: Command, version: str) -> str:
    title = roff(f"tally-{command.name}")
    lines = [f'.TH {title.upper()} 1 "" "tally {version}" "tally manual"',
             ".SH NAME", rf"{title} \- {roff(command.summary)}",
             ".SH SYNOPSIS", "\n.br\n".join(map(roff, command.usage))]
    if command.notes.strip():
        lines += [".SH DESCRIPTION", roff(command.notes.strip()).replace("\n\n", "\n.PP\n")]
    if command.options:
        lines.append(".SH OPTIONS")
    for option in command.options:
        names = ", ".join(rf"\fB{roff(name)}\fR" for name in option.names)
        lines += [".TP", rf"{names} \fI{roff(option.value)}\fR".strip(), roff(option.help)]
    return "\n".join([*lines, ".SH SEE ALSO", ".BR tally (1)", ""])


def main_page(commands: list[Command], version: str) -> str:
    rows = [f".TP\n.BR {roff('tally-' + c.name)} (1)\n{roff(c.summary)}" for c in commands]
    return fill("tally.1.in", VERSION=version, COMMANDS="\n".join(rows))


def bash_completion(commands: list[Command]) -> str:
    options, values = [], []
    for command in commands:
        name = shlex.quote(command.name)
        words = " ".join(name for option in command.options for name in option.names)
        options.append(f"    {name}) options={shlex.quote(words)}"
                       f" runs_program={int(command.runs_program)} ;;")
        for option in command.options:
            if option.names and option.value:
                pattern = "|".join(shlex.quote(f"{command.name} {word}") for word in option.names)
                values.append(f"    {pattern}) choices={shlex.quote(' '.join(option.choices))} ;;")
    return fill("tally.bash.in", COMMANDS=" ".join(command.name for command in commands),
                OPTIONS="\n".join(options), VALUES="\n".join(values))


def zsh_specifications(option: Option) -> list[str]:
    text = re.sub(r"([\[\]\\])", r"\\\1", option.help)
    action = f"({' '.join(option.choices)})" if option.choices else "_files"
    value = f":{option.value.replace(':', ' ')}:{action}" if option.value else ""
    return [f"*{name}{'=' if value and name.startswith('--') else ''}[{text}]{value}"
            for name in option.names]


def zsh_completion(commands: list[Command]) -> str:
    cases = []
    for command in commands:
        words = [word for option in command.options for word in zsh_specifications(option)]
        words.append("*:: :_normal" if command.runs_program else "*:file:_files")
        cases.append(f"    {shlex.quote(command.name)}) _arguments -S"
                     + "".join(f" \\\n      {shlex.quote(word)}" for word in words) + " ;;")
    summaries = [f"    {shlex.quote(f'{c.name}:{c.summary}')}" for c in commands]
    return fill("tally.zsh.in", COMMANDS="\n".join(summaries), OPTIONS="\n".join(cases))


def fill(template: str, **parts: str) -> str:
    return re.sub(r"@([A-Z]+)@", lambda match: parts[match[1]], (HERE / template).read_text())


def main() -> None:
    program, version, share = sys.argv[1:]
    commands = read_commands(Path(program))
    files = {f"man/man1/tally-{c.name}.1": man_page(c, version) for c in commands}
    files["man/man1/tally.1"] = main_page(commands, version)
    files["man/man1/lprof.1"] = ".so man1/tally-lprof.1\n"
    files["bash-completion/completions/tally"] = bash_completion(commands)
    files["bash-completion/completions/lprof"] = files["bash-completion/completions/tally"]
    files["zsh/vendor-completions/_tally"] = zsh_completion(commands)
    for name, text in files.items():
        path = Path(share, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


if __name__ == "__main__":
    main()
