//! Where a person's files and programs are, by the variables that each program honours.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// The home directory, from which the other places follow.
pub struct Places {
    pub home: PathBuf,
}

impl Places {
    pub fn locate() -> Result<Self, String> {
        let home = std::env::home_dir().filter(|home| home.is_absolute() && home.is_dir());
        Ok(Self { home: home.ok_or("There is no home directory. Set HOME to one that exists.")? })
    }

    /// The directory that a client's own variable names. A leading `~` is the home directory.
    pub fn named_by(&self, variable: &str) -> Option<PathBuf> {
        let path = PathBuf::from(std::env::var_os(variable).filter(|value| !value.is_empty())?);
        std::path::absolute(path.strip_prefix("~").map_or(path.clone(), |rest| self.home.join(rest))).ok()
    }

    pub fn config(&self) -> PathBuf {
        self.base_directory("XDG_CONFIG_HOME", ".config")
    }

    pub fn data(&self) -> PathBuf {
        self.base_directory("XDG_DATA_HOME", ".local/share")
    }

    pub fn state(&self) -> PathBuf {
        self.base_directory("XDG_STATE_HOME", ".local/state")
    }

    /// The XDG specification has a relative path ignored.
    fn base_directory(&self, variable: &str, default: &str) -> PathBuf {
        let named = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
        named.unwrap_or_else(|| self.home.join(default))
    }

    /// A path for the person to read, with `~` for the home directory.
    pub fn show(&self, path: &Path) -> String {
        path.strip_prefix(&self.home).map_or(path.into(), |rest| Path::new("~").join(rest)).display().to_string()
    }
}

/// Every executable of this name on `PATH`, in order.
pub fn on_path(name: &str) -> Vec<PathBuf> {
    let is_executable =
        |path: &PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0);
    let directories = std::env::var_os("PATH").unwrap_or_default();
    let candidates = std::env::split_paths(&directories).filter(|path| path.is_absolute()).map(|path| path.join(name));
    candidates.filter(is_executable).collect()
}
