//! `get_command_output` in a real bash with no shell integration, and where its marks stop.

use serde_json::{Value, json};

use crate::start;
use crate::support::iterm2::Shell;
use crate::support::{Client, assert_has, assert_keys, eventually, numbered, string};

const ERROR: &str = "main.c:7:3: error: 'size' undeclared";
const VERDICT: &str = "make: *** [Makefile:2: all] Error 1";

fn write_build(shell: &Shell) {
    shell.home.script("build", &format!("#!/bin/sh\necho \"{ERROR}\"\necho '{VERDICT}'\nexit 2\n"));
}

fn output(client: &Client, back: usize, failed: bool) -> Result<Value, String> {
    client.try_call("get_command_output", json!({"session_id": "sibling", "back": back, "failed": failed}))
}

#[test]
fn the_failure_in_a_plain_bash_is_one_call_away() {
    let (_iterm2, me, client) = start();
    let shell = me.split().plain_bash("\\t \\w\\n❯ ");
    write_build(&shell);
    ["echo first", "./build", "", "echo last"].iter().for_each(|command| shell.execute(command));

    let failure = output(&client, 0, true).unwrap();
    let expected = json!({
        "command": "./build", "state": "finished", "exit_status": null, "boundaries": "inferred", "failure": VERDICT,
        "text": format!("{ERROR}\n{VERDICT}"),
    });
    assert_keys(&failure, expected);
    assert_keys(&failure["problems"][0], json!({"message": ERROR, "file": "main.c", "line": 7}));
    let around = json!({"session_id": "sibling", "around": failure["problems"][0]["at"], "n_lines": 3});
    assert_eq!(client.call("get_scrollback", around)["text"], format!("❯ ./build\n{ERROR}\n{VERDICT}"));
    assert_keys(&output(&client, 2, false).unwrap(), json!({"command": "echo first", "text": "first"}));

    shell.enter("cat");
    eventually("cat runs", || output(&client, 0, false).unwrap()["state"] == "running");
    assert_keys(&output(&client, 0, false).unwrap(), json!({"command": "cat", "text": ""}));
}

#[test]
fn inside_ssh_a_failure_is_never_a_local_one() {
    let (_iterm2, me, client) = start();
    let pane = me.split();
    pane.prompt();
    pane.command("make", "local trouble\n", 2);
    pane.start_command("ssh build");
    pane.set_variable("jobName", "ssh");
    assert_has(output(&client, 0, true).unwrap_err(), "since `ssh build` opened another shell");

    pane.print(&format!("Welcome\nops@build:~$ make\n{ERROR}\n{VERDICT}\nops@build:~$ ls\nmain.c\nops@build:~$ "));
    let expected = json!({"command": "make", "boundaries": "inferred", "failure": VERDICT, "exit_status": null});
    assert_keys(&output(&client, 0, true).unwrap(), expected);
    assert_has(output(&client, 1, true).unwrap_err(), "out of range");
    assert_keys(&output(&client, 0, false).unwrap(), json!({"command": "ls", "text": "main.c"}));
    assert_keys(&output(&client, 2, false).unwrap(), json!({"command": "ssh build", "state": "running"}));
    assert_keys(&output(&client, 3, false).unwrap(), json!({"text": "local trouble", "exit_status": 2}));
}

#[test]
fn a_nested_shell_without_marks_shows_its_own_commands() {
    let (_iterm2, me, client) = start();
    let pane = me.split();
    let shell = pane.bash();
    write_build(&shell);
    shell.enter("env PS1='inner$ ' bash --norc");
    eventually("the inner shell prompts", || pane.text().trim_end().ends_with("\ninner$"));
    shell.press("./build\n");
    eventually("the build ends", || output(&client, 0, true).is_ok());
    assert_keys(&output(&client, 0, true).unwrap(), json!({"command": "./build", "boundaries": "inferred"}));
}

#[test]
fn a_build_whose_mark_has_left_the_history_fails_by_its_verdict() {
    let (_iterm2, me, client) = start();
    let pane = me.split();
    pane.prompt();
    pane.command("make", &format!("{}{ERROR}\n{}{VERDICT}\n", numbered(0..1500), numbered(0..500)), 2);
    let result = client.call("get_command_output", json!({"session_id": "sibling", "failed": true, "max_bytes": 1000}));
    assert_keys(&result, json!({"command": "make", "exit_status": null, "failure": VERDICT, "truncated": true}));
    assert_has(string(&result, "text"), ERROR);
}

#[test]
fn an_older_failure_never_passes_for_the_newest_command() {
    let (_iterm2, me, client) = start();
    let shell = me.split().plain_bash("\\w\\n❯ ");
    write_build(&shell);
    shell.execute("false");
    assert_has(output(&client, 0, true).unwrap_err(), "unknown for `false` (back=0)");
    ["./build", "echo last"].iter().for_each(|command| shell.execute(command));
    let later = json!([{"command": "echo last", "exit_status": null}]);
    assert_keys(&output(&client, 0, true).unwrap(), json!({"command": "./build", "later": later}));
    let chosen = client.call("get_command_output", json!({"session_id": "sibling", "command": "fals"}));
    assert_keys(&chosen["later"][0], json!({"command": "./build", "inferred_failure": true}));
}

#[test]
fn marks_tell_a_stopped_job_and_an_answer_of_no_from_a_failure() {
    let (_iterm2, me, client) = start();
    let pane = me.split();
    pane.prompt();
    pane.command("make", "trouble\n", 2);
    pane.command("grep a b", "", 1);
    pane.command("./count", "42\x1b[7m%\x1b[0m\n", 0);
    assert_eq!(output(&client, 0, false).unwrap()["text"], "42");
    pane.command("sleep 99", "^Z\nzsh: suspended  sleep 99\n", 146);
    assert_keys(&output(&client, 0, false).unwrap(), json!({"state": "stopped", "exit_status": null}));
    let later = json!([
        {"command": "grep a b", "exit_status": 1},
        {"command": "./count", "exit_status": 0},
        {"command": "sleep 99", "exit_status": null, "state": "stopped"},
    ]);
    assert_keys(&output(&client, 0, true).unwrap(), json!({"command": "make", "later": later}));
}
