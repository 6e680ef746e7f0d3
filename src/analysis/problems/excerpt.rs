//! Chooses what to keep of an output that is over its budget.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use super::rule::Role;
use super::{Output, Problem};
use crate::text::budget::{self, Fitted};

/// How many lines before and after an error are its context.
const LINES_BEFORE: usize = 4;
const LINES_AFTER: usize = 8;
/// A line is unusual if at most this many start as it does.
const UNUSUAL: usize = 2;

impl Output<'_> {
    /// All the lines if they fit. Otherwise the `problems` with their context, what else stands out, the tail and the
    /// head, with a line in place of each run that is left out, which counts it.
    pub fn excerpt(&self, problems: &[Problem], max_bytes: usize) -> Fitted {
        let lines = self.raw;
        if lines.iter().map(|line| line.len() + 1).sum::<usize>() <= max_bytes.saturating_add(1) {
            return budget::head_and_tail(lines, max_bytes);
        }
        let from_end = || (0..lines.len()).rev();
        let before = |error: usize| (error.saturating_sub(LINES_BEFORE)..error).rev();
        let after = |error: usize| (error + 1..lines.len()).take(LINES_AFTER);
        let errors = || problems.iter().map(|problem| problem.index);
        let alarming = [Role::Error, Role::Log, Role::Suspect, Role::Summary, Role::Detail];
        let alarming =
            Vec::from_iter(from_end().filter(|&index| alarming.iter().any(|&role| self.lines[index].is(role))));
        let unusual = self.unusual();
        let mut excerpt = Excerpt::new(lines, max_bytes);
        let first = errors().chain(alarming.iter().chain(&unusual).copied()).next();
        let Some(first) = first.filter(|&first| excerpt.keep(first, max_bytes)) else {
            return budget::head_and_tail(lines, max_bytes);
        };

        // In order of worth. Each step may add so many bytes, so that none starves those after it.
        excerpt.extend(from_end().take(1), max_bytes);
        excerpt.extend(0..1, max_bytes / 8);
        excerpt.extend(after(first), max_bytes / 5);
        excerpt.extend(self.lines_of_message(problems.first()), max_bytes / 5);
        excerpt.extend(before(first), max_bytes / 10);
        excerpt.extend(self.failure().map(|failure| failure.index), max_bytes);
        excerpt.extend(from_end(), max_bytes / 8);
        excerpt.extend(errors(), max_bytes / 4);
        excerpt.extend(alarming.iter().copied(), max_bytes / 6);
        excerpt.extend(unusual.iter().copied(), max_bytes / 4);
        excerpt.extend(0..lines.len(), max_bytes / 16);
        for error in errors() {
            excerpt.extend([error].into_iter().chain(after(error)), max_bytes / 6);
            excerpt.extend(before(error), max_bytes / 8);
        }
        excerpt.extend(0..lines.len(), (max_bytes - excerpt.bytes) / 4);
        excerpt.extend(from_end(), max_bytes);
        excerpt.render()
    }

    /// The lines below a problem's first that its message quotes.
    fn lines_of_message(&self, problem: Option<&Problem>) -> impl Iterator<Item = usize> {
        problem.into_iter().flat_map(|Problem { index, message, .. }| {
            let is_quoted = |text: &str| message.lines().any(|part| part == text.trim());
            self.below(*index).filter(move |(_, line)| is_quoted(line.text)).map(|(index, _)| index)
        })
    }

    /// The lines whose first word is rare, last first, in an output where most lines' is not.
    fn unusual(&self) -> Vec<usize> {
        let first_word = |index: usize| {
            self.lines[index].text.split(|character: char| !character.is_alphabetic()).find(|word| !word.is_empty())
        };
        let mut counts: HashMap<Option<&str>, usize> = HashMap::new();
        (0..self.lines.len()).for_each(|index| *counts.entry(first_word(index)).or_default() += 1);
        let is_unusual = |&index: &usize| first_word(index).is_some() && counts[&first_word(index)] <= UNUSUAL;
        let unusual = Vec::from_iter((0..self.lines.len()).rev().filter(is_unusual));
        if unusual.len() * 4 <= self.lines.len() { unusual } else { Vec::new() }
    }
}

/// The lines chosen so far.
struct Excerpt<'a> {
    lines: &'a [&'a str],
    max_bytes: usize,
    kept: BTreeMap<usize, Cow<'a, str>>,
    /// At least the length of the rendered text.
    bytes: usize,
    /// The most that the mark of one omission can take.
    mark_bytes: usize,
}

impl<'a> Excerpt<'a> {
    fn new(lines: &'a [&'a str], max_bytes: usize) -> Self {
        let mark_bytes = budget::omission(lines.len()).len() + 1;
        Self { lines, max_bytes, kept: BTreeMap::new(), bytes: mark_bytes, mark_bytes }
    }

    /// Keeps a line unless the text would then pass `limit`, and says whether it is kept.
    fn keep(&mut self, index: usize, limit: usize) -> bool {
        if self.kept.contains_key(&index) {
            return true;
        }
        // One line may take a third of the budget, so that a minified file cannot push out the rest.
        let line = budget::cut(self.lines[index], self.max_bytes / 3);
        // The line splits the omission that it was in, which leaves one on each side that has a line to omit.
        let neighbours = [index.checked_sub(1), Some(index + 1).filter(|&next| next < self.lines.len())];
        let omissions = neighbours.iter().flatten().filter(|neighbour| !self.kept.contains_key(neighbour)).count();
        let bytes = self.bytes + line.len() + 1 + omissions * self.mark_bytes - self.mark_bytes;
        if bytes <= limit {
            self.bytes = bytes;
            self.kept.insert(index, line);
        }
        bytes <= limit
    }

    /// Keeps lines in the given order, up to the first that would make them add more than `allowance`.
    fn extend(&mut self, indexes: impl IntoIterator<Item = usize>, allowance: usize) {
        let limit = self.bytes.saturating_add(allowance).min(self.max_bytes);
        for index in indexes {
            if !self.keep(index, limit) {
                break;
            }
        }
    }

    fn render(self) -> Fitted {
        let (lines, cut) = (self.kept.len(), self.kept.values().any(|line| matches!(line, Cow::Owned(_))));
        let omission = |count: usize| (count > 0).then(|| Cow::Owned(budget::omission(count)));
        let (mut parts, mut next) = (Vec::new(), 0);
        for (index, line) in self.kept {
            parts.extend(omission(index - next));
            parts.push(line);
            next = index + 1;
        }
        parts.extend(omission(self.lines.len() - next));
        Fitted { text: parts.join("\n"), lines, cut }
    }
}
