//! Telling the person what `--only` and `--hide` do, so that a mistyped one does not pass for a guard.

use crate::error::Result;
use crate::gate::Gate;
use crate::gate::inventory::PaneInventory;
use crate::gate::select::selector::{Rule, Selector};
use crate::model::Depth;
use crate::sync::locked;
use crate::system::process::Freshness;
use crate::system::rule_file;
use crate::terminal::Backend;

/// What one `--only` or `--hide` does now.
pub struct GuardReport {
    /// The flag with its selector, such as `--hide job:vault`.
    pub flag: String,
    /// The ids of the panes that it matches.
    pub matches: Vec<String>,
    /// The ids of the panes that it hides because a fact that it needs cannot be learnt.
    pub unchecked: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Flag {
    Only,
    Hide,
}

#[derive(Clone, Copy)]
struct Guard<'a>(Flag, &'a Selector);

impl Guard<'_> {
    fn name(self) -> String {
        format!("{} {}", if self.0 == Flag::Only { "--only" } else { "--hide" }, self.1)
    }
}

impl Gate {
    /// Refuses a selector that can never match. It asks no terminal.
    pub fn check_guards(&self) -> std::result::Result<(), String> {
        let problem = |Guard(_, selector): Guard| match &selector.rule {
            _ if selector.text.contains(char::is_control) => Some("give one selector to each flag, on one line"),
            Rule::Agent(name) if !rule_file::rules().states.is_agent(name) => {
                Some("no agent has that name. Try job: or cmd:")
            }
            // A stored id may be that of a terminal which another command uses.
            _ if self.scope.stored.contains(selector) => None,
            Rule::Word if selector.looks_like_pane_id() && self.claim(&selector.text).is_none() => {
                Some("no terminal in use has such ids. Check --backend, --tmux-socket and --tmux-ssh")
            }
            _ => None,
        };
        let refusal = |guard: Guard| Some(format!("{} can never match: {}.", guard.name(), problem(guard)?));
        self.guards().find_map(refusal).map_or(Ok(()), Err)
    }

    /// What each `--only` and `--hide` matches now, for `doctor`.
    pub async fn report_guards(&self) -> Result<Vec<GuardReport>> {
        let inventory = self.inventory_for_scope(Depth::Names, Freshness::Now, |_| true).await?;
        Ok(self.guards().map(|guard| self.report(guard, &inventory)).collect())
    }

    /// Gives the warnings before any call comes, if the local multiplexers seem to hold all the panes. Asking them
    /// shows no dialog and opens no connection to another machine.
    pub async fn warn_early(&self) {
        let is_harmless = |backend: &dyn Backend| backend.is_local() && backend.traits().is_multiplexer;
        let is_in_use = |backend: &dyn Backend| !backend.is_local() || backend.inherited_pane().is_some();
        if self.scope.has_selectors()
            && self.backends.iter().all(|backend| is_harmless(&**backend) || !is_in_use(&**backend))
            && let Ok(inventory) = self.inventory_of(self.scope.depth(), Freshness::Now, is_harmless).await
        {
            self.warn(self.guards().filter(|guard| !guard.1.depends_on_me()), &inventory);
        }
    }

    /// Warns of each selector that matches nothing in the first inventory that it meets.
    pub(in crate::gate) fn warn_of_idle_selectors(&self, inventory: &PaneInventory) {
        self.warn(self.guards(), inventory);
    }

    fn warn<'a>(&self, guards: impl Iterator<Item = Guard<'a>>, inventory: &PaneInventory) {
        // It is normal for a stored selector to match nothing for a while. `doctor` reports on those.
        let flags = guards.filter(|guard| !self.scope.stored.contains(guard.1));
        let unaccounted = flags.filter(|guard| locked(&self.scope.accounted_for).insert(guard.name()));
        for GuardReport { flag, matches, unchecked } in unaccounted.map(|guard| self.report(guard, inventory)) {
            if matches.is_empty() {
                let terminals = Vec::from_iter(inventory.answered.iter().map(|&backend| self.backends[backend].name()));
                tracing::warn!("{flag} matches no pane now, in {}.", terminals.join(" or "));
            }
            if !unchecked.is_empty() {
                tracing::warn!("{flag} hides {}, which it cannot check.", unchecked.join(", "));
            }
        }
    }

    fn guards(&self) -> impl Iterator<Item = Guard<'_>> {
        let only = self.scope.only.iter().flatten().map(|selector| Guard(Flag::Only, selector));
        only.chain(self.scope.hide.iter().map(|selector| Guard(Flag::Hide, selector)))
    }

    fn report(&self, guard @ Guard(flag, selector): Guard, inventory: &PaneInventory) -> GuardReport {
        let matched = match flag {
            Flag::Only => self.allowed_by(selector, inventory),
            Flag::Hide => self.hidden_by(selector, inventory),
        };
        let (matches, mut unchecked): (Vec<_>, Vec<_>) =
            inventory.distinct().partition(|index| matched.contains(index));
        unchecked.retain(|&index| flag == Flag::Hide && self.cannot_be_checked(selector, inventory, index));
        let ids =
            |indices: Vec<usize>| indices.into_iter().map(|index| inventory.entries[index].pane.id.clone()).collect();
        GuardReport { flag: guard.name(), matches: ids(matches), unchecked: ids(unchecked) }
    }
}
