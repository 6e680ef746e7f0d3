//! Scores the built-in rules on the labelled screens. docs/performance.md quotes what these tests print.

use super::corpus::{self, Labelled};
use super::verdict;
use crate::analysis::state::{Observation, State, Verdict};

const NO_MISSES: &[&str] = &[];
/// For each agent in turn. In a pane of 26 by 12, Gemini CLI's error has scrolled off the screen.
const CAPTURED_MISSES: [&[&str]; 5] = [NO_MISSES, NO_MISSES, &["an API error, tiny"], NO_MISSES, NO_MISSES];

/// Prints a set's scores, and returns the names of the screens that did not get their label.
fn misses(set: &str, corpus: &'static str, judge: impl Fn(Observation) -> Verdict) -> Vec<&'static str> {
    let judged: Vec<(Verdict, Labelled)> =
        corpus::parse(corpus).into_iter().map(|screen| (screen.observe(&judge), screen)).collect();
    let count = |holds: fn(State, State) -> bool| {
        judged.iter().filter(|(verdict, screen)| holds(screen.label, verdict.state)).count()
    };
    println!(
        "{set}: {} screens, {} as labelled, {} unknown instead, {} wrong; {} of {} questions found, {} false",
        judged.len(),
        count(|label, got| got == label),
        count(|label, got| got != label && got == State::Unknown),
        count(|label, got| got != label && got != State::Unknown),
        count(|label, got| label == State::NeedsInput && got == label),
        count(|label, _| label == State::NeedsInput),
        count(|label, got| label != State::NeedsInput && got == State::NeedsInput),
    );
    let missed: Vec<_> = judged.iter().filter(|(verdict, screen)| screen.label != verdict.state).collect();
    for (Verdict { state, reasons, evidence, .. }, Labelled { name, label, .. }) in &missed {
        println!("  {name}: labelled {label:?}, got {state:?} by {} ({evidence})", reasons.rule);
    }
    missed.iter().map(|(_, screen)| screen.name).collect()
}

#[test]
fn corpus_scores_of_written_screens() {
    assert_eq!(misses("screens.txt", corpus::FIRST, verdict), NO_MISSES);
    let known_misses =
        ["the Homebrew installer", "rustup", "a security key", "nano", "a log", "Expo", "a powerline prompt"];
    assert_eq!(misses("screens_second.txt", corpus::SECOND, verdict), known_misses);
}

#[test]
fn corpus_scores_of_captured_screens() {
    assert_eq!(corpus::CAPTURED.map(|(agent, corpus)| misses(agent, corpus, verdict)), CAPTURED_MISSES);
}

#[test]
fn corpus_scores_of_captured_screens_with_no_job_or_title() {
    let over_ssh = |seen: Observation| verdict(Observation { job: Some("ssh"), title: "", ..seen });
    let missed = corpus::CAPTURED.map(|(agent, corpus)| misses(&format!("{agent} over ssh"), corpus, over_ssh));
    assert_eq!(missed, CAPTURED_MISSES);
}

#[test]
fn a_captured_agent_is_named_without_its_processes_until_it_exits() {
    for (agent, corpus) in corpus::CAPTURED {
        for screen in corpus::parse(corpus).iter().filter(|screen| screen.name != "asking for trust") {
            let named = screen.observe(|seen| verdict(Observation { job: Some("ssh"), ..seen })).agent;
            assert_eq!(named.as_deref(), (screen.name != "exited").then_some(agent), "{agent}, {}", screen.name);
        }
    }
}

#[test]
fn a_question_has_the_text_and_options_of_its_dialog() {
    let codex_options = [
        "Yes, proceed (y)",
        "Yes, and don't ask again for commands that start with `touch x` (p)",
        "No, and tell Codex what to do differently (esc)",
    ];
    let gemini_options = ["Allow once", "Allow for this session", "No, suggest changes (esc)"];
    for (agent, name, text, options) in [
        (
            "claude",
            "asking a question",
            "Which database should we use?",
            &["Postgres", "SQLite", "Type something else"][..],
        ),
        ("claude", "asking for trust", "Trust this folder?\n/home/me/new", &["No, exit", "Yes, I trust this folder"]),
        ("codex", "asking to run a command", "Reason: May I create x?\n$ touch x", &codex_options),
        ("codex", "asking to run a command, narrow", "$ touch x", &codex_options),
        ("gemini", "asking to run a command", "touch x\nAllow execution of [Shell]?", &gemini_options),
        ("gemini", "asking to run a command, narrow", "Allow execution of [Shell]?", &gemini_options),
        (
            "gemini",
            "asking a question",
            "Which database should we use",
            &["Postgres", "SQLite", "Enter a custom value"],
        ),
    ] {
        let question = corpus::captured(agent, name).observe(verdict).question.unwrap();
        assert!(question.text.contains(text) && !question.text.contains("do:"), "{agent}, {name}: {question:?}");
        assert_eq!(question.options, options, "{agent}, {name}");
    }
}
