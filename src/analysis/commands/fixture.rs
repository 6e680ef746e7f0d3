//! Snapshots and panes for tests.

use unicode_width::UnicodeWidthChar;

use crate::model::{Holder, Job, Pane, Point, Visibility};
use crate::text::{Capture, CellStyle, Frame, HistoryFacts, Numbering, RowBuilder, Snapshot};

pub const HEIGHT: u64 = 30;
/// Puts the rest of its line in reverse video.
pub const REVERSE: char = '\u{e}';

/// All of a pane that has wrapped these lines at `width`. The cursor is given as a line and a column of that line.
pub fn capture(lines: &[impl AsRef<str>], width: usize, (cursor_line, cursor_column): (usize, usize)) -> Capture {
    let (mut rows, mut cursor) = (Vec::new(), Point::default());
    for (index, line) in lines.iter().enumerate() {
        if index == cursor_line {
            cursor = Point { row: (rows.len() + cursor_column / width) as u64, col: (cursor_column % width) as u32 };
        }
        let (mut row, mut style) = (RowBuilder::default(), CellStyle::default());
        for character in line.as_ref().chars() {
            if character == REVERSE {
                style.reversed = true;
                continue;
            }
            let (text, cells) = (character.to_string(), character.width().unwrap_or(1));
            if row.cell_count() + cells > width {
                rows.push(std::mem::take(&mut row).finish(true));
            }
            match cells {
                0 => row.extend_cell(&text, style),
                _ => [&*text, ""].iter().take(cells).for_each(|cell| row.cell(cell, style)),
            }
        }
        rows.push(row.finish(false));
    }
    let end = rows.len() as u64;
    let frame = Frame {
        width: width as u32,
        screen_top: end.saturating_sub(HEIGHT),
        end,
        cursor,
        alternate_screen: false,
        numbering: Numbering::Absolute,
        history: HistoryFacts::default(),
        epoch: 0,
        quiet_since: None,
        is_dead: false,
    };
    Capture { frame, first_row: 0, reaches_top: true, rows, visibility: Visibility::default() }
}

/// A pane of 80 columns that shows this text, with the cursor at `‸` or else at the end.
pub fn snapshot(text: &str) -> Snapshot {
    let before = text.split('‸').next().unwrap_or_default();
    let column = unicode_width::UnicodeWidthStr::width(before.rsplit('\n').next().unwrap_or_default());
    let text = text.replace('‸', "");
    Snapshot::new(capture(&Vec::from_iter(text.split('\n')), 80, (before.matches('\n').count(), column)))
}

/// A pane whose terminal this command line holds, or with `None` a shell.
pub fn pane(command: Option<&str>) -> Pane {
    let holder = match command {
        None => Holder::Shell,
        Some(command) if command.starts_with("ssh ") => Holder::RemoteShell,
        Some(_) => Holder::Program,
    };
    let job = Job { holder, command: command.map(str::to_owned), was_typed: command.is_some(), ..Job::default() };
    Pane { foreground: Some(job), ..Pane::default() }
}
