//! Chooses what to keep of an output that is over its budget.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::text::budget::{self, Fitted};

/// How many lines before and after an error are its context.
const LINES_BEFORE: usize = 4;
const LINES_AFTER: usize = 8;

/// All the lines if they fit. Otherwise the errors with their context, the tail and the head, with a line in place of
/// each run that is left out, which counts it.
pub fn fit(lines: &[&str], max_bytes: usize) -> Fitted {
    let is_over_budget = lines.iter().map(|line| line.len() + 1).sum::<usize>() > max_bytes.saturating_add(1);
    let errors: Vec<usize> =
        if is_over_budget { super::find(lines).iter().map(|problem| problem.index).collect() } else { Vec::new() };
    let mut excerpt = Excerpt::new(lines, max_bytes);
    let Some(&first) = errors.first().filter(|&&first| excerpt.keep(first, max_bytes)) else {
        return budget::head_and_tail(lines, max_bytes);
    };
    let from_end = || (0..lines.len()).rev();
    let before = |error: usize| (error.saturating_sub(LINES_BEFORE)..error).rev();
    let after = |error: usize| (error + 1..lines.len()).take(LINES_AFTER);

    // In order of worth. Each step may add so many bytes, so that none starves those after it.
    excerpt.extend(from_end().take(1), max_bytes);
    excerpt.extend(0..1, max_bytes / 8);
    excerpt.extend(after(first), max_bytes / 6);
    excerpt.extend(before(first), max_bytes / 8);
    excerpt.extend(super::verdict(lines), max_bytes);
    excerpt.extend(from_end(), max_bytes / 8);
    excerpt.extend(errors.iter().copied(), max_bytes);
    excerpt.extend(0..lines.len(), max_bytes / 16);
    for &error in &errors {
        excerpt.extend(after(error), max_bytes / 6);
        excerpt.extend(before(error), max_bytes / 8);
    }
    excerpt.extend(0..lines.len(), (max_bytes - excerpt.bytes) / 4);
    excerpt.extend(from_end(), max_bytes);
    excerpt.render()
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
