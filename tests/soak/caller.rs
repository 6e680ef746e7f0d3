//! Making calls, and accepting an error only if a fault accounts for it.

use std::time::{Duration, Instant};

use serde_json::Value;

use crate::run::Run;
use crate::stream::{Mark, Stream};
use crate::support::{PATIENCE, assert_lacks};

/// The errors that an outage excuses.
const OUTAGE_PHRASES: [&str; 4] = ["not running", "not enabled", "unavailable", "timed out"];

pub struct Caller<'a, 't> {
    pub run: &'a Run<'t>,
    /// From before the last call that succeeded, since a broken connection may be noticed only by the next one.
    outages: Mark,
    failing_since: Option<Instant>,
}

impl<'a, 't> Caller<'a, 't> {
    pub fn new(run: &'a Run<'t>) -> Self {
        Self { run, outages: run.outages.mark(), failing_since: None }
    }

    /// `replacements` is the stream's mark from before its pane's id was read.
    pub fn call(&mut self, tool: &str, arguments: &Value, stream: &Stream, replacements: Mark) -> Option<Value> {
        let (run, outages) = (self.run, self.run.outages.mark());
        let outcome = run.client.try_call(tool, arguments.clone());
        let (had_outage, replaced) = (run.outages.since(self.outages), stream.replacements.since(replacements));
        let error = match outcome {
            Ok(result) if result["outcome"] == "closed" => {
                assert!(had_outage || replaced, "{tool}({arguments}) says that an open pane closed: {result}");
                run.findings.add("waits that saw a pane close", 1);
                return None;
            }
            Ok(result) => {
                assert_lacks(result["skipped"].to_string() + &result["warnings"].to_string(), "Internal error");
                run.calls.add(tool, 1);
                (self.outages, self.failing_since) = (outages, None);
                // A new tmux hands out the old ids again, so this may be another stream's pane.
                return Some(result).filter(|result| !replaced || continues_a_cursor(arguments, result));
            }
            Err(error) => error,
        };
        assert_lacks(&error, "Internal error");
        let excused = (had_outage && OUTAGE_PHRASES.iter().any(|phrase| error.contains(phrase)))
            || (replaced && error.contains("not found"));
        assert!(excused, "{tool}({arguments}) failed for no reason: {error}");
        let failing_for = self.failing_since.get_or_insert_with(Instant::now).elapsed();
        assert!(failing_for < PATIENCE, "the server does not recover: {error}");
        run.findings
            .add(if error.contains("timed out") { "calls that timed out" } else { "calls that a fault failed" }, 1);
        std::thread::sleep(Duration::from_millis(20));
        None
    }
}

fn continues_a_cursor(arguments: &Value, result: &Value) -> bool {
    arguments["cursor"].is_string() && result["cursor_expired"] == false
}
