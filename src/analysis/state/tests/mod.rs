//! Checks the rules against their own examples, labelled screens, and a person's changes to them.

mod corpus;
mod own_rules;
mod rules;
mod scores;
mod weighing;

use std::sync::LazyLock;

use super::StateRules;
use super::{Observation, Verdict, classify};

/// Shared, so that each pattern is compiled once.
static BUILT_IN: LazyLock<StateRules> = LazyLock::new(StateRules::default);

fn verdict(seen: Observation) -> Verdict {
    classify(&BUILT_IN, &seen)
}

/// A screen with the cursor on its last line.
fn screen<'a>(lines: &'a [&'a str], job: &'a str) -> Observation<'a> {
    Observation { lines, cursor_line: lines.len() - 1, job: Some(job), ..Observation::default() }
}
