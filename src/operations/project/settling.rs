//! Decides when a pane's health is that of the latest edit. No terminal dates its lines, so only time can tell.

use std::time::Duration;

use tokio::time::Instant;

use crate::analysis::rounds::Health;
use crate::operations::commands::rounds::NOTICE_TIME;
use crate::operations::tracking::monitor::Tracked;
use crate::operations::tracking::state::fingerprint;

/// How long a verdict must stand. An edit in mid-round starts the next round as soon as that one has ended.
const AFTER_A_VERDICT: Duration = Duration::from_millis(700);
/// The same for a health that rests on less, such as a port that a reloader holds open.
const AFTER_LESS: Duration = Duration::from_millis(1500);
/// How often a watcher that computes without a word is looked at again.
const WHILE_COMPUTING: Duration = Duration::from_millis(300);

/// One running command, during one check.
pub struct Settling {
    /// How late its terminal shows output.
    delay: Duration,
    /// When its watcher will have noticed an edit that came just before the check.
    noticed_at: Instant,
    /// What its round last said, and when that changed.
    round: Option<(Health, u64, String)>,
    changed_at: Option<Instant>,
    screen: Option<u64>,
    /// When it last printed without changing what its round says.
    printed_at: Option<Instant>,
}

impl Settling {
    pub fn new(tracked: &Tracked, called: Instant, delay: Duration) -> Self {
        let (round, screen) = look(tracked);
        Self { delay, noticed_at: called + NOTICE_TIME + delay, round, changed_at: None, screen, printed_at: None }
    }

    /// Takes the latest look, and says until when to wait for another. `None` if there is nothing to wait for.
    pub fn due(&mut self, tracked: &Tracked, deadline: Instant) -> Option<Instant> {
        let ((round, screen), now) = (look(tracked), Instant::now());
        if round != self.round {
            (self.changed_at, self.printed_at) = (Some(now), None);
        } else if screen != self.screen {
            self.printed_at = Some(now);
        }
        (self.round, self.screen) = (round, screen);
        let round = tracked.assessment.round.as_ref()?;
        let rest = if round.has_ended { AFTER_A_VERDICT } else { AFTER_LESS } + self.delay;
        let waits = [
            (round.keeps_running || round.lines > 0).then_some(self.noticed_at),
            self.changed_at.filter(|_| round.keeps_running).map(|at| at + rest),
            (round.health == Health::Busy).then_some(deadline),
            self.printed_at.filter(|_| may_work_unseen(tracked)).map(|at| at + AFTER_LESS + self.delay),
            computes_unseen(tracked).then_some(now + WHILE_COMPUTING),
        ];
        waits.into_iter().flatten().max().map(|due| due.min(deadline))
    }

    /// A truer health than the round's, and its evidence, where that may be about an earlier edit.
    pub fn doubt(&self, tracked: &Tracked) -> Option<(Health, &'static str)> {
        if computes_unseen(tracked) {
            return Some((Health::Busy, "it is computing, and has given no new verdict"));
        }
        let is_stale = self.printed_at.is_some() && may_work_unseen(tracked) && !has_ports(tracked);
        (is_stale && self.changed_at.is_none())
            .then_some((Health::Unknown, "it has printed more since its last verdict, and given no new one"))
    }
}

fn look(tracked: &Tracked) -> (Option<(Health, u64, String)>, Option<u64>) {
    // A server's own log moves its lines up, and on tmux renumbers them.
    let row = |row| if has_ports(tracked) { 0 } else { row };
    let round = tracked.assessment.round.as_ref().map(|round| (round.health, row(round.row), round.evidence.clone()));
    (round, tracked.tail.as_ref().as_ref().ok().map(|tail| fingerprint(&tail.snapshot)))
}

fn has_ports(tracked: &Tracked) -> bool {
    tracked.pane.ports.as_ref().is_some_and(|ports| !ports.is_empty())
}

/// Whether it is a watcher that does not say when a round begins.
fn may_work_unseen(tracked: &Tracked) -> bool {
    tracked.assessment.watcher().is_some_and(|round| !round.is_announced && (round.watches || round.has_ended))
}

fn computes_unseen(tracked: &Tracked) -> bool {
    may_work_unseen(tracked) && tracked.pane.foreground.as_ref().is_some_and(|job| job.is_computing)
}
