//! The one way to the terminals, and so the one place where privacy is enforced.
//!
//! Tools hold no back end. They get a `Handle` or a `Listing` from here, which exists only for a pane
//! that is in scope and gives only redacted text. Every result and error then leaves through `redact_result`.
//!
//! An `inventory` lists every pane. `select` picks panes from it, `scope` decides which exist, and `me` finds the caller's
//! own. `tails` reads many panes at once, and `changes` wakes a reader.

mod changes;
mod handle;
mod inventory;
mod me;
mod redaction;
mod scope;
mod select;
mod tails;
mod variables;

use std::sync::{Arc, Once};

use futures_util::future::join_all;
use serde_json::Value;

pub use self::changes::Changes;
pub use self::handle::Handle;
use self::inventory::PaneInventory;
use self::me::OwnPane;
pub use self::me::caller::Caller;
pub use self::me::default_pane::{DefaultPane, Lookup, Me};
use self::redaction::{Redaction, cut_to_size};
pub use self::scope::Scope;
use self::select::selector::Rule;
pub use self::select::selector::Selector;
pub use self::tails::RedactedTail;
use crate::error::{Error, Result};
use crate::model::{Depth, Pane, Profile};
use crate::system::process;
use crate::terminal::Backend;

pub struct Gate {
    backends: Vec<Box<dyn Backend>>,
    scope: Scope,
    redaction: Redaction,
    default_pane: Arc<dyn DefaultPane>,
    processes: process::Processes,
    /// The warning that the process table cannot be read.
    unreadable_table: Once,
}

/// The panes in scope, each once.
pub struct Listing<'a> {
    pub panes: Vec<Listed<'a>>,
    pub warnings: Vec<String>,
}

pub struct Listed<'a> {
    pub handle: Handle<'a>,
    pub pane: Pane,
    /// Known only in a listing with facts.
    pub is_me: bool,
    /// The caller's own conversation is shown there.
    pub shows_caller: bool,
    pub is_focused: bool,
    /// A tmux client runs in it, so it gives no text.
    pub shows_another: bool,
    /// The id under which tmux knows a pane of iTerm2's `tmux -CC` integration.
    pub tmux_alias: Option<String>,
}

impl Gate {
    pub fn new(backends: Vec<Box<dyn Backend>>, scope: Scope, redact: bool) -> Self {
        Self {
            backends,
            scope,
            redaction: Redaction { enabled: redact },
            default_pane: Arc::new(OwnPane::default()),
            processes: process::Processes::default(),
            unreadable_table: Once::new(),
        }
    }

    /// A gate on which `me` means something other than the caller's own pane.
    #[cfg_attr(not(feature = "workbench"), expect(dead_code))]
    pub fn with_default_pane(self, default_pane: Arc<dyn DefaultPane>) -> Self {
        Self { default_pane, ..self }
    }

    pub async fn list(&self, depth: Depth) -> Result<Listing<'_>> {
        let mut inventory = self.inventory(depth).await?;
        // Checking a pane that the inventory did not find could mean waiting for its host a second time.
        let may_be_listed = self.default_pane.remembered().is_none_or(|id| inventory.position(&id).is_some());
        if depth >= Depth::Facts && may_be_listed {
            self.locate_me(&mut inventory).await;
        }
        Ok(self.listing(&inventory, inventory.shown()))
    }

    fn listing(&self, inventory: &PaneInventory, shown: impl Iterator<Item = usize>) -> Listing<'_> {
        let listed = |index: usize| Listed {
            handle: self.handle(inventory, index),
            pane: cut_to_size(inventory.entries[index].pane.clone()),
            is_me: inventory.is(index, inventory.me),
            shows_caller: inventory.is(index, inventory.me) && self.default_pane.shows_caller(),
            is_focused: inventory.is(index, inventory.focused),
            shows_another: self.refusal_of_text(inventory, index).is_some(),
            tmux_alias: inventory.entries[index].twin.map(|twin| inventory.entries[twin].pane.id.clone()),
        };
        let warnings = inventory.failures.iter().map(|(_, failure)| failure.to_string()).collect();
        Listing { panes: shown.map(listed).collect(), warnings }
    }

    /// Fails if any of these panes exists and is out of scope, so that text which was read earlier must be withheld.
    pub async fn check_none_is_hidden(&self, ids: &[&str]) -> Result<()> {
        for (backend, id) in ids.iter().filter_map(|id| self.claim(id)) {
            let pane = Handle::new(self, backend, id.clone(), Error::NotFound(id));
            match pane.ensure_admitted().await {
                Err(error) if pane.is_withheld() || self.scope.has_hidden_any(pane.id()) => return Err(error),
                Ok(()) | Err(Error::NotFound(_) | Error::Absent(_) | Error::NotRunning(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    async fn find_me(&self, inventory: Option<&PaneInventory>) -> Result<Me> {
        self.default_pane.find(Lookup { gate: self, inventory }).await
    }

    /// The back end whose ids have this form, and the id's usual spelling.
    fn claim(&self, id: &str) -> Option<(usize, String)> {
        self.backends.iter().enumerate().find_map(|(index, backend)| Some((index, backend.claim(id)?)))
    }

    fn handle(&self, inventory: &PaneInventory, index: usize) -> Handle<'_> {
        let entry = &inventory.entries[index];
        Handle::new(self, entry.backend, entry.pane.id.clone(), Error::NotFound(entry.pane.id.clone()))
            .listed_in(inventory, index)
    }

    pub async fn profiles(&self) -> Result<Vec<Profile>> {
        let (first, others) = self.backends.split_first().ok_or(Error::Internal("NoBackend"))?;
        match first.profiles().await {
            Err(error @ (Error::Absent(_) | Error::NotRunning(_))) if !others.is_empty() => {
                Err(Error::Refused(format!("Profiles are unavailable: tmux has no profiles, and {error}")))
            }
            outcome => outcome,
        }
    }

    /// Shows a message in the local terminals, and says whether anyone could see it.
    pub async fn announce(&self, message: &str) -> bool {
        let local = self.backends.iter().filter(|backend| backend.is_local());
        join_all(local.map(|backend| backend.announce(message)))
            .await
            .into_iter()
            .any(|shown| matches!(shown, Ok(true)))
    }

    /// Whether `--only` or `--hide` is in force, so that a pane can leave the scope with no sign in its reads.
    pub fn has_guards(&self) -> bool {
        self.scope.has_selectors()
    }

    /// The caller for whom a task must read, to see the panes that the current caller sees. It is the same for all
    /// callers, unless `--only` or `--hide` depends on `me`.
    pub fn scope_owner(&self) -> Caller {
        if self.scope.depends_on_me() { Caller::current() } else { Caller::default() }
    }

    /// Whether a selector describes panes, so that more can come to match it, and does not point at one.
    pub fn is_open_ended(&self, selector: &Selector) -> bool {
        !matches!(selector.rule, Rule::Me | Rule::Focused) && self.claim(&selector.text).is_none()
    }

    /// Each back end's name, and its version or what is wrong with it.
    pub async fn check(&self) -> Vec<(String, Result<String>)> {
        join_all(self.backends.iter().map(|backend| async { (backend.name(), backend.version().await) })).await
    }

    pub fn is_authorising(&self) -> bool {
        self.backends.iter().any(|backend| backend.is_authorising())
    }

    /// Makes a result fit to leave the process, and gives the number of secrets masked in it.
    pub fn redact_result(&self, result: &mut Value) -> usize {
        self.redaction.clean_json(result)
    }

    pub fn masks_in(&self, text: &str) -> usize {
        self.redaction.masks_in(text)
    }

    pub fn redact_text(&self, mut text: String) -> String {
        self.redaction.clean(&mut text);
        text
    }

    fn is_local(&self, backend: usize) -> bool {
        self.backends[backend].is_local()
    }
}
