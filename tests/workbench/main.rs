//! The built workbench, driven over stdio against real, private tmux servers and a real sshd.

#[path = "../support/mod.rs"]
pub mod support;

mod arranging;
mod auditing;
mod bench;
mod console;
mod execute;
mod guards;
mod layouts;
mod replies;
mod results;
mod running;
mod story;
mod terminals;
mod typing;
mod wall;
