//! The listing, triage, and which pane a call means.

use serde_json::{Value, json};

use crate::support::iterm2::Place;
use crate::support::{assert_has, assert_keys, eventually, listed, listed_ids};
use crate::{BINARY, start};

#[test]
fn every_kind_of_pane_is_listed_and_only_the_focused_one_is_active() {
    let (iterm2, me, client) = start();
    let panes = [me.clone(), me.split(), me.split(), me.split(), me.split(), me.new_tab(), iterm2.window()];
    let buried = me.new_tab();
    panes[3].move_to(Place::Minimized);
    panes[4].move_to(Place::Floating);
    buried.move_to(Place::Buried);
    panes[2].focus();
    let listing = client.call("list_sessions", json!({}));
    assert_eq!(listed_ids(&listing).len(), panes.len());
    panes.iter().for_each(|pane| assert!(listed_ids(&listing).contains(&pane.id.as_str())));
    assert_eq!(listing["buried_sessions"][0]["session_id"], buried.id);
    assert_eq!(listed(&listing)[2]["active"], true);
    assert_eq!(listing.to_string().matches(r#""active":true"#).count(), 2, "one tab and one pane");
}

#[test]
fn ids_and_selectors_name_one_pane() {
    let (_iterm2, me, client) = start();
    let other = me.split();
    other.rename("Dev Server");
    other.set_variable("jobName", "node");
    other.set_variable("path", "/src/Web");
    other.focus();
    let info = |id: &str| client.try_call("get_session_info", json!({"session_id": id}));
    let (lower, long) = (other.id.to_lowercase(), format!("w0t0p1:{}", other.id));
    for id in [&lower, &long, &other.id[..8], "sibling", "focused", "active", "job:NOD", "cwd:web", "title:dev s"] {
        assert_eq!(info(id).unwrap()["session_id"], other.id, "{id}");
    }
    assert_keys(&info("me").unwrap(), json!({"session_id": me.id, "me_determined_by": "ITERM_SESSION_ID"}));
    assert_has(info("NOPE").unwrap_err(), "session_id NOPE not found");
    assert!(info("all").is_err() && info(&other.id[..3]).is_err());
    let third = me.split();
    let ambiguous = info("sibling").unwrap_err();
    assert_has(&ambiguous, &other.id);
    assert_has(&ambiguous, &third.id);
}

#[test]
fn a_tab_is_named_by_its_name_or_its_id() {
    let (_iterm2, me, client) = start();
    let (logs, unnamed) = (me.new_tab(), me.new_tab());
    logs.name_tab("Logs");
    unnamed.rename("tests");
    let tab_id = client.call("list_sessions", json!({}))["windows"][0]["tabs"][1]["tab_id"].take();
    let found = |id: &str| client.call("get_session_info", json!({"session_id": id}))["session_id"].take();
    assert_eq!(["Logs", "tab:log", tab_id.as_str().unwrap()].map(found), [&logs.id; 3].map(|id| json!(id)));
    assert_has(client.error("get_session_info", json!({"session_id": "title:log"})), "not found");
    assert_eq!(found("tab:test"), unnamed.id);
    logs.split().set_variable("path", "/var/log");
    assert_has(client.error("get_session_info", json!({"session_id": "Logs"})), "tab Logs, running bash, in /var/log");
}

#[test]
fn an_editor_that_inherited_the_id_is_not_that_pane() {
    let (iterm2, me, _) = start();
    let (_pty, own_terminal) = pty_process::blocking::open().unwrap();
    let server = iterm2.server(BINARY, &me);
    for editor in [server.start_on(own_terminal), server.env("TERM_PROGRAM", "vscode").start()] {
        assert_has(editor.error("set_title", json!({"title": "x"})), "No current session");
    }
}

#[test]
fn under_a_shared_daemon_me_is_the_pane_that_shows_the_call() {
    let (_iterm2, first, client) = start();
    let second = first.new_tab();
    let _agents = [&first, &second].map(|pane| {
        let agent = pane.spawn("bash", &["-c", "exec -a codex sleep 600"]);
        eventually("the agent starts", || pane.variable("processTitle") == "codex");
        pane.rename("⠹ project");
        agent
    });
    let call = json!({"name": "get_session_info", "arguments": {}, "_meta": {"threadId": "second"}});
    let error = client.request("tools/call", call.clone()).unwrap()["content"].to_string();
    for part in ["No current session", &first.id, &second.id] {
        assert_has(&error, part);
    }
    second.print("  ▸ Calling iterm2.get_session_info\n");
    assert_eq!(client.request("tools/call", call).unwrap()["structuredContent"]["session_id"], second.id);
}

#[test]
fn me_never_falls_back_to_the_focused_pane_or_an_inherited_id() {
    let (iterm2, me, _) = start();
    let server = iterm2.server(BINARY, &me);
    let inherited = server.clone().env("TMUX", format!("{},1,0", iterm2.home.path("no-socket")));
    for server in [server.without("ITERM_SESSION_ID"), inherited] {
        assert_has(server.start().error("get_screen_contents", json!({})), "No current session");
    }
}

#[test]
fn the_tty_of_the_nearest_ancestor_beats_a_stale_id() {
    let (iterm2, stale, _) = start();
    let direct = iterm2.server(BINARY, &stale);
    let detached = direct.clone().through(&["perl", "-MPOSIX", "-e", "if (fork) { wait } else { setsid; exec @ARGV }"]);
    for server in [direct.clone().without("ITERM_SESSION_ID"), direct, detached] {
        let me = stale.split();
        let (_pty, tty) = me.open_tty();
        let info = server.start_on(tty).call("get_session_info", json!({}));
        assert_keys(&info, json!({"session_id": me.id, "me_determined_by": "tty"}));
        me.close();
    }
}

#[test]
fn triage_tells_which_pane_needs_the_person() {
    let (_iterm2, me, client) = start();
    let [idle, failed, running, asking] = [(); 4].map(|()| me.new_tab());
    [&idle, &failed, &running, &asking].iter().for_each(|pane| pane.prompt());
    idle.command("true", "", 0);
    failed.command("make", "error\n", 2);
    running.start_command("cargo build");
    asking.start_command("apt install jq");
    asking.print("Do you want to continue? [Y/n] ");
    let listing = client.call("list_sessions", json!({"detail": true}));
    let panes: Vec<&Value> = listed(&listing);
    assert_keys(panes[0], json!({"is_me": true, "working_directory": "/Users/me"}));
    assert_keys(panes[1], json!({"is_me": false, "state": "idle", "last_exit_status": 0}));
    assert_keys(panes[2], json!({"state": "failed", "last_exit_status": 2}));
    assert_keys(panes[3], json!({"state": "running", "job": "cargo"}));
    assert_keys(panes[4], json!({"state": "needs_input", "last_line": "Do you want to continue? [Y/n]"}));
    assert_has(panes[4]["evidence"].to_string(), "[Y/n]");
}
