//! What the back ends report, in terms that belong to neither.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

/// Which terminal a back end serves. It is reported to callers; behaviour depends on `backend::Traits` instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(description = "")]
pub enum Kind {
    Iterm2,
    Tmux,
}

/// How much a listing must say. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    Names,
    /// All that the terminal knows, which costs it a process look-up for each pane.
    Facts,
    /// Also `Pane::foreground`, which costs one reading of the process table.
    Jobs,
    /// Also `Pane::ports`, which may cost a run of `lsof`.
    Ports,
}

/// One back end's panes, in display order.
#[derive(Debug, Default)]
pub struct Layout {
    pub panes: Vec<Pane>,
    pub focused: Option<String>,
    pub clients: Vec<TmuxClient>,
}

#[derive(Clone, Debug, Default)]
pub struct Pane {
    pub id: String,
    /// What people and agents call it. The gate fills it in, and in a listing it selects the pane.
    pub name: String,
    pub title: String,
    /// Nothing has given it a title, and `title` is what the terminal calls every such pane.
    pub is_untitled: bool,
    /// The name that it was opened under, which selects it. No program can change it.
    pub own_name: Option<String>,
    /// `None` for a buried pane, and for one that was looked up by id.
    pub place: Option<Place>,
    /// No terminal is attached to its session, so nobody sees it, even if it has the focus. Known only in a listing.
    pub is_detached: bool,
    pub visibility: Visibility,
    pub role: Role,
    pub tty: Option<String>,
    /// Columns and rows.
    pub size: Option<(u32, u32)>,
    pub alternate_screen: bool,
    /// The process that the terminal started in the pane.
    pub pid: Option<u32>,
    /// That process has ended, and the terminal only keeps its text.
    pub is_dead: bool,
    /// The terminal's name for the foreground program: the leader on tmux, the deepest process on iTerm2.
    pub job: Option<String>,
    /// The terminal's other names for the processes of that job, or for the program that has ended.
    pub job_aliases: Vec<String>,
    /// What the process table says. The gate fills it in, at `Depth::Jobs`, where that table is in reach.
    pub foreground: Option<Job>,
    /// The TCP ports on which its processes listen, in order. `None` until `Gate::add_ports` has learnt them.
    pub ports: Option<Vec<u16>>,
    pub working_directory: Option<String>,
    /// Where the pane started, and where its shell last said that it is. They outlast the pane's program.
    pub other_directories: Vec<String>,
    /// The terminal's own ways to address the pane or its tab, besides ids, such as `work:2.0`.
    pub addresses: Vec<String>,
    /// How long ago the pane last printed, if the terminal can tell.
    pub silent_for: Option<Duration>,
    pub profile_name: Option<String>,
    pub badge: Option<String>,
    pub agent_status: Option<String>,
    pub status_origin: Option<StatusOrigin>,
}

/// For which job `set_status` was called, and when. It is kept in a variable, so that every copy of us can read it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StatusOrigin {
    pub status: String,
    /// `Job::root`, or 0 for a shell at its prompt.
    pub job: u32,
    pub at: SystemTime,
}

impl StatusOrigin {
    pub fn parse(text: &str) -> Option<Self> {
        let mut words = text.split(' ');
        let (status, job, millis) = (words.next()?.into(), words.next()?.parse().ok()?, words.next()?.parse().ok()?);
        Some(Self { status, job, at: SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(millis))? })
    }

    pub fn to_text(&self) -> String {
        let millis = self.at.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis();
        format!("{} {} {millis}", self.status, self.job)
    }
}

/// The processes that hold a pane's terminal.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Job {
    pub holder: Holder,
    /// The command line as the person started it. `None` while a shell holds the terminal.
    pub command: Option<String>,
    /// A shell started it from its prompt, so it is not what the pane was opened with.
    pub was_typed: bool,
    /// The coding agent among them, such as `claude`.
    pub agent: Option<String>,
    /// The executable, `argv[0]` and script of each process, without their directories, outermost first.
    pub names: Vec<String>,
    /// Its outermost process. 0 while a shell holds the terminal.
    pub root: u32,
    /// Our own `watch` runs in the pane.
    pub has_our_watch: bool,
    /// One of its processes is using the processor.
    pub is_computing: bool,
    /// The process groups in the pane that may listen on a port, those in the background too.
    pub server_groups: BTreeSet<u32>,
    /// A process's name has a parenthesis, as Next's `next-server (v1` has. Linux's `lsof` may then pass it over.
    pub has_odd_name: bool,
}

/// What sort of program holds a pane's terminal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Holder {
    /// An interactive shell, the pane's own or a nested one. It is at its prompt, or runs a builtin.
    Shell,
    /// A way through to a terminal whose processes are out of reach, such as `ssh` or `docker exec`.
    RemoteShell,
    #[default]
    Program,
}

#[derive(Clone, Debug, Default)]
pub struct Place {
    pub window_id: String,
    pub window_name: Option<String>,
    pub tab_id: String,
    pub tab_name: Option<String>,
    /// Nobody chose `tab_name`: the terminal names the tab after its program.
    pub tab_name_is_automatic: bool,
    /// Where a person finds the pane, in the terminal's own terms, such as `work:2.0`.
    pub position: String,
    pub tab_is_selected: bool,
    pub pane_is_selected: bool,
}

/// What decides whether a pane may be shown. It comes with every read, so it is never stale.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Visibility {
    pub hidden: bool,
    /// The pane may have a `tmux -CC` twin on another back end, whose flag counts too.
    pub mirrored: bool,
    pub server: ServerId,
    pub tmux: TmuxSign,
}

/// What the terminal's name for a pane's job says about a tmux client in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TmuxSign {
    #[default]
    None,
    /// The alternate screen shows, and the job is one that a client can run under, such as a script or `ssh`.
    Possible,
    Named,
}

impl TmuxSign {
    /// Whether a process's name is a tmux client's. On Linux it is `tmux: client`.
    pub fn is_client(name: &str) -> bool {
        name.split(':').next() == Some("tmux")
    }
}

/// One run of a terminal's server. tmux numbers its panes from 0 again when it restarts; iTerm2 never reuses an id, and
/// so always has the default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ServerId(pub u32);

/// A pane's identity, for whatever is remembered of it between reads.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PaneKey {
    pub id: String,
    pub server: ServerId,
}

impl Pane {
    /// Whether our `watch` is on its screen. The questions there are other panes', and some of those may be hidden.
    pub fn shows_watch(&self) -> bool {
        // macOS cuts a program's name after 16 bytes, and Linux after 15.
        let has_our_name = || self.job.as_ref().is_some_and(|job| job.starts_with(&env!("CARGO_PKG_NAME")[..15]));
        self.alternate_screen && self.foreground.as_ref().map_or_else(has_our_name, |job| job.has_our_watch)
    }

    pub fn key(&self) -> PaneKey {
        PaneKey { id: self.id.clone(), server: self.visibility.server }
    }
}

/// Whether a variable's value switches a flag on.
pub fn is_set(value: &str) -> bool {
    ["1", "true", "on", "yes"].iter().any(|word| value.trim().eq_ignore_ascii_case(word))
}

/// A pane's part in iTerm2's `tmux -CC` integration.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Plain,
    /// The iTerm2 session in which `tmux -CC` runs.
    Gateway,
    /// The iTerm2 session that displays a tmux pane.
    Mirror { pane: u32, window: Option<u32> },
    /// A pane of a tmux server.
    Tmux { pane: u32, window: u32 },
}

#[derive(Clone, Debug)]
pub struct TmuxClient {
    pub tty: String,
    pub control_mode: bool,
    /// Columns and rows.
    pub size: Option<(u32, u32)>,
    /// The pane that the client is looking at.
    pub pane: String,
}

/// A cell, by its row in the pane's own numbering.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point {
    pub row: u64,
    pub col: u32,
}

/// Selected cells in reading order. `end` is exclusive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SelectedRange {
    pub start: Point,
    pub end: Point,
    /// The next range continues this one's line.
    pub connected: bool,
}

#[derive(Debug, Default)]
pub struct Selection {
    pub ranges: Vec<SelectedRange>,
    pub note: Option<&'static str>,
}

/// What a shell has recorded about the commands in a pane.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Marks {
    /// Newest first.
    pub commands: Vec<Command>,
    /// Where the prompt that now awaits a command starts.
    pub prompt: Option<Point>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Command {
    pub id: String,
    pub text: Option<String>,
    /// The shell could only say that `text` was the last line in its history, so the echo must confirm it.
    pub text_is_doubtful: bool,
    /// The last line of the prompt and command as the pane showed it, where rows alone cannot be relied on.
    pub echo: Option<String>,
    pub working_directory: Option<String>,
    pub state: CommandState,
    /// The signal that killed it, where the terminal itself saw that.
    pub signal: Option<i32>,
    /// By this machine's clock.
    pub started_at: Option<SystemTime>,
    pub ended_at: Option<SystemTime>,
    pub prompt: Option<Point>,
    pub output: Option<Point>,
    pub end: Option<Point>,
    /// The pane's width when the points were noted, if the terminal does not keep them current.
    pub noted_at_width: Option<u32>,
    /// The pane was opened with it, so it has no echo, and nothing is printed after its end.
    pub is_pane_program: bool,
    /// It is a full-screen program, and the commands on the screen that it covers are left out until it exits.
    pub hides_earlier_commands: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CommandState {
    Running,
    Finished(Option<i32>),
    #[default]
    Unknown,
}

impl CommandState {
    pub fn exit_status(self) -> Option<i32> {
        match self {
            Self::Finished(status) => status,
            Self::Running | Self::Unknown => None,
        }
    }
}

#[derive(Debug, serde::Serialize, schemars::JsonSchema)]
pub struct Profile {
    /// As iTerm2 shows it
    pub name: String,
    /// Its unique id
    pub guid: String,
}

/// The tab colours of `set_status`: blue, amber, green and red.
pub const STATUS_COLORS: [[u8; 3]; 4] = [[59, 130, 246], [245, 158, 11], [34, 197, 94], [239, 68, 68]];

/// The whole of what can be written to a pane.
#[derive(Clone, Copy, Debug)]
pub enum Label<'a> {
    Badge(&'a str),
    Title(&'a str),
    TabColor([u8; 3]),
    Variable(&'a UserVariable, &'a str),
    /// Puts back what the person had.
    Clear,
    /// As `Clear`, for the tab colour alone.
    ClearTabColor,
}

/// The name of a variable that a tool may set, without its `user.` prefix.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UserVariable(String);

impl UserVariable {
    /// Letters, digits and `_` mean nothing to iTerm2's templates or tmux's formats.
    pub fn new(name: &str) -> Option<Self> {
        let plain = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        plain.then(|| Self(name.into()))
    }

    pub fn badge() -> Self {
        Self("badge".into())
    }

    pub fn agent_status() -> Self {
        Self("agent_status".into())
    }

    pub fn status_origin() -> Self {
        Self("mcp_status_origin".into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}
