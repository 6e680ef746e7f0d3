//! Reads the labelled screens in `tests/corpus/`.
//!
//! A screen starts with `=== STATE [job=NAME] [marks=running|ended|STATUS] [status=TEXT] [alt] | NAME [| TITLE]`.
//! `‸` is the cursor; without one it is on the line below the text.

use crate::analysis::state::{LastCommand, Observation, State};

pub const FIRST: &str = include_str!("../../../../tests/corpus/screens.txt");
pub const SECOND: &str = include_str!("../../../../tests/corpus/screens_second.txt");
/// Screens of the real agents, each set with its agent's name.
pub const CAPTURED: [(&str, &str); 5] = [
    ("claude", include_str!("../../../../tests/corpus/screens_claude_2.1.358.txt")),
    ("codex", include_str!("../../../../tests/corpus/screens_codex_0.177.3.txt")),
    ("gemini", include_str!("../../../../tests/corpus/screens_gemini_0.72.0.txt")),
    ("copilot", include_str!("../../../../tests/corpus/screens_copilot_1.0.102.txt")),
    ("opencode", include_str!("../../../../tests/corpus/screens_opencode_1.19.5.txt")),
];

pub struct Labelled {
    pub name: &'static str,
    pub label: State,
    facts: &'static str,
    title: &'static str,
    drawn: &'static str,
}

pub fn parse(corpus: &'static str) -> Vec<Labelled> {
    let labelled = |text: &'static str| {
        let (header, drawn) = text.split_once('\n').unwrap_or((text, ""));
        let (facts, rest) = header.split_once(" | ").unwrap();
        let (name, title) = rest.split_once(" | ").unwrap_or((rest, ""));
        let label = serde_json::from_value(facts.split(' ').next().into()).unwrap();
        Labelled { name, label, facts, title, drawn }
    };
    corpus.split("\n=== ").skip(1).map(labelled).collect()
}

/// The captured screen of this agent and name.
pub fn captured(agent: &str, name: &str) -> Labelled {
    let (_, corpus) = CAPTURED.into_iter().find(|(known, _)| *known == agent).unwrap();
    parse(corpus).into_iter().find(|screen| screen.name == name).unwrap()
}

impl Labelled {
    pub fn observe<T>(&self, look: impl FnOnce(Observation) -> T) -> T {
        let fact = |name: &str| self.facts.split(' ').find_map(|fact| fact.strip_prefix(name));
        let text = self.drawn.replace('‸', "");
        let lines: Vec<_> = text.trim_end().lines().map(str::trim_end).collect();
        look(Observation {
            lines: &lines,
            cursor_line: self.drawn.lines().position(|line| line.contains('‸')).unwrap_or(lines.len()),
            alternate_screen: fact("alt").is_some(),
            title: self.title,
            job: fact("job="),
            last_command: fact("marks=").map(|marks| match marks {
                "running" => LastCommand::Running,
                "ended" => LastCommand::Ended,
                status => LastCommand::Exited(status.parse().unwrap()),
            }),
            agent_status: fact("status="),
            ..Observation::default()
        })
    }
}
