//! The most rows that one request takes from a long history, since a terminal does nothing else meanwhile.

use serde_json::{Value, json};

use crate::client::TimedClient;
use crate::support::sandbox::{find_program, search_path};
use crate::support::{Server, Tmux};
use crate::table::{heading, row};
use crate::terminal::{Double, NAMES, Terminal, assert_log, build_log};

const LINES: usize = 100_000;
const MOST_PAGES: usize = 1000;
const STEPS: [&str; 5] = [
    "paging forward with a cursor",
    "paging back with `before`",
    "after a resize, a cursor at the end",
    "after a resize, a cursor halfway",
    "after a resize, a cursor near the top",
];

pub fn run(binary: &str) {
    let mut double = Double::default();
    let server = double.server(binary);
    let on_iterm2 = measure(&mut double, &server, |double| {
        double.iterm2.take_log().iter().map(|request| request.rows).max().unwrap_or(0)
    });
    let mut tmux = Tmux::default();
    let server = recorded(&tmux, binary);
    let on_tmux = measure(&mut tmux, &server, take_longest_reply);
    heading("Rows in the largest request, history of 100,000", &NAMES);
    for (step, label) in STEPS.iter().enumerate() {
        row(label, &[&on_iterm2[step], &on_tmux[step]]);
    }
}

/// A server whose `tmux` keeps each reply in a file.
fn recorded(tmux: &Tmux, binary: &str) -> Server {
    let replies = tmux.sandbox.directory("replies");
    tmux.sandbox.script("bin/tmux", &format!("#!/bin/sh\n'{}' \"$@\" | tee -a {replies}/$$\n", find_program("tmux")));
    tmux.server(binary).env("PATH", format!("{}:{}", tmux.sandbox.path("bin"), search_path()))
}

/// No line wraps at either width, so the lines of the log in a reply are its rows.
fn take_longest_reply(tmux: &Tmux) -> usize {
    let replies = std::fs::read_dir(tmux.sandbox.path("replies")).unwrap().flatten().map(|reply| {
        let text = std::fs::read(reply.path()).unwrap();
        // Emptied and not removed, since a client that was started ahead of time has its file open.
        std::fs::write(reply.path(), "").unwrap();
        text.split(|byte| *byte == b'\n').filter(|line| line.starts_with(b"[")).count()
    });
    replies.max().unwrap_or(0)
}

fn measure<T: Terminal>(terminal: &mut T, server: &Server, take_largest: impl Fn(&T) -> usize) -> Vec<String> {
    let pane = terminal.open(80, 24, 2 * LINES);
    let mut client = TimedClient::start(server);
    let start = client.call("get_recent_output", json!({"session_id": pane})).get("cursor").clone();
    terminal.print(&pane, &build_log(0..LINES));

    let cursors = page_forward(&mut client, &pane, start);
    let mut largest = vec![take_largest(terminal).to_string()];
    page_back(&mut client, &pane);
    largest.push(take_largest(terminal).to_string());
    terminal.resize(&pane, 100, 24);
    for (cursor, next_line) in [cursors.len() - 1, cursors.len() / 2, 0].map(|page| &cursors[page]) {
        client.begin("get_recent_output", json!({"session_id": pane, "cursor": cursor}));
        let page = client.finish_or_fail();
        // A request can be so large that the call times out, and its size is then of most interest.
        let remark = match page.get("cursor_expired").as_bool() {
            None => "failed ",
            Some(true) => "expired ",
            Some(false) => {
                assert_log(page.text(), *next_line..next_line + page.text().lines().count());
                ""
            }
        };
        largest.push(format!("{remark}{}", take_largest(terminal)));
    }
    largest
}

/// The cursor after each page, and the line that it stands before.
fn page_forward(client: &mut TimedClient, pane: &str, start: Value) -> Vec<(Value, usize)> {
    let mut cursors = vec![read_on(client, pane, &start, 0)];
    while let Some((cursor, next_line)) = cursors.last().filter(|(_, next_line)| *next_line < LINES) {
        assert!(cursors.len() < MOST_PAGES, "the cursor has stalled");
        cursors.push(read_on(client, pane, cursor, *next_line));
    }
    cursors
}

fn read_on(client: &mut TimedClient, pane: &str, cursor: &Value, next_line: usize) -> (Value, usize) {
    let page = client.call("get_recent_output", json!({"session_id": pane, "cursor": cursor, "max_bytes": 200_000}));
    let end = next_line + page.text().lines().count();
    assert_eq!(page.get("cursor_expired"), false, "at line {next_line}");
    assert_log(page.text(), next_line..end);
    (page.get("cursor").clone(), end)
}

fn page_back(client: &mut TimedClient, pane: &str) {
    let mut arguments = json!({"session_id": pane, "n_lines": 5000, "max_bytes": 1_000_000});
    for end in (1..=LINES).rev().step_by(5000) {
        let page = client.call("get_scrollback", arguments.clone());
        assert_log(page.text(), end - 5000..end);
        arguments["before"] = page.get("earlier").clone();
    }
}
