//! The states of real programs and of agents' screens, `explain`, and the person's own rules.

use serde_json::{Value, json};

use crate::support::calls::token;
use crate::support::screens::{AGENTS, CONVERSATION, drawing};
use crate::support::tmux::SILENT;
use crate::support::{Client, Server, Tmux, assert_has, assert_keys, assert_lacks, eventually, listed};
use crate::{BINARY, start};

fn entry(client: &Client, pane: &str) -> Value {
    let listing = client.call("list_sessions", json!({"detail": true}));
    listed(&listing).into_iter().find(|entry| entry["session_id"] == pane).expect("the pane is listed").clone()
}

/// The pane's entry, once it has this state.
#[track_caller]
fn once(client: &Client, pane: &str, state: &str) -> Value {
    let mut last = Value::Null;
    eventually(&format!("{pane} is {state}"), || {
        let now = entry(client, pane);
        if now["evidence"] != last["evidence"] {
            println!("{now}");
        }
        last = now;
        last["state"] == state
    });
    last
}

fn await_text(tmux: &Tmux, pane: &str, text: &str) {
    eventually(&format!("{pane} shows {text}"), || tmux.screen(pane).contains(text));
}

/// A server whose person has this rule file.
fn with_rules(tmux: &Tmux, rules: &str) -> Server {
    tmux.sandbox.write("config/mcp-server-iterm2/rules.toml", rules);
    tmux.server(BINARY).env("XDG_CONFIG_HOME", tmux.sandbox.path("config"))
}

#[test]
fn agents_are_followed_through_a_conversation_by_their_processes_or_their_looks() {
    for agent in AGENTS {
        let (tmux, client) = start();
        for pane in [agent, "ssh"].map(|program| tmux.program_named(program)) {
            for (screen, state) in CONVERSATION {
                tmux.print(&pane, &drawing(agent, screen));
                assert_eq!(once(&client, &pane, state)["agent"], agent, "{screen}");
            }
            let question = &entry(&client, &pane)["question"];
            assert_has(question["text"].to_string(), "touch x");
            assert!(question["options"].as_array().unwrap().last().unwrap().as_str().unwrap().starts_with("No"));
        }
    }
}

#[test]
fn a_spinner_that_stands_still_becomes_unknown_until_it_moves() {
    let (tmux, client) = start();
    let pane = tmux.program_named("claude");
    tmux.print(&pane, &drawing("claude", "working"));
    assert_has(once(&client, &pane, "unknown")["evidence"].to_string(), "nothing has changed");
    tmux.print(&pane, &drawing("claude", "working, with a draft"));
    once(&client, &pane, "running");
}

#[test]
fn a_plain_label_asks_but_one_that_awaits_its_result_does_not() {
    let (tmux, client) = start();
    let pane = tmux.bash();
    let script = tmux.sandbox.write("ask", "printf 'Name: '; read name; printf 'Refreshing access token: '; sleep 600");
    tmux.enter(&pane, &format!("sh {script}"));
    assert_eq!(once(&client, &pane, "needs_input")["question"]["text"], "Name:");
    tmux.run(&["send-keys", "-t", &pane, "x", "Enter"]);
    await_text(&tmux, &pane, "access token:");
    assert_eq!(entry(&client, &pane)["state"], "running");
}

#[test]
fn an_editor_needs_the_person_only_while_git_waits_for_it() {
    let (tmux, client) = start();
    let (committing, editing) = (tmux.bash(), tmux.bash());
    tmux.execute(&committing, "git init -q; git config user.name a; git config user.email a@b");
    tmux.enter(&committing, "GIT_EDITOR='vim -u NONE' git commit --allow-empty");
    tmux.enter(&editing, "vim -u NONE notes");
    [&committing, &editing].iter().for_each(|pane| await_text(&tmux, pane, "\n~"));
    assert_has(once(&client, &committing, "needs_input")["question"].to_string(), "git is waiting");
    assert_eq!(entry(&client, &editing)["state"], "unknown");
}

#[test]
fn fzf_asks_and_so_does_less_unless_it_follows_a_file() {
    let (tmux, client) = start();
    let log = tmux.sandbox.write("log", "Continue? [y/N]\n");
    let [picking, following] = [(); 2].map(|()| tmux.bash());
    tmux.enter(&picking, "seq 3 | fzf");
    await_text(&tmux, &picking, "3/3");
    assert_has(once(&client, &picking, "needs_input")["question"].to_string(), "fzf");
    tmux.enter(&following, &format!("less +F {log}"));
    await_text(&tmux, &following, "Waiting for data");
    assert_eq!(entry(&client, &following)["state"], "running");
    tmux.run(&["send-keys", "-t", &following, "C-c"]);
    once(&client, &following, "needs_input");
}

#[test]
fn a_shell_with_no_hook_is_idle_at_any_prompt_and_failed_after_a_verdict() {
    let (tmux, client) = start();
    let (unusual, building) = (tmux.window("exec env PS1='app on main ~ ' bash --norc"), tmux.bash());
    await_text(&tmux, &unusual, "on main");
    once(&client, &unusual, "idle");
    let make = tmux.sandbox.script("make", "#!/bin/sh\necho 'make: *** [Makefile:2: all] Error 1'\n");
    tmux.execute(&building, &make);
    assert_has(once(&client, &building, "failed")["evidence"].to_string(), "inferred");
}

#[test]
fn a_program_that_a_signal_killed_has_failed() {
    let (tmux, client) = start();
    tmux.run(&["set", "-g", "remain-on-exit", "on"]);
    once(&client, &tmux.window("kill -9 $$"), "failed");
}

#[test]
fn explain_shows_the_rule_that_decided_and_only_what_the_gate_allows() {
    let tmux = Tmux::default();
    let (asking, secret) = (tmux.program_named("codex"), tmux.window(SILENT));
    tmux.print(&asking, &drawing("codex", "asking to run a command"));
    tmux.print(&secret, &format!("\x1b]2;{0}\x07Use {0}? [y/N] ", token()));
    let explained = tmux.server(BINARY).run(&["explain", &asking]).stdout;
    for row in [
        "state     needs_input\n",
        "rule      codex.dialog-keys\n",
        "agent     codex, known by its ",
        "option    Yes, proceed (y)\n",
        "holds     codex.title-asks, for needs_input: [ ! ] Action Required",
    ] {
        assert_has(&explained, row);
    }
    let redacted = tmux.server(BINARY).run(&["explain", &secret]).stdout;
    assert_has(&redacted, "prompt.yes-no");
    assert_lacks(&redacted, &token());
    let hidden = tmux.server(BINARY).run(&["--hide", &asking, "explain", &asking]);
    assert_eq!((hidden.code, hidden.stdout.as_str()), (Some(1), ""));
    assert_has(hidden.stderr, "not found");
}

#[test]
fn the_manuals_rules_work_and_a_running_server_follows_their_file() {
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/detection.md")).unwrap();
    let (rules, _) = manual.split_once("```toml\n").unwrap().1.split_once("```").unwrap();
    let tmux = Tmux::default();
    let (client, pane) = (with_rules(&tmux, "").start(), tmux.window(SILENT));
    tmux.print(&pane, "Fortfahren [J/n] ");
    once(&client, &pane, "running");
    // As an editor on Windows saves it.
    let server = with_rules(&tmux, &format!("\u{feff}{}", rules.replace('\n', "\r\n")));
    assert_keys(&once(&client, &pane, "needs_input")["question"], json!({"options": ["J", "n"]}));
    let explained = server.run(&["explain", &pane]);
    assert_has(explained.stdout, "prompt.german-yes-no (yours)");
    assert_eq!(explained.stderr, "");
}

#[test]
fn a_mistake_in_the_persons_rules_names_its_line_and_leaves_the_built_in_ones_working() {
    let tmux = Tmux::default();
    let server = with_rules(&tmux, "[[rule]]\nid = 'prompt.mine'\nstate = 'idle'\nwhere = 'cursor'\npattern = '(a'\n");
    let pane = tmux.window(SILENT);
    tmux.print(&pane, "Continue? [y/N] ");
    let explained = server.run(&["explain", &pane]);
    assert_has(explained.stdout, "rule      prompt.yes-no\n");
    assert_has(explained.stderr, "rules.toml:5: this is not a valid regular expression");
}
