//! What `doctor` says about panes, filters, the rule file and clients.

use serde_json::json;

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

#[test]
fn a_client_that_would_not_start_the_server_is_not_ok() {
    let home = Home::new();
    let ours = json!({"command": home.program});
    let with = |key: &str, value| json!({"mcpServers": {"iterm2": ours}, key: value}).to_string();
    let entry = |key: &str, value| json!({"mcpServers": {"iterm2": {"command": home.program, key: value}}}).to_string();
    let inert = home.sandbox.write("inert/mcp-server-iterm2", "");
    let (claude, gemini, copilot) = (".claude.json", ".gemini/settings.json", ".copilot/mcp-config.json");
    let disabled = json!({"disabledMcpServers": ["iterm2"]});
    let opencode = json!({"mcp": {"iterm2": {"type": "local", "command": [home.program], "enabled": false}}});
    let codex = format!("[mcp_servers.iterm2]\ncommand = '{}'\nenabled = false", home.program);
    let cases = [
        (claude, with("projects", json!({"/app": disabled})), "`disabledMcpServers` for /app"),
        (".claude/settings.json", json!({"deniedMcpServers": [{"serverName": "iterm2"}]}).to_string(), "`denied"),
        (".claude/settings.json", json!({"allowedMcpServers": []}).to_string(), "`allowedMcpServers`"),
        (claude, with("a", json!(1)) + "// no", "cannot use ~/.claude.json"),
        (claude, entry("args", json!(["--hied", "x"])), "refuses: unexpected argument '--hied'"),
        (claude, entry("args", json!(["--hide", "agent:nosuch"])), "can never match"),
        (claude, entry("args", json!(["status"])), "serves no client"),
        (claude, entry("command", json!(inert)), "not executable"),
        (gemini, entry("cwd", json!("/gone")), "starts in /gone"),
        (gemini, with("mcp", json!({"allowed": ["other"]})), "`mcp.allowed`"),
        (gemini, with("mcp", json!({"excluded": ["iTerm2"]})), "`mcp.excluded`"),
        (".gemini/mcp-server-enablement.json", json!({"iterm2": {"enabled": false}}).to_string(), "gemini mcp enable"),
        (".copilot/settings.json", disabled.to_string(), "copilot mcp enable"),
        (".codex/config.toml", codex, "Codex: \"iterm2\" is switched off"),
        (".config/opencode/opencode.json", opencode.to_string(), "opencode: \"iterm2\" is switched off"),
        (
            ".gemini/config/mcp_config.json",
            entry("disabled", json!(true)),
            "Antigravity CLI: \"iterm2\" is switched off",
        ),
    ];
    for (file, text, cause) in cases {
        for working in [claude, gemini, copilot] {
            home.write(working, &with("mcp", json!({"allowed": ["iterm2"]})));
        }
        let path = home.write(file, &text);
        let said = home.server().run(&["doctor"]).stdout;
        let line = said.lines().find(|line| line.contains(cause)).unwrap_or_else(|| panic!("no {cause} in {said}"));
        let client = line.strip_prefix("-    ").and_then(|line| line.split(':').next()).expect(line);
        assert_lacks(&said, &format!("ok   {client}"));
        assert!(said.matches(": registered as").count() >= 2, "{said}");
        std::fs::remove_file(path).unwrap();
    }
}
