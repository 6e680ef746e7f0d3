//! The states of real programs and of agents' screens, `explain`, and the person's own rules.

use serde_json::json;

use crate::support::screens::{AGENTS, CONVERSATION, drawing};
use crate::support::tmux::SILENT;
use crate::support::{Server, Tmux, assert_has, assert_keys, eventually};
use crate::{BINARY, start};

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
                assert_eq!(client.once(&pane, state)["agent"], agent, "{screen}");
            }
            let question = &client.entry(&pane)["question"];
            assert_has(question["text"].to_string(), "touch x");
            assert!(question["options"].as_array().unwrap().last().unwrap().as_str().unwrap().starts_with("No"));
        }
    }
}

#[test]
fn a_shell_with_no_hook_is_idle_at_any_prompt_and_failed_after_a_verdict() {
    let (tmux, client) = start();
    let (unusual, building) = (tmux.window("exec env PS1='app on main ~ ' bash --norc"), tmux.bash());
    await_text(&tmux, &unusual, "on main");
    client.once(&unusual, "idle");
    let make = tmux.sandbox.script("make", "#!/bin/sh\necho 'make: *** [Makefile:2: all] Error 1'\n");
    tmux.execute(&building, &make);
    assert_has(client.once(&building, "failed")["evidence"].to_string(), "inferred");
}

#[test]
fn a_program_that_a_signal_killed_has_failed() {
    let (tmux, client) = start();
    tmux.run(&["set", "-g", "remain-on-exit", "on"]);
    client.once(&tmux.window("kill -9 $$"), "failed");
}

#[test]
fn the_manuals_rules_work_and_a_running_server_follows_their_file() {
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/rules.md")).unwrap();
    let (rules, _) =
        manual.split("```toml\n").find(|block| block.contains("[[rule]]\nid")).unwrap().split_once("```").unwrap();
    let tmux = Tmux::default();
    let (client, pane) = (with_rules(&tmux, "").start(), tmux.window(SILENT));
    tmux.print(&pane, "Fortfahren [J/n] ");
    client.once(&pane, "running");
    // As an editor on Windows saves it.
    let server = with_rules(&tmux, &format!("\u{feff}{}", rules.replace('\n', "\r\n")));
    assert_keys(&client.once(&pane, "needs_input")["question"], json!({"options": ["J", "n"]}));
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
