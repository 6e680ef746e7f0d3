//! What waits and listings cost the machine: the CPU time of our process, its children and the tmux server.
//!
//! Each is a ratio to plain `tmux capture-pane` in the same run, so it depends little on the machine or its load.

use std::io::Write;
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::client::TimedClient;
use crate::support::tmux::SILENT;
use crate::support::{Tmux, listed};
use crate::table::{heading, milliseconds, ratio, row};
use crate::terminal::{Terminal, build_log};
use crate::usage;

/// Long enough for a wait's first reads to end, and for the feed to slow down.
const SETTLING: Duration = Duration::from_secs(4);
const SECONDS: u32 = 5;
const CAPTURES: u32 = 400;
/// The yardstick for waits is a script that captures one pane this often.
const POLLS_A_SECOND: u32 = 10;

struct Stage<'a> {
    binary: &'a str,
    tmux: Tmux,
    tmux_pid: u32,
    panes: Vec<String>,
}

pub fn run(binary: &str) {
    if usage::cpu(std::process::id()).is_none() {
        return println!("\nThe load is measured only on Linux.");
    }
    let tmux = Tmux::default();
    let tmux_pid = tmux.format("%0", "#{pid}").parse().unwrap();
    let mut stage = Stage { binary, tmux, tmux_pid, panes: vec!["%0".into()] };
    let capture = stage.one_capture();
    let polling = capture * POLLS_A_SECOND;
    let report = |label: &str, cost, unit| row(label, &[milliseconds(cost), ratio(cost, unit)]);

    heading("Load on tmux", &["CPU a second", "over polling"]);
    report("polling: a script that captures a pane ten times a second", polling, polling);
    report("1 idle wait", stage.waits(for_a_line(&stage.panes), |_| ()), polling);
    report("1 wait on a spinner above a full history", stage.spinner(), polling);
    stage.grow_to(50);
    report("50 idle waits", stage.waits(for_a_line(&stage.panes), |_| ()), polling);
    let for_a_dialog = json!({"session_ids": stage.panes, "until": ["needs_input"]});
    report("1 wait for a dialog in 50 idle panes", stage.waits(vec![for_a_dialog], |_| ()), polling);
    report("watch, in a pane beside 50 idle ones", stage.watch(), polling);

    heading("list_sessions(detail=true) on tmux", &["CPU a call", "ratio"]);
    let few = stage.listing(20);
    report("50 panes, over one capture", few, capture);
    stage.grow_to(500);
    report("500 panes, over 50", stage.listing(4), few);
}

fn for_a_line(panes: &[String]) -> Vec<Value> {
    panes.iter().map(|pane| json!({"session_id": pane, "pattern": "never"})).collect()
}

impl Stage<'_> {
    fn one_capture(&self) -> Duration {
        let used = || usage::cpu(self.tmux_pid).unwrap() + usage::cpu_of_children(std::process::id()).unwrap();
        let before = used();
        (0..CAPTURES).for_each(|_| drop(self.tmux.screen("%0")));
        (used() - before) / CAPTURES
    }

    /// The CPU time that `work` takes of tmux and of the process `pid`.
    fn cost(&self, pid: u32, work: impl FnOnce()) -> Duration {
        let used = || usage::cpu(self.tmux_pid).unwrap() + usage::cpu(pid).unwrap();
        let before = used();
        work();
        used() - before
    }

    /// The steady cost of a second, in which `tick` is called ten times.
    fn cost_a_second(&self, pid: u32, mut tick: impl FnMut(u32)) -> Duration {
        let mut frame = 0;
        let mut pass = |time: Duration| {
            let end = Instant::now() + time;
            while Instant::now() < end {
                frame += 1;
                tick(frame);
                sleep(Duration::from_millis(100));
            }
        };
        pass(SETTLING);
        self.cost(pid, || pass(Duration::from_secs(SECONDS.into()))) / SECONDS
    }

    fn waits(&self, requests: Vec<Value>, tick: impl FnMut(u32)) -> Duration {
        let mut client = TimedClient::start(&self.tmux.server(self.binary));
        requests.into_iter().for_each(|request| client.begin("wait_for", request));
        let cost = self.cost_a_second(client.pid(), tick);
        client.assert_nothing_is_answered();
        cost
    }

    fn spinner(&mut self) -> Duration {
        let pane = self.tmux.open(80, 24, 5000);
        self.tmux.print(&pane, &build_log(0..6000));
        let mut tty = self.tmux.tty(&pane);
        let spin = |frame| tty.write_all(format!("\rworking, step {frame}").as_bytes()).unwrap();
        let cost = self.waits(for_a_line(std::slice::from_ref(&pane)), spin);
        self.tmux.run(&["kill-pane", "-t", &pane]);
        cost
    }

    fn watch(&self) -> Duration {
        let pane = self.tmux.window(&format!("exec {} watch", shell_words::quote(self.binary)));
        let cost = self.cost_a_second(self.tmux.format(&pane, "#{pane_pid}").parse().unwrap(), |_| ());
        assert!(self.tmux.screen(&pane).contains("cat"), "watch shows the panes");
        self.tmux.run(&["kill-pane", "-t", &pane]);
        cost
    }

    fn grow_to(&mut self, panes: usize) {
        self.panes.resize_with(panes, || self.tmux.window(SILENT));
    }

    fn listing(&self, calls: u32) -> Duration {
        let mut client = TimedClient::start(&self.tmux.server(self.binary));
        let pid = client.pid();
        let list = |_| {
            let answer = client.call("list_sessions", json!({"detail": true}));
            assert_eq!(listed(&answer.result["structuredContent"]).len(), self.panes.len());
        };
        self.cost(pid, || (0..calls).for_each(list)) / calls
    }
}
