//! The places on a screen that rules name, and where in them a rule holds.

use std::ops::Range;

use super::program::Program;
use super::rules::{Agent, Pattern, Place, Rule};
use super::screen::{Screen, is_border};
use super::{LONGEST_EVIDENCE, Question, Sign, State, Verdict, menu, question, shortened};

/// How many lines of text make the footer of a screen with no input box.
const FOOTER_HEIGHT: usize = 8;

/// An agent's or an interpreter's prompt, after which comes the person's own text.
static TYPED_INPUT: Pattern = Pattern::new(r"^(?:[\w=-]*>+|❯|›|»|In \[\d+\]:|\w+=#|\((?:Pdb|gdb|lldb)\)) ");

/// A screen, divided up as the program on it lays it out.
pub struct View<'a> {
    pub screen: &'a Screen<'a>,
    pub agent: Option<&'a Agent>,
    /// The lines of an agent's input box. What is typed there asks nothing of the person.
    pub input: Option<Range<usize>>,
}

/// Where a rule holds.
pub struct Found<'a> {
    pub rule: &'a Rule,
    /// `None` in a title, or among processes.
    pub line: Option<usize>,
    /// The line, title or names that matched.
    pub text: String,
    /// What the pattern's group `options` matched: a row of buttons.
    pub buttons: Option<String>,
}

impl<'a> View<'a> {
    pub fn plain(screen: &'a Screen<'a>) -> Self {
        View { screen, agent: None, input: None }
    }

    pub fn of_agent(screen: &'a Screen<'a>, agent: &'a Agent, input: Option<&Pattern>) -> Self {
        let input = input.and_then(|pattern| screen.lowest_match(pattern));
        View { screen, agent: Some(agent), input: input.map(|input| with_whole_draft(screen, input)) }
    }

    pub fn find(&self, rule: &'a Rule) -> Option<Found<'a>> {
        let screen = self.screen;
        let has_stood_still = |seconds: u64| screen.seen.still_for.is_some_and(|still| still.as_secs() >= seconds);
        if !rule.still_s.is_none_or(has_stood_still) || rule.changed_s.is_some_and(has_stood_still) {
            return None;
        }
        let within = |text: &str| {
            let pattern = rule.pattern.get_ref();
            let holds = pattern.is_match(text)
                && rule.unless.as_ref().is_none_or(|unless| !unless.get_ref().is_match(text))
                && rule.also.as_ref().is_none_or(|also| also.get_ref().is_match(screen.text(0..screen.len())));
            if !holds {
                return None;
            }
            let found = pattern.regex().captures_iter(text.as_bytes()).last()?;
            let buttons = found.name("options").map(|group| String::from_utf8_lossy(group.as_bytes()).into_owned());
            Some((found.name("evidence").or(found.get(0))?.start(), buttons))
        };
        let off_screen =
            |text: &str| within(text).map(|(_, buttons)| Found { rule, line: None, text: text.trim().into(), buttons });
        let on_line = |line: usize, buttons| Found { rule, line: Some(line), text: screen.bare(line).into(), buttons };
        match rule.place {
            Place::Title => off_screen(screen.seen.title),
            Place::Processes => off_screen(&screen.process_names().join(" ")),
            Place::Cursor | Place::LastLine | Place::AboveCursor | Place::Menu => {
                let line = self.single_line(rule)?;
                within(screen.bare(line)).map(|(_, buttons)| on_line(line, buttons))
            }
            _ => {
                let lines = self.lines(rule.place)?;
                let lines = rule.lines.map_or(lines.clone(), |count| screen.tail(lines, count));
                let (start, buttons) = within(screen.text(lines.clone()))?;
                Some(on_line(screen.line_of(lines.start, start), buttons))
            }
        }
    }

    /// The line of a place that has just one.
    fn single_line(&self, rule: &Rule) -> Option<usize> {
        let screen = self.screen;
        let last_text_above = |end: usize| (0..end).rev().find(|&index| !screen.bare(index).is_empty());
        match rule.place {
            Place::LastLine if screen.program == Some(Program::Editor) && screen.cursor_text() == ":" => None,
            Place::LastLine => screen.cursor.filter(|&cursor| last_text_above(screen.len()) == Some(cursor)),
            _ if self.shows_a_file() => None,
            Place::Cursor if self.cursor_is_in_input() || TYPED_INPUT.is_match(screen.cursor_text()) => None,
            Place::Cursor => screen.cursor,
            Place::AboveCursor if screen.seen.cursor_line == screen.seen.lines.len() => last_text_above(screen.len()),
            Place::AboveCursor if screen.cursor_is_on_last_line() && screen.cursor_text() == ">" => {
                last_text_above(screen.len() - 1)
            }
            Place::Menu if self.input.is_none() && !screen.has_finished_command() => {
                menu::open_line(screen, rule.pattern.get_ref())
            }
            _ => None,
        }
    }

    /// The lines of a place that may have several.
    fn lines(&self, place: Place) -> Option<Range<usize>> {
        let end = self.screen.len();
        let above = 0..self.input.as_ref().map_or(end, |input| input.start);
        let below = self.input.as_ref().map(|input| input.end..end);
        match place {
            Place::Screen if self.screen.program != Some(Program::Pager) => Some(0..end),
            _ if self.shows_a_file() => None,
            Place::Input => self.input.clone(),
            Place::LastEntry => {
                Some(above.clone().rev().find(|&index| self.starts_entry(index)).unwrap_or(0)..above.end)
            }
            Place::Footer => below.or_else(|| Some(self.screen.tail(0..end, FOOTER_HEIGHT))),
            Place::Dialog if self.cursor_is_in_input() => None,
            Place::Dialog => below.or(Some(0..end)),
            _ => Some(above),
        }
    }

    pub fn starts_entry(&self, index: usize) -> bool {
        let matches = |pattern: &Option<toml::Spanned<Pattern>>| {
            pattern.as_ref().is_some_and(|pattern| pattern.get_ref().is_match(self.screen.line(index)))
        };
        self.agent.is_some_and(|agent| matches(&agent.entry) && !matches(&agent.aside))
    }

    pub fn cursor_is_in_input(&self) -> bool {
        self.input.as_ref().zip(self.screen.cursor).is_some_and(|(input, cursor)| input.contains(&cursor))
    }

    /// Whether an editor or a pager has the screen, so that any question on it is someone else's.
    fn shows_a_file(&self) -> bool {
        self.agent.is_none()
            && self.screen.seen.alternate_screen
            && matches!(self.screen.program, Some(Program::Editor | Program::Pager))
    }

    /// The verdict of a rule that decides.
    pub fn verdict(&self, found: &Found) -> Verdict {
        let rule = found.rule;
        let asked = (rule.state == State::NeedsInput).then(|| question::read(self, found));
        let line = asked.as_ref().map_or(found.text.as_str(), |asked| &asked.headline);
        let mut verdict = Verdict::new(rule.id(), rule.state, format!("{}: {line}", rule.label()));
        verdict.line = Some(line.into());
        verdict.question = asked.map(|asked| Question { text: asked.text, options: asked.options });
        verdict.reasons.signs.push(found.sign());
        verdict
    }
}

/// Extends an input box that has no bottom border down to the cursor, over the blank lines in a draft.
///
/// A draft always has a footer below it, whereas a dialog leaves the cursor on its last line.
fn with_whole_draft(screen: &Screen, input: Range<usize>) -> Range<usize> {
    let is_draft = |index: usize| screen.line(index).is_empty() || screen.line(index).starts_with("  ");
    let is_closed = screen.line(input.end - 1).trim_start().starts_with(is_border);
    match screen.cursor.filter(|&cursor| cursor >= input.end && !screen.cursor_is_on_last_line()) {
        Some(cursor) if !is_closed && (input.end..=cursor).all(is_draft) => input.start..cursor + 1,
        _ => input,
    }
}

impl Found<'_> {
    pub fn sign(&self) -> Sign {
        let Found { rule, text, .. } = self;
        Sign {
            rule: rule.id().into(),
            state: rule.state,
            evidence: shortened(text, LONGEST_EVIDENCE),
            is_own: rule.is_own,
        }
    }
}
