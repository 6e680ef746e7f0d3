//! Finds the values that pytest and unittest print below a failed assertion about a secret, apart from its name.

use std::ops::Range;

use super::lines::{REACH, below, is_generated_word, range_in};
use super::names::{Meaning, is_name_char, meaning};
use super::values::{is_uuid, may_be_chosen_password};
use super::{MARKER_PREFIX, Span};

/// An assertion compares two values, and a report may quote a few more.
const MOST_VALUES: usize = 4;
/// A summary cuts a value short, so a repeat is known by this many of its first bytes.
const KNOWN_BY: usize = 6;

/// Adds the secrets below `line`, if that is an assertion which names one.
pub fn find(text: &str, line: Range<usize>, found: &mut Vec<Span>) {
    let source = &text[line.clone()];
    let is_secret = |name: &str| matches!(meaning(name), Some(Meaning::Secret(_)));
    if !source.contains("assert") || !source.split(|c| !is_name_char(c)).any(is_secret) {
        return;
    }
    let lines = || below(text, &line).take(REACH - 1).map(|line| &text[line]);
    // Python underlines the expression that failed.
    let report = lines()
        .skip_while(|line| line.trim_matches([' ', '^', '~']).is_empty())
        .take_while(|line| line.starts_with("E  ") || line.starts_with("AssertionError"));
    let may_be_secret = |value: &&str| {
        let is_word = !value.contains(' ') && !value.contains(MARKER_PREFIX) && !is_uuid(value);
        is_word && (may_be_chosen_password(value) || is_generated_word(value))
    };
    let quoted = report.flat_map(|line| line.split('\'').skip(1).step_by(2));
    for value in quoted.filter(may_be_secret).take(MOST_VALUES) {
        let Some(start) = value.get(..KNOWN_BY) else { continue };
        for line in lines() {
            for (at, _) in line.match_indices(start) {
                let same = line[at..].chars().zip(value.chars()).take_while(|(shown, whole)| shown == whole);
                let length: usize = same.map(|(shown, _)| shown.len_utf8()).sum();
                if length == value.len() || line[at + length..].starts_with("...") {
                    found.push(Span { range: range_in(text, &line[at..at + length]), kind: "secret" });
                }
            }
        }
    }
}
