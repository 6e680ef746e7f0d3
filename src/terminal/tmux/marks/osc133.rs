//! Commands from tmux's own marks, which a shell leaves with OSC 133 sequences. They need tmux 3.8.
//!
//! tmux flags the rows on which a prompt and a command's output start, and keeps the status and times of the last
//! command alone. Erasing a row loses its flag, as zsh does after a silent command, so the text has a say too.

use std::time::{Duration, SystemTime};

use unicode_width::UnicodeWidthStr;

use crate::analysis::commands::{join_continued, split_prompt, verdict_in};
use crate::analysis::programs::INTERRUPTED;
use crate::error::Result;
use crate::model::{Command, CommandState, Marks, Point};
use crate::system::rule_file;
use crate::terminal::tmux::Tmux;
use crate::terminal::tmux::command::{Command as TmuxCommand, Form, PaneNumber};
use crate::terminal::tmux::frame::{Variables, variables};

/// What `Facts` is read from.
pub const FACTS: Variables = variables!(
    "pane_last_prompt_time",
    "pane_command_start_time",
    "pane_command_end_time",
    "pane_command_running",
    "pane_command_status",
    "alternate_on",
    "pane_width",
    "history_collected",
    "history_generation",
    "history_size",
    "cursor_y"
);

/// How many rows of history are searched, in turn, until enough commands are found.
const REACHES: [u64; 3] = [100, 2000, 10_000];
/// The most lines that a prompt is taken to have.
const PROMPT_LINES: usize = 4;
/// How many seconds a shell may take to draw its prompt once a command has ended.
const PROMPT_SECONDS: u64 = 2;

/// All that the marks depend on, besides the rows. Times are seconds on the server's clock.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Facts {
    prompted: u64,
    started: Option<u64>,
    ended: Option<u64>,
    /// A command has started and not ended, or the shell does not mark ends.
    is_running: bool,
    status: Option<i32>,
    alternate_screen: bool,
    width: u32,
    dropped_rows: u64,
    history_generation: u64,
    screen_top: u64,
    cursor_row: u64,
}

impl Facts {
    /// `None` unless a shell has marked a prompt, and tmux says so.
    fn parse(text: &str) -> Option<Self> {
        let values = FACTS.read(text);
        let screen_top = values.get("history_size")?;
        Some(Self {
            prompted: values.get("pane_last_prompt_time")?,
            started: values.get("pane_command_start_time"),
            ended: values.get("pane_command_end_time"),
            is_running: values.is_on("pane_command_running"),
            status: values.get("pane_command_status"),
            alternate_screen: values.is_on("alternate_on"),
            width: values.get("pane_width")?,
            dropped_rows: values.get("history_collected")?,
            history_generation: values.get("history_generation")?,
            screen_top,
            cursor_row: screen_top + values.get::<u64>("cursor_y")?,
        })
    }

    fn may_be_running(self) -> bool {
        self.is_running && self.started >= Some(self.prompted)
    }

    /// These facts without the position of a running command's output, which moves no mark.
    fn key(self) -> Self {
        if self.may_be_running() { Self { screen_top: 0, cursor_row: 0, ..self } } else { self }
    }
}

/// Marks that hold for as long as their facts do.
#[derive(Clone)]
pub struct Settled {
    key: Facts,
    /// The most commands that they answer for.
    count: usize,
    marks: Option<Marks>,
}

/// The rows of one wrapped line.
#[derive(Default)]
struct Line {
    text: String,
    row: u64,
    /// One past its last row.
    end: u64,
    starts_prompt: bool,
    starts_output: bool,
    /// On the last line of a command that goes on at secondary prompts, all of that command.
    whole_command: Option<String>,
    is_continuation: bool,
}

/// A prompt, and what follows it up to the next.
struct Block<'a> {
    lines: &'a [Line],
    /// The next prompt's first line.
    next: Option<&'a Line>,
}

impl Tmux {
    /// At least `count` commands, as far as there are any. `facts` is the output of `FACTS`.
    pub(super) async fn read_osc133(&self, pane: PaneNumber, facts: &str, count: usize) -> Result<Option<Marks>> {
        let Some(key) = Facts::parse(facts).map(Facts::key) else { return Ok(None) };
        let still_holds = |settled: &Settled| settled.key == key && settled.count >= count;
        if let Some(settled) = self.marks.osc133.get(&pane).filter(still_holds) {
            return Ok(settled.marks);
        }
        let form = Form { flagged: true, spaced: true, unpadded: true, ..Form::default() };
        for reach in REACHES {
            let print = TmuxCommand::Print(pane, &["#{pane_id}", FACTS.format, "%s"]);
            let capture = TmuxCommand::Capture { pane, start: Some(-(reach as i64)), end: None, form };
            let reply = self.run_on(pane, [print, capture]).await?;
            let [_, facts, now] = self.record(&reply, 0)?;
            let (facts, now) = Facts::parse(&facts).zip(now.parse().ok()).ok_or_else(|| self.malformed())?;
            let first_row = facts.screen_top.saturating_sub(reach);
            let marks = parse(&lines(reply.output(1).lines().skip(reply.hook_lines), first_row), facts, now);
            let commands = marks.iter().flat_map(|marks| &marks.commands);
            let found = commands.filter(|command| command.prompt.is_some()).count();
            let is_all = marks.is_none() || first_row == 0 || facts.alternate_screen || REACHES.ends_with(&[reach]);
            if !is_all && found < count {
                continue;
            }
            // While they are fresh, further marks could come with the same times.
            if !is_recent(Some(facts.prompted).max(facts.started).max(facts.ended), now) {
                let count = if is_all { usize::MAX } else { found };
                self.marks.osc133.put(pane, Settled { key: facts.key(), count, marks: marks.clone() });
            }
            return Ok(marks);
        }
        Ok(None)
    }
}

fn is_recent(time: Option<u64>, now: u64) -> bool {
    time.is_some_and(|time| time + PROMPT_SECONDS >= now)
}

fn time(seconds: Option<u64>) -> Option<SystemTime> {
    SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(seconds?))
}

/// Reads captured rows, each of which follows its flags and a space.
fn lines<'a>(rows: impl Iterator<Item = &'a str>, first_row: u64) -> Vec<Line> {
    let (mut lines, mut continues) = (Vec::<Line>::new(), false);
    for (row, (flags, text)) in (first_row..).zip(rows.filter_map(|row| row.split_once(' '))) {
        if !continues || flags.contains('P') {
            lines.push(Line {
                row,
                starts_prompt: flags.contains('P'),
                starts_output: flags.contains('O'),
                ..Line::default()
            });
        }
        if let Some(line) = lines.last_mut() {
            line.text.push_str(text);
            line.end = row + 1;
        }
        continues = flags.contains('W');
    }
    mark_continuations(&mut lines);
    lines
}

/// Finds the lines that were typed at a secondary prompt. tmux flags one that is marked `A;k=s` as a new prompt.
fn mark_continuations(lines: &mut [Line]) {
    for start in 0..lines.len() {
        if !lines[start].starts_prompt {
            continue;
        }
        let in_prompt = |index: &usize| *index == start || !lines[*index].starts_prompt && !lines[*index].starts_output;
        let mut prompt = (start..lines.len()).take(PROMPT_LINES).take_while(in_prompt);
        let Some((at, (_, typed))) = prompt.find_map(|at| Some((at, split_prompt(&lines[at].text)?))) else { continue };
        let following = lines[at + 1..].iter().take_while(|line| !line.starts_output);
        let (command, count) = join_continued(typed, following.map(|line| line.text.as_str()));
        for line in &mut lines[at + 1..=at + count] {
            (line.starts_prompt, line.is_continuation) = (false, true);
        }
        lines[at + count].whole_command = (count > 0).then_some(command);
    }
}

/// `None` if the shell that left the marks is no longer in use.
fn parse(lines: &[Line], facts: Facts, now: u64) -> Option<Marks> {
    let (started_at, may_run) = (time(facts.started), facts.may_be_running());
    let unplaced = Command { id: format!("osc133 {}", facts.started.unwrap_or(0)), started_at, ..Command::default() };
    if facts.alternate_screen {
        let program = Command { state: CommandState::Running, hides_earlier_commands: true, ..unplaced };
        return may_run.then(|| Marks { commands: vec![program], prompt: None });
    }

    let lines = &lines[..lines.partition_point(|line| line.row <= facts.cursor_row)];
    let mut blocks = blocks(lines);
    let waiting = blocks.pop_if(|last| last.output().is_none());
    let is_running = may_run && waiting.is_none();
    let is_current = match &waiting {
        Some(block) => block.is_one_prompt(),
        // A respawned pane still counts as running its last command, though the screen was wiped.
        None if is_running => !blocks.is_empty() || facts.dropped_rows > 0 || lines.first()?.row > 0,
        None => is_recent(facts.ended, now),
    };
    let prompt = waiting.as_ref().map(Block::start);
    let mut commands = Vec::from_iter(blocks.iter().rev().filter_map(|block| block.command(facts)));
    // A shell that marks only its prompts tells nothing that the text does not.
    if !is_current || facts.started.is_none() {
        return (is_current && commands.is_empty()).then_some(Marks { commands, prompt });
    }
    if commands.is_empty() {
        commands.push(Command { end: blocks.first().map(Block::start).or(prompt), ..unplaced });
    }
    let newest = &mut commands[0];
    (newest.state, newest.started_at) = (CommandState::Running, started_at);
    if !is_running {
        let status = own_status(&blocks, facts);
        newest.state = CommandState::Finished(status);
        let has_own_end = status.is_some() && blocks.last().is_none_or(|last| last.output().is_some());
        newest.ended_at = time(facts.ended).filter(|_| has_own_end);
    }
    Some(Marks { commands, prompt })
}

/// tmux's status, if it is the newest command's. Some shells also report one for a prompt that was left unused: the
/// same again, that of an interruption, or none, which tmux takes for 0.
fn own_status(blocks: &[Block], facts: Facts) -> Option<i32> {
    let (status, last_prompt_reported) = (facts.status?, facts.prompted <= facts.ended? + 1);
    // A shell may also end a command with no status at all, so a 0 yields to a verdict of failure.
    if status == 0 && blocks.last().is_some_and(Block::says_it_failed) {
        return None;
    }
    let is_own = match blocks.last() {
        None => true,
        Some(last) if last.flagged_output().is_some() => true,
        // Text alone does not tell a silent command from a line that was given up.
        Some(last) if last.output().is_some() => last_prompt_reported,
        Some(_) => status != INTERRUPTED && (status != 0 || !last_prompt_reported),
    };
    is_own.then_some(status)
}

fn blocks(lines: &[Line]) -> Vec<Block<'_>> {
    let starts = Vec::from_iter((0..lines.len()).filter(|index| lines[*index].starts_prompt).chain([lines.len()]));
    starts.windows(2).map(|pair| Block { lines: &lines[pair[0]..pair[1]], next: lines.get(pair[1]) }).collect()
}

impl Block<'_> {
    fn start(&self) -> Point {
        Point { row: self.lines[0].row, col: 0 }
    }

    /// The index of the line on which tmux says that output starts. It may be the next prompt's.
    fn flagged_output(&self) -> Option<usize> {
        self.lines.iter().chain(self.next).skip(1).position(|line| line.starts_output).map(|index| index + 1)
    }

    /// The index of the line on which output starts. `None` if no command was entered.
    fn output(&self) -> Option<usize> {
        self.flagged_output().or_else(|| {
            let mut lines = self.lines.iter().take(PROMPT_LINES).enumerate();
            let (index, (_, typed)) = lines.find_map(|(index, line)| Some((index, split_prompt(&line.text)?)))?;
            let index = index + self.lines[index + 1..].iter().take_while(|line| line.is_continuation).count();
            let typed = self.lines[index].whole_command.as_deref().unwrap_or(typed);
            let was_entered = index + 1 < self.lines.len() || self.next.is_some();
            // What follows a gap is a prompt on the right.
            let is_command = !typed.trim().is_empty() && !typed.starts_with("  ") && !typed.trim_end().ends_with("^C");
            (was_entered && is_command).then_some(index + 1)
        })
    }

    /// Whether it holds one prompt, rather than also those of a shell that leaves no marks.
    fn is_one_prompt(&self) -> bool {
        let lines = || self.lines.iter().filter(|line| !line.is_continuation);
        lines().count() <= PROMPT_LINES && lines().filter_map(|line| split_prompt(&line.text)).count() <= 1
    }

    /// Whether its output has a tool's verdict of failure.
    fn says_it_failed(&self) -> bool {
        let Some((typed, output)) = self.output().map(|start| self.lines.split_at(start)) else { return false };
        let command = typed.iter().find_map(|line| Some(split_prompt(&line.text)?.1));
        let output = Vec::from_iter(output.iter().map(|line| line.text.trim_end()));
        verdict_in(&rule_file::rules(), command, &output, |_| "").is_some()
    }

    fn command(&self, facts: Facts) -> Option<Command> {
        let echo = &self.lines[self.output()? - 1];
        Some(Command {
            id: format!("osc133 {} {}", facts.history_generation, facts.dropped_rows + self.start().row),
            text: echo.whole_command.clone(),
            echo: Some(echo.text.trim_end().into()),
            state: CommandState::Finished(None),
            prompt: Some(self.start()),
            output: Some(Point { row: echo.end, col: 0 }),
            end: self.next.map(|next| end_of_output(echo, next, facts.width.max(1) as usize)),
            noted_at_width: Some(facts.width),
            ..Command::default()
        })
    }
}

/// Where output ends: at the next prompt, which bash draws in mid-row if the output had no last newline.
fn end_of_output(echo: &Line, next: &Line, width: usize) -> Point {
    let before_prompt = || Some(next.text[..next.text.find(split_prompt(&echo.text)?.0)?].width());
    let cells = before_prompt().unwrap_or(0);
    Point { row: next.row + (cells / width) as u64, col: (cells % width) as u32 }
}

#[cfg(test)]
mod tests {
    use super::CommandState::{Finished, Running};
    use super::*;

    /// A command that ran in second 10, and had this status.
    fn ran(status: i32) -> Facts {
        Facts { prompted: 10, started: Some(10), ended: Some(10), status: Some(status), ..Facts::default() }
    }

    /// The states of the commands in a screen whose last row has the cursor.
    fn states(screen: &str, facts: Facts) -> Option<Vec<CommandState>> {
        let facts = Facts { cursor_row: screen.lines().count() as u64 - 1, ..facts };
        Some(parse(&lines(screen.lines(), 0), facts, 99)?.commands.iter().map(|command| command.state).collect())
    }

    #[test]
    fn only_the_newest_command_has_a_status_even_if_its_flag_was_erased() {
        for screen in ["P $ make\nO out\nP $ false\nOP $ ", "P $ make\nO out\nP $ false\nP $ "] {
            assert_eq!(states(screen, ran(1)), Some(vec![Finished(Some(1)), Finished(None)]));
        }
        assert_eq!(states("P $ make\n- 50%", Facts { is_running: true, ..ran(0) }), Some(vec![Running]));
    }

    #[test]
    fn an_unused_prompt_lends_its_status_to_no_command() {
        for (facts, status) in
            [(ran(0), None), (ran(130), None), (ran(3), Some(3)), (Facts { prompted: 20, ..ran(0) }, Some(0))]
        {
            assert_eq!(states("P $ make\nO out\nP $ ma^C\nP $ \nP $ ", facts), Some(vec![Finished(status)]));
        }
    }

    #[test]
    fn output_with_no_last_newline_ends_before_the_next_prompt() {
        let facts = Facts { width: 8, cursor_row: 1, ..ran(0) };
        let marks = parse(&lines("P $ x\nOP abc$ ".lines(), 0), facts, 99).unwrap();
        assert_eq!(marks.commands[0].end, Some(Point { row: 1, col: 3 }));
    }

    #[test]
    fn a_secondary_prompt_starts_no_command() {
        for flag in ["P", "-"] {
            let typing = format!("P $ false\nOP $ echo 'a\n{flag} > b\n{flag} > ");
            assert_eq!(states(&typing, ran(1)), Some(vec![Finished(Some(1))]));
            let entered = format!("{typing}c'\nO a\n- b\n- c\nP $ ");
            let marks = parse(&lines(entered.lines(), 0), Facts { cursor_row: 7, ..ran(0) }, 99).unwrap();
            let texts = Vec::from_iter(marks.commands.iter().map(|command| command.text.as_deref()));
            assert_eq!(texts, [Some("echo 'a\nb\nc'"), None]);
        }
    }

    #[test]
    fn a_0_that_may_stand_for_no_status_yields_to_a_verdict() {
        let screen = "P $ make\nO make: *** [Makefile:2: all] Error 1\nP $ ";
        assert_eq!([0, 2].map(|status| states(screen, ran(status)).unwrap()[0]), [Finished(None), Finished(Some(2))]);
    }

    #[test]
    fn marks_end_with_the_shell_that_left_them() {
        for screen in ["P $ exit\nO logout\n- $ false\n- $ ", "P $ true\nOP $ \n- Connection closed.\n- $ "] {
            assert_eq!(states(screen, ran(0)), None, "{screen}");
        }
        assert_eq!(states("- respawned$ ", Facts { is_running: true, ..ran(0) }), None);
        assert_eq!(states("P $ make\n- out\nP $ ", Facts { started: None, ..ran(0) }), None);
    }
}
