//! From the text of `capture-pane -e` to rows.
//!
//! From 3.7 tmux flags the rows that wrap. Before that, a joined capture says where lines end but not how many rows
//! each takes, and a plain one says the reverse.
//! Usually character widths give the rows, and their sum proves it. Otherwise both captures are walked.

use unicode_width::UnicodeWidthChar;

use crate::analysis::secrets;
use crate::text::{CellStyle, Row, RowBuilder};

/// What DEC line drawing shows for the characters from `_` to `~`.
const LINE_DRAWING: &str = " ◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·";

/// Blanks up to the right edge, as a share of the width, that show a wrapped row to have been erased.
const ERASED_SHARE: usize = 3;
/// This many are enough if the next row was erased to its end too.
const ERASED_CELLS: usize = 4;

/// The rows of a joined capture. `row_counts`, if known, gives the number of rows in each line.
/// `padded` is for tmux 3.2, which writes a space for the cell that a wide character skips at a wrap.
pub fn split(joined: &[&str], width: usize, padded: bool, row_counts: Option<&[usize]>) -> Vec<Row> {
    let mut page = Page::new(joined.len(), width, padded);
    for (index, line) in joined.iter().enumerate() {
        page.add_line(line, row_counts.map(|counts| counts[index]));
    }
    page.rows
}

/// The rows of a capture in which each follows its flags and a space. `None` if one does not.
pub fn flagged(lines: &[&str], width: usize) -> Option<Vec<Row>> {
    let mut page = Page::new(lines.len(), width, false);
    for line in lines {
        let (flags, text) = line.split_once(' ')?;
        page.add_line(text, Some(1));
        page.rows.last_mut()?.set_wrapped(flags.contains('W'));
    }
    Some(page.rows)
}

/// Ends the line at each wrapped row that was rewritten and erased to its end, where tmux leaves the wrap in place.
///
/// Erased cells read as spaces, so such a row is known by a long blank up to the edge and text at the very start of
/// the next. A line that holds a secret stays whole, so that the value is not parted from its name.
pub fn end_erased_wraps(rows: &mut [Row], width: usize) {
    let blank_tail = |row: &Row| row.text().len() - row.text().trim_end_matches(' ').len();
    for line in rows.split_inclusive_mut(|row| !row.is_wrapped()).filter(|line| line.len() > 1) {
        let was_erased = |&index: &usize| {
            let (gap, next) = (blank_tail(&line[index]), &line[index + 1]);
            let is_long = gap * ERASED_SHARE >= width || (blank_tail(next) >= ERASED_CELLS && !next.is_wrapped());
            gap >= ERASED_CELLS && is_long && next.text().starts_with(|first: char| !first.is_whitespace())
        };
        let erased = Vec::from_iter((0..line.len() - 1).filter(was_erased));
        if !erased.is_empty() && secrets::find(&String::from_iter(line.iter().map(Row::text))).is_empty() {
            erased.into_iter().for_each(|index| line[index].set_wrapped(false));
        }
    }
}

/// The rows made so far from a capture's lines.
struct Page {
    rows: Vec<Row>,
    pen: Pen,
    width: usize,
    padded: bool,
}

impl Page {
    fn new(lines: usize, width: usize, padded: bool) -> Self {
        Self { rows: Vec::with_capacity(lines), pen: Pen::default(), width: width.max(1), padded }
    }

    /// Adds `row_count` rows, or as many as the line's characters fill.
    fn add_line(&mut self, line: &str, row_count: Option<usize>) {
        let Self { ref mut rows, ref mut pen, width, padded } = *self;
        let last_row = row_count.map_or(usize::MAX, |count| rows.len() + count - 1);
        let (mut built, mut joins) = (RowBuilder::default(), false);
        pen.draw(line, |mut text, style| {
            if !joins && !style.is_concealed() && Row::is_plain(text) {
                while rows.len() < last_row && built.cell_count() + text.len() > width {
                    let (fitting, rest) = text.split_at(width.saturating_sub(built.cell_count()));
                    built.plain_cells(fitting, style);
                    rows.push(std::mem::take(&mut built).finish(true));
                    text = rest;
                }
                return built.plain_cells(text, style);
            }
            for character in text.chars() {
                let mut buffer = [0; 4];
                let content = character.encode_utf8(&mut buffer);
                let cells = match character {
                    '\t' => (8 - built.cell_count() % 8).min(width.saturating_sub(built.cell_count() + 1)).max(1),
                    _ if joins => 0,
                    _ => character.width().unwrap_or(0),
                };
                joins = character == '\u{200D}';
                if cells == 0 {
                    built.extend_cell(content, style);
                    continue;
                }
                if built.cell_count() > 0 && built.cell_count() + cells > width && rows.len() < last_row {
                    if padded && cells == 2 && built.cell_count() == width {
                        built.erase_last_space();
                    }
                    rows.push(std::mem::take(&mut built).finish(true));
                }
                built.cell(content, style);
                (1..cells).for_each(|_| built.cell("", style));
            }
        });
        while row_count.is_some() && rows.len() < last_row {
            rows.push(std::mem::take(&mut built).finish(true));
        }
        rows.push(built.finish(false));
    }
}

/// How many of the plain rows make up each joined line. `None` if they are not the same text.
pub fn count_rows(joined: &[&str], plain: &[&str]) -> Option<Vec<usize>> {
    // Versions differ in how they pad and trim, so only what is not blank is compared.
    let ink = |lines: &[&str]| {
        let mut pen = Pen::default();
        let count = |line: &&str| {
            let mut count = 0;
            pen.draw(line, |text, _| {
                count += text.chars().filter(|character| !matches!(character, ' ' | '\t')).count()
            });
            count
        };
        lines.iter().map(count).collect::<Vec<usize>>()
    };
    let (joined, plain) = (ink(joined), ink(plain));
    let blanks = |ink: &[usize]| ink.iter().take_while(|count| **count == 0).count();
    let (mut counts, mut next) = (Vec::with_capacity(joined.len()), 0);
    for (index, &wanted) in joined.iter().enumerate() {
        let (start, mut found) = (next, 0);
        while next == start || found < wanted {
            found += plain.get(next)?;
            next += 1;
        }
        if found != wanted {
            return None;
        }
        // Blank rows that no blank line accounts for continue this one.
        if wanted > 0 || index == 0 {
            next += blanks(&plain[next..]).saturating_sub(blanks(&joined[index + 1..]));
        }
        counts.push(next - start);
    }
    (next == plain.len()).then_some(counts)
}

/// The attributes in force, which a capture carries from one line to the next.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Pen {
    style: CellStyle,
    line_drawing: bool,
}

impl Pen {
    /// Gives `emit` each stretch of the line's text that has one style.
    fn draw(&mut self, mut line: &str, mut emit: impl FnMut(&str, CellStyle)) {
        while !line.is_empty() {
            let (text, rest) = line.split_at(memchr::memchr3(0x0E, 0x0F, 0x1B, line.as_bytes()).unwrap_or(line.len()));
            if self.line_drawing {
                emit(&String::from_iter(text.chars().map(drawn_as)), self.style);
            } else if !text.is_empty() {
                emit(text, self.style);
            }
            line = match rest.split_at_checked(1) {
                Some(("\x1B", sequence)) => self.escape(sequence),
                Some((shift, rest)) => {
                    self.line_drawing = shift == "\x0E";
                    rest
                }
                None => "",
            };
        }
    }

    /// Takes the sequence that follows an escape character, and gives the rest. tmux writes only two kinds.
    fn escape<'a>(&mut self, text: &'a str) -> &'a str {
        if let Some((codes, rest)) = text.strip_prefix('[').and_then(|sequence| sequence.split_once('m')) {
            self.style.apply_sgr(codes);
            return rest;
        }
        text.strip_prefix(']').and_then(|hyperlink| hyperlink.split_once("\x1B\\")).map_or(text, |(_, rest)| rest)
    }
}

/// What a character shows as in DEC line drawing.
fn drawn_as(character: char) -> char {
    (character as usize)
        .checked_sub('_' as usize)
        .and_then(|index| LINE_DRAWING.chars().nth(index))
        .unwrap_or(character)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn texts(joined: &[&str], width: usize) -> Vec<String> {
        split(joined, width, false, None).iter().map(|row| row.text().to_owned()).collect()
    }

    #[test]
    fn a_wide_character_moves_whole_to_the_next_row() {
        assert_eq!(texts(&["abc日本", "abcd"], 4), ["abc", "日本", "abcd"]);
    }

    #[test]
    fn concealment_carries_over_line_ends_and_colour_arguments_are_not_attributes() {
        let lines = ["\x1b[38;5;8ma\x1b[48;2;8;8;8mb\x1b[8mc", "d\x1b[0me", "\x1b]8;;http://x\x1b\\\x0elqk\x0f"];
        assert_eq!(texts(&lines, 80), ["ab", "e", "┌─┐"]);
    }

    #[test]
    fn text_in_its_background_colour_is_dropped_but_not_a_coloured_blank() {
        assert_eq!(texts(&["a\x1b[31m\x1b[41mbc \x1b[39md"], 80), ["a d"]);
    }

    #[test]
    fn flags_give_the_wraps_even_where_a_row_is_not_full() {
        let rows = flagged(&["PW ab ", "- cd", "- "], 4).unwrap();
        let found = Vec::from_iter(rows.iter().map(|row| (row.text(), row.is_wrapped())));
        assert_eq!(found, [("ab ", true), ("cd", false), ("", false)]);
    }

    #[test]
    fn an_erased_wrap_ends_its_line_unless_that_would_part_a_secret_from_its_name() {
        let still_wraps = |first: &str, second: &str| {
            let mut rows = split(&[&format!("{first:40}{second}")], 40, false, None);
            end_erased_wraps(&mut rows, 40);
            rows[0].is_wrapped()
        };
        assert!(!still_wraps("Fetched", "ready"));
        assert!(still_wraps("label", "  value") && still_wraps(&"x".repeat(38), "value"));
        assert!(still_wraps("password:", "Zq7mK2pXv9Lr4TnB"));
    }

    #[test]
    fn an_empty_continuation_row_belongs_to_the_line_above() {
        assert_eq!(count_rows(&["abcd", "", "e fg"], &["abcd", "", "", "e", "fg"]), Some(vec![2, 1, 2]));
        assert_eq!(count_rows(&["abc"], &["ab", "cd"]), None);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(512))]

        #[test]
        fn known_row_counts_are_kept_whatever_the_text(
            lines in prop::collection::vec(("[ab \t日\u{200D}\x1b\\[\\];m08\x0e\\\\]{0,30}", 1..4usize), 0..6),
            width in 0..12usize,
        ) {
            let (joined, counts): (Vec<&str>, Vec<usize>) = lines.iter().map(|(line, n)| (line.as_str(), *n)).unzip();
            prop_assert_eq!(split(&joined, width, false, Some(&counts)).len(), counts.iter().sum::<usize>());
        }

        #[test]
        fn rows_that_widths_give_are_also_what_a_walk_finds(
            lines in prop::collection::vec("[ab日]{0,30}", 1..6),
            width in 2..12usize,
        ) {
            let joined: Vec<&str> = lines.iter().map(String::as_str).collect();
            let rows = split(&joined, width, false, None);
            let counts = count_rows(&joined, &rows.iter().map(Row::text).collect::<Vec<_>>()).unwrap();
            let walked = split(&joined, width, false, Some(&counts));
            prop_assert!(walked.iter().map(Row::text).eq(rows.iter().map(Row::text)));
        }
    }
}
