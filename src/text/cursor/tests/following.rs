//! What a reader is given, case by case.

use futures_util::FutureExt;

use super::emulator::{Emulator, KINDS, Kind};
use super::{Reader, numbered};
use crate::text::cursor::{Position, lines_before};

const MAKE: &str = "$ make\ncc a.c\ncc b.c\ncc c.c\ncc d.c\ncc e.c\ncc f.c\ncc g.c\ncc h.c\nld app\n";
const HEALTH: &str = "GET /health 200\n";

fn pane_with(kind: Kind, history_limit: usize, text: &str) -> Emulator {
    let pane = Emulator::new(kind, history_limit);
    pane.print(text);
    pane
}

#[test]
fn one_line_after_a_repeated_block_comes_alone() {
    for kind in KINDS {
        for between in 170..185 {
            let pane = pane_with(kind, 200, &format!("{MAKE}error: old\n{}{MAKE}", numbered(0..between)));
            let mut reader = Reader::caught_up(&pane);
            pane.print("new\n");
            assert_eq!(reader.read().lines, ["new"], "{kind:?}, {between} lines between");
        }
    }
}

#[test]
fn health_checks_are_exact_where_rows_are_counted() {
    for kind in [Kind::Absolute, Kind::Counted] {
        let pane = pane_with(kind, 200, &HEALTH.repeat(250));
        let mut reader = Reader::caught_up(&pane);
        for count in [1, 0, 20, 40, 150, 3] {
            pane.print(&HEALTH.repeat(count));
            reader.expect(&HEALTH.repeat(count));
            reader.forget_detail();
        }
    }
}

#[test]
fn health_checks_that_cannot_be_counted_are_flagged_and_not_replayed() {
    let pane = pane_with(Kind::Trimmed, 200, &HEALTH.repeat(250));
    let mut reader = Reader::caught_up(&pane);
    for _ in 0..30 {
        pane.print(HEALTH);
        let news = reader.read();
        assert!(news.note.is_some_and(|note| note.contains("repeats")) && news.lines.len() <= 1, "{news:?}");
    }
    pane.print(&format!("{}panic\n{}", HEALTH.repeat(30), HEALTH.repeat(120)));
    assert!(reader.read().lines.contains(&"panic".to_owned()));
}

#[test]
fn the_unchanged_lines_of_a_redraw_come_again_but_are_not_matchable() {
    for kind in KINDS {
        let pane = pane_with(kind, 200, &format!("{}build 10%\nerror: old\n", numbered(0..30)));
        let mut reader = Reader::caught_up(&pane);
        pane.print("\x1b[2Abuild 90%\x1b[2B\rnew\n");
        let news = reader.read();
        assert!(news.redrawn && news.note.is_none());
        assert_eq!(news.lines, ["build 90%", "error: old", "new"]);
        assert_eq!(news.matchable, ["build 90%", "new"]);
    }
}

#[test]
fn a_screen_that_outlives_its_history_is_not_matchable() {
    for kind in [Kind::Trimmed, Kind::Counted] {
        let pane = pane_with(kind, 200, &format!("{}error: old\n", numbered(0..30)));
        let mut reader = Reader::caught_up(&pane);
        pane.clear_history();
        pane.print("new\n");
        let news = reader.read();
        assert!(news.note.is_some() && news.lines.contains(&"error: old".to_owned()), "{news:?}");
        assert_eq!(news.matchable, ["new"]);
    }
}

#[test]
fn counters_tell_a_clear_and_the_same_output_from_nothing_new() {
    let long = numbered(0..50);
    for (output, clears) in ["0 errors\n", MAKE, &long].into_iter().flat_map(|output| [1, 2, 5].map(|n| (output, n))) {
        let pane = pane_with(Kind::Counted, 200, output);
        let mut reader = Reader::caught_up(&pane);
        for _ in 0..clears {
            pane.clear();
            pane.print(output);
        }
        let news = reader.read();
        assert!(news.note.is_some());
        assert_eq!(news.matchable, Vec::from_iter(output.lines()));
    }
}

#[test]
fn clearing_an_empty_history_raises_no_flag() {
    for kind in KINDS {
        let pane = pane_with(kind, 200, "one\n");
        let mut reader = Reader::caught_up(&pane);
        pane.clear_history();
        pane.print(&numbered(0..30));
        reader.expect(&numbered(0..30));
    }
}

#[test]
fn a_respawn_is_flagged_and_does_not_replay_the_history() {
    let pane = pane_with(Kind::Counted, 200, &numbered(0..100));
    let mut reader = Reader::caught_up(&pane);
    pane.respawn();
    pane.print("again\n");
    let news = reader.read();
    assert!(news.note.is_some_and(|note| note.contains("restarted")));
    assert_eq!(news.lines, ["again"]);
}

#[test]
fn a_look_at_a_full_history_reads_little_more_than_is_new() {
    for kind in [Kind::Absolute, Kind::Counted] {
        let pane = pane_with(kind, 1000, &numbered(0..1100));
        let mut reader = Reader::caught_up(&pane);
        pane.take_rows_read();
        for first in (1100..1400).step_by(30) {
            pane.print(&numbered(first..first + 30));
            reader.expect(&numbered(first..first + 30));
            assert!(pane.take_rows_read() < 250, "{kind:?}");
        }
    }
}

#[test]
fn a_bookmark_keeps_its_line_until_that_leaves_the_history() {
    for kind in KINDS {
        let pane = pane_with(kind, 200, &numbered(0..200));
        let bookmark = Position::before(&pane.snapshot(), 100);
        let line_there = || {
            let (snapshot, line, is_guess) = lines_before(&pane, &bookmark, 20).now_or_never().unwrap().unwrap()?;
            Some((snapshot.line(line).to_owned(), is_guess))
        };
        pane.print(&numbered(200..260));
        pane.resize(25, 14);
        assert_eq!(line_there(), Some(("line 100".to_owned(), false)), "{kind:?}");
        pane.print(&numbered(260..500));
        assert_eq!(line_there(), None, "{kind:?}");
    }
}
