//! Authorisation, and what happens when iTerm2 is not there or goes away.

use serde_json::json;

use crate::support::iterm2::{Mode, Version};
use crate::support::{Iterm2, assert_has, assert_lacks, calls, eventually, is_alive};
use crate::{BINARY, start};

#[test]
fn one_cookie_and_one_connection_serve_concurrent_calls() {
    let (iterm2, me, client) = start();
    let panes: Vec<_> = (0..20).map(|_| me.new_tab()).collect();
    panes.iter().for_each(|pane| pane.print(&pane.id));
    let calls: Vec<_> =
        panes.iter().map(|pane| client.begin("get_scrollback", json!({"session_id": pane.id}))).collect();
    for (pane, call) in panes.iter().zip(calls) {
        assert_eq!(client.finish(call).unwrap()["text"], pane.id);
    }
    assert_eq!((iterm2.osascript().cookie_requests(), iterm2.connections()), (1, 1));
}

#[test]
fn an_inherited_cookie_is_used_and_a_spent_one_is_replaced() {
    let (iterm2, me, _) = start();
    let cookie = iterm2.osascript().issue_cookie();
    let server = iterm2.server(BINARY, &me).env("ITERM2_COOKIE", &cookie).env("PRIVATE", "1");
    for requests in [0, 1] {
        let client = server.start();
        client.call("list_sessions", json!({}));
        assert_eq!(iterm2.osascript().cookie_requests(), requests);
        assert_lacks(client.close().1, &cookie);
    }
    assert_lacks(iterm2.osascript().environment(), &cookie);
    assert_lacks(iterm2.osascript().environment(), "PRIVATE");
}

#[test]
fn osascript_is_not_run_when_no_cookie_is_needed() {
    let (iterm2, _, client) = start();
    iterm2.allow_without_cookie();
    client.call("list_sessions", json!({}));
    assert_eq!(iterm2.osascript().calls().len(), 0);
}

#[test]
fn the_suite_and_the_app_path_are_honoured() {
    let iterm2 = Iterm2::with_suite(Version::V3_7, "Beta");
    let server = iterm2.server(BINARY, &iterm2.window()).env("IT2_SUITE", "Beta").env("IT2_APP_PATH", r#"/A "b".app"#);
    server.start().call("list_sessions", json!({}));
    assert_has(&iterm2.osascript().calls().last().unwrap()[1], r#"tell application "/A \"b\".app""#);
}

#[test]
fn each_failure_has_its_own_message_and_the_next_call_recovers() {
    type Fault = fn(&Iterm2);
    let faults: [(Fault, &[&str]); 4] = [
        (Iterm2::stop, &["not running"]),
        (Iterm2::disable_api, &["not enabled"]),
        (|iterm2| iterm2.osascript().set_mode(Mode::ApiOff), &["not enabled"]),
        (|iterm2| iterm2.osascript().set_mode(Mode::Denied), &["denied", "Automation"]),
    ];
    for (fault, phrases) in faults {
        let (iterm2, _, client) = start();
        fault(&iterm2);
        for tool in ["list_sessions", "get_screen_contents"] {
            let error = client.error(tool, json!({}));
            phrases.iter().for_each(|phrase| assert_has(&error, phrase));
        }
        iterm2.start();
        client.call("get_screen_contents", json!({}));
    }
}

#[test]
fn a_drop_a_restart_or_garbage_costs_no_later_call() {
    let (iterm2, me, client) = start();
    me.print("still here");
    let restart = |iterm2: &Iterm2| {
        iterm2.stop();
        iterm2.start();
    };
    client.call("list_sessions", json!({}));
    for fault in [Iterm2::drop_connections, restart, Iterm2::send_garbage, Iterm2::corrupt_stream] {
        fault(&iterm2);
        assert_eq!(client.text("get_screen_contents", json!({})), "still here");
    }
}

#[test]
fn a_stalled_iterm2_times_out_and_holds_up_nothing_else() {
    let (iterm2, me, client) = start();
    client.call("list_sessions", json!({}));
    iterm2.stall();
    let call = client.begin("get_screen_contents", json!({}));
    assert_eq!(iterm2.server(BINARY, &me).start().tools().len(), 20);
    assert_has(client.finish(call).unwrap_err(), "timed out");
    iterm2.resume();
    client.call("get_screen_contents", json!({}));
}

#[test]
fn an_unanswered_dialog_gets_one_request_from_all_calls_and_copies() {
    let (iterm2, me, first) = start();
    iterm2.osascript().set_mode(Mode::Hang);
    first.begin("list_sessions", json!({}));
    eventually("the dialog shows", || iterm2.osascript().hung().is_some());
    let second = iterm2.server(BINARY, &me).start();
    let call = second.begin("list_sessions", json!({}));
    assert!(first.close().0.success());
    assert_has(second.finish(call).unwrap_err(), "Answer the macOS Automation dialog");
    let (call, handshakes) = (second.begin("list_sessions", json!({})), iterm2.handshakes().len());
    let third = iterm2.server(BINARY, &me).start();
    let other_call = third.begin("list_sessions", json!({}));
    eventually("another copy is refused", || iterm2.handshakes().len() > handshakes);
    assert!(is_alive(iterm2.osascript().hung().unwrap()));
    assert_eq!(iterm2.osascript().cookie_requests(), 1);

    iterm2.osascript().set_mode(Mode::Ok);
    assert!(second.finish(call).is_ok() && third.finish(other_call).is_ok());
}

#[test]
fn a_request_that_outlasts_its_call_is_not_sent_again() {
    let (iterm2, _, client) = start();
    client.call("list_sessions", json!({}));
    iterm2.osascript().set_mode(Mode::Hang);
    iterm2.drop_connections();
    assert_has(client.error("list_sessions", json!({})), "Automation dialog");
    assert_has(client.error("list_sessions", json!({})), "Automation dialog");
    assert_eq!(iterm2.osascript().cookie_requests(), 2);
    iterm2.osascript().set_mode(Mode::Ok);
    client.call("list_sessions", json!({}));
}

#[test]
fn every_tool_works_on_every_version() {
    for version in [Version::V3_4, Version::V3_6, Version::V3_7] {
        let iterm2 = Iterm2::new(version);
        let me = iterm2.window();
        me.print("text\n");
        let client = iterm2.server(BINARY, &me).start();
        for (tool, arguments) in calls::all(&me.id) {
            let result = client.call(tool, arguments);
            let about = if tool == "search_sessions" { &result["matches"][0] } else { &result };
            assert_eq!(about["session_id"], me.id, "{tool} on {version:?}");
        }
    }
}

#[test]
fn a_refused_handshake_is_not_retried_without_end() {
    let (iterm2, _, client) = start();
    for status in [400, 401, 406] {
        iterm2.refuse_handshakes(Some(status));
        let before = iterm2.handshakes().len();
        assert_lacks(client.error("list_sessions", json!({})), "Internal error");
        assert!(iterm2.handshakes().len() - before <= 3);
    }
    iterm2.refuse_handshakes(None);
    client.call("list_sessions", json!({}));
}

#[test]
fn a_wait_outlives_its_connection() {
    let (iterm2, me, client) = start();
    let wait = client.begin_with_progress("wait_for", json!({"pattern": "ready"}));
    iterm2.drop_connections();
    me.print("ready\n");
    assert_eq!(client.finish(wait).unwrap()["outcome"], "matched");
}

#[test]
fn a_closed_socket_is_explained_once_and_tried_every_time() {
    let (iterm2, _, client) = start();
    iterm2.stop();
    (0..10).for_each(|_| assert_has(client.error("list_sessions", json!({})), "not running"));
    let calls = iterm2.osascript().calls();
    // A slow machine may outlast the first explanation.
    assert!(calls.len() <= 2, "{calls:?}");
    assert_has(&calls[0][1], r#"application id "com.googlecode.iterm2""#);
    iterm2.start();
    client.call("list_sessions", json!({}));
}

#[test]
fn an_editor_that_inherited_a_panes_id_is_not_that_pane() {
    let (iterm2, me, _) = start();
    let under = |program: &str| iterm2.server(BINARY, &me).env("TERM_PROGRAM", program).start();
    assert_has(under("vscode").error("set_title", json!({"title": "x"})), "No current session");
    assert_eq!(under("iTerm.app").call("get_session_info", json!({}))["session_id"], me.id);
}

#[test]
fn tmux_and_ssh_do_not_inherit_the_cookie() {
    let (iterm2, me, _) = start();
    let (cookie, home) = (iterm2.osascript().issue_cookie(), &iterm2.home);
    let programs = home.directory("bin");
    for name in ["tmux", "ssh"] {
        home.script(&format!("bin/{name}"), &format!("#!/bin/sh\nenv > '{}'\nexit 1\n", home.path(name)));
    }
    let socket = home.path("socket");
    let _listening = std::os::unix::net::UnixListener::bind(&socket).unwrap();
    let server = iterm2.server(BINARY, &me).args(&["--tmux-socket", &socket, "--tmux-ssh", "host.invalid"]);
    let server = server.env("ITERM2_COOKIE", &cookie).env("ITERM2_KEY", "key");
    server.env("PATH", format!("{programs}:/usr/bin:/bin")).start().call("list_sessions", json!({}));
    for name in ["tmux", "ssh"] {
        assert_has(home.read(name), &programs);
        assert_lacks(home.read(name), "ITERM2_COOKIE");
        assert_lacks(home.read(name), "ITERM2_KEY");
    }
}
