//! `feedback`: the hook by which an agent is told what runs in its project, and of the errors that its turn has caused.
//!
//! Claude Code, Codex and Gemini CLI give it the same JSON on stdin, and read the same on stdout. It says nothing
//! when it fails, so that the agent goes on. `message` words what it says, and `seen` remembers between runs.

mod message;
mod seen;

use std::io::Read;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::timeout;

pub use self::seen::forget_all;
use self::seen::{Fingerprints, Seen};
use super::output;
use crate::analysis::rounds::Health;
use crate::error::{Error, Result};
use crate::operations::{ProjectPane, ProjectRequest};
use crate::system::checkout;
use crate::tools::Toolbox;

/// How long the end of a turn waits for a round. Every agent allows a hook a minute.
const LONGEST_ROUND: Duration = Duration::from_secs(20);
/// How much longer than that the terminals may take.
const TERMINAL_PATIENCE: Duration = Duration::from_secs(5);
/// The input holds the person's prompt or the agent's reply, which we do not use.
const MOST_INPUT_BYTES: u64 = 64 << 20;

#[derive(Deserialize)]
struct Input {
    hook_event_name: Event,
    session_id: String,
    cwd: Option<PathBuf>,
    /// The turn goes on only because a hook has held it.
    #[serde(default)]
    stop_hook_active: bool,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
enum Event {
    SessionStart,
    #[serde(rename = "UserPromptSubmit", alias = "BeforeAgent")]
    TurnStart,
    #[serde(rename = "Stop", alias = "AfterAgent")]
    TurnEnd,
}

pub async fn run(toolbox: &Toolbox) -> std::result::Result<(), String> {
    let mut text = Vec::new();
    std::io::stdin().take(MOST_INPUT_BYTES).read_to_end(&mut text).map_err(|error| error.to_string())?;
    let input: Input = serde_json::from_slice(&text)
        .map_err(|error| format!("An agent runs this as a hook, with its event as JSON on stdin: {error}"))?;
    if let Some(answer) = answer(toolbox, input).await.map_err(|error| toolbox.failure(error).message)? {
        output::line(answer);
    }
    Ok(())
}

async fn answer(toolbox: &Toolbox, input: Input) -> Result<Option<Value>> {
    let (event, seen) = (input.hook_event_name, Seen::of(&input.session_id));
    let before = match event {
        Event::TurnEnd if input.stop_hook_active => return Ok(None),
        Event::TurnEnd => match seen.take() {
            Some(before) => before,
            // Without the turn's start, nothing can be told to be new.
            None => return Ok(None),
        },
        Event::TurnStart => seen.take().unwrap_or_default(),
        Event::SessionStart => Fingerprints::default(),
    };
    let directory = input.cwd.map_or_else(std::env::current_dir, Ok).map_err(|it| Error::Refused(it.to_string()))?;
    let root = checkout::root_of(&directory);
    let may_have_news =
        event == Event::TurnEnd && !before.is_empty() || toolbox.observer.gate().may_run_in(&root).await;
    let patience = if event == Event::TurnEnd { LONGEST_ROUND } else { Duration::ZERO };
    let mut panes = if may_have_news { look(toolbox, root, patience).await? } else { Vec::new() };
    // A server that has crashed to its prompt no longer keeps running.
    panes.retain(|pane| pane.keeps_running || event == Event::TurnEnd && before.has(seen.of_pane(pane)));
    let redact = |text| toolbox.observer.gate().redact_text(text);

    if event == Event::SessionStart {
        seen::forget_old();
        let context =
            |text| json!({"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": text}});
        return Ok(message::briefing(&panes).map(redact).map(context));
    }
    let mut now = seen.of_all(&panes);
    // A round that is under way has yet to repeat the errors that it had before.
    if panes.iter().any(|pane| pane.health == Health::Busy) {
        now.extend(&before);
    }
    seen.store(&now).map_err(|error| Error::Refused(format!("What the agent has seen cannot be stored: {error}")))?;
    let news = Vec::from_iter(panes.iter().map(|pane| (pane, seen.new_in(pane, &before))));
    let report = message::report(&news).filter(|_| event == Event::TurnEnd);
    Ok(report.map(redact).map(|reason| json!({"decision": "block", "reason": reason})))
}

async fn look(toolbox: &Toolbox, root: PathBuf, patience: Duration) -> Result<Vec<ProjectPane>> {
    let request = ProjectRequest {
        directory: Some(root.to_string_lossy().into()),
        timeout_s: Some(patience.as_secs_f64()),
        waits_only_for_watchers: true,
        ..ProjectRequest::default()
    };
    let checked = timeout(patience + TERMINAL_PATIENCE, toolbox.observer.clone().check_project(request)).await;
    let panes = checked.unwrap_or(Err(Error::timed_out("the terminal"))).map(|project| project.sessions);
    let ids = Value::from_iter(panes.iter().flatten().map(|pane| pane.session_id.as_str()));
    toolbox.record("feedback", ("panes", ids), panes.as_ref().map_or_else(Error::kind, |_| "ok")).and(panes)
}
