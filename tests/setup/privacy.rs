//! The privacy settings hold for every command and client, and only a flag that says so takes one away.

use serde_json::{Value, json};

use crate::Home;
use crate::support::tmux::SILENT;
use crate::support::{Iterm2, Server, Tmux, assert_has, assert_lacks, listed_ids};

const FILE: &str = ".config/mcp-server-iterm2/privacy.toml";

/// A home with Claude Code, and a tmux whose panes `%1`, `%2` and `%3` have the titles `a`, `b` and `c`.
fn world() -> (Home, Tmux, Server) {
    let (home, tmux) = (Home::new(), Tmux::default());
    home.write(".claude.json", "{}");
    for title in ["pane-a", "pane-b", "pane-c"] {
        tmux.run(&["select-pane", "-t", &tmux.window(SILENT), "-T", title]);
    }
    let server = tmux.server(&home.program).env("HOME", home.path(""));
    (home, tmux, server)
}

#[track_caller]
fn listed(server: &Server, flags: &[&str]) -> String {
    let finished = server.clone().args(flags).run(&["call", "list_sessions"]);
    assert_eq!(finished.code, Some(0), "{finished:?}");
    listed_ids(&serde_json::from_str(&finished.stdout).unwrap()).join(" ")
}

fn can_label(server: &Server, flags: &[&str]) -> bool {
    server.clone().args(flags).run(&["call", "none"]).stderr.contains("set_title")
}

fn entry(home: &Home, args: &[&str]) -> Value {
    json!({"iterm2": {"command": home.program, "args": args}})
}

#[test]
fn every_command_obeys_them_whatever_its_environment() {
    let (home, _tmux, server) = world();
    let elsewhere = home.path("elsewhere");
    let home = home.env("XDG_CONFIG_HOME", &elsewhere).env("XDG_STATE_HOME", &elsewhere);
    home.setup(&["--hide", "title:pane-a", "--hide", "job:absent"]);
    home.setup(&["--read-only"]);
    assert_eq!(home.json(".claude.json")["mcpServers"], entry(&home, &[]));
    assert_eq!(listed(&server, &[]), "%0 %2 %3");
    assert_eq!(listed(&server.clone().env("XDG_CONFIG_HOME", "/other"), &["--hide", "%2"]), "%0 %3");
    assert!(!can_label(&server, &["--read-only=false"]));

    let status = server.run(&["status"]);
    assert_has(&status.stdout, "pane-b");
    assert_lacks(&status.stdout, "pane-a");
    assert_eq!(status.stderr, "");
    assert_has(server.run(&["explain", "%1"]).stderr, "not found");
    assert_has(server.run(&["watch", "--label"]).stderr, "setup --forget read-only");
    let said = server.run(&["doctor"]).stdout;
    assert_has(&said, "privacy.toml holds --hide title:pane-a, --hide job:absent, --read-only\n");
    assert_has(&said, "ok   --hide title:pane-a matches %1\n");
}

#[test]
fn they_hold_on_iterm2_and_an_id_of_one_terminal_does_not_stop_the_other() {
    let ((home, _tmux, server), iterm2) = (world(), Iterm2::default());
    let (me, hidden) = (iterm2.window(), iterm2.window());
    let on_iterm2 = iterm2.server(&home.program, &me);
    assert_eq!(on_iterm2.run(&["setup", "--yes", "--hide", &hidden.id]).code, Some(0));
    assert_eq!(listed(&on_iterm2, &[]), me.id);
    home.setup(&["--hide", &hidden.id]);
    assert_eq!(listed(&server, &[]), "%0 %1 %2 %3");
    assert_eq!(home.server().run(&["--backend", "tmux", "doctor"]).stderr, "");
}

#[test]
fn a_further_only_narrows_and_forget_takes_away() {
    let (home, _tmux, server) = world();
    home.setup(&["--only", "%1", "--only", "%2", "--read-only"]);
    assert_eq!(listed(&server, &["--only", "%2", "--only", "%3"]), "%2");
    assert_has(home.setup(&["--only", "%2", "--only", "%3", "--read-only=false"]), "add --forget only");
    assert_eq!((listed(&server, &[]).as_str(), can_label(&server, &[])), ("%2", false));

    home.write(FILE, &format!("# mine\n{}", home.read(FILE)));
    home.setup(&["--forget", "only", "--forget", "read-only", "--hide", "%1", "--hide", "%2"]);
    assert_eq!((listed(&server, &[]).as_str(), can_label(&server, &[])), ("%0 %3", true));
    assert_has(home.setup(&["--forget", "%1"]), "take away --hide");
    assert_eq!(listed(&server, &[]), "%0 %1 %3");
    assert_has(home.read(FILE), "# mine");
    assert_has(home.server().run(&["setup", "--yes", "--forget", "%9"]).stderr, "matches no setting");
}

#[test]
fn undo_leaves_them() {
    let (home, _tmux, server) = world();
    home.setup(&["--hide", "%1"]);
    assert_has(home.setup(&["--undo"]), "Your privacy settings stay");
    assert_eq!((listed(&server, &[]).as_str(), home.read(".claude.json").as_str()), ("%0 %2 %3", "{}"));
}

#[test]
fn nothing_starts_with_a_file_that_cannot_be_understood() {
    let (home, _tmux, server) = world();
    let assert_refused = |cause: &str| {
        for command in [&[][..], &["status"], &["watch"], &["doctor"], &["call", "list_sessions"], &["setup", "--yes"]]
        {
            let finished = server.run(command);
            assert_eq!((finished.code, &*finished.stdout), (Some(1), ""), "{command:?}");
            assert_has(&finished.stderr, "privacy.toml");
            assert_has(&finished.stderr, cause);
        }
    };
    for (text, cause) in [
        ("", "lacks `version = 1`"),
        ("version = 2", "newer release"),
        ("version = 1\nhide = ['a'", "line 2"),
        ("version = 1\nhidden = ['a']", "hidden"),
        ("version = 1\nhide = ['job:']", "no selector"),
        ("version = 1\nonly = [[]]", "empty"),
    ] {
        home.write(FILE, text);
        assert_refused(cause);
    }
    std::fs::remove_file(home.path(FILE)).unwrap();
    std::os::unix::fs::symlink("unmounted/privacy.toml", home.path(FILE)).unwrap();
    assert_refused("link");

    std::fs::remove_file(home.path(FILE)).unwrap();
    home.write(FILE, "\u{feff}version = 1\r\nhide = ['%1'] # mine\r\n");
    assert_eq!(listed(&server, &[]), "%0 %2 %3");
}

#[test]
fn the_flags_in_old_entries_are_carried_over_and_no_client_sees_more() {
    let (home, _tmux, server) = world();
    let for_all = entry(&home, &["--hide=%0", "--only", "%1", "--only", "%2", "--no-redact"]);
    let for_one = json!({"/app": {"mcpServers": entry(&home, &["--hide", "%0", "--hide", "%2"])}});
    home.write(".claude.json", &json!({"mcpServers": for_all, "projects": for_one}).to_string());
    let gemini = entry(&home, &["--read-only", "--only", "%1", "--hide", "cwd:${WORK}"]);
    home.write(".gemini/settings.json", &json!({"mcpServers": gemini}).to_string());
    assert_has(home.setup(&[]), "carry over --read-only");
    assert_eq!((listed(&server, &[]).as_str(), can_label(&server, &[])), ("%1 %2", false));
    assert_lacks(home.read(FILE), "WORK");
    let claude = home.json(".claude.json");
    assert_eq!(claude["mcpServers"], entry(&home, &["--no-redact"]));
    assert_eq!(claude["projects"]["/app"]["mcpServers"], entry(&home, &["--hide", "%2"]));
    assert_eq!(
        home.json(".gemini/settings.json")["mcpServers"],
        entry(&home, &["--only", "%1", "--hide", "cwd:${WORK}"])
    );
    assert_has(home.setup(&[]), "Nothing to change");
}

#[test]
fn what_an_old_setup_was_given_holds_before_and_after_a_new_one() {
    let (home, _tmux, server) = world();
    let value = &entry(&home, &["--hide", "%1"])["iterm2"];
    let edit = json!({"kind": "set", "format": "json", "key": ["mcpServers", "iterm2"], "value": value});
    let reverse = json!({"head": 0, "tail": 0, "old": ""});
    let change = json!({"edit": edit, "new_names": 2, "created_file": false, "result": "", "reverse": reverse});
    let journal =
        json!({"version": 1, "changes": {home.path(".claude.json"): [change]}, "copies": {}, "directories": []});
    home.write(".local/state/mcp-server-iterm2/setup.json", &journal.to_string());

    // The person has edited the entry since.
    home.write(".claude.json", &json!({"mcpServers": entry(&home, &["--hide", "%2"])}).to_string());
    assert_eq!(listed(&server, &[]), "%0 %1 %3");
    // The client has lost it.
    home.write(".claude.json", "{}");
    assert_eq!(listed(&server, &[]), "%0 %2 %3");
    home.setup(&[]);
    assert_has(home.read(FILE), "hide = [\"%1\"]");
    home.setup(&["--forget", "hide"]);
    assert_eq!(listed(&server, &[]), "%0 %1 %2 %3");
}
