//! Desktop notifications. The text is always an argument, never part of a script.

use std::process::Stdio;
use std::time::Duration;

use crate::error::{Error, Result};
use crate::system::osascript::{self, Failure};

const DEADLINE: Duration = Duration::from_secs(5);
const SCRIPT: &[&str] =
    &["on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run"];

/// Where a notification went. None of them tells whether the person saw it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    NotificationCenter,
    Desktop,
    StatusLine,
    Nowhere,
}

impl Delivery {
    pub fn note(self) -> &'static str {
        match self {
            Self::NotificationCenter => {
                "It was handed to macOS, and may not have been seen: macOS drops it silently under Focus, or if \
                 notifications from Script Editor are not allowed."
            }
            Self::Desktop => "It was handed to the desktop, and may not have been seen.",
            Self::StatusLine => "No desktop notifications here, so it was shown on tmux's status line.",
            Self::Nowhere => {
                "Nobody saw it: osascript and notify-send are unavailable, and no terminal is attached to tmux."
            }
        }
    }
}

/// Gives `Nowhere` if there is no desktop to post to.
pub async fn post(title: &str, body: &str) -> Result<Delivery> {
    match osascript::run(SCRIPT, &[title, body], DEADLINE).await {
        Ok(_) => Ok(Delivery::NotificationCenter),
        Err(Failure::Missing) if notify_send(title, body).await => Ok(Delivery::Desktop),
        Err(Failure::Missing) => Ok(Delivery::Nowhere),
        Err(failure) => Err(Error::unavailable("Notification Center", failure.describe())),
    }
}

async fn notify_send(title: &str, body: &str) -> bool {
    // notify-send expands backslash escapes in the body, and the desktop reads tags in it.
    let mut body = body.replace('\\', r"\\");
    if body.contains('<') {
        body = body.replace('&', "&amp;").replace('<', "&lt;");
    }
    let mut command = crate::system::child::command("notify-send");
    command.args(["--", title, &body]).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    matches!(tokio::time::timeout(DEADLINE / 2, command.status()).await, Ok(Ok(status)) if status.success())
}
