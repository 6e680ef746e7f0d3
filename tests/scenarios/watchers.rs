//! Watchers and servers, replayed from recordings of real ones, and `check_project`.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::support::Terminal;
use crate::support::calls::token;
use crate::support::{Client, assert_has, assert_keys, assert_lacks, eventually, numbered, string};

const RECORDINGS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/corpus/watchers");
pub const BEGUN: &str = "[10:00:00] File change detected. Starting incremental compilation...\n";
pub const PASSED: &str = "[10:00:01] Found 0 errors. Watching for file changes.\n";

/// A pane that plays a recording: a good round, a broken one, and a good one.
pub struct Replay<'a> {
    terminal: &'a Terminal,
    pub pane: String,
    recording: Value,
    /// In the sandbox.
    folder: String,
    round: usize,
}

impl<'a> Replay<'a> {
    pub fn start(terminal: &'a Terminal, name: &str, directory: &str) -> Self {
        static STARTED: AtomicUsize = AtomicUsize::new(0);
        let recording = std::fs::read_to_string(format!("{RECORDINGS}/{name}.json")).unwrap();
        let recording: Value = serde_json::from_str(&recording).unwrap();
        let folder = format!("r{}", STARTED.fetch_add(1, Ordering::Relaxed));
        for (index, round) in recording["rounds"].as_array().unwrap().iter().enumerate() {
            terminal.sandbox.write(&format!("{folder}/{index}"), string(round, "printed"));
            if round["listens"] == true {
                terminal.sandbox.write(&format!("{folder}/{index}.listens"), "");
            }
        }
        let (script, pane) = (
            terminal.sandbox.write(&format!("{folder}/replay"), include_str!("replay.pl")),
            terminal.bash_in(directory),
        );
        let words = string(&recording, "command").replace(" |", "").replace('\'', "");
        terminal.enter(&pane, &format!("perl {script} {} {words}", terminal.sandbox.path(&folder)));
        let replay = Self { terminal, pane, recording, folder, round: 0 };
        replay.port();
        replay
    }

    pub fn next_round(&mut self) {
        self.terminal.press(&self.pane, "\n");
        self.round += 1;
        self.port();
    }

    /// The port on which it listens, or 0, once its round has been printed.
    pub fn port(&self) -> u16 {
        let receipt = || self.terminal.sandbox.read(&format!("{}/{}.done", self.folder, self.round));
        eventually("the round is printed", || !receipt().is_empty());
        receipt().parse().unwrap()
    }
}

pub fn failed(errors: &[&str]) -> String {
    format!("{BEGUN}{}\n[10:00:01] Found {} errors. Watching for file changes.\n", errors.join("\n"), errors.len())
}

fn check(client: &Client, directory: &str) -> Value {
    client.call("check_project", json!({"directory": directory, "max_bytes": 100_000}))
}

fn of<'a>(project: &'a Value, pane: &str) -> &'a Value {
    let sessions = project["sessions"].as_array().unwrap();
    sessions.iter().find(|entry| entry["session_id"] == pane).unwrap_or_else(|| panic!("no {pane} in {project}"))
}

fn every_recorded_watcher_passes_breaks_and_is_mended(terminal: &Terminal) {
    let (client, shop) = (terminal.server().start(), terminal.sandbox.directory("shop"));
    let files = std::fs::read_dir(RECORDINGS).unwrap().map(|file| file.unwrap().path());
    let names = Vec::from_iter(files.map(|file| file.file_stem().unwrap().to_string_lossy().into_owned()));
    let mut replays = Vec::from_iter(names.iter().map(|name| Replay::start(terminal, name, &shop)));
    let mut misses = Vec::new();
    for health in ["ok", "failing", "ok"] {
        let (project, listing) = (check(&client, &shop), client.call("list_sessions", json!({"detail": true})));
        for (name, replay) in names.iter().zip(&replays) {
            let pane = of(&project, &replay.pane);
            let listed =
                crate::support::listed(&listing).into_iter().find(|it| it["session_id"] == replay.pane).unwrap();
            let output = client
                .try_call("get_command_output", json!({"session_id": replay.pane, "failed": health != "ok"}))
                .unwrap_or_default();
            let names_the_source = |problems: &Value| match problems.as_array() {
                Some(all) => {
                    all.iter().take(3).any(|it| it["file"].to_string().contains(string(&replay.recording, "source")))
                }
                None => false,
            };
            let is_right = |it: &Value| {
                it["health"] == health
                    && if health == "ok" { it.get("problems").is_none() } else { names_the_source(&it["problems"]) }
            };
            let ports = Some(json!([replay.port()])).filter(|_| replay.port() > 0);
            let state = if health == "ok" { "running" } else { "failed" };
            if !is_right(pane) || pane.get("ports") != ports.as_ref() || listed["state"] != state {
                misses.push(format!("{name} is {health}: {pane}\n{}", listed["evidence"]));
            } else if !is_right(&output) || output["truncated"] == true {
                misses.push(format!("{name}'s output is {health}: {output}"));
            }
        }
        replays.iter_mut().filter(|replay| replay.round < 2).for_each(Replay::next_round);
    }
    assert!(names.len() > 20 && misses.is_empty(), "{}", misses.join("\n\n"));
}

fn a_check_is_about_the_edit_that_came_just_before_it(terminal: &Terminal) {
    let (client, shop) = (terminal.server().start(), terminal.sandbox.directory("shop"));
    let pane = terminal.watcher(&shop, &format!("{BEGUN}{PASSED}"));
    let checking = client.begin_with_progress("check_project", json!({"directory": shop}));
    terminal.print(&pane, BEGUN);
    let busy = client.call("check_project", json!({"directory": shop, "timeout_s": 2.5}));
    assert_eq!(busy["health"], "busy");
    terminal.print(&pane, &failed(&["sum.ts:3:1 - error TS2304: No total"]));
    let project = client.finish(checking).unwrap();
    assert_keys(&project, json!({"directory": shop, "health": "failing"}));
    assert_keys(&of(&project, &pane)["problems"][0], json!({"file": "sum.ts", "line": 3}));
}

fn a_wait_after_an_edit_does_not_take_the_last_rounds_line(terminal: &Terminal) {
    let (client, shop) = (terminal.server().start(), terminal.sandbox.directory("shop"));
    let pane = terminal.watcher(&shop, &format!("{BEGUN}{PASSED}{BEGUN}"));
    let request = json!({"session_id": pane, "pattern": "Found 0 errors"});
    let waiting = client.begin_wait(request.clone());
    terminal.print(&pane, &failed(&["sum.ts:3:1 - error TS2304: No total"]));
    assert_keys(&client.finish(waiting).unwrap(), json!({"outcome": "failed", "state": "failed"}));
    terminal.print(&pane, &format!("{BEGUN}{PASSED}"));
    assert_keys(&client.call("wait_for", request), json!({"outcome": "matched", "already_present": true}));
}

fn a_project_is_one_checkout_without_the_caller_and_the_hidden(terminal: &Terminal) {
    let [_, source, worktree, other] =
        ["shop/.git", "shop/src", "shop/trees/fix", "shop2"].map(|name| terminal.sandbox.directory(name));
    terminal.sandbox.write("shop/trees/fix/.git", "gitdir: ../../.git/worktrees/fix");
    let (broken, shop) = (failed(&[&format!("a.ts:1:1 - error TS1: {}", token())]), terminal.sandbox.path("shop"));
    let [inside, hidden, ..] = [&source, &source, &worktree, &other].map(|it| terminal.watcher(it, &broken));
    terminal.hide(&hidden);
    let (idle, moved) = (terminal.bash_in(&shop), terminal.bash_in(&other));
    terminal.enter(&moved, "cd ../shop && sleep 600");
    let client = terminal.server().start();
    client.once(&moved, "running");

    let project = check(&client, &source);
    let ids = Vec::from_iter(project["sessions"].as_array().unwrap().iter().map(|pane| string(pane, "session_id")));
    assert_eq!((ids, string(&project, "directory")), (vec![&*inside, &idle, &moved], &*shop));
    assert_lacks(project.to_string(), &token());
    assert_has(client.error("check_project", json!({"directory": "/no/such"})), "does not exist");

    // An editor's agent has no pane, and is started in its project.
    let editors = terminal.outside().through(&["sh", "-c", &format!("cd {source} && exec \"$@\""), "-"]).start();
    assert_eq!(editors.call("check_project", json!({}))["sessions"][0]["session_id"], inside);
    let refusal = editors.error("get_session_info", json!({"session_id": "project"}));
    assert!([&inside, &idle, &moved].iter().all(|id| refusal.contains(*id)) && !refusal.contains(&hidden), "{refusal}");
}

fn a_failed_request_leaves_a_server_ok_and_its_newest_come_first(terminal: &Terminal) {
    let (client, shop) = (terminal.server().start(), terminal.sandbox.directory("shop"));
    let api = Replay::start(terminal, "nodemon", &shop);
    let error =
        |number| format!("TypeError: no cart {number}\r\n    at get (/src/shop/shop.js:7:3)\r\nGET /cart 500\r\n");
    terminal.print(&api.pane, &(String::from_iter((1..=30).map(error)) + &numbered(0..300).replace('\n', "\r\n")));
    let project = client.call("check_project", json!({"directory": shop}));
    assert_keys(of(&project, &api.pane), json!({"health": "ok", "problem_count": 30}));
    assert_keys(&of(&project, &api.pane)["problems"][0], json!({"message": "TypeError: no cart 30", "line": 7}));
    assert!(project.to_string().len() <= 3000 && client.entry(&api.pane)["state"] == "running", "{project}");
}

fn a_shell_has_the_health_of_its_last_command_and_a_taken_port_names_its_holder(terminal: &Terminal) {
    let (client, shop) = (terminal.server().start(), terminal.sandbox.directory("shop"));
    let (api, pane) = (Replay::start(terminal, "node", &shop), terminal.bash_in(&shop));
    assert_eq!(check(&client, &shop)["health"], "ok");
    let error = format!("echo 'Error: listen EADDRINUSE: address already in use :::{}'", api.port());
    terminal.execute(&pane, &format!("sh {}", terminal.sandbox.write("serve", &error)));
    client.once(&pane, "failed");
    let project = check(&client, &shop);
    assert_keys(&project["sessions"][0], json!({"session_id": pane, "health": "failing"}));
    assert_eq!(project["sessions"][0]["problems"][0]["held_by"], api.pane);
    assert_eq!(client.call("get_command_output", json!({"session_id": pane}))["problems"][0]["held_by"], api.pane);
}

fn activity_gives_only_the_newest_round_and_no_flag_for_a_cleared_screen(terminal: &Terminal) {
    let (client, shop) = (terminal.server().start(), terminal.sandbox.directory("shop"));
    let mut types = Replay::start(terminal, "tsc", &shop);
    client.once(&types.pane, "running");
    let first = client.call("get_activity", json!({}));
    for (state, problems) in [("failed", 1), ("running", 0)] {
        types.next_round();
        client.once(&types.pane, state);
        let activity = client.call("get_activity", json!({"cursor": first["cursor"]}));
        let pane = of(&activity, &types.pane);
        assert!(
            pane["state"] == state
                && pane["problems"].as_array().unwrap().len() == problems
                && pane.get("note").is_none(),
            "{pane}"
        );
    }
}

fn the_manuals_rules_give_an_unknown_watcher_its_rounds(terminal: &Terminal) {
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/rules.md")).unwrap();
    let rules = manual.split("```toml\n").find(|block| block.starts_with("[[round]]")).unwrap();
    terminal.sandbox.write("config/mcp-server-iterm2/rules.toml", rules.split_once("```").unwrap().0);
    let server = terminal.server().env("XDG_CONFIG_HOME", terminal.sandbox.path("config"));
    let pane = terminal.watcher(&terminal.sandbox.directory("shop"), "== baking ==\n== burnt ==\n");
    assert_has(server.run(&["explain", &pane]).stdout, "health    failing, by oven.failed: == burnt ==");
    assert_eq!(terminal.server().start().entry(&pane)["health"], "unknown");
}

on_both_terminals![
    every_recorded_watcher_passes_breaks_and_is_mended,
    a_check_is_about_the_edit_that_came_just_before_it,
    a_wait_after_an_edit_does_not_take_the_last_rounds_line,
    a_project_is_one_checkout_without_the_caller_and_the_hidden,
    a_failed_request_leaves_a_server_ok_and_its_newest_come_first,
    a_shell_has_the_health_of_its_last_command_and_a_taken_port_names_its_holder,
    activity_gives_only_the_newest_round_and_no_flag_for_a_cleared_screen,
    the_manuals_rules_give_an_unknown_watcher_its_rounds,
];
