//! Reads `name = value` in its usual spellings. There the syntax speaks for a secret, so even a weak one is found.

use std::ops::Range;

use super::Span;
use super::names::{Meaning, SETTING_COMMANDS, meaning};
use super::values::{
    is_code, is_from_source, is_identifier, is_literal, is_ordinary_word, is_passphrase, is_path, is_uuid, is_version,
    looks_generated, looks_random, may_be_chosen_password,
};

pub struct Reading {
    pub secret: Option<Span>,
    /// Keywords before this byte need no reading of their own.
    pub resume_at: usize,
}

/// A harmless value is searched for names of its own only up to this length, which keeps the work linear.
const LONGEST_REREAD_VALUE: usize = 256;

/// Reads the value, if it has one, of the name at these bytes of `line`.
pub fn read(line: &str, name: Range<usize>) -> Reading {
    read_as(line, name.clone(), &line[name])
}

/// Reads the value of the key at these bytes of `line`, as if that key were `name`.
pub fn read_as<'a>(line: &'a str, key: Range<usize>, name: &'a str) -> Reading {
    let name_end = key.end;
    let (before, after_name) = (&line[..key.start], &line[name_end..]);
    let nothing = Reading { secret: None, resume_at: name_end };

    let Some((separator, rest)) = separator(before, name, after_name) else { return nothing };
    // Test runners print `PASS: name`.
    if name == "PASS" && after_name.starts_with(':') {
        return nothing;
    }
    // `pwd` alone is most often a directory.
    let Some(meaning) = meaning(name).or((name == "pwd").then_some(Meaning::Hint)) else { return nothing };
    let (within_rest, quoted) = value_range(rest, before.ends_with(['?', '&']));
    let range = super::shift(within_rest, line.len() - rest.len());
    let pair = Pair { before, name, separator, value: &line[range.clone()], quoted, after: &line[range.end..] };
    if let Meaning::Secret(kind) = meaning
        && let Some(phrase) = pair.phrase(&line[range.start..], kind)
    {
        let range = range.start..range.start + phrase.len();
        return Reading { resume_at: range.end, secret: Some(Span { range, kind }) };
    }
    match pair.secret_kind(meaning) {
        Some(kind) => Reading { resume_at: range.end, secret: Some(Span { range, kind }) },
        None if range.len() > LONGEST_REREAD_VALUE => Reading { secret: None, resume_at: range.end },
        None => nothing,
    }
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
        // To a shell, `NAME= word` is an empty value and a command. Elsewhere the space means nothing.
        let is_set_off = value.starts_with([' ', '\t'])
            && name.contains(char::is_lowercase)
            && is_plain_word(value.trim_start().trim_start_matches(['"', '\'']));
        let is_tight = operator.len() == after_name.len() && !is_set_off;
        let reading = if is_tight { (Separator::Equals, value) } else { (Separator::Spaced, value.trim_start()) };
        (!value.starts_with(['=', '~']) || is_tight && !value.starts_with('=')).then_some(reading)
    } else if let Some(value) = operator.strip_prefix(':') {
        let is_mapping = unquoted.is_some()
            || value.starts_with([' ', '\t', '\u{a0}', '"', '\''])
            || name == "Password" && !value.starts_with(':')
            || !before.ends_with(':') && is_plain_word(value);
        (is_mapping && !before.ends_with('/')).then(|| (Separator::Spaced, value.trim_start()))
    } else {
        let is_a_variable = name.contains('_') || !name.contains(char::is_lowercase);
        let takes_argument = name.starts_with('-') || is_a_variable && follows_setting_command(before);
        let value = after_name.trim_start_matches([' ', '\t']);
        let is_argument = value.len() < after_name.len() && !value.starts_with(['-', '[']);
        let is_wide = name.starts_with('-') && after_name.strip_prefix(' ') != Some(value);
        (takes_argument && is_argument && !(is_wide && is_description(before, value)))
            .then_some((Separator::Flag, value))
    }
}

/// Whether `text` starts with a value, where the spacing leaves that in doubt. It may as well be the rest of
/// `token::parse`, `passwd:12:root`, `token:read-only`, an image's tag, `token= user=me`, minified code or HTML.
fn is_plain_word(text: &str) -> bool {
    let text = &text[..text.floor_char_boundary(LONGEST_REREAD_VALUE)];
    let word = text.split([' ', '\t', '"', '\'']).next().unwrap_or(text).trim_end_matches([',', ';', '}', ')']);
    let is_label = word.contains('-') && word.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
    let is_html_entity = word.contains('&') && text[word.len()..].starts_with(';');
    word.len() >= 6
        && !is_label
        && !word.split('-').next().is_some_and(is_version)
        && word.starts_with(char::is_alphanumeric)
        && !is_html_entity
        && !word.contains([':', ',', ';', '=', '(', '[', '{', '}', '<', '|', '?', '/', '\\', '`'])
}

fn follows_setting_command(before: &str) -> bool {
    let ends_with = |command: &&str| {
        let mut words = before.rsplit([' ', '\t']).filter(|word| !word.is_empty());
        command.rsplit(' ').all(|expected| words.next() == Some(expected))
    };
    let may_end_command =
        |before: &str| SETTING_COMMANDS.iter().any(|command| command.bytes().last() == before.bytes().last());
    before.ends_with([' ', '\t']) && may_end_command(before.trim_end()) && SETTING_COMMANDS.iter().any(ends_with)
}

/// Whether `text`, which is set off from a flag by a wide gap, is the flag's description in a program's help.
fn is_description(before_flag: &str, text: &str) -> bool {
    let only_flags_before =
        before_flag.split_whitespace().rev().take(3).all(|word| word.starts_with(['-', '*', '/', '#']));
    let first_word = text.split([' ', '\t']).next().unwrap_or(text);
    let is_value = first_word.starts_with(['"', '\'']) || first_word.contains(|c: char| c.is_ascii_digit());
    only_flags_before && !is_value && !text.ends_with('\\')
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

/// Whether these words read as a command: a common program, or anything with a flag, a path or a shell's syntax.
fn may_be_command(words: &str) -> bool {
    const PROGRAMS: &str = "bash bundle cargo curl docker env exec go java make mysql node npm npx pnpm psql pytest python \
        python3 rails ruby sh sudo terraform uv yarn";
    let mut words = words.split_whitespace().peekable();
    words.peek().is_some_and(|first| PROGRAMS.split(' ').any(|program| program == *first))
        || words
            .any(|word| word.starts_with(['-', '$', '(', '[']) || word.contains(['/', '=', '|', ';', '\\', '"', '>']))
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
    /// The whole of an unquoted value with spaces, which starts `rest`. Only an assignment that starts its line has one.
    fn phrase<'a>(&self, rest: &'a str, kind: &str) -> Option<&'a str> {
        if self.quoted || self.separator == Separator::Flag || rest.len() > LONGEST_REREAD_VALUE {
            return None;
        }
        // `grep` puts a file's name first.
        let margin = self.before.trim_end_matches("export ");
        let starts_line = !margin.chars().rev().any(char::is_alphabetic) && !margin.contains(['#', '/', '*', '$', '%'])
            || margin.ends_with(':') && !margin.contains(' ');
        let phrase = rest.split(" #").next()?.trim_end();
        let (first, more) = phrase.split_once(' ')?;
        let is_variable = self.separator == Separator::Equals && !self.name.contains(char::is_lowercase);
        let is_value = if is_variable {
            // To a shell, the words after the first are a command.
            is_literal(first) && !first.is_empty() && !looks_generated(first) && !may_be_command(more)
        } else {
            (kind == "password" || self.name.ends_with("secret")) && is_passphrase(phrase)
        };
        (starts_line && is_value && !is_path(first) && !is_code(first, more)).then_some(phrase)
    }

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
                // Any word may follow, as in `DB_PASSWORD_ACME`.
                let is_chosen = self.name.contains("PASSWORD_")
                    && self.separator == Separator::Equals
                    && may_be_chosen_password(value);
                let is_field = !self.quoted && value.contains('.') && is_from_source(value);
                (is_opaque && looks_random(value) && !is_field || is_chosen).then_some("secret")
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

    /// Judges a bare word by its setting, since it may be a weak password, a variable or the start of a sentence.
    fn word_is_secret(&self, is_likely: bool) -> bool {
        let is_variable = self.after.starts_with([',', ')']) || self.value.contains('.');
        let next = self.after.trim_start_matches([' ', '\t']);
        let is_spaced = next.len() < self.after.len();
        let ends_line = next.is_empty() || is_spaced && (next.starts_with('#') || next == "\\");
        let is_metavariable = self.name.starts_with('-') && !self.value.contains(char::is_lowercase);
        let is_header = || self.name.get(..2).is_some_and(|start| start.eq_ignore_ascii_case("x-"));
        let starts_line = || !self.before.chars().rev().any(char::is_alphabetic) && !self.name.starts_with("self.");
        !is_variable
            && !is_metavariable
            && match self.separator {
                Separator::Equals => true,
                Separator::Flag => ends_line || is_spaced && next.starts_with('-'),
                Separator::Spaced => {
                    let is_long = self.value.len() >= 16;
                    is_header() || ends_line && (is_likely || is_long) && !self.value.contains('_') && starts_line()
                }
            }
    }
}
