//! The rules for errors that are in force, and the search for those that may fit a line.
//!
//! The built-in files are parsed when the first output is read, and a pattern is compiled when its keyword is first seen.

use std::sync::{LazyLock, OnceLock};

use super::rule::{ErrorRule, Role};
use crate::analysis::rules::{KeywordIndex, LineRule, Mistake, Overrides, RuleFile};

/// Where several rules recognise a line, the first has it, so the shared forms come last.
const FILES: [&str; 10] = [
    include_str!("builtin/runners.toml"),
    include_str!("builtin/apple.toml"),
    include_str!("builtin/native.toml"),
    include_str!("builtin/python.toml"),
    include_str!("builtin/javascript.toml"),
    include_str!("builtin/jvm.toml"),
    include_str!("builtin/languages.toml"),
    include_str!("builtin/operations.toml"),
    include_str!("builtin/shared.toml"),
    include_str!("builtin/context.toml"),
];

pub(super) static BUILT_IN: LazyLock<Vec<ErrorRule>> =
    LazyLock::new(|| FILES.iter().flat_map(|text| RuleFile::built_in(text).errors).collect());

/// A line has at most so many prefixes, such as a time stamp, a container and a task.
const MOST_PREFIXES: usize = 3;

#[derive(Default)]
pub struct ErrorRules {
    overrides: Overrides<ErrorRule>,
    index: OnceLock<Index>,
}

/// A line without what runners put before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unprefixed<'a> {
    /// The runner's name for the program that printed it, such as `web:build`. Empty if there is none.
    pub label: &'a str,
    pub text: &'a str,
}

struct Index {
    /// The rules that classify lines.
    rules: KeywordIndex<ErrorRule>,
    prefixes: Vec<ErrorRule>,
    /// The rules of the remaining roles.
    on_demand: Vec<ErrorRule>,
}

impl ErrorRules {
    pub fn add(&mut self, mut rule: ErrorRule) -> Result<(), Mistake> {
        rule.check_own(spellings)?;
        rule.is_own = true;
        self.overrides.add(rule)
    }

    /// Switches a rule off, and says whether there is one of this id.
    pub fn disable(&mut self, id: &str) -> bool {
        self.overrides.disable(id, &BUILT_IN)
    }

    /// A line as it is, and then without each of its prefixes in turn.
    pub fn without_prefixes<'a>(&self, line: &'a str) -> impl Iterator<Item = Unprefixed<'a>> {
        without_prefixes(&self.index().prefixes, line)
    }

    /// The rules that classify lines and whose keywords `line` holds, in order.
    pub(super) fn candidates(&self, line: &str) -> impl Iterator<Item = &ErrorRule> + Clone + use<'_> {
        self.index().rules.candidates(line)
    }

    /// The first rule that matches `text`, of a role that does not classify lines.
    pub(super) fn find(&self, role: Role, text: &str) -> Option<&ErrorRule> {
        self.index().on_demand.iter().find(|rule| rule.role == role && rule.matches(text))
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let (rules, rest): (Vec<_>, Vec<_>) =
                self.overrides.applied_to(&BUILT_IN).cloned().partition(|rule| rule.role.classifies());
            let (prefixes, on_demand) = rest.into_iter().partition(|rule| rule.role == Role::Prefix);
            Index { rules: KeywordIndex::new(rules), prefixes, on_demand }
        })
    }
}

fn without_prefixes<'a>(rules: &[ErrorRule], text: &'a str) -> impl Iterator<Item = Unprefixed<'a>> {
    let without_next = |line: &Unprefixed<'a>| {
        let text = line.text;
        let strip = |rule: &ErrorRule| {
            let applies = rule.role == Role::Prefix && rule.matches(text);
            let found = applies.then(|| rule.pattern.get_ref().regex().find(text.as_bytes()))??;
            Some((rule.capture("label", text), text.get(found.end()..).filter(|_| found.start() == 0)?))
        };
        let (label, text) = rules.iter().find_map(strip)?;
        Some(Unprefixed { label: label.filter(|_| line.label.is_empty()).unwrap_or(line.label), text })
    };
    std::iter::successors(Some(Unprefixed { label: "", text }), without_next).take(MOST_PREFIXES + 1)
}

/// A line as it is, and without each of the prefixes that the built-in rules know. Examples are tried on these.
pub fn spellings(line: &str) -> Vec<&str> {
    without_prefixes(&BUILT_IN, line).map(|line| line.text).collect()
}
