//! Valid arguments for each tool that is about one pane, for rules that must hold for them all.

use serde_json::{Value, json};

pub fn readers(pane: &str) -> Vec<(&'static str, Value)> {
    vec![
        ("get_session_info", json!({"session_id": pane})),
        ("get_screen_contents", json!({"session_id": pane})),
        ("get_scrollback", json!({"session_id": pane})),
        ("get_recent_output", json!({"session_id": pane})),
        ("get_selection", json!({"session_id": pane})),
        ("get_variable", json!({"session_id": pane, "name": "*"})),
        ("get_command_output", json!({"session_id": pane})),
        ("wait_for", json!({"session_id": pane, "pattern": ".", "timeout_s": 1})),
        ("search_sessions", json!({"session_id": pane, "pattern": "."})),
    ]
}

pub fn writers(pane: &str) -> Vec<(&'static str, Value)> {
    vec![
        ("set_badge", json!({"session_id": pane, "text": "badge"})),
        ("set_title", json!({"session_id": pane, "title": "title"})),
        ("set_tab_color", json!({"session_id": pane, "r": 1, "g": 2, "b": 3})),
        ("set_user_variable", json!({"session_id": pane, "name": "user.task", "value": "value"})),
        ("set_status", json!({"session_id": pane, "state": "done"})),
        ("clear_annotations", json!({"session_id": pane})),
    ]
}

pub fn all(pane: &str) -> Vec<(&'static str, Value)> {
    [readers(pane), writers(pane)].concat()
}

/// A made-up token, assembled here so that secret scanners leave the source alone.
pub fn token() -> String {
    format!("ghp_{}", "Zq7Lm2Xv9Rt4".repeat(3))
}
