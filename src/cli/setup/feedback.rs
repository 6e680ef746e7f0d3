//! The hooks by which an agent runs `feedback`, and whether they will run.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::clients::Client;
use super::edit::Edit;
use super::flags::{Flag, Launch};
use super::places::Places;
use super::settings::{Format, Syntax, key_of};
use super::task::{Part, Task};
use super::{PROGRAM, files};
use crate::system::files::on_path;

/// How each hook's command ends. An agent takes some exit statuses for a refusal, and must go on if we fail or are gone.
const ENDING: &str = " feedback 2>/dev/null || true";

/// A client that runs hooks: the file in its directory, and its names for a conversation's start and a turn's two ends.
const AGENTS: [(Part, &str, [&str; 3]); 3] = [
    (Part::ClaudeCode, "settings.json", ["SessionStart", "UserPromptSubmit", "Stop"]),
    (Part::Codex, "hooks.json", ["SessionStart", "UserPromptSubmit", "Stop"]),
    (Part::Gemini, "settings.json", ["SessionStart", "BeforeAgent", "AfterAgent"]),
];

/// One client's hooks, as they are now.
pub struct Hooks<'a> {
    client: &'a Client,
    file: PathBuf,
    events: [&'static str; 3],
    settings: Value,
}

impl<'a> Hooks<'a> {
    pub fn of(client: &'a Client) -> Option<Self> {
        let (_, name, events) = AGENTS.into_iter().find(|(part, ..)| *part == client.kind.part)?;
        let file = client.directory.join(name);
        let settings = Syntax::Jsonc.read(&files::read(&file).ok().flatten().unwrap_or_default()).unwrap_or_default();
        Some(Self { client, file, events, settings })
    }

    /// Our groups among an event's, each with its command.
    fn ours(&self, event: &str) -> impl Iterator<Item = (&Value, &str)> {
        let groups = self.settings["hooks"][event].as_array().into_iter().flatten();
        let alone = groups.filter(|group| group["hooks"].get(1).is_none());
        alone
            .filter_map(|group| Some((group, group["hooks"][0]["command"].as_str().filter(|it| it.ends_with(ENDING))?)))
    }

    pub fn are_present(&self) -> bool {
        self.events.iter().any(|event| self.ours(event).next().is_some())
    }

    /// Hooks that look at the same terminals as the client's server, under its guards. They always redact.
    pub fn task(&self, launch: &Launch) -> Task {
        let entry = self.client.entries_for_every_project().next().map(|(_, entry)| entry);
        let is_new = entry.is_none_or(|entry| entry.is_python_server());
        let flags = Flag::split(&launch.arguments(entry.map(|entry| entry.flags()).unwrap_or_default(), is_new, true));
        let command = launch.line(&Flag::with_redaction(flags)) + ENDING;
        let mut edits = Vec::new();
        for event in self.events {
            let (format, key) = (Format::Json, key_of(&["hooks", event]));
            let stale = self.ours(event).filter(|(_, old)| *old != command);
            edits.extend(stale.map(|(group, _)| Edit::Exclude { format, key: key.clone(), item: group.clone() }));
            if self.ours(event).all(|(_, old)| old != command) {
                let items = vec![json!({"hooks": [{"type": "command", "command": command}]})];
                edits.push(Edit::Include { format, key, items });
            }
        }
        let mut description = vec![format!("on {}, run: {command}", self.events.join(", "))];
        description
            .extend((self.client.kind.part == Part::Codex).then(|| "Codex will ask you to trust these hooks".into()));
        // Hooks that are there have been agreed to, and only follow the server's path and flags.
        let part = if self.are_present() { self.client.kind.part } else { Part::Feedback };
        Task { part, owner: self.client.kind.name, file: self.file.clone(), description, edits: Ok(edits) }
    }

    /// A sentence for `doctor`: `Ok` if the hooks will run, else what is wrong.
    pub fn finding(&self, places: &Places) -> Result<String, String> {
        let (name, file) = (self.client.kind.name, places.show(&self.file));
        let remedy = format!("Run `{PROGRAM} setup --with feedback`.");
        for event in self.events {
            let Some((_, command)) = self.ours(event).next() else {
                return Err(format!("{name}: no feedback, as {file} has no {event} hook of ours. {remedy}"));
            };
            let words = shell_words::split(command.trim_end_matches(ENDING)).unwrap_or_default();
            if words.first().is_none_or(|program| on_path(program).next().is_none()) {
                return Err(format!("{name}: the {event} hook in {file} runs a program that is missing. {remedy}"));
            }
            crate::cli::check_flags(&words[1..])
                .map_err(|cause| format!("{name}: the {event} hook in {file} has flags that are refused: {cause}"))?;
        }
        let is_off = |key: &[&str]| *self.client.get(&key_of(key)) == false;
        let switch = match self.client.kind.part {
            Part::ClaudeCode if self.settings["disableAllHooks"] == true => "disableAllHooks",
            Part::Gemini if is_off(&["hooksConfig", "enabled"]) => "hooksConfig.enabled",
            Part::Codex if is_off(&["features", "hooks"]) => "features.hooks",
            Part::Codex if self.client.get(&key_of(&["hooks", "state"])).is_null() => {
                return Err(format!(
                    "{name}: the feedback hooks in {file} run once you trust them. Open /hooks in Codex."
                ));
            }
            _ => return Ok(format!("{name}: feedback hooks are in {file}")),
        };
        Err(format!("{name}: the feedback hooks in {file} are switched off by `{switch}`"))
    }
}
