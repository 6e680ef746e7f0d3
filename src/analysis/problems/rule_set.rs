//! The rules for errors that are in force, and the search for those that may fit a line.
//!
//! The built-in files are parsed when the first output is read, and a pattern is compiled when its keyword is first seen.

use std::sync::{LazyLock, OnceLock};

use aho_corasick::AhoCorasick;

use super::rule::{ErrorRule, Role};
use crate::analysis::rules::{Mistake, Overrides, Pattern, RuleFile};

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
    /// The rules that classify lines, in order.
    rules: Vec<ErrorRule>,
    keywords: AhoCorasick,
    /// For each keyword, its rule's place in `rules`.
    owners: Vec<usize>,
    /// The places of the rules that have no keywords.
    unconditional: Vec<usize>,
    prefixes: Vec<ErrorRule>,
    /// The rules of the remaining roles.
    on_demand: Vec<ErrorRule>,
}

impl ErrorRules {
    pub fn add(&mut self, mut rule: ErrorRule) -> Result<(), Mistake> {
        std::iter::once(&rule.pattern).chain(&rule.unless).try_for_each(Pattern::compile_own)?;
        check_examples(&rule).map_err(|message| Mistake::at(&rule.pattern, message))?;
        rule.is_own = true;
        self.overrides.add(rule)
    }

    /// Switches a rule off, and says whether there is one of this id.
    pub fn disable(&mut self, id: &str) -> bool {
        self.overrides.disable(id, &BUILT_IN)
    }

    pub fn strip_prefix<'a>(&self, line: &'a str) -> Unprefixed<'a> {
        strip_prefix(&self.index().prefixes, line)
    }

    /// The rules that classify lines and whose keywords `line` holds, in order.
    pub(super) fn candidates(&self, line: &str) -> impl Iterator<Item = &ErrorRule> + Clone + use<'_> {
        let Index { rules, keywords, owners, unconditional, .. } = self.index();
        let mut places = unconditional.clone();
        places.extend(keywords.find_overlapping_iter(line).map(|hit| owners[hit.pattern()]));
        places.sort_unstable();
        places.dedup();
        places.into_iter().map(|place| &rules[place])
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
            let (words, owners): (Vec<&String>, _) = (rules.iter().enumerate())
                .flat_map(|(place, rule)| rule.keywords.iter().map(move |keyword| (keyword, place)))
                .unzip();
            let keywords =
                AhoCorasick::builder().ascii_case_insensitive(true).build(words).expect("a rule file is small");
            let unconditional = (0..rules.len()).filter(|&place| rules[place].keywords.is_empty()).collect();
            Index { rules, keywords, owners, unconditional, prefixes, on_demand }
        })
    }
}

fn strip_prefix<'a>(rules: &[ErrorRule], text: &'a str) -> Unprefixed<'a> {
    let mut line = Unprefixed { label: "", text };
    for _ in 0..MOST_PREFIXES {
        let text = line.text;
        let strip = |rule: &ErrorRule| {
            let applies = rule.role == Role::Prefix && rule.matches(text);
            let found = applies.then(|| rule.pattern.get_ref().regex().find(text.as_bytes()))??;
            Some((rule.capture("label", text), text.get(found.end()..).filter(|_| found.start() == 0)?))
        };
        let Some((label, text)) = rules.iter().find_map(strip) else { break };
        line = Unprefixed { label: label.filter(|_| line.label.is_empty()).unwrap_or(line.label), text };
    }
    line
}

/// Checks that a rule holds on a line of each of its examples, and on none of its counterexamples.
pub(super) fn check_examples(rule: &ErrorRule) -> Result<(), String> {
    let holds_on = |line: &str| {
        let has = |keyword: &String| line.to_ascii_lowercase().contains(&keyword.to_ascii_lowercase());
        (rule.keywords.is_empty() || rule.keywords.iter().any(has))
            && (rule.matches(line) || rule.matches(strip_prefix(&BUILT_IN, line).text))
    };
    let holds = |example: &String| example.lines().map(str::trim_end).any(holds_on);
    match (rule.examples.iter().position(|example| !holds(example)), rule.counterexamples.iter().position(holds)) {
        (Some(index), _) => Err(format!("{} does not hold on its example {}", rule.id(), index + 1)),
        (_, Some(index)) => Err(format!("{} holds on its counterexample {}", rule.id(), index + 1)),
        (None, None) => Ok(()),
    }
}
