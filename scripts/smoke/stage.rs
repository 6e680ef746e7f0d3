//! The four places where the tools are tried.

use std::process::Command;

use crate::support::sandbox::find_program;
use crate::support::tmux::Attached;
use crate::support::{Server, Tmux};

pub struct Stage {
    pub server: Server,
    pub place: Place,
}

pub enum Place {
    ThisIterm2,
    Double,
    ThisTmux,
    PrivateTmux { terminal: Attached, tmux: Tmux },
}

impl Stage {
    pub fn this_iterm2(binary: &str) -> Self {
        Self { server: inheriting(binary, "iterm2"), place: Place::ThisIterm2 }
    }

    pub fn double(binary: &str) -> Self {
        Self { server: inheriting(binary, "iterm2"), place: Place::Double }
    }

    pub fn this_tmux(binary: &str) -> Self {
        Self { server: inheriting(binary, "tmux"), place: Place::ThisTmux }
    }

    /// Sets the same scene as `scripts/double.rs`.
    pub fn private_tmux(binary: &str, shell: &str) -> Self {
        let tmux = Tmux::default();
        tmux.run(&["set-option", "-g", "status", "on"]);
        let terminal = tmux.attach(&[]);

        let hook = Server::new(binary).run(&["shell-init", shell]).stdout;
        tmux.sandbox.write(&format!(".{shell}rc"), &format!("PS1='$ '\n{hook}"));
        let sibling = tmux.split("%0", &format!("exec '{}'", find_program(shell)));
        tmux.await_prompt(&sibling);
        tmux.execute(&sibling, "sh -c 'echo \"error: the build failed\"; exit 101'");
        tmux.execute(&sibling, "echo later");

        tmux.print("%0", "Hello from a private tmux.\n");
        tmux.run(&["set-option", "-gw", "mode-keys", "emacs", ";", "copy-mode", "-t", "%0"]);
        for key in ["history-top", "begin-selection", "next-word-end"] {
            tmux.run(&["send-keys", "-t", "%0", "-X", key]);
        }
        Self { server: tmux.server(binary).args(&["--backend", "tmux"]), place: Place::PrivateTmux { terminal, tmux } }
    }

    /// Whether `Hello` is selected, and a command in the sibling pane has failed.
    pub fn is_staged(&self) -> bool {
        matches!(self.place, Place::Double | Place::PrivateTmux { .. })
    }

    /// The pane's title and options, and its window's, as tmux itself gives them. `None` on iTerm2.
    pub fn tmux_state(&self, pane: &str) -> Option<String> {
        let queries = ["show-options -p", "show-options -w", "display-message -p -F #{pane_title}"];
        let answers = queries.into_iter().map(|query| {
            let arguments = Vec::from_iter(query.split(' ').chain(["-t", pane]));
            match &self.place {
                Place::ThisIterm2 | Place::Double => None,
                Place::PrivateTmux { tmux, .. } => Some(tmux.run(&arguments) + "\n"),
                Place::ThisTmux => {
                    let output = Command::new("tmux").args(arguments).output().expect("tmux runs");
                    Some(String::from_utf8_lossy(&output.stdout).into_owned())
                }
            }
        });
        answers.collect()
    }
}

/// A server with this process's environment, instead of the tests' sealed one.
fn inheriting(binary: &str, backend: &str) -> Server {
    let server = Server::new(binary).args(&["--backend", backend]).without("MCP_ITERM2_OSASCRIPT");
    let environment =
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    environment.fold(server, |server, (name, value)| server.env(&name, value))
}
