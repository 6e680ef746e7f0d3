//! What a pane is doing, judged from its facts and the end of its text.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use tokio::time::Instant;
use xxhash_rust::xxh3::Xxh3;

use super::Observer;
use crate::analysis::commands::{Located, Transcript, answers_no};
use crate::analysis::state::{self, LastCommand, Observation, Verdict};
use crate::error::{Error, Result};
use crate::gate::{Handle, Listed, Sight};
use crate::locked;
use crate::model::{CommandState, Pane};
use crate::system::rule_file;
use crate::text::{Snapshot, budget};

/// Rows of history that are read with a screen, so that the last command's prompt or verdict is usually among them.
const GLANCE_ROWS: u64 = 40;
/// The running command, and the last that ended.
const GLANCE_COMMANDS: usize = 2;
const LAST_LINE_BYTES: usize = 200;
/// Two equal looks that are further apart than this do not show that a screen stood still between them.
const LONGEST_GAP: Duration = Duration::from_secs(8);

const NO_PROCESSES: &str =
    "This pane's processes are out of reach, as over ssh. The terminal's own name for its job is all that is known.";

/// A listed pane, and what one look at it showed.
pub struct Observed<'a> {
    pub listed: Listed<'a>,
    pub sight: Result<Sight>,
    pub assessment: Assessment,
}

pub struct Assessment {
    pub verdict: Verdict,
    /// The foreground command line.
    pub command: Option<String>,
    /// The command that runs, or else the last that did.
    pub newest_command: Option<Located>,
    pub last_line: Option<String>,
    pub last_exit_status: Option<i32>,
    pub note: Option<&'static str>,
}

impl Observer {
    /// Looks at listed panes with one request to each terminal, and leaves out those that have gone since.
    pub async fn observe<'a>(&self, panes: Vec<Listed<'a>>) -> Vec<Observed<'a>> {
        let sights = self.sights(&Vec::from_iter(panes.iter().map(|listed| &listed.handle))).await;
        let present = panes.into_iter().zip(sights).filter(|(_, sight)| !is_gone(sight));
        let assess = |(listed, sight): (Listed<'a>, Result<Sight>)| {
            let assessment = self.assess(&listed.pane, sight.as_ref());
            Observed { listed, sight, assessment }
        };
        present.map(assess).collect()
    }

    pub async fn sight(&self, pane: &Handle<'_>) -> Result<Sight> {
        self.sights(&[pane]).await.pop().unwrap_or(Err(Error::Internal("Glance")))
    }

    pub(super) async fn sights(&self, panes: &[&Handle<'_>]) -> Vec<Result<Sight>> {
        self.gate().glance(panes, GLANCE_ROWS, GLANCE_COMMANDS).await
    }

    /// A pane that could not be read is `unknown`, with the error as its evidence.
    pub fn assess(&self, pane: &Pane, sight: std::result::Result<&Sight, &Error>) -> Assessment {
        let unread = |verdict| Assessment {
            verdict,
            command: pane.foreground.as_ref().and_then(|job| job.command.clone()),
            newest_command: None,
            last_line: None,
            last_exit_status: None,
            note: (pane.foreground.is_none() && pane.job.is_some() && !pane.is_dead).then_some(NO_PROCESSES),
        };
        let Sight { snapshot, marks } = match sight {
            Ok(sight) => sight,
            Err(error) => return unread(Verdict::unread(error.to_string())),
        };
        let rules = rule_file::rules();
        let commands = Transcript::read(&rules, snapshot, marks.as_ref(), Some(pane)).commands;
        let screen = snapshot.screen();
        let lines = Vec::from_iter(screen.iter());
        let verdict = state::classify(
            &rules.states,
            &Observation {
                lines: &lines,
                cursor_line: snapshot.cursor_line() - snapshot.screen_line(),
                alternate_screen: snapshot.frame.alternate_screen,
                title: &pane.name,
                job: pane.job.as_deref(),
                foreground: pane.foreground.as_ref(),
                is_dead: pane.is_dead || snapshot.frame.is_dead,
                still_for: self.shared.stillness.note(&pane.id, fingerprint(snapshot)).max(pane.silent_for),
                last_command: commands.first().and_then(last_command),
                agent_status: pane.agent_status.as_deref(),
            },
        );
        // Behind a full-screen program there may be a later command than those that can be seen.
        let is_covered = marks.iter().flat_map(|marks| &marks.commands).any(|command| command.hides_earlier_commands);
        let last_ended = commands.iter().find(|command| command.state != CommandState::Running && !is_covered);
        let assessment = unread(verdict);
        let running = commands.first().filter(|newest| newest.state == CommandState::Running);
        Assessment {
            command: assessment.command.or_else(|| running.filter(|_| pane.foreground.is_none())?.text.clone()),
            last_line: lines.last().map(|line| budget::cut(line, LAST_LINE_BYTES).into()),
            last_exit_status: last_ended
                .filter(|command| !command.is_stopped)
                .and_then(|command| command.state.exit_status()),
            newest_command: commands.into_iter().next(),
            ..assessment
        }
    }
}

pub(super) fn is_gone(sight: &Result<Sight>) -> bool {
    sight.as_ref().is_err_and(Error::is_missing_pane)
}

fn last_command(command: &Located) -> Option<LastCommand<'_>> {
    Some(match (command.state, command.signal, &command.failure) {
        (CommandState::Running, ..) => LastCommand::Running,
        _ if command.is_stopped => LastCommand::Stopped,
        (CommandState::Finished(Some(status)), ..) if answers_no(command.text.as_deref(), status) => {
            LastCommand::AnsweredNo
        }
        (CommandState::Finished(Some(status)), ..) => LastCommand::Exited(status),
        (_, Some(signal), _) => LastCommand::Killed(signal),
        (_, _, Some(failure)) => LastCommand::SaidToFail(failure),
        (CommandState::Finished(None), ..) => LastCommand::Ended,
        (CommandState::Unknown, ..) => return None,
    })
}

/// A hash of a screen, and of how far it has scrolled.
pub(super) fn fingerprint(snapshot: &Snapshot) -> u64 {
    let mut hash = Xxh3::new();
    let dropped = snapshot.frame.history.counters.map_or(0, |counters| counters.dropped);
    hash.update(&(snapshot.frame.screen_top + u64::from(dropped)).to_le_bytes());
    hash.update(
        snapshot.slice(snapshot.offset_of(snapshot.screen_line())..snapshot.offset_of(snapshot.len())).as_bytes(),
    );
    hash.digest()
}

/// How long each pane has been seen to show the same screen, for terminals that cannot say when a pane last printed.
#[derive(Default)]
pub struct Stillness(Mutex<HashMap<String, Still>>);

struct Still {
    fingerprint: u64,
    first_seen: Instant,
    last_seen: Instant,
}

impl Stillness {
    /// Records a look, and gives the time for which it has been the same.
    fn note(&self, pane: &str, fingerprint: u64) -> Option<Duration> {
        let (mut panes, now) = (locked(&self.0), Instant::now());
        let is_recent = |still: &Still| now - still.last_seen <= LONGEST_GAP;
        if let Some(still) = panes.get_mut(pane).filter(|still| still.fingerprint == fingerprint && is_recent(still)) {
            still.last_seen = now;
            return Some(now - still.first_seen);
        }
        if panes.len() == panes.capacity() {
            panes.retain(|_, still| is_recent(still));
        }
        panes.insert(pane.into(), Still { fingerprint, first_seen: now, last_seen: now });
        None
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_screen_is_still_only_while_it_is_looked_at_often_enough() {
        let (stillness, second) = (Stillness::default(), Duration::from_secs(1));
        assert_eq!(stillness.note("%1", 7), None);
        advance(second).await;
        assert_eq!((stillness.note("%1", 7), stillness.note("%2", 7)), (Some(second), None));
        advance(second).await;
        assert_eq!((stillness.note("%1", 7), stillness.note("%2", 8)), (Some(2 * second), None));
        advance(LONGEST_GAP + second).await;
        assert_eq!(stillness.note("%1", 7), None);
    }
}
