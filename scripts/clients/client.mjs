// `client.mjs PACKAGE ERA COMMAND...` does what client.py does, through either package of the TypeScript SDK.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

const FIRST_STATELESS_VERSION = "2026-07-28";
const MODULES = { sdk: ["sdk/client/index.js", "sdk/client/stdio.js"], client: ["client", "client/stdio"] };

const [sdk, era, command, ...args] = process.argv.slice(2);
const readJson = (path) => JSON.parse(readFileSync(new URL(path, import.meta.url), "utf8"));
const [{ Client }, { StdioClientTransport }] = await Promise.all(
  MODULES[sdk].map((path) => import(`@modelcontextprotocol/${path}`)),
);

const mode = era === "stateless" ? { pin: FIRST_STATELESS_VERSION } : "legacy";
const client = new Client({ name: "check-install", version: "1" }, { versionNegotiation: { mode } });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
try {
  const calls = readJson("calls.json");
  // Listing is also what makes the SDK validate results against the output schemas.
  const { tools } = await client.listTools();
  const listed = tools.filter((tool) => tool.outputSchema).map((tool) => tool.name);
  assert.deepEqual(new Set(listed), new Set(Object.keys(calls)));
  for (const [name, [toolArguments, expected]] of Object.entries(calls)) {
    const { isError, content, structuredContent } = await client.callTool({ name, arguments: toolArguments });
    assert.ok(!isError, `${name}: ${content[0].text}`);
    assert.deepEqual(structuredContent, { ...structuredContent, ...expected });
  }
  const { name, version } = readJson(`node_modules/@modelcontextprotocol/${sdk}/package.json`);
  console.log(`pass TypeScript ${name} ${version}, ${era}: ${tools.length} tools`);
} finally {
  await client.close();
}
