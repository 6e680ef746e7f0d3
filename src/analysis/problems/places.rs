//! Finds the place in the source that goes with an error.

use std::collections::HashMap;

use super::output::{Line, Output};
use super::rule::Role;

#[derive(Clone, Copy, Default)]
pub struct Place<'a> {
    pub file: Option<&'a str>,
    pub line: Option<u32>,
}

impl<'a> Place<'a> {
    pub fn on(line: &Line<'a>) -> Self {
        Self { file: line.capture("file"), line: line.capture("line").and_then(|digits| digits.parse().ok()) }
    }
}

/// The files named above lists of findings. It is asked in the order of the lines, and looks at each line once.
#[derive(Default)]
pub struct Headings<'a> {
    searched_to: usize,
    by_label: HashMap<&'a str, &'a str>,
}

impl<'a> Headings<'a> {
    pub fn file_above(&mut self, output: &Output<'a>, index: usize) -> Option<&'a str> {
        for line in output.lines.iter().take(index).skip(self.searched_to) {
            let heading = output.rules.find(Role::Heading, line.text);
            self.by_label.extend(heading.and_then(|rule| Some((line.label, rule.capture("file", line.text)?))));
        }
        self.searched_to = self.searched_to.max(index);
        self.by_label.get(output.lines[index].label).copied()
    }
}

impl<'a> Output<'a> {
    /// The first place that these lines give in the person's own code, or else their first in a library.
    pub(super) fn best_place(&self, indexes: impl Iterator<Item = usize>) -> Option<Place<'a>> {
        let mut in_library = None;
        for line in indexes.map(|index| &self.lines[index]) {
            let place = Place::on(line);
            let (Some(file), Some(_)) = (place.file, place.line) else { continue };
            // A frame may show its library by a package's name. An error's message may merely mention one.
            let shown = if line.is(Role::Frame) { line.text } else { file };
            if self.rules.find(Role::Library, shown).is_none() {
                return Some(place);
            }
            in_library = in_library.or(Some(place));
        }
        in_library
    }
}
