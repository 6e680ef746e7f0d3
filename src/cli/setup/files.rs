//! Reading and writing files that a running client may be writing too. Errors are phrases for the person.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use crate::system::files::{self, behind_links};
pub use crate::system::files::{PRIVATE, Revision};

/// For how long after its last change an empty or unparsable file is taken to be half written.
const WRITING_TIME: Duration = Duration::from_millis(500);
/// How long to keep trying a file that changes under each attempt.
const PATIENCE: Duration = Duration::from_secs(30);
const PAUSE: Duration = Duration::from_millis(20);

/// A file's contents, or `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>, String> {
    files::read(path).map_err(|error| format!("it cannot be read: {error}"))
}

/// Reads a file through `parse`. A program that writes in place leaves it empty or cut short for a moment, and that
/// moment is waited out.
pub fn read_whole<T>(path: &Path, parse: impl Fn(Option<&[u8]>) -> Result<T, String>) -> Result<(T, Revision), String> {
    retry(|| {
        let revision = Revision::of(path);
        let age = path.metadata().and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
        let contents = read(path)?;
        let parsed = parse(contents.as_deref());
        let is_suspect = parsed.is_err() || contents.is_some_and(|contents| contents.is_empty());
        if is_suspect && (age.is_some_and(|age| age < WRITING_TIME) || revision != Revision::of(path)) {
            return Ok(None);
        }
        parsed.map(|parsed| Some((parsed, revision)))
    })
}

/// Repeats `attempt` while it gives `None`, which says that the file changed under it.
pub fn retry<T>(mut attempt: impl FnMut() -> Result<Option<T>, String>) -> Result<T, String> {
    let deadline = Instant::now() + PATIENCE;
    while Instant::now() < deadline {
        match attempt()? {
            Some(outcome) => return Ok(outcome),
            None => std::thread::sleep(PAUSE),
        }
    }
    Err("a running program keeps rewriting it".into())
}

/// Refuses a file that is marked read-only, which a rename would replace all the same.
pub fn check_writable(path: &Path) -> Result<(), String> {
    match path.metadata() {
        Ok(file) if file.permissions().readonly() => Err("it is read-only".into()),
        _ => Ok(()),
    }
}

/// Replaces a file, or creates it with `new_mode`. Returns false if it is no longer at the `expected` revision.
pub fn write(path: &Path, contents: &[u8], new_mode: u32, expected: Option<Revision>) -> Result<bool, String> {
    check_writable(path)?;
    uninterrupted(|| files::replace(path, contents, new_mode, expected))
        .map_err(|error| format!("it cannot be written: {error}"))
}

/// Holds back Ctrl-C and the like until `write` has returned, so that they leave no draft and no half of a file.
fn uninterrupted<T>(write: impl FnOnce() -> T) -> T {
    static STATE: LazyLock<(Arc<AtomicBool>, Arc<AtomicUsize>)> = LazyLock::new(|| {
        let (is_idle, pending) = (Arc::new(AtomicBool::new(true)), Arc::default());
        for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
            let _ = signal_hook::flag::register_conditional_default(signal, is_idle.clone());
            let _ = signal_hook::flag::register_usize(signal, Arc::clone(&pending), signal as usize);
        }
        (is_idle, pending)
    });
    let (is_idle, pending) = &*STATE;
    is_idle.store(false, Ordering::SeqCst);
    let outcome = write();
    is_idle.store(true, Ordering::SeqCst);
    if let signal @ 1.. = pending.load(Ordering::SeqCst) {
        let _ = signal_hook::low_level::emulate_default_handler(signal as i32);
    }
    outcome
}

pub fn remove(path: &Path) -> Result<(), String> {
    std::fs::remove_file(behind_links(path)).map_err(|error| format!("it cannot be removed: {error}"))
}

/// The directories that writing to `path` would create.
pub fn missing_directories(path: &Path) -> Vec<PathBuf> {
    behind_links(path).ancestors().skip(1).take_while(|directory| !directory.exists()).map(PathBuf::from).collect()
}

/// Identifies a file's contents. It detects a change, and is no defence against forgery.
pub fn fingerprint(contents: &[u8]) -> String {
    format!("{:032x}", xxhash_rust::xxh3::xxh3_128(contents))
}
