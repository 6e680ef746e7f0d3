//! What must hold for every built-in rule.

use std::collections::BTreeSet;

use super::{BUILT_IN, verdict};
use crate::analysis::state::Observation;
use crate::analysis::state::rule_set::{StateRules, observe_example};
use crate::analysis::state::rules::PROMPT;
use crate::model::Job;

#[test]
fn every_rule_has_a_unique_id_and_examples_that_it_holds_on() {
    let mut ids = BTreeSet::new();
    for (owner, rule) in StateRules::all_built_in_rules() {
        assert_eq!(rule.owner(), owner, "{} is in the wrong file", rule.id());
        assert!(ids.insert(rule.id()), "{} is used twice", rule.id());
        assert!(!rule.examples.is_empty(), "{} has no example", rule.id());
        assert_eq!(BUILT_IN.check_examples(rule), Ok(()));
    }
}

#[test]
fn no_other_rule_overrules_an_example() {
    for (owner, rule) in StateRules::all_built_in_rules() {
        let job = Job { agent: Some(owner.into()), ..Job::default() };
        let foreground = (owner != PROMPT).then_some(&job);
        for example in &rule.examples {
            let got = observe_example(rule, example, |seen| verdict(Observation { foreground, ..seen }));
            assert_eq!(got.state, rule.state, "{} is overruled by {} on {example}", rule.id(), got.reasons.rule);
        }
    }
}

#[test]
fn the_patterns_of_every_agent_compile() {
    for agent in &BUILT_IN.agents {
        for pattern in [&agent.input, &agent.entry, &agent.aside].into_iter().flatten() {
            assert!(!pattern.get_ref().is_match("plain words"), "{}", agent.name());
        }
    }
}

#[test]
fn agents_are_named_by_their_programs_and_scripts() {
    for (program, agent) in [
        ("claude", Some("claude")),
        ("/home/me/.local/share/claude/versions/2.1.3", Some("claude")),
        ("claude-code", Some("claude")),
        ("/usr/lib/node_modules/@openai/codex/bin/codex.js", Some("codex")),
        ("codex-aarch64-apple-darwin", Some("codex")),
        ("gemini-cli", Some("gemini")),
        ("cursor-agent", Some("cursor")),
        ("qwen", Some("qwen")),
        ("/usr/lib/node_modules/@anthropic-ai/claude-code/vendor/rg", None),
        ("/home/me/claude/server.js", None),
        ("claude.md", None),
        ("python3.12", None),
        ("", None),
    ] {
        assert_eq!(BUILT_IN.agent_run_by(program).map(|(_, name)| name).as_deref(), agent, "{program}");
    }
}
