#!/usr/bin/env python3
"""Records real shells in a private tmux, for the test of inferred commands. The hook notes the truth.

Usage: record.py BINARY PART [SEED]

PART is a key of `world.PARTS`, and names the file that is written in tests/corpus/commands. Needs tmux, sshd, zsh,
fish, starship and the tools of `world.BUILDS` on PATH. src/analysis/commands/corpus.rs describes the format.
"""

import json
import os
import random
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from urllib.parse import unquote

import world

Note = list[str]
Look = dict[str, object]

STEPS = 34
START_UP_FILES = {"bash": ".bashrc", "zsh": ".zshrc", "fish": ".config/fish/config.fish"}
SHELL_FLAGS = {"bash": "", "zsh": "-d", "fish": ""}


def run(*words: str, env: dict[str, str] | None = None) -> str:
    return subprocess.run(words, check=True, capture_output=True, text=True, env=env).stdout


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o700)


def until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.1)


class Pane:
    """A shell in a tmux server of its own."""

    def __init__(self, home: Path, shell: str, width: int) -> None:
        self.home = home
        self.shown: list[str] = []
        self.looks: list[Look] = []
        self.environment = {
            "HOME": str(home), "TMUX_TMPDIR": str(home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8",
            "RUSTUP_HOME": run("rustup", "show", "home").strip(), "NO_UPDATE_NOTIFIER": "1", "GIT_PAGER": "cat",
        }  # fmt: skip
        self.tmux("set", "-g", "default-shell", "/bin/sh", ";", "new-session", "-d", "-x", str(width), "-y", "30",
                  "-c", str(home / "app"), f"exec {shell} {SHELL_FLAGS[shell]}")  # fmt: skip
        self.await_prompt([])

    def tmux(self, *words: str) -> str:
        return run("tmux", "-u", "-f", "/dev/null", "-S", str(self.home / "tmux"), *words, env=self.environment)

    def format(self, text: str) -> str:
        return self.tmux("display-message", "-p", text).rstrip("\n")

    def notes(self) -> list[Note]:
        """The hook's entries, oldest first."""
        return [entry.split(";") for entry in self.format("#{@mcp_commands}").split("|")[1:]]

    def lines(self, last_row: int | str = "-") -> list[str]:
        return self.tmux("capture-pane", "-pJ", "-S", "-", "-E", str(last_row)).split("\n")[:-1]

    def place(self, row: int, column: int) -> list[int]:
        """A cell, as a line and a column of that line."""
        history, width = map(int, self.format("#{history_size} #{pane_width}").split())
        lines = self.lines(row - history)
        return [len(lines) - 1, max(len(lines[-1]) - 1, 0) // width * width + column]

    def noted_place(self, note: Note) -> list[int]:
        return self.place(int(note[3]) + int(note[4]), int(note[5]))

    def settle(self) -> None:
        before: list[str] | None = None
        while before != (before := self.lines()):
            time.sleep(0.2)

    def await_prompt(self, old_notes: list[Note]) -> None:
        until(lambda: (notes := self.notes()) != old_notes and notes[-1][0] == "P")
        until(lambda: self.format("#{cursor_x}") != "0")
        self.settle()

    def type(self, text: str) -> None:
        for number, line in enumerate(text.split("\n")):
            if number:
                self.tmux("send-keys", "Enter")
            self.tmux("send-keys", "-l", "--", line)
            self.settle()

    def execute(self, command: str, is_judged: bool = True) -> None:
        old_notes = self.notes()
        self.type(command)
        self.tmux("send-keys", "Enter")
        self.await_prompt(old_notes)
        if is_judged:
            self.look(command)

    def serve(self, command: str) -> None:
        """Starts a command that does not end, and interrupts it."""
        self.type(command)
        self.tmux("send-keys", "Enter")
        until(lambda: self.notes()[-1][0] == "C")
        time.sleep(1.5)
        self.look(command)
        old_notes = self.notes()
        self.tmux("send-keys", "C-c")
        self.await_prompt(old_notes)
        self.look(command)

    def look(self, command: str) -> None:
        """Notes what the pane shows, and the truth about its newest command."""
        notes = self.notes()
        newest = max(index for index, note in enumerate(notes) if note[0] == "C")
        started, ended = notes[newest], next(iter(notes[newest + 1 :]), None)
        assert unquote(started[8]).split()[0] == command.split()[0], (started, command)
        lines = [self.anonymous(line.rstrip()) for line in self.lines()]
        history, row, column, pid = map(int, self.format("#{history_size} #{cursor_y} #{cursor_x} #{pane_pid}").split())
        cursor = self.place(history + row, column)
        while len(lines) > cursor[0] + 1 and not lines[-1]:
            lines.pop()
        kept = len(os.path.commonprefix([self.shown, lines]))
        leader = run("ps", "-o", "tpgid=", "-p", str(pid)).strip()
        self.looks.append({
            "kept": kept, "lines": lines[kept:], "cursor": cursor, "job": self.format("#{pane_current_command}"),
            "leader": None if int(leader) == pid else self.anonymous(run("ps", "-o", "args=", "-p", leader).strip()),
            "command": command, "is_build": command in world.BUILDS, "start": self.noted_place(started)[0],
            "end": ended and self.noted_place(ended), "status": ended and int(ended[7]),
        })  # fmt: skip
        self.shown = lines

    def anonymous(self, text: str) -> str:
        """The text without this machine's paths."""
        text = text.replace(str(self.home), "/home/dev").replace(sys.base_prefix, "/usr")
        return re.sub(rf"{re.escape(str(Path.home()))}\b", "/home/dev", text)


def start_sshd(home: Path) -> subprocess.Popen[bytes]:
    """Serves the host `build` of ~/ssh_config on loopback."""
    for key in ["host_key", "user_key"]:
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", str(home / key))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    write(home / "sshd_config", f"ListenAddress 127.0.0.1:{port}\nHostKey {home}/host_key\nPidFile none\nUsePAM no\n"
          f"AuthorizedKeysFile {home}/user_key.pub\nStrictModes no\nPermitUserRC no\nAcceptEnv *\nSetEnv HOME={home}\n"
          f"ForceCommand cd {home}/app; exec bash --rcfile {home}/remote_rc\n")  # fmt: skip
    write(home / "known_hosts", "build " + (home / "host_key.pub").read_text())
    write(home / "ssh_config", f"HostName 127.0.0.1\nPort {port}\nHostKeyAlias build\nIdentityFile {home}/user_key\n"
          f"IdentitiesOnly yes\nIdentityAgent none\nUserKnownHostsFile {home}/known_hosts\n"
          "SendEnv TMUX TMUX_PANE LANG RUSTUP_HOME GIT_PAGER NO_UPDATE_NOTIFIER\n")  # fmt: skip
    if sys.platform == "linux" and os.getuid() == 0:
        # Under root, sshd insists on the directory that its service would have made.
        os.makedirs("/run/sshd", exist_ok=True)
    sshd = shutil.which("sshd", path=os.environ["PATH"] + ":/usr/sbin") or sys.exit("sshd is not installed")
    return subprocess.Popen([sshd, "-D", "-f", home / "sshd_config", "-E", home / "sshd_log"])


def act(pane: Pane, shell: str, dice: random.Random) -> None:
    """Does one thing that a person might, or a few that belong together."""
    ordinary = world.ORDINARY + (world.POSIX_ONLY if shell != "fish" else [])
    roll = dice.random()
    if roll < 0.36:
        pane.execute(dice.choice(world.BUILDS))
    elif roll < 0.72:
        pane.execute(dice.choice(ordinary))
    elif roll < 0.79:
        pane.serve(dice.choice(world.SERVERS))
    elif roll < 0.85:
        for command in ["cd " + dice.choice(["~/app/docs/guide", "~", "/usr/share"]), "echo here", "cd ~/app"]:
            pane.execute(command)
    elif roll < 0.88:
        pane.execute("git checkout -B " + dice.choice(["fix/error-page", "release-2", "main"]))
    elif roll < 0.91:
        activate = "source ~/venv/bin/activate" + (".fish" if shell == "fish" else "")
        for command in [activate, "python3 crash.py", "deactivate"]:
            pane.execute(command)
    elif roll < 0.93:
        pane.execute("clear", is_judged=False)
        pane.execute("ls")
    else:
        # The newest command stays the newest while another is half typed, given up, or left empty.
        command = dice.choice(["make bad", "ls"])
        pane.execute(command)
        pane.type("git comm")
        pane.look(command)
        pane.tmux("send-keys", *dice.choice([["C-u", "Enter"], ["C-c"]]))
        time.sleep(1)
        pane.settle()
        pane.look(command)


def record(home: Path, binary: Path, name: str, setup: tuple[str, ...], dice: random.Random) -> list[Look]:
    shell, settings, *remote = setup
    hook = f"{binary} shell-init fish | source" if shell == "fish" else f'eval "$({binary} shell-init {shell})"'
    write(home / START_UP_FILES[shell], f"{settings}\n{hook}\n")
    width = dice.choice([80, 100, 120])
    pane = Pane(home, shell, width)
    try:
        pane.serve(dice.choice(world.SERVERS))
        if remote:
            search_path = f"export PATH='{os.environ['PATH']}'"
            write(home / "remote_rc", f'{search_path}\n{remote[0]}\neval "$({binary} shell-init bash)"\n')
            pane.execute("make bad")
            pane.execute("ssh -F ~/ssh_config build", is_judged=False)
        for _ in range(STEPS):
            act(pane, "bash" if remote else shell, dice)
    except TimeoutError:
        sys.exit(f"{name} is stuck at:\n" + "\n".join(pane.lines()[-30:]))
    finally:
        pane.tmux("kill-server")
    return [{"session": name, "width": width} | look for look in pane.looks]


def main(binary: str, part: str, seed: str = "1") -> None:
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as directory:
        home = Path(directory)
        for name, text in world.FILES.items():
            write(home / "app" / name, text)
        # Without this directory fish starts a job that reads every manual page.
        (home / ".local/share/fish/generated_completions").mkdir(parents=True)
        write(home / ".config/starship.toml", "command_timeout = 20000\nscan_timeout = 5000\n"
              "username.disabled = true\ncontainer.disabled = true\n")  # fmt: skip
        run(sys.executable, "-m", "venv", "--without-pip", str(home / "venv"))
        git = ["git", "-C", str(home / "app"), "-c", "user.name=dev", "-c", "user.email=dev@example.com"]
        run(*git, "init", "-b", "main")
        run(*git, "commit", "--allow-empty", "-m", "Add error handling")
        sshd = start_sshd(home)
        try:
            with open(Path(__file__).parents[2] / f"tests/corpus/commands/{part}.jsonl", "w") as corpus:
                for name, setup in world.PARTS[part].items():
                    for look in record(home, Path(binary).resolve(), name, setup, random.Random(part + name + seed)):
                        print(json.dumps(look, ensure_ascii=False, separators=(",", ":")), file=corpus, flush=True)
        finally:
            sshd.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
