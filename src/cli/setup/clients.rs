//! The MCP clients: where each keeps its servers, and what registering with it takes.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::edit::Edit;
use super::entry::Entry;
use super::places::{Places, on_path};
use super::settings::{Format, Settings};
use super::task::{Part, Task};
use super::{PROGRAM, files};

/// The names for a new entry. The second is for when another server has the first.
const NAMES: [&str; 2] = ["iterm2", PROGRAM];

/// The variables that Codex must pass on, since it strips the environment. Those that name a pane are left out:
/// one Codex daemon serves every session, and has the first one's.
const FORWARDED_VARIABLES: [&str; 7] = [
    "TMUX",
    "TMUX_TMPDIR",
    "IT2_SUITE",
    "IT2_APP_PATH",
    "SSH_AUTH_SOCK",
    "XDG_CONFIG_HOME",
    "DBUS_SESSION_BUS_ADDRESS",
];

/// A client that is installed.
pub struct Client {
    pub part: Part,
    pub name: &'static str,
    /// The file that lists its servers.
    pub file: PathBuf,
    directory: PathBuf,
}

/// How clients are to start the server.
pub struct Launch<'a> {
    pub path: &'a str,
    /// If there are none, an entry keeps those that it has.
    pub flags: &'a [String],
    /// The flags of a new entry.
    pub first_flags: &'a [String],
}

/// The flags that the person has given this server in any client. A new entry must not be a way around them.
pub fn flags_in_use(places: &Places, own_path: &str) -> Vec<String> {
    let entries = installed(places).into_iter().flat_map(|client| client.entries(own_path).unwrap_or_default());
    let ours = entries.filter(|(key, entry)| is_for_every_project(key) && !entry.is_python_server());
    ours.map(|(_, entry)| entry.flags().to_vec()).find(|flags| !flags.is_empty()).unwrap_or_default()
}

/// The clients whose program is on `PATH`, or whose settings exist.
pub fn installed(places: &Places) -> Vec<Client> {
    let home = &places.home;
    let client = |part, name, directory: PathBuf, file| Client { part, name, file: directory.join(file), directory };
    let claude = match places.named_by("CLAUDE_CONFIG_DIR") {
        Some(directory) => client(Part::ClaudeCode, "Claude Code", directory, ".claude.json"),
        None => Client {
            file: home.join(".claude.json"),
            ..client(Part::ClaudeCode, "Claude Code", home.join(".claude"), "")
        },
    };
    let (on_mac, elsewhere) = (home.join("Library/Application Support/Claude"), places.config().join("Claude"));
    let desktop = if cfg!(target_os = "macos") || on_mac.is_dir() { on_mac } else { elsewhere };
    let codex = places.named_by("CODEX_HOME").unwrap_or_else(|| home.join(".codex"));
    let gemini = places.named_by("GEMINI_CLI_HOME").unwrap_or_else(|| home.clone()).join(".gemini");

    let has = |program| !on_path(program).is_empty();
    let has_desktop = [Path::new("/"), home].iter().any(|root| root.join("Applications/Claude.app").exists());
    let clients = [
        (claude, has("claude")),
        (client(Part::ClaudeDesktop, "Claude Desktop", desktop, "claude_desktop_config.json"), has_desktop),
        (client(Part::Codex, "Codex", codex, "config.toml"), has("codex")),
        (client(Part::Gemini, "Gemini CLI", gemini, "settings.json"), has("gemini")),
    ];
    let present = clients.into_iter().filter(|(client, has)| *has || client.directory.is_dir() || client.file.exists());
    present.map(|(client, _)| client).collect()
}

impl Client {
    /// Registers the server, and then allows `readers` if this client would ask about each.
    pub fn tasks(&self, launch: &Launch, readers: &[&str]) -> Vec<Task> {
        let (mut description, mut allowance) = (Vec::new(), None);
        let edits = self.settings().and_then(|settings| {
            let entries = self.entries_in(&settings, launch.path);
            let mut edits = Vec::new();
            let name = match entries.iter().find(|(key, _)| is_for_every_project(key)) {
                Some((key, _)) => &key[1],
                None => {
                    let is_free = |name: &&str| settings.get(&key_of(&[self.table(), name])).is_none();
                    let name = NAMES.into_iter().find(is_free).ok_or("other servers have both of our names")?;
                    edits.push(self.add(name, launch));
                    description.push(format!("add the server \"{name}\": {}", launch.line(launch.first_flags)));
                    name
                }
            };
            for (key, entry) in &entries {
                self.update(key, entry, launch, &mut edits, &mut description);
            }
            allowance = self.allow(name, readers);
            Ok(edits)
        });
        let registration = Task { part: self.part, owner: self.name, file: self.file.clone(), description, edits };
        // Without our entry, the allowance could come to apply to another server of that name.
        let allowance = allowance.filter(|_| registration.is_needed().is_ok());
        [registration].into_iter().chain(allowance).collect()
    }

    /// Its entries for this server or the Python one, each with its key.
    pub fn entries(&self, own_path: &str) -> Result<Vec<(Vec<String>, Entry)>, String> {
        Ok(self.entries_in(&self.settings()?, own_path))
    }

    fn entries_in(&self, settings: &Settings, own_path: &str) -> Vec<(Vec<String>, Entry)> {
        let children = |key: &[String]| settings.get(key).and_then(Value::as_object).into_iter().flatten();
        let mut tables = vec![key_of(&[self.table()])];
        // `claude mcp add` registers for one project by default, and that entry outranks the one for all.
        if self.part == Part::ClaudeCode {
            tables.extend(children(&key_of(&["projects"])).map(|(path, _)| key_of(&["projects", path, self.table()])));
        }
        let entries = tables.iter().flat_map(|table| children(table).map(move |(name, entry)| (table, name, entry)));
        entries
            .filter_map(|(table, name, entry)| Some((below(table, name), Entry::recognise(entry, own_path)?)))
            .collect()
    }

    fn add(&self, name: &str, launch: &Launch) -> Edit {
        let mut value = json!({"command": launch.path, "args": launch.first_flags});
        if self.part == Part::Codex {
            value["env_vars"] = json!(FORWARDED_VARIABLES);
        }
        Edit::Set { format: self.format(), key: key_of(&[self.table(), name]), value }
    }

    /// Points an entry at this program. Its name and other keys stay, and so the person's rules for it hold.
    fn update(&self, key: &[String], entry: &Entry, launch: &Launch, edits: &mut Vec<Edit>, said: &mut Vec<String>) {
        let format = self.format();
        let flags = if launch.flags.is_empty() { entry.flags() } else { launch.flags };
        edits.push(Edit::Set { format, key: below(key, "command"), value: launch.path.into() });
        if entry.words[1..] != *flags {
            edits.push(Edit::Set { format, key: below(key, "args"), value: flags.into() });
        }
        let (old, new) = (shell_words::join(&entry.words), launch.line(flags));
        if old != new {
            let whose = if entry.is_python_server() { "the Python server's" } else { "the" };
            said.extend([format!("replace {whose} entry {}: {old}", describe(key)), format!("with: {new}")]);
        }
        if self.part == Part::Codex {
            let items = FORWARDED_VARIABLES.map(String::from).into();
            edits.push(Edit::Include { format, key: below(key, "env_vars"), items });
            said.push(format!("pass on {}", FORWARDED_VARIABLES.join(", ")));
        }
    }

    fn allow(&self, server: &str, readers: &[&str]) -> Option<Task> {
        let (file, edit) = match self.part {
            Part::ClaudeCode => {
                let server = server.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
                let items = readers.iter().map(|tool| format!("mcp__{server}__{tool}")).collect();
                let key = key_of(&["permissions", "allow"]);
                ("settings.json".into(), Edit::Include { format: Format::Json, key, items })
            }
            Part::Gemini => {
                // The lowest priority lets any rule of the person's own win.
                let (server, tools) = (toml_edit::Value::from(server), toml_edit::Array::from_iter(readers.to_vec()));
                let lines =
                    format!("[[rule]]\nmcpName = {server}\ntoolName = {tools}\ndecision = \"allow\"\npriority = 0\n");
                (format!("policies/{PROGRAM}.toml"), Edit::Block { lines })
            }
            _ => return None,
        };
        Some(Task {
            part: Part::Readers,
            owner: self.name,
            file: self.directory.join(file),
            description: vec![format!("allow the {} tools that only read: {}", readers.len(), readers.join(", "))],
            edits: Ok(vec![edit]),
        })
    }

    fn settings(&self) -> Result<Settings, String> {
        Settings::parse(self.format(), &files::read(&self.file)?.unwrap_or_default())
    }

    fn format(&self) -> Format {
        if self.part == Part::Codex { Format::Toml } else { Format::Json }
    }

    /// The key under which it lists its servers.
    fn table(&self) -> &'static str {
        if self.part == Part::Codex { "mcp_servers" } else { "mcpServers" }
    }
}

impl Launch<'_> {
    fn line(&self, flags: &[String]) -> String {
        shell_words::join([self.path].into_iter().chain(flags.iter().map(String::as_str)))
    }
}

/// An entry's name, and its project if it has one.
pub fn describe(key: &[String]) -> String {
    match key {
        [_, project, _, name] => format!("\"{name}\" for {project}"),
        _ => format!("\"{}\"", key.last().map_or("", String::as_str)),
    }
}

fn is_for_every_project(key: &[String]) -> bool {
    key.len() == 2
}

fn key_of(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| (*name).into()).collect()
}

fn below(key: &[String], name: &str) -> Vec<String> {
    [key, &[name.into()]].concat()
}
