//! Redaction and hiding.

use serde_json::json;

use crate::support::calls::{self, token};
use crate::support::tmux::SILENT;
use crate::support::{Follower, Tmux, assert_has, assert_lacks, listed_ids};
use crate::{BINARY, start};

#[test]
fn a_wrapped_secret_leaves_through_no_tool() {
    let (tmux, client) = start();
    tmux.run(&["select-pane", "-t", "%0", "-T", &token()]);
    let mut follower = Follower::caught_up(&client, "%0");
    // The token's first row is in the history and its second on the screen.
    tmux.print("%0", &format!("{} {}\n{}", "-".repeat(75), token(), "more\n".repeat(22)));
    for (tool, arguments) in [calls::readers("%0"), vec![("list_sessions", json!({"detail": true}))]].concat() {
        assert_lacks(client.call(tool, arguments).to_string(), "Lm2Xv");
    }
    assert_has(&follower.read().lines[0], "[REDACTED:");
}

#[test]
fn a_hidden_pane_does_not_exist_until_the_person_shows_it_again() {
    let (tmux, client) = start();
    let hidden = tmux.split("%0", SILENT);
    tmux.print(&hidden, "payroll\n");
    tmux.run(&["select-pane", "-t", &hidden, "-T", "payroll", ";", "select-pane", "-t", &hidden]);
    let wait = client.begin_with_progress("wait_for", json!({"session_id": hidden, "pattern": "salary"}));
    tmux.run(&["set-option", "-p", "-t", &hidden, "@mcp_hidden", "1"]);
    tmux.print(&hidden, "salary\n");
    assert_lacks(format!("{:?}", client.finish(wait)), "salary");
    for (tool, arguments) in calls::all(&hidden) {
        assert_has(client.error(tool, arguments), "not found");
    }
    assert_eq!(listed_ids(&client.call("list_sessions", json!({}))), ["%0"]);
    assert_eq!(client.call("search_sessions", json!({"pattern": "payroll"}))["matches"], json!([]));
    for name in ["*", "tab.title", "window.title"] {
        assert_lacks(format!("{:?}", client.try_call("get_variable", json!({"name": name}))), "payroll");
    }
    client.error("set_user_variable", json!({"name": "user.mcp_hidden", "value": "1"}));
    tmux.run(&["set-option", "-pu", "-t", &hidden, "@mcp_hidden"]);
    assert_eq!(listed_ids(&client.call("list_sessions", json!({}))), ["%0", &hidden]);
}

#[test]
fn only_and_hide_set_the_scope_and_hiding_sticks() {
    let tmux = Tmux::default();
    let [inside, vault, _outside] = [(); 3].map(|()| tmux.window(SILENT));
    let client = tmux.server(BINARY).args(&["--only", "me", "--only", "title:work", "--hide", "title:vault"]).start();
    tmux.run(&["select-pane", "-t", &inside, "-T", "work"]);
    for title in ["work vault", "work"] {
        tmux.run(&["select-pane", "-t", &vault, "-T", title]);
        assert_eq!(listed_ids(&client.call("list_sessions", json!({}))), ["%0", &inside]);
    }
}

#[test]
fn a_secret_stays_redacted_where_tmux_does_not_know_that_its_line_wraps() {
    let (tmux, client) = start();
    let pane = tmux.window(SILENT);
    let line = format!("{} {}", "x".repeat(69), crate::support::calls::token());
    let (first, second) = line.split_at(80);
    tmux.print(&pane, &format!("{first}\n{second} stays\n"));
    let text = client.text("get_screen_contents", json!({"session_id": pane}));
    assert!(!text.contains(&second[..8]) && !text.contains("ghp_") && text.ends_with("] stays"), "{text}");
}
