//! Who runs in a pane, from the process table.
//!
//! `table` runs `ps`, `invocation` reads one command line, and `occupants` finds a pane's job. This file decides when
//! `ps` must run again: waits and the dashboard ask several times a second, and a reading costs several captures.
//! Where `system` can read one pane's processes alone, a question about one pane needs no `ps`.

mod invocation;
mod occupants;
mod system;
mod table;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::Instant;

pub use self::invocation::{Invocation, is_pty_wrapper, is_shell, may_stand_for_another};
use self::occupants::Knowledge;
pub use self::occupants::Occupants;
pub use self::system::{is_raw, own_lineage};
pub use self::table::{Process, Table};
use crate::error::Result;
use crate::locked;
use crate::model::{Holder, Pane};
use crate::system::rule_file;

/// How long a reading serves for a shell. A script that it starts has the shell's own name, so nothing else would tell.
const REUSE_FOR_A_SHELL: Duration = Duration::from_millis(100);
/// The same for a program that is still there. Only its helpers can have changed.
const REUSE_FOR_A_PROGRAM: Duration = Duration::from_secs(1);
/// The same for a pane that has printed nothing, not even an echo, since the reading.
const REUSE_WHILE_SILENT: Duration = Duration::from_secs(3);
/// A terminal may count a silence in whole seconds.
const SILENCE_MARGIN: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freshness {
    /// The reading begins after it is asked for.
    Now,
    /// A recent reading will do, while nothing shows that a job has changed.
    WhileUnchanged,
}

/// Readings of the process table, shared by all callers.
#[derive(Default)]
pub struct Processes {
    latest: tokio::sync::Mutex<Option<Arc<Reading>>>,
    /// By pane id.
    last_seen: Mutex<HashMap<String, Seen>>,
}

struct Reading {
    began: Instant,
    table: Result<Table>,
    /// The working directories that have been asked for, by process.
    directories: Mutex<HashMap<u32, Option<String>>>,
}

/// A pane's job, and what its terminal said at the time.
struct Seen {
    at: Instant,
    terminal_says: TerminalFacts,
    holder: Holder,
    roots: Vec<u32>,
}

#[derive(PartialEq)]
struct TerminalFacts {
    pid: Option<u32>,
    job: Option<String>,
    job_aliases: Vec<String>,
    alternate_screen: bool,
}

impl TerminalFacts {
    fn of(pane: &Pane) -> Self {
        let (job, job_aliases) = (pane.job.clone(), pane.job_aliases.clone());
        Self { pid: pane.pid, job, job_aliases, alternate_screen: pane.alternate_screen }
    }
}

impl Processes {
    /// The occupants of each of these local panes, from one reading. `None` for a pane that has no processes.
    pub async fn occupants(&self, panes: &[&Pane], freshness: Freshness) -> Result<Vec<Option<Occupants>>> {
        let living = || panes.iter().filter(|pane| pane.tty.is_some() && !pane.is_dead);
        if living().next().is_none() {
            return Ok(vec![None; panes.len()]);
        }
        let serves = |age| freshness == Freshness::WhileUnchanged && living().all(|pane| self.is_unchanged(pane, age));
        let reading = self.reading(serves).await;
        let found = reading.occupants(panes).await?;
        self.remember(panes, &found);
        Ok(found)
    }

    /// Gives `look` a recent table, if there is one to be had.
    pub async fn with_table<T>(&self, look: impl FnOnce(&Table) -> T) -> Option<T> {
        self.reading(|age| age < REUSE_FOR_A_PROGRAM).await.table.as_ref().ok().map(look)
    }

    /// The latest reading if it began after this call or `serves` at its age, or else a new one.
    async fn reading(&self, serves: impl Fn(Duration) -> bool) -> Arc<Reading> {
        let asked = Instant::now();
        let mut latest = self.latest.lock().await;
        if let Some(reading) =
            latest.as_ref().filter(|reading| reading.began > asked || serves(reading.began.elapsed()))
        {
            return reading.clone();
        }
        let began = Instant::now();
        locked(&self.last_seen).retain(|_, seen| seen.at.elapsed() < REUSE_WHILE_SILENT);
        latest.insert(Arc::new(Reading::new(began, Table::read().await))).clone()
    }

    /// Whether a reading of this age can be taken to describe the pane still.
    fn is_unchanged(&self, pane: &Pane, age: Duration) -> bool {
        locked(&self.last_seen).get(&pane.id).is_some_and(|seen| {
            let reuse = match seen.holder {
                _ if pane.silent_for.is_some_and(|silence| silence > age + SILENCE_MARGIN) => REUSE_WHILE_SILENT,
                Holder::Shell => REUSE_FOR_A_SHELL,
                Holder::Passage | Holder::Program => REUSE_FOR_A_PROGRAM,
            };
            age < reuse
                && seen.terminal_says == TerminalFacts::of(pane)
                && seen.roots.iter().copied().all(system::is_alive)
        })
    }

    fn remember(&self, panes: &[&Pane], found: &[Option<Occupants>]) {
        let (at, mut last_seen) = (Instant::now(), locked(&self.last_seen));
        for (pane, occupants) in panes.iter().zip(found) {
            let (holder, roots) =
                occupants.as_ref().map(|found| (found.job.holder, found.roots.clone())).unwrap_or_default();
            last_seen.insert(pane.id.clone(), Seen { at, terminal_says: TerminalFacts::of(pane), holder, roots });
        }
    }
}

/// The occupants of one local pane, from its own processes alone. `None` if it takes the whole table to tell.
pub async fn occupants_without_table(pane: &Pane) -> Option<Occupants> {
    let family = system::family_of(pane.pid.filter(|_| !pane.is_dead)?)?;
    Reading::new(Instant::now(), Ok(family)).occupants(&[pane]).await.ok()?.pop()?
}

impl Reading {
    fn new(began: Instant, table: Result<Table>) -> Self {
        Self { began, table, directories: Mutex::default() }
    }

    async fn occupants(&self, panes: &[&Pane]) -> Result<Vec<Option<Occupants>>> {
        let table = self.table.as_ref().map_err(Clone::clone)?;
        let mut found = {
            let rules = rule_file::rules();
            let agent_named = |program: &str| rules.states.agent_name(program);
            let knowledge = Knowledge { agent_named: &agent_named, is_raw: &is_raw, own_pid: std::process::id() };
            Vec::from_iter(panes.iter().map(|pane| Occupants::of(pane, table, &knowledge)))
        };
        let lacking = panes.iter().zip(&mut found).filter_map(|(pane, occupants)| {
            occupants.as_mut().filter(|occupants| occupants.is_wrapped || pane.working_directory.is_none())
        });
        self.fill_directories(lacking.collect()).await;
        Ok(found)
    }

    async fn fill_directories(&self, lacking: Vec<&mut Occupants>) {
        let first_roots = lacking.iter().filter_map(|occupants| occupants.roots.first().copied());
        let unasked = Vec::from_iter(first_roots.filter(|pid| !locked(&self.directories).contains_key(pid)));
        let mut answers = system::directories(&unasked).await;
        let mut known = locked(&self.directories);
        known.extend(unasked.into_iter().map(|pid| (pid, answers.remove(&pid))));
        for occupants in lacking {
            occupants.directory = occupants.roots.first().and_then(|pid| known.get(pid)?.clone());
        }
    }
}
