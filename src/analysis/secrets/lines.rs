//! Walking from a line to its neighbours, for secrets that are known only by an earlier line.

use std::iter::successors;
use std::ops::Range;

use super::names::is_harmless;
use super::values::{is_literal, is_ordinary_word, is_passphrase, is_path, is_uuid, looks_generated};
use super::{MARKER_PREFIX, line_around};

/// The most lines between a secret and the line that shows it to be one. The bound keeps the work linear.
pub const REACH: usize = 24;

/// The lines after `line`, as bytes of `text`.
pub fn below(text: &str, line: &Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let next = move |line: &Range<usize>| (line.end < text.len()).then(|| line_around(text, line.end + 1));
    successors(next(line), next)
}

/// The lines before `line`, the nearest first.
pub fn above(text: &str, line: &Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let previous = move |line: &Range<usize>| (line.start > 0).then(|| line_around(text, line.start - 1));
    successors(previous(line), previous)
}

/// Where `part`, which must be a slice of `text`, lies in it.
pub fn range_in(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

/// The width of what precedes a line's content: spaces, a list's dash, a diff's sign or a drawn border.
pub fn indent(line: &str) -> usize {
    line.chars().take_while(|c| matches!(c, ' ' | '\t' | '-' | '+' | '│')).count()
}

/// `text` without spaces, quotes and a list's punctuation, or the sign that zsh and fish show for a missing newline.
pub fn unquoted(text: &str) -> &str {
    let text = text.trim();
    let text = text.strip_prefix("- ").unwrap_or(text);
    let text = text.strip_suffix([',', '%', '⏎']).unwrap_or(text).trim_end();
    ['"', '\''].iter().find_map(|&quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text)
}

/// Whether `value` is one word that may be a password, even a weak one.
fn is_lone_word(value: &str) -> bool {
    let is_assignment = value
        .trim_end_matches('=')
        .split_once('=')
        .is_some_and(|(name, _)| name.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_') && name.len() > 2);
    value.len() >= 6
        && value.bytes().all(|byte| byte.is_ascii_graphic())
        && value.contains(char::is_alphanumeric)
        && ![":/", ":~", "\":", "(\"", MARKER_PREFIX].iter().any(|part| value.contains(part))
        && !(value.ends_with(':') || is_assignment || is_ordinary_word(value) || is_path(value))
        && is_literal(value)
}

/// Whether `value` is one word that looks generated.
pub fn is_generated_word(value: &str) -> bool {
    is_lone_word(value) && looks_generated(value)
}

/// Whether `value` may be a password that a person chose.
pub fn may_be_password(value: &str) -> bool {
    is_lone_word(value) || value.split(' ').nth(2).is_some() && is_passphrase(value)
}

/// The generated value of a line such as `value   …` or `"stripe": "…"`, unless its label is harmless.
pub fn labelled_value(line: &str) -> Option<&str> {
    let (label, value) = line.trim().split_once([' ', '\t'])?;
    let value = unquoted(value);
    (is_generated_word(value) && !is_uuid(value) && !is_harmless(label.trim_matches(['"', ':']))).then_some(value)
}
