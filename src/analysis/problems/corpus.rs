//! Scores the rules on what real tools printed, in `tests/corpus/tool_output.txt`.

use super::{find, fit, verdict_of};

const CORPUS: &str = include_str!("../../../tests/corpus/tool_output.txt");

struct Case {
    command: &'static str,
    output: Vec<&'static str>,
    failed: bool,
    /// What the rules are known to get wrong, and why.
    missed: &'static str,
    /// The file and line in which the first error was put.
    first_error: Option<(&'static str, u32)>,
}

fn cases() -> impl Iterator<Item = Case> {
    CORPUS.split("\n@case ").skip(1).map(|case| {
        let (start, run) = case.split_once("\n@run ").unwrap();
        let (run, status) = run.split_once("\n@status ").unwrap();
        let mut lines = run.lines();
        let first_error = start.split_once("@first ").map(|(_, place)| place.split_once(':').unwrap());
        Case {
            command: lines.next().unwrap(),
            output: lines.collect(),
            failed: status.trim() != "0",
            missed: start.split_once("@missed ").and_then(|(_, rest)| rest.lines().next()).unwrap_or_default(),
            first_error: first_error.map(|(file, line)| (file, line.parse().unwrap())),
        }
    })
}

/// Prints how many of `cases` pass the check called `what`. Just those marked as missing it must fail.
fn score(what: &str, cases: impl Iterator<Item = Case>, check: impl Fn(&Case) -> bool) {
    let (right, wrong): (Vec<_>, Vec<_>) = cases.partition(check);
    println!("{what}: {} of {}", right.len(), right.len() + wrong.len());
    assert!(!right.is_empty());
    for case in right {
        assert!(!case.missed.starts_with(what), "{} is no longer missed", case.command);
    }
    for Case { command, missed, output, .. } in wrong {
        assert!(missed.starts_with(what), "{command} gave {:?} for\n{}", find(&output).first(), output.join("\n"));
        println!("  {command} misses its {missed}");
    }
}

#[test]
fn failures_have_a_verdict_and_a_problem() {
    score("verdict", cases().filter(|case| case.failed), |case| {
        verdict_of(Some(case.command), &case.output).is_some() && !find(&case.output).is_empty()
    });
}

#[test]
fn successes_have_no_verdict() {
    score("no false verdict", cases().filter(|case| !case.failed), |case| {
        verdict_of(Some(case.command), &case.output).is_none()
    });
}

#[test]
fn the_first_problem_is_where_the_error_was_put() {
    score("place", cases().filter(|case| case.first_error.is_some()), |case| {
        let (file, line) = case.first_error.unwrap();
        find(&case.output).first().is_some_and(|problem| {
            problem.file.as_ref().is_some_and(|path| path.ends_with(file)) && problem.line == Some(line)
        })
    });
}

#[test]
fn the_first_error_is_kept_from_5000_lines_in_4_kb() {
    let noise: Vec<_> = (0..5000).map(|number| format!("CC {number}.o")).collect();
    score("first error kept", cases().filter(|case| case.failed), |case| {
        let Some(first) = find(&case.output).into_iter().next() else { return false };
        [0, 300, 2500, 5000].into_iter().all(|at| {
            let mut lines: Vec<_> = noise.iter().map(String::as_str).collect();
            lines.splice(at..at, case.output.iter().copied());
            let text = fit(&lines, 4000).text;
            text.len() <= 4000 && text.contains(case.output[first.index])
        })
    });
}
