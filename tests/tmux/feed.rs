//! The change feed that all waits share: what it asks of tmux, and what counts as a change.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::json;

use crate::support::sandbox::{find_program, search_path};
use crate::support::tmux::SILENT;
use crate::support::{Client, Tmux, assert_keys, eventually};
use crate::{BINARY, start};

/// A server whose `tmux` adds each script that it is given to the file `scripts`, on one line.
fn overheard(tmux: &Tmux) -> Client {
    let log = tmux.sandbox.write("scripts", "");
    let script = format!(
        "#!/bin/sh\nscript=$(cat)\n[ -z \"$script\" ] || printf '%s\\n' \"$(printf %s \"$script\" | tr '\\n' ' ')\" >> {log}\n\
         printf '%s\\n' \"$script\" | '{}' \"$@\"\n",
        find_program("tmux")
    );
    tmux.sandbox.script("bin/tmux", &script);
    tmux.server(BINARY).env("PATH", format!("{}:{}", tmux.sandbox.path("bin"), search_path())).start()
}

fn scripts(tmux: &Tmux) -> Vec<String> {
    tmux.sandbox.read("scripts").lines().map(str::to_owned).collect()
}

/// Waits until the feed has slowed down, so that a round is one probe and nothing is captured.
fn await_rest(tmux: &Tmux) {
    let before = scripts(tmux).len();
    eventually("the feed comes to rest", || {
        let is_one_probe = |script: &&String| !script.contains("capture-pane") && !script.contains("run-shell");
        scripts(tmux)[before..].iter().rev().take_while(is_one_probe).count() >= 4
    });
}

#[test]
fn idle_waits_share_one_probe_and_only_the_pane_that_prints_is_read() {
    let tmux = Tmux::default();
    let client = overheard(&tmux);
    let panes = Vec::from_iter((0..12).map(|_| tmux.window(SILENT)));
    let wait = |pane| {
        client.begin_with_progress("wait_for", json!({"session_id": pane, "pattern": "ready", "timeout_s": 120}))
    };
    let mut waits = Vec::from_iter(panes.iter().map(wait));
    await_rest(&tmux);
    let at_rest = scripts(&tmux);
    assert_eq!(at_rest[at_rest.len() - 1].matches("list-panes").count(), 1);

    tmux.print(&panes[5], "ready\n");
    assert_keys(&client.finish(waits.remove(5)).unwrap(), json!({"outcome": "matched", "line": "ready"}));
    let since = scripts(&tmux)[at_rest.len()..].join(" ");
    // A script spells `%` in octal.
    let targets = since.split("capture-pane").skip(1).filter_map(|rest| rest.split(r"\045").nth(1)?.split('"').next());
    assert_eq!(HashSet::<&str>::from_iter(targets), HashSet::from([&panes[5][1..]]));
}

#[test]
fn the_feed_stops_with_its_last_watch_and_starts_again_with_the_next() {
    let tmux = Tmux::default();
    let client = overheard(&tmux);
    let pane = tmux.window(SILENT);
    for word in ["one", "two"] {
        let wait =
            client.begin_with_progress("wait_for", json!({"session_id": pane, "pattern": word, "timeout_s": 120}));
        await_rest(&tmux);
        tmux.print(&pane, &format!("{word}\n"));
        assert_eq!(client.finish(wait).unwrap()["line"], word);
        eventually("tmux is left alone", || {
            let before = scripts(&tmux).len();
            std::thread::sleep(Duration::from_millis(1500));
            scripts(&tmux).len() == before
        });
    }
}

#[test]
fn a_program_that_dies_in_silence_ends_a_wait_at_rest() {
    let tmux = Tmux::default();
    let client = overheard(&tmux);
    tmux.run(&["set-option", "-g", "remain-on-exit", "on"]);
    let pane = tmux.window("exec sleep 600");
    let wait =
        client.begin_with_progress("wait_for", json!({"session_id": pane, "pattern": "never", "timeout_s": 120}));
    await_rest(&tmux);
    let program = rustix::process::Pid::from_raw(tmux.format(&pane, "#{pane_pid}").parse().unwrap()).unwrap();
    rustix::process::kill_process(program, rustix::process::Signal::KILL).unwrap();
    assert_keys(&client.finish(wait).unwrap(), json!({"outcome": "closed", "exit_status": null}));
}

#[test]
fn a_mark_that_comes_with_no_output_ends_a_wait_at_rest() {
    let tmux = Tmux::default();
    let client = overheard(&tmux);
    let pane = tmux.window(SILENT);
    // In the form that the first release's hook writes.
    let note = |entry| tmux.run(&["set-option", "-apF", "-t", &pane, "@mcp_commands", entry]);
    note("|C;1;#{pane_pid};0;0;0;80;/;make;0;5;$ make;.");
    let wait =
        client.begin_with_progress("wait_for", json!({"session_id": pane, "until": ["command_end"], "timeout_s": 120}));
    await_rest(&tmux);
    note("|P;1;#{pane_pid};0;0;0;80;2;.");
    assert_keys(&client.finish(wait).unwrap(), json!({"outcome": "command_end", "exit_status": 2}));
}

#[test]
fn a_new_pane_and_a_new_title_each_update_the_listing() {
    let (tmux, client) = start();
    client.request("resources/subscribe", json!({"uri": "terminal://sessions"})).unwrap();
    for change in [&["new-window", "-d", SILENT][..], &["select-pane", "-t", "%0", "-T", "renamed"]] {
        let updates = || client.notifications("notifications/resources/updated").len();
        let before = updates();
        tmux.run(change);
        eventually("an update", || updates() > before);
    }
}
