//! What must hold on both terminals, written once: each scenario runs on real tmux and on the iTerm2 double.

/// Makes a test for each terminal of every function that is named.
macro_rules! on_both_terminals {
    ($($scenario:ident),* $(,)?) => {
        mod tmux {
            $(#[test] fn $scenario() { super::$scenario(&crate::support::Terminal::tmux(crate::BINARY)) })*
        }
        mod iterm2 {
            $(#[test] fn $scenario() { super::$scenario(&crate::support::Terminal::iterm2(crate::BINARY)) })*
        }
    };
}

#[path = "../support/mod.rs"]
pub mod support;

mod feedback;
mod plain;
mod states;
mod waits;
mod watch;
mod watchers;

const BINARY: &str = env!("CARGO_BIN_EXE_mcp-server-iterm2");
