//! Adding what the process table says to what the terminals say.

use std::collections::BTreeSet;

use super::PaneInventory;
use crate::gate::Gate;
use crate::model::Pane;
use crate::system::process::{Freshness, Occupants};
use crate::system::rule_file;

/// What the process table says of one pane.
#[derive(Clone, Default)]
pub enum Processes {
    /// It was not asked, or it has none of the pane's processes: they have ended, or are on another machine.
    #[default]
    Unseen,
    /// It could not be read.
    Unreadable,
    Seen(Box<Occupants>),
}

impl Gate {
    /// Looks up every local pane in one reading. A twin shares what is found for the other.
    pub(in crate::gate) async fn add_jobs(&self, inventory: &mut PaneInventory, freshness: Freshness) {
        let entries = &mut inventory.entries;
        let local = Vec::from_iter((0..entries.len()).filter(|&index| self.is_local(entries[index].backend)));
        let found =
            self.processes_of(&Vec::from_iter(local.iter().map(|&index| &entries[index].pane)), freshness).await;
        for (index, processes) in local.into_iter().zip(found) {
            if matches!(processes, Processes::Unseen) {
                continue;
            }
            for index in entries[index].twin.into_iter().chain([index]) {
                processes.describe(&mut entries[index].pane);
                entries[index].processes = processes.clone();
            }
        }
    }

    /// Fills in the ports of those panes whose job is known, from one reading. `process_warnings` tells of a failure.
    pub async fn add_ports(&self, panes: Vec<&mut Pane>) {
        self.add_ports_with(panes, Freshness::WhileUnchanged).await;
    }

    pub(in crate::gate) async fn add_ports_with(&self, panes: Vec<&mut Pane>, freshness: Freshness) {
        let groups = panes.iter().flat_map(|pane| &pane.foreground).flat_map(|job| &job.server_groups);
        let has_odd_name = panes.iter().flat_map(|pane| &pane.foreground).any(|job| job.has_odd_name);
        let Ok(ports) = self.processes.ports.of(groups.copied().collect(), has_odd_name, freshness).await else {
            return;
        };
        for pane in panes {
            pane.ports = pane.foreground.as_ref().map(|job| {
                let own = job.server_groups.iter().filter_map(|group| ports.get(group)).flatten();
                BTreeSet::from_iter(own.copied()).into_iter().collect()
            });
        }
    }

    /// What a listing must say if `ps` has failed, or `lsof` when it was asked for ports.
    pub async fn process_warnings(&self) -> Vec<String> {
        let failures = [("processes", self.processes.failure().await), ("ports", self.processes.ports.failure().await)];
        let warning = |(facts, error): (_, Option<_>)| Some(format!("Panes' {facts} are unknown. {}", error?));
        failures.into_iter().filter_map(warning).collect()
    }

    /// Looks up one local pane.
    pub(in crate::gate) async fn processes_in(&self, pane: &Pane) -> Processes {
        self.processes_of(&[pane], Freshness::WhileUnchanged).await.pop().unwrap_or_default()
    }

    async fn processes_of(&self, panes: &[&Pane], freshness: Freshness) -> Vec<Processes> {
        let rules = rule_file::rules();
        match self.processes.occupants(panes, freshness, &|name| rules.states.agent_name(name)).await {
            Ok(found) => {
                found.into_iter().map(|found| found.map(Box::new).map_or(Processes::Unseen, Processes::Seen)).collect()
            }
            Err(error) => {
                self.unreadable_table.call_once(|| tracing::warn!("Panes' processes are unknown, since {error}"));
                vec![Processes::Unreadable; panes.len()]
            }
        }
    }
}

impl Processes {
    pub fn seen(&self) -> Option<&Occupants> {
        if let Self::Seen(occupants) = self { Some(occupants) } else { None }
    }

    /// Fills in the pane's job, and corrects its directory where the terminal gave a wrapper's.
    pub fn describe(&self, pane: &mut Pane) {
        let Some(occupants) = self.seen() else { return };
        pane.foreground = Some(occupants.job.clone());
        // A status lasts no longer than the job that it was set for. One that was set in another way has no origin.
        pane.status_origin.take_if(|origin| Some(&origin.status) != pane.agent_status.as_ref());
        if pane.status_origin.take_if(|origin| origin.job != occupants.job.root).is_some() {
            pane.agent_status = None;
        }
        // A terminal can name the job after the `login` that started it.
        if occupants.is_below_login && !occupants.all_names.iter().any(|name| name == "login") {
            pane.job_aliases.retain(|name| name != "login");
            if pane.job.as_deref() == Some("login") {
                pane.job = occupants.job.names.first().cloned();
            }
        }
        if let Some(directory) = &occupants.directory {
            pane.other_directories.extend(pane.working_directory.replace(directory.clone()));
        }
    }
}
