//! Showing that a full history has not been trimmed, on a tmux that does not count its trims.
//!
//! A few rows are read at each multiple of the trim size. A trim moves every sample up by one place, so unless the
//! samples repeat each other, equal samples mean that no row was renumbered.

use xxhash_rust::xxh3::xxh3_64;

use super::command::{Command, Form, PaneNumber};
use super::request::row_at;
use crate::text::Frame;

/// The number of samples. A full history holds at least nine trims' worth of rows.
const PLACES: usize = 9;
const ROWS_PER_SAMPLE: u64 = 4;

pub struct Sampling {
    trim: u64,
    /// The first and last row of each capture, counted from the top of the screen.
    ranges: [(i64, i64); PLACES],
}

impl Sampling {
    /// Plans for a history that has grown by at most `slack` rows since `last`. `None` if samples are not needed.
    pub fn plan(last: &Frame, slack: u64) -> Option<Self> {
        let trim = last.possible_trim(0).filter(|trim| *trim >= ROWS_PER_SAMPLE && last.history.counters.is_none())?;
        let range = |place: usize| {
            let first = (place as u64 * trim) as i64 - last.screen_top as i64;
            (first - slack as i64, first + ROWS_PER_SAMPLE as i64 - 1)
        };
        Some(Self { trim, ranges: std::array::from_fn(range) })
    }

    pub fn commands(&self, pane: PaneNumber) -> [Command<'static>; PLACES] {
        self.ranges.map(|(start, end)| Command::Capture {
            pane,
            start: Some(start),
            end: Some(end),
            form: Form::default(),
        })
    }

    /// The value for `HistoryFacts::samples`. `output` gives what each of the commands printed.
    pub fn digest<'a>(&self, frame: &Frame, output: impl Fn(usize) -> &'a str) -> Option<u64> {
        let sample = |(place, &(start, end)): (usize, &(i64, i64))| {
            let (first, last, wanted) = (row_at(frame, start), row_at(frame, end), place as u64 * self.trim);
            let rows = Vec::from_iter(output(place).split_terminator('\n'));
            let is_as_asked = rows.len() as u64 == last - first + 1 && wanted + ROWS_PER_SAMPLE <= frame.screen_top;
            let offset = wanted.checked_sub(first).filter(|_| is_as_asked)? as usize;
            Some(rows.get(offset..offset + ROWS_PER_SAMPLE as usize)?.join("\n"))
        };
        let samples: Vec<String> = self.ranges.iter().enumerate().map(sample).collect::<Option<_>>()?;
        let hides_a_trim = (1..PLACES).any(|trims| samples[trims..] == samples[..PLACES - trims]);
        (!hides_a_trim && frame.possible_trim(0) == Some(self.trim)).then(|| xxh3_64(samples.join("\n").as_bytes()))
    }
}
