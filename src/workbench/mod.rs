//! `mcp-server-workbench`: terminals that an agent may type in, on a tmux server of its own.
//!
//! - `cli`: flags and start-up. `tools`: what each tool does. `console`: the person's live view.
//! - `runs`: which shell takes a command, and when. `run`: one command, from `script` to exit status. `printed`: its output.
//! - `typing`: keys, named in `key_names`. `reply`: what a program answers, less its `echo`. `changes`: what waits sleep on.
//! - `process`: one program with no terminal, and `output`, what is kept of what it prints, less `escapes`.
//! - `backend`: our terminals as the gate sees them, less the bookkeeping in `markers`. `default_pane`: each caller's `me`.
//! - `terminal`: one pane. `prompt`: what reads its input. `project`: whose it is. `creation`: new ones, each under a
//!   `supervisor`. `host`: one tmux server and its machine.
//! - `policy`: what may be started. `layout_file`: saved layouts.

/// One tmux command.
macro_rules! words {
    ($($word:expr),* $(,)?) => { vec![$($word.to_string()),*] };
}

mod backend;
mod changes;
mod cli;
mod console;
mod creation;
mod default_pane;
mod echo;
mod escapes;
mod host;
mod key_names;
mod layout_file;
mod markers;
mod output;
mod policy;
mod printed;
mod process;
mod project;
mod prompt;
mod reply;
mod run;
mod runs;
mod script;
mod supervisor;
mod terminal;
mod tools;
mod typing;

use std::fs::{File, TryLockError};
use std::time::Duration;

pub use self::cli::main;

/// What leads to the person's own terminals. No program that we start inherits it.
const WITHHELD_VARIABLES: [&str; 5] = ["TMUX", "TMUX_PANE", "ITERM_SESSION_ID", "ITERM2_COOKIE", "ITERM2_KEY"];

/// How a variant of a keyword enum is spelled in arguments and results.
fn keyword(variant: impl serde::Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().into()
}

/// Waits for an exclusive lock on a file or directory, which lasts until it is dropped. A file system that has no
/// locks goes without.
async fn lock_file(file: File) -> File {
    while let Err(TryLockError::WouldBlock) = file.try_lock() {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    file
}

fn random_id() -> String {
    format!("{:08x}", fastrand::u32(..))
}
