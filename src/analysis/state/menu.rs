//! Tells a menu that is open from one that was answered or is only quoted, where no input box can settle that.

use super::rules::Pattern;
use super::screen::Screen;

/// How many lines of text from the bottom a menu may reach.
const MENU_HEIGHT: usize = 24;
/// How many lines of hints and status may lie below its last option.
const HINTS_HEIGHT: usize = 6;

static OPTION: Pattern = Pattern::new(r"^(?:(?:❯|›|>|●|○|▶|➜|→) ?)?\d{1,2}[.)] +\S|^(?:❯|●|○|◯|◉|◻|◼) \S");
static QUESTION: Pattern = Pattern::new(r"\S\?(?:$| +[(\[]| ›)|^\? \S|^◆  |Permission required");
static KEY_HINT: Pattern = Pattern::new(r"(?i)\b(?:enter|esc) to \w");
/// A prompt or a spinner, which shows that what is above it is over.
static MOVED_ON: Pattern = Pattern::new(r"(?i)^(?:>|❯|›|»)(?:$| )|\besc to interrupt\)");

pub fn is_option(line: &str) -> bool {
    OPTION.is_match(line)
}

pub fn is_question(line: &str) -> bool {
    QUESTION.is_match(line)
}

/// The lowest line that matches `pattern`, if it is part of an open menu.
pub fn open_line(screen: &Screen, pattern: &Pattern) -> Option<usize> {
    let texts = screen.tail(0..screen.len(), MENU_HEIGHT).filter(|&index| !screen.bare(index).is_empty());
    let (indices, lines): (Vec<usize>, Vec<&str>) = texts.map(|index| (index, screen.bare(index))).unzip();
    let at = lines.iter().rposition(|line| pattern.is_match(line))?;
    let (above, line, below) = (&lines[..at], lines[at], &lines[at + 1..]);
    let hints = below.iter().rposition(|line| is_option(line)).map_or(below, |last| &below[last + 1..]);
    let has_moved_on = hints.len() > HINTS_HEIGHT || hints.iter().any(|line| MOVED_ON.is_match(line));
    let is_open = if is_option(line) {
        // One marked line is no menu: it needs another option, and something that asks for a choice.
        let has_choice =
            line.contains(" / ") || below.iter().chain(above.iter().rev().take(2)).any(|line| is_option(line));
        let asks = above.iter().any(|line| is_question(line)) || hints.iter().any(|line| KEY_HINT.is_match(line));
        has_choice && asks && !has_moved_on
    } else {
        // Prompt libraries put the key hint on the question's line, and mark an option with a plain `>`.
        !has_moved_on || is_question(line)
    };
    is_open.then_some(indices[at])
}
