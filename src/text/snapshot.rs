//! A capture as joined lines, with the means to find any cell in them.
//!
//! Offsets always refer to the text as captured. Masking changes what is returned for a range,
//! never the offsets, and a range that touches part of a secret gets the whole mask.

use std::borrow::Cow;
use std::ops::Range;

use unicode_width::UnicodeWidthStr;

use super::row::StyledRun;
use super::{Capture, CellStyle, Frame, highlights};
use crate::model::Point;

#[derive(Debug)]
pub struct Snapshot {
    pub frame: Frame,
    /// The first line is the oldest one retained.
    pub reaches_top: bool,
    text: String,
    lines: Vec<Line>,
    first_row: u64,
    rows: Vec<PlacedRow>,
    masks: Vec<Mask>,
    history_ends_mid_line: bool,
}

/// Lines as they are returned to a caller, without blank padding at the bottom of the pane.
pub struct View<'a> {
    pub lines: Vec<Cow<'a, str>>,
    /// Dim text at or after the cursor on its line. It is not in `lines`, where it could pass for typed input.
    pub suggestion: String,
}

impl View<'_> {
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.lines.iter().map(AsRef::as_ref)
    }
}

#[derive(Debug)]
struct Line {
    bytes: Range<usize>,
    rows: Range<u64>,
}

#[derive(Debug)]
struct PlacedRow {
    bytes: Range<usize>,
    cells: Vec<u32>,
    runs: Vec<StyledRun>,
}

impl PlacedRow {
    /// The parts that are not in the default style, by their offsets in the snapshot.
    fn styled(&self) -> impl Iterator<Item = (Range<usize>, CellStyle)> {
        let place = |offset: usize| (self.bytes.start + offset).min(self.bytes.end);
        self.runs.iter().map(move |run| (place(run.bytes.start)..place(run.bytes.end), run.style))
    }
}

#[derive(Debug)]
struct Mask {
    captured: Range<usize>,
    shown: Range<usize>,
}

impl Snapshot {
    pub fn new(capture: Capture) -> Self {
        let Capture { frame, first_row, reaches_top, rows: captured, .. } = capture;
        let count = captured.len();
        let mut text = String::with_capacity(captured.iter().map(|row| row.text.len() + 1).sum());
        let (mut lines, mut rows) = (Vec::with_capacity(count), Vec::with_capacity(count));
        let (mut line_start, mut line_row, mut history_ends_mid_line) = (0, 0, false);
        for (index, row) in captured.into_iter().enumerate() {
            let start = text.len();
            text.push_str(&row.text);
            rows.push(PlacedRow { bytes: start..text.len(), cells: row.cells, runs: row.runs });
            // Below the history lies the main screen, so a line that wraps there does not go on in the alternate one.
            let meets_alternate = frame.alternate_screen && first_row + index as u64 + 1 == frame.screen_top;
            history_ends_mid_line |= meets_alternate && row.wrapped;
            if row.wrapped && index + 1 < count && !meets_alternate {
                continue;
            }
            let end = line_start + text[line_start..].trim_end_matches([' ', '\t']).len();
            for placed in &mut rows[line_row..] {
                placed.bytes = placed.bytes.start.min(end)..placed.bytes.end.min(end);
            }
            text.truncate(end);
            text.push('\n');
            let numbers = first_row + line_row as u64..first_row + index as u64 + 1;
            lines.push(Line { bytes: line_start..end, rows: numbers });
            (line_start, line_row) = (text.len(), index + 1);
        }
        Self { frame, reaches_top, text, lines, first_row, rows, masks: Vec::new(), history_ends_mid_line }
    }

    pub fn len(&self) -> usize {
        self.lines.len()
    }

    pub fn line(&self, index: usize) -> &str {
        self.slice(self.lines[index].bytes.clone())
    }

    pub fn lines(&self, range: Range<usize>) -> impl DoubleEndedIterator<Item = &str> + ExactSizeIterator {
        range.map(|index| self.line(index))
    }

    /// The row at which a line starts. One past the last line is allowed.
    pub fn row_of(&self, line: usize) -> u64 {
        let past_the_end = || self.lines.last().map_or(self.first_row, |last| last.rows.end);
        self.lines.get(line).map_or_else(past_the_end, |line| line.rows.start)
    }

    /// Where a line starts. One past the last line is allowed.
    pub fn offset_of(&self, line: usize) -> usize {
        let past_the_end = || self.lines.last().map_or(0, |last| last.bytes.end + 1);
        self.lines.get(line).map_or_else(past_the_end, |line| line.bytes.start)
    }

    /// The line that holds a row; 0 for a row above the snapshot, and `len` for one below.
    pub fn line_at(&self, row: u64) -> usize {
        self.lines.partition_point(|line| line.rows.end <= row)
    }

    pub fn line_starting_at(&self, row: u64) -> Option<usize> {
        let line = self.line_at(row);
        (self.row_of(line) == row).then_some(line)
    }

    /// Where a cell starts, clamped to its row's text and to the snapshot.
    pub fn offset_at(&self, point: Point) -> usize {
        let line = self.line_at(point.row);
        if line == self.len() || point.row < self.row_of(0) {
            return self.offset_of(line);
        }
        let row = &self.rows[(point.row - self.first_row) as usize];
        let within = match row.cells.get(point.col as usize) {
            Some(&offset) => offset as usize,
            None if row.cells.is_empty() => point.col as usize,
            None => row.bytes.len(),
        };
        row.bytes.start + within.min(row.bytes.len())
    }

    /// Whether a line's text runs to the last column. The next may then continue it though the terminal
    /// does not say so: zsh wraps what is typed by itself, and tmux forgets a wrap above a full-screen program.
    pub fn reaches_right_edge(&self, line: usize) -> bool {
        self.cells_to_right_edge(line) == 0
    }

    /// The free columns between the text of a line's last row and the right edge.
    pub fn cells_to_right_edge(&self, line: usize) -> usize {
        let row = &self.rows[(self.lines[line].rows.end - 1 - self.first_row) as usize];
        let length = row.bytes.len();
        let used = if row.cells.is_empty() { length } else { row.cells.partition_point(|&at| (at as usize) < length) };
        // The right half of a wide character holds no bytes, and so was not counted.
        let last_cell = row.cells[..used.min(row.cells.len())].last().map(|&at| row.bytes.start + at as usize);
        let ends_wide = last_cell.is_some_and(|start| self.slice(start..row.bytes.end).width() == 2);
        (self.frame.width.max(1) as usize).saturating_sub(used + usize::from(ends_wide))
    }

    /// The style of the character at an offset.
    pub fn style_at(&self, offset: usize) -> CellStyle {
        let row = self.rows.get(self.rows.partition_point(|row| row.bytes.end <= offset));
        let run = row.and_then(|row| row.styled().find(|(bytes, _)| bytes.contains(&offset)));
        run.map(|(_, style)| style).unwrap_or_default()
    }

    /// The first red text of a line, or an empty one. One past the last line is allowed.
    pub fn red_text(&self, line: usize) -> &str {
        let rows = self
            .rows
            .get((self.row_of(line) - self.first_row) as usize..(self.row_of(line + 1) - self.first_row) as usize);
        let red = rows.into_iter().flatten().flat_map(PlacedRow::styled).filter(|(_, style)| style.foreground.is_red());
        joined(red.map(|(bytes, _)| bytes)).into_iter().next().map_or("", |bytes| self.slice(bytes))
    }

    /// Whether the first line is the first that the pane showed, or the first since it was cleared.
    pub fn starts_at_the_beginning(&self) -> bool {
        self.reaches_top && self.row_of(0) == 0 && self.frame.possible_trim(0).is_none()
    }

    pub fn reaches_end(&self) -> bool {
        self.row_of(self.len()) >= self.frame.end
    }

    /// The line that the terminal's cursor is on. Those above it are finished.
    pub fn cursor_line(&self) -> usize {
        self.line_at(self.frame.cursor.row)
    }

    /// Whether blank cells lie between the text and the cursor, as after `Password: `.
    pub fn cursor_follows_a_space(&self) -> bool {
        let Point { row, col } = self.frame.cursor;
        let end = self.lines.get(self.cursor_line()).map(|line| line.bytes.end);
        col > 0 && Some(self.offset_at(Point { row, col: col - 1 })) == end
    }

    /// The first line with a row on the screen.
    pub fn screen_line(&self) -> usize {
        self.line_at(self.frame.screen_top)
    }

    /// The first line with a row on the main screen, even while the alternate one covers it.
    pub fn main_screen_line(&self) -> usize {
        self.screen_line().saturating_sub(self.history_ends_mid_line.into())
    }

    /// The number of lines without the blank ones at the bottom.
    pub fn len_without_blank_tail(&self) -> usize {
        self.lines.iter().rposition(|line| !line.bytes.is_empty()).map_or(0, |last| last + 1)
    }

    /// The text between two offsets, lines separated by `\n`.
    pub fn slice(&self, range: Range<usize>) -> &str {
        if range.is_empty() {
            return "";
        }
        let shift = |offset: usize, before: usize| match before.checked_sub(1).map(|last| &self.masks[last]) {
            Some(mask) => offset - mask.captured.end + mask.shown.end,
            None => offset,
        };
        let first = self.masks.partition_point(|mask| mask.captured.end <= range.start);
        let start = match self.masks.get(first) {
            Some(mask) if mask.captured.start < range.start => mask.shown.start,
            _ => shift(range.start, first),
        };
        let last = self.masks.partition_point(|mask| mask.captured.end <= range.end);
        let end = match self.masks.get(last) {
            Some(mask) if mask.captured.start < range.end => mask.shown.end,
            _ => shift(range.end, last),
        };
        &self.text[start..end]
    }

    /// The screen, with only the visible part of a line that starts above it.
    pub fn screen(&self) -> View<'_> {
        let top = self.offset_at(Point { row: self.frame.screen_top, col: 0 });
        self.view_from(self.screen_line()..self.len(), top)
    }

    pub fn view(&self, lines: Range<usize>) -> View<'_> {
        self.view_from(lines, 0)
    }

    fn view_from(&self, range: Range<usize>, top: usize) -> View<'_> {
        let (cursor_line, reaches_bottom) = (self.cursor_line(), range.end >= self.len_without_blank_tail());
        let mut view = View { lines: Vec::with_capacity(range.len()), suggestion: String::new() };
        for index in range {
            let line = &self.lines[index];
            let mut from = line.bytes.start.max(top);
            if index != cursor_line {
                view.lines.push(self.slice(from..line.bytes.end).into());
                continue;
            }
            let mut shown = String::new();
            for dim in self.dim_after_cursor(line) {
                let between = self.slice(from..dim.start);
                if !view.suggestion.is_empty() && !between.is_empty() {
                    view.suggestion.push(' ');
                }
                shown.push_str(between);
                view.suggestion.push_str(self.slice(dim.clone()));
                from = dim.end;
            }
            shown.push_str(self.slice(from..line.bytes.end));
            shown.truncate(shown.trim_end_matches([' ', '\t']).len());
            view.suggestion.truncate(view.suggestion.trim_end().len());
            view.lines.push(shown.into());
        }
        while reaches_bottom && self.reaches_end() && view.lines.pop_if(|line| line.is_empty()).is_some() {}
        view
    }

    fn dim_after_cursor(&self, line: &Line) -> impl Iterator<Item = Range<usize>> {
        let cursor = self.offset_at(self.frame.cursor);
        let rows = (line.rows.start - self.first_row) as usize..(line.rows.end - self.first_row) as usize;
        let dim = self.rows[rows].iter().flat_map(PlacedRow::styled).filter(|(_, style)| style.dim);
        joined(dim.map(|(bytes, _)| bytes.start.max(cursor)..bytes.end)).into_iter()
    }

    /// What stands out on the screen by reverse video or its background, each part with the index of its line.
    pub fn highlighted(&self) -> Vec<(usize, String)> {
        let screen = self.frame.screen_top.max(self.row_of(0))..self.row_of(self.len());
        let rows = Vec::from_iter(screen.map(|row| &self.rows[(row - self.first_row) as usize]));
        if rows.iter().all(|row| row.runs.is_empty()) {
            return Vec::new();
        }
        let ink = |bytes: Range<usize>| self.slice(bytes).chars().filter(|c| !c.is_whitespace()).count();
        let inked_row = |row: &&PlacedRow| highlights::InkedRow {
            total: ink(row.bytes.clone()),
            styled: row.styled().map(|(bytes, style)| (style, ink(bytes))).collect(),
        };
        let stands_out = highlights::judge(&Vec::from_iter(rows.iter().map(inked_row)));
        let parts = rows.iter().flat_map(|row| row.styled()).filter(|(_, style)| stands_out(*style));
        let shown = |bytes: Range<usize>| {
            let line = self.lines.partition_point(|line| line.bytes.end <= bytes.start);
            Some((line, self.slice(bytes).trim().to_owned())).filter(|(_, text)| !text.is_empty())
        };
        joined(parts.map(|(bytes, _)| bytes)).into_iter().filter_map(shown).collect()
    }

    /// All the lines, each ended by `\n`.
    pub fn text(&self) -> &str {
        self.slice(self.offset_of(0)..self.offset_of(self.len()))
    }

    /// Replaces parts of lines, given in order as line, bytes within it, and what to show instead.
    pub fn mask(&mut self, found: Vec<(usize, Range<usize>, String)>) {
        debug_assert!(self.masks.is_empty(), "offsets refer to unmasked text");
        if found.is_empty() {
            return;
        }
        let (mut shown, mut done) = (String::with_capacity(self.text.len()), 0);
        for (line, bytes, mask) in found {
            let line_start = self.lines[line].bytes.start;
            let captured = line_start + bytes.start..line_start + bytes.end;
            shown.push_str(&self.text[done..captured.start]);
            done = captured.end;
            self.masks.push(Mask { captured, shown: shown.len()..shown.len() + mask.len() });
            shown.push_str(&mask);
        }
        shown.push_str(&self.text[done..]);
        self.text = shown;
    }

    /// Forgets the lines outside `range`.
    pub fn keep(&mut self, range: Range<usize>) {
        self.reaches_top &= range.start == 0;
        self.lines.truncate(range.end);
        self.lines.drain(..range.start.min(range.end));
    }
}

/// The ranges that are not empty, with those that touch made one.
fn joined(ranges: impl Iterator<Item = Range<usize>>) -> Vec<Range<usize>> {
    let mut joined: Vec<Range<usize>> = Vec::new();
    for range in ranges.filter(|range| !range.is_empty()) {
        match joined.last_mut() {
            Some(last) if last.end == range.start => last.end = range.end,
            _ => joined.push(range),
        }
    }
    joined
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Visibility;
    use crate::text::{Numbering, Row, RowBuilder};

    fn snapshot(rows: Vec<Row>, screen_top: u64, cursor: Point) -> Snapshot {
        let frame = Frame {
            width: 8,
            screen_top,
            end: rows.len() as u64,
            cursor,
            alternate_screen: false,
            numbering: Numbering::Absolute,
            history: Default::default(),
            epoch: 0,
            quiet_since: None,
            is_dead: false,
        };
        Snapshot::new(Capture { frame, first_row: 0, reaches_top: true, rows, visibility: Visibility::default() })
    }

    fn row(text: &str, wrapped: bool) -> Row {
        Row::plain(text.into(), wrapped)
    }

    #[test]
    fn wrapped_rows_join_and_lose_only_the_spaces_at_the_very_end() {
        let rows = vec![row("one two ", true), row("three   ", true), row("  ", false), row("", false)];
        let joined = snapshot(rows, 0, Point::default());
        assert_eq!(joined.lines(0..joined.len()).collect::<Vec<_>>(), ["one two three", ""]);
        assert_eq!((joined.len_without_blank_tail(), joined.line_at(2), joined.row_of(1)), (1, 0, 3));
    }

    #[test]
    fn a_range_that_touches_a_secret_gets_the_whole_mask() {
        let mut masked = snapshot(vec![row("a=SECRET", true), row("XX b", false)], 1, Point::default());
        masked.mask(vec![(0, 2..10, "[gone]".to_owned())]);
        assert_eq!([masked.slice(0..2), masked.slice(0..3), masked.slice(9..12)], ["a=", "a=[gone]", "[gone] b"]);
        assert_eq!(masked.screen().lines, ["[gone] b"]);
    }

    #[test]
    fn a_row_of_only_zero_width_characters_is_not_cut_inside_one() {
        let mut built = RowBuilder::default();
        built.extend_cell("\u{200d}", CellStyle::default());
        let joiner = snapshot(vec![built.finish(false)], 0, Point::default());
        assert_eq!(joiner.slice(0..joiner.offset_at(Point { row: 0, col: 1 })), "\u{200d}");
    }

    #[test]
    fn a_wide_character_at_the_end_of_a_row_fills_two_cells() {
        for (cells, free) in [(&["한", ""][..], 6), (&["한", "", " "], 6), (&["한", "", "é"], 5)] {
            let mut built = RowBuilder::default();
            cells.iter().for_each(|cell| built.cell(cell, CellStyle::default()));
            assert_eq!(snapshot(vec![built.finish(false)], 0, Point::default()).cells_to_right_edge(0), free);
        }
    }

    #[test]
    fn only_dim_text_from_the_cursor_on_is_a_suggestion() {
        let mut built = RowBuilder::default();
        for (text, dim) in [("$ ", true), ("gi", false), ("t st", true)] {
            text.split_inclusive(|_| true).for_each(|cell| built.cell(cell, CellStyle { dim, ..CellStyle::default() }));
        }
        let typing = snapshot(vec![built.finish(false)], 0, Point { row: 0, col: 4 });
        assert_eq!((typing.screen().lines, &*typing.screen().suggestion), (vec!["$ gi".into()], "t st"));
    }
}
