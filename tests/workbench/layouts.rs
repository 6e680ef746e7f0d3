//! Saved layouts.

use serde_json::json;

use crate::bench::Bench;
use crate::support::{Sshd, assert_has, assert_keys, string};

const FILE: &str = ".local/state/mcp-server-workbench/layouts.json";

#[test]
fn a_layout_restores_sizes_or_reopens_its_terminals_after_a_restart() {
    let mut bench = Bench::new(&["--allowed-commands", "cat"]);
    for (name, place) in [("a", "session"), ("b", "right"), ("c", "below"), ("d", "window")] {
        bench.open(json!({"command": "cat", "name": name, "place": place, "cwd": bench.home.directory(name)}));
        bench.await_job("cat");
    }
    bench.call("arrange", json!({"action": "resize", "session_id": "%0", "width": 41}));
    let format = "#{session_name} #{window_index} #{pane_title} #{pane_width}x#{pane_height}";
    let picture = |bench: &Bench| bench.tmux.run(&["list-panes", "-aF", format]);
    let (saved, apply) = (picture(&bench), json!({"action": "apply", "name": "dev"}));
    bench.call("layouts", json!({"action": "save", "name": "dev"}));

    bench.call("arrange", json!({"action": "layout", "session_id": "%0", "layout": "even-vertical"}));
    for (pane, target) in [("%0", "%1"), ("%0", "%3")] {
        bench.call("arrange", json!({"action": "swap", "session_id": pane, "target": target}));
    }
    assert_keys(&bench.call("layouts", apply.clone()), json!({"created": false}));
    assert_eq!(picture(&bench), saved);

    bench.call("close_terminal", json!({"session_id": "%0", "scope": "session", "confirm": true}));
    bench.restart();
    assert_eq!(
        bench.call("layouts", json!({"action": "list"}))["layouts"],
        json!([{"name": "dev", "host": "local", "windows": 2, "panes": 4}])
    );
    assert_keys(&bench.call("layouts", apply), json!({"created": true}));
    assert_eq!(picture(&bench), saved);
    bench.await_job("cat");
    assert_eq!(bench.call("get_session_info", json!({}))["working_directory"], bench.home.path("a"));
    assert_has(bench.error("layouts", json!({"action": "apply", "name": "other"})), "not found");
}

#[test]
fn a_layout_starts_only_what_is_allowed_today() {
    let bench = Bench::new(&["--allowed-commands", "cat"]);
    for (pane, cause) in [(json!({"command": "sh"}), "not allowed"), (json!({}), "--allow-typing")] {
        let layout = json!({"session": "s", "windows": [{"geometry": "", "panes": [{"command": "cat"}, pane]}]});
        bench.home.write(FILE, &json!({"version": 1, "layouts": {"old": layout}}).to_string());
        assert_has(bench.error("layouts", json!({"action": "apply", "name": "old"})), cause);
    }
    assert!(!bench.tmux.is_running());
}

#[test]
fn a_newer_or_damaged_file_is_refused_and_left_alone() {
    let bench = Bench::new(&["--allowed-commands", "cat"]);
    bench.open(json!({"command": "cat"}));
    for (contents, cause) in
        [(r#"{"version": 2}"#, "version 2"), (r#"{"version": 1, "lay"#, "damaged"), ("[]", "damaged")]
    {
        bench.home.write(FILE, contents);
        for action in ["save", "apply", "list"] {
            assert_has(bench.error("layouts", json!({"action": action, "name": "dev"})), cause);
        }
        assert_eq!(bench.home.read(FILE), contents);
    }
}

#[test]
fn a_finished_program_restarts_on_its_host_and_in_its_directory() {
    let sshd = Sshd::default();
    let (bench, remote) = Bench::reaching(&sshd, &["--allowed-commands", "pwd,cat"]);
    let directory = remote.0.directory("project");
    bench.open(json!({"host": "remote", "command": "cat"}));
    let pane = bench.open(json!({"host": "remote", "command": "pwd", "cwd": directory}));
    bench.call("wait_for", json!({"until": ["command_end"]}));
    bench.call("layouts", json!({"action": "save", "name": "dev"}));
    bench.call("close_terminal", json!({"session_id": pane, "confirm": true}));
    let applied = bench.call("layouts", json!({"action": "apply", "name": "dev"}));
    assert_has(string(&applied, "session_id"), "remote:");
    // tmux 3.2 scrolls the first line away to announce a program's end.
    crate::support::eventually("it prints its directory", || {
        bench.text("get_scrollback", json!({})).contains(&directory)
    });
    let moved = bench.call("layouts", json!({"action": "apply", "name": "dev", "host": "local"}));
    assert_eq!(moved["session_id"], "%0");
}

#[test]
fn a_namesake_in_another_directory_is_not_the_saved_terminal_but_a_shell_that_moved_on_is() {
    let bench = Bench::typing();
    let layouts = |action: &str, name: &str| bench.try_call("layouts", json!({"action": action, "name": name}));
    let close = || bench.call("close_terminal", json!({"session_id": "me", "confirm": true}));
    bench.open(json!({"command": "cat"}));
    bench.open(json!({"name": "dev", "cwd": bench.home.directory("one")}));
    for name in ["first", "second"] {
        layouts("save", name).unwrap();
        bench.run("cd ..");
    }
    assert_eq!(layouts("apply", "first").unwrap()["created"], false);
    close();
    assert_eq!(layouts("apply", "first").unwrap()["created"], true);
    bench.run("cd /");
    assert_eq!(layouts("apply", "first").unwrap()["created"], false);
    close();
    bench.open(json!({"name": "dev", "cwd": bench.home.directory("other")}));
    assert_has(layouts("apply", "first").unwrap_err(), "already has a name");
}

#[test]
fn names_and_directories_are_saved_as_they_were_given() {
    let bench = Bench::typing();
    let (name, cwd) = (r"a$b\c\$d\\e", bench.home.directory("removed"));
    bench.open(json!({"name": name, "cwd": cwd}));
    bench.run("rmdir ../removed");
    bench.call("layouts", json!({"action": "save", "name": "dev"}));
    let file: serde_json::Value = serde_json::from_str(&bench.home.read(FILE)).unwrap();
    let (layout, window) = (&file["layouts"]["dev"], &file["layouts"]["dev"]["windows"][0]);
    assert_eq!([&layout["session"], &window["name"]], [name; 2]);
    if cfg!(target_os = "linux") {
        assert_eq!(window["panes"][0]["cwd"], cwd);
    }
}

#[test]
fn a_linked_file_stays_a_link_even_before_its_target_exists() {
    let bench = Bench::new(&["--allowed-commands", "cat"]);
    bench.open(json!({"command": "cat"}));
    bench.home.directory("dotfiles");
    bench.home.directory(".local/state/mcp-server-workbench");
    std::os::unix::fs::symlink("../../../dotfiles/saved.json", bench.home.path(FILE)).unwrap();
    for name in ["first", "second"] {
        bench.call("layouts", json!({"action": "save", "name": name}));
        assert!(bench.home.root().join(FILE).is_symlink());
        assert_has(bench.home.read("dotfiles/saved.json"), name);
    }
}
