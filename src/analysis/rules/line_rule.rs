//! What the rules for errors and for rounds share: each recognises one line, and is found by its keywords.

use aho_corasick::AhoCorasick;
use toml::Spanned;

use super::{Identified, Mistake, Pattern};

pub trait LineRule: Identified {
    /// The pattern is compiled and tried only on a line that holds one of these, in any ASCII case.
    fn keywords(&self) -> &[String];

    /// The pattern that a line must match, and one that it must not.
    fn patterns(&self) -> (&Spanned<Pattern>, Option<&Spanned<Pattern>>);

    /// Output on which the rule must hold, and output on which it must not.
    fn examples(&self) -> (&[String], &[String]);

    fn id(&self) -> &str {
        self.spanned_id().get_ref()
    }

    fn matches(&self, text: &str) -> bool {
        let (pattern, unless) = self.patterns();
        pattern.get_ref().is_match(text) && !unless.is_some_and(|unless| unless.get_ref().is_match(text))
    }

    /// Compiles a person's rule, and tries its examples. `spellings` gives a line with and without its prefixes.
    fn check_own(&self, spellings: impl Fn(&str) -> Vec<&str>) -> Result<(), Mistake> {
        let (pattern, unless) = self.patterns();
        std::iter::once(pattern).chain(unless).try_for_each(Pattern::compile_own)?;
        self.check_examples(spellings).map_err(|message| Mistake::at(pattern, message))
    }

    /// Checks that the rule holds on a line of each of its examples, and on none of its counterexamples.
    fn check_examples(&self, spellings: impl Fn(&str) -> Vec<&str>) -> Result<(), String> {
        let holds_on = |line: &str| {
            let has = |keyword: &String| line.to_ascii_lowercase().contains(&keyword.to_ascii_lowercase());
            (self.keywords().is_empty() || self.keywords().iter().any(has))
                && spellings(line).into_iter().any(|text| self.matches(text))
        };
        let holds = |example: &String| example.lines().map(str::trim_end).any(holds_on);
        let (examples, counterexamples) = self.examples();
        match (examples.iter().position(|example| !holds(example)), counterexamples.iter().position(holds)) {
            (Some(index), _) => Err(format!("{} does not hold on its example {}", self.id(), index + 1)),
            (_, Some(index)) => Err(format!("{} holds on its counterexample {}", self.id(), index + 1)),
            (None, None) => Ok(()),
        }
    }
}

/// Rules in order, with one search for all their keywords.
pub struct KeywordIndex<R> {
    rules: Vec<R>,
    keywords: AhoCorasick,
    /// For each keyword, its rule's place in `rules`.
    owners: Vec<usize>,
    /// The places of the rules that have no keywords.
    unconditional: Vec<usize>,
}

impl<R: LineRule> KeywordIndex<R> {
    pub fn new(rules: Vec<R>) -> Self {
        let (words, owners): (Vec<&String>, _) = (rules.iter().enumerate())
            .flat_map(|(place, rule)| rule.keywords().iter().map(move |keyword| (keyword, place)))
            .unzip();
        let keywords = AhoCorasick::builder().ascii_case_insensitive(true).build(words).expect("a rule file is small");
        let unconditional = (0..rules.len()).filter(|&place| rules[place].keywords().is_empty()).collect();
        Self { rules, keywords, owners, unconditional }
    }

    /// The rules whose keywords `line` holds, in order.
    pub fn candidates(&self, line: &str) -> impl Iterator<Item = &R> + Clone + use<'_, R> {
        let mut places = self.unconditional.clone();
        places.extend(self.keywords.find_overlapping_iter(line).map(|hit| self.owners[hit.pattern()]));
        places.sort_unstable();
        places.dedup();
        places.into_iter().map(|place| &self.rules[place])
    }
}
