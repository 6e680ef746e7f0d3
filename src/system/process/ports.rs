//! The TCP ports on which processes listen. They are read from `lsof`, and nothing is connected to.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::Instant;

use super::budget::Budget;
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
    /// that has started since the process table was read.
    pub async fn of(&self, groups: BTreeSet<u32>, freshness: Freshness) -> Result<HashMap<u32, Vec<u16>>> {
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
        let ports = lsof::listening_ports(&Vec::from_iter(groups.iter().copied())).await;
        budget.charge(began);
        latest.insert(Reading { began, groups, ports }).ports.clone()
    }

    /// Why the latest reading failed, if it did.
    pub async fn failure(&self) -> Option<Error> {
        self.0.lock().await.latest.as_ref()?.ports.as_ref().err().cloned()
    }
}
