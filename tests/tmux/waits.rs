//! Waits on what only tmux has: a pane that outlasts its program, and a restart that reuses ids.

use serde_json::{Value, json};

use crate::start;
use crate::support::assert_keys;
use crate::support::tmux::SILENT;

fn others(until: &[&str], new_only: bool) -> Value {
    json!({"session_ids": ["others"], "until": until, "new_only": new_only})
}

#[test]
fn a_program_that_ends_in_another_pane_is_news_once() {
    let (tmux, client) = start();
    tmux.run(&["set", "-g", "remain-on-exit", "on"]);
    let (dying, shell) = (tmux.window("read go; exit 4"), tmux.bash());
    let finishing = client.begin_wait(others(&["idle"], true));
    tmux.run(&["send-keys", "-t", &dying, "Enter"]);
    assert_keys(&client.finish(finishing).unwrap(), json!({"session_id": dying, "outcome": "closed"}));

    let ended = client.call("wait_for", others(&["command_end"], false));
    assert_keys(&ended, json!({"session_id": dying, "outcome": "command_end"}));
    let after_it = json!({"session_ids": ["others"], "until": ["command_end"], "cursor": ended["cursor"]});
    for request in [after_it, others(&["command_end"], true)] {
        let waiting = client.begin_wait(request);
        tmux.execute(&shell, "true");
        assert_keys(&client.finish(waiting).unwrap(), json!({"session_id": shell, "command": "true"}));
    }
}

#[test]
fn a_pane_that_has_an_old_id_after_a_restart_is_another() {
    let (tmux, client) = start();
    let pane = tmux.window(SILENT);
    let cursor = client.call("get_activity", json!({}))["cursor"].take();
    let waiting = client.begin_wait(json!({"session_id": pane, "until": ["needs_input"]}));
    tmux.stop();
    tmux.start();
    assert_eq!(tmux.window(SILENT), pane);
    tmux.print(&pane, "Delete all? [y/N] ");
    assert_eq!(client.finish(waiting).unwrap()["outcome"], "closed");
    assert_eq!(client.call("get_activity", json!({"cursor": cursor}))["closed"], json!([pane]));
}
