//! The benchmark's driver, which `scripts/bench.sh` builds and runs.
//!
//! Redaction is on throughout. Every timed answer is checked, after the clock has stopped.

#[path = "../../tests/support/mod.rs"]
pub mod support;

mod client;
mod idle;
mod iterm2;
mod load;
mod paging;
mod project;
mod search;
mod table;
mod terminal;
mod tmux;
mod usage;
mod waits;
mod watch;

use std::path::{Path, PathBuf};

use clap::{Parser, ValueEnum};

#[derive(Parser)]
#[command(name = "scripts/bench.sh", about = "Measures the server against the iTerm2 double and a private tmux")]
struct Options {
    /// A build of tmux-mcp-rs 0.6.0 to take turns with
    #[arg(long, value_name = "PATH")]
    tmux_peer: Option<PathBuf>,
    /// The server to measure, instead of this checkout's
    #[arg(long, value_name = "PATH")]
    server: Option<PathBuf>,
    /// Run only this part; repeatable
    #[arg(long, value_name = "NAME")]
    only: Vec<Part>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Iterm2,
    Tmux,
    TmuxSparse,
    FirstRead,
    Waits,
    Dialog,
    Load,
    Watch,
    Project,
    Idle,
    Search,
    Paging,
}

fn main() {
    let options = Options::parse();
    let built = || std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("mcp-server-iterm2");
    let server = absolute(&options.server.unwrap_or_else(built));
    let peer = options.tmux_peer.as_deref().map(absolute);
    if cfg!(debug_assertions) {
        println!("This is a debug build, so the figures mean little.");
    }
    println!("{}", support::Tmux::default().run(&["-V"]));
    for part in Part::value_variants().iter().filter(|part| options.only.is_empty() || options.only.contains(part)) {
        match part {
            Part::Iterm2 => iterm2::run(&server),
            Part::Tmux => tmux::frequent_calls(&server, peer.as_deref()),
            Part::TmuxSparse => tmux::sparse_calls(&server, peer.as_deref()),
            Part::FirstRead => tmux::first_reads(&server),
            Part::Waits => waits::lines(&server),
            Part::Dialog => waits::dialogs(&server),
            Part::Load => load::run(&server),
            Part::Watch => watch::run(&server),
            Part::Project => project::run(&server),
            Part::Idle => idle::run(&server),
            Part::Search => search::run(&server),
            Part::Paging => paging::run(&server),
        }
    }
}

/// Servers are started in a directory of their own.
fn absolute(program: &Path) -> String {
    let path = program.canonicalize().unwrap_or_else(|error| {
        eprintln!("bench: cannot find {}: {error}", program.display());
        std::process::exit(2)
    });
    path.display().to_string()
}
