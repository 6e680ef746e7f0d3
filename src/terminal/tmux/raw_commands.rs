//! The way past the closed set of commands. Only the workbench's build has it.

use std::path::PathBuf;

use tokio::process::Command;

pub use super::batch::Reply;
use super::batch::{Batch, Writer};
pub use super::search_path::find_program;
use super::transport::Route;
use super::{Server, Tmux};
use crate::error::Result;

pub const PRIVATE_SOCKET_NAME: &str = "mcp-workbench";
const PRIVATE_CLIENT: &str = "tmux -N -u -L mcp-workbench source-file -";

/// The path of the private server's socket, beside the user's default one.
pub fn private_socket() -> PathBuf {
    super::default_socket().with_file_name(PRIVATE_SOCKET_NAME)
}

fn batch(commands: impl FnOnce(&str) -> Vec<Vec<String>>) -> Batch {
    let mut writer = Writer::new();
    commands(&writer.separator()).iter().for_each(|words| writer.command(words));
    writer.finish()
}

impl Tmux {
    /// As `for_servers`, but a host means the private server there.
    pub fn for_private_servers(servers: &[Server]) -> Vec<Self> {
        Self::with_remote_client(servers, PRIVATE_CLIENT)
    }

    /// Runs any commands at all, at most once. `commands` is given the text that goes around each field of a record.
    pub async fn run_raw_commands(&self, commands: impl FnOnce(&str) -> Vec<Vec<String>>) -> Result<Reply> {
        self.completed(self.transport.run_once(batch(commands)).await?)
    }

    /// The same for commands that only read, and so may be sent again.
    pub async fn read_raw_commands(&self, commands: impl FnOnce(&str) -> Vec<Vec<String>>) -> Result<Reply> {
        self.completed(self.attempt(batch(commands)).await?)
    }

    /// A POSIX shell on the server's machine, which reads its script from stdin.
    pub async fn shell(&self) -> Result<Command> {
        match self.transport.route() {
            Route::Local { .. } => Ok(crate::system::child::command("/bin/sh")),
            Route::Remote(ssh) => ssh.command("sh").await,
        }
    }

    /// How callers know a pane that tmux calls `own_id`.
    pub fn public_id(&self, own_id: &str) -> String {
        self.id(own_id)
    }

    pub fn alias(&self) -> &str {
        &self.alias
    }
}
