//! The states of real programs and of agents' screens, and `explain`.

use serde_json::{Value, json};

use crate::support::iterm2::Pane;
use crate::support::screens::{AGENTS, CONVERSATION, drawing};
use crate::support::{Client, assert_has, assert_keys, eventually, listed};
use crate::{BINARY, start};

fn entry(client: &Client, pane: &Pane) -> Value {
    let listing = client.call("list_sessions", json!({"detail": true}));
    listed(&listing).into_iter().find(|entry| entry["session_id"] == pane.id).expect("the pane is listed").clone()
}

/// The pane's entry, once it has this state.
#[track_caller]
fn once(client: &Client, pane: &Pane, state: &str) -> Value {
    let mut last = Value::Null;
    eventually(&format!("the pane is {state}"), || {
        last = entry(client, pane);
        last["state"] == state
    });
    last
}

#[test]
fn agents_are_followed_through_a_conversation_by_their_job_or_their_looks() {
    for agent in AGENTS {
        let (_iterm2, me, client) = start();
        for pane in [agent, "ssh box"].map(|command| me.tab_running(command)) {
            for (screen, state) in CONVERSATION {
                pane.feed(drawing(agent, screen).as_bytes());
                assert_keys(&entry(&client, &pane), json!({"state": state, "agent": agent}));
            }
            assert_has(entry(&client, &pane)["question"]["text"].to_string(), "touch x");
        }
    }
}

#[test]
fn a_spinner_that_stands_still_becomes_unknown_until_it_moves() {
    let (_iterm2, me, client) = start();
    let pane = me.tab_running("claude");
    pane.feed(drawing("claude", "working").as_bytes());
    assert_has(once(&client, &pane, "unknown")["evidence"].to_string(), "nothing has changed");
    pane.feed(drawing("claude", "working, with a draft").as_bytes());
    assert_eq!(entry(&client, &pane)["state"], "running");
}

#[test]
fn a_shell_with_no_integration_goes_from_idle_to_asking_to_running() {
    let (_iterm2, me, client) = start();
    let pane = me.new_tab();
    let shell = pane.plain_bash("app on main ~ ");
    once(&client, &pane, "idle");
    shell.home.write("ask", "printf 'Name: '; read name; printf 'Refreshing access token: '; read token");
    shell.enter("sh ask");
    assert_eq!(once(&client, &pane, "needs_input")["question"]["text"], "Name:");
    shell.press("x\n");
    eventually("the label shows", || pane.text().contains("access token:"));
    assert_eq!(entry(&client, &pane)["state"], "running");
}

#[test]
fn fzf_and_an_editor_that_git_waits_for_need_the_person() {
    let (_iterm2, me, client) = start();
    let commit = "GIT_EDITOR='vim -u NONE' git -c user.name=a -c user.email=a@b commit --allow-empty";
    for (command, asked) in [("seq 3 | fzf", "fzf"), (commit, "git is waiting")] {
        let pane = me.new_tab();
        let shell = pane.bash();
        shell.execute("git init -q");
        shell.enter(command);
        eventually(asked, || entry(&client, &pane)["question"].to_string().contains(asked));
    }
}

#[test]
fn explain_shows_the_rule_that_decided() {
    let (iterm2, me, _) = start();
    let pane = me.tab_running("claude");
    pane.feed(drawing("claude", "an API error").as_bytes());
    let explained = iterm2.server(BINARY, &me).run(&["explain", &pane.id]).stdout;
    assert_has(&explained, "state     failed\n");
    assert_has(&explained, "rule      claude.api-error\n");
}
