//! Keys, schedules and buffers.

use serde_json::{Value, json};

use crate::bench::Bench;
use crate::support::{Sandbox, assert_has, assert_keys, assert_lacks, calls, eventually, listed_ids};

#[test]
fn text_is_literal_keys_are_checked_and_both_are_audited() {
    let files = Sandbox::default();
    let bench = Bench::new(&["--allow-typing", "--allowed-commands", "sh", "--audit-log", &files.path("audit")]);
    bench.open(json!({"command": r#"sh -c 'stty -echo; printf "\033[?2004hup\n"; exec cat -v'"#}));
    bench.await_screen("up");
    bench.call("send_keys", json!({"text": "-l Enter C-c #{pid} $HOME;", "keys": ["C-a", ";"], "enter": true}));
    bench.call("send_keys", json!({"text": "pasted", "paste": true, "keys": "[\"Enter\"]"}));
    bench.await_screen("-l Enter C-c #{pid} $HOME;^A;\n^[[200~pasted^[[201~");
    assert_has(bench.error("send_keys", json!({"keys": ["Entre"]})), "unknown key");
    assert_has(bench.error("send_keys", json!({"text": "\x1b[201~", "paste": true})), "ends a paste");
    assert_has(bench.error("send_keys", json!({})), "required");
    bench.open(json!({"command": "sh -c cat"}));
    bench.call("send_keys", json!({"text": format!("shown {}", calls::token())}));
    assert_has(files.read("audit"), "shown");
    assert_lacks(files.read("audit"), &calls::token());
}

#[test]
fn a_modified_key_is_sent_as_a_terminal_would_send_it_or_refused() {
    let bench = Bench::typing();
    bench.open(json!({"command": "sh -c 'stty -echo; echo up; exec cat -v'"}));
    bench.await_screen("up");
    for key in ["S-Enter", "S-Space", "S-1", "C-Enter", "C-Tab", "C-BSpace", "C-Escape", "C-1", "C-S-a", "M-BTab"] {
        assert_has(bench.error("send_keys", json!({"keys": ["x", key]})), "index 1 has modifiers");
    }
    bench.call(
        "send_keys",
        json!({"keys": ["S-Tab", "s-a", "M-S-b", "C-M-a", "C-Space", "C-S-Up", "-"], "enter": true}),
    );
    bench.await_screen("up\n^[[ZA^[B^[^A^@^[[1;6A-");
}

#[test]
fn a_schedule_is_bounded_and_ends_when_stopped_or_with_its_pane() {
    let bench = Bench::typing();
    let pane = bench.open(json!({"command": "cat"}));
    let steps = json!([{"text": "nudge"}, {"pause_s": 0.01}, {"keys": ["Space"]}]);
    let start = |max_runs: Value| {
        bench.try_call("start_schedule", json!({"steps": steps, "interval_s": 0.1, "max_runs": max_runs}))
    };
    let await_state = |index: usize, state: &str| {
        eventually(state, || bench.call("list_schedules", json!({}))["schedules"][index]["state"] == state);
    };
    assert_has(start(Value::Null).unwrap_err(), "max_runs is required");
    assert_has(start(json!(0)).unwrap_err(), "out of range");
    assert_has(bench.error("start_schedule", json!({"steps": steps, "interval_s": 0, "max_runs": 1})), "out of range");
    start(json!(3)).unwrap();
    await_state(0, "finished");
    eventually("all three runs show", || bench.screen() == "nudge nudge nudge");

    let id = start(json!(1000)).unwrap()["schedule_id"].take();
    assert_eq!(bench.call("stop_schedule", json!({"schedule_id": id}))["state"], "stopped");
    assert_has(bench.error("stop_schedule", json!({"schedule_id": "other"})), "not found");
    start(json!(1000)).unwrap();
    bench.call("close_terminal", json!({"session_id": pane, "confirm": true}));
    await_state(2, "ended");
    await_state(1, "stopped");
}

#[test]
fn buffers_hold_any_text_and_give_it_back_redacted() {
    let bench = Bench::new(&["--allowed-commands", "cat"]);
    let name = "my #{notes};";
    let buffers = |action: &str, mut arguments: Value| {
        (arguments["action"], arguments["name"]) = (action.into(), name.into());
        bench.try_call("buffers", arguments)
    };
    bench.open(json!({"command": "cat"}));
    buffers("set", json!({"text": "-a $HOME 界;\n"})).unwrap();
    buffers("append", json!({"text": format!("{}\nlast", calls::token())})).unwrap();
    assert_keys(
        &buffers("show", json!({"max_bytes": 14})).unwrap(),
        json!({"text": "-a $HOME 界;", "omitted_lines": 2}),
    );
    assert_eq!(buffers("show", json!({"skip_lines": 2})).unwrap()["text"], "last");
    assert_eq!(
        buffers("search", json!({"pattern": "Zq7|^l"})).unwrap()["matches"],
        json!([{"name": name, "line_number": 3, "line": "last"}])
    );
    assert_eq!(bench.call("buffers", json!({"action": "list"}))["buffers"][0]["name"], name);
    buffers("set", json!({"text": "a\x1b[8mconcealed\x1b[0mb API_\x1b[1mTOKEN\x1b[m=hunter22"})).unwrap();
    assert_eq!(buffers("show", json!({})).unwrap()["text"], "ab API_TOKEN=[REDACTED:token]");
    buffers("delete", json!({})).unwrap();
    assert_has(buffers("show", json!({})).unwrap_err(), "not found");
}

#[test]
fn a_pause_is_understood_or_refused_but_never_ignored() {
    let files = Sandbox::default();
    let bench = Bench::new(&["--allow-typing", "--allowed-commands", "cat", "--audit-log", &files.path("audit")]);
    bench.open(json!({"command": "cat"}));
    let start =
        |steps: Value| bench.try_call("start_schedule", json!({"steps": steps, "interval_s": 1, "max_runs": 1}));
    start(json!([{"pause": 0.1}, {"pause_ms": 200}, {"text": "a", "pause_ms": 300}])).unwrap();
    ["0.1", "0.2", "0.3"].iter().for_each(|pause| assert_has(files.read("audit"), &format!("\"pause_s\":{pause}")));
    assert_has(start(json!([{"text": "a", "sleep": 1}])).unwrap_err(), "unknown key sleep");
    assert_has(start(json!([{"pause": 1, "pause_ms": 1}])).unwrap_err(), "two pauses");
}

#[test]
fn a_buffer_needs_no_terminal_and_no_name() {
    let bench = Bench::new(&["--allowed-commands", "cat"]);
    let set = || bench.call("buffers", json!({"action": "set", "text": "one"}))["name"].take();
    let name = set();
    bench.call("buffers", json!({"action": "append", "text": " two"}));
    assert_keys(&bench.call("buffers", json!({"action": "show"})), json!({"name": name, "text": "one two"}));
    assert!(listed_ids(&bench.call("list_sessions", json!({}))).is_empty());
    bench.call("buffers", json!({"action": "delete", "name": name}));
    eventually("tmux exits with its last buffer", || !bench.tmux.is_running());

    set();
    let pane = bench.open(json!({"command": "cat"}));
    assert_eq!(bench.text("buffers", json!({"action": "show"})), "one");
    bench.call("close_terminal", json!({"session_id": pane, "confirm": true}));
    eventually("tmux exits with its last terminal", || !bench.tmux.is_running());
}
