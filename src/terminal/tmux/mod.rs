//! The tmux back end, for one server. Formats and commands stay in here.

mod batch;
mod capture;
mod client;
mod command;
mod feed;
mod frame;
mod labels;
mod layout;
mod marks;
#[cfg(feature = "workbench")]
pub mod raw_commands;
pub mod record;
mod request;
mod row_cache;
mod rows;
mod search_path;
mod selection;
mod ssh;
mod tails;
mod transport;
mod trim_check;
mod variables;

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use async_trait::async_trait;
use serde_json::Value;

use self::batch::{Batch, Reply, Version};
use self::command::{Command, PaneNumber};
use self::feed::Feed;
pub use self::marks::Shell;
use self::transport::{Route, Transport};
use crate::error::{Decline, Error, Result};
use crate::model::{Depth, Kind, Label, Layout, Marks, Pane, Profile, Selection};
use crate::sync::locked;
use crate::terminal::{Backend, RawTail, Traits, Watch};
use crate::text::{Capture, Reading};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Server {
    /// The one that `$TMUX` names, else the user's default one. It need not be running.
    Implied,
    Socket(PathBuf),
    Host(String),
}

pub struct Tmux {
    transport: Transport,
    feed: Feed,
    /// Stands before the colon in this server's ids.
    alias: String,
    /// The first server's ids go without the alias.
    is_first: bool,
    is_implied: bool,
    version: Mutex<Version>,
    reads: capture::Memory,
    marks: marks::Memory,
}

impl Tmux {
    /// One back end for each distinct server, in order.
    pub fn for_servers(servers: &[Server]) -> Vec<Self> {
        Self::with_remote_client(servers, "tmux -N -u source-file -")
    }

    /// `remote_client` is the command that runs a batch on a host, and so chooses the server there.
    fn with_remote_client(servers: &[Server], remote_client: &'static str) -> Vec<Self> {
        let mut backends: Vec<Self> = Vec::new();
        for (_, server) in servers.iter().enumerate().filter(|(index, server)| !servers[..*index].contains(server)) {
            let local = |socket: PathBuf| {
                let file_name = socket.file_name().unwrap_or_default().to_string_lossy().into_owned();
                (file_name, format!("tmux at {}", socket.display()), Route::Local { socket })
            };
            let (stem, name, route) = match server {
                Server::Implied => local(inherited_socket().unwrap_or_else(default_socket)),
                Server::Socket(socket) => local(socket.clone()),
                Server::Host(host) => {
                    let route = Route::Remote(ssh::Ssh::new(host.clone(), remote_client).into());
                    (host.clone(), format!("tmux on {host}"), route)
                }
            };
            let mut aliases = std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}-{number}")));
            let alias = aliases.find(|alias| backends.iter().all(|other| other.alias != *alias)).unwrap_or_default();
            let transport = Transport::new(name, route);
            backends.push(Self {
                feed: Feed::new(transport.clone()),
                transport,
                alias,
                is_first: backends.is_empty(),
                is_implied: *server == Server::Implied,
                version: Mutex::default(),
                reads: capture::Memory::default(),
                marks: marks::Memory::default(),
            });
        }
        backends
    }

    /// How callers know one of this server's panes, windows or sessions.
    fn id(&self, own_id: impl Display) -> String {
        if self.is_first { own_id.to_string() } else { format!("{}:{own_id}", self.alias) }
    }

    fn number(&self, id: &str) -> Result<PaneNumber> {
        let own_id = match id.rsplit_once(':') {
            Some((alias, own_id)) => (alias == self.alias).then_some(own_id),
            None => self.is_first.then_some(id),
        };
        own_id.and_then(PaneNumber::parse).ok_or_else(|| Error::NotFound(id.into()))
    }

    async fn attempt(&self, batch: Batch) -> Result<Reply> {
        match self.transport.run(batch).await {
            Ok(reply) => {
                locked(&self.version).clone_from(&reply.version);
                Ok(reply)
            }
            Err(Error::NotRunning(name)) if self.is_implied => Err(Error::Absent(name)),
            Err(error) => Err(error),
        }
    }

    fn run<'a>(&self, commands: impl IntoIterator<Item = Command<'a>>) -> impl Future<Output = Result<Reply>> {
        let batch = Batch::new(commands);
        async move { self.completed(self.attempt(batch).await?) }
    }

    /// The first command must print the pane's id as its first field, which shows that the pane exists.
    fn run_on<'a>(
        &self,
        pane: PaneNumber,
        commands: impl IntoIterator<Item = Command<'a>>,
    ) -> impl Future<Output = Result<Reply>> {
        let batch = Batch::new(commands);
        async move {
            let reply = self.attempt(batch).await?;
            match reply.first_field().map(PaneNumber::parse) {
                Some(found) if found != Some(pane) => Err(Error::NotFound(self.id(pane))),
                _ => self.completed(reply),
            }
        }
    }

    fn completed(&self, reply: Reply) -> Result<Reply> {
        match reply.complaint.lines().next() {
            _ if reply.complete => Ok(reply),
            Some(complaint) => Err(match complaint.rsplit_once("find pane: ") {
                Some((_, pane)) => Error::NotFound(self.id(pane)),
                None => Error::Declined { what: self.name(), answer: complaint.into(), reason: reason_in(complaint) },
            }),
            None => Err(self.malformed()),
        }
    }

    fn record<const N: usize>(&self, reply: &Reply, index: usize) -> Result<[String; N]> {
        reply.records(index).and_then(|mut records| records.pop()).ok_or_else(|| self.malformed())
    }

    fn malformed(&self) -> Error {
        Error::unavailable(
            self.name(),
            "its reply is malformed. Call again, and if it stays so, check for a command-alias",
        )
    }
}

/// Sorts one of tmux's error messages, which are never localised.
fn reason_in(complaint: &str) -> Decline {
    let phrases = [("no current target", Decline::NoPanes), ("no space", Decline::NoSpace)];
    phrases.into_iter().find(|(phrase, _)| complaint.contains(phrase)).map_or(Decline::Other, |(_, reason)| reason)
}

/// `$TMUX` is the socket, the server's pid and a session number, and the path may hold commas too.
fn inherited_socket() -> Option<PathBuf> {
    crate::system::env("TMUX")?.rsplitn(3, ',').last().filter(|socket| !socket.is_empty()).map(PathBuf::from)
}

/// Where tmux puts its socket. Like tmux, it falls back to `/tmp` if `$TMUX_TMPDIR` does not exist.
fn default_socket() -> PathBuf {
    let directory =
        crate::system::env("TMUX_TMPDIR").filter(|path| Path::new(path).exists()).unwrap_or_else(|| "/tmp".into());
    Path::new(&directory).join(format!("tmux-{}/default", rustix::process::getuid().as_raw()))
}

#[async_trait]
impl Backend for Tmux {
    fn traits(&self) -> Traits {
        Traits {
            kind: Kind::Tmux,
            pane_variable: "TMUX_PANE",
            is_multiplexer: true,
            exits_with_last_pane: true,
            has_long_ids: false,
            keeps_alternate_rows: false,
            reports_shell_directory: false,
            how_to_get_marks: "To get them, run `mcp-server-iterm2 setup` and open a new shell, or add \
                               eval \"$(mcp-server-iterm2 shell-init zsh)\" to the shell's start-up file (or bash; \
                               for fish, pipe it to source).",
        }
    }

    fn name(&self) -> String {
        self.transport.name().into()
    }

    fn is_local(&self) -> bool {
        matches!(self.transport.route(), Route::Local { .. })
    }

    fn claim(&self, text: &str) -> Option<String> {
        self.number(text).ok().map(|pane| self.id(pane))
    }

    fn inherited_pane(&self) -> Option<String> {
        let (Route::Local { socket }, inherited) = (self.transport.route(), inherited_socket()?) else { return None };
        let same = *socket == inherited || socket.canonicalize().ok()? == inherited.canonicalize().ok()?;
        // An editor that was started from a pane hands that pane's id on to terminals of its own.
        let is_tmux = crate::system::env("TERM_PROGRAM").is_none_or(|program| program == "tmux");
        PaneNumber::parse(&crate::system::env("TMUX_PANE")?).filter(|_| same && is_tmux).map(|pane| self.id(pane))
    }

    fn forget_text(&self, id: &str) {
        self.number(id).into_iter().for_each(|pane| self.reads.kept.forget(pane));
    }

    async fn version(&self) -> Result<String> {
        Ok(format!("version {}", self.run([]).await?.version.name))
    }

    async fn layout(&self, depth: Depth) -> Result<Layout> {
        self.list(depth).await
    }

    async fn pane(&self, id: &str) -> Result<Pane> {
        self.describe(self.number(id)?).await
    }

    async fn capture(&self, id: &str, reading: Reading) -> Result<Capture> {
        self.read_rows(self.number(id)?, reading).await
    }

    async fn read_tails(&self, ids: &[&str], above: u64, commands: usize) -> Vec<Result<RawTail>> {
        self.tails_of(ids, above, commands).await
    }

    async fn selection(&self, id: &str) -> Result<Selection> {
        self.read_selection(self.number(id)?).await
    }

    async fn variable(&self, id: &str, name: &str) -> Result<Value> {
        self.read_variable(self.number(id)?, name).await
    }

    async fn marks(&self, id: &str, count: usize) -> Result<Option<Marks>> {
        self.read_marks(self.number(id)?, count).await
    }

    async fn profiles(&self) -> Result<Vec<Profile>> {
        Err(Error::unavailable("list_profiles", "tmux has no profiles, and iTerm2 is not in use"))
    }

    async fn label(&self, id: &str, label: Label<'_>) -> Result<Option<String>> {
        Ok(self.apply(self.number(id)?, label).await?.map(str::to_owned))
    }

    async fn labelled_color(&self, id: &str) -> Result<Option<[u8; 3]>> {
        self.tab_color(self.number(id)?).await
    }

    async fn announce(&self, message: &str) -> Result<bool> {
        self.show_message(message).await
    }

    async fn watch(&self, id: Option<&str>) -> Result<Box<dyn Watch>> {
        Ok(self.feed.join(id.map(|id| self.number(id)).transpose()?))
    }
}
