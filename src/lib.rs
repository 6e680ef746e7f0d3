//! An MCP server that lets a coding agent read and label iTerm2 and tmux panes.
//!
//! Each folder is a layer, and imports only those below it. ARCHITECTURE.md has the map.

mod analysis;
mod cache;
mod cli;
mod error;
mod gate;
mod mcp;
mod model;
mod operations;
mod sync;
mod system;
mod terminal;
#[cfg(test)]
mod testing;
mod text;
mod tools;
#[cfg(feature = "workbench")]
mod workbench;

/// Runs `mcp-server-iterm2` with this process's arguments.
pub fn run_observer() -> std::process::ExitCode {
    cli::main()
}

/// Runs `mcp-server-workbench` with this process's arguments.
#[cfg(feature = "workbench")]
pub fn run_workbench() -> std::process::ExitCode {
    workbench::main()
}
