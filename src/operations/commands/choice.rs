//! Finding the command that `back`, `failed` and `command` mean, among a pane's marks and in its text.

use super::transcript::{how_to_get_marks, read_back};
use crate::analysis::commands::{Boundaries, Located, Transcript, may_have_stopped, opener_among};
use crate::error::{Error, Result};
use crate::gate::Handle;
use crate::model::{Command, CommandState, Marks, Pane};
use crate::text::cursor::Source;
use crate::text::{Purpose, Snapshot, Span, budget};

pub const MOST_COMMANDS: usize = 1000;
/// The length at which a command is cut when an error names it.
const NAMED_COMMAND_BYTES: usize = 100;
/// The most commands that an error names.
const MOST_NAMED: usize = 5;

pub const COVERED: &str = "A full-screen program is showing. Until it exits, the terminal hides the commands and \
                           output on the screen behind it.";
const NOTHING_MARKED: &str = "No command with an exit status is marked in this pane's history.";
const SILENT_FAILURES: &str =
    "Without shell marks, a failure shows only by a tool's verdict or a status in the prompt.";

/// The command that is `back` before the newest, among those that count.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub back: usize,
    /// Only failures count.
    pub failed: bool,
    /// Only commands that contain this text count.
    pub containing: Option<&'a str>,
}

pub struct Chosen {
    pub snapshot: Snapshot,
    pub command: Located,
    /// The commands after it, newest first.
    pub later: Vec<Located>,
}

pub enum Found {
    Command(Box<Chosen>),
    /// The pane's commands cannot be told apart, for this reason.
    Nothing(String),
}

pub async fn find(pane: &Handle<'_>, wanted: Wanted<'_>) -> Result<Found> {
    let (marks, facts) = (pane.marks(wanted.back + 1).await?, pane.info_with_job().await?);
    match marks {
        Some(marks) if !may_have_stopped(&marks, Some(&facts)) => among_marks(pane, &facts, marks, wanted).await,
        marks => in_text(pane, &facts, marks, wanted).await,
    }
}

/// Looks among the commands that have no marks: all of the pane's, or those since the newest of `marks`.
async fn in_text(pane: &Handle<'_>, facts: &Pane, marks: Option<Marks>, wanted: Wanted<'_>) -> Result<Found> {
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
        transcript.commands.truncate(index + 1);
        return oldest_of(transcript.commands, snapshot);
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
    Err(if counted.is_empty() && wanted.is_narrowed() {
        wanted.none_among(&seen, if wanted.failed { transcript.of_this_shell() } else { &transcript.commands })
    } else {
        wanted.out_of_range("shows", counted.len())
    })
}

/// Looks among the marked commands. `marks` are the newest few, and more are fetched as needed.
async fn among_marks(pane: &Handle<'_>, facts: &Pane, mut marks: Marks, wanted: Wanted<'_>) -> Result<Found> {
    let mut count = wanted.back + 1;
    loop {
        let (known, opener) = (marks.commands.len(), opener_among(&marks, Some(facts)).filter(|_| wanted.failed));
        let commands = described(pane, facts, &marks, opener.unwrap_or(known), wanted).await?;
        let counted = Vec::from_iter((0..commands.len()).filter(|index| wanted.counts(&commands[*index])));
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
            without_a_mark(pane, facts, marks, wanted).await
        } else if counted.is_empty() && wanted.is_narrowed() {
            let seen = match opener {
                Some(opener) => format!("{opener} {}", since(marks.commands[opener].text.as_deref())),
                None => format!("{known} that this pane has marked"),
            };
            Err(wanted.none_among(&seen, &commands))
        } else {
            Err(wanted.out_of_range("has marked", counted.len()))
        };
    }
}

/// The newest `among` marked commands, in enough detail to tell which of them count. The pane's text is read only for
/// a mark that lacks what is asked about: its command line, or its status, as after Ctrl-C at an iTerm2 prompt.
async fn described(
    pane: &Handle<'_>,
    facts: &Pane,
    marks: &Marks,
    among: usize,
    wanted: Wanted<'_>,
) -> Result<Vec<Located>> {
    let mut commands = Vec::from_iter(marks.commands[..among].iter().map(Located::unplaced));
    let sure = (0..among).filter(|index| wanted.counts(&commands[*index])).nth(wanted.back);
    let lacks_something = |command: &Located| {
        wanted.failed && command.state == CommandState::Finished(None) || wanted.is_narrowed() && command.text.is_none()
    };
    let oldest = commands[..sure.map_or(among, |sure| sure + 1)].iter().rposition(lacks_something);
    if let Some(oldest) = oldest.filter(|_| !marks.commands[0].hides_earlier_commands) {
        let marks_to_read = Marks { commands: marks.commands[..=oldest].to_vec(), ..marks.clone() };
        let (_, transcript) = read_marked(pane, facts, &marks_to_read).await?;
        let placed = transcript.commands.into_iter().filter(|command| !is_inferred(command));
        commands.iter_mut().zip(placed).for_each(|(command, placed)| *command = placed);
    }
    Ok(commands)
}

/// The mark of a long command leaves the history with its first line, and its status goes with it. Its verdict stays.
async fn without_a_mark(pane: &Handle<'_>, facts: &Pane, mut marks: Marks, wanted: Wanted<'_>) -> Result<Found> {
    marks.commands.truncate(1);
    if !marks.commands.is_empty()
        && let Found::Command(found) = read_oldest(pane, facts, marks).await?
        && wanted.counts(&found.command)
    {
        return Ok(Found::Command(found));
    }
    Ok(Found::Nothing(NOTHING_MARKED.into()))
}

/// Reads back to the start of the oldest of some marked commands.
async fn read_oldest(pane: &Handle<'_>, facts: &Pane, mut marks: Marks) -> Result<Found> {
    // Its echo is covered too, so looking for it could only find an earlier run.
    let is_covering = marks.commands.len() > 1 && marks.commands[0].hides_earlier_commands;
    let covering = is_covering.then(|| Located::unplaced(&marks.commands.remove(0)));
    let (snapshot, transcript) = read_marked(pane, facts, &marks).await?;
    oldest_of(covering.into_iter().chain(transcript.commands).collect(), snapshot)
}

/// Chooses the last of some commands, which are newest first.
fn oldest_of(mut commands: Vec<Located>, snapshot: Snapshot) -> Result<Found> {
    let command = commands.pop().ok_or(Error::Internal("NoCommand"))?;
    Ok(Found::Command(Box::new(Chosen { snapshot, command, later: commands })))
}

async fn read_marked(pane: &Handle<'_>, facts: &Pane, marks: &Marks) -> Result<(Snapshot, Transcript)> {
    let holds_oldest = |_: &Snapshot, transcript: &Transcript| transcript.commands.last().is_some_and(is_whole);
    read_back(&ReadFor(pane, purpose(marks)), Some(marks), facts, holds_oldest).await
}

impl Wanted<'_> {
    /// The indices of the inferred commands that count. Failures count only in the shell that is now in use.
    fn inferred(self, transcript: &Transcript) -> Vec<usize> {
        let commands = if self.failed { transcript.of_this_shell() } else { &transcript.commands };
        let counts = |index: &usize| is_inferred(&commands[*index]) && self.counts(&commands[*index]);
        (0..commands.len()).filter(counts).collect()
    }

    fn is_narrowed(self) -> bool {
        self.failed || self.containing.is_some()
    }

    fn counts(self, command: &Located) -> bool {
        (!self.failed || command.has_failed()) && self.fits_text_of(command)
    }

    fn fits_text_of(self, command: &Located) -> bool {
        self.containing.is_none_or(|part| command.text.as_ref().is_some_and(|text| text.contains(part)))
    }

    /// Words for what counts, around the noun `command` or `commands`.
    fn kind(self, noun: &str) -> String {
        let containing = self.containing.map(|part| format!(" containing {}", quoted(Some(part))));
        format!("{}{noun}{}", if self.failed { "failed " } else { "" }, containing.unwrap_or_default())
    }

    /// The refusal when none of `commands` counts. It names those that the caller may want instead.
    fn none_among(self, seen: &str, commands: &[Located]) -> Error {
        let is_unknown = |command: &Located| has_no_status(command) && self.fits_text_of(command);
        let mut text = format!("No {} among the {seen}.", self.kind("command"));
        if self.failed && commands.iter().any(is_unknown) {
            let unknown = commands.iter().enumerate().filter(|(_, command)| is_unknown(command));
            let names = unknown.map(|(back, command)| format!("{} (back={back})", quoted(command.text.as_deref())));
            text += &format!(" The exit status is unknown for {}.", listed(names));
            text.extend(commands.iter().any(is_inferred).then_some([" ", SILENT_FAILURES]).into_iter().flatten());
        } else if self.containing.is_some() && !commands.is_empty() {
            text +=
                &format!(" The newest are {}.", listed(commands.iter().map(|command| quoted(command.text.as_deref()))));
        }
        let argument = if self.failed { "failed" } else { "command" };
        Error::Refused(format!("{text} Call again without `{argument}`."))
    }

    fn out_of_range(self, verb: &str, count: usize) -> Error {
        let kind = self.kind("commands");
        Error::argument("back", format!("= {} is out of range: this pane {verb} {count} {kind}.", self.back))
    }
}

fn is_inferred(command: &Located) -> bool {
    command.boundaries == Boundaries::Inferred
}

fn is_whole(command: &Located) -> bool {
    !command.start_is_missing
}

fn has_no_status(command: &Located) -> bool {
    matches!(command.state, CommandState::Finished(None) | CommandState::Unknown) && !command.is_stopped
}

/// The first few names, and the number of the others.
fn listed(mut names: impl Iterator<Item = String>) -> String {
    let first = Vec::from_iter(names.by_ref().take(MOST_NAMED)).join(", ");
    match names.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}

fn quoted(command: Option<&str>) -> String {
    command.map_or("a command".into(), |text| format!("`{}`", budget::cut(text, NAMED_COMMAND_BYTES)))
}

/// Words for the commands of a shell that `opener` started.
fn since(opener: Option<&str>) -> String {
    format!("seen since {} opened another shell", quoted(opener))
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
