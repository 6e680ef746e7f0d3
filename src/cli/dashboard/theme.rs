//! How each state looks. Only the terminal's own palette is used, on its own background, so that any theme suits it.

use ratatui::style::{Color, Modifier, Style};

use crate::operations::Attention;

pub const PLAIN: Style = Style::new();
pub const FAINT: Style = Style::new().add_modifier(Modifier::DIM);
pub const STRONG: Style = Style::new().add_modifier(Modifier::BOLD);
pub const TROUBLE: Style = Style::new().fg(Color::Red);
pub const COLORLESS: Style = Style::new().fg(Color::Reset).bg(Color::Reset);

pub fn has_color() -> bool {
    crate::system::env("NO_COLOR").is_none()
}

pub struct Look {
    pub symbol: &'static str,
    pub word: &'static str,
    pub style: Style,
}

pub fn look(attention: Attention) -> Look {
    // Yellow text is unreadable on a light background, and black on yellow is readable on any.
    let asking = if has_color() { PLAIN.fg(Color::Black).bg(Color::Yellow) } else { PLAIN.reversed() };
    let (symbol, word, style) = match attention {
        Attention::NeedsYou => ("?", "needs you", asking),
        Attention::Failed => ("✗", "failed", STRONG.fg(Color::Red)),
        Attention::Finished => ("✓", "finished", STRONG.fg(Color::Green)),
        Attention::Working => ("●", "working", PLAIN.fg(Color::Cyan)),
        Attention::SeenFailure => ("✗", "failed", FAINT),
        Attention::Ready => ("◉", "ready", PLAIN.fg(Color::Green)),
        Attention::Unknown => ("·", "unknown", FAINT),
        Attention::Idle => ("○", "idle", FAINT),
    };
    Look { symbol, word, style }
}
