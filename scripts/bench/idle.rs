//! What a server costs once it has been used and is left alone, while its pane goes on printing.

use std::time::Duration;

use serde_json::json;

use crate::client::TimedClient;
use crate::table::{heading, if_known, megabytes, milliseconds, row};
use crate::terminal::{NAMES, both, build_log};
use crate::usage;

/// Long enough for the timers that follow a call to run out.
const SETTLING: Duration = Duration::from_secs(2);
const IDLE_SECONDS: usize = 3;

pub fn run(binary: &str) {
    let stages = both().map(|mut terminal| {
        let pane = terminal.open(80, 24, 2000);
        terminal.print(&pane, &build_log(0..100));
        let mut client = TimedClient::start(&terminal.server(binary));
        client.call("get_recent_output", json!({"session_id": pane}));
        client.call("wait_for", json!({"session_id": pane, "quiet_ms": 50}));
        (client, terminal, pane)
    });
    let pids = stages.each_ref().map(|(client, ..)| client.pid());
    std::thread::sleep(SETTLING);
    let (cpu, wakeups) = (pids.map(usage::cpu), pids.map(usage::wakeups));
    for _ in 0..IDLE_SECONDS {
        stages.iter().for_each(|(_, terminal, pane)| terminal.print(pane, "more output\n"));
        std::thread::sleep(Duration::from_secs(1));
    }
    let cpu = [0, 1].map(|index| Some(usage::cpu(pids[index])? - cpu[index]?));
    let wakeups = [0, 1].map(|index| usage::wakeups(pids[index])?.checked_sub(wakeups[index]?));
    heading(&format!("Idle for {IDLE_SECONDS} s"), &NAMES);
    row("CPU", &cpu.map(|cpu| if_known(cpu, milliseconds)));
    row("wake-ups", &wakeups.map(|count| if_known(count, |count| count.to_string())));
    row("resident memory", &pids.map(|pid| if_known(usage::resident_bytes(pid), megabytes)));
}
