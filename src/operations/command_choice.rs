//! Finding the command that `back` and `failed` mean, among a pane's marks and in its text.

use super::transcript::{how_to_get_marks, read_back};
use crate::analysis::commands::{Boundaries, Located, Transcript, ended_in_failure, may_have_stopped, opener_among};
use crate::error::{Error, Result};
use crate::gate::Handle;
use crate::model::{Command, CommandState, Marks, Pane};
use crate::text::cursor::Source;
use crate::text::{Purpose, Snapshot, Span, budget};

pub const MOST_COMMANDS: usize = 1000;
/// The length at which a command is cut when an error names it.
const NAMED_COMMAND_BYTES: usize = 100;

pub const COVERED: &str = "A full-screen program is showing. Until it exits, the terminal hides the commands and \
                           output on the screen behind it.";
const NOTHING_MARKED: &str = "No command with an exit status is marked in this pane's history.";
const SILENT_FAILURES: &str =
    "Without shell marks, a failure shows only by a tool's verdict or a status in the prompt.";

/// The command that is `back` before the newest, counting all or only those that failed.
#[derive(Clone, Copy)]
pub struct Wanted {
    pub back: usize,
    pub failed: bool,
}

pub enum Found {
    Command(Box<(Snapshot, Located)>),
    /// The pane's commands cannot be told apart, for this reason.
    Nothing(String),
}

pub async fn find(pane: &Handle<'_>, wanted: Wanted) -> Result<Found> {
    let (marks, facts) = (pane.marks(wanted.back + 1).await?, pane.info_with_job().await?);
    match marks {
        Some(marks) if !may_have_stopped(&marks, Some(&facts)) => among_marks(pane, &facts, marks, wanted).await,
        marks => in_text(pane, &facts, marks, wanted).await,
    }
}

/// Looks among the commands that have no marks: all of the pane's, or those since the newest of `marks`.
async fn in_text(pane: &Handle<'_>, facts: &Pane, marks: Option<Marks>, wanted: Wanted) -> Result<Found> {
    let is_enough = |_: &Snapshot, transcript: &Transcript| {
        let has_reached_marks = transcript.commands.iter().find(|command| !is_inferred(command)).is_some_and(is_whole);
        let has_reached_opener = transcript.opener.is_some_and(|opener| is_whole(&transcript.commands[opener]));
        // The oldest prompt in sight may be cut off from its header, so one more command is read.
        let is_settled = |index: usize| transcript.commands.get(index + 1).is_some_and(is_whole);
        let is_found = wanted.inferred(transcript).get(wanted.back).copied().is_some_and(is_settled);
        is_found || has_reached_marks || wanted.failed && has_reached_opener
    };
    let (snapshot, mut transcript) = read_back(pane, marks.as_ref(), facts, is_enough).await?;
    let counted = wanted.inferred(&transcript);
    if let Some(index) = counted.get(wanted.back) {
        return Ok(Found::Command(Box::new((snapshot, transcript.commands.swap_remove(*index)))));
    }
    // A failure from before `ssh` would pass for one on the other host.
    let opener = transcript.opener.map(|opener| &transcript.commands[opener]).filter(|_| wanted.failed);
    let seen = match (opener, marks) {
        (Some(opener), _) => format!("{} {}", transcript.of_this_shell().len(), since(opener.text.as_deref())),
        (None, Some(marks)) => {
            let wanted = Wanted { back: wanted.back - counted.len(), ..wanted };
            return among_marks(pane, facts, marks, wanted).await;
        }
        (None, None) if transcript.commands.is_empty() => return Ok(Found::Nothing(how_to_get_marks(pane))),
        (None, None) => format!("{} that this pane shows", transcript.commands.len()),
    };
    Err(if counted.is_empty() {
        Error::Refused(format!("No failed command among the {seen}. {SILENT_FAILURES} Call again without `failed`."))
    } else {
        wanted.out_of_range("shows", counted.len())
    })
}

/// Looks among the marked commands. `marks` are the newest few, and more are fetched as needed.
async fn among_marks(pane: &Handle<'_>, facts: &Pane, mut marks: Marks, wanted: Wanted) -> Result<Found> {
    let mut count = wanted.back + 1;
    loop {
        let (known, opener) = (marks.commands.len(), opener_among(&marks, Some(facts)).filter(|_| wanted.failed));
        let counted = match wanted.failed {
            true => failures(pane, facts, &marks, opener.unwrap_or(known), wanted.back + 1).await?,
            false => Vec::from_iter(0..known),
        };
        if let Some(index) = counted.get(wanted.back) {
            marks.commands.truncate(index + 1);
            return read_oldest(pane, facts, marks).await;
        }
        if opener.is_none() && known >= count && count < MOST_COMMANDS {
            count = (count * 8).min(MOST_COMMANDS);
            marks = pane.marks(count).await?.unwrap_or_default();
            continue;
        }
        let newest = marks.commands.first();
        return if newest.is_some_and(|newest| newest.hides_earlier_commands) {
            Err(Error::unavailable("That command", format!("{COVERED} Call again then")))
        } else if wanted.back == 0 && newest.is_none_or(|newest| newest.id.is_empty()) {
            without_a_mark(pane, facts, marks).await
        } else if counted.is_empty() {
            let seen = match opener {
                Some(opener) => format!("{opener} {}", since(marks.commands[opener].text.as_deref())),
                None => format!("{known} that this pane has marked"),
            };
            Err(Error::Refused(format!("No failed command among the {seen}. Call again without `failed`.")))
        } else {
            Err(wanted.out_of_range("has marked", counted.len()))
        };
    }
}

/// The indices of up to `count` failures among the newest `among` marked commands. One that has lost its status, as to
/// Ctrl-C at an iTerm2 prompt, is judged by its output.
async fn failures(pane: &Handle<'_>, facts: &Pane, marks: &Marks, among: usize, count: usize) -> Result<Vec<usize>> {
    let has_failed = |index: &usize| ended_in_failure(marks.commands[*index].state, marks.commands[*index].signal);
    let known = Vec::from_iter((0..among).filter(has_failed).take(count));
    let newer = &marks.commands[..known.get(count - 1).copied().unwrap_or(among)];
    let oldest_unknown = newer.iter().rposition(|command| command.state == CommandState::Finished(None));
    let Some(oldest) = oldest_unknown.filter(|_| !marks.commands[0].hides_earlier_commands) else { return Ok(known) };
    let marks_to_read = Marks { commands: marks.commands[..=oldest].to_vec(), ..marks.clone() };
    let (_, transcript) = read_marked(pane, facts, &marks_to_read).await?;
    let marked = Vec::from_iter(transcript.commands.iter().filter(|command| !is_inferred(command)));
    let counts = |index: &usize| has_failed(index) || marked.get(*index).is_some_and(|command| command.has_failed());
    Ok((0..among).filter(counts).take(count).collect())
}

/// The mark of a long command leaves the history with its first line, and its status goes with it. Its verdict stays.
async fn without_a_mark(pane: &Handle<'_>, facts: &Pane, mut marks: Marks) -> Result<Found> {
    marks.commands.truncate(1);
    if !marks.commands.is_empty()
        && let Found::Command(found) = read_oldest(pane, facts, marks).await?
        && found.1.has_failed()
    {
        return Ok(Found::Command(found));
    }
    Ok(Found::Nothing(NOTHING_MARKED.into()))
}

/// Reads back to the start of the oldest of some marked commands.
async fn read_oldest(pane: &Handle<'_>, facts: &Pane, mut marks: Marks) -> Result<Found> {
    // Its echo is covered too, so looking for it could only find an earlier run.
    if marks.commands.len() > 1 && marks.commands[0].hides_earlier_commands {
        marks.commands.remove(0);
    }
    let (snapshot, mut transcript) = read_marked(pane, facts, &marks).await?;
    let command = transcript.commands.pop().ok_or(Error::Internal("NoCommand"))?;
    Ok(Found::Command(Box::new((snapshot, command))))
}

async fn read_marked(pane: &Handle<'_>, facts: &Pane, marks: &Marks) -> Result<(Snapshot, Transcript)> {
    let holds_oldest = |_: &Snapshot, transcript: &Transcript| transcript.commands.last().is_some_and(is_whole);
    read_back(&ReadFor(pane, purpose(marks)), Some(marks), facts, holds_oldest).await
}

impl Wanted {
    /// The indices of the inferred commands that count. Failures count only in the shell that is now in use.
    fn inferred(self, transcript: &Transcript) -> Vec<usize> {
        let commands = if self.failed { transcript.of_this_shell() } else { &transcript.commands };
        let counts = |index: &usize| is_inferred(&commands[*index]) && (!self.failed || commands[*index].has_failed());
        (0..commands.len()).filter(counts).collect()
    }

    fn out_of_range(self, verb: &str, count: usize) -> Error {
        let kind = if self.failed { "failed commands" } else { "commands" };
        Error::argument("back", format!("= {} is out of range: this pane {verb} {count} {kind}.", self.back))
    }
}

fn is_inferred(command: &Located) -> bool {
    command.boundaries == Boundaries::Inferred
}

fn is_whole(command: &Located) -> bool {
    !command.start_is_missing
}

/// Words for the commands of a shell that `opener` started.
fn since(opener: Option<&str>) -> String {
    let name = |text| format!("`{}`", budget::cut(text, NAMED_COMMAND_BYTES));
    format!("seen since {} opened another shell", opener.map_or("a command".into(), name))
}

/// A pane that is read for one purpose.
struct ReadFor<'a>(&'a Handle<'a>, Purpose);

impl Source for ReadFor<'_> {
    fn read(&self, span: Span) -> impl Future<Output = Result<Snapshot>> + Send {
        self.0.snapshot(span, self.1)
    }
}

/// An earlier command than the running one is on the main screen, which a full-screen program may be covering.
fn purpose(marks: &Marks) -> Purpose {
    match &marks.commands[..] {
        [Command { state: CommandState::Running, noted_at_width: Some(width), .. }, _, ..] => {
            Purpose::MainScreen { width: *width }
        }
        _ => Purpose::Tracking,
    }
}
