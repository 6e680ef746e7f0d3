//! The output. Each line follows from its number, so any text that comes back can be checked to the byte.

use std::ops::Range;

pub const HISTORY_ROWS: usize = 2000;
pub const WIDTHS: Range<usize> = 40..140;
pub const HEIGHTS: Range<usize> = 10..50;
/// The newest lines that no terminal drops. At the least width 16 lines take up to 30 rows, and tmux keeps
/// nine tenths of its limit, which leaves room for the lines that a cursor is recognised by.
pub const ALWAYS_KEPT: u64 = 800;

pub fn line(number: u64) -> String {
    let variety = (number / 16) as usize;
    let body = match number % 16 {
        3 => "wraps over the edge ".repeat(4 + variety % 6),
        // Wide lines take two rows at most. When it rewraps longer ones, tmux itself now and then breaks them.
        7 => "漢字かな".repeat(3 + variety % 6),
        11 => "x".repeat(25 + variety % 120),
        13 => "né 界 ".repeat(1 + variety % 11),
        _ => format!("step {} ", number % 97),
    };
    format!("{}{body}.", label(number))
}

pub fn label(number: u64) -> String {
    format!("#{number} ")
}

fn number_of(text: &str) -> Option<u64> {
    text.strip_prefix('#')?.split_once(' ')?.0.parse().ok()
}

/// Which ends of some text may hold only part of a line.
#[derive(Clone, Copy)]
pub struct Ragged {
    /// The first rows of the oldest line have left the history.
    pub start: bool,
    /// The newest line is still being printed.
    pub end: bool,
}

/// The numbers of the whole lines, which must be consecutive and intact. `None` if there are none.
pub fn consecutive(text: &str, ragged: Ragged) -> Result<Option<Range<u64>>, String> {
    let whole = |text: &str| number_of(text).filter(|number| line(*number) == text);
    let mut lines: Vec<&str> = text.lines().collect();
    let unfinished = lines.pop_if(|last| ragged.end && whole(last).is_none());
    let headless = lines.first().is_some_and(|first| ragged.start && whole(first).is_none()).then(|| lines.remove(0));
    let Some(first) = lines.first() else { return Ok(None) };
    let first = whole(first).ok_or_else(|| format!("{first:?} was never printed"))?;
    let end = first + lines.len() as u64;
    if let Some((number, text)) = (first..end).zip(&lines).find(|(number, text)| line(*number) != **text) {
        return Err(format!("{text:?} stands where {:?} should", line(number)));
    }
    if let Some(text) = headless.filter(|text| !line(first - 1).ends_with(text)) {
        return Err(format!("{text:?} is not the end of {:?}", line(first - 1)));
    }
    if let Some(text) = unfinished.filter(|text| !line(end).starts_with(text)) {
        return Err(format!("{text:?} is not the start of {:?}", line(end)));
    }
    Ok(Some(first..end))
}

/// The number of the line that `text` is, if that line is over the budget and so comes cut.
pub fn cut_line(text: &str, max_bytes: usize) -> Option<u64> {
    number_of(text).filter(|number| !text.contains('\n') && line(*number).len() > max_bytes)
}
