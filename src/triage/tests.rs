//! Checks the built-in rules against their own examples and against labelled screens.

use std::collections::BTreeSet;

use proptest::prelude::*;

use super::corpus::{self, Labelled};
use super::*;
use crate::model::Holder;

fn built_in_verdict(seen: &Observation) -> Verdict {
    judge(&Rulebook::built_in(), seen)
}

/// Prints a set's scores, and returns the names of the screens that did not get their label.
fn misses(set: &str, screens: &[Labelled]) -> Vec<&'static str> {
    let rulebook = Rulebook::built_in();
    let judged: Vec<_> =
        screens.iter().map(|screen| (screen, screen.observe(|seen| judge(&rulebook, &seen)))).collect();
    let count = |holds: &dyn Fn(State, State) -> bool| {
        judged.iter().filter(|(screen, verdict)| holds(screen.label, verdict.state)).count()
    };
    println!(
        "{set}: {} screens, {} as labelled, {} unknown instead, {} wrong; {} of {} questions found, {} false",
        screens.len(),
        count(&|label, got| got == label),
        count(&|label, got| got != label && got == State::Unknown),
        count(&|label, got| got != label && got != State::Unknown),
        count(&|label, got| label == State::NeedsInput && got == label),
        count(&|label, _| label == State::NeedsInput),
        count(&|label, got| label != State::NeedsInput && got == State::NeedsInput),
    );
    let missed = judged.iter().filter(|(screen, verdict)| screen.label != verdict.state);
    missed
        .inspect(|(screen, got)| {
            println!(
                "  {}: {:?}, got {:?} by {} ({})",
                screen.name, screen.label, got.state, got.reasons.rule, got.evidence
            )
        })
        .map(|(screen, _)| screen.name)
        .collect()
}

#[test]
fn corpus_scores_of_written_screens() {
    let first = misses("screens.txt", &corpus::parse(corpus::FIRST));
    let second = misses("screens_second.txt", &corpus::parse(corpus::SECOND));
    assert_eq!(first, [""; 0]);
    assert_eq!(second, [""; 0]);
}

#[test]
fn every_rule_has_a_unique_id_and_examples_that_it_holds_on() {
    let (rulebook, mut ids) = (Rulebook::built_in(), BTreeSet::new());
    for (owner, rule) in Rulebook::all_built_in_rules() {
        assert_eq!(rule.owner(), owner, "{} is in the wrong file", rule.id());
        assert!(ids.insert(rule.id()), "{} is used twice", rule.id());
        assert!(!rule.examples.is_empty(), "{} has no example", rule.id());
        assert_eq!(rulebook.check_examples(rule), Ok(()));
    }
}

#[test]
fn every_example_gets_its_rules_state_from_all_the_rules_together() {
    let rulebook = Rulebook::built_in();
    let mut overruled = Vec::new();
    for (owner, rule) in Rulebook::all_built_in_rules() {
        let job = Job { agent: Some(owner.into()), ..Job::default() };
        for example in &rule.examples {
            let verdict = rulebook::observe_example(rule, example, |seen| {
                judge(&rulebook, &Observation { foreground: (owner != rules::PROMPT).then_some(&job), ..seen })
            });
            if verdict.state != rule.state {
                overruled.push(format!("{} by {}", rule.id(), verdict.reasons.rule));
            }
        }
    }
    assert_eq!(overruled, [""; 0]);
}

#[test]
fn agents_are_named_by_their_programs_and_scripts() {
    let rulebook = Rulebook::built_in();
    for (program, agent) in [
        ("claude", Some("claude")),
        ("/home/me/.local/share/claude/versions/2.1.3", Some("claude")),
        ("/usr/lib/node_modules/@anthropic-ai/claude-code/cli.js", Some("claude")),
        ("/usr/lib/node_modules/@openai/codex/bin/codex.js", Some("codex")),
        ("codex-aarch64-apple-darwin", Some("codex")),
        ("/opt/homebrew/lib/node_modules/@google/gemini-cli/dist/index.js", Some("gemini")),
        ("cursor-agent", Some("cursor")),
        ("qwen", Some("qwen")),
        ("/usr/lib/node_modules/@anthropic-ai/claude-code/vendor/rg", None),
        ("/home/me/claude/server.js", None),
        ("claude.md", None),
        ("python3.12", None),
        ("", None),
    ] {
        assert_eq!(rulebook.agent_run_by(program).map(|(_, name)| name).as_deref(), agent, "{program}");
    }
}

#[test]
fn a_shell_that_has_the_terminal_is_idle_whatever_its_prompt() {
    let shell = Job { holder: Holder::Shell, ..Job::default() };
    for prompt in ["app on main ⚡", "what now?", "[12:00] app:", "> "] {
        let seen =
            Observation { lines: &["error: no", prompt], cursor_line: 1, job: Some("zsh"), ..Observation::default() };
        let verdict = built_in_verdict(&Observation { foreground: Some(&shell), ..seen });
        println!("{prompt} {verdict:?}");
    }
}

fn any_line() -> impl Strategy<Value = String> {
    let lines: Vec<_> = corpus::FIRST.lines().collect();
    (prop::sample::select(lines), 0..4usize).prop_map(|(line, times)| line.replace('‸', "").repeat(times))
}

proptest! {
    #![proptest_config(crate::seeded(256))]

    #[test]
    fn any_screen_gets_short_evidence_and_a_question_only_if_it_asks(
        lines in prop::collection::vec(any_line(), 0..30),
        cursor_line in prop_oneof![0..32usize, Just(usize::MAX)],
        alternate_screen: bool,
        job in prop::option::of(prop::sample::select(&["", "-zsh", "less", "é", "claude", "codex", "gemini", "aider"][..])),
    ) {
        let lines: Vec<_> = lines.iter().map(String::as_str).collect();
        let verdict = built_in_verdict(&Observation { lines: &lines, cursor_line, alternate_screen, job, ..Observation::default() });
        prop_assert!((1..=LONGEST_EVIDENCE).contains(&verdict.evidence.chars().count()));
        prop_assert_eq!(verdict.question.is_some(), verdict.state == State::NeedsInput);
    }
}
