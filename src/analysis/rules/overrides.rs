//! A person's changes to the built-in rules of one kind.

use toml::Spanned;

use super::Mistake;

/// A rule of any kind. Its id is how a person replaces or disables it.
pub trait Identified {
    fn spanned_id(&self) -> &Spanned<String>;
}

pub struct Overrides<R> {
    own: Vec<R>,
    /// The ids of the rules that are switched off.
    disabled: Vec<String>,
}

impl<R> Default for Overrides<R> {
    fn default() -> Self {
        Self { own: Vec::new(), disabled: Vec::new() }
    }
}

impl<R: Identified> Overrides<R> {
    pub fn add(&mut self, rule: R) -> Result<(), Mistake> {
        let id = rule.spanned_id();
        if self.own_rule(id).is_some() {
            return Err(Mistake::at(id, format!("the id {:?} is used twice; rename one", id.get_ref())));
        }
        self.own.push(rule);
        Ok(())
    }

    /// Switches off the person's or the built-in rule of this id, and says whether there is one.
    pub fn disable(&mut self, id: &str, built_in: &[R]) -> bool {
        self.disabled.push(id.into());
        self.own.iter().chain(built_in).any(|rule| rule.spanned_id().get_ref() == id)
    }

    /// The rules in the order in which they are tried: the person's new ones, and then the built-in ones, each replaced
    /// by the person's rule of the same id.
    pub fn applied_to<'a>(&'a self, built_in: &'a [R]) -> impl Iterator<Item = &'a R> {
        let is_new = move |own: &&R| built_in.iter().all(|rule| rule.spanned_id() != own.spanned_id());
        let replaced = built_in.iter().map(|rule| self.own_rule(rule.spanned_id()).unwrap_or(rule));
        let all = self.own.iter().filter(is_new).chain(replaced);
        all.filter(|rule| !self.disabled.contains(rule.spanned_id().get_ref()))
    }

    fn own_rule(&self, id: &Spanned<String>) -> Option<&R> {
        self.own.iter().find(|rule| rule.spanned_id() == id)
    }
}
