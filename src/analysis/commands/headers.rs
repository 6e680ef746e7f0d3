//! Tells whether a pane's prompts have a line above the one on which the person types.

use std::collections::HashSet;

use super::foreground::may_change_directory;
use super::prompt::{Body, Candidate, Prompt};
use crate::text::Snapshot;

/// A header is compared with this many on either side.
const NEIGHBOURS: usize = 2;
/// The most lines that a header is taken to have.
const MOST_LINES: usize = 3;

/// Gives each prompt its header, if prompts of this shape have one. Lines that then lack it were output, and go.
pub fn attach(snapshot: &Snapshot, prompts: &mut Vec<Candidate<'_>>) {
    let Some(last) = prompts.len().checked_sub(1) else { return };
    let above = Above::read(snapshot, prompts);
    if !above.are_headers(snapshot, prompts) {
        // A transient prompt loses its header when a command is entered, so only the last has one.
        let is_quoted_prompt = above.lines[last].is_some_and(shows_a_command);
        if is_short(&prompts[last]) && above.is_plainly_a_header(last) && !is_quoted_prompt {
            prompts[last] = with_header(snapshot, prompts[last]);
        }
        return;
    }
    let mut kept: Vec<Candidate<'_>> = Vec::with_capacity(prompts.len());
    for (index, prompt) in prompts.iter().enumerate() {
        let previous = kept.last_mut().filter(|previous| index > 0 && previous.line == prompts[index - 1].line);
        let has_moved = previous.as_ref().is_some_and(|previous| may_change_directory(previous.prompt.typed));
        let has_header = above.lines[index].is_some() && (above.fit[index] || has_moved || index == last);
        // When a shell redraws its prompt on the top row, tmux keeps the first drawing in the history.
        let is_redrawn = |previous: &&mut Candidate<'_>| {
            previous.line + 1 == prompt.line && snapshot.line(previous.line) == snapshot.line(prompt.line)
        };
        if let Some(first_drawing) = previous.filter(is_redrawn) {
            first_drawing.line = prompt.line;
        } else if has_header || prompt.line == 0 || index == last {
            kept.push(if has_header { with_header(snapshot, *prompt) } else { *prompt });
        }
    }
    *prompts = kept;
    for _ in 1..MOST_LINES {
        raise(snapshot, prompts);
    }
}

/// Adds one more line to the headers, if the lines above all of them are alike.
fn raise(snapshot: &Snapshot, prompts: &mut [Candidate<'_>]) {
    let above = |index: usize| {
        let Candidate { top, line, .. } = prompts[index];
        let is_free = |above: &usize| top < line && (index == 0 || prompts[index - 1].line < *above);
        top.checked_sub(1).filter(is_free).map(|above| snapshot.line(above))
    };
    // The first may be cut off by the top of the history.
    let in_view = usize::from(prompts[0].top == 0 && !snapshot.starts_at_the_beginning())..prompts.len();
    let all_are_alike = in_view.clone().all(|index| are_alike(above(index), above(prompts.len() - 1)));
    // The same command may well end with the same line each time.
    let commands = HashSet::<_>::from_iter(prompts[..prompts.len() - 1].iter().map(|found| found.prompt.typed));
    let starts_the_pane = snapshot.reaches_top && (1..=MOST_LINES).contains(&prompts[0].top);
    if all_are_alike && in_view.len() > 1 && (commands.len() > 1 || starts_the_pane) {
        prompts[in_view].iter_mut().for_each(|prompt| prompt.top -= 1);
    }
}

/// A prompt that starts at its header, or at the `(venv)` that has taken the place of a blank line above that.
fn with_header<'a>(snapshot: &Snapshot, prompt: Candidate<'a>) -> Candidate<'a> {
    let header = prompt.line - 1;
    let names_an_environment = |line: &usize| {
        let text = snapshot.line(*line);
        text.starts_with('(') && text.ends_with(')') && !text.contains(' ')
    };
    Candidate { top: header.checked_sub(1).filter(names_an_environment).unwrap_or(header), ..prompt }
}

/// What stands directly above each of a shell's prompts.
struct Above<'a> {
    /// `None` where it could not be a header.
    lines: Vec<Option<&'a str>>,
    /// A blank line sets it off from the output before it, as many themes arrange.
    spaced: Vec<bool>,
    /// It looks like a header, by itself or by resembling others.
    fit: Vec<bool>,
}

impl<'a> Above<'a> {
    /// `prompts` must not be empty.
    fn read(snapshot: &'a Snapshot, prompts: &[Candidate<'_>]) -> Self {
        let lines = Vec::from_iter((0..prompts.len()).map(|index| line_above(snapshot, prompts, index)));
        let is_spaced = |prompt: &Candidate<'_>| prompt.line < 2 || snapshot.line(prompt.line - 2).is_empty();
        let mut above = Self { lines, spaced: prompts.iter().map(is_spaced).collect(), fit: Vec::new() };
        above.fit = (0..prompts.len()).map(|index| above.looks_like_a_header(index)).collect();
        above
    }

    fn is_plainly_a_header(&self, index: usize) -> bool {
        self.lines[index].is_some_and(|line| is_telling(line) || is_a_path(line) && self.spaced[index])
    }

    fn looks_like_a_header(&self, index: usize) -> bool {
        let (last, line) = (self.lines.len() - 1, self.lines[index]);
        let resembles = |other: usize| other != index && are_alike(line, self.lines[other]);
        // Outputs often end alike too. They are told from headers by the spacing of one that is certain.
        let lacks_spacing = self.is_plainly_a_header(last) && self.spaced[last] && !self.spaced[index];
        let mut neighbours = index.saturating_sub(NEIGHBOURS)..=(index + NEIGHBOURS).min(last);
        line.is_some_and(|line| is_telling(line) || is_a_path(line))
            || if lacks_spacing { resembles(last) } else { neighbours.any(resembles) }
    }

    /// Whether enough of the lines fit for every prompt to be taken to have a header.
    fn are_headers(&self, snapshot: &Snapshot, prompts: &[Candidate<'_>]) -> bool {
        let last = &prompts[prompts.len() - 1];
        let in_view = prompts.iter().filter(|prompt| prompt.line > 0 || snapshot.reaches_top).count();
        let fitting = self.fit.iter().filter(|fits| **fits).count();
        let telling = self.lines.iter().flatten().filter(|line| is_telling(line)).count();
        // The same command may well end with the same line each time.
        let commands = (1..prompts.len()).filter(|index| self.fit[*index]).map(|index| prompts[index - 1].prompt.typed);
        let follow_different_commands = commands.collect::<HashSet<_>>().len() > 1;
        let starts_the_pane = snapshot.reaches_top && (1..=MOST_LINES).contains(&prompts[0].line) && self.fit[0];
        if fitting == 0 {
            false
        } else if is_short(last) {
            let is_ornate = !last.prompt.shape.sign.is_ascii();
            let (most_fit, many_are_telling) = (fitting * 3 >= in_view * 2, telling > 2 && telling * 4 >= in_view);
            most_fit && (telling > 0 || follow_different_commands || starts_the_pane || is_ornate) || many_are_telling
        } else {
            fitting == in_view && (follow_different_commands && in_view > 3 || starts_the_pane && in_view > 1)
        }
    }
}

/// Whether a prompt's own line says so little that the rest is likely to be above it.
pub fn is_short(candidate: &Candidate<'_>) -> bool {
    match candidate.prompt.shape.body {
        Body::Nothing => true,
        Body::Fixed(word) => !word.contains(char::is_alphanumeric),
        Body::Learnt { says_where } => !says_where,
        _ => false,
    }
}

/// Whether a line shows where the person is, in a way that output hardly ever does.
pub fn is_telling(line: &str) -> bool {
    let is_place = |word: &str| {
        let word = word.trim_start_matches(['[', '(']);
        let after_login = word.split_once('@').and_then(|(_, host)| host.split_once(':')).map(|(_, path)| path);
        word == "~" || word.starts_with("~/") || after_login.is_some_and(|path| path.starts_with(['~', '/']))
    };
    let is_font_icon = |character| ('\u{e000}'..='\u{f8ff}').contains(&character);
    let is_indented = line.starts_with("  ");
    !is_indented
        && (line.starts_with(['╭', '┌', '┏', '╔'])
            || line.contains(is_font_icon)
            || !line.contains(": ") && line.split(' ').take(6).any(is_place))
}

/// Whether a line is like `dev@laptop:~$ make`, which says where someone was and yet is no header.
fn shows_a_command(line: &str) -> bool {
    Prompt::parse(line, None).is_some_and(|prompt| prompt.shape.sign.is_ascii() && !prompt.typed.is_empty())
}

fn is_a_path(line: &str) -> bool {
    line.starts_with('/') && !line.contains(':')
}

/// The line above a prompt, if it could be a header.
fn line_above<'a>(snapshot: &'a Snapshot, prompts: &[Candidate<'_>], index: usize) -> Option<&'a str> {
    let line = prompts[index].line.checked_sub(1)?;
    let is_a_prompt = index > 0 && prompts[index - 1].line == line;
    Some(snapshot.line(line)).filter(|text| !text.is_empty() && !is_a_prompt && prompts[index].column == 0)
}

/// Whether two lines start with the same word, apart from its digits and any `(venv)` before it.
fn are_alike(one: Option<&str>, other: Option<&str>) -> bool {
    fn opening(line: &str) -> Vec<char> {
        let word = line.split(' ').find(|word| !word.starts_with('(')).unwrap_or(line);
        word.chars().map(|character| if character.is_ascii_digit() { '0' } else { character }).collect()
    }
    // A bare number starts too much output, and an indented line is never a header.
    let says_enough = |word: &[char]| word.iter().any(|character| *character != '0');
    one.zip(other).is_some_and(|(one, other)| says_enough(&opening(one)) && opening(one) == opening(other))
}
