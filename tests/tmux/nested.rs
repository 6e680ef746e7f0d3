//! Terminals in which a tmux client runs, or has run.

use serde_json::json;

use crate::support::sandbox::find_program;
use crate::support::tmux::SILENT;
use crate::support::{Client, Iterm2, Sshd, Tmux, assert_has, assert_lacks, calls, eventually, listed_ids, numbered};
use crate::{BINARY, start};

/// A command that shows the session `main` of `tmux`.
fn attach(tmux: &Tmux) -> String {
    format!("env -u TMUX '{}' -S {} attach -t main", find_program("tmux"), tmux.socket)
}

fn hide(tmux: &Tmux, pane: &str) {
    tmux.run(&["set-option", "-p", "-t", pane, "@mcp_hidden", "1"]);
}

#[track_caller]
fn assert_no_tool_gives(client: &Client, pane: &str, text: &str) {
    let on_all = [("list_sessions", json!({"detail": true})), ("search_sessions", json!({"pattern": "."}))];
    for (tool, arguments) in calls::readers(pane).into_iter().chain(on_all) {
        assert_lacks(format!("{tool}: {:?}", client.try_call(tool, arguments)), text);
    }
}

#[test]
fn a_pane_that_shows_tmux_names_the_pane_inside_and_is_hidden_with_it() {
    let (tmux, client) = start();
    let inner = tmux.window(SILENT);
    tmux.print(&inner, "payroll\n");
    tmux.run(&["select-window", "-t", &inner]);
    let outer = tmux.run(&["new-session", "-d", "-P", "-F", "#{pane_id}", &attach(&tmux)]);
    eventually("the client draws", || tmux.screen(&outer).contains("payroll"));
    assert_has(client.error("get_screen_contents", json!({"session_id": outer})), &format!("Read session_id {inner}"));
    let found = client.call("search_sessions", json!({"pattern": "payroll"}));
    assert_eq!((found["matches"].as_array().unwrap().len(), &found["skipped"]), (1, &json!([])));

    hide(&tmux, &inner);
    assert_no_tool_gives(&client, &outer, "payroll");
    assert_has(client.error("get_session_info", json!({"session_id": outer})), "not found");
    assert_eq!(listed_ids(&client.call("list_sessions", json!({}))), ["%0"]);
}

#[test]
fn a_client_of_a_server_that_is_not_in_use_gives_no_text_even_behind_a_wrapper() {
    let ((tmux, client), other) = (start(), Tmux::default());
    other.print("%0", "payroll\n");
    hide(&other, "%0");
    let script = tmux.sandbox.script("attach", &format!("#!/bin/sh\nexec {}\n", attach(&other)));
    for command in [format!("exec {script}"), format!("SHELL={script} exec script -q /dev/null")] {
        let outer = tmux.window(&command);
        eventually("the client draws", || tmux.screen(&outer).contains("payroll"));
        assert_no_tool_gives(&client, &outer, "payroll");
        assert_has(client.error("get_scrollback", json!({"session_id": outer})), "--tmux-socket");
    }
}

#[test]
fn a_wait_gives_nothing_of_a_client_that_starts_during_it() {
    let ((tmux, client), other) = (start(), Tmux::default());
    other.print("%0", "payroll\n");
    let outer = tmux.bash();
    let wait = client.begin_wait(json!({"session_id": outer, "pattern": "payr+oll"}));
    tmux.run(&["send-keys", "-t", &outer, &attach(&other), "Enter"]);
    assert_lacks(format!("{:?}", client.finish(wait)), "payroll");
}

#[test]
fn iterm2_gives_no_row_that_a_client_drew_while_it_runs_or_after() {
    let (tmux, iterm2) = (Tmux::default(), Iterm2::default());
    let (me, person) = (iterm2.window(), tmux.attach(&[]));
    let outer = me.new_tab();
    let server = iterm2.server(BINARY, &me).args(&["--tmux-socket", &tmux.socket]);
    let before = server.start().call("get_recent_output", json!({"session_id": outer.id}));
    outer.set_variable("tty", person.tty.as_str());
    outer.print(&format!("\x1b[?1049h{}", "payroll\n".repeat(100)));
    assert_no_tool_gives(&server.start(), &outer.id, "payroll");

    drop(person);
    outer.print(&format!("\x1b[?1049l[detached (from session main)]\n{}", numbered(0..800)));
    eventually("the client has gone", || tmux.run(&["list-clients"]).is_empty());
    let whole = json!({"session_id": outer.id, "n_lines": 2000});
    assert_has(server.start().text("get_scrollback", whole.clone()), "payroll");
    hide(&tmux, "%0");
    let client = server.start();
    assert_no_tool_gives(&client, &outer.id, "payroll");
    assert!(client.text("get_scrollback", whole).starts_with("[detached (from session main)]\nline 0\n"));
    let since = json!({"session_id": outer.id, "cursor": before["cursor"], "max_bytes": 500});
    assert_lacks(client.call("get_recent_output", since).to_string(), "payroll");
}

#[test]
fn a_remote_client_is_known_by_its_size() {
    let (sshd, iterm2) = (Sshd::default(), Iterm2::default());
    let (me, _person) = (iterm2.window(), sshd.tmux.attach(&[]));
    let [outer, other] = [(80, 24), (81, 24)].map(|(columns, rows)| {
        let pane = me.new_tab();
        pane.resize(columns, rows);
        pane.set_variable("jobName", "ssh");
        pane.print("\x1b[?1049hpayroll");
        pane
    });
    let client = sshd.expose_to(iterm2.server(BINARY, &me)).args(&["--tmux-ssh", "remote"]).start();
    eventually("the host is listed", || listed_ids(&client.call("list_sessions", json!({}))).contains(&"%0"));
    assert_has(client.error("get_screen_contents", json!({"session_id": outer.id})), "Read session_id %0");
    assert_has(client.text("get_screen_contents", json!({"session_id": other.id})), "payroll");
}
