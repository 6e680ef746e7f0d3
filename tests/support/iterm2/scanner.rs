//! Splits a program's output into plain runs and escape sequences, across any chunk boundary.

/// Stands for a written space in the grid. The emulator stores a space for an empty cell, and iTerm2 tells them apart.
pub const WRITTEN_SPACE: char = '\u{f8f0}';

pub enum Token {
    Plain(Vec<u8>),
    /// A whole sequence, from its ESC on.
    Escape(Vec<u8>),
}

#[derive(Default)]
pub struct Scanner {
    sequence: Vec<u8>,
}

impl Scanner {
    pub fn scan(&mut self, bytes: &[u8]) -> Vec<Token> {
        let (mut tokens, mut plain) = (Vec::new(), Vec::new());
        for &byte in bytes {
            if byte == 0x1b || !self.sequence.is_empty() {
                self.sequence.push(byte);
                if is_complete(&self.sequence) {
                    tokens.push(Token::Plain(std::mem::take(&mut plain)));
                    tokens.push(Token::Escape(std::mem::take(&mut self.sequence)));
                }
            } else if byte == b' ' {
                plain.extend_from_slice(WRITTEN_SPACE.encode_utf8(&mut [0; 4]).as_bytes());
            } else {
                plain.push(byte);
            }
        }
        tokens.push(Token::Plain(plain));
        tokens
    }
}

fn is_complete(sequence: &[u8]) -> bool {
    match sequence {
        [_, b']' | b'P' | b'_', rest @ ..] => rest.ends_with(b"\x07") || rest.ends_with(b"\x1b\\"),
        [_, b'[', rest @ ..] => matches!(rest.last(), Some(0x40..=0x7e)),
        [_, .., last] => *last >= 0x30,
        _ => false,
    }
}
