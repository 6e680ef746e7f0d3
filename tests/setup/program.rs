//! The path that is recorded lasts.

use std::os::unix::fs::symlink;
use std::path::Path;

use crate::Home;
use crate::support::{Server, assert_has, string};

fn recorded(home: &Home) -> String {
    string(&home.json(".claude.json")["mcpServers"]["iterm2"], "command").into()
}

/// Laid out as `uvx` leaves it.
fn in_a_cache() -> Home {
    let home = Home::with_program_in("uv/archive-v0/abc/bin").with_clients();
    for name in ["CACHEDIR.TAG", "archive-v0/abc/CACHEDIR.TAG", "archive-v0/abc/pyvenv.cfg"] {
        home.sandbox.write(&format!("uv/{name}"), "");
    }
    home
}

#[test]
fn a_program_in_a_cache_is_copied_out_and_the_copy_can_undo_it_all() {
    let mut home = in_a_cache();
    let original = home.contents();
    home.setup(&[]);
    assert_has(home.setup(&[]), "Nothing to change");
    std::fs::remove_dir_all(home.sandbox.path("uv")).unwrap();
    home.program = recorded(&home);
    assert_eq!(home.program, home.path(".local/bin/mcp-server-iterm2"));
    assert_has(home.setup(&[]), "Nothing to change");
    home.setup(&["--undo"]);
    assert_eq!(home.contents(), original);
}

#[test]
fn the_copy_does_not_replace_another_program_of_its_name() {
    let home = in_a_cache();
    home.write(".local/bin/mcp-server-iterm2", "#!/usr/bin/python3\n");
    home.setup(&[]);
    assert_eq!(home.read(".local/bin/mcp-server-iterm2"), "#!/usr/bin/python3\n");
    assert!(recorded(&home).starts_with(&home.path(".local/share/")));
    assert_has(Server::new(&recorded(&home)).run(&["--version"]).stdout, env!("CARGO_PKG_VERSION"));
}

#[test]
fn an_installed_program_is_recorded_by_its_link_on_the_path() {
    let home = Home::with_program_in("tools/1.0/bin").with_clients();
    for name in ["CACHEDIR.TAG", "pyvenv.cfg"] {
        home.sandbox.write(&format!("tools/1.0/{name}"), "");
    }
    let link = home.sandbox.path("bin/mcp-server-iterm2");
    symlink(&home.program, &link).unwrap();
    home.setup(&[]);
    assert_eq!(recorded(&home), link);
    assert!(!Path::new(&home.path(".local/bin")).exists());
}

#[test]
fn a_program_that_has_moved_replaces_its_old_path_everywhere() {
    let mut home = Home::new().with_clients().env("SHELL", "/bin/zsh");
    let original = home.contents();
    home.setup(&[]);
    std::fs::rename(home.sandbox.path("opt"), home.sandbox.path("moved")).unwrap();
    home.program = home.sandbox.path("moved/mcp-server-iterm2");
    home.setup(&[]);
    for name in [".claude.json", ".codex/config.toml", ".zshrc"] {
        assert!(home.read(name).contains(&home.program) && !home.read(name).contains("/opt/"), "{name}");
    }
    home.setup(&["--undo"]);
    assert_eq!(home.contents(), original);
}
