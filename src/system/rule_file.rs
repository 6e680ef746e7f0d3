//! Reads the person's rule file, and follows changes to it.

use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::files::Xdg;
use crate::analysis::rules::Rulebook;
use crate::sync::locked;

/// How long a reading of the file is trusted, so that a listing reads it once and not for each pane.
const REREAD_AFTER: Duration = Duration::from_secs(1);
const LARGEST_FILE: u64 = 256 * 1024;

/// The file's text, which is empty if there is no file, or why it cannot be read.
type Contents = Result<String, String>;

struct Loaded {
    read_at: Instant,
    contents: Contents,
    rulebook: Arc<Rulebook>,
    warnings: Vec<String>,
}

static LOADED: Mutex<Option<Loaded>> = Mutex::new(None);

/// Where the person's rules are, whether or not the file exists.
pub fn path() -> Option<PathBuf> {
    Some(Xdg::Config.directory()?.join("mcp-server-iterm2/rules.toml"))
}

/// The mistakes in the person's file, each as `FILE:LINE: what is wrong`.
pub fn warnings() -> Vec<String> {
    with_current(|loaded| loaded.warnings.clone())
}

/// The rules in force. An edit of the file takes effect within a second.
pub fn rules() -> Arc<Rulebook> {
    with_current(|loaded| loaded.rulebook.clone())
}

fn with_current<T>(take: impl FnOnce(&Loaded) -> T) -> T {
    let mut slot = locked(&LOADED);
    let loaded = match slot.take() {
        Some(loaded) if loaded.read_at.elapsed() < REREAD_AFTER => loaded,
        earlier => {
            let path = path().unwrap_or_default();
            let contents = read(&path);
            match earlier {
                Some(loaded) if loaded.contents == contents => Loaded { read_at: Instant::now(), ..loaded },
                _ => load(&path, contents),
            }
        }
    };
    take(slot.insert(loaded))
}

/// Applies the file to the built-in rules, and logs its mistakes.
fn load(path: &Path, contents: Contents) -> Loaded {
    let (rulebook, mistakes) = Rulebook::load(contents.as_deref().unwrap_or_default());
    let warnings: Vec<String> = match &contents {
        Ok(text) => (mistakes.iter())
            .map(|mistake| format!("{}:{}: {}", path.display(), mistake.line(text), mistake.message))
            .collect(),
        Err(cause) => vec![format!("{}: {cause}; only the built-in rules apply", path.display())],
    };
    for warning in &warnings {
        tracing::warn!("{warning}");
    }
    Loaded { read_at: Instant::now(), contents, rulebook: Arc::new(rulebook), warnings }
}

fn read(path: &Path) -> Contents {
    match path.metadata() {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(String::new());
        }
        // Opening a pipe would wait for ever.
        Ok(metadata) if !metadata.is_file() => return Err("it is not a regular file".into()),
        _ => {}
    }
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes));
    if read.map_err(|error| error.to_string())? as u64 > LARGEST_FILE {
        return Err(format!("it is larger than {} KiB", LARGEST_FILE / 1024));
    }
    let text = String::from_utf8(bytes).map_err(|_| "it is not UTF-8, so save it as that")?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}
