//! Finds the start of a token whose end is missing, because a pager, a dialog or the pane's edge covers it.

use std::ops::Range;

use super::values::{is_mostly_words, longest_run, looks_generated};

/// Fewer characters than this tell too little to be worth hiding, or to be told from a word.
const SHORTEST_PART: usize = 6;

/// What is longer than this was not cut short enough to escape its rule. The bound keeps the work linear.
const LONGEST_PART: usize = 128;

/// Prefixes that also start base64 or names that are no secret, and so prove nothing without the whole shape.
const WEAK_PREFIXES: &[&str] = &["eyJ", "cio", "dapi", "1//0", "webhooks/", "hooks.slack"];

/// What programs draw where they cut a line.
const CUT_MARKS: &[&str] = &[">", "…", "│", "┃", "║", "$"];

/// The bytes of the partial token that starts with the `prefix` at these bytes of `line`.
pub fn find(line: &str, prefix: Range<usize>) -> Option<Range<usize>> {
    let is_token_byte = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.+".contains(byte);
    let len = line[prefix.end..].bytes().take(LONGEST_PART).take_while(is_token_byte).count();
    let (whole, after) = line[prefix.end..].split_at(len);
    let body = whole.trim_end_matches('.');
    let run = longest_run(body);
    if len == LONGEST_PART || run.len() < SHORTEST_PART || WEAK_PREFIXES.contains(&&line[prefix.clone()]) {
        return None;
    }
    let is_at_cut = after.is_empty() || whole.ends_with("...") || CUT_MARKS.iter().any(|mark| after.starts_with(mark));
    let is_name_like = run.bytes().all(|byte| byte.is_ascii_lowercase()) || is_mostly_words(run);
    (is_at_cut && !is_name_like || looks_generated(body)).then_some(prefix.start..prefix.end + body.len())
}
