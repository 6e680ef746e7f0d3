//! The person's files stay theirs.

use std::fs::{Permissions, metadata, set_permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use serde_json::json;

use crate::Home;
use crate::support::{assert_has, assert_lacks};

const JOURNAL: &str = ".local/state/mcp-server-iterm2/setup.json";
const GEMINI: &str = "{\r\n\t// mine\r\n\t\"z\": 1, /* too */\r\n\t\"mcpServers\": {\"a\": {\"command\": \"a\"}}\r\n}";
const CODEX: &str = "# mine\nmodel = 'm' # too\n\n[mcp_servers.a]\ncommand = 'a'\n\n[b]\nc = 1\n# last\n";

fn lived_in() -> Home {
    let home = Home::new().with_clients();
    home.write(".gemini/settings.json", GEMINI);
    home.write(".codex/config.toml", CODEX);
    home.write(".claude.json", "\u{feff}{\"z\":1,\"a\":[1.50]}");
    home.write(".claude/settings.json", "");
    home.write(".tmux.conf", "set -g mouse on");
    std::fs::write(home.path(".bashrc"), b"# caf\xe9\n").unwrap();
    home
}

#[test]
fn a_second_run_changes_nothing_and_undo_leaves_no_trace() {
    let home = lived_in();
    let original = home.contents();
    home.setup(&[]);
    let set_up = home.contents();
    assert_ne!(set_up, original);
    assert_has(home.setup(&[]), "Nothing to change");
    assert_eq!(home.contents(), set_up);
    home.setup(&["--undo"]);
    assert_eq!(home.contents(), original);
    assert_has(home.setup(&["--undo"]), "Nothing to undo");
}

#[test]
fn comments_order_and_line_ends_stay() {
    let home = lived_in();
    home.setup(&[]);
    let (gemini, codex) = (home.read(".gemini/settings.json"), home.read(".codex/config.toml"));
    assert!(gemini.starts_with("{\r\n\t// mine\r\n\t\"z\": 1, /* too */\r\n"), "{gemini}");
    assert_eq!(gemini.matches('\n').count(), gemini.matches("\r\n").count());
    let (above, below) = CODEX.split_once("[b]").unwrap();
    assert!(codex.starts_with(above) && codex.ends_with(below) && codex.contains("[mcp_servers.iterm2]"), "{codex}");
}

#[test]
fn a_link_stays_a_link_and_a_mode_stays() {
    let home = Home::new().with_clients();
    let real = home.write("dotfiles/codex.toml", CODEX);
    set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
    symlink("../dotfiles/codex.toml", home.path(".codex/config.toml")).unwrap();
    symlink("dotfiles/not-yet.json", home.path(".claude.json")).unwrap();
    for (flags, is_registered) in [(&[][..], true), (&["--undo"], false)] {
        home.setup(flags);
        for (link, file) in [(".codex/config.toml", "codex.toml"), (".claude.json", "not-yet.json")] {
            assert!(Path::new(&home.path(link)).is_symlink());
            assert_eq!(home.read(&format!("dotfiles/{file}")).contains("iterm2"), is_registered);
        }
        assert_eq!(metadata(&real).unwrap().permissions().mode() & 0o777, 0o640);
    }
}

#[test]
fn a_file_that_cannot_be_edited_is_named_and_the_rest_is_done() {
    let home = Home::new().with_clients();
    let unfit = [
        (".claude.json", "{\"mcpServers\": {"),
        (".codex/config.toml", "key = \"hunter2"),
        (".gemini/settings.json", "{\"mcpServers\": []}"),
        (".zshrc", "# >>> mcp-server-iterm2 setup >>>\nmine\n"),
        (".tmux.conf", "# read-only\n"),
    ];
    unfit.iter().for_each(|(name, text)| drop(home.write(name, text)));
    set_permissions(home.path(".tmux.conf"), Permissions::from_mode(0o444)).unwrap();
    let finished = home.server().run(&["setup", "--yes"]);
    assert_eq!(finished.code, Some(1));
    for (name, text) in unfit {
        assert_has(&finished.stdout, &format!("Left ~/{name} alone"));
        assert_eq!(home.read(name), text);
    }
    assert_lacks(&finished.stdout, "hunter2");
    assert_has(home.read("Library/Application Support/Claude/claude_desktop_config.json"), &home.program);
}

#[test]
fn undo_keeps_what_the_person_has_done_since() {
    let home = lived_in();
    home.setup(&[]);
    home.write(".tmux.conf", &(home.read(".tmux.conf") + "later\n"));
    home.write(".codex/config.toml", &(home.read(".codex/config.toml") + "later = 1\n"));
    home.write(".claude.json", r#"{"mcpServers": {"iterm2": {"command": "another"}}}"#);
    home.write(".claude/settings.json", &home.read(".claude/settings.json").replacen('[', "[\"Bash(ls)\",", 1));
    assert_has(home.setup(&["--undo"]), "Kept mcpServers.iterm2 in ~/.claude.json");
    assert_eq!(home.read(".tmux.conf"), "set -g mouse on\nlater\n");
    assert_eq!(home.read(".codex/config.toml"), format!("{CODEX}later = 1\n"));
    assert_has(home.read(".claude.json"), "another");
    assert_eq!(home.json(".claude/settings.json"), json!({"permissions": {"allow": ["Bash(ls)"]}}));
}

#[test]
fn undo_can_be_run_again_once_a_broken_file_is_mended() {
    let home = lived_in();
    let original = home.contents();
    home.setup(&[]);
    let whole = home.read(".codex/config.toml");
    home.write(".codex/config.toml", "[broken");
    assert_eq!(home.server().run(&["setup", "--undo", "--yes"]).code, Some(1));
    home.write(".codex/config.toml", &whole);
    home.setup(&["--undo"]);
    assert_eq!(home.contents(), original);
}

#[test]
fn a_journal_of_version_1_is_undone_and_a_later_one_is_refused() {
    let home = Home::new();
    let file = home.write(".claude.json", r#"{"mcpServers": {"iterm2": {"command": "/ours"}}}"#);
    let edit = json!({"kind": "set", "format": "json", "key": ["mcpServers", "iterm2", "command"], "value": "/ours"});
    let reverse = json!({"head": 0, "tail": 0, "old": ""});
    let change = json!({"edit": edit, "previous": "uvx", "new_names": 0, "created_file": false, "result": "", "reverse": reverse});
    let journal = |version| json!({"version": version, "changes": {&file: [change]}, "copies": {}, "directories": []});

    home.write(JOURNAL, &journal(2).to_string());
    assert_has(home.server().run(&["setup", "--undo", "--yes"]).stderr, "version 2");
    assert_has(home.read(".claude.json"), "/ours");
    home.write(JOURNAL, &journal(1).to_string());
    home.setup(&["--undo"]);
    assert_eq!(home.read(".claude.json"), r#"{"mcpServers": {"iterm2": {"command": "uvx"}}}"#);
}
