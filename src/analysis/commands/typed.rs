//! Reads what was typed at a prompt, over all the lines that it takes.

use std::sync::LazyLock;

use regex::Regex;
use unicode_width::UnicodeWidthChar;

use super::prompt::compile;
use crate::text::Snapshot;

/// A gap of this many spaces sets off a right-hand prompt even after a resize has moved it from the edge.
const WIDE_GAP: usize = 8;
const MAX_TYPED_LINES: usize = 200;

/// What bash and zsh show before each further line of a command, such as `> ` and `for dquote> `.
static CONTINUATION: LazyLock<Regex> = LazyLock::new(|| compile(r"^(?:(?:[a-z]+ )*[a-z]*>|∙|…|\.{2,3})(?: |$)"));
static HERE_DOCUMENT: LazyLock<Regex> = LazyLock::new(|| compile(r#"^<<-? *['"\\]?([A-Za-z_][A-Za-z0-9_]*)"#));

#[derive(Debug)]
pub struct Typed<'a> {
    pub text: String,
    /// The part of the prompt at the right edge.
    pub right_prompt: &'a str,
    /// One past its last line.
    pub end: usize,
}

impl<'a> Typed<'a> {
    /// `first` is what follows the prompt on `line`. Lines from `limit` on are not part of it.
    pub fn read(snapshot: &'a Snapshot, line: usize, first: &'a str, limit: usize) -> Self {
        let limit = limit.min(line + MAX_TYPED_LINES);
        let (first, right_prompt) = split_right_prompt(first, snapshot.cells_to_right_edge(line) <= 2);
        let (mut text, mut end) = (first.to_owned(), line + 1);
        if right_prompt.is_empty() && !first.is_empty() {
            end = append_wrapped(snapshot, &mut text, end, limit);
        }
        let mut syntax = Syntax::default();
        syntax.feed(&text);
        // Pasted lines, and all of fish's, have no prompt of their own. They count only if they finish the command.
        let (mut sure_length, mut sure_end) = (text.len(), end);
        while syntax.is_unfinished() && end < limit {
            let (next, start, all_are_sure) = (snapshot.line(end), text.len() + 1, sure_end == end);
            let prompt = CONTINUATION.find(next);
            text.push('\n');
            text.push_str(prompt.map_or(next.trim_start(), |prompt| &next[prompt.end()..]));
            end = append_wrapped(snapshot, &mut text, end + 1, limit);
            syntax.feed(&text[start..]);
            if !syntax.is_unfinished() || (all_are_sure && prompt.is_some()) {
                (sure_length, sure_end) = (text.len(), end);
            }
        }
        text.truncate(sure_length);
        Self { text: text.trim().to_owned(), right_prompt, end: sure_end }
    }

    /// Whether nothing ran: the person pressed Enter on an empty line, or gave the line up with Ctrl-C.
    pub fn is_unused(&self) -> bool {
        self.text.is_empty() || self.text.ends_with("^C")
    }
}

/// Joins what follows a prompt with the lines that continue it at a secondary prompt, and counts those lines.
pub fn join_continued<'a>(first: &str, following: impl Iterator<Item = &'a str>) -> (String, usize) {
    let (mut text, mut count) = (split_right_prompt(first.trim_end(), false).0.to_owned(), 0);
    let mut syntax = Syntax::default();
    syntax.feed(&text);
    for line in following.take(MAX_TYPED_LINES).map(str::trim_end) {
        let is_open = syntax.is_unfinished() && !text.ends_with("^C");
        let Some(prompt) = CONTINUATION.find(line).filter(|_| is_open) else { break };
        syntax.feed(&line[prompt.end()..]);
        text.extend(["\n", &line[prompt.end()..]]);
        count += 1;
    }
    (text, count)
}

/// Splits at the widest gap, if that is one before a right-hand prompt.
fn split_right_prompt(rest: &str, reaches_edge: bool) -> (&str, &str) {
    let (mut widest, mut start) = (0..0, 0);
    for (at, character) in rest.char_indices().filter(|(_, character)| *character != ' ') {
        if at - start >= widest.len() {
            widest = start..at;
        }
        start = at + character.len_utf8();
    }
    let is_gap = widest.len() >= if reaches_edge { 2 } else { WIDE_GAP };
    let is_quoted = rest[widest.end..].contains(['\'', '"']);
    if is_gap && !is_quoted { (&rest[..widest.start], &rest[widest.end..]) } else { (rest, "") }
}

/// Adds the lines from `next` on that continue a full row, and gives the line after them. zsh and fish wrap a long
/// command themselves, so the terminal does not join its rows.
fn append_wrapped(snapshot: &Snapshot, text: &mut String, mut next: usize, limit: usize) -> usize {
    let is_one_row = |line: usize| snapshot.row_of(line + 1) - snapshot.row_of(line) == 1;
    while next < limit && is_one_row(next - 1) && !snapshot.line(next).is_empty() {
        // A wide character does not fit in one free cell, which so says nothing of a space.
        let starts_wide = snapshot.line(next).starts_with(|first: char| first.width() == Some(2));
        match snapshot.cells_to_right_edge(next - 1) {
            0 => {}
            1 if starts_wide => {}
            1 => text.push(' '),
            2 if starts_wide && !text.is_ascii() => text.push(' '),
            _ => break,
        }
        text.push_str(snapshot.line(next));
        next += 1;
    }
    next
}

/// As much of shell syntax as tells whether a command goes on in the next line.
#[derive(Default)]
struct Syntax {
    quote: Option<char>,
    open_blocks: usize,
    /// The line that will end a here-document.
    delimiter: Option<String>,
    ends_in_an_operator: bool,
}

impl Syntax {
    fn is_unfinished(&self) -> bool {
        self.quote.is_some() || self.open_blocks > 0 || self.delimiter.is_some() || self.ends_in_an_operator
    }

    fn feed(&mut self, line: &str) {
        if self.delimiter.is_some() {
            self.delimiter.take_if(|delimiter| delimiter == line.trim());
            return;
        }
        let (mut unquoted, mut is_escaped) = (String::new(), false);
        for (at, character) in line.char_indices() {
            match (character, self.quote) {
                _ if is_escaped => is_escaped = false,
                ('\\', None | Some('"')) => is_escaped = true,
                (_, Some(quote)) => self.quote = Some(quote).filter(|quote| *quote != character),
                ('\'' | '"', None) => {
                    self.quote = Some(character);
                    unquoted.push('_');
                }
                ('#', None) if unquoted.is_empty() || unquoted.ends_with(' ') => break,
                ('<', None) if !unquoted.ends_with('<') => {
                    let delimiter = HERE_DOCUMENT.captures(&line[at..]).map(|found| found[1].to_owned());
                    self.delimiter = delimiter.or(self.delimiter.take());
                    unquoted.push(character);
                }
                _ => unquoted.push(character),
            }
        }
        self.ends_in_an_operator = is_escaped || ["|", "&&"].iter().any(|operator| unquoted.ends_with(operator));
        self.count_blocks(&unquoted);
    }

    fn count_blocks(&mut self, unquoted: &str) {
        let keywords = unquoted
            .split([';', '&', '|', '(', ')', '{'])
            .filter_map(|simple| simple.split_whitespace().find(|word| !["do", "then", "time", "!"].contains(word)));
        let (mut opened, mut closed) = (unquoted.matches(['(', '{']).count(), unquoted.matches([')', '}']).count());
        for keyword in keywords {
            opened += usize::from(["for", "while", "until", "if", "case", "begin"].contains(&keyword));
            closed += usize::from(["done", "fi", "esac", "end"].contains(&keyword));
        }
        self.open_blocks = (self.open_blocks + opened).saturating_sub(closed);
    }
}
