//! Where a person's files and programs are, by the variables that each program honours.

use std::path::{Path, PathBuf};

use crate::system::files::Xdg;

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
        Xdg::Config.directory().unwrap_or_default()
    }

    pub fn data(&self) -> PathBuf {
        Xdg::Data.directory().unwrap_or_default()
    }

    pub fn state(&self) -> PathBuf {
        Xdg::State.directory().unwrap_or_default()
    }

    /// Where a desktop app of this name keeps its settings.
    pub fn app_settings(&self, name: &str) -> PathBuf {
        let on_mac = self.home.join("Library/Application Support").join(name);
        if cfg!(target_os = "macos") || on_mac.is_dir() { on_mac } else { self.config().join(name) }
    }

    /// A path for the person to read, with `~` for the home directory.
    pub fn show(&self, path: &Path) -> String {
        path.strip_prefix(&self.home).map_or(path.into(), |rest| Path::new("~").join(rest)).display().to_string()
    }
}
