//! Deciding where a position lies in a new snapshot, or that this cannot be told.

use super::trail::{Prints, Trail, Verdict, print_of, print_of_labels};
use super::{Position, Shape, quiet_stamp};
use crate::text::{Numbering, Snapshot};

/// Fewer matching lines than this may be chance, unless they are all that the position knows.
const CONVINCING_LINES: usize = 8;
/// The settled lines that must still match where older ones cannot be expected to.
const NEAREST_LINES: usize = 16;
/// This many matching lines stand in for a search of the history that was not read.
pub const DISTINCTIVE_LINES: usize = 256;

/// Where a position lies, in lines of a snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fit {
    /// The first of the lines that were on the screen. Negative if it has left the history since.
    pub base: isize,
    /// The line after the last one delivered.
    pub delivered: usize,
    /// The first line to deliver. Less than `delivered` after a redraw.
    pub resume: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Search {
    Found(Fit),
    /// The remembered lines fit in several places, or too few of them are left to tell.
    Ambiguous,
    Missing,
}

pub struct Aligner<'a> {
    position: &'a Position,
    snapshot: &'a Snapshot,
    prints: Prints,
}

impl<'a> Aligner<'a> {
    pub fn new(position: &'a Position, snapshot: &'a Snapshot) -> Self {
        let dropped_rows = match snapshot.frame.numbering {
            Numbering::Absolute => snapshot.row_of(0) > 0,
            // A history that was trimmed while narrow no longer looks full once it is wide again.
            Numbering::Trimmed { .. } => {
                snapshot.frame.possible_trim(0).is_some() || position.settled.len() > CONVINCING_LINES
            }
        };
        let prints = Prints {
            prints: snapshot.lines(0..snapshot.len()).map(print_of).collect(),
            first_may_be_cut: snapshot.reaches_top && dropped_rows && snapshot.frame.screen_top > snapshot.row_of(0),
        };
        Self { position, snapshot, prints }
    }

    pub fn same_width(&self) -> bool {
        Shape::of(self.snapshot).width == self.position.shape.width
    }

    /// The step by which the terminal may have renumbered its rows unseen.
    pub fn possible_trim(&self) -> Option<u64> {
        let frame = &self.snapshot.frame;
        let same_shape = Shape::of(self.snapshot) == self.position.shape;
        let quiet = self.position.quiet_since.is_some() && self.position.quiet_since == quiet_stamp(self.snapshot);
        if same_shape { frame.possible_trim(0).filter(|_| !quiet) } else { frame.possible_trim(frame.height()) }
    }

    /// The fit at the position's own row numbers, if the lines there agree.
    pub fn by_rows(&self) -> Option<Fit> {
        let Position { base_row, resume_row, screen, .. } = self.position;
        if !self.same_width() {
            return None;
        }
        let base = match *base_row >= self.snapshot.row_of(0) {
            true => self.snapshot.line_starting_at(*base_row)? as isize,
            false => self.snapshot.line_starting_at(*resume_row)? as isize - screen.len() as isize,
        };
        self.fit(base)
    }

    /// The fit found by counting lines from the top, which holds across a rewrap while no row has been dropped.
    pub fn by_count(&self) -> Option<Fit> {
        let same_top = self.snapshot.reaches_top && self.position.origin == Some(self.snapshot.row_of(0));
        (same_top && self.possible_trim().is_none()).then(|| self.fit(self.position.settled.len() as isize))?
    }

    /// Looks for the remembered lines wherever they may be.
    pub fn by_content(&self) -> Search {
        // With a redraw on the screen, only the settled lines can be expected to match.
        let outcome = match self.search(true) {
            Search::Missing => self.search(false),
            outcome => outcome,
        };
        // When it rewraps, tmux now and then breaks a line in two before a wide character, anywhere in the history.
        let may_have_broken = !self.same_width() && self.snapshot.frame.numbering != Numbering::Absolute;
        let nearest = self.position.settled.newest(NEAREST_LINES);
        if outcome == Search::Missing && may_have_broken && nearest.len() < self.position.settled.len() {
            return Aligner::new(&Position { settled: nearest, ..self.position.clone() }, self.snapshot).by_content();
        }
        outcome
    }

    fn search(&self, with_screen: bool) -> Search {
        let Position { settled, screen, .. } = self.position;
        let (lead, known) = if with_screen { (screen.len(), screen.len() + settled.len()) } else { (0, settled.len()) };
        let overlap_at = |end: usize| {
            let base = end as isize - lead as isize;
            let on_screen = if with_screen { self.overlap(screen, end as isize)? } else { 0 };
            Some((end, on_screen + self.overlap(settled, base)?)).filter(|(_, lines)| *lines > 0)
        };
        // The lowest match overlaps the most. Any other is a rival, unless it is short and bland.
        let mut matches = (1..=self.snapshot.len()).rev().filter_map(overlap_at);
        let Some((end, lines)) = matches.next() else { return Search::Missing };
        let is_rival = |(other_end, other): (usize, usize)| {
            let varied = || self.prints.prints[other_end - other..other_end].windows(2).any(|two| two[0] != two[1]);
            2 * other >= lines || (other >= CONVINCING_LINES && varied())
        };
        let needed = if self.snapshot.reaches_top { CONVINCING_LINES.min(known) } else { DISTINCTIVE_LINES };
        if lines < needed {
            return Search::Missing;
        }
        if matches.any(is_rival) || self.snapshot.lines(end - lines..end).all(str::is_empty) {
            return Search::Ambiguous;
        }
        let base = end as isize - lead as isize;
        self.fit(base).filter(|_| self.is_plausible(base)).map_or(Search::Missing, Search::Found)
    }

    /// Whether ordinary scrolling or a rewrap can have put the position at `base`.
    fn is_plausible(&self, base: isize) -> bool {
        let trim = self.possible_trim();
        if base <= 0 {
            // Only a full history or a clear takes all the settled lines away, and a clear is reported.
            let overflowed = match self.snapshot.frame.numbering {
                Numbering::Absolute => !self.same_width() && self.snapshot.row_of(0) > 0,
                Numbering::Trimmed { .. } => trim.is_some() || !self.same_width(),
            };
            return overflowed || (base == 0 && self.position.settled.len() == 0);
        }
        let shift = self.position.base_row.checked_sub(self.snapshot.row_of(base as usize));
        let whole_trims = shift.zip(trim).is_some_and(|(shift, trim)| shift.is_multiple_of(trim));
        self.snapshot.reaches_top || !self.same_width() || whole_trims
    }

    /// How many lines of a trail that ends before line `end` are seen to match; `None` if any differs.
    fn overlap(&self, trail: &Trail, end: isize) -> Option<usize> {
        let mut matched = 0;
        for (lines, verdict) in trail.compare(&self.prints, end) {
            match verdict {
                Verdict::Same => matched += lines.len(),
                Verdict::Different => return None,
                Verdict::Unseen => break,
            }
        }
        Some(matched)
    }

    fn fit(&self, base: isize) -> Option<Fit> {
        let Position { settled, screen, flags, resume_row, base_row, .. } = self.position;
        if base > self.snapshot.len() as isize {
            return None;
        }
        let anchored = self.overlap(settled, base)?;
        let end = base + screen.len() as isize;
        let delivered = usize::try_from(end).ok()?;
        let has_text = |from: isize, to: isize| self.snapshot.lines(from as usize..to as usize).any(|l| !l.is_empty());
        let mut recognised = anchored > 0 && has_text(base - anchored as isize, base);
        let (mut changed, mut unseen) = (None, false);
        for (lines, verdict) in screen.compare(&self.prints, end) {
            match verdict {
                Verdict::Same => recognised = recognised || has_text(lines.start, lines.end),
                Verdict::Different => changed = Some(lines.start as usize),
                Verdict::Unseen => unseen = true,
            }
        }
        let Some(changed) = changed else { return Some(Fit { base, delivered, resume: delivered }) };
        if flags.saw_alternate_screen
            && let Some(resume) = self.displaced(changed, end)
        {
            return Some(Fit { base, delivered: resume, resume });
        }
        if let Some(resume) = self.split(changed, end) {
            return Some(Fit { base, delivered: resume, resume });
        }
        // With nothing left to recognise, a redraw looks like a clear unless its lines keep their places and labels.
        let frame = &self.snapshot.frame;
        let in_place = frame.cursor.row >= *resume_row
            && frame.screen_top == *base_row
            && delivered <= self.snapshot.len()
            && self.position.labels == Some(print_of_labels(self.snapshot.lines(0..delivered)));
        // Lines that have left the history may have been rewritten first, along with these.
        ((recognised || in_place) && !unseen).then_some(Fit { base, delivered, resume: changed })
    }

    /// When a full-screen program starts, tmux breaks a line that wraps from history onto the screen in two.
    /// Gives the new end of the delivered lines if that is all that has happened to them.
    fn split(&self, changed: usize, end: isize) -> Option<usize> {
        // The first half has lost its trailing spaces: one fewer than its blank cells if a wide character is at the break.
        let gaps = |line| [0, 1].map(|wide| (line, self.snapshot.cells_to_right_edge(line).saturating_sub(wide)));
        let mut halves = (changed..end as usize).filter(|_| (end as usize) < self.snapshot.len()).flat_map(gaps);
        let rejoined_fits = |(line, gap): (usize, usize)| {
            let whole = [self.snapshot.line(line), &" ".repeat(gap), self.snapshot.line(line + 1)].concat();
            let whole = print_of(&whole);
            let prints = &self.prints.prints;
            let prints = [&prints[..line], &[whole], &prints[line + 2..=end as usize]].concat();
            let rejoined = Prints { prints, first_may_be_cut: false };
            self.position.screen.compare(&rejoined, end).all(|(_, verdict)| verdict == Verdict::Same)
        };
        (self.snapshot.frame.numbering != Numbering::Absolute && halves.any(rejoined_fits)).then_some(end as usize + 1)
    }

    /// iTerm2 puts rows that scroll off the alternate screen into history, above the main screen.
    /// Gives the new end of the delivered lines if those from `changed` on have only moved down.
    fn displaced(&self, changed: usize, end: isize) -> Option<usize> {
        let moved = end as usize - changed;
        (end as usize + 1..=self.snapshot.len()).find(|&new_end| {
            let mut runs = self.position.screen.compare(&self.prints, new_end as isize);
            runs.all(|(lines, verdict)| verdict == Verdict::Same || lines.end <= (new_end - moved) as isize)
                && self.snapshot.lines(new_end - moved..new_end).any(|line| !line.is_empty())
        })
    }
}
