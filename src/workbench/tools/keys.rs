//! Typing text and pressing keys.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};

use super::{Bench, OK, PANE, SESSION_ID, TEXT_CHARACTERS, on, texts};
use crate::error::{Error, Result};
use crate::toolbox::Tool;
use crate::toolbox::args::Args;
use crate::toolbox::args::Call;
use crate::toolbox::schema::Type::{Boolean, List, Text};
use crate::toolbox::schema::{Field, optional};
use crate::workbench::terminal::{Facts, MARK, Terminal};
use crate::workbench::{key_names, markers, random_id, runs};

const MOST_KEYS: usize = 256;
/// Full-screen programs take a key that comes in one burst with text for part of a paste.
const PAUSE_AFTER_TEXT: Duration = Duration::from_millis(100);

pub const TEXT: Field = optional("text", Text, "Typed literally, first");
pub const KEYS: Field = optional("keys", List(&Text), "Pressed next, such as Enter, C-c, Escape, Up or M-x");
pub const ENTER: Field = optional("enter", Boolean, "Press Enter last");
pub const PASTE: Field = optional("paste", Boolean, "Send text as a bracketed paste");
const FIELDS: (&[Field], &[Field]) = (&[TEXT, KEYS, ENTER, PASTE, SESSION_ID], &[OK, PANE]);

pub fn tool(bench: &Arc<Bench>) -> Tool {
    let description = "Type text or press keys in one of your terminals. Use it to answer a prompt, drive a REPL or \
                       interrupt with C-c. For a shell command, run_in_terminal also gives the result.";
    Tool::untyped("send_keys", super::RUNS, description, FIELDS, on(bench, send_keys))
}

#[derive(Serialize)]
pub struct Typing {
    text: String,
    keys: Vec<String>,
    paste: bool,
}

impl Typing {
    pub fn from(args: &Args) -> Result<Self> {
        let mut keys = texts(args, "keys", MOST_KEYS)?;
        for (index, key) in keys.iter_mut().enumerate() {
            let refused = |problem| Error::argument("keys", format!("at index {index} {problem}"));
            *key = key_names::for_tmux(key).map_err(refused)?;
        }
        keys.extend(args.flag("enter")?.then(|| "Enter".into()));
        let text = args.optional_text("text", TEXT_CHARACTERS)?.unwrap_or_default();
        let paste = args.flag("paste")?;
        if paste && text.contains("\x1b[201~") {
            return Err(Error::argument("text", "holds the sequence that ends a paste. Remove it, or do not paste."));
        }
        Ok(Self { text, keys, paste })
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty() && self.keys.is_empty()
    }

    pub async fn send(&self, terminal: &Terminal) -> Result<()> {
        let _typing = terminal.host.typing.lock().await;
        let facts = terminal.facts().await?;
        if facts.dead {
            return Err(runs::ended(terminal));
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

async fn send_keys(bench: Arc<Bench>, call: Call) -> Result<Value> {
    let typing = Typing::from(&call.args)?;
    if typing.is_empty() {
        return Err(Error::argument("text", "is required, unless keys or enter is given."));
    }
    call.audit("typed", json!(typing));
    let terminal = bench.terminal(&call).await?;
    typing.send(&terminal).await?;
    Ok(json!({"ok": true, "session_id": terminal.id()}))
}
