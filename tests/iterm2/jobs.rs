//! Who runs in a pane, from real processes behind the double.

use serde_json::{Value, json};

use crate::support::iterm2::Version;
use crate::support::{Iterm2, assert_keys, eventually, listed, listed_ids};
use crate::{BINARY, start, start_with};

#[test]
fn a_job_is_known_by_what_was_started_and_not_by_its_deepest_helper() {
    for version in [Version::V3_6, Version::V3_7] {
        let iterm2 = Iterm2::new(version);
        let me = iterm2.window();
        let (pane, client) = (me.new_tab(), iterm2.server(BINARY, &me).start());
        let shell = pane.plain_bash("$ ");
        let info = |selector: &str| client.call("get_session_info", json!({"session_id": selector}));
        assert_keys(&info(&pane.id), json!({"command": null, "agent": null}));
        shell.enter(&(shell.home.script("bin/claude", "#!/usr/bin/env perl\nsystem 'sleep', 600;\n") + " --resume"));
        eventually("the helper starts", || pane.variable("jobName") == "sleep");
        for selector in ["job:claude", "job:perl", "agent:claude", "cmd:--resume"] {
            assert_keys(
                &info(selector),
                json!({"session_id": pane.id, "command": "claude --resume", "agent": "claude"}),
            );
        }
        let listing = client.call("list_sessions", json!({"detail": true}));
        assert_keys(listed(&listing)[1], json!({"job": "sleep", "command": "claude --resume", "agent": "claude"}));
    }
}

#[test]
fn a_tty_that_has_passed_to_another_pane_does_not_lend_its_job() {
    let (_iterm2, me, client) = start();
    let (ended, living) = (me.new_tab(), me.new_tab());
    let _program = living.spawn("sleep", &["600"]);
    ended.set_variable("tty", living.variable("tty"));
    ended.set_variable("pid", 99_999_999);
    let command = |id: &str| client.call("get_session_info", json!({"session_id": id}))["command"].take();
    assert!(command(&living.id).as_str().is_some_and(|command| command.ends_with("sleep 600")));
    assert_eq!(command(&ended.id), Value::Null);
}

#[test]
fn hiding_a_job_holds_while_it_has_children() {
    let (_iterm2, me, client) = start_with(&["--hide", "job:vault"]);
    let pane = me.new_tab();
    let shell = pane.plain_bash("$ ");
    assert_eq!(listed_ids(&client.call("list_sessions", json!({}))), [&me.id, &pane.id]);
    shell.enter(&shell.home.script("vault", "#!/bin/sh\nsleep 600; true\n"));
    eventually("the child starts", || pane.variable("jobName") == "sleep");
    assert_eq!(listed_ids(&client.call("list_sessions", json!({}))), [&me.id]);
}
