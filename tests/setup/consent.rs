//! Nothing changes without the person's agreement.

use serde_json::json;

use crate::Home;
use crate::support::{Tmux, assert_has, eventually};

/// Starts `setup` in a pane, and presses each key when its question shows.
fn converse(home: &Home, answers: &[(&str, &[&str])]) {
    let tmux = Tmux::default();
    let command = format!("env -i HOME={} {} setup", home.path(""), home.program);
    let pane = tmux.window(&format!("trap : INT; {command}; echo ended; exec cat"));
    for (question, keys) in answers {
        eventually(question, || tmux.screen(&pane).contains(question));
        tmux.run(&[&["send-keys", "-t", &pane], *keys].concat());
    }
    eventually("setup ends", || tmux.screen(&pane).ends_with("ended"));
}

#[test]
fn a_dry_run_and_a_run_with_no_terminal_only_show_the_plan() {
    let home = Home::new().with_clients();
    let original = home.contents();
    let dry = home.server().run(&["setup", "--dry-run", "--yes", "--audit-log", "~/log"]);
    let unasked = home.server().run(&["setup"]);
    assert_eq!((dry.code, unasked.code), (Some(0), Some(1)));
    assert_has(dry.stdout, "Codex: ~/.codex/config.toml");
    assert_has(unasked.stderr, "no terminal to ask on. Add --yes");
    assert_eq!(home.contents(), original);

    home.setup(&[]);
    let set_up = home.contents();
    assert_has(home.server().run(&["setup", "--undo", "--dry-run"]).stdout, "remove mcp_servers.iterm2");
    assert_eq!(home.server().run(&["setup", "--undo"]).code, Some(1));
    assert_eq!(home.contents(), set_up);
}

#[test]
fn no_and_an_interrupt_change_nothing() {
    let home = Home::new().with_clients();
    let original = home.contents();
    for keys in [&["n", "Enter"][..], &["Enter"], &["C-d"], &["C-c"]] {
        converse(&home, &[("Make these changes?", keys)]);
        assert_eq!(home.contents(), original);
    }
}

#[test]
fn each_offer_has_its_own_answer() {
    let home = Home::new().with_clients();
    home.write(".tmux.conf", "");
    let (yes, no) = (&["Y", "Enter"][..], &["no", "Enter"][..]);
    converse(
        &home,
        &[
            ("Make these changes?", yes),
            ("without asking each time?", no),
            ("edits break?", no),
            ("history limit?", yes),
        ],
    );
    assert_has(home.read(".claude.json"), &home.program);
    assert_has(home.read(".tmux.conf"), "history-limit");
    assert_eq!(home.read(".claude/settings.json"), "");
    converse(&home, &[("Make these changes?", yes), ("without asking each time?", yes), ("edits break?", yes)]);
    assert_has(home.read(".claude/settings.json"), " feedback ");
    assert_has(home.read(".claude/settings.json"), "mcp__iterm2__wait_for");
}

#[test]
fn clients_ask_before_reading_until_the_readers_are_named() {
    let home = Home::new().with_clients();
    home.write(".config/opencode/opencode.json", "{}");
    let opencode = || home.json(".config/opencode/opencode.json")["permission"].clone();
    assert_has(home.setup(&[]), "add --with readers");
    assert_eq!(
        [".claude/settings.json", ".gemini/policies/mcp-server-iterm2.toml"].map(|name| home.read(name)),
        ["", ""]
    );
    assert_has(home.read(".codex/config.toml"), "default_tools_approval_mode = \"prompt\"");
    assert_eq!(opencode(), json!({"iterm2_*": "ask"}));

    home.setup(&["--with", "readers"]);
    assert_has(home.read(".codex/config.toml"), "default_tools_approval_mode = \"auto\"");
    assert_eq!((&opencode()["iterm2_wait_for"], &opencode()["iterm2_set_title"]), (&json!("allow"), &json!(null)));
    assert_has(home.setup(&[]), "Nothing to change");
}

#[test]
fn a_rule_of_the_persons_own_is_not_overridden() {
    for permission in [json!("deny"), json!({"*": "deny"}), json!({"iterm2_*": "deny"})] {
        let home = Home::new();
        home.write(".config/opencode/opencode.json", &json!({"permission": permission}).to_string());
        home.setup(&["--with", "readers"]);
        assert_eq!(home.json(".config/opencode/opencode.json")["permission"], permission);
    }
}

#[test]
fn skipped_parts_are_left_out() {
    let home = Home::new().with_clients().env("SHELL", "/bin/zsh");
    home.setup(&["--skip", "readers,hook", "--skip", "codex"]);
    let written = [".claude.json", ".claude/settings.json", ".zshrc", ".codex/config.toml"];
    assert_eq!(written.map(|name| !home.read(name).is_empty()), [true, false, false, false]);
}
