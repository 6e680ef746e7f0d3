//! Telling a highlight, such as a menu's selected item, from a backdrop, such as an editor's theme or a dialog.
//!
//! Only ink (characters that are not blank) is counted, since terminals do not report the colour of erased cells.

use std::collections::HashMap;

use super::{CellStyle, Color};

/// A backdrop fills at least this many rows. One or two may be the selected item of a short menu.
const BACKDROP_ROWS: usize = 3;

/// How much ink one row of the screen has.
pub struct InkedRow {
    pub total: usize,
    /// The ink of each part that is not in the default style.
    pub styled: Vec<(CellStyle, usize)>,
}

/// What lies behind a cell's character: its background, and whether that is reversed.
type Paint = (Color, bool);

fn paint(style: CellStyle) -> Paint {
    (style.background, style.reversed)
}

#[derive(Default)]
struct Coverage {
    ink: usize,
    /// The rows that have most of their ink on this paint.
    rows: usize,
}

/// A test of whether a style stands out on this screen. A paint that is behind most of the text, or most of the rows
/// that have any, does not.
pub fn judge(screen: &[InkedRow]) -> impl Fn(CellStyle) -> bool + use<> {
    let mut paints: HashMap<Paint, Coverage> = HashMap::new();
    for row in screen {
        let mut in_row: HashMap<Paint, usize> = HashMap::new();
        row.styled.iter().for_each(|(style, ink)| *in_row.entry(paint(*style)).or_default() += ink);
        for (paint, ink) in in_row {
            let coverage = paints.entry(paint).or_default();
            coverage.ink += ink;
            coverage.rows += usize::from(2 * ink > row.total);
        }
    }
    let all_ink: usize = screen.iter().map(|row| row.total).sum();
    let inked_rows = screen.iter().filter(|row| row.total > 0).count();
    paints.retain(|_, Coverage { ink, rows }| *rows >= BACKDROP_ROWS && (2 * *ink > all_ink || 2 * *rows > inked_rows));
    move |style| paint(style) != Paint::default() && !paints.contains_key(&paint(style))
}
