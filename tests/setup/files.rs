//! The person's files stay theirs.

use std::fs::{Permissions, metadata, set_permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::Path;
use std::process::Stdio;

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
    home.setup(&["--with", "readers"]);
    let set_up = home.contents();
    assert_ne!(set_up, original);
    assert_has(home.setup(&["--with", "readers"]), "Nothing to change");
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
    home.setup(&["--with", "readers"]);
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

    home.write(JOURNAL, &journal(3).to_string());
    assert_has(home.server().run(&["setup", "--undo", "--yes"]).stderr, "version 3");
    assert_has(home.read(".claude.json"), "/ours");
    home.write(JOURNAL, &journal(1).to_string());
    home.setup(&["--undo"]);
    assert_eq!(home.read(".claude.json"), r#"{"mcpServers": {"iterm2": {"command": "uvx"}}}"#);
}

#[test]
fn a_hard_link_stays() {
    let home = Home::new();
    let real = home.write("dotfiles/bashrc", "alias a=b\n");
    std::fs::hard_link(&real, home.path(".bashrc")).unwrap();
    home.setup(&[]);
    assert_has(home.read("dotfiles/bashrc"), "shell-init");
    home.setup(&["--undo"]);
    assert_eq!((home.read(".bashrc").as_str(), metadata(&real).unwrap().nlink()), ("alias a=b\n", 2));
}

#[test]
fn whatever_javascript_reads_is_edited_and_keeps_its_bytes() {
    let odd = b"\"half\": \"fix \\ud83d\", \"\\udc00\": \"caf\xe9\", \"big\": 1e999";
    for rest in ["", r#", "mcpServers": null"#, r#", "mcpServers": {"a": 1}, "mcpServers": {}"#] {
        let (home, original) = (Home::new(), [b"{", &odd[..], rest.as_bytes(), b"}"].concat());
        std::fs::write(home.path(".claude.json"), &original).unwrap();
        home.setup(&[]);
        assert_has(home.server().run(&["doctor"]).stdout, "ok   Claude Code");
        let edited = std::fs::read(home.path(".claude.json")).unwrap();
        assert!(odd.split(|byte| *byte == b',').all(|part| memchr::memmem::find(&edited, part.trim_ascii()).is_some()));
        home.setup(&["--undo"]);
        assert_eq!(std::fs::read(home.path(".claude.json")).unwrap(), original);
    }
}

#[test]
fn comments_among_the_arguments_stay() {
    let home = Home::new();
    let args = "[\n  \"mcp-server-iterm2\", // first\n  // second\n  \"--backend\", \"tmux\" // third\n]";
    home.write(".gemini/settings.json", &format!(r#"{{"mcpServers": {{"a": {{"command": "uvx", "args": {args}}}}}}}"#));
    home.write(
        ".codex/config.toml",
        &format!("[mcp_servers.a]\ncommand = 'uvx'\nargs = {}\n", args.replace("//", "#")),
    );
    home.setup(&["--tmux-ssh", "host"]);
    for file in [".gemini/settings.json", ".codex/config.toml"] {
        ["first", "second", "third"].iter().for_each(|comment| assert_has(home.read(file), comment));
    }
    let running = format!("running {} --backend tmux --tmux-ssh host\n", home.program);
    assert_eq!(home.server().run(&["doctor"]).stdout.matches(&running).count(), 2);
}

/// Claude Code's file, with an entry for the Python server in every fifth project.
fn many_projects() -> String {
    let project = |n: usize| {
        let old = json!({"iterm2": {"command": "uvx", "args": ["mcp-server-iterm2"]}});
        let servers = if n.is_multiple_of(5) { old } else { json!({}) };
        (format!("/src/{n}"), json!({"history": vec!["a private prompt"; 20], "mcpServers": servers}))
    };
    format!("{:#}", json!({"projects": serde_json::Map::from_iter((0..150).map(project))}))
}

#[test]
fn many_entries_are_taken_back_exactly_from_a_journal_that_holds_nothing_else() {
    let (home, original) = (Home::new(), many_projects());
    home.write(".claude.json", &original);
    home.setup(&[]);
    assert_eq!(home.read(".claude.json").matches(&home.program).count(), 31);
    let (prompt, journal) = (r#""a private prompt","#, home.json(JOURNAL));
    let changes = journal["changes"][home.path(".claude.json")].as_array().unwrap();
    let splices = changes.last().unwrap()["reverse"].as_array().unwrap();
    let kept: usize = splices.iter().map(|splice| splice["old"].as_str().unwrap().len()).sum();
    assert!(kept < original.matches(prompt).count() * prompt.len() / 4, "{kept} bytes");
    home.setup(&["--undo"]);
    assert_eq!(home.read(".claude.json"), original);
}

#[test]
fn what_a_running_client_writes_meanwhile_is_kept() {
    let home = Home::new();
    let file = home.write(".claude.json", &many_projects());
    let mut setup = home.server().command().args(["setup", "--yes"]).stdout(Stdio::null()).spawn().unwrap();
    // Appending needs no read, so the client cannot undo a write of ours, and only we can lose one of its.
    let mut writes = 0;
    while writes < 300 && setup.try_wait().unwrap().is_none() {
        let mut opened = std::fs::OpenOptions::new().append(true).open(&file).unwrap();
        std::io::Write::write_all(&mut opened, b"\n// write").unwrap();
        writes += 1;
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    assert!(setup.wait().unwrap().success());
    let text = home.read(".claude.json");
    assert_eq!((text.matches("// write").count(), text.matches(&home.program).count()), (writes, 31));
}

#[test]
fn a_write_that_is_killed_changes_nothing_and_the_next_leaves_no_draft() {
    let (home, original) = (Home::new(), format!("{:#}", json!({"big": "x".repeat(200_000), "z": 1})));
    home.write(".claude.json", &original);
    let drafts = || home.contents().into_values().flatten().filter(|text| text.contains("xxxx")).count() - 1;
    // The kernel kills a process that writes past this size.
    let limited = home.server().through(&["/bin/sh", "-c", "ulimit -c 0; ulimit -f 100; exec \"$@\"", "-"]);
    assert_eq!(limited.run(&["setup", "--yes"]).code, None);
    assert_eq!(home.read(".claude.json"), original);
    // Only Linux has files without a name.
    assert_eq!(drafts(), usize::from(!cfg!(target_os = "linux")));
    home.setup(&[]);
    assert_eq!(drafts(), 0);
}
