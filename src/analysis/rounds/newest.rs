//! Finds where one program's newest round begins, and how far it has come.

use super::rule::{Marker, Sign};
use crate::analysis::problems::{ErrorRule, Role};

/// The newest round so far, while a program's lines are taken in order.
#[derive(Clone, Copy, Default)]
pub struct Newest<'a> {
    /// Its first line.
    pub from: usize,
    /// The program announced it, or cleared the screen for it.
    pub is_announced: bool,
    /// The last line that says that it is under way.
    pub opening: Option<Marker<'a>>,
    /// The first line that says that it has failed.
    pub broken: Option<Marker<'a>>,
    pub ending: Option<Marker<'a>>,
    /// The last error, unless a line of success follows it.
    pub error: Option<usize>,
    /// The last line that sums up a failure.
    pub summary: Option<usize>,
    /// The last line of success.
    pub success: Option<usize>,
    /// An earlier round that was announced ended in a good verdict, so this one is expected to.
    pub expects_verdict: bool,
    /// Where the round before it began, if that one failed.
    failed_from: Option<usize>,
}

impl<'a> Newest<'a> {
    pub fn ending_sign(&self) -> Option<Sign> {
        self.ending.map(|ending| ending.rule.sign)
    }

    fn begin(&mut self, from: usize, opening: Option<Marker<'a>>) {
        let ending = self.ending_sign();
        *self = Self {
            from,
            is_announced: opening.is_some(),
            opening,
            expects_verdict: self.expects_verdict
                || self.opening.is_some() && matches!(ending, Some(Sign::Ready | Sign::Passed | Sign::Done)),
            failed_from: (ending == Some(Sign::Failed)).then_some(self.from),
            ..Self::default()
        };
    }

    /// The screen was cleared above this line.
    pub fn take_clear(&mut self, index: usize) {
        self.begin(index, None);
        (self.is_announced, self.failed_from) = (true, None);
    }

    pub fn take_sign(&mut self, marker: Marker<'a>) {
        let (sign, ending) = (marker.rule.sign, self.ending);
        match (sign, ending) {
            (Sign::Start | Sign::Restart, _) => self.begin(marker.index, Some(marker)),
            (Sign::Working, _) if ending.is_some() || self.summary.is_some() && !self.is_announced => {
                self.begin(marker.index, Some(marker));
            }
            (Sign::Working, _) => self.opening = Some(marker),
            (Sign::Broken, _) => {
                if let Some(ending) = ending.filter(|ending| ending.rule.sign != Sign::Failed) {
                    self.begin(ending.index + 1, None);
                }
                self.broken = self.broken.or(Some(marker));
            }
            // What a server logged while it started stays among its problems.
            (Sign::Ready, None) if self.is_announced && self.broken.is_none() => self.ending = Some(marker),
            (Sign::Ready | Sign::Passed, _) => {
                self.begin(marker.index, None);
                self.ending = Some(marker);
            }
            (Sign::Failed, _) => {
                let has_new_errors = |ending: &Marker| self.error > Some(ending.index);
                match (ending.filter(has_new_errors), self.failed_from) {
                    (Some(ending), _) => self.from = ending.index + 1,
                    // The success that seemed to begin this round was that of one part, such as a Go package.
                    (None, Some(from)) if !self.is_announced && self.error.is_none() => self.from = from,
                    _ => {}
                }
                self.ending = Some(marker);
            }
            (Sign::Done | Sign::Waiting, _) => self.ending = ending.or(Some(marker)),
        }
    }

    /// Takes a line that the rules for errors know. After a round's end it begins the next, as many watchers announce
    /// none. That is not so for the errors of a program that `serves`, which come from its requests.
    pub fn take_output(&mut self, index: usize, rule: &ErrorRule, serves: bool) {
        let is_summary = rule.role == Role::Summary && rule.fatal_within.is_some();
        if let Some(ending) = self.ending {
            let begins_a_round = match (rule.role, ending.rule.sign) {
                (Role::Error, _) => !serves,
                (Role::Success, sign) => {
                    !matches!(sign, Sign::Passed | Sign::Ready) && (!serves || sign != Sign::Failed)
                }
                (_, sign) => is_summary && !matches!(sign, Sign::Failed | Sign::Ready),
            };
            if begins_a_round {
                self.begin(ending.index + 1, None);
            }
        }
        match rule.role {
            Role::Error => self.error = Some(index),
            Role::Summary if is_summary => self.summary = Some(index),
            Role::Success if self.ending.is_none() => {
                // In a round that was announced, one part may pass after another has failed.
                if !self.is_announced {
                    (self.from, self.summary, self.broken) = (index, None, None);
                }
                (self.success, self.error) = (Some(index), None);
            }
            _ => {}
        }
    }
}
