//! Rounds in written output. Recordings of real watchers are replayed in `tests/scenarios/watchers.rs`.

use std::time::Duration;

use proptest::prelude::*;

use super::rule::BUILT_IN;
use super::{Health, Round, Running, newest};
use crate::analysis::problems::spellings;
use crate::analysis::rules::{LineRule, Rulebook};

const PAUSED: Duration = Duration::from_secs(5);
const TYPE_ERROR: &str = "a.ts:1:7 - error TS2322: No.";

fn judge(command: &str, ports: &[u16], silent_for: Duration, text: &str) -> Round {
    let (lines, command) = (&Vec::from_iter(text.lines()), Some(command));
    newest(Rulebook::built_in(), &Running { lines, command, ports: Some(ports), silent_for, ..Running::default() })
}

#[test]
fn every_built_in_rule_holds_on_its_examples() {
    for rule in BUILT_IN.iter() {
        assert!(!rule.examples().0.is_empty(), "{}", rule.id());
        rule.check_examples(spellings).unwrap();
    }
}

#[test]
fn the_health_is_that_of_the_newest_round() {
    let trace =
        "Traceback (most recent call last):\n  File \"/src/a.py\", line 3, in get\n    1 / 0\nZeroDivisionError: no";
    let cases: [(&str, &[u16], &str, Health, usize); 21] = [
        ("./build", &[], "step 1\nError: retrying", Health::Unknown, 1),
        ("./build", &[], "3 passed", Health::Unknown, 0),
        ("tail -f log", &[], "[nodemon] app crashed - waiting", Health::Unknown, 0),
        ("./serve", &[80], "", Health::Ok, 0),
        ("./serve", &[80], &format!("Listening on port 80\n{trace}"), Health::Ok, 1),
        ("./serve", &[80], "Listening on port 80\nSyntaxError: Unexpected end of JSON input", Health::Ok, 1),
        ("./serve", &[80], "Listening on port 80\nModuleNotFoundError: No module named 'a'", Health::Failing, 1),
        ("./serve", &[], "Listening on port 80", Health::Unknown, 0),
        ("./serve", &[], &format!("Listening on port 80\nRestarting...\n{trace}"), Health::Failing, 1),
        // The reloader holds the port.
        ("./serve", &[80], &format!("Reloading...\nListening on :80\nReloading...\n{trace}"), Health::Failing, 1),
        ("./serve", &[80], "Reloading...\nListening on :80\nReloading...", Health::Busy, 0),
        ("entr make", &[], "a.c:1:1: error: no\nmake: *** [all] Error 1", Health::Failing, 1),
        ("entr t", &[], "a.c:1:1: error: no\nmake: *** [all] Error 1\n3 passed", Health::Ok, 0),
        ("entr t", &[], "3 passed\ncollecting tests", Health::Unknown, 0),
        ("t", &[], "[Running: t]\n--- FAIL: TestA (0.00s)\n1 failed\n3 passed\n[Finished running]", Health::Failing, 1),
        ("dev", &[], "Watching for changes", Health::Unknown, 0),
        (
            "t",
            &[],
            " RERUN  b.js\n Tests  1 failed | 1 passed (2)\n PASS  Waiting for file changes...",
            Health::Failing,
            1,
        ),
        ("t", &[], "Restarting 'a.js'\nhello\nCompleted running 'a.js'", Health::Ok, 0),
        ("t", &[], "Restarting 'a.js'\nTypeError: no\nCompleted running 'a.js'", Health::Failing, 1),
        ("t", &[], "Restarting 'a.js'\nCould not connect\nCompleted running 'a.js'", Health::Unknown, 0),
        ("t", &[], "Restarting 'a.js'\nServer: listen EADDRINUSE :80\nCompleted running 'a.js'", Health::Failing, 1),
    ];
    for (command, ports, text, health, problems) in cases {
        let round = judge(command, ports, PAUSED, text);
        assert_eq!((round.health, round.problems.len()), (health, problems), "{command}: {text}\n{round:?}");
    }
}

#[test]
fn a_reloaders_port_is_no_evidence_for_a_server_that_never_started() {
    let text = "WARNING:  StatReload detected changes in 'api.py'. Reloading...\nDATABASE_URL is not set";
    assert_eq!(judge("uvicorn --reload", &[80], Duration::from_secs(60), text).health, Health::Unknown);
}

#[test]
fn programs_that_share_a_pane_have_their_own_rounds() {
    let broken =
        format!("Starting compilation in watch mode...\n{TYPE_ERROR}\nFound 1 error. Watching for file changes.");
    let restarted = "[nodemon] restarting due to changes...\nListening on port 80";
    let labelled = |label: &str, text: &str| String::from_iter(text.lines().map(|line| format!("{label}{line}\n")));
    for (types, api) in [("", ""), ("[types] ", "[api] "), ("web:dev: ", "api:dev: "), ("web-1 | ", "api-1 | ")] {
        let text = labelled(types, &broken) + &labelled(api, restarted);
        let round = judge("npm run dev", &[80], PAUSED, &text);
        assert_eq!((round.health, round.problems.len()), (Health::Failing, 1), "{text}");
        let mended = "File change detected. Starting incremental compilation...\nFound 0 errors. Watching";
        let round = judge("npm run dev", &[80], PAUSED, &(text + &labelled(types, mended)));
        assert_eq!((round.health, round.problems.len()), (Health::Ok, 0), "{types}");
    }
}

fn lines_of_watchers() -> impl Strategy<Value = String> {
    let examples = BUILT_IN.iter().flat_map(|rule| rule.examples().0.to_vec());
    let lines = Vec::from_iter(examples.chain([TYPE_ERROR, "3 passed", "1 failed", "", "text"].map(String::from)));
    prop::collection::vec(prop::sample::select(lines), 0..20).prop_map(|lines| lines.join("\n"))
}

proptest! {
    #![proptest_config(crate::testing::seeded(300))]

    #[test]
    fn output_that_ends_in_a_failed_round_is_failing(before in lines_of_watchers(), listens: bool) {
        let text = format!("{before}\nRestarting...\n{TYPE_ERROR}\n[nodemon] app crashed - waiting");
        let round = judge("dev", if listens { &[80] } else { &[] }, Duration::ZERO, &text);
        prop_assert_eq!(round.health, Health::Failing);
        prop_assert!(round.problems.iter().any(|problem| problem.message.contains("TS2322")));
    }

    #[test]
    fn problems_lie_in_the_round(text in lines_of_watchers(), listens: bool) {
        let round = judge("dev --watch", if listens { &[80] } else { &[] }, PAUSED, &text);
        let lines = round.first_line..text.lines().count();
        prop_assert!(round.problems.iter().all(|problem| lines.contains(&problem.index)));
    }
}
