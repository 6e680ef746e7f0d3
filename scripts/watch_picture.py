#!/usr/bin/env python3
"""Makes docs/watch.svg from a real run of `watch`: watch_picture.py [BINARY] > docs/watch.svg

It needs tmux, and no coding agent. The agents' panes replay screens that were captured from the real ones
(tests/corpus), under processes with their names. The other panes run real commands.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COLUMNS, ROWS = 120, 34
CELL_WIDTH, CELL_HEIGHT, FONT_SIZE, PADDING = 8.4, 18, 14, 14
BACKGROUND, FOREGROUND = "#15181e", "#dde2ea"
PALETTE = ["#15181e", "#ff7b72", "#6fdd8b", "#f2cc60", "#79b8ff", "#d2a8ff", "#62d0de", "#dde2ea"]

# A window's address and name, its agent, its directory, and the screen that it comes to at which second.
AGENTS = [
    ("shop:1", "checkout", "claude", "shop", "asking to run a command", 4),
    ("shop:2", "search", "codex", "shop-search", "working", 0),
    ("shop:3", "flaky-tests", "claude", "shop", "finished", 21),
    ("api:1", "migration", "gemini", "api", "asking to run a command", 17),
    ("api:2", "rate-limits", "claude", "api", "working", 0),
    ("api:3", "openapi", "codex", "api", "finished", 12),
    ("docs:1", "guide", "gemini", "docs", "working", 0),
]
SECONDS = 27
MAKEFILE = "build:\n\t@python3 -c 'import billing'\nserve:\n\t@echo 'Listening on port 8000'; sleep 600\n"


class Stage:
    """A private tmux server, with a home directory of its own."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.environment = {"HOME": str(home), "TMUX_TMPDIR": str(home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}

    def tmux(self, *words: str) -> str:
        command = ["tmux", "-u", "-f", "/dev/null", "-S", str(self.home / "socket"), *words]
        return subprocess.run(command, env=self.environment, check=True, stdout=subprocess.PIPE, text=True).stdout

    def open(self, address: str, name: str, directory: str, *command: str) -> None:
        session, index = address.split(":")
        (self.home / directory).mkdir(exist_ok=True)
        window = ["-d", "-n", name, "-c", str(self.home / directory), *command]
        if index == "1":
            self.tmux("set", "-g", "base-index", "1", ";", "new-session", "-s", session, "-x100", "-y40", *window)
        else:
            self.tmux("new-window", "-t", address, *window)

    def shell(self, address: str, name: str, directory: str) -> None:
        self.open(address, name, directory, "env", "PS1=$ ", "HISTFILE=/dev/null", "bash", "--noprofile", "--norc")

    def show(self, address: str, output: str) -> None:
        tty = os.open(self.tmux("display", "-p", "-t", address, "#{pane_tty}").strip(), os.O_WRONLY | os.O_NOCTTY)
        with open(tty, "w", encoding="utf-8") as file:
            file.write(output)


def captured(agent: str, name: str) -> str:
    """The output that draws one of an agent's screens, with its cursor and title."""
    corpus = next((ROOT / "tests/corpus").glob(f"screens_{agent}_*.txt")).read_text(encoding="utf-8")
    for screen in corpus.split("\n=== ")[1:]:
        header, *lines = screen.splitlines()
        facts, found, title = [*header.split(" | ", 2), ""][:3]
        if found == name:
            rows = "".join(f"\x1b[{row};1H{line.replace('‸', '')}" for row, line in enumerate(lines, 1))
            cursor = next(row for row, line in enumerate(lines, 1) if "‸" in line)
            alternate = "\x1b[?1049h" if facts.endswith(" alt") else ""
            return f"{alternate}\x1b[2J{rows}\x1b[{cursor};3H\x1b]2;{title}\x07"
    raise LookupError(f"{agent} has no screen called {name}")


def perform(stage: Stage, binary: Path) -> str:
    """Plays the scene, and gives what `watch` shows at its end, with its escape sequences."""
    for address, name, agent, directory, _, _ in AGENTS:
        if not (stage.home / agent).exists():
            (stage.home / agent).symlink_to(str(shutil.which("sleep")))
        stage.open(address, name, directory, str(stage.home / agent), "600")
        stage.show(address, captured(agent, "a draft"))
    for shell in [("api:4", "build", "api"), ("shop:4", "server", "shop"), ("docs:2", "notes", "docs")]:
        stage.shell(*shell)
    for directory in ["api", "shop"]:
        (stage.home / directory / "Makefile").write_text(MAKEFILE)
    stage.open("corner:1", "watch", ".", str(binary), "--backend", "tmux", "watch")
    stage.tmux("resize-window", "-t", "corner:1", "-x", str(COLUMNS), "-y", str(ROWS))
    time.sleep(1)
    stage.tmux("send-keys", "-t", "shop:4", "make serve", "Enter")
    for second in range(SECONDS):
        for place, (address, _, agent, _, last, at) in enumerate(AGENTS):
            # A real agent's spinner moves. One that stands still for long is not believed.
            spinner = f"\x1b7\x1b[1;100H{' .'[second % 2]}\x1b8"
            if second >= at and last != "working":
                stage.show(address, captured(agent, last) if second == at else "")
            elif second >= place:
                stage.show(address, captured(agent, "working") + spinner)
        if second == 14:
            stage.tmux("send-keys", "-t", "api:4", "make build", "Enter")
        time.sleep(1)
    return stage.tmux("capture-pane", "-p", "-e", "-N", "-t", "corner:1")


@dataclass(frozen=True)
class Pen:
    color: str = FOREGROUND
    ground: str | None = None
    is_bold: bool = False
    is_dim: bool = False

    def after(self, parameters: str) -> "Pen":
        """The pen after an SGR sequence, as far as `watch` uses them."""
        pen, codes = self, [int(code or 0) for code in parameters.split(";")]
        while codes:
            code = codes.pop(0)
            if code in (38, 48):
                code, codes = code - 8 + codes[1], codes[2:]
            if code == 0:
                pen = Pen()
            elif code in (1, 2):
                pen = replace(pen, is_bold=pen.is_bold or code == 1, is_dim=pen.is_dim or code == 2)
            elif 30 <= code <= 39:
                pen = replace(pen, color=FOREGROUND if code == 39 else PALETTE[code - 30])
            elif 40 <= code <= 49:
                pen = replace(pen, ground=None if code == 49 else PALETTE[code - 40])
        return pen


def shapes(text: str, column: int, row: int, pen: Pen) -> list[str]:
    """Each word is put at its own cell and stretched to its cells, so that the columns hold in any font."""
    top, found = PADDING + row * CELL_HEIGHT, []

    def left(offset: int) -> str:
        return f"{PADDING + (column + offset) * CELL_WIDTH:.1f}"

    if pen.ground:
        size = f'width="{len(text) * CELL_WIDTH:.1f}" height="{CELL_HEIGHT - 2}"'
        found.append(f'<rect x="{left(0)}" y="{top + 1}" {size} rx="3" fill="{pen.ground}"/>')
    look = f'fill="{pen.color}"' + ' font-weight="bold"' * pen.is_bold + ' opacity=".6"' * pen.is_dim
    for word in re.finditer(r"[─╌]+|[!-~]+|\S", text):
        length = f"{len(word[0]) * CELL_WIDTH:.1f}"
        if word[0][0] in "─╌":
            found.append(f'<rect x="{left(word.start())}" y="{top + 8.5}" width="{length}" height="1" {look}/>')
        elif word[0] in "│╭╮╰╯":
            ends = {"│": "v18", "╭": "m0 18v-5q0-4 4.2-4", "╮": "m0 18v-5q0-4-4.2-4", "╰": "v5q0 4 4.2 4"}
            path = f"M{left(word.start())} {top}m4.2 0{ends.get(word[0], 'v5q0 4-4.2 4')}"
            found.append(f'<path d="{path}" {look.replace("fill", "stroke")} fill="none"/>')
        else:
            place = f'x="{left(word.start())}" y="{top + FONT_SIZE}" textLength="{length}"'
            found.append(f"<text {place} {look}>{escape(word[0])}</text>")
    return found


def picture(screen: str, columns: int) -> str:
    lines, pen, body = screen.splitlines(), Pen(), []
    for row, line in enumerate(lines):
        column = 0
        for index, part in enumerate(re.split(r"\x1b\[([\d;]*)m", line)):
            if index % 2:
                pen = pen.after(part)
            elif part:
                body += shapes(part, column, row, pen)
                column += len(part)
    width, height = round(columns * CELL_WIDTH) + 2 * PADDING, len(lines) * CELL_HEIGHT + 2 * PADDING
    font = f'font-family="Menlo, Consolas, DejaVu Sans Mono, monospace" font-size="{FONT_SIZE}"'
    head = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" {font}>',
        "<title>mcp-server-iterm2 watch</title>",
        "<desc>A real run, made by scripts/watch_picture.py. The agents' screens in it are replayed.</desc>",
        f'<rect width="{width}" height="{height}" rx="10" fill="{BACKGROUND}"/>',
    ]
    return "\n".join([*head, *body, "</svg>"])


def main() -> None:
    binary = Path(sys.argv[1] if sys.argv[1:] else ROOT / "target/debug/mcp-server-iterm2").resolve()
    if not binary.is_file():
        sys.exit(f"{binary} does not exist. Run cargo build first, or name the binary.")
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        stage = Stage(Path(home).resolve())
        try:
            print(picture(perform(stage, binary), COLUMNS))
        finally:
            stage.tmux("kill-server")


if __name__ == "__main__":
    main()
