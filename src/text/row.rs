//! One row of cells, rendered as the person sees it.

use std::ops::Range;

use super::CellStyle;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Row {
    pub(super) text: String,
    /// The next row continues this one's line.
    pub(super) wrapped: bool,
    /// Where each cell starts in `text`. Empty when every cell is one byte.
    pub(super) cells: Vec<u32>,
    /// The parts of `text` that are not in the default style, in order.
    pub(super) runs: Vec<StyledRun>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct StyledRun {
    pub bytes: Range<usize>,
    pub style: CellStyle,
}

impl Row {
    /// Whether each byte of `text` is one visible cell, so that `Row::plain` may take it.
    pub fn is_plain(text: &str) -> bool {
        text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
    }

    pub fn plain(text: String, wrapped: bool) -> Self {
        Self { text, wrapped, ..Self::default() }
    }

    pub fn is_wrapped(&self) -> bool {
        self.wrapped
    }

    pub fn set_wrapped(&mut self, wrapped: bool) {
        self.wrapped = wrapped;
    }

    pub fn text(&self) -> &str {
        &self.text
    }
}

#[derive(Default)]
pub struct RowBuilder(Row);

impl RowBuilder {
    /// Adds a cell. `content` is empty for the right half of a wide character.
    pub fn cell(&mut self, content: &str, style: CellStyle) {
        self.list_cells();
        self.0.cells.push(self.0.text.len() as u32);
        self.extend_cell(content, style);
    }

    /// Adds a cell for each byte of `text`, which must pass `Row::is_plain` and not be concealed.
    pub fn plain_cells(&mut self, text: &str, style: CellStyle) {
        let start = self.0.text.len();
        self.0.text.push_str(text);
        if !self.0.cells.is_empty() {
            self.0.cells.extend(start as u32..self.0.text.len() as u32);
        }
        self.style_from(start, style);
    }

    /// Fills in `cells`, which stays empty while each cell is one byte.
    fn list_cells(&mut self) {
        if self.0.cells.is_empty() {
            self.0.cells.extend(0..self.0.text.len() as u32);
        }
    }

    /// Adds to the last cell, as a combining character does.
    pub fn extend_cell(&mut self, content: &str, style: CellStyle) {
        if style.conceals(content.as_bytes()) {
            return;
        }
        self.list_cells();
        let Row { text, cells, .. } = &mut self.0;
        // A row with no cells is read as one byte to a cell.
        if cells.is_empty() {
            cells.push(0);
        }
        let start = text.len();
        text.extend(content.chars().filter_map(visible));
        self.style_from(start, style);
    }

    /// Notes the style of the text from byte `start` on.
    fn style_from(&mut self, start: usize, style: CellStyle) {
        let Row { text, runs, .. } = &mut self.0;
        match runs.last_mut() {
            _ if style == CellStyle::default() => {}
            Some(run) if run.bytes.end == start && run.style == style => run.bytes.end = text.len(),
            _ => runs.push(StyledRun { bytes: start..text.len(), style }),
        }
    }

    /// Empties the last cell if it holds a space.
    pub fn erase_last_space(&mut self) {
        if self.0.text.ends_with(' ') {
            self.list_cells();
            self.0.text.pop();
        }
    }

    pub fn cell_count(&self) -> usize {
        if self.0.cells.is_empty() { self.0.text.len() } else { self.0.cells.len() }
    }

    pub fn finish(self, wrapped: bool) -> Row {
        Row { wrapped, ..self.0 }
    }
}

fn visible(character: char) -> Option<char> {
    match character {
        '\0' => Some(' '),
        '\t' => Some('\t'),
        _ if is_tag(character) || character.is_control() => None,
        _ => Some(character),
    }
}

/// Whether a character is a Unicode tag. Tags can spell out a message that a model reads and a person cannot see.
pub fn is_tag(character: char) -> bool {
    ('\u{E0000}'..='\u{E007F}').contains(&character)
}
