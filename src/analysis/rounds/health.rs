//! Judges one program's newest round.

use std::time::Duration;

use super::newest::Newest;
use super::rule::{Marker, Sign};
use super::{Health, Running};
use crate::analysis::problems::{Output, Role};

/// After this silence, a failure or success at the end of the output is taken for the round's verdict.
const VERDICT_SILENCE: Duration = Duration::from_secs(2);
/// How long a program that uses no processor may be silent and still be busy: after a restart, and when a verdict is due.
const RESTART_SILENCE: Duration = Duration::from_millis(2500);
const BUILD_SILENCE: Duration = Duration::from_secs(30);
/// A program that has printed this many lines since its restart, or a server since its build began, is past starting.
const RESTART_LINES: usize = 5;
const SERVER_BUILD_LINES: usize = 50;

/// What a health rests on.
#[derive(Clone, Copy)]
pub enum Evidence<'a> {
    Sign(Marker<'a>),
    /// A line that the rules for errors know.
    Line(usize),
    Port,
    /// Why nothing is known.
    Lacking(&'static str),
}

pub struct Judge<'a> {
    pub running: &'a Running<'a>,
    pub round: Newest<'a>,
    /// The round's lines. Index 0 is `round.from`.
    pub output: &'a Output<'a>,
    /// How many lines with text the program has printed since the round's `opening`.
    pub lines_since_opening: usize,
    pub listens: bool,
    /// The program is known to run again when files change.
    pub watches: bool,
}

impl<'a> Judge<'a> {
    pub fn health(&self) -> (Health, Evidence<'a>) {
        let round = &self.round;
        let failed = round.ending.filter(|ending| ending.rule.sign == Sign::Failed);
        let broken = round.broken.filter(|_| self.watches || self.listens || self.is_silent(VERDICT_SILENCE));
        match (failed.or(broken), round.ending, round.opening) {
            (Some(failure), ..) => (Health::Failing, Evidence::Sign(failure)),
            (None, Some(ending), _) => self.ended(ending),
            (None, None, Some(opening)) => self.under_way(opening),
            (None, None, None) => self.without_signs(),
        }
    }

    fn ended(&self, ending: Marker<'a>) -> (Health, Evidence<'a>) {
        let Newest { summary, error, success, .. } = self.round;
        // Only the errors above a server's start are its own.
        let error = error.and_then(|_| (self.round.from..ending.index).rfind(|&index| self.is_error(index)));
        match (ending.rule.sign, summary.filter(|summary| *summary < ending.index).or(error), success) {
            (Sign::Ready, ..) if self.running.ports == Some(&[]) => {
                (Health::Unknown, Evidence::Lacking("it said that it had started, but no port is open"))
            }
            (Sign::Done | Sign::Waiting, Some(failure), _) => (Health::Failing, Evidence::Line(failure)),
            (Sign::Done | Sign::Waiting, None, Some(success)) => (Health::Ok, Evidence::Line(success)),
            (Sign::Done, ..) if !self.listens && self.follows_a_complaint(ending) => {
                (Health::Unknown, Evidence::Line(ending.index - 1))
            }
            (Sign::Waiting, ..) if self.listens => (Health::Ok, Evidence::Port),
            (Sign::Waiting, ..) => (Health::Unknown, Evidence::Lacking("it waits for changes, and gave no verdict")),
            _ => (Health::Ok, Evidence::Sign(ending)),
        }
    }

    fn under_way(&self, opening: Marker<'a>) -> (Health, Evidence<'a>) {
        let is_verdict_due = opening.rule.sign != Sign::Restart || self.round.expects_verdict;
        let (silence, has_moved_on) = match is_verdict_due {
            true => (BUILD_SILENCE, self.listens && self.lines_since_opening > SERVER_BUILD_LINES),
            false => (RESTART_SILENCE, self.listens || self.lines_since_opening > RESTART_LINES),
        };
        let has_paused = !is_verdict_due || self.is_silent(VERDICT_SILENCE) && !self.running.is_computing;
        // A reloader may hold the port open for a server that has crashed before it could say that it was ready.
        let failure = self.round.summary.or(self.last_failure()).or(self.round.error.filter(|_| is_verdict_due));
        let failure = failure.filter(|_| !self.listens || is_verdict_due && !has_moved_on);
        match (failure.filter(|_| has_paused), self.last_success().filter(|_| has_paused)) {
            (Some(failure), _) => (Health::Failing, Evidence::Line(failure)),
            (None, Some(success)) => (Health::Ok, Evidence::Line(success)),
            _ if !has_moved_on && (!self.is_silent(silence) || self.running.is_computing) => {
                (Health::Busy, Evidence::Sign(opening))
            }
            _ if self.listens && (has_moved_on || opening.rule.sign != Sign::Start) => (Health::Ok, Evidence::Port),
            _ => (Health::Unknown, Evidence::Lacking("it has started again, and gave no verdict")),
        }
    }

    fn without_signs(&self) -> (Health, Evidence<'a>) {
        let Newest { summary, error, success, is_announced, .. } = self.round;
        // Any other program may log an error and go on.
        let failure = match self.watches {
            true => summary.or(error),
            false => self.last_failure().filter(|_| summary.is_some() && self.is_silent(VERDICT_SILENCE)),
        };
        match (failure, self.last_success().filter(|_| self.watches)) {
            _ if self.listens => (Health::Ok, Evidence::Port),
            (Some(failure), _) => (Health::Failing, Evidence::Line(failure)),
            (None, Some(success)) => (Health::Ok, Evidence::Line(success)),
            _ if self.watches && (is_announced || success.is_some()) && !self.is_silent(RESTART_SILENCE) => {
                (Health::Busy, Evidence::Lacking("it has begun a round, and given no verdict yet"))
            }
            _ => (Health::Unknown, Evidence::Lacking("it has given no verdict, and has no port open")),
        }
    }

    /// The failure with which the output ends. A line that is only logged, or only reads like an error, is none.
    fn last_failure(&self) -> Option<usize> {
        let failure = self.output.failure().filter(|it| !matches!(it.rule.role, Role::Log | Role::Suspect))?;
        Some(self.round.from + failure.index)
    }

    fn last_success(&self) -> Option<usize> {
        self.output.success().map(|index| self.round.from + index)
    }

    /// Whether the program's last words before `ending` read like an error.
    fn follows_a_complaint(&self, ending: Marker<'a>) -> bool {
        let last = ending.index.checked_sub(self.round.from + 1).and_then(|index| self.output.rule_at(index));
        last.is_some_and(|rule| matches!(rule.role, Role::Log | Role::Suspect))
    }

    fn is_error(&self, index: usize) -> bool {
        self.output.rule_at(index - self.round.from).is_some_and(|rule| rule.role == Role::Error)
    }

    fn is_silent(&self, time: Duration) -> bool {
        self.running.silent_for >= time
    }
}
