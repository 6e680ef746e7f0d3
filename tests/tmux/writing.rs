//! Labels, which must stay text and come off again.

use std::path::Path;

use serde_json::json;

use crate::support::sandbox::find_program;
use crate::support::tmux::SILENT;
use crate::support::{Tmux, assert_has, eventually};
use crate::{BINARY, start};

#[test]
fn hostile_text_stays_text() {
    let (tmux, client) = start();
    let (pane, ran) = (tmux.split("%0", SILENT), tmux.sandbox.path("ran"));
    let texts =
        [format!("#(touch {ran}) #{{pid}} ##[ %H"), format!("-t \"' ; run 'touch {ran}' ;"), "~ 界 {a} `id`".into()];
    for text in texts {
        client.call("set_title", json!({"session_id": pane, "title": text}));
        client.call("set_badge", json!({"session_id": pane, "text": text}));
        client.call("set_user_variable", json!({"session_id": pane, "name": "user.task", "value": text}));
        assert_eq!(tmux.format(&pane, "#{pane_title}"), text);
        assert_eq!(tmux.option(&pane, "@mcp_user_task"), text);
        let info = client.call("get_session_info", json!({"session_id": pane}));
        assert_eq!([&info["name"], &info["badge"]], [&text, &text]);
        client.error("set_user_variable", json!({"name": format!("user.{text}"), "value": "x"}));
    }
    let value = "two\nlines\t\\ $HOME";
    client.call("set_user_variable", json!({"name": "user.task", "value": value}));
    assert_eq!(client.call("get_variable", json!({"name": "user.task"}))["value"], value);
    assert!(!Path::new(&ran).exists());
    assert_eq!(tmux.format("%0", "#{pane_active}"), "1");
}

#[test]
fn a_badge_that_cannot_be_seen_says_so() {
    let (_tmux, client) = start();
    assert!(client.call("set_badge", json!({"text": "x"}))["note"].is_string());
}

#[test]
fn clearing_puts_back_what_the_person_had() {
    let (tmux, client) = start();
    tmux.run(&["select-pane", "-t", "%0", "-T", "mine", ";", "set-option", "-w", "window-status-style", "bg=blue"]);
    let looks =
        || tmux.run(&["show-options", "-w", ";", "show-options", "-p", ";", "display-message", "-p", "#{pane_title}"]);
    let before = looks();
    client.call("set_tab_color", json!({"r": 255, "g": 136, "b": 0}));
    assert_has(looks(), "bg=#ff8800");
    client.call("set_title", json!({"title": "theirs"}));
    client.call("set_status", json!({"state": "waiting", "text": "review"}));
    assert_has(tmux.option("%0", "@mcp_user_agent_status"), "waiting");
    client.call("clear_annotations", json!({}));
    assert_eq!(looks(), before);
}

#[test]
fn without_osascript_a_notification_goes_to_notify_send_or_else_the_status_line() {
    let tmux = Tmux::default();
    tmux.run(&["set-option", "-g", "status", "on"]);
    let person = tmux.attach(&[]);
    // With nothing else on `PATH`, the desktop of whoever runs the tests stays quiet.
    let bin = tmux.sandbox.directory("bin");
    std::os::unix::fs::symlink(find_program("tmux"), format!("{bin}/tmux")).unwrap();
    let server = tmux.server(BINARY).env("PATH", bin);
    let notification = json!({"title": "-u", "body": "#{pid}%H"});
    server.start().call("post_notification", notification.clone());
    eventually("the status line shows the text", || person.output().contains("#{pid}%H"));

    tmux.sandbox
        .script("bin/notify-send", &format!("#!/bin/sh\nprintf '%s|' \"$@\" > {}\n", tmux.sandbox.path("sent")));
    server.start().call("post_notification", notification);
    assert_has(tmux.sandbox.read("sent"), "--|-u|#{pid}%H|");
}

#[test]
fn any_run_restores_what_the_person_had_and_leaves_what_they_changed_since() {
    let (tmux, client) = start();
    let retitle = |title| tmux.run(&["select-pane", "-t", "%0", "-T", title]);
    let looks = || tmux.format("%0", "#{pane_title} #{@mcp_user_badge} #{window-status-style}");
    let call = |tool, arguments| tmux.server(BINARY).start().call(tool, arguments);
    retitle("prod db");
    tmux.run(&[
        "set-option",
        "-p",
        "@mcp_user_badge",
        "PROD",
        ";",
        "set-option",
        "-w",
        "window-status-style",
        "bg=red",
    ]);
    call("clear_annotations", json!({}));
    assert_eq!(looks(), "prod db PROD bg=red");
    for text in ["first", "second"] {
        call("set_title", json!({"title": text}));
        call("set_status", json!({"state": "working", "text": text}));
    }
    client.call("clear_annotations", json!({}));
    assert_eq!(looks(), "prod db PROD bg=red");

    client.call("set_title", json!({"title": "task"}));
    client.call("set_tab_color", json!({"r": 1, "g": 2, "b": 3}));
    retitle("renamed");
    tmux.run(&["set-option", "-w", "window-status-style", "bg=green"]);
    client.call("clear_annotations", json!({}));
    assert_eq!(looks(), "renamed PROD bg=green");
}

#[test]
fn a_window_keeps_its_colour_until_the_last_agent_in_it_clears() {
    let (tmux, first) = start();
    let pane = tmux.split("%0", SILENT);
    let second = tmux.server(BINARY).env("TMUX_PANE", &pane).start();
    tmux.run(&["set-option", "-w", "window-status-style", "bg=red"]);
    let options = || tmux.run(&["show-options", "-w"]);
    let before = options();
    first.call("set_status", json!({"state": "waiting"}));
    let waiting = options();
    second.call("set_status", json!({"state": "working"}));
    assert_ne!(options(), waiting);
    second.call("clear_annotations", json!({}));
    assert_eq!(options(), waiting);
    first.call("clear_annotations", json!({}));
    assert_eq!(options(), before);
}
