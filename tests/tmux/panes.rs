//! The listing, and which pane a call means.

use serde_json::json;

use crate::support::tmux::SILENT;
use crate::support::{Iterm2, Server, Tmux, assert_has, assert_keys, eventually, listed, listed_ids};
use crate::{BINARY, start};

#[test]
fn a_session_is_a_window_and_its_windows_are_tabs() {
    let (tmux, client) = start();
    tmux.split("%0", SILENT);
    tmux.window(SILENT);
    tmux.run(&["new-session", "-d", "-s", "other", SILENT]);
    let _person = tmux.attach(&[]);
    let listing = client.call("list_sessions", json!({}));
    assert_eq!(listed_ids(&listing), ["%0", "%1", "%2", "%3"]);
    assert_eq!(listing["windows"][0]["tabs"][1]["sessions"][0]["session_id"], "%2");
    assert_eq!(listing["windows"][1]["tabs"][0]["sessions"][0]["session_id"], "%3");
    assert_eq!(listed(&listing).iter().map(|pane| &pane["active"]).collect::<Vec<_>>(), [true, false, false, false]);
}

#[test]
fn ids_and_selectors_name_one_pane() {
    let (tmux, client) = start();
    let other = tmux.split("%0", &format!("cd {} && exec sleep 600", tmux.sandbox.directory("Web")));
    tmux.run(&["select-pane", "-t", &other, "-T", "Dev Server", ";", "select-pane", "-t", &other]);
    eventually("the job starts", || tmux.format(&other, "#{pane_current_command}") == "sleep");
    let info = |id: &str| client.try_call("get_session_info", json!({"session_id": id}));
    for id in [&other, "sibling", "focused", "job:SLEEP", "cwd:/web", "title:dev s"] {
        assert_eq!(info(id).unwrap()["session_id"], other, "{id}");
    }
    for id in ["%999", "main:0", "%0 ; kill-server"] {
        assert_has(info(id).unwrap_err(), &format!("session_id {id} not found"));
    }
}

#[test]
fn me_is_found_by_tty_when_the_environment_is_stripped_or_stale() {
    let tmux = Tmux::default();
    for (index, environment) in ["".to_owned(), format!("TMUX={} TMUX_PANE=%0", tmux.variable())].iter().enumerate() {
        let (name, root) = (format!("info{index}"), tmux.sandbox.root().display());
        let stripped = format!("env -i PATH=\"$PATH\" HOME={root} TMUX_TMPDIR={root} {environment}");
        let pane =
            tmux.window(&format!("{stripped} '{BINARY}' --backend tmux call get_session_info > {name} 2>&1; {SILENT}"));
        eventually("the call ends", || tmux.sandbox.read(&name).ends_with('\n'));
        let info = serde_json::from_str(&tmux.sandbox.read(&name)).expect("a result");
        assert_keys(&info, json!({"session_id": pane, "me_determined_by": "tty"}));
    }
}

#[test]
fn tmux_pane_counts_only_on_the_server_that_tmux_names() {
    let (mine, other) = (Tmux::named("mine"), Tmux::named("other"));
    let server = mine.server(BINARY).args(&["--tmux-socket", &other.socket]);
    assert_has(server.start().error("get_session_info", json!({})), "No current session");
    let both = server.args(&["--tmux-socket", &mine.socket]).start();
    assert_eq!(both.call("get_session_info", json!({}))["session_id"], "mine:%0");
}

#[test]
fn beside_iterm2_both_are_listed_and_the_inherited_id_is_ignored() {
    let (tmux, iterm2) = (Tmux::default(), Iterm2::default());
    let outer = iterm2.window();
    let server = iterm2.server(BINARY, &outer).env("TMUX", tmux.variable()).env("TMUX_PANE", "%0");
    let listing = |server: Server| server.start().call("list_sessions", json!({}));
    assert_eq!(listed_ids(&listing(server.clone())), [&outer.id, "%0"]);
    assert_eq!(listed_ids(&listing(server.clone().args(&["--backend", "tmux"]))), ["%0"]);
    assert_eq!(listed_ids(&listing(server.clone().args(&["--backend", "iterm2"]))), [&outer.id]);
    assert_eq!(server.start().call("get_session_info", json!({}))["session_id"], "%0");
    iterm2.disable_api();
    assert_has(listing(server)["warnings"].to_string(), "not enabled");
}

#[test]
fn control_mode_twins_are_listed_once_and_hidden_together() {
    let (tmux, iterm2) = (Tmux::default(), Iterm2::default());
    let gateway = iterm2.window();
    let twin = gateway.new_tab();
    gateway.set_variable("tmuxRole", "gateway");
    twin.set_variable("tmuxRole", "client");
    twin.set_variable("tmuxWindowPane", 0);
    let client = iterm2.server(BINARY, &gateway).env("TMUX", tmux.variable()).start();
    let count = || listed(&client.call("list_sessions", json!({}))).len();
    assert_eq!(count(), 3, "pane numbers alone prove nothing");
    let control = tmux.attach(&["-CC"]);
    gateway.set_variable("tty", control.tty.as_str());
    assert_eq!(count(), 2);

    let both_are_hidden = || {
        for id in ["%0", &twin.id] {
            assert_has(client.error("get_screen_contents", json!({"session_id": id})), "not found");
        }
        assert_eq!(count(), 1);
    };
    twin.set_variable("user.mcp_hidden", 1);
    both_are_hidden();
    twin.set_variable("user.mcp_hidden", 0);
    tmux.run(&["set-option", "-p", "-t", "%0", "@mcp_hidden", "1"]);
    both_are_hidden();
}
