//! A follower against an emulated pane with no marks, on a paused clock.

use std::sync::Mutex;
use std::time::Duration;

use async_trait::async_trait;
use proptest::prelude::*;
use regex::Regex;
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use super::Outcome;
use super::follower::{Conditions, Follower, Subject};
use super::lines::Patterns;
use crate::analysis::commands::fixture;
use crate::error::{Error, Result};
use crate::gate::Changes;
use crate::model::{Marks, Pane};
use crate::sync::locked;
use crate::text::cursor::tests::emulator::{Emulator, KINDS, Kind};
use crate::text::cursor::{Position, Source};
use crate::text::{Snapshot, Span};

const PROMPT: &str = "dev@box:~$ ";
const TIMEOUT: Duration = Duration::from_secs(30);

struct Fake {
    screen: Emulator,
    changes: watch::Sender<()>,
    /// The command that holds the terminal, or `None` for the shell.
    job: Mutex<Option<&'static str>>,
    /// What every request gives, while it is set.
    fault: Mutex<Option<Error>>,
    read_time: Duration,
    output_delay: Duration,
    /// Waits on it pass over what is there.
    new_only: bool,
}

impl Source for Fake {
    async fn read(&self, span: Span) -> Result<Snapshot> {
        let snapshot = self.screen.read(span).await;
        sleep(self.read_time).await;
        locked(&self.fault).clone().map_or(snapshot, Err)
    }
}

#[async_trait]
impl Subject for Fake {
    async fn marks(&self, _: usize) -> Result<Option<Marks>> {
        Ok(None)
    }

    async fn facts(&self) -> Result<Pane> {
        Ok(fixture::pane(*locked(&self.job)))
    }

    async fn output_delay(&self) -> Result<Duration> {
        Ok(self.output_delay)
    }

    fn has_closed(&self, error: &Error) -> bool {
        error.is_missing_pane()
    }
}

impl Fake {
    /// A shell at its prompt.
    fn new(kind: Kind) -> Self {
        let (job, fault, read_time, output_delay, new_only) = Default::default();
        let screen = Emulator::new(kind, 2000);
        screen.print(PROMPT);
        Self { screen, changes: watch::Sender::new(()), job, fault, read_time, output_delay, new_only }
    }

    fn running(command: &'static str) -> Self {
        let pane = Self::new(Kind::Absolute);
        pane.start(command);
        pane
    }

    fn print(&self, text: &str) {
        self.screen.print(text);
        self.changes.send_replace(());
    }

    fn start(&self, command: &'static str) {
        *locked(&self.job) = Some(command);
        self.print(&format!("{command}\n"));
    }

    fn end(&self, output: &str) {
        *locked(&self.job) = None;
        self.print(&format!("{output}{PROMPT}"));
    }

    fn fail_with(&self, fault: Option<Error>) {
        *locked(&self.fault) = fault;
        self.changes.send_replace(());
    }

    fn position(&self) -> Position {
        let snapshot = self.screen.snapshot();
        Position::before(&snapshot, snapshot.cursor_line())
    }

    /// Runs a wait, and meanwhile `events`. Also gives the whole seconds that it took.
    async fn wait<'a>(
        &'a self,
        conditions: &'a Conditions,
        cursor: Option<Position>,
        events: impl Future<Output = ()>,
    ) -> (Result<Outcome>, u64, Follower<'a, &'a Self>) {
        let (started, changes) = (Instant::now(), Changes::sent_by(&self.changes));
        let begun =
            Follower::begin(self, changes, conditions, cursor.map(Into::into), self.new_only, started + TIMEOUT);
        let mut follower = begun.await.unwrap();
        let waiting = async { (follower.run(started + TIMEOUT).await, started.elapsed().as_secs()) };
        let ((outcome, took), ()) = tokio::join!(waiting, events);
        (outcome, took, follower)
    }
}

fn matching(pattern: &str) -> Conditions {
    Conditions { patterns: Patterns { success: Regex::new(pattern).ok(), failure: None }, ..Conditions::default() }
}

fn command_end() -> Conditions {
    Conditions { command_end: true, ..Conditions::default() }
}

fn quiet(seconds: u64) -> Conditions {
    Conditions { quiet: Some(Duration::from_secs(seconds)), ..Conditions::default() }
}

async fn after(seconds: u64, event: impl FnOnce()) {
    sleep(Duration::from_secs(seconds)).await;
    event();
}

#[tokio::test(start_paused = true)]
async fn a_line_of_the_run_before_does_not_count_and_one_of_this_run_does() {
    let (pane, conditions) = (Fake::running("serve"), matching("listening"));
    pane.end("listening\n^C\n");
    pane.start("serve");
    let (outcome, took, follower) = pane.wait(&conditions, None, after(5, || pane.print("listening again\n"))).await;
    assert_eq!((outcome.unwrap(), took, follower.was_present(Outcome::Matched)), (Outcome::Matched, 5, false));
    let (outcome, took, follower) = pane.wait(&conditions, None, async {}).await;
    assert_eq!((outcome.unwrap(), took, follower.was_present(Outcome::Matched)), (Outcome::Matched, 0, true));
}

#[tokio::test(start_paused = true)]
async fn new_only_passes_over_finished_and_unfinished_lines_alike() {
    let (pane, conditions) = (Fake { new_only: true, ..Fake::running("serve") }, matching("ready"));
    pane.print("ready 1\nready 2");
    let (outcome, _, follower) = pane.wait(&conditions, None, after(2, || pane.print("\nready 3\n"))).await;
    assert_eq!((outcome.unwrap(), follower.lines.matched.as_deref()), (Outcome::Matched, Some("ready 3")));
}

#[tokio::test(start_paused = true)]
async fn the_newest_line_that_is_there_decides_however_far_apart_they_are() {
    let patterns = Patterns { success: Regex::new("listening").ok(), failure: Regex::new("crashed").ok() };
    let conditions = Conditions { patterns, ..Conditions::default() };
    for (first, last, expected) in
        [("listening", "crashed", Outcome::Failed), ("crashed", "listening", Outcome::Matched)]
    {
        for (between, after) in [(0, 0), (9000, 0), (0, 9000)] {
            let pane = Fake { screen: Emulator::new(Kind::Absolute, 20_000), ..Fake::new(Kind::Absolute) };
            let start = pane.position();
            pane.print(PROMPT);
            pane.start("serve");
            pane.print(&format!("{first}\n{}{last}\n{}", "log\n".repeat(between), "more\n".repeat(after)));
            let (outcome, _, follower) = pane.wait(&conditions, None, async {}).await;
            assert_eq!((outcome.unwrap(), follower.lines.matched.as_deref()), (expected, Some(last)));
            let (.., in_order) = pane.wait(&conditions, Some(start), async {}).await;
            assert_eq!(in_order.lines.matched.as_deref(), Some(first));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn what_is_typed_at_a_prompt_matches_nothing() {
    let (pane, conditions) = (Fake::running("true"), matching("ready"));
    pane.end("");
    let (outcome, ..) = pane.wait(&conditions, None, after(1, || pane.start("serve --ready"))).await;
    assert_eq!(outcome.unwrap(), Outcome::Timeout);
}

#[tokio::test(start_paused = true)]
async fn a_command_ends_at_its_prompt_and_not_at_output_that_looks_like_one() {
    let (pane, conditions) = (Fake::running("make"), command_end());
    let events = async {
        after(1, || pane.print(PROMPT)).await;
        after(5, || pane.end("\nbuilt\n")).await;
    };
    let (outcome, took, follower) = pane.wait(&conditions, None, events).await;
    assert_eq!((outcome.unwrap(), took, follower.ended.unwrap().exit_status), (Outcome::CommandEnd, 6, None));
}

#[tokio::test(start_paused = true)]
async fn with_a_cursor_only_a_command_that_ends_after_it_counts() {
    let (pane, conditions) = (Fake::running("first"), command_end());
    pane.print("1\n");
    let while_running = pane.position();
    pane.end("");
    let (outcome, took, _) = pane.wait(&conditions, Some(while_running), async {}).await;
    assert_eq!((outcome.unwrap(), took), (Outcome::CommandEnd, 0));
    let events = async {
        after(2, || pane.start("second")).await;
        after(2, || pane.end("2\n")).await;
    };
    let (_, took, follower) = pane.wait(&conditions, Some(pane.position()), events).await;
    assert_eq!((took, follower.ended.unwrap().command.as_deref()), (4, Some("second")));
}

#[tokio::test(start_paused = true)]
async fn silence_is_counted_from_the_last_output_however_slow_the_reads() {
    let (pane, conditions) = (Fake { read_time: Duration::from_millis(1500), ..Fake::running("make") }, quiet(1));
    let printing = async {
        for step in 0..20 {
            pane.print(&format!("step {step}\n"));
            sleep(Duration::from_millis(500)).await;
        }
    };
    let (outcome, took, _) = pane.wait(&conditions, None, printing).await;
    assert_eq!(outcome.unwrap(), Outcome::Quiet);
    assert!(took >= 12, "quiet after {took} s");
}

#[tokio::test(start_paused = true)]
async fn silence_allows_for_a_terminal_that_shows_output_late() {
    let (pane, conditions) = (Fake { output_delay: Duration::from_secs(2), ..Fake::running("make") }, quiet(1));
    let (outcome, took, _) = pane.wait(&conditions, None, after(2, || pane.print("late\n"))).await;
    assert_eq!((outcome.unwrap(), took), (Outcome::Quiet, 5));
}

#[tokio::test(start_paused = true)]
async fn a_wait_outlasts_a_short_outage_but_not_a_long_one_or_its_pane() {
    let (pane, conditions) = (Fake { new_only: true, ..Fake::running("serve") }, matching("ready"));
    let outage = async |seconds, fault| {
        after(1, || pane.fail_with(Some(fault))).await;
        pane.print("ready\n");
        after(seconds, || pane.fail_with(None)).await;
    };
    let dropped = || Error::Internal("Dropped");
    assert_eq!(pane.wait(&conditions, None, outage(3, dropped())).await.0.unwrap(), Outcome::Matched);
    assert!(pane.wait(&conditions, None, outage(20, dropped())).await.0.is_err());
    let closing = outage(20, Error::NotFound("%1".into()));
    assert_eq!(pane.wait(&conditions, None, closing).await.0.unwrap(), Outcome::Closed);
}

#[tokio::test(start_paused = true)]
async fn a_silent_pane_is_not_read_again_until_time_is_up() {
    let (pane, conditions) = (Fake::running("serve"), Conditions { command_end: true, ..matching("never") });
    let resting = async {
        after(5, || _ = pane.screen.take_rows_read()).await;
        after(20, || assert_eq!(pane.screen.take_rows_read(), 0)).await;
    };
    assert_eq!(pane.wait(&conditions, None, resting).await.0.unwrap(), Outcome::Timeout);
}

proptest! {
    #![proptest_config(crate::testing::seeded(24))]

    /// Each line that a wait's cursor has passed is in its text, or is counted as omitted.
    #[test]
    fn every_line_that_is_passed_is_shown_or_counted(
        kind in prop::sample::select(&KINDS[..]),
        bursts in prop::collection::vec(0..150usize, 0..6),
        max_bytes in 20..400usize,
    ) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
        let (pane, conditions, mut numbers) = (Fake::new(kind), matching("^done$"), 0..);
        pane.start("make");
        let printing = async {
            for burst in &bursts {
                let lines = String::from_iter(numbers.by_ref().take(*burst).map(|number| format!("line {number}\n")));
                after(1, || pane.print(&lines)).await;
            }
            pane.print("done\n");
        };
        let (outcome, _, follower) = runtime.block_on(pane.wait(&conditions, Some(pane.position()), printing));
        let excerpt = follower.lines.excerpt(max_bytes);
        let shown = excerpt.text.lines().filter(|line| !line.starts_with(PROMPT)).count();
        prop_assert_eq!(outcome.unwrap(), Outcome::Matched);
        prop_assert_eq!(shown + excerpt.omitted_lines, bursts.iter().sum::<usize>() + 1);
    }
}
