"""`client.py ERA COMMAND...` calls every tool through the official Python SDK, inside the iTerm2 double.

ERA is `handshake` or `stateless`. calls.json gives each tool's arguments and some keys of its result.
The SDK itself validates each result against the tool's output schema.
"""

import asyncio
import json
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import mcp

FIRST_STATELESS_VERSION = "2026-07-28"


@asynccontextmanager
async def connect(era: str, command: list[str]) -> AsyncIterator[tuple[Any, str]]:
    """Yields a client and the protocol version that it negotiated."""
    server = mcp.StdioServerParameters(command=command[0], args=command[1:], env=dict(os.environ))
    if version("mcp").startswith("1."):
        async with mcp.stdio_client(server) as streams, mcp.ClientSession(*streams) as session:
            yield session, (await session.initialize()).protocolVersion
    else:
        async with mcp.Client(server, mode="auto" if era == "stateless" else "legacy") as client:
            yield client, client.protocol_version


def on_the_wire(model: Any) -> Any:
    """The two major versions name attributes differently."""
    return model.model_dump(by_alias=True, mode="json")


async def main(era: str, command: list[str]) -> None:
    calls = json.loads(Path(__file__).with_name("calls.json").read_text())
    async with connect(era, command) as (client, protocol):
        assert (protocol >= FIRST_STATELESS_VERSION) == (era == "stateless"), f"negotiated {protocol}"
        tools = on_the_wire(await client.list_tools())["tools"]
        assert {tool["name"] for tool in tools if tool["outputSchema"]} == set(calls), "calls.json lists other tools"
        for name, (arguments, expected) in calls.items():
            result = on_the_wire(await client.call_tool(name, arguments))
            assert not result["isError"], f"{name}: {result['content']}"
            assert expected.items() <= result["structuredContent"].items(), f"{name}: {result['structuredContent']}"
    print(f"pass Python mcp {version('mcp')}, protocol {protocol}: {len(calls)} tools")


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], sys.argv[2:]))
