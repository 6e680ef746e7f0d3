//! The values that every kind of rule is made of: patterns, and lists of texts.

use std::borrow::Cow;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Deserializer};
use toml::Spanned;

use super::Mistake;

/// A regex in which `^` and `$` match at each line.
///
/// A built-in one is compiled on first use, and with ASCII classes, which is many times faster: other characters go
/// in alternations or in `(?u:…)`.
#[derive(Clone)]
pub struct Pattern {
    source: Cow<'static, str>,
    compiled: OnceLock<Regex>,
}

/// A file may give a list of alternatives.
impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let alternatives = one_or_many(deserializer)?;
        if alternatives.is_empty() {
            return Err(serde::de::Error::invalid_length(0, &"at least one pattern"));
        }
        Ok(Pattern { source: alternatives.join("|").into(), compiled: OnceLock::new() })
    }
}

impl Pattern {
    pub const fn new(source: &'static str) -> Self {
        Pattern { source: Cow::Borrowed(source), compiled: OnceLock::new() }
    }

    /// Compiles a person's pattern now, and with Unicode classes, as they would expect.
    pub fn compile_own(pattern: &Spanned<Self>) -> Result<(), Mistake> {
        let regex = pattern.get_ref().compile(true).map_err(|error| {
            // The lines before the last only repeat the pattern.
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Mistake::at(pattern, format!("this is not a valid regular expression: {cause}"))
        })?;
        pattern.get_ref().compiled.get_or_init(|| regex);
        Ok(())
    }

    pub fn regex(&self) -> &Regex {
        self.compiled.get_or_init(|| self.compile(false).expect("tests compile every built-in pattern"))
    }

    pub fn is_match(&self, text: &str) -> bool {
        !text.is_empty() && self.regex().is_match(text.as_bytes())
    }

    fn compile(&self, unicode: bool) -> Result<Regex, regex::Error> {
        RegexBuilder::new(&self.source).unicode(unicode).multi_line(true).build()
    }
}

/// Reads a list of texts, or one text that was written without brackets.
pub fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a text in quotes, or a list of them")]
    enum Texts {
        One(String),
        Many(Vec<String>),
    }
    Ok(match Texts::deserialize(deserializer)? {
        Texts::One(text) => vec![text],
        Texts::Many(texts) => texts,
    })
}
