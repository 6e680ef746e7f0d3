//! Who runs in a pane, from real processes and the real `ps`.

use serde_json::{Value, json};

use crate::start;
use crate::support::{Client, assert_keys, assert_lacks, calls, eventually, listed, ports};

fn info(client: &Client, selector: &str) -> Value {
    client.call("get_session_info", json!({"session_id": selector}))
}

#[track_caller]
fn await_command(client: &Client, pane: &str, command: Value) {
    eventually(&format!("the command is {command}"), || info(client, pane)["command"] == command);
}

#[test]
fn the_command_is_what_the_person_typed() {
    let (tmux, client) = start();
    let tool = tmux.sandbox.script("bin/serve", "#!/usr/bin/env perl\nsleep 600;\n");
    let pane = tmux.bash();
    tmux.execute(&pane, &format!("PATH={}:$PATH", tmux.sandbox.path("bin")));
    for (typed, command) in [
        ("sleep 600 | cat -u", "sleep 600 | cat -u"),
        ("env A=1 serve --port 80", "serve --port 80"),
        ("sh -c 'cd / && sleep 600; true'", "cd / && sleep 600; true"),
        ("(sleep 601; true)", "sleep 601"),
        (&format!("{tool} é 日本"), "serve é 日本"),
    ] {
        tmux.enter(&pane, typed);
        await_command(&client, &pane, json!(command));
        tmux.run(&["send-keys", "-t", &pane, "C-c"]);
        await_command(&client, &pane, Value::Null);
        tmux.await_prompt(&pane);
    }
}

#[test]
fn a_script_is_told_from_the_shell_that_has_the_same_name() {
    let (tmux, client) = start();
    tmux.sandbox.write("ask.sh", "read -r answer\n");
    let pane = tmux.bash();
    assert_eq!(info(&client, &pane)["command"], Value::Null);
    tmux.enter(&pane, "bash ask.sh");
    await_command(&client, &pane, json!("bash ask.sh"));
    tmux.execute(&pane, "yes");
    assert_keys(&info(&client, &pane), json!({"job": "bash", "command": null}));
}

#[test]
fn a_job_and_its_directory_are_found_behind_a_pty_wrapper() {
    let (tmux, client) = start();
    let directory = tmux.sandbox.directory("inner");
    tmux.sandbox.script("shell", "#!/bin/sh\nPS1='$ ' exec bash --norc\n");
    let pane = tmux.shell(&format!("SHELL={} exec script -q /dev/null", tmux.sandbox.path("shell")));
    await_command(&client, &pane, Value::Null);
    tmux.enter(&pane, "cd inner; sleep 600");
    await_command(&client, &pane, json!("sleep 600"));
    for selector in ["job:sleep", "cmd:SLEEP 6", "cwd:inner"] {
        assert_keys(
            &info(&client, selector),
            json!({"session_id": pane, "job": "script", "working_directory": directory}),
        );
    }
}

#[test]
fn an_agent_is_named_through_its_interpreter_and_not_by_a_file() {
    let (tmux, client) = start();
    let program = tmux.sandbox.script("bin/gemini", "#!/usr/bin/env perl\nsystem 'sleep', 600;\n");
    let agent = tmux.window(&format!("exec {program}"));
    let reader = tmux.window("touch claude; exec tail -f claude");
    await_command(&client, &agent, json!("gemini"));
    await_command(&client, &reader, json!("tail -f claude"));
    let listing = client.call("list_sessions", json!({"detail": true}));
    assert_eq!(
        Vec::from_iter(listed(&listing).iter().map(|pane| pane["agent"].as_str())),
        [None, Some("gemini"), None]
    );
    for selector in ["agent:Gemini", "job:gemini"] {
        assert_eq!(info(&client, selector)["session_id"], agent);
    }
    client.error("get_session_info", json!({"session_id": "agent:claude"}));
}

#[test]
fn a_command_line_is_redacted_before_it_is_matched_or_cut() {
    let (tmux, client) = start();
    let padding = "x".repeat(970);
    let pane = tmux.window(&format!("exec perl -e 'sleep 600' {padding} {} {padding}", calls::token()));
    eventually("perl starts", || tmux.format(&pane, "#{pane_current_command}") == "perl");
    tmux.print(&pane, &format!("\x1b]2;{}\x07", "T".repeat(200_000)));
    let info = info(&client, "cmd:sleep 600");
    assert_lacks(info.to_string(), "ghp_");
    assert!(info["command"].as_str().unwrap().len() <= 1024 && info["name"].as_str().unwrap().len() <= 256, "{info}");
    client.error("get_session_info", json!({"session_id": "cmd:ghp_Z"}));
}

#[test]
fn a_secret_argument_with_spaces_is_redacted_whole() {
    let (tmux, client) = start();
    let pane = tmux.window("exec perl -e 'sleep 600' -- --password='Zq43xY7k horse staple' --verbose");
    eventually("perl starts", || tmux.format(&pane, "#{pane_current_command}") == "perl");
    assert_eq!(info(&client, &pane)["command"], "perl -e sleep 600 -- --password=[REDACTED:password] --verbose");
}

#[test]
fn ports_are_found_through_shells_and_reloaders_and_in_the_background() {
    let (tmux, client) = start();
    let pane = tmux.bash();
    // Next.js gives its process this name, which `lsof` on Linux cannot parse.
    tmux.enter(&pane, &format!("NAME='next-server (v15.5.0)' {} &", ports::command(&tmux.sandbox)));
    ports::check(&tmux.server(crate::BINARY), &client, &pane, || tmux.screen(&pane));
}

/// On macOS, `ps` is not looked up on `PATH`, so no test can stand in for it.
#[cfg(target_os = "linux")]
mod with_another_ps {
    use serde_json::json;

    use crate::BINARY;
    use crate::support::sandbox::{find_program, search_path};
    use crate::support::{Server, Tmux, assert_has, assert_keys, eventually, listed_ids};

    /// A server whose `ps` counts its runs, and runs `first` before the real one.
    fn server(tmux: &Tmux, first: &str) -> Server {
        let (home, ps) = (tmux.sandbox.root().display(), find_program("ps"));
        tmux.sandbox.script("bin/ps", &format!("#!/bin/sh\ncd {home}\necho >> runs\n{first}\nexec {ps} \"$@\"\n"));
        tmux.server(BINARY).env("PATH", format!("{}:{}", tmux.sandbox.path("bin"), search_path()))
    }

    fn runs(tmux: &Tmux) -> usize {
        tmux.sandbox.read("runs").len()
    }

    #[test]
    fn a_listing_runs_ps_once_and_a_plain_one_not_at_all() {
        let tmux = Tmux::default();
        (0..5).for_each(|_| drop(tmux.window("exec sleep 600")));
        let client = server(&tmux, "").start();
        // Finding `me` runs it too, once.
        client.call("get_screen_contents", json!({}));
        let before = runs(&tmux);
        client.call("list_sessions", json!({}));
        assert_eq!(runs(&tmux), before);
        client.call("list_sessions", json!({"detail": true}));
        assert_eq!(runs(&tmux), before + 1);
    }

    #[test]
    fn a_slow_ps_is_run_again_only_for_a_new_job_or_to_hide_one() {
        let tmux = Tmux::default();
        let (pane, slow) = (tmux.bash(), server(&tmux, "sleep 2.5"));
        let client = slow.start();
        let command = || client.call("get_session_info", json!({"session_id": pane}))["command"].take();
        (0..5).for_each(|_| assert_eq!(command(), json!(null)));
        assert_eq!(runs(&tmux), 1);

        let hiding = slow.args(&["--hide", "job:unseal"]).start();
        assert!(listed_ids(&hiding.call("list_sessions", json!({}))).contains(&&*pane));
        tmux.sandbox.write("unseal", ": > started; read -r key\n");
        tmux.enter(&pane, "bash unseal");
        eventually("the script runs", || tmux.sandbox.root().join("started").exists());
        assert!(!listed_ids(&hiding.call("list_sessions", json!({}))).contains(&&*pane));
        assert_eq!(command(), "bash unseal");
    }

    #[test]
    fn lsof_runs_only_for_panes_that_may_listen_and_its_failure_is_named() {
        let tmux = Tmux::default();
        let (server, pane) = (server(&tmux, ""), tmux.bash());
        tmux.sandbox.script("bin/lsof", "#!/bin/sh\necho 'Operation not permitted' >&2; exit 1\n");
        let client = server.start();
        let warnings = || client.call("list_sessions", json!({"detail": true}))["warnings"].take();
        assert_eq!(warnings(), json!(null));
        tmux.enter(&pane, "perl -e 'sleep 600'");
        eventually("lsof is asked", || warnings().to_string().contains("lsof is unavailable: Operation not permitted"));
        assert_has(client.error("get_session_info", json!({"session_id": "port:3000"})), "lsof is unavailable");
        let hiding = server.args(&["--hide", "port:3000"]).start();
        assert!(!listed_ids(&hiding.call("list_sessions", json!({}))).contains(&&*pane));
    }

    #[test]
    fn a_ps_that_is_refused_is_named_and_tried_again() {
        let tmux = Tmux::default();
        let server = server(&tmux, "[ -e allowed ] || { echo 'Operation not permitted' >&2; exit 1; }");
        let listing = server.clone().args(&["--hide", "job:vault"]).start().call("list_sessions", json!({}));
        assert_keys(&listing, json!({"windows": []}));
        assert_has(listing["warnings"].to_string(), "ps is unavailable: Operation not permitted");
        assert_has(server.run(&["doctor"]).stdout, "ps is unavailable: Operation not permitted");

        let (_pty, pts) = pty_process::blocking::open().unwrap();
        let client = server.start_on(pts);
        assert_keys(&client.call("get_session_info", json!({})), json!({"me_determined_by": "TMUX_PANE"}));
        tmux.sandbox.write("allowed", "");
        eventually("the tty shows that the variable is stale", || {
            client.try_call("get_session_info", json!({})).is_err()
        });
        let doctor = server.run(&["doctor"]).stdout;
        ["ps: answers in", "lsof: answers in"].iter().for_each(|line| assert_has(&doctor, line));
    }
}
