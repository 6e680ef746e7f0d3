//! `status` and `watch`, over real programs and the screens of real agents.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::BINARY;
use crate::support::sandbox::find_program;
use crate::support::screens::{SIZE, drawing};
use crate::support::tmux::SILENT;
use crate::support::{Server, Tmux, assert_has, assert_keys, assert_lacks, eventually, listed, string};

const ASKING: &str = "asking to run a command";

/// A command that is run from outside tmux.
fn outside(tmux: &Tmux) -> Server {
    Server::new(BINARY).args(&["--backend", "tmux", "--tmux-socket", &tmux.socket])
}

fn named(tmux: &Tmux, name: &str, pane: String) -> String {
    tmux.run(&["rename-window", "-t", &pane, name]);
    pane
}

/// A pane whose program has an agent's name, and shows one of its screens.
fn agent(tmux: &Tmux, agent: &str, screen: &str) -> String {
    let path = tmux.sandbox.path(agent);
    std::os::unix::fs::symlink(find_program("sleep"), &path).unwrap();
    let pane = named(tmux, &format!("my-{agent}"), tmux.window(&format!("exec {path} 600")));
    tmux.resize(&pane, SIZE.0, SIZE.1);
    tmux.print(&pane, &drawing(agent, screen));
    pane
}

fn asking(tmux: &Tmux, name: &str, question: &str) -> String {
    let pane = named(tmux, name, tmux.window(SILENT));
    tmux.print(&pane, &format!("{question} [y/N] "));
    pane
}

fn sessions(server: &Server) -> Vec<Value> {
    let status: Value = serde_json::from_str(&server.run(&["status", "--json"]).stdout).expect("JSON");
    status["sessions"].as_array().expect("sessions").clone()
}

fn tab_style(tmux: &Tmux, pane: &str) -> String {
    tmux.run(&["show-options", "-wqv", "-t", pane, "window-status-style"])
}

#[test]
fn status_puts_first_who_needs_the_person_and_says_why() {
    let tmux = Tmux::default();
    let build = named(&tmux, "build", tmux.bash());
    tmux.execute(&build, "no-such-program");
    let (claude, server) = (agent(&tmux, "claude", ASKING), outside(&tmux));

    let all = sessions(&server);
    assert_eq!(Vec::from_iter(all.iter().map(|entry| string(entry, "state"))), ["needs_input", "failed", "running"]);
    assert_keys(&all[0], json!({"session_id": claude, "name": "my-claude", "agent": "claude", "position": "main:2.0"}));
    assert_eq!(all[0]["question"]["options"][0], "Yes");

    let table = server.run(&["status"]).stdout;
    let rows = Vec::from_iter(table.lines());
    assert!(rows.len() == 4 && rows[1].starts_with("needs you") && !table.contains('\x1b'), "{table}");
    ["my-claude", &claude, "Do you want to proceed?", "touch x"].iter().for_each(|part| assert_has(rows[1], part));
    assert_has(rows[2], "no-such-program: command not found");
    assert_eq!(server.run(&["status", "--line"]).stdout, "1 needs you · 1 failed · 1 working\n");

    tmux.stop();
    let stopped = server.run(&["status"]);
    assert!(stopped.code == Some(1) && stopped.stdout.is_empty() && stopped.stderr.contains("not running"));
}

#[test]
fn in_a_pane_it_leaves_itself_out_and_is_not_taken_for_what_it_shows() {
    let tmux = Tmux::default();
    agent(&tmux, "claude", ASKING);
    let me = named(&tmux, "corner", tmux.window(&format!("exec {BINARY} --backend tmux watch")));
    eventually("the dialog is previewed", || tmux.screen(&me).contains("1. Yes"));
    assert_lacks(tmux.screen(&me), "corner");
    let listing = outside(&tmux).start().call("list_sessions", json!({"detail": true}));
    let entry = listed(&listing).into_iter().find(|entry| entry["session_id"] == me).unwrap();
    assert_keys(entry, json!({"state": "unknown", "agent": null}));
}

#[test]
fn a_list_of_one_pane_keeps_its_headings() {
    let tmux = Tmux::default();
    tmux.print("%0", "Deploy? [y/N] ");
    let corner = tmux.window(&format!("exec {BINARY} --backend tmux watch"));
    eventually("the question is listed", || tmux.screen(&corner).contains("Deploy?"));
    assert_has(tmux.screen(&corner), "STATE");
    let asking = outside(&tmux).start().call("list_sessions", json!({"state": "needs_input"}));
    assert_eq!(listed(&asking).len(), 1);
}

#[test]
fn a_pane_that_is_out_of_scope_cannot_be_read_through_it() {
    let tmux = Tmux::default();
    let secret = asking(&tmux, "payroll", "Send the salaries?");
    let corner = tmux.window(&format!("exec {BINARY} --backend tmux watch"));
    eventually("the question is listed", || tmux.screen(&corner).contains("salaries"));
    for flags in [&["--hide", &secret][..], &["--hide", "job:vault"], &["--only", "%0", "--only", &corner]] {
        let client = outside(&tmux).args(flags).start();
        assert_has(client.error("get_screen_contents", json!({"session_id": corner})), "not found");
        assert_lacks(client.call("list_sessions", json!({})).to_string(), &format!("\"{corner}\""));
    }
}

#[test]
fn many_panes_scroll_and_filter_at_any_size() {
    let tmux = Tmux::default();
    (1..=60).for_each(|number| _ = tmux.run(&["new-window", "-d", "-n", &format!("job-{number}"), SILENT]));
    asking(
        &tmux,
        "日本語のとても長い名前のタブがここにあります",
        "Overwrite the settings of every project that is in this workspace?",
    );
    let mut viewer = outside(&tmux).view(&["watch"]);
    viewer.await_row(&["↓", "more"]);
    let drawn = viewer.output().len();
    viewer.resize(2, 1);
    eventually("it draws in two cells", || viewer.output().len() > drawn);
    for (columns, rows) in [(200, 50), (20, 5), (60, 20)] {
        viewer.resize(columns, rows);
        viewer.await_row(&["1 needs you"]);
    }
    viewer.until("the question is whole in 60 columns", |screen| screen.contains("\n▌   workspace? [y/N]"));
    viewer.await_row(&["needs you", "日本語", "…", "main:61.0"]);
    viewer.press("G");
    viewer.await_row(&["↑", "more"]);
    viewer.press("/JOB-17 main:17");
    assert_lacks(viewer.await_row(&["╭─ job-17"]), "job-18");
    viewer.press("q");
    viewer.await_row(&["No pane matches"]);
    viewer.press("\x1b");
    viewer.await_row(&["▌", "needs you"]);
    viewer.press("q");
    assert_eq!(viewer.finish(), Some(0));
}

#[test]
fn pane_text_is_drawn_as_text_and_no_color_is_obeyed() {
    let tmux = Tmux::default();
    let directory = tmux.sandbox.directory("a\x1b]2;owned\x07\u{9b}31m\u{202E}z");
    let pane = tmux.run(&["new-window", "-dPF", "#{pane_id}", "-c", &directory, SILENT]);
    tmux.print(&pane, "Run \u{202E}hs.live\u{2066} 🙂\u{FE0F}? [y/N] ");
    let server = outside(&tmux).env("NO_COLOR", "1");
    let viewer = server.view(&["watch"]);
    viewer.await_row(&["│ Run hs.live 🙂? [y/N]"]);
    let mut table = server.view(&["status"]);
    assert_eq!(table.finish(), Some(0));
    for output in [viewer.output(), table.output(), server.run(&["status"]).stdout] {
        assert_has(&output, "2;owned");
        ["\x1b]", "\x07", "\u{9b}", "\u{202E}", "\u{2066}", "38;5;"].iter().for_each(|it| assert_lacks(&output, it));
    }
    let colored = outside(&tmux).view(&["watch"]);
    colored.await_row(&["needs you"]);
    assert_has(colored.output(), "38;5;");
}

#[test]
fn it_outlasts_a_restart_of_tmux() {
    let tmux = Tmux::default();
    asking(&tmux, "before", "Go on?");
    let mut viewer = outside(&tmux).view(&["watch", "--label"]);
    viewer.await_row(&["needs you", "before"]);
    tmux.stop();
    assert_lacks(viewer.await_row(&["not running"]), "before");
    tmux.start();
    let pane = asking(&tmux, "after", "Go on?");
    assert_lacks(viewer.await_row(&["needs you", "after"]), "not running");
    eventually("the new tab is coloured", || tab_style(&tmux, &pane).contains("bg="));
    viewer.press("q");
    assert_eq!((viewer.finish(), tab_style(&tmux, &pane)), (Some(0), String::new()));
}

#[test]
fn every_way_out_restores_the_terminal_and_only_the_colours_that_it_set() {
    let tmux = Tmux::default();
    let panes = ["persons", "agents", "hidden"].map(|name| asking(&tmux, name, "Go on?"));
    let [persons, agents, hidden] = &panes;
    tmux.split(persons, SILENT);
    tmux.run(&["set-option", "-w", "-t", persons, "window-status-style", "fg=magenta"]);
    let client = outside(&tmux).start();
    client.call("set_status", json!({"session_id": agents, "state": "waiting", "text": "Review me"}));
    let options = || panes.each_ref().map(|pane| ["-w", "-p"].map(|scope| tmux.run(&["show", scope, "-t", pane])));
    let before = options();
    for (signal, status) in [(None, 0), (Some(Signal::INT), 130), (Some(Signal::TERM), 143), (Some(Signal::HUP), 129)] {
        let mut viewer = outside(&tmux).view(&["watch", "--label"]);
        eventually("the tabs are blue", || panes.iter().all(|pane| tab_style(&tmux, pane).contains("bg=#3b82f7")));
        tmux.run(&["set-option", "-p", "-t", hidden, "@mcp_hidden", "1"]);
        signal.map_or_else(|| viewer.press("q"), |signal| viewer.signal(signal));
        assert_eq!(viewer.finish(), Some(status));
        tmux.run(&["set-option", "-pu", "-t", hidden, "@mcp_hidden"]);
        assert_eq!(options(), before);
    }
}

#[test]
fn closing_its_own_pane_restores_the_colours() {
    let tmux = Tmux::default();
    let pane = asking(&tmux, "deploy", "Go on?");
    let me = tmux.window(&format!("exec {BINARY} --backend tmux watch --label"));
    eventually("the tab is coloured", || tab_style(&tmux, &pane).contains("bg="));
    tmux.run(&["kill-pane", "-t", &me]);
    eventually("the colours are gone", || [&pane, "%0"].iter().all(|pane| tab_style(&tmux, pane).is_empty()));
}
