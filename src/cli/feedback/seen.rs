//! What a conversation's project showed when its turn began. It is stored as hashes, and never as text.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::analysis::rounds::Health;
use crate::operations::ProjectPane;
use crate::system::files::Xdg;

/// How long the file of a conversation that has had no turn is kept.
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 3600);

/// One for each pane that keeps running, and one for each of its problems.
#[derive(Default, Serialize, Deserialize)]
pub struct Fingerprints(BTreeSet<u64>);

impl Fingerprints {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, fingerprint: u64) -> bool {
        self.0.contains(&fingerprint)
    }

    pub fn extend(&mut self, other: &Self) {
        self.0.extend(&other.0);
    }
}

/// One conversation's record.
pub struct Seen {
    /// It goes into every hash, so that a file cannot be searched for a known text without it.
    conversation: String,
    file: PathBuf,
}

fn directory() -> PathBuf {
    Xdg::State.directory().unwrap_or_else(std::env::temp_dir).join(env!("CARGO_PKG_NAME")).join("feedback")
}

/// Removes the files of conversations that are long over.
pub fn forget_old() {
    for file in fs::read_dir(directory()).into_iter().flatten().flatten() {
        if file.metadata().and_then(|it| it.modified()).is_ok_and(|at| at.elapsed().is_ok_and(|age| age > KEPT_FOR)) {
            let _ = fs::remove_file(file.path());
        }
    }
}

/// Removes the files of all conversations, since no hook is left to do so.
pub fn forget_all() {
    let _ = fs::remove_dir_all(directory());
}

impl Seen {
    pub fn of(conversation: &str) -> Self {
        let file = directory().join(format!("{:016x}.json", xxh3_64(conversation.as_bytes())));
        Self { conversation: conversation.into(), file }
    }

    /// Removes the record as it reads it, so that a run which then fails leaves none that is out of date.
    pub fn take(&self) -> Option<Fingerprints> {
        let contents = fs::read(&self.file).ok()?;
        fs::remove_file(&self.file).ok()?;
        serde_json::from_slice(&contents).ok()
    }

    pub fn store(&self, fingerprints: &Fingerprints) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(directory())?;
        fs::write(&self.file, serde_json::to_vec(fingerprints)?)
    }

    pub fn of_pane(&self, pane: &ProjectPane) -> u64 {
        xxh3_64(format!("{}\n{}", self.conversation, pane.session_id).as_bytes())
    }

    pub fn of_all(&self, panes: &[ProjectPane]) -> Fingerprints {
        let problems = panes.iter().flat_map(|pane| self.problems(pane)).map(|(fingerprint, _)| fingerprint);
        Fingerprints(problems.chain(panes.iter().map(|pane| self.of_pane(pane))).collect())
    }

    pub fn new_in<'a>(&self, pane: &'a ProjectPane, before: &Fingerprints) -> Vec<&'a str> {
        self.problems(pane).into_iter().filter(|(it, _)| !before.has(*it)).map(|(_, text)| text).collect()
    }

    /// Numbers do not count, since an edit moves the lines of an old error and each round has another time. So problems
    /// that differ only in those are told apart by how many there are.
    fn problems<'a>(&self, pane: &'a ProjectPane) -> Vec<(u64, &'a str)> {
        let unexplained = (pane.health == Health::Failing && pane.headlines.is_empty()).then_some(&pane.evidence);
        let mut counts: HashMap<String, usize> = HashMap::new();
        let fingerprint = |text: &'a String| {
            let words = text.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.contains(char::is_numeric));
            let essence = Vec::from_iter(words.filter(|word| !["", "AM", "PM"].contains(word))).join(" ");
            let count = counts.entry(essence.clone()).and_modify(|count| *count += 1).or_default();
            (xxh3_64(format!("{}\n{essence}\n{count}", self.of_pane(pane)).as_bytes()), text.as_str())
        };
        pane.headlines.iter().chain(unexplained).map(fingerprint).collect()
    }
}
