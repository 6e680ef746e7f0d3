//! One line for each tool.

use std::panic::{AssertUnwindSafe, catch_unwind, set_hook, take_hook};
use std::process::ExitCode;
use std::sync::mpsc;

use crate::reason;
use crate::support::{Client, string};

#[derive(Default)]
pub struct Report {
    untried: Vec<String>,
    /// The panes are the person's own, so no result may be quoted: the report is meant to be shared.
    is_private: bool,
    passed: usize,
    failed: usize,
    skipped: usize,
}

impl Report {
    /// A report that fails unless every tool of the server has been checked.
    pub fn on_every_tool(client: &Client, is_private: bool) -> Self {
        let untried = client.tools().iter().map(|tool| string(tool, "name").to_owned()).collect();
        Self { untried, is_private, ..Self::default() }
    }

    /// `check` says what it saw, or panics. The run goes on either way, so that the pane is always put back.
    pub fn check<Seen: AsRef<str>>(&mut self, tool: &str, check: impl FnOnce() -> Seen) {
        let (hook, (sender, places)) = (take_hook(), mpsc::channel());
        set_hook(Box::new(move |panic| drop(sender.send(panic.location().map(ToString::to_string)))));
        let outcome = catch_unwind(AssertUnwindSafe(check));
        set_hook(hook);
        match outcome {
            Ok(seen) => {
                self.passed += 1;
                self.print("pass", tool, seen.as_ref());
            }
            Err(panic) => {
                let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
                let place = places.try_iter().flatten().last().unwrap_or_default();
                let reason = match message {
                    Some(message) if !self.is_private => message,
                    _ => &reason::without_pane_text(&place, message.unwrap_or_default()),
                };
                self.fail(tool, reason);
            }
        }
    }

    pub fn skip(&mut self, tool: &str, reason: &str) {
        self.skipped += 1;
        self.print("SKIP", tool, reason);
    }

    pub fn finish(mut self) -> ExitCode {
        for tool in self.untried.clone() {
            self.fail(&tool, "the smoke test has no check for it");
        }
        println!("smoke: {} passed, {} failed, {} skipped", self.passed, self.failed, self.skipped);
        if self.failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }

    fn fail(&mut self, tool: &str, reason: &str) {
        self.failed += 1;
        self.print("FAIL", tool, reason);
    }

    fn print(&mut self, verdict: &str, tool: &str, detail: &str) {
        self.untried.retain(|name| name != tool);
        println!("{verdict} {tool:<20}{detail}");
    }
}
