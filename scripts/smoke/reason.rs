//! What is printed of a check that fails on the person's own panes. The report is meant to be shared, and a failed
//! assertion's message quotes the pane.

const TOOL_ERRORS: [&str; 7] =
    ["not running", "not enabled", "denied", "timed out", "No current session", "not found", "unavailable"];

/// The check's place in the source, and the kind of tool error that its `message` tells of, if any.
pub fn without_pane_text(place: &str, message: &str) -> String {
    let error = message.split_once(") failed: ").map_or("", |(_, error)| error);
    let kind = TOOL_ERRORS.iter().find(|phrase| error.contains(**phrase));
    format!("the check at {place} failed{}", kind.map(|kind| format!(": {kind}")).unwrap_or_default())
}
