//! A path to this program that will last, which may mean copying it out of a cache.

use std::path::{Path, PathBuf};

use super::journal::Journal;
use super::places::Places;
use super::{PROGRAM, files};
use crate::system::files::on_path;

pub struct Program {
    /// What clients and shells are told to run.
    pub path: String,
    /// What must be written to `path` first.
    pub copy: Option<Vec<u8>>,
}

impl Program {
    pub fn locate(places: &Places, journal: &Journal) -> Result<Self, String> {
        let unreadable = |error| format!("This program cannot read its own file: {error}");
        let running = std::env::current_exe().and_then(std::fs::canonicalize).map_err(unreadable)?;
        if !will_vanish(&running, places) {
            // A package manager's link outlasts the versioned directory that it points into.
            let is_lasting_link =
                |link: &PathBuf| link.canonicalize().is_ok_and(|file| file == running) && !will_vanish(link, places);
            return Self::at(on_path(PROGRAM).find(is_lasting_link).unwrap_or(running), None);
        }
        let contents = std::fs::read(&running).map_err(unreadable)?;
        // The first is usually on PATH, but the Python server may have that name there.
        let homes = [places.home.join(".local/bin").join(PROGRAM), places.data().join(PROGRAM).join(PROGRAM)];
        for path in homes.clone() {
            let is_free = match files::read(&path) {
                Ok(Some(present)) if present == contents && !will_vanish_behind(&path, places) => {
                    return Self::at(path, None);
                }
                Ok(Some(present)) => journal.copies.get(&path) == Some(&files::fingerprint(&present)),
                Ok(None) => true,
                Err(_) => false,
            };
            if is_free && !path.is_symlink() {
                return Self::at(path, Some(contents));
            }
        }
        let [first, second] = homes.map(|path| places.show(&path));
        Err(format!("This program runs from a cache, and cannot be copied to {first} or {second}. Remove one of them."))
    }

    fn at(path: PathBuf, copy: Option<Vec<u8>>) -> Result<Self, String> {
        let text = path.to_str().filter(|text| !text.contains(char::is_control));
        let refusal = || format!("The path {path:?} cannot be written in a settings file. Move the program.");
        Ok(Self { path: text.ok_or_else(refusal)?.into(), copy })
    }
}

/// Whether `path` is a link into a cache.
fn will_vanish_behind(path: &Path, places: &Places) -> bool {
    path.canonicalize().is_ok_and(|file| will_vanish(&file, places))
}

/// Whether `path` is in a cache, a build directory or the temporary directory, other than one that holds the home.
fn will_vanish(path: &Path, places: &Places) -> bool {
    let named = ["XDG_CACHE_HOME", "UV_CACHE_DIR", "TMPDIR"].into_iter().filter_map(|name| places.named_by(name));
    let usual = [places.home.join(".cache"), places.home.join("Library/Caches"), "/tmp".into()];
    let caches = Vec::from_iter(named.chain(usual).filter_map(|directory| directory.canonicalize().ok()));
    // uv, pipx and cargo tag their caches. uv tags virtual environments too, and those last.
    let is_tagged =
        |directory: &Path| directory.join("CACHEDIR.TAG").exists() && !directory.join("pyvenv.cfg").exists();
    let home = places.home.canonicalize().unwrap_or_default();
    let directories = path.ancestors().skip(1).filter_map(|directory| directory.canonicalize().ok());
    directories.filter(|directory| !home.starts_with(directory)).any(|up| caches.contains(&up) || is_tagged(&up))
}
