//! Waits on several panes and on states, long waits as tasks, and `get_activity`.

use serde_json::{Value, json};

use crate::support::iterm2::Pane;
use crate::support::{Client, Era, assert_keys, eventually, string};
use crate::{BINARY, start};

fn others(until: &[&str]) -> Value {
    json!({"session_ids": ["others"], "until": until, "new_only": true})
}

/// A request from a client that takes tasks.
fn with_tasks(client: &Client, method: &str, mut params: Value) -> Value {
    let capabilities = json!({"extensions": {"io.modelcontextprotocol/tasks": {}}});
    params["_meta"] = json!({"io.modelcontextprotocol/clientCapabilities": capabilities});
    client.request(method, params).unwrap()
}

fn long_wait(client: &Client, pane: &Pane, timeout_s: u32) -> Value {
    let arguments = json!({"session_id": pane.id, "pattern": "ready", "timeout_s": timeout_s});
    with_tasks(client, "tools/call", json!({"name": "wait_for", "arguments": arguments}))
}

#[test]
fn a_wait_on_states_outlasts_a_dropped_connection_and_leaves_no_subscription() {
    let (iterm2, me, client) = start();
    let pane = me.tab_running("rm -i a");
    let waiting = client.begin_wait(others(&["needs_input"]));
    iterm2.drop_connections();
    pane.print("rm: remove regular file 'a'? ");
    assert_keys(&client.finish(waiting).unwrap(), json!({"session_id": pane.id, "outcome": "needs_input"}));
    eventually("the subscriptions end", || iterm2.subscriptions(&pane) == 0);
}

#[test]
fn a_marked_command_ends_a_wait_on_many_panes_with_its_status() {
    let (_iterm2, me, client) = start();
    let (_slow, quick) = (me.tab_running("make slow"), me.tab_running("make quick"));
    let waiting = client.begin_wait(others(&["command_end"]));
    quick.end_command(2);
    let result = client.finish(waiting).unwrap();
    assert_keys(
        &result,
        json!({"session_id": quick.id, "outcome": "command_end", "exit_status": 2, "state": "failed"}),
    );
}

#[test]
fn activity_gives_the_commands_that_ended_and_the_panes_that_closed() {
    let (_iterm2, me, client) = start();
    let (building, _still, closing) = (me.tab_running("make"), me.tab_running("sleep 9"), me.new_tab());
    let first = client.call("get_activity", json!({}));
    assert_eq!(first["sessions"].as_array().unwrap().len(), 3);
    building.print("a.c:3:1: error: no\n");
    building.end_command(2);
    building.command("ls", "a.c\n", 0);
    closing.close();
    let second = client.call("get_activity", json!({"cursor": first["cursor"]}));
    let [changed] = &second["sessions"].as_array().unwrap()[..] else { panic!("{second}") };
    let commands = json!([{"command": "make", "exit_status": 2}, {"command": "ls", "exit_status": 0}]);
    assert_keys(changed, json!({"session_id": building.id, "state": "idle", "new_lines": 3, "commands": commands}));
    assert_eq!((&changed["problems"][0]["file"], &second["closed"]), (&json!("a.c"), &json!([closing.id])));
}

#[test]
fn a_long_wait_is_a_task_for_a_client_that_takes_them() {
    let (iterm2, me, _) = start();
    let (client, pane) = (iterm2.server(BINARY, &me).era(Era::Stateless).start(), me.tab_running("serve"));
    let [finishing, cancelled] =
        [(); 2].map(|()| json!({"taskId": string(&long_wait(&client, &pane, 3600), "taskId")}));
    let status = |task: &Value| with_tasks(&client, "tasks/get", task.clone());
    assert_eq!(status(&finishing)["status"], "working");
    with_tasks(&client, "tasks/cancel", cancelled.clone());
    eventually("the task is cancelled", || status(&cancelled)["status"] == "cancelled");
    pane.print("ready\n");
    eventually("the task completes", || status(&finishing)["status"] == "completed");
    assert_keys(&status(&finishing)["result"]["structuredContent"], json!({"outcome": "matched", "line": "ready"}));
    eventually("the subscriptions end", || iterm2.subscriptions(&pane) == 0);

    assert_eq!(long_wait(&client, &pane, 55)["structuredContent"]["outcome"], "matched");
    let without_tasks = client.call("wait_for", json!({"session_id": pane.id, "pattern": "ready", "timeout_s": 3600}));
    assert_eq!(without_tasks["outcome"], "matched");
}
