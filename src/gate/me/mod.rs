//! Finding the pane that the caller runs in. The answer is right, or it is an error.
//!
//! The tty comes first, because some clients strip the environment, and tmux and editors hand on a stale one.
//!
//! `lineage` reads our ancestors, and `shared_daemon` tells apart the `caller`s of Codex's daemon. The workbench has
//! another `default_pane`.

pub mod caller;
pub mod default_pane;
pub mod lineage;
pub mod shared_daemon;

use std::sync::Mutex;

use async_trait::async_trait;
use tokio::sync::OnceCell;

use self::lineage::Lineage;
use self::shared_daemon::ConversationPanes;
use crate::error::{Error, Result};
use crate::gate::inventory::PaneInventory;
use crate::gate::{Caller, DefaultPane, Gate, Lookup, Me};
use crate::model::Depth;
use crate::sync::locked;
use crate::system::process::Freshness;

/// Variables that editors set for what they start. Such a program is not in the pane that the editor was started from.
const EDITOR_VARIABLES: [&str; 3] = ["VSCODE_PID", "TERMINAL_EMULATOR", "INSIDE_EMACS"];

/// The observer's default pane: the one that the caller runs in.
#[derive(Default)]
pub struct OwnPane {
    lineage: OnceCell<Lineage>,
    /// This process's pane, which is every caller's unless a daemon shares the process.
    known: Mutex<Option<Me>>,
    conversation_panes: ConversationPanes,
}

#[async_trait]
impl DefaultPane for OwnPane {
    async fn find(&self, Lookup { gate, inventory }: Lookup<'_>) -> Result<Me> {
        let (read, unknown) =
            (self.lineage.get_or_try_init(|| Lineage::read(&gate.processes)).await, Lineage::default());
        let lineage = read.as_deref().unwrap_or(&unknown);
        if let Some(daemon) = lineage.daemon(&Caller::current()) {
            return self.conversation_panes.find(gate, &daemon).await;
        }
        if let Some(me) = locked(&self.known).clone() {
            return Ok(me);
        }
        let inherited = inherited(gate);
        let remember = |me| locked(&self.known).insert(me).clone();
        // This answer is not kept, so that the tty is looked for once `ps` works.
        if let Err(error) = &read {
            return inherited.ok_or_else(|| unknown_because(error));
        }
        if !lineage.has_tty() {
            return inherited.map(remember).ok_or_else(nowhere);
        }
        let fresh;
        let inventory = match inventory.filter(|inventory| inventory.depth >= Some(Depth::Facts)) {
            Some(inventory) => inventory,
            None if !gate.backends.iter().any(|backend| backend.is_local()) => return Err(nowhere()),
            None => {
                let asked = gate.inventory_of(Depth::Facts, Freshness::Now, |backend| backend.is_local()).await;
                fresh = asked.map_err(|error| match error {
                    Error::Absent(_) | Error::Several(_) if inherited.is_none() => unknown_because(&error),
                    other => other,
                })?;
                &fresh
            }
        };
        if let Some(me) = by_tty(gate, inventory, lineage, inherited.as_ref()) {
            return Ok(remember(me));
        }
        let failure = inventory.failures.iter().find(|(backend, _)| gate.is_local(*backend));
        match (inherited, failure) {
            (Some(me), Some((failed, error))) if gate.backends[*failed].claim(&me.id).is_some() => Err(error.clone()),
            (Some(me), None) if lineage.is_in_a_terminal() => Err(Error::NoCurrentSession(format!(
                "this server runs in a terminal that is no pane, such as an editor's, and only inherited ${}",
                me.determined_by
            ))),
            (Some(me), None) => Ok(remember(me)),
            // The back end that did not answer may hold the tty, so this answer is not kept.
            (Some(me), Some(_)) if !lineage.is_in_a_terminal() => Ok(me),
            (_, Some((_, error))) => Err(unknown_because(error)),
            (None, None) => Err(nowhere()),
        }
    }

    fn remembered(&self) -> Option<String> {
        locked(&self.known).as_ref().filter(|_| !self.is_undecided()).map(|me| me.id.clone())
    }

    /// iTerm2 gives a session a new id when it restarts.
    fn forget(&self, id: &str) {
        locked(&self.known).take_if(|me| me.id == id);
    }

    fn shows_caller(&self) -> bool {
        true
    }

    fn is_undecided(&self) -> bool {
        self.lineage.get().unwrap_or(&Lineage::default()).daemon(&Caller::current()).is_some()
    }
}

/// The pane that the environment names. Where two terminals name one, the multiplexer's is the nearer.
fn inherited(gate: &Gate) -> Option<Me> {
    if EDITOR_VARIABLES.into_iter().any(|name| crate::system::env(name).is_some()) {
        return None;
    }
    let named = gate.backends.iter().filter_map(|backend| Some((backend.traits(), backend.inherited_pane()?)));
    named.min_by_key(|(traits, _)| !traits.is_multiplexer).map(|(traits, id)| {
        let why = format!("session_id {id} not found, which ${} names", traits.pane_variable);
        Me { id, determined_by: traits.pane_variable, missing: Error::NoCurrentSession(why) }
    })
}

fn by_tty(gate: &Gate, inventory: &PaneInventory, lineage: &Lineage, inherited: Option<&Me>) -> Option<Me> {
    let entries = &inventory.entries;
    let pane_on = |tty: &str| {
        let is_on_it =
            |&index: &usize| gate.is_local(entries[index].backend) && entries[index].pane.tty.as_deref() == Some(tty);
        // A session whose process has ended keeps the name of a tty that may be in use again.
        (0..entries.len()).filter(is_on_it).max_by_key(|&index| {
            let pane = &entries[index].pane;
            (pane.pid.is_some_and(|pid| lineage.includes(pid)), inherited.is_some_and(|me| me.id == pane.id))
        })
    };
    let id = entries[inventory.listed_as(lineage.find_terminal(pane_on)?)].pane.id.clone();
    Some(Me { id, determined_by: "tty", missing: Error::NoCurrentSession("this server's pane was not found".into()) })
}

fn nowhere() -> Error {
    Error::NoCurrentSession("this server does not run inside an iTerm2 or tmux pane that it can see".into())
}

pub(in crate::gate) fn unknown_because(error: &Error) -> Error {
    Error::NoCurrentSession(error.to_string().trim_end_matches('.').into())
}
