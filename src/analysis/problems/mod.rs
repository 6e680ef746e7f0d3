//! The errors and verdicts in the output of common tools.
//!
//! `rules` is the table that says which lines matter, and `matching` applies it. On those rest three questions:
//! what went wrong ([`find`]), whether the command failed ([`verdict_of`]), and what to keep of a long output ([`fit`]).

#[cfg(test)]
mod corpus;
mod excerpt;
mod matching;
mod rules;
#[cfg(test)]
mod tests;
mod verdicts;
mod viewers;

pub use excerpt::fit;
pub use verdicts::{verdict, verdict_of};

use crate::text::budget;
use matching::{Location, Match};
use rules::Role;

/// How many errors [`find`] gives at most.
pub const MAX_PROBLEMS: usize = 20;

/// The length at which a problem's message and file are cut.
pub const MAX_MESSAGE_BYTES: usize = 300;

/// An error that a tool reported.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// Which of the given lines states it.
    pub index: usize,
    /// That line without its indentation, cut to [`MAX_MESSAGE_BYTES`].
    pub message: String,
    /// The source file, as the tool wrote it.
    pub file: Option<String>,
    /// The line in that file.
    pub line: Option<u32>,
}

/// The first [`MAX_PROBLEMS`] distinct errors, in order. Warnings are not errors.
///
/// Lines that only sum up, such as make's `Error 1`, are given when no line says more.
pub fn find(lines: &[&str]) -> Vec<Problem> {
    let (mut errors, mut summaries) = (Vec::new(), Vec::new());
    for found in (0..lines.len()).filter_map(|index| Match::at(lines, index)) {
        let list = match found.rule.role {
            Role::Error => &mut errors,
            Role::Summary if errors.is_empty() && summaries.len() < MAX_PROBLEMS => &mut summaries,
            _ => continue,
        };
        let problem = Problem::new(lines, &found);
        if !list.iter().any(|earlier| problem.repeats(earlier)) {
            list.push(problem);
        }
        if errors.len() == MAX_PROBLEMS {
            break;
        }
    }
    if errors.is_empty() { summaries } else { errors }
}

impl Problem {
    fn new(lines: &[&str], found: &Match) -> Self {
        let cut = |text: &str| budget::cut(text, MAX_MESSAGE_BYTES).into_owned();
        let (file, line) =
            found.location(lines).map_or((None, None), |Location { file, line }| (Some(cut(file)), line));
        Self { index: found.index, message: cut(lines[found.index].trim()), file, line }
    }

    fn repeats(&self, earlier: &Self) -> bool {
        self.message == earlier.message && self.file == earlier.file && self.line == earlier.line
    }
}
