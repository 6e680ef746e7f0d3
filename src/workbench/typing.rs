//! Typing text and pressing keys in a pane.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::echo::Expected;
use super::terminal::{Facts, MARK, Terminal};
use super::{key_names, markers, random_id};
use crate::error::{Error, Result};

pub const TEXT_CHARACTERS: usize = 100_000;
const MOST_KEYS: usize = 256;
const KEY_CHARACTERS: usize = 4096;
/// The gap between text and keys. Full-screen programs take a key that comes in one burst with text for part of a paste.
const PAUSE_AFTER_TEXT: Duration = Duration::from_millis(100);

// What a caller asks to have typed.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Keystrokes {
    /// Typed literally, first
    #[schemars(length(max = TEXT_CHARACTERS))]
    pub text: String,
    /// Pressed next, such as Enter, C-c, Escape, Up or M-x
    #[schemars(length(max = MOST_KEYS), inner(length(max = KEY_CHARACTERS)))]
    pub keys: Vec<String>,
    /// Press Enter last
    pub enter: bool,
    /// Send text as a bracketed paste
    pub paste: bool,
}

/// Keystrokes that have been checked, with the keys as tmux names them.
#[derive(Serialize)]
pub struct Typing {
    text: String,
    keys: Vec<String>,
    paste: bool,
}

impl Typing {
    pub fn new(Keystrokes { text, mut keys, enter, paste }: Keystrokes) -> Result<Self> {
        for (index, key) in keys.iter_mut().enumerate() {
            let refused = |problem| Error::argument("keys", format!("at index {index} {problem}"));
            *key = key_names::for_tmux(key).map_err(refused)?;
        }
        keys.extend(enter.then(|| "Enter".into()));
        if paste && text.contains("\x1b[201~") {
            return Err(Error::argument("text", "holds the sequence that ends a paste. Remove it, or do not paste."));
        }
        Ok(Self { text, keys, paste })
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty() && self.keys.is_empty()
    }

    /// What a terminal would show of it.
    pub fn expected_echo(&self) -> Expected {
        let (mut expected, mut has_edited) = (Expected { text: self.text.clone(), edits_line: false }, false);
        for key in &self.keys {
            match key.as_str() {
                "Enter" | "C-m" | "C-j" => {
                    expected.text.push('\n');
                    expected.edits_line |= has_edited;
                }
                "Space" => expected.text.push(' '),
                character if character.chars().count() == 1 => expected.text.push_str(character),
                _ => has_edited = true,
            }
        }
        expected
    }

    pub async fn send(&self, terminal: &Terminal) -> Result<()> {
        let _typing = terminal.host.typing.lock().await;
        let facts = terminal.facts().await?;
        if facts.dead {
            return Err(terminal.has_ended());
        }
        let is_reached = |other: &Facts| other.window == facts.window && other.synchronized;
        if facts.synchronized && Facts::all(&terminal.host).await?.iter().any(|other| other.hidden && is_reached(other))
        {
            let why = "The person has reserved this window, and its input is synchronized. Turn that off with arrange.";
            return Err(Error::Refused(why.into()));
        }
        // In copy mode, keys would go to tmux.
        let mut commands = vec![terminal.command("copy-mode", &["-q"])];
        // The last command's mark says nothing about what these keys start.
        commands.extend((!facts.is_running_a_command()).then(|| terminal.unset(MARK)));
        if self.paste && !self.text.is_empty() {
            let buffer = markers::buffer(&random_id());
            commands.push(words!["set-buffer", "-b", buffer, "--", self.text]);
            commands.push(terminal.command("paste-buffer", &["-dp", "-b", &buffer]));
        } else if !self.text.is_empty() {
            commands.push(terminal.command("send-keys", &["-l", "--", &self.text]));
        }
        if !self.text.is_empty() && !self.keys.is_empty() {
            terminal.host.run(std::mem::take(&mut commands)).await?;
            tokio::time::sleep(PAUSE_AFTER_TEXT).await;
        }
        if !self.keys.is_empty() {
            commands.push([terminal.command("send-keys", &["--"]), self.keys.clone()].concat());
        }
        terminal.host.run(commands).await.map(drop)
    }
}
