//! Decides from one look at a pane whether it is idle, running, failed or waiting for the person.
//!
//! What programs draw is data: the TOML files in `builtin/`, and the person's own (`rules`, `rule_set`).
//! A rule looks at one part of a `screen` (`view`). `agent` names a coding agent and weighs its signs, `ordinary`
//! judges every other pane, and `question` reads what is being asked.

mod agent;
mod menu;
mod ordinary;
mod program;
mod question;
mod rule_set;
mod rules;
mod screen;
#[cfg(test)]
mod tests;
mod view;

use std::time::Duration;

use program::Program;
pub use rule_set::StateRules;
pub use rules::{Agent, Rule};
use screen::Screen;

use crate::model::Job;

/// What is known about a pane at one moment.
#[derive(Default)]
pub struct Observation<'a> {
    /// The screen's joined lines, top first, with no blank padding at the bottom, already redacted.
    pub lines: &'a [&'a str],
    /// An index into `lines`; it may be past the end.
    pub cursor_line: usize,
    pub alternate_screen: bool,
    pub title: &'a str,
    /// The terminal's name for the foreground process, which may lag behind the screen.
    pub job: Option<&'a str>,
    /// What the process table says, where it is in reach.
    pub foreground: Option<&'a Job>,
    /// Our own `watch` is on the screen.
    pub shows_watch: bool,
    /// The pane's program has ended.
    pub is_dead: bool,
    /// How long the pane is known to have shown the same thing. `None` if it may have changed just now.
    pub still_for: Option<Duration>,
    /// `None` before any command, or where commands cannot be told apart.
    pub last_command: Option<LastCommand<'a>>,
    /// What `set_status` wrote: "working", "waiting", "done" or "failed".
    pub agent_status: Option<&'a str>,
}

#[derive(Clone, Copy, Debug)]
pub enum LastCommand<'a> {
    Running,
    Exited(i32),
    /// It exited with the status 1 by which a program such as `grep` answers no.
    AnsweredNo,
    /// Its job was stopped, as by Ctrl-Z.
    Stopped,
    /// It is over, and its status is unknown.
    Ended,
    /// This signal ended it.
    Killed(i32),
    /// It is over, its status is unknown, and this line of its output or of the next prompt says that it failed.
    SaidToFail(&'a str),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Idle,
    Running,
    NeedsInput,
    Failed,
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Verdict {
    pub state: State,
    /// The line or fact behind the state. Never empty, and at most 200 characters.
    pub evidence: String,
    /// The line that a rule found, which `evidence` quotes.
    pub line: Option<String>,
    /// The coding agent in the pane, by its processes or else by its looks.
    pub agent: Option<String>,
    /// What is being asked, if the state is `NeedsInput`.
    pub question: Option<Question>,
    pub reasons: Reasons,
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
pub struct Question {
    /// As it is shown
    pub text: String,
    /// The answers that it offers
    pub options: Vec<String>,
}

/// How a verdict was reached, for `explain`.
#[derive(Clone, Debug, Default)]
pub struct Reasons {
    /// The id of the rule that decided. Those that start with `pane.` are code, and in no file.
    pub rule: String,
    /// What gave the agent away, such as "its processes".
    pub agent_known_by: Option<&'static str>,
    /// The rules that were found to hold, whether or not they decided.
    pub signs: Vec<Sign>,
}

/// A rule that holds.
#[derive(Clone, Debug)]
pub struct Sign {
    pub rule: String,
    pub state: State,
    pub evidence: String,
    /// The rule comes from the person's own file.
    pub is_own: bool,
}

/// Judges a pane.
pub fn classify(rulebook: &StateRules, seen: &Observation) -> Verdict {
    if seen.is_dead {
        return ordinary::dead_pane(seen.last_command);
    }
    if seen.shows_watch {
        return Verdict::new("pane.watch", State::Unknown, "it shows other panes, with watch");
    }
    let screen = Screen::new(seen);
    agent::judge(rulebook, &screen).unwrap_or_else(|| ordinary::judge(rulebook, &screen))
}

/// Whether the foreground program is one that a person works in, such as an editor, so that it has no health.
pub fn is_interactive(seen: &Observation) -> bool {
    matches!(Program::in_foreground(seen), Some(Program::Editor | Program::Pager | Program::Interactive))
}

const LONGEST_EVIDENCE: usize = 200;

impl Verdict {
    /// For a pane that could not be looked at.
    pub fn unread(why: impl AsRef<str>) -> Self {
        Self::new("pane.unread", State::Unknown, why)
    }

    pub fn new(rule: &str, state: State, evidence: impl AsRef<str>) -> Self {
        let evidence = shortened(evidence.as_ref(), LONGEST_EVIDENCE);
        Verdict {
            state,
            evidence,
            line: None,
            agent: None,
            question: None,
            reasons: Reasons { rule: rule.into(), ..Reasons::default() },
        }
    }
}

/// Cuts the middle out of a text of more than `limit` characters: its start says what it is, and its end what it asks.
fn shortened(text: &str, limit: usize) -> String {
    let length = text.chars().count();
    if length <= limit {
        return text.into();
    }
    let head = limit / 2;
    text.chars().take(head).chain(['…']).chain(text.chars().skip(length - (limit - head - 1))).collect()
}
