//! Which panes are in a project.

use std::path::{Path, PathBuf};

use super::selector::expand_home;
use crate::error::{Error, Result};
use crate::gate::inventory::PaneInventory;
use crate::gate::{Gate, Listing};
use crate::model::{Depth, Holder};
use crate::system::process::{Freshness, Invocation, Process, Table};
use crate::system::{checkout, process, rule_file};

impl Gate {
    /// The project that holds `directory`, or else the caller's, and its panes other than the caller's own.
    pub async fn list_project(&self, directory: Option<&str>) -> Result<(PathBuf, Listing<'_>)> {
        let mut inventory = self.inventory_with(Depth::Jobs, Freshness::Now).await?;
        self.locate_me(&mut inventory).await;
        self.add_job_directories(&mut inventory).await;
        let root = self.project_root(directory, &inventory)?;
        let members = inventory.shown().filter(|&index| self.is_in_project(&root, &inventory, index));
        let listing = self.listing(&inventory, members);
        Ok((root, listing))
    }

    /// False if no program but an agent holds any terminal in the project at `root`. It asks the system alone, which is
    /// quicker than connecting to iTerm2.
    pub async fn may_run_in(&self, root: &Path) -> bool {
        let rules = rule_file::rules();
        let may_be_a_watcher = |process: &&Process| {
            let invocation = Invocation::of(process);
            let is_an_agent = || invocation.names().any(|name| rules.states.agent_name(name).is_some());
            let is_a_job = process.in_foreground && process.pid == process.group && process.pid != std::process::id();
            is_a_job && !invocation.is_interactive_shell() && !invocation.leads_elsewhere() && !is_an_agent()
        };
        let jobs = |table: &Table| Vec::from_iter(table.all().iter().filter(may_be_a_watcher).map(|job| job.pid));
        let Some(jobs) = self.processes.with_table(jobs).await else { return true };
        let directories = process::directories(&jobs).await;
        directories.map_or(true, |found| found.values().any(|directory| checkout::holds(root, Path::new(directory))))
    }

    /// A relative `directory` starts from the caller's.
    pub(in crate::gate) fn project_root(&self, directory: Option<&str>, inventory: &PaneInventory) -> Result<PathBuf> {
        let given =
            directory.map(str::trim).filter(|text| !text.is_empty()).map(|text| PathBuf::from(expand_home(text)));
        let path = match given {
            Some(path) if path.is_absolute() => path,
            relative => self.caller_directory(inventory)?.join(relative.unwrap_or_default()),
        };
        // Models also give the file that they have edited.
        match if path.is_file() { path.parent() } else { Some(&*path) }.filter(|path| path.is_dir()) {
            Some(directory) => Ok(checkout::root_of(directory)),
            None => Err(Error::argument("directory", format!("does not exist on this machine: {}.", path.display()))),
        }
    }

    /// That of the caller's pane. An editor's agent has none, and its client starts us in its project.
    fn caller_directory(&self, inventory: &PaneInventory) -> Result<PathBuf> {
        let me = inventory.me.filter(|_| self.default_pane.shows_caller());
        let of_pane = me.and_then(|me| {
            inventory.with_twin(me).find_map(|it| inventory.entries[it].pane.working_directory.as_ref())
        });
        let is_a_project = |path: &PathBuf| path.parent().is_some() && Some(path) != std::env::home_dir().as_ref();
        let own =
            || std::env::current_dir().ok().filter(|path| is_a_project(path) && !self.default_pane.is_undecided());
        of_pane.map(PathBuf::from).or_else(own).ok_or_else(|| {
            let remedy = "Give its absolute path, as directory or as project:PATH.";
            Error::Refused(format!("The caller's project is unknown, since it has no pane that says. {remedy}"))
        })
    }

    pub(in crate::gate) fn is_in_project(&self, root: &Path, inventory: &PaneInventory, index: usize) -> bool {
        let is_inside = |index: usize| {
            let entry = &inventory.entries[index];
            let known = entry.pane.working_directory.iter().chain(&entry.job_directory);
            let outlasting = entry.pane.other_directories.iter().filter(|_| entry.pane.working_directory.is_none());
            self.is_local(entry.backend) && known.chain(outlasting).any(|it| checkout::holds(root, Path::new(it)))
        };
        !(inventory.is(index, inventory.me) && self.default_pane.shows_caller())
            && inventory.with_twin(index).any(is_inside)
    }

    /// Asks the system where programs run, for the terminals that know only where their shells last were.
    pub(in crate::gate) async fn add_job_directories(&self, inventory: &mut PaneInventory) {
        let root_of = |entry: &crate::gate::inventory::Entry| {
            let job =
                entry.pane.foreground.as_ref().filter(|job| job.holder == Holder::Program && job.agent.is_none())?;
            self.backends[entry.backend].traits().reports_shell_directory.then_some(job.root)
        };
        let roots = Vec::from_iter(inventory.entries.iter().filter_map(root_of));
        let directories = process::directories(&roots).await.unwrap_or_default();
        for entry in &mut inventory.entries {
            entry.job_directory = root_of(entry).and_then(|root| directories.get(&root)).cloned();
        }
    }
}
