//! Every pane of every back end at one moment, hidden ones included. It never leaves the gate.
//!
//! It adds each pane's processes (`jobs`) and name (`naming`), and links a pane to its `tmux -CC` twin (`twins`) and to the
//! terminals that display it (`tmux_clients`).

pub mod jobs;
pub mod naming;
pub mod tmux_clients;
pub mod twins;

use std::collections::HashSet;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::time::timeout;

use self::jobs::Processes;
use self::naming::name_of;
use crate::error::{Error, Result};
use crate::gate::Gate;
use crate::model::{Depth, Layout, Pane};
use crate::system::process::Freshness;
use crate::terminal::Backend;

/// How long the others may take once one back end has answered.
const STRAGGLER_GRACE: Duration = Duration::from_secs(3);

/// Entries are named by their indices, and back ends by theirs in the gate.
#[derive(Default)]
pub struct PaneInventory {
    pub entries: Vec<Entry>,
    pub focused: Option<usize>,
    /// This and the next two are filled in by `Gate::locate_me`.
    pub me: Option<usize>,
    pub why_no_me: Option<Error>,
    /// The caller may well be in one of these panes, and which is not known.
    pub me_is_in_doubt: bool,
    pub answered: Vec<usize>,
    pub failures: Vec<(usize, Error)>,
    pub depth: Option<Depth>,
}

#[derive(Default)]
pub struct Entry {
    pub backend: usize,
    pub pane: Pane,
    /// The same pane as the other back end lists it.
    pub twin: Option<usize>,
    /// The pane that a tmux client in this one is looking at.
    pub displays: Option<usize>,
    pub processes: Processes,
    /// Where its program runs, if the terminal cannot say and a project was asked for.
    pub job_directory: Option<String>,
    pub in_scope: bool,
}

impl Gate {
    /// With the scope applied, and the panes' texts redacted.
    pub(in crate::gate) async fn inventory(&self, depth: Depth) -> Result<PaneInventory> {
        self.inventory_with(depth, Freshness::WhileUnchanged).await
    }

    pub(in crate::gate) async fn inventory_with(&self, depth: Depth, freshness: Freshness) -> Result<PaneInventory> {
        let mut inventory = self.inventory_for_scope(depth, freshness, |_| true).await?;
        self.warn_of_idle_selectors(&inventory);
        self.apply_scope(&mut inventory);
        Ok(inventory)
    }

    /// As `inventory_of`, with all that `--only` and `--hide` need to know.
    pub(in crate::gate) async fn inventory_for_scope(
        &self,
        depth: Depth,
        freshness: Freshness,
        wanted: impl Fn(&dyn Backend) -> bool,
    ) -> Result<PaneInventory> {
        let guards = self.scope.depth();
        let freshness = if guards >= Depth::Jobs { Freshness::Now } else { freshness };
        let mut inventory = self.inventory_of(depth.max(guards), freshness, wanted).await?;
        // Any full-screen program may be our `watch`.
        let may_show_watch = inventory.entries.iter().any(|entry| entry.pane.alternate_screen);
        if self.scope.has_selectors() && depth.max(guards) < Depth::Jobs && may_show_watch {
            self.add_jobs(&mut inventory, freshness).await;
        }
        if self.scope.depends_on_me() {
            self.locate_me(&mut inventory).await;
        }
        Ok(inventory)
    }

    /// Nothing is redacted, and no entry is in scope yet. Fails only if no back end answers.
    pub(in crate::gate) async fn inventory_of(
        &self,
        depth: Depth,
        freshness: Freshness,
        wanted: impl Fn(&dyn Backend) -> bool,
    ) -> Result<PaneInventory> {
        let outcomes = self.layouts(depth, wanted).await;
        let any_answered = outcomes.iter().any(|(_, outcome)| outcome.is_ok());
        let mut inventory = PaneInventory { depth: Some(depth), ..PaneInventory::default() };
        let (mut focused, mut clients) = (Vec::new(), Vec::new());
        for (backend, outcome) in outcomes {
            match outcome {
                Ok(layout) => {
                    inventory.answered.push(backend);
                    focused.extend(layout.focused);
                    clients.extend(layout.clients.into_iter().map(|client| (backend, client)));
                    inventory.entries.extend(layout.panes.into_iter().map(|pane| Entry {
                        backend,
                        pane: Pane { name: name_of(&pane), ..pane },
                        ..Entry::default()
                    }));
                }
                Err(Error::Absent(_)) if any_answered => {}
                Err(error) => inventory.failures.push((backend, error)),
            }
        }
        if !any_answered {
            return Err(combined(inventory.failures.into_iter().map(|(_, error)| error).collect()));
        }
        inventory.focused = focused.iter().find_map(|id| inventory.position(id));
        self.match_twins(&mut inventory.entries, &clients);
        self.link_tmux_clients(&mut inventory, &clients);
        if depth >= Depth::Jobs {
            self.add_jobs(&mut inventory, freshness).await;
        }
        if depth >= Depth::Ports {
            self.add_ports_with(inventory.entries.iter_mut().map(|entry| &mut entry.pane).collect(), freshness).await;
        }
        Ok(inventory)
    }

    /// Asks the wanted back ends at once. One that falls behind the others has timed out.
    async fn layouts(&self, depth: Depth, wanted: impl Fn(&dyn Backend) -> bool) -> Vec<(usize, Result<Layout>)> {
        let backends = (0..self.backends.len()).filter(|&backend| wanted(&*self.backends[backend]));
        let mut outcomes =
            Vec::from_iter(backends.map(|backend| (backend, Err(Error::timed_out(&self.backends[backend].name())))));
        let ask = |slot: usize, backend: usize| async move { (slot, self.backends[backend].layout(depth).await) };
        let mut asked: FuturesUnordered<_> =
            outcomes.iter().enumerate().map(|(slot, (backend, _))| ask(slot, *backend)).collect();
        let mut any_answered = false;
        loop {
            match timeout(STRAGGLER_GRACE, asked.next()).await {
                Ok(Some((slot, outcome))) => {
                    any_answered |= outcome.is_ok();
                    outcomes[slot].1 = outcome;
                }
                Err(_) if !any_answered || self.is_authorising() => {}
                Ok(None) | Err(_) => return outcomes,
            }
        }
    }

    /// Looks for the caller's pane among the entries, unless that has been done.
    pub(in crate::gate) async fn locate_me(&self, inventory: &mut PaneInventory) {
        if inventory.me.is_some() || inventory.why_no_me.is_some() {
            return;
        }
        match self.find_me(Some(inventory)).await {
            Ok(me) => {
                inventory.me = inventory.position(&me.id);
                inventory.why_no_me = inventory.me.is_none().then_some(me.missing);
            }
            Err(error) => {
                inventory.me_is_in_doubt = !error.is_missing_pane() || self.default_pane.is_undecided();
                inventory.why_no_me = Some(error);
            }
        }
    }

    /// Decides which entries are in scope, and then redacts them, so that no mask can keep a `--hide` from matching.
    pub(in crate::gate) fn apply_scope(&self, inventory: &mut PaneInventory) {
        let verdicts = self.scope_of(inventory);
        // A tab may be named after its selected pane's program or title.
        let hidden = inventory.entries.iter().zip(&verdicts).filter(|(_, in_scope)| !**in_scope);
        let places = hidden.filter_map(|(entry, _)| Some((entry.backend, entry.pane.place.as_ref()?)));
        let nameless: HashSet<_> = places
            .filter(|(_, place)| place.pane_is_selected)
            .map(|(backend, place)| (backend, place.tab_id.clone()))
            .collect();
        for (entry, in_scope) in inventory.entries.iter_mut().zip(verdicts) {
            entry.in_scope = in_scope;
            if !in_scope {
                self.backends[entry.backend].forget_text(&entry.pane.id);
            }
            if let Some(place) = &mut entry.pane.place
                && nameless.contains(&(entry.backend, place.tab_id.clone()))
            {
                place.tab_name = None;
                entry.pane.name = name_of(&entry.pane);
            }
            self.redaction.clean_pane(&mut entry.pane);
        }
        self.make_names_unique(inventory);
    }
}

/// One error for several back ends, leaving out those that are simply not in use if another has a real fault.
fn combined(mut errors: Vec<Error>) -> Error {
    if errors.iter().any(|error| !matches!(error, Error::Absent(_))) {
        errors.retain(|error| !matches!(error, Error::Absent(_)));
    }
    match &errors[..] {
        [only] => only.clone(),
        _ => Error::Several(errors),
    }
}

impl PaneInventory {
    pub fn position(&self, id: &str) -> Option<usize> {
        self.entries.iter().position(|entry| entry.pane.id == id)
    }

    /// One entry for each pane, whatever its scope.
    pub fn distinct(&self) -> impl Iterator<Item = usize> {
        (0..self.entries.len()).filter(|&index| self.listed_as(index) == index)
    }

    /// One entry for each pane in scope.
    pub fn shown(&self) -> impl Iterator<Item = usize> {
        self.distinct().filter(|&index| self.entries[index].in_scope)
    }

    pub fn shown_panes(&self) -> impl Iterator<Item = &Pane> {
        self.shown().map(|index| &self.entries[index].pane)
    }

    pub fn share_a_tab(&self, one: usize, other: usize) -> bool {
        let tab = |index: usize| {
            self.entries[index].pane.place.as_ref().map(|place| (self.entries[index].backend, &place.tab_id))
        };
        tab(one).is_some() && tab(one) == tab(other)
    }
}
