//! The rules that recognise a round's start and end. docs/rules.md describes each key.

use std::sync::{LazyLock, OnceLock};

use serde::Deserialize;
use toml::Spanned;

use crate::analysis::problems::{ErrorRules, examined, spellings};
use crate::analysis::rules::{Identified, KeywordIndex, LineRule, Mistake, Overrides, Pattern, RuleFile, one_or_many};

/// Where several rules recognise a line, the first has it, so the shared forms come last.
const FILES: [&str; 2] = [include_str!("builtin/tools.toml"), include_str!("builtin/shared.toml")];

pub(super) static BUILT_IN: LazyLock<Vec<RoundRule>> =
    LazyLock::new(|| FILES.iter().flat_map(|text| RuleFile::built_in(text).rounds).collect());

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RoundRule {
    pub id: Spanned<String>,
    pub sign: Sign,
    /// The program has rounds of its own, even where it shares a pane and no runner labels its lines.
    pub program: Option<String>,
    #[serde(default, deserialize_with = "one_or_many")]
    keywords: Vec<String>,
    pattern: Spanned<Pattern>,
    unless: Option<Spanned<Pattern>>,
    #[serde(default, deserialize_with = "one_or_many")]
    examples: Vec<String>,
    #[serde(default, deserialize_with = "one_or_many")]
    counterexamples: Vec<String>,
}

/// What a line says of a round.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sign {
    /// One begins, and will end in a verdict.
    Start,
    /// A program is started again. It may never say how that went.
    Restart,
    /// One is under way. It is a new one only if the last has ended.
    Working,
    /// It has failed, and its report may go on.
    Broken,
    /// A server has started. Later errors are those of requests.
    Ready,
    Passed,
    Failed,
    /// It has ended, and has passed unless it printed errors.
    Done,
    /// The watcher is at rest, and does not say how the round went.
    Waiting,
}

/// A line that a rule recognises.
#[derive(Clone, Copy)]
pub(super) struct Marker<'a> {
    pub index: usize,
    pub rule: &'a RoundRule,
}

#[derive(Default)]
pub struct RoundRules {
    overrides: Overrides<RoundRule>,
    index: OnceLock<KeywordIndex<RoundRule>>,
}

impl RoundRules {
    pub fn add(&mut self, rule: RoundRule) -> Result<(), Mistake> {
        rule.check_own(spellings)?;
        self.overrides.add(rule)
    }

    /// Switches a rule off, and says whether there is one of this id.
    pub fn disable(&mut self, id: &str) -> bool {
        self.overrides.disable(id, &BUILT_IN)
    }

    /// A runner's label on a line, and the rule that recognises the line. A tag that the rule itself asks for, such as
    /// `[nodemon]`, is no label.
    pub(super) fn read<'a>(&self, errors: &ErrorRules, line: &'a str) -> (&'a str, Option<&RoundRule>) {
        let index =
            self.index.get_or_init(|| KeywordIndex::new(self.overrides.applied_to(&BUILT_IN).cloned().collect()));
        let spellings = Vec::from_iter(errors.without_prefixes(examined(line)));
        let found = index.candidates(examined(line)).find_map(|rule| {
            spellings.iter().rev().find(|line| rule.matches(line.text)).map(|line| (line.label, Some(rule)))
        });
        found.unwrap_or((spellings.last().map_or("", |line| line.label), None))
    }
}

impl Identified for RoundRule {
    fn spanned_id(&self) -> &Spanned<String> {
        &self.id
    }
}

impl LineRule for RoundRule {
    fn keywords(&self) -> &[String] {
        &self.keywords
    }

    fn patterns(&self) -> (&Spanned<Pattern>, Option<&Spanned<Pattern>>) {
        (&self.pattern, self.unless.as_ref())
    }

    fn examples(&self) -> (&[String], &[String]) {
        (&self.examples, &self.counterexamples)
    }
}
