//! Who runs in a pane, from real processes behind the double.

use serde_json::{Value, json};

use crate::support::iterm2::{Pane, Version};
use crate::support::{
    Iterm2, assert_has, assert_keys, assert_lacks, calls, eventually, listed, listed_ids, ports, string,
};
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

/// Whether a server with this `--hide` leaves the pane out.
fn is_hidden(iterm2: &Iterm2, pane: &Pane, selector: &str) -> bool {
    let client = iterm2.server(BINARY, pane).args(&["--hide", selector]).start();
    !listed_ids(&client.call("list_sessions", json!({}))).contains(&pane.id.as_str())
}

#[test]
fn the_login_above_a_pane_is_none_of_its_programs() {
    let iterm2 = Iterm2::default();
    let (shell, program) = (iterm2.window(), iterm2.window());
    let _running = (shell.plain_bash("$ "), program.spawn("sleep", &["600"]));
    program.set_variable("foregroundJobAncestors", "sleep\nlogin");
    for selector in ["cmd:login", "cmd:shell", "job:log"] {
        assert!(!is_hidden(&iterm2, &shell, selector) && !is_hidden(&iterm2, &program, selector), "{selector}");
    }
    assert!(is_hidden(&iterm2, &program, "job:sleep"));
}

#[test]
fn commands_are_known_as_typed_from_what_a_mac_says_of_them() {
    let (iterm2, pane, client) = start();
    let shell = pane.plain_bash("$ ");
    let tools = shell.home.directory("Library/Application Support/bin");
    let waiting = "#!/bin/sh\nread -r key\n";
    for script in ["Library/Application Support/bin/unseal", "my tools/rekey", "build.sh"] {
        shell.home.script(script, waiting);
    }
    let python = shell.home.directory("My Python.framework/Resources/Python.app/Contents/MacOS") + "/Python";
    shell.home.write("manage.py", "sleep 600;\n");
    shell.execute(&format!("PATH='{tools}':$PATH; python3() {{ (exec -a '{python}' perl \"$@\"); }}"));
    let rekey = shell.home.path("my tools/rekey");
    for (typed, command, selector) in [
        ("unseal now", "unseal now", "job:unseal"),
        (&*format!("'{rekey}'"), &*rekey, "job:rekey"),
        ("./build.sh all", "./build.sh all", "job:build.sh"),
        ("python3 manage.py test", "python3 manage.py test", "cmd:python3 manage.py"),
    ] {
        assert!(!is_hidden(&iterm2, &pane, selector), "{selector}");
        shell.enter(typed);
        eventually(command, || client.call("get_session_info", json!({}))["command"] == command);
        assert!(is_hidden(&iterm2, &pane, selector), "{selector}");
        let prompts = pane.text().matches('$').count();
        shell.press("\x03");
        eventually("the shell is back", || pane.text().matches('$').count() > prompts);
    }
}

#[test]
fn a_token_after_a_newline_or_a_tab_in_a_command_line_is_redacted() {
    let (_iterm2, pane, client) = start();
    let token = calls::token();
    let _program = pane.spawn("perl", &["-e", "sleep 600", &format!("a\n{token}\t{token}")]);
    let info = client.call("get_session_info", json!({}));
    assert_has(string(&info, "command"), "sleep 600 a ");
    assert_lacks(info.to_string(), &token);
}

#[test]
fn ports_are_found_through_shells_and_reloaders() {
    let (iterm2, me, client) = start();
    let pane = me.new_tab();
    let shell = pane.plain_bash("$ ");
    shell.enter(&ports::command(&shell.home));
    ports::check(&iterm2.server(BINARY, &me), &client, &pane.id, || pane.text());
}
