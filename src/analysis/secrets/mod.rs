//! Finds secrets in terminal text and replaces them with markers.
//!
//! One pass over the text looks for keywords. Only a line that holds one is examined, and only by the rules that the
//! keyword names.

mod command_output;
mod cut_token;
mod encoded;
mod failed_assertion;
mod lines;
mod named_value;
mod names;
mod nearby_value;
mod private_key;
mod rules;
mod scan;
mod structured;
#[cfg(test)]
mod tests;
mod values;

use std::borrow::Cow;
use std::ops::Range;

/// How every marker starts. The kind and `]` follow.
pub const MARKER_PREFIX: &str = "[REDACTED:";

/// Where a secret is, and what sort it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret {
    /// Counted from 0.
    pub line: usize,
    /// Bytes within that line.
    pub range: Range<usize>,
    pub kind: &'static str,
}

/// Secrets in `text`, whole lines separated by '\n'. They are sorted, never overlap and never span lines.
pub fn find(text: &str) -> Vec<Secret> {
    let (mut line, mut line_start, mut counted_to) = (0, 0, 0);
    let place = |Span { range, kind }| {
        for newline in memchr::memchr_iter(b'\n', &text.as_bytes()[counted_to..range.start]) {
            line += 1;
            line_start = counted_to + newline + 1;
        }
        counted_to = range.start;
        Secret { line, range: range.start - line_start..range.end - line_start, kind }
    };
    spans(text).into_iter().map(place).collect()
}

/// `text` with each secret replaced by `[REDACTED:kind]`; borrowed when there is none.
///
/// Idempotent: a marker, even one cut short at the end of a line, is never a secret.
pub fn redact(text: &str) -> Cow<'_, str> {
    match spans(text).as_slice() {
        [] => Cow::Borrowed(text),
        spans => Cow::Owned(replace(text, 0..text.len(), spans)),
    }
}

/// Whether this line could belong to a private key's body, so that a caller whose window starts or ends on it must
/// read further.
pub fn may_be_key_body(line: &str) -> bool {
    private_key::may_be_body(line)
}

/// How many of these lines, the first of a window into a longer text, cannot be redacted without the lines above it.
/// The first of all may be the end of a line.
pub fn lines_lacking_context<'a>(window: impl Iterator<Item = &'a str>) -> usize {
    let may_need_context = |line: &str| {
        lines::may_be_password(lines::unquoted(line))
            || line.split_whitespace().next().is_some_and(lines::is_generated_word)
            || lines::labelled_value(line).is_some()
            || structured::is_value_line(line)
            || structured::netrc_value(line).is_some()
            || encoded::data_value(line).is_some()
    };
    // Any line can start with the output of the command just above it.
    let mut count = 2;
    for (index, line) in window.enumerate().take(lines::REACH + encoded::MAX_ENTRIES) {
        let is_near_top = index <= lines::REACH;
        // A Kubernetes secret's entries can go on beyond the reach of other rules.
        if is_near_top && may_need_context(line) || !is_near_top && encoded::data_value(line).is_some() {
            count = count.max(index + 1);
        } else if index > lines::REACH && index >= count + lines::REACH / 2 {
            break;
        }
    }
    count
}

/// A secret, as bytes of the whole text.
#[derive(Clone)]
struct Span {
    range: Range<usize>,
    kind: &'static str,
}

/// The secrets in `text`, such that replacing them leaves none.
fn spans(text: &str) -> Vec<Span> {
    let found = candidates(text);
    let mut settled = Vec::with_capacity(found.len());
    let mut rest = found.as_slice();
    while let Some(first) = rest.first() {
        let line = line_around(text, first.range.start);
        let (on_line, later) = rest.split_at(rest.partition_point(|span| span.range.start < line.end));
        // A marker changes how its neighbours read, as when two tokens touch. Giving up the whole of such a line
        // keeps redaction idempotent without a loop that could be quadratic.
        if candidates(&replace(text, line.clone(), on_line)).is_empty() {
            settled.extend_from_slice(on_line);
        } else {
            settled.push(Span { range: line, kind: first.kind });
        }
        rest = later;
    }
    settled
}

/// What the rules match outside markers, sorted and merged.
fn candidates(text: &str) -> Vec<Span> {
    let mut found = scan::scan(text);
    encoded::find(text, &mut found);
    found.retain(|span| !touches_marker(text, &span.range));
    merge(found)
}

/// Bounds the search for a marker's ends, which would otherwise be as long as the line.
const LONGEST_MARKER: usize = 48;

/// Whether `range` holds a marker or starts inside one.
fn touches_marker(text: &str, range: &Range<usize>) -> bool {
    let from = range.start.saturating_sub(LONGEST_MARKER);
    let bracket = memchr::memrchr(b'[', &text.as_bytes()[from..=range.start]).map(|offset| from + offset);
    text[range.clone()].contains(MARKER_PREFIX)
        || bracket.is_some_and(|bracket| bracket + marker_len(&text[bracket..]) > range.start)
}

/// The length of the marker, whole or cut short, that starts `text`; 0 if there is none.
fn marker_len(text: &str) -> usize {
    let shared = text.bytes().zip(MARKER_PREFIX.bytes()).take_while(|(a, b)| a == b).count();
    let rest = &text[shared..];
    if shared == MARKER_PREFIX.len() {
        shared + rest.bytes().take(LONGEST_MARKER).take_while(|byte| byte.is_ascii_lowercase() || *byte == b'_').count()
    } else if rest.is_empty() || rest.starts_with(['\n', '…']) {
        shared
    } else {
        0
    }
}

/// Joins spans that overlap. A token's own kind says more than that of the name it was given to.
fn merge(mut spans: Vec<Span>) -> Vec<Span> {
    spans.sort_by_key(|span| span.range.start);
    spans.dedup_by(|next, kept| {
        let overlaps = next.range.start < kept.range.end;
        if overlaps {
            kept.range.end = kept.range.end.max(next.range.end);
            if rules::GENERIC_KINDS.contains(&kept.kind) && !rules::GENERIC_KINDS.contains(&next.kind) {
                kept.kind = next.kind;
            }
        }
        overlaps
    });
    spans
}

/// The `part` of `text`, with markers in place of `spans`.
fn replace(text: &str, part: Range<usize>, spans: &[Span]) -> String {
    let mut redacted = String::with_capacity(part.len());
    let mut copied_to = part.start;
    for span in spans {
        redacted.extend([&text[copied_to..span.range.start], MARKER_PREFIX, span.kind, "]"]);
        copied_to = span.range.end;
    }
    redacted + &text[copied_to..part.end]
}

/// The line that holds byte `at`, without its newline.
fn line_around(text: &str, at: usize) -> Range<usize> {
    let (before, after) = text.as_bytes().split_at(at);
    let start = memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1);
    start..memchr::memchr(b'\n', after).map_or(text.len(), |newline| at + newline)
}

/// A range within a line, as a range within the text in which that line starts at `by`.
fn shift(range: Range<usize>, by: usize) -> Range<usize> {
    range.start + by..range.end + by
}
