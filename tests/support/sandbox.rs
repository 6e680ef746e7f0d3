//! A throw-away home directory.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

/// A directory that is removed when its last clone is dropped.
#[derive(Clone)]
pub struct Sandbox {
    root: PathBuf,
    _directory: Arc<tempfile::TempDir>,
}

impl Default for Sandbox {
    fn default() -> Self {
        // Not `$TMPDIR`: on macOS it is so long that socket paths below it overflow `sun_path`.
        let directory = tempfile::Builder::new().prefix("t").tempdir_in("/tmp").expect("a temporary directory");
        Self { root: directory.path().canonicalize().unwrap(), _directory: Arc::new(directory) }
    }
}

impl Sandbox {
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The path of `name`, as text since it usually ends up in an argument or a script.
    pub fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.root.display())
    }

    pub fn directory(&self, name: &str) -> String {
        let path = self.path(name);
        std::fs::create_dir_all(&path).unwrap();
        path
    }

    pub fn write(&self, name: &str, contents: &str) -> String {
        let path = self.path(name);
        std::fs::create_dir_all(Path::new(&path).parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        path
    }

    /// The contents of `name`, empty if it does not exist.
    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// Writes an executable.
    pub fn script(&self, name: &str, source: &str) -> String {
        // A file that this process had open for writing while another thread forked cannot be executed (ETXTBSY).
        let draft = self.write(&format!("{name}.source"), source);
        let path = self.path(name);
        assert!(Command::new("install").args(["-m", "755", &draft, &path]).status().unwrap().success());
        path
    }
}

/// The `PATH` of whoever runs the tests.
pub fn search_path() -> String {
    std::env::var("PATH").expect("PATH")
}

/// Finds a program on `PATH` or among the system's daemons.
pub fn find_program(name: &str) -> String {
    let path = format!("{}:/usr/sbin", search_path());
    let found = path.split(':').map(|directory| format!("{directory}/{name}")).find(|file| Path::new(file).is_file());
    found.unwrap_or_else(|| panic!("the tests need `{name}`; install it"))
}

/// A UTF-8 locale that exists without being generated.
pub const LOCALE: &str = if cfg!(target_os = "macos") { "en_US.UTF-8" } else { "C.UTF-8" };
