//! Decides from one look at a pane whether it is idle, running, failed or waiting for the person.

mod rules;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::time::Duration;

use rules::{Place, Program, Rule};

use crate::model::Job;

/// What is known about a pane at one moment.
pub struct Observation<'a> {
    /// The screen's joined lines, top first, with no blank padding at the bottom, already redacted.
    pub lines: &'a [&'a str],
    /// An index into `lines`; it may be past the end.
    pub cursor_line: usize,
    pub alternate_screen: bool,
    pub title: &'a str,
    /// The terminal's name for the foreground process, which may lag behind the screen.
    pub job: Option<&'a str>,
    /// What the process table says, where it is in reach.
    pub foreground: Option<&'a Job>,
    /// The pane's program has ended.
    pub is_dead: bool,
    /// How long the pane is known to have shown the same thing. `None` if it may have changed just now.
    pub still_for: Option<Duration>,
    /// `None` before any command, or where commands cannot be told apart.
    pub last_command: Option<LastCommand<'a>>,
    /// What `set_status` wrote: "working", "waiting", "done" or "failed".
    pub agent_status: Option<&'a str>,
}

#[derive(Clone, Copy, Debug)]
pub enum LastCommand<'a> {
    Running,
    Exited(i32),
    /// It is over, and its status is unknown.
    Ended,
    /// This signal ended it.
    Killed(i32),
    /// It is over, its status is unknown, and this line of its output or of the next prompt says that it failed.
    SaidToFail(&'a str),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Idle,
    Running,
    NeedsInput,
    Failed,
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Verdict {
    pub state: State,
    /// The line or fact behind the state. Never empty, and at most 200 characters.
    pub evidence: String,
    /// The coding agent in the pane, by its processes or else by its looks.
    pub agent: Option<String>,
    /// What is being asked, if the state is `NeedsInput`.
    pub question: Option<Question>,
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
pub struct Question {
    pub text: String,
    pub options: Vec<String>,
}

/// Goes from the most direct evidence to the least: a question on screen, what an agent reported, shell marks, the
/// look of the screen, and last the job's name.
pub fn classify(seen: &Observation) -> Verdict {
    let screen = Screen::new(seen);
    (screen.first_match(&rules::QUESTIONS))
        .or_else(|| reported_status(&screen))
        .or_else(|| finished_command(&screen))
        .or_else(|| screen.first_match(&rules::SIGNS))
        .unwrap_or_else(|| foreground_job(&screen))
}

const LONGEST_EVIDENCE: usize = 200;
/// How many non-blank lines from the bottom a dialog may reach.
const DIALOG_HEIGHT: usize = 24;
/// How many lines of hints and status may lie below a dialog's last option, or below an input box.
const FOOTER_HEIGHT: usize = 6;

impl Verdict {
    fn new(state: State, evidence: impl Into<String>) -> Self {
        let mut evidence = evidence.into();
        let excess = evidence.chars().count().saturating_sub(LONGEST_EVIDENCE);
        if excess > 0 {
            // The end of a line is where its question is.
            evidence = std::iter::once('…').chain(evidence.chars().skip(excess + 1)).collect();
        }
        Verdict { state, evidence, agent: None, question: None }
    }
}

/// The parts of an observation that rules look at, without the borders of boxes.
struct Screen<'a> {
    seen: &'a Observation<'a>,
    program: Option<Program>,
    cursor: &'a str,
    /// The last lines that hold text, top first.
    bottom: Vec<&'a str>,
    at_shell_prompt: bool,
    input_box: Option<Range<usize>>,
}

impl<'a> Screen<'a> {
    fn new(seen: &'a Observation<'a>) -> Self {
        let raw_cursor = seen.lines.get(seen.cursor_line).copied().unwrap_or_default();
        let texts = seen.lines.iter().rev().map(|line| without_borders(line)).filter(|line| !line.is_empty());
        let mut bottom: Vec<_> = texts.take(DIALOG_HEIGHT).collect();
        bottom.reverse();
        // Agents and menus draw `❯` too, but with more of themselves below it.
        let is_last = seen.cursor_line.checked_add(1) == Some(seen.lines.len());
        let program = seen.job.map(Program::of);
        let is_last_option = program == Some(Program::Runtime) && rules::OPTION.is_match(raw_cursor);
        let at_shell_prompt = is_last && !is_last_option && rules::SHELL_PROMPT.is_match(raw_cursor);
        Screen {
            seen,
            program,
            cursor: without_borders(raw_cursor),
            bottom,
            at_shell_prompt,
            input_box: input_box(seen.lines),
        }
    }

    fn first_match(&self, rules: &[Rule]) -> Option<Verdict> {
        rules.iter().find_map(|rule| Some(Verdict::new(rule.state, format!("{}: {}", rule.name, self.find(rule)?))))
    }

    /// The line that shows the rule to hold.
    fn find(&self, rule: &Rule) -> Option<&'a str> {
        // An editor or a pager shows other people's questions.
        let shows_a_file = self.seen.alternate_screen && matches!(self.program, Some(Program::Editor | Program::Pager));
        let matching = |line: &'a str| (!line.is_empty() && rule.pattern.is_match(line)).then_some(line);
        match rule.place {
            _ if self.at_shell_prompt => None,
            Place::LastLine if self.program == Some(Program::Editor) && self.cursor == ":" => None,
            Place::LastLine => matching(self.bottom.last()?).filter(|line| *line == self.cursor),
            _ if shows_a_file => None,
            Place::Cursor if self.input_box.as_ref().is_some_and(|lines| lines.contains(&self.seen.cursor_line)) => {
                None
            }
            Place::Cursor => matching(self.cursor).filter(|line| !rules::TYPED_INPUT.is_match(line)),
            Place::AboveCursor => matching(self.line_above_empty_answer()?),
            Place::Footer => self.footer().find_map(matching),
            Place::Dialog if self.has_finished_command() || self.input_box.is_some() => None,
            Place::Dialog => self.open_dialog(rule),
        }
    }

    /// A key binding can start a full-screen program without the shell marking a command.
    fn has_finished_command(&self) -> bool {
        !self.seen.alternate_screen && !matches!(self.seen.last_command, None | Some(LastCommand::Running))
    }

    /// The last few lines, bottom first. An agent may put a long task list between its spinner and its input box.
    fn footer(&self) -> impl Iterator<Item = &'a str> {
        let height = if self.input_box.is_some() { DIALOG_HEIGHT } else { FOOTER_HEIGHT + 2 };
        self.bottom.iter().rev().take(height).copied()
    }

    /// The last line of text, if the cursor waits just below it.
    fn line_above_empty_answer(&self) -> Option<&'a str> {
        let Observation { lines, cursor_line, .. } = *self.seen;
        match self.cursor {
            "" if cursor_line == lines.len() => self.bottom.last().copied(),
            ">" if cursor_line + 1 == lines.len() => self.bottom.iter().rev().nth(1).copied(),
            _ => None,
        }
    }

    /// The question of a dialog that the rule recognises, unless what follows shows it to be over or only quoted.
    fn open_dialog(&self, rule: &Rule) -> Option<&'a str> {
        let at = self.bottom.iter().rposition(|line| rule.pattern.is_match(line))?;
        let (above, below) = (&self.bottom[..=at], &self.bottom[at + 1..]);
        let is_option = |line: &&str| rules::OPTION.is_match(line);
        let footer = below.iter().rposition(is_option).map_or(below, |last| &below[last + 1..]);
        let has_moved_on = footer.len() > FOOTER_HEIGHT
            || footer.iter().any(|line| rules::INPUT_BOX.is_match(line) || rules::BUSY.is_match(line));
        // Prompt libraries put the key hint on the question's line, and mark an option with a plain `>`.
        let lists_plain_options = rules::QUESTION.is_match(self.bottom[at]) && !is_option(&self.bottom[at]);
        let question = above.iter().rev().find(|line| rules::QUESTION.is_match(line)).copied();
        if has_moved_on && !lists_plain_options {
            None
        } else if is_option(&self.bottom[at]) {
            // One marked line is no menu: it needs another option, and something that asks for a choice.
            let has_choice = below.iter().chain(above.iter().rev().skip(1).take(2)).any(is_option);
            let hint = || footer.iter().find(|line| rules::KEY_HINT.is_match(line)).copied();
            question.or_else(hint).filter(|_| has_choice)
        } else {
            question.or(Some(self.bottom[at]))
        }
    }
}

/// The lines of an agent's input box, if the screen ends with one. What is typed there asks nothing of the person.
fn input_box(lines: &[&str]) -> Option<Range<usize>> {
    let is_border = |line: &&str| line.contains("───");
    let end = lines.iter().rposition(is_border)?;
    let start = lines[..end].iter().rposition(is_border)? + 1;
    let below = &lines[end + 1..];
    let is_last = below.len() <= FOOTER_HEIGHT && !below.iter().any(|line| rules::OPTION.is_match(line.trim_start()));
    (is_last && rules::INPUT_BOX.is_match(without_borders(lines[start]))).then_some(start..end)
}

fn without_borders(line: &str) -> &str {
    line.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{2500}'..='\u{257f}'))
}

/// What an agent said of itself, unless the pane shows that it no longer holds.
fn reported_status(screen: &Screen) -> Option<Verdict> {
    let status = screen.seen.agent_status?;
    let looks_busy = || screen.footer().any(|line| rules::BUSY.is_match(line));
    let is_back_in_shell = screen.at_shell_prompt || screen.has_finished_command();
    let state = match status {
        "working" if !is_back_in_shell => State::Running,
        "waiting" if !looks_busy() => State::NeedsInput,
        "failed" if !looks_busy() => State::Failed,
        "done" if looks_busy() || is_back_in_shell => return None,
        // Either an agent that is not in the table, or a command started since.
        "done" if screen.program == Some(Program::Batch) => {
            return Some(Verdict::new(State::Unknown, "agent_status is done, but a command is in the foreground"));
        }
        "done" => State::Idle,
        _ => return None,
    };
    Some(Verdict::new(state, format!("agent_status is {status}")))
}

fn finished_command(screen: &Screen) -> Option<Verdict> {
    if !screen.has_finished_command() {
        return None;
    }
    Some(match screen.seen.last_command? {
        LastCommand::Running => return None,
        LastCommand::Killed(signal) => Verdict::new(State::Failed, format!("killed by signal {signal}")),
        LastCommand::SaidToFail(line) => Verdict::new(State::Failed, format!("inferred from: {line}")),
        LastCommand::Ended => Verdict::new(State::Idle, "the last command ended; its status is unknown"),
        LastCommand::Exited(status) if rules::STOPPED_BY_THE_PERSON.contains(&status) => {
            Verdict::new(State::Idle, format!("the last command was interrupted or suspended (status {status})"))
        }
        LastCommand::Exited(status) => Verdict::new(
            if status == 0 { State::Idle } else { State::Failed },
            format!("the last command exited with status {status}"),
        ),
    })
}

fn foreground_job(screen: &Screen) -> Verdict {
    let job = screen.seen.job.unwrap_or("a command");
    let marked_running = matches!(screen.seen.last_command, Some(LastCommand::Running));
    let prompt = |state| Verdict::new(state, format!("shell prompt: {}", screen.cursor));
    match screen.program {
        // Output can look like a prompt, and a command just entered still has its prompt on the cursor's line.
        Some(Program::Batch) if screen.at_shell_prompt => prompt(State::Unknown),
        _ if screen.at_shell_prompt && marked_running && !rules::EMPTY_PROMPT.is_match(screen.cursor) => {
            prompt(State::Unknown)
        }
        Some(Program::Shell | Program::Remote | Program::Runtime) | None if screen.at_shell_prompt => {
            prompt(State::Idle)
        }
        Some(Program::Pager) if screen.seen.alternate_screen => {
            Verdict::new(State::NeedsInput, format!("pager: {job} is open"))
        }
        Some(Program::Editor | Program::Pager | Program::Remote | Program::Interactive) => {
            Verdict::new(State::Unknown, format!("{job} is interactive, and shows no question"))
        }
        _ if screen.seen.alternate_screen => Verdict::new(State::Unknown, "a full-screen program shows no question"),
        Some(Program::Batch | Program::Runtime) => Verdict::new(State::Running, format!("{job} is in the foreground")),
        Some(Program::Shell) | None if marked_running => {
            Verdict::new(State::Running, "shell marks show a command that has not ended")
        }
        Some(Program::Shell) | None => Verdict::new(State::Unknown, "no shell marks, and no prompt or question"),
    }
}
