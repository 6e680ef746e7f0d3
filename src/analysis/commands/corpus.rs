//! Inference, measured on recordings of real shells that scripts/record-commands made.
//!
//! A line of a recording is one look at a pane, with what the shell hook knew of its newest command then.

use serde::Deserialize;

use super::{Located, Transcript, fixture, is_failure};
use crate::analysis::rules::Rulebook;
use crate::model::{CommandState, Pane};
use crate::text::Snapshot;

const RECORDINGS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/corpus/commands");
/// What the recorded sessions print with no newline after it.
const UNFINISHED: &str = "unfinished";

#[derive(Deserialize)]
struct Look {
    session: String,
    width: usize,
    /// The pane shows this many lines of the look before, and then `lines`.
    kept: usize,
    lines: Vec<String>,
    cursor: (usize, usize),
    /// tmux's name for the foreground program, and its command line unless it is the shell.
    job: String,
    leader: Option<String>,
    command: String,
    is_build: bool,
    /// The line on which the output starts, and the line and column at which it ends.
    start: usize,
    end: Option<(usize, usize)>,
    status: Option<i32>,
}

#[derive(Clone, Copy, Debug)]
enum Knowing {
    TheProcessTable,
    OnlyTheJobsName,
}

#[derive(Default)]
struct Score {
    looks: usize,
    unknown: Vec<String>,
    wrong: Vec<String>,
    failed_builds: usize,
    failures_missed: Vec<String>,
    successes: usize,
    called_failed: Vec<String>,
}

impl Look {
    /// The output of the one command that prints no newline. zsh adds its sign before the hook notes the end.
    fn printed(&self) -> Option<&str> {
        self.command.strip_prefix("printf ").filter(|text| *text == UNFINISHED)
    }

    fn is_matched_by(&self, found: &Located, snapshot: &Snapshot, shown: &[String]) -> bool {
        let (end_line, end_column) = self.end.unwrap_or((shown.len(), 0));
        let unfinished = shown.get(end_line).map(|line| line.chars().take(end_column).collect::<String>());
        let output = Vec::from_iter(shown[self.start.min(end_line)..end_line].iter().cloned().chain(unfinished));
        found.text.as_ref() == Some(&self.command)
            && found.state == if self.end.is_some() { CommandState::Finished(None) } else { CommandState::Running }
            && found.lines(snapshot).join("\n") == self.printed().unwrap_or(output.join("\n").trim_end())
    }
}

/// Recordings keep no styles, so this puts zsh's sign for a missing newline back in reverse video.
fn with_styles(line: &str) -> String {
    match line.strip_prefix(UNFINISHED) {
        Some(sign @ ("%" | "#")) => format!("{UNFINISHED}{}{sign}", fixture::REVERSE),
        _ => line.to_owned(),
    }
}

fn score(recording: &str, knowing: Knowing) -> Score {
    let (mut score, mut shown) = (Score::default(), Vec::new());
    for (number, line) in (1..).zip(recording.lines()) {
        let look: Look = serde_json::from_str(line).unwrap();
        shown.truncate(look.kept);
        shown.extend(look.lines.iter().map(|line| with_styles(line)));
        let snapshot = Snapshot::new(fixture::capture(&shown, look.width, look.cursor));
        let pane = match knowing {
            Knowing::TheProcessTable => fixture::pane(look.leader.as_deref()),
            Knowing::OnlyTheJobsName => Pane { job: Some(look.job.clone()), ..Pane::default() },
        };
        let transcript = Transcript::read(Rulebook::built_in(), &snapshot, None, Some(&pane));
        let (newest, name) = (transcript.commands.first(), format!("{number} {}: {}", look.session, look.command));
        score.looks += 1;
        match newest {
            None => score.unknown.push(name.clone()),
            Some(found) if !look.is_matched_by(found, &snapshot, &shown) => {
                println!("{name} was read as {:?}, {:?}, {:?}", found.text, found.state, found.lines(&snapshot).last());
                score.wrong.push(name.clone());
            }
            Some(_) => {}
        }
        let is_called_failed = newest.is_some_and(Located::has_failed);
        if look.status == Some(0) {
            score.successes += 1;
            score.called_failed.extend(is_called_failed.then_some(name));
        } else if look.is_build && look.status.is_some_and(is_failure) {
            score.failed_builds += 1;
            score.failures_missed.extend((!is_called_failed).then_some(name));
        }
    }
    score
}

/// Prints the figures, and holds the misses to those that are listed beside the recording.
fn check(part: &str) {
    let read = |suffix| std::fs::read_to_string(format!("{RECORDINGS}/{part}{suffix}")).unwrap();
    let (recording, known_misses) = (read(".jsonl"), read("-misses.txt"));
    let mut misses = Vec::new();
    for knowing in [Knowing::TheProcessTable, Knowing::OnlyTheJobsName] {
        let Score { looks, unknown, wrong, failed_builds, failures_missed, successes, called_failed } =
            score(&recording, knowing);
        println!(
            "{knowing:?}: of {looks} looks, {} unknown and {} wrong; {} of {failed_builds} failed builds missed; {} of \
             {successes} successes called failed",
            unknown.len(),
            wrong.len(),
            failures_missed.len(),
            called_failed.len(),
        );
        for (kind, names) in
            [("unknown", unknown), ("wrong", wrong), ("missed", failures_missed), ("alarm", called_failed)]
        {
            misses.extend(names.iter().map(|name| format!("{kind} {}", name.replace('\n', "⏎"))));
        }
    }
    misses.sort();
    misses.dedup();
    let known = Vec::from_iter(known_misses.lines().filter(|line| !line.starts_with('#')));
    assert!(misses == known, "the misses are now:\n{}", misses.join("\n"));
}

#[test]
fn the_first_regression_set_has_only_its_known_misses() {
    check("regression-1");
}

#[test]
fn the_second_regression_set_has_only_its_known_misses() {
    check("regression-2");
}
