//! The operating system: child processes, the process table and desktop notifications.

pub mod checkout;
pub mod child;
pub mod deadline;
pub mod files;
pub mod notify;
pub mod osascript;
pub mod process;
pub mod rule_file;

/// An environment variable, unless it is empty.
pub fn env(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
