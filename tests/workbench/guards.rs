//! What the workbench must not act on: an unknown argument, another project's terminal, a lost reply and a question.

use serde_json::{Value, json};

use crate::bench::Bench;
use crate::support::sandbox::{find_program, search_path};
use crate::support::{Client, Sandbox, Sshd, assert_has, assert_keys, assert_lacks, eventually, string};

#[test]
fn a_tool_that_acts_refuses_an_unknown_argument_and_one_that_reads_lists_it() {
    let bench = Bench::typing();
    let (other, pane) = (bench.open(json!({"command": "cat"})), bench.open(json!({"command": "cat"})));
    let schedule = |steps: Value| json!({"steps": steps, "interval_s": 1, "max_runs": 1});
    for (tool, arguments, cause) in [
        ("run_in_terminal", json!({"cmd": "x"}), "unknown key cmd, so nothing was done. It takes: command, session_id"),
        ("send_keys", json!({"text": "x", "terminal": other}), "unknown key terminal"),
        ("send_keys", json!({"text": "x", "session_id": pane, "name": other}), "given twice"),
        ("execute", json!({"command": "cat", "stdin": "x"}), "unknown key stdin"),
        ("open_terminal", json!({"working_directory": "/"}), "unknown key working_directory"),
        ("close_terminal", json!({"session_id": pane, "confirm": true, "dry_run": true}), "unknown key dry_run"),
        ("start_schedule", schedule(json!([{"text": "x", "submit": true}])), "steps has the unknown key submit"),
        ("start_schedule", schedule(json!(r#"[{"text": "x", "submit": true}]"#)), "steps has the unknown key submit"),
        ("arrange", json!({"action": "zoom", "terminal": other}), "unknown key terminal"),
        ("arrange", json!({"action": "break", "target": other}), "target is not used by break"),
    ] {
        assert_has(bench.error(tool, arguments), cause);
    }
    assert_eq!(bench.call("get_screen_contents", json!({"colour": 1}))["ignored_arguments"], json!(["colour"]));
    bench.call("send_keys", json!({"text": "only", "wait_for_previous": true}));
    eventually("nothing else was typed", || bench.screen() == "only");
}

/// Another workbench of the same account, which was started in `directory`.
fn started_in(bench: &Bench, directory: &str) -> Client {
    bench.server.clone().through(&["sh", "-c", r#"cd "$0" && exec "$@""#, directory]).start()
}

fn directory_of(client: &Client, session_id: &str) -> Value {
    client.call("run_in_terminal", json!({"session_id": session_id, "command": "pwd"}))["results"][0]["text"].take()
}

#[test]
fn a_name_means_the_terminal_of_the_callers_own_project() {
    let bench = Bench::typing();
    bench.home.directory("shop/.git");
    let [shop, web, blog] = ["shop", "shop/web", "blog"].map(|name| bench.home.directory(name));
    let [in_shop, in_web, in_blog] = [&shop, &web, &blog].map(|directory| started_in(&bench, directory));
    let shops = in_shop.call("open_terminal", json!({"name": "build"}))["session_id"].take();

    assert_has(in_blog.error("run_in_terminal", json!({"session_id": "build", "command": "pwd"})), "not found");
    assert_has(in_blog.error("get_scrollback", json!({"session_id": "build"})), "not found");
    assert_has(in_blog.error("close_terminal", json!({"session_id": "cwd:shop", "confirm": true})), "another project");
    assert_eq!(directory_of(&in_blog, shops.as_str().unwrap()), shop);
    assert_eq!(in_blog.call("open_terminal", json!({"name": "build"}))["created"], true);
    assert_keys(&in_web.call("open_terminal", json!({"name": "build"})), json!({"session_id": shops}));
    for (client, directory) in [(&in_shop, &shop), (&in_web, &shop), (&in_blog, &blog)] {
        assert_eq!([directory_of(client, "build"), directory_of(client, "me")], [json!(directory), json!(directory)]);
    }
}

#[test]
fn projects_whose_workbenches_start_in_one_directory_are_told_apart_by_cwd() {
    let bench = Bench::typing();
    let projects = ["shop", "blog"].map(|name| (bench.server.start(), bench.home.directory(name)));
    for created in [true, false] {
        for (client, cwd) in &projects {
            assert_eq!(client.call("open_terminal", json!({"name": "build", "cwd": cwd}))["created"], created);
            assert_eq!([directory_of(client, "build"), directory_of(client, "me")], [json!(cwd), json!(cwd)]);
        }
    }
    assert_has(bench.error("open_terminal", json!({"name": "build"})), "several terminals");
    assert_has(bench.error("send_keys", json!({"session_id": "build", "text": "x"})), "several panes");

    let (client, _) = &projects[0];
    assert_has(client.error("open_terminal", json!({"cwd": "/no/such"})), "not a directory");
    assert_has(client.error("run_in_terminal", json!({"command": "pwd"})), "No current session");
}

#[test]
fn an_id_that_has_passed_to_another_projects_terminal_is_refused() {
    let bench = Bench::typing();
    let pane = bench.open(json!({"command": "cat"}));
    bench.tmux.run(&["kill-server"]);
    eventually("tmux exits", || !bench.tmux.is_running());
    let other = started_in(&bench, &bench.home.directory("blog"));
    assert_eq!(other.call("open_terminal", json!({"command": "cat"}))["session_id"], pane);
    assert_has(bench.error("send_keys", json!({"session_id": pane, "text": "x"})), "Yours of that id has closed");
}

/// A script in place of the tmux or ssh client. It runs every batch, and drops the reply to one that types.
fn lossy(files: &Sandbox, name: &str, real: &str, complaint: &str) {
    let script = format!(
        r#"#!/bin/sh
case "$*" in *source-file*) ;; *) exec '{real}' "$@" ;; esac
batch=$(cat)
case $batch in
*send-keys*) printf '%s\n' "$batch" | '{real}' "$@" >/dev/null; echo '{complaint}' >&2; exit 1 ;;
*) printf '%s\n' "$batch" | '{real}' "$@" ;;
esac
"#
    );
    files.script(&format!("bin/{name}"), &script);
}

#[test]
fn keys_whose_reply_is_lost_are_not_sent_again() {
    let (files, sshd) = (Sandbox::default(), Sshd::default());
    let login = sshd.login_command();
    lossy(&files, "ssh", login.split_once(" -t ").unwrap().0, "Connection closed by remote host");
    lossy(&files, "tmux", &find_program("tmux"), "server exited unexpectedly");
    let (bench, _remote) = Bench::reaching(&sshd, &["--allow-typing", "--allowed-commands", "cat"]);
    let losing = bench.server.clone().env("PATH", format!("{}:{}", files.path("bin"), search_path())).start();
    for host in ["local", "remote"] {
        let pane = bench.open(json!({"host": host, "command": "cat"}));
        assert_has(losing.error("send_keys", json!({"session_id": pane, "text": "once"})), "may have happened");
        bench.call("send_keys", json!({"text": "."}));
        bench.await_screen(".");
        assert_eq!(bench.screen(), "once.");
    }
}

/// Expects that no command is typed at the question on the screen, and that one runs once `answer` has been pressed.
fn expect_refusal(bench: &Bench, answer: &[&str]) {
    assert_has(bench.error("run_in_terminal", json!({"command": "echo x"})), "nothing was typed");
    bench.call("send_keys", json!({"keys": answer}));
    assert_keys(&bench.run("echo free"), json!({"text": "free"}));
}

#[test]
fn a_command_is_not_typed_at_a_question_that_a_shell_asks() {
    let cases = [
        ("dash", "printf 'Name '; read name", "Name"),
        ("dash", r"sh -c 'printf Name\$; read name'", "Name$"),
        ("bash", "read -p 'Name$ ' name", "Name$"),
        ("bash", "read -sn1 -p 'Name$ ' name", "Name$"),
        ("bash", "read -ep 'Name ' name", "Name"),
        ("bash", "cat <<y", ">"),
        ("zsh", "read -sk '?Name$ '", "Name$"),
        ("fish", "read name", "read>"),
    ];
    std::thread::scope(|scope| {
        for (shell, line, question) in cases {
            scope.spawn(move || {
                let bench = Bench::with(&["--allow-typing"], |server| server.env("SHELL", find_program(shell)));
                bench.open(json!({}));
                bench.run("true");
                bench.call("send_keys", json!({"text": line, "enter": true}));
                eventually(line, || bench.screen().lines().last().is_some_and(|last| last.trim() == question));
                expect_refusal(&bench, &["y", "Enter"]);
            });
        }
    });
}

#[test]
fn a_command_is_not_typed_at_a_question_in_a_start_up_file() {
    let bench = Bench::with(&["--allow-typing"], |server| server.env("SHELL", find_program("zsh")));
    bench.home.write(".zshrc", "read -k 1 '?Update now '; print\n");
    bench.open(json!({}));
    expect_refusal(&bench, &["n"]);
}

#[test]
fn what_is_typed_unseen_is_not_logged_and_what_a_terminal_shows_is() {
    let files = Sandbox::default();
    let flags = ["--allow-typing", "--allowed-commands", "sh,bash", "--audit-log", &files.path("audit")];
    let bench = Bench::new(&flags);
    for modes in ["-echo", "-echo -icanon"] {
        bench.open(json!({"command": format!("sh -c 'stty {modes}; echo Password:; exec cat >/dev/null'")}));
        bench.await_screen("Password:");
        bench.call("send_keys", json!({"text": "horse", "enter": true}));
        bench.call("send_keys", json!({"text": "horse", "paste": true, "keys": ["界", "Enter"], "quiet_ms": 1}));
        bench.error("send_keys", json!({"keys": ["horse"]}));
        bench.error("run_in_terminal", json!({"command": "horse"}));
        bench.call("start_schedule", json!({"steps": ["horse"], "interval_s": 1, "max_runs": 1}));
        eventually("the schedule ends", || !bench.call("list_schedules", json!({})).to_string().contains("running"));
    }
    ["horse", "界"].iter().for_each(|secret| assert_lacks(files.read("audit"), secret));

    bench.open(json!({"command": "bash --norc"}));
    bench.run("echo by command");
    bench.call("send_keys", json!({"text": "echo by keys", "enter": true}));
    bench.run("true");
    bench.call("start_schedule", json!({"steps": ["echo by schedule"], "interval_s": 1, "max_runs": 1}));
    bench.await_screen("by schedule");
    let log = files.read("audit");
    let lines = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let started = json!(Vec::from_iter(lines.filter(|line| string(line, "outcome") == "started"))).to_string();
    ["by command", "by keys", "by schedule"].iter().for_each(|text| assert_has(&started, text));
}
