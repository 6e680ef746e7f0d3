"""Runs the cases of tool_output.txt in a private tmux, and writes what each printed and its status back there.

Usage: python3 tests/corpus/capture_tool_output.py [TOOL...]

With no TOOL it runs every case. The tools must be on PATH.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

CORPUS = Path(__file__).with_name("tool_output.txt")

# Stand-ins for the directories in which this computer keeps its tools.
PATHS = {
    r"/[\w./-]+/node_modules/": "/opt/node_modules/",
    r"/[\w./-]+/lib/python3": "/usr/lib/python3",
    r"/[\w./-]+/bin/python3": "/usr/bin/python3",
    r"/[\w./-]+/_pytest/": "/opt/site-packages/_pytest/",
    r"/[\w./-]+/go/src/": "/opt/go/src/",
    r"/[\w./-]+/lib/ruby/": "/opt/lib/ruby/",
    r"/[\w./-]+/share/rubygems/": "/opt/rubygems/",
    re.escape(f"{Path.home()}/"): "/home/dev/",
}


def is_red(parameters: str, was_red: bool) -> bool:
    """Whether the text is red after an SGR sequence, which tmux writes with one colour at most."""
    codes = [int(code or 0) for code in re.split("[;:]", parameters)]
    if codes[:2] == [38, 2]:
        return codes[2] >= 150 and 5 * max(codes[3:5]) <= 3 * codes[2]
    if codes[:2] == [38, 5]:
        return codes[2] in (1, 9, 124, 160, 161, 167, 196, 197, 203)
    if codes[0] in (48, 58):
        return was_red
    colours = [code for code in codes if code == 0 or 30 <= code <= 39 or 90 <= code <= 97]
    return colours[-1] in (31, 91) if colours else was_red


def mark_red(screen: str) -> str:
    """A capture without its escape sequences, and with the first red text of each line between ⟦ and ⟧."""
    lines, red = [], False
    for line in re.sub(r"\x1b\].*?\x1b\\", "", screen).splitlines():
        marked = ""
        for index, part in enumerate(re.split(r"\x1b\[([\d;:]*)m", line)):
            if index % 2:
                red = is_red(part, red)
            else:
                marked += f"⟦{part}⟧" if red and part else part
        first, end, rest = marked.replace("⟧⟦", "").partition("⟧")
        lines.append(first + end + re.sub("[⟦⟧]", "", rest))
    return "\n".join(lines)


def run_in_terminal(command: str, directory: Path) -> str:
    """The lines that `command` leaves in a terminal, wrapped rows joined, and then its `@status` line."""
    socket = str(directory.with_name("tmux"))
    tmux = ["tmux", "-u", "-S", socket, "-f", "/dev/null"]
    environment = {name: value for name, value in os.environ.items() if name != "TMUX"}
    script = f'{command}\nprintf "\\n@status %s\\n" $?; sleep 0.3; {shlex.join(tmux)} wait-for -S done; read -r'

    def ask(*arguments: str) -> str:
        return subprocess.check_output([*tmux, *arguments], env=environment, text=True, timeout=600)

    ask("new-session", "-d", "-x", "80", "-y", "24", "-c", str(directory), "bash", "--norc", "-ic", script)
    try:
        ask("wait-for", "done")
        screen = ask("capture-pane", "-p", "-e", "-J", "-S", "-")
    finally:
        ask("kill-server")
    text = "\n".join(line.rstrip() for line in mark_red(screen).splitlines()).rstrip()
    return re.sub(r"\n+@status", "\n@status", text).lstrip("\n") + "\n"


def capture(case: str) -> str:
    """`case`, with fresh output."""
    start, command = case.split("\n@run ")
    command = command.splitlines()[0]
    with tempfile.TemporaryDirectory() as temporary:
        directory = Path(temporary).resolve() / "app"
        directory.mkdir()
        for name, text in re.findall(r"^@file (\S+) (.*)", start, re.MULTILINE):
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_text(text.encode("latin-1", "backslashreplace").decode("unicode_escape") + "\n")
        output = run_in_terminal(command, directory).replace(str(directory), "/src/app")
    for pattern, stand_in in PATHS.items():
        output = re.sub(pattern, stand_in, output)
    return f"{start}\n@run {command}\n{output}"


def main() -> None:
    tools = sys.argv[1:]
    header, *cases = re.split(r"^(?=@case )", CORPUS.read_text(), flags=re.MULTILINE)
    for index, case in enumerate(cases):
        if "\n@written\n" not in case and (not tools or case.split()[1] in tools):
            cases[index] = capture(case)
            CORPUS.write_text(header + "".join(cases))


if __name__ == "__main__":
    main()
