//! Where statuses come from: our hook beside other hooks and on other ttys, and tmux's own marks.

use serde_json::{Value, json};

use crate::support::sandbox::find_program;
use crate::support::tmux::SILENT;
use crate::support::{Client, Tmux, assert_has, assert_keys, assert_lacks, eventually, listed, numbered};
use crate::{BINARY, start};

const PREPENDED: &str = r#"PROMPT_COMMAND="history -a; $PROMPT_COMMAND""#;

fn ours() -> String {
    format!("eval \"$('{BINARY}' shell-init bash)\"")
}

/// Starts bash with these lines as its start-up file.
fn bash(tmux: &Tmux, lines: &[&str]) -> String {
    tmux.sandbox.write(".bashrc", &format!("PS1='$ '\n{}\n", lines.join("\n")));
    tmux.shell("exec bash")
}

fn output(client: &Client, pane: &str, back: usize) -> Value {
    client.call("get_command_output", json!({"session_id": pane, "back": back}))
}

/// Loads another hook before ours and after it, and gives `check` each pane once a failure and a success have run.
fn beside(other: &str, check: impl Fn(&Tmux, &str)) {
    for lines in [[other, &ours()], [&ours(), other]] {
        let (tmux, client) = start();
        tmux.sandbox.write(
            ".config/starship.toml",
            "add_newline = false\nformat = '$status\\$ '\n[status]\ndisabled = false\nformat = '$status'\n",
        );
        let pane = bash(&tmux, &lines);
        tmux.execute(&pane, "echo boom; sh -c 'exit 7'");
        tmux.execute(&pane, "echo fine");
        assert_keys(&output(&client, &pane, 1), json!({"text": "boom", "exit_status": 7}));
        assert_keys(&output(&client, &pane, 0), json!({"command": "echo fine", "text": "fine", "exit_status": 0}));
        assert_lacks(tmux.screen(&pane), "bash:");
        check(&tmux, &pane);
    }
}

#[test]
fn a_status_is_right_beside_a_hook_that_puts_itself_first() {
    beside(PREPENDED, |tmux, _| assert_has(tmux.sandbox.read(".bash_history"), "echo fine"));
}

#[test]
fn a_status_is_right_beside_a_script_that_replaces_ps0() {
    beside("PS0=", |_, _| {});
}

#[test]
fn an_interrupted_command_is_passed_over_for_the_failure_before_it() {
    let (tmux, client) = start();
    let pane = bash(&tmux, &[&ours()]);
    ["sh -c 'exit 7'", "sh -c 'exit 130'"].iter().for_each(|command| tmux.execute(&pane, command));
    assert_eq!(client.call("get_command_output", json!({"session_id": pane, "failed": true}))["exit_status"], 7);
}

#[test]
fn a_status_is_right_beside_starship_and_so_is_its_own() {
    let starship = format!("eval \"$('{}' init bash)\"", find_program("starship"));
    beside(&starship, |tmux, pane| assert_has(tmux.screen(pane).replace('#', "$"), "\n7$ echo fine"));
}

#[test]
fn a_status_is_right_beside_direnv_which_still_loads() {
    beside(&format!("eval \"$('{}' hook bash)\"", find_program("direnv")), |tmux, pane| {
        tmux.sandbox.write("app/.envrc", "export LOADED=yes\n");
        tmux.execute(pane, "cd app; direnv allow");
        assert_has(tmux.screen(pane), "+LOADED");
    });
}

#[test]
fn a_status_is_right_beside_bash_preexec_which_still_sees_each_command_once() {
    let preexec = format!(". '{}'; preexec() {{ echo \"$1\" >> ~/seen; }}", find_program("bash-preexec.sh"));
    beside(&preexec, |tmux, _| assert_eq!(tmux.sandbox.read("seen"), "echo boom; sh -c 'exit 7'\necho fine\n"));
}

/// The screen's lines, without the blanks with which tmux 3.2 pads them.
fn lines(tmux: &Tmux, pane: &str) -> Vec<String> {
    tmux.screen(pane).lines().map(|line| line.trim_end().into()).collect()
}

#[test]
fn read_only_variables_cause_no_error() {
    beside("set -u; readonly HISTTIMEFORMAT='%F %T ' status=1 line=2 field=3", |_, _| {});
    let (tmux, client) = start();
    let pane = bash(&tmux, &["readonly PROMPT_COMMAND=true", &ours()]);
    tmux.execute(&pane, "false");
    assert_eq!(lines(&tmux, &pane), ["$ false", "$"]);
    assert_eq!(output(&client, &pane, 0)["exit_status"], Value::Null);
}

#[test]
fn the_command_that_displaces_the_hook_has_no_status_and_the_next_has_its_own() {
    let (tmux, client) = start();
    let pane = bash(&tmux, &[&ours()]);
    tmux.execute(&pane, &format!("{PREPENDED}; false"));
    assert_keys(&output(&client, &pane, 0), json!({"state": "finished", "exit_status": null}));
    tmux.execute(&pane, "false");
    assert_eq!(output(&client, &pane, 0)["exit_status"], 1);
}

#[test]
fn a_child_shell_that_inherits_the_variables_is_quiet_and_keeps_its_status() {
    let (tmux, _) = start();
    let pane = bash(&tmux, &["export PS1 PS0='' PROMPT_COMMAND='echo $? >> ~/hook'", &ours()]);
    tmux.execute(&pane, "bash --norc");
    tmux.execute(&pane, "(exit 5)");
    assert_eq!(lines(&tmux, &pane), ["$ bash --norc", "$ (exit 5)", "$"]);
    assert!(tmux.sandbox.read("hook").ends_with("5\n"));
}

#[test]
fn an_editors_terminal_that_inherited_the_pane_is_not_taken_for_it() {
    let (tmux, client) = start();
    let pane = bash(&tmux, &[&ours()]);
    tmux.enter(&pane, "sleep 600");
    eventually("the command runs", || tmux.option(&pane, "@mcp_commands").contains("sleep 600"));
    let editor = tmux.shell(&format!("TMUX_PANE={pane} exec bash"));
    tmux.execute(&editor, "false");
    assert_keys(&output(&client, &pane, 0), json!({"command": "sleep 600", "state": "running"}));
}

#[test]
fn a_shell_that_the_pane_shows_through_another_pty_is_the_panes() {
    let (tmux, client) = start();
    let pane = bash(&tmux, &[&ours()]);
    tmux.execute(
        &pane,
        if cfg!(target_os = "macos") { "script -q /dev/null bash" } else { "script -qc bash /dev/null" },
    );
    for command in ["true", "echo boom; (exit 4)"] {
        tmux.execute(&pane, command);
    }
    assert_keys(&output(&client, &pane, 0), json!({"text": "boom", "exit_status": 4}));
}

#[test]
fn a_line_that_gives_fish_no_status_does_not_take_the_last_one() {
    let (tmux, client) = start();
    tmux.sandbox.directory(".local/share/fish/generated_completions");
    let settings = "set fish_greeting\nset fish_autosuggestion_enabled 0\nfunction fish_prompt; printf '$ '; end";
    tmux.sandbox.write(".config/fish/config.fish", &format!("{settings}\n'{BINARY}' shell-init fish | source\n"));
    let pane = tmux.shell("exec fish");
    for command in ["false", "set name value"] {
        tmux.execute(&pane, command);
    }
    assert_eq!([0, 1].map(|back| output(&client, &pane, back)["exit_status"].clone()), [json!(null), json!(1)]);
}

#[test]
fn the_log_stays_bounded() {
    let (tmux, client) = start();
    let pane = bash(&tmux, &[&ours()]);
    for number in 0..12 {
        tmux.execute(&pane, &format!("echo {number}; : {}", "x".repeat(900)));
    }
    assert!(tmux.option(&pane, "@mcp_commands").len() < 18_000);
    assert_keys(&output(&client, &pane, 2), json!({"text": "9", "exit_status": 0}));
}

#[test]
fn a_shell_that_exits_leaves_its_commands_and_gives_the_last_its_status() {
    let (tmux, client) = start();
    tmux.run(&["set-option", "-g", "remain-on-exit", "on"]);
    let pane = bash(&tmux, &[&ours()]);
    tmux.execute(&pane, "echo first");
    tmux.enter(&pane, "exit 3");
    eventually("the shell has ended", || tmux.format(&pane, "#{pane_dead}") == "1");
    eventually("it has a status", || !output(&client, &pane, 0)["exit_status"].is_null());
    assert_keys(&output(&client, &pane, 0), json!({"command": "exit 3", "exit_status": 3}));
    assert_keys(&output(&client, &pane, 1), json!({"text": "first", "exit_status": 0}));
}

/// `Some` status where tmux keeps that of an OSC 133 command, which it does from 3.8.
fn if_kept(tmux: &Tmux, pane: &str, status: i32) -> Option<i32> {
    (!tmux.format(pane, "#{pane_last_prompt_time}").is_empty()).then_some(status)
}

#[test]
fn a_shell_that_sends_osc_133_needs_no_hook_where_tmux_keeps_its_status() {
    let (tmux, client) = start();
    let pane = bash(&tmux, &[r"PS0='\e]133;C\a' PS1='\[\e]133;D;$?\a\e]133;A\a\]dev@box:~$ \[\e]133;B\a\]'"]);
    tmux.execute(&pane, "printf unended");
    tmux.execute(&pane, "seq -f 'line %g' 0 299; (exit 3)");
    let status = if_kept(&tmux, &pane, 3);
    assert_eq!(output(&client, &pane, 0)["exit_status"], json!(status));
    if status.is_some() {
        assert_eq!(output(&client, &pane, 0)["text"], numbered(0..300).trim_end());
        assert_keys(&output(&client, &pane, 1), json!({"text": "unended", "exit_status": null}));
        assert_eq!(listed(&client.call("list_sessions", json!({"detail": true})))[1]["state"], "failed");

        tmux.enter(&pane, "read reply; (exit 4)");
        eventually("the command runs", || output(&client, &pane, 0)["state"] == "running");
        let wait = client.begin_with_progress("wait_for", json!({"session_id": pane, "until": ["command_end"]}));
        tmux.run(&["send-keys", "-t", &pane, "Enter"]);
        let ended = json!({"outcome": "command_end", "exit_status": 4, "command": "read reply; (exit 4)"});
        assert_keys(&client.finish(wait).unwrap(), ended);
    }
}

#[test]
fn an_unused_prompt_does_not_turn_a_marked_failure_into_a_success() {
    let (tmux, client) = start();
    let pane = tmux.window(SILENT);
    let prompt = "\x1b]133;A\x07$ \x1b]133;B\x07";
    tmux.print(&pane, &format!("{prompt}make\n\x1b]133;C\x07boom\n\x1b]133;D;2\x07{prompt}"));
    assert_eq!(output(&client, &pane, 0)["exit_status"], json!(if_kept(&tmux, &pane, 2)));
    tmux.print(&pane, &format!("\n\x1b]133;D\x07{prompt}"));
    assert_eq!(output(&client, &pane, 0)["exit_status"], Value::Null);
}
