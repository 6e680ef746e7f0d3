//! The listing, and which pane a call means.

use serde_json::{Value, json};

use crate::support::tmux::SILENT;
use crate::support::{
    Client, Iterm2, Server, Tmux, assert_has, assert_keys, assert_lacks, eventually, listed, listed_ids,
};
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
    for id in ["%999", "main:9", "%0 ; kill-server"] {
        assert_has(info(id).unwrap_err(), &format!("session_id {id} not found"));
    }
}

#[test]
fn a_window_is_named_as_tmux_names_it() {
    let (tmux, client) = start();
    let [dev, devops] = ["dev", "devops"].map(|name| {
        let pane = tmux.window(SILENT);
        tmux.run(&["rename-window", "-t", &pane, name]);
        pane
    });
    let alone = tmux.run(&["new-session", "-dP", "-F", "#{pane_id}", "-s", "work", SILENT]);
    let found =
        |id: &str| client.try_call("get_session_info", json!({"session_id": id})).map(|mut it| it["session_id"].take());
    for id in ["dev", "@1", "main:1", "main:1.0", "main:dev"] {
        assert_eq!(found(id), Ok(json!(dev)), "{id}");
    }
    assert_eq!(["tab:OPS", "$1", "work:0"].map(found), [&devops, &alone, &alone].map(|id| Ok(json!(id))));
    assert_has(found("devo").unwrap_err(), "not found");
    tmux.run(&["select-pane", "-t", &alone, "-T", "devops notes"]);
    assert_eq!(found("title:ops"), Ok(json!(alone)), "a title comes before a tab's name");
}

#[test]
fn a_wait_takes_every_match_of_each_selector() {
    let (tmux, client) = start();
    let panes = [(); 2].map(|()| tmux.window(SILENT));
    tmux.print("%0", "mine\n");
    tmux.print(&panes[1], "theirs\n");
    for selectors in [json!(["others"]), json!(["@1", "job:cat"])] {
        let result = client.call("wait_for", json!({"session_ids": selectors, "pattern": "theirs"}));
        assert_keys(&result, json!({"outcome": "matched", "session_id": panes[1]}));
    }
    let result = client.call("wait_for", json!({"session_ids": ["others"], "pattern": "mine", "quiet_ms": 50}));
    assert_eq!(result["outcome"], "quiet");
    assert_has(
        client.error("wait_for", json!({"session_ids": ["@1", "tab:none"], "pattern": "."})),
        "tab:none not found",
    );
}

#[test]
fn an_ambiguous_selector_describes_each_candidate() {
    let (tmux, client) = start();
    let panes = ["api", "web"].map(|name| {
        let pane = tmux.window(&format!("cd {} && exec perl -e 'sleep 600' {name}", tmux.sandbox.directory(name)));
        tmux.run(&["rename-window", "-t", &pane, &format!("dev-{name}")]);
        eventually("the job starts", || tmux.format(&pane, "#{pane_current_command}") == "perl");
        (pane, name)
    });
    let error = client.error("get_session_info", json!({"session_id": "tab:dev"}));
    for (pane, name) in panes {
        assert_has(&error, &format!("{pane} ("));
        assert_has(
            &error,
            &format!("tab dev-{name}, running perl -e sleep 600 {name}, in {}", tmux.sandbox.path(name)),
        );
    }
}

#[test]
fn an_editor_that_inherited_the_variables_is_not_that_pane() {
    let tmux = Tmux::default();
    let (_pty, own_terminal) = pty_process::blocking::open().unwrap();
    let server = || tmux.server(BINARY);
    let editors = [
        server().env("TERM_PROGRAM", "vscode").start(),
        server().env("VSCODE_PID", "1").start(),
        server().start_on(own_terminal),
    ];
    for editor in editors {
        assert_has(editor.error("set_title", json!({"title": "x"})), "No current session");
    }
}

#[test]
fn me_is_found_through_a_pty_wrapper() {
    let tmux = Tmux::default();
    let call = format!("#!/bin/sh\n'{BINARY}' --backend tmux call get_session_info > info 2>&1\n{SILENT}\n");
    let pane =
        tmux.window(&format!("SHELL={} TMUX_PANE=%0 exec script -q /dev/null", tmux.sandbox.script("shell", &call)));
    eventually("the call ends", || tmux.sandbox.read("info").ends_with('\n'));
    let info = serde_json::from_str(&tmux.sandbox.read("info")).expect("a result");
    assert_keys(&info, json!({"session_id": pane, "me_determined_by": "tty"}));
}

/// The pane that is `me` for one of the conversations that share the server, or the error.
fn own_pane(client: &Client, thread: &str) -> Result<Value, String> {
    let call = json!({"name": "get_session_info", "arguments": {}, "_meta": {"threadId": thread}});
    let mut result = client.request("tools/call", call).unwrap();
    match result["isError"] == true {
        true => Err(result["content"].to_string()),
        false => Ok(result["structuredContent"]["session_id"].take()),
    }
}

#[test]
fn under_a_shared_daemon_each_caller_has_its_own_pane_or_an_error() {
    let (tmux, client) = start();
    let codex = tmux.sandbox.script("bin/codex", "#!/usr/bin/env perl\n$| = 1; print 'ready'; sleep 600;\n");
    let [first, second, hidden] = [(); 3].map(|()| tmux.window(&codex));
    tmux.run(&["set-option", "-p", "-t", &hidden, "@mcp_hidden", "1"]);
    for pane in [&first, &second, &hidden] {
        eventually("the agent starts", || tmux.screen(pane) == "ready");
        tmux.print(pane, "\x1b]2;⠹ project\x07\n");
    }
    let error = own_pane(&client, "one").unwrap_err();
    for part in ["No current session", &first, &second] {
        assert_has(&error, part);
    }
    assert_lacks(&error, &hidden);

    tmux.print(&first, "  ▸ Calling iterm2.wait_for\n");
    tmux.print(&second, "  ▸ Calling iterm2.get_session_info\n");
    assert_eq!(own_pane(&client, "two"), Ok(json!(second)));
    tmux.print(&second, "\x1b[A\x1b[K");
    tmux.print(&first, "  ▸ Calling iterm2.get_session_info\n");
    assert_eq!([own_pane(&client, "one"), own_pane(&client, "two")], [Ok(json!(first)), Ok(json!(second))]);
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
    let client = iterm2.server(BINARY, &gateway).env("TMUX", tmux.variable()).start();
    // iTerm2 gives a new pane its role a moment late, so a read can come first.
    client.call("get_screen_contents", json!({"session_id": twin.id}));
    twin.set_variable("tmuxRole", "client");
    twin.set_variable("tmuxWindowPane", 0);
    let count = || listed(&client.call("list_sessions", json!({}))).len();
    assert_eq!(count(), 3, "pane numbers alone prove nothing");
    let control = tmux.attach(&["-CC"]);
    gateway.set_variable("tty", control.tty.as_str());
    assert_eq!(count(), 2);
    // What earlier reads have learnt about a pane must not keep it in view.
    for id in ["%0", &twin.id, "%0", &twin.id] {
        assert_eq!(client.call("get_screen_contents", json!({"session_id": id}))["session_id"], id);
    }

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

    tmux.run(&["set-option", "-pu", "-t", "%0", "@mcp_hidden"]);
    twin.set_variable("user.mcp_hidden", 1);
    iterm2.refuse_handshakes(Some(500));
    iterm2.drop_connections();
    assert_has(client.error("get_screen_contents", json!({"session_id": "%0"})), "not found");
}
