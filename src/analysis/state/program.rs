//! What sort of program a job's name stands for.

use super::Observation;
pub use crate::analysis::programs::file_name;
use crate::analysis::programs::{is_shell_or_login, unversioned};
use crate::model::Holder;

#[derive(Clone, Copy, PartialEq)]
pub enum Program {
    Shell,
    Editor,
    Pager,
    /// Shows another machine's or container's terminal, or another multiplexer's.
    Remote,
    /// Spends its life waiting for the person, so that its presence says nothing of work.
    Interactive,
    /// Runs servers and scripts, but also agents.
    Runtime,
    /// Anything else: it is taken to work until it ends.
    Batch,
}

#[rustfmt::skip]
const PROGRAMS: &[(Program, &[&str])] = &[
    (Program::Editor, &[
        "vi", "vim", "vim.basic", "vim.tiny", "vim.nox", "vim.gtk", "editor",
        "view", "nvim", "nano", "pico", "emacs", "emacsclient", "hx", "micro", "kak",
    ]),
    (Program::Pager, &["less", "more", "most", "man", "pager", "bat", "delta"]),
    (Program::Remote, &["ssh", "mosh", "mosh-client", "et", "telnet", "tmux", "screen", "zellij", "su"]),
    (Program::Interactive, &[
        "ipython", "irb", "psql", "mysql", "sqlite", "redis-cli", "mongosh", "gdb", "lldb", "ghci", "iex", "sftp", "fzf",
        "top",
    ]),
    (Program::Runtime, &["node", "bun", "deno", "python", "uv", "uvx", "npx", "docker", "podman", "kubectl", "sudo"]),
];

impl Program {
    /// The sort of the pane's foreground program, by the process table where that says more than the job's name.
    pub fn in_foreground(seen: &Observation) -> Option<Program> {
        let by_name = seen.job.map(Program::named);
        let Some(foreground) = seen.foreground else { return by_name };
        match foreground.holder {
            Holder::Shell => Some(Program::Shell),
            Holder::RemoteShell => Some(Program::Remote),
            // git and man leave the screen to an editor or a pager that they start.
            Holder::Program => (foreground.names.iter().rev().map(|name| Program::named(name)))
                .find(|program| matches!(program, Program::Editor | Program::Pager))
                .or(by_name),
        }
    }

    fn named(job: &str) -> Program {
        if is_shell_or_login(job) {
            return Program::Shell;
        }
        let name = unversioned(file_name(job));
        (PROGRAMS.iter())
            .find(|(_, names)| names.iter().any(|known| known.eq_ignore_ascii_case(name)))
            .map_or(Program::Batch, |&(program, _)| program)
    }
}

/// A program's name without its directory, or the extension of a script or a Windows build.
pub fn program_name(path: &str) -> &str {
    let name = file_name(path);
    [".js", ".mjs", ".cjs", ".py", ".exe"].iter().find_map(|extension| name.strip_suffix(extension)).unwrap_or(name)
}

pub fn is_part_of_version(c: char) -> bool {
    c.is_ascii_digit() || c == '.'
}
