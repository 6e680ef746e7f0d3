//! Redaction and hiding.

use serde_json::json;

use crate::support::calls::{self, token};
use crate::support::sandbox::search_path;
use crate::support::tmux::SILENT;
use crate::support::{Follower, Iterm2, Server, Tmux, assert_has, assert_lacks, eventually, listed_ids};
use crate::{BINARY, start};

#[test]
fn a_wrapped_secret_leaves_through_no_tool() {
    let (tmux, client) = start();
    tmux.run(&["select-pane", "-t", "%0", "-T", &token()]);
    let mut follower = Follower::caught_up(&client, "%0");
    // The token's first row is in the history and its second on the screen.
    tmux.print("%0", &format!("{} {}\n{}", "-".repeat(75), token(), "more\n".repeat(22)));
    for (tool, arguments) in [calls::readers("%0"), vec![("list_sessions", json!({"detail": true}))]].concat() {
        assert_lacks(client.call(tool, arguments).to_string(), "Lm2Xv");
    }
    assert_has(&follower.read().lines[0], "[REDACTED:");
}

#[test]
fn a_hidden_pane_does_not_exist_until_the_person_shows_it_again() {
    let (tmux, client) = start();
    let hidden = tmux.split("%0", SILENT);
    tmux.print(&hidden, "payroll\n");
    tmux.run(&["select-pane", "-t", &hidden, "-T", "payroll", ";", "select-pane", "-t", &hidden]);
    let wait = client.begin_with_progress("wait_for", json!({"session_id": hidden, "pattern": "salary"}));
    tmux.run(&["set-option", "-p", "-t", &hidden, "@mcp_hidden", "1"]);
    tmux.print(&hidden, "salary\n");
    assert_lacks(format!("{:?}", client.finish(wait)), "salary");
    for (tool, arguments) in calls::all(&hidden) {
        assert_has(client.error(tool, arguments), "not found");
    }
    assert_eq!(listed_ids(&client.call("list_sessions", json!({}))), ["%0"]);
    assert_eq!(client.call("search_sessions", json!({"pattern": "payroll"}))["matches"], json!([]));
    for name in ["*", "tab.title", "window.title"] {
        assert_lacks(format!("{:?}", client.try_call("get_variable", json!({"name": name}))), "payroll");
    }
    client.error("set_user_variable", json!({"name": "user.mcp_hidden", "value": "1"}));
    tmux.run(&["set-option", "-pu", "-t", &hidden, "@mcp_hidden"]);
    assert_eq!(listed_ids(&client.call("list_sessions", json!({}))), ["%0", &hidden]);
}

#[test]
fn only_and_hide_set_the_scope_and_hiding_sticks() {
    let tmux = Tmux::default();
    let [inside, vault, _outside] = [(); 3].map(|()| tmux.window(SILENT));
    let client = tmux.server(BINARY).args(&["--only", "me", "--only", "title:work", "--hide", "title:vault"]).start();
    tmux.run(&["select-pane", "-t", &inside, "-T", "work"]);
    for title in ["work vault", "work"] {
        tmux.run(&["select-pane", "-t", &vault, "-T", title]);
        assert_eq!(listed_ids(&client.call("list_sessions", json!({}))), ["%0", &inside]);
    }
}

#[test]
fn a_secret_stays_redacted_where_tmux_does_not_know_that_its_line_wraps() {
    let (tmux, client) = start();
    let pane = tmux.window(SILENT);
    let line = format!("{} {}", "x".repeat(69), crate::support::calls::token());
    let (first, second) = line.split_at(80);
    tmux.print(&pane, &format!("{first}\n{second} stays\n"));
    let text = client.text("get_screen_contents", json!({"session_id": pane}));
    assert!(!text.contains(&second[..8]) && !text.contains("ghp_") && text.ends_with("] stays"), "{text}");
}

/// The panes that a new server lists under `--hide selector`.
fn shown_despite(server: &Server, selector: &str) -> Vec<String> {
    let finished = server.run(&["--hide", selector, "call", "list_sessions"]);
    let listing = serde_json::from_str(&finished.stdout).unwrap_or_else(|_| panic!("{finished:?}"));
    listed_ids(&listing).into_iter().map(String::from).collect()
}

#[test]
fn hide_takes_every_name_that_a_pane_has() {
    let tmux = Tmux::default();
    let (real, link) = (tmux.sandbox.directory("real"), tmux.sandbox.path("link"));
    std::os::unix::fs::symlink(&real, &link).unwrap();
    tmux.sandbox.script("vault", "#!/bin/sh\nperl -e '$| = 1; print q(open); sleep 600'; true\n");
    tmux.run(&["new-session", "-d", "-s", "private", "-n", "Secrets", &format!("cd {link}; ../vault login; true")]);
    eventually("the job starts", || tmux.screen("%1") == "open");
    let server = tmux.server(BINARY).env("HOME", tmux.sandbox.path(""));
    let names = ["secrets", "title:secr", "tab:secr", "private", "private:0", "@1", "$1"];
    for selector in names.into_iter().chain(["cwd:~/link", "cwd:$HOME/link/", "job:vault", "job:perl", "cmd:sleep 600"])
    {
        assert_eq!(shown_despite(&server, selector), ["%0"], "{selector}");
    }
    tmux.run(&["new-session", "-d", "-s", "twin", "-t", "private"]);
    for selector in ["private", "twin", "job:/usr/bin/perl", "job:vault login"] {
        assert_eq!(shown_despite(&server, selector), ["%0"], "{selector}");
    }
}

#[test]
fn hide_sees_behind_a_wrapper_and_into_the_background() {
    let tmux = Tmux::default();
    tmux.sandbox.directory("vault");
    tmux.sandbox.script("shell", "#!/bin/sh\nPS1='$ ' exec bash --norc\n");
    let pane = tmux.shell(&format!("SHELL={} exec script -q /dev/null", tmux.sandbox.path("shell")));
    let server = tmux.server(BINARY);
    assert_eq!(shown_despite(&server, "cwd:vault"), ["%0", &pane]);
    tmux.enter(&pane, "cd vault; perl -e 'print qq(\\nup\\n); close STDOUT; sleep 600' &");
    eventually("the job starts", || tmux.screen(&pane).contains("\nup"));
    assert_eq!(["cwd:vault", "job:perl"].map(|selector| shown_despite(&server, selector)), [["%0"]; 2]);
}

#[test]
fn hide_takes_a_pane_that_it_cannot_check() {
    let tmux = Tmux::default();
    tmux.run(&["set-option", "-g", "remain-on-exit", "on"]);
    let dead = tmux.window(&format!("cd {}", tmux.sandbox.directory("vault")));
    eventually("the pane dies", || tmux.format(&dead, "#{pane_dead}") == "1");
    let server = tmux.server(BINARY);
    assert_eq!(shown_despite(&server, "cwd:vault"), ["%0"]);
    assert_eq!(shown_despite(&server, "job:other"), ["%0", &dead]);

    tmux.sandbox.script("bin/ps", "#!/bin/sh\nexit 1\n");
    let without_ps = server.env("PATH", format!("{}:{}", tmux.sandbox.path("bin"), search_path()));
    assert_eq!(shown_despite(&without_ps, "job:other"), [dead.as_str()]);
    assert_eq!(shown_despite(&without_ps, "title:other"), ["%0", &dead]);
}

#[test]
fn hide_takes_the_terminal_that_displays_the_pane() {
    let (tmux, iterm2) = (Tmux::default(), Iterm2::default());
    let (me, person) = (iterm2.window(), tmux.attach(&[]));
    me.new_tab().set_variable("tty", person.tty.as_str());
    assert_eq!(shown_despite(&iterm2.server(BINARY, &me).args(&["--tmux-socket", &tmux.socket]), "%0"), [me.id]);
}

#[test]
fn a_guard_that_guards_nothing_is_refused_or_warned_of() {
    let tmux = Tmux::default();
    let server = tmux.server(BINARY).args(&["--backend", "tmux"]);
    for selector in ["elsewhere:%1", "agent:clod", "0A1B2C3D-0000-4000-8000-000000000000"] {
        let finished = server.run(&["--hide", selector, "call", "list_sessions"]);
        assert!(finished.code != Some(0) && finished.stdout.is_empty(), "{finished:?}");
        assert_has(finished.stderr, &format!("--hide {selector} can never match"));
    }
    let client = server.args(&["--hide", "name:secrets", "--only", "@0"]).start();
    (0..2).for_each(|_| drop(client.call("list_sessions", json!({}))));
    let stderr = client.close().1;
    assert_eq!(stderr.matches("--hide name:secrets matches no pane").count(), 1, "{stderr}");
    assert_lacks(stderr, "--only");
}

#[test]
fn what_was_learnt_of_a_pane_does_not_pass_to_one_with_its_id_after_a_restart() {
    let tmux = Tmux::default();
    let vault = tmux.sandbox.directory("vault");
    let [open, hidden] = [SILENT, &format!("cd {vault}; {SILENT}")].map(|command| tmux.window(command));
    eventually("the directory changes", || tmux.format(&hidden, "#{pane_current_path}").ends_with("vault"));
    let [hiding, only] =
        [["--hide", "cwd:vault"], ["--only", &open]].map(|flags| tmux.server(BINARY).args(&flags).start());
    assert_eq!(listed_ids(&hiding.call("list_sessions", json!({}))), ["%0", &open]);
    assert_eq!(listed_ids(&only.call("list_sessions", json!({}))), [&open]);

    tmux.stop();
    tmux.start();
    tmux.run(&["set-option", "-g", "remain-on-exit", "on"]);
    assert_eq!([tmux.window(&format!("cd {vault}")), tmux.window(SILENT)], [open.as_str(), &hidden]);
    eventually("the pane dies", || tmux.format(&open, "#{pane_dead}") == "1");
    assert_eq!(listed_ids(&hiding.call("list_sessions", json!({}))), ["%0", &hidden]);
    assert_eq!(listed_ids(&only.call("list_sessions", json!({}))), [""; 0]);
}

#[test]
fn a_resource_that_could_mean_two_panes_is_refused() {
    let (tmux, client) = start();
    let read = |id: &str| client.request("resources/read", json!({"uri": format!("terminal://sessions/{id}/screen")}));
    tmux.print("%0", "zero");
    assert_eq!(read("%250").unwrap()["contents"][0]["text"], "zero");
    let open_and_close = "new-window -d -t main:9 cat ; kill-window -t main:9 ; ".repeat(83);
    (0..3).for_each(|_| drop(tmux.run(&Vec::from_iter(open_and_close.split_whitespace()))));
    assert_eq!(tmux.window(SILENT), "%250");
    tmux.print("%250", "later");
    assert_has(read("%250").unwrap_err().to_string(), "Write %25%32%35%30 for %250, or %25%30 for %0");
    assert_eq!(["%25%32%35%30", "%25%30"].map(|id| read(id).unwrap()["contents"][0]["text"].take()), ["later", "zero"]);
}

#[test]
fn a_secret_is_redacted_by_a_line_above_those_returned() {
    let (tmux, client) = start();
    let pane = tmux.window(SILENT);
    crate::support::secrets::check_context_above_the_rows(&client, &pane, |text| tmux.print(&pane, text));
}

#[test]
fn a_commands_output_is_redacted_by_its_command_line() {
    let (tmux, client) = start();
    let pane = tmux.bash();
    tmux.sandbox.write("token.txt", "hunter22\n");
    tmux.execute(&pane, "cat ~/token.txt");
    assert_eq!(client.text("get_command_output", json!({"session_id": pane})), "[REDACTED:secret]");
}

#[test]
fn text_in_its_background_colour_is_concealed() {
    let (tmux, client) = start();
    let pane = tmux.window(SILENT);
    crate::support::secrets::check_text_in_its_background_colour(&client, &pane, |text| tmux.print(&pane, text));
}
