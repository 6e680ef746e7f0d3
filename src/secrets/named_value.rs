//! Reads `name = value` in its many spellings, and tells a secret value from code, a path or a placeholder.

use std::ops::Range;

use super::Span;
use super::private_key::looks_encoded;
use super::rules::{
    HARMLESS_TOKENS, HARMLESS_WORDS, PASSWORD_ABBREVIATIONS, SECRET_ENDINGS, SECRET_WORDS, SETTING_COMMANDS,
    is_ordinary_word,
};

pub struct Reading {
    pub secret: Option<Span>,
    /// Keywords before this byte need no reading of their own.
    pub resume_at: usize,
}

/// A harmless value is searched for names of its own only up to this length, which keeps the work linear.
const LONGEST_REREAD_VALUE: usize = 256;

/// Reads the name around byte `keyword_at` of `line`, and its value if it has one.
pub fn read(line: &str, keyword_at: usize) -> Reading {
    let is_name_char = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.');
    let before = line[..keyword_at].trim_end_matches(is_name_char);
    let after_name = line[keyword_at..].trim_start_matches(is_name_char);
    let name_end = line.len() - after_name.len();
    let name = &line[before.len()..name_end];
    let nothing = Reading { secret: None, resume_at: name_end };

    let Some((separator, rest)) = separator(before, name, after_name) else { return nothing };
    let Some(meaning) = meaning(name) else { return nothing };
    let (within_rest, quoted) = value_range(rest, before.ends_with(['?', '&']));
    let range = super::shift(within_rest, line.len() - rest.len());
    let pair = Pair { before, name, separator, value: &line[range.clone()], quoted, after: &line[range.end..] };
    match pair.secret_kind(meaning) {
        Some(kind) => Reading { resume_at: range.end, secret: Some(Span { range, kind }) },
        None if range.len() > LONGEST_REREAD_VALUE => Reading { secret: None, resume_at: range.end },
        None => nothing,
    }
}

/// Whether `value` is the thing itself, and not a variable, a template or a mask that stands for it.
pub fn is_literal(value: &str) -> bool {
    let is_variable = value.strip_prefix('$').is_some_and(|rest| {
        let name = rest.split(['/', ':', '.', ' ']).next().unwrap_or(rest);
        rest.starts_with(['{', '('])
            || name.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
            || name.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_')
    });
    let is_template = ["{{", "#{", "%(", "`"].iter().any(|opening| value.starts_with(opening))
        || [('<', '>'), ('{', '}'), ('%', '%')].iter().any(|&(a, z)| value.starts_with(a) && value.ends_with(z))
        || matches!(value, "%s" | "%v" | "%q");
    let is_mask = value.len() <= 3 && !value.contains(char::is_alphanumeric)
        || value.trim_matches(['*', '•', '.', '-', '#', ' ']).is_empty()
        || value.ends_with("****")
        || matches!(value, "[REDACTED]" | "[FILTERED]" | "[MASKED]" | "[redacted]" | "[hidden]");
    !(is_variable || is_template || is_mask)
}

pub fn is_more_than_a_word(value: &str) -> bool {
    is_literal(value) && !is_identifier(value)
}

/// Whether `value` changes between digits, capitals and small letters more often than names and words do.
pub fn looks_random(value: &str) -> bool {
    let changes = value.as_bytes().windows(2).filter(|pair| {
        let digit_meets_letter =
            pair.iter().all(u8::is_ascii_alphanumeric) && pair[0].is_ascii_digit() != pair[1].is_ascii_digit();
        digit_meets_letter || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
    });
    let has_digit = value.bytes().any(|byte| byte.is_ascii_digit());
    value.len() >= 12 && changes.count() * if has_digit { 7 } else { 5 } >= value.len()
}

#[derive(Clone, Copy, PartialEq)]
enum Separator {
    /// `name=value`, as in the environment, a flag or a query string.
    Equals,
    /// `name = value` or `name: value`, which code and prose use too.
    Spaced,
    /// `--name value`, or `set name value`.
    Flag,
}

/// The separator that follows a name, and the text after it.
fn separator<'a>(before: &str, name: &str, after_name: &'a str) -> Option<(Separator, &'a str)> {
    let unquoted = after_name.trim_start_matches('\\').strip_prefix(['"', '\'']);
    let rest = unquoted.map_or(after_name, |rest| rest.strip_prefix(']').unwrap_or(rest));
    let operator = rest.trim_start_matches([' ', '\t']);
    if let Some(value) = ["=>", ":=", "?="].iter().find_map(|spelling| operator.strip_prefix(spelling)) {
        Some((Separator::Spaced, value.trim_start()))
    } else if let Some(value) = operator.strip_prefix('=') {
        let is_tight = operator.len() == after_name.len();
        let reading = if is_tight { (Separator::Equals, value) } else { (Separator::Spaced, value.trim_start()) };
        (!value.starts_with(['=', '~']) || is_tight && !value.starts_with('=')).then_some(reading)
    } else if let Some(value) = operator.strip_prefix(':') {
        // A bare colon is more often part of `token::parse` or `/etc/passwd:12`. Go prints structs with one.
        let is_mapping = unquoted.is_some()
            || value.starts_with([' ', '\t', '"', '\''])
            || name == "Password" && !value.starts_with(':');
        (is_mapping && !before.ends_with('/')).then(|| (Separator::Spaced, value.trim_start()))
    } else {
        let takes_argument = name.starts_with('-')
            || name.contains('_') && SETTING_COMMANDS.iter().any(|command| before.ends_with(command));
        let value = after_name.strip_prefix(' ').filter(|value| takes_argument && !value.starts_with(['-', '[']))?;
        Some((Separator::Flag, value))
    }
}

#[derive(Clone, Copy)]
enum Meaning {
    /// The name says that its value is a secret of this kind.
    Secret(&'static str),
    /// The name only suggests it.
    Hint,
}

fn meaning(name: &str) -> Option<Meaning> {
    let words = words(name);
    let is_in = |list: &[&str], word: &str| list.iter().any(|entry| entry.eq_ignore_ascii_case(word));
    let (last, earlier) = words.split_last()?;
    let joined = words.concat().to_ascii_lowercase();
    let previous = earlier.last().copied().unwrap_or_default();
    if let Some(&(_, kind)) = SECRET_ENDINGS.iter().find(|(ending, _)| joined.ends_with(ending)) {
        let is_harmless = kind == "token" && is_in(HARMLESS_TOKENS, previous) || words[0].eq_ignore_ascii_case("no");
        (!is_harmless).then_some(Meaning::Secret(kind))
    } else if is_in(PASSWORD_ABBREVIATIONS, last) && (!earlier.is_empty() || name == "Pwd") {
        Some(Meaning::Secret("password"))
    } else {
        let is_hint = words.iter().any(|word| is_in(SECRET_WORDS, word))
            && !words.iter().any(|word| is_in(HARMLESS_WORDS, word))
            && !matches!(joined.as_str(), "key" | "pwd");
        is_hint.then_some(Meaning::Hint)
    }
}

/// Splits at punctuation and at the humps of camel case.
fn words(name: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for part in name.split(['_', '-', '.']).filter(|part| !part.is_empty()) {
        let mut start = 0;
        for (index, pair) in part.as_bytes().windows(2).enumerate() {
            if pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase() {
                words.push(&part[start..=index]);
                start = index + 1;
            }
        }
        words.push(&part[start..]);
    }
    words
}

/// Where the value that starts `text` lies, inside its quotes if it has them, and whether it has.
fn value_range(text: &str, in_query: bool) -> (Range<usize>, bool) {
    for opening in ["\"", "'", "\\\"", "b'", "b\"", "Some(\""] {
        let Some(inside) = text.strip_prefix(opening) else { continue };
        let closing = opening.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == '(');
        let is_unescaped = |&at: &usize| closing != "\"" || !inside[..at].ends_with('\\');
        let len = inside.match_indices(closing).map(|(at, _)| at).find(is_unescaped).unwrap_or(inside.len());
        return (opening.len()..opening.len() + len, true);
    }
    let starts_pair = |rest: &str| {
        let after_name = rest.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == '_');
        after_name.len() + 1 < rest.len() && after_name.starts_with('=') && !after_name.starts_with("==")
    };
    let ends_value = |&(at, c): &(usize, char)| match c {
        '&' if in_query => true,
        '&' | ';' | ',' => starts_pair(&text[at + 1..]),
        '"' | '\'' => !text[at + 1..].starts_with(char::is_alphanumeric) || text[..at].ends_with(['(', '[', ':', ',']),
        _ => c.is_whitespace(),
    };
    let end = text.char_indices().find(ends_value).map_or(text.len(), |(at, _)| at);
    let mut value = text[..end].trim_end_matches([',', ';', '\\']);
    if !value.contains(['(', '{', '[']) {
        value = value.trim_end_matches([')', '}', ']', ':']);
    }
    (0..value.len(), false)
}

/// A name and its value, with the rest of their line.
struct Pair<'a> {
    before: &'a str,
    name: &'a str,
    separator: Separator,
    value: &'a str,
    quoted: bool,
    after: &'a str,
}

impl Pair<'_> {
    fn secret_kind(&self, meaning: Meaning) -> Option<&'static str> {
        let value = self.value;
        // The armour stays so that the body on the following lines can still be recognised.
        let is_armour = value.starts_with("-----BEGIN") && !value.contains(char::is_lowercase);
        // In `print("token: " + token)` the quote closes a string.
        let is_outside_quotes = self.quoted && value.starts_with([' ', ')', ',']);
        if !is_literal(value)
            || is_path(value)
            || is_armour
            || is_outside_quotes
            || !self.quoted && is_code(value, self.after)
        {
            return None;
        }
        match meaning {
            Meaning::Hint => {
                let is_opaque = value.len() >= 16 && !value.contains(' ') && !value.contains("://") && !is_uuid(value);
                (is_opaque && looks_random(value)).then_some("secret")
            }
            Meaning::Secret(kind) => self.holds_secret(kind == "password").then_some(kind),
        }
    }

    fn holds_secret(&self, is_password: bool) -> bool {
        let value = self.value;
        let is_upper_case = !self.name.contains(char::is_lowercase);
        if is_upper_case && self.separator == Separator::Equals {
            return true;
        }
        if is_ordinary_word(value) || is_version(value) {
            false
        } else if self.quoted || looks_random(value) {
            true
        } else if value.bytes().all(|byte| byte.is_ascii_digit()) {
            value.len() >= if is_password { 4 } else { 8 }
        } else if is_identifier(value) {
            self.word_is_secret(is_password || is_upper_case)
        } else {
            value.len() >= 4 && !value.trim_start_matches('&').starts_with(['(', '[', '{', '<'])
                || value.len() >= 12 && self.after.is_empty()
        }
    }

    /// A bare word may be a weak password, a variable or the start of a sentence: only its setting can tell.
    fn word_is_secret(&self, is_likely: bool) -> bool {
        let is_variable = self.after.starts_with([',', ')']) || self.value.contains('.');
        let ends_line = self.after.is_empty() || self.after.starts_with(" #");
        let is_metavariable = self.name.starts_with('-') && !self.value.contains(char::is_lowercase);
        let is_header = || self.name.get(..2).is_some_and(|start| start.eq_ignore_ascii_case("x-"));
        let starts_line = || !self.before.chars().rev().any(char::is_alphabetic) && !self.name.starts_with("self.");
        !is_variable
            && !is_metavariable
            && match self.separator {
                Separator::Equals => true,
                Separator::Flag => ends_line || self.after.starts_with(" -"),
                Separator::Spaced => {
                    let is_long = self.value.len() >= 16;
                    is_header() || ends_line && (is_likely || is_long) && !self.value.contains('_') && starts_line()
                }
            }
    }
}

fn is_identifier(value: &str) -> bool {
    value.chars().all(|c| c.is_alphabetic() || matches!(c, '_' | '.' | '?' | ':'))
}

/// A call, an index, a generic type, a path in a module, a reference or a field. `after` is the rest of the line.
fn is_code(value: &str, after: &str) -> bool {
    let target = value.trim_start_matches(['&', '*']);
    let suffix = target.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '!'));
    let name = &target[..target.len() - suffix.len()];
    if !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') || name.split(['.', '_']).any(looks_random) {
        return false;
    }
    if suffix.is_empty() {
        let is_reference = target.len() < value.len() && is_identifier(name);
        return is_reference || name.contains('.') && after.starts_with([',', ')', ';']);
    }
    // A generated password may hold brackets too, but they seldom close as code's do.
    let closes_like_code = match suffix.rfind([')', ']', '>']) {
        Some(at) => !suffix[at + 1..].starts_with(|c| !matches!(c, '.' | '?' | ':' | '(' | '[')),
        None => suffix.len() == 1 || after.starts_with(',') || after.chars().take(200).any(|c| ")]>{".contains(c)),
    };
    suffix.starts_with("::") || suffix.starts_with(['(', '[', '<']) && closes_like_code
}

/// Base64 may start with a slash too.
fn is_path(value: &str) -> bool {
    let is_base64 =
        value.len() >= 20 && !value.contains(['.', '_', '-']) && looks_encoded(value) && looks_random(value);
    ["/", "~/", "./", "../"].iter().any(|start| value.starts_with(start)) && !is_base64
}

/// As in `"jsonwebtoken": "^9.0.2"`.
fn is_version(value: &str) -> bool {
    let number = value.trim_start_matches(['^', '~', '>', '=', 'v']);
    number.contains('.') && number.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
}

fn is_uuid(value: &str) -> bool {
    value.split('-').map(str::len).eq([8, 4, 4, 4, 12])
}
