//! The health of a program that keeps running. A round is one build, test run or restart of a watcher or server.
//!
//! What watchers print is data: the TOML files in `builtin/`, and the person's own (`rule`). This file gives each line
//! to the program that printed it. For each program, `newest` finds the newest round and `health` judges it.

mod health;
mod newest;
mod rule;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::time::Duration;

use self::health::{Evidence, Judge};
use self::newest::Newest;
use self::rule::{Marker, Sign};
pub use self::rule::{RoundRule, RoundRules};
use super::problems::{Output, Problem, Role, only_viewers};
use super::programs::file_name;
use super::rules::{LineRule, Rulebook};

/// Only this many of a program's last lines are looked at.
pub const MOST_LINES: usize = 5000;
/// The most programs under one runner that have rounds of their own. Those that printed last count.
const MOST_PROGRAMS: usize = 32;
/// Watchers whose names do not say so.
const WATCHERS: &[&str] =
    &["entr", "nodemon", "ptw", "air", "bacon", "reflex", "guard", "rerun", "inotifywait", "chokidar", "--reload"];

/// The worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(description = "")]
pub enum Health {
    Failing,
    Busy,
    Unknown,
    Ok,
}

/// What is known of a running command at one moment.
#[derive(Default)]
pub struct Running<'a> {
    /// The end of its output.
    pub lines: &'a [&'a str],
    /// For each line, its first red text. It may be shorter than `lines`.
    pub red: &'a [&'a str],
    /// The line above which the screen seems to have been cleared.
    pub cleared_at: Option<usize>,
    pub command: Option<&'a str>,
    /// The names of its processes.
    pub programs: &'a [String],
    /// `None` if they cannot be seen.
    pub ports: Option<&'a [u16]>,
    pub silent_for: Duration,
    /// One of its processes is using the processor.
    pub is_computing: bool,
}

/// The newest round of a command, or under a runner those of all its programs together.
#[derive(Clone, Debug)]
pub struct Round {
    pub health: Health,
    /// The line or fact behind the health.
    pub evidence: String,
    /// Which line that is.
    pub evidence_line: Option<usize>,
    /// The id of the rule that recognised it.
    pub rule: Option<String>,
    pub first_line: usize,
    pub problems: Vec<Problem>,
    /// It has ended in a verdict, so its health stands until the next begins.
    pub has_ended: bool,
    /// The program says when a round begins. Otherwise it may be at work on the next one, unseen.
    pub is_announced: bool,
    /// The command is known to run again when files change.
    pub watches: bool,
    /// The command is a watcher or a server, as far as can be told.
    pub keeps_running: bool,
    /// Lines above those that were given could change the health or the problems.
    pub may_begin_earlier: bool,
}

/// The lines that are taken to be one program's.
#[derive(Clone, Copy, PartialEq)]
struct Program<'a> {
    /// A runner's name for it. `None` takes all lines.
    label: Option<&'a str>,
    /// Only the signs of this `RoundRule::program` count.
    name: Option<&'a str>,
}

/// A command's lines, each with a runner's label and the rule that recognises it.
struct Reader<'a> {
    rules: &'a Rulebook,
    running: &'a Running<'a>,
    signs: Vec<(&'a str, Option<&'a RoundRule>)>,
    output: Output<'a>,
}

pub fn newest(rules: &Rulebook, running: &Running) -> Round {
    let signs = running.lines.iter().map(|line| rules.rounds.read(&rules.errors, line)).collect();
    let output = Output::in_colour(&rules.errors, running.lines, |index| running.red_in(index));
    let reader = Reader { rules, running, signs, output };
    let mut rounds = Vec::from_iter(reader.programs().into_iter().map(|program| reader.round_of(program)));
    // A program that says nothing of itself, such as a database, leaves the health to those that do.
    rounds.sort_by_key(|it| (!it.keeps_running && it.health == Health::Unknown, it.health, it.evidence_line.is_none()));
    let round = rounds.into_iter().reduce(Round::with).expect("there is always a program");
    match running.command.and_then(only_viewers) {
        Some(_) => Round {
            health: Health::Unknown,
            evidence: "it builds and serves nothing, and what it shows may be old".into(),
            watches: false,
            keeps_running: false,
            ..round
        },
        None => round,
    }
}

impl Running<'_> {
    fn red_in(&self, index: usize) -> &str {
        self.red.get(index).copied().unwrap_or_default()
    }

    /// Whether the command line or a process's name says that it runs again when files change.
    pub fn is_named_a_watcher(&self) -> bool {
        let words = self.command.into_iter().flat_map(str::split_whitespace);
        let says_so = |word: &str| WATCHERS.contains(&word) || word.contains("watch") && !word.contains(['.', '=']);
        words.chain(self.programs.iter().map(String::as_str)).any(|word| says_so(word) || says_so(file_name(word)))
    }
}

impl Round {
    /// Adds the round of another program, whose health is no worse.
    fn with(mut self, other: Self) -> Self {
        let known = Vec::from_iter(self.problems.iter().map(|problem| problem.index));
        self.problems.extend(other.problems.into_iter().filter(|problem| !known.contains(&problem.index)));
        Self {
            first_line: self.first_line.min(other.first_line),
            has_ended: self.has_ended && other.health != Health::Busy,
            is_announced: self.is_announced && (other.is_announced || other.evidence_line.is_none()),
            watches: self.watches || other.watches,
            keeps_running: self.keeps_running || other.keeps_running,
            may_begin_earlier: self.may_begin_earlier || other.may_begin_earlier,
            ..self
        }
    }
}

impl<'a> Reader<'a> {
    /// Labels tell programs apart only under a runner, which leaves no program's error or sign without one. Otherwise
    /// they are one program's own tags, as in `[watch]`.
    fn programs(&self) -> Vec<Program<'a>> {
        let is_a_programs = |index: usize| match self.signs[index].1 {
            Some(rule) => rule.sign != Sign::Failed,
            None => self.output.rule_at(index).is_some_and(|rule| rule.role == Role::Error),
        };
        let has_runner = !(0..self.signs.len()).any(|index| self.signs[index].0.is_empty() && is_a_programs(index));
        let mut programs = Vec::new();
        for ((label, rule), line) in self.signs.iter().zip(self.running.lines).rev() {
            let label = has_runner.then_some(*label);
            for name in [None, rule.and_then(|rule| rule.program.as_deref())] {
                if !line.is_empty() && programs.len() < MOST_PROGRAMS && !programs.contains(&Program { label, name }) {
                    programs.push(Program { label, name });
                }
            }
        }
        if programs.is_empty() { vec![Program { label: None, name: None }] } else { programs }
    }

    fn round_of(&self, program: Program<'a>) -> Round {
        let Self { running, signs, .. } = self;
        let is_own = |index: &usize| program.label.is_none_or(|label| label == signs[*index].0);
        let marker = |index: usize| {
            let rule =
                signs[index].1.filter(|rule| program.name.is_none() || rule.program.as_deref() == program.name)?;
            Some(Marker { index, rule })
        };
        let own_signs = Vec::from_iter((0..signs.len()).filter(is_own).filter_map(marker).map(|it| it.rule.sign));
        let shows = |wanted: &[Sign]| own_signs.iter().any(|sign| wanted.contains(sign));
        let is_labelled = program.label.is_some_and(|label| !label.is_empty());
        // The command's name and its ports are the whole pane's, and say less of one program among several.
        let is_alone =
            program.label.is_none() || signs.iter().all(|(label, rule)| rule.is_none() || program.label == Some(label));
        let watches = is_alone && running.is_named_a_watcher() || shows(&[Sign::Start, Sign::Restart, Sign::Waiting]);
        let may_listen = !is_labelled || shows(&[Sign::Ready]) || !shows(&[Sign::Start, Sign::Done, Sign::Waiting]);
        let listens = program.name.is_none() && may_listen && running.ports.is_some_and(|ports| !ports.is_empty());
        let serves = listens || running.ports.is_none() && shows(&[Sign::Ready]);

        let mut round = Newest::default();
        for index in 0..signs.len() {
            if running.cleared_at == Some(index) && watches && !is_labelled && program.name.is_none() {
                round.take_clear(index);
            }
            match (marker(index).filter(|_| is_own(&index)), self.output.rule_at(index).filter(|_| is_own(&index))) {
                (Some(marker), _) => round.take_sign(marker),
                (None, Some(rule)) => round.take_output(index, rule, serves || program.name.is_some()),
                (None, None) => {}
            }
        }

        let end = round.ending.filter(|_| program.name.is_some()).map_or(signs.len(), |ending| ending.index + 1);
        // The line that begins a round may say how the last one ended.
        let is_opening = |index| round.opening.is_some_and(|opening| opening.index == index);
        let own_line = |index| if is_own(&index) && !is_opening(index) { running.lines[index] } else { "" };
        let lines = Vec::from_iter((round.from..end.max(round.from)).map(own_line));
        let output = Output::in_colour(&self.rules.errors, &lines, |index| running.red_in(round.from + index));
        let since_opening = round.opening.map_or(0..0, |opening| opening.index + 1..end);
        let lines_since_opening = since_opening.filter(|index| !own_line(*index).is_empty()).count();
        let (health, evidence) =
            Judge { running, round, output: &output, lines_since_opening, listens, watches }.health();

        let mut problems = output.problems(health == Health::Failing);
        problems.iter_mut().for_each(|problem| problem.index += round.from);
        if serves && (health == Health::Ok || !round.is_announced) {
            problems.sort_by_key(|problem| Reverse(problem.index));
        }
        let (evidence_line, rule) = match evidence {
            Evidence::Sign(Marker { index, rule }) => (Some(index), Some(rule.id())),
            Evidence::Line(index) => (Some(index), self.output.rule_at(index).map(LineRule::id)),
            Evidence::Port | Evidence::Lacking(_) => (None, None),
        };
        let keeps_running = watches || listens || round.ending.is_some();
        Round {
            health,
            evidence: match evidence {
                Evidence::Lacking(why) => why.into(),
                _ => {
                    evidence_line.map_or("it listens, and has not crashed", |index| running.lines[index].trim()).into()
                }
            },
            evidence_line,
            rule: rule.map(str::to_owned),
            first_line: round.from,
            problems,
            has_ended: round.ending.is_some(),
            is_announced: shows(&[Sign::Start, Sign::Restart]) || serves,
            watches,
            keeps_running,
            may_begin_earlier: is_labelled && signs.iter().all(|(label, _)| !label.is_empty())
                || keeps_running && round.from == 0 && round.opening.is_none(),
        }
    }
}
