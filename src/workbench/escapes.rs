//! Taking escape sequences and concealed text out of a stream, since either can disguise a secret. No I/O.

use crate::text::CellStyle;

const ESCAPE: u8 = 0x1b;
const BELL: u8 = 0x07;
const SHIFT_OUT: u8 = 0x0e;
const SHIFT_IN: u8 = 0x0f;
const MOST_PARAMETER_BYTES: usize = 256;

#[derive(Clone, Copy, Default)]
enum ParserState {
    #[default]
    Text,
    Escape,
    Intermediate,
    ControlSequence,
    /// A title, a link's target or the like.
    ControlString,
}

/// Unlike a terminal's parser, it passes invalid UTF-8 on, and ends any sequence at a newline, so that a stray escape
/// cannot swallow the rest of the output.
#[derive(Default)]
pub struct EscapeFilter {
    state: ParserState,
    parameters: Vec<u8>,
    style: CellStyle,
}

impl EscapeFilter {
    pub fn visible(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut visible = Vec::with_capacity(bytes.len());
        for &byte in bytes {
            self.state = match (self.state, byte) {
                (_, ESCAPE) => ParserState::Escape,
                (ParserState::ControlString, BELL) => ParserState::Text,
                (state, BELL | SHIFT_OUT | SHIFT_IN) => state,
                (ParserState::ControlString, _) if byte != b'\n' => ParserState::ControlString,
                (ParserState::Escape, b'[') => {
                    self.parameters.clear();
                    ParserState::ControlSequence
                }
                (ParserState::Escape, b']' | b'P' | b'X' | b'^' | b'_') => ParserState::ControlString,
                (ParserState::Escape | ParserState::Intermediate, b' '..=b'/') => ParserState::Intermediate,
                (ParserState::Escape, b'c') => {
                    self.style = CellStyle::default();
                    ParserState::Text
                }
                (ParserState::Escape | ParserState::Intermediate, b'0'..=b'~') => ParserState::Text,
                (ParserState::ControlSequence, b' '..=b'?') => {
                    self.parameters.extend((self.parameters.len() < MOST_PARAMETER_BYTES).then_some(byte));
                    ParserState::ControlSequence
                }
                (ParserState::ControlSequence, b'm') => {
                    self.apply_style();
                    ParserState::Text
                }
                (ParserState::ControlSequence, b'@'..=b'~') => ParserState::Text,
                _ => {
                    if !self.style.conceals(&[byte]) || byte == b'\n' {
                        visible.push(byte);
                    }
                    ParserState::Text
                }
            };
        }
        visible
    }

    fn apply_style(&mut self) {
        // With a private prefix, the sequence is about the keyboard.
        if !matches!(self.parameters.first(), Some(b'<'..=b'?')) {
            self.style.apply_sgr(&String::from_utf8_lossy(&self.parameters));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_visible_text_passes_however_the_bytes_arrive() {
        let text = "\x1b[38;5;8ma\x1b[1;08mb\nc\x1b[38;2;0;0;0md\x1b(B\x1b[m\x0f\x1b[31;48:5:1mx\x1b[49mé\x1b]8;;url\x1b\\f\x1b]0;open\ng";
        for size in 1..text.len() {
            let mut filter = EscapeFilter::default();
            let visible = Vec::from_iter(text.as_bytes().chunks(size).flat_map(|bytes| filter.visible(bytes)));
            assert_eq!(visible, "a\néf\ng".as_bytes());
        }
    }
}
