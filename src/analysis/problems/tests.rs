//! Checks each rule against its example, and the promises of problems, verdicts and excerpts.

use proptest::prelude::*;

use super::rule_set::{BUILT_IN, Unprefixed, spellings};
use super::*;
use crate::analysis::rules::LineRule;
use crate::analysis::rules::Rulebook;
use crate::text::budget::Fitted;

fn split(text: &str) -> Vec<&str> {
    text.lines().collect()
}

fn rules() -> &'static ErrorRules {
    &Rulebook::built_in().errors
}

fn find(lines: &[&str]) -> Vec<Problem> {
    Output::new(rules(), lines).problems(false)
}

fn verdict(lines: &[&str]) -> Option<usize> {
    Output::new(rules(), lines).failure().map(|failure| failure.index)
}

fn fit(lines: &[&str], max_bytes: usize) -> Fitted {
    let output = Output::new(rules(), lines);
    output.excerpt(&output.problems(false), max_bytes)
}

#[test]
fn every_rule_has_a_unique_id_and_examples_that_no_other_rule_takes() {
    let mut faults = Vec::new();
    for (number, rule) in BUILT_IN.iter().enumerate() {
        let id = rule.id();
        assert!(BUILT_IN[..number].iter().all(|earlier| earlier.id() != id), "{id} is used twice");
        assert!(!rule.examples.is_empty(), "{id} has no example");
        faults.extend(rule.check_examples(spellings).err());
        for example in rule.examples.iter().filter(|_| rule.role.classifies()) {
            let lines = split(example);
            let output = Output::in_colour(rules(), &lines, |index| if rule.red { lines[index] } else { "" });
            let takers = Vec::from_iter((0..lines.len()).filter_map(|index| Some(output.rule_at(index)?.id())));
            faults.extend((!takers.contains(&id)).then(|| format!("{takers:?} and not {id} has {example:?}")));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn a_person_can_add_replace_and_disable_rules() {
    let (own, mistakes) = Rulebook::load(
        "disable = ['make.recipe', 'make.stop']\n\
         [[error]]\nid = 'ours.halt'\npattern = '^HALT (?<file>\\S+)@(?<line>\\d+)'\nfatal_within = 0\n\
         examples = '''\n[error] first\n[api] HALT é.x@3'''\n\
         [[error]]\nid = 'apt.error'\nrole = 'warning'\npattern = '^E: '\n\
         [[error]]\nid = 'ours.wrong'\npattern = 'a'\nexamples = 'b'\n\
         [[error]]\nid = 'ours.misspelt'\nrole = 'eror'\npattern = 'a'\n",
    );
    let [wrong, misspelt] = &mistakes[..] else { panic!("{mistakes:?}") };
    assert!(wrong.message.contains("its example 1") && misspelt.message.contains("`eror`"), "{mistakes:?}");
    let decided = |line| Output::new(&own.errors, &[line]).failure().map(|failure| failure.rule.id().to_owned());
    assert_eq!(decided("web:build: HALT a.x@3").as_deref(), Some("ours.halt"));
    assert_eq!([decided("make: *** [all] Fehler 1"), decided("E: no")], [None, None]);
    assert_eq!(Output::new(&own.errors, &["HALT é.x@3"]).problems(false)[0].file.as_deref(), Some("é.x"));
}

#[test]
fn a_runners_prefix_is_set_apart_with_its_label() {
    for (prefix, label) in [
        ("[api] ", "api"),
        ("@app/web:build: ", "@app/web:build"),
        ("apps/web dev: ", "apps/web dev"),
        ("db-1  | 2026-01-05T10:00:00Z ", "db-1"),
        ("10:00:00 web.1 | ", "web.1"),
        ("#8 0.412 ", ""),
    ] {
        let line = format!("{prefix}  at main");
        assert_eq!(rules().without_prefixes(&line).last(), Some(Unprefixed { label, text: "  at main" }));
    }
}

#[test]
fn programs_under_one_runner_are_read_apart() {
    let lines = [
        "[api] TypeError: no",
        "[web]     at render (/src/web.js:9:1)",
        "[api]     at main (/src/api.js:2:1)",
        "[api] npm run api exited with code 1",
        "[web] Found 0 errors.",
    ];
    assert_eq!((verdict(&lines), find(&lines)[0].file.as_deref()), (Some(3), Some("/src/api.js")));
}

#[test]
fn advice_usage_and_timing_cancel_no_error() {
    for after in ["Try 'x --help'.", "usage: x [-v]", "Total time: 2 s", "Did you mean one of these?\nbuild\nbundle"] {
        assert_eq!(verdict(&split(&format!("error: no task biuld\n{after}"))), Some(0), "{after}");
    }
}

#[test]
fn a_loop_or_filter_that_only_shows_text_does_not_fail_by_it() {
    let fails = |command| failure_of(rules(), Some(command), &["a.c:1:2: error: no"], |_| "").is_some();
    assert!(!fails("for f in *.log; do cat $f; done") && fails("for f in *.c; do cc $f; done"));
    assert!(!fails("perl -ne 'print if /error/' build.log") && fails("perl build.pl"));
}

#[test]
fn red_is_a_failure_only_in_a_message() {
    let fails = |command, line: &'static str, red| failure_of(rules(), Some(command), &[line], |_| red).is_some();
    for (line, red) in [("Virhe: ei yhteyttä", "Virhe:"), ("接続できませんでした", "接続できませんでした")]
    {
        assert!(fails("./sync", line, red) && !fails("./sync", line, "") && !fails("cat log", line, red), "{line}");
    }
    // Aliases hide that these are git diff, git status, git branch, ls and grep.
    for line in ["-the old line: gone", "\tmodified:   a.c", "?? new file", "  origin/HEAD -> main", "an old copy.zip"]
    {
        assert!(!fails("g", line, line.trim()), "{line}");
    }
    assert!(!fails("g", "total: the sum of all", "total"));
}

#[test]
fn an_unusual_line_is_kept_though_no_rule_knows_it() {
    let mut lines = Vec::from_iter((0..2000).map(|number| format!("copied {number}")));
    lines[900] = "quota reached on volume 2".into();
    assert!(fit(&Vec::from_iter(lines.iter().map(String::as_str)), 1000).text.contains("quota reached"));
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
fn every_distinct_error_is_found() {
    let errors: Vec<_> = (0..100).map(|number| format!("a.c:{}:1: error: bad", number / 2 + 1)).collect();
    let problems = find(&errors.iter().map(String::as_str).collect::<Vec<_>>());
    assert!(problems.iter().map(|problem| problem.line).eq((1..=50).map(Some)));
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
    #![proptest_config(crate::testing::seeded(24))]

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
    #![proptest_config(crate::testing::seeded(512))]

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
