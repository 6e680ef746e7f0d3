//! The bookkeeping that running a command leaves on the screen, and how it is found and hidden. No I/O.
//!
//! ```text
//! $  … eval "$(tmux … -b __mcp-ID)"             the trigger, which is all that is typed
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

use crate::text::{CellStyle, Row, RowBuilder};

pub const PREFIX: &str = "__mcp";
/// Stands for the id in a trigger that is sought.
pub const ANY_ID: &str = "\0\0\0\0\0\0\0\0";

static MARKER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"__mcp\([0-9a-f]{8}\)|__mcp\[[0-9a-f]{8}\]").expect("a valid pattern"));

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

/// A marker that has been hidden.
pub struct Marker {
    pub text: String,
    /// The row on which it ended.
    pub row: u64,
}

/// Takes the bookkeeping out of rows, and joins each prompt to the label that stands for its trigger.
/// A trigger that other output has broken into stays, since its pieces cannot be told from that output.
pub fn hide(rows: &mut [Row], first_row: u64, triggers: &[String]) -> Vec<Marker> {
    // Line editors break a long line themselves, so a trigger is sought across rows whether they wrap or not.
    let all: String = rows.iter().map(Row::text).collect();
    if !all.contains(PREFIX) {
        return Vec::new();
    }
    let ends = Vec::from_iter(rows.iter().scan(0, |end, row| {
        *end += row.text().len();
        Some(*end)
    }));
    let row_at = |offset: usize| ends.partition_point(|end| *end <= offset);
    let start_of = |row: usize| row.checked_sub(1).map_or(0, |above| ends[above]);

    let place =
        |found: regex::Match| Marker { text: found.as_str().into(), row: first_row + row_at(found.end() - 1) as u64 };
    let markers = MARKER.find_iter(&all).map(place).collect();

    // With each, whether its last row is to be joined to the next.
    let mut cuts: Vec<(Range<usize>, bool)> = MARKER.find_iter(&all).map(|marker| (marker.range(), false)).collect();
    for (at, _) in all.match_indices(PREFIX) {
        if let Some(Range { start, end }) = triggers.iter().find_map(|trigger| trigger_around(&all, at, trigger)) {
            let row_end = ends[row_at(end - 1)];
            let ends_row = all[end..row_end].trim().is_empty();
            cuts.push((
                start - usize::from(all[..start].ends_with(' '))..if ends_row { row_end } else { end },
                ends_row,
            ));
        }
    }
    cuts.sort_by_key(|(cut, _)| cut.start);
    cuts.dedup_by(|(next, _), (kept, _)| {
        next.start = next.start.max(kept.end);
        next.start >= next.end
    });
    // From the last, so that offsets into a row with two cuts stay true.
    for (cut, joins_next) in cuts.into_iter().rev() {
        let (first, last) = (row_at(cut.start), row_at(cut.end - 1));
        for (index, row) in (first..).zip(&mut rows[first..=last]) {
            let within = |offset: usize| row.text().floor_char_boundary(offset.saturating_sub(start_of(index)));
            let text = [&row.text()[..within(cut.start)], &row.text()[within(cut.end)..]].concat();
            *row = row_of(&text, index < last || joins_next || row.is_wrapped());
        }
    }
    markers
}

/// Where `text` spells `trigger` around a `PREFIX` at `at`.
fn trigger_around(text: &str, at: usize, trigger: &str) -> Option<Range<usize>> {
    trigger.match_indices(PREFIX).find_map(|(anchor, _)| {
        let after = bytes_spelling(text[at..].chars(), trigger[anchor..].chars())?;
        let before = bytes_spelling(text[..at].chars().rev(), trigger[..anchor].chars().rev())?;
        Some(at - before..at + after)
    })
}

/// How much of `text` spells `wanted`, apart from the blanks that line editors add and drop at a break.
/// The text may run out first, as when a trigger is half echoed or starts above the rows that were read.
fn bytes_spelling(text: impl Iterator<Item = char>, wanted: impl Iterator<Item = char>) -> Option<usize> {
    let with_ends = text.scan(0, |end, character| {
        *end += character.len_utf8();
        Some((character, *end))
    });
    let mut pairs = with_ends.filter(|(found, _)| *found != ' ').zip(wanted.filter(|wanted| *wanted != ' '));
    pairs.try_fold(0, |_, ((found, end), wanted)| {
        (found == wanted || ANY_ID.contains(wanted) && found.is_ascii_hexdigit()).then_some(end)
    })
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

    const ID: &str = "0123abcd";

    fn trigger(id: &str) -> String {
        format!(" __mcp=1; eval \"$('/bin/tmux' showb -b {})\"", buffer(id))
    }

    fn rows(text: &str) -> Vec<Row> {
        text.lines().map(|line| row_of(line, false)).collect()
    }

    fn shown(mut rows: Vec<Row>) -> String {
        hide(&mut rows, 0, &[trigger(ANY_ID)]);
        let text: String = rows.iter().flat_map(|row| [row.text(), if row.is_wrapped() { "" } else { "\n" }]).collect();
        text.trim_end().into()
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(128))]

        #[test]
        fn readers_see_the_prompt_and_the_label_at_any_width(width in 1..90usize, editor_wraps in any::<bool>()) {
            let lines = [format!("$ {}", trigger(ID)), format!("make{}", start(ID)), format!("ok{}", end(ID)), "$".into()];
            let mut rows = Vec::new();
            for (index, line) in lines.iter().enumerate() {
                for (at, piece) in line.as_bytes().chunks(width).enumerate() {
                    let wraps = (at + 1) * width < line.len() && (index > 0 || editor_wraps || at * width < 2);
                    rows.push(Row::plain(String::from_utf8_lossy(piece).into(), wraps));
                }
            }
            let found = hide(&mut rows.clone(), 10, &[]);
            prop_assert_eq!([&found[0].text, &found[1].text], [&start(ID), &end(ID)]);
            prop_assert_eq!(shown(rows[found[0].row as usize - 9..found[1].row as usize - 9].to_vec()), "ok");
            prop_assert_eq!(shown(rows), "$ make\nok\n$");
        }
    }

    #[test]
    fn output_that_lands_anywhere_in_a_trigger_is_kept() {
        let typed = trigger(ID);
        for (before, after) in (0..=typed.len()).map(|at| typed.split_at(at)) {
            for output in ["JOB", "JOB\n", "\nJOB\nJOB\n"] {
                let screen = format!("$ {before}{output}{after}\nmake{}\n", start(ID));
                assert_eq!(shown(rows(&screen)).matches("JOB").count(), output.matches("JOB").count(), "{screen}");
            }
        }
    }

    #[test]
    fn a_trigger_is_hidden_where_the_rows_hold_only_one_end_of_it() {
        let typed = trigger(ID);
        assert_eq!(shown(rows(&format!("$ {}\n\n", &typed[..20]))), "$");
        assert_eq!(shown(rows(&format!("{}\nmake{}", &typed[20..], start(ID)))), "make");
    }

    #[test]
    fn output_that_only_resembles_a_trigger_is_kept() {
        let output = "a __mcp=0123abcd b\n__mcp=1";
        let screen = format!("{}\n{output}\n{}", start(ID), end(ID));
        assert_eq!(shown(rows(&screen)).trim_start(), output);
    }
}
