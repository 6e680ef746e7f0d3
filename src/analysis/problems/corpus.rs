//! Scores the rules on what real tools printed, in `tests/corpus/tool_output.txt`.

use super::{Output, Problem, failure_of};
use crate::analysis::rules::Rulebook;

const CORPUS: &str = include_str!("../../../tests/corpus/tool_output.txt");

struct Case {
    command: &'static str,
    /// Each line, and its red text.
    output: Vec<(String, &'static str)>,
    failed: bool,
    /// The lines above `@run`.
    labels: &'static str,
}

impl Case {
    fn label(&self, name: &str) -> Option<&'static str> {
        self.labels.lines().find_map(|line| line.strip_prefix('@')?.strip_prefix(name)?.strip_prefix(' '))
    }

    fn lines(&self) -> Vec<&str> {
        self.output.iter().map(|(line, _)| line.as_str()).collect()
    }

    fn has_verdict(&self) -> bool {
        failure_of(&Rulebook::built_in().errors, Some(self.command), &self.lines(), |at| self.output[at].1).is_some()
    }

    fn first_problem(&self) -> Option<Problem> {
        let lines = self.lines();
        let output = Output::in_colour(&Rulebook::built_in().errors, &lines, |at| self.output[at].1);
        output.problems(self.failed).into_iter().next()
    }
}

fn cases() -> impl Iterator<Item = Case> {
    CORPUS.split("\n@case ").skip(1).map(|case| {
        let (labels, run) = case.split_once("\n@run ").unwrap();
        let (run, status) = run.split_once("\n@status ").unwrap();
        let mut lines = run.lines();
        let read = |line: &'static str| (line.replace(['⟦', '⟧'], ""), line.split(['⟦', '⟧']).nth(1).unwrap_or(""));
        Case { command: lines.next().unwrap(), output: lines.map(read).collect(), failed: status.trim() != "0", labels }
    })
}

/// Prints how many of `cases` pass the check called `what`. Just those marked as missing it must fail.
fn score(what: &str, cases: impl Iterator<Item = Case>, check: impl Fn(&Case) -> bool) {
    let (right, wrong): (Vec<_>, Vec<_>) = cases.partition(check);
    println!("{what}: {} of {}", right.len(), right.len() + wrong.len());
    assert!(!right.is_empty());
    let is_marked = |case: &Case| case.label("missed").is_some_and(|missed| missed.starts_with(what));
    let mended = right.iter().filter(|case| is_marked(case));
    let surprises = mended.chain(wrong.iter().filter(|case| !is_marked(case)));
    let surprises = Vec::from_iter(surprises.map(|case| format!("{} gave {:?}", case.command, case.first_problem())));
    assert!(surprises.is_empty(), "missed, or marked and no longer missed:\n{}", surprises.join("\n"));
}

#[test]
fn failures_have_a_verdict_and_a_problem() {
    score("verdict", cases().filter(|case| case.failed), |case| case.has_verdict() && case.first_problem().is_some());
}

#[test]
fn successes_have_no_verdict() {
    score("no false verdict", cases().filter(|case| !case.failed), |case| !case.has_verdict());
}

#[test]
fn the_first_problem_is_where_the_error_was_put() {
    score("place", cases().filter(|case| case.label("first").is_some()), |case| {
        let place = case.first_problem().and_then(|problem| Some(format!("{}:{}", problem.file?, problem.line?)));
        place.is_some_and(|place| place.ends_with(case.label("first").unwrap()))
    });
}

#[test]
fn the_first_problem_gives_the_cause_and_the_test() {
    score("cause", cases().filter(|case| case.label("cause").is_some()), |case| {
        case.first_problem().is_some_and(|Problem { message, test, .. }| {
            let names_the_test = case.label("test").is_none_or(|name| test.is_some_and(|test| test.contains(name)));
            message.contains(case.label("cause").unwrap()) && names_the_test
        })
    });
}

#[test]
fn the_first_error_is_kept_from_5000_lines_in_4_kb() {
    let noise: Vec<_> = (0..5000).map(|number| format!("CC {number}.o")).collect();
    score("first error kept", cases().filter(|case| case.failed), |case| {
        let Some(first) = case.first_problem() else { return false };
        [0, 300, 2500, 5000].into_iter().all(|at| {
            let mut lines: Vec<_> = noise.iter().map(String::as_str).collect();
            lines.splice(at..at, case.lines());
            let output = Output::new(&Rulebook::built_in().errors, &lines);
            let text = output.excerpt(&output.problems(true), 4000).text;
            text.len() <= 4000 && text.contains(&case.output[first.index].0)
        })
    });
}
