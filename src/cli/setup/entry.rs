//! Recognising a client's entry for this server, or for the Python server of the same name.

use std::io::Read;
use std::path::PathBuf;

use serde_json::Value;

use super::PROGRAM;
use super::flags::Flag;
use crate::system::files::on_path;

/// Programs that fetch or run a Python package, and so may stand before our name.
const LAUNCHERS: [&str; 4] = ["uvx", "uv", "pipx", "python"];
/// Launchers' options that say where the package comes from.
const SOURCE_OPTIONS: [&str; 2] = ["--from", "--spec"];
/// Their other options whose value may have our name.
const OTHER_OPTIONS: [&str; 3] = ["--directory", "--project", "--with"];

/// An entry that runs a program named `mcp-server-iterm2`.
pub struct Entry {
    /// The command and all its arguments.
    pub words: Vec<String>,
    /// Where among them the server is named.
    server_at: usize,
}

impl Entry {
    /// `None` for another server's entry. `own_path` is ours whatever its file is called.
    pub fn recognise(entry: &Value, own_path: &str) -> Option<Self> {
        // opencode's command is a list, with the arguments in it.
        let command = entry["command"].as_array().map_or(std::slice::from_ref(&entry["command"]), Vec::as_slice);
        let words = command.iter().chain(entry["args"].as_array().into_iter().flatten());
        let words: Vec<String> = words.map(|word| word.as_str().map(String::from)).collect::<Option<_>>()?;
        if words.first()? == own_path || names_the_server(&words[0]) {
            return Some(Self { words, server_at: 0 });
        }
        let launcher = file_name(&words[0]).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let takes_a_value = |word: &str| SOURCE_OPTIONS.contains(&word) || OTHER_OPTIONS.contains(&word);
        let before = words.windows(2).position(|pair| !takes_a_value(&pair[0]) && names_the_server(&pair[1]))?;
        LAUNCHERS.contains(&launcher).then_some(Self { server_at: before + 1, words })
    }

    /// The arguments that reach the server.
    pub fn arguments(&self) -> &[String] {
        &self.words[self.server_at + 1..]
    }

    pub fn flags(&self) -> Vec<Flag> {
        Flag::split(self.arguments())
    }

    /// The file that the client would start, if there is one.
    pub fn executable(&self) -> Option<PathBuf> {
        on_path(&self.words[0]).next()
    }

    /// The Python server is a script, and is what PyPI has under our name.
    pub fn is_python_server(&self) -> bool {
        if self.server_at == 0 {
            let mut start = [0; 2];
            let read = self.executable().map(|path| std::fs::File::open(path)?.read_exact(&mut start));
            return read.is_some() && start == *b"#!";
        }
        let mut sources = self.words[..self.server_at].windows(2).filter(|pair| SOURCE_OPTIONS.contains(&&*pair[0]));
        sources.all(|pair| names_the_server(&pair[1]) && !pair[1].contains('/'))
    }
}

/// Whether a word is our name as a program, a Python module, or a package with a version.
fn names_the_server(word: &str) -> bool {
    let name = file_name(word).split(['@', '=', '<', '>', '~']).next().unwrap_or_default();
    !word.starts_with('-') && name.trim_end_matches(".server").replace('_', "-") == PROGRAM
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Whether it is the Python server, and its flags.
    fn read(line: &str) -> Option<(bool, String)> {
        let words = Vec::from_iter(line.split(' '));
        let entry = Entry::recognise(&json!({"command": words[0], "args": words[1..]}), "/opt/renamed")?;
        Some((entry.is_python_server(), entry.arguments().join(" ")))
    }

    #[test]
    fn the_python_server_is_known_however_it_is_launched() {
        for line in [
            "uvx mcp-server-iterm2",
            "/opt/homebrew/bin/uvx --with mcp<2 mcp-server-iterm2@latest",
            "uvx --from mcp-server-iterm2==0.1.1 mcp-server-iterm2",
            "uv --directory /src/mcp-server-iterm2 run mcp-server-iterm2",
            "pipx run mcp-server-iterm2",
            "python3.12 -m mcp_server_iterm2",
        ] {
            assert_eq!(read(line), Some((true, String::new())), "{line}");
        }
    }

    #[test]
    fn our_own_entries_give_their_flags() {
        for start in ["uvx --from /src/mcp-server-iterm2 mcp-server-iterm2", "/gone/mcp-server-iterm2", "/opt/renamed"]
        {
            let flags = "--hide cwd:/src/mcp-server-iterm2";
            assert_eq!(read(&format!("{start} {flags}")), Some((false, flags.into())), "{start}");
        }
    }

    #[test]
    fn other_servers_are_not_ours() {
        for line in ["uvx iterm2-mcp", "ssh host mcp-server-iterm2", "uvx mcp-server-iterm2-extras"] {
            assert_eq!(read(line), None, "{line}");
        }
    }
}
