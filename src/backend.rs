//! The interface that iTerm2 and tmux both implement. Only the gate may call it.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;

use crate::error::Result;
use crate::model::{Depth, Kind, Label, Layout, Marks, Pane, Profile, Selection};
use crate::text::{Capture, Reading};

/// How long a terminal may take over one request.
pub const REQUEST_DEADLINE: Duration = Duration::from_secs(8);

#[async_trait]
pub trait Backend: Send + Sync {
    fn kind(&self) -> Kind;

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

    async fn version(&self) -> Result<String>;

    async fn layout(&self, depth: Depth) -> Result<Layout>;

    async fn pane(&self, id: &str) -> Result<Pane>;

    /// At least the rows asked for, as far as they exist, all from one moment.
    async fn capture(&self, id: &str, reading: Reading) -> Result<Capture>;

    async fn selection(&self, id: &str) -> Result<Selection>;

    /// `name` is relative to the session: `path`, `user.x`, `tab.id`, `window.id` or `*`.
    async fn variable(&self, id: &str, name: &str) -> Result<Value>;

    /// Up to `count` commands, or `None` if the pane's shell leaves no marks.
    async fn marks(&self, id: &str, count: usize) -> Result<Option<Marks>>;

    async fn profiles(&self) -> Result<Vec<Profile>>;

    /// Returns a note if the person may not see the result.
    async fn label(&self, id: &str, label: Label<'_>) -> Result<Option<String>>;

    /// Shows a message in the terminal itself, and says whether anyone could see it.
    async fn announce(&self, _message: &str) -> Result<bool> {
        Ok(false)
    }

    /// Watches one pane, or with `None` the layout. Changes from before this call are not reported.
    async fn watch(&self, id: Option<&str>) -> Result<Box<dyn Watch>>;
}

#[async_trait]
pub trait Watch: Send + Sync {
    /// Returns when something may have changed. Safe to cancel.
    async fn changed(&mut self) -> Change;
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Change {
    /// The status of a command that ended meanwhile, where the terminal announces it.
    pub exit_status: Option<i32>,
    /// The watch has lost its connection and must be set up again.
    pub broken: bool,
}
