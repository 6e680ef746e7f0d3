//! Following one pane until a line, a command's end or a silence ends the wait.

use std::ops::{Deref, Range};
use std::time::Duration;

use async_trait::async_trait;
use tokio::time::{Instant, sleep, sleep_until};

use super::command_end::{CommandEnd, Ended};
use super::lines::{Hit, Lines, Patterns};
use super::newest_round::NewestRound;
use super::{Outcome, RECONNECT_PATIENCE};
use crate::analysis::commands::{Boundaries, Transcript};
use crate::error::{Error, Result};
use crate::gate::{Changes, Handle};
use crate::model::{CommandState, Holder, Marks, Pane, Point};
use crate::operations::commands::transcript::{holds_newest, read_back};
use crate::operations::read::scrollback::has_lost_its_top;
use crate::operations::request::MOST_BYTES;
use crate::system::rule_file;
use crate::text::cursor::{self, FIRST_CONTEXT_ROWS, Page, Position, Source};
use crate::text::{Snapshot, Span};

/// Between Enter and the shell's mark, a command line looks like output.
const MARK_DELAY: Duration = Duration::from_millis(100);
/// How many of the newest marked commands have their echo skipped.
const COMMANDS_KNOWN: usize = 32;
/// How many commands can have started or ended between two looks.
const COMMANDS_OF_ONE_LOOK: usize = 3;
/// The pauses after which the text is searched for a prompt. The later ones allow for a job's name that lags.
const PROMPT_PAUSES: [Duration; 3] = [Duration::from_millis(150), Duration::from_millis(700), Duration::from_secs(3)];
/// The pause after which a `LineFilter` is told that the pane has settled.
const SETTLED_AFTER: Duration = Duration::from_millis(300);
/// The least time between looks at a pane that keeps drawing over its last line, as a spinner does.
const SPINNER_INTERVAL: Duration = Duration::from_millis(250);
const REDRAWS_OF_A_SPINNER: usize = 5;
/// The pause between tries while a terminal cannot be reached.
const RETRY_INTERVAL: Duration = Duration::from_millis(200);
/// How long after its deadline a wait goes on reading what is already there.
const OVERTIME: Duration = Duration::from_millis(200);

const START_IS_GONE: &str = "The command's first lines have left the history, so they were not looked at.";

/// A pane to wait on.
#[async_trait]
pub trait Subject: Source {
    async fn marks(&self, count: usize) -> Result<Option<Marks>>;
    async fn facts(&self) -> Result<Pane>;
    async fn output_delay(&self) -> Result<Duration>;
    /// Whether an error means that the pane has closed.
    fn has_closed(&self, error: &Error) -> bool;
}

#[async_trait]
impl Subject for Handle<'_> {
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

/// Decides which text the patterns are tried on, in place of the rule that leaves out a shell's own lines.
pub trait LineFilter: Send + Sync {
    /// Takes each page once. Gives the text to try, by line. `is_settled` says that the pane has paused.
    fn pass(&mut self, page: &Page, is_settled: bool) -> Vec<(usize, String)>;
    /// Lines that it has passed were drawn over, so all pages come again from the wait's start.
    fn start_over(&mut self);
}

/// What ends a wait, apart from states.
#[derive(Default)]
pub struct Conditions {
    pub patterns: Patterns,
    pub command_end: bool,
    pub quiet: Option<Duration>,
}

impl Conditions {
    pub(super) fn concern_text(&self) -> bool {
        !self.patterns.is_empty() || self.command_end || self.quiet.is_some()
    }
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

/// `P` is a reference to the pane, or a shared pointer.
pub struct Follower<'a, P> {
    pub(super) pane: P,
    conditions: &'a Conditions,
    filter: Option<&'a mut dyn LineFilter>,
    /// `None` once it has stopped.
    changes: Option<Changes>,
    start: Place,
    pub lines: Lines,
    /// Fetched before the text, and compared afterwards to detect a race.
    pub(super) marks: Option<Marks>,
    /// `None` if the wait is not for a command's end, or the pane's commands cannot be told apart.
    command_end: Option<CommandEnd>,
    /// The prompt and the newest mark when the pane was last searched for a command's end.
    searched_at: Option<(Option<Point>, Option<NewestMark>)>,
    pub(super) ended: Option<Ended>,
    timers: Timers,
    /// The wait has yet to pause, and began above the pane's end. So all that it sees was there before the call.
    reads_backlog: bool,
    /// With no cursor, the newest match in the backlog counts, and not the first.
    takes_newest: bool,
    /// The newest match so far in a backlog of several pages, and the lines as they stood after it.
    newest: Option<(Outcome, Lines)>,
}

struct Timers {
    last_output: Instant,
    last_look: Instant,
    /// How late the terminal shows output, as it last said.
    output_delay: Duration,
    /// How many of `PROMPT_PAUSES` have been used since the last output.
    pauses_used: usize,
    /// How many looks in a row have found no finished line.
    redraws: usize,
}

impl<'a, S: Subject, P: Deref<Target = S>> Follower<'a, P> {
    /// Finds where to start: at the cursor, or else after all that is there with `new_only`, or else at a watcher's
    /// newest round, or else at the output of the newest command, or else at the top of the screen.
    pub(super) async fn begin(
        pane: P,
        mut changes: Changes,
        conditions: &'a Conditions,
        cursor: Option<Place>,
        new_only: bool,
        deadline: Instant,
    ) -> Result<Self> {
        let marks = pane.marks(COMMANDS_KNOWN).await?;
        let (takes_newest, mut reads_backlog) = (cursor.is_none() && !new_only, cursor.is_some() || !new_only);
        let mut reading = match conditions.command_end || takes_newest {
            true => Some(read_commands(&*pane, marks.as_ref()).await?),
            false => None,
        };
        let mut round_start = None;
        if let Some(reading) = reading.as_mut().filter(|_| takes_newest && !conditions.patterns.is_empty()) {
            let newest = NewestRound { pane: &*pane, marks: marks.as_ref(), patterns: &conditions.patterns };
            let has_moved;
            (round_start, has_moved) = newest.once_noticed(reading, &mut changes, deadline).await?;
            reads_backlog = !has_moved;
        }
        let readable = reading.as_ref().filter(|(_, it)| conditions.command_end && it.boundaries != Boundaries::None);
        let command_end = readable.map(|(snapshot, transcript)| CommandEnd::new(snapshot, transcript));
        let ended = readable.filter(|_| takes_newest).and_then(|(_, it)| Ended::of(it.commands.first()?));
        let end_is_known = cursor.as_ref().is_some_and(|cursor| cursor.end_is_known)
            || !reads_backlog && reading.as_ref().is_some_and(|(snapshot, _)| snapshot.frame.is_dead);
        let lines = match (cursor, reading) {
            (Some(Place { position, .. }), _) => Lines::from(position),
            (None, Some((snapshot, transcript))) if takes_newest => {
                let newest = transcript.commands.first().filter(|_| !snapshot.frame.alternate_screen);
                let start = round_start.unwrap_or(newest.map_or(snapshot.main_screen_line(), |newest| newest.echo.end));
                let mut lines = Lines::from(Position::before(&snapshot, start));
                if round_start.is_none() && newest.is_some_and(|newest| newest.start_is_missing) {
                    (lines.note, lines.expired) = (Some(START_IS_GONE), has_lost_its_top(&snapshot));
                }
                lines
            }
            _ => Lines::after(&pane.read(Span::Tail(FIRST_CONTEXT_ROWS)).await?, &conditions.patterns),
        };
        let mut follower = Self::new(pane, changes, conditions, lines);
        follower.start.end_is_known = end_is_known;
        Ok(Self { marks, command_end, ended, reads_backlog, takes_newest, ..follower })
    }

    /// Starts after all that a snapshot shows, and tries the patterns on what a filter lets through.
    #[cfg(feature = "workbench")]
    pub fn filtered(
        pane: P,
        changes: Changes,
        conditions: &'a Conditions,
        (snapshot, filter): (&Snapshot, &'a mut dyn LineFilter),
    ) -> Self {
        let lines = Lines::after(snapshot, &conditions.patterns);
        Self { filter: Some(filter), ..Self::new(pane, changes, conditions, lines) }
    }

    fn new(pane: P, changes: Changes, conditions: &'a Conditions, lines: Lines) -> Self {
        let (filter, marks, command_end, searched_at, ended, reads_backlog, takes_newest, newest) = Default::default();
        let now = Instant::now();
        Self {
            pane,
            conditions,
            filter,
            changes: Some(changes),
            start: lines.position.clone().into(),
            lines,
            marks,
            command_end,
            searched_at,
            ended,
            timers: Timers {
                last_output: now,
                last_look: now,
                output_delay: Duration::ZERO,
                pauses_used: 0,
                redraws: 0,
            },
            reads_backlog,
            takes_newest,
            newest,
        }
    }

    pub(super) fn can_tell_command_end(&self) -> bool {
        self.command_end.is_some()
    }

    /// Leaves the pane's feed, so that the pane costs nothing more.
    pub(super) fn stop(&mut self) {
        self.changes = None;
    }

    pub(super) fn has_stopped(&self) -> bool {
        self.changes.is_none()
    }

    /// Where the next wait goes on, if this one's result tells what was found in this pane.
    pub(super) fn place_if_reported(&self) -> Place {
        let is_dead = self.lines.snapshot().is_some_and(|snapshot| snapshot.frame.is_dead);
        let end_is_known = self.start.end_is_known || is_dead && self.ended.is_some() && self.lines.is_at_end();
        Place { position: self.lines.position.clone(), end_is_known }
    }

    /// The same if the result is about another pane. A match, a gap or a command's end must then be passed again.
    pub(super) fn place_if_unreported(&self) -> Place {
        let has_match = self.lines.matched.is_some() || self.newest.is_some();
        let may_have_news = self.conditions.command_end || self.lines.expired || has_match;
        if may_have_news { self.start.clone() } else { self.place_if_reported() }
    }

    /// Whether what led to an outcome was there before the call.
    pub(super) fn was_present(&self, outcome: Outcome) -> bool {
        self.reads_backlog && matches!(outcome, Outcome::Matched | Outcome::Failed | Outcome::CommandEnd)
    }

    /// Runs until there is an outcome, and outlasts a terminal that is briefly out of reach. Safe to cancel.
    pub async fn run(&mut self, deadline: Instant) -> Result<Outcome> {
        let mut failing_since = None;
        loop {
            match self.look(deadline).await {
                Ok(Some(outcome)) => return Ok(outcome),
                Ok(None) if Instant::now() >= deadline => return Ok(Outcome::Timeout),
                Ok(None) => {
                    failing_since = None;
                    self.pause(deadline).await;
                }
                Err(error) if self.pane.has_closed(&error) => return Ok(Outcome::Closed),
                Err(error) => {
                    let last_try = *failing_since.get_or_insert_with(Instant::now) + RECONNECT_PATIENCE;
                    if matches!(error, Error::TimedOut { .. }) || Instant::now() >= deadline.min(last_try) {
                        return Err(error);
                    }
                    sleep(RETRY_INTERVAL).await;
                }
            }
        }
    }

    /// Reads what is new, and gives the outcome if that ends the wait.
    pub(super) async fn look(&mut self, deadline: Instant) -> Result<Option<Outcome>> {
        self.timers.last_look = Instant::now();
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
        if self.is_quiet() {
            self.timers.output_delay = self.pane.output_delay().await?;
        }
        Ok(self.is_quiet().then_some(Outcome::Quiet))
    }

    /// Sleeps until the pane changes or a timer is due. A background tab reports its output late, so a look follows
    /// even when time is up.
    async fn pause(&mut self, deadline: Instant) {
        self.reads_backlog = false;
        if self.timers.redraws >= REDRAWS_OF_A_SPINNER && self.filter.is_none() {
            sleep_until(deadline.min(self.timers.last_look + SPINNER_INTERVAL)).await;
        }
        let settled_at = self.filter.as_ref().map(|_| self.timers.last_output + SETTLED_AFTER);
        let timers = [self.quiet_at(), self.prompt_search_at(), settled_at.filter(|at| *at > self.timers.last_look)];
        if let Some(changes) = &mut self.changes {
            changes.next(timers.into_iter().flatten().fold(deadline, Instant::min)).await;
        }
    }

    fn quiet_at(&self) -> Option<Instant> {
        self.conditions.quiet.map(|quiet| self.timers.last_output + quiet + self.timers.output_delay)
    }

    /// Only a look that began after the silence was complete can vouch for it.
    fn is_quiet(&self) -> bool {
        self.quiet_at().is_some_and(|quiet_at| self.timers.last_look >= quiet_at)
    }

    fn prompt_search_at(&self) -> Option<Instant> {
        let pause = PROMPT_PAUSES.get(self.timers.pauses_used).filter(|_| self.command_end.is_some())?;
        Some(self.timers.last_output + *pause)
    }

    /// Reads all that is new, up to the line that decides.
    async fn read_text(&mut self, deadline: Instant) -> Result<Option<Outcome>> {
        let (takes_newest, mut may_start_over) = (self.takes_newest && self.reads_backlog, true);
        loop {
            let (page, hits) = match self.filter {
                Some(_) => self.next_filtered_page(&mut may_start_over).await?,
                None => self.next_page(deadline).await?,
            };
            let (has_more, hit) = (page.has_more, if takes_newest { hits.last() } else { hits.first() });
            let is_last = takes_newest || hits.len() == 1 && !has_more;
            let is_backlog_match = self.reads_backlog && is_last && (hit.is_some() || self.newest.is_some());
            // Found out before the lines move on, so that a match is not lost if this is cancelled.
            let failure = if is_backlog_match { self.newest_failure().await? } else { None };
            if self.lines.has_printed(&page) || self.reads_backlog {
                (self.timers.last_output, self.timers.pauses_used) = (Instant::now(), 0);
            }
            self.timers.redraws = if page.lines.is_empty() { self.timers.redraws + 1 } else { 0 };
            self.lines.take(page, hit);
            if let Some(hit) = hit {
                self.newest = Some((hit.outcome, self.lines.clone()));
            }
            let is_overdue = Instant::now() >= deadline + OVERTIME;
            if has_more && !is_overdue && (takes_newest || hit.is_none()) {
                continue;
            }
            let Some((outcome, lines)) = self.newest.take() else { return Ok(has_more.then_some(Outcome::Timeout)) };
            self.lines = lines;
            // A line says nothing of the present once the command that printed it has failed.
            let Some((_, ended)) = failure.filter(|(rows, _)| rows.contains(&self.lines.matched_row)) else {
                return Ok(Some(outcome));
            };
            let (line, rest) = (self.lines.matched.clone(), self.read_page().await?);
            self.lines.take(rest, None);
            (self.lines.matched, self.ended) = (line, Some(ended));
            return Ok(Some(Outcome::CommandEnd));
        }
    }

    async fn read_page(&self) -> Result<Page> {
        cursor::follow(&*self.pane, Some(&self.lines.position), MOST_BYTES).await
    }

    /// The next page, and its lines that match and are not the shell's own.
    async fn next_page(&mut self, deadline: Instant) -> Result<(Page, Vec<Hit>)> {
        let (patterns, mut has_waited) = (&self.conditions.patterns, false);
        loop {
            let page = self.read_page().await?;
            if self.lines.hits(&page, patterns, None).is_empty() {
                return Ok((page, Vec::new()));
            }
            // Marks and text are read apart, so they belong together only if the marks did not change meanwhile.
            let marks = self.pane.marks(COMMANDS_KNOWN).await?;
            let at_prompt = marks.as_ref().is_some_and(|marks| marks.prompt.is_some());
            let just_entered = at_prompt && page.pending.is_empty() && !page.has_more && !has_waited;
            if (marks == self.marks && !just_entered) || Instant::now() >= deadline + MARK_DELAY {
                let transcript = Transcript::read(&rule_file::rules(), &page.snapshot, marks.as_ref(), None);
                let hits = self.lines.hits(&page, patterns, Some(&transcript));
                return Ok((page, hits));
            }
            if just_entered {
                sleep(MARK_DELAY).await;
            }
            (self.marks, has_waited) = (marks, has_waited || just_entered);
        }
    }

    /// The next page, and the first match in what the filter lets through.
    async fn next_filtered_page(&mut self, may_start_over: &mut bool) -> Result<(Page, Vec<Hit>)> {
        let mut page = self.read_page().await?;
        if page.redrawn && self.lines.position != self.start.position && std::mem::take(may_start_over) {
            self.lines = Lines::from(self.start.position.clone());
            self.filter.iter_mut().for_each(|filter| filter.start_over());
            page = self.read_page().await?;
        }
        let is_settled =
            !self.lines.has_printed(&page) && self.timers.last_look >= self.timers.last_output + SETTLED_AFTER;
        let passed = self.filter.as_mut().map(|filter| filter.pass(&page, is_settled)).unwrap_or_default();
        let hit = passed.into_iter().find_map(|(line, text)| {
            let outcome = self.conditions.patterns.outcome_at(&page.snapshot, line, &text)?;
            Some(Hit { line, outcome, filtered: Some(text) })
        });
        Ok((page, Vec::from_iter(hit)))
    }

    /// The rows of the newest command's output and its end, if it has failed and the caller has not been told.
    async fn newest_failure(&self) -> Result<Option<(Range<u64>, Ended)>> {
        let is_running = newest_mark(self.marks.as_ref()).is_some_and(|(_, state)| state == CommandState::Running);
        if is_running || self.start.end_is_known {
            return Ok(None);
        }
        let (snapshot, transcript) = read_commands(&*self.pane, self.marks.as_ref()).await?;
        let Some(failed) = transcript.commands.first().filter(|newest| newest.has_failed()) else { return Ok(None) };
        let first = if failed.start_is_missing { 0 } else { snapshot.row_of(failed.echo.end) };
        Ok(Ended::of(failed).map(|ended| (first..snapshot.row_of(failed.end_line(&snapshot)), ended)))
    }

    /// Notes the newest command that has ended, for a wait that its failure has ended.
    pub(super) async fn take_newest_end(&mut self) -> Result<()> {
        let marks = self.pane.marks(COMMANDS_KNOWN).await?;
        self.ended = read_commands(&*self.pane, marks.as_ref()).await?.1.commands.iter().find_map(Ended::of);
        Ok(())
    }

    /// The end of the awaited command, or else that of the pane's own program. The pane is searched only when its
    /// marks have moved, or when it has paused at what may be a prompt.
    async fn find_end(&mut self) -> Result<Option<Ended>> {
        let is_due = self.prompt_search_at().is_some_and(|due| Instant::now() >= due);
        self.timers.pauses_used += usize::from(is_due);
        let Some(latest) = self.lines.snapshot() else { return Ok(None) };
        let (is_dead, cursor) = (latest.frame.is_dead, latest.cursor_line());
        let shows_text = !latest.frame.alternate_screen && cursor < latest.len() && !latest.line(cursor).is_empty();
        if is_dead {
            // tmux can learn that the terminal has closed before it learns the status.
            sleep(MARK_DELAY).await;
        }
        let is_program =
            |marks: &Option<Marks>| marks.iter().flat_map(|it| it.commands.first()).any(|it| it.is_pane_program);
        let needs_marks =
            is_dead || is_program(&self.marks) || self.command_end.is_some() && (self.marks.is_some() || is_due);
        let marks = if needs_marks { self.pane.marks(COMMANDS_OF_ONE_LOOK).await? } else { None };
        let (prompt, newest) = (marks.as_ref().and_then(|marks| marks.prompt), newest_mark(marks.as_ref()));
        let has_exited = is_dead || is_program(&marks) && matches!(newest, Some((_, CommandState::Finished(_))));

        let moment = Some((prompt, newest));
        let has_moved = self.command_end.is_some() && moment != self.searched_at;
        let may_show_a_prompt = is_due && shows_text && prompt.is_none();
        if !(has_exited || has_moved || may_show_a_prompt && self.may_be_in_shell().await?) {
            return Ok(None);
        }
        let (snapshot, transcript) = read_commands(&*self.pane, marks.as_ref()).await?;
        self.searched_at = moment;
        let (origin, was_redrawn) = (self.lines.origin, self.lines.redrawn || self.lines.expired);
        let awaited = self.command_end.as_mut().and_then(|end| end.find(&snapshot, &transcript, origin, was_redrawn));
        Ok(awaited.or_else(|| has_exited.then(|| transcript.commands.first().and_then(Ended::of).unwrap_or_default())))
    }

    async fn may_be_in_shell(&self) -> Result<bool> {
        Ok(self.pane.facts().await?.foreground.is_none_or(|job| job.holder != Holder::Program))
    }
}

/// The id and the state of the last marked command.
type NewestMark = (String, CommandState);

fn newest_mark(marks: Option<&Marks>) -> Option<NewestMark> {
    marks?.commands.first().map(|newest| (newest.id.clone(), newest.state))
}

/// The end of a pane, as far back as its newest command began.
pub(super) async fn read_commands(pane: &impl Subject, marks: Option<&Marks>) -> Result<(Snapshot, Transcript)> {
    read_back(pane, marks, &pane.facts().await?, holds_newest).await
}
