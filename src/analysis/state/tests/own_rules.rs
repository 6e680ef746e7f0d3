//! A person's rule file: what it can change, and how its mistakes are reported.

use proptest::prelude::*;

use super::corpus::captured;
use super::screen;
use crate::analysis::rules::Rulebook;
use crate::analysis::state::{State, StateRules, classify};

const READY: &str = "[[rule]]\nid = 'prompt.ready'\nstate = 'idle'\nwhere = 'cursor'\npattern = '^prêt\\b'\n";

/// The rules in force, and each mistake's line and message.
fn amended(text: &str) -> (StateRules, Vec<(usize, String)>) {
    let (rules, mistakes) = Rulebook::load(text);
    let mistakes = mistakes.into_iter().map(|mistake| (mistake.line(text), mistake.message)).collect();
    (rules.states, mistakes)
}

fn decided(rulebook: &StateRules, line: &str, job: &str) -> (State, String) {
    let verdict = classify(rulebook, &screen(&[line], job));
    (verdict.state, verdict.reasons.rule)
}

#[test]
fn rules_can_be_added_replaced_and_disabled() {
    let replaced = "[[rule]]\nid = 'prompt.password'\nstate = 'needs_input'\nwhere = 'cursor'\npattern = '^Kennwort$'";
    let (rulebook, mistakes) = amended(&format!("disable = ['prompt.interpreter']\n{READY}{replaced}"));
    assert_eq!(mistakes, []);
    assert_eq!(decided(&rulebook, "prêt", "app"), (State::Idle, "prompt.ready".into()));
    assert_eq!(decided(&rulebook, "Kennwort", "app"), (State::NeedsInput, "prompt.password".into()));
    assert_ne!(decided(&rulebook, "Password:", "app").1, "prompt.password");
    assert_ne!(decided(&rulebook, ">>>", "python3").1, "prompt.interpreter");
}

#[test]
fn agents_can_be_added_and_given_other_names() {
    let text = "[[agent]]\nname = 'claude'\nprograms = 'cc'\n[[agent]]\nname = 'ours'\n\
                [[rule]]\nid = 'ours.busy'\nstate = 'running'\nwhere = 'footer'\npattern = 'mulling'";
    let (rulebook, mistakes) = amended(text);
    assert_eq!(mistakes, []);
    let named = ["cc", "claude", "ours"].map(|program| rulebook.agent_run_by(program).unwrap().1);
    assert_eq!(named, ["claude", "claude", "ours"]);
    assert_eq!(decided(&rulebook, "mulling", "ours"), (State::Running, "ours.busy".into()));
}

#[test]
fn a_persons_rule_for_an_agent_outranks_the_built_in_ones() {
    let (rulebook, _) =
        amended("[[rule]]\nid = 'claude.calm'\nstate = 'idle'\nwhere = 'screen'\npattern = 'API Error'");
    assert_eq!(captured("claude", "an API error").observe(|seen| classify(&rulebook, &seen)).state, State::Idle);
}

#[test]
fn a_mistake_names_its_line_and_leaves_the_other_rules_working() {
    let other = READY.replace("prompt.ready", "prompt.other");
    for (right, wrong, line, cause) in [
        ("[[rule]]", "[rule]", 1, "write [[rule]]"),
        ("[[rule]]", "[[rlue]]", 1, "write [[rule]]"),
        ("'prompt.other'", "'nobody.other'", 2, "must start with"),
        ("'idle'", "'asleep'", 3, "needs_input"),
        ("'idle'", "'idle", 3, "'"),
        ("where", "place", 4, "unknown field `place`"),
        ("'^prêt\\b'", "'(prêt'", 5, "unclosed group"),
        ("'^prêt\\b'", "\"\\d\"", 5, "single quotes"),
        ("'^prêt\\b'", "'a'\nexamples = 'b'", 5, "does not hold on its example 1"),
    ] {
        let broken = other.replace(right, wrong);
        for (text, line) in [(format!("{broken}{READY}"), line), (format!("{READY}{broken}"), line + 5)] {
            let (rulebook, mistakes) = amended(&text);
            assert!(
                matches!(&mistakes[..], [(at, message)] if *at == line && message.contains(cause)),
                "{text}{mistakes:?}"
            );
            assert_eq!(decided(&rulebook, "prêt", "app").1, "prompt.ready");
            assert_eq!(decided(&rulebook, "Continue? [Y/n]", "app").1, "prompt.yes-no");
        }
    }
}

#[test]
fn ids_that_are_unknown_or_used_twice_are_mistakes() {
    let (_, mistakes) = amended(&format!("disable = ['claude.nothing']\n{READY}{READY}"));
    assert_eq!(Vec::from_iter(mistakes.iter().map(|(line, _)| *line)), [1, 8]);
}

proptest! {
    #![proptest_config(crate::testing::seeded(64))]

    #[test]
    fn no_damage_to_a_file_breaks_the_built_in_rules(at in 0..2 * READY.chars().count(), cut in 0..9usize, added in "[\\[\\]'\"=\n é]{0,3}") {
        let whole = READY.repeat(2);
        let text: String = whole.chars().take(at).chain(added.chars()).chain(whole.chars().skip(at + cut)).collect();
        let (rulebook, mistakes) = amended(&text);
        prop_assert!(mistakes.iter().all(|(line, _)| (1..=text.lines().count()).contains(line)), "{:?}", mistakes);
        prop_assert!(rulebook.rules_of("prompt").any(|rule| rule.id() == "prompt.yes-no"));
    }
}
