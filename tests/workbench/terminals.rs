//! Opening and closing.

use serde_json::json;

use crate::bench::Bench;
use crate::support::{Sandbox, assert_has, assert_keys, eventually, listed, listed_ids, string};

#[test]
fn a_terminal_outlives_the_server_and_is_found_by_name() {
    let mut bench = Bench::new(&["--allowed-commands", "cat"]);
    let arguments = json!({"name": "logs", "command": "cat"});
    let twice = [(); 2].map(|()| bench.begin("open_terminal", arguments.clone()));
    let [first, second] = twice.map(|call| bench.finish(call).unwrap());
    assert!(first["session_id"] == second["session_id"] && first["created"] != second["created"]);
    assert_eq!(first["attach"], format!("tmux -S {} attach -t %0", bench.tmux.socket()));
    assert_has(string(&first, "attach_iterm2"), "tmux -CC ");
    bench.restart();
    assert_has(bench.error("get_screen_contents", json!({})), "No current session");
    assert_keys(&bench.call("open_terminal", json!({"name": "logs"})), json!({"session_id": "%0", "created": false}));
    assert_eq!(bench.call("get_session_info", json!({}))["job"], "cat");
}

#[test]
fn tmux_expands_no_name_or_directory_and_no_shell_sees_a_command() {
    let bench = Bench::new(&["--allowed-commands", "cat,./one word;x,printf"]);
    let odd = "-#{pid} ##[x] #(echo ran) $HOME 界;";
    let cwd = bench.home.directory(odd);
    bench.home.script(&format!("{odd}/one word;x"), "#!/bin/sh\npwd\nexec cat\n");
    for place in ["session", "window", "right"] {
        let name = format!("{odd}{place}");
        bench.open(json!({"name": name, "cwd": cwd, "command": "'./one word;x'", "place": place}));
        bench.await_screen(&cwd);
        assert_eq!(bench.call("get_session_info", json!({}))["name"], name);
        assert_eq!(bench.call("open_terminal", json!({"name": name}))["created"], false);
    }
    bench.open(json!({"command": "printf '%s\\n' '#{pid}' 'a;' '$HOME'"}));
    eventually("the arguments are printed", || bench.text("get_scrollback", json!({})).contains("#{pid}\na;\n$HOME"));
}

#[test]
fn a_program_that_fails_at_once_leaves_its_output_and_status() {
    let bench = Bench::new(&["--launcher", "agent=sh -c 'echo no licence; seq 100; exit 9'", "--allow-typing"]);
    bench.open(json!({"launcher": "agent"}));
    let result = bench.call("wait_for", json!({"until": ["command_end"]}));
    assert_eq!(result["exit_status"], 9);
    assert_eq!(bench.call("wait_for", json!({"pattern": "licence", "timeout_s": 1}))["line"], "no licence");
    assert_has(bench.error("send_keys", json!({"text": "x"})), "has ended");
}

#[test]
fn a_program_keeps_the_end_of_its_output_and_ends_as_it_would_by_itself() {
    let bench = Bench::typing();
    let signal =
        |pane: &str, number: i32| Some(number).filter(|_| !bench.tmux.format(pane, "#{pane_dead_signal}").is_empty());
    for (ending, status, killer) in [
        ("exit 137", Some(137), None),
        ("kill -TSTP $$; exit 2", Some(2), None),
        (r#"stty raw; printf "\033Pq"; exit 0"#, Some(0), None),
        ("kill -INT $$", None, Some(2)),
        ("kill -PIPE $$", None, Some(13)),
    ] {
        let pane = bench.open(json!({"command": format!("sh -c 'seq 3000; {ending}'")}));
        let end = bench.call("wait_for", json!({"until": ["command_end"]}));
        let signal = killer.and_then(|number| signal(&pane, number));
        assert_eq!([&end["exit_status"], &end["signal"]], [&json!(status), &json!(signal)], "{ending}");
        assert_eq!(bench.call("get_session_info", json!({}))["job"], "sh");
        assert!(bench.screen().ends_with("2999\n3000"), "{ending}: {}", bench.screen());
    }
}

#[test]
fn closing_a_terminal_hangs_up_on_its_program() {
    let bench = Bench::typing();
    let note = bench.home.write("note", "");
    let pane = bench.open(json!({"command": format!("sh -c 'trap \"echo hup >{note}; exit\" HUP; echo up; while :; do sleep 0.1; done'")}));
    bench.await_screen("up");
    bench.call("close_terminal", json!({"session_id": pane, "confirm": true}));
    eventually("the program hears of it", || bench.home.read("note") == "hup\n");
}

#[test]
fn a_terminal_that_cannot_be_opened_as_asked_is_not_opened() {
    let bench = Bench::new(&["--allowed-commands", "cat,absent", "--launcher", "agent=cat"]);
    for (arguments, cause) in [
        (json!({"command": "sh"}), "not allowed"),
        (json!({"command": "/tmp/cat"}), "Call it as cat"),
        (json!({"command": "absent"}), "not found on PATH"),
        (json!({"launcher": "other"}), "Launchers: agent"),
        (json!({"launcher": "agent", "command": "cat"}), "Choose one"),
        (json!({"command": "cat", "cwd": "/no/such"}), "not a directory"),
        (json!({"command": "cat", "name": "a\nb"}), "control characters"),
        (json!({"command": "cat", "place": "right"}), "No current session"),
    ] {
        assert_has(bench.error("open_terminal", arguments), cause);
    }
    assert!(!bench.tmux.is_running());
    assert_has(bench.server.run(&["--launcher", "agent"]).stderr, "NAME=COMMAND");
}

#[test]
fn closing_needs_confirmation_and_reaches_only_its_scope() {
    let bench = Bench::new(&["--allowed-commands", "cat"]);
    for place in ["session", "window", "right", "below", "window"] {
        bench.open(json!({"command": "cat", "place": place}));
    }
    let open = || listed_ids(&bench.call("list_sessions", json!({}))).join(" ");
    assert_has(bench.error("close_terminal", json!({"confirm": true})), "session_id is required");
    let preview = bench.call("close_terminal", json!({"session_id": "%1", "scope": "window"}));
    assert!(preview["closed"] == false && preview["panes"].as_array().unwrap().len() == 3, "{preview}");
    assert_eq!(open(), "%0 %1 %2 %3 %4");
    for (pane, scope, left) in [("%2", "pane", "%0 %1 %3 %4"), ("%1", "window", "%0 %4"), ("%0", "session", "")] {
        bench.call("close_terminal", json!({"session_id": pane, "scope": scope, "confirm": true}));
        assert_eq!(open(), left);
    }
    eventually("tmux exits with its last terminal", || !bench.tmux.is_running());
    assert_eq!(bench.open(json!({"command": "cat"})), "%0");
}

#[test]
fn a_wait_on_a_program_misses_lines_only_if_the_history_has_overflowed() {
    let bench = Bench::typing();
    for (lines, expired) in [(0, false), (1000, false), (25_000, true)] {
        bench.open(json!({"command": format!("sh -c 'seq {lines}; echo ready; exec cat'")}));
        bench.await_screen("ready");
        let expected = json!({"outcome": "matched", "cursor_expired": expired});
        assert_keys(&bench.call("wait_for", json!({"pattern": "ready"})), expected);
    }
}

#[test]
fn a_wait_ends_with_the_program() {
    let bench = Bench::typing();
    bench.open(json!({"command": "sh -c 'read line; echo crashed; exit 7'"}));
    let waiting = bench.begin_with_progress("wait_for", json!({"pattern": "ready"}));
    bench.call("send_keys", json!({"enter": true}));
    for result in [bench.finish(waiting).unwrap(), bench.call("wait_for", json!({"pattern": "ready"}))] {
        assert_keys(&result, json!({"outcome": "closed", "exit_status": 7, "cursor_expired": false}));
        assert_has(string(&result, "text"), "crashed");
    }
}

#[test]
fn the_default_is_never_a_later_terminal_with_the_same_id() {
    let bench = Bench::typing();
    let pane = bench.open(json!({"command": "cat"}));
    let is_me = || listed(&bench.call("list_sessions", json!({"detail": true})))[0]["is_me"] == true;
    assert!(is_me());
    bench.tmux.run(&["kill-server"]);
    eventually("tmux exits", || !bench.tmux.is_running());
    assert_eq!(bench.server.start().call("open_terminal", json!({"command": "cat"}))["session_id"], pane);
    assert!(!is_me());
    assert_eq!(bench.call("get_session_info", json!({"session_id": pane}))["is_me"], false);
    for (tool, key) in [("send_keys", "enter"), ("get_screen_contents", "x"), ("close_terminal", "confirm")] {
        assert_has(bench.error(tool, json!({"session_id": "me", key: true})), "No current session");
    }
}

#[test]
fn a_socket_in_a_missing_directory_is_named_as_the_cause() {
    let files = Sandbox::default();
    let bench = Bench::new(&["--allowed-commands", "cat", "--tmux-socket", &files.path("absent/socket")]);
    assert_has(bench.error("open_terminal", json!({"command": "cat"})), "absent: No such file");
}

#[test]
fn two_workbenches_that_open_one_name_start_its_program_once() {
    let bench = Bench::new(&["--allowed-commands", "sh"]);
    let (other, starts) = (bench.server.start(), bench.home.write("starts", ""));
    for name in ["a", "b", "c"] {
        let arguments = json!({"name": name, "command": format!("sh -c 'echo {name} >> {starts}; exec cat'")});
        let calls = [&*bench, &other].map(|client| (client, client.begin("open_terminal", arguments.clone())));
        let [first, second] = calls.map(|(client, call)| client.finish(call).unwrap());
        assert!(first["session_id"] == second["session_id"] && first["created"] != second["created"]);
        bench.await_job("cat");
    }
    assert_eq!(bench.home.read("starts"), "a\nb\nc\n");
}

#[test]
fn a_name_means_its_terminal_in_every_tool_that_has_no_name_of_its_own() {
    let bench = Bench::typing();
    let staging = bench.open(json!({"name": "staging"}));
    bench.open(json!({"name": "prod", "place": "right"}));
    for key in ["name", "pane_id", "target", "sessionId"] {
        let result = bench.call("run_in_terminal", json!({key: "staging", "command": "echo $TMUX_PANE"}));
        assert_eq!(result["results"][0]["text"], staging);
    }
    for (tool, key, value) in
        [("send_keys", "enter", 1), ("get_scrollback", "lines", 1), ("close_terminal", "confirm", 0)]
    {
        assert_eq!(bench.call(tool, json!({"name": "staging", key: value}))["session_id"], staging);
        assert_has(bench.error(tool, json!({"name": "absent", key: value})), "not found");
    }
}

#[test]
fn only_a_program_that_has_ended_is_restarted_and_its_old_output_goes() {
    let bench = Bench::typing();
    let (cwd, restart) = (bench.home.directory("#{pid} app"), json!({"name": "app", "restart": true}));
    let command = "sh -c 'echo >> runs; echo run $(grep -c ^ runs); seq 100; read line; exit 4'";
    let pane = bench.open(json!({"name": "app", "command": command, "cwd": cwd, "restart": true}));
    for run in ["run 1", "run 2"] {
        assert_eq!(bench.call("wait_for", json!({"pattern": "^run"}))["line"], run);
        assert_keys(&bench.call("open_terminal", restart.clone()), json!({"session_id": pane, "restarted": false}));
        let end = bench.call("send_keys", json!({"enter": true, "wait_pattern": "never"}));
        assert_eq!(end["outcome"], "closed");
        assert_has(string(&bench.call("open_terminal", json!({"name": "app"})), "note"), "restart=true");
        let stricter = bench.server.run(&["call", "open_terminal", r#"{"name":"app","restart":true,"command":"env"}"#]);
        assert_has(stricter.stderr, "not allowed");
        assert_keys(&bench.call("open_terminal", restart.clone()), json!({"session_id": pane, "restarted": true}));
    }
    assert_has(bench.error("open_terminal", json!({"restart": true, "command": "cat"})), "name is required");
}

#[test]
fn a_program_or_shell_that_a_signal_killed_has_failed_and_has_no_status() {
    let bench = Bench::typing();
    let pane = bench.open(json!({"command": "sh -c 'kill -KILL $$'"}));
    let waited = bench.call("wait_for", json!({"until": ["command_end"]}));
    // tmux 3.2 does not say which signal.
    let signal = json!(Some(9).filter(|_| !bench.tmux.format(&pane, "#{pane_dead_signal}").is_empty()));
    assert_keys(&waited, json!({"state": "failed", "exit_status": null}));
    bench.open(json!({}));
    let record = bench.run("kill -KILL $$");
    assert_keys(&record, json!({"state": "finished", "exit_status": null, "shell_exited": true}));
    assert_eq!([&waited["signal"], &record["signal"]], [&signal; 2]);
}
