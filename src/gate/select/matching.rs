//! Which panes of an inventory a selector finds.

use std::path::PathBuf;

use super::selector::{Rule, Selector, real_paths};
use crate::gate::Gate;
use crate::gate::inventory::jobs::Processes;
use crate::gate::inventory::{Entry, PaneInventory};
use crate::system::rule_file;

/// The fewest characters of a long id that name a pane.
const MIN_PREFIX: usize = 4;

/// How well a pane fits a selector, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Means,
    /// Too loose to pick a pane by, but enough to hide one.
    MayMean,
}

pub struct Matcher<'a> {
    gate: &'a Gate,
    inventory: &'a PaneInventory,
    selector: &'a Selector,
    /// Other spellings of the selector's text: a directory's real paths, or an agent's usual name.
    synonyms: Vec<String>,
    project: Option<PathBuf>,
}

impl<'a> Matcher<'a> {
    pub fn new(gate: &'a Gate, inventory: &'a PaneInventory, selector: &'a Selector) -> Self {
        let synonyms = match &selector.rule {
            Rule::Directory(part) => real_paths(part),
            Rule::Agent(name) => Vec::from_iter(rule_file::rules().states.agent_name(name)),
            _ => Vec::new(),
        };
        let project = match &selector.rule {
            Rule::Project(directory) => gate.project_root(directory.as_deref(), inventory).ok(),
            _ => None,
        };
        Self { gate, inventory, selector, synonyms, project }
    }

    /// Those of `candidates` that the selector means.
    pub fn meant(&self, candidates: impl Iterator<Item = usize>) -> Vec<usize> {
        candidates.filter(|&index| self.fit(index) == Some(Fit::Means)).collect()
    }

    /// The better of an entry's fit and its twin's.
    pub fn fit(&self, index: usize) -> Option<Fit> {
        self.inventory.with_twin(index).filter_map(|index| self.fit_of(index)).min()
    }

    fn fit_of(&self, index: usize) -> Option<Fit> {
        let (inventory, entry) = (self.inventory, &self.inventory.entries[index]);
        let pane = &entry.pane;
        let tab_name = pane.place.as_ref().and_then(|place| place.tab_name.as_ref());
        let is_me = inventory.is(index, inventory.me);
        match &self.selector.rule {
            Rule::Me => is_me.then_some(Fit::Means),
            Rule::Focused => (inventory.focused == Some(index)).then_some(Fit::Means),
            Rule::Sibling => inventory.me.filter(|&me| !is_me && inventory.share_a_tab(me, index)).map(|_| Fit::Means),
            Rule::Others => first([
                (Fit::Means, !is_me && self.gate.refusal_of_text(inventory, index).is_none()),
                (Fit::MayMean, !is_me),
            ]),
            Rule::Title(part) => {
                first([(Fit::Means, contain([&pane.title], part)), (Fit::MayMean, contain(tab_name, part))])
            }
            // A tab that has no name shows a pane's title.
            Rule::Tab(part) => contain(tab_name.or(Some(&pane.title)), part).then_some(Fit::Means),
            Rule::Job(part) => Self::by_job(entry, part),
            Rule::Command(part) => self.by_command(entry, part),
            Rule::Agent(name) => self.by_agent(entry, name),
            Rule::Directory(part) => self.by_directory(entry, &part.to_lowercase()),
            Rule::Port(port) => pane.ports.as_ref()?.contains(port).then_some(Fit::Means),
            Rule::Project(_) => self.gate.is_in_project(self.project.as_ref()?, inventory, index).then_some(Fit::Means),
            Rule::Word => self.by_word(entry),
        }
    }

    fn by_job(Entry { pane, processes, .. }: &Entry, part: &str) -> Option<Fit> {
        let program = part.split(' ').next().and_then(|path| path.rsplit('/').next()).unwrap_or(part);
        let in_job = pane.foreground.iter().flat_map(|job| job.names.iter().chain(&job.agent));
        first([
            (Fit::Means, contain(&pane.job, part)),
            (Fit::Means, contain(in_job.chain(&pane.job_aliases), part)),
            (Fit::MayMean, contain(processes.all_names(), part)),
            // People also give a program by its path, or with its arguments.
            (Fit::MayMean, processes.all_names().iter().any(|name| name.to_lowercase() == program)),
        ])
    }

    fn by_command(&self, Entry { pane, processes, .. }: &Entry, part: &str) -> Option<Fit> {
        // The command line that passed us this selector is no match for it.
        let quoted = self.selector.text.to_lowercase();
        let holds = |line: &String| line.to_lowercase().split(&quoted).any(|piece| piece.contains(part));
        let is_named = pane.job.iter().chain(&pane.job_aliases).any(holds);
        first([
            (Fit::Means, pane.foreground.iter().flat_map(|job| &job.command).any(holds)),
            (Fit::Means, pane.foreground.is_none() && is_named),
            (Fit::MayMean, is_named || processes.all_command_lines().iter().any(holds)),
        ])
    }

    fn by_agent(&self, Entry { pane, processes, .. }: &Entry, name: &str) -> Option<Fit> {
        let is_meant = |agent: &String| agent.eq_ignore_ascii_case(name) || self.synonyms.contains(agent);
        let rules = rule_file::rules();
        let agent_named = |program: &str| rules.states.agent_name(program);
        let runs = |process: &String| agent_named(process).is_some_and(|agent| is_meant(&agent));
        let is_named = pane.job.iter().chain(&pane.job_aliases).any(runs);
        first([
            (Fit::Means, pane.foreground.as_ref().map_or(is_named, |job| job.agent.iter().any(is_meant))),
            (Fit::MayMean, is_named || processes.all_names().iter().any(runs)),
        ])
    }

    fn by_directory(&self, Entry { pane, backend, .. }: &Entry, part: &str) -> Option<Fit> {
        let spelt = |directory: &str| format!("{directory}/").to_lowercase();
        let holds = |directory: &str| {
            let directory = spelt(directory);
            directory.contains(part) || self.synonyms.iter().any(|path| directory.starts_with(path))
        };
        let is_local = self.gate.backends[*backend].is_local();
        let leads_there = |directory: &String| {
            let real = || std::fs::canonicalize(directory).ok();
            holds(directory) || is_local && real().is_some_and(|real| holds(&real.to_string_lossy()))
        };
        let was_there = || pane.other_directories.iter().any(leads_there);
        match &pane.working_directory {
            Some(directory) if leads_there(directory) => Some(Fit::Means),
            Some(_) => was_there().then_some(Fit::MayMean),
            None => was_there().then_some(Fit::Means),
        }
    }

    fn by_word(&self, Entry { pane, backend, .. }: &Entry) -> Option<Fit> {
        let (word, terminal) = (&self.selector.text, &self.gate.backends[*backend]);
        let starts_id = || {
            let start =
                pane.id.get(..word.len()).filter(|_| terminal.traits().has_long_ids && word.len() >= MIN_PREFIX);
            start.is_some_and(|start| start.eq_ignore_ascii_case(word))
        };
        let is_id = terminal.claim(word).map_or_else(starts_id, |id| id == pane.id);
        let place = pane.place.as_ref();
        let mut containers =
            place.into_iter().flat_map(|place| [&place.tab_id, &place.window_id]).chain(&pane.addresses);
        let names = place.into_iter().flat_map(|place| [&place.tab_name, &place.window_name]).flatten();
        let loosely = word.trim_end_matches(':').to_lowercase();
        let in_session = format!("{loosely}:");
        first([
            (Fit::Means, is_id || pane.own_name.as_ref() == Some(word)),
            (Fit::Means, containers.any(|container| container == word)),
            (Fit::Means, place.is_some_and(|place| place.tab_name.as_ref() == Some(word))),
            (Fit::MayMean, names.chain([&pane.title, &pane.name]).any(|name| name.trim().to_lowercase() == loosely)),
            // A listing adds the id to a name that several panes have.
            (
                Fit::MayMean,
                word.strip_suffix(')').and_then(|it| it.rsplit_once(" (")).is_some_and(|it| pane.id.starts_with(it.1)),
            ),
            // A window that is in several tmux sessions is listed under one, and has an address in each.
            (Fit::MayMean, pane.addresses.iter().any(|address| address.to_lowercase().starts_with(&in_session))),
        ])
    }
}

impl Processes {
    fn all_names(&self) -> &[String] {
        self.seen().map_or(&[], |occupants| &occupants.all_names)
    }

    fn all_command_lines(&self) -> &[String] {
        self.seen().map_or(&[], |occupants| &occupants.all_command_lines)
    }
}

/// The first fit that holds.
fn first<const N: usize>(fits: [(Fit, bool); N]) -> Option<Fit> {
    fits.into_iter().find_map(|(fit, holds)| holds.then_some(fit))
}

/// Whether any of `texts` contains `part`, which is in lower case.
fn contain<'a>(texts: impl IntoIterator<Item = &'a String>, part: &str) -> bool {
    texts.into_iter().any(|text| text.to_lowercase().contains(part))
}
