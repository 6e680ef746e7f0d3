//! The parts that many requests share.

use regex::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::{Error, Result};

pub const DEFAULT_MAX_BYTES: usize = 32_000;
pub const MOST_BYTES: usize = 1_000_000;
pub const PATTERN_CHARACTERS: usize = 1024;

/// Id or selector; default me
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct SessionId(pub Option<String>);

/// Default 32000, at most 1000000
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
pub struct MaxBytes(usize);

impl MaxBytes {
    pub fn get(self) -> usize {
        if self.0 == 0 { DEFAULT_MAX_BYTES } else { self.0.min(MOST_BYTES) }
    }
}

/// The request of an operation that needs none.
#[derive(Deserialize, JsonSchema)]
pub struct NoArguments {}

/// The request of an operation that needs only a pane.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PaneRequest {
    pub session_id: SessionId,
}

/// A count that is brought into `0..=most` rather than refused.
pub fn clamped(count: Option<i64>, default: usize, most: usize) -> usize {
    count.map_or(default, |count| count.max(0) as usize).min(most)
}

#[derive(Clone, Copy, Default)]
pub struct Syntax {
    pub literal: bool,
    pub ignore_case: bool,
}

/// The argument `name` as a regular expression, unless it is empty. Matching is linear in the text.
pub fn pattern(name: &str, text: Option<&str>, syntax: Syntax) -> Result<Option<Regex>> {
    let Some(text) = text.filter(|text| !text.is_empty()) else { return Ok(None) };
    let source = if syntax.literal { regex::escape(text) } else { text.into() };
    RegexBuilder::new(&source).case_insensitive(syntax.ignore_case).build().map(Some).map_err(|error| match error {
        regex::Error::CompiledTooBig(_) => {
            Error::argument(name, "exceeds limit on size once compiled. Use smaller repeats.")
        }
        other => {
            let cause = other.to_string().rsplit("error: ").next().unwrap_or_default().to_owned();
            Error::argument(name, format!("is an invalid regular expression: {cause}."))
        }
    })
}
