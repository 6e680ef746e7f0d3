//! The audit log: one JSON line for each call, with no terminal text.

use std::fs::{File, OpenOptions, Permissions};
use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

use serde_json::{Map, Value};

pub struct AuditLog(File);

impl AuditLog {
    pub fn open(path: &Path) -> std::io::Result<Self> {
        let file = OpenOptions::new().append(true).create(true).mode(0o600).open(path)?;
        if file.metadata()?.is_file() {
            file.set_permissions(Permissions::from_mode(0o600))?;
        }
        Ok(Self(file))
    }

    pub fn record(&self, facts: Map<String, Value>) {
        let mut entry = Map::from_iter([("time".to_owned(), format!("{:.3}", jiff::Timestamp::now()).into())]);
        entry.extend(facts);
        // One write, so that the lines of several servers that share the file do not mix.
        if let Err(error) = (&self.0).write_all(format!("{}\n", Value::Object(entry)).as_bytes()) {
            tracing::error!("cannot write to the audit log: {error}");
        }
    }
}
