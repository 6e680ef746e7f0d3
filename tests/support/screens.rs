//! Draws the captured screens of real coding agents. src/analysis/state/tests/corpus.rs describes their notation.

const CAPTURED: [(&str, &str); 3] = [
    ("claude", include_str!("../corpus/screens_claude_2.1.358.txt")),
    ("codex", include_str!("../corpus/screens_codex_0.177.3.txt")),
    ("gemini", include_str!("../corpus/screens_gemini_0.72.0.txt")),
];

pub const AGENTS: [&str; 3] = ["claude", "codex", "gemini"];
/// The columns and rows that every captured screen fits in.
pub const SIZE: (usize, usize) = (100, 40);

/// Screens that each agent has, in the order of a conversation, with their states.
pub const CONVERSATION: [(&str, &str); 7] = [
    ("a draft", "idle"),
    ("working", "running"),
    ("asking to run a command, narrow", "needs_input"),
    ("finished", "idle"),
    ("an API error", "failed"),
    ("quoting a dialog", "idle"),
    ("asking to run a command", "needs_input"),
];

/// The output that puts an agent's screen, cursor and title in a pane.
pub fn drawing(agent: &str, name: &str) -> String {
    let (_, corpus) = CAPTURED.into_iter().find(|(known, _)| *known == agent).expect("a captured agent");
    let screens = corpus.split("\n=== ").filter_map(|screen| screen.split_once('\n'));
    let mut screens = screens.map(|(header, text)| (Vec::from_iter(header.splitn(3, " | ")), text));
    let (header, text) = screens.find(|(header, _)| header.get(1) == Some(&name)).expect("a captured screen");
    let alternate = if header[0].ends_with(" alt") { "\x1b[?1049h" } else { "" };
    let rows = text.lines().zip(1..).map(|(line, row)| format!("\x1b[{row};1H{}", line.replace('‸', "")));
    let cursor_row = text.lines().position(|line| line.contains('‸')).expect("a cursor") + 1;
    let title = header.get(2).unwrap_or(&"");
    format!("{alternate}\x1b[2J{}\x1b[{cursor_row};3H\x1b]2;{title}\x07", String::from_iter(rows))
}
