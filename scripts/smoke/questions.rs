//! The README's questions, each answered by one call, in shells that have no hook and no integration.

use std::collections::HashMap;
use std::process::ExitCode;

use serde_json::json;

use crate::report::Report;
use crate::support::iterm2::{Pane, Shell};
use crate::support::{Client, Iterm2, Sandbox, Tmux, assert_has, assert_keys, eventually, listed_ids, string};

/// A terminal in which the person opens plain shells and types.
trait Desk {
    /// Opens a shell beside the agent's pane, or else in a tab of its own, and gives its id.
    fn open(&mut self, is_sibling: bool) -> String;
    /// Types a command, and waits for the next prompt.
    fn execute(&self, pane: &str, command: &str);
    /// Types a command that keeps running.
    fn enter(&self, pane: &str, command: &str);
    fn press_enter(&self, pane: &str);
    fn text(&self, pane: &str) -> String;

    fn await_ending(&self, pane: &str, ending: &str) {
        eventually(&format!("{pane} ends in {ending}"), || self.text(pane).ends_with(ending));
    }
}

impl Desk for Tmux {
    fn open(&mut self, is_sibling: bool) -> String {
        let pane = self.bash();
        if is_sibling {
            self.run(&["join-pane", "-d", "-s", &pane, "-t", "%0"]);
        }
        pane
    }

    fn execute(&self, pane: &str, command: &str) {
        Tmux::execute(self, pane, command);
    }

    fn enter(&self, pane: &str, command: &str) {
        Tmux::enter(self, pane, command);
    }

    fn press_enter(&self, pane: &str) {
        self.run(&["send-keys", "-t", pane, "Enter"]);
    }

    fn text(&self, pane: &str) -> String {
        self.screen(pane)
    }
}

struct Double {
    me: Pane,
    shells: HashMap<String, (Pane, Shell)>,
}

impl Desk for Double {
    fn open(&mut self, is_sibling: bool) -> String {
        let pane = if is_sibling { self.me.split() } else { self.me.new_tab() };
        let (id, shell) = (pane.id.clone(), pane.plain_bash("$ "));
        self.shells.insert(id.clone(), (pane, shell));
        id
    }

    fn execute(&self, pane: &str, command: &str) {
        self.shells[pane].1.execute(command);
    }

    fn enter(&self, pane: &str, command: &str) {
        self.shells[pane].1.enter(command);
    }

    fn press_enter(&self, pane: &str) {
        self.shells[pane].1.press("\n");
    }

    fn text(&self, pane: &str) -> String {
        self.shells[pane].0.text()
    }
}

pub fn on_tmux(binary: &str) -> ExitCode {
    let mut tmux = Tmux::default();
    ask(&tmux.server(binary).start(), &mut tmux)
}

pub fn on_the_double(binary: &str) -> ExitCode {
    let iterm2 = Iterm2::default();
    let me = iterm2.window();
    ask(&iterm2.server(binary, &me).start(), &mut Double { me, shells: HashMap::new() })
}

fn ask(client: &Client, desk: &mut impl Desk) -> ExitCode {
    let (mut report, files) = (Report::default(), Sandbox::default());
    let [building, serving, asking] = [true, false, false].map(|is_sibling| desk.open(is_sibling));
    let before = client.call("get_activity", json!({}));
    let source = files.write("main.c", "int main(void) { return port; }\n");

    report.check("get_command_output", || {
        desk.execute(&building, &format!("cc -fsyntax-only {source}"));
        desk.execute(&building, "echo later");
        let build = client.call("get_command_output", json!({"session_id": "sibling", "failed": true}));
        assert_keys(&build, json!({"boundaries": "inferred", "exit_status": null}));
        assert_keys(&build["problems"][0], json!({"file": source, "line": 1}));
        "why the build failed: the compiler's error, with its file and line"
    });
    report.check("wait_for", || {
        let server = files.write("serve", "echo starting; read go; echo \"$1\"");
        for (last_words, outcome) in [("listening", "matched"), ("crashed", "command_end")] {
            desk.enter(&serving, &format!("sh {server} {last_words}"));
            desk.await_ending(&serving, "starting");
            let arguments = json!({"session_id": "cmd:serve", "pattern": "listening", "until": ["command_end"]});
            let waiting = client.begin_wait(arguments);
            desk.press_enter(&serving);
            assert_keys(&client.finish(waiting).unwrap(), json!({"outcome": outcome}));
            desk.await_ending(&serving, "\n$");
        }
        "whether the server is up: it listens, and after a restart it has crashed"
    });
    report.check("search_sessions", || {
        let found = client.call("search_sessions", json!({"pattern": "undeclared"}));
        assert_eq!(found["matches"][0]["session_id"], building);
        "where that error was"
    });
    report.check("wait_for", || {
        let waiting = client.begin_wait(json!({"session_ids": ["others"], "until": ["needs_input"]}));
        desk.enter(&asking, &format!("rm -i {source}"));
        let asked = client.finish(waiting).unwrap();
        assert_keys(&asked, json!({"session_id": asking, "outcome": "needs_input"}));
        assert_has(string(&asked["question"], "text"), "main.c");
        "the next pane to ask, with its question"
    });
    report.check("list_sessions", || {
        assert_eq!(listed_ids(&client.call("list_sessions", json!({"state": "needs_input"}))), [&asking]);
        "which pane needs the person"
    });
    report.check("get_activity", || {
        let activity = client.call("get_activity", json!({"cursor": before["cursor"]}));
        let panes = activity["sessions"].as_array().unwrap();
        let ended = Vec::from_iter(panes.iter().map(|pane| pane["commands"].as_array().unwrap().len()));
        assert_eq!(ended, [2, 2, 0], "the commands that ended in each pane");
        "what has happened in all three panes"
    });
    report.check("set_status", || {
        let badge = || client.call("get_session_info", json!({}))["badge"].take();
        let own = badge();
        client.call("set_status", json!({"state": "working", "text": "Fixing the build"}));
        assert_eq!(badge(), "Fixing the build");
        client.call("clear_annotations", json!({}));
        assert_eq!(badge(), own);
        "marks the agent's tab, and puts it back"
    });
    report.finish()
}
