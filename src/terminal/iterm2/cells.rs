//! From iTerm2's rows of cells to ours.

use std::iter::repeat_n;

use prost::Message;
use prost::bytes::Bytes;

use super::wire::pb;
use crate::text::{CellStyle, Color, Row, RowBuilder};

const SOFT_ENDING: i32 = 2;
/// No screen is this wide. It bounds the work that a malformed run length can cause.
const MAX_CELLS: usize = 10_000;

/// `None` if a row is malformed.
pub fn render_all(encoded: &[Bytes]) -> Option<Vec<Row>> {
    let (mut rows, mut row) = (Vec::with_capacity(encoded.len()), pb::RowContents::default());
    for bytes in encoded {
        row.clear();
        row.merge(&bytes[..]).ok()?;
        rows.push(render(&mut row));
    }
    Some(rows)
}

fn render(row: &mut pb::RowContents) -> Row {
    let wrapped = row.ending == Some(SOFT_ENDING);
    let styled = row.styles.iter().any(|run| style_of(run) != CellStyle::default());
    if !styled && row.sizes.iter().all(|size| size.utf16_units() == 1) && Row::is_plain(row.text()) {
        return Row::plain(row.text.take().unwrap_or_default(), wrapped);
    }
    let sizes =
        row.sizes.iter().flat_map(|size| repeat_n(size.utf16_units(), size.repeats.unwrap_or(1).max(0) as usize));
    let mut styles = row.styles.iter().flat_map(|run| repeat_n(style_of(run), run.repeats.unwrap_or(1) as usize));
    let (mut built, mut rest) = (RowBuilder::default(), row.text());
    for units in sizes.take(MAX_CELLS) {
        let (cell, after) = split_utf16(rest, units);
        built.cell(cell, styles.next().unwrap_or_default());
        rest = after;
    }
    // Text that the sizes do not account for is kept, a character to a cell.
    for cell in rest.split_inclusive(|_| true) {
        built.cell(cell, styles.next().unwrap_or_default());
    }
    built.finish(wrapped)
}

fn style_of(run: &pb::StyleRun) -> CellStyle {
    use pb::style_run::{Background, Foreground};
    let special = |number: i32| if number == 0 { Color::Default } else { Color::Special(number as u8) };
    let true_color = |rgb: pb::Rgb| Color::Rgb([rgb.red(), rgb.green(), rgb.blue()].map(|part| part as u8));
    let foreground = run.foreground.map_or(Color::Default, |color| match color {
        Foreground::FromProfile(number) => special(number),
        Foreground::Palette(index) => Color::Indexed(index as u8),
        Foreground::TrueColor(rgb) => true_color(rgb),
    });
    let background = run.background.map_or(Color::Default, |color| match color {
        Background::Special(number) => special(number),
        Background::Indexed(index) => Color::Indexed(index as u8),
        Background::Rgb(rgb) => true_color(rgb),
    });
    CellStyle { dim: run.faint(), invisible: run.invisible(), foreground, background, reversed: run.inverse() }
}

fn split_utf16(text: &str, mut units: i32) -> (&str, &str) {
    let mut characters = text.chars();
    while units > 0
        && let Some(character) = characters.next()
    {
        units -= character.len_utf16() as i32;
    }
    text.split_at(text.len() - characters.as_str().len())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn contents(text: &str, sizes: &[(i32, i32)], styles: &[(bool, u32)]) -> pb::RowContents {
        let size = |&(units, repeats)| pb::CellSize { utf16_units: Some(units), repeats: Some(repeats) };
        let style =
            |&(hidden, repeats)| pb::StyleRun { invisible: Some(hidden), repeats: Some(repeats), ..Default::default() };
        let (sizes, styles) = (sizes.iter().map(size).collect(), styles.iter().map(style).collect());
        pb::RowContents { text: Some(text.into()), sizes, ending: None, styles }
    }

    #[test]
    fn styles_count_cells_while_sizes_count_utf16_units() {
        let row = render(&mut contents("😀\0xy", &[(2, 1), (0, 1), (1, 3)], &[(false, 3), (true, 1), (false, 1)]));
        assert_eq!(row.text(), "😀 y");
    }

    #[test]
    fn a_row_keeps_its_reverse_video_and_its_background() {
        let reversed = pb::StyleRun { inverse: Some(true), repeats: Some(3), ..Default::default() };
        let background = Some(pb::style_run::Background::Indexed(4));
        let coloured = pb::StyleRun { background, repeats: Some(3), ..Default::default() };
        let plain = CellStyle::default();
        let on_blue = CellStyle { background: style_of(&coloured).background, ..plain };
        for (run, style) in [(reversed, CellStyle { reversed: true, ..plain }), (coloured, on_blue)] {
            let mut expected = RowBuilder::default();
            ["N", "o", " "].iter().for_each(|cell| expected.cell(cell, CellStyle::default()));
            ["Y", "e", "s"].iter().for_each(|cell| expected.cell(cell, style));
            let mut row = contents("No Yes", &[(1, 6)], &[(false, 3)]);
            row.styles.push(run);
            assert_eq!(render(&mut row), expected.finish(false));
        }
    }

    #[test]
    fn text_in_its_background_colour_is_dropped_but_not_the_reversed_default() {
        use pb::style_run::{Background, Foreground};
        let shown = |foreground, background| {
            let mut row = contents("x", &[(1, 1)], &[(false, 1)]);
            (row.styles[0].foreground, row.styles[0].background) = (Some(foreground), Some(background));
            render(&mut row).text().to_owned()
        };
        assert_eq!(shown(Foreground::Palette(3), Background::Indexed(3)), "");
        assert_eq!(shown(Foreground::TrueColor(pb::Rgb::default()), Background::Indexed(16)), "");
        assert_eq!(shown(Foreground::FromProfile(3), Background::Special(3)), "x");
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(512))]

        #[test]
        fn no_visible_text_is_lost_whatever_the_sizes_say(
            text in "[a-z😀é日]{0,12}",
            sizes in prop::collection::vec((-2..5i32, prop_oneof![-1..4i32, Just(i32::MAX)]), 0..6),
        ) {
            let row = render(&mut contents(&text, &sizes, &[(false, u32::MAX)]));
            prop_assert_eq!(row.text(), text);
        }
    }
}
