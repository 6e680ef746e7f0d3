//! Waits on several panes and on states, and `get_activity`, in shells with no hook.

use serde_json::{Value, json};

use crate::start;
use crate::support::screens::{AGENTS, drawing};
use crate::support::tmux::SILENT;
use crate::support::{Client, Tmux, assert_has, assert_keys, assert_lacks, calls, eventually, numbered, string};

const FAILING_MAKE: &str =
    "#!/bin/sh\n: > \"$0.started\"\nread go\necho \"a.c:3:1: error: no\"\necho 'make: *** [Makefile:2: all] Error 1'\n";

fn others(until: &[&str], new_only: bool) -> Value {
    json!({"session_ids": ["others"], "until": until, "new_only": new_only})
}

/// Starts a build that fails once it is sent Enter.
fn start_build(tmux: &Tmux, pane: &str) -> String {
    let make = tmux.sandbox.script("make", FAILING_MAKE);
    tmux.enter(pane, &make);
    eventually("the build runs", || std::fs::remove_file(format!("{make}.started")).is_ok());
    make
}

fn activity(client: &Client, earlier: &Value) -> Value {
    client.call("get_activity", json!({"cursor": earlier["cursor"]}))
}

fn ids(activity: &Value) -> Vec<&str> {
    activity["sessions"].as_array().unwrap().iter().map(|pane| string(pane, "session_id")).collect()
}

#[test]
fn a_wait_on_the_others_gives_the_agent_that_asks_and_then_the_one_that_finishes() {
    let (tmux, client) = start();
    let panes = AGENTS.map(|agent| tmux.program_named(agent));
    AGENTS.iter().zip(&panes).for_each(|(agent, pane)| tmux.print(pane, &drawing(agent, "working")));
    tmux.print("%0", "Am I asking? [y/N] ");
    for (agent, pane) in AGENTS.iter().zip(&panes) {
        let asking = client.begin_wait(others(&["needs_input", "idle"], true));
        tmux.print(pane, &drawing(agent, "asking to run a command"));
        let asked = client.finish(asking).unwrap();
        assert_keys(&asked, json!({"session_id": pane, "outcome": "needs_input", "already_present": false}));
        assert_has(asked["question"]["text"].to_string(), "touch x");
        assert_keys(&client.call("wait_for", others(&["needs_input"], false)), json!({"already_present": true}));

        let finishing = client.begin_wait(others(&["needs_input", "idle"], true));
        tmux.print(pane, &drawing(agent, "finished"));
        assert_keys(&client.finish(finishing).unwrap(), json!({"session_id": pane, "outcome": "idle"}));
    }
}

#[test]
fn a_selector_may_match_several_panes_and_a_time_out_gives_the_state_of_each() {
    let (tmux, client) = start();
    let (idle, first, second) = (tmux.bash(), tmux.window("exec sleep 600"), tmux.window("exec sleep 601"));
    eventually("both run", || [&first, &second].iter().all(|it| tmux.format(it, "#{pane_current_command}") == "sleep"));
    let waiting = client.begin_wait(json!({"session_ids": ["job:sleep"], "pattern": "ready"}));
    tmux.print(&idle, "ready\n");
    tmux.print(&second, "ready\n");
    assert_keys(&client.finish(waiting).unwrap(), json!({"session_id": second, "line": "ready"}));

    let result = client.call("wait_for", json!({"session_ids": ["cmd:sleep", first], "pattern": "no", "timeout_s": 0}));
    assert_keys(&result, json!({"outcome": "timeout", "state": "running"}));
    assert_eq!(result.get("session_id"), None);
    assert_eq!(ids(&result), [first, second]);
    assert_has(client.error("wait_for", json!({"session_ids": ["job:none"], "pattern": "x"})), "not found");
}

#[test]
fn a_loop_of_waits_on_several_panes_sees_each_line_once() {
    let (tmux, client) = start();
    let (first, second) = (tmux.window(SILENT), tmux.window(SILENT));
    tmux.print(&first, "hit 1\nhit 2\n");
    tmux.print(&second, "hit 3\n");
    let mut cursor = Value::Null;
    let mut hits_until_a_time_out = || {
        let next = || {
            let request = json!({"session_ids": ["others"], "pattern": "hit", "cursor": cursor, "timeout_s": 0});
            let result = client.call("wait_for", request);
            assert_eq!(result["cursor_expired"], false);
            cursor = result["cursor"].clone();
            result["line"].as_str().map(String::from)
        };
        let mut hits = Vec::from_iter(std::iter::from_fn(next).take(9));
        hits.sort();
        hits
    };
    assert_eq!(hits_until_a_time_out(), ["hit 1", "hit 2", "hit 3"]);
    tmux.print(&second, &format!("hit 4\n{}", "more\n".repeat(60)));
    tmux.run(&["kill-pane", "-t", &first]);
    assert_eq!(hits_until_a_time_out(), ["hit 4"]);

    let forgotten = json!({"session_ids": ["others"], "pattern": "hit", "cursor": "a0123456789abcdef", "timeout_s": 0});
    assert_eq!(client.call("wait_for", forgotten)["cursor_expired"], true);
}

#[test]
fn a_program_that_ends_in_another_pane_is_news_once() {
    let (tmux, client) = start();
    tmux.run(&["set", "-g", "remain-on-exit", "on"]);
    let (dying, shell) = (tmux.window("read go; exit 4"), tmux.bash());
    let finishing = client.begin_wait(others(&["idle"], true));
    tmux.run(&["send-keys", "-t", &dying, "Enter"]);
    assert_keys(&client.finish(finishing).unwrap(), json!({"session_id": dying, "outcome": "closed"}));

    let ended = client.call("wait_for", others(&["command_end"], false));
    assert_keys(&ended, json!({"session_id": dying, "outcome": "command_end"}));
    let after_it = json!({"session_ids": ["others"], "until": ["command_end"], "cursor": ended["cursor"]});
    for request in [after_it, others(&["command_end"], true)] {
        let waiting = client.begin_wait(request);
        tmux.execute(&shell, "true");
        assert_keys(&client.finish(waiting).unwrap(), json!({"session_id": shell, "command": "true"}));
    }
}

#[test]
fn a_question_that_is_asked_again_is_new() {
    let (tmux, client) = start();
    let pane = tmux.window(SILENT);
    tmux.print(&pane, "Overwrite? [y/N] ");
    let waiting = client.begin_wait(others(&["needs_input"], true));
    tmux.print(&pane, "x\nOverwrite? [y/N] ");
    assert_keys(&client.finish(waiting).unwrap(), json!({"session_id": pane, "outcome": "needs_input"}));
}

#[test]
fn a_match_in_a_pane_that_hide_has_come_to_cover_ends_no_wait() {
    let tmux = Tmux::default();
    let client = tmux.server(crate::BINARY).args(&["--hide", "title:secret"]).start();
    let (hidden, shown) = (tmux.window(SILENT), tmux.window(SILENT));
    let waiting = client.begin_wait(json!({"session_ids": ["others"], "pattern": "private"}));
    tmux.run(&["select-pane", "-t", &hidden, "-T", "secret"]);
    tmux.print(&hidden, "private\n");
    eventually("the pane is hidden", || !client.call("list_sessions", json!({})).to_string().contains("secret"));
    tmux.print(&shown, "not so private\n");
    assert_keys(&client.finish(waiting).unwrap(), json!({"session_id": shown, "outcome": "matched"}));
}

#[test]
fn a_wait_for_a_state_alone_counts_the_lines_that_it_does_not_show() {
    let (tmux, client) = start();
    let pane = tmux.bash();
    tmux.execute(&pane, "seq 100");
    let result = client.call("wait_for", json!({"session_id": pane, "until": ["idle"]}));
    assert!(string(&result, "text").starts_with("82\n"), "{result}");
    assert_eq!(result["omitted_lines"], 81);
}

#[test]
fn panes_that_keep_printing_do_not_crowd_others_out_of_activity() {
    let (tmux, client) = start();
    let panes = [(); 3].map(|()| tmux.window(SILENT));
    let (mut latest, mut given) = (client.call("get_activity", json!({})), Vec::new());
    for round in 0..panes.len() {
        panes.iter().for_each(|pane| tmux.print(pane, &format!("round {round}\n")));
        latest = client.call("get_activity", json!({"cursor": latest["cursor"], "max_bytes": 1}));
        given.extend(ids(&latest).into_iter().map(String::from));
    }
    assert_eq!(given, panes);
}

#[test]
fn only_a_pane_that_was_named_ends_a_wait_by_closing() {
    let (tmux, client) = start();
    let (closing, staying) = (tmux.window(SILENT), tmux.window(SILENT));
    let named = client.begin_wait(json!({"session_ids": [closing, staying], "until": ["needs_input"]}));
    let unnamed = client.begin_wait(json!({"session_ids": ["others"], "until": ["needs_input"], "pattern": "never"}));
    tmux.run(&["kill-pane", "-t", &closing]);
    assert_keys(&client.finish(named).unwrap(), json!({"session_id": closing, "outcome": "closed"}));
    tmux.print(&staying, "Overwrite? [y/N] ");
    assert_keys(&client.finish(unnamed).unwrap(), json!({"session_id": staying, "outcome": "needs_input"}));
}

#[test]
fn a_pane_that_is_hidden_during_a_wait_gives_no_question() {
    let (tmux, client) = start();
    let (hidden, shown) = (tmux.window(SILENT), tmux.window(SILENT));
    let waiting = client.begin_wait(others(&["needs_input"], false));
    tmux.run(&["set", "-p", "-t", &hidden, "@mcp_hidden", "1"]);
    tmux.print(&hidden, "Tell the secret? [y/N] ");
    tmux.print(&shown, &format!("Use {}? [y/N] ", calls::token()));
    let result = client.finish(waiting).unwrap();
    assert_keys(&result, json!({"session_id": shown, "outcome": "needs_input"}));
    assert_lacks(result.to_string(), &calls::token());
}

#[test]
fn a_server_that_crashes_after_a_restart_is_not_taken_to_listen() {
    let (tmux, client) = start();
    let pane = tmux.bash();
    tmux.execute(&pane, "echo listening");
    let make = start_build(&tmux, &pane);
    let waiting = client.begin_wait(json!({"session_id": pane, "pattern": "listening", "until": ["command_end"]}));
    tmux.run(&["send-keys", "-t", &pane, "Enter"]);
    let result = client.finish(waiting).unwrap();
    assert_keys(&result, json!({"outcome": "command_end", "command": make, "state": "failed", "exit_status": null}));
    assert_keys(&result, json!({"boundaries": "inferred", "failure": "make: *** [Makefile:2: all] Error 1"}));

    let next = client.begin_wait(json!({"session_id": pane, "until": ["command_end"], "cursor": result["cursor"]}));
    tmux.execute(&pane, "echo again");
    assert_keys(&client.finish(next).unwrap(), json!({"command": "echo again", "already_present": false}));
}

#[test]
fn a_pane_with_no_prompt_cannot_be_waited_on_for_a_commands_end_alone() {
    let (tmux, client) = start();
    let pane = tmux.window(SILENT);
    assert_has(client.error("wait_for", json!({"session_id": pane, "until": ["command_end"]})), "shell-init");
    let both = json!({"session_id": pane, "until": ["command_end"], "pattern": "up", "timeout_s": 0});
    assert_has(string(&client.call("wait_for", both), "note"), "would not be seen");
}

#[test]
fn a_wait_counts_the_lines_that_it_does_not_show() {
    let (tmux, client) = start();
    let pane = tmux.window(SILENT);
    let cursor = client.call("get_recent_output", json!({"session_id": pane}))["cursor"].take();
    tmux.print(&pane, &format!("{}done\n", numbered(0..100)));
    let result = client.call("wait_for", json!({"session_id": pane, "pattern": "done", "cursor": cursor}));
    assert_eq!(string(&result, "text").lines().count() as u64 + result["omitted_lines"].as_u64().unwrap(), 101);
    let again =
        client.call("wait_for", json!({"session_id": pane, "pattern": "done", "new_only": true, "timeout_s": 0}));
    assert_keys(&again, json!({"outcome": "timeout", "state": "running", "omitted_lines": 0}));
}

#[test]
fn activity_gives_only_what_changed_in_the_other_panes() {
    let (tmux, client) = start();
    let (building, still, closing) = (tmux.bash(), tmux.bash(), tmux.window(SILENT));
    let first = client.call("get_activity", json!({}));
    assert_eq!(ids(&first), [&building, &still, &closing]);
    assert!(string(&first, "cursor").len() <= 80);

    tmux.print("%0", "my own line\n");
    tmux.execute(&building, "seq 100");
    let make = start_build(&tmux, &building);
    tmux.run(&["send-keys", "-t", &building, "Enter"]);
    tmux.await_prompt(&building);
    tmux.run(&["kill-pane", "-t", &closing]);
    let opened = tmux.window(SILENT);
    tmux.print(&opened, &format!("{}Go on? [y/N] ", numbered(0..50)));
    let second = activity(&client, &first);
    assert_eq!((ids(&second), &second["closed"]), (vec![&*building, &opened], &json!([closing])));
    let [built, asking] = [0, 1].map(|index| &second["sessions"][index]);
    assert_keys(built, json!({"state": "failed", "new_lines": 105}));
    assert_keys(&built["commands"][0], json!({"command": "seq 100", "exit_status": null}));
    assert_keys(&built["commands"][1], json!({"command": make}));
    assert_keys(&built["problems"][0], json!({"file": "a.c", "line": 3}));
    assert_keys(asking, json!({"state": "needs_input", "new_lines": 50, "last_line": "Go on? [y/N]"}));

    assert_keys(&activity(&client, &second), json!({"sessions": [], "closed": [], "cursor_expired": false}));
    let forgotten = activity(&client, &json!({"cursor": "a0123456789abcdef"}));
    assert_eq!((ids(&forgotten).len(), &forgotten["cursor_expired"]), (3, &json!(true)));
}

#[test]
fn activity_that_is_over_budget_comes_in_pages_that_leave_no_pane_out() {
    let (tmux, client) = start();
    let panes = [(); 6].map(|()| tmux.window(SILENT));
    let mut page = json!({"has_more": true});
    let mut seen = Vec::new();
    while page["has_more"] == true {
        page = client.call("get_activity", json!({"cursor": page["cursor"], "max_bytes": 400}));
        assert!(ids(&page).len() < panes.len());
        seen.extend(ids(&page).into_iter().map(str::to_owned));
    }
    assert_eq!(seen, panes);
}
