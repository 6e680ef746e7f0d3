//! Where `tmux` and `ssh` are looked for.

use std::path::PathBuf;

/// Where tmux is installed when a GUI client's `PATH`, or that of an ssh command, leaves it out.
pub const USUAL_DIRECTORIES: &str =
    "/opt/homebrew/bin:/usr/local/bin:/opt/local/bin:/home/linuxbrew/.linuxbrew/bin:/usr/bin:/bin";

/// The first such program on `PATH` or in the usual directories, else the bare name.
pub fn find_program(name: &str) -> PathBuf {
    let directories = format!("{}:{USUAL_DIRECTORIES}", crate::system::env("PATH").unwrap_or_default());
    let mut found = which::which_in_global(name, Some(directories)).into_iter().flatten();
    found.find(|path| path.is_absolute()).unwrap_or_else(|| name.into())
}
