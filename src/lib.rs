//! An MCP server that lets a coding agent read and label iTerm2 and tmux panes.
//!
//! A call travels from a front end (`cli`, `mcp`, `watch`) through `toolbox` to an operation in `observe`, which
//! reaches `iterm2` or `tmux` only through the `gate`. CONTRIBUTING.md describes every layer, the invariants, and the
//! tests that hold each.

mod analysis;
mod cache;
mod cli;
mod error;
mod gate;
mod mcp;
mod model;
mod operations;
mod system;
mod terminal;
mod text;
mod tools;
#[cfg(feature = "workbench")]
mod workbench;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Runs `mcp-server-iterm2` with this process's arguments.
pub fn run_observer() -> std::process::ExitCode {
    cli::main()
}

/// Runs `mcp-server-workbench` with this process's arguments.
#[cfg(feature = "workbench")]
pub fn run_workbench() -> std::process::ExitCode {
    workbench::main()
}

/// An environment variable, unless it is empty.
fn env(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// Locks, ignoring poisoning, so that one panic does not fail later calls.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The same cases on every run. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` turn a property into a fuzzer.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    let from_environment = Config::default();
    Config {
        cases: if env("PROPTEST_CASES").is_some() { from_environment.cases } else { cases },
        rng_seed: if env("PROPTEST_RNG_SEED").is_some() { from_environment.rng_seed } else { RngSeed::Fixed(1) },
        failure_persistence: None,
        ..from_environment
    }
}
