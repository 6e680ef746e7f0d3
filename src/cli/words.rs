//! Text that is safe to draw and fits its place. Widths are in cells.

use std::time::Duration;

use unicode_width::UnicodeWidthChar;

use crate::text::is_tag;

/// Drops whatever could drive a terminal, reorder a line, or make terminals disagree about its width.
pub fn drawable(text: &str) -> String {
    let is_unseen = |character: char| {
        matches!(character,
            '\u{AD}' | '\u{61C}' | '\u{200B}'..='\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2060}'..='\u{206F}'
            | '\u{FE00}'..='\u{FE0F}' | '\u{FEFF}' | '\u{FFF9}'..='\u{FFFB}' | '\u{1F3FB}'..='\u{1F3FF}')
    };
    let spaced = text.chars().map(|character| if character.is_ascii_whitespace() { ' ' } else { character });
    spaced.filter(|&character| !character.is_control() && !is_tag(character) && !is_unseen(character)).collect()
}

/// As `drawable`, with one space between words.
pub fn phrase(text: &str) -> String {
    Vec::from_iter(drawable(text).split_whitespace()).join(" ")
}

fn cells(character: char) -> usize {
    character.width().unwrap_or(0)
}

pub fn width(text: &str) -> usize {
    text.chars().map(cells).sum()
}

/// The longest start of `text` that fits.
pub fn head(text: &str, room: usize) -> &str {
    let mut used = 0;
    let overflows = |character| {
        used += cells(character);
        used > room
    };
    &text[..text.find(overflows).unwrap_or(text.len())]
}

/// Keeps the start.
pub fn cut(text: &str, room: usize) -> String {
    match room {
        _ if width(text) <= room => text.into(),
        0 => String::new(),
        _ => format!("{}…", head(text, room - 1).trim_end()),
    }
}

/// Keeps the end.
pub fn cut_start(text: &str, room: usize) -> String {
    cut(&String::from_iter(text.chars().rev()), room).chars().rev().collect()
}

/// Breaks a text into rows, between words where it can.
pub fn wrap(text: &str, room: usize) -> Vec<&str> {
    let (mut rows, mut rest) = (Vec::new(), text);
    loop {
        let fitting = head(rest, room);
        if fitting.len() == rest.len() || fitting.is_empty() {
            rows.push(fitting);
            return rows;
        }
        let space = fitting.rfind(' ').filter(|space| *space > fitting.len() / 2);
        let end = if rest[fitting.len()..].starts_with(' ') { fitting.len() } else { space.unwrap_or(fitting.len()) };
        rows.push(&rest[..end]);
        rest = rest[end..].trim_start();
    }
}

/// In its largest unit, such as `42s` or `3h`.
pub fn duration(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..6000 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

/// With `~` for the home directory.
pub fn path(path: &str) -> String {
    let home = crate::system::env("HOME").filter(|home| home != "/");
    let inside = home.and_then(|home| path.strip_prefix(home.trim_end_matches('/')));
    drawable(
        &inside.filter(|rest| rest.is_empty() || rest.starts_with('/')).map_or(path.into(), |rest| format!("~{rest}")),
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn escapes_and_direction_marks_are_dropped_and_letters_of_any_script_stay() {
        let hostile = "\x1b]0;x\x07a\u{9b}2J\u{202E}b\u{2067}\tשלום 日本 e\u{301}\n";
        assert_eq!(drawable(hostile), "]0;xa2Jb שלום 日本 e\u{301} ");
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn what_is_cut_or_wrapped_fits_and_wrapping_loses_nothing(text in "[a 日é\u{301}🙂]{0,40}", room in 2..20usize) {
            prop_assert!(width(&cut(&text, room)) <= room && width(&cut_start(&text, room)) <= room);
            let rows = wrap(&text, room);
            prop_assert!(rows.iter().all(|row| width(row) <= room));
            prop_assert_eq!(rows.concat().replace(' ', ""), text.replace(' ', ""));
        }
    }
}
