//! Starting up and reading, against the iTerm2 double. The times include the double's own.

use serde_json::json;

use crate::client::TimedClient;
use crate::support::{Iterm2, Server};
use crate::table::{Samples, heading, if_known, megabytes, milliseconds, row};
use crate::terminal::{assert_log, build_log};
use crate::usage;

const LINES: usize = 8000;
const ROWS: usize = 50;
const STARTS: usize = 21;
const TURNS: usize = 300;

pub fn run(binary: &str) {
    let iterm2 = Iterm2::default();
    let pane = iterm2.window();
    pane.resize(120, ROWS);
    pane.set_history_limit(10_000);
    pane.print(&build_log(0..LINES));
    let server = iterm2.server(binary, &pane);
    heading("iTerm2 double, calls back to back", &["ours"]);
    start_up(&server);
    read(&server);
}

fn start_up(server: &Server) {
    let (mut to_tools, mut to_result) = (Samples::default(), Samples::default());
    for _ in 0..STARTS {
        let mut client = TimedClient::start(server);
        let tools = client.request("tools/list", json!({}));
        let screen = client.call("get_screen_contents", json!({}));
        assert!(tools.result["tools"][0].is_object());
        assert_log(screen.text(), LINES + 1 - ROWS..LINES);
        to_tools.push(tools.arrived - client.started);
        to_result.push(screen.arrived - client.started);
    }
    row("start to tools/list", &[milliseconds(to_tools.median())]);
    row("start to first result", &[milliseconds(to_result.median())]);
}

fn read(server: &Server) {
    let mut client = TimedClient::start(server);
    let cursor = client.call("get_recent_output", json!({})).get("cursor").clone();
    let mut reads = [
        ("screen", "get_screen_contents", json!({}), ROWS - 1),
        ("nothing new since a cursor", "get_recent_output", json!({"cursor": cursor}), 0),
        ("200 lines", "get_scrollback", json!({}), 200),
        ("5,000 lines", "get_scrollback", json!({"n_lines": 5000, "max_bytes": 1_000_000}), 5000),
    ]
    .map(|read| (read, Samples::default()));
    let (cpu_before, mut calls) = (usage::cpu(client.pid()), 0);
    for turn in 0..TURNS {
        for ((_, tool, arguments, lines), samples) in &mut reads {
            if *lines < 5000 || turn % 10 == 0 {
                let answer = client.call(tool, arguments.clone());
                assert_log(answer.text(), LINES - *lines..LINES);
                samples.push(answer.took);
                calls += 1;
            }
        }
    }
    for ((label, ..), samples) in &reads {
        row(label, &[milliseconds(samples.median())]);
    }
    let cpu = usage::cpu(client.pid()).zip(cpu_before).map(|(after, before)| after - before);
    row(&format!("CPU over those {calls} calls"), &[if_known(cpu, milliseconds)]);
    row("resident memory after them", &[if_known(usage::resident_bytes(client.pid()), megabytes)]);
}
