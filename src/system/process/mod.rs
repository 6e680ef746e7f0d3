//! Who runs in a pane, from the process table.
//!
//! `table` runs `ps`, `invocation` reads one command line, and `occupants` finds a pane's job. This file decides when
//! `ps` must run again: waits and the dashboard ask several times a second, and a reading costs several captures.

mod budget;
mod invocation;
mod lsof;
mod occupants;
mod paths;
mod ports;
mod system;
mod table;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustix::termios::LocalModes;
use tokio::time::Instant;

use self::budget::Budget;
pub use self::invocation::{Invocation, is_pty_wrapper, is_shell, may_stand_for_another};
pub use self::lsof::directories;
use self::occupants::Knowledge;
pub use self::occupants::Occupants;
pub use self::ports::Ports;
pub use self::system::is_raw;
pub use self::table::{Process, Table};
use crate::error::{Error, Result};
use crate::model::{Holder, Pane};
use crate::sync::locked;

/// How long a reading serves for a shell. A script that it starts has the shell's own name, so little else would tell.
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
    budget: Mutex<Budget>,
    pub ports: Ports,
}

/// Gives the coding agent that runs under a process's name.
pub type AgentNamer<'a> = &'a (dyn Fn(&str) -> Option<String> + Sync);

struct Reading {
    began: Instant,
    table: Result<Table>,
    /// The working directories that have been asked for, by process.
    directories: Mutex<HashMap<u32, Option<String>>>,
}

/// A pane's job, and the signs of it at the time.
struct Seen {
    at: Instant,
    signs: Signs,
    holder: Holder,
    roots: Vec<u32>,
}

/// What changes with a pane's job, and is known without `ps`.
struct Signs {
    pid: Option<u32>,
    alternate_screen: bool,
    /// A shell switches these as it starts a command and as it prompts again, before iTerm2 names the new job.
    tty_modes: Option<LocalModes>,
    job_names: Vec<String>,
}

impl Signs {
    fn of(pane: &Pane) -> Self {
        let tty_modes = pane.tty.as_deref().filter(|_| !pane.is_dead).and_then(system::local_modes);
        let job_names = pane.job.iter().chain(&pane.job_aliases).cloned().collect();
        Self { pid: pane.pid, alternate_screen: pane.alternate_screen, tty_modes, job_names }
    }
}

impl Processes {
    /// The occupants of each of these local panes, from one reading. `None` for a pane that has no processes.
    pub async fn occupants(
        &self,
        panes: &[&Pane],
        freshness: Freshness,
        agent_named: AgentNamer<'_>,
    ) -> Result<Vec<Option<Occupants>>> {
        let is_living = |pane: &Pane| pane.tty.is_some() && !pane.is_dead;
        if !panes.iter().any(|pane| is_living(pane)) {
            return Ok(vec![None; panes.len()]);
        }
        let signs = Vec::from_iter(panes.iter().map(|pane| Signs::of(pane)));
        let serves = |reading: &Reading| match freshness {
            Freshness::Now => false,
            _ if reading.table.is_err() => self.is_recent(reading),
            _ => panes.iter().zip(&signs).all(|(pane, signs)| !is_living(pane) || self.describes(reading, pane, signs)),
        };
        let found = self.reading(serves).await.occupants(panes, agent_named).await?;
        self.remember(panes, signs, &found);
        Ok(found)
    }

    /// Gives `look` a recent table, if there is one to be had.
    pub async fn with_table<T>(&self, look: impl FnOnce(&Table) -> T) -> Option<T> {
        self.reading(|reading| self.is_recent(reading)).await.table.as_ref().ok().map(look)
    }

    /// Why the latest reading failed, if it did.
    pub async fn failure(&self) -> Option<Error> {
        self.latest.lock().await.as_ref()?.table.as_ref().err().cloned()
    }

    /// The latest reading if it began after this call or `serves`, or else a new one.
    async fn reading(&self, serves: impl Fn(&Reading) -> bool) -> Arc<Reading> {
        let asked = Instant::now();
        let mut latest = self.latest.lock().await;
        if let Some(reading) = latest.as_ref().filter(|reading| reading.began > asked || serves(reading)) {
            return reading.clone();
        }
        let began = Instant::now();
        locked(&self.last_seen).retain(|_, seen| seen.at.elapsed() < REUSE_WHILE_SILENT);
        let table = Table::read().await;
        locked(&self.budget).charge(began);
        latest.insert(Arc::new(Reading { began, table, directories: Mutex::default() })).clone()
    }

    fn is_recent(&self, reading: &Reading) -> bool {
        reading.began.elapsed() < REUSE_FOR_A_PROGRAM || locked(&self.budget).is_spent()
    }

    /// Whether a reading can be taken to describe the pane still. While the budget is spent, age does not count.
    fn describes(&self, reading: &Reading, pane: &Pane, signs: &Signs) -> bool {
        let (age, is_spent) = (reading.began.elapsed(), locked(&self.budget).is_spent());
        locked(&self.last_seen).get(&pane.id).is_some_and(|seen| {
            let reuse = match seen.holder {
                _ if pane.silent_for.is_some_and(|silence| silence > age + SILENCE_MARGIN) => REUSE_WHILE_SILENT,
                Holder::Shell => REUSE_FOR_A_SHELL,
                _ => REUSE_FOR_A_PROGRAM,
            };
            let essence = |signs: &Signs| (signs.pid, signs.alternate_screen, signs.tty_modes);
            // iTerm2 names a job after its deepest helper, which a build changes all the time.
            let names_agree = seen.signs.job_names == signs.job_names || is_spent && seen.holder != Holder::Shell;
            (age < reuse || is_spent)
                && essence(&seen.signs) == essence(signs)
                && names_agree
                && seen.roots.iter().copied().all(system::is_alive)
        })
    }

    fn remember(&self, panes: &[&Pane], signs: Vec<Signs>, found: &[Option<Occupants>]) {
        let (at, mut last_seen) = (Instant::now(), locked(&self.last_seen));
        for ((pane, signs), occupants) in panes.iter().zip(signs).zip(found) {
            let (holder, roots) =
                occupants.as_ref().map(|found| (found.job.holder, found.roots.clone())).unwrap_or_default();
            last_seen.insert(pane.id.clone(), Seen { at, signs, holder, roots });
        }
    }
}

/// Runs `ps` and `lsof` once each, and gives how long each took.
pub async fn time_tools() -> [(&'static str, Result<Duration>); 2] {
    let began = Instant::now();
    let ps = Table::read().await.map(|_| began.elapsed());
    let began = Instant::now();
    let lsof = lsof::directories(&[std::process::id()]).await.and_then(|found| match found.is_empty() {
        true => Err(Error::unavailable("lsof", "it did not list this process")),
        false => Ok(began.elapsed()),
    });
    [("ps", ps), ("lsof", lsof)]
}

impl Reading {
    async fn occupants(&self, panes: &[&Pane], agent_named: AgentNamer<'_>) -> Result<Vec<Option<Occupants>>> {
        let table = self.table.as_ref().map_err(Clone::clone)?;
        let mut found = {
            let knowledge = Knowledge { agent_named, is_raw: &is_raw, own_pid: std::process::id() };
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
        let mut answers = lsof::directories(&unasked).await.unwrap_or_default();
        let mut known = locked(&self.directories);
        known.extend(unasked.into_iter().map(|pid| (pid, answers.remove(&pid))));
        for occupants in lacking {
            occupants.directory = occupants.roots.first().and_then(|pid| known.get(pid)?.clone());
        }
    }
}
