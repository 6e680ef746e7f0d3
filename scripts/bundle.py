"""`bundle.py WHEEL...` makes a Claude Desktop bundle (.mcpb) beside each wheel, with the same binary."""

import json
import stat
import sys
from email import message_from_bytes
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

NAME = "mcp-server-iterm2"
ENTRY_POINT = f"server/{NAME}"
# Claude Desktop unpacks every file without its execute bit. The path is an argument, and no part of the script.
LAUNCHER = '[ -x "$0" ] || /bin/chmod u+x "$0"; exec "$0" "$@"'

# Claude Desktop shows each as a check box. The key is the name of the server's switch.
SWITCHES = {
    "read-only": ("Read only", "Offer only the tools that read, and none that labels a pane."),
    "no-redact": ("Show secrets", "Return passwords and keys as they are, instead of redacting them."),
}


def manifest(version: str, description: str, platform: str) -> dict[str, Any]:
    settings = {switch: switch.replace("-", "_") for switch in SWITCHES}
    arguments = [f"--{switch}=${{user_config.{setting}}}" for switch, setting in settings.items()]
    return {
        "manifest_version": "0.3",
        "name": NAME,
        "display_name": "iTerm2 and tmux",
        "version": version,
        "description": description,
        "author": {"name": f"The {NAME} maintainers"},
        "license": "MIT",
        "server": {
            "type": "binary",
            "entry_point": ENTRY_POINT,
            "mcp_config": {"command": "/bin/sh", "args": ["-c", LAUNCHER, f"${{__dirname}}/{ENTRY_POINT}", *arguments]},
        },
        "tools_generated": True,
        "prompts_generated": True,
        "compatibility": {"platforms": [platform]},
        "user_config": {
            settings[switch]: {"type": "boolean", "title": title, "description": explanation, "default": False}
            for switch, (title, explanation) in SWITCHES.items()
        },
    }


def read_from(wheel: Path, ending: str) -> bytes:
    with ZipFile(wheel) as archive:
        (name,) = (name for name in archive.namelist() if name.endswith(ending))
        return archive.read(name)


def make_bundle(wheel: Path) -> Path:
    metadata = message_from_bytes(read_from(wheel, ".dist-info/METADATA"))
    tag = wheel.stem.rsplit("-", 1)[1].split(".")[0]
    described = manifest(metadata["Version"], metadata["Summary"], "darwin" if tag.startswith("macosx") else "linux")
    files = [
        ("manifest.json", 0o644, json.dumps(described, indent=2).encode()),
        ("LICENSE", 0o644, (Path(__file__).parent.parent / "LICENSE").read_bytes()),
        (ENTRY_POINT, 0o755, read_from(wheel, f".data/scripts/{NAME}")),
    ]
    path = wheel.with_name(f"{NAME}-{metadata['Version']}-{tag}.mcpb")
    with ZipFile(path, "w") as bundle:
        for name, mode, contents in files:
            member = ZipInfo(name)
            member.external_attr = (stat.S_IFREG | mode) << 16
            bundle.writestr(member, contents, ZIP_DEFLATED)
    return path


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        print(make_bundle(Path(argument)))
