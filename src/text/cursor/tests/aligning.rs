//! Where a position is found in a later snapshot.

use super::emulator::{Emulator, KINDS, Kind};
use super::{Reader, numbered};
use crate::text::Snapshot;
use crate::text::cursor::Position;
use crate::text::cursor::align::{Aligner, Fit, Search};

/// A position at the end of `before`, and the pane once `change` has been made to it.
fn after(kind: Kind, before: &str, change: impl Fn(&Emulator)) -> (Position, Snapshot) {
    let pane = Emulator::new(kind, 100);
    pane.print(before);
    let position = Reader::caught_up(&pane).position;
    change(&pane);
    (position, pane.snapshot())
}

fn resumes_at(snapshot: &Snapshot, fit: Option<Fit>) -> Option<&str> {
    fit.map(|fit| snapshot.line(fit.resume))
}

#[test]
fn row_numbers_hold_across_a_trim_unless_it_goes_uncounted() {
    for kind in KINDS {
        let (position, snapshot) = after(kind, &numbered(0..100), |pane| pane.print(&numbered(100..150)));
        let aligner = Aligner::new(&position, &snapshot);
        assert_eq!(resumes_at(&snapshot, aligner.by_rows()), (kind != Kind::Trimmed).then_some("line 100"));
        assert!(matches!(aligner.by_content(), Search::Found(fit) if snapshot.line(fit.resume) == "line 100"));
    }
}

#[test]
fn identical_lines_are_counted_from_the_top_across_a_rewrap() {
    for kind in KINDS {
        let (position, snapshot) = after(kind, &"the same long line again\n".repeat(20), |pane| {
            pane.print(&"the same long line again\n".repeat(5));
            pane.resize(15, 10);
        });
        let aligner = Aligner::new(&position, &snapshot);
        assert_eq!((aligner.by_rows(), aligner.by_count().map(|fit| fit.resume)), (None, Some(20)));
        assert!(matches!(aligner.by_content(), Search::Ambiguous(_)));
    }
}

#[test]
fn a_redraw_resumes_at_its_first_changed_line() {
    for kind in KINDS {
        let (position, snapshot) = after(kind, &numbered(0..30), |pane| pane.print("\x1b[3Adone\x1b[K\x1b[3B\r"));
        let fit = Aligner::new(&position, &snapshot).by_rows().unwrap();
        assert_eq!((fit.resume, fit.delivered), (27, 30));
    }
}

#[test]
fn too_few_lines_or_only_blank_ones_prove_nothing() {
    let (position, snapshot) = after(Kind::Trimmed, &numbered(0..100), |pane| pane.print(&numbered(100..202)));
    assert_eq!(snapshot.line(0), "line 100");
    assert_eq!(Aligner::new(&position, &snapshot).by_content(), Search::Missing);
    let (position, snapshot) = after(Kind::Trimmed, &numbered(0..105), |pane| pane.print(&numbered(105..202)));
    assert_eq!(Aligner::new(&position, &snapshot).by_content(), Search::Missing);
    let (position, snapshot) = after(Kind::Trimmed, &"\n".repeat(100), |pane| pane.print(&numbered(0..50)));
    assert_eq!(Aligner::new(&position, &snapshot).by_content(), Search::Ambiguous(None));
}
