//! Deciding that a command has ended, from a transcript of the pane. It does no I/O.

use xxhash_rust::xxh3::xxh3_64;

use crate::analysis::commands::{Boundaries, Located, Transcript};
use crate::model::CommandState;
use crate::operations::commands::transcript::Origin;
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
    pub fn of(command: &Located) -> Option<Self> {
        let CommandState::Finished(exit_status) = command.state else { return None };
        let Located { text, signal, failure, boundaries, .. } = command.clone();
        Some(Self { command: text, exit_status, signal, failure, boundaries: Some(boundaries) })
    }
}

pub struct CommandEnd {
    /// The mark of the newest command that had ended when the wait began.
    last_old_mark: Option<String>,
    /// The mark of the command that was running then.
    awaited_mark: Option<String>,
    /// The fingerprint of the newest command that had ended then.
    last_old_command: Option<u64>,
    /// A command has been seen running with no mark, so the next prompt is its end.
    awaits_prompt: bool,
}

impl CommandEnd {
    pub fn new(snapshot: &Snapshot, transcript: &Transcript) -> Self {
        let mut marked = transcript.commands.iter().filter(|command| !command.id.is_empty());
        let running = transcript.commands.first().filter(|newest| !has_ended(newest));
        Self {
            last_old_mark: marked.find(|command| has_ended(command)).map(|command| command.id.clone()),
            awaited_mark: running.map(|command| command.id.clone()),
            last_old_command: transcript.commands.iter().find(|it| has_ended(it)).map(|it| fingerprint(it, snapshot)),
            awaits_prompt: running.is_some_and(is_running_unmarked),
        }
    }

    /// The command that was running when the wait began if it has ended, or else the newest that has ended after the
    /// origin. `was_redrawn` says that lines were passed twice, so that the origin may seem to lie further up.
    pub fn find(
        &mut self,
        snapshot: &Snapshot,
        transcript: &Transcript,
        origin: Origin,
        was_redrawn: bool,
    ) -> Option<Ended> {
        let marked = transcript.commands.iter().filter(|command| !command.id.is_empty());
        let new_marks = marked.take_while(|it| Some(&it.id) != self.last_old_mark.as_ref()).filter(|it| has_ended(it));
        let awaited = new_marks.clone().filter(|command| Some(&command.id) == self.awaited_mark.as_ref());
        let below_origin = transcript.commands.iter().filter(|command| {
            origin.precedes_end_of(command, snapshot)
                && !(was_redrawn && Some(fingerprint(command, snapshot)) == self.last_old_command)
        });
        if let Some(command) = awaited.chain(new_marks).chain(below_origin).next() {
            return Ended::of(command);
        }
        let newest = transcript.commands.first();
        if self.awaits_prompt && transcript.at_prompt {
            let unnamed = Ended { boundaries: Some(Boundaries::Inferred), ..Ended::default() };
            return Some(newest.and_then(Ended::of).unwrap_or(unnamed));
        }
        self.awaits_prompt |= newest.is_some_and(is_running_unmarked);
        None
    }
}

fn has_ended(command: &Located) -> bool {
    matches!(command.state, CommandState::Finished(_))
}

/// Its prompt was inferred, or its mark has left the history.
fn is_running_unmarked(command: &Located) -> bool {
    command.id.is_empty()
        && (command.state == CommandState::Running || command.boundaries == Boundaries::Marks && !has_ended(command))
}

fn fingerprint(command: &Located, snapshot: &Snapshot) -> u64 {
    xxh3_64(format!("{}\n{:?}\n{}", command.id, command.text, snapshot.slice(command.output.clone())).as_bytes())
}
