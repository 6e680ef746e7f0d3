//! `status` and `watch` on the double.

use serde_json::{Value, json};

use crate::BINARY;
use crate::support::iterm2::Pane;
use crate::support::screens::{SIZE, drawing};
use crate::support::{Iterm2, Server, Tmux, assert_has, assert_keys, assert_lacks, eventually};

/// A command that is run in no pane.
fn outside(iterm2: &Iterm2, pane: &Pane) -> Server {
    iterm2.server(BINARY, pane).without("ITERM_SESSION_ID")
}

/// A named tab in which a marked command has started.
fn running(beside: &Pane, name: &str, command: &str) -> Pane {
    let pane = beside.new_tab();
    pane.name_tab(name);
    pane.resize(SIZE.0, SIZE.1);
    pane.prompt();
    pane.start_command(command);
    pane
}

#[test]
fn status_says_in_which_tab_each_pane_is_and_counts_a_tmux_pane_once() {
    let (iterm2, tmux) = (Iterm2::default(), Tmux::default());
    let (first, client) = (iterm2.window(), tmux.attach(&[]));
    first.set_variable("tty", client.tty.as_str());
    running(&first, "parser", "claude").feed(drawing("claude", "asking to run a command").as_bytes());
    let status = outside(&iterm2, &first).run(&["--tmux-socket", &tmux.socket, "status", "--json"]).stdout;
    let sessions = serde_json::from_str::<Value>(&status).unwrap()["sessions"].take();
    assert_keys(
        &sessions[0],
        json!({"name": "parser", "state": "needs_input", "agent": "claude", "position": "tab 2"}),
    );
    assert_keys(&sessions[1], json!({"session_id": "%0", "position": "main:0.0"}));
    assert_eq!(sessions[2], Value::Null);
}

#[test]
fn commands_that_end_are_announced_and_stay_until_their_pane_is_visited() {
    let iterm2 = Iterm2::default();
    let first = iterm2.window();
    let [tests, build] = [("tests", "cargo test"), ("build", "make")].map(|(name, job)| running(&first, name, job));
    let viewer = outside(&iterm2, &first).view(&["watch", "--notify"]);
    viewer.await_row(&["2 working"]);
    tests.end_command(0);
    build.print("main.c:1:25: error: 'port' undeclared\nmake: *** [all] Error 1\n");
    build.end_command(2);
    viewer.await_row(&["finished", "tests", "cargo test", "tab 2"]);
    viewer.await_row(&["exit 2: main.c:1:25: error: 'port' undeclared"]);
    let posted = |title: &str| iterm2.osascript().calls().iter().flatten().filter(|word| *word == title).count();
    eventually("both are announced", || posted("tests finished") == 1 && posted("build failed") == 1);
    tests.focus();
    viewer.await_row(&["idle", "tests"]);
}

#[test]
fn colours_follow_the_state_through_a_restart_and_go_back_without_touching_other_labels() {
    let iterm2 = Iterm2::default();
    let first = iterm2.window();
    let pane = running(&first, "parser", "codex");
    pane.feed(drawing("codex", "working").as_bytes());
    for variant in ["", " (Light)", " (Dark)"] {
        let purple = json!({"Red Component": 0.5, "Green Component": 0.0, "Blue Component": 0.5});
        pane.set_profile(&format!("Tab Color{variant}"), purple);
        pane.set_profile(&format!("Use Tab Color{variant}"), true);
    }
    let (server, persons) = (outside(&iterm2, &first), pane.tab_color());
    server.start().call("set_badge", json!({"session_id": pane.id, "text": "mine"}));
    let mut viewer = server.view(&["watch", "--label"]);
    eventually("the tab is coloured", || pane.tab_color() != persons);
    let working = pane.tab_color();

    iterm2.stop();
    assert_lacks(viewer.await_row(&["not running"]), "parser");
    pane.feed(drawing("codex", "finished").as_bytes());
    iterm2.start();
    viewer.await_row(&["finished", "parser"]);
    eventually("the colour changes", || ![&persons, &working].contains(&&pane.tab_color()));
    viewer.press("q");
    assert_eq!((viewer.finish(), pane.tab_color(), pane.variable("badge")), (Some(0), persons, json!("mine")));
}

#[test]
fn keys_work_while_iterm2_does_not_answer() {
    let iterm2 = Iterm2::default();
    let first = iterm2.window();
    iterm2.stall();
    let mut viewer = outside(&iterm2, &first).view(&["watch"]);
    viewer.await_row(&["Looking"]);
    viewer.press("/typed");
    assert_has(viewer.await_row(&["/typed"]), "Looking");
    viewer.press("\rq");
    assert_eq!(viewer.finish(), Some(0));
}

#[test]
fn a_frame_is_never_erased_whole_since_iterm2_would_keep_it_in_the_history() {
    let iterm2 = Iterm2::default();
    let (secret, board) = (iterm2.window(), iterm2.window());
    secret.print("CANARY\nContinue? [y/N] ");
    let shell = board.plain_bash("$ ");
    let environment = iterm2.environment(&board).map(|(name, value)| format!("{name}='{value}'")).join(" ");
    shell.enter(&format!("{environment} '{BINARY}' --backend iterm2 watch"));
    eventually("the question shows", || board.text().contains("Continue?"));
    shell.resize(120, 24);
    eventually("the frame is drawn again", || board.text().lines().any(|line| line.chars().count() > 80));
    shell.press("q");
    eventually("watch ends", || board.variable("showingAlternateScreen") == false);
    assert_lacks(board.text(), "Continue?");
}
