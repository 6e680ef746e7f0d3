//! Commands at a shell's prompt.

use serde_json::{Value, json};

use crate::bench::{Bench, PrivateTmux};
use crate::support::sandbox::find_program;
use crate::support::{Sshd, assert_has, assert_keys, assert_lacks, calls, eventually, listed_ids, string};

#[track_caller]
fn expect(bench: &Bench, command: &str, status: i32, text: &str) {
    let expected = json!({"text": text, "state": "finished", "exit_status": status, "truncated": false});
    assert_keys(&bench.run(command), expected);
}

fn in_shell(shell: &str) -> Bench {
    let bench = Bench::with(&["--allow-typing"], |server| server.env("SHELL", find_program(shell)));
    bench.open(json!({}));
    bench
}

/// The record of a command that ends in a long `sleep`, after Ctrl-C.
fn interrupted(bench: &Bench, command: &str) -> Value {
    let id = bench.launch(command);
    bench.await_job("sleep");
    bench.call("send_keys", json!({"keys": ["C-c"]}));
    bench.call("get_command_result", json!({"command_id": id}))
}

fn exercise(bench: &Bench, tmux: &PrivateTmux, host: &str, shell: &str) {
    bench.open(json!({"host": host, "command": "cat"}));
    tmux.run(&[
        "set-option",
        "-g",
        "default-shell",
        &find_program(shell),
        ";",
        "set-option",
        "-g",
        "history-limit",
        "500",
    ]);
    let pane = bench.open(json!({"host": host}));
    let cursor = bench.call("get_recent_output", json!({}))["cursor"].take();

    expect(bench, r#"echo a\ b "it's" 界 '!x #{pid} %s'"#, 0, "a b it's 界 !x #{pid} %s");
    expect(bench, "echo one # don't\n\n\techo two\nsh -c 'exit 7' # last", 7, "one\ntwo");
    expect(bench, "# nothing", 0, "");
    expect(bench, "printf unfinished", 0, "unfinished");
    expect(bench, r"printf 'downloaded 100%%\r'", 0, "downloaded 100%");
    expect(bench, r"printf 'one\ntwo\n\nthree\n\033[3A'", 0, "one\ntwo\n\nthree");
    expect(bench, r"printf '\033(0\033[?7l\033Pq'", 0, "");
    expect(bench, "cd /usr; export KEPT=yes", 0, "");
    expect(bench, "sh -c 'echo $PWD $KEPT'", 0, "/usr yes");
    let odd = tmux.0.directory("it's $HOME; `a` \\ 界");
    // Over ssh there is no locale, and bash then garbles a long line after a prompt that is not ASCII.
    for (cwd, directory) in [("lib", "/usr/lib"), (&odd, &odd)] {
        let moved = bench.call("run_in_terminal", json!({"command": "true\npwd; cd /usr; false", "cwd": cwd}));
        assert_keys(&moved["results"][0], json!({"text": directory, "exit_status": 1}));
    }
    assert_has(bench.error("run_in_terminal", json!({"command": "pwd", "cwd": "absent"})), "not a directory");
    expect(bench, "cd /", 0, "");
    expect(bench, &format!("printf %s {} | wc -c | tr -d ' '", "x".repeat(20_000)), 0, "20000");
    for broken in ["echo 'open", "if then )"] {
        let result = bench.run(broken);
        assert!(result["exit_status"].as_i64().is_some_and(|status| status > 0), "{result}");
        assert_lacks(string(&result, "text"), "__mcp");
    }
    bench.call("send_keys", json!({"text": "half typed"}));
    expect(bench, "echo whole", 0, "whole");

    let id = bench.launch("echo begun; sleep 600");
    bench.await_job("sleep");
    assert_keys(&bench.call("get_command_result", json!({"command_id": id, "timeout_s": 0})), json!({"text": "begun"}));
    bench.call("send_keys", json!({"keys": ["C-c"]}));
    assert_keys(
        &bench.call("get_command_result", json!({"command_id": id})),
        json!({"state": "finished", "exit_status": 130, "text": "begun\n^C"}),
    );

    let since = bench.call("get_recent_output", json!({"cursor": cursor}));
    assert_eq!(since["cursor_expired"], false);
    assert_has(string(&since, "text"), " printf unfinished\nunfinished\n");
    let all = [since, bench.call("get_scrollback", json!({})), bench.call("list_sessions", json!({"detail": true}))];
    for trace in ["__mcp", "showb", "mcp-workbench"] {
        assert_lacks(json!(all).to_string(), trace);
    }

    let long = bench.run("seq 3000");
    assert_keys(&long, json!({"exit_status": 0, "truncated": true}));
    assert!(string(&long, "text").ends_with("2999\n3000"), "{long}");
    assert_keys(&bench.run("sh -c : &"), json!({"state": "finished", "exit_status": 0}));
    bench.run("wait");

    let last = bench.run("echo bye; exit 5");
    assert_keys(&last, json!({"state": "finished", "exit_status": 5, "text": "bye", "shell_exited": true}));
    eventually("the pane closes", || {
        let listing = bench.call("list_sessions", json!({}));
        !listed_ids(&listing).contains(&pane.as_str())
    });
}

macro_rules! in_each_shell {
    ($($shell:ident)*) => { $(mod $shell {
        use super::*;

        #[test]
        fn commands_give_their_own_output_and_status() {
            let bench = Bench::typing();
            exercise(&bench, &bench.tmux, "local", stringify!($shell));
        }

        #[test]
        fn commands_do_the_same_over_ssh() {
            let sshd = Sshd::default();
            let (bench, remote) = Bench::reaching(&sshd, &["--allow-typing", "--allowed-commands", "cat"]);
            exercise(&bench, &remote, "remote", stringify!($shell));
        }

        #[test]
        fn a_narrow_pane_shows_no_bookkeeping() {
            let bench = in_shell(stringify!($shell));
            bench.call("arrange", json!({"action": "resize", "width": 37}));
            expect(&bench, "seq 20 | paste -sd - -", 0, "1-2-3-4-5-6-7-8-9-10-11-12-13-14-15-16-17-18-19-20");
            let text = bench.text("get_scrollback", json!({}));
            ["mcp", "eval", "/dev/null"].iter().for_each(|trace| assert_lacks(&text, trace));
        }
    })* };
}
in_each_shell!(dash bash zsh fish);

#[test]
fn two_calls_to_one_pane_take_turns() {
    let bench = Bench::typing();
    bench.open(json!({}));
    let begin = |word| bench.begin("run_in_terminal", json!({"command": format!("clear; sleep 0.1; echo {word}")}));
    for (word, call) in ["a", "b", "c"].map(|word| (word, begin(word))) {
        let result = bench.finish(call).unwrap()["results"][0].take();
        assert!(result["exit_status"] == 0 && string(&result, "text").ends_with(word), "{result}");
    }
}

#[test]
fn nothing_is_typed_in_a_busy_pane() {
    let mut bench = Bench::typing();
    let (program, shell) = (bench.open(json!({"command": "cat"})), bench.open(json!({})));
    let id = bench.launch("read answer; echo got $answer");
    assert_has(bench.error("run_in_terminal", json!({"command": "echo x", "timeout_s": 0})), &id);
    bench.restart();
    let arguments = json!({"command": "echo x", "session_ids": [program, shell, "%99"], "timeout_s": 0});
    let results = bench.call("run_in_terminal", arguments)["results"].take();
    for (index, cause) in ["busy with cat", "busy with command_id", "not found"].into_iter().enumerate() {
        assert_has(string(&results[index], "error"), cause);
    }
    assert_eq!(bench.tmux.run(&["capture-pane", "-p", "-t", &program]), "");
    assert_has(bench.error("get_command_result", json!({"command_id": id})), "not found");
}

#[test]
fn a_command_that_the_shell_does_not_begin_is_withdrawn() {
    let bench = Bench::typing();
    let pane = bench.open(json!({"command": "sh -c 'while read line; do :; done'"}));
    assert_has(bench.error("run_in_terminal", json!({"command": "echo x", "force": true})), "withdrawn");
    assert_eq!((bench.tmux.run(&["list-buffers"]), bench.screen()), (String::new(), String::new()));
    assert_eq!(bench.tmux.run(&["show-options", "-pv", "-t", &pane, "remain-on-exit"]), "on");
}

#[test]
fn nothing_is_typed_at_a_program_that_a_shell_script_wraps() {
    let bench = Bench::new(&["--allow-typing", "--launcher", "agent=./agent"]);
    bench.home.script("agent", "#!/bin/sh\necho up\ncat\necho down\n");
    bench.open(json!({"launcher": "agent", "cwd": "~"}));
    bench.await_screen("up");
    assert_has(bench.error("run_in_terminal", json!({"command": "echo x"})), "nothing was typed");
}

#[test]
fn a_shell_that_was_opened_as_a_program_takes_commands_and_stays_when_it_ends() {
    let bench = Bench::new(&["--allow-typing", "--allowed-commands", "dash"]);
    for by_keys in [true, false] {
        let pane = bench.open(json!({"command": "dash -i"}));
        eventually("it prompts", || !bench.screen().is_empty());
        expect(&bench, "echo kept", 0, "kept");
        if by_keys {
            bench.call("send_keys", json!({"text": "exit 3", "enter": true}));
        } else {
            assert_keys(&bench.run("exit 3"), json!({"exit_status": 3, "shell_exited": true}));
        }
        eventually("it has ended", || bench.tmux.format(&pane, "#{pane_dead}") == "1");
        assert_has(bench.text("get_scrollback", json!({})), "\nkept\n");
    }
}

#[test]
fn a_shell_that_a_command_started_can_be_used_by_force() {
    let bench = Bench::typing();
    bench.open(json!({}));
    let id = bench.launch("exec bash --norc");
    bench.await_job("bash");
    let result = bench.call("run_in_terminal", json!({"command": "echo ${BASH_VERSION:+bash}", "force": true}));
    assert_keys(&result["results"][0], json!({"text": "bash", "exit_status": 0}));
    assert_keys(
        &bench.call("get_command_result", json!({"command_id": id})),
        json!({"state": "unknown", "exit_status": null}),
    );
    expect(&bench, "false", 1, "");
}

#[test]
fn wait_for_matches_output_and_neither_the_command_nor_our_bookkeeping() {
    let bench = Bench::typing();
    bench.open(json!({}));
    bench.run("echo ready before");
    let id = bench.launch("read answer; echo ready $answer; (exit 4)");
    assert_eq!(bench.call("wait_for", json!({"pattern": "ready|mcp|eval", "timeout_s": 0.2}))["outcome"], "timeout");
    let waiting = bench.begin_with_progress("wait_for", json!({"pattern": "mcp", "until": ["command_end"]}));
    bench.call("send_keys", json!({"text": "now", "enter": true}));
    assert_keys(&bench.finish(waiting).unwrap(), json!({"outcome": "command_end", "exit_status": 4}));
    assert_eq!(bench.call("wait_for", json!({"pattern": "ready"}))["line"], "ready now");
    assert_eq!(bench.call("search_sessions", json!({"pattern": "mcp|eval"}))["matches"], json!([]));
    assert_eq!(bench.call("search_sessions", json!({"pattern": "^ready now"}))["matches"][0]["line"], "ready now");
    assert_eq!(bench.call("get_command_result", json!({"command_id": id}))["text"], "now\nready now");
}

#[test]
fn output_is_redacted_and_kept_within_the_budget() {
    let bench = Bench::typing();
    bench.open(json!({}));
    let command = format!("echo {}; seq 1000", calls::token());
    let result = bench.call("run_in_terminal", json!({"command": command, "max_bytes": 200}))["results"][0].take();
    let text = string(&result, "text");
    assert!(text.starts_with("[REDACTED:") && text.ends_with("1000") && text.len() <= 200, "{text}");
    assert_eq!(result["truncated"], true);
}

#[test]
fn a_command_reaches_only_its_pane_whatever_mode_that_is_in() {
    let bench = Bench::typing();
    let other = bench.open(json!({"command": "cat"}));
    let pane = bench.open(json!({"place": "below"}));
    bench.call("arrange", json!({"action": "synchronize"}));
    bench.tmux.run(&["copy-mode", "-t", &pane]);
    expect(&bench, "PATH=/nowhere; unset TMUX; echo alone", 0, "alone");
    expect(&bench, "IFS=0; echo again", 0, "again");
    assert_eq!(bench.tmux.run(&["capture-pane", "-p", "-t", &other]), "");
}

#[test]
fn errexit_ends_the_shell_only_where_it_would_at_a_prompt() {
    for shell in ["dash", "bash", "zsh"] {
        let bench = in_shell(shell);
        bench.home.write("strict", "set -e\n");
        expect(&bench, ". ~/strict; false && true", 1, "");
        expect(&bench, "false && true", 1, "");
        bench.call("send_keys", json!({"text": "echo typed$((1 + 1)); false && true", "enter": true}));
        bench.await_screen("typed2");
        assert_keys(&bench.run("echo alive"), json!({"text": "alive", "shell_exited": false}));
        let last = bench.run("sh -c 'exit 3'; echo unreached");
        assert_keys(&last, json!({"state": "finished", "exit_status": 3, "text": "", "shell_exited": true}));
    }
}

#[test]
fn a_shell_whose_terminal_closes_before_it_exits_has_finished() {
    let bench = Bench::typing();
    let pane = bench.open(json!({}));
    // With no supervisor, as on a host without Perl, the test can stretch the moment between the two.
    bench.tmux.run(&["respawn-pane", "-k", "-t", &pane, "exec bash --norc"]);
    let command = "trap '' HUP; exec sleep 2 <&- >&- 2>&-";
    let ran = bench.call("run_in_terminal", json!({"session_id": pane, "command": command}));
    assert_keys(&ran["results"][0], json!({"state": "finished", "shell_exited": true}));
}

#[test]
fn nothing_is_added_to_a_command_that_is_cut_short_and_none_runs_twice() {
    for shell in ["dash", "bash", "zsh"] {
        let bench = in_shell(shell);
        bench.run("cat > ~/script <<'EOF'\nset -e\n  EOF");
        assert_eq!(bench.home.read("script").trim_end(), "set -e\n  EOF", "{shell}");
        bench.home.write("count", "");
        bench.run("}; echo ran >> ~/count; {");
        assert_eq!(bench.home.read("count"), "", "{shell}");
    }
}

#[test]
fn tracing_shows_commands_and_no_bookkeeping_even_after_an_interrupt() {
    for shell in ["dash", "bash", "zsh"] {
        let bench = in_shell(shell);
        let (first, next) = (interrupted(&bench, "set -x; sleep 600"), bench.run("echo next"));
        assert_eq!(first["exit_status"], 130, "{shell}");
        let lines = Vec::from_iter(string(&next, "text").lines());
        assert!(matches!(lines[..], [trace, "next"] if trace.ends_with(" echo next")), "{next}");
        assert_lacks(bench.text("get_scrollback", json!({})), "mcp");
    }
}

#[test]
fn an_interrupted_command_that_replaced_the_prompt_hook_does_not_hold_the_pane_for_good() {
    let bench = in_shell("bash");
    // Older versions of bash have room for one hook only.
    if bench.run("(( BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501 ))")["exit_status"] == 0 {
        let record = interrupted(&bench, "PROMPT_COMMAND=true; sleep 600");
        assert_keys(&record, json!({"state": "finished", "exit_status": 130}));
    }
    for (shell, replacement) in [("dash", "PS1='new$ '"), ("zsh", "precmd_functions=()")] {
        let bench = in_shell(shell);
        let record = interrupted(&bench, &format!("{replacement}; sleep 600"));
        assert_keys(&record, json!({"state": "finished", "exit_status": null}));
        assert_eq!(interrupted(&bench, "sleep 600")["exit_status"], 130, "{shell}");
        bench.run("PS1='box1> '");
        bench.call("send_keys", json!({"text": "echo by$((1 + 1))", "enter": true}));
        bench.await_screen("by2");
        expect(&bench, "echo next", 0, "next");
    }
}

#[test]
fn output_that_erases_its_start_comes_without_earlier_output() {
    let bench = Bench::typing();
    bench.open(json!({}));
    for earlier in ["seq 30", "seq 300"] {
        bench.run(earlier);
        assert_keys(&bench.run(r"printf '\033[8A\033[Jnew\n'"), json!({"text": "new", "truncated": true}));
    }
}

#[test]
fn a_record_keeps_its_text_when_the_terminal_is_closed() {
    let bench = Bench::typing();
    let pane = bench.open(json!({}));
    let id = bench.launch("echo begun; sleep 600");
    eventually("the text is returned", || {
        bench.call("get_command_result", json!({"command_id": id, "timeout_s": 0}))["text"] == "begun"
    });
    bench.call("close_terminal", json!({"session_id": pane, "confirm": true}));
    assert_keys(
        &bench.call("get_command_result", json!({"command_id": id})),
        json!({"state": "closed", "text": "begun"}),
    );
}

#[test]
fn wait_for_uses_the_shell_hook_for_a_command_sent_as_keys() {
    let bench = Bench::with(&["--allow-typing"], |server| server.env("SHELL", find_program("bash")));
    let observer = env!("CARGO_BIN_EXE_mcp-server-iterm2");
    let tmux = find_program("tmux");
    let profile = format!("PATH=$(dirname '{tmux}'):$PATH\neval \"$('{observer}' shell-init bash)\"\n");
    bench.home.write(".bash_profile", &profile);
    bench.open(json!({}));
    bench.call("send_keys", json!({"text": "sh -c 'echo up $((1 + 1)); head -n 1; exit 6'", "enter": true}));
    bench.await_screen("up 2");
    let waiting = bench.begin_with_progress("wait_for", json!({"until": ["command_end"]}));
    bench.call("send_keys", json!({"enter": true}));
    assert_keys(&bench.finish(waiting).unwrap(), json!({"outcome": "command_end", "exit_status": 6}));
}

#[test]
fn running_a_command_calls_none_of_the_persons_exit_hooks() {
    for (shell, hook) in [("bash", "exit"), ("zsh", "zshexit")] {
        let bench = in_shell(shell);
        bench.home.write("called", "");
        bench.run(&format!("{hook}() {{ echo yes > ~/called; }}"));
        expect(&bench, "echo next", 0, "next");
        assert_eq!(bench.home.read("called"), "", "{shell}");
    }
}
