//! The built server, driven over stdio against real, private tmux servers.
//!
//! The `tmux` on `PATH` is the one tested, so another version is tried by changing `PATH`.

#[path = "../support/mod.rs"]
pub mod support;

mod commands;
mod cursors;
mod feed;
mod hooks;
mod inferred;
mod jobs;
mod nested;
mod panes;
mod privacy;
mod problems;
mod reading;
mod servers;
mod states;
mod waits;
mod watch;
mod writing;

use support::sandbox::{find_program, search_path};
use support::{Client, Server, Tmux};

const BINARY: &str = env!("CARGO_BIN_EXE_mcp-server-iterm2");

/// A tmux whose one pane is `%0`, and a server that runs in it.
fn start() -> (Tmux, Client) {
    let tmux = Tmux::default();
    let client = tmux.server(BINARY).start();
    (tmux, client)
}

/// A server whose `tmux` copies all that it prints to the file `printed` in the sandbox.
fn eavesdropped(tmux: &Tmux) -> Server {
    let script = format!("#!/bin/sh\n'{}' \"$@\" | tee -a {}\n", find_program("tmux"), tmux.sandbox.path("printed"));
    tmux.sandbox.script("bin/tmux", &script);
    tmux.server(BINARY).env("PATH", format!("{}:{}", tmux.sandbox.path("bin"), search_path()))
}
