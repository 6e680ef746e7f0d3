//! The bookkeeping that running a command leaves on the screen, and how it is found and hidden. No I/O.
//!
//! ```text
//! $  __mcp=ID; eval "$(tmux … -b __mcp-ID)"     the trigger, which is all that is typed
//! make test__mcp(ID)                            the label, and the start of the output
//! ok
//! __mcp[ID]                                     its end
//! ```
//!
//! Readers see `$ make test`, `ok` and a blank line. Rows keep their numbers, so cursors work as usual.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use unicode_width::UnicodeWidthChar;

use crate::text::{Capture, CellStyle, Row, RowBuilder};

pub const PREFIX: &str = "__mcp";
/// A trigger holds little but two paths.
const LONGEST_TRIGGER: usize = 1024;

static BOOKKEEPING: LazyLock<Regex> = LazyLock::new(|| {
    let (head, tail) = (r" ?__mcp=(?<head>ID)", r#"__mcp-(?<tail>ID)(?:\)"|\|string *collect\))"#);
    let pattern = format!(r"{head}|{tail}|__mcp\(ID\)|__mcp\[ID\]").replace("ID", "[0-9a-f]{8}");
    Regex::new(&pattern).expect("a valid pattern")
});

pub fn start(id: &str) -> String {
    format!("{PREFIX}({id})")
}

pub fn end(id: &str) -> String {
    format!("{PREFIX}[{id}]")
}

/// The tmux buffer that holds a command's script.
pub fn buffer(id: &str) -> String {
    format!("{PREFIX}-{id}")
}

/// What a command printed, as far as `rows` hold it.
pub struct Printed {
    pub text: String,
    pub has_start: bool,
    pub has_end: bool,
}

pub fn printed(rows: &[Row], id: &str) -> Printed {
    let all: String = rows.iter().flat_map(|row| [row.text(), if row.is_wrapped() { "" } else { "\n" }]).collect();
    let (before_end, has_end) = all.rsplit_once(&end(id)).map_or((&*all, false), |(before, _)| (before, true));
    let output = before_end.split_once(&start(id)).map(|(_, rest)| rest.split_once('\n').map_or("", |(_, rest)| rest));
    // A command can print an earlier screen, as by capturing a pane.
    let lines =
        output.unwrap_or(before_end).lines().filter(|line| !line.contains("__mcp=") || !BOOKKEEPING.is_match(line));
    let lines = Vec::from_iter(lines.map(|line| BOOKKEEPING.replace_all(line, "").trim_end().to_owned()));
    Printed { text: lines.join("\n").trim_end().into(), has_start: output.is_some(), has_end }
}

/// The rows of `now` from the first that has changed since `before`, or all of them if the history has moved.
pub fn rows_changed_since<'a>(before: &Capture, now: &'a Capture) -> &'a [Row] {
    let Some(above) = before.first_row.checked_sub(now.first_row) else { return &now.rows };
    let compared = now.rows.iter().skip(above as usize).zip(&before.rows);
    let same = compared.take_while(|(now, before)| now.text().trim_end() == before.text().trim_end()).count();
    let history_is_intact = same > 0 && before.first_row + same as u64 >= before.frame.screen_top;
    if history_is_intact { &now.rows[above as usize + same..] } else { &now.rows }
}

/// Takes the bookkeeping out of rows, and joins each prompt to the label that stands for its trigger.
pub fn hide(rows: &mut [Row]) {
    // Line editors break a long line themselves, so a trigger is sought across rows whether they wrap or not.
    let all: String = rows.iter().map(Row::text).collect();
    if !all.contains(PREFIX) {
        return;
    }
    let ends = Vec::from_iter(rows.iter().scan(0, |end, row| {
        *end += row.text().len();
        Some(*end)
    }));
    let row_at = |offset: usize| ends.partition_point(|end| *end <= offset);
    let start_of = |row: usize| row.checked_sub(1).map_or(0, |above| ends[above]);

    let found = Vec::from_iter(BOOKKEEPING.captures_iter(&all));
    let mut cuts: Vec<(Range<usize>, bool)> = Vec::new();
    for (index, piece) in found.iter().enumerate() {
        let range = piece.get_match().range();
        let (first, last) = (row_at(range.start), row_at(range.end - 1));
        if let Some(id) = piece.name("head") {
            let tail =
                found.get(index + 1).and_then(|next| next.name("tail").map(|tail| (tail, next.get_match().end())));
            let last =
                match tail.filter(|(tail, end)| tail.as_str() == id.as_str() && end - range.start < LONGEST_TRIGGER) {
                    Some((_, end)) => row_at(end - 1),
                    None => (last..rows.len()).find(|&row| !rows[row].is_wrapped()).unwrap_or(last),
                };
            cuts.push((range.start..ends[last], true));
        } else if piece.name("tail").is_none() {
            cuts.push((range, false));
        } else if cuts.last().is_none_or(|(cut, _)| cut.end < range.end) {
            cuts.push((start_of(first)..ends[last], true));
        }
    }
    // From the last, so that offsets into a row with two cuts stay true.
    for (cut, is_trigger) in cuts.into_iter().rev() {
        let touched = row_at(cut.start)..=row_at(cut.end - 1);
        for (index, row) in touched.clone().zip(&mut rows[touched]) {
            let within = |offset: usize| row.text().floor_char_boundary(offset.saturating_sub(start_of(index)));
            let text = [&row.text()[..within(cut.start)], &row.text()[within(cut.end)..]].concat();
            *row = row_of(&text, is_trigger || row.is_wrapped());
        }
    }
}

fn row_of(text: &str, wrapped: bool) -> Row {
    let (mut row, style) = (RowBuilder::default(), CellStyle::default());
    for character in text.chars() {
        let cells = character.width().unwrap_or(1);
        let add = if cells == 0 { RowBuilder::extend_cell } else { RowBuilder::cell };
        add(&mut row, character.encode_utf8(&mut [0; 4]), style);
        (1..cells).for_each(|_| row.cell("", style));
    }
    row.finish(wrapped)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(128))]

        #[test]
        fn readers_see_the_prompt_and_the_label_at_any_width(width in 1..90usize, editor_wraps in any::<bool>()) {
            let id = "0123abcd";
            let trigger = format!("$  __mcp={id}; eval \"$(tmux showb -b {})\"", buffer(id));
            let lines = [trigger, format!("make{}", start(id)), format!("ok{}", end(id)), "$".into()];
            let mut rows = Vec::new();
            for (index, line) in lines.iter().enumerate() {
                for (at, piece) in line.as_bytes().chunks(width).enumerate() {
                    let wraps = (at + 1) * width < line.len() && (index > 0 || editor_wraps || at * width < 2);
                    rows.push(Row::plain(String::from_utf8_lossy(piece).into(), wraps));
                }
            }
            prop_assert_eq!(printed(&rows, id).text, "ok");
            hide(&mut rows);
            prop_assert_eq!(printed(&rows, id).text, "$ make\nok\n$");
        }
    }
}
