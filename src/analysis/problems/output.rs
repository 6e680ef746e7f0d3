//! Some lines of output, each with the rule that recognises it.

use std::collections::HashSet;

use super::rule::{ErrorRule, Role};
use super::rule_set::ErrorRules;
use crate::analysis::rules::LineRule;

/// Rules see this many bytes of a line. A tool says what a line is at its start.
const EXAMINED_BYTES: usize = 1024;

/// How many lines from an error its report may reach.
const REPORT_LINES: usize = 200;

pub struct Output<'a> {
    pub(super) rules: &'a ErrorRules,
    /// As they were given.
    pub(super) raw: &'a [&'a str],
    pub(super) lines: Vec<Line<'a>>,
}

pub(super) struct Line<'a> {
    /// A runner's name for the program that printed it, or empty.
    pub label: &'a str,
    /// What the rule saw: the line's start, usually without its prefix.
    pub text: &'a str,
    pub rule: Option<&'a ErrorRule>,
}

impl<'a> Output<'a> {
    /// Reads lines whose colours are not known.
    pub fn new(rules: &'a ErrorRules, lines: &'a [&'a str]) -> Self {
        Self::in_colour(rules, lines, |_| "")
    }

    /// `red_in` gives the first red text of the line at an index, or an empty one.
    pub fn in_colour<'r>(rules: &'a ErrorRules, raw: &'a [&'a str], red_in: impl Fn(usize) -> &'r str) -> Self {
        // The labels whose indented lines so far are a trace that awaits its error.
        let mut in_trace: HashSet<&str> = HashSet::new();
        let classify = |(index, whole): (usize, &&'a str)| {
            let whole = examined(whole);
            let (label, text) = rules.without_prefixes(whole).last().map_or(("", whole), |it| (it.label, it.text));
            let (red, is_indented) = (red_in(index), indentation(text) > 0);
            let ends_trace = !is_indented && in_trace.remove(label);
            let candidates = rules.candidates(whole).filter(|rule| ends_trace || !rule.ends_trace);
            let recognise = |text: &'a str| {
                let is_red = |rule: &ErrorRule| rule.capture("red", text).is_some_and(|part| red.contains(part));
                let holds = |rule: &&ErrorRule| (!rule.red || !red.is_empty() && is_red(rule)) && rule.matches(text);
                candidates.clone().find(holds).map(|rule| Line { label, text, rule: Some(rule) })
            };
            // What looked like a prefix may be part of the tool's own form.
            let line = recognise(text).or_else(|| (text.len() < whole.len()).then(|| recognise(whole))?);
            let line = line.unwrap_or(Line { label, text, rule: None });
            if is_indented && line.is(Role::FrameAbove) {
                in_trace.insert(label);
            }
            line
        };
        Self { rules, raw, lines: raw.iter().enumerate().map(classify).collect() }
    }

    /// The rule that recognises a line.
    pub fn rule_at(&self, index: usize) -> Option<&'a ErrorRule> {
        self.lines[index].rule
    }

    /// The line of success with which the output ends, if only advice, timing and the like follow it.
    pub fn success(&self) -> Option<usize> {
        let counts = |line: &Line| line.is_boundary() && !line.is(Role::Warning) || self.is_other_work(line);
        self.lines.iter().rposition(counts).filter(|&last| self.lines[last].is(Role::Success))
    }

    /// The lines after `index` that the same program printed, nearest first.
    pub(super) fn below(&self, index: usize) -> impl Iterator<Item = (usize, &Line<'a>)> {
        self.of_same_program(index, index + 1..self.lines.len())
    }

    /// The same, for the lines before it.
    pub(super) fn above(&self, index: usize) -> impl Iterator<Item = (usize, &Line<'a>)> {
        self.of_same_program(index, (0..index).rev())
    }

    fn of_same_program(
        &self,
        index: usize,
        others: impl Iterator<Item = usize>,
    ) -> impl Iterator<Item = (usize, &Line<'a>)> {
        let label = self.lines[index].label;
        let near = others.take(REPORT_LINES).map(|other| (other, &self.lines[other]));
        near.filter(move |(_, line)| line.label == label && !line.text.is_empty())
    }

    /// Whether a line shows that the program went on, rather than being part of an error's report.
    pub(super) fn is_other_work(&self, line: &Line) -> bool {
        match line.rule {
            Some(rule) => matches!(rule.role, Role::Progress | Role::Success),
            None => !line.text.is_empty() && indentation(line.text) == 0 && !self.is_advice(line),
        }
    }

    pub(super) fn is_advice(&self, line: &Line) -> bool {
        self.rules.find(Role::Advice, line.text).is_some()
    }
}

impl<'a> Line<'a> {
    pub fn role(&self) -> Option<Role> {
        self.rule.map(|rule| rule.role)
    }

    pub fn is(&self, role: Role) -> bool {
        self.role() == Some(role)
    }

    pub fn has_rule_of(&self, other: &Line) -> bool {
        self.rule.map(ErrorRule::id) == other.rule.map(ErrorRule::id)
    }

    pub fn capture(&self, name: &str) -> Option<&'a str> {
        self.rule?.capture(name, self.text)
    }

    /// Whether the report of an error stops short of this line.
    pub fn is_boundary(&self) -> bool {
        use Role::*;
        matches!(self.role(), Some(Error | Log | Summary | Closing | Success | Progress | Warning))
    }
}

/// The part of a line that rules see.
pub fn examined(line: &str) -> &str {
    line[..line.floor_char_boundary(EXAMINED_BYTES)].trim_end()
}

pub(super) fn indentation(text: &str) -> usize {
    text.len() - text.trim_start().len()
}
