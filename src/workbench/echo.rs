//! Telling the echo of what was typed from a program's answer to it. No I/O.
//!
//! The terminal echoes, or a line editor does, or both when the keys came early, or neither. Editors also indent, break
//! long lines and draw boxes, so lines are compared without blanks and borders.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use crate::analysis::programs::PROMPT_SIGNS;

/// The least that counts as the start of a typed line which an editor has broken, unless it follows the first prompt.
const SHORTEST_PIECE: usize = 16;
/// The least typed text that is sought inside a longer line.
const SHORTEST_SOUGHT: usize = 3;
/// How many typed lines may go without an echo before the later ones are no longer expected.
const MOST_SKIPPED: usize = 32;

static PROMPT_END: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!(r"(?:[{PROMPT_SIGNS}]|\.\.\.:?|\]:|^\(\w+\))\s")).expect("a valid pattern"));
/// How a terminal echoes control keys, such as `^C`.
static CARETS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^(?:\^[@-_?])+").expect("a valid pattern"));

/// What some keys are expected to show.
#[derive(Default)]
pub struct Expected {
    /// The characters, with a newline for each Enter.
    pub text: String,
    /// A key such as Up or Tab comes before an Enter, so the line holds more than `text` says.
    pub edits_line: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Part<'a> {
    /// The prompt that was typed at, and the echo there.
    Input,
    /// A later line that repeats what was typed. It might be output all the same.
    Repeat,
    /// What follows a repeat on its line, as when a program starts to print between the text and Enter.
    AfterRepeat(&'a str),
    Output(&'a str),
}

impl<'a> Part<'a> {
    /// The part of the line that is no echo.
    pub fn output(&self) -> Option<&'a str> {
        match self {
            Self::Input | Self::Repeat => None,
            Self::AfterRepeat(output) | Self::Output(output) => Some(output),
        }
    }
}

struct TypedLine {
    text: String,
    squeezed: String,
}

/// Sorts the lines from the one that was typed at, in order.
#[derive(Clone)]
pub struct Echo {
    typed: Arc<[TypedLine]>,
    prompt: String,
    edits_line: bool,
    /// The first typed line whose echo is still to come.
    next: usize,
    /// The rest of a typed line whose echo was broken, squeezed.
    rest: String,
    /// No line has been sorted yet.
    is_first: bool,
    /// All lines so far have been `Input`.
    is_in_input: bool,
}

impl Echo {
    /// `prompt` is the cursor's line before the typing.
    pub fn new(expected: &Expected, prompt: &str) -> Self {
        let lines =
            expected.text.split(['\n', '\r']).map(|it| TypedLine { text: it.trim().into(), squeezed: squeeze(it) });
        Self {
            typed: lines.filter(|line| !line.squeezed.is_empty()).collect(),
            prompt: prompt.into(),
            edits_line: expected.edits_line,
            next: 0,
            rest: String::new(),
            is_first: true,
            is_in_input: true,
        }
    }

    /// Whether the program may not have taken all that was typed yet, so that a prompt may not be its last.
    pub fn is_awaited(&self) -> bool {
        self.next < self.typed.len() || !self.rest.is_empty()
    }

    /// Sorts the next line. One that is not finished may hold only the start of an echo.
    pub fn sort<'a>(&mut self, line: &'a str, is_finished: bool) -> Part<'a> {
        let part = if std::mem::take(&mut self.is_first) {
            self.sort_first(line, is_finished)
        } else if self.continues(line) {
            if self.is_in_input { Part::Input } else { Part::Repeat }
        } else if self.repeats(line, is_finished) {
            Part::Repeat
        } else {
            Part::Output(line)
        };
        let part = if let Part::Output(output) = part { self.split_off_echo(output) } else { part };
        self.is_in_input &= part == Part::Input;
        part
    }

    /// A line of a full-screen program without what was typed, which such a program may show anywhere.
    pub fn erased_from<'a>(&self, line: &'a str) -> Cow<'a, str> {
        let sought = self.typed.iter().map(|typed| &typed.text).filter(|text| text.len() >= SHORTEST_SOUGHT);
        sought.fold(line.into(), |line, text| if line.contains(text) { line.replace(text, "").into() } else { line })
    }

    fn sort_first<'a>(&mut self, line: &'a str, is_finished: bool) -> Part<'a> {
        let Some(added) = line.strip_prefix(&self.prompt) else {
            let is_echo = self.prompt.starts_with(line) || self.repeats(line, is_finished);
            return if is_echo { Part::Repeat } else { Part::Output(line) };
        };
        let has_prompt = !self.prompt.is_empty();
        let added = if has_prompt { added.trim_start() } else { added };
        if self.take(added, if has_prompt || !is_finished { 1 } else { SHORTEST_PIECE }) {
            return Part::Input;
        }
        if has_prompt && self.edits_line {
            self.next += 1;
            return Part::Input;
        }
        // A program that reads one key can print straight after its echo, and a shell can draw a prompt at the right.
        let after_echo = self.typed.first().and_then(|first| added.strip_prefix(&first.text));
        let after_echo = after_echo.filter(|rest| has_prompt && !rest.starts_with(char::is_alphanumeric));
        self.next += usize::from(after_echo.is_some());
        let added = after_echo.map_or(added, str::trim_start);
        match &added[CARETS.find(added).map_or(0, |carets| carets.end())..] {
            "" => Part::Input,
            output if has_prompt || !self.repeats(output, is_finished) => Part::Output(output),
            _ => Part::Input,
        }
    }

    fn split_off_echo<'a>(&mut self, output: &'a str) -> Part<'a> {
        let next = self.typed.get(self.next).filter(|next| next.text.len() >= SHORTEST_SOUGHT);
        let Some(rest) = next.and_then(|next| output.strip_prefix(&next.text)) else { return Part::Output(output) };
        self.next += 1;
        Part::AfterRepeat(rest)
    }

    /// Whether a line goes on with a broken echo.
    fn continues(&mut self, line: &str) -> bool {
        let (rest, line) = (std::mem::take(&mut self.rest), squeeze(line));
        match rest.strip_prefix(&line) {
            _ if rest.is_empty() || line.is_empty() => false,
            Some(left) => {
                self.rest = left.into();
                true
            }
            None => line.starts_with(&rest),
        }
    }

    /// Whether a line is an echo that is still to come, or any typed line after a prompt.
    fn repeats(&mut self, line: &str, is_finished: bool) -> bool {
        let shortest = if is_finished { SHORTEST_PIECE } else { 1 };
        let after_own_prompt = line.strip_prefix(&self.prompt).filter(|_| !self.prompt.is_empty());
        let prompted = PROMPT_END.find_iter(line).map(|prompt| &line[prompt.end()..]).chain(after_own_prompt);
        for text in Vec::from_iter(prompted) {
            if self.take(text, shortest) || self.find(0..self.typed.len(), text, shortest).is_some() {
                return true;
            }
        }
        // Once one line has been echoed, the next is looked for after a prompt of any shape.
        let next = self.typed.get(self.next).filter(|_| self.next > 0);
        if next.and_then(|next| line.strip_suffix(&next.text)).is_some_and(|prompt| prompt.ends_with(' ')) {
            self.next += 1;
            return true;
        }
        self.take(line, shortest)
    }

    /// Moves past an echo that is still to come, if `text` is one.
    fn take(&mut self, text: &str, shortest: usize) -> bool {
        let expected = self.next..self.typed.len().min(self.next + MOST_SKIPPED);
        self.find(expected, text, shortest).inspect(|index| self.next = index + 1).is_some()
    }

    /// The typed line that `text` is, or is at least `shortest` bytes of the start of. Its rest is expected next.
    fn find(&mut self, mut among: std::ops::Range<usize>, text: &str, shortest: usize) -> Option<usize> {
        let text = squeeze(text);
        let (index, rest) = among.find_map(|index| {
            let rest = self.typed[index].squeezed.strip_prefix(&text)?;
            (rest.is_empty() || text.len() >= shortest).then_some((index, rest))
        })?;
        self.rest = rest.into();
        Some(index)
    }
}

/// A line without blanks, control characters and the characters that draw boxes.
fn squeeze(line: &str) -> String {
    line.chars().filter(|it| !it.is_whitespace() && !it.is_control() && !('─'..='▟').contains(it)).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The output among the lines of `screen`, of which the last is unfinished.
    fn output(prompt: &str, typed: &str, screen: &str) -> String {
        let mut echo = Echo::new(&Expected { text: typed.into(), edits_line: false }, prompt);
        let lines = Vec::from_iter(screen.split('\n'));
        let outputs =
            lines.iter().enumerate().filter_map(|(index, line)| echo.sort(line, index + 1 < lines.len()).output());
        Vec::from_iter(outputs).join("\n")
    }

    #[test]
    fn only_the_answer_is_output() {
        for (prompt, typed, screen, answer) in [
            (">>>", "1\n", ">>> 1\n1\n>>>", "1\n>>>"),
            (">>>", "print(1)\n", ">>>", ""),
            (">>>", "print(1)\n", ">>> pri", ""),
            (">>>", "if x:\n y\n\n", ">>> if x:\n...      y\n...\n5", "...\n5"),
            ("", "ready\n", "ready\nready", "ready"),
            ("", "f(1)\n", "f(1)\nWelcome\n>>> f(1)\n2", "Welcome\n2"),
            ("", "f(1)\n", "f(1)Welcome\n>>> f(1)\n2", "Welcome\n2"),
            ("Name:", "bo\n42\n", "Name: bo\nAge: 42\nbo is 42", "bo is 42"),
            ("Password:", "y\n", "Password:\nready", "ready"),
            ("Password:", "s3\n", "Password: got s3\n", "got s3\n"),
            ("", "y", "yes\n", "yes\n"),
            ("Go?", "y", "Go? y done\n", "done\n"),
            ("", "", "^CStopped\n$", "Stopped\n$"),
            ("", "say DONE\n", "│ > say DONE │\nDONE", "DONE"),
        ] {
            assert_eq!(output(prompt, typed, screen), answer, "{screen:?}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn no_piece_of_an_echo_is_output_wherever_an_editor_breaks_it(
            typed in "[a-z]{1,9}( [a-z]{1,9}){0,20}",
            width in 12..80usize,
        ) {
            let line = format!("db=# {typed}");
            let rows = Vec::from_iter(line.as_bytes().chunks(width).map(String::from_utf8_lossy));
            prop_assert_eq!(output("db=#", &typed, &format!("{}\n42\ndb=#", rows.join("\n"))), "42\ndb=#");
        }
    }
}
