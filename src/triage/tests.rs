//! Checks triage against labelled screens.
//!
//! In the corpus a screen starts with `=== state [job=NAME] [marks=running|ended|STATUS] [status=TEXT] [alt] | title`.
//! `‸` is the cursor; without one it is on the line below the text.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const FIRST: &str = include_str!("../../tests/corpus/screens.txt");
const SECOND: &str = include_str!("../../tests/corpus/screens_second.txt");

struct Example {
    title: &'static str,
    label: State,
    verdict: Verdict,
}

fn classify_example(example: &'static str) -> Example {
    let (header, screen) = example.split_once('\n').unwrap_or((example, ""));
    let (facts, title) = header.split_once(" | ").unwrap();
    let fact = |name: &str| facts.split(' ').find_map(|fact| fact.strip_prefix(name));
    let text = screen.replace('‸', "");
    let lines: Vec<_> = text.trim_end().lines().map(str::trim_end).collect();
    let verdict = classify(&Observation {
        lines: &lines,
        cursor_line: screen.lines().position(|line| line.contains('‸')).unwrap_or(lines.len()),
        alternate_screen: fact("alt").is_some(),
        title: "",
        foreground: None,
        is_dead: false,
        still_for: None,
        job: fact("job="),
        last_command: fact("marks=").map(|marks| match marks {
            "running" => LastCommand::Running,
            "ended" => LastCommand::Ended,
            status => LastCommand::Exited(status.parse().unwrap()),
        }),
        agent_status: fact("status="),
    });
    let states = [State::Idle, State::Running, State::NeedsInput, State::Failed, State::Unknown];
    let is_label = |state: &State| serde_json::to_value(state).unwrap() == facts.split(' ').next().unwrap();
    Example { title, label: states.into_iter().find(is_label).unwrap(), verdict }
}

fn examples(corpus: &'static str) -> Vec<Example> {
    corpus.split("\n=== ").skip(1).map(classify_example).collect()
}

/// Prints the scores, and returns how many screens did not get their label.
fn disagreements(name: &str, corpus: &'static str) -> usize {
    let all = examples(corpus);
    let differing: Vec<_> = all.iter().filter(|example| example.verdict.state != example.label).collect();
    for Example { title, label, verdict } in &differing {
        println!("  {title}: labelled {label:?}, got {verdict:?}");
    }
    let (questions, others): (Vec<_>, Vec<_>) = all.iter().partition(|example| example.label == State::NeedsInput);
    let raised = |examples: &[&Example]| examples.iter().filter(|e| e.verdict.state == State::NeedsInput).count();
    let unknown = differing.iter().filter(|example| example.verdict.state == State::Unknown).count();
    println!(
        "{name}: {} of {} questions found, {} false alarms in {} other screens; {} as labelled, {unknown} unknown, {} wrong",
        raised(&questions),
        questions.len(),
        raised(&others),
        others.len(),
        all.len() - differing.len(),
        differing.len() - unknown,
    );
    differing.len()
}

#[test]
fn corpus_scores() {
    assert_eq!(disagreements("screens.txt", FIRST), 0);
    assert_eq!(disagreements("screens_second.txt", SECOND), 8);
}

#[test]
fn every_rule_has_an_example() {
    let text = FIRST.replace('‸', "");
    for rule in rules::QUESTIONS.iter().chain(&rules::SIGNS) {
        assert!(text.lines().any(|line| rule.pattern.is_match(without_borders(line))), "{}", rule.name);
    }
}

#[test]
fn the_evidence_for_a_dialog_is_its_question() {
    let approval = examples(FIRST).into_iter().find(|example| example.title == "Codex approval").unwrap();
    assert_eq!(approval.verdict.evidence, "menu: Would you like to run the following command?");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_screen_gets_short_evidence(
        lines in prop::collection::vec((prop::sample::select(FIRST.lines().collect::<Vec<_>>()), 0..9usize), 0..30),
        cursor_line in prop_oneof![0..32usize, Just(usize::MAX)],
        alternate_screen: bool,
        job in prop::option::of(prop::sample::select(&["", "-zsh", "less", "é"][..])),
    ) {
        let lines: Vec<_> = lines.iter().map(|(line, times)| line.replace('‸', "").repeat(*times)).collect();
        let lines: Vec<_> = lines.iter().map(String::as_str).collect();
        let seen = Observation { lines: &lines, cursor_line, alternate_screen, job, title: "", foreground: None, is_dead: false, still_for: None, last_command: None, agent_status: None };
        prop_assert!((1..=LONGEST_EVIDENCE).contains(&classify(&seen).evidence.chars().count()));
    }
}
