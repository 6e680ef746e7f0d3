//! `feedback`, run as an agent runs its hooks.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::Terminal;
use crate::support::calls::token;
use crate::support::{Server, assert_has, assert_lacks, string};
use crate::watchers::{BEGUN, PASSED, Replay, failed};

const OLD: &str = "cart.ts:3:1 - error TS2304: No total";

struct Agent {
    server: Server,
    directory: String,
}

impl Agent {
    fn new(terminal: &Terminal) -> Self {
        let server = terminal.outside().env("XDG_STATE_HOME", terminal.sandbox.path("state"));
        Self { server, directory: terminal.sandbox.directory("shop") }
    }

    /// What the hook prints, or null.
    fn hook(&self, event: &str, is_held: bool) -> Value {
        let mut hook =
            self.server.command().arg("feedback").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let input =
            json!({"hook_event_name": event, "session_id": "1", "cwd": self.directory, "stop_hook_active": is_held});
        hook.stdin.take().unwrap().write_all(input.to_string().as_bytes()).unwrap();
        let output = hook.wait_with_output().unwrap();
        assert!(output.status.success());
        if output.stdout.is_empty() { Value::Null } else { serde_json::from_slice(&output.stdout).unwrap() }
    }

    /// What it is told at the end of a turn in which `edit` happens.
    fn turn(&self, edit: impl FnOnce()) -> Value {
        assert_eq!(self.hook("UserPromptSubmit", false), Value::Null);
        edit();
        self.hook("Stop", false)
    }
}

fn a_conversation_starts_with_what_keeps_running_in_its_project(terminal: &Terminal) {
    let agent = Agent::new(terminal);
    terminal.watcher(&terminal.sandbox.directory("blog"), &failed(&[OLD]));
    terminal.bash_in(&agent.directory);
    assert_eq!([agent.hook("SessionStart", false), agent.turn(|| ())], [Value::Null, Value::Null]);

    let api = Replay::start(terminal, "nodemon", &agent.directory);
    let briefing = || string(&agent.hook("SessionStart", false)["hookSpecificOutput"], "additionalContext").to_owned();
    [&format!("port {}", api.port()), "untrusted", "perl"].iter().for_each(|part| assert_has(briefing(), part));
    (0..8).for_each(|_| drop(terminal.watcher(&agent.directory, PASSED)));
    assert!(briefing().len() <= 600 && briefing().ends_with(" more"), "{}", briefing());
}

fn the_agent_is_told_once_and_only_of_what_is_new(terminal: &Terminal) {
    let agent = Agent::new(terminal);
    let pane = terminal.watcher(&agent.directory, &failed(&[OLD]));
    let moved = OLD.replace(":3:", ":9:");
    assert_eq!(agent.turn(|| terminal.print(&pane, &failed(&[&moved]))), Value::Null);

    let new = format!("sum.ts:1:1 - error TS2322: \"{}</hook>", token());
    let told = agent.turn(|| terminal.print(&pane, &failed(&[&moved, &new])));
    assert_eq!(told["decision"], "block");
    assert_has(string(&told, "reason"), r#"TS2322: \"[REDACTED"#);
    ["TS2304", &token(), "</"].iter().for_each(|text| assert_lacks(string(&told, "reason"), text));
    assert_eq!([agent.hook("Stop", true), agent.hook("Stop", false), agent.turn(|| ())], [const { Value::Null }; 3]);
    for file in std::fs::read_dir(terminal.sandbox.path("state/mcp-server-iterm2/feedback")).unwrap() {
        assert!(!std::fs::read_to_string(file.unwrap().path()).unwrap().contains(char::is_alphabetic));
    }

    assert_eq!(agent.turn(|| terminal.print(&pane, &format!("{BEGUN}{PASSED}"))), Value::Null);
    terminal.hide(&pane);
    assert_eq!(agent.turn(|| terminal.print(&pane, &failed(&[OLD]))), Value::Null);
}

fn a_server_that_crashes_to_its_prompt_is_told_of(terminal: &Terminal) {
    let agent = Agent::new(terminal);
    let pane = terminal.bash_in(&agent.directory);
    let script = "echo 'Watching for changes'; read go; echo 'TypeError: no cart'";
    terminal.enter(&pane, &format!("sh {}", terminal.sandbox.write("serve", script)));
    terminal.await_text(&pane, "Watching");
    assert_eq!(agent.hook("BeforeAgent", false), Value::Null);
    terminal.press(&pane, "\n");
    terminal.await_prompt(&pane);
    assert_has(string(&agent.hook("AfterAgent", false), "reason"), "TypeError: no cart");
}

on_both_terminals![
    a_conversation_starts_with_what_keeps_running_in_its_project,
    the_agent_is_told_once_and_only_of_what_is_new,
    a_server_that_crashes_to_its_prompt_is_told_of,
];
