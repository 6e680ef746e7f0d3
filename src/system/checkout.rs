//! What a project is: the checkout that holds a directory, or outside a checkout that directory.

use std::path::{Path, PathBuf};

/// What marks the top of a checkout.
const MARKERS: [&str; 3] = [".git", ".jj", ".hg"];

/// The project of an existing directory, with symbolic links resolved.
pub fn root_of(directory: &Path) -> PathBuf {
    let directory = real(directory);
    checkout_of(&directory).unwrap_or(&directory).into()
}

/// Whether a directory is in the project at `root`. A worktree or clone below a checkout is another project.
pub fn holds(root: &Path, directory: &Path) -> bool {
    let directory = real(directory);
    directory.starts_with(root) && (checkout_of(&directory) == Some(root) || checkout_of(root).is_none())
}

fn real(directory: &Path) -> PathBuf {
    directory.canonicalize().unwrap_or_else(|_| directory.into())
}

/// A home that is under git is no checkout, and a submodule is part of the one around it.
fn checkout_of(directory: &Path) -> Option<&Path> {
    let home = std::env::home_dir().map(|home| real(&home));
    let is_submodule = |top: &Path| {
        let link = Some(top.join(".git")).filter(|link| link.is_file()).and_then(|it| std::fs::read_to_string(it).ok());
        link.and_then(|link| Some(!link.rsplit_once("/modules/")?.1.contains("/worktrees/") && link.contains(".git/")))
            == Some(true)
    };
    let mut below_home = directory.ancestors().take_while(|parent| Some(*parent) != home.as_deref());
    below_home.find(|top| MARKERS.iter().any(|marker| top.join(marker).exists()) && !is_submodule(top))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_submodule_is_in_its_checkout_and_a_worktree_is_not() {
        let scratch = tempfile::tempdir().unwrap();
        let top = real(scratch.path());
        for directory in ["app/.git", "app/src", "app/lib", "app/trees/fix", "app2"] {
            std::fs::create_dir_all(top.join(directory)).unwrap();
        }
        std::fs::write(top.join("app/lib/.git"), "gitdir: ../.git/modules/lib\n").unwrap();
        std::fs::write(top.join("app/trees/fix/.git"), "gitdir: /src/app/.git/worktrees/fix\n").unwrap();
        std::os::unix::fs::symlink(top.join("app/src"), top.join("link")).unwrap();
        let app = top.join("app");
        for (directory, is_held) in
            [("app/src", true), ("app/lib", true), ("link", true), ("app/trees/fix", false), ("app2", false)]
        {
            assert_eq!((holds(&app, &top.join(directory)), root_of(&top.join(directory)) == app), (is_held, is_held));
        }
        assert!(holds(&top, &top.join("app/src")));
    }
}
