//! The parts of MCP that are ours to get right: batches, bad lines, results' `_meta` and error codes.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Era, Server};
use crate::{BINARY, start};

/// Sends each line, and gives the line that answers it.
fn answers(lines: &[String]) -> Vec<Value> {
    let mut child = Server::new(BINARY).command().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut stdin, mut stdout) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    let answers = Vec::from_iter(lines.iter().map(|line| {
        writeln!(stdin, "{line}").unwrap();
        serde_json::from_str(&stdout.next().unwrap().unwrap()).unwrap()
    }));
    drop(stdin);
    child.wait().unwrap();
    answers
}

fn request(id: u32, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

#[test]
fn a_batch_is_answered_as_one() {
    let hello =
        json!({"protocolVersion": "2025-03-26", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}});
    let initialized = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    let call = request(3, "tools/call", json!({"name": "list_sessions", "arguments": null}));
    let batch = json!([initialized, request(2, "ping", json!({})), call, {"id": 4}]);
    let answers = answers(&[request(1, "initialize", hello).to_string(), batch.to_string(), "[]".into()]);
    let mut members = answers[1].as_array().unwrap().clone();
    members.sort_by_key(|member| member["id"].as_u64());
    let outcomes = Vec::from_iter(members.iter().map(|member| (member["id"].clone(), member.get("result").is_some())));
    assert_eq!(outcomes, [(json!(2), true), (json!(3), true), (json!(4), false)]);
    assert_eq!((answers[2].get("id"), &answers[2]["error"]["code"]), (Some(&Value::Null), &json!(-32600)));
}

#[test]
fn a_tool_call_that_is_no_proper_request_is_refused() {
    let call = request(1, "tools/call", json!({"name": "list_sessions"}));
    let flawed = [("result", json!({})), ("error", Value::Null), ("jsonrpc", json!("1.0"))].map(|(key, value)| {
        let mut call = call.clone();
        call[key] = value;
        call.to_string()
    });
    for answer in answers(&flawed) {
        assert_eq!((&answer["id"], &answer["error"]["code"]), (&json!(1), &json!(-32600)), "{answer}");
    }
}

#[test]
fn with_no_handshake_an_error_has_no_null_id() {
    let answer = answers(&["nonsense".into()]).remove(0);
    assert_eq!((answer.get("id"), &answer["error"]["code"]), (None, &json!(-32700)));
}

#[test]
fn with_no_handshake_each_result_names_the_server_and_lists_may_be_kept() {
    let client = Server::new(BINARY).era(Era::Stateless).start();
    let tools = client.request("tools/list", json!({})).unwrap();
    let call = client.request("tools/call", json!({"name": "list_sessions"})).unwrap();
    for result in [&tools, &call] {
        assert_eq!(result["_meta"]["io.modelcontextprotocol/serverInfo"]["name"], "mcp-server-iterm2");
    }
    assert!(tools["ttlMs"].as_u64() > Some(0));
}

#[test]
fn a_resource_whose_terminal_is_down_is_not_called_missing() {
    let (iterm2, me, client) = start();
    let code = |id: &str| {
        let uri = format!("terminal://sessions/{id}/screen");
        client.request("resources/read", json!({"uri": uri})).unwrap_err()["code"].take()
    };
    assert_eq!(code("00000000-0000-4000-8000-000000000000"), -32002);
    iterm2.stop();
    assert_eq!(code(&me.id), -32603);
}
