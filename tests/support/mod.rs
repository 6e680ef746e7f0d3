//! Fixtures that the test binaries share: terminals for the server to look at, and a client to ask it.
//!
//! Everything is synchronous, lives in its own temporary directory and ends its own processes when dropped.

pub mod calls;
pub mod client;
pub mod follower;
pub mod iterm2;
pub mod ports;
pub mod sandbox;
pub mod schema;
pub mod screens;
pub mod secrets;
pub mod server;
pub mod sshd;
pub mod terminal;
pub mod tmux;
pub mod viewer;

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

pub use client::{Client, Era};
pub use follower::Follower;
pub use iterm2::Iterm2;
pub use sandbox::Sandbox;
pub use server::Server;
pub use sshd::Sshd;
pub use terminal::Terminal;
pub use tmux::Tmux;
pub use viewer::Viewer;

/// How long to wait for something that should happen at once. Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(40);

/// Polls until `condition` holds, and fails the test if it never does.
#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    let mut pause = Duration::from_millis(1);
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(50));
    }
}

/// `line 0`, `line 1` and so on, each followed by a newline.
pub fn numbered(numbers: std::ops::Range<usize>) -> String {
    numbers.map(|number| format!("line {number}\n")).collect()
}

/// The string under `key`.
#[track_caller]
pub fn string<'a>(object: &'a serde_json::Value, key: &str) -> &'a str {
    object[key].as_str().unwrap_or_else(|| panic!("no string `{key}` in {object}"))
}

/// Every pane in the tabs of a `list_sessions` result.
pub fn listed(listing: &serde_json::Value) -> Vec<&serde_json::Value> {
    let windows = listing["windows"].as_array().expect("windows");
    let tabs = windows.iter().flat_map(|window| window["tabs"].as_array().expect("tabs"));
    tabs.flat_map(|tab| tab["sessions"].as_array().expect("sessions")).collect()
}

/// The ids of [`listed`].
pub fn listed_ids(listing: &serde_json::Value) -> Vec<&str> {
    listed(listing).into_iter().map(|pane| string(pane, "session_id")).collect()
}

/// Whether a process exists and is not a zombie.
pub fn is_alive(pid: u32) -> bool {
    let output = std::process::Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().expect("ps");
    output.stdout.trim_ascii().first().is_some_and(|state| *state != b'Z')
}

/// Asserts that `text` holds `part`, and shows both if not.
#[track_caller]
pub fn assert_has(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "{part:?} is missing from: {}", text.as_ref());
}

/// Asserts that `text` does not hold `part`, and shows both if it does.
#[track_caller]
pub fn assert_lacks(text: impl AsRef<str>, part: &str) {
    assert!(!text.as_ref().contains(part), "{part:?} appears in: {}", text.as_ref());
}

/// Asserts that `actual` has every key of `expected` with the same value. Further keys are allowed.
#[track_caller]
pub fn assert_keys(actual: &serde_json::Value, expected: serde_json::Value) {
    for (key, value) in expected.as_object().expect("an object") {
        assert_eq!(actual.get(key), Some(value), "`{key}` of {actual}");
    }
}

/// Locks through poison, so that one failed assertion does not hide behind a second panic.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
