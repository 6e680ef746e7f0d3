//! One `tmux source-file -` process: it is given a script, and prints the reply to each batch in it.

use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use super::batch::{Batch, Reply};
use crate::system::deadline::timeout;

const MAX_REPLY_BYTES: usize = 128 << 20;
/// How long a client that has done its work may take to exit.
const EXIT_DEADLINE: Duration = Duration::from_secs(1);

pub struct Client {
    process: Child,
    /// What it has printed after the last reply that was taken.
    unread: Vec<u8>,
    /// Its output ended in the middle of a reply.
    pub was_cut_short: bool,
}

impl Client {
    pub fn start(mut command: Command) -> std::io::Result<Self> {
        let process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        Ok(Self { process, unread: Vec::new(), was_cut_short: false })
    }

    /// Sends the whole script. tmux runs none of it until it has all of it.
    pub async fn send(&mut self, batches: impl IntoIterator<Item = &Batch>) {
        let script = Vec::from_iter(batches.into_iter().map(Batch::script)).join("\n");
        if let Some(mut stdin) = self.process.stdin.take() {
            // A client that could not connect has exited, and its complaint says why.
            let _ = stdin.write_all(script.as_bytes()).await;
        }
    }

    /// The reply to the next batch that was sent. On failure, gives what the client said.
    pub async fn reply(&mut self, batch: &Batch) -> Result<Reply, String> {
        let (end, mut searched) = (batch.end(), 0);
        let length = loop {
            if let Some(found) = memchr::memmem::find(&self.unread[searched..], end.as_bytes()) {
                break searched + found + end.len();
            }
            if self.unread.len() > MAX_REPLY_BYTES {
                return Err("its reply exceeds limit of 128 MiB. Ask for fewer lines".into());
            }
            searched = self.unread.len().saturating_sub(end.len());
            if !self.read_more().await {
                self.was_cut_short = true;
                break self.unread.len();
            }
        };
        let rest = self.unread.split_off(length);
        match batch.reply(std::mem::replace(&mut self.unread, rest)) {
            Some(reply) => Ok(reply),
            None => Err(self.complaint().await),
        }
    }

    async fn read_more(&mut self) -> bool {
        let Some(stdout) = &mut self.process.stdout else { return false };
        self.unread.reserve(16 << 10);
        stdout.read_buf(&mut self.unread).await.is_ok_and(|read| read > 0)
    }

    /// What it wrote to stderr by the time it exited.
    pub async fn complaint(&mut self) -> String {
        let mut complaint = Vec::new();
        if let Some(stderr) = self.process.stderr.take() {
            let _ = timeout(EXIT_DEADLINE, stderr.take(2048).read_to_end(&mut complaint)).await;
        }
        String::from_utf8_lossy(&complaint).trim().to_owned()
    }

    /// Lets the client exit by itself, and kills it only if it does not.
    pub fn dismiss(mut self) {
        self.process.stdin.take();
        tokio::spawn(timeout(EXIT_DEADLINE, async move {
            while self.unread.len() < MAX_REPLY_BYTES && self.read_more().await {}
            for error in configuration_errors(&String::from_utf8_lossy(&self.unread)) {
                tracing::warn!("tmux had yet to show this error in its configuration: {error}");
            }
            self.process.wait().await
        }));
    }
}

/// The lines of the form `/path:12: message`. tmux hands the errors that it has shown to nobody yet to the first
/// `source-file` that ends, which may be ours, and then forgets them.
fn configuration_errors(output: &str) -> impl Iterator<Item = &str> {
    let has_line_number = |line: &&str| line.split(':').nth(1).is_some_and(|number| number.parse::<u32>().is_ok());
    output.lines().filter(|line| line.starts_with('/')).filter(has_line_number)
}
