"""`check_wheels.py FILE...` checks that each wheel or bundle holds the observer alone, fit for its platform."""

import hashlib
import json
import re
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZipFile

MACH_O_64 = 0xFEEDFACF
MACH_O_CPUS = {0x0100000C: "arm64", 0x01000007: "x86_64"}
ELF_MACHINES = {183: "aarch64", 62: "x86_64"}

# Load commands: the plain, weak, re-exported, lazy and upward ways to name a library, and three others.
LOAD_DYLIB = {0xC, 0x80000018, 0x8000001F, 0x20, 0x80000023}
CODE_SIGNATURE, VERSION_MIN_MACOSX, BUILD_VERSION = 0x1D, 0x24, 0x32


def require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def load_commands(binary: bytes) -> Iterator[tuple[int, bytes]]:
    offset = 32
    for _ in range(struct.unpack_from("<I", binary, 16)[0]):
        kind, size = struct.unpack_from("<II", binary, offset)
        yield kind, binary[offset : offset + size]
        offset += size


def library_path(command: bytes) -> str:
    return command[struct.unpack_from("<I", command, 8)[0] :].split(b"\0")[0].decode()


def minimum_macos(commands: dict[int, bytes]) -> tuple[int, int]:
    field = commands[BUILD_VERSION][12:16] if BUILD_VERSION in commands else commands[VERSION_MIN_MACOSX][8:12]
    _patch, minor, major = struct.unpack("<BBH", field)
    return major, minor


def signature_matches(binary: bytes, command: bytes) -> bool:
    """Whether the first code directory holds the hash of every page. Stripping after linking can break that."""
    (signature,) = struct.unpack_from("<I", command, 8)
    directory = signature + struct.unpack_from(">I", binary, signature + 16)[0]
    hashes, _, _, _, signed_bytes, _, _, _, page_bits = struct.unpack_from(">5I4B", binary, directory + 16)
    signed, page = binary[:signed_bytes], 1 << page_bits
    digests = b"".join(hashlib.sha256(signed[start : start + page]).digest() for start in range(0, len(signed), page))
    return signed_bytes == signature and binary.startswith(digests, directory + hashes)


def check_mach_o(binary: bytes, architecture: str, tagged_macos: tuple[int, int]) -> str:
    magic, cpu = struct.unpack_from("<II", binary)
    require(magic == MACH_O_64 and MACH_O_CPUS.get(cpu) == architecture, f"it is not a Mach-O file for {architecture}")

    libraries = [library_path(command) for kind, command in load_commands(binary) if kind in LOAD_DYLIB]
    for library in libraries:
        require(re.fullmatch(r"/usr/lib/[^/]+\.dylib", library), f"{library} is a framework or not the system's")
    require(len(set(libraries)) == len(libraries), "macOS refuses a binary that names a library twice")

    commands = dict(load_commands(binary))
    major, minor = minimum_macos(commands)
    require((major, minor) <= tagged_macos, f"it needs macOS {major}.{minor}, which is later than its tag says")

    signed = CODE_SIGNATURE in commands
    require(signed or architecture != "arm64", "Apple silicon runs no unsigned code")
    require(not signed or signature_matches(binary, commands[CODE_SIGNATURE]), "its signature does not match")
    return f"Mach-O {architecture}, macOS {major}.{minor}+, {'signed ad hoc, ' * signed}links {' '.join(libraries)}"


def binary_of_wheel(path: Path) -> bytes:
    with ZipFile(path) as wheel:
        files = [name for name in wheel.namelist() if ".dist-info/" not in name]
        require(len(files) == 1 and files[0].endswith(".data/scripts/mcp-server-iterm2"), f"it holds {files}")
        return wheel.read(files[0])


def binary_of_bundle(path: Path) -> bytes:
    """The file that the manifest runs. `mcpb validate` passes a bundle without it."""
    with ZipFile(path) as bundle:
        manifest = json.loads(bundle.read("manifest.json"))
        entry, files = manifest["server"]["entry_point"], sorted(bundle.namelist())
        require(files == sorted(["LICENSE", "manifest.json", entry]), f"it holds {files}")
        launch = manifest["server"]["mcp_config"]
        # The shell's script runs `$0`, which is the argument after it.
        require(launch["command"] == "/bin/sh" and launch["args"][2] == "${__dirname}/" + entry, "it runs another file")
        require(bundle.getinfo(entry).external_attr >> 16 & 0o111 == 0o111, f"{entry} is not executable")
        return bundle.read(entry)


def check(path: Path) -> str:
    binary = binary_of_bundle(path) if path.suffix == ".mcpb" else binary_of_wheel(path)
    if tag := re.search(r"macosx_(\d+)_(\d+)_(\w+)$", path.stem):
        found = check_mach_o(binary, tag[3], (int(tag[1]), int(tag[2])))
    else:
        machine = ELF_MACHINES.get(struct.unpack_from("<H", binary, 18)[0], "unknown")
        require(binary.startswith(b"\x7fELF") and path.stem.endswith(machine), "it is not an ELF file for its tag")
        found = f"ELF {machine}"
    return f"{len(binary) / 1e6:.1f} MB, {found}"


def main(paths: list[str]) -> int:
    failed = False
    for path in map(Path, paths):
        try:
            print(f"pass {path.name}: {check(path)}")
        except ValueError as problem:
            print(f"FAIL {path.name}: {problem}")
            failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
