//! Decides from its output whether a finished command failed.
//!
//! The output is read from its end. A failure counts only if the command did not go on to other work after it.

use std::collections::HashSet;

use super::output::Output;
use super::rule::{ErrorRule, Role};
use super::rule_set::ErrorRules;
use super::viewers;

/// Only this many of an output's last lines can say that it failed, which bounds the work of a listing.
const DECIDING_LINES: usize = 1000;
/// The most lines that an exception's message is taken to have, where it does not say.
const LONG_MESSAGE_LINES: usize = 20;
/// The most lines that a program is taken to print when it refuses to start, and how many may look like other work.
const LONGEST_REFUSAL: usize = 60;
const OTHER_WORK_AFTER_REFUSAL: usize = 10;

/// The line by which a command is taken to have failed.
pub struct Failure<'a> {
    pub index: usize,
    /// The rule that decided.
    pub rule: &'a ErrorRule,
}

/// Judges the whole output of one finished command. `red_in` is as for [`Output::in_colour`].
///
/// A command that only shows text, such as `cat build.log`, fails only by an error of its own.
pub fn failure_of<'a, 'r>(
    rules: &'a ErrorRules,
    command: Option<&str>,
    lines: &'a [&'a str],
    red_in: impl Fn(usize) -> &'r str,
) -> Option<Failure<'a>> {
    let skipped = lines.len().saturating_sub(DECIDING_LINES);
    let failure = Output::in_colour(rules, &lines[skipped..], |index| red_in(skipped + index)).failure()?;
    let index = skipped + failure.index;
    let viewers = command.and_then(viewers::only_viewers);
    let is_own = |programs: Vec<&str>| !failure.rule.red && viewers::is_own_error(&programs, lines, index);
    viewers.is_none_or(is_own).then_some(Failure { index, ..failure })
}

impl<'a> Output<'a> {
    pub fn failure(&self) -> Option<Failure<'a>> {
        // Lines from `counted_from` on have been counted in `other_work`. Counting waits until there is a failure.
        let (mut counted_from, mut other_work, mut went_on) = (self.lines.len(), 0, false);
        // The labels of the programs that succeeded. An unlabelled success speaks for all.
        let mut succeeded = HashSet::new();
        let first = self.lines.iter().position(|line| !line.text.is_empty() && !line.is(Role::Warning));
        for (index, line) in self.lines.iter().enumerate().rev() {
            let Some(rule) = line.rule else { continue };
            succeeded.extend((rule.role == Role::Success).then_some(line.label));
            went_on |= matches!(rule.role, Role::Progress | Role::Success);
            let is_overruled = (succeeded.contains("") || succeeded.contains(line.label)) && !rule.outlasts_success;
            let may_be_refusal =
                rule.fatal_if_first && Some(index) == first && !went_on && self.lines.len() <= LONGEST_REFUSAL;
            if is_overruled || rule.fatal_within.is_none() && !may_be_refusal {
                continue;
            }
            other_work += self.lines[index + 1..counted_from].iter().filter(|line| self.is_other_work(line)).count();
            counted_from = index;
            let message = if rule.ends_trace && !went_on { self.rest_of_message(index) } else { 0 };
            let gives_advice = || self.below(index).any(|(_, line)| self.is_advice(line));
            if other_work <= rule.fatal_within.unwrap_or(0).max(message)
                || may_be_refusal && other_work <= OTHER_WORK_AFTER_REFUSAL && gives_advice()
            {
                return Some(self.error_behind(Failure { index, rule }));
            }
        }
        None
    }

    /// How many more lines the message of a traceback's exception may take. They look like other work, so the traceback
    /// must show that the message goes on: by the `raise` that it quotes, or by a first line that announces more.
    fn rest_of_message(&self, index: usize) -> usize {
        let first = self.lines[index].text;
        let above = self.above(index).take(LONG_MESSAGE_LINES).map(|(_, line)| line.text);
        let source = String::from_iter(above.take_while(|text| text.starts_with("    ")));
        let announces_more = first.ends_with(':') || first.contains(" validation error");
        if announces_more || source.contains("\"\"\"") || source.contains("\\n") && source.contains(".join(") {
            LONG_MESSAGE_LINES
        } else if source.contains("raise ") {
            source.matches("\\n").count()
        } else {
            0
        }
    }

    /// The line to quote for a failure. A closing line says less than the error above it, and of a run of like lines,
    /// such as npm's, the first says most.
    fn error_behind(&self, failure: Failure<'a>) -> Failure<'a> {
        let says_more = |&index: &usize| self.lines[index].is(Role::Error) || self.lines[index].is(Role::Summary);
        let nearest = (failure.rule.role == Role::Closing).then(|| (0..failure.index).rev().find(says_more));
        let last = nearest.flatten().unwrap_or(failure.index);
        let joins = self.lines[last].rule.is_some_and(|rule| rule.joins);
        let run = self.above(last).take_while(|(_, line)| joins && line.has_rule_of(&self.lines[last]));
        Failure { index: run.last().map_or(last, |(index, _)| index), ..failure }
    }
}
