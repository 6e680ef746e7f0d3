//! What a pane's text means: its commands, their errors, the health of a watcher, its state and its secrets.

pub mod commands;
pub mod problems;
pub mod programs;
pub mod rounds;
pub mod rules;
pub mod secrets;
pub mod state;
