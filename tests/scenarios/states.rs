//! The states of real programs and of agents' screens, a pane's name, and `explain`.

use serde_json::{Value, json};

use crate::support::Terminal;
use crate::support::calls::token;
use crate::support::screens::drawing;
use crate::support::{assert_has, assert_keys, assert_lacks, listed, string};

fn a_spinner_that_stands_still_becomes_unknown_until_it_moves(terminal: &Terminal) {
    let client = terminal.server().start();
    let pane = terminal.program_named("claude");
    terminal.print(&pane, &drawing("claude", "working"));
    assert_has(client.once(&pane, "unknown")["evidence"].to_string(), "nothing has changed");
    terminal.print(&pane, &drawing("claude", "working, with a draft"));
    client.once(&pane, "running");
}

fn a_plain_label_asks_but_one_that_awaits_its_result_does_not(terminal: &Terminal) {
    let client = terminal.server().start();
    let pane = terminal.bash();
    let script =
        terminal.sandbox.write("ask", "printf 'Name: '; read name; printf 'Refreshing access token: '; sleep 600");
    terminal.enter(&pane, &format!("sh {script}"));
    assert_eq!(client.once(&pane, "needs_input")["question"]["text"], "Name:");
    terminal.press(&pane, "x\n");
    terminal.await_text(&pane, "access token:");
    assert_eq!(client.entry(&pane)["state"], "running");
}

fn an_editor_needs_the_person_only_while_git_waits_for_it(terminal: &Terminal) {
    let client = terminal.server().start();
    let (committing, editing) = (terminal.bash(), terminal.bash());
    terminal.execute(&committing, "git init -q; git config user.name a; git config user.email a@b");
    terminal.enter(&committing, "GIT_EDITOR='vim -u NONE' git commit --allow-empty");
    terminal.enter(&editing, "vim -u NONE notes");
    [&committing, &editing].iter().for_each(|pane| terminal.await_text(pane, "\n~"));
    assert_has(client.once(&committing, "needs_input")["question"].to_string(), "git is waiting");
    assert_eq!(client.entry(&editing)["state"], "unknown");
}

fn fzf_asks_and_so_does_less_unless_it_follows_a_file(terminal: &Terminal) {
    let client = terminal.server().start();
    let log = terminal.sandbox.write("log", "Continue? [y/N]\n");
    let [picking, following] = [(); 2].map(|()| terminal.bash());
    terminal.enter(&picking, "seq 3 | fzf");
    terminal.await_text(&picking, "3/3");
    assert_has(client.once(&picking, "needs_input")["question"].to_string(), "fzf");
    terminal.enter(&following, &format!("less +F {log}"));
    terminal.await_text(&following, "Waiting for data");
    assert_eq!(client.entry(&following)["state"], "running");
    terminal.press(&following, "\x03");
    client.once(&following, "needs_input");
}

fn explain_shows_the_rule_that_decided_and_only_what_the_gate_allows(terminal: &Terminal) {
    let (asking, secret) = (terminal.program_named("codex"), terminal.silent());
    terminal.print(&asking, &drawing("codex", "asking to run a command"));
    terminal.print(&secret, &format!("\x1b]2;{0}\x07Use {0}? [y/N] ", token()));
    let explained = terminal.server().run(&["explain", &asking]).stdout;
    for row in [
        "state     needs_input\n",
        "rule      codex.dialog-keys\n",
        "agent     codex, known by its ",
        "option    Yes, proceed (y)\n",
        "holds     agent.dialog-keys, for needs_input: Press enter to confirm",
    ] {
        assert_has(&explained, row);
    }
    let redacted = terminal.server().run(&["explain", &secret]).stdout;
    assert_has(&redacted, "prompt.yes-no");
    assert_lacks(&redacted, &token());
    let hidden = terminal.server().run(&["--hide", &asking, "explain", &asking]);
    assert_eq!((hidden.code, hidden.stdout.as_str()), (Some(1), ""));
    assert_has(hidden.stderr, "not found");
}

fn a_status_lasts_no_longer_than_the_job_that_it_was_set_for(terminal: &Terminal) {
    let (client, pane) = (terminal.server().start(), terminal.bash());
    terminal.enter(&pane, "sleep 600");
    client.once(&pane, "running");
    client.call("set_status", json!({"session_id": pane, "state": "waiting"}));
    assert_keys(&terminal.server().start().entry(&pane), json!({"state": "needs_input", "agent_status": "waiting"}));
    terminal.press(&pane, "\x03");
    assert_eq!(client.once(&pane, "idle")["agent_status"], Value::Null);
    terminal.enter(&pane, "sleep 601");
    client.once(&pane, "running");
}

fn an_agent_at_its_input_box_is_idle_though_it_said_that_it_works(terminal: &Terminal) {
    let (client, pane) = (terminal.server().start(), terminal.program_named("claude"));
    client.call("set_status", json!({"session_id": pane, "state": "working"}));
    terminal.print(&pane, &drawing("claude", "finished"));
    assert_keys(&client.entry(&pane), json!({"state": "idle", "agent_status": "working"}));
}

fn a_pane_has_one_name_everywhere_and_that_name_selects_it(terminal: &Terminal) {
    let (client, shop) = (terminal.server().start(), terminal.sandbox.directory("shop"));
    let panes = ["✳ Claude Code", "dev@box: ~/shop", "api", "others"].map(|title| {
        let pane = terminal.bash_in(&shop);
        terminal.set_title(&pane, title);
        pane
    });
    let status: Value = serde_json::from_str(&terminal.outside().run(&["status", "--json"]).stdout).unwrap();
    let listings = [false, true].map(|detail| client.call("list_sessions", json!({"detail": detail})));
    for (pane, start) in panes.iter().zip(["shop (", "shop (", "api", "others ("]) {
        let entries = listings.iter().flat_map(listed).chain(status["sessions"].as_array().unwrap());
        let names = Vec::from_iter(entries.filter(|it| it["session_id"] == *pane).map(|it| string(it, "name")));
        assert!(names == [names[0]; 3] && names[0].starts_with(start), "{names:?}");
        assert_eq!(client.call("get_session_info", json!({"session_id": names[0]}))["session_id"], *pane);
    }
    assert_has(client.error("get_session_info", json!({"session_id": "shop"})), "several panes");
}

on_both_terminals![
    a_spinner_that_stands_still_becomes_unknown_until_it_moves,
    a_plain_label_asks_but_one_that_awaits_its_result_does_not,
    an_editor_needs_the_person_only_while_git_waits_for_it,
    fzf_asks_and_so_does_less_unless_it_follows_a_file,
    explain_shows_the_rule_that_decided_and_only_what_the_gate_allows,
    a_status_lasts_no_longer_than_the_job_that_it_was_set_for,
    an_agent_at_its_input_box_is_idle_though_it_said_that_it_works,
    a_pane_has_one_name_everywhere_and_that_name_selects_it,
];
