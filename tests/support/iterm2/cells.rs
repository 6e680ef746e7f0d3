//! Turns the emulator's cells into a row as iTerm2 sends it.

use std::ops::Range;

use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi::Color;

use super::scanner::WRITTEN_SPACE;
use super::wire::{CellRun, Rgb, Row, StyleRun};

const HARD: i32 = 1;
const SOFT: i32 = 2;
const SPACERS: Flags = Flags::WIDE_CHAR_SPACER.union(Flags::LEADING_WIDE_CHAR_SPACER);

pub fn encode(cells: &[Cell], columns: Range<usize>, with_styles: bool) -> Row {
    let mut used = cells.len();
    while used > 0 && cells[used - 1].c == ' ' && !cells[used - 1].flags.intersects(SPACERS) {
        used -= 1;
    }
    let (mut text, mut row) = (String::new(), Row::default());
    let mut tab_end = None;
    for column in columns.start..columns.end.min(used) {
        let cell = &cells[column];
        if cell.c == '\t' {
            // The emulator keeps a tab in the first cell that it spans, iTerm2 in the last.
            let span = &cells[column + 1..(column / 8 * 8 + 8).min(cells.len())];
            tab_end = span.iter().all(|cell| cell.c == ' ').then_some(column + span.len());
        }
        let start = text.len();
        match (tab_end, cell.c) {
            (Some(end), _) if column < end => {}
            (Some(end), _) if column == end => text.push('\t'),
            _ if cell.flags.intersects(SPACERS) => {}
            (_, ' ' | '\t') => text.push('\0'),
            (_, WRITTEN_SPACE) => text.push(' '),
            (_, character) => text.push(character),
        }
        if let Some(combining) = cell.zerowidth() {
            text.extend(combining);
        }
        let units = Some(if text.len() == start + 1 { 1 } else { text[start..].encode_utf16().count() as i32 });
        match row.cells.last_mut() {
            Some(run) if run.units == units => run.repeats = Some(run.repeats() + 1),
            _ => row.cells.push(CellRun { units, repeats: Some(1) }),
        }
        if with_styles {
            let looks = |cell: &Cell| (cell.fg, cell.bg, cell.flags);
            let same = column > columns.start && looks(&cells[column - 1]) == looks(cell);
            match row.styles.last_mut() {
                Some(run) if same => run.repeats = Some(run.repeats() + 1),
                _ => row.styles.push(style(cell)),
            }
        }
    }
    // A row that is cut short is called soft, whatever it is.
    let wraps = cells.last().is_some_and(|cell| cell.flags.contains(Flags::WRAPLINE));
    row.continuation = Some(if columns.end < used || wraps { SOFT } else { HARD });
    row.text = Some(text);
    row
}

fn style(cell: &Cell) -> StyleRun {
    let flag = |flag| Some(cell.flags.contains(flag));
    let mut style = StyleRun {
        bold: flag(Flags::BOLD),
        faint: flag(Flags::DIM),
        invisible: flag(Flags::HIDDEN),
        inverse: flag(Flags::INVERSE),
        repeats: Some(1),
        ..StyleRun::default()
    };
    (style.foreground, style.default_foreground, style.rgb_foreground) = color(cell.fg);
    (style.background, style.default_background, style.rgb_background) = color(cell.bg);
    style
}

/// A colour as one of an index, the default, or its components.
fn color(color: Color) -> (Option<u32>, Option<i32>, Option<Rgb>) {
    match color {
        Color::Named(name) if (name as u32) < 16 => (Some(name as u32), None, None),
        Color::Named(_) => (None, Some(0), None),
        Color::Indexed(index) => (Some(index.into()), None, None),
        Color::Spec(rgb) => {
            (None, None, Some(Rgb { red: Some(rgb.r.into()), green: Some(rgb.g.into()), blue: Some(rgb.b.into()) }))
        }
    }
}
