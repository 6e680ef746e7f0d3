//! What `doctor` says about panes, filters, the rule file and clients.

use crate::support::tmux::SILENT;
use crate::support::{Iterm2, Server, Tmux, assert_has, assert_lacks, eventually, numbered};
use crate::{BINARY, Home};

#[track_caller]
fn doctor(server: &Server, flags: &[&str]) -> String {
    let finished = server.clone().args(flags).run(&["doctor"]);
    assert_eq!(finished.code, Some(0), "{finished:?}");
    finished.stdout
}

#[test]
fn tmux_panes_without_marks_or_with_short_histories_are_named() {
    let (home, tmux) = (Home::new().env("SHELL", "/bin/bash"), Tmux::default());
    home.setup(&[]);
    tmux.run(&["set", "-g", "history-limit", "2000"]);
    let marked = tmux.window(&format!("exec env HOME={} bash", home.path("")));
    eventually("the hook notes a prompt", || !tmux.option(&marked, "@mcp_commands").is_empty());
    let said = doctor(&tmux.server(BINARY), &[]);
    assert_has(&said, "1 of 2 panes have shell marks, which give exit statuses. None in %0.");
    assert_has(&said, "2 of 2 panes (%0, %1) have a history too short for a long build, down to 2000 rows");

    tmux.run(&["set", "-g", "history-limit", "50000"]);
    let ample = tmux.window(SILENT);
    assert_lacks(doctor(&tmux.server(BINARY), &["--only", &ample]), "too short");
}

#[test]
fn an_iterm2_pane_that_has_dropped_rows_is_named() {
    let iterm2 = Iterm2::default();
    let (me, flooded) = (iterm2.window(), iterm2.window());
    me.command("ls", &numbered(0..100), 0);
    flooded.set_history_limit(100);
    flooded.print(&numbered(0..500));
    let said = doctor(&iterm2.server(BINARY, &me), &[]);
    assert_has(&said, "1 of 2 panes have shell marks");
    assert_has(&said, &format!("1 of 2 panes ({}) have dropped rows", flooded.id));
}

#[test]
fn each_filter_is_shown_with_what_it_matches() {
    let tmux = Tmux::default();
    let vault = tmux.window(SILENT);
    tmux.run(&["select-pane", "-t", &vault, "-T", "vault"]);
    let said = doctor(&tmux.server(BINARY), &["--hide", "title:vault", "--hide", "title:valut", "--only", "%0"]);
    assert_has(&said, "ok   --hide title:vault matches %1\n");
    assert_has(&said, "-    --hide title:valut matches no pane now");
    assert_has(&said, "ok   --only %0 matches %0\n");
}

#[test]
fn a_mistake_in_the_rule_file_is_shown_with_its_line() {
    let (home, tmux) = (Home::new(), Tmux::default());
    let file = home.write(".config/mcp-server-iterm2/rules.toml", "# mine\n[broken\n");
    assert_has(doctor(&tmux.server(BINARY).env("HOME", home.path("")), &[]), &format!("FAIL rules: {file}:2:"));
}

#[test]
fn each_clients_entry_is_judged_even_with_no_terminal() {
    let home = Home::new().with_clients();
    home.setup(&["--skip", "codex"]);
    home.sandbox.script("bin/uvx", "#!/bin/sh\n");
    home.write(".claude.json", r#"{"mcpServers": {"a": {"command": "uvx", "args": ["mcp-server-iterm2"]}}}"#);
    home.write(".gemini/settings.json", r#"{"mcpServers": {"b": {"command": "/gone/mcp-server-iterm2"}}}"#);
    let finished = home.server().run(&["doctor"]);
    assert_eq!(finished.code, Some(1));
    for finding in [
        "-    Claude Code: \"a\" runs the Python server",
        "ok   Claude Desktop: registered as \"iterm2\"",
        "-    Codex: not registered",
        "-    Gemini CLI: \"b\" runs a program that is missing",
    ] {
        assert_has(&finished.stdout, finding);
    }
}
