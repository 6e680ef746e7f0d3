//! What registering the server with one client takes.

use serde_json::Value;

use super::clients::{Client, describe, is_for_every_project};
use super::edit::Edit;
use super::flags::Launch;
use super::settings::{below, key_of};
use super::task::{Part, Task};
use super::{PROGRAM, readers};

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

impl Client {
    /// The name that our entry for every project has, or will have.
    pub fn server_name(&self) -> Result<&str, String> {
        self.settings.as_ref()?;
        let is_free = |name: &&str| self.get(&key_of(&[self.kind.table, name])).is_null();
        let present = self.entries_for_every_project().next().map(|(key, _)| &*key[1]);
        present.or(NAMES.into_iter().find(is_free)).ok_or_else(|| "other servers have both of our names".into())
    }

    pub fn registration(&self, launch: &Launch) -> Task {
        let mut description = Vec::new();
        let edits = self.server_name().map(|name| {
            let mut edits = self.update_entries(launch, &mut description);
            let (format, key) = (self.kind.syntax.format(), key_of(&[self.kind.table, name]));
            if self.entries_for_every_project().next().is_none() {
                let arguments = launch.arguments(Vec::new(), true, true);
                description.push(format!("add the server \"{name}\": {}", launch.line(&arguments)));
                edits.push(Edit::Set { format, key: key.clone(), value: (self.kind.entry)(launch.path, &arguments) });
            }
            let is_forwarded = |name: &&str| {
                self.get(&below(&key, "env_vars")).as_array().is_some_and(|all| all.contains(&(*name).into()))
            };
            if self.kind.part == Part::Codex && !FORWARDED_VARIABLES.iter().all(is_forwarded) {
                description.push(format!("pass on {}", FORWARDED_VARIABLES.join(", ")));
                edits.push(Edit::Include {
                    format,
                    key: below(&key, "env_vars"),
                    items: FORWARDED_VARIABLES.map(Value::from).into(),
                });
            }
            if let Some(edit) = readers::ask_first(self, name) {
                description.push("ask before each of its tools, unless you allow the readers".into());
                edits.push(edit);
            }
            edits
        });
        Task { part: self.kind.part, owner: self.kind.name, file: self.file.clone(), description, edits }
    }

    /// Points each entry at this program. Its name and other keys stay, and so the person's rules for it hold.
    fn update_entries(&self, launch: &Launch, description: &mut Vec<String>) -> Vec<Edit> {
        let mut edits = Vec::new();
        for (key, entry) in &self.entries {
            let is_python = entry.is_python_server();
            let arguments = launch.arguments(entry.flags(), is_python, is_for_every_project(key));
            let (old, new) = (shell_words::join(&entry.words), launch.line(&arguments));
            if old == new {
                continue;
            }
            let whose = if is_python { "the Python server's" } else { "the" };
            description.extend([format!("replace {whose} entry {}: {old}", describe(key)), format!("with: {new}")]);
            let wanted = (self.kind.entry)(launch.path, &arguments);
            let names = if entry.words[1..] == arguments { &["command"][..] } else { &["command", "args"] };
            let values = names.iter().filter_map(|name| Some((below(key, name), Value::clone(wanted.get(name)?))));
            edits.extend(values.map(|(key, value)| Edit::Set { format: self.kind.syntax.format(), key, value }));
        }
        edits
    }
}
