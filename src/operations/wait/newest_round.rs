//! Where a wait starts in a watcher's output. A line of an earlier round says nothing of the present.

use tokio::time::Instant;

use super::follower::{Subject, read_commands};
use super::lines::Patterns;
use crate::analysis::commands::Transcript;
use crate::error::Result;
use crate::gate::Changes;
use crate::model::Marks;
use crate::operations::commands::rounds::{NOTICE_TIME, Round};
use crate::text::Snapshot;

pub struct NewestRound<'a, S> {
    pub pane: &'a S,
    pub marks: Option<&'a Marks>,
    pub patterns: &'a Patterns,
}

impl<S: Subject> NewestRound<'_, S> {
    /// The line at which the newest round begins in `reading`, if a watcher runs, and whether it began during this call.
    ///
    /// The caller may just have edited a file. So if a line of that round matches, the watcher first gets time to notice.
    pub async fn once_noticed(
        &self,
        reading: &mut (Snapshot, Transcript),
        changes: &mut Changes,
        deadline: Instant,
    ) -> Result<(Option<usize>, bool)> {
        let facts = self.pane.facts().await?;
        let round_in = |(snapshot, transcript): &(Snapshot, Transcript)| {
            let is_plain =
                !snapshot.frame.alternate_screen && facts.foreground.as_ref().is_none_or(|job| job.agent.is_none());
            Round::of(&facts, snapshot, transcript.commands.first(), None).filter(|round| round.watches && is_plain)
        };
        let Some(first) = round_in(reading) else { return Ok((None, false)) };
        let snapshot = &reading.0;
        let matches = |line: usize| self.patterns.outcome_at(snapshot, line, snapshot.line(line)).is_some();
        if !(first.first_line..snapshot.len()).any(matches) {
            return Ok((Some(first.first_line), false));
        }
        let (noticed_at, mut newest) =
            (deadline.min(Instant::now() + NOTICE_TIME + self.pane.output_delay().await?), first.first_line);
        while Instant::now() < noticed_at {
            changes.next(noticed_at).await;
            *reading = read_commands(self.pane, self.marks).await?;
            match round_in(reading) {
                Some(round) if (round.row, &round.evidence) == (first.row, &first.evidence) => {
                    newest = round.first_line
                }
                other => return Ok((other.map(|round| round.first_line), true)),
            }
        }
        Ok((Some(newest), false))
    }
}
