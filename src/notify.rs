//! Desktop notifications. The text is always an argument, never part of a script.

use std::process::Stdio;
use std::time::Duration;

use crate::error::{Error, Result};
use crate::gate::Gate;
use crate::osascript::{self, Failure};

const DEADLINE: Duration = Duration::from_secs(5);
const SCRIPT: &[&str] =
    &["on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run"];

/// Returns a note if the notification did not go to the desktop.
pub async fn post(gate: &Gate, title: &str, body: &str) -> Result<Option<&'static str>> {
    match osascript::run(SCRIPT, &[title, body], DEADLINE).await {
        Ok(_) => return Ok(None),
        Err(Failure::Missing) => {}
        Err(failure) => return Err(Error::unavailable("Notification Center", failure.describe())),
    }
    if notify_send(title, body).await {
        return Ok(None);
    }
    Ok(Some(if gate.announce(&format!("{title}: {body}")).await {
        "No desktop notifications here, so it was shown on tmux's status line."
    } else {
        "Nobody saw it: osascript and notify-send are unavailable, and no terminal is attached to tmux."
    }))
}

async fn notify_send(title: &str, body: &str) -> bool {
    // notify-send expands backslash escapes in the body, and the desktop reads tags in it.
    let mut body = body.replace('\\', r"\\");
    if body.contains('<') {
        body = body.replace('&', "&amp;").replace('<', "&lt;");
    }
    let mut command = crate::child::command("notify-send");
    command.args(["--", title, &body]).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    matches!(tokio::time::timeout(DEADLINE / 2, command.status()).await, Ok(Ok(status)) if status.success())
}
