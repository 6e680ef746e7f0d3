//! Learns a prompt that ends in no usual sign, such as `[dev@laptop app] ` or `app => `, from one sample of it.
//!
//! The sample is what stands before the cursor while a shell waits, or before the command line of the running job.
//! Other lines are that prompt if they start as it does, apart from directories, numbers and what is in parentheses.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::foreground::{Foreground, may_change_prompt, opens_a_shell};
use super::prompt::{Body, MAX_PROMPT_BYTES, Prompt, Shape, compile};
use crate::model::Holder;
use crate::text::Snapshot;

const MOST_WORDS: usize = 8;
/// The first prompt of a pane is on one of this many lines.
const FIRST_LINES: usize = 3;
/// A virtual environment before a prompt, and a branch after its directory.
const ENVIRONMENT: &str = r"(?:\([^()]*\) )?";
const BRANCH: &str = r"(?: ?\([^()]*\))?";

/// The pieces of a sample: a part in parentheses, a word or path, or any other character.
static PIECE: LazyLock<Regex> = LazyLock::new(|| compile(r" ?\([^()]*\)|[A-Za-z0-9_./~-]+|."));

pub struct Template {
    regex: Regex,
    shape: Shape<'static>,
}

impl Template {
    /// `None` if the prompt is a usual one, which `learnt_sign` may end, or if too little speaks for the sample.
    pub fn learn(
        snapshot: &Snapshot,
        lines: &Range<usize>,
        foreground: &Foreground<'_>,
        learnt_sign: Option<char>,
    ) -> Option<Self> {
        let (sample_line, sample) = sample(snapshot, lines, foreground)?;
        // In `λ ~/app ` the usual sign comes first, and the prompt goes on.
        let goes_on = |usual: Prompt<'_>| {
            let word = usual.typed.split(' ').next().unwrap_or_default();
            let is_here = word == "~" || word.rsplit('/').next() == foreground.directory_name();
            usual.shape.body == Body::Nothing && !usual.shape.sign.is_ascii() && is_here
        };
        if sample.ends_with(' ') && Prompt::parse(&sample, learnt_sign).is_some_and(|usual| !goes_on(usual)) {
            return None;
        }
        let template = Self::of(&sample, foreground.directory_name())?;
        let found = Vec::from_iter(lines.clone().filter(|line| template.regex.is_match(snapshot.line(*line))));
        let first = *found.first().filter(|_| found.last() == Some(&sample_line))?;
        let (recurs, says_where) = (found.len() > 1, template.shape.body == Body::Learnt { says_where: true });
        // Below a usual prompt it is a question such as `Name: `, unless the command there changed the prompt.
        let mut above = snapshot.lines(lines.start..first).rev().filter_map(|line| Prompt::parse(line, learnt_sign));
        let has_no_rival = above
            .find(|usual| !usual.is_commonplace())
            .is_none_or(|usual| may_change_prompt(usual.typed) || opens_a_shell(usual.typed));
        let is_believable = match foreground.holder {
            _ if recurs && says_where => true,
            Holder::Shell if foreground.is_exact => (recurs || says_where) && has_no_rival,
            Holder::Program => (says_where || snapshot.reaches_top && first < FIRST_LINES) && has_no_rival,
            _ => false,
        };
        is_believable.then_some(template)
    }

    pub fn parse<'a>(&self, line: &'a str) -> Option<Prompt<'a>> {
        let end = self.regex.find(line)?.as_str().trim_end().len();
        Some(Prompt::split(line, end, self.shape, true))
    }

    fn of(sample: &str, directory_name: Option<&str>) -> Option<Self> {
        let text = sample.trim_end();
        let is_directory = |piece: &str| piece.starts_with(['~', '/']) || Some(piece) == directory_name;
        let is_aside = |piece: &&str| piece.ends_with(')') && piece.len() > 1;
        let pieces = Vec::from_iter(PIECE.find_iter(text).map(|piece| piece.as_str()));
        let lasting = Vec::from_iter(pieces.iter().copied().filter(|piece| !is_aside(piece)));
        let says_where = lasting.iter().any(|piece| is_directory(piece));
        let fixed = String::from_iter(lasting.iter().copied().filter(|piece| !is_directory(piece)));
        let sign = text.chars().next_back()?;
        let is_ended = match sample.ends_with(' ') {
            true => !sign.is_alphanumeric() || is_directory(lasting.last()?),
            false => "$%#>".contains(sign) && says_where,
        };
        // A clock alone starts many lines of a log.
        let is_a_clock = !says_where && fixed.contains(char::is_numeric) && !fixed.contains(char::is_alphabetic);
        if !is_ended || is_a_clock || fixed.trim().is_empty() && !says_where || text.split(' ').count() > MOST_WORDS {
            return None;
        }
        // With so little around it, any word in place of the directory would fit `[INFO] ` or `make: ` too.
        let may_move = fixed.trim().trim_matches(['[', ']']).len() > 1;
        let pattern = |piece: &&str| match piece {
            _ if is_directory(piece) && may_move => format!("[^ ]+?{BRANCH}"),
            _ if is_directory(piece) => format!("{}{BRANCH}", regex::escape(piece)),
            _ if is_aside(piece) => BRANCH.to_owned(),
            _ if piece.bytes().all(|byte| byte.is_ascii_digit()) => "[0-9]+".to_owned(),
            _ => regex::escape(piece),
        };
        let after_environment = match &pieces[..] {
            [first, " ", rest @ ..] if is_aside(first) => rest,
            all => all,
        };
        let body = String::from_iter(after_environment.iter().map(pattern));
        let end = if sample.ends_with(' ') { "(?: |$)" } else { "" };
        let regex = Regex::new(&format!("^{ENVIRONMENT}{body}{end}")).ok()?;
        Some(Self { regex, shape: Shape { sign, body: Body::Learnt { says_where } } })
    }
}

/// A line that must hold a prompt, and that prompt with any space after it.
fn sample(snapshot: &Snapshot, lines: &Range<usize>, foreground: &Foreground<'_>) -> Option<(usize, String)> {
    let found = if foreground.holder == Holder::Program {
        lines
            .clone()
            .rev()
            .find_map(|line| Some((line, foreground.text_before_command(snapshot.line(line))?.into())))?
    } else {
        let line = Some(snapshot.cursor_line()).filter(|line| lines.contains(line))?;
        let before = snapshot.slice(snapshot.offset_of(line)..snapshot.offset_at(snapshot.frame.cursor));
        (line, format!("{before}{}", if snapshot.cursor_follows_a_space() { " " } else { "" }))
    };
    Some(found).filter(|(_, text)| text.len() <= MAX_PROMPT_BYTES && !text.starts_with(' '))
}
