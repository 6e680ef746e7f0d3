//! Redaction, hiding, and the audit log.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::calls::{self, token};
use crate::support::{Sandbox, assert_has, assert_lacks, listed_ids, numbered, string};
use crate::{BINARY, start, start_with};

#[test]
fn a_wrapped_secret_leaves_through_no_tool_and_matches_no_pattern() {
    let (_iterm2, me, client) = start();
    me.rename(&token());
    me.set_variable("user.note", token());
    me.prompt();
    me.command(&format!("login {}", token()), &format!("{} {}\n", "-".repeat(60), token()), 1);
    me.select((1, 70), (2, 10));
    for (tool, arguments) in [calls::readers(&me.id), vec![("list_sessions", json!({"detail": true}))]].concat() {
        let result = client.call(tool, arguments);
        assert_lacks(result.to_string(), "Lm2Xv");
        assert!(result["redacted"].as_u64() > Some(0), "{tool}: {result}");
    }
    for uri in ["terminal://sessions".to_owned(), format!("terminal://sessions/{}/screen", me.id)] {
        assert_lacks(client.request("resources/read", json!({"uri": uri})).unwrap().to_string(), "Lm2Xv");
    }
    assert_eq!(client.call("search_sessions", json!({"session_id": "me", "pattern": "ghp_Z"}))["matches"], json!([]));
    assert_eq!(client.call("wait_for", json!({"pattern": "ghp_Z", "quiet_ms": 50}))["outcome"], "quiet");
    client.error("get_session_info", json!({"session_id": "title:ghp_Z"}));
    assert_lacks(client.close().1, "Lm2Xv");
}

#[test]
fn a_private_key_is_redacted_line_for_line_when_its_header_is_out_of_range() {
    let (_iterm2, me, client) = start();
    let body = format!("{}\n", "MIIEvQIBADANBgkq".repeat(4)).repeat(40);
    me.print(&format!("-----BEGIN {} KEY-----\n{body}", "PRIVATE"));
    assert_lacks(client.text("get_screen_contents", json!({})), "MIIE");
    assert_eq!(client.text("get_scrollback", json!({"n_lines": 3})).matches("[REDACTED:").count(), 3);
}

#[test]
fn a_secret_that_a_shell_wraps_by_itself_is_redacted_at_the_width_of_now() {
    let (_iterm2, me, client) = start();
    client.call("get_screen_contents", json!({}));
    me.resize(30, 24);
    let line = format!("{} {}", "-".repeat(22), token());
    me.print(&format!("{}\n{}\n{}\n", &line[..30], &line[30..60], &line[60..]));
    assert_lacks(client.text("get_screen_contents", json!({})), "Lm2Xv");
}

#[test]
fn redaction_can_be_turned_off() {
    let (_iterm2, me, client) = start_with(&["--no-redact"]);
    me.print(&token());
    assert_eq!(client.text("get_screen_contents", json!({})), token());
}

#[test]
fn a_hidden_pane_does_not_exist_and_has_no_side_door() {
    let (_iterm2, hidden, client) = start();
    let open = hidden.split();
    hidden.rename("payroll");
    hidden.print("payroll\n");
    client.call("get_screen_contents", json!({}));
    hidden.print("\x1b]1337;SetUserVar=mcp_hidden=MQ==\x07");
    for (tool, arguments) in calls::all(&hidden.id) {
        assert_has(client.error(tool, arguments), "not found");
    }
    assert_eq!(listed_ids(&client.call("list_sessions", json!({}))), [&open.id]);
    assert_eq!(client.call("search_sessions", json!({"pattern": "payroll"}))["matches"], json!([]));
    assert_lacks(client.error("get_session_info", json!({"session_id": "focused"})), &hidden.id);
    assert!(
        client.request("resources/read", json!({"uri": format!("terminal://sessions/{}/screen", hidden.id)})).is_err()
    );

    let variable = |name| client.try_call("get_variable", json!({"session_id": open.id, "name": name}));
    for name in
        ["parentSession.name", "tab.currentSession.name", "window.currentTab.title", "iterm2.currentWindow.title"]
    {
        assert!(variable(name).is_err(), "{name}");
    }
    for name in ["*", "tab.title", "window.title", "session.tab.title", "tab.window.title", "session.*", "tab.*"] {
        assert_lacks(format!("{:?}", variable(name)), "payroll");
    }
    client.error("set_user_variable", json!({"session_id": open.id, "name": "user.mcp_hidden", "value": "1"}));
    assert_eq!(open.variable("user.mcp_hidden"), Value::Null);
}

#[test]
fn a_pane_that_is_hidden_just_after_its_rows_are_read_gives_nothing_away() {
    let readers = ["get_screen_contents", "get_scrollback", "get_recent_output"].map(|tool| (tool, json!({})));
    for (tool, arguments) in readers.into_iter().chain([("list_sessions", json!({"detail": true}))]) {
        let (iterm2, me, client) = start();
        me.print("payroll\n");
        assert_has(client.call(tool, arguments.clone()).to_string(), "payroll");
        let mut has_given_rows = false;
        iterm2.before_request(move |request| {
            if has_given_rows {
                me.set_variable("user.mcp_hidden", 1);
            }
            has_given_rows |= request.get_buffer.is_some();
        });
        assert_lacks(format!("{:?}", client.try_call(tool, arguments)), "payroll");
    }
}

#[test]
fn a_pane_hidden_during_a_wait_gives_nothing_away() {
    let (_iterm2, me, client) = start();
    let wait = client.begin_with_progress("wait_for", json!({"pattern": "pay"}));
    me.set_variable("user.mcp_hidden", 1);
    me.print("payroll\n");
    assert_lacks(format!("{:?}", client.finish(wait)), "payroll");
}

#[test]
fn only_and_hide_set_the_scope_and_hiding_sticks() {
    let (_iterm2, me, client) = start_with(&["--only", "me", "--only", "cwd:/work", "--hide", "job:vault"]);
    let (inside, vault, _outside) = (me.new_tab(), me.new_tab(), me.new_tab());
    inside.set_variable("path", "/work");
    vault.set_variable("path", "/work");
    for job in ["vault", "bash"] {
        vault.set_variable("jobName", job);
        assert_eq!(listed_ids(&client.call("list_sessions", json!({}))), [&me.id, &inside.id]);
    }
}

#[test]
fn hide_takes_names_listed_ids_and_either_spelling_of_a_linked_directory() {
    let (iterm2, me, client) = start();
    let (real, link) = (iterm2.home.directory("real"), iterm2.home.path("link"));
    std::os::unix::fs::symlink(&real, &link).unwrap();
    let pane = iterm2.window();
    pane.name_tab("Secrets");
    pane.name_window("private");
    let window = client.call("list_sessions", json!({}))["windows"][1].take();
    let ids = [string(&window, "window_id"), string(&window["tabs"][0], "tab_id")];
    let by_name =
        ["secrets", "private", "title:secrets", "cwd:~/link"].into_iter().chain(ids).map(|name| (name, &real));
    for (selector, directory) in by_name.chain([("cwd:~/real", &link)]) {
        pane.set_variable("path", directory.as_str());
        let client = iterm2.server(BINARY, &me).args(&["--hide", selector]).start();
        assert_eq!(listed_ids(&client.call("list_sessions", json!({}))), [&me.id], "{selector}");
    }
}

#[test]
fn a_pane_is_hidden_for_as_long_as_its_directory_is_unknown() {
    let (_iterm2, me, client) = start_with(&["--hide", "cwd:vault"]);
    let pane = me.new_tab();
    pane.set_variable("path", Value::Null);
    assert_eq!(listed_ids(&client.call("list_sessions", json!({}))), [&me.id]);
    pane.set_variable("path", "/work");
    assert_eq!(listed_ids(&client.call("list_sessions", json!({}))), [&me.id, &pane.id]);
}

#[test]
fn checking_the_guards_asks_iterm2_nothing_before_a_call() {
    let (iterm2, _me, client) = start_with(&["--hide", "nothing"]);
    client.tools();
    assert_eq!(iterm2.handshakes(), [0; 0]);
    client.call("list_sessions", json!({}));
    assert_has(client.close().1, "--hide nothing matches no pane now, in iTerm2");
}

#[test]
fn the_audit_log_is_private_and_holds_no_terminal_text() {
    let directory = Sandbox::default();
    let (_iterm2, me, client) = start_with(&["--audit-log", &directory.path("audit")]);
    me.print(&numbered(0..3));
    client.call("get_scrollback", json!({}));
    client.error("set_title", json!({}));
    client.close();
    let log = directory.read("audit");
    let entries: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(entries.iter().map(|entry| &entry["tool"]).collect::<Vec<_>>(), ["get_scrollback", "set_title"]);
    assert_ne!(entries[0]["outcome"], entries[1]["outcome"]);
    assert_has(&log, &me.id);
    assert_lacks(&log, "line 1");
    assert_eq!(std::fs::metadata(directory.path("audit")).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn the_audit_log_names_every_pane_that_a_call_on_many_has_read() {
    let directory = Sandbox::default();
    let (_iterm2, me, client) = start_with(&["--audit-log", &directory.path("audit"), "--hide", "vault"]);
    let other = me.new_tab();
    me.new_tab().name_tab("vault");
    client.call("list_sessions", json!({"detail": true}));
    client.call("search_sessions", json!({"pattern": "x"}));
    client.call("get_activity", json!({}));
    client.call("wait_for", json!({"session_ids": ["others"], "pattern": "x", "timeout_s": 0}));
    let log = directory.read("audit");
    let panes = Vec::from_iter(log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["panes"].take()));
    assert_eq!(panes, [json!([me.id, other.id]), json!([other.id]), json!([other.id]), json!([other.id])]);
}

#[test]
fn a_variable_is_redacted_by_its_name() {
    let (_iterm2, me, client) = start();
    me.set_variable("user.API_TOKEN", "hunter22");
    for name in ["user.API_TOKEN", "*"] {
        let result = client.call("get_variable", json!({"name": name}));
        assert!(result["redacted"] == 1 && !result.to_string().contains("hunter22"), "{result}");
    }
}

#[test]
fn a_secret_is_redacted_by_a_line_above_those_returned() {
    let (_iterm2, me, client) = start();
    crate::support::secrets::check_context_above_the_rows(&client, &me.id, |text| me.print(text));
}

#[test]
fn a_commands_output_is_redacted_by_its_command_line() {
    let (_iterm2, me, client) = start();
    me.print(&numbered(0..100));
    me.prompt();
    me.command("cat token.txt", "hunter22\n", 0);
    me.command("make", &numbered(0..100), 0);
    assert_eq!(client.text("get_command_output", json!({"back": 1})), "[REDACTED:secret]");
}

#[test]
fn text_in_its_background_colour_is_concealed() {
    let (_iterm2, me, client) = start();
    crate::support::secrets::check_text_in_its_background_colour(&client, &me.id, |text| me.print(text));
}

#[test]
fn a_variable_is_redacted_under_keys_that_our_cursors_also_have() {
    let (_iterm2, me, client) = start();
    let nested = json!({"cursor": token(), "matches": [{"at": token()}], "earlier": {"password": "Lm2Xv123"}});
    me.set_variable("user.note", nested);
    for name in ["user.note", "*"] {
        let result = client.call("get_variable", json!({"name": name})).to_string();
        assert_has(&result, "earlier");
        assert_lacks(result, "Lm2Xv");
    }
}
