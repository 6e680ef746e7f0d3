//! The MCP clients: where each keeps its servers, and in what form.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::entry::Entry;
use super::places::Places;
use super::settings::{Syntax, below, key_of, value_at};
use super::task::Part;
use super::{PROGRAM, files};
use crate::system::files::on_path;

/// A row of `CLIENTS`.
pub struct Kind {
    pub part: Part,
    pub name: &'static str,
    /// It counts as installed if this is on `PATH`, or if its directory or its file exists.
    program: Option<&'static str>,
    directory: fn(&Places) -> PathBuf,
    /// The file that lists its servers, given its directory.
    file: fn(&Places, &Path) -> PathBuf,
    pub syntax: Syntax,
    /// The key under which it lists its servers.
    pub table: &'static str,
    /// A new entry, from the program's path and its arguments.
    pub entry: fn(&str, &[String]) -> Value,
}

const CLIENTS: [Kind; 9] = [
    Kind {
        part: Part::ClaudeCode,
        name: "Claude Code",
        program: Some("claude"),
        directory: |places| places.named_by("CLAUDE_CONFIG_DIR").unwrap_or_else(|| places.home.join(".claude")),
        file: |places, directory| {
            let usual = places.named_by("CLAUDE_CONFIG_DIR").unwrap_or_else(|| places.home.clone());
            Some(directory.join(".config.json")).filter(|file| file.exists()).unwrap_or(usual.join(".claude.json"))
        },
        syntax: Syntax::Json,
        table: "mcpServers",
        entry: plain_entry,
    },
    Kind {
        part: Part::ClaudeDesktop,
        name: "Claude Desktop",
        program: None,
        directory: |places| places.app_settings("Claude"),
        file: |_, directory| directory.join("claude_desktop_config.json"),
        syntax: Syntax::Json,
        table: "mcpServers",
        entry: plain_entry,
    },
    Kind {
        part: Part::Codex,
        name: "Codex",
        program: Some("codex"),
        directory: |places| places.named_by("CODEX_HOME").unwrap_or_else(|| places.home.join(".codex")),
        file: |_, directory| directory.join("config.toml"),
        syntax: Syntax::Toml,
        table: "mcp_servers",
        entry: plain_entry,
    },
    Kind {
        part: Part::Gemini,
        name: "Gemini CLI",
        program: Some("gemini"),
        directory: |places| places.named_by("GEMINI_CLI_HOME").unwrap_or_else(|| places.home.clone()).join(".gemini"),
        file: |_, directory| directory.join("settings.json"),
        syntax: Syntax::JsonWithComments,
        table: "mcpServers",
        entry: plain_entry,
    },
    Kind {
        part: Part::Cursor,
        name: "Cursor",
        program: Some("cursor"),
        directory: |places| places.home.join(".cursor"),
        file: |_, directory| directory.join("mcp.json"),
        syntax: Syntax::Jsonc,
        table: "mcpServers",
        entry: stdio_entry,
    },
    Kind {
        part: Part::Vscode,
        name: "VS Code",
        program: None,
        directory: |places| places.app_settings("Code"),
        file: |_, directory| directory.join("User/mcp.json"),
        syntax: Syntax::Jsonc,
        table: "servers",
        entry: stdio_entry,
    },
    Kind {
        part: Part::Opencode,
        name: "opencode",
        program: Some("opencode"),
        directory: |places| places.config().join("opencode"),
        file: |_, directory| opencode_file(directory),
        syntax: Syntax::Jsonc,
        table: "mcp",
        entry: |path, arguments| json!({"type": "local", "command": ([&[path.into()], arguments].concat())}),
    },
    Kind {
        part: Part::Copilot,
        name: "Copilot CLI",
        program: Some("copilot"),
        directory: |places| places.named_by("COPILOT_HOME").unwrap_or_else(|| places.home.join(".copilot")),
        file: |_, directory| directory.join("mcp-config.json"),
        syntax: Syntax::Jsonc,
        table: "mcpServers",
        entry: |path, arguments| json!({"type": "local", "command": path, "args": arguments, "tools": ["*"]}),
    },
    Kind {
        part: Part::Antigravity,
        name: "Antigravity CLI",
        program: Some("agy"),
        directory: |places| places.home.join(".gemini/antigravity-cli"),
        file: |places, _| places.home.join(".gemini/config/mcp_config.json"),
        syntax: Syntax::JsonWithComments,
        table: "mcpServers",
        entry: plain_entry,
    },
];

fn plain_entry(path: &str, arguments: &[String]) -> Value {
    json!({"command": path, "args": arguments})
}

fn stdio_entry(path: &str, arguments: &[String]) -> Value {
    json!({"type": "stdio", "command": path, "args": arguments})
}

/// opencode merges these files, and the later wins. Ours is the one that has our entry, or else the last that exists.
fn opencode_file(directory: &Path) -> PathBuf {
    let files = ["config.json", "opencode.json", "opencode.jsonc"].map(|name| directory.join(name));
    let has_entry = |file: &&PathBuf| std::fs::read_to_string(file).is_ok_and(|text| text.contains(PROGRAM));
    files.iter().rfind(has_entry).or(files.iter().rfind(|file| file.exists())).unwrap_or(&files[1]).clone()
}

/// A client that is installed, with its settings as they were when it was found.
pub struct Client {
    pub kind: &'static Kind,
    pub directory: PathBuf,
    pub file: PathBuf,
    /// An error says why the file cannot be read.
    pub settings: Result<Value, String>,
    /// Its entries for this server or the Python one, each with its key.
    pub entries: Vec<(Vec<String>, Entry)>,
}

/// `own_path` is this server whatever its file is called.
pub fn installed(places: &Places, own_path: &str) -> Vec<Client> {
    let find = |kind: &'static Kind| {
        let directory = (kind.directory)(places);
        let file = (kind.file)(places, &directory);
        (directory.is_dir() || file.exists() || on_path(kind.program?).next().is_some()).then_some(())?;
        // A comment is no reason to leave a file alone, even if its client has trouble with it.
        let syntax = if kind.syntax == Syntax::Json { Syntax::JsonWithComments } else { kind.syntax };
        let settings = files::read_whole(&file, |contents| syntax.read(contents.unwrap_or_default()));
        let settings = settings.map(|(settings, _)| settings);
        let entries = settings.as_ref().map(|settings| kind.entries_in(settings, own_path)).unwrap_or_default();
        Some(Client { kind, directory, file, settings, entries })
    };
    CLIENTS.iter().filter_map(find).collect()
}

/// The sentence for when no client is installed.
pub fn none_found() -> String {
    format!("{} were not found", CLIENTS.map(|kind| kind.name).join(", "))
}

impl Kind {
    fn entries_in(&self, settings: &Value, own_path: &str) -> Vec<(Vec<String>, Entry)> {
        let children = |key: &[String]| value_at(settings, key).and_then(Value::as_object).into_iter().flatten();
        let mut tables = vec![key_of(&[self.table])];
        // `claude mcp add` registers for one project by default, and that entry outranks the one for all.
        if self.part == Part::ClaudeCode {
            tables.extend(children(&key_of(&["projects"])).map(|(path, _)| key_of(&["projects", path, self.table])));
        }
        let entries = tables.iter().flat_map(|table| children(table).map(move |(name, entry)| (table, name, entry)));
        entries
            .filter_map(|(table, name, entry)| Some((below(table, name), Entry::recognise(entry, own_path)?)))
            .collect()
    }
}

impl Client {
    /// A value in its settings, or null.
    pub fn get(&self, key: &[String]) -> &Value {
        self.settings.as_ref().ok().and_then(|settings| value_at(settings, key)).unwrap_or(&Value::Null)
    }

    pub fn entries_for_every_project(&self) -> impl Iterator<Item = &(Vec<String>, Entry)> {
        self.entries.iter().filter(|(key, _)| is_for_every_project(key))
    }
}

/// An entry's name, and its project if it has one.
pub fn describe(key: &[String]) -> String {
    match key {
        [_, project, _, name] => format!("\"{name}\" for {project}"),
        _ => format!("\"{}\"", key.last().map_or("", String::as_str)),
    }
}

pub fn is_for_every_project(key: &[String]) -> bool {
    key.len() == 2
}
