//! `status` and `watch`.

use serde_json::{Value, json};

use crate::support::Terminal;
use crate::support::calls::token;
use crate::support::screens::{AGENTS, drawing};
use crate::support::{assert_has, assert_keys, assert_lacks, eventually};
use crate::watchers::Replay;

const ASKING: &str = "asking to run a command";

/// A pane whose program has an agent's name, and shows one of its screens.
fn agent(terminal: &Terminal, agent: &str, screen: &str) -> String {
    let pane = terminal.program_named(agent);
    terminal.name_tab(&pane, &format!("my-{agent}"));
    terminal.print(&pane, &drawing(agent, screen));
    pane
}

fn asking(terminal: &Terminal, name: &str, question: &str) -> String {
    let pane = terminal.silent();
    terminal.name_tab(&pane, name);
    terminal.print(&pane, &format!("{question} [y/N] "));
    pane
}

fn agents_move_between_working_asking_and_finished_and_each_is_announced_once(terminal: &Terminal) {
    let panes = AGENTS.map(|name| (name, agent(terminal, name, "working")));
    let viewer = terminal.outside().view(&["watch", "--notify"]);
    viewer.await_row(&["my-claude"]);
    for (screen, state) in [(ASKING, "needs you"), ("working", "working"), ("finished", "finished")] {
        panes.iter().for_each(|(name, pane)| terminal.print(pane, &drawing(name, screen)));
        AGENTS.iter().for_each(|name| _ = viewer.await_row(&[state, &format!("my-{name}")]));
    }
    eventually("six notifications are posted", || terminal.notifications().len() >= 6);
    let mut notes = terminal.notifications();
    notes.sort();
    assert_eq!(notes, AGENTS.map(|name| [format!("my-{name} finished"), format!("my-{name} needs you")]).concat());

    viewer.press("/codex\r\r");
    viewer.await_row(&["idle", "my-codex"]);
    viewer.await_row(&["2 finished"]);
    let _person = terminal.focus(&panes[0].1);
    viewer.await_row(&["1 finished"]);
}

fn both_go_through_the_gate_and_the_audit_log(terminal: &Terminal) {
    let secret = token();
    let (shown, log) = (asking(terminal, "deploy", &format!("Use {secret}?")), terminal.sandbox.path("audit"));
    asking(terminal, "private", "Open the vault?");
    let server = terminal.outside().args(&["--hide", "tab:private", "--audit-log", &log]);
    let (table, viewer) = (server.run(&["status"]).stdout, server.view(&["watch"]));
    viewer.await_row(&["│", "Use [REDACTED"]);
    assert_has(&table, "Use [REDACTED");
    for text in [table, viewer.output()] {
        [&secret, "private", "vault"].iter().for_each(|hidden| assert_lacks(&text, hidden));
    }
    let lines: Vec<Value> =
        terminal.sandbox.read("audit").lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    assert_keys(&lines[0], json!({"tool": "status", "panes": [shown, terminal.me()]}));
    assert_keys(&lines[1], json!({"tool": "watch", "panes": [shown, terminal.me()]}));
    assert_has(server.run(&["status", "--no-redact"]).stdout, &secret);

    terminal.hide(&shown);
    viewer.await_absence("deploy");
    assert_has(server.run(&["watch", "--read-only", "--label"]).stderr, "--read-only forbids");
    assert_has(server.run(&["watch"]).stderr, "use status");
}

fn a_broken_watcher_comes_first_with_its_error_and_is_announced_once(terminal: &Terminal) {
    let shop = terminal.sandbox.directory("shop");
    let [mut api, mut types] = ["nodemon", "tsc"].map(|name| Replay::start(terminal, name, &shop));
    [(&api, "api"), (&types, "types")].iter().for_each(|(it, name)| terminal.name_tab(&it.pane, name));
    let viewer = terminal.outside().view(&["watch", "--notify"]);
    viewer.resize(80, 24);
    viewer.await_row(&["ready", "api", &api.port().to_string()]);
    viewer.await_row(&["ready", "types"]);

    types.next_round();
    let screen = viewer.await_row(&["sum.ts:1:12 - error TS2322"]);
    assert!(screen.find("failed") < screen.find(" api "), "{screen}");
    terminal.print(&types.pane, "[10:00:00] File change detected. Starting incremental compilation...\n");
    viewer.await_row(&["working", "types"]);
    terminal.print(
        &types.pane,
        "sum.ts:2:1 - error TS2304: No total\n[10:00:01] Found 1 error. Watching for file changes.\n",
    );
    viewer.await_row(&["TS2304"]);
    api.next_round();
    viewer.await_row(&["ReferenceError"]);
    eventually("the second break is announced", || terminal.notifications().len() >= 2);
    assert_eq!(terminal.notifications(), ["types failed", "api failed"]);
    types.next_round();
    viewer.await_row(&["ready", "types"]);
}

on_both_terminals![
    agents_move_between_working_asking_and_finished_and_each_is_announced_once,
    both_go_through_the_gate_and_the_audit_log,
    a_broken_watcher_comes_first_with_its_error_and_is_announced_once,
];
