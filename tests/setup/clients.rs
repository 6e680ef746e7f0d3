//! What each client is told.

use serde_json::{Value, json};

use crate::Home;
use crate::support::{Server, Tmux, assert_has, assert_lacks, listed_ids, string};

const DESKTOP: &str = "Library/Application Support/Claude/claude_desktop_config.json";

fn toml_of(home: &Home, name: &str) -> Value {
    toml::from_str(&home.read(name)).expect("TOML")
}

fn strings(list: &Value) -> Vec<&str> {
    list.as_array().expect("a list").iter().map(|item| item.as_str().unwrap()).collect()
}

#[test]
fn every_installed_client_gets_the_absolute_path_whatever_is_in_it() {
    let home = Home::with_program_in("it's a \"dir\" \\ é").with_clients();
    home.setup(&[]);
    for file in [".claude.json", DESKTOP, ".gemini/settings.json"] {
        assert_eq!(home.json(file), json!({"mcpServers": {"iterm2": {"command": home.program, "args": []}}}));
    }
    assert_eq!(toml_of(&home, ".codex/config.toml")["mcp_servers"]["iterm2"]["command"], home.program);
}

#[test]
fn a_client_counts_as_installed_by_its_program_too() {
    let home = Home::new();
    assert_has(home.setup(&[]), "were not found");
    assert_eq!(home.contents().len(), 1);
    home.sandbox.script("bin/codex", "#!/bin/sh\n");
    home.setup(&[]);
    assert_has(home.read(".codex/config.toml"), &home.program);
    assert_eq!(home.read(".claude.json"), "");
}

#[test]
fn the_clients_own_variables_say_where_their_files_are() {
    let home = Home::new().with_clients();
    let [claude, codex, gemini] = ["a", "b", "c/.gemini"].map(|name| home.sandbox.directory(&format!("home/{name}")));
    let home = home.env("CLAUDE_CONFIG_DIR", claude).env("CODEX_HOME", codex);
    let home = home.env("GEMINI_CLI_HOME", gemini.trim_end_matches(".gemini"));
    home.setup(&["--with", "readers"]);
    for file in ["a/.claude.json", "a/settings.json", "b/config.toml", "c/.gemini/settings.json"] {
        assert_has(home.read(file), "iterm2");
    }
    for file in [".claude.json", ".claude/settings.json", ".codex/config.toml", ".gemini/settings.json"] {
        assert_eq!(home.read(file), "");
    }
}

#[test]
fn the_variables_that_codex_passes_on_lead_to_the_terminal() {
    let (home, tmux) = (Home::new().with_clients(), Tmux::named("work"));
    home.setup(&[]);
    let entry = &toml_of(&home, ".codex/config.toml")["mcp_servers"]["iterm2"];
    let in_pane = [("TMUX", tmux.variable()), ("TMUX_PANE", "%0".into())];
    let passed = in_pane.into_iter().filter(|(name, _)| strings(&entry["env_vars"]).contains(name));
    let server = passed.fold(Server::new(string(entry, "command")), |server, (name, value)| server.env(name, value));
    let listing = serde_json::from_str(&server.run(&["call", "list_sessions"]).stdout).unwrap();
    assert_eq!(listed_ids(&listing), ["%0"]);
}

#[test]
fn exactly_the_tools_that_read_are_allowed() {
    let home = Home::new().with_clients();
    home.write(".claude/settings.json", r#"{"permissions": {"allow": ["Bash(ls)"]}}"#);
    home.setup(&["--with", "readers"]);
    let refusal = home.server().run(&["--read-only", "call", "set_title"]).stderr;
    let readers = Vec::from_iter(refusal.split_once("offers: ").unwrap().1.trim().trim_end_matches('.').split(", "));
    assert!(readers.contains(&"wait_for") && !readers.contains(&"set_title"));

    let ours = readers.iter().map(|tool| format!("mcp__iterm2__{tool}"));
    let expected = Vec::from_iter(["Bash(ls)".to_owned()].into_iter().chain(ours));
    assert_eq!(strings(&home.json(".claude/settings.json")["permissions"]["allow"]), expected);
    let rule = &toml_of(&home, ".gemini/policies/mcp-server-iterm2.toml")["rule"][0];
    assert_eq!((string(rule, "mcpName"), strings(&rule["toolName"])), ("iterm2", readers));
}

#[test]
fn the_python_servers_entries_are_replaced_and_come_back() {
    let home = Home::new();
    let python = json!({"command": "uvx", "args": ["mcp-server-iterm2"], "env": {"A": "b"}});
    let original = json!({"mcpServers": {"term": python}, "projects": {"/src": {"mcpServers": {"iterm2": python}}}});
    home.write(".claude.json", &original.to_string());
    let said = home.setup(&["--with", "readers"]);
    assert_has(&said, "replace the Python server's entry \"term\": uvx mcp-server-iterm2");
    assert_has(&said, "replace the Python server's entry \"iterm2\" for /src");
    let (mut now, ours) = (home.json(".claude.json"), json!({"command": home.program, "args": [], "env": {"A": "b"}}));
    assert_eq!(now, json!({"mcpServers": {"term": ours}, "projects": {"/src": {"mcpServers": {"iterm2": ours}}}}));
    assert_has(home.read(".claude/settings.json"), "mcp__term__wait_for");

    // Claude Code rewrites its file at every start, and the person may add flags that uvx would refuse.
    now["numStartups"] = 2.into();
    now["mcpServers"]["term"]["args"] = json!(["--read-only"]);
    home.write(".claude.json", &format!("{now:#}"));
    home.setup(&["--undo"]);
    let mut restored = home.json(".claude.json");
    assert_eq!(restored.as_object_mut().unwrap().remove("numStartups"), Some(2.into()));
    assert_eq!(restored, original);
}

#[test]
fn another_server_of_our_name_is_neither_replaced_nor_allowed() {
    let (home, theirs) = (Home::new(), json!({"command": "npx", "args": ["iterm-mcp"]}));
    home.write(".claude.json", &json!({"mcpServers": {"iterm2": theirs}}).to_string());
    home.setup(&["--with", "readers"]);
    let servers = &home.json(".claude.json")["mcpServers"];
    assert_eq!((&servers["iterm2"], string(&servers["mcp-server-iterm2"], "command")), (&theirs, &*home.program));
    assert_has(home.read(".claude/settings.json"), "mcp__mcp-server-iterm2__wait_for");
    assert_lacks(home.read(".claude/settings.json"), "mcp__iterm2__");
}

#[test]
fn a_new_or_replaced_entry_gets_the_flags_of_the_others_but_never_no_redact() {
    let home = Home::new();
    home.write(".claude.json", "{}");
    home.setup(&["--no-redact", "--tmux-ssh", "host"]);
    home.write(".gemini/settings.json", "{}");
    home.write(DESKTOP, r#"{"mcpServers": {"iterm2": {"command": "uvx", "args": ["mcp-server-iterm2"]}}}"#);
    home.setup(&[]);
    let args = |file| home.json(file)["mcpServers"]["iterm2"]["args"].clone();
    assert_eq!(args(".claude.json"), json!(["--no-redact", "--tmux-ssh", "host"]));
    for file in [".gemini/settings.json", DESKTOP] {
        assert_eq!(args(file), json!(["--tmux-ssh", "host"]));
    }
}

#[test]
fn the_other_clients_each_get_their_own_form_and_lose_it_again() {
    let home = Home::new();
    for directory in [".cursor", "Library/Application Support/Code/User", ".copilot", ".gemini/antigravity-cli"] {
        home.sandbox.directory(&format!("home/{directory}"));
    }
    home.write(".config/opencode/opencode.jsonc", "{\n  // mine\n  \"theme\": \"x\",\n}\n");
    let original = home.contents();
    home.setup(&["--backend", "iterm2"]);
    home.setup(&["--backend", "tmux"]);
    let (path, args) = (&home.program, json!(["--backend", "tmux"]));
    let stdio = json!({"iterm2": {"type": "stdio", "command": path, "args": args}});
    assert_eq!(home.json(".cursor/mcp.json"), json!({"mcpServers": stdio}));
    assert_eq!(home.json("Library/Application Support/Code/User/mcp.json"), json!({"servers": stdio}));
    let entry = |file| home.json(file)["mcpServers"]["iterm2"].clone();
    assert_eq!(
        entry(".copilot/mcp-config.json"),
        json!({"type": "local", "command": path, "args": args, "tools": ["*"]})
    );
    assert_eq!(entry(".gemini/config/mcp_config.json"), json!({"command": path, "args": args}));
    assert_has(home.read(".config/opencode/opencode.jsonc"), &format!(r#""command": ["{path}", "--backend", "tmux"]"#));
    let said = home.server().run(&["doctor"]).stdout;
    for name in ["Cursor", "VS Code", "opencode", "Copilot CLI", "Antigravity CLI"] {
        assert_has(&said, &format!("ok   {name}: registered"));
    }
    home.setup(&["--undo"]);
    assert_eq!(home.contents(), original);
}

#[test]
fn claude_code_gets_the_file_that_it_prefers() {
    let home = Home::new();
    home.write(".claude.json", "{}");
    home.setup(&[]);
    home.write(".claude/.config.json", "{}");
    assert_has(home.server().run(&["doctor"]).stdout, "-    Claude Code: not registered in ~/.claude/.config.json");
    home.setup(&[]);
    assert_has(home.read(".claude/.config.json"), &home.program);
}

#[test]
fn flags_with_which_the_server_would_not_start_change_nothing() {
    let home = Home::new();
    home.write(".claude.json", "{}");
    let before = home.contents();
    for (flags, cause) in [(["--audit-log", "~/no/log"], "audit log"), (["--hide", "agent:nosuch"], "can never match")]
    {
        let finished = home.server().args(&["setup", "--yes"]).run(&flags);
        assert_eq!((finished.code, home.contents()), (Some(1), before.clone()));
        assert_has(finished.stderr, cause);
    }
}

#[test]
fn an_entry_keeps_each_flag_until_it_is_replaced_or_forgotten() {
    let home = Home::new();
    let args = ["--from", "/src/mcp-server-iterm2", "mcp-server-iterm2", "--backend", "tmux", "--tmux-ssh=old"];
    let original = json!({"mcpServers": {"iterm2": {"command": "uvx", "args": args}}}).to_string();
    home.write(".claude.json", &original);
    let args = || home.json(".claude.json")["mcpServers"]["iterm2"]["args"].clone();
    assert_lacks(home.setup(&[]), "Python");
    assert_eq!(args(), json!(["--backend", "tmux", "--tmux-ssh=old"]));

    home.setup(&["--tmux-ssh", "host", "--read-only", "--tmux-socket", "~/socket"]);
    assert_eq!(args(), json!(["--backend", "tmux", "--tmux-ssh", "host", "--tmux-socket", home.path("socket")]));
    home.setup(&["--forget", "tmux-socket", "--forget=--backend"]);
    assert_eq!(args(), json!(["--tmux-ssh", "host"]));
    home.setup(&["--undo"]);
    assert_eq!(home.read(".claude.json"), original);
}

#[test]
fn a_switch_takes_the_value_that_a_bundle_fills_in() {
    let offers_labels = |flag| Server::new(crate::BINARY).run(&[flag, "call", "none"]).stderr.contains("set_title");
    let flags = ["--read-only", "--read-only=true", "--read-only=false", "--no-redact=false"];
    assert_eq!(flags.map(offers_labels), [false, false, true, true]);
}
