//! What a pane is doing, judged from its facts and the end of its text.

use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::Instant;
use xxhash_rust::xxh3::Xxh3;

use crate::analysis::commands::{Located, Transcript, answers_no};
use crate::analysis::rounds::{Health, MOST_LINES};
use crate::analysis::state::{self, LastCommand, Observation, State, Verdict};
use crate::cache::Cache;
use crate::error::{Error, Result};
use crate::gate::{Handle, Listed, RedactedTail};
use crate::model::{CommandState, Pane, PaneKey};
use crate::operations::Observer;
use crate::operations::commands::rounds::Round;
use crate::system::rule_file;
use crate::text::{Purpose, Snapshot, Span, budget, read_tail_until};

/// Rows of history that are read with a screen, so that the last command's prompt or verdict is usually among them.
const TAIL_ROWS: u64 = 40;
/// The running command, and the last that ended.
const TAIL_COMMANDS: usize = 2;
const FIRST_ROUND_ROWS: u64 = 512;
const LAST_LINE_BYTES: usize = 200;
/// Two equal looks that are further apart than this do not show that a screen stood still between them.
const LONGEST_GAP: Duration = Duration::from_secs(8);

const NO_PROCESSES: &str =
    "This pane's processes are out of reach, as over ssh. The terminal's own name for its job is all that is known.";

/// A listed pane, and what one look at it showed.
pub struct Observed<'a> {
    pub listed: Listed<'a>,
    pub tail: Result<RedactedTail>,
    pub assessment: Assessment,
}

pub struct Assessment {
    pub verdict: Verdict,
    /// The foreground command line.
    pub command: Option<String>,
    /// The command that runs, or else the last that did.
    pub newest_command: Option<Located>,
    /// That of a running command, unless it is an agent or a program that a person works in.
    pub round: Option<Round>,
    pub last_line: Option<String>,
    pub last_exit_status: Option<i32>,
    pub note: Option<&'static str>,
}

impl Observer {
    /// Looks at listed panes with one request to each terminal, and leaves out those that have gone since.
    pub async fn observe<'a>(&self, mut panes: Vec<Listed<'a>>) -> Vec<Observed<'a>> {
        self.gate().add_ports(panes.iter_mut().map(|listed| &mut listed.pane).collect()).await;
        let tails = self.tails(&Vec::from_iter(panes.iter().map(|listed| &listed.handle))).await;
        let present = panes.into_iter().zip(tails).filter(|(_, tail)| !is_gone(tail));
        let assess = |(listed, mut tail): (Listed<'a>, Result<RedactedTail>)| async move {
            let assessment = self.assess_whole_round(&listed.handle, &listed.pane, &mut tail).await;
            Observed { listed, tail, assessment }
        };
        join_all(Vec::from_iter(present.map(assess))).await
    }

    /// One pane's facts with its ports, and what one look at it shows.
    pub async fn examine(&self, handle: &Handle<'_>) -> Result<(Pane, Result<RedactedTail>, Assessment)> {
        let (pane, mut tail) = tokio::join!(handle.info_with_job(), self.tail(handle));
        let mut pane = pane?;
        self.gate().add_ports(vec![&mut pane]).await;
        let assessment = self.assess_whole_round(handle, &pane, &mut tail).await;
        Ok((pane, tail, assessment))
    }

    /// As `assess`, after reading back to the start of a watcher's newest round. `tail` becomes what was read.
    pub(in crate::operations) async fn assess_whole_round(
        &self,
        handle: &Handle<'_>,
        pane: &Pane,
        tail: &mut Result<RedactedTail>,
    ) -> Assessment {
        let assessment = self.assess(pane, tail.as_ref());
        let Some(marks) = tail.as_ref().ok().filter(|_| assessment.has_cut_round()).map(|tail| &tail.marks) else {
            return assessment;
        };
        let read = read_tail_until(FIRST_ROUND_ROWS, |rows| async move {
            let snapshot = handle.snapshot(Span::Tail(rows.min(MOST_LINES as u64)), Purpose::Tracking).await?;
            let tail = RedactedTail { snapshot, marks: marks.clone() };
            let assessment = self.assess(pane, Ok(&tail));
            let is_enough = !assessment.has_cut_round() || rows >= MOST_LINES as u64;
            Ok(((tail, assessment), is_enough))
        });
        let (whole, assessment) = match read.await {
            Ok((whole, assessment)) => (Ok(whole), assessment),
            Err(error) => (Err(error.clone()), self.assess(pane, Err(&error))),
        };
        *tail = whole;
        assessment
    }

    pub async fn tail(&self, pane: &Handle<'_>) -> Result<RedactedTail> {
        self.tails(&[pane]).await.pop().unwrap_or(Err(Error::Internal("Tail")))
    }

    pub(in crate::operations) async fn tails(&self, panes: &[&Handle<'_>]) -> Vec<Result<RedactedTail>> {
        self.gate().read_tails(panes, TAIL_ROWS, TAIL_COMMANDS).await
    }

    /// A pane that could not be read is `unknown`, with the error as its evidence.
    pub fn assess(&self, pane: &Pane, tail: std::result::Result<&RedactedTail, &Error>) -> Assessment {
        let unread = |verdict| Assessment {
            verdict,
            command: pane.foreground.as_ref().and_then(|job| job.command.clone()),
            newest_command: None,
            round: None,
            last_line: None,
            last_exit_status: None,
            note: (pane.foreground.is_none() && pane.job.is_some() && !pane.is_dead).then_some(NO_PROCESSES),
        };
        let RedactedTail { snapshot, marks } = match tail {
            Ok(tail) => tail,
            Err(error) => return unread(Verdict::unread(error.to_string())),
        };
        let rules = rule_file::rules();
        let commands = Transcript::read(&rules, snapshot, marks.as_ref(), Some(pane)).commands;
        let screen = snapshot.screen();
        let lines = Vec::from_iter(screen.iter());
        let seen = Observation {
            lines: &lines,
            cursor_line: snapshot.cursor_line() - snapshot.screen_line(),
            alternate_screen: snapshot.frame.alternate_screen,
            title: &pane.title,
            job: pane.job.as_deref(),
            foreground: pane.foreground.as_ref(),
            shows_watch: pane.shows_watch(),
            is_dead: pane.is_dead || snapshot.frame.is_dead,
            still_for: self.shared.stillness.note(pane.key(), fingerprint(snapshot)).max(pane.silent_for),
            last_command: commands.first().and_then(last_command),
            agent_status: pane.agent_status.as_deref().filter(|_| !has_outlived_its_prompt(pane, commands.first())),
        };
        let mut verdict = state::classify(&rules.states, &seen);
        let is_running = matches!(verdict.state, State::Running | State::Unknown);
        let may_have_rounds = is_running && verdict.agent.is_none() && !seen.is_dead && !state::is_interactive(&seen);
        let round = may_have_rounds.then(|| Round::of(pane, snapshot, commands.first(), seen.still_for)).flatten();
        if let Some(round) = &round {
            let rule = round.rule.as_deref().unwrap_or("pane.round");
            let by_round = |state, words| Verdict::new(rule, state, format!("{words}: {}", round.evidence));
            match round.health {
                Health::Failing => verdict = by_round(State::Failed, "it runs, and its newest round has failed"),
                // A watcher's list of keys can look like a question.
                Health::Ok | Health::Busy if round.watches && verdict.state == State::Unknown => {
                    verdict = by_round(State::Running, "it watches for changes");
                }
                _ => {}
            }
        }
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
            round,
            ..assessment
        }
    }
}

impl Assessment {
    fn has_cut_round(&self) -> bool {
        self.round.as_ref().is_some_and(|round| round.is_cut)
    }

    /// The round of a watcher or server.
    pub fn watcher(&self) -> Option<&Round> {
        self.round.as_ref().filter(|round| round.keeps_running)
    }

    pub fn health(&self) -> Option<Health> {
        self.round.as_ref().map(|round| round.health)
    }
}

/// Whether a status was set for a shell at its prompt, in which a command has begun since.
fn has_outlived_its_prompt(pane: &Pane, newest: Option<&Located>) -> bool {
    let origin = pane.status_origin.as_ref().filter(|origin| origin.job == 0);
    origin.is_some_and(|origin| newest.and_then(|command| command.started_at) > Some(origin.at))
}

pub(in crate::operations) fn is_gone(tail: &Result<RedactedTail>) -> bool {
    tail.as_ref().is_err_and(Error::is_missing_pane)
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
pub(in crate::operations) fn fingerprint(snapshot: &Snapshot) -> u64 {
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
pub struct Stillness(Cache<PaneKey, Still>);

#[derive(Clone, Copy)]
struct Still {
    fingerprint: u64,
    first_seen: Instant,
    last_seen: Instant,
}

impl Stillness {
    /// Records a look, and gives the time for which it has been the same.
    fn note(&self, pane: PaneKey, fingerprint: u64) -> Option<Duration> {
        let now = Instant::now();
        let same = self.0.get(&pane).filter(|it| it.fingerprint == fingerprint && now - it.last_seen <= LONGEST_GAP);
        self.0.put(pane, Still { fingerprint, first_seen: same.map_or(now, |it| it.first_seen), last_seen: now });
        same.map(|still| now - still.first_seen)
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_screen_is_still_only_while_it_is_looked_at_often_enough() {
        let (stillness, second) = (Stillness::default(), Duration::from_secs(1));
        assert_eq!(stillness.note(PaneKey { id: "%1".into(), ..PaneKey::default() }, 7), None);
        advance(second).await;
        assert_eq!(
            (
                stillness.note(PaneKey { id: "%1".into(), ..PaneKey::default() }, 7),
                stillness.note(PaneKey { id: "%2".into(), ..PaneKey::default() }, 7)
            ),
            (Some(second), None)
        );
        advance(second).await;
        assert_eq!(
            (
                stillness.note(PaneKey { id: "%1".into(), ..PaneKey::default() }, 7),
                stillness.note(PaneKey { id: "%2".into(), ..PaneKey::default() }, 8)
            ),
            (Some(2 * second), None)
        );
        advance(LONGEST_GAP + second).await;
        assert_eq!(stillness.note(PaneKey { id: "%1".into(), ..PaneKey::default() }, 7), None);
    }
}
