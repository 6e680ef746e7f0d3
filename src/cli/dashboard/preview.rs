//! The end of a pane's screen, made to fit a smaller one.

use crate::cli::words::{drawable, head, width, wrap};

/// The last `height` rows of `screen` at `room` cells to a row, with one blank row for each run of them.
pub fn rows(screen: &str, room: usize, height: usize) -> Vec<String> {
    let mut rows: Vec<String> = Vec::new();
    for line in screen.lines().rev() {
        let line = narrowed(drawable(line).trim_end(), room);
        if rows.len() >= height {
            break;
        } else if !line.is_empty() || rows.last().is_some_and(|below| !below.is_empty()) {
            let fitting = head(&line, room);
            // What is left over of a rule or a box's edge is not worth a row.
            let says_more = line[fitting.len()..].contains(char::is_alphanumeric);
            rows.extend(wrap(if says_more { &line } else { fitting }, room).into_iter().rev().map(str::to_owned));
        }
    }
    rows.truncate(height);
    rows.pop_if(|top| top.is_empty());
    rows.reverse();
    rows
}

/// Shortens the longest runs of a space or a rule's stroke, by which programs push things to the right edge.
fn narrowed(line: &str, room: usize) -> String {
    let mut excess = width(line).saturating_sub(room);
    let characters = Vec::from_iter(line.chars());
    let mut runs = Vec::from_iter(characters.chunk_by(|one, next| one == next).map(|run| (run[0], run.len())));
    let is_filler = |character| matches!(character, ' ' | '\u{2500}'..='\u{259F}');
    let mut fillers = Vec::from_iter(runs.iter_mut().filter(|(character, _)| is_filler(*character)));
    fillers.sort_by_key(|(_, length)| std::cmp::Reverse(*length));
    for (_, length) in fillers {
        let taken = excess.min(length.saturating_sub(2));
        (*length, excess) = (*length - taken, excess - taken);
    }
    runs.into_iter().flat_map(|(character, length)| std::iter::repeat_n(character, length)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_box_shrinks_and_words_wrap() {
        let screen = "gone\n╭──────────────╮\n│ ok?          │\n\n\n\nsome words too many";
        assert_eq!(rows(screen, 10, 5), ["╭────────╮", "│ ok?    │", "", "some words", "too many"]);
    }
}
