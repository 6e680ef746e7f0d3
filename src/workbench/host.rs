//! The tmux servers that the operator has given us, and the machines they run on.

use std::fs::{DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;

use shell_words::{join, quote};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::{Mutex, MutexGuard, OnceCell};
use xxhash_rust::xxh3::xxh3_64;

use super::project::Project;
use super::script::Client;
use super::{WITHHELD_VARIABLES, lock_file, random_id};
use crate::error::{Decline, Error, Result};
use crate::system::deadline::timeout;
use crate::terminal::tmux::raw_commands::{PRIVATE_SOCKET_NAME, Reply, find_program, private_socket};
use crate::terminal::tmux::record::Record;
use crate::terminal::tmux::{Server, Tmux};
use crate::terminal::{Backend, REQUEST_DEADLINE};

const HISTORY_ROWS: u32 = 20_000;
/// Set on a server that was started for a buffer, and has had no terminal yet.
const HELD: &str = "@workbench_held";
const MAX_SCRIPT_OUTPUT: u64 = 16 << 20;

pub struct Hosts(Vec<Arc<Host>>);

pub struct Host {
    pub tmux: Tmux,
    pub project: Project,
    server: Server,
    program: OnceCell<String>,
    perl: OnceCell<Option<String>>,
    pane_client: OnceCell<Client>,
    /// Keeps this process's calls in order while they wait in `lock_for_creating`.
    creating: Mutex<()>,
    /// Held between the parts of one piece of typing.
    pub typing: Mutex<()>,
}

impl Hosts {
    /// The servers that the operator named, and our own local one unless a local one is among them.
    pub fn new(named: Vec<Server>) -> Self {
        let has_socket = named.iter().any(|server| matches!(server, Server::Socket(_)));
        let mut servers = Vec::from_iter((!has_socket).then(|| Server::Socket(private_socket())));
        for server in named {
            if !servers.contains(&server) {
                servers.push(server);
            }
        }
        let host = |(tmux, server): (Tmux, _)| {
            let (program, perl, pane_client, creating, typing) = Default::default();
            Arc::new(Host {
                project: Project::new(tmux.is_local()),
                tmux,
                server,
                program,
                perl,
                pane_client,
                creating,
                typing,
            })
        };
        Self(Tmux::for_private_servers(&servers).into_iter().zip(servers).map(host).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Host>> {
        self.0.iter()
    }

    /// The server that a `host` argument means.
    pub fn named(&self, name: Option<&str>) -> Result<&Arc<Host>> {
        let local = || self.iter().find(|host| host.is_local()).filter(|_| matches!(name, None | Some("local")));
        self.iter().find(|host| Some(host.tmux.alias()) == name).or_else(local).ok_or_else(|| {
            let problem =
                format!("is not allowed. Hosts: {}. Only the person can add one, with --tmux-ssh.", self.names());
            Error::argument("host", problem)
        })
    }

    pub fn names(&self) -> String {
        let first_local = self.iter().position(|host| host.is_local());
        let others = self.iter().enumerate().filter(|(index, _)| Some(*index) != first_local);
        Vec::from_iter(["local"].into_iter().chain(others.map(|(_, host)| host.tmux.alias()))).join(", ")
    }
}

impl Host {
    pub fn is_local(&self) -> bool {
        self.tmux.is_local()
    }

    pub async fn run(&self, commands: Vec<Vec<String>>) -> Result<Reply> {
        self.tmux.run_raw_commands(|_| commands).await
    }

    /// The records that `command` prints, given their format as its last word.
    pub async fn records<R: Record>(&self, command: Vec<String>) -> Result<Vec<R>> {
        self.with_format(command, R::FORMATS).await?.all(0).ok_or_else(|| self.malformed())
    }

    /// As `records`, for a single format.
    pub async fn values(&self, command: Vec<String>, format: &str) -> Result<Vec<String>> {
        let records = self.with_format(command, &[format]).await?.records::<1>(0);
        Ok(records.ok_or_else(|| self.malformed())?.concat())
    }

    async fn with_format(&self, command: Vec<String>, fields: &[&str]) -> Result<Reply> {
        let commands = |edge: &str| vec![[command, words![format!("{edge}{}{edge}", fields.join(edge))]].concat()];
        self.tmux.read_raw_commands(commands).await
    }

    fn malformed(&self) -> Error {
        Error::unavailable(self.tmux.name(), "its reply is malformed. Call again")
    }

    /// What a script of ours prints on the server's machine, or `Err` inside with its complaint if it fails.
    pub async fn script(&self, script: &str) -> Result<std::result::Result<String, String>> {
        // A remote account's start-up files may print first.
        let start = format!("{}\n", random_id());
        let script = format!("unset CDPATH {}; echo {start}{{ {script}\n}} </dev/null\n", WITHHELD_VARIABLES.join(" "));
        let exchange = async {
            let mut shell = self.tmux.shell().await?;
            shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
            let failed = |error| Error::unavailable(self.tmux.name(), format!("cannot run sh there ({error})"));
            let mut child = shell.spawn().map_err(failed)?;
            let (mut stdin, stdout) = child.stdin.take().zip(child.stdout.take()).ok_or(Error::Internal("Pipe"))?;
            let _ = stdin.write_all(script.as_bytes()).await;
            drop(stdin);
            let mut printed = Vec::new();
            if stdout.take(MAX_SCRIPT_OUTPUT).read_to_end(&mut printed).await.map_err(failed)? as u64
                == MAX_SCRIPT_OUTPUT
            {
                return Err(Error::Refused("The text exceeds limit of 16 MiB. Read it in a terminal.".into()));
            }
            let ended = child.wait_with_output().await.map_err(failed)?;
            Ok(match String::from_utf8_lossy(&printed).split_once(&start) {
                Some((_, printed)) if ended.status.success() => Ok(printed.to_owned()),
                _ => Err(String::from_utf8_lossy(&ended.stderr).trim().lines().next_back().unwrap_or("").to_owned()),
            })
        };
        timeout(REQUEST_DEADLINE, exchange).await.unwrap_or_else(|_| Err(Error::timed_out(&self.tmux.name())))
    }

    /// The path of tmux. A pane's `PATH` may lack it, or lead to a version that cannot talk to this server.
    async fn program(&self) -> Result<&str> {
        let find = async || match self.is_local() {
            true => Ok(find_program("tmux").to_string_lossy().into_owned()),
            false => self.script("command -v tmux").await?.map(|path| path.trim_end().to_owned()).map_err(|_| {
                Error::unavailable(self.tmux.name(), "tmux was not found there. Install it, or add it to PATH")
            }),
        };
        self.program.get_or_try_init(find).await.map(String::as_str)
    }

    /// The path of Perl, which runs the supervisor. The system's own starts faster than a version manager's shim.
    pub async fn perl(&self) -> Result<Option<&str>> {
        let find = async || {
            let found = self.script("PATH=/usr/bin:$PATH; command -v perl").await?;
            Ok::<_, Error>(found.ok().map(|path| path.trim_end().to_owned()).filter(|path| path.starts_with('/')))
        };
        self.perl.get_or_try_init(find).await.map(Option::as_deref)
    }

    /// How a pane's shell reaches this server. It must be running, since only it knows the path of a remote socket.
    pub async fn pane_client(&self) -> Result<&Client> {
        let ask = async || {
            let socket = self.values(words!["display-message", "-p"], "#{socket_path}").await?.concat();
            Ok(Client { tmux: self.program().await?.into(), socket })
        };
        self.pane_client.get_or_try_init(ask).await
    }

    /// The start of a shell command that reaches this server.
    pub async fn client(&self) -> Result<String> {
        Ok(format!("{} {}", quote(self.program().await?), self.socket_flag()))
    }

    fn socket_flag(&self) -> String {
        match &self.server {
            Server::Socket(socket) => join(["-S", &socket.to_string_lossy()]),
            _ => join(["-L", PRIVATE_SOCKET_NAME]),
        }
    }

    /// Keeps other calls and other workbenches of this machine from making terminals here, so that a name is used once.
    pub async fn lock_for_creating(&self) -> Result<(MutexGuard<'_, ()>, File)> {
        let turn = self.creating.lock().await;
        let directory = self.socket_directory()?;
        let file = match &self.server {
            Server::Socket(_) => File::open(&directory),
            _ => File::create(directory.join(format!("workbench-{:x}.lock", xxh3_64(self.tmux.name().as_bytes())))),
        };
        let file = file.map_err(|error| self.not_started(format!("{}: {error}", directory.display())))?;
        Ok((turn, lock_file(file).await))
    }

    /// The directory of a local server's socket, or for a remote server that of our own local one. It is checked, since
    /// tmux reports success even if it has nowhere to put its socket.
    fn socket_directory(&self) -> Result<PathBuf> {
        let socket = if let Server::Socket(socket) = &self.server { socket.clone() } else { private_socket() };
        let directory = socket.parent().unwrap_or(&socket);
        let ready =
            if socket == private_socket() { make_private(directory) } else { directory.join(".").metadata().map(drop) };
        ready.map(|()| directory.into()).map_err(|error| self.not_started(format!("{}: {error}", directory.display())))
    }

    fn not_started(&self, why: String) -> Error {
        Error::unavailable(self.tmux.name(), format!("it could not be started ({why})"))
    }

    /// Starts the server with no sessions and none of the person's configuration. It stays until `let_exit`.
    /// The caller must hold `lock_for_creating`.
    pub async fn start(&self) -> Result<()> {
        let options = format!(r"\; set-option -s exit-empty off \; set-option -g history-limit {HISTORY_ROWS}");
        let script = format!("{} -u -f /dev/null start-server {options} >/dev/null", self.client().await?);
        self.script(&script)
            .await?
            .map(drop)
            .map_err(|why| self.not_started(format!("{why}; it needs tmux 3.2 or later")))
    }

    /// Makes the server end with its last terminal.
    pub async fn let_exit(&self) {
        let _ = self.run(vec![words!["set-option", "-s", "exit-empty", "on"]]).await;
    }

    /// Starts the server, and keeps it without terminals until `end_hold`.
    pub async fn hold(&self) -> Result<()> {
        self.start().await?;
        self.run(vec![words!["set-option", "-g", HELD, "1"]]).await.map(drop)
    }

    /// A command that undoes `hold`. It leaves alone a server which we do not hold, since that may be the operator's.
    pub fn end_hold() -> Vec<String> {
        words!["if-shell", "-F", format!("#{{{HELD}}}"), format!("set -gu {HELD} ; set -s exit-empty on")]
    }

    /// What a person types to join a pane.
    pub fn attach_command(&self, pane: &str, control_mode: bool) -> String {
        let tmux = format!("tmux {}{} attach -t {pane}", if control_mode { "-CC " } else { "" }, self.socket_flag());
        match &self.server {
            Server::Host(host) => format!("ssh -t {} {tmux}", quote(host)),
            _ => tmux,
        }
    }
}

/// Gives an empty answer for a server that is not running, or is about to exit with no sessions.
pub fn or_empty<T: Default>(outcome: Result<T>) -> Result<T> {
    match outcome {
        Err(Error::NotRunning(_)) => Ok(T::default()),
        Err(Error::Declined { reason: Decline::NoPanes, .. }) => Ok(T::default()),
        other => other,
    }
}

/// Makes a directory that only we can use, since whoever can write beside the socket could put their own server there.
fn make_private(directory: &Path) -> std::io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
    let metadata = directory.symlink_metadata()?;
    let is_private = metadata.uid() == rustix::process::getuid().as_raw() && metadata.mode() & 0o007 == 0;
    is_private.then_some(()).ok_or_else(|| std::io::Error::other("it must be yours, and closed to others"))
}
