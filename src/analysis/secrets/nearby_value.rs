//! Finds the value that follows a secret's name across any spacing, quotes and punctuation.
//!
//! Tables, calls, markup and prose all put a name before its value. So does much harmless text, so here the value
//! itself must look like a secret.

use std::ops::Range;

use super::Span;
use super::names::{Meaning, ends_with_secret_word, meaning};
use super::values::{is_code, is_from_source, is_literal, is_path, is_uuid, looks_generated, may_be_chosen_password};

/// The gap and the value are each judged by at most this many bytes, which keeps the work linear.
const REACH: usize = 256;

/// Words that may stand between a name and its value.
const LINKING_WORDS: &[&str] = &["is", "to", "value", "str", "string", "text"];

/// The secret after the name at these bytes of `text`. It is on the same line, or alone on the next.
pub fn find(text: &str, name: Range<usize>) -> Option<Span> {
    // After a slash it is part of a path, unless it is a flag such as `/password:`.
    if text[..name.start].ends_with('/') && !(text[..name.start].ends_with(" /") && text[name.end..].starts_with(':')) {
        return None;
    }
    // The name's own characters may have run on into `->` or a row of dots.
    let name = name.start..text[..name.end].trim_end_matches(['-', '.']).len();
    let after_name = within_reach(&text[name.end..]);
    let gap = &after_name[..gap_len(after_name)];
    // With no gap the name is part of a longer word. A bracket alone opens a call or a structure in code.
    if matches!(gap, "" | "(" | "{" | "[") {
        return None;
    }
    let start = name.end + gap.len();
    let value = word(within_reach(&text[start..]));
    let is_generated = looks_generated(value) && !value.contains("::");
    let continues_flag = text[name.clone()].starts_with('-') && gap.contains("\\\n");
    if !(is_generated || may_be_chosen_password(value) && (sets_value_apart(gap) || continues_flag)) {
        return None;
    }
    let rest = within_reach(&text[start + value.len()..]).split('\n').next().unwrap_or_default();
    let is_alone = !rest.contains(char::is_alphanumeric);
    let is_in_place = if gap.contains('\n') { is_alone && continues_line(gap) } else { is_alone || is_generated };
    let is_harmless =
        is_path(value) || value.contains("://") || !is_literal(value) || is_code(value, rest) || is_from_source(value);
    if is_harmless || !is_in_place {
        return None;
    }
    let kind = match meaning(with_word_before(text, name.clone()))? {
        _ if &text[name.clone()] == "key" && is_pgp_fingerprint(value) => return None,
        Meaning::Secret(kind) if is_generated || kind == "password" => kind,
        // A function such as `find_key(…)` takes much that is no secret.
        Meaning::Hint if gap.starts_with('(') || value.len() < 16 || is_uuid(value) => return None,
        Meaning::Hint if is_generated && ends_with_secret_word(&text[name]) => "secret",
        _ => return None,
    };
    Some(Span { range: start..start + word(&text[start..]).len(), kind })
}

/// Whether `value` is what names a public key, as in `signing key …`.
fn is_pgp_fingerprint(value: &str) -> bool {
    matches!(value.len(), 16 | 40) && value.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'A'..=b'F'))
}

fn within_reach(text: &str) -> &str {
    &text[..text.floor_char_boundary(REACH)]
}

/// The name and the word before it, since people write `API key` and `next token` in two.
fn with_word_before(text: &str, name: Range<usize>) -> &str {
    let is_one_word = text[name.clone()].bytes().all(|byte| byte.is_ascii_alphabetic());
    let before = text[..name.start].strip_suffix(' ').filter(|_| is_one_word);
    let word_start = before.map(|before| before.trim_end_matches(|c: char| c.is_ascii_alphabetic()).len());
    &text[word_start.unwrap_or(name.start)..name.end]
}

/// The length of the spacing, quotes, punctuation and linking words that start `text`.
fn gap_len(text: &str) -> usize {
    let is_gap =
        |c: char| !c.is_alphanumeric() && !matches!(c, '/' | '+' | '_' | '~' | '@' | '#' | '%' | '$' | '&' | ';' | '^');
    let mut rest = text.trim_start_matches(is_gap);
    loop {
        let word = &rest[..rest.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(rest.len())];
        let is_link = LINKING_WORDS.iter().any(|link| link.eq_ignore_ascii_case(word));
        // The shell's `$'…'`, and a string's prefix as in `b"…"`.
        let opens_string = rest.starts_with("$'") || word.len() == 1 && rest[1..].starts_with(['"', '\'']);
        let is_escape = rest.starts_with(['n', 'r', 't']) && text[..text.len() - rest.len()].ends_with('\\');
        let skipped = if is_link { word.len() } else { usize::from(opens_string || is_escape) };
        if skipped == 0 {
            return text.len() - rest.len();
        }
        rest = rest[skipped..].trim_start_matches(is_gap);
    }
}

/// The value that starts `text`, without the punctuation that closes it.
fn word(text: &str) -> &str {
    let ends_word = |byte: u8| {
        !byte.is_ascii_graphic() || matches!(byte, b'"' | b'\'' | b'`' | b'<' | b'>' | b'|' | b',' | b';' | b'\\')
    };
    let end = text.bytes().position(ends_word).unwrap_or(text.len());
    text[..end].trim_end_matches(['.', ':', ')', ']', '}', '*'])
}

/// Whether a gap with a line break in it goes on to a value: after a backslash, or indented under `name:`.
fn continues_line(gap: &str) -> bool {
    gap.split_once('\n').is_some_and(|(first, second)| {
        let is_indented_value = second.starts_with([' ', '\t']) && gap.contains([':', '=']) && !first.contains(',');
        !second.contains('\n') && (first.ends_with('\\') || is_indented_value)
    })
}

/// Whether a gap is what parts the cells of a table, or a loosely spaced `=`, and so more than a space between words.
fn sets_value_apart(gap: &str) -> bool {
    gap != " "
        && gap.ends_with([' ', '\t', '|', '│', '┃', '║'])
        && gap.chars().all(|c| " \t=|│┃║".contains(c))
        && !gap.contains("==")
}
