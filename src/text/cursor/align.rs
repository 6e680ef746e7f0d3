//! Deciding where a position lies in a new snapshot, or that this cannot be told.

use std::ops::Range;

use super::Position;
use super::line_hashes::{Fingerprints, LineHashes, Verdict, fingerprint_of, fingerprint_of_labels};
use super::renumbering::Renumbering;
use crate::text::{Numbering, Snapshot};

/// Fewer matching lines than this may be chance, unless they are all that the position knows.
pub const CONVINCING_LINES: usize = 8;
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
    /// The remembered lines fit in several places, or are all blank. Holds the newest place that can be resumed at
    /// while passing over nothing but repeats.
    Ambiguous(Option<Fit>),
    Missing,
}

/// Remembered lines that are seen in a snapshot.
#[derive(Clone, Copy)]
struct Match {
    /// The line after the last of them.
    end: usize,
    lines: usize,
}

impl Match {
    fn start(self) -> usize {
        self.end - self.lines
    }
}

/// Compares one position with one snapshot.
pub struct Aligner<'a> {
    position: &'a Position,
    snapshot: &'a Snapshot,
    renumbering: Renumbering,
    fingerprints: Fingerprints,
}

impl<'a> Aligner<'a> {
    pub fn new(position: &'a Position, snapshot: &'a Snapshot) -> Self {
        let dropped_rows = match snapshot.frame.numbering {
            Numbering::Absolute => snapshot.row_of(0) > 0,
            // A history that was trimmed while narrow no longer looks full once it is wide again.
            Numbering::Trimmed { .. } => {
                snapshot.frame.history.counters.is_some_and(|counters| counters.dropped > 0)
                    || snapshot.frame.possible_trim(0).is_some()
                    || position.settled.len() > CONVINCING_LINES
            }
        };
        let fingerprints = Fingerprints {
            each: snapshot.lines(0..snapshot.len()).map(fingerprint_of).collect(),
            first_may_be_cut: snapshot.reaches_top && dropped_rows && snapshot.frame.screen_top > snapshot.row_of(0),
        };
        Self { position, snapshot, renumbering: Renumbering::since(position, snapshot), fingerprints }
    }

    /// The fit at the position's own row numbers, if the lines there agree.
    pub fn by_rows(&self) -> Option<Fit> {
        let Position { base_row, resume_row, screen, .. } = self.position;
        let Renumbering { same_width, shift, .. } = self.renumbering;
        if !same_width {
            return None;
        }
        let base = match *base_row >= self.snapshot.row_of(0) + shift {
            true => self.snapshot.line_starting_at(base_row - shift)? as isize,
            false => self.snapshot.line_starting_at(resume_row.checked_sub(shift)?)? as isize - screen.len() as isize,
        };
        self.fit(base)
    }

    /// The fit found by counting lines from the top, which holds across a rewrap while no row has been dropped.
    pub fn by_count(&self) -> Option<Fit> {
        let same_top = self.snapshot.reaches_top && self.position.origin == Some(self.snapshot.row_of(0));
        (same_top && self.renumbering.possible_trim.is_none() && self.renumbering.shift == 0)
            .then(|| self.fit(self.position.settled.len() as isize))?
    }

    /// Looks for the remembered lines wherever they may be.
    pub fn by_content(&self) -> Search {
        // With a redraw on the screen, only the settled lines can be expected to match.
        let outcome = match self.search(true) {
            Search::Missing => self.search(false),
            outcome => outcome,
        };
        // A rewrap may have broken a line in two before a wide character, anywhere in the history.
        let may_have_broken = !self.renumbering.same_width && self.snapshot.frame.history.breaks_wrapped_lines;
        let nearest = self.position.settled.newest(NEAREST_LINES);
        if outcome == Search::Missing && may_have_broken && nearest.len() < self.position.settled.len() {
            return Aligner::new(&Position { settled: nearest, ..self.position.clone() }, self.snapshot).by_content();
        }
        outcome
    }

    /// Searches for the settled lines, followed by those of the screen if `with_screen`.
    fn search(&self, with_screen: bool) -> Search {
        let Position { settled, screen, .. } = self.position;
        let (lead, known) = if with_screen { (screen.len(), screen.len() + settled.len()) } else { (0, settled.len()) };
        let overlap_at = |end: usize| {
            let base = end as isize - lead as isize;
            let on_screen = if with_screen { self.overlap(screen, end as isize)? } else { 0 };
            Some(Match { end, lines: on_screen + self.overlap(settled, base)? }).filter(|found| found.lines > 0)
        };
        // The lowest match overlaps the most.
        let mut matches = (1..=self.snapshot.len()).rev().filter_map(overlap_at);
        let Some(best) = matches.next() else { return Search::Missing };
        let needed = if self.snapshot.reaches_top { CONVINCING_LINES.min(known) } else { DISTINCTIVE_LINES };
        if best.lines < needed {
            return Search::Missing;
        }
        let base_of = |found: &Match| found.end as isize - lead as isize;
        let row = if with_screen { self.position.resume_row } else { self.position.base_row };
        let trims_explain = |found: &Match| self.trims_explain(row, found.end);
        // A long rival shows that the output goes in cycles. A short one counts if it is varied and could be the place.
        let is_rival = |other: &Match| {
            let varied = || self.fingerprints.each[other.start()..other.end].windows(2).any(|two| two[0] != two[1]);
            let could_be = || other.lines >= DISTINCTIVE_LINES || trims_explain(other) || !trims_explain(&best);
            2 * other.lines >= best.lines || (other.lines >= CONVINCING_LINES && could_be() && varied())
        };
        let mut places = Vec::from_iter(matches.filter(is_rival));
        if self.snapshot.lines(best.start()..best.end).all(str::is_empty) {
            return Search::Ambiguous(None);
        }
        if places.is_empty() {
            let base = base_of(&best);
            return self.fit(base).filter(|_| self.is_plausible(base)).map_or(Search::Missing, Search::Found);
        }
        places.reverse();
        places.push(best);
        let repeats = self.repeating(&places);
        let newest = repeats.iter().rfind(|place| trims_explain(place)).or(repeats.last());
        Search::Ambiguous(newest.and_then(|place| self.fit(base_of(place))))
    }

    /// The leading matches that touch or overlap. Resuming at one of them skips only repeated lines.
    fn repeating<'m>(&self, places: &'m [Match]) -> &'m [Match] {
        // Above a short match may lie new lines that the same few happen to follow.
        let is_founded = places.first().is_some_and(|oldest| oldest.start() <= 1 || oldest.lines >= DISTINCTIVE_LINES);
        let continues = |two: &&[Match]| two[1].start() <= two[0].end && two[1].end <= self.snapshot.cursor_line();
        if is_founded { &places[..1 + places.windows(2).take_while(continues).count()] } else { &[] }
    }

    /// Whether whole trims, or none, can have moved what was at `row` to `line`.
    fn trims_explain(&self, row: u64, line: usize) -> bool {
        let Renumbering { same_width, shift, possible_trim, .. } = self.renumbering;
        let moved = row.checked_sub(self.snapshot.row_of(line) + shift).filter(|_| same_width);
        moved.is_some_and(|moved| moved.is_multiple_of(possible_trim.unwrap_or(0)))
    }

    /// The lines from `fit.resume` on that were delivered as they are now.
    pub fn unchanged_after(&self, fit: Fit) -> Vec<Range<usize>> {
        let runs = self.position.screen.compare(&self.fingerprints, fit.delivered as isize);
        let same = runs.filter(|(lines, verdict)| *verdict == Verdict::Same && lines.start >= fit.resume as isize);
        same.map(|(lines, _)| lines.start as usize..lines.end as usize).collect()
    }

    /// The delivered lines at the top of the snapshot, if the history was cleared and left the screen as it was.
    /// A few may have scrolled away first. If most are gone, the rest may as well have been printed again.
    pub fn surviving_screen(&self) -> Option<Range<usize>> {
        let screen = &self.position.screen;
        let mut ends = ((3 * screen.len()).div_ceil(4)..=screen.len().min(self.snapshot.len())).rev();
        let survives = |end: &usize| self.overlap(screen, *end as isize).is_some_and(|lines| 2 * lines > *end);
        let is_a_copy =
            self.renumbering.replaced || self.renumbering.cleared.is_some_and(|rows| rows >= self.position.resume_row);
        ends.find(survives).filter(|_| self.snapshot.reaches_top && !is_a_copy).map(|end| 0..end)
    }

    /// Whether ordinary scrolling or a rewrap can have put the position at `base`.
    fn is_plausible(&self, base: isize) -> bool {
        let trim = self.renumbering.possible_trim;
        if base <= 0 {
            // Only a full history or a clear takes all the settled lines away, and a clear is reported.
            let overflowed = match self.snapshot.frame.numbering {
                Numbering::Absolute => !self.renumbering.same_width && self.snapshot.row_of(0) > 0,
                Numbering::Trimmed { .. } => trim.is_some() || !self.renumbering.same_width,
            };
            return overflowed || (base == 0 && self.position.settled.len() == 0);
        }
        self.snapshot.reaches_top
            || !self.renumbering.same_width
            || self.trims_explain(self.position.base_row, base as usize)
    }

    /// How many of the hashed lines, which end before line `end`, are seen to match; `None` if any differs.
    fn overlap(&self, hashes: &LineHashes, end: isize) -> Option<usize> {
        let mut matched = 0;
        for (lines, verdict) in hashes.compare(&self.fingerprints, end) {
            match verdict {
                Verdict::Same => matched += lines.len(),
                Verdict::Different => return None,
                Verdict::Unseen => break,
            }
        }
        Some(matched)
    }

    /// The fit with the settled lines ending before line `base`, if they match and the rest is no worse than a redraw.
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
        for (lines, verdict) in screen.compare(&self.fingerprints, end) {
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
        let in_place = frame.cursor.row + self.renumbering.shift >= *resume_row
            && frame.screen_top + self.renumbering.shift == *base_row
            && delivered <= self.snapshot.len()
            && self.position.labels == Some(fingerprint_of_labels(self.snapshot.lines(0..delivered)));
        // Lines that have left the history may have been rewritten first, along with these.
        ((recognised || in_place) && !unseen).then_some(Fit { base, delivered, resume: changed })
    }

    /// When a full-screen program starts, a terminal may break a line that wraps from history onto the screen in two.
    /// Gives the new end of the delivered lines if that is all that has happened to them.
    fn split(&self, changed: usize, end: isize) -> Option<usize> {
        // The first half has lost its trailing spaces: one fewer than its blank cells if a wide character is at the break.
        let gaps = |line| [0, 1].map(|wide| (line, self.snapshot.cells_to_right_edge(line).saturating_sub(wide)));
        let mut halves = (changed..end as usize).filter(|_| (end as usize) < self.snapshot.len()).flat_map(gaps);
        let rejoined_fits = |(line, gap): (usize, usize)| {
            let whole = [self.snapshot.line(line), &" ".repeat(gap), self.snapshot.line(line + 1)].concat();
            let whole = fingerprint_of(&whole);
            let fingerprints = &self.fingerprints.each;
            let fingerprints = [&fingerprints[..line], &[whole], &fingerprints[line + 2..=end as usize]].concat();
            let rejoined = Fingerprints { each: fingerprints, first_may_be_cut: false };
            self.position.screen.compare(&rejoined, end).all(|(_, verdict)| verdict == Verdict::Same)
        };
        (self.snapshot.frame.history.breaks_wrapped_lines && halves.any(rejoined_fits)).then_some(end as usize + 1)
    }

    /// A terminal may put rows that scroll off the alternate screen into history, above the main screen.
    /// Gives the new end of the delivered lines if those from `changed` on have only moved down.
    fn displaced(&self, changed: usize, end: isize) -> Option<usize> {
        let moved = end as usize - changed;
        (end as usize + 1..=self.snapshot.len()).find(|&new_end| {
            let mut runs = self.position.screen.compare(&self.fingerprints, new_end as isize);
            runs.all(|(lines, verdict)| verdict == Verdict::Same || lines.end <= (new_end - moved) as isize)
                && self.snapshot.lines(new_end - moved..new_end).any(|line| !line.is_empty())
        })
    }
}
