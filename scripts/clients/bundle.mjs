// `bundle.mjs DIRECTORY` prints the command of an unpacked bundle with its default settings, a word a line.

import { readFileSync } from "node:fs";
import { getMcpConfigForManifest } from "@anthropic-ai/mcpb";

const extensionPath = process.argv[2];
const manifest = JSON.parse(readFileSync(`${extensionPath}/manifest.json`, "utf8"));
const options = { manifest, extensionPath, systemDirs: {}, userConfig: {}, pathSeparator: "/" };
const { command, args } = await getMcpConfigForManifest(options);
console.log([command, ...args].join("\n"));
