//! The tools that read. Each must find one line that is known to be in the pane.

use std::fs::File;
use std::io::Write;
use std::time::Instant;

use rustix::fs::{Mode, OFlags};
use serde_json::{Value, json};

use crate::report::Report;
use crate::stage::{Place, Stage};
use crate::support::{Client, assert_has, assert_keys, assert_lacks, listed, string};

pub fn check(stage: &Stage, client: &Client, report: &mut Report) {
    let mut me = Value::Null;
    report.check("get_session_info", || {
        me = client.call("get_session_info", json!({}));
        assert_keys(&me, json!({"is_me": true}));
        format!("me is {}, by {}", string(&me, "session_id"), string(&me, "me_determined_by"))
    });
    report.check("list_sessions", || {
        let listing = client.call("list_sessions", json!({"detail": true}));
        let panes = listed(&listing);
        let own = Vec::from_iter(panes.iter().filter(|pane| pane["is_me"] == true).map(|pane| &pane["session_id"]));
        assert_eq!(own, [&me["session_id"]], "the panes that are me");
        format!("finds me; panes: {}", panes.len())
    });
    report.check("get_variable", || {
        assert_eq!(client.call("get_variable", json!({"name": "session.id"}))["value"], me["session_id"]);
        "session.id agrees"
    });
    report.check("list_profiles", || {
        if me["backend"] == "tmux" {
            assert_has(client.error("list_profiles", json!({})), "tmux has no profiles");
            return "says that tmux has none".to_owned();
        }
        let count = client.call("list_profiles", json!({}))["profiles"].as_array().map_or(0, Vec::len);
        assert_ne!(count, 0, "no profiles");
        format!("profiles: {count}")
    });
    report.check("get_selection", || {
        let selected = client.text("get_selection", json!({}));
        if stage.is_staged() {
            assert_eq!(selected, "Hello");
        }
        format!("characters selected: {}", selected.chars().count())
    });
    report.check("get_activity", || {
        let activity = client.call("get_activity", json!({}));
        let panes = activity["sessions"].as_array().expect("sessions");
        assert!(panes.iter().all(|pane| pane["session_id"] != me["session_id"]), "it gives me too");
        assert_keys(
            &client.call("get_activity", json!({"cursor": activity["cursor"]})),
            json!({"cursor_expired": false}),
        );
        format!("other panes: {}", panes.len())
    });
    report.check("check_project", || {
        let project = client.call("check_project", json!({"directory": std::env::temp_dir(), "timeout_s": 0}));
        format!("panes in the temporary directory: {}", project["sessions"].as_array().expect("sessions").len())
    });
    check_text(stage, client, report, &me);
}

fn check_text(stage: &Stage, client: &Client, report: &mut Report, me: &Value) {
    let mut known = None;
    report.check("wait_for", || {
        let start = client.call("get_recent_output", json!({}));
        let (line, cursor) = known.insert(match open_tty(stage, me) {
            Some(mut tty) => {
                let marker = format!("     marker {:08x}", fastrand::u32(..));
                writeln!(tty, "{marker}").expect("the pane's tty");
                (marker, start["cursor"].clone())
            }
            None => {
                let last = string(&start, "text").lines().rfind(|line| !line.is_empty());
                (last.expect("the pane is empty, and its tty is not ours to print on").to_owned(), Value::Null)
            }
        });
        let arguments = json!({"pattern": regex::escape(line), "cursor": cursor, "timeout_s": 10});
        assert_keys(&client.call("wait_for", arguments), json!({"outcome": "matched"}));
        if cursor.is_null() { "matches a line that was there" } else { "matches a line just printed" }
    });
    let line = || known.as_ref().expect("wait_for found no line to look for").0.as_str();

    report.check("get_screen_contents", || {
        assert_has(client.text("get_screen_contents", json!({})), line());
        "shows that line"
    });
    report.check("get_scrollback", || {
        let started = Instant::now();
        let text = client.text("get_scrollback", json!({"n_lines": 5000, "max_bytes": 1_000_000}));
        assert_has(&text, line());
        format!("holds that line; {} lines in {} ms", text.lines().count(), started.elapsed().as_millis())
    });
    report.check("get_recent_output", || {
        let first = client.call("get_recent_output", json!({"cursor": known.as_ref().map(|(_, cursor)| cursor)}));
        assert_has(string(&first, "text"), line());
        let second = client.call("get_recent_output", json!({"cursor": first["cursor"]}));
        assert_lacks(string(&second, "text"), line());
        assert_keys(&second, json!({"cursor_expired": false}));
        "gives that line once"
    });
    report.check("search_sessions", || {
        let found = client.call("search_sessions", json!({"pattern": line(), "literal": true, "session_id": "me"}));
        assert_has(string(&found["matches"][0], "line"), line());
        "finds that line"
    });
    report.check("get_command_output", || {
        if stage.is_staged() {
            let command = client.call("get_command_output", json!({"session_id": "sibling", "failed": true}));
            assert_keys(&command, json!({"state": "finished", "exit_status": 101, "text": "error: the build failed"}));
            return "gives the sibling's failed command, its output and status";
        }
        let command = client.call("get_command_output", json!({}));
        assert_has(string(&command, "text"), line());
        if command["state"] == "unknown" { "gives the last lines; no shell marks here" } else { "gives this command" }
    });
}

/// `None` if the pane may not be the one on that tty.
fn open_tty(stage: &Stage, me: &Value) -> Option<File> {
    let is_ours = match stage.place {
        Place::ThisIterm2 => me["me_determined_by"] == "tty",
        Place::Double => false,
        Place::ThisTmux | Place::PrivateTmux { .. } => true,
    };
    let open = |path| rustix::fs::open(path, OFlags::WRONLY | OFlags::NOCTTY, Mode::empty()).expect("the pane's tty");
    is_ours.then(|| open(string(me, "tty")).into())
}
