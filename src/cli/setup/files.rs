//! Reading and replacing a person's files. A file keeps its mode, its owner and the links that lead to it.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

/// The mode of a new file. Clients keep keys in theirs.
pub const PRIVATE: u32 = 0o600;
/// As many symbolic links as the kernel follows.
const MOST_LINKS: usize = 40;

/// A file's contents, or `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>, String> {
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Ok(file) if !file.is_file() => Err("it is not a regular file".into()),
        _ => fs::read(path).map(Some).map_err(|error| format!("it cannot be read: {error}")),
    }
}

/// Refuses a file that is marked read-only, which a rename would replace all the same.
pub fn check_writable(path: &Path) -> Result<(), String> {
    match fs::metadata(path) {
        Ok(file) if file.permissions().readonly() => Err("it is read-only".into()),
        _ => Ok(()),
    }
}

/// Replaces a file in one step, or creates it with `new_mode`.
pub fn write(path: &Path, contents: &[u8], new_mode: u32) -> Result<(), String> {
    check_writable(path)?;
    replace(&behind_links(path), contents, new_mode).map_err(|error| format!("it cannot be written: {error}"))
}

fn replace(path: &Path, contents: &[u8], new_mode: u32) -> io::Result<()> {
    let directory = path.parent().ok_or(ErrorKind::IsADirectory)?;
    fs::create_dir_all(directory)?;
    let mut draft = tempfile::NamedTempFile::new_in(directory)?;
    draft.write_all(contents)?;
    let (old, new) = (fs::metadata(path).ok(), draft.as_file().metadata()?);
    if let Some(old) = old.as_ref().filter(|old| (old.uid(), old.gid()) != (new.uid(), new.gid())) {
        fchown(draft.as_file(), Some(old.uid()), Some(old.gid()))?;
    }
    draft.as_file().set_permissions(old.map_or(Permissions::from_mode(new_mode), |old| old.permissions()))?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}

pub fn remove(path: &Path) -> Result<(), String> {
    fs::remove_file(behind_links(path)).map_err(|error| format!("it cannot be removed: {error}"))
}

/// The directories that writing to `path` would create.
pub fn missing_directories(path: &Path) -> Vec<PathBuf> {
    behind_links(path).ancestors().skip(1).take_while(|directory| !directory.exists()).map(PathBuf::from).collect()
}

/// Identifies a file's contents. It detects a change, and is no defence against forgery.
pub fn fingerprint(contents: &[u8]) -> String {
    format!("{:032x}", xxhash_rust::xxh3::xxh3_128(contents))
}

/// Where a chain of symbolic links ends, even if nothing is there yet.
fn behind_links(path: &Path) -> PathBuf {
    let next = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), next).take(MOST_LINKS).last().unwrap_or_default()
}
