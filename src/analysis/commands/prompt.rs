//! Splits a line into a prompt and what was typed at it, and reduces the prompt to a shape.
//!
//! A shape is what stays the same while directories, branches, clocks and statuses change. Much output has a shape
//! too, so whether a line is a prompt is decided elsewhere, by comparing it with the pane's other lines.

use std::sync::LazyLock;

use regex::Regex;

use super::status::STATUS_SEGMENT;
use crate::analysis::programs::is_prompt_sign;

/// The triangle between the coloured segments of a Powerline prompt.
const SEGMENT_END: char = '\u{e0b0}';
pub const MAX_PROMPT_BYTES: usize = 240;
const MAX_PROMPT_WORDS: usize = 12;

/// What a prompt shows only at times, before all else: a virtual environment, or a status.
static OCCASIONAL: LazyLock<Regex> =
    LazyLock::new(|| compile(&format!(r"^(?:(?:\([^()@]*\)|\[[0-9|]+\]|{})(?: +|$))+", *STATUS_SEGMENT)));
static CLOCK: LazyLock<Regex> =
    LazyLock::new(|| compile(r"^[\[(]?[0-9]{1,2}:[0-9]{2}(?::[0-9]{2})?(?: ?[AP]M)?[\])]? *"));
/// `user@host`, or the `host:directory user` of macOS.
static LOGIN: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"^[^A-Za-z_]*?([A-Za-z0-9_.-]+[@㉿][A-Za-z0-9_.-]+)|^([A-Za-z][A-Za-z0-9_.-]*):[^ :].* [a-z][a-z0-9_.-]*$")
});
/// An arrow and a directory, then any decorations such as `git:(main) ✗`. No sign ends it.
static ARROW: LazyLock<Regex> =
    LazyLock::new(|| compile(r"^(?:\([^()]*\) )*[➜→]  [^ ]*[^ :](?: [a-z]+:\([^ ]*\))?(?: [^\x00-\x7F]+)*(?: |$)"));
static SHELL_AND_VERSION: LazyLock<Regex> = LazyLock::new(|| compile(r"^-?(?:ba|z|k)?sh-[0-9.]+$"));

pub fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid built-in pattern")
}

/// A line that may be a prompt.
#[derive(Clone, Copy, Debug)]
pub struct Prompt<'a> {
    /// Up to and with its sign.
    pub text: &'a str,
    /// The rest of the line.
    pub typed: &'a str,
    pub shape: Shape<'a>,
    /// Output hardly ever looks like it, so one such line is enough to go by.
    pub is_telling: bool,
}

/// A `Prompt`, and where it is in a snapshot.
#[derive(Clone, Copy, Debug)]
pub struct Candidate<'a> {
    pub line: usize,
    /// The line of its header, or else its own.
    pub top: usize,
    /// The byte of the line at which it starts. Output with no newline at its end comes before that.
    pub column: usize,
    pub prompt: Prompt<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape<'a> {
    pub sign: char,
    pub body: Body<'a>,
}

/// What stands before the sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Body<'a> {
    Nothing,
    /// A user and host.
    Login(&'a str),
    /// A first word that never changes, such as `bash-5.2` or `╰─`.
    Fixed(&'a str),
    /// A directory, which may be any word.
    Directory {
        touches_sign: bool,
    },
    /// Only a clock or something in brackets.
    Gauges,
    /// Parts that only the way they are drawn sets off from the command.
    Drawn,
    /// What a `Template` has learnt, which may or may not hold a directory.
    Learnt {
        says_where: bool,
    },
}

impl<'a> Prompt<'a> {
    /// `learnt_sign` is one more character that may end a prompt.
    pub fn parse(line: &'a str, learnt_sign: Option<char>) -> Option<Self> {
        let start = &line[..line.floor_char_boundary(MAX_PROMPT_BYTES)];
        if let Some((end, sign)) = drawn_end(start) {
            return Some(Self::split(line, end, Shape { sign, body: Body::Drawn }, true));
        }
        if line.starts_with([' ', '\t']) {
            return None;
        }
        let (at, sign) = find_sign(line, learnt_sign)?;
        let (body, is_telling) = body_of(&line[..at], sign)?;
        Some(Self::split(line, at + sign.len_utf8(), Shape { sign, body }, is_telling))
    }

    /// The lower corner of a frame as a prompt with no sign, as powerlevel10k draws it. It has the shape of the lone
    /// `❯` to which that theme can shrink a prompt once a command is entered.
    pub fn in_frame(line: &'a str) -> Option<Self> {
        let rest = ["╰─", "└─"].iter().find_map(|corner| line.strip_prefix(corner)).filter(|rest| ends_a_word(rest))?;
        Some(Self::split(line, line.len() - rest.len(), Shape { sign: '❯', body: Body::Nothing }, true))
    }

    pub fn split(line: &'a str, end: usize, shape: Shape<'a>, is_telling: bool) -> Self {
        let (text, rest) = line.split_at(end);
        Self { text, typed: rest.strip_prefix([' ', '\u{a0}']).unwrap_or(rest), shape, is_telling }
    }

    /// This prompt again, directly after output that had no newline at its end, and the byte at which it starts.
    pub fn repeated_in(&self, line: &'a str) -> Option<(usize, Self)> {
        let at = find_but_for_digits(line, self.text)?;
        let (before, end) = (line[..at].chars().next_back()?, at + self.text.len());
        let is_set_off = before.is_whitespace() || before == '`' || !ends_a_word(&line[end..]);
        // A lone sign also ends a percentage, or another shell's prompt.
        let is_only_its_sign = self.shape.body == Body::Nothing
            && (self.shape.sign != '$' || Self::parse(line, None).is_some_and(|other| other.is_telling));
        (!is_set_off && !is_only_its_sign)
            .then(|| (at, Self::split(&line[at..], self.text.len(), self.shape, self.is_telling)))
    }

    /// Whether it is as likely to be a comment, a quotation or an interpreter's prompt.
    pub fn is_commonplace(&self) -> bool {
        matches!(self.shape.sign, '>' | '#') && !self.is_telling
    }
}

/// Whether a character is a symbol that a person might choose to end a prompt with.
pub fn may_be_a_sign(character: char) -> bool {
    !character.is_ascii() && !character.is_alphanumeric() && !character.is_whitespace() && character != '…'
}

/// Where a line holds some text, in which a clock or a counter may have moved on.
fn find_but_for_digits(line: &str, text: &str) -> Option<usize> {
    let ending = text.rsplit(|character: char| character.is_ascii_digit()).next().unwrap_or(text);
    let are_alike = |(one, other): (u8, u8)| one == other || one.is_ascii_digit() && other.is_ascii_digit();
    let mut starts = line.match_indices(ending).filter_map(|(at, _)| (at + ending.len()).checked_sub(text.len()));
    starts.find(|at| line.get(*at..at + text.len()).is_some_and(|part| part.bytes().zip(text.bytes()).all(are_alike)))
}

/// Where a prompt of segments, or one that starts with an arrow, ends.
fn drawn_end(start: &str) -> Option<(usize, char)> {
    if start.is_ascii() {
        return None;
    }
    let segments = start.rfind(SEGMENT_END).map(|at| (at + SEGMENT_END.len_utf8(), SEGMENT_END));
    segments.or_else(|| Some((ARROW.find(start)?.as_str().trim_end().len(), '➜')))
}

/// The first sign that is outside brackets and ends a word.
fn find_sign(line: &str, learnt_sign: Option<char>) -> Option<(usize, char)> {
    let mut depth = 0_usize;
    line.char_indices().take_while(|(at, _)| *at < MAX_PROMPT_BYTES).find(|&(at, character)| {
        match character {
            '(' | '[' => depth += 1,
            ')' | ']' => depth = depth.saturating_sub(1),
            '$' | '%' | '#' | '>' => return depth == 0 && ends_a_word(&line[at + 1..]),
            _ if character.is_ascii() => {}
            _ => {
                let is_sign = is_prompt_sign(character) || learnt_sign == Some(character);
                return is_sign && depth == 0 && ends_a_word(&line[at + character.len_utf8()..]);
            }
        }
        false
    })
}

fn ends_a_word(rest: &str) -> bool {
    rest.is_empty() || rest.starts_with([' ', '\u{a0}'])
}

/// The body of the text before a sign, and whether it is telling. `None` if it reads as code or prose.
fn body_of(before_sign: &str, sign: char) -> Option<(Body<'_>, bool)> {
    let touches_sign = !before_sign.ends_with(' ');
    // Brackets that touch a plain sign, as in `[0]$`, are always there.
    let is_occasional =
        |text: &str| (text.ends_with(' ') || !sign.is_ascii()) && !is_a_quantity(text, before_sign, sign);
    let occasional = OCCASIONAL.find(before_sign).filter(|found| is_occasional(found.as_str()));
    let lasting = &before_sign[occasional.map_or(0, |found| found.end())..];
    let clock = CLOCK.find(lasting).map_or(0, |found| found.end());
    let body = lasting[clock..].trim_end();
    let words = words_outside_brackets(body);
    let is_code =
        |word: &&str| word.contains(['"', '`', ';', ',', '{', '}', '<']) || word.len() > 1 && word.contains('=');
    if words.len() > MAX_PROMPT_WORDS || words.iter().any(is_code) || (sign == '>' && before_sign.ends_with(['-', '=']))
    {
        return None;
    }
    let login =
        LOGIN.captures(body).and_then(|found| found.get(1).or(found.get(2).filter(|_| sign == '$' && touches_sign)));
    if let Some(login) = login {
        return Some((Body::Login(login.as_str()), true));
    }
    let Some(&first) = words.first() else {
        return Some((if lasting.is_empty() { Body::Nothing } else { Body::Gauges }, false));
    };
    let is_path = first.starts_with(['~', '/']);
    let ends_in_a_number = !words[words.len() - 1].contains(char::is_alphabetic) && body.ends_with(char::is_numeric);
    let is_percentage = sign == '%' && ends_in_a_number && (touches_sign || !is_path);
    if is_percentage || words.iter().any(|word| word.ends_with(':')) {
        return None;
    }
    Some(if SHELL_AND_VERSION.is_match(body) || first.starts_with(['╰', '└', '┗', '╚']) && words.len() == 1 {
        (Body::Fixed(first), true)
    } else if is_path || first.contains(char::is_alphanumeric) && may_be_a_directory(&words, sign, touches_sign) {
        (Body::Directory { touches_sign }, first == "~" || first.starts_with("~/") || is_path && clock > 0)
    } else {
        (Body::Fixed(first), false)
    })
}

/// Whether a number that starts a line is likelier part of the output, as in `45 % done`, than a status.
fn is_a_quantity(start: &str, before_sign: &str, sign: char) -> bool {
    let Ok(number) = start.trim().parse::<u32>() else { return false };
    let is_usual_status = matches!(number, 1 | 2 | 126..=159 | 255);
    let is_before_a_word = before_sign[start.len()..].starts_with(char::is_alphabetic) && !before_sign.contains('@');
    number > 255 || !is_usual_status && (matches!(sign, '%' | '#' | '>') || is_before_a_word)
}

/// Whether a line is the upper one of a prompt that is drawn in a frame.
pub fn is_top_of_frame(line: &str) -> bool {
    line.starts_with("╭─") || line.starts_with("┌─")
}

/// Whether a word with no slash before it may be a directory's name, unlike that of `mysql>` or `host%`.
fn may_be_a_directory(words: &[&str], sign: char, touches_sign: bool) -> bool {
    !sign.is_ascii() || words.len() == 1 && (sign == '$' || !touches_sign)
}

fn words_outside_brackets(text: &str) -> Vec<&str> {
    let mut depth = 0_usize;
    let parts = text.split(|character| {
        let was_inside = depth > 0;
        match character {
            '(' | '[' => depth += 1,
            ')' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        was_inside || depth > 0 || character == ' '
    });
    parts.filter(|word| !word.is_empty()).collect()
}
