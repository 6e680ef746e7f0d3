//! A day's work, from start to end.

use serde_json::json;

use crate::bench::Bench;
use crate::support::{Sshd, assert_has, assert_keys, assert_lacks, eventually, string};

#[test]
fn an_agent_starts_a_server_tests_on_two_hosts_reads_the_failure_and_closes_up() {
    let sshd = Sshd::default();
    let (mut bench, remote) = Bench::reaching(&sshd, &["--allow-typing"]);
    bench.home.script("serve", "#!/bin/sh\necho compiling; sleep 0.2; echo Listening on 8000; exec sleep 600\n");
    bench.home.script("check", "#!/bin/sh\necho 3 passed\n");
    remote.0.script("check", "#!/bin/sh\necho 'FAILED login: expected 200' >&2; exit 1\n");

    let server = bench.open(json!({"name": "server", "cwd": "~"}));
    let serving = bench.launch("./serve");
    assert_keys(&bench.call("wait_for", json!({"pattern": "Listening"})), json!({"line": "Listening on 8000"}));

    let here = bench.open(json!({"name": "tests", "place": "right"}));
    let there = bench.call("open_terminal", json!({"name": "tests", "host": "remote", "cwd": "~"}));
    assert_eq!(there["attach"], "ssh -t remote tmux -L mcp-workbench attach -t %0");
    let there = string(&there, "session_id");
    let results =
        bench.call("run_in_terminal", json!({"command": "./check", "session_ids": [here, there]}))["results"].take();
    assert_keys(&results[0], json!({"session_id": here, "exit_status": 0, "text": "3 passed"}));
    assert_keys(&results[1], json!({"session_id": there, "exit_status": 1, "text": "FAILED login: expected 200"}));
    assert_has(bench.text("get_scrollback", json!({"session_id": there})), "./check\nFAILED login");

    bench.call("send_keys", json!({"session_id": server, "keys": ["C-c"]}));
    assert_eq!(bench.call("get_command_result", json!({"command_id": serving}))["exit_status"], 130);
    for pane in [&server, there] {
        bench.call("close_terminal", json!({"session_id": pane, "scope": "session", "confirm": true}));
    }
    assert_eq!(bench.call("list_sessions", json!({}))["windows"], json!([]));
    eventually("both tmux servers exit", || !bench.tmux.is_running() && !remote.is_running());
    assert_eq!(sshd.logins(), 1);
    assert_lacks(sshd.invocations(), "./check");

    let invocations = sshd.invocations();
    let control_socket = invocations.split(' ').skip_while(|word| *word != "-S").nth(1).unwrap();
    let control_directory = std::path::Path::new(control_socket).parent().unwrap();
    assert!(control_directory.exists());
    bench.restart();
    assert!(!control_directory.exists(), "the workbench left {control_directory:?} behind");
}
