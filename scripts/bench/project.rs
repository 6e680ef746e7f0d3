//! How soon `check_project` and the feedback hook answer, and how large a result is.

use std::io::Write;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::{Client, Server, Terminal, numbered};
use crate::table::{Samples, heading, milliseconds, row};
use crate::terminal::NAMES;

const RUNS: usize = 5;
const BEGUN: &str = "[10:00:00] File change detected. Starting incremental compilation...\n";
const PASSED: &str = "[10:00:01] Found 0 errors. Watching for file changes.\n";
const ROWS: [&str; 8] = [
    "in a project where nothing keeps running",
    "the feedback hook there",
    "four watchers, and nothing happens",
    "after the end of a round of 3 s",
    "beside a server that has logged 20,000 lines",
    "result for four healthy panes",
    "result when one has 50 errors",
    "the feedback hook at a turn's start, beside four watchers",
];

pub fn run(binary: &str) {
    heading("check_project", &NAMES);
    let columns = [Terminal::iterm2(binary), Terminal::tmux(binary)].map(|terminal| measure(&terminal));
    ROWS.iter().enumerate().for_each(|(index, label)| row(label, &[&columns[0][index], &columns[1][index]]));
}

fn measure(terminal: &Terminal) -> [String; ROWS.len()] {
    let (client, shop) = (terminal.server().start(), terminal.sandbox.directory("shop"));
    (0..3).for_each(|_| drop(terminal.bash_in(&shop)));
    let at_rest = median(|| timed(|| drop(check(&client, &shop, "unknown"))));
    let hook_at_rest = median(|| timed(|| hook(&terminal.outside(), &shop)));

    let app = terminal.sandbox.directory("app");
    let panes = [(); 4].map(|()| terminal.watcher(&app, &format!("{BEGUN}{PASSED}")));
    let quiet = median(|| timed(|| drop(check(&client, &app, "ok"))));
    let after_a_round = median(|| {
        terminal.print(&panes[0], BEGUN);
        let checking = client.begin("check_project", json!({"directory": app}));
        std::thread::sleep(Duration::from_secs(3));
        terminal.print(&panes[0], PASSED);
        timed(|| assert_eq!(client.finish(checking).unwrap()["health"], "ok"))
    });
    let (healthy, hook_beside) = (check(&client, &app, "ok"), median(|| timed(|| hook(&terminal.outside(), &app))));
    let errors = String::from_iter(
        (1..=50).map(|line| format!("src/cart.ts:{line}:7 - error TS2304: Cannot find name 'total{line}'.\n")),
    );
    terminal.print(&panes[1], &format!("{BEGUN}{errors}[10:00:01] Found 50 errors. Watching for file changes.\n"));
    let failing = check(&client, &app, "failing");

    let api = terminal.sandbox.directory("api");
    terminal.watcher(&api, &numbered(0..20_000));
    let long_log = median(|| timed(|| drop(check(&client, &api, "unknown"))));
    let bytes = |result: Value| format!("{} B", result.to_string().len());
    [at_rest, hook_at_rest, quiet, after_a_round, long_log, bytes(healthy), bytes(failing), hook_beside]
}

fn check(client: &Client, directory: &str, health: &str) -> Value {
    let project = client.call("check_project", json!({"directory": directory}));
    assert_eq!(project["health"], health, "{project}");
    project
}

fn hook(server: &Server, directory: &str) {
    let mut hook = server.command().arg("feedback").stdin(Stdio::piped()).spawn().unwrap();
    let input = json!({"hook_event_name": "UserPromptSubmit", "session_id": "1", "cwd": directory});
    hook.stdin.take().unwrap().write_all(input.to_string().as_bytes()).unwrap();
    assert!(hook.wait().unwrap().success());
}

fn timed(work: impl FnOnce()) -> Duration {
    let started = Instant::now();
    work();
    started.elapsed()
}

fn median(mut sample: impl FnMut() -> Duration) -> String {
    let mut samples = Samples::default();
    (0..RUNS).for_each(|_| samples.push(sample()));
    milliseconds(samples.median())
}
