//! How soon `watch` shows the panes.

use std::io::Read;
use std::time::{Duration, Instant};

use crate::support::Server;
use crate::support::screens::{AGENTS, drawing};
use crate::table::{Samples, heading, milliseconds, row};
use crate::terminal::{NAMES, Terminal, both};

const PANES: usize = 50;
const STARTS: usize = 11;

pub fn run(binary: &str) {
    heading("watch", &NAMES);
    let times = both().map(|mut terminal| milliseconds(median_start(terminal.as_mut(), binary)));
    row(&format!("from its start to a frame with {PANES} agents"), &times);
}

fn median_start(terminal: &mut dyn Terminal, binary: &str) -> Duration {
    let screens = ["finished", "working", "an API error", "a draft", "asking to run a command"];
    for (agent, screen) in AGENTS.into_iter().cycle().zip(screens.into_iter().cycle()).take(PANES) {
        let pane = terminal.open_agent(agent);
        terminal.print(&pane, &drawing(agent, screen));
    }
    let (server, mut samples) = (terminal.server(binary), Samples::default());
    let server = server.env("TERM", "xterm-256color").args(&["watch"]);
    (0..STARTS).for_each(|_| samples.push(first_frame(&server)));
    samples.median()
}

/// The frame that counts has an agent's question, so the panes have been read and judged.
fn first_frame(server: &Server) -> Duration {
    let (mut pty, pts) = pty_process::blocking::open().unwrap();
    pty.resize(pty_process::Size::new(60, 160)).unwrap();
    let started = Instant::now();
    let mut child = server.command_for_a_tty().spawn(pts).expect("watch starts");
    let (mut drawn, mut buffer) = (Vec::new(), [0; 1 << 16]);
    while memchr::memmem::find(&drawn, b"touch").is_none() {
        let count = pty.read(&mut buffer).ok().filter(|count| *count > 0).expect("watch draws");
        drawn.extend(&buffer[..count]);
    }
    let took = started.elapsed();
    drop(pty);
    child.wait().unwrap();
    took
}
