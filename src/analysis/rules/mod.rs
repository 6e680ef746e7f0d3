//! Loads rules of every kind: the built-in ones, and a person's changes to them.
//!
//! Each kind has a table in `file`, a field in [`Rulebook`] and a rule set of its own, which keeps the person's rules in
//! [`Overrides`]. Nothing here reads a file; `system::rule_file` does.

mod file;
mod line_rule;
mod overrides;
mod pattern;

pub use file::{Mistake, RuleFile};
pub use line_rule::{KeywordIndex, LineRule};
pub use overrides::{Identified, Overrides};
pub use pattern::{Pattern, one_or_many};

use super::problems::ErrorRules;
use super::rounds::RoundRules;
use super::state::StateRules;

/// All the rules in force. The default is the built-in ones.
#[derive(Default)]
pub struct Rulebook {
    pub states: StateRules,
    pub errors: ErrorRules,
    pub rounds: RoundRules,
}

impl Rulebook {
    /// The built-in rules as a person's file changes them, and the file's mistakes in the order of its text. A table
    /// with a mistake is left out.
    pub fn load(text: &str) -> (Self, Vec<Mistake>) {
        let (mut rules, mut mistakes) = (Self::default(), Vec::new());
        let file = RuleFile::parse(text, &mut mistakes);
        mistakes.extend(file.agents.into_iter().filter_map(|agent| rules.states.add_agent(agent).err()));
        mistakes.extend(file.rules.into_iter().filter_map(|rule| rules.states.add_rule(rule).err()));
        mistakes.extend(file.errors.into_iter().filter_map(|rule| rules.errors.add(rule).err()));
        mistakes.extend(file.rounds.into_iter().filter_map(|rule| rules.rounds.add(rule).err()));
        for id in &file.disable {
            if !rules.states.disable(id.get_ref())
                && !rules.errors.disable(id.get_ref())
                && !rules.rounds.disable(id.get_ref())
            {
                let message = format!("there is no rule {:?} to disable; `explain PANE` shows ids", id.get_ref());
                mistakes.push(Mistake::at(id, message));
            }
        }
        mistakes.sort_by_key(|mistake| mistake.offset);
        (rules, mistakes)
    }

    /// The built-in rules, shared by tests so that each pattern is compiled once.
    #[cfg(test)]
    pub fn built_in() -> &'static Self {
        static BUILT_IN: std::sync::LazyLock<Rulebook> = std::sync::LazyLock::new(Rulebook::default);
        &BUILT_IN
    }
}
