//! Deciding that a command has ended, from shell marks or from the prompts in the text. It does no I/O.

use xxhash_rust::xxh3::xxh3_64;

use crate::analysis::commands::{Boundaries, Located, Transcript};
use crate::model::{Command, CommandState, Marks};
use crate::operations::transcript::Origin;
use crate::text::Snapshot;

/// What is known about a command that has ended.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ended {
    pub command: Option<String>,
    pub exit_status: Option<i32>,
    pub signal: Option<i32>,
    pub failure: Option<String>,
    pub boundaries: Option<Boundaries>,
}

impl Ended {
    pub fn of_mark(command: &Command) -> Option<Self> {
        let CommandState::Finished(exit_status) = command.state else { return None };
        let text = command.text.clone().filter(|_| !command.text_is_doubtful);
        Some(Self { command: text, signal: command.signal, ..Self::with_status(exit_status) })
    }

    pub fn of(command: &Located) -> Option<Self> {
        let CommandState::Finished(exit_status) = command.state else { return None };
        let Located { text, signal, failure, boundaries, .. } = command.clone();
        Some(Self { command: text, exit_status, signal, failure, boundaries: Some(boundaries) })
    }

    pub fn with_status(exit_status: Option<i32>) -> Self {
        Self { exit_status, boundaries: Some(Boundaries::Marks), ..Self::default() }
    }
}

pub struct CommandEnd {
    /// The newest mark that had ended when the wait began.
    last_old_mark: Option<String>,
    /// The mark that was running then.
    awaited_mark: Option<String>,
    /// The fingerprint of the newest command that had ended then.
    last_old_command: Option<u64>,
    /// A command with no mark has been seen running, so the next prompt is its end.
    awaits_prompt: bool,
}

impl CommandEnd {
    pub fn new(snapshot: &Snapshot, transcript: &Transcript, marks: Option<&Marks>) -> Self {
        let marked = marks.map_or(&[][..], |marks| &marks.commands);
        let has_ended = |state: CommandState| matches!(state, CommandState::Finished(_));
        let running = transcript.commands.first().filter(|newest| newest.state == CommandState::Running);
        Self {
            last_old_mark: marked.iter().find(|mark| has_ended(mark.state)).map(|mark| mark.id.clone()),
            awaited_mark: marked.first().filter(|mark| !has_ended(mark.state)).map(|mark| mark.id.clone()),
            last_old_command: transcript
                .commands
                .iter()
                .find(|it| has_ended(it.state))
                .map(|it| fingerprint(it, snapshot)),
            awaits_prompt: running.is_some_and(|running| running.boundaries == Boundaries::Inferred),
        }
    }

    /// The command that was running when the wait began if it has ended, or else the newest that has since.
    pub fn in_marks<'m>(&self, marks: &'m Marks) -> Option<&'m Command> {
        let new = || marks.commands.iter().take_while(|mark| Some(&mark.id) != self.last_old_mark.as_ref());
        let awaited = new().filter(|mark| Some(&mark.id) == self.awaited_mark.as_ref());
        awaited.chain(new()).find(|mark| matches!(mark.state, CommandState::Finished(_)))
    }

    /// The newest command that ends after the origin. `was_redrawn` says that lines were passed twice, so that the
    /// origin may seem to lie further up than it does.
    pub fn in_text(
        &mut self,
        snapshot: &Snapshot,
        transcript: &Transcript,
        origin: Origin,
        was_redrawn: bool,
    ) -> Option<Ended> {
        let is_new = |command: &&Located| {
            origin.precedes_end_of(command, snapshot)
                && !(was_redrawn && Some(fingerprint(command, snapshot)) == self.last_old_command)
        };
        if let Some(command) = transcript.commands.iter().find(is_new) {
            return Ended::of(command);
        }
        let newest = transcript.commands.first();
        if self.awaits_prompt && transcript.at_prompt {
            let unnamed = Ended { boundaries: Some(Boundaries::Inferred), ..Ended::default() };
            return Some(newest.and_then(Ended::of).unwrap_or(unnamed));
        }
        self.awaits_prompt |=
            newest.is_some_and(|it| it.state == CommandState::Running && it.boundaries == Boundaries::Inferred);
        None
    }
}

fn fingerprint(command: &Located, snapshot: &Snapshot) -> u64 {
    xxh3_64(format!("{}\n{:?}\n{}", command.id, command.text, snapshot.slice(command.output.clone())).as_bytes())
}
