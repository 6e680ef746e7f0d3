//! Taking escape sequences and concealed text out of a stream, since either can disguise a secret. No I/O.

const ESCAPE: u8 = 0x1b;
const BELL: u8 = 0x07;
const SHIFT_OUT: u8 = 0x0e;
const SHIFT_IN: u8 = 0x0f;
const MOST_PARAMETER_BYTES: usize = 256;

#[derive(Clone, Copy, Default)]
enum State {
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
    state: State,
    parameters: Vec<u8>,
    concealed: bool,
}

impl EscapeFilter {
    pub fn visible(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut visible = Vec::with_capacity(bytes.len());
        for &byte in bytes {
            self.state = match (self.state, byte) {
                (_, ESCAPE) => State::Escape,
                (State::ControlString, BELL) => State::Text,
                (state, BELL | SHIFT_OUT | SHIFT_IN) => state,
                (State::ControlString, _) if byte != b'\n' => State::ControlString,
                (State::Escape, b'[') => {
                    self.parameters.clear();
                    State::ControlSequence
                }
                (State::Escape, b']' | b'P' | b'X' | b'^' | b'_') => State::ControlString,
                (State::Escape | State::Intermediate, b' '..=b'/') => State::Intermediate,
                (State::Escape, b'c') => {
                    self.concealed = false;
                    State::Text
                }
                (State::Escape | State::Intermediate, b'0'..=b'~') => State::Text,
                (State::ControlSequence, b' '..=b'?') => {
                    self.parameters.extend((self.parameters.len() < MOST_PARAMETER_BYTES).then_some(byte));
                    State::ControlSequence
                }
                (State::ControlSequence, b'm') => {
                    self.apply_style();
                    State::Text
                }
                (State::ControlSequence, b'@'..=b'~') => State::Text,
                _ => {
                    if !self.concealed || byte == b'\n' {
                        visible.push(byte);
                    }
                    State::Text
                }
            };
        }
        visible
    }

    fn apply_style(&mut self) {
        // With a private prefix, the sequence is about the keyboard.
        if matches!(self.parameters.first(), Some(b'<'..=b'?')) {
            return;
        }
        let parameters = String::from_utf8_lossy(&self.parameters);
        let mut codes = parameters.split(';').map(|code| code.trim_start_matches('0'));
        while let Some(code) = codes.next() {
            match code {
                "" | "28" => self.concealed = false,
                "8" => self.concealed = true,
                // A colour's arguments are not attributes.
                "38" | "48" | "58" => {
                    let last_argument = if codes.next() == Some("2") { 2 } else { 0 };
                    codes.nth(last_argument);
                }
                _ => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_visible_text_passes_however_the_bytes_arrive() {
        let text = "\x1b[38;5;8ma\x1b[1;08mb\nc\x1b[38;2;0;0;0md\x1b(B\x1b[m\x0fé\x1b]8;;url\x1b\\f\x1b]0;open\ng";
        for size in 1..text.len() {
            let mut filter = EscapeFilter::default();
            let visible = Vec::from_iter(text.as_bytes().chunks(size).flat_map(|bytes| filter.visible(bytes)));
            assert_eq!(visible, "a\néf\ng".as_bytes());
        }
    }
}
