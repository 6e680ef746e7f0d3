//! Waiting for a line, for the end of a command, or for silence.

use std::time::Duration;

use regex::Regex;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, sleep_until};

use super::commands::{how_to_get_marks, locate_oldest};
use super::{MAX_BYTES, PANE, SESSION_ID, TEXT, TRUNCATED, untrusted};
use crate::backend::Watch;
use crate::cursor::{self, FIRST_CONTEXT_ROWS, Page, Position};
use crate::error::{Error, Result};
use crate::gate::Handle;
use crate::model::{CommandState, Marks};
use crate::text::{Purpose, Snapshot, Span, budget, commands};
use crate::toolbox::args::MOST_BYTES;
use crate::toolbox::schema::Type::{Boolean, Choice, Integer, Number, Text};
use crate::toolbox::schema::{Field, key, nullable, optional};
use crate::toolbox::{Access, Call, Progress, Tool};

/// Clients give up on a call after a minute.
const LONGEST_WAIT: Duration = Duration::from_secs(55);
const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);
/// How long a wait outlasts a terminal that has dropped its connection or is restarting.
const RECONNECT_PATIENCE: Duration = Duration::from_secs(5);
const RECONNECT_INTERVAL: Duration = Duration::from_millis(200);
/// Between Enter and the shell's mark, a command line looks like output.
const MARK_DELAY: Duration = Duration::from_millis(100);
/// How many of the newest commands have their echo skipped.
const COMMANDS_KNOWN: usize = 32;
const TAIL_LINES: usize = 20;

const FIELDS: (&[Field], &[Field]) = (
    &[
        SESSION_ID,
        optional("pattern", Text, "Regex for a line that means success"),
        optional("fail_pattern", Text, "Regex for a line that means failure"),
        optional("command_end", Boolean, "Return when the command ends; needs shell marks"),
        optional("quiet_ms", Integer, "Return after this long without output"),
        optional("cursor", Text, "Look only after it; by default from the current or last command's output"),
        optional("timeout_s", Number, "Default 30, at most 55"),
        MAX_BYTES,
    ],
    &[
        PANE,
        key("outcome", Choice(&["matched", "failed", "command_end", "quiet", "timeout", "closed"])),
        nullable("line", "The line that matched"),
        nullable("exit_status", "Of the command that ended"),
        TEXT,
        optional("cursor", Text, "To wait or read on from"),
        optional("cursor_expired", Boolean, "Lines may have been missed"),
        optional("redrawn", Boolean, "Lines already seen were rewritten"),
        optional("already_present", Boolean, "The line was there before the call"),
        TRUNCATED,
    ],
);

pub fn tool() -> Tool {
    let description = "Wait until a pane prints a matching line, its command ends or it goes quiet. Use it instead of \
                       polling, as for a dev server to come up or crash. It sees every line, however fast they scroll.";
    Tool::new("wait_for", Access::Read, untrusted(description), FIELDS, wait_for).lasting(LONGEST_WAIT)
}

struct Conditions {
    pattern: Option<Regex>,
    fail_pattern: Option<Regex>,
    command_end: bool,
    quiet: Option<Duration>,
}

struct Wait<'a> {
    pane: &'a Handle<'a>,
    conditions: Conditions,
    /// `None` while the connection is down.
    watch: Option<Box<dyn Watch>>,
    position: Position,
    /// As they were before the latest read.
    marks: Option<Marks>,
    awaited_command: Option<String>,
    /// The status of the command that has ended, if one has.
    ended: Option<Option<i32>>,
    /// The latest snapshot, and where in it the returned text ends.
    seen: Option<(Snapshot, usize)>,
    pending: String,
    last_output: Instant,
    line: Option<String>,
    expired: bool,
    redrawn: bool,
    /// Everything that the pane held when the call came has been looked at.
    caught_up: bool,
}

async fn wait_for(call: Call) -> Result<Value> {
    let (args, started) = (&call.args, Instant::now());
    let conditions = Conditions {
        pattern: args.pattern("pattern", false, false)?,
        fail_pattern: args.pattern("fail_pattern", false, false)?,
        command_end: args.flag("command_end")?,
        quiet: args.within("quiet_ms", 0..=3_600_000)?.filter(|ms| *ms > 0).map(|ms| Duration::from_millis(ms as u64)),
    };
    let Conditions { pattern, fail_pattern, command_end, quiet } = &conditions;
    if pattern.is_none() && fail_pattern.is_none() && !command_end && quiet.is_none() {
        return Err(Error::argument("pattern", "is required, unless fail_pattern, command_end or quiet_ms is given."));
    }
    let timeout =
        Duration::from_secs_f64(args.number("timeout_s")?.unwrap_or(30.0).clamp(0.0, LONGEST_WAIT.as_secs_f64()));
    let max_bytes = args.max_bytes()?;
    let pane = call.pane().await?;
    let from = args.word("cursor")?.map(|token| call.cursors().redeem(pane.id(), &token)).transpose()?;

    let mut wait = Wait::begin(&pane, conditions, from).await?;
    let report = async {
        loop {
            let (done, total) = (started.elapsed().as_secs_f64(), Some(timeout.as_secs_f64()));
            call.report(Progress { done, total, message: format!("Waiting on {}", pane.id()) });
            sleep(PROGRESS_INTERVAL).await;
        }
    };
    let mut outcome = tokio::select! {
        biased;
        outcome = wait.run(started + timeout) => outcome?,
        never = report => never,
    };
    if outcome != "closed"
        && let Err(error) = pane.recheck().await
        && !wait.has_closed(&error)
    {
        return Err(error);
    }
    if pane.is_withheld() {
        (outcome, wait.seen, wait.line, wait.ended) = ("closed", None, None, None);
    }
    let line = wait.line.as_deref().map(|line| budget::cut(line, max_bytes));
    let view = wait.seen.as_ref().map(|(snapshot, end)| {
        // Blank lines do not count, or a status line at the bottom of the screen would be all that is returned.
        let with_text = (0..*end).rev().filter(|&line| !snapshot.line(line).is_empty());
        snapshot.view(with_text.take(TAIL_LINES).last().unwrap_or(*end)..*end)
    });
    let fitted = budget::tail(view.iter().flat_map(|view| view.iter()), max_bytes);
    Ok(json!({
        "session_id": pane.id(),
        "outcome": outcome,
        "line": line,
        "exit_status": wait.ended.flatten(),
        "text": fitted.text,
        "cursor": call.cursors().issue(pane.id(), wait.position.clone()),
        "cursor_expired": wait.expired,
        "redrawn": wait.redrawn,
        "already_present": line.is_some() && !wait.caught_up,
        "truncated": fitted.cut || view.as_ref().is_some_and(|view| fitted.lines < view.lines.len()),
    }))
}

impl<'a> Wait<'a> {
    async fn begin(pane: &'a Handle<'a>, conditions: Conditions, from: Option<Position>) -> Result<Self> {
        // Nothing is sent for what happened before subscribing, so subscribe first and then read.
        let watch = Some(pane.watch().await?);
        let marks = pane.marks(COMMANDS_KNOWN).await?;
        if conditions.command_end && marks.is_none() {
            return Err(Error::argument("command_end", format!("needs shell marks. {}", how_to_get_marks(pane))));
        }
        let newest = marks.as_ref().and_then(|marks| marks.commands.first());
        let mut expired = false;
        let position = match (from, newest) {
            (Some(position), _) => position,
            (None, Some(command)) => {
                let (snapshot, placed) =
                    locate_oldest(pane, &Marks { commands: vec![command.clone()], prompt: None }, Purpose::Tracking)
                        .await?;
                let alternate = snapshot.frame.alternate_screen;
                expired = placed.start_is_missing && !alternate;
                Position::before(&snapshot, if alternate { snapshot.main_screen_line() } else { placed.echo.end })
            }
            (None, None) => {
                let snapshot = pane.snapshot(Span::Tail(FIRST_CONTEXT_ROWS), Purpose::Tracking).await?;
                Position::before(&snapshot, snapshot.main_screen_line())
            }
        };
        Ok(Self {
            pane,
            conditions,
            watch,
            position,
            awaited_command: newest.map(|command| command.id.clone()),
            marks,
            ended: None,
            seen: None,
            pending: String::new(),
            last_output: Instant::now(),
            line: None,
            expired,
            redrawn: false,
            caught_up: false,
        })
    }

    /// tmux exits with its last pane.
    fn has_closed(&self, error: &Error) -> bool {
        error.is_missing_pane()
            || (self.pane.traits().exits_with_last_pane && matches!(error, Error::Absent(_) | Error::NotRunning(_)))
    }

    async fn run(&mut self, deadline: Instant) -> Result<&'static str> {
        let mut failing_since = None;
        loop {
            match self.look(deadline).await {
                Ok(Some(outcome)) => return Ok(outcome),
                Ok(None) => failing_since = None,
                Err(error) if self.has_closed(&error) => return Ok("closed"),
                Err(error) => {
                    let patience = *failing_since.get_or_insert_with(Instant::now) + RECONNECT_PATIENCE;
                    if matches!(error, Error::TimedOut { .. }) || Instant::now() >= deadline.min(patience) {
                        return Err(error);
                    }
                    self.watch = None;
                    sleep(RECONNECT_INTERVAL).await;
                    continue;
                }
            }
            let quiet_at = self.conditions.quiet.map(|quiet| self.last_output + quiet);
            if quiet_at.is_some_and(|quiet_at| Instant::now() >= quiet_at) {
                return Ok("quiet");
            }
            if Instant::now() >= deadline {
                return Ok("timeout");
            }
            let Some(watch) = &mut self.watch else { continue };
            // A background tab reports its output late, so the pane is read once more when time is up.
            tokio::select! {
                () = sleep_until(quiet_at.unwrap_or(deadline).min(deadline)) => {}
                change = watch.changed() => {
                    if self.conditions.command_end && change.exit_status.is_some() {
                        self.ended = Some(change.exit_status);
                    }
                    self.watch.take_if(|_| change.broken);
                }
            }
        }
    }

    /// Reads all that is new, and gives an outcome if the pane's text or marks call for one.
    async fn look(&mut self, deadline: Instant) -> Result<Option<&'static str>> {
        if self.watch.is_none() {
            self.watch = Some(self.pane.watch().await?);
        }
        // Before the text is read, so that a command's last lines are not missed.
        if self.conditions.command_end && self.ended.is_none() {
            let commands = self.pane.marks(3).await?.unwrap_or_default().commands;
            let awaited = commands.iter().find(|command| Some(&command.id) == self.awaited_command.as_ref());
            self.ended = awaited.into_iter().chain(commands.first()).find_map(|command| match command.state {
                CommandState::Finished(status) => Some(status),
                CommandState::Running | CommandState::Unknown => None,
            });
        }
        let program_end = self.program_end().await?;
        let mut delayed = false;
        loop {
            let page = cursor::follow(self.pane, Some(&self.position), MOST_BYTES).await?;
            let mut hit = self.first_hit(&page, |_| false);
            if hit.is_some() {
                // Marks and text are read apart, so they belong together only if the marks did not change meanwhile.
                let marks = self.pane.marks(COMMANDS_KNOWN).await?;
                let at_prompt = marks.as_ref().is_some_and(|marks| marks.prompt.is_some());
                let just_entered = at_prompt && page.pending.is_empty() && !page.has_more && !delayed;
                if (marks != self.marks || just_entered) && Instant::now() < deadline + MARK_DELAY {
                    if just_entered {
                        sleep(MARK_DELAY).await;
                    }
                    (self.marks, delayed) = (marks, delayed || just_entered);
                    continue;
                }
                if let Some(marks) = &marks {
                    hit = self.first_hit(&page, commands::shell_lines(marks, &page.snapshot));
                }
            }
            let (has_more, is_dead) = (page.has_more, page.snapshot.frame.is_dead);
            self.take(page, hit.map(|(line, _)| line));
            if let Some((_, outcome)) = hit {
                return Ok(Some(outcome));
            }
            if !has_more {
                self.caught_up = true;
                if program_end.is_some() {
                    self.ended = program_end;
                    return Ok(Some("closed"));
                }
                if is_dead && self.ended.is_none() {
                    // tmux can learn that the terminal has closed before it learns the status.
                    sleep(MARK_DELAY).await;
                    let newest = self.pane.marks(1).await?.unwrap_or_default().commands.pop();
                    self.ended = Some(newest.and_then(|command| command.state.exit_status()));
                    return Ok(Some(if self.conditions.command_end { "command_end" } else { "closed" }));
                }
                return Ok(self.ended.map(|_| "command_end"));
            }
            if Instant::now() >= deadline + RECONNECT_INTERVAL {
                return Ok(None);
            }
        }
    }

    /// The status of the program that the pane was opened with, if it has ended.
    async fn program_end(&self) -> Result<Option<Option<i32>>> {
        let program_state = |marks: &Marks| Some(marks.commands.first().filter(|first| first.is_pane_program)?.state);
        if self.conditions.command_end || self.marks.as_ref().and_then(program_state).is_none() {
            return Ok(None);
        }
        Ok(match self.pane.marks(1).await?.as_ref().and_then(program_state) {
            Some(CommandState::Finished(status)) => Some(status),
            _ => None,
        })
    }

    fn first_hit(&self, page: &Page, is_skipped: impl Fn(usize) -> bool) -> Option<(usize, &'static str)> {
        let pending = page.snapshot.view(page.pending.clone());
        let lines = page.held.clone().chain(page.lines.clone()).map(|index| (index, page.snapshot.line(index)));
        let lines = lines.chain(page.pending.clone().zip(pending.iter()));
        let patterns = [(&self.conditions.fail_pattern, "failed"), (&self.conditions.pattern, "matched")];
        let spaced_line = page.snapshot.cursor_follows_a_space().then(|| page.snapshot.cursor_line());
        lines.filter(|(index, _)| !is_skipped(*index)).find_map(|(index, line)| {
            // Lines lose their trailing spaces, but a pattern for a prompt often ends in one.
            let spaced = (spaced_line == Some(index)).then(|| format!("{line} "));
            let is_match = |pattern: &Regex| pattern.is_match(line) || spaced.iter().any(|line| pattern.is_match(line));
            let matching = patterns.iter().find(|(pattern, _)| pattern.as_ref().is_some_and(is_match));
            matching.map(|(_, outcome)| (index, *outcome))
        })
    }

    /// Moves past a page, or only past the line in it that matched.
    fn take(&mut self, page: Page, hit: Option<usize>) {
        let pending = Vec::from_iter(page.snapshot.lines(page.pending.clone())).join("\n");
        if self.caught_up && (!page.lines.is_empty() || page.redrawn || pending != self.pending) {
            self.last_output = Instant::now();
        }
        self.pending = pending;
        self.expired |= page.expired;
        self.line = hit.map(|line| page.snapshot.view(line..line + 1).iter().collect());
        self.redrawn |= page.redrawn;
        self.position = match hit {
            Some(line) if line + 1 < page.lines.end => Position::before(&page.snapshot, line + 1),
            _ => page.next,
        };
        // What follows a failure's first line usually explains it.
        let used = page.snapshot.len_without_blank_tail();
        let end = hit.map_or(used, |line| used.min(line + TAIL_LINES / 2).max(line + 1));
        self.seen = Some((page.snapshot, end));
    }
}
