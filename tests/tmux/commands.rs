//! `shell-init` in real shells, and waiting.

use serde_json::{Value, json};

use crate::support::sandbox::find_program;
use crate::support::tmux::SILENT;
use crate::support::{Client, Tmux, assert_has, assert_keys, eventually, listed, numbered, string};
use crate::{BINARY, start};

/// Starts a shell whose own prompt shows the last status, and whose own hook logs it, before ours is added.
fn hooked(tmux: &Tmux, shell: &str) -> String {
    let init = format!("'{BINARY}' shell-init {shell}");
    let (file, flags, settings) = match shell {
        "bash" => (".bashrc", "", format!("PS1='[$?]$ '\nPROMPT_COMMAND='echo $? >> ~/hook'\neval \"$({init})\"")),
        "zsh" => (".zshrc", "-d", format!("PS1='[%?]$ '\nprecmd() {{ echo $? >> ~/hook }}\neval \"$({init})\"")),
        _ => (
            ".config/fish/config.fish",
            "",
            format!(
                "set fish_greeting\nset fish_autosuggestion_enabled 0\nfunction fish_prompt; printf '[%s]$ ' $status; end\n\
                 function own --on-event fish_postexec; echo $status >> ~/hook; end\n{init} | source"
            ),
        ),
    };
    // Without this directory fish starts a job that reads every manual page.
    tmux.sandbox.directory(".local/share/fish/generated_completions");
    tmux.sandbox.write(file, &format!("{settings}\n"));
    tmux.shell(&format!("exec '{}' {flags}", find_program(shell)))
}

fn output(client: &Client, pane: &str, back: usize, failed: bool) -> Value {
    client.call("get_command_output", json!({"session_id": pane, "back": back, "failed": failed}))
}

fn check_shell(shell: &str) {
    let (tmux, client) = start();
    let pane = hooked(&tmux, shell);
    let failing = "sh -c 'echo \"#{pid};\"; exit 3'";
    tmux.execute(&pane, "echo first");
    tmux.execute(&pane, failing);
    assert!(tmux.screen(&pane).ends_with("\n[3]$"), "{}", tmux.screen(&pane));
    assert!(tmux.sandbox.read("hook").ends_with("0\n3\n"));
    let listing = client.call("list_sessions", json!({"detail": true}));
    assert_keys(listed(&listing)[1], json!({"state": "failed", "last_exit_status": 3}));

    tmux.execute(&pane, if shell == "fish" { "echo was $status" } else { "echo was $?" });
    assert_keys(&output(&client, &pane, 0, false), json!({"text": "was 3", "exit_status": 0}));
    assert_keys(&output(&client, &pane, 2, false), json!({"command": "echo first", "text": "first"}));
    let expected = json!({
        "command": failing, "text": "#{pid};", "state": "finished", "exit_status": 3,
        "working_directory": tmux.sandbox.root(),
    });
    assert_keys(&output(&client, &pane, 0, true), expected);

    tmux.enter(&pane, "sh -c 'read reply; echo ready now; exit 4'");
    eventually("the command runs", || output(&client, &pane, 0, false)["state"] == "running");
    let waits =
        [json!({"session_id": pane, "pattern": "ready"}), json!({"session_id": pane, "until": ["command_end"]})];
    let [matched, ended] = waits.map(|arguments| client.begin_with_progress("wait_for", arguments));
    tmux.run(&["send-keys", "-t", &pane, "Enter"]);
    assert_keys(&client.finish(matched).unwrap(), json!({"outcome": "matched", "line": "ready now"}));
    assert_keys(&client.finish(ended).unwrap(), json!({"outcome": "command_end", "exit_status": 4}));
}

#[test]
fn the_bash_hook_reports_commands_and_disturbs_nothing() {
    check_shell("bash");
}

#[test]
fn the_zsh_hook_reports_commands_and_disturbs_nothing() {
    check_shell("zsh");
}

#[test]
fn the_fish_hook_reports_commands_and_disturbs_nothing() {
    check_shell("fish");
}

#[test]
fn output_is_found_after_the_history_is_trimmed_and_reflowed() {
    let (tmux, client) = start();
    let pane = hooked(&tmux, "bash");
    for command in ["seq -f %090g 950", "seq -f 'line %g' 0 299; false", "seq 700"] {
        tmux.execute(&pane, command);
    }
    let expected = json!({"text": numbered(0..300).trim_end(), "exit_status": 1});
    assert_keys(&output(&client, &pane, 0, true), expected.clone());
    tmux.resize(&pane, 120, 30);
    assert_keys(&output(&client, &pane, 0, true), expected);
}

#[test]
fn without_the_hook_no_status_is_guessed() {
    let (tmux, client) = start();
    let pane = tmux.bash();
    tmux.execute(&pane, "false");
    let result = output(&client, &pane, 0, false);
    assert_keys(&result, json!({"state": "finished", "exit_status": null}));
    assert_has(result["note"].to_string(), "shell-init");
    let wait = client.call("wait_for", json!({"session_id": pane, "until": ["command_end"]}));
    assert_keys(&wait, json!({"outcome": "command_end", "exit_status": null}));
}

#[test]
fn a_wait_sees_lines_that_scrolled_past_a_question_and_the_end_of_its_pane() {
    let (tmux, client) = start();
    let pane = tmux.window(SILENT);
    let waits = ["^line 3$", "y/N", "never"].map(|pattern| json!({"session_id": pane, "pattern": pattern}));
    let [scrolled, asked, closed] = waits.map(|arguments| client.begin_with_progress("wait_for", arguments));
    tmux.print(&pane, &format!("{}Overwrite? [y/N] ", numbered(0..1500)));
    assert_keys(
        &client.finish(scrolled).unwrap(),
        json!({"outcome": "matched", "line": "line 3", "cursor_expired": false}),
    );
    assert_keys(&client.finish(asked).unwrap(), json!({"outcome": "matched", "line": "Overwrite? [y/N]"}));
    assert_eq!(listed(&client.call("list_sessions", json!({"detail": true})))[1]["state"], "needs_input");
    tmux.run(&["kill-pane", "-t", &pane]);
    assert_eq!(client.finish(closed).unwrap()["outcome"], "closed");
}

#[test]
fn a_command_that_the_shell_wraps_is_found_and_its_echo_is_skipped() {
    for shell in ["zsh", "fish"] {
        let (tmux, client) = start();
        let pane = hooked(&tmux, shell);
        let command = format!("echo ready; true {}", "padding ".repeat(25).trim_end());
        let wait = client.begin_with_progress("wait_for", json!({"session_id": pane, "pattern": "ready"}));
        tmux.run(&["send-keys", "-t", &pane, &command]);
        eventually("the command is typed", || {
            tmux.screen(&pane).replace(char::is_whitespace, "").matches("padding").count() == 25
        });
        tmux.run(&["send-keys", "-t", &pane, "Enter"]);
        assert_keys(&client.finish(wait).unwrap(), json!({"outcome": "matched", "line": "ready"}));
        eventually("the command ends", || output(&client, &pane, 0, false)["state"] == "finished");
        assert_keys(&output(&client, &pane, 0, false), json!({"command": command, "text": "ready"}));
    }
}

#[test]
fn a_line_that_bash_history_leaves_out_is_named_only_if_its_echo_agrees() {
    let (tmux, client) = start();
    let pane = hooked(&tmux, "bash");
    for command in ["HISTCONTROL=ignoreboth", "echo again", "echo again", " echo private"] {
        tmux.execute(&pane, command);
    }
    assert_keys(&output(&client, &pane, 0, false), json!({"command": null, "text": "private"}));
    assert_keys(&output(&client, &pane, 1, false), json!({"command": "echo again", "text": "again"}));
}

#[test]
fn output_that_quotes_its_command_is_not_taken_for_the_echo() {
    let (tmux, client) = start();
    let pane = hooked(&tmux, "bash");
    for command in ["mk() { echo first; seq -f 'step %g of mk' 500; }", "seq 2500", "mk"] {
        tmux.execute(&pane, command);
    }
    let lines = || string(&output(&client, &pane, 0, false), "text").lines().count();
    assert_eq!(lines(), 501);
    tmux.resize(&pane, 100, 30);
    assert_eq!(lines(), 501);
}

#[test]
fn a_command_that_history_rewrites_is_still_found() {
    let (tmux, client) = start();
    let pane = hooked(&tmux, "bash");
    tmux.execute(&pane, "echo old");
    tmux.run(&["send-keys", "-t", &pane, "echo a \\", "Enter", "b", "Enter"]);
    eventually("the command ends", || output(&client, &pane, 0, false)["text"] == "a b");
    let wait = client.call("wait_for", json!({"session_id": pane, "pattern": "old", "timeout_s": 0}));
    assert_eq!(wait["outcome"], "timeout");
}

#[test]
fn the_bash_hook_survives_its_start_up_file_being_read_again() {
    let (tmux, client) = start();
    let pane = hooked(&tmux, "bash");
    let prepended = "PROMPT_COMMAND=\"true; $PROMPT_COMMAND\"; eval \"$(tail -n 1 ~/.bashrc)\"";
    for (status, reload) in [(2, ". ~/.bashrc"), (3, prepended)] {
        tmux.execute(&pane, reload);
        tmux.execute(&pane, &format!("echo boom; (exit {status})"));
        assert_keys(&output(&client, &pane, 0, false), json!({"text": "boom", "exit_status": status}));
        assert_keys(&output(&client, &pane, 1, false), json!({"command": reload, "state": "finished"}));
    }
}

#[test]
fn the_bash_hook_leaves_pipestatus_to_other_hooks() {
    let (tmux, _) = start();
    let pane = tmux.bash();
    tmux.execute(&pane, "PROMPT_COMMAND='PS1=\"${PIPESTATUS[*]}$ \"'");
    tmux.sandbox.write("hook", &format!("eval \"$('{BINARY}' shell-init bash)\""));
    tmux.execute(&pane, ". ~/hook");
    tmux.execute(&pane, "(exit 3) | true");
    assert!(tmux.screen(&pane).ends_with("\n3 0$"), "{}", tmux.screen(&pane));
    assert_has(tmux.option(&pane, "@mcp_commands"), "(exit 3)");
}

#[test]
fn lines_entered_together_in_bash_are_one_command() {
    let (tmux, client) = start();
    let pane = hooked(&tmux, "bash");
    tmux.execute(&pane, "echo old; false");
    // Quoted newlines reach readline as a paste does, and bash 4.4 has no bracketed paste.
    let keys = ["echo one", "C-v", "C-j", "true", "C-v", "C-j", "echo two; (exit 2)", "Enter"];
    tmux.run(&[&["send-keys", "-t", &pane], &keys[..]].concat());
    eventually("the commands end", || tmux.screen(&pane).ends_with("[2]$"));
    assert_keys(&output(&client, &pane, 0, true), json!({"text": "one\ntwo", "exit_status": 2}));
    assert_keys(&output(&client, &pane, 1, false), json!({"text": "old"}));
}

#[test]
fn a_failure_is_found_behind_a_full_screen_program() {
    let (tmux, client) = start();
    let pane = hooked(&tmux, "bash");
    for command in ["n=1", "seq $n; false", "seq 40; n=30", "seq $n; false"] {
        tmux.execute(&pane, command);
    }
    let failure = || {
        let mut failure = output(&client, &pane, 0, true);
        failure["ended_s_ago"].take();
        failure
    };
    let mut expected = failure();
    expected["later"] = json!([{"command": "less ~/.bashrc", "exit_status": null, "state": "running"}]);
    assert_eq!(string(&expected, "text").lines().count(), 30);
    tmux.enter(&pane, "less ~/.bashrc");
    eventually("the pager shows", || tmux.screen(&pane).contains("PS1="));
    assert_eq!(failure(), expected);
    assert_has(string(&output(&client, &pane, 0, false), "text"), "PS1=");

    tmux.resize(&pane, 40, 24);
    let narrowed = output(&client, &pane, 0, true);
    assert_eq!(narrowed["truncated"], true);
    assert_has(string(&narrowed, "note"), "full-screen program");
}

#[test]
fn no_line_of_a_prompt_ends_a_wait() {
    let (tmux, client) = start();
    let pane = hooked(&tmux, "bash");
    tmux.execute(&pane, r"PS1='on fix-error-page\n$ '");
    let wait = || {
        let arguments = json!({"session_id": pane, "fail_pattern": "error", "until": ["command_end"]});
        client.call("wait_for", arguments)
    };
    tmux.execute(&pane, "echo passed");
    assert_keys(&wait(), json!({"outcome": "command_end", "exit_status": 0}));
    tmux.run(&["send-keys", "-t", &pane, "Enter"]);
    eventually("another prompt shows", || tmux.screen(&pane).matches("\non fix-error-page").count() == 3);
    tmux.await_prompt(&pane);
    assert_eq!(wait()["outcome"], "command_end");
    tmux.execute(&pane, "echo an error");
    assert_keys(&wait(), json!({"outcome": "failed", "line": "an error"}));

    tmux.execute(&pane, "true");
    tmux.print(&pane, "\nerror in the background\nwatching");
    assert_eq!(wait()["line"], "error in the background");
}

#[test]
fn a_pane_that_outlives_its_program_ends_a_wait_and_shows_as_failed() {
    let (tmux, client) = start();
    tmux.run(&["set-option", "-g", "remain-on-exit", "on"]);
    // The child holds the terminal open, so that tmux has the status by the time the pane is dead.
    let pane = tmux.window("trap '' HUP; read reply; echo crashed; sleep 1 & exit 3");
    let wait = client.begin_with_progress("wait_for", json!({"session_id": pane, "pattern": "listening"}));
    tmux.run(&["send-keys", "-t", &pane, "Enter"]);
    assert_keys(&client.finish(wait).unwrap(), json!({"outcome": "closed", "exit_status": 3}));
    let listing = client.call("list_sessions", json!({"detail": true}));
    assert_keys(listed(&listing)[1], json!({"state": "failed", "last_exit_status": 3}));
    assert_has(string(&output(&client, &pane, 0, true), "text"), "crashed");
}

#[test]
fn with_bash_preexec_nothing_of_ours_runs_after_its_hook() {
    let (tmux, client) = start();
    let settings = "PS1='$ '\nbash_preexec_imported=defined\nPROMPT_COMMAND=its_hook\n\
                    its_hook() { for f in \"${precmd_functions[@]}\"; do $f; done; }\n\
                    trap 'echo \"$BASH_COMMAND\" >> ~/seen' DEBUG";
    tmux.sandbox.write(".bashrc", &format!("{settings}\neval \"$('{BINARY}' shell-init bash)\"\n"));
    let pane = tmux.shell("exec bash");
    tmux.execute(&pane, "false");
    assert_has(tmux.sandbox.read("seen"), "its_hook\nfalse\n");
    assert_keys(&output(&client, &pane, 0, false), json!({"command": "false", "exit_status": 1}));
}

#[test]
fn a_shell_that_is_killed_at_its_prompt_does_not_take_its_last_commands_status() {
    let (tmux, client) = start();
    tmux.run(&["set-option", "-g", "remain-on-exit", "on"]);
    let pane = hooked(&tmux, "bash");
    tmux.execute(&pane, "echo fine");
    let wait = client.begin_with_progress("wait_for", json!({"session_id": pane, "pattern": "never"}));
    let shell = rustix::process::Pid::from_raw(tmux.format(&pane, "#{pane_pid}").parse().unwrap()).unwrap();
    rustix::process::kill_process(shell, rustix::process::Signal::KILL).unwrap();
    assert_keys(&client.finish(wait).unwrap(), json!({"outcome": "closed", "exit_status": null}));
    assert_keys(&output(&client, &pane, 1, false), json!({"text": "fine", "exit_status": 0}));
}

#[test]
fn a_repeated_command_is_not_taken_for_a_paste_where_rows_stand_still() {
    let (tmux, client) = start();
    let pane = hooked(&tmux, "bash");
    for command in [r"printf '\033[?1049h'; seq 30", "echo boom; false", "echo boom; false"] {
        tmux.execute(&pane, command);
    }
    assert_keys(&output(&client, &pane, 1, false), json!({"exit_status": 1}));
}

#[test]
fn a_command_is_chosen_by_its_text_and_comes_with_those_after_it() {
    let (tmux, client) = start();
    let pane = hooked(&tmux, "bash");
    ["test -f a && echo yes", "touch a", "test -f a && echo yes", "grep b a"]
        .iter()
        .for_each(|line| tmux.execute(&pane, line));
    assert_eq!(listed(&client.call("list_sessions", json!({"detail": true})))[1]["state"], "idle");
    let later = json!([
        {"command": "touch a", "exit_status": 0},
        {"command": "test -f a && echo yes", "exit_status": 0},
        {"command": "grep b a", "exit_status": 1},
    ]);
    assert_keys(&output(&client, &pane, 0, true), json!({"exit_status": 1, "later": later}));
    assert_eq!(output(&client, &pane, 0, false).get("later"), None);

    let containing = |text: &str, back: usize| {
        client.try_call("get_command_output", json!({"session_id": pane, "command": text, "back": back}))
    };
    assert_keys(&containing("echo", 0).unwrap(), json!({"text": "yes", "later": [later[2]]}));
    assert_keys(&containing("echo", 1).unwrap(), json!({"exit_status": 1}));
    assert_has(containing("echo", 2).unwrap_err(), "2 commands containing `echo`");
    assert_has(containing("make", 0).unwrap_err(), "The newest are `grep b a`");

    let small = client.call("get_command_output", json!({"session_id": pane, "failed": true, "max_bytes": 100}));
    assert_keys(&small, json!({"later": [later[2]], "omitted_later": 2}));
}

#[test]
fn a_stopped_job_has_not_finished_and_a_sign_for_a_missing_newline_is_no_output() {
    for shell in ["bash", "zsh", "fish"] {
        let (tmux, client) = start();
        let pane = hooked(&tmux, shell);
        for (command, text) in [("printf 42", "42"), ("echo 42%", "42%")] {
            tmux.execute(&pane, command);
            assert_eq!(output(&client, &pane, 0, false)["text"], text, "{shell}");
        }
        tmux.enter(&pane, "sleep 99");
        eventually("sleep runs", || tmux.format(&pane, "#{pane_current_command}") == "sleep");
        tmux.run(&["send-keys", "-t", &pane, "C-z"]);
        tmux.await_prompt(&pane);
        assert_keys(&output(&client, &pane, 0, false), json!({"state": "stopped", "exit_status": null}));
        tmux.execute(&pane, "bg");
        assert_keys(&output(&client, &pane, 1, false), json!({"command": "sleep 99", "state": "unknown"}));
    }
}
