//! Checks each rule against its example, and the promises of `find`, `verdict` and `fit`.

use proptest::prelude::*;

use super::rules::RULES;
use super::*;

fn split(text: &str) -> Vec<&str> {
    text.lines().collect()
}

#[test]
fn every_rule_does_to_its_example_what_it_says() {
    for (number, rule) in RULES.iter().enumerate() {
        let (id, lines) = (rule.id, split(rule.example));
        assert!(RULES[..number].iter().all(|earlier| earlier.id != id), "{id} is used twice");
        let found = (0..lines.len()).filter_map(|index| Match::at(&lines, index)).find(|found| found.rule.id == id);
        let index = found.unwrap_or_else(|| panic!("{id} does not match its example")).index;
        assert_eq!(verdict(&lines), rule.fatal_within.map(|_| index), "{id}");
        let problem = find(&lines).into_iter().find(|problem| problem.index == index);
        assert_eq!(problem.is_some(), matches!(rule.role, Role::Error | Role::Summary), "{id}");
        if !rule.near.is_empty() {
            assert!(problem.is_some_and(|problem| problem.file.is_some() && problem.line.is_some()), "{id}");
        }
    }
}

#[test]
fn words_of_failure_in_ordinary_lines_are_no_errors() {
    for line in [
        "12 passed, 0 failed",
        "0 errors",
        "test error handling ... ok",
        "  CC error.o",
        "a.c:1:1: warning: error: x",
        "go: downloading example.com/errors v1.0.0",
    ] {
        assert_eq!((find(&[line]), verdict(&[line])), (vec![], None), "{line}");
    }
}

#[test]
fn what_time_prints_does_not_hide_a_verdict() {
    for report in [
        "\nreal    0m0.164s\nuser    0m0.009s\nsys     0m0.019s",
        "make  0.02s user 0.01s system 11% cpu 0.266 total",
        "\n________________________________________________________\nExecuted in   36.44 millis    fish  external",
    ] {
        assert_eq!(verdict(&split(&format!("make: *** [Makefile:2: all] Error 1\n{report}"))), Some(0), "{report}");
    }
}

#[test]
fn a_message_of_several_lines_is_told_from_a_program_that_went_on() {
    let fails = |source: &str, rest: &str| {
        let text =
            format!("Traceback (most recent call last):\n  File \"a.py\", line 1, in <module>\n    {source}\n{rest}");
        verdict(&split(&text)) == Some(3)
    };
    assert!(fails(r#"raise ValueError("one\ntwo\nthree")"#, "ValueError: one\ntwo\nthree"));
    assert!(fails("raise ValueError(report)", "ValueError: bad settings:\nport is missing\nhost is missing"));
    assert!(!fails(r#"raise ValueError("one\ntwo")"#, "ValueError: one\ntwo\ntrying again"));
    assert!(!fails(r#"raise ValueError("one")"#, "ValueError: one\ntrying again"));
}

#[test]
fn the_first_20_distinct_errors_are_found() {
    let errors: Vec<_> = (0..100).map(|number| format!("a.c:{}:1: error: bad", number / 2 + 1)).collect();
    let problems = find(&errors.iter().map(String::as_str).collect::<Vec<_>>());
    assert!(problems.iter().map(|problem| problem.line).eq((1..=20).map(Some)));
}

#[test]
fn a_location_is_in_the_persons_code_and_not_in_a_library() {
    let trace =
        "java.lang.AssertionError: no\n\tat org.junit.Assert.fail(Assert.java:89)\n\tat AppTest.adds(AppTest.java:3)";
    assert_eq!(find(&split(trace))[0].file.as_deref(), Some("AppTest.java"));
}

/// The lines that an excerpt shows and those that its marks count.
fn shown_and_omitted(text: &str) -> (usize, usize) {
    let count = |line: &str| line.strip_prefix("[… ")?.strip_suffix(" lines omitted …]")?.parse::<usize>().ok();
    (text.split('\n').filter(|line| count(line).is_none()).count(), text.split('\n').filter_map(count).sum())
}

proptest! {
    #![proptest_config(crate::seeded(24))]

    #[test]
    fn the_first_error_of_5000_lines_is_kept_in_4_kb(
        errors in prop::collection::btree_set(0..5000usize, 1..40),
        noise_bytes in prop::sample::select(&[0, 10, 70, 400, 3000][..]),
        error_bytes in prop::sample::select(&[0, 100, 6000][..]),
    ) {
        let noise = format!("CC {}", "x".repeat(noise_bytes));
        let error = |index| format!("a.c:{index}:1: error: bad {}", "y".repeat(error_bytes));
        let messages: std::collections::BTreeMap<_, _> = errors.iter().map(|&index| (index, error(index))).collect();
        let lines: Vec<&str> = (0..5000).map(|index| messages.get(&index).unwrap_or(&noise).as_str()).collect();
        let fitted = fit(&lines, 4000);
        prop_assert!(fitted.text.len() <= 4000);
        let first = format!("a.c:{}:1: error: bad", errors.first().unwrap());
        prop_assert!(fitted.text.contains(&first));
        prop_assert_eq!(shown_and_omitted(&fitted.text), (fitted.lines, 5000 - fitted.lines));
    }
}

proptest! {
    #![proptest_config(crate::seeded(512))]

    #[test]
    fn no_budget_is_exceeded_and_what_fits_is_whole(
        lines in prop::collection::vec("(error: |  File \"é\", line 1|FAIL)?[a-zé😀 ]{0,40}", 0..30),
        max_bytes in 0..1500usize,
    ) {
        let lines: Vec<&str> = lines.iter().map(String::as_str).collect();
        let (fitted, whole) = (fit(&lines, max_bytes), lines.join("\n"));
        prop_assert!(fitted.text.len() <= max_bytes);
        prop_assert_eq!(fitted.text == whole, whole.len() <= max_bytes);
        prop_assert_eq!(fitted.text == whole, fitted.lines == lines.len() && !fitted.cut);
    }
}
