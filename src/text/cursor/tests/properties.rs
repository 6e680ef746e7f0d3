//! Each line once, or a flag, whatever happens between two reads.

use std::collections::HashSet;

use proptest::prelude::*;
use proptest::sample::select;

use super::emulator::{Emulator, KINDS, Kind};
use super::{News, Reader};

#[derive(Clone, Copy, Debug)]
enum Step {
    Print(usize),
    Resize(usize, usize),
    /// Rewrites the cursor's line, and leaves it empty.
    Progress,
    /// Pushes the screen into the history.
    ScrollAway,
    ClearHistory,
    Clear,
    ForgetDetail,
}

#[derive(Clone, Copy, Debug)]
enum Content {
    Distinct,
    /// So many lines over and over.
    Cycle(usize),
    /// Identical lines, but for one in so many.
    Sparse(usize),
}

impl Content {
    fn line(self, number: usize) -> String {
        let distinct = |number: usize| format!("n{number} {}.", "x".repeat(number * 7 % 50));
        match self {
            Self::Distinct => distinct(number),
            Self::Cycle(length) => distinct(number % length),
            Self::Sparse(every) if number.is_multiple_of(every) => distinct(number),
            Self::Sparse(_) => "the same".to_owned(),
        }
    }
}

fn printing(most: usize) -> impl Strategy<Value = Step> {
    prop_oneof![4 => (0..most).prop_map(Step::Print), 1 => Just(Step::Progress), 1 => Just(Step::ForgetDetail)]
}

fn harmless(most: usize) -> impl Strategy<Value = Step> {
    let resize = (20..70usize, 6..16usize).prop_map(|(columns, rows)| Step::Resize(columns, rows));
    prop_oneof![6 => printing(most), 2 => resize, 1 => Just(Step::ScrollAway)]
}

fn destructive(most: usize) -> impl Strategy<Value = Step> {
    prop_oneof![8 => harmless(most), 1 => Just(Step::ClearHistory), 1 => Just(Step::Clear)]
}

/// Rounds of steps, each of which is followed by a read.
fn rounds(step: impl Strategy<Value = Step>) -> impl Strategy<Value = Vec<Vec<Step>>> {
    prop::collection::vec(prop::collection::vec(step, 0..3), 1..8)
}

fn repetitive() -> impl Strategy<Value = Content> {
    prop_oneof![(1..12usize).prop_map(Content::Cycle), (5..90usize).prop_map(Content::Sparse)]
}

struct Outcome {
    /// The lines printed before the previous read, and since.
    old: Vec<String>,
    new: Vec<String>,
    /// The lines that the pane still holds.
    surviving: HashSet<String>,
    news: News,
}

/// Plays the rounds on a pane that starts with `first` lines.
fn play(pane: &Emulator, content: Content, first: usize, max_bytes: usize, rounds: &[Vec<Step>]) -> Vec<Outcome> {
    let print = |printed: &mut Vec<String>, count: usize| {
        for _ in 0..count {
            let line = content.line(printed.len());
            pane.print(&format!("{line}\n"));
            printed.push(line);
        }
    };
    let mut printed = Vec::new();
    print(&mut printed, first);
    let mut reader = Reader { max_bytes, ..Reader::caught_up(pane) };
    let round = |steps: &Vec<Step>| {
        let old = printed.clone();
        for step in steps {
            match *step {
                Step::Print(count) => print(&mut printed, count),
                Step::Resize(columns, rows) => pane.resize(columns, rows),
                Step::Progress => pane.print("10%\r90%\r\x1b[K"),
                Step::ScrollAway => pane.print("\x1b[H\x1b[2J"),
                Step::ClearHistory => pane.clear_history(),
                Step::Clear => pane.clear(),
                Step::ForgetDetail => reader.forget_detail(),
            }
        }
        // A pane that is empty at two reads shows nothing of what was printed and erased between them.
        print(&mut printed, 1);
        let snapshot = pane.snapshot();
        let surviving = snapshot.lines(0..snapshot.len()).map(str::to_owned).collect();
        let mut news = reader.read();
        // The emulator pushes a blank row into the history when it clears an empty screen.
        news.lines.retain(|line| !line.is_empty());
        Outcome { new: printed[old.len()..].to_vec(), old, surviving, news }
    };
    rounds.iter().map(round).collect()
}

impl Outcome {
    fn assert_exact(&self) {
        assert_eq!((self.news.note, self.news.redrawn), (None, false));
        assert_eq!(self.news.lines, self.new);
    }

    /// Even with a flag, a line that survives and is like no earlier one must come, and be matchable.
    fn assert_exact_or_flagged(&self) {
        if self.news.note.is_none() && self.news.redrawn {
            assert!(self.news.lines.ends_with(&self.new), "{:?} are not all in {:?}", self.new, self.news);
        } else if self.news.note.is_none() {
            self.assert_exact();
        }
        for line in self.new.iter().filter(|line| self.surviving.contains(*line) && !self.old.contains(line)) {
            assert!(self.news.matchable.contains(line), "{line:?} survives, and is not in {:?}", self.news);
        }
    }
}

const BUDGETS: &[usize] = &[400, 1_000_000];

proptest! {
    #![proptest_config(crate::testing::seeded(48))]

    #[test]
    fn distinct_lines_come_once_while_the_history_holds_their_place(
        kind in select(&KINDS), first in 1..250usize, max_bytes in select(BUDGETS), rounds in rounds(harmless(15)),
    ) {
        let pane = Emulator::new(kind, 300);
        play(&pane, Content::Distinct, first, max_bytes, &rounds).iter().for_each(Outcome::assert_exact);
    }

    #[test]
    fn repeated_lines_come_once_where_rows_are_counted(
        kind in select(&[Kind::Absolute, Kind::Counted]), content in repetitive(), first in 1..200usize,
        max_bytes in select(BUDGETS), rounds in rounds(printing(20)),
    ) {
        play(&Emulator::new(kind, 100), content, first, max_bytes, &rounds).iter().for_each(Outcome::assert_exact);
    }

    #[test]
    fn no_overflow_or_clear_loses_a_distinct_line_in_silence(
        kind in select(&KINDS), first in 1..100usize, max_bytes in select(BUDGETS), rounds in rounds(destructive(70)),
    ) {
        let pane = Emulator::new(kind, 60);
        play(&pane, Content::Distinct, first, max_bytes, &rounds).iter().for_each(Outcome::assert_exact_or_flagged);
    }

    #[test]
    fn repeated_lines_are_never_miscounted_in_silence(
        kind in select(&KINDS), content in repetitive(), first in 1..250usize, max_bytes in select(BUDGETS),
        rounds in rounds(harmless(25)),
    ) {
        let pane = Emulator::new(kind, 200);
        play(&pane, content, first, max_bytes, &rounds).iter().for_each(Outcome::assert_exact_or_flagged);
    }
}
