//! How signs are weighed against each other, against time, and against what the processes say.

use std::time::Duration;

use proptest::prelude::*;

use super::corpus::{self, captured};
use super::{screen, verdict};
use crate::analysis::state::{LONGEST_EVIDENCE, LastCommand, Observation, State};
use crate::model::{Holder, Job};

fn still(seconds: u64) -> Option<Duration> {
    Some(Duration::from_secs(seconds))
}

#[test]
fn a_spinner_is_work_until_it_has_long_stood_still() {
    for (agent, _) in corpus::CAPTURED {
        let state =
            |name, still_for| captured(agent, name).observe(|seen| verdict(Observation { still_for, ..seen })).state;
        assert_eq!(state("working", still(2)), State::Running, "{agent}");
        assert_eq!(state("working", still(60)), State::Unknown, "{agent}");
        assert_eq!(state("finished", still(60)), State::Idle, "{agent}");
        assert_eq!(state("asking to run a command", still(60)), State::NeedsInput, "{agent}");
    }
}

#[test]
fn an_agent_that_waits_for_a_task_is_at_work_however_long_its_screen_stands_still() {
    let waiting = captured("claude", "waiting for a background agent");
    assert_eq!(waiting.observe(|seen| verdict(Observation { still_for: still(600), ..seen })).state, State::Running);
}

#[test]
fn an_option_with_no_number_is_whole_when_it_wraps() {
    let border = "▔".repeat(30);
    let options =
        ["    No, and leave the folder", "    as it is", "  ❯ Yes, trust this folder and", "    all inside it"];
    let lines = [&[&border, "  Trust it?", ""], &options[..], &["", "  enter to confirm"]].concat();
    let question = verdict(screen(&lines, "claude")).question.unwrap();
    assert_eq!(question.options, ["No, and leave the folder as it is", "Yes, trust this folder and all inside it"]);
}

#[test]
fn the_default_in_a_bsd_question_is_no_option() {
    let question = verdict(screen(&["overwrite b.txt? (y/n [n])"], "cp")).question.unwrap();
    assert_eq!(question.options, ["y", "n"]);
}

#[test]
fn a_reply_without_its_closing_line_is_work_only_while_it_grows() {
    let writing = captured("claude", "writing a reply, with a draft");
    let state = |still_for| writing.observe(|seen| verdict(Observation { still_for, ..seen })).state;
    assert_eq!([still(0), still(5)].map(state), [State::Running, State::Idle]);
}

#[test]
fn a_title_that_disagrees_with_a_spinner_gives_unknown_but_yields_to_a_dialog() {
    let state = |agent, name, title, still_for| {
        captured(agent, name).observe(|seen| verdict(Observation { title, still_for, ..seen })).state
    };
    assert_eq!(state("codex", "working", "[ ! ] Action Required | app", None), State::Unknown);
    assert_eq!(state("gemini", "working", "◇  Ready (app)", still(4)), State::Unknown);
    assert_eq!(state("gemini", "working", "◇  Ready (app)", None), State::Running);
    assert_eq!(state("codex", "asking to run a command", "⠦ app", None), State::NeedsInput);
}

#[test]
fn an_agent_that_shows_nothing_known_is_unknown() {
    let seen = Observation { alternate_screen: true, ..screen(&["── Settings ──", "  Theme"], "claude") };
    assert_eq!(verdict(seen).state, State::Unknown);
}

#[test]
fn a_shell_that_has_the_terminal_is_idle_whatever_its_prompt_and_title() {
    let shell = Job { holder: Holder::Shell, ..Job::default() };
    for prompt in ["app on main ⚡", "[12:00] app >", ">", " me  ~/app  main "] {
        let lines = ["error: no such file", prompt];
        let got = verdict(Observation { foreground: Some(&shell), title: "✳ Claude Code", ..screen(&lines, "zsh") });
        assert_eq!((got.state, got.agent), (State::Idle, None), "{prompt}");
    }
}

#[test]
fn a_command_fails_by_its_status_a_signal_or_its_own_word() {
    for (last_command, state) in [
        (LastCommand::Exited(2), State::Failed),
        (LastCommand::Killed(9), State::Failed),
        (LastCommand::SaidToFail("make: *** [all] Error 1"), State::Failed),
        (LastCommand::Exited(0), State::Idle),
        (LastCommand::Exited(130), State::Idle),
        (LastCommand::Killed(2), State::Idle),
    ] {
        for is_dead in [false, true] {
            let got = verdict(Observation { last_command: Some(last_command), is_dead, ..screen(&["$"], "bash") });
            assert_eq!(got.state, state, "{last_command:?}");
        }
    }
}

#[test]
fn a_label_asks_only_if_it_names_something_to_fill_in() {
    for (line, still_for, state) in [
        ("Name:", None, State::NeedsInput),
        ("Access token:", None, State::NeedsInput),
        ("Favourite colour:", None, State::Unknown),
        ("Favourite colour:", still(3), State::NeedsInput),
        ("Refreshing access token:", still(30), State::Running),
        ("Error:", still(30), State::Unknown),
    ] {
        assert_eq!(verdict(Observation { still_for, ..screen(&[line], "python3") }).state, state, "{line}");
    }
}

#[test]
fn the_answers_on_a_prompts_line_are_its_options() {
    for (job, line, options) in [
        ("apt", "Continue? [Y/n]", &["Y", "n"][..]),
        ("ssh", "Continue connecting (yes/no/[fingerprint])?", &["yes", "no", "fingerprint"]),
        ("aider", "Add file to the chat? (Y)es/(N)o [Yes]:", &["(Y)es", "(N)o"]),
        ("sudo", "[sudo] password for me:", &[]),
    ] {
        let question = verdict(screen(&["", "earlier output", line], job)).question.unwrap();
        assert_eq!(question.text, line);
        assert_eq!(question.options, options);
    }
}

fn any_line() -> impl Strategy<Value = String> {
    let lines: Vec<_> = corpus::FIRST.lines().collect();
    (prop::sample::select(lines), 0..4usize).prop_map(|(line, times)| line.replace('‸', "").repeat(times))
}

proptest! {
    #![proptest_config(crate::testing::seeded(256))]

    #[test]
    fn any_screen_gets_short_evidence_and_a_question_only_if_it_asks(
        lines in prop::collection::vec(any_line(), 0..30),
        cursor_line in prop_oneof![0..32usize, Just(usize::MAX)],
        alternate_screen: bool,
        job in prop::option::of(prop::sample::select(&["", "-zsh", "less", "é", "claude", "codex", "gemini", "aider"][..])),
    ) {
        let lines: Vec<_> = lines.iter().map(String::as_str).collect();
        let got = verdict(Observation { lines: &lines, cursor_line, alternate_screen, job, ..Observation::default() });
        prop_assert!((1..=LONGEST_EVIDENCE).contains(&got.evidence.chars().count()));
        prop_assert_eq!(got.question.is_some(), got.state == State::NeedsInput);
    }

    #[test]
    fn no_draft_changes_the_state(
        agent in prop::sample::select(&["claude", "codex", "gemini"][..]),
        name in prop::sample::select(&["finished", "working", "an API error"][..]),
        draft in prop::collection::vec(any_line(), 1..6),
    ) {
        let (screen, job) = (captured(agent, name), Job { agent: Some(agent.into()), ..Job::default() });
        let got = screen.observe(|seen| {
            let indent = if agent == "gemini" { "   " } else { "  " };
            let typed: Vec<_> = draft.iter().map(|line| format!("{indent}{line}")).collect();
            let (above, below) = seen.lines.split_at(seen.cursor_line + 1);
            let lines = [above, &Vec::from_iter(typed.iter().map(|line| line.trim_end())), below].concat();
            verdict(Observation { lines: &lines, cursor_line: seen.cursor_line + typed.len(), foreground: Some(&job), ..seen })
        });
        prop_assert_eq!(got.state, screen.label, "{:?}", got);
    }
}
