//! Where a person's files and programs are, and reading and replacing a file safely.

use std::fs::{self, File, Metadata, OpenOptions, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

/// The mode of a file that only its owner can read.
pub const PRIVATE: u32 = 0o600;
/// As many symbolic links as the kernel follows.
const MOST_LINKS: usize = 40;

/// A base directory of the XDG specification.
#[derive(Clone, Copy)]
pub enum Xdg {
    Config,
    Data,
    State,
}

impl Xdg {
    /// `None` if there is no home. The specification has a relative path ignored.
    pub fn directory(self) -> Option<PathBuf> {
        let (variable, default) = match self {
            Self::Config => ("XDG_CONFIG_HOME", ".config"),
            Self::Data => ("XDG_DATA_HOME", ".local/share"),
            Self::State => ("XDG_STATE_HOME", ".local/state"),
        };
        let named = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
        named.or_else(|| Some(std::env::home_dir()?.join(default)))
    }
}

/// Every executable of this name on `PATH`, in order. Relative entries are passed over, since they would let the
/// working directory choose the program.
pub fn on_path(name: &str) -> impl Iterator<Item = PathBuf> {
    let path = std::env::var_os("PATH").filter(|path| !path.is_empty()).unwrap_or_else(|| "/usr/bin:/bin".into());
    which::which_in_global(name.to_owned(), Some(path)).into_iter().flatten().filter(|found| found.is_absolute())
}

/// A file's contents, or `None` if there is no such file.
pub fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match fs::metadata(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        // Opening a pipe would wait for ever.
        Ok(file) if !file.is_file() => Err(io::Error::other("it is not a regular file")),
        _ => fs::read(path).map(Some),
    }
}

/// Identifies one state of a file, or its absence. Any write or replacement gives another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Revision(Option<(u64, u64, i64, i64)>);

impl Revision {
    pub fn of(path: &Path) -> Self {
        Self(fs::metadata(path).ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec())))
    }
}

/// Replaces a file in one step, or creates it with `new_mode`. It keeps its mode, its owner and its links.
///
/// Returns false, and writes nothing, if the file is no longer at the `expected` revision. Two writers of one file
/// must hold a lock, since they would share a draft.
pub fn replace(path: &Path, contents: &[u8], new_mode: u32, expected: Option<Revision>) -> io::Result<bool> {
    let path = &behind_links(path);
    let is_as_expected = || expected.is_none_or(|expected| expected == Revision::of(path));
    let old = fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| old.nlink() > 1) {
        return is_as_expected().then(|| overwrite(path, contents)).transpose().map(|written| written.is_some());
    }
    let (directory, name) = path.parent().zip(path.file_name()).ok_or(ErrorKind::IsADirectory)?;
    fs::create_dir_all(directory)?;
    // The name is always the same, so that the next write clears a draft that a crash has left.
    let draft = directory.join(format!(".{}.mcp-draft", name.display()));
    let _ = fs::remove_file(&draft);
    let outcome = create(&draft, |file| fill(file, contents, old.as_ref(), new_mode))
        .and_then(|()| is_as_expected().then(|| fs::rename(&draft, path)).transpose());
    let _ = fs::remove_file(&draft);
    outcome.map(|renamed| renamed.is_some())
}

/// Creates a file. Where the file system allows, it has no name until it is full, and so goes with a killed process.
fn create(path: &Path, fill: impl Fn(&File) -> io::Result<()>) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        if let Ok(unnamed) = open(path.with_file_name(""), flags, Mode::from(PRIVATE)).map(File::from) {
            fill(&unnamed)?;
            let descriptor = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&unnamed));
            if linkat(CWD, descriptor, CWD, path, AtFlags::SYMLINK_FOLLOW).is_ok() {
                return Ok(());
            }
        }
    }
    fill(&OpenOptions::new().write(true).create_new(true).mode(PRIVATE).open(path)?)
}

fn fill(draft: &File, contents: &[u8], old: Option<&Metadata>, new_mode: u32) -> io::Result<()> {
    draft.write_all_at(contents, 0)?;
    let new = draft.metadata()?;
    if let Some(old) = old.filter(|old| (old.uid(), old.gid()) != (new.uid(), new.gid())) {
        fchown(draft, Some(old.uid()), Some(old.gid()))?;
    }
    draft.set_permissions(old.map_or(Permissions::from_mode(new_mode), Metadata::permissions))?;
    draft.sync_all()
}

/// Writes in place, for a file that a rename would part from its hard links.
fn overwrite(path: &Path, contents: &[u8]) -> io::Result<()> {
    let file = OpenOptions::new().write(true).open(path)?;
    let old_length = file.metadata()?.len();
    // The file grows first, so that a full disk leaves the old contents whole.
    let (start, growth) = contents.split_at(contents.len().min(old_length as usize));
    file.write_all_at(growth, old_length).inspect_err(|_| drop(file.set_len(old_length)))?;
    file.write_all_at(start, 0)?;
    file.set_len(contents.len() as u64)?;
    file.sync_all()
}

/// Where a chain of symbolic links ends, even if nothing is there yet.
pub fn behind_links(path: &Path) -> PathBuf {
    let next = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), next).take(MOST_LINKS).last().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_changed_since_it_was_read_is_not_replaced() {
        for is_linked in [false, true] {
            let directory = tempfile::tempdir().unwrap();
            let path = directory.path().join("file");
            fs::write(&path, "first").unwrap();
            if is_linked {
                fs::hard_link(&path, directory.path().join("link")).unwrap();
            }
            let read_at = Revision::of(&path);
            fs::write(&path, "theirs").unwrap();
            assert!(!replace(&path, b"ours", PRIVATE, Some(read_at)).unwrap());
            assert_eq!(fs::read(&path).unwrap(), b"theirs");
            assert!(replace(&path, b"ours", PRIVATE, Some(Revision::of(&path))).unwrap());
            let left = fs::read_dir(directory.path()).unwrap().map(|entry| fs::read(entry.unwrap().path()).unwrap());
            assert_eq!(Vec::from_iter(left), vec![b"ours"; 1 + usize::from(is_linked)]);
        }
    }
}
