//! Twins: a tmux pane, and the session in which iTerm2's `tmux -CC` integration displays it.

use super::{Entry, PaneInventory};
use crate::error::Error;
use crate::gate::Gate;
use crate::model::{Role, TmuxClient};

impl Gate {
    /// Pairs the twins. Pane numbers repeat across servers, so a twin's server must also show iTerm2's control client.
    pub(in crate::gate) fn match_twins(&self, entries: &mut [Entry], clients: &[(usize, TmuxClient)]) {
        for index in 0..entries.len() {
            let Role::Mirror { pane, window } = entries[index].pane.role else { continue };
            let is_gateway =
                |tty: &str| entries.iter().any(|e| e.pane.role == Role::Gateway && e.pane.tty.as_deref() == Some(tty));
            let is_twin = |other: &Entry| {
                let Role::Tmux { pane: other_pane, window: other_window } = other.pane.role else { return false };
                let mut controllers =
                    clients.iter().filter(|(backend, client)| *backend == other.backend && client.control_mode);
                // A remote client's tty means nothing here, so the size has to stand in for it.
                let is_iterm2 = |client: &TmuxClient| match self.is_local(other.backend) {
                    true => is_gateway(&client.tty),
                    false => other.pane.size == entries[index].pane.size,
                };
                pane == other_pane
                    && window.is_none_or(|window| window == other_window)
                    && controllers.any(|(_, client)| is_iterm2(client))
            };
            let namesakes = entries.iter().filter(|other| other.pane.role == entries[index].pane.role).count();
            let twins: Vec<usize> = (0..entries.len()).filter(|&other| is_twin(&entries[other])).collect();
            if let ([twin], 1) = (&twins[..], namesakes) {
                (entries[index].twin, entries[*twin].twin) = (Some(*twin), Some(index));
            }
        }
    }

    /// Whether an entry's twin is hidden, or may be: where twins cannot be paired, each that could be it counts, and so
    /// does a terminal that failed to list its panes.
    pub(in crate::gate) fn may_have_hidden_twin(
        &self,
        inventory: &PaneInventory,
        index: usize,
        is_hidden: impl Fn(usize) -> bool,
    ) -> bool {
        let entry = &inventory.entries[index];
        let could_be_twin = |other: &usize| match (&entry.pane.role, &inventory.entries[*other].pane.role) {
            (Role::Mirror { pane: a, .. }, Role::Tmux { pane: b, .. })
            | (Role::Tmux { pane: a, .. }, Role::Mirror { pane: b, .. }) => {
                a == b && inventory.entries[*other].twin.is_none()
            }
            _ => false,
        };
        let could_hold_twin = |(backend, error): &(usize, Error)| {
            let failed = self.backends[*backend].traits();
            let has_no_panes = failed.exits_with_last_pane && matches!(error, Error::NotRunning(_));
            failed.is_multiplexer != self.backends[entry.backend].traits().is_multiplexer && !has_no_panes
        };
        match entry.twin {
            Some(twin) => is_hidden(twin),
            None if !entry.pane.visibility.mirrored => false,
            None => {
                inventory.failures.iter().any(could_hold_twin)
                    || (0..inventory.entries.len()).filter(could_be_twin).any(is_hidden)
            }
        }
    }
}

impl PaneInventory {
    /// An entry, and its twin if it has one.
    pub fn with_twin(&self, index: usize) -> impl Iterator<Item = usize> + use<> {
        std::iter::once(index).chain(self.entries[index].twin)
    }

    /// The entry under which a pane is listed. Of twins it is iTerm2's, which can show a badge and a colour.
    pub fn listed_as(&self, index: usize) -> usize {
        let entry = &self.entries[index];
        entry.twin.filter(|_| matches!(entry.pane.role, Role::Tmux { .. })).unwrap_or(index)
    }

    /// Whether `other` is this entry or its twin.
    pub fn is(&self, index: usize, other: Option<usize>) -> bool {
        self.with_twin(index).any(|same| other == Some(same))
    }
}
