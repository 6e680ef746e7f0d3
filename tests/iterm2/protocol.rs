//! The parts of MCP that are ours to get right: batches, bad lines, results' `_meta` and error codes.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Client, Era, Server, assert_has, assert_lacks, eventually, string};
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

fn tasks_extension() -> Value {
    json!({"extensions": {"io.modelcontextprotocol/tasks": {}}})
}

/// A request from a client that declares the tasks extension.
fn with_tasks(client: &Client, method: &str, mut params: Value) -> Result<Value, Value> {
    params["_meta"] = json!({"io.modelcontextprotocol/clientCapabilities": tasks_extension()});
    client.request(method, params)
}

fn long_wait() -> Value {
    json!({"name": "wait_for", "arguments": {"session_id": "me", "pattern": "pay", "timeout_s": 100}})
}

#[test]
fn an_unknown_tool_is_a_protocol_error_that_names_the_known_ones() {
    let error = Server::new(BINARY).start().request("tools/call", json!({"name": "send_text"})).unwrap_err();
    assert_eq!(error["code"], -32602);
    assert_has(string(&error, "message"), "list_sessions");
}

#[test]
fn no_task_starts_under_a_protocol_that_forbids_it() {
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": tasks_extension(), "clientInfo": {"name": "a", "version": "1"}});
    let answers =
        answers(&[request(1, "initialize", hello), request(2, "tools/call", long_wait())].map(|it| it.to_string()));
    assert!(answers[1]["result"]["content"].is_array(), "{}", answers[1]);
}

#[test]
fn listening_for_tasks_needs_the_extension() {
    let client = Server::new(BINARY).era(Era::Stateless).start();
    let error = client.request("subscriptions/listen", json!({"notifications": {"taskIds": ["a"]}})).unwrap_err();
    assert_eq!((&error["code"], &error["data"]["requiredCapabilities"]), (&json!(-32021), &tasks_extension()));
}

#[test]
fn a_finished_task_gives_nothing_of_a_pane_that_has_since_been_hidden() {
    let (iterm2, me, _) = start();
    let client = iterm2.server(BINARY, &me).era(Era::Stateless).start();
    me.print("payroll\n");
    let task = json!({"taskId": with_tasks(&client, "tools/call", long_wait()).unwrap()["taskId"]});
    let status = || with_tasks(&client, "tasks/get", task.clone()).unwrap();
    eventually("the task completes", || status().to_string().contains("payroll"));
    me.set_variable("user.mcp_hidden", 1);
    assert_lacks(status().to_string(), "payroll");
    assert_eq!(status()["result"]["isError"], true);
}

#[test]
fn the_oldest_finished_task_makes_room_for_a_new_one() {
    let client = Server::new(BINARY).era(Era::Stateless).start();
    let get = |task: &Value| with_tasks(&client, "tasks/get", json!({"taskId": task["taskId"]}));
    let tasks = Vec::from_iter((0..257).map(|_| {
        let task = with_tasks(&client, "tools/call", long_wait()).unwrap();
        eventually("the task ends", || get(&task).unwrap()["status"] == "completed");
        task
    }));
    assert!(get(&tasks[0]).is_err() && get(&tasks[1]).is_ok());
}
