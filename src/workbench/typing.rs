//! Typing text and pressing keys in a pane.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::echo::Expected;
use super::prompt::Input;
use super::terminal::{Facts, HAD_KEYS, MARK, Terminal};
use super::{key_names, markers, random_id};
use crate::error::{Error, Result};

pub const TEXT_CHARACTERS: usize = 100_000;
const MOST_KEYS: usize = 256;
const KEY_CHARACTERS: usize = 4096;
/// The gap between text and keys. Full-screen programs take a key that comes in one burst with text for part of a paste.
const PAUSE_AFTER_TEXT: Duration = Duration::from_millis(100);
/// Stands in the audit log for what may be a password.
pub const MASK: &str = "[REDACTED:unechoed]";
/// How many times, `PAUSE_AFTER_TEXT` apart, the screen is searched for text that a program may draw itself.
const LOOKS_FOR_ECHO: usize = 3;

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
#[derive(Clone, Serialize)]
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

    /// The same with no characters: only keys such as Enter and C-c are left.
    pub fn masked(&self) -> Self {
        let is_character = |key: &str| key == "Space" || key.chars().count() == 1;
        let mut keys =
            Vec::from_iter(self.keys.iter().map(|key| if is_character(key) { MASK } else { key }.to_owned()));
        keys.dedup_by(|one, other| one == MASK && other == MASK);
        Self { text: if self.text.is_empty() { "" } else { MASK }.into(), keys, paste: self.paste }
    }

    /// Sends it, and gives what the audit log may hold of it: all if the terminal showed it, or else `masked`.
    /// Before that, `record_start` is given what may be logged by then, and can refuse.
    pub async fn send_audited(&self, terminal: &Terminal, record_start: impl Fn(&Self) -> Result<()>) -> Result<Self> {
        let facts = terminal.facts().await?;
        let (input, echo) = (Input::of(terminal, &facts).await?, self.expected_echo().text);
        // A second line may be read by what the first starts, and a synchronized pane's keys by another pane.
        let is_command = input.is_at_prompt(&facts) && !echo.trim_end().contains(['\n', '\r']);
        let is_shown = (input.echoes() || is_command) && !facts.synchronized;
        let loggable = if is_shown { self.clone() } else { self.masked() };
        record_start(&loggable)?;

        // A REPL turns echo off as a password prompt does, and then draws the text itself.
        let squeezed = |text: &str| String::from_iter(text.split_whitespace());
        let echo = squeezed(&echo);
        let count = async || Some(squeezed(&terminal.screen().await.ok()?.0.concat()).matches(&echo).count());
        let may_be_drawn = !is_shown && input.is_raw() && !facts.synchronized && !echo.is_empty();
        let count_before = if may_be_drawn { count().await } else { None };
        self.send(terminal).await?;
        for _ in 0..count_before.map_or(0, |_| LOOKS_FOR_ECHO) {
            tokio::time::sleep(PAUSE_AFTER_TEXT).await;
            if count().await > count_before {
                return Ok(self.clone());
            }
        }
        Ok(loggable)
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
        if !facts.is_running_a_command() {
            // The last command's mark says nothing about what these keys start.
            commands.extend([terminal.unset(MARK), terminal.set(HAD_KEYS, "1")]);
        }
        if self.paste && !self.text.is_empty() {
            let buffer = markers::buffer(&random_id());
            commands.push(words!["set-buffer", "-b", buffer, "--", self.text]);
            commands.push(terminal.command("paste-buffer", &["-dp", "-b", &buffer]));
        } else if !self.text.is_empty() {
            commands.push(terminal.command("send-keys", &["-l", "--", &self.text]));
        }
        let is_in_two_parts = !self.text.is_empty() && !self.keys.is_empty();
        if is_in_two_parts {
            terminal.host.run(std::mem::take(&mut commands)).await?;
            tokio::time::sleep(PAUSE_AFTER_TEXT).await;
        }
        if !self.keys.is_empty() {
            commands.push([terminal.command("send-keys", &["--"]), self.keys.clone()].concat());
        }
        terminal.host.run(commands).await.map(drop).map_err(|it| if is_in_two_parts { it.after_acting() } else { it })
    }
}
