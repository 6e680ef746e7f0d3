//! A screen as rules see it.

use std::borrow::Cow;
use std::ops::Range;

use super::program::{Program, file_name};
use super::rules::Pattern;
use super::{LastCommand, Observation, menu, question};
use crate::analysis::programs::theme_signs;

/// How many lines from the bottom are looked at.
const HEIGHT: usize = 200;

/// A prompt, and perhaps a command being typed at it.
pub static SHELL_PROMPT: Pattern = Pattern::new(concat!(
    r"^(?:\(\S+\) )?(?:",
    r"\[?[\w.-]+@[\w.-]+(?:[: ]\S*){0,2}(?: \(\S+\))? ?[$#%>]", // user@host:~/src$
    r"|[\w.-]+:\S+ \w+\$",                                      // host:src user$
    r"|(?:[A-Za-z~/][\w./~-]* ?)?[$#%]",                        // $, bash-5.2$, host%
    concat!(r"|(?:[~/]\S*(?: \S+){0,3} |╰─|└─)?(?u:[$", theme_signs!(), "])"), // themes
    r"|(?:PS )?[~/]\S*(?: \(\S+\))?>",                          // fish, PowerShell
    r")(?: |$)",
));

pub struct Screen<'a> {
    pub seen: &'a Observation<'a>,
    pub program: Option<Program>,
    /// The lines, with spaces for the sides of boxes, and at most two blank lines in a row.
    text: String,
    lines: Vec<Line<'a>>,
    /// The index of the cursor's line, unless it is below the text.
    pub cursor: Option<usize>,
    pub at_shell_prompt: bool,
}

struct Line<'a> {
    drawn: &'a str,
    /// Its place in `Screen::text`.
    bytes: Range<usize>,
}

impl<'a> Screen<'a> {
    pub fn new(seen: &'a Observation<'a>) -> Self {
        let is_blank = |index: usize| seen.lines[index].trim().is_empty();
        let is_kept = |&index: &usize| index == seen.cursor_line || !(index.saturating_sub(2)..=index).all(is_blank);
        let kept: Vec<usize> = (0..seen.lines.len()).rev().filter(is_kept).take(HEIGHT).collect();
        let (mut text, mut lines) = (String::new(), Vec::with_capacity(kept.len()));
        for &index in kept.iter().rev() {
            let (drawn, start) = (seen.lines[index], text.len());
            text.push_str(without_sides(drawn).trim_end());
            lines.push(Line { drawn, bytes: start..text.len() });
            text.push('\n');
        }
        let cursor = kept.iter().rev().position(|&index| index == seen.cursor_line);
        let program = Program::in_foreground(seen);
        let mut screen = Screen { seen, program, text, lines, cursor, at_shell_prompt: false };
        // Agents and menus draw `❯` too, but with more of themselves below it, or on their last option.
        screen.at_shell_prompt = screen.cursor_is_on_last_line() && {
            let line = screen.drawn(screen.len() - 1);
            let may_be_option = line.starts_with('❯') && program != Some(Program::Shell);
            let is_option =
                || question::numbered(line).is_some() || program == Some(Program::Runtime) && menu::is_option(line);
            SHELL_PROMPT.is_match(line) && !(may_be_option && is_option())
        };
        screen
    }

    pub fn len(&self) -> usize {
        self.lines.len()
    }

    pub fn line(&self, index: usize) -> &str {
        &self.text[self.lines[index].bytes.clone()]
    }

    /// A line with the sides of its boxes.
    pub fn drawn(&self, index: usize) -> &'a str {
        self.lines[index].drawn
    }

    /// A line without indentation or borders.
    pub fn bare(&self, index: usize) -> &str {
        self.line(index).trim_matches(|c: char| c.is_whitespace() || is_border(c))
    }

    pub fn text(&self, lines: Range<usize>) -> &str {
        if lines.is_empty() {
            return "";
        }
        &self.text[self.lines[lines.start].bytes.start..self.lines[lines.end - 1].bytes.end]
    }

    /// The end of `lines` that holds `count` lines of text.
    pub fn tail(&self, lines: Range<usize>, count: usize) -> Range<usize> {
        let texts = lines.clone().rev().filter(|&index| !self.line(index).is_empty());
        texts.take(count).last().unwrap_or(lines.end)..lines.end
    }

    pub fn cursor_text(&self) -> &str {
        self.cursor.map_or("", |index| self.bare(index))
    }

    pub fn cursor_is_on_last_line(&self) -> bool {
        self.cursor.is_some_and(|index| index + 1 == self.len())
    }

    /// Whether the last command is over. A key binding can start a full-screen program without one being marked.
    pub fn has_finished_command(&self) -> bool {
        !self.seen.alternate_screen && !matches!(self.seen.last_command, None | Some(LastCommand::Running))
    }

    /// The job's name, or the names of all its processes where those are in reach.
    pub fn process_names(&self) -> Vec<&'a str> {
        match self.seen.foreground {
            Some(job) if !job.names.is_empty() => job.names.iter().map(|name| file_name(name)).collect(),
            _ => self.seen.job.map(file_name).into_iter().collect(),
        }
    }

    /// The index of the line that holds byte `offset` of the text that starts at line `first`.
    pub fn line_of(&self, first: usize, offset: usize) -> usize {
        self.line_at(self.lines[first].bytes.start + offset)
    }

    /// The index of the line that holds this byte of the text.
    fn line_at(&self, byte: usize) -> usize {
        self.lines.partition_point(|line| line.bytes.end < byte).min(self.len() - 1)
    }

    /// The lines of the match that ends lowest. Matches may overlap, as two boxes may share a border.
    pub fn lowest_match(&self, pattern: &Pattern) -> Option<Range<usize>> {
        let text = self.text(0..self.len()).as_bytes();
        let (mut lowest, mut from) = (None::<Range<usize>>, 0);
        while let Some(found) = self.lines.get(from).and_then(|line| pattern.regex().find_at(text, line.bytes.start)) {
            let lines = self.line_at(found.start())..self.line_at(found.end()) + 1;
            from = lines.start + 1;
            lowest = lowest.filter(|lowest| lowest.end >= lines.end).or(Some(lines));
        }
        lowest
    }
}

pub fn is_border(c: char) -> bool {
    matches!(c, '\u{2500}'..='\u{259f}')
}

/// Puts spaces for the sides of boxes and for no-break spaces, and drops a scroll bar beside a box.
fn without_sides(line: &str) -> Cow<'_, str> {
    if line.is_ascii() {
        return line.into();
    }
    let line = line.trim_end();
    let beside_box = line.strip_suffix(['█', '▄', '▀']).filter(|rest| rest.ends_with(['│', '╮', '╯']));
    beside_box.unwrap_or(line).replace(['│', '║', '\u{a0}'], " ").into()
}
