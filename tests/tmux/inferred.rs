//! `get_command_output` in real shells that have no hook, and inside ssh.

use serde_json::{Value, json};

use crate::support::sandbox::find_program;
use crate::support::sshd::Sshd;
use crate::support::tmux::SILENT;
use crate::support::{Client, Tmux, assert_has, assert_keys, eventually, string};
use crate::{BINARY, start};

const ERROR: &str = "main.c:7:3: error: 'size' undeclared";
const VERDICT: &str = "make: *** [Makefile:2: all] Error 1";

/// Writes `./build`, which fails as make does, with so many lines before and after its error.
fn write_build(tmux: &Tmux, lines: usize) {
    let compile = format!("awk 'BEGIN {{ for (n = 0; n < {lines}; n++) print \"  CC part\" n \".o\" }}'");
    let script = format!("#!/bin/sh\n{compile}\necho \"{ERROR}\"\n{compile}\necho '{VERDICT}'\nexit 2\n");
    tmux.sandbox.script("build", &script);
}

fn output(client: &Client, pane: &str, back: usize, failed: bool) -> Result<Value, String> {
    client.try_call("get_command_output", json!({"session_id": pane, "back": back, "failed": failed}))
}

fn check_shell(shell: &str, flags: &str, start_up_file: &str, settings: &str) {
    let (tmux, client) = start();
    write_build(&tmux, 0);
    // Without this directory fish starts a job that reads every manual page.
    tmux.sandbox.directory(".local/share/fish/generated_completions");
    tmux.sandbox.write(start_up_file, settings);
    let pane = tmux.shell(&format!("exec '{}' {flags}", find_program(shell)));
    ["echo first", "./build", "echo 0 failed"].iter().for_each(|command| tmux.execute(&pane, command));
    let output = |back, failed| output(&client, &pane, back, failed);

    let failure = output(0, true).unwrap();
    let expected = json!({
        "command": "./build", "state": "finished", "exit_status": null, "boundaries": "inferred", "failure": VERDICT,
        "text": format!("{ERROR}\n{VERDICT}"), "working_directory": tmux.sandbox.root(), "truncated": false,
    });
    assert_keys(&failure, expected);
    assert_keys(&failure["problems"][0], json!({"message": ERROR, "file": "main.c", "line": 7}));
    let newest = output(0, false).unwrap();
    assert_keys(&newest, json!({"command": "echo 0 failed", "text": "0 failed"}));
    assert_eq!(newest.get("failure"), None);
    assert_keys(&output(2, false).unwrap(), json!({"command": "echo first", "text": "first"}));
    assert_has(output(3, false).unwrap_err(), "out of range");
    assert_has(output(1, true).unwrap_err(), "out of range");

    let serve = "sh -c 'echo up; exec cat'";
    tmux.enter(&pane, serve);
    eventually("the server prints", || tmux.screen(&pane).ends_with("\nup"));
    assert_keys(&output(0, false).unwrap(), json!({"command": serve, "state": "running", "text": "up"}));
    assert_keys(&output(0, true).unwrap(), json!({"command": "./build"}));
}

#[test]
fn commands_are_inferred_in_bash() {
    check_shell("bash", "", ".bashrc", "PS1='$ '\n");
}

#[test]
fn commands_are_inferred_in_zsh_under_a_prompt_of_two_lines() {
    check_shell("zsh", "-d", ".zshrc", "PROMPT=$'%* %~\\n$ '\n");
}

#[test]
fn a_running_command_whose_line_has_left_the_history_is_named_and_awaited() {
    let (tmux, client) = start();
    let pane = tmux.shell("PS1='$ ' exec bash --norc");
    tmux.sandbox.script("build", &format!("#!/bin/sh\nseq 60000\nread reply\necho '{VERDICT}'\nexit 2\n"));
    tmux.enter(&pane, "./build");
    eventually("the build prints", || tmux.screen(&pane).ends_with("60000"));
    let running = output(&client, &pane, 0, false).unwrap();
    assert_keys(&running, json!({"state": "running", "boundaries": "inferred", "truncated": true}));
    assert_has(string(&running, "command"), "./build");

    let wait = client.begin_with_progress("wait_for", json!({"session_id": pane, "until": ["command_end"]}));
    tmux.run(&["send-keys", "-t", &pane, "Enter"]);
    assert_keys(&client.finish(wait).unwrap(), json!({"outcome": "command_end", "failure": VERDICT}));
}

#[test]
fn commands_are_inferred_in_fish() {
    let settings = "set fish_greeting\nset fish_autosuggestion_enabled 0\n\
                    function fish_prompt; printf 'dev@laptop %s$ ' (prompt_pwd); end\n";
    check_shell("fish", "", ".config/fish/config.fish", settings);
}

#[test]
fn the_error_of_a_long_build_is_kept_and_leads_back_to_its_place() {
    let (tmux, client) = start();
    tmux.run(&["set", "-g", "history-limit", "10000"]);
    write_build(&tmux, 2500);
    let pane = tmux.bash();
    tmux.execute(&pane, "./build");
    let result = client.call("get_command_output", json!({"session_id": pane, "failed": true, "max_bytes": 4000}));
    let text = string(&result, "text");
    assert!(text.starts_with("  CC part0.o\n") && text.contains(ERROR) && text.ends_with(VERDICT), "{text}");
    assert!(text.len() <= 4000);
    let kept = text.lines().filter(|line| line.starts_with("  CC ")).count();
    assert_keys(&result, json!({"command": "./build", "truncated": true, "omitted_lines": 5000 - kept}));

    let around = json!({"session_id": pane, "around": result["problems"][0]["at"], "n_lines": 3});
    assert_eq!(client.call("get_scrollback", around)["text"], format!("  CC part2499.o\n{ERROR}\n  CC part0.o"));
}

#[test]
fn a_build_whose_line_has_left_the_history_still_fails() {
    let (tmux, client) = start();
    write_build(&tmux, 1500);
    let pane = tmux.bash();
    tmux.execute(&pane, "./build");
    let result = output(&client, &pane, 0, true).unwrap();
    assert_keys(&result, json!({"command": null, "failure": VERDICT, "truncated": true}));
    assert_has(string(&result, "note"), "left the history");
}

#[test]
fn a_silent_failure_is_not_guessed_and_the_error_says_why() {
    let (tmux, client) = start();
    let pane = tmux.bash();
    tmux.execute(&pane, "false");
    let result = output(&client, &pane, 0, false).unwrap();
    assert_keys(&result, json!({"command": "false", "state": "finished", "exit_status": null}));
    assert_has(string(&result, "note"), "shell-init");
    assert_has(output(&client, &pane, 0, true).unwrap_err(), "No failed command among the 1 that this pane shows");
}

#[test]
fn a_pane_with_no_prompt_gives_its_last_lines_and_their_errors() {
    let (tmux, client) = start();
    let pane = tmux.window(SILENT);
    tmux.print(&pane, &format!("> building\n{ERROR}\n"));
    let result = output(&client, &pane, 0, true).unwrap();
    let text = format!("> building\n{ERROR}");
    assert_keys(&result, json!({"boundaries": "none", "command": null, "state": "unknown", "text": text}));
    assert_eq!(result["problems"][0]["message"], ERROR);
}

fn check_ssh(local_settings: &str, local_boundaries: &str) {
    let ((tmux, client), sshd) = (start(), Sshd::default());
    write_build(&tmux, 0);
    write_build(&sshd.tmux, 1);
    tmux.sandbox.write(".bashrc", local_settings);
    let pane = tmux.shell("exec bash");
    tmux.resize(&pane, 200, 40);
    let output = |back, failed| output(&client, &pane, back, failed);
    let login = sshd.login_command();
    ["./build", &login, "echo remote"].iter().for_each(|command| tmux.execute(&pane, command));

    let expected =
        json!({"command": "echo remote", "text": "remote", "boundaries": "inferred", "working_directory": null});
    assert_keys(&output(0, false).unwrap(), expected);
    assert_has(output(0, true).unwrap_err(), "opened another shell");
    assert_keys(&output(2, false).unwrap(), json!({"command": "./build", "boundaries": local_boundaries}));

    tmux.execute(&pane, "~/build");
    assert_keys(&output(0, true).unwrap(), json!({"command": "~/build", "failure": VERDICT, "exit_status": null}));
    assert_has(output(1, true).unwrap_err(), "out of range");

    tmux.execute(&pane, "exit 0");
    eventually("ssh has ended", || output(0, false).unwrap()["command"] == login);
    assert_keys(&output(0, false).unwrap(), json!({"state": "finished", "boundaries": local_boundaries}));
}

#[test]
fn inside_ssh_a_failure_is_never_the_hooked_local_shells() {
    check_ssh(&format!("PS1='$ '\neval \"$('{BINARY}' shell-init bash)\"\n"), "marks");
}

#[test]
fn inside_ssh_a_failure_is_never_the_plain_local_shells() {
    check_ssh("PS1='dev@laptop:~$ '\n", "inferred");
}

#[test]
fn only_marks_give_times() {
    let (tmux, client) = start();
    tmux.sandbox.write(".zshrc", &format!("PROMPT='$ '\neval \"$('{BINARY}' shell-init zsh)\"\n"));
    let panes = [tmux.shell(&format!("exec '{}' -d", find_program("zsh"))), tmux.bash()];
    let [marked, inferred] = panes.map(|pane| {
        tmux.execute(&pane, "sleep 0.3");
        output(&client, &pane, 0, false).unwrap()
    });
    assert!(marked["duration_s"].as_f64() >= Some(0.3) && marked["ended_s_ago"].is_number(), "{marked}");
    assert_eq!([inferred.get("duration_s"), inferred.get("ended_s_ago")], [None, None]);
}

#[test]
fn a_program_that_was_killed_has_failed_by_its_signal() {
    let (tmux, client) = start();
    tmux.run(&["set", "-g", "remain-on-exit", "on"]);
    let pane = tmux.window("echo started; read reply; kill -KILL $$");
    tmux.run(&["send-keys", "-t", &pane, "Enter"]);
    eventually("the program has ended", || output(&client, &pane, 0, false).unwrap()["state"] == "finished");
    // tmux tells of the signal from 3.3 on.
    let signal = (!tmux.format(&pane, "#{version}").starts_with("3.2")).then_some(9);
    let result = output(&client, &pane, 0, signal.is_some()).unwrap();
    assert_eq!((&result["signal"], &result["exit_status"]), (&json!(signal), &Value::Null));
}
