//! Waits on several panes and on states, and `get_activity`, in shells with no hook.

use serde_json::{Value, json};

use crate::support::Terminal;
use crate::support::screens::{AGENTS, drawing};
use crate::support::{Client, assert_has, assert_keys, assert_lacks, calls, eventually, numbered, string};

const FAILING_MAKE: &str =
    "#!/bin/sh\n: > \"$0.started\"\nread go\necho \"a.c:3:1: error: no\"\necho 'make: *** [Makefile:2: all] Error 1'\n";

fn others(until: &[&str], new_only: bool) -> Value {
    json!({"session_ids": ["others"], "until": until, "new_only": new_only})
}

/// Starts a build that fails once it is sent Enter.
fn start_build(terminal: &Terminal, pane: &str) -> String {
    let make = terminal.sandbox.script("make", FAILING_MAKE);
    terminal.enter(pane, &make);
    eventually("the build runs", || std::fs::remove_file(format!("{make}.started")).is_ok());
    make
}

fn activity(client: &Client, earlier: &Value) -> Value {
    client.call("get_activity", json!({"cursor": earlier["cursor"]}))
}

fn ids(activity: &Value) -> Vec<&str> {
    activity["sessions"].as_array().unwrap().iter().map(|pane| string(pane, "session_id")).collect()
}

fn a_loop_of_waits_misses_no_question_that_comes_between_two_calls(terminal: &Terminal) {
    let (client, pane) = (terminal.server().start(), terminal.silent());
    let wait = |cursor: &Value, seconds: f64| {
        let mut request = others(&["needs_input", "idle"], true);
        (request["cursor"], request["timeout_s"]) = (cursor.clone(), seconds.into());
        client.call("wait_for", request)
    };
    let first = wait(&Value::Null, 0.0);
    terminal.print(&pane, "Overwrite? [y/N] ");
    let second = wait(&first["cursor"], 30.0);
    assert_keys(&second, json!({"session_id": pane, "outcome": "needs_input"}));
    assert_eq!(wait(&second["cursor"], 0.5)["outcome"], "timeout");
}

fn a_wait_takes_in_a_pane_that_opens(terminal: &Terminal) {
    let (client, _other) = (terminal.server().start(), terminal.silent());
    let waiting = client.begin_wait(others(&["needs_input"], true));
    let opened = terminal.silent();
    terminal.print(&opened, "Overwrite? [y/N] ");
    assert_keys(&client.finish(waiting).unwrap(), json!({"session_id": opened, "outcome": "needs_input"}));
}

fn a_wait_for_a_line_ends_on_a_failure_or_a_question(terminal: &Terminal) {
    let (client, building, asking) = (terminal.server().start(), terminal.bash(), terminal.silent());
    start_build(terminal, &building);
    let waits = [&building, &asking].map(|pane| client.begin_wait(json!({"session_id": pane, "pattern": "listening"})));
    terminal.press(&building, "\n");
    terminal.print(&asking, "Use another port? [y/N] ");
    assert_eq!(waits.map(|wait| client.finish(wait).unwrap()["outcome"].take()), ["command_end", "needs_input"]);
}

fn of_the_lines_that_are_there_the_newest_decides(terminal: &Terminal) {
    let client = terminal.server().start();
    for (text, outcome) in [("up\ndown\n", "failed"), ("down\nup\n", "matched")] {
        let pane = terminal.silent();
        terminal.print(&pane, text);
        let result = client.call("wait_for", json!({"session_id": pane, "pattern": "up", "fail_pattern": "down"}));
        assert_keys(&result, json!({"outcome": outcome, "already_present": true}));
    }
}

fn a_wait_on_the_others_gives_the_agent_that_asks_and_then_the_one_that_finishes(terminal: &Terminal) {
    let client = terminal.server().start();
    let panes = AGENTS.map(|agent| terminal.program_named(agent));
    AGENTS.iter().zip(&panes).for_each(|(agent, pane)| terminal.print(pane, &drawing(agent, "working")));
    terminal.print(terminal.me(), "Am I asking? [y/N] ");
    for (agent, pane) in AGENTS.iter().zip(&panes) {
        let asking = client.begin_wait(others(&["needs_input", "idle"], true));
        terminal.print(pane, &drawing(agent, "asking to run a command"));
        let asked = client.finish(asking).unwrap();
        assert_keys(&asked, json!({"session_id": pane, "outcome": "needs_input", "already_present": false}));
        assert_has(asked["question"]["text"].to_string(), "touch x");
        assert_keys(&client.call("wait_for", others(&["needs_input"], false)), json!({"already_present": true}));

        let finishing = client.begin_wait(others(&["needs_input", "idle"], true));
        terminal.print(pane, &drawing(agent, "finished"));
        assert_keys(&client.finish(finishing).unwrap(), json!({"session_id": pane, "outcome": "idle"}));
    }
}

fn a_selector_may_match_several_panes_and_a_time_out_gives_the_state_of_each(terminal: &Terminal) {
    let client = terminal.server().start();
    let (idle, first, second) = (terminal.bash(), terminal.program_named("sleep"), terminal.program_named("sleeper"));
    let waiting = client.begin_wait(json!({"session_ids": ["job:sleep"], "pattern": "ready"}));
    terminal.print(&idle, "ready\n");
    terminal.print(&second, "ready\n");
    assert_keys(&client.finish(waiting).unwrap(), json!({"session_id": second, "line": "ready"}));

    let result = client.call("wait_for", json!({"session_ids": ["cmd:sleep", first], "pattern": "no", "timeout_s": 0}));
    assert_keys(&result, json!({"outcome": "timeout", "state": "running"}));
    assert_eq!(result.get("session_id"), None);
    assert_eq!(ids(&result), [first, second]);
    assert_has(client.error("wait_for", json!({"session_ids": ["job:none"], "pattern": "x"})), "not found");
}

fn a_loop_of_waits_on_several_panes_sees_each_line_once(terminal: &Terminal) {
    let client = terminal.server().start();
    let (first, second) = (terminal.silent(), terminal.silent());
    let start = json!({"session_ids": ["others"], "pattern": "hit", "timeout_s": 0});
    let mut cursor = client.call("wait_for", start)["cursor"].take();
    terminal.print(&first, "hit 1\nhit 2\n");
    terminal.print(&second, "hit 3\n");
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
    terminal.print(&second, &format!("hit 4\n{}", "more\n".repeat(60)));
    terminal.close(&first);
    assert_eq!(hits_until_a_time_out(), ["hit 4"]);

    let forgotten = json!({"session_ids": ["others"], "pattern": "hit", "cursor": "a0123456789abcdef", "timeout_s": 0});
    assert_eq!(client.call("wait_for", forgotten)["cursor_expired"], true);
}

fn a_question_that_is_asked_again_is_new(terminal: &Terminal) {
    let client = terminal.server().start();
    let pane = terminal.silent();
    terminal.print(&pane, "Overwrite? [y/N] ");
    let waiting = client.begin_wait(others(&["needs_input"], true));
    terminal.print(&pane, "x\nOverwrite? [y/N] ");
    assert_keys(&client.finish(waiting).unwrap(), json!({"session_id": pane, "outcome": "needs_input"}));
}

fn a_match_in_a_pane_that_hide_has_come_to_cover_ends_no_wait(terminal: &Terminal) {
    let client = terminal.server().args(&["--hide", "title:secret"]).start();
    let (hidden, shown) = (terminal.silent(), terminal.silent());
    let waiting = client.begin_wait(json!({"session_ids": ["others"], "pattern": "private"}));
    terminal.set_title(&hidden, "secret");
    terminal.print(&hidden, "private\n");
    eventually("the pane is hidden", || !client.call("list_sessions", json!({})).to_string().contains("secret"));
    terminal.print(&shown, "not so private\n");
    assert_keys(&client.finish(waiting).unwrap(), json!({"session_id": shown, "outcome": "matched"}));
}

fn a_wait_for_a_state_alone_counts_the_lines_that_it_does_not_show(terminal: &Terminal) {
    let client = terminal.server().start();
    let pane = terminal.bash();
    terminal.execute(&pane, "seq 100");
    let result = client.call("wait_for", json!({"session_id": pane, "until": ["idle"]}));
    assert!(string(&result, "text").starts_with("82\n"), "{result}");
    assert_eq!(result["omitted_lines"], 81);
}

fn panes_that_keep_printing_do_not_crowd_others_out_of_activity(terminal: &Terminal) {
    let client = terminal.server().start();
    let panes = [(); 3].map(|()| terminal.silent());
    let (mut latest, mut given) = (client.call("get_activity", json!({})), Vec::new());
    for round in 0..panes.len() {
        panes.iter().for_each(|pane| terminal.print(pane, &format!("round {round}\n")));
        latest = client.call("get_activity", json!({"cursor": latest["cursor"], "max_bytes": 1}));
        given.extend(ids(&latest).into_iter().map(String::from));
    }
    assert_eq!(given, panes);
}

fn only_a_pane_that_was_named_ends_a_wait_by_closing(terminal: &Terminal) {
    let client = terminal.server().start();
    let (closing, staying) = (terminal.silent(), terminal.silent());
    let named = client.begin_wait(json!({"session_ids": [closing, staying], "until": ["needs_input"]}));
    let unnamed = client.begin_wait(json!({"session_ids": ["others"], "until": ["needs_input"], "pattern": "never"}));
    terminal.close(&closing);
    assert_keys(&client.finish(named).unwrap(), json!({"session_id": closing, "outcome": "closed"}));
    terminal.print(&staying, "Overwrite? [y/N] ");
    assert_keys(&client.finish(unnamed).unwrap(), json!({"session_id": staying, "outcome": "needs_input"}));
}

fn a_pane_that_is_hidden_during_a_wait_gives_no_question(terminal: &Terminal) {
    let client = terminal.server().start();
    let (hidden, shown) = (terminal.silent(), terminal.silent());
    let waiting = client.begin_wait(others(&["needs_input"], false));
    terminal.hide(&hidden);
    terminal.print(&hidden, "Tell the secret? [y/N] ");
    terminal.print(&shown, &format!("Use {}? [y/N] ", calls::token()));
    let result = client.finish(waiting).unwrap();
    assert_keys(&result, json!({"session_id": shown, "outcome": "needs_input"}));
    assert_lacks(result.to_string(), &calls::token());
}

fn a_server_that_crashes_after_a_restart_is_not_taken_to_listen(terminal: &Terminal) {
    let client = terminal.server().start();
    let pane = terminal.bash();
    terminal.execute(&pane, "echo listening");
    let make = start_build(terminal, &pane);
    let waiting = client.begin_wait(json!({"session_id": pane, "pattern": "listening", "until": ["command_end"]}));
    terminal.press(&pane, "\n");
    let result = client.finish(waiting).unwrap();
    assert_keys(&result, json!({"outcome": "command_end", "command": make, "state": "failed", "exit_status": null}));
    assert_keys(&result, json!({"boundaries": "inferred", "failure": "make: *** [Makefile:2: all] Error 1"}));

    let next = client.begin_wait(json!({"session_id": pane, "until": ["command_end"], "cursor": result["cursor"]}));
    terminal.execute(&pane, "sleep 1");
    assert_keys(&client.finish(next).unwrap(), json!({"command": "sleep 1", "already_present": false}));
}

fn a_pane_with_no_prompt_cannot_be_waited_on_for_a_commands_end_alone(terminal: &Terminal) {
    let client = terminal.server().start();
    let pane = terminal.silent();
    assert_has(client.error("wait_for", json!({"session_id": pane, "until": ["command_end"]})), "no shell marks");
    let both = json!({"session_id": pane, "until": ["command_end"], "pattern": "up", "timeout_s": 0});
    assert_has(string(&client.call("wait_for", both), "note"), "would not be seen");
}

fn a_wait_counts_the_lines_that_it_does_not_show(terminal: &Terminal) {
    let client = terminal.server().start();
    let pane = terminal.silent();
    let cursor = client.call("get_recent_output", json!({"session_id": pane}))["cursor"].take();
    terminal.print(&pane, &format!("{}done\n", numbered(0..100)));
    let result = client.call("wait_for", json!({"session_id": pane, "pattern": "done", "cursor": cursor}));
    assert_eq!(string(&result, "text").lines().count() as u64 + result["omitted_lines"].as_u64().unwrap(), 101);
    let again =
        client.call("wait_for", json!({"session_id": pane, "pattern": "done", "new_only": true, "timeout_s": 0}));
    assert_keys(&again, json!({"outcome": "timeout", "state": "running", "omitted_lines": 0}));
}

fn activity_gives_only_what_changed_in_the_other_panes(terminal: &Terminal) {
    let client = terminal.server().start();
    let (building, still, closing) = (terminal.bash(), terminal.bash(), terminal.silent());
    let first = client.call("get_activity", json!({}));
    assert_eq!(ids(&first), [&building, &still, &closing]);
    assert!(string(&first, "cursor").len() <= 80);

    terminal.print(terminal.me(), "my own line\n");
    terminal.execute(&building, "seq 100");
    let make = start_build(terminal, &building);
    terminal.press(&building, "\n");
    terminal.await_prompt(&building);
    terminal.close(&closing);
    let opened = terminal.silent();
    terminal.print(&opened, &format!("{}Go on? [y/N] ", numbered(0..50)));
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

fn activity_that_is_over_budget_comes_in_pages_that_leave_no_pane_out(terminal: &Terminal) {
    let client = terminal.server().start();
    let panes = [(); 6].map(|()| terminal.silent());
    let mut page = json!({"has_more": true});
    let mut seen = Vec::new();
    while page["has_more"] == true {
        page = client.call("get_activity", json!({"cursor": page["cursor"], "max_bytes": 400}));
        assert!(ids(&page).len() < panes.len());
        seen.extend(ids(&page).into_iter().map(str::to_owned));
    }
    assert_eq!(seen, panes);
}

on_both_terminals![
    a_loop_of_waits_misses_no_question_that_comes_between_two_calls,
    a_wait_takes_in_a_pane_that_opens,
    a_wait_for_a_line_ends_on_a_failure_or_a_question,
    of_the_lines_that_are_there_the_newest_decides,
    a_wait_on_the_others_gives_the_agent_that_asks_and_then_the_one_that_finishes,
    a_selector_may_match_several_panes_and_a_time_out_gives_the_state_of_each,
    a_loop_of_waits_on_several_panes_sees_each_line_once,
    a_question_that_is_asked_again_is_new,
    a_match_in_a_pane_that_hide_has_come_to_cover_ends_no_wait,
    a_wait_for_a_state_alone_counts_the_lines_that_it_does_not_show,
    panes_that_keep_printing_do_not_crowd_others_out_of_activity,
    only_a_pane_that_was_named_ends_a_wait_by_closing,
    a_pane_that_is_hidden_during_a_wait_gives_no_question,
    a_server_that_crashes_after_a_restart_is_not_taken_to_listen,
    a_pane_with_no_prompt_cannot_be_waited_on_for_a_commands_end_alone,
    a_wait_counts_the_lines_that_it_does_not_show,
    activity_gives_only_what_changed_in_the_other_panes,
    activity_that_is_over_budget_comes_in_pages_that_leave_no_pane_out,
];
