//! What keeps the observer from typing, and the workbench out of the person's terminals.

use serde_json::json;

use crate::bench::{BINARY, Bench};
use crate::support::{Client, Server, Sshd, Tmux, assert_has, assert_lacks, listed_ids, string};

const OBSERVER: &str = env!("CARGO_BIN_EXE_mcp-server-iterm2");
const TYPING_TOOLS: [&str; 4] = ["run_in_terminal", "get_command_result", "send_keys", "start_schedule"];

fn names(client: &Client) -> Vec<&str> {
    client.tools().iter().map(|tool| string(tool, "name")).collect()
}

#[test]
fn the_observer_offers_no_more_when_built_with_the_feature() {
    let observer = Server::new(OBSERVER).start();
    assert_eq!(observer.tools().len(), 20);
    assert!(observer.tools().iter().all(|tool| tool["annotations"]["destructiveHint"] != true));
    assert_has(observer.request("tools/call", json!({"name": "execute"})).unwrap_err().to_string(), "Unknown tool");
    assert_eq!(Server::new(OBSERVER).run(&["--allow-typing"]).code, Some(2));
}

#[test]
fn the_observers_binary_holds_no_tmux_command_that_types_spawns_or_kills() {
    let [observer, workbench] = [OBSERVER, BINARY].map(|binary| std::fs::read(binary).unwrap());
    for command in ["send-keys", "paste-buffer", "new-session", "split-window", "kill-pane", "respawn-pane"] {
        let holds = |binary: &[u8]| memchr::memmem::find(binary, command.as_bytes()).is_some();
        assert_eq!((holds(&observer), holds(&workbench)), (false, true), "{command}");
    }
}

#[test]
fn the_workbench_is_built_only_on_request() {
    let manifest: toml::Table = include_str!("../../Cargo.toml").parse().unwrap();
    let features = manifest["features"].as_table().unwrap();
    assert!(features.contains_key("workbench") && !features.contains_key("default"), "{features:?}");
}

#[test]
fn no_program_inherits_the_keys_to_iterm2() {
    let flags = ["--allow-typing", "--allowed-commands", "env"];
    let bench = Bench::with(&flags, |server| server.env("ITERM2_COOKIE", "1").env("ITERM2_KEY", "1"));
    bench.open(json!({}));
    for printed in [bench.call("execute", json!({"command": "env"}))["stdout"].take(), bench.run("env")["text"].take()]
    {
        assert_has(printed.to_string(), "HOME=");
        ["ITERM2_COOKIE", "ITERM2_KEY"].iter().for_each(|name| assert_lacks(printed.to_string(), name));
    }
}

#[test]
fn the_persons_servers_are_out_of_reach_here_and_over_ssh() {
    let (sshd, persons) = (Sshd::default(), Tmux::default());
    let _remote = crate::bench::PrivateTmux(sshd.tmux.sandbox.clone());
    let _local = crate::bench::PrivateTmux(persons.sandbox.clone());
    let server = sshd.expose_to(persons.server(BINARY)).env("TMUX_TMPDIR", persons.sandbox.path(""));
    let client = server.args(&["--allow-typing", "--allowed-commands", "cat,env", "--tmux-ssh", "remote"]).start();
    assert_eq!(client.call("list_sessions", json!({}))["windows"], json!([]));
    assert_has(client.error("send_keys", json!({"text": "x"})), "No current session");
    for pane in ["%0", "remote:%0"] {
        assert_has(client.error("send_keys", json!({"session_id": pane, "text": "x"})), "not found");
    }
    assert_lacks(string(&client.call("execute", json!({"command": "env"})), "stdout"), &persons.socket);

    for host in ["local", "remote"] {
        client.call("open_terminal", json!({"command": "cat", "host": host}));
        client.call("send_keys", json!({"text": "typed", "enter": true}));
    }
    assert_eq!(listed_ids(&client.call("list_sessions", json!({}))), ["%0", "remote:%0"]);
    for tmux in [&persons, &sshd.tmux] {
        assert_eq!((tmux.run(&["list-panes", "-aF", "#{pane_id}"]), tmux.screen("%0")), ("%0".into(), String::new()));
    }
}

#[test]
fn only_the_operator_chooses_a_server_or_host() {
    let tmux = Tmux::named("chosen");
    let shell = tmux.bash();
    let bench = Bench::new(&["--allow-typing", "--tmux-socket", &tmux.socket]);
    let result = bench.call("run_in_terminal", json!({"session_id": shell, "command": "echo here"}));
    assert_eq!(result["results"][0]["text"], "here");
    assert_has(bench.error("open_terminal", json!({"host": "elsewhere"})), "--tmux-ssh");
    assert_has(bench.error("buffers", json!({"action": "list", "host": "elsewhere"})), "not allowed");
    assert!(!bench.tmux.is_running());
}

#[test]
fn typing_is_neither_listed_nor_callable_until_it_is_allowed() {
    let (plain, typing) = (Bench::new(&[]), Bench::typing());
    for tool in TYPING_TOOLS {
        assert!(!names(&plain).contains(&tool) && names(&typing).contains(&tool));
        assert_has(plain.request("tools/call", json!({"name": tool})).unwrap_err().to_string(), "Unknown tool");
    }
    assert_has(plain.error("open_terminal", json!({})), "--allow-typing");
    assert!(!plain.tmux.is_running());
}

#[test]
fn annotations_are_honest_and_the_resources_and_prompt_answer() {
    let bench = Bench::typing();
    let destructive = bench.tools().iter().filter(|tool| tool["annotations"]["destructiveHint"] == true);
    assert_eq!(
        Vec::from_iter(destructive.map(|tool| string(tool, "name"))).join(" "),
        "execute open_terminal run_in_terminal send_keys start_schedule layouts buffers close_terminal"
    );
    let resources = bench.request("resources/list", json!({})).unwrap()["resources"].take();
    let read = |resource| bench.request("resources/read", json!({"uri": string(resource, "uri")})).unwrap().to_string();
    let [terminals, schedules] = &Vec::from_iter(resources.as_array().unwrap().iter().map(read))[..] else { panic!() };
    assert_has(terminals, "windows");
    assert_has(schedules, r#"\"schedules\":[]"#);
    assert_has(bench.request("prompts/get", json!({"name": "playbook"})).unwrap().to_string(), "wait_for");
}

#[test]
fn a_pane_that_the_person_hides_does_not_exist_and_is_not_closed_with_its_window() {
    let bench = Bench::typing();
    let hidden = bench.open(json!({}));
    let earlier = bench.run("echo private");
    let other = bench.open(json!({"place": "right"}));
    bench.tmux.run(&["set-option", "-p", "-t", &hidden, "@mcp_hidden", "1"]);
    for (tool, mut arguments) in [
        ("run_in_terminal", json!({"command": "true"})),
        ("get_command_result", json!({"command_id": earlier["command_id"]})),
        ("send_keys", json!({"text": "x"})),
        ("arrange", json!({"action": "zoom"})),
        ("close_terminal", json!({"confirm": true})),
        ("get_scrollback", json!({})),
    ] {
        arguments["session_id"] = json!(hidden);
        assert_has(bench.error(tool, arguments), "not found");
    }
    assert_has(
        bench.error("close_terminal", json!({"session_id": other, "scope": "window", "confirm": true})),
        "reserved",
    );
}

#[test]
fn a_hidden_pane_is_not_typed_in_or_moved_through_its_neighbour() {
    let bench = Bench::typing();
    let [elsewhere, hidden, _] =
        ["session", "session", "right"].map(|place| bench.open(json!({"command": "cat", "place": place})));
    bench.call("arrange", json!({"action": "synchronize"}));
    bench.tmux.run(&["set-option", "-p", "-t", &hidden, "@mcp_hidden", "1"]);
    assert_has(bench.error("send_keys", json!({"text": "both"})), "reserved");
    for arguments in [
        json!({"action": "move", "target": elsewhere}),
        json!({"action": "layout", "name": "tiled"}),
        json!({"action": "rename", "scope": "window", "name": "new"}),
        json!({"action": "resize", "scope": "window", "width": 50}),
    ] {
        assert_has(bench.error("arrange", arguments), "reserved");
    }
    bench.call("arrange", json!({"action": "synchronize", "enabled": false}));
    bench.call("send_keys", json!({"text": "one"}));
    bench.await_screen("one");
    assert_eq!(bench.tmux.run(&["capture-pane", "-p", "-t", &hidden]), "");
}
