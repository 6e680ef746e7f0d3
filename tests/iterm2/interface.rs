//! What clients and people see before any terminal: schemas, arguments, resources, prompts and the command line.

use serde_json::{Value, json};

use crate::support::{Era, Server, assert_has, assert_keys, calls, eventually, numbered, string};
use crate::{BINARY, start, start_with};

fn assert_flat(schema: &Value) {
    for key in ["$ref", "$defs", "anyOf", "oneOf", "format"] {
        assert!(schema.is_object() && schema.get(key).is_none(), "{key} in {schema}");
    }
    assert!(schema.get("type").map_or(schema["description"].is_string(), Value::is_string), "{schema}");
    let properties = schema["properties"].as_object().into_iter().flat_map(|properties| properties.values());
    assert!(properties.clone().all(|key| key["description"].is_string()), "a key lacks a description: {schema}");
    properties.chain(schema.get("items")).for_each(assert_flat);
}

#[test]
fn the_tool_list_is_small_flat_and_honest_about_writes() {
    let client = Server::new(BINARY).start();
    assert_eq!(client.tools().len(), 20);
    let read_by_a_model = |tool: &Value| json!([tool["name"], tool["description"], tool["inputSchema"]]).to_string();
    let instructions = string(client.greeting(), "instructions");
    assert!(instructions.len() + String::from_iter(client.tools().iter().map(read_by_a_model)).len() <= 12_000);
    let loaded = client.tools().iter().filter(|tool| tool["_meta"]["anthropic/alwaysLoad"] == true);
    let loaded = Vec::from_iter(loaded.map(|tool| string(tool, "name")));
    assert_eq!(loaded, ["list_sessions", "check_project", "get_command_output", "wait_for"]);
    assert_has(instructions, "check_project");
    for tool in client.tools() {
        assert_flat(&tool["inputSchema"]);
        assert_flat(&tool["outputSchema"]);
        if ["set_", "clear_", "post_"].iter().any(|verb| string(tool, "name").starts_with(verb)) {
            assert_keys(&tool["annotations"], json!({"readOnlyHint": false, "destructiveHint": false}));
        } else {
            assert_keys(&tool["annotations"], json!({"readOnlyHint": true}));
        }
        if tool["inputSchema"]["properties"].get("max_bytes").is_some() {
            assert_has(string(tool, "description").to_lowercase(), "untrusted");
        }
    }
}

#[test]
fn the_schemas_change_only_on_purpose() {
    insta::assert_snapshot!("tools", serde_json::to_string_pretty(Server::new(BINARY).start().tools()).unwrap());
}

#[test]
fn arguments_are_read_as_clients_send_them() {
    let (_iterm2, me, client) = start();
    me.print(&numbered(0..5));
    for (count, absent) in [(json!("2"), json!(null)), (json!(2.0), json!("null")), (json!(2), json!(""))] {
        assert_eq!(
            client.text("get_scrollback", json!({"n_lines": count, "session_id": absent, "x": 1})),
            "line 3\nline 4"
        );
        assert_eq!(client.call("get_recent_output", json!({"cursor": absent}))["line_count"], 5);
    }
    assert_has(client.call("list_sessions", json!({"detail": "true"})).to_string(), "is_me");
    assert_eq!(client.call("set_title", json!({"title": 7}))["title"], "7");
}

#[test]
fn another_name_for_the_pane_is_understood_and_an_unknown_key_is_listed() {
    let (_iterm2, me, client) = start();
    let other = me.new_tab();
    other.print(&numbered(0..5));
    for key in ["sessionId", "session-id", "pane_id", "paneId", "pane", "target"] {
        let result = client.call("get_scrollback", json!({key: other.id, "nLines": 1, "max_bytes": 0, "why": "x"}));
        assert_keys(&result, json!({"session_id": other.id, "text": "line 4", "ignored_arguments": ["why"]}));
    }
    assert_has(client.error("set_title", json!({"title": "a", "pane": me.id, "target": other.id})), "target");
    assert_eq!(client.call("get_session_info", Value::Null).get("ignored_arguments"), None);
}

#[test]
fn a_bad_argument_is_a_tool_error_that_says_which() {
    let (_iterm2, _, client) = start();
    let long = |length| "é".repeat(length);
    for (tool, arguments, phrase) in [
        ("get_scrollback", json!({"n_lines": 1.5}), "n_lines"),
        ("get_scrollback", json!({"session_id": ["me"]}), "session_id"),
        ("list_sessions", json!({"detail": "perhaps"}), "detail"),
        ("get_variable", json!({}), "name"),
        ("set_status", json!({"state": "bored"}), "state"),
        ("get_recent_output", json!({"cursor": "nonsense"}), "Invalid cursor"),
        ("search_sessions", json!({"pattern": "("}), "pattern"),
        ("wait_for", json!({"pattern": "(a{1000}){1000}"}), "pattern"),
        ("set_tab_color", json!({"r": 256, "g": 0, "b": 0}), "out of range"),
        ("set_tab_color", json!({"r": 0, "g": 0, "b": -1}), "out of range"),
        ("set_user_variable", json!({"name": "path", "value": ""}), "must start with 'user.'"),
        ("set_user_variable", json!({"name": "user.a.b", "value": ""}), "name"),
        ("set_user_variable", json!({"name": "user.a", "value": long(4097)}), "exceeds limit"),
        ("set_title", json!({"title": "a\u{1b}b"}), "control"),
        ("set_badge", json!({"text": "a\u{7}b"}), "control"),
        ("set_title", json!({"title": long(257)}), "exceeds limit"),
        ("set_badge", json!({"text": long(257)}), "exceeds limit"),
        ("get_variable", json!({"name": long(257)}), "exceeds limit"),
        ("post_notification", json!({"title": long(129), "body": ""}), "exceeds limit"),
        ("post_notification", json!({"title": "a", "body": long(1025)}), "exceeds limit"),
    ] {
        assert_has(client.error(tool, arguments), phrase);
    }
    client.call("set_title", json!({"title": long(256)}));
}

#[test]
fn read_only_neither_lists_nor_runs_a_writer() {
    let (iterm2, me, client) = start_with(&["--read-only"]);
    assert_eq!(client.tools().len(), 13);
    for (tool, arguments) in calls::writers(&me.id) {
        let reply = client.request("tools/call", json!({"name": tool, "arguments": arguments}));
        assert!(reply.ok().is_none_or(|result| result["isError"] == true), "{tool} ran");
    }
    assert_eq!(iterm2.request_count(), 0);
}

#[test]
fn resources_prompts_and_subscriptions_work_in_both_eras() {
    for era in [Era::Handshake, Era::Stateless] {
        let (iterm2, me, _) = start();
        let client = iterm2.server(BINARY, &me).era(era).start();
        me.print("on screen\n");
        assert_eq!(client.text("get_screen_contents", json!({})), "on screen");
        let ask = |method, params| client.request(method, params).unwrap().to_string();
        let (listing, screen) = ("terminal://sessions", format!("terminal://sessions/{}/screen", me.id));
        assert_has(ask("resources/list", json!({})), listing);
        assert_has(ask("resources/templates/list", json!({})), "terminal://sessions/{id}/screen");
        assert_has(ask("resources/read", json!({"uri": listing})), &me.id);
        assert_has(ask("resources/read", json!({"uri": screen})), "on screen");
        for (prompt, tool) in [("explain_failure", "get_command_output"), ("triage_sessions", "list_sessions")] {
            assert_has(ask("prompts/list", json!({})), prompt);
            assert_has(ask("prompts/get", json!({"name": prompt})), tool);
        }

        if era == Era::Stateless {
            client.send("subscriptions/listen", json!({"notifications": {"resourceSubscriptions": [listing, screen]}}));
        } else {
            ask("resources/subscribe", json!({"uri": listing}));
            ask("resources/subscribe", json!({"uri": screen}));
        }
        eventually("both resources are reported as changed", || {
            me.print("more\n");
            me.new_tab();
            let updates = client.notifications("notifications/resources/updated");
            [listing, &screen].iter().all(|uri| updates.iter().any(|update| update["uri"] == *uri))
        });
    }
}

#[test]
fn the_command_line_calls_tools_and_diagnoses() {
    let (iterm2, me, _) = start();
    let server = iterm2.server(BINARY, &me);
    assert_has(server.run(&["--version"]).stdout, env!("CARGO_PKG_VERSION"));
    assert_has(server.run(&["--help"]).stdout, "--tmux-socket");
    me.print("a\nb\n");
    let called = server.run(&["call", "get_scrollback", r#"{"n_lines": 1}"#]);
    assert_eq!(serde_json::from_str::<Value>(&called.stdout).unwrap()["text"], "b");
    let healthy = server.run(&["doctor"]);
    assert_eq!((called.code, healthy.code), (Some(0), Some(0)));
    assert_has(&healthy.stdout, &me.id);
    assert_has(&healthy.stdout, "ITERM_SESSION_ID");

    iterm2.stop();
    let (called, sick) = (server.run(&["call", "list_sessions"]), server.run(&["doctor"]));
    assert_eq!((called.code, called.stdout.as_str(), sick.code), (Some(1), "", Some(1)));
    assert_has(called.stderr, "not running");
    assert_has(sick.stdout, "not running");
}
