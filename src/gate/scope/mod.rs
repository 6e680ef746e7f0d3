//! Which panes exist for a client: `--only`, `--hide`, and the flag that the person sets.
//!
//! Guards fail closed. `--hide` takes a pane that its selector may mean, and also a pane of which it cannot learn enough.
//!
//! `report` tells the person what each matches.

pub mod report;

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::gate::Gate;
use crate::gate::inventory::jobs::Processes;
use crate::gate::inventory::{Entry, PaneInventory};
use crate::gate::select::matching::Matcher;
use crate::gate::select::selector::{Rule, Selector};
use crate::model::{Depth, PaneKey, Role, ServerId};
use crate::sync::locked;
use crate::system::process;

#[derive(Default)]
pub struct Scope {
    /// A pane must match a selector of every list.
    pub(in crate::gate) only: Vec<Vec<Selector>>,
    pub(in crate::gate) hide: Vec<Selector>,
    /// Those of the selectors that come from the privacy settings, and not from this command line.
    pub(in crate::gate) stored: Vec<Selector>,
    /// The panes that `--hide` has matched. One that `job:vault` matched still shows its output after it ends.
    once_hidden: Mutex<HashSet<PaneKey>>,
    /// The panes that were checked while they lived. A dead pane's last directory and command cannot be learnt.
    seen_alive: Mutex<HashSet<PaneKey>>,
    /// The servers on which `--only` was first applied, by back end. An id in it means no pane of a later one.
    first_servers: Mutex<HashMap<usize, ServerId>>,
    has_seen_hidden_tmux_pane: AtomicBool,
    /// A client of a tmux server that is not in use gives no text, since that server's flags cannot be read.
    pub(in crate::gate) guards_other_tmux_servers: bool,
    /// The selectors that have been tried once, and warned of if they matched nothing.
    pub(in crate::gate) accounted_for: Mutex<HashSet<String>>,
}

impl Scope {
    pub fn new(only: Vec<Selector>, hide: Vec<Selector>) -> Self {
        let only = if only.is_empty() { Vec::new() } else { vec![only] };
        Self { only, hide, guards_other_tmux_servers: true, ..Self::default() }
    }

    /// Adds the selectors of the privacy settings, which can only narrow the scope.
    pub fn with_stored(mut self, only: Vec<Vec<Selector>>, hide: Vec<Selector>) -> Self {
        self.stored.extend(only.iter().flatten().chain(&hide).cloned());
        self.only.extend(only);
        self.hide.extend(hide);
        self
    }

    /// Whether a pane's own flag is not all there is to check.
    pub(in crate::gate) fn has_selectors(&self) -> bool {
        self.selectors().next().is_some()
    }

    /// Whether `--hide` has matched a pane in any call so far.
    pub(in crate::gate) fn has_hidden(&self, pane: &PaneKey) -> bool {
        locked(&self.once_hidden).contains(pane)
    }

    /// As `has_hidden`, on any server.
    pub(in crate::gate) fn has_hidden_any(&self, id: &str) -> bool {
        locked(&self.once_hidden).iter().any(|pane| pane.id == id)
    }

    pub(in crate::gate) fn has_seen_hidden_tmux_pane(&self) -> bool {
        self.has_seen_hidden_tmux_pane.load(Relaxed)
    }

    pub(in crate::gate) fn depends_on_me(&self) -> bool {
        self.selectors().any(Selector::depends_on_me)
    }

    /// How much an inventory must say for the scope to be decided.
    pub(in crate::gate) fn depth(&self) -> Depth {
        self.selectors().map(|selector| selector.depth().max(Depth::Facts)).max().unwrap_or(Depth::Names)
    }

    fn selectors(&self) -> impl Iterator<Item = &Selector> {
        self.only.iter().flatten().chain(&self.hide)
    }
}

impl Gate {
    /// Whether each entry is in scope.
    pub(in crate::gate) fn scope_of(&self, inventory: &PaneInventory) -> Vec<bool> {
        let (scope, entries) = (&self.scope, &inventory.entries);
        let all = 0..entries.len();
        let allowed_by_any = |list: &Vec<_>| list.iter().flat_map(|one| self.allowed_by(one, inventory)).collect();
        let allowed: Vec<HashSet<usize>> = scope.only.iter().map(allowed_by_any).collect();
        let mut once_hidden = locked(&scope.once_hidden);
        let matched = scope.hide.iter().flat_map(|selector| self.hidden_by(selector, inventory));
        once_hidden.extend(matched.map(|index| entries[index].pane.key()));
        let is_selected = Vec::from_iter(all.clone().map(|index| {
            let is_unclear = |selector| self.cannot_be_checked(selector, inventory, index);
            once_hidden.contains(&entries[index].pane.key())
                || scope.hide.iter().any(is_unclear)
                || scope.has_selectors() && entries[index].pane.shows_watch()
        }));
        if scope.depth() >= Depth::Jobs {
            let checked = all.clone().filter(|&index| !is_selected[index]);
            locked(&scope.seen_alive).extend(checked.map(|index| entries[index].pane.key()));
        }
        let is_hidden = |index: usize| entries[index].pane.visibility.hidden || is_selected[index];
        let is_flagged_in_tmux =
            |entry: &Entry| entry.pane.visibility.hidden && matches!(entry.pane.role, Role::Tmux { .. });
        scope.has_seen_hidden_tmux_pane.fetch_or(entries.iter().any(is_flagged_in_tmux), Relaxed);
        let in_scope = |index: usize| {
            allowed.iter().all(|by_one_list| by_one_list.contains(&index))
                && !is_hidden(index)
                && !self.may_have_hidden_twin(inventory, index, is_hidden)
                && !inventory.displayed_in(index).any(is_hidden)
        };
        all.map(in_scope).collect()
    }

    /// The entries that `--only selector` lets through: those that a call would mean by it.
    pub(in crate::gate) fn allowed_by(&self, selector: &Selector, inventory: &PaneInventory) -> Vec<usize> {
        if selector.depends_on_me() && inventory.me_is_in_doubt {
            return Vec::new();
        }
        let mut first_servers = locked(&self.scope.first_servers);
        let is_on_first_server = |&index: &usize| {
            let Entry { backend, pane, .. } = &inventory.entries[index];
            *first_servers.entry(*backend).or_insert(pane.visibility.server) == pane.visibility.server
        };
        let matcher = Matcher::new(self, inventory, selector);
        match selector.goes_by_id() {
            true => matcher.meant((0..inventory.entries.len()).filter(is_on_first_server)),
            false => matcher.meant(0..inventory.entries.len()),
        }
    }

    /// The entries that `--hide selector` matches.
    pub(in crate::gate) fn hidden_by(&self, selector: &Selector, inventory: &PaneInventory) -> Vec<usize> {
        if selector.depends_on_me() && inventory.me_is_in_doubt {
            return Vec::new();
        }
        let matcher = Matcher::new(self, inventory, selector);
        (0..inventory.entries.len()).filter(|&index| matcher.fit(index).is_some()).collect()
    }

    /// Whether a fact that `--hide selector` needs is known of neither an entry nor its twin.
    pub(in crate::gate) fn cannot_be_checked(
        &self,
        selector: &Selector,
        inventory: &PaneInventory,
        index: usize,
    ) -> bool {
        inventory.with_twin(index).all(|index| self.lacks_fact(selector, inventory, &inventory.entries[index]))
    }

    fn lacks_fact(&self, selector: &Selector, inventory: &PaneInventory, entry: &Entry) -> bool {
        let Entry { pane, backend, processes, .. } = entry;
        let job = pane.job.as_deref();
        match (&selector.rule, processes) {
            (Rule::Me | Rule::Sibling | Rule::Others, _) => inventory.me_is_in_doubt,
            (Rule::Project(_), _) => inventory.me_is_in_doubt || pane.working_directory.is_none(),
            (Rule::Focused | Rule::Title(_) | Rule::Tab(_) | Rule::Word, _) => false,
            (Rule::Directory(_) | Rule::Command(_), _) if pane.is_dead => {
                !locked(&self.scope.seen_alive).contains(&pane.key())
            }
            // The terminal remembers the programs that a dead pane was opened with.
            _ if pane.is_dead => false,
            (_, Processes::Unreadable) => true,
            (Rule::Port(_), Processes::Seen(_)) => pane.ports.is_none(),
            (Rule::Port(_), _) => !self.is_local(*backend),
            (Rule::Directory(_), Processes::Seen(occupants)) if occupants.is_wrapped => occupants.directory.is_none(),
            (Rule::Directory(_), Processes::Seen(_)) => pane.working_directory.is_none(),
            (_, Processes::Seen(_)) => false,
            // From here on, the terminal's name for the job is all there is.
            (Rule::Directory(_), _) => pane.working_directory.is_none() || job.is_some_and(process::is_pty_wrapper),
            (Rule::Command(_), _) => !self.is_local(*backend) || !job.is_some_and(process::is_shell),
            (Rule::Job(_) | Rule::Agent(_), _) => job.is_none_or(process::may_stand_for_another),
        }
    }
}
