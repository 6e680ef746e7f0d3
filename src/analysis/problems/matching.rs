//! Applies the rules to a line, and finds the source location that goes with it.
//!
//! A line is searched for keywords first, and a rule's regex is compiled when its keyword is first seen.

use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::bytes::{Captures, Regex, RegexBuilder};

use super::rules::{Frame, LIBRARY_MARKS, Near, RULES, Role, Rule};

/// Rules see this many bytes of a line. A tool says what a line is at its start.
const EXAMINED_BYTES: usize = 1024;

/// How many lines away from its error a location, or the start of a traceback, may be.
const NEIGHBOURHOOD: usize = 80;

/// A line, and the first rule in the table that recognises it.
pub struct Match {
    pub index: usize,
    pub rule: &'static Rule,
    regex: &'static Regex,
}

/// A place in source code.
pub struct Location<'a> {
    pub file: &'a str,
    pub line: Option<u32>,
}

impl Match {
    pub fn at(lines: &[&str], index: usize) -> Option<Self> {
        let line = examined(lines[index]);
        // What ends a traceback may have any name, so the line above it stands in for a keyword.
        let ends_indented_block = index > 0 && lines[index - 1].starts_with("  ") && !line.starts_with(' ');
        let mut numbers: Vec<usize> =
            KEYWORDS.searcher.find_overlapping_iter(line).map(|hit| KEYWORDS.rules[hit.pattern()]).collect();
        if ends_indented_block {
            numbers.extend(&KEYWORDS.block_rules);
        }
        numbers.sort_unstable();
        numbers.dedup();
        numbers.into_iter().find_map(|number| {
            let rule = &RULES[number];
            let is_in_place = rule.after_block.is_none_or(|mark| ends_indented_block && block_has(lines, index, mark));
            let regex = is_in_place.then(|| rule_regex(number))?;
            regex.is_match(line.as_bytes()).then_some(Self { index, rule, regex })
        })
    }

    /// The location on the line itself, or else in the nearest frame that is not a library's.
    pub fn location<'a>(&self, lines: &[&'a str]) -> Option<Location<'a>> {
        let own = Location::read(self.regex, lines[self.index]);
        if own.as_ref().is_some_and(|own| own.line.is_some()) {
            return own;
        }
        let mut in_library = None;
        for &near in self.rule.near {
            let (frame, step) = match near {
                Near::Above(frame) => (frame, -1),
                Near::Below(frame) => (frame, 1),
            };
            let neighbours = (1..=NEIGHBOURHOOD as isize)
                .map_while(|distance| self.index.checked_add_signed(distance * step).filter(|&at| at < lines.len()));
            for index in neighbours {
                match Location::read(frame_regex(frame), lines[index]) {
                    Some(location) if !is_in_library(lines[index]) => return Some(location),
                    Some(location) => in_library = in_library.or(Some(location)),
                    None if Self::at(lines, index).is_some_and(|other| other.rule.role == Role::Error) => break,
                    None => {}
                }
            }
        }
        own.or(in_library)
    }
}

impl<'a> Location<'a> {
    /// Reads the groups `file` and `line` of a match.
    fn read(regex: &Regex, text: &'a str) -> Option<Self> {
        let captures: Captures = regex.captures(examined(text).as_bytes())?;
        let group = |name| text.get(captures.name(name)?.range());
        Some(Self { file: group("file")?, line: group("line").and_then(|digits| digits.parse().ok()) })
    }
}

fn is_in_library(frame: &str) -> bool {
    LIBRARY_MARKS.iter().any(|mark| examined(frame).contains(mark))
}

/// Whether one of the indented lines just above `index` starts with `mark`.
fn block_has(lines: &[&str], index: usize, mark: &str) -> bool {
    let block = lines[..index].iter().rev().take(NEIGHBOURHOOD).take_while(|line| line.starts_with("  "));
    block.into_iter().any(|line| line.starts_with(mark))
}

fn examined(line: &str) -> &str {
    line[..line.floor_char_boundary(EXAMINED_BYTES)].trim_end()
}

struct Keywords {
    searcher: AhoCorasick,
    /// For each keyword, its rule's place in `RULES`.
    rules: Vec<usize>,
    /// The rules that have an `after_block` instead of keywords.
    block_rules: Vec<usize>,
}

static KEYWORDS: LazyLock<Keywords> = LazyLock::new(|| {
    let (keywords, rules): (Vec<&str>, _) = (RULES.iter().enumerate())
        .flat_map(|(number, rule)| rule.keywords.iter().map(move |&keyword| (keyword, number)))
        .unzip();
    let searcher = AhoCorasick::builder()
        .kind(Some(AhoCorasickKind::DFA))
        .build(keywords)
        .expect("the keywords are few and short");
    let block_rules = (0..RULES.len()).filter(|&number| RULES[number].after_block.is_some()).collect();
    Keywords { searcher, rules, block_rules }
});

fn rule_regex(number: usize) -> &'static Regex {
    static COMPILED: [OnceLock<Regex>; RULES.len()] = [const { OnceLock::new() }; RULES.len()];
    COMPILED[number].get_or_init(|| compile(RULES[number].pattern))
}

fn frame_regex(frame: Frame) -> &'static Regex {
    static COMPILED: [OnceLock<Regex>; Frame::COUNT] = [const { OnceLock::new() }; Frame::COUNT];
    COMPILED[frame as usize].get_or_init(|| compile(frame.pattern()))
}

/// Compiles without Unicode classes, which would take many times as long.
pub fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("tests compile every pattern")
}
