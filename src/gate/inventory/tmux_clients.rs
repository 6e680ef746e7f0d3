//! Panes in which a tmux client runs, or has run.
//!
//! A client draws other panes, hidden ones too, and its rows do not say which. So such a pane gives no text, and the
//! caller is sent to the pane inside it.

use super::{Entry, PaneInventory};
use crate::analysis::programs::is_remote_shell;
use crate::error::Error;
use crate::gate::Gate;
use crate::model::{Depth, Holder, TmuxClient, TmuxSign};
use crate::system::process::Freshness;
use crate::text::Capture;

/// How the line starts that a tmux client prints as it ends.
const PARTING_LINES: [&str; 6] =
    ["[detached", "[exited]", "[server exited", "[lost tty]", "[lost server]", "[terminated]"];

impl Gate {
    /// Notes which tmux pane each terminal displays. `clients` are by back end.
    pub(in crate::gate) fn link_tmux_clients(&self, inventory: &mut PaneInventory, clients: &[(usize, TmuxClient)]) {
        for (backend, client) in clients.iter().filter(|(_, client)| !client.control_mode) {
            let inner = inventory.position(&client.pane);
            let holds_client = |Entry { pane, .. }: &Entry| match self.is_local(*backend) {
                true => pane.tty.as_ref() == Some(&client.tty),
                // A remote client's tty means nothing here, so its size has to stand in for it.
                false => {
                    pane.alternate_screen
                        && pane.size == client.size
                        && pane.job.as_deref().is_some_and(is_remote_shell)
                }
            };
            let local = inventory.entries.iter_mut().filter(|entry| self.is_local(entry.backend));
            local.filter(|entry| holds_client(entry)).for_each(|outer| outer.displays = inner);
        }
        // The person who looks at a terminal with tmux in it is looking at a tmux pane.
        inventory.focused = inventory.focused.map(|focused| inventory.entries[focused].displays.unwrap_or(focused));
    }

    /// Why an entry gives no text, if a tmux client runs in it.
    pub(in crate::gate) fn refusal_of_text(&self, inventory: &PaneInventory, index: usize) -> Option<Error> {
        let Entry { pane, displays, .. } = &inventory.entries[index];
        // Behind a pty wrapper, only the process table shows the client.
        let wraps_client = pane.foreground.as_ref().is_some_and(|job| {
            job.holder == Holder::RemoteShell && job.names.iter().any(|name| TmuxSign::is_client(name))
        });
        let runs_client = pane.alternate_screen && (pane.visibility.tmux == TmuxSign::Named || wraps_client);
        let remedy = match displays.map(|inner| &inventory.entries[inner]) {
            Some(inner) if inner.in_scope => format!("Read session_id {}, which it displays", inner.pane.id),
            Some(_) => "Read a tmux pane that list_sessions gives".into(),
            None if runs_client && self.scope.guards_other_tmux_servers => {
                "Read a tmux pane that list_sessions gives. If it gives none, the person can add that server with \
                 --tmux-socket"
                    .into()
            }
            None => return None,
        };
        Some(Error::Refused(format!("Pane {} only shows tmux, so its own text is unavailable. {remedy}.", pane.id)))
    }

    /// Whether any tmux pane is hidden, or may be, or has been while this process ran.
    pub(in crate::gate) async fn hides_tmux_panes(&self) -> bool {
        if self.scope.has_selectors() || self.scope.has_seen_hidden_tmux_pane() {
            return true;
        }
        let is_stopped = |error: &Error| matches!(error, Error::Absent(_) | Error::NotRunning(_));
        match self.inventory_of(Depth::Names, Freshness::Now, |backend| backend.traits().is_multiplexer).await {
            Ok(inventory) => {
                inventory.entries.iter().any(|entry| entry.pane.visibility.hidden)
                    || !inventory.failures.iter().all(|(_, error)| is_stopped(error))
            }
            Err(Error::Several(errors)) => !errors.iter().all(is_stopped),
            Err(error) => !is_stopped(&error),
        }
    }
}

/// The first row that is surely not a tmux client's, if the capture shows that one has ended.
///
/// iTerm2 moves rows of the alternate screen into the history, where nothing tells them from the shell's own.
pub(in crate::gate) fn first_row_after_client(capture: &Capture) -> Option<u64> {
    let is_parting_line = |text: &str| PARTING_LINES.iter().any(|start| text.starts_with(start));
    let index = capture.rows.iter().rposition(|row| is_parting_line(row.text()))?;
    Some((capture.first_row + index as u64).min(capture.frame.screen_top))
}

impl PaneInventory {
    /// The entries whose text shows in this one, because a tmux client runs there.
    pub fn displayed_in(&self, index: usize) -> impl Iterator<Item = usize> {
        let tab_of = move |inner: usize| (0..self.entries.len()).filter(move |&other| self.share_a_tab(inner, other));
        self.entries[index].displays.into_iter().flat_map(tab_of)
    }
}
