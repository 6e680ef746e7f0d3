//! How soon `wait_for` returns once its line is printed.

use std::time::Duration;

use serde_json::json;

use crate::client::TimedClient;
use crate::table::{Samples, heading, milliseconds, row};
use crate::terminal::{NAMES, Terminal, both, build_log};

const WAITS: usize = 21;

pub fn run(binary: &str) {
    heading("wait_for", &NAMES);
    let delays = both().map(|mut terminal| milliseconds(median_delay(terminal.as_mut(), binary)));
    row("from the notification or the text to the answer", &delays);
}

fn median_delay(terminal: &mut dyn Terminal, binary: &str) -> Duration {
    let pane = terminal.open(80, 24, 2000);
    terminal.print(&pane, &build_log(0..1000));
    let mut client = TimedClient::start(&terminal.server(binary));
    let mut cursor = client.call("get_recent_output", json!({"session_id": pane})).get("cursor").clone();
    let (mut samples, mut random) = (Samples::default(), fastrand::Rng::with_seed(1));
    for wait in 0..WAITS {
        let line = format!("ready {wait}");
        client.begin("wait_for", json!({"session_id": pane, "pattern": format!("^{line}$"), "cursor": cursor}));
        // A fixed pause would always meet the same phase of the server's polling.
        std::thread::sleep(Duration::from_millis(random.u64(100..300)));
        let printed = terminal.print_timed(&pane, &format!("{line}\n"));
        let answer = client.finish();
        assert_eq!(answer.get("line"), &json!(line));
        samples.push(answer.arrived - printed);
        cursor = answer.get("cursor").clone();
    }
    samples.median()
}
