//! The TCP ports on which processes listen. They are read from `lsof`, and nothing is connected to.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use rustix::process::{Pid, getpgid};
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::budget::Budget;
use super::system::output_of;
use super::{Freshness, lsof};
use crate::error::{Error, Result};

/// How long a reading serves while the budget lasts. Nothing cheaper tells that a port has opened.
const REUSE: Duration = Duration::from_millis(100);

/// Readings of the listening ports, shared by all callers.
#[derive(Default)]
pub struct Ports(Mutex<Readings>);

#[derive(Default)]
struct Readings {
    latest: Option<Reading>,
    budget: Budget,
}

struct Reading {
    began: Instant,
    groups: BTreeSet<u32>,
    ports: Result<HashMap<u32, Vec<u16>>>,
}

impl Ports {
    /// The ports of each of these process groups that has any, over IPv4 or IPv6. Asking by group also finds a child
    /// that has started since the process table was read. `has_odd_name` is as in `Job`.
    pub async fn of(
        &self,
        groups: BTreeSet<u32>,
        has_odd_name: bool,
        freshness: Freshness,
    ) -> Result<HashMap<u32, Vec<u16>>> {
        let asked = Instant::now();
        let Readings { latest, budget } = &mut *self.0.lock().await;
        let serves = |reading: &&Reading| {
            let is_recent = reading.began.elapsed() < REUSE || budget.is_spent();
            (reading.began > asked || freshness == Freshness::WhileUnchanged && is_recent)
                && (reading.ports.is_err() || reading.groups.is_superset(&groups))
                && !groups.is_empty()
        };
        if let Some(reading) = latest.as_ref().filter(serves) {
            return reading.ports.clone();
        }
        let began = Instant::now();
        let mut ports = lsof::listening_ports(&Vec::from_iter(groups.iter().copied())).await;
        if let Some(ports) = ports.as_mut().ok().filter(|_| cfg!(target_os = "linux") && has_odd_name) {
            ports.extend(by_ss().await.into_iter().filter(|(group, _)| groups.contains(group)));
        }
        budget.charge(began);
        latest.insert(Reading { began, groups, ports }).ports.clone()
    }

    /// Why the latest reading failed, if it did.
    pub async fn failure(&self) -> Option<Error> {
        self.0.lock().await.latest.as_ref()?.ports.as_ref().err().cloned()
    }
}

/// The listening ports of every process group, as Linux's `ss` gives them.
async fn by_ss() -> HashMap<u32, Vec<u16>> {
    let mut ports = HashMap::<_, Vec<_>>::new();
    // A line is like `LISTEN 0 511 *:3000 *:* users:(("node",pid=12,fd=22))`.
    for line in output_of("ss", &["-Hltnp"]).await.unwrap_or_default().lines() {
        let port = line.split_whitespace().nth(3).and_then(|address| address.rsplit(':').next()?.parse::<u16>().ok());
        let pids = line.split(",pid=").skip(1).filter_map(|rest| Pid::from_raw(rest.split(',').next()?.parse().ok()?));
        for group in pids.filter_map(|pid| getpgid(Some(pid)).ok()) {
            ports.entry(group.as_raw_pid().unsigned_abs()).or_default().extend(port);
        }
    }
    ports
}
