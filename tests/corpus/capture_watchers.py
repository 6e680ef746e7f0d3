"""Records real watchers as they pass, break and are mended: capture_watchers.py [NAME...]

Each must be on PATH, and NODE_MODULES names the folder of those from npm. The bytes that each printed go to
watchers/NAME.json. The projects are model-written.
"""

import fcntl
import json
import os
import re
import select
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import termios
import time
import urllib.request
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

PORT = 4173
ROWS, COLUMNS = 24, 80
#: A round is taken to be over after this much silence, in seconds.
SILENCE = 4


class Watcher(NamedTuple):
    command: str
    source: str
    good: str
    broken: str
    files: tuple[tuple[str, str], ...] = ()
    #: What a browser would request after each edit.
    page: str = ""


SUM = "export const sum = (a, b) => a + b\n"
BAD_SUM = "export const sum = (a, b) => a + * b\n"
SERVER = f"require('http').createServer().listen({PORT}, '127.0.0.1', () => console.log('Listening on port {PORT}'))\n"
TYPES = ("tsconfig.json", '{"compilerOptions": {"noEmit": true, "types": []}, "include": ["sum.ts"]}')
TYPED, MISTYPED = "export let sum: number = 2\n", "export let sum: number = []\n"
CHECK = "test('sums', () => expect(2 + 2).toBe(%d))\n"
FLASK = "import flask\napp = flask.Flask('shop')\n"
GO = (
    'package main\nimport ("fmt"; "net/http")\n'
    f'func main() {{ fmt.Println("up"); %s; http.ListenAndServe("127.0.0.1:{PORT}", nil) }}\n'
)
MINITEST = "require 'minitest/autorun'\nclass Sum < Minitest::Test\n  def test_sum = assert_equal(%d, 2 + 2)\nend\n"

WATCHERS = {
    "tsc": Watcher("tsc --watch", "sum.ts", TYPED, MISTYPED, (TYPES,)),
    "vitest": Watcher("vitest --globals", "sum.test.js", CHECK % 4, CHECK % 5),
    "jest": Watcher("jest --watchAll", "sum.test.js", CHECK % 4, CHECK % 5),
    "mocha": Watcher("mocha --watch sum.js", "sum.js", "it('sums', () => {})\n", "it('sums', () => total)\n"),
    "vite": Watcher(f"vite --host 127.0.0.1 --port {PORT}", "sum.ts", SUM, BAD_SUM, page="/sum.ts"),
    "next": Watcher(
        f"next dev -H 127.0.0.1 -p {PORT}", "pages/index.js", "export default () => 1\n", BAD_SUM, page="/"
    ),
    "webpack": Watcher("webpack --watch --mode development ./sum.js", "sum.js", SUM, BAD_SUM),
    "esbuild": Watcher("esbuild sum.js --bundle --outfile=out/sum.js --watch", "sum.js", SUM, BAD_SUM),
    "rollup": Watcher("rollup sum.js -o out/sum.js -w", "sum.js", SUM, BAD_SUM),
    "sass": Watcher("sass --watch sum.scss out.css", "sum.scss", "p { top: 0 }\n", "p { top: $sum }\n"),
    "nodemon": Watcher("nodemon shop.js", "shop.js", SERVER, "total()\n"),
    "node": Watcher("node --watch shop.js", "shop.js", SERVER, "total()\n"),
    "concurrently": Watcher(
        "concurrently -n types,api 'tsc --watch --preserveWatchOutput' 'node --watch shop.js'",
        "sum.ts",
        TYPED,
        MISTYPED,
        (TYPES, ("shop.js", SERVER)),
    ),
    "uvicorn": Watcher(f"uvicorn shop:app --reload --lifespan off --port {PORT}", "shop.py", "app = print\n", "app\n"),
    "flask": Watcher(f"flask --app shop run --debug --port {PORT}", "shop.py", FLASK, FLASK + "total()\n"),
    "django": Watcher(
        f"django-admin runserver --pythonpath . --settings settings {PORT}",
        "urls.py",
        "urlpatterns = []\n",
        "urlpatterns = [total]\n",
        (("settings.py", "SECRET_KEY = 'x'\nDEBUG = True\nROOT_URLCONF = 'urls'\n"),),
    ),
    "gunicorn": Watcher(f"gunicorn shop:app --reload -b 127.0.0.1:{PORT}", "shop.py", "app = print\n", "app = = 1\n"),
    "watchfiles": Watcher(
        "watchfiles 'python shop.py' .",
        "shop.py",
        f"import socket, time\nport = socket.create_server(('127.0.0.1', {PORT}))\ntime.sleep(600)\n",
        "total()\n",
    ),
    "ptw": Watcher("ptw . --now", "test_sum.py", "def test_sum(): assert 4\n", "def test_sum(): assert 0\n"),
    "entr": Watcher("ls sum_test.rb | entr ruby sum_test.rb", "sum_test.rb", MINITEST % 4, MINITEST % 5),
    "go": Watcher("watchexec -r -e go -- go run main.go", "main.go", GO % "", GO % "total()"),
    "cargo": Watcher(
        "watchexec -c -e rs -- cargo test",
        "src/lib.rs",
        "#[test]\nfn sums() {}\n",
        "#[test]\nfn sums() { assert_eq!(2 + 2, 5) }\n",
        (("Cargo.toml", "[package]\nname = 'shop'\nedition = '2021'\n"), (".ignore", "target\n")),
    ),
}


def read_round(terminal: int) -> bytes:
    printed, patience = b"", 60
    while select.select([terminal], [], [], patience)[0]:
        printed, patience = printed + os.read(terminal, 65536), SILENCE
    return printed


def request(page: str) -> None:
    with suppress(OSError):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{PORT}{page}").read()


def is_listening() -> bool:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", PORT))
        except OSError:
            return True
    return False


def anonymous(printed: bytes, project: Path) -> str:
    """Replaces the paths of the machine that made the recording."""
    text = printed.decode(errors="replace").replace(str(project), "/src/shop")
    text = re.sub(r"(?:\.\.)?/[\w./-]*/(node_modules|lib/python)", r"/usr/local/\1", text)
    return re.sub(r"/tmp/[\w./-]*/", "/tmp/", text)


def record(watcher: Watcher, project: Path) -> list[dict[str, object]]:
    for name, text in (("package.json", "{}"), *watcher.files, (watcher.source, watcher.good)):
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text(text)
    (project / "node_modules").symlink_to(os.environ["NODE_MODULES"])
    ours, theirs = os.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("HHHH", ROWS, COLUMNS, 0, 0))
    env = {name: value for name, value in os.environ.items() if name != "CI"}
    env |= {"TERM": "xterm-256color", "HOME": str(project), "NEXT_TELEMETRY_DISABLED": "1"}
    command = ["setsid", "-c", "sh", "-c", watcher.command]
    process = subprocess.Popen(command, cwd=project, env=env, stdin=theirs, stdout=theirs, stderr=theirs)
    rounds: list[dict[str, object]] = []
    try:
        for source in (None, watcher.broken, watcher.good + "\n"):
            if source:
                (project / watcher.source).write_text(source)
            printed = b"" if source and watcher.page else read_round(ours)
            if watcher.page:
                time.sleep(1)
                request(watcher.page)
                printed += read_round(ours) if select.select([ours], [], [], 1)[0] else b""
            rounds.append({"listens": is_listening(), "printed": anonymous(printed, project)})
    finally:
        os.write(ours, b"\x03")
        time.sleep(1)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    return rounds


def main(names: list[str]) -> None:
    for name in names or WATCHERS:
        watcher = WATCHERS[name]
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as project:
            rounds = record(watcher, Path(project))
        recording = {"command": watcher.command, "source": Path(watcher.source).name, "rounds": rounds}
        path = Path(__file__).parent / "watchers" / f"{name}.json"
        path.write_text(json.dumps(recording, indent=1, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    main(sys.argv[1:])
