//! `setup.json`: what `setup` has changed, oldest first, so that `--undo` can take it back.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::edit::Change;
use super::files::Revision;
use super::places::Places;
use super::{PROGRAM, files};

/// Version 1 had one splice for each change, where this has a patch for each write. It is read as it is.
const VERSION: u64 = 2;

#[derive(Default, Serialize, Deserialize)]
pub struct Journal {
    version: u64,
    pub changes: BTreeMap<PathBuf, Vec<Change>>,
    /// The copies that were made of this program, each with its fingerprint.
    pub copies: BTreeMap<PathBuf, String>,
    /// The directories that were created.
    directories: BTreeSet<PathBuf>,
    #[serde(skip)]
    path: PathBuf,
}

impl Journal {
    pub fn load(places: &Places) -> Result<Self, String> {
        let path = places.state().join(PROGRAM).join("setup.json");
        let stored = files::read(&path).and_then(|contents| contents.as_deref().map(Self::parse).transpose());
        let stored = stored.map_err(|problem| {
            format!("Nothing was changed. {} records what setup did, but {problem}.", places.show(&path))
        })?;
        Ok(Self { version: VERSION, path, ..stored.unwrap_or_default() })
    }

    fn parse(contents: &[u8]) -> Result<Self, String> {
        let damaged = |error| format!("it is damaged ({error}). Delete it to go on without the means to undo");
        let value: Value = serde_json::from_slice(contents).map_err(damaged)?;
        match value["version"].as_u64() {
            Some(version) if version > VERSION => Err(format!("in version {version}. Use a newer {PROGRAM}")),
            _ => serde_json::from_value(value).map_err(damaged),
        }
    }

    /// Changes the journal, and then a file to match. A crash in between leaves a note of a change that
    /// was not made, which is harmless to take back. Returns false if the file is no longer as `expected`.
    pub fn write_ahead(
        &mut self,
        note: impl FnOnce(&mut Self),
        file: &Path,
        contents: &[u8],
        new_mode: u32,
        expected: Option<Revision>,
    ) -> Result<bool, String> {
        if expected.is_some_and(|expected| expected != Revision::of(file)) {
            return Ok(false);
        }
        let before = (self.changes.clone(), self.copies.clone());
        note(self);
        self.directories.extend(files::missing_directories(file));
        let outcome = self.save().and_then(|()| files::write(file, contents, new_mode, expected));
        if outcome != Ok(true) {
            (self.changes, self.copies) = before;
            // The first error is the one to report.
            let _ = self.save();
        }
        outcome
    }

    /// A journal with nothing left to undo is removed, with those of its directories that are empty.
    pub fn save(&mut self) -> Result<(), String> {
        let outcome = if self.is_empty() {
            let removed = if self.path.exists() { files::remove(&self.path) } else { Ok(()) };
            for directory in self.directories.iter().rev() {
                // This fails for a directory that holds something, which stays.
                let _ = std::fs::remove_dir(directory);
            }
            removed
        } else {
            self.directories.extend(files::missing_directories(&self.path));
            let contents = serde_json::to_vec_pretty(self).map_err(|error| error.to_string());
            contents.and_then(|contents| files::write(&self.path, &contents, files::PRIVATE, None)).map(drop)
        };
        outcome.map_err(|problem| format!("the change must be noted in {}, but {problem}", self.path.display()))
    }

    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.copies.is_empty()
    }
}
