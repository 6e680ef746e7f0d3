//! The built server, driven over stdio against the iTerm2 double.

#[path = "../support/mod.rs"]
pub mod support;

mod commands;
mod connection;
mod cursors;
mod double;
mod inferred;
mod interface;
mod jobs;
mod panes;
mod privacy;
mod problems;
mod protocol;
mod reading;
mod states;
mod waits;
mod watch;
mod writing;

use support::iterm2::{Pane, Version};
use support::{Client, Iterm2};

const BINARY: &str = env!("CARGO_BIN_EXE_mcp-server-iterm2");

/// An iTerm2 with one pane, and a server that runs in it.
fn start() -> (Iterm2, Pane, Client) {
    start_with(&[])
}

fn start_version(version: Version) -> (Iterm2, Pane, Client) {
    let iterm2 = Iterm2::new(version);
    let me = iterm2.window();
    let client = iterm2.server(BINARY, &me).start();
    (iterm2, me, client)
}

fn start_with(flags: &[&str]) -> (Iterm2, Pane, Client) {
    let iterm2 = Iterm2::default();
    let me = iterm2.window();
    let client = iterm2.server(BINARY, &me).args(flags).start();
    (iterm2, me, client)
}
