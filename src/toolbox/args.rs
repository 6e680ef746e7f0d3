//! Arguments as clients really send them: numbers as strings, strings as numbers, and "null" for nothing.

use std::ops::RangeInclusive;

use regex::{Regex, RegexBuilder};
use serde_json::{Map, Value};

use crate::error::{Error, Result};

pub const DEFAULT_MAX_BYTES: usize = 32_000;
pub const MOST_BYTES: usize = 1_000_000;
const PATTERN_CHARACTERS: usize = 1024;

/// What an untyped tool has to work with.
pub struct Call {
    pub observer: crate::observe::Observer,
    pub args: Args,
}

impl std::ops::Deref for Call {
    type Target = crate::observe::Observer;

    fn deref(&self) -> &Self::Target {
        &self.observer
    }
}

impl Call {
    pub async fn pane(&self) -> Result<crate::gate::Handle<'_>> {
        self.observer.pane(&crate::observe::SessionId(self.args.word("session_id")?)).await
    }
}

#[derive(Default)]
pub struct Args(pub Map<String, Value>);

impl Args {
    fn given(&self, name: &str) -> Option<&Value> {
        self.0.get(name).filter(|value| !value.is_null())
    }

    /// For arguments in which the text "null" or "" can only mean that there is none.
    fn meant(&self, name: &str) -> Option<&Value> {
        self.given(name).filter(|value| !matches!(value.as_str().map(str::trim), Some("" | "null")))
    }

    /// Text that is taken as it is, of at most `limit` characters.
    pub fn optional_text(&self, name: &str, limit: usize) -> Result<Option<String>> {
        let text = match self.given(name) {
            None => return Ok(None),
            Some(Value::String(text)) => text.clone(),
            Some(value @ (Value::Number(_) | Value::Bool(_))) => value.to_string(),
            Some(_) => return Err(Error::argument(name, "must be a string.")),
        };
        let length = text.chars().count();
        if length > limit {
            return Err(Error::argument(name, format!("of {length} characters exceeds limit of {limit}. Shorten it.")));
        }
        // tmux and a process's arguments would both cut the text there.
        if text.contains('\0') {
            return Err(Error::argument(name, "must not contain control characters such as NUL."));
        }
        Ok(Some(text))
    }

    pub fn text(&self, name: &str, limit: usize) -> Result<String> {
        require(name, self.optional_text(name, limit)?)
    }

    /// An id, a cursor or a keyword.
    pub fn word(&self, name: &str) -> Result<Option<String>> {
        match self.meant(name) {
            None => Ok(None),
            Some(Value::String(text)) => Ok(Some(text.trim().into())),
            Some(Value::Number(number)) => Ok(Some(number.to_string())),
            Some(_) => Err(Error::argument(name, "must be a string.")),
        }
    }

    pub fn choice(&self, name: &str, choices: &[&'static str]) -> Result<Option<&'static str>> {
        let find = |word: String| {
            let choice = choices.iter().copied().find(|choice| choice.eq_ignore_ascii_case(&word));
            choice.ok_or_else(|| Error::argument(name, format!("must be one of {}.", choices.join(", "))))
        };
        self.word(name)?.map(find).transpose()
    }

    pub fn number(&self, name: &str) -> Result<Option<f64>> {
        let parse = |value: &Value| {
            let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
            number.filter(|number| number.is_finite()).ok_or_else(|| Error::argument(name, "must be a number."))
        };
        self.meant(name).map(parse).transpose()
    }

    fn integer(&self, name: &str) -> Result<Option<i64>> {
        match self.number(name) {
            Ok(None) => Ok(None),
            Ok(Some(number)) if number.fract() == 0.0 => Ok(Some(number as i64)),
            _ => Err(Error::argument(name, "must be an integer.")),
        }
    }

    pub fn clamped(&self, name: &str, default: usize, range: RangeInclusive<usize>) -> Result<usize> {
        let number = self.integer(name)?.map_or(default, |number| number.max(0) as usize);
        Ok(number.clamp(*range.start(), *range.end()))
    }

    pub fn within(&self, name: &str, range: RangeInclusive<usize>) -> Result<Option<usize>> {
        let check = |number: i64| {
            let problem = || format!("= {number} is out of range. Use {} to {}.", range.start(), range.end());
            usize::try_from(number).ok().filter(|n| range.contains(n)).ok_or_else(|| Error::argument(name, problem()))
        };
        self.integer(name)?.map(check).transpose()
    }

    pub fn flag(&self, name: &str) -> Result<bool> {
        let word = self.meant(name).map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_lowercase));
        match word.as_deref().map(str::trim) {
            None | Some("false" | "0") => Ok(false),
            Some("true" | "1") => Ok(true),
            Some(_) => Err(Error::argument(name, "must be true or false.")),
        }
    }

    pub fn max_bytes(&self) -> Result<usize> {
        let asked = self.within("max_bytes", 1..=i64::MAX as usize).map_err(|_| {
            Error::argument("max_bytes", format!("is out of range. Use an integer from 1 to {MOST_BYTES}."))
        })?;
        Ok(asked.unwrap_or(DEFAULT_MAX_BYTES).min(MOST_BYTES))
    }

    /// A regular expression. The engine never backtracks, so matching is linear in the text.
    pub fn pattern(&self, name: &str, literal: bool, ignore_case: bool) -> Result<Option<Regex>> {
        let compile = |pattern: String| {
            let pattern = if literal { regex::escape(&pattern) } else { pattern };
            RegexBuilder::new(&pattern).case_insensitive(ignore_case).build().map_err(|error| match error {
                regex::Error::CompiledTooBig(_) => {
                    Error::argument(name, "exceeds limit on size once compiled. Use smaller repeats.")
                }
                other => {
                    let cause = other.to_string().rsplit("error: ").next().unwrap_or_default().to_owned();
                    Error::argument(name, format!("is an invalid regular expression: {cause}."))
                }
            })
        };
        self.optional_text(name, PATTERN_CHARACTERS)?.filter(|pattern| !pattern.is_empty()).map(compile).transpose()
    }
}

pub fn require<T>(name: &str, value: Option<T>) -> Result<T> {
    value.ok_or_else(|| Error::argument(name, "is required."))
}
