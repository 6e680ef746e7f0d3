//! The audit log: a JSON line for each call, with no terminal text.
//!
//! Every line has `time`, `tool`, `pane`, `outcome` and `bytes`. A call that runs or types something has one more
//! line, with the outcome `started` and its arguments, which is written before it acts.

use std::fs::{File, OpenOptions, Permissions};
use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use crate::error::{Error, Result};
use crate::gate::Gate;
use crate::operations::Observer;

tokio::task_local! {
    static CURRENT: Option<CallLog>;
}

#[derive(Clone)]
pub struct AuditLog(Arc<File>);

impl AuditLog {
    pub fn open(path: &Path) -> std::io::Result<Self> {
        let file = OpenOptions::new().append(true).create(true).mode(0o600).open(path)?;
        if file.metadata()?.is_file() {
            file.set_permissions(Permissions::from_mode(0o600))?;
        }
        Ok(Self(file.into()))
    }

    /// `facts` adds keys, and may give `pane`.
    fn record(&self, tool: &str, outcome: &str, bytes: usize, facts: Map<String, Value>) -> Result<()> {
        let time = format!("{:.3}", jiff::Timestamp::now());
        let mut line = json!({"time": time, "tool": tool, "pane": null, "outcome": outcome, "bytes": bytes});
        for (key, fact) in facts {
            if line[&key].is_null() {
                line[key] = fact;
            }
        }
        // One write, so that the lines of several servers that share the file do not mix.
        (&*self.0).write_all(format!("{line}\n").as_bytes()).map_err(|error| {
            tracing::error!("cannot write to the audit log: {error}");
            let why = format!("it cannot be written ({error}), so the call was refused. Make room for it");
            Error::unavailable("The audit log", why)
        })
    }
}

/// The log as the operation of one call sees it. It can be kept, to record work that outlasts the call.
#[derive(Clone)]
pub struct CallLog {
    log: AuditLog,
    tool: &'static str,
    gate: Arc<Gate>,
    arguments: Map<String, Value>,
}

impl CallLog {
    /// That of the call under way, if there is a log.
    #[cfg(feature = "workbench")]
    pub fn current() -> Option<Self> {
        CURRENT.try_with(Clone::clone).ok().flatten()
    }

    pub(super) async fn scope<Work: Future>(log: Option<Self>, work: Work) -> Work::Output {
        CURRENT.scope(log, work).await
    }

    /// Records what is about to be done: the call's arguments, each replaced by its value in `masked` if it has one.
    /// Of an object, such as a program's environment, only the names are kept.
    pub fn record_start(&self, masked: &Value) -> Result<()> {
        let fact = |(name, value): (&String, &Value)| {
            let value = masked.get(name).unwrap_or(value);
            (name.clone(), value.as_object().map_or_else(|| value.clone(), |object| object.keys().cloned().collect()))
        };
        self.record("started", self.arguments.iter().map(fact))
    }

    /// Adds a line with these facts, redacted.
    pub fn record(&self, outcome: &str, facts: impl IntoIterator<Item = (String, Value)>) -> Result<()> {
        let mut facts = Map::from_iter(facts);
        facts.values_mut().for_each(|fact| _ = self.gate.redact_result(fact));
        self.log.record(self.tool, outcome, 0, facts)
    }
}

/// One call's place in the log. If it is dropped unclosed, the call is recorded as cancelled.
pub struct Entry<'a> {
    log: Option<&'a AuditLog>,
    tool: &'static str,
    observer: Observer,
}

impl<'a> Entry<'a> {
    /// `observer` is the call's own, on which it notes its facts.
    pub fn open(log: Option<&'a AuditLog>, tool: &'static str, observer: Observer) -> Self {
        Self { log, tool, observer }
    }

    pub fn for_operation(&self, arguments: &Map<String, Value>) -> Option<CallLog> {
        let (log, gate) = (self.log?.clone(), self.observer.gate().clone());
        Some(CallLog { log, tool: self.tool, gate, arguments: arguments.clone() })
    }

    pub fn close(mut self, outcome: &str, bytes: usize) -> Result<()> {
        self.write(outcome, bytes)
    }

    fn write(&mut self, outcome: &str, bytes: usize) -> Result<()> {
        self.log.take().map_or(Ok(()), |log| log.record(self.tool, outcome, bytes, self.observer.take_audit_facts()))
    }
}

impl Drop for Entry<'_> {
    fn drop(&mut self) {
        let _ = self.write("cancelled", 0);
    }
}
