//! One program, with no shell.

use serde_json::{Value, json};

use crate::bench::Bench;
use crate::support::sandbox::search_path;
use crate::support::{Sandbox, assert_has, assert_keys, assert_lacks, calls, eventually, is_alive, string};

fn execute(bench: &Bench, command: &str) -> Value {
    bench.call("execute", json!({"command": command}))
}

#[test]
fn a_failure_is_a_result_and_stdin_is_empty() {
    let bench = Bench::new(&["--allowed-commands", "sh", "--timeout-ms", "45000"]);
    let result = execute(&bench, "sh -c 'cat; echo out; printf \"err\\377\" >&2; exit 3'");
    let expected =
        json!({"exitCode": 3, "stdout": "out\n", "stderr": "err\u{FFFD}", "timedOut": false, "truncated": false});
    assert_keys(&result, expected);
    assert!(string(&result, "startTime") <= string(&result, "endTime"));
    assert_has(string(&bench.tools()[0], "description"), "Allowed programs: sh. Limits: 45000 ms");
}

#[test]
fn only_a_listed_name_runs() {
    assert_has(Bench::new(&[]).error("execute", json!({"command": "true"})), "--allowed-commands");
    let bench = Bench::with(&["--allowed-commands", "echo,absent"], |server| {
        server.env("PATH", format!(".:{}", search_path()))
    });
    let impostor = bench.home.script("echo", "#!/bin/sh\necho impostor\n");
    for command in [&*impostor, "./echo", "/bin/echo", "A=1 echo", "true", "cd /"] {
        assert_has(bench.error("execute", json!({"command": command, "cwd": "~"})), "not allowed");
    }
    assert_eq!(bench.call("execute", json!({"command": "echo real", "cwd": "~"}))["stdout"], "real\n");
    assert_has(bench.error("execute", json!({"command": "absent"})), "not found on PATH");
}

#[test]
fn shell_syntax_is_refused_unless_it_is_quoted() {
    let bench = Bench::new(&["--allowed-commands", "echo"]);
    for rest in ["; a", "&& a", "| a", "&", "> a", "< a", "$(a)", "`a`", "$HOME", "${A}", "a\nb", "'a';b", r#""\\";b"#]
    {
        for tool in ["execute", "open_terminal"] {
            assert_has(bench.error(tool, json!({"command": format!("echo {rest}")})), "unquoted");
        }
    }
    assert_has(bench.error("execute", json!({"command": "echo 'a"})), "never closed");
    assert_has(bench.error("execute", json!({"command": " "})), "empty");
    assert_eq!(execute(&bench, r#"echo 'a;b' "$(c) | d" e\&f * ~"#)["stdout"], "a;b $(c) | d e&f * ~\n");
}

#[test]
fn cd_sets_the_directory_for_later_calls() {
    let bench = Bench::new(&["--allowed-commands", "cd,pwd"]);
    let inner = bench.home.directory("a b/inner");
    assert_eq!(execute(&bench, "cd '~/a b'")["exitCode"], 0);
    assert_has(bench.error("execute", json!({"command": "cd missing"})), "not a directory");
    assert_eq!(bench.call("execute", json!({"command": "pwd", "cwd": "inner"}))["stdout"], format!("{inner}\n"));
    assert_eq!(execute(&bench, "pwd")["stdout"], format!("{}\n", bench.home.path("a b")));
}

#[test]
fn output_over_the_cap_keeps_both_ends_and_no_piece_of_a_secret() {
    let bench = Bench::new(&["--allowed-commands", "sh,cat", "--max-output-size", "300"]);
    let result = execute(&bench, "sh -c 'seq 100000; head -c 3000000 /dev/zero >&2'");
    let (stdout, stderr) = (string(&result, "stdout"), string(&result, "stderr"));
    assert!(result["truncated"] == true && stdout.len() + stderr.len() <= 300, "{result}");
    assert!(stdout.starts_with("1\n2\n") && stdout.ends_with("99999\n100000\n"), "{stdout}");

    let file = bench.home.write("tokens", &format!("{} ", calls::token()).repeat(100));
    let stdout = execute(&bench, &format!("cat {file}"))["stdout"].to_string();
    assert_has(&stdout, "[REDACTED:");
    assert_lacks(&stdout, "Zq7");
}

#[test]
fn progress_is_whole_redacted_lines_and_the_audit_log_has_the_command() {
    let files = Sandbox::default();
    let bench = Bench::new(&["--allowed-commands", "sh", "--audit-log", &files.path("audit")]);
    let (token, go) = (calls::token(), files.path("go"));
    let (start, rest) = token.split_at(12);
    let script = format!("printf 'first\\n{start}'; until [ -e {go} ]; do sleep 0.02; done; echo {rest}");
    let command = format!("sh {} {token}", files.write("script", &script));
    let call = bench.begin_with_progress("execute", json!({"command": command}));
    files.write("go", "");
    let result = bench.finish(call).unwrap();
    let progress = bench.notifications("notifications/progress");
    assert_eq!(progress.iter().map(|report| string(report, "message")).collect::<String>(), result["stdout"]);
    assert_has(string(&result, "stdout"), "first\n[REDACTED:");
    assert_has(files.read("audit"), "/script [REDACTED:");
}

#[test]
fn no_process_of_the_group_outlives_the_call_however_it_ends() {
    let mut bench = Bench::new(&["--allowed-commands", "sh"]);
    let home = bench.home.clone();
    let command = |name: &str, then: &str| {
        format!("sh -c 'trap \"\" TERM HUP; sleep 600 & echo $! > {}; echo up; {then}'", home.path(name))
    };
    let await_end = |name: &str| {
        let pid = home.read(name).trim().parse().unwrap();
        eventually(&format!("the child has ended on {name}"), || !is_alive(pid));
    };
    assert_keys(&execute(&bench, &command("exit", ":")), json!({"exitCode": 0, "timedOut": false}));
    await_end("exit");

    let result = bench.call("execute", json!({"command": command("timeout", "wait"), "timeout_ms": 2000}));
    assert_keys(&result, json!({"exitCode": null, "timedOut": true, "stdout": "up\n"}));
    await_end("timeout");

    bench.cancel(bench.begin_with_progress("execute", json!({"command": command("cancel", "wait")})).id);
    await_end("cancel");

    bench.begin_with_progress("execute", json!({"command": command("eof", "wait")}));
    bench.restart();
    await_end("eof");

    bench.begin_with_progress("execute", json!({"command": command("signal", "wait")}));
    let server = rustix::process::Pid::from_raw(bench.pid() as i32).unwrap();
    rustix::process::kill_process(server, rustix::process::Signal::TERM).unwrap();
    await_end("signal");
}

#[test]
fn a_call_cannot_raise_the_time_limit_even_while_output_pours() {
    let bench = Bench::new(&["--allowed-commands", "yes", "--timeout-ms", "300"]);
    assert_eq!(bench.call("execute", json!({"command": "yes", "timeout_ms": 9_000_000}))["timedOut"], true);
}

#[test]
fn colour_hides_no_secret_and_concealed_text_is_dropped() {
    let bench = Bench::new(&["--allowed-commands", "sh"]);
    let (token, go) = (calls::token(), bench.home.path("go"));
    let coloured =
        format!("API_\x1b[01;31m\x1b[KTOKEN\x1b[m\x1b[K=hunter22\n\x1b[31m{token}\x1b[0m\na\x1b[8mb\x1b[28mc\n");
    let file = bench.home.write("coloured", &coloured);
    let command = format!("sh -c 'cat {file}; until [ -e {go} ]; do sleep 0.02; done'");
    let call = bench.begin_with_progress("execute", json!({"command": command}));
    bench.home.write("go", "");
    let result = bench.finish(call).unwrap();
    let stdout = string(&result, "stdout");
    assert!(stdout.starts_with("API_TOKEN=[REDACTED:token]\n[REDACTED:") && stdout.ends_with("]\nac\n"), "{stdout}");
    let progress = bench.notifications("notifications/progress");
    assert_eq!(progress.iter().map(|report| string(report, "message")).collect::<String>(), stdout);
}

#[test]
fn a_progress_bar_is_streamed_and_silence_has_a_heartbeat() {
    let bench = Bench::new(&["--allowed-commands", "sh"]);
    let call =
        bench.begin_with_progress("execute", json!({"command": r#"sh -c 'printf "got 10%%\rgot 2"; sleep 600'"#}));
    eventually("the bar and then a heartbeat are reported", || {
        let progress = bench.notifications("notifications/progress");
        progress.windows(2).any(|pair| pair[0]["message"] == "got 10%\r" && pair[1]["message"] == "")
    });
    bench.cancel(call.id);
}

#[test]
fn only_listed_variables_are_set() {
    let bench = Bench::new(&["--allowed-commands", "printenv", "--allowed-env", "CI, MODE"]);
    let with = |env: Value| bench.try_call("execute", json!({"command": "printenv CI MODE", "env": env}));
    assert_eq!(with(json!({"CI": 1, "MODE": " a $b "})).unwrap()["stdout"], "1\n a $b \n");
    assert_eq!(with(json!(r#"{"MODE": ""}"#)).unwrap()["stdout"], "\n");
    assert_has(
        with(json!({"CI": "1", "PATH": "/tmp"})).unwrap_err(),
        "PATH is not allowed. Allowed variables: CI, MODE",
    );
    assert_has(with(json!("CI=1")).unwrap_err(), "env must be an object");
    assert_has(bench.server.run(&["--allowed-env", "CI=1"]).stderr, "no values");
}

#[test]
fn a_call_can_lower_the_cap_on_output_but_not_raise_it() {
    let bench = Bench::new(&["--allowed-commands", "seq", "--max-output-size", "1000"]);
    for (max_bytes, cap) in [(100, 100), (0, 1000), (50_000, 1000)] {
        let result = bench.call("execute", json!({"command": "seq 5000", "max_bytes": max_bytes}));
        assert!(result["truncated"] == true && (cap - 10..=cap).contains(&string(&result, "stdout").len()), "{result}");
    }
}

#[test]
fn each_caller_has_its_own_directory_and_default_terminal() {
    let bench = Bench::new(&["--allowed-commands", "cd,pwd,cat"]);
    let call = |thread: &str, tool: &str, arguments: Value| {
        let params = json!({"name": tool, "arguments": arguments, "_meta": {"threadId": thread}});
        bench.request("tools/call", params).unwrap()["structuredContent"].take()
    };
    let callers = ["one", "two"].map(|thread| {
        let directory = bench.home.directory(thread);
        call(thread, "execute", json!({"command": format!("cd {directory}")}));
        (thread, directory, call(thread, "open_terminal", json!({"command": "cat"}))["session_id"].take())
    });
    for (thread, directory, pane) in callers {
        assert_eq!(call(thread, "execute", json!({"command": "pwd"}))["stdout"], format!("{directory}\n"));
        assert_eq!(call(thread, "get_session_info", json!({}))["session_id"], pane);
    }
    assert_has(bench.error("get_session_info", json!({})), "No current session");
}
