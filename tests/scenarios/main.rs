//! What must hold on both terminals, written once: each scenario runs on real tmux and on the iTerm2 double.

/// Makes a test for each terminal of every function that is named.
macro_rules! on_both_terminals {
    ($($scenario:ident),* $(,)?) => {
        mod tmux {
            $(#[test] fn $scenario() { super::$scenario(&crate::terminal::Terminal::tmux()) })*
        }
        mod iterm2 {
            $(#[test] fn $scenario() { super::$scenario(&crate::terminal::Terminal::iterm2()) })*
        }
    };
}

#[path = "../support/mod.rs"]
pub mod support;

mod feedback;
mod plain;
mod states;
mod terminal;
mod waits;
mod watch;
mod watchers;
