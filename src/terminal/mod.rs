//! The interface that iTerm2 and tmux both implement. Only the gate may call it.

pub mod iterm2;
pub mod tmux;

use std::time::Duration;

use async_trait::async_trait;
use futures_util::{StreamExt, stream};
use serde_json::Value;

use crate::analysis::programs::{is_remote_shell, is_shell};
use crate::error::Result;
use crate::model::{Depth, Kind, Label, Layout, Marks, Pane, Profile, Selection, TmuxSign};
use crate::system::process::may_stand_for_another;
use crate::text::{Capture, Purpose, Reading, Span};

/// How long a terminal may take over one request.
pub const REQUEST_DEADLINE: Duration = Duration::from_secs(8);

const TAILS_AT_ONCE: usize = 16;

/// The ways in which terminals differ. Shared code goes by these, and never by which terminal it has.
#[derive(Clone, Copy, Debug)]
pub struct Traits {
    pub kind: Kind,
    /// The environment variable by which the terminal tells a program its pane.
    pub pane_variable: &'static str,
    /// It runs inside another terminal, so where both name a pane, its own is the nearer.
    pub is_multiplexer: bool,
    /// It exits when its last pane closes, so "not running" then means that the pane has closed.
    pub exits_with_last_pane: bool,
    /// Its ids are long and random, so the start of one names a pane.
    pub has_long_ids: bool,
    /// Rows that leave the alternate screen enter its history, and so outlast the program that drew them.
    pub keeps_alternate_rows: bool,
    /// A pane's directory is the one that its shell last reported, so `cd app && make` does not change it.
    pub reports_shell_directory: bool,
    /// How a person gets shell marks there, as a sentence.
    pub how_to_get_marks: &'static str,
}

/// The end of a pane's text, and its newest marks.
pub struct RawTail {
    pub capture: Capture,
    pub marks: Option<Marks>,
}

/// `job` is the terminal's name for a pane's foreground program, or empty.
fn tmux_sign(job: &str, alternate_screen: bool) -> TmuxSign {
    // A wrapper may name itself after its shell, as in `zsh (qterm)`. iTerm2 names a new job a moment late.
    let job = job.split(' ').next().unwrap_or(job);
    let may_hold_client = job.is_empty() || is_shell(job) || is_remote_shell(job) || may_stand_for_another(job);
    match TmuxSign::is_client(job) {
        true => TmuxSign::Named,
        false if alternate_screen && may_hold_client => TmuxSign::Possible,
        false => TmuxSign::None,
    }
}

#[async_trait]
pub trait Backend: Send + Sync {
    fn traits(&self) -> Traits;

    /// Names this back end in messages.
    fn name(&self) -> String;

    /// Whether its ttys are this machine's.
    fn is_local(&self) -> bool;

    /// The usual spelling of `text`, if it has the form of one of this back end's pane ids.
    fn claim(&self, text: &str) -> Option<String>;

    /// The pane that this process's environment names on this back end.
    fn inherited_pane(&self) -> Option<String>;

    /// Whether a request is waiting, or just was, for the person to authorise us.
    fn is_authorising(&self) -> bool {
        false
    }

    /// Drops any of the pane's text that was kept to make later reads cheaper.
    fn forget_text(&self, _id: &str) {}

    async fn version(&self) -> Result<String>;

    async fn layout(&self, depth: Depth) -> Result<Layout>;

    async fn pane(&self, id: &str) -> Result<Pane>;

    /// At least the rows asked for, as far as they exist, all from one moment.
    async fn capture(&self, id: &str, reading: Reading) -> Result<Capture>;

    /// For each pane, its screen with at least `above` rows of history, and up to `commands` marked commands.
    async fn read_tails(&self, ids: &[&str], above: u64, commands: usize) -> Vec<Result<RawTail>> {
        let reading = Reading { span: Span::Tail(above), purpose: Purpose::Tracking };
        let read_tail = async |id: &str| {
            let (capture, marks) = tokio::try_join!(self.capture(id, reading), self.marks(id, commands))?;
            Ok(RawTail { capture, marks })
        };
        stream::iter(Vec::from_iter(ids.iter().map(|id| read_tail(id)))).buffered(TAILS_AT_ONCE).collect().await
    }

    /// How long the pane's output may take to show in a capture, as things stand now.
    async fn output_delay(&self, _id: &str) -> Result<Duration> {
        Ok(Duration::ZERO)
    }

    async fn selection(&self, id: &str) -> Result<Selection>;

    /// `name` is relative to the session: `path`, `user.x`, `tab.id`, `window.id` or `*`.
    async fn variable(&self, id: &str, name: &str) -> Result<Value>;

    /// Up to `count` commands, or `None` if the pane's shell leaves no marks.
    async fn marks(&self, id: &str, count: usize) -> Result<Option<Marks>>;

    async fn profiles(&self) -> Result<Vec<Profile>>;

    /// Returns a note if the person may not see the result.
    async fn label(&self, id: &str, label: Label<'_>) -> Result<Option<String>>;

    /// The tab colour that the pane was last labelled with, by any copy of this program, unless it has been cleared.
    async fn labelled_color(&self, _id: &str) -> Result<Option<[u8; 3]>> {
        Ok(None)
    }

    /// Shows a message in the terminal itself, and says whether anyone could see it.
    async fn announce(&self, _message: &str) -> Result<bool> {
        Ok(false)
    }

    /// Joins the terminal's change feed, for one pane or with `None` for the layout. All watches share that feed, so
    /// a caller may hold hundreds. A change after this call is always reported; an earlier one may be.
    async fn watch(&self, id: Option<&str>) -> Result<Box<dyn Watch>>;
}

#[async_trait]
pub trait Watch: Send + Sync {
    /// Returns when something may have changed, but no more often than the terminal can bear to be read. Safe to cancel.
    async fn changed(&mut self) -> Change;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Seen,
    /// The watch has lost its connection and must be set up again.
    Disconnected,
}
