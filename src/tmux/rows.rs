//! From the text of `capture-pane -e` to rows.
//!
//! A joined capture says where lines end but not how many rows each takes; a plain one says the reverse.
//! Usually character widths give the rows, and their sum proves it. Otherwise both captures are walked.

use unicode_width::UnicodeWidthChar;

use crate::text::{CellStyle, Row, RowBuilder};

/// What DEC line drawing shows for the characters from `_` to `~`.
const LINE_DRAWING: &str = " ◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·";

/// The rows of a joined capture. `row_counts`, if known, gives the number of rows in each line.
/// `padded` is for tmux 3.2, which writes a space for the cell that a wide character skips at a wrap.
pub fn split(joined: &[&str], width: usize, padded: bool, row_counts: Option<&[usize]>) -> Vec<Row> {
    let (mut rows, mut pen, width) = (Vec::with_capacity(joined.len()), Pen::default(), width.max(1));
    for (index, line) in joined.iter().enumerate() {
        let count = row_counts.map(|counts| counts[index]);
        let last_row = count.map_or(usize::MAX, |count| rows.len() + count - 1);
        if pen == Pen::default() && count.is_none() && Row::is_plain(line) {
            let mut rest = *line;
            while let Some((row, after)) = rest.split_at_checked(width).filter(|(_, after)| !after.is_empty()) {
                rows.push(Row::plain(row.into(), true));
                rest = after;
            }
            rows.push(Row::plain(rest.into(), false));
            continue;
        }
        let (mut built, mut joins) = (RowBuilder::default(), false);
        pen.draw(line, |character, style| {
            let mut buffer = [0; 4];
            let content = character.encode_utf8(&mut buffer);
            let cells = match character {
                '\t' => (8 - built.cell_count() % 8).min(width.saturating_sub(built.cell_count() + 1)).max(1),
                _ if joins => 0,
                _ => character.width().unwrap_or(0),
            };
            joins = character == '\u{200D}';
            if cells == 0 {
                return built.extend_cell(content, style);
            }
            if built.cell_count() > 0 && built.cell_count() + cells > width && rows.len() < last_row {
                if padded && cells == 2 && built.cell_count() == width {
                    built.erase_last_space();
                }
                rows.push(std::mem::take(&mut built).finish(true));
            }
            built.cell(content, style);
            (1..cells).for_each(|_| built.cell("", style));
        });
        while count.is_some() && rows.len() < last_row {
            rows.push(std::mem::take(&mut built).finish(true));
        }
        rows.push(built.finish(false));
    }
    rows
}

/// How many of the plain rows make up each joined line. `None` if they are not the same text.
pub fn count_rows(joined: &[&str], plain: &[&str]) -> Option<Vec<usize>> {
    // Versions differ in how they pad and trim, so only what is not blank is compared.
    let ink = |lines: &[&str]| {
        let mut pen = Pen::default();
        let count = |line: &&str| {
            let mut count = 0;
            pen.draw(line, |character, _| count += usize::from(!matches!(character, ' ' | '\t')));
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
    fn draw(&mut self, line: &str, mut emit: impl FnMut(char, CellStyle)) {
        let mut characters = line.chars();
        while let Some(character) = characters.next() {
            match character {
                '\x0E' | '\x0F' => self.line_drawing = character == '\x0E',
                '\x1B' => characters = self.escape(characters.as_str()).chars(),
                '_'..='~' if self.line_drawing => {
                    emit(LINE_DRAWING.chars().nth(character as usize - '_' as usize).unwrap_or(character), self.style);
                }
                _ => emit(character, self.style),
            }
        }
    }

    /// Takes the sequence that follows an escape character, and gives the rest. tmux writes only two kinds.
    fn escape<'a>(&mut self, text: &'a str) -> &'a str {
        if let Some((codes, rest)) = text.strip_prefix('[').and_then(|sequence| sequence.split_once('m')) {
            let mut codes = codes.split(';');
            while let Some(code) = codes.next() {
                match code {
                    "" | "0" => self.style = CellStyle::default(),
                    "2" | "22" => self.style.dim = code == "2",
                    "8" | "28" => self.style.concealed = code == "8",
                    "7" | "27" => self.style.reversed = code == "7",
                    "38" | "58" => _ = extended_colour(&mut codes),
                    "48" => self.style.background = extended_colour(&mut codes),
                    "49" => self.style.background = 0,
                    _ => {
                        if let Ok(colour @ (40..=47 | 100..=107)) = code.parse() {
                            self.style.background = colour;
                        }
                    }
                }
            }
            return rest;
        }
        text.strip_prefix(']').and_then(|hyperlink| hyperlink.split_once("\x1B\\")).map_or(text, |(_, rest)| rest)
    }
}

/// Takes the arguments of a 256-colour or RGB code, and gives a number that no other colour has.
fn extended_colour<'a>(codes: &mut impl Iterator<Item = &'a str>) -> u32 {
    let arguments = if codes.next() == Some("2") { 3 } else { 1 };
    codes.take(arguments).fold(1, |colour, part| colour << 8 | u32::from(part.parse::<u8>().unwrap_or(0)))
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
    fn an_empty_continuation_row_belongs_to_the_line_above() {
        assert_eq!(count_rows(&["abcd", "", "e fg"], &["abcd", "", "", "e", "fg"]), Some(vec![2, 1, 2]));
        assert_eq!(count_rows(&["abc"], &["ab", "cd"]), None);
    }

    proptest! {
        #![proptest_config(crate::seeded(512))]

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
