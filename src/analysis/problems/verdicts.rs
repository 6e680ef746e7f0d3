//! Decides from its output whether a finished command failed.
//!
//! The output is read from its end. A failure counts only if the command did not go on to other work after it.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::matching::{Match, compile};
use super::rules::{AFTERMATH, Role};
use super::viewers;

/// The most lines that an exception's message is taken to have, where it does not say.
const LONG_MESSAGE_LINES: usize = 20;

/// The line by which the whole output of one finished command says that it failed.
pub fn verdict(lines: &[&str]) -> Option<usize> {
    // Lines from `counted_from` on have been counted in `other_work`. Counting waits until there is a failure.
    let (mut counted_from, mut other_work) = (lines.len(), 0);
    for found in (0..lines.len()).rev().filter_map(|index| Match::at(lines, index)) {
        if found.rule.role == Role::Success {
            return None;
        }
        other_work += lines[found.index + 1..counted_from].iter().filter(|line| !is_aftermath(line)).count();
        counted_from = found.index;
        if found.rule.fatal_within.is_some_and(|allowed| other_work <= allowed.max(rest_of_message(lines, &found))) {
            return Some(if found.rule.role == Role::Closing { error_above(lines, found.index) } else { found.index });
        }
    }
    None
}

/// Like [`verdict`], but a command that only shows text, such as `cat build.log`, fails only by an error of its own.
pub fn verdict_of(command: Option<&str>, lines: &[&str]) -> Option<usize> {
    match command.and_then(viewers::only_viewers) {
        Some(programs) => verdict(lines).filter(|&index| viewers::is_own_error(&programs, lines, index)),
        None => verdict(lines),
    }
}

/// How many more lines the message of a traceback's exception may take. They look like other work, so the traceback
/// must show that the message goes on: by the `raise` that it quotes, or by a first line that announces more.
fn rest_of_message(lines: &[&str], found: &Match) -> usize {
    if found.rule.after_block.is_none() {
        return 0;
    }
    let first = lines[found.index];
    let above = lines[..found.index].iter().rev().take(LONG_MESSAGE_LINES);
    let source = Vec::from_iter(above.take_while(|line| line.starts_with("    ")).copied()).concat();
    let announces_more = first.ends_with(':') || first.contains(" validation error");
    if announces_more || source.contains("\"\"\"") || source.contains("\\n") && source.contains(".join(") {
        LONG_MESSAGE_LINES
    } else if source.contains("raise ") {
        source.matches("\\n").count()
    } else {
        0
    }
}

/// The nearest error above a closing line, which says more than that line does. Of a run of like summaries, such as
/// npm's, the first says most.
fn error_above(lines: &[&str], closing: usize) -> usize {
    let mut matches = (0..closing).rev().filter_map(|index| Match::at(lines, index));
    let Some(nearest) = matches.find(|found| matches!(found.rule.role, Role::Error | Role::Summary)) else {
        return closing;
    };
    let is_like = |found: &Match| found.rule.role == Role::Summary && found.rule.pattern == nearest.rule.pattern;
    matches.take_while(is_like).last().map_or(nearest.index, |found| found.index)
}

/// Whether a line may be part of the report of a failure above it, rather than a sign of other work.
fn is_aftermath(line: &str) -> bool {
    static REGEX: LazyLock<Regex> = LazyLock::new(|| compile(&AFTERMATH.join("|")));
    line.is_empty() || line.starts_with([' ', '\t']) || REGEX.is_match(line.trim_end().as_bytes())
}
