//! The person's live view of the workbench's terminals.

use serde_json::{Value, json};

use crate::bench::Bench;
use crate::support::{assert_keys, assert_lacks, eventually};

#[test]
fn without_allow_typing_it_only_shows() {
    let bench = Bench::new(&["--allowed-commands", "cat", "--launcher", "echoer=cat"]);
    let mut console = bench.server.view(&["console"]);
    console.await_row(&["No other panes"]);
    assert!(!bench.tmux.is_running());
    bench.open(json!({"name": "listener", "command": "cat"}));
    assert_lacks(console.await_row(&["working", "listener"]), "message");
    console.press("mhello\rc\rnechoer\r\rq");
    assert_eq!(console.finish(), Some(0));
    assert_eq!(bench.screen(), "");
    assert_eq!(bench.tmux.run(&["list-panes", "-a", "-F", "#{pane_dead}"]), "0");
}

#[test]
fn it_launches_types_schedules_and_interrupts_as_audited_calls() {
    let bench = Bench::new(&["--allow-typing", "--launcher", "echoer=sed s/^/got:/"]);
    let mut console = bench.server.view(&["console", "--audit-log", &bench.home.path("audit")]);
    console.await_row(&["n launch"]);
    console.press("nunknown\r\r");
    console.await_row(&["launcher is unknown", "echoer"]);
    console.press("nechoer\r\r");
    console.await_row(&["working", "echoer"]);

    console.press("mq; $(x) 日本\r");
    console.await_row(&["│ got:q; $(x) 日本"]);
    console.press("m\x1b[200~one\rtwo\x1b[201~\r");
    console.await_row(&["│ got:two"]);
    console.press("sagain\rsoon\r5\r");
    console.await_row(&["interval_s"]);
    console.press("sagain\r0.2\r900\r");
    console.until("it is repeated", |screen| screen.matches("got:again").count() >= 2);
    console.await_row(&["schedule running", "of 900"]);
    console.press("x");
    console.await_row(&["schedule stopped"]);

    console.press("cn\r");
    console.await_row(&["Nothing was sent"]);
    console.press("c\r");
    eventually("the program ends", || bench.tmux.run(&["list-panes", "-a", "-F", "#{pane_dead}"]) == "1");
    console.await_row(&["Sent Ctrl-C"]);
    console.press("q");
    assert_eq!(console.finish(), Some(0));

    let log = bench.home.read("audit");
    let lines = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let started = Vec::from_iter(lines.filter(|line| line["outcome"] == "started"));
    assert_keys(&started[1], json!({"tool": "open_terminal", "launcher": "echoer"}));
    assert_keys(&started[2], json!({"tool": "send_keys", "text": "q; $(x) 日本"}));
    assert_keys(started.last().unwrap(), json!({"tool": "send_keys", "keys": ["C-c"]}));
}
