//! The audit log's entry before each act.

use serde_json::{Value, json};

use crate::bench::Bench;
use crate::support::{Sandbox, assert_keys, string};

#[test]
fn a_program_finds_its_own_entry_in_the_log_without_the_values_of_its_variables() {
    let files = Sandbox::default();
    let log = files.path("audit");
    let bench = Bench::new(&["--allowed-commands", "cat", "--allowed-env", "MODE", "--audit-log", &log]);
    let command = format!("cat {log}");
    let result = bench.call("execute", json!({"command": command, "env": {"MODE": "private"}}));
    let entry: Value = serde_json::from_str(string(&result, "stdout")).unwrap();
    assert_keys(&entry, json!({"tool": "execute", "outcome": "started", "command": command, "env": ["MODE"]}));
}

#[test]
#[cfg(target_os = "linux")]
fn nothing_is_run_typed_or_closed_while_the_log_cannot_be_written() {
    let bench = Bench::typing();
    let pane = bench.open(json!({"command": "cat"}));
    let unlogged = bench.server.clone().args(&["--audit-log", "/dev/full"]).start();
    let command = format!("sh -c ': > {}'", bench.home.path("ran"));
    for (tool, arguments) in [
        ("execute", json!({"command": command})),
        ("open_terminal", json!({"command": command})),
        ("run_in_terminal", json!({"session_id": pane, "command": command})),
        ("send_keys", json!({"session_id": pane, "text": "x"})),
        ("start_schedule", json!({"session_id": pane, "steps": ["x"], "interval_s": 1, "max_runs": 1})),
        ("close_terminal", json!({"session_id": pane, "confirm": true})),
        ("layouts", json!({"action": "apply", "name": "dev"})),
    ] {
        crate::support::assert_has(unlogged.error(tool, arguments), "audit log");
    }
    assert!(bench.screen().is_empty() && !bench.home.root().join("ran").exists());
}
