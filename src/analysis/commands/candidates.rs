//! Decides which of the lines that look like prompts are the shell's.
//!
//! One line is found that must be a prompt: the one at the cursor while a shell waits, or the one that started the
//! program which runs. Lines above it that have its shape are prompts too.

use std::collections::HashMap;
use std::ops::Range;

use super::foreground::{Foreground, may_change_directory, may_change_prompt, opens_a_shell};
use super::headers;
use super::prompt::{Body, Candidate, Prompt, Shape, is_top_of_frame, may_be_a_sign};
use super::template::Template;
use super::typed::Typed;
use crate::model::Holder;
use crate::text::Snapshot;

/// How many lines a script runner may print, each like `$ vite`, before the program that it starts.
const ECHOED_COMMANDS: usize = 4;
/// How many changes of shell are followed. Each costs a pass over the text.
const MOST_SHELLS: usize = 12;
/// How many prompt-like lines are tried as the prompt that follows output with no newline.
const MOST_REPEATS_TRIED: usize = 32;

pub struct Candidates<'a> {
    snapshot: &'a Snapshot,
    foreground: &'a Foreground<'a>,
    lines: Range<usize>,
    /// In order.
    all: Vec<Candidate<'a>>,
}

/// What speaks for a shape being the shell's.
#[derive(Default)]
struct Evidence {
    first: usize,
    last: usize,
    count: usize,
    with_header: usize,
    started_the_job: bool,
}

impl<'a> Candidates<'a> {
    /// Looks at the lines from `first` to the cursor's.
    pub fn find(snapshot: &'a Snapshot, first: usize, foreground: &'a Foreground<'a>) -> Self {
        let lines = first..(snapshot.cursor_line() + 1).min(snapshot.len());
        let learnt_sign = learn_sign(snapshot, &lines, foreground);
        let template = Template::learn(snapshot, &lines, foreground, learnt_sign);
        let in_frame = |line: usize| {
            Prompt::in_frame(snapshot.line(line)).filter(|_| line > 0 && is_top_of_frame(snapshot.line(line - 1)))
        };
        // In other themes a sign follows the corner, as in `╰─ ~/app ❯`. Then every such line has one.
        let lacks_a_sign = |line: usize| {
            let signed = Prompt::parse(snapshot.line(line), learnt_sign);
            in_frame(line).is_some_and(|frame| signed.is_none_or(|signed| signed.text == frame.text))
        };
        let frames_are_prompts = lines.clone().any(lacks_a_sign);
        let parse = |line: usize| {
            let text = snapshot.line(line);
            let framed = |line: usize| (frames_are_prompts && lines.contains(&line)).then(|| in_frame(line)).flatten();
            let learnt = || template.as_ref()?.parse(text);
            let prompt = framed(line).or_else(learnt).or_else(|| Prompt::parse(text, learnt_sign))?;
            // The segments above a frame's corner look like a prompt themselves.
            framed(line + 1).is_none().then_some(Candidate { line, top: line, column: 0, prompt })
        };
        let mut all = Vec::from_iter(lines.clone().filter_map(parse));
        learn_directories(&mut all);
        Self { snapshot, foreground, all, lines }
    }

    /// The prompt at which a shell awaits a command, perhaps half typed.
    pub fn waiting(&self) -> Option<Candidate<'a>> {
        let (snapshot, cursor_line) = (self.snapshot, self.snapshot.cursor_line());
        let is_shell = self.foreground.holder == Holder::Shell;
        // A shell lists completions below its prompt. Elsewhere, text there is the frame around an agent's input.
        let has_text_below = snapshot.len_without_blank_tail() > cursor_line + 1;
        if self.foreground.holder == Holder::Program
            || !self.lines.contains(&cursor_line)
            || has_text_below && !is_shell
        {
            return None;
        }
        let at_cursor =
            self.after_unfinished_output().or(self.all.last().copied().filter(|last| last.line == cursor_line));
        let Some(found) = at_cursor.filter(|found| !found.prompt.is_commonplace()) else {
            return self.continued_at_cursor().or(at_cursor.filter(|found| self.is_a_shells_though_commonplace(found)));
        };
        let is_empty = found.prompt.typed.is_empty();
        let is_believable = if is_empty {
            snapshot.cursor_follows_a_space() || matches!(found.prompt.shape.body, Body::Learnt { .. })
        } else {
            let is_known = found.prompt.is_telling || self.count(found.prompt.shape) > 1 || self.has_header(&found);
            is_known
                || is_shell && self.foreground.is_exact && self.running().is_none_or(|other| other.line == found.line)
        };
        is_believable.then_some(found)
    }

    /// The prompt whose command is being typed further down, at the cursor.
    fn continued_at_cursor(&self) -> Option<Candidate<'a>> {
        let found = *self.all.iter().rfind(|found| !found.prompt.is_commonplace())?;
        let typed = Typed::read(self.snapshot, found.line, found.prompt.typed, self.lines.end);
        (typed.end == self.lines.end).then_some(found)
    }

    /// Whether a `#` or `>` at the cursor is a shell's prompt, and not that of an interpreter or of `read -p 'name> '`.
    fn is_a_shells_though_commonplace(&self, found: &Candidate<'a>) -> bool {
        let Prompt { shape, text, typed, .. } = found.prompt;
        let is_roots =
            shape.sign == '#' && !text.ends_with("##") && typed.is_empty() && self.snapshot.cursor_follows_a_space();
        let has_no_rival = || {
            self.count(shape) > if self.foreground.is_exact { 1 } else { 2 }
                || self.all.iter().all(|other| other.prompt.is_commonplace())
        };
        is_roots || self.has_header(found) || self.foreground.holder == Holder::Shell && has_no_rival()
    }

    /// An earlier prompt that the cursor's line repeats after some output.
    fn after_unfinished_output(&self) -> Option<Candidate<'a>> {
        let line = self.lines.end - 1;
        let own = self.all.last().filter(|last| last.line == line);
        let above = &self.all[..self.all.len() - usize::from(own.is_some())];
        let (column, prompt) = above
            .iter()
            .rev()
            .take(MOST_REPEATS_TRIED)
            .find_map(|found| found.prompt.repeated_in(self.snapshot.line(line)))?;
        let is_likelier = own.is_none_or(|own| {
            own.prompt.shape != prompt.shape
                && (prompt.is_telling || self.count(prompt.shape) >= self.count(own.prompt.shape))
        });
        is_likelier.then_some(Candidate { line, top: line, column, prompt })
    }

    /// The prompt at which the command that runs now was typed.
    pub fn running(&self) -> Option<Candidate<'a>> {
        let is_beyond_a_passage = self.foreground.holder == Holder::RemoteShell || !self.snapshot.reaches_end();
        let mut index = self.newest_believable(0, is_beyond_a_passage)?;
        for _ in 0..MOST_SHELLS {
            let inner = opens_a_shell(self.all[index].prompt.typed).then(|| self.newest_believable(index + 1, true));
            let Some(inner) = inner.flatten() else { break };
            index = inner;
        }
        Some(self.all[index])
    }

    /// The newest candidate from `first` on that something speaks for. With `is_lenient`, a `$` is enough.
    fn newest_believable(&self, first: usize, is_lenient: bool) -> Option<usize> {
        let started_the_job = |index: usize| self.foreground.was_started_by(self.all[index].prompt.typed);
        let mut shapes: HashMap<Shape<'a>, Evidence> = HashMap::new();
        for (index, found) in self.all.iter().enumerate().skip(first) {
            let evidence = shapes.entry(found.prompt.shape).or_insert(Evidence { first: index, ..Evidence::default() });
            (evidence.last, evidence.count) = (index, evidence.count + 1);
            evidence.with_header += usize::from(self.has_header(found));
            evidence.started_the_job |= started_the_job(index);
        }
        let shape_of = |index: usize| &shapes[&self.all[index].prompt.shape];
        let is_quotation = |index: usize| {
            self.all[index].prompt.shape == Shape { sign: '>', body: Body::Nothing }
                && !self.has_header(&self.all[index])
        };
        let newest_first = || (first..self.all.len()).rev().filter(|index| !is_quotation(*index));

        let may_have_echoes = |index: usize| {
            let is_bare = self.all[index].prompt.shape.body == Body::Nothing;
            let is_exact = self.foreground.is_exact && self.foreground.holder == Holder::Program;
            is_bare && is_exact && self.all.len() - index <= ECHOED_COMMANDS
        };
        let names_the_job =
            |index: &usize| (shape_of(*index).last == *index || may_have_echoes(*index)) && started_the_job(*index);
        let is_telling = |index: &usize| {
            let (found, evidence) = (&self.all[*index], shape_of(*index));
            // A transient prompt keeps its header only by accident.
            let is_transient =
                !found.prompt.shape.sign.is_ascii() && (1..=evidence.count / 2).contains(&evidence.with_header);
            found.prompt.is_telling || self.has_header(found) || is_transient
        };
        let is_usual = |index: &usize| {
            let (evidence, prompt) = (shape_of(*index), self.all[*index].prompt);
            let Shape { sign, body } = prompt.shape;
            let recurs = evidence.count > 1 && !self.foreground.is_exact;
            let is_roots = sign == '#' && matches!(body, Body::Directory { .. }) && prompt.text.starts_with('/');
            let starts_the_pane = self.all[evidence.first].line == 0 && self.snapshot.starts_at_the_beginning();
            (evidence.started_the_job || starts_the_pane) && !prompt.is_commonplace()
                || (sign == '$' || is_roots) && (is_lenient || recurs)
        };
        let (named, telling) = (newest_first().find(names_the_job), newest_first().find(is_telling));
        match (named, telling, newest_first().find(is_usual)) {
            // A name alone also fits the `$ node server.js` that a script runner prints.
            (Some(named), Some(telling), _) if !self.foreground.is_exact && shape_of(named).first > telling => {
                Some(if opens_a_shell(self.all[telling].prompt.typed) { named } else { telling })
            }
            (Some(named), ..) => Some(named),
            // What stands between two of the shell's prompts is output, however it looks.
            (None, Some(telling), Some(usual)) if shape_of(usual).first < telling && telling < usual => {
                let is_same_shell = self.all[telling].prompt.shape == self.all[usual].prompt.shape;
                Some(if is_same_shell || shape_of(telling).count > shape_of(usual).count { telling } else { usual })
            }
            (None, telling, usual) => telling.or(usual),
        }
    }

    /// The prompts up to `last`, as one list for each shell that showed them, oldest first.
    pub fn shells(&self, mut last: Candidate<'a>) -> Vec<Vec<Candidate<'a>>> {
        let mut shells = Vec::new();
        loop {
            let earlier = self.last_of_earlier_shell(&last);
            shells.push(self.like(last, earlier.map_or(self.lines.start, |earlier| earlier.line + 1)));
            match earlier {
                Some(earlier) if shells.len() < MOST_SHELLS => last = earlier,
                _ => break,
            }
        }
        shells.reverse();
        shells
    }

    /// The prompt of another shape whose command led to the shell that showed `last`.
    fn last_of_earlier_shell(&self, last: &Candidate<'a>) -> Option<Candidate<'a>> {
        let above = &self.all[..self.all.partition_point(|found| found.line < last.line)];
        let (mut opener, mut telling) = (None, None);
        for found in above.iter().rev() {
            let Prompt { typed, shape, is_telling, .. } = found.prompt;
            if shape != last.prompt.shape {
                let opens = !found.prompt.is_commonplace() && (opens_a_shell(typed) || may_change_prompt(typed));
                let is_telling = is_telling && last.prompt.repeated_in(self.snapshot.line(found.line)).is_none();
                opener = opener.or(Some(*found).filter(|_| opens && telling.is_none()));
                telling = telling.or(Some(*found).filter(|_| is_telling));
            } else if opener.is_some() && ["exit", "logout", ""].contains(&typed.split("  ").next().unwrap_or(typed)) {
                // An earlier visit to the same host.
                return opener;
            } else {
                (opener, telling) = (None, None);
            }
        }
        opener.or(telling)
    }

    /// The prompts with the shape of `last`, from the line `first` down to it.
    fn like(&self, last: Candidate<'a>, first: usize) -> Vec<Candidate<'a>> {
        let mut parsed = self.all[self.all.partition_point(|found| found.line < first)..].iter().peekable();
        let mut prompts: Vec<Candidate<'a>> = Vec::new();
        for line in first..last.line {
            let own =
                parsed.next_if(|found| found.line == line).filter(|found| found.prompt.shape == last.prompt.shape);
            let repeated = || {
                let (column, prompt) = prompts.last().unwrap_or(&last).prompt.repeated_in(self.snapshot.line(line))?;
                Some(Candidate { line, top: line, column, prompt })
            };
            prompts.extend(own.copied().or_else(repeated).filter(|found| !self.is_documentation(found)));
        }
        prompts.push(last);
        headers::attach(self.snapshot, &mut prompts);
        prompts
    }

    /// Whether a lone sign starts a heading, a sentence, or an example in a block of Markdown.
    fn is_documentation(&self, found: &Candidate<'a>) -> bool {
        let program = found.prompt.typed.split(' ').next().unwrap_or_default();
        let is_prose =
            !program.contains('=') && (program.starts_with(char::is_numeric) || program.ends_with([':', ',']));
        let is_heading =
            found.prompt.is_commonplace() && program.starts_with(char::is_uppercase) && !program.contains('=');
        let opens_a_block = |line: usize| self.snapshot.line(line).starts_with("```");
        let is_example = found.line.checked_sub(1).is_some_and(opens_a_block)
            && (found.line..self.lines.end).take(ECHOED_COMMANDS).any(opens_a_block);
        found.prompt.shape.body == Body::Nothing && (is_prose || is_heading || is_example)
    }

    /// Whether a prompt that says little stands under a line that says where the person is, and is no prompt itself.
    fn has_header(&self, found: &Candidate<'a>) -> bool {
        let is_header = |line: usize| {
            let text = self.snapshot.line(line);
            headers::is_telling(text) && !(found.prompt.is_commonplace() && Prompt::parse(text, None).is_some())
        };
        headers::is_short(found) && found.line.checked_sub(1).is_some_and(is_header)
    }

    fn count(&self, shape: Shape<'a>) -> usize {
        self.all.iter().filter(|found| found.prompt.shape == shape).count()
    }
}

/// Takes the word before a sign for a directory, as in `app>`, if it is seen to change with a `cd`.
fn learn_directories(all: &mut [Candidate<'_>]) {
    let shows_the_move = |pair: &&[Candidate<'_>]| {
        let (from, to) = (pair[0].prompt, pair[1].prompt);
        let is_next = pair[0].line + 1 == pair[1].line && from.shape.sign == to.shape.sign;
        is_next && from.shape != to.shape && may_change_directory(from.typed)
    };
    let Some(sign) = all.windows(2).rfind(shows_the_move).map(|pair| pair[0].prompt.shape.sign) else { return };
    for Candidate { prompt: Prompt { shape, is_telling, .. }, .. } in all {
        if shape.sign == sign && matches!(shape.body, Body::Fixed(_)) && !*is_telling {
            shape.body = Body::Directory { touches_sign: true };
        }
    }
}

/// An unusual symbol that ends the waiting prompt, or that stands before the running program's name.
fn learn_sign(snapshot: &Snapshot, lines: &Range<usize>, foreground: &Foreground<'_>) -> Option<char> {
    let last_symbol = |text: &str| text.chars().next_back().filter(|last| may_be_a_sign(*last));
    if foreground.holder != Holder::Program {
        let line = lines.clone().next_back()?;
        let text = snapshot.line(line);
        // A prompt on the right leaves the cursor in the middle of the line.
        let before = snapshot.slice(snapshot.offset_of(line)..snapshot.offset_at(snapshot.frame.cursor));
        let has_right_part =
            before.ends_with(' ') && text.strip_prefix(before).is_some_and(|rest| rest.starts_with("  "));
        let is_at_a_sign = snapshot.cursor_follows_a_space() || has_right_part;
        return last_symbol(before.trim_end()).filter(|_| is_at_a_sign && Prompt::parse(text, None).is_none());
    }
    snapshot.lines(lines.clone()).rev().filter(|line| !line.is_ascii()).find_map(|line| {
        let words = Vec::from_iter(line.split(' '));
        let before_the_job = words.windows(2).find(|pair| foreground.was_started_by(pair[1]))?[0];
        // A spinner or a tick starts a line in the same way.
        last_symbol(before_the_job).filter(|_| words[0] != before_the_job && Prompt::parse(line, None).is_none())
    })
}
