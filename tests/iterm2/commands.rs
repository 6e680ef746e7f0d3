//! Commands that the person ran, and waiting for them.

use serde_json::json;

use crate::support::iterm2::Version;
use crate::support::{Follower, Iterm2, assert_has, assert_keys, eventually, listed, numbered, string};
use crate::{start, start_version};

/// How many requests of one kind have come since the log was last taken.
fn requests(iterm2: &Iterm2, kind: &str) -> usize {
    iterm2.take_log().iter().filter(|request| request.kind == kind).count()
}

#[test]
fn the_failure_in_a_real_bash_is_one_call_away() {
    let (_iterm2, me, client) = start();
    let shell = me.split().bash();
    ["echo first", "sh -c 'echo broken; exit 3'", "", "echo last"].iter().for_each(|command| shell.execute(command));
    let output = |back, failed| {
        client.try_call("get_command_output", json!({"session_id": "sibling", "back": back, "failed": failed}))
    };
    let expected = json!({
        "command": "sh -c 'echo broken; exit 3'", "state": "finished", "exit_status": 3, "text": "broken",
        "omitted_lines": 0, "working_directory": shell.home.root(),
    });
    assert_keys(&output(0, true).unwrap(), expected);
    assert_keys(&output(0, false).unwrap(), json!({"text": "last", "exit_status": 0}));
    assert_keys(&output(2, false).unwrap(), json!({"text": "first"}));
    assert!(output(1, true).is_err());

    shell.enter("sh -c 'read reply; echo ready; exit 4'");
    assert_keys(&output(0, false).unwrap(), json!({"state": "running", "exit_status": null}));
    let wait = client.begin("wait_for", json!({"session_id": "sibling", "until": ["command_end"]}));
    shell.press("\n");
    assert_keys(&client.finish(wait).unwrap(), json!({"outcome": "command_end", "exit_status": 4}));
}

#[test]
fn long_output_keeps_its_head_and_tail_after_a_trim_and_a_resize() {
    let (_iterm2, me, client) = start();
    me.print(&format!("{}\n", "w".repeat(100)).repeat(600));
    me.prompt();
    me.command("make", &numbered(0..500), 1);
    me.resize(40, 24);
    let output = client.call("get_command_output", json!({"max_bytes": 600}));
    let text = string(&output, "text");
    assert!(text.starts_with("line 0\n") && text.ends_with("\nline 499") && text.len() <= 600, "{output}");
    assert_eq!(output["omitted_lines"], 500 - text.lines().filter(|line| line.starts_with("line ")).count());
}

#[test]
fn without_marks_no_status_is_guessed() {
    let (_iterm2, me, client) = start();
    me.print("make\nexit 2\n");
    let output = client.call("get_command_output", json!({}));
    assert_keys(&output, json!({"state": "unknown", "exit_status": null, "text": "make\nexit 2"}));
    assert_has(string(&output, "note").to_lowercase(), "shell");
    assert_has(client.error("wait_for", json!({"until": ["command_end"]})), "marks");
}

#[test]
fn a_wait_skips_the_command_line_and_sees_a_line_that_scrolled_past() {
    let (_iterm2, me, client) = start();
    me.prompt();
    me.start_command("serve --until ready");
    let waits = [
        json!({"pattern": "ready"}),
        json!({"pattern": "never", "fail_pattern": "^panic"}),
        json!({"pattern": "Sure"}),
    ];
    let [ready, failed, pending] = waits.map(|arguments| client.begin_with_progress("wait_for", arguments));
    me.print(&format!("ready on 3000\npanic!\n{}Sure? ", numbered(0..500)));
    assert_keys(
        &client.finish(ready).unwrap(),
        json!({"outcome": "matched", "line": "ready on 3000", "already_present": false}),
    );
    assert_keys(&client.finish(failed).unwrap(), json!({"outcome": "failed", "line": "panic!"}));
    assert_keys(&client.finish(pending).unwrap(), json!({"outcome": "matched", "line": "Sure?"}));
}

#[test]
fn a_wait_starts_at_the_last_command_or_at_its_cursor() {
    let (_iterm2, me, client) = start();
    me.prompt();
    me.command("make", "ok 1\n", 0);
    me.command("make", "ok 2\n", 2);
    let wait = |arguments| client.call("wait_for", arguments);
    assert_keys(&wait(json!({"pattern": "ok"})), json!({"line": "ok 2", "already_present": true}));
    assert_keys(&wait(json!({"until": ["command_end"]})), json!({"outcome": "command_end", "exit_status": 2}));
    assert_keys(&wait(json!({"quiet_ms": 50})), json!({"outcome": "quiet"}));
    let cursor = Follower::caught_up(&client, &me.id).cursor().to_owned();
    assert_keys(&wait(json!({"pattern": "ok", "cursor": cursor, "timeout_s": 1})), json!({"outcome": "timeout"}));
    me.command("make", &numbered(0..2000), 0);
    assert_keys(
        &wait(json!({"pattern": "1999", "cursor": cursor})),
        json!({"outcome": "matched", "cursor_expired": true}),
    );
}

#[test]
fn an_idle_wait_makes_few_requests() {
    let (iterm2, _, client) = start();
    assert_eq!(client.call("wait_for", json!({"pattern": "never", "timeout_s": 3}))["outcome"], "timeout");
    assert!(requests(&iterm2, "get_buffer") <= 10);
}

#[test]
fn a_wait_ends_with_its_pane_and_a_cancelled_one_leaves_nothing() {
    let (iterm2, me, client) = start();
    let other = me.split();
    let waits = [&me, &other].map(|pane| json!({"session_id": pane.id, "pattern": "x", "timeout_s": 55}));
    let [cancelled, closed] = waits.map(|arguments| client.begin_with_progress("wait_for", arguments));
    assert!(iterm2.subscriptions(&me) > 0 && iterm2.subscriptions(&other) > 0);
    client.cancel(cancelled.id);
    eventually("the subscriptions are dropped", || iterm2.subscriptions(&me) == 0);
    other.close();
    assert_eq!(client.finish(closed).unwrap()["outcome"], "closed");
}

#[test]
fn a_wait_is_clamped_to_what_clients_allow() {
    let (_iterm2, me, client) = start();
    let wait = client.begin_with_progress("wait_for", json!({"pattern": "done", "timeout_s": 600}));
    me.print("done\n");
    assert_eq!(client.finish(wait).unwrap()["outcome"], "matched");
    assert_eq!(client.notifications("notifications/progress")[0]["total"], 55.0);
}

#[test]
fn a_wait_sees_lines_that_scrolled_past_just_before_a_full_screen_program() {
    let (_iterm2, me, client) = start();
    let cursor = client.call("get_recent_output", json!({}))["cursor"].clone();
    me.print(&format!("server ready\n{}\x1b[?1049h", "log\n".repeat(100)));
    let wait = client.call("wait_for", json!({"pattern": "ready", "cursor": cursor, "timeout_s": 0}));
    assert_eq!(wait["line"], "server ready");
}

#[test]
fn a_pattern_may_end_in_the_space_before_the_cursor() {
    let (_iterm2, me, client) = start();
    let wait = || client.call("wait_for", json!({"pattern": "Password: $", "timeout_s": 0}));
    me.print("Password:");
    assert_eq!(wait()["outcome"], "timeout");
    me.print(" ");
    assert_keys(&wait(), json!({"outcome": "matched", "line": "Password:"}));
}

#[test]
fn a_line_abandoned_at_the_prompt_is_no_output_but_a_background_jobs_line_is() {
    let (_iterm2, me, client) = start();
    me.prompt();
    me.command("make", "boom\n", 1);
    me.print("grep error log^C\n\x1b]133;D;130\x07");
    me.prompt();
    let wait = || client.call("wait_for", json!({"pattern": "error", "timeout_s": 0}));
    assert_eq!(client.call("get_command_output", json!({}))["text"], "boom");
    assert_eq!(wait()["outcome"], "timeout");
    me.print("\nerror in the background\n");
    assert_eq!(wait()["line"], "error in the background");
}

#[test]
fn commands_that_a_full_screen_program_covers_are_said_to_be_hidden() {
    let (_iterm2, me, client) = start();
    me.prompt();
    me.command("make", &numbered(0..40), 1);
    me.command("make", "newer\n", 2);
    me.start_command("less log");
    me.print("\x1b[?1049hpager");
    let output = client.call("get_command_output", json!({"failed": true}));
    assert!(numbered(0..40).starts_with(string(&output, "text")) && output["text"] != "", "{output}");
    assert_eq!(output["truncated"], true);
    assert_has(string(&output, "note"), "full-screen program");
    assert_has(client.error("get_command_output", json!({"failed": true, "back": 1})), "full-screen program");
    let listing = client.call("list_sessions", json!({"detail": true}));
    assert_keys(listed(&listing)[0], json!({"last_exit_status": null}));

    me.print("\x1b[?1049l");
    me.end_command(0);
    assert_keys(&client.call("get_command_output", json!({"failed": true})), json!({"text": "newer"}));
}

#[test]
fn a_directory_that_iterm2_may_have_confused_with_a_later_one_is_unknown() {
    let (_iterm2, me, client) = start();
    me.set_variable("path", "/usr");
    me.prompt();
    let failure_before_cd = || {
        me.command("make", "boom\n", 1);
        me.command("true && cd /etc", "", 0);
        client.call("get_command_output", json!({"failed": true}))["working_directory"].take()
    };
    assert_eq!(failure_before_cd(), "/usr");
    me.command("seq 1500", &numbered(0..1500), 0);
    assert_eq!(failure_before_cd(), json!(null));
}

#[test]
fn an_unused_prompt_and_an_abandoned_line_are_no_commands() {
    for version in [Version::V3_6, Version::V3_7] {
        let (_iterm2, me, client) = start_version(version);
        me.prompt();
        me.command("make", "boom\n", 2);
        // Enter at an empty prompt reports the last status again.
        me.command("", "", 2);
        me.abandon("git pus");
        me.print("vim main.c");
        for failed in [true, false] {
            let expected = json!({"command": "make", "exit_status": 2, "text": "boom"});
            assert_keys(&client.call("get_command_output", json!({"failed": failed})), expected);
        }
    }
}

#[test]
fn ctrl_c_at_the_prompt_of_a_real_bash_is_never_a_commands_status() {
    // A shell that shows `^C` leaves a line of its own, to which the 130 goes. One that does not is as zsh.
    for (version, shows_the_key, was_read, status) in [
        (Version::V3_7, false, false, Some(3)),
        (Version::V3_6, true, false, Some(3)),
        (Version::V3_6, false, true, Some(3)),
        (Version::V3_6, false, false, None),
    ] {
        let (_iterm2, me, client) = start_version(version);
        let shell = me.bash();
        shell.execute(&format!("stty {}echoctl", if shows_the_key { "" } else { "-" }));
        shell.execute("sh -c 'exit 3'");
        if was_read {
            client.call("get_command_output", json!({}));
        }
        shell.interrupt();
        let expected = json!({"command": "sh -c 'exit 3'", "state": "finished", "exit_status": status});
        assert_keys(&client.call("get_command_output", json!({})), expected);
    }
}

#[test]
fn a_failure_whose_status_ctrl_c_replaced_is_found_by_its_verdict() {
    let (_iterm2, me, client) = start_version(Version::V3_6);
    let shell = me.bash();
    shell.execute("stty -echoctl");
    shell.execute("cat missing");
    shell.interrupt();
    let expected = json!({"command": "cat missing", "exit_status": null, "boundaries": "marks"});
    assert_keys(&client.call("get_command_output", json!({"failed": true})), expected);
}

#[test]
fn an_interrupted_program_keeps_its_status() {
    for version in [Version::V3_6, Version::V3_7] {
        let (_iterm2, me, client) = start_version(version);
        me.prompt();
        me.command("serve", "^C\n", 130);
        assert_keys(&client.call("get_command_output", json!({})), json!({"command": "serve", "exit_status": 130}));
    }
}

#[test]
fn directory_reports_are_no_shell_integration() {
    let (iterm2, me, client) = start();
    for _ in 0..400 {
        me.report_directory("/src");
        me.print("$ ls\na b\n");
    }
    me.report_directory("/src");
    me.print("$ ./deploy\nContinue? [y/N] ");
    assert_eq!(client.call("get_command_output", json!({}))["exit_status"], json!(null));
    assert!(requests(&iterm2, "get_prompt") <= 20);
    assert_eq!(client.call("wait_for", json!({"pattern": r"Continue\?", "timeout_s": 0}))["outcome"], "matched");
}

#[test]
fn settled_marks_are_fetched_once() {
    let (iterm2, me, client) = start();
    me.prompt();
    me.command("make", "boom\n", 2);
    (0..40).for_each(|_| me.command("true", "", 0));
    let failure = || client.call("get_command_output", json!({"failed": true}))["text"].take();
    assert_eq!(failure(), "boom");
    assert!(requests(&iterm2, "get_prompt") > 40);
    me.command("true", "", 0);
    client.call("list_sessions", json!({"detail": true}));
    iterm2.take_log();
    assert_eq!(failure(), "boom");
    let fetched = requests(&iterm2, "get_prompt");
    assert!(fetched <= 12, "{fetched}");
}

#[test]
fn a_listing_costs_each_pane_a_few_requests_however_long_its_history() {
    let (iterm2, me, client) = start();
    for pane in (0..10).map(|_| me.new_tab()) {
        pane.prompt();
        (0..100).for_each(|_| pane.command("ls", "a\nb\n", 0));
    }
    client.call("list_sessions", json!({"detail": true}));
    let log = iterm2.take_log();
    assert!(log.len() <= 11 * 12 && log.iter().all(|request| request.rows <= 120), "{log:?}");
}

#[test]
fn many_waits_share_their_subscriptions() {
    let (iterm2, me, client) = start();
    let wait = || client.begin_with_progress("wait_for", json!({"pattern": "ready"}));
    let first = wait();
    assert!(requests(&iterm2, "notification") > 0);
    let waits = Vec::from_iter((0..20).map(|_| wait()));
    assert_eq!(requests(&iterm2, "notification"), 0);
    me.print("ready\n");
    for wait in waits.into_iter().chain([first]) {
        assert_eq!(client.finish(wait).unwrap()["outcome"], "matched");
    }
    eventually("the subscriptions are dropped", || iterm2.subscriptions(&me) == 0);
}

#[test]
fn directories_are_kept_after_an_overflow_from_the_release_that_mends_them() {
    let (iterm2, me, _) = start();
    me.set_variable("path", "/usr");
    me.prompt();
    me.command("seq 1500", &numbered(0..1500), 0);
    me.command("make", "boom\n", 1);
    me.command("cd /etc", "", 0);
    for (version, directory) in [("3.7.7", json!(null)), ("3.7.8", json!("/usr")), ("3.10.0", json!("/usr"))] {
        let server = iterm2.server(crate::BINARY, &me).env("TERM_PROGRAM", "iTerm.app");
        let output = server.env("TERM_PROGRAM_VERSION", version).start().call("get_command_output", json!({"back": 1}));
        assert_eq!(output["working_directory"], directory, "{version}");
    }
}
