//! How the time and memory of a search grow with the number of panes.

use serde_json::json;

use crate::client::TimedClient;
use crate::table::{Samples, heading, if_known, megabytes, milliseconds, row};
use crate::terminal::{NAMES, Terminal, both};
use crate::usage;

const LINES: usize = 5000;
/// The double keeps 24 bytes a cell, so even this width costs it a gigabyte.
const COLUMNS: usize = 40;
const SEARCHES: usize = 3;

pub fn run(binary: &str) {
    // The one match is the oldest line, so that finding it proves that the whole pane was read.
    let filler = (1..LINES).map(|n| format!("[{n:05}] compiling crate-{} v0.{}.0\n", n % 97, n % 13));
    let text = format!("error: the needle\n{}", String::from_iter(filler));
    for (mut terminal, name) in both().into_iter().zip(NAMES) {
        heading(&format!("Searching panes of 5,000 lines, {name}"), &["time", "a pane", "peak memory"]);
        let mut open = 0;
        for panes in [25, 50, 100, 200] {
            for _ in open..panes {
                let pane = terminal.open(COLUMNS, 24, 2 * LINES);
                terminal.print(&pane, &text);
            }
            open = panes;
            measure(terminal.as_ref(), binary, panes);
        }
    }
}

fn measure(terminal: &dyn Terminal, binary: &str, panes: usize) {
    let (mut client, mut samples) = (TimedClient::start(&terminal.server(binary)), Samples::default());
    for _ in 0..SEARCHES {
        let answer = client.call("search_sessions", json!({"pattern": "error: .*needle", "max_matches": 1000}));
        assert_eq!(answer.get("matches").as_array().map(Vec::len), Some(panes), "skipped: {}", answer.get("skipped"));
        samples.push(answer.took);
    }
    let (time, peak) = (samples.median(), if_known(usage::peak_bytes(client.pid()), megabytes));
    row(&format!("{panes} panes"), &[milliseconds(time), milliseconds(time / panes as u32), peak]);
}
