//! Following one pane until a line, a command's end or a silence ends the wait.

use std::time::Duration;

use async_trait::async_trait;
use tokio::time::{Instant, sleep, sleep_until};

use super::command_end::{CommandEnd, Ended};
use super::lines::{Hit, Lines, Patterns};
use super::{Outcome, Retries};
use crate::analysis::commands::{Boundaries, Transcript};
use crate::error::{Error, Result};
use crate::gate::Handle;
use crate::model::{Command, Holder, Marks, Pane};
use crate::operations::request::MOST_BYTES;
use crate::operations::scrollback::has_lost_its_top;
use crate::operations::transcript::{holds_newest, read_back};
use crate::system::rule_file;
use crate::terminal::Watch;
use crate::text::Span;
use crate::text::cursor::{self, FIRST_CONTEXT_ROWS, Page, Position, Source};

/// Between Enter and the shell's mark, a command line looks like output.
const MARK_DELAY: Duration = Duration::from_millis(100);
/// How many of the newest marked commands have their echo skipped.
const COMMANDS_KNOWN: usize = 32;
/// The pauses after which the text is searched for a prompt. The later ones allow for a job's name that lags.
const PROMPT_PAUSES: [Duration; 3] = [Duration::from_millis(150), Duration::from_millis(700), Duration::from_secs(3)];
/// How long after its deadline a wait goes on reading what is already there.
const OVERTIME: Duration = Duration::from_millis(200);

const START_IS_GONE: &str = "The command's first lines have left the history, so they were not looked at.";

/// A pane to wait on.
#[async_trait]
pub trait Subject: Source {
    async fn watch(&self) -> Result<Box<dyn Watch>>;
    async fn marks(&self, count: usize) -> Result<Option<Marks>>;
    async fn facts(&self) -> Result<Pane>;
    async fn output_delay(&self) -> Result<Duration>;
    /// Whether an error means that the pane has closed.
    fn has_closed(&self, error: &Error) -> bool;
}

#[async_trait]
impl Subject for Handle<'_> {
    async fn watch(&self) -> Result<Box<dyn Watch>> {
        Handle::watch(self).await
    }

    async fn marks(&self, count: usize) -> Result<Option<Marks>> {
        Handle::marks(self, count).await
    }

    async fn facts(&self) -> Result<Pane> {
        self.info_with_job().await
    }

    async fn output_delay(&self) -> Result<Duration> {
        Handle::output_delay(self).await
    }

    fn has_closed(&self, error: &Error) -> bool {
        let has_exited = matches!(error, Error::Absent(_) | Error::NotRunning(_));
        error.is_missing_pane() || (has_exited && self.traits().exits_with_last_pane)
    }
}

/// What ends a wait, apart from states.
#[derive(Default)]
pub struct Conditions {
    pub patterns: Patterns,
    pub command_end: bool,
    pub quiet: Option<Duration>,
    pub new_only: bool,
}

/// Where a wait starts in a pane, or has left it.
#[derive(Clone)]
pub struct Place {
    position: Position,
    /// The pane's own program has ended, and that is no longer news.
    end_is_known: bool,
}

impl From<Position> for Place {
    fn from(position: Position) -> Self {
        Self { position, end_is_known: false }
    }
}

pub struct Follower<'a, S> {
    pane: &'a S,
    conditions: &'a Conditions,
    /// `None` while the connection is down.
    watch: Option<Box<dyn Watch>>,
    start: Place,
    pub lines: Lines,
    /// Fetched before the text, and compared afterwards to detect a race.
    pub marks: Option<Marks>,
    /// `None` if the wait is not for a command's end, or the pane's commands cannot be told apart.
    command_end: Option<CommandEnd>,
    pub ended: Option<Ended>,
    timers: Timers,
    /// The wait has yet to pause, so all that it has seen was there before the call.
    is_first_look: bool,
}

struct Timers {
    last_output: Instant,
    /// How late the terminal shows output, as it last said.
    output_delay: Duration,
    /// How many of `PROMPT_PAUSES` have been used since the last output.
    pauses_used: usize,
}

impl<'a, S: Subject> Follower<'a, S> {
    /// Finds where to start: at the cursor, or else after all that is there with `new_only`, or else at the output of
    /// the newest command, or else at the top of the screen.
    pub async fn begin(pane: &'a S, conditions: &'a Conditions, cursor: Option<Place>) -> Result<Self> {
        // Nothing is sent for what happened before subscribing, so subscribe first and then read.
        let watch = Some(pane.watch().await?);
        let marks = pane.marks(COMMANDS_KNOWN).await?;
        let counts_newest = cursor.is_none() && !conditions.new_only;
        let reading = match conditions.command_end || counts_newest {
            true => Some(read_back(pane, marks.as_ref(), &pane.facts().await?, holds_newest).await?),
            false => None,
        };
        let readable = reading.as_ref().filter(|(_, it)| conditions.command_end && it.boundaries != Boundaries::None);
        let command_end = readable.map(|(snapshot, transcript)| CommandEnd::new(snapshot, transcript, marks.as_ref()));
        let ended = readable.filter(|_| counts_newest).and_then(|(_, it)| Ended::of(it.commands.first()?));
        let end_is_known = cursor.as_ref().is_some_and(|cursor| cursor.end_is_known)
            || conditions.new_only && reading.as_ref().is_some_and(|(snapshot, _)| snapshot.frame.is_dead);
        let lines = match (cursor, reading) {
            (Some(Place { position, .. }), _) if !conditions.new_only => Lines::from(position),
            (None, Some((snapshot, transcript))) if counts_newest => {
                let newest = transcript.commands.first().filter(|_| !snapshot.frame.alternate_screen);
                let start = newest.map_or(snapshot.main_screen_line(), |newest| newest.echo.end);
                let mut lines = Lines::from(Position::before(&snapshot, start));
                if newest.is_some_and(|newest| newest.start_is_missing) {
                    (lines.note, lines.expired) = (Some(START_IS_GONE), has_lost_its_top(&snapshot));
                }
                lines
            }
            _ => Lines::after(pane.read(Span::Tail(FIRST_CONTEXT_ROWS)).await?, &conditions.patterns),
        };
        let timers = Timers { last_output: Instant::now(), output_delay: Duration::ZERO, pauses_used: 0 };
        let start = Place { position: lines.position.clone(), end_is_known };
        Ok(Self { pane, conditions, watch, start, lines, marks, command_end, ended, timers, is_first_look: true })
    }

    pub fn can_tell_command_end(&self) -> bool {
        self.command_end.is_some()
    }

    /// Where the next wait goes on, if this one's result tells what was found in this pane.
    pub fn place_if_reported(&self) -> Place {
        let is_dead = self.lines.snapshot().is_some_and(|snapshot| snapshot.frame.is_dead);
        let end_is_known = self.start.end_is_known || is_dead && self.ended.is_some() && self.lines.matched.is_none();
        Place { position: self.lines.position.clone(), end_is_known }
    }

    /// The same if the result is about another pane. A match, a gap or a command's end must then be passed again.
    pub fn place_if_unreported(&self) -> Place {
        let may_have_news = self.conditions.command_end || self.lines.expired || self.lines.matched.is_some();
        if may_have_news { self.start.clone() } else { self.place_if_reported() }
    }

    /// Whether what led to an outcome was there before the call.
    pub fn was_present(&self, outcome: Outcome) -> bool {
        let can_be_old = matches!(outcome, Outcome::Matched | Outcome::Failed | Outcome::CommandEnd);
        can_be_old && self.is_first_look && !self.conditions.new_only
    }

    /// Runs until there is an outcome. Safe to cancel, and to run again.
    pub async fn run(&mut self, deadline: Instant) -> Result<Outcome> {
        let mut retries = Retries::until(deadline);
        loop {
            match self.look(deadline).await {
                Ok(Some(outcome)) => return Ok(outcome),
                Ok(None) if Instant::now() >= deadline => return Ok(Outcome::Timeout),
                Ok(None) => {
                    retries = Retries::until(deadline);
                    self.pause(deadline).await;
                }
                Err(error) if self.pane.has_closed(&error) => return Ok(Outcome::Closed),
                Err(error) => {
                    self.watch = None;
                    retries.after(error).await?;
                }
            }
        }
    }

    async fn look(&mut self, deadline: Instant) -> Result<Option<Outcome>> {
        if self.watch.is_none() {
            self.watch = Some(self.pane.watch().await?);
        }
        if let Some(outcome) = self.read_text(deadline).await? {
            return Ok(Some(outcome));
        }
        if self.ended.is_none() {
            self.ended = self.find_end().await?;
            // The command's last lines may have come after the text was read.
            if self.ended.is_some()
                && let Some(outcome) = self.read_text(deadline).await?
            {
                return Ok(Some(outcome));
            }
        }
        if self.ended.is_some() {
            let is_awaited = self.conditions.command_end && !self.start.end_is_known;
            return Ok(Some(if is_awaited { Outcome::CommandEnd } else { Outcome::Closed }));
        }
        if self.quiet_at().is_some_and(|quiet_at| Instant::now() >= quiet_at) {
            self.timers.output_delay = self.pane.output_delay().await?;
        }
        Ok(self.quiet_at().filter(|quiet_at| Instant::now() >= *quiet_at).map(|_| Outcome::Quiet))
    }

    /// Sleeps until the pane changes or a timer is due. A background tab reports its output late, so a look follows
    /// even when time is up.
    async fn pause(&mut self, deadline: Instant) {
        self.is_first_look = false;
        let due = [self.quiet_at(), self.prompt_search_at()].into_iter().flatten().fold(deadline, Instant::min);
        let Some(watch) = &mut self.watch else { return };
        tokio::select! {
            () = sleep_until(due) => {}
            change = watch.changed() => {
                if self.command_end.is_some() && change.exit_status.is_some() {
                    self.ended = Some(Ended::with_status(change.exit_status));
                }
                self.watch.take_if(|_| change.broken);
            }
        }
    }

    fn quiet_at(&self) -> Option<Instant> {
        self.conditions.quiet.map(|quiet| self.timers.last_output + quiet + self.timers.output_delay)
    }

    fn prompt_search_at(&self) -> Option<Instant> {
        let pause = PROMPT_PAUSES.get(self.timers.pauses_used).filter(|_| self.command_end.is_some())?;
        Some(self.timers.last_output + *pause)
    }

    /// Reads all that is new, up to a line that matches.
    async fn read_text(&mut self, deadline: Instant) -> Result<Option<Outcome>> {
        loop {
            let (page, hit) = self.next_page(deadline).await?;
            let has_more = page.has_more;
            if self.lines.take(page, hit) || self.is_first_look {
                (self.timers.last_output, self.timers.pauses_used) = (Instant::now(), 0);
            }
            if hit.is_some() || !has_more {
                return Ok(hit.map(|hit| hit.outcome));
            }
            if Instant::now() >= deadline + OVERTIME {
                return Ok(Some(Outcome::Timeout));
            }
        }
    }

    /// The next page, and its first line that matches and is not the shell's own.
    async fn next_page(&mut self, deadline: Instant) -> Result<(Page, Option<Hit>)> {
        let (patterns, mut has_waited) = (&self.conditions.patterns, false);
        loop {
            let page = cursor::follow(self.pane, Some(&self.lines.position), MOST_BYTES).await?;
            if self.lines.first_hit(&page, patterns, None).is_none() {
                return Ok((page, None));
            }
            // Marks and text are read apart, so they belong together only if the marks did not change meanwhile.
            let marks = self.pane.marks(COMMANDS_KNOWN).await?;
            let at_prompt = marks.as_ref().is_some_and(|marks| marks.prompt.is_some());
            let just_entered = at_prompt && page.pending.is_empty() && !page.has_more && !has_waited;
            if (marks == self.marks && !just_entered) || Instant::now() >= deadline + MARK_DELAY {
                let transcript = Transcript::read(&rule_file::rules(), &page.snapshot, marks.as_ref(), None);
                let hit = self.lines.first_hit(&page, patterns, Some(&transcript));
                return Ok((page, hit));
            }
            if just_entered {
                sleep(MARK_DELAY).await;
            }
            (self.marks, has_waited) = (marks, has_waited || just_entered);
        }
    }

    /// The end of the awaited command, or else that of the pane's own program.
    async fn find_end(&mut self) -> Result<Option<Ended>> {
        let is_dead = self.lines.snapshot().is_some_and(|snapshot| snapshot.frame.is_dead);
        let has_program = self.marks.iter().flat_map(|marks| marks.commands.first()).any(|it| it.is_pane_program);
        if !is_dead && !has_program && (self.command_end.is_none() || self.marks.is_none()) {
            return self.find_prompt(None).await;
        }
        if is_dead {
            // tmux can learn that the terminal has closed before it learns the status.
            sleep(MARK_DELAY).await;
        }
        let marks = self.pane.marks(3).await?;
        let newest = marks.as_ref().and_then(|marks| marks.commands.first());
        let of_program = newest.filter(|newest| is_dead || newest.is_pane_program).and_then(Ended::of_mark);
        let of_command = match self.command_end.as_ref().zip(marks.as_ref()).and_then(|(end, all)| end.in_marks(all)) {
            Some(mark) => self.named_end(mark, marks.as_ref()).await?,
            None => None,
        };
        match of_command.or(of_program).or(is_dead.then(Ended::default)) {
            Some(ended) => Ok(Some(ended)),
            None => self.find_prompt(marks.as_ref()).await,
        }
    }

    /// The end of a marked command. Its name comes from the text where the mark has none, as with tmux's own marks.
    async fn named_end(&self, mark: &Command, marks: Option<&Marks>) -> Result<Option<Ended>> {
        let mut ended = Ended::of_mark(mark);
        if let Some(Ended { command: command @ None, .. }) = &mut ended {
            let (_, transcript) = read_back(self.pane, marks, &self.pane.facts().await?, holds_newest).await?;
            *command = transcript.commands.into_iter().find(|it| it.id == mark.id).and_then(|it| it.text);
        }
        Ok(ended)
    }

    /// A command's end by the text: at the first look, since a cursor may lie above one, and later in pauses.
    async fn find_prompt(&mut self, marks: Option<&Marks>) -> Result<Option<Ended>> {
        let is_due = self.prompt_search_at().is_some_and(|due| Instant::now() >= due);
        self.timers.pauses_used += usize::from(is_due);
        let (Some(command_end), Some(latest)) = (&mut self.command_end, self.lines.snapshot()) else { return Ok(None) };
        let shows_text = latest.cursor_line() < latest.len() && !latest.line(latest.cursor_line()).is_empty();
        let may_be_unmarked_prompt = is_due && shows_text && marks.is_none_or(|marks| marks.prompt.is_none());
        if latest.frame.alternate_screen || !(self.is_first_look || may_be_unmarked_prompt) {
            return Ok(None);
        }
        let facts = self.pane.facts().await?;
        if !self.is_first_look && facts.foreground.as_ref().is_some_and(|job| job.holder == Holder::Program) {
            return Ok(None);
        }
        let (snapshot, transcript) = read_back(self.pane, marks, &facts, holds_newest).await?;
        Ok(command_end.in_text(&snapshot, &transcript, self.lines.origin, self.lines.redrawn || self.lines.expired))
    }
}
