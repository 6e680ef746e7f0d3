//! What `me` means, which each program decides for itself.

use async_trait::async_trait;

use crate::error::{Error, Result};
use crate::gate::Gate;
use crate::gate::inventory::PaneInventory;

/// Supplies the pane that a call means when it names none. Every method answers for `Caller::current()`.
#[async_trait]
pub trait DefaultPane: Send + Sync {
    async fn find(&self, lookup: Lookup<'_>) -> Result<Me>;

    /// The only pane that `find` could give, if that is known without asking a terminal.
    fn remembered(&self) -> Option<String>;

    /// Notes that a pane has closed.
    fn forget(&self, _id: &str) {}

    /// Whether the caller's own conversation is shown in that pane.
    fn shows_caller(&self) -> bool;

    /// Whether a failure of `find` leaves it open that the caller is in one of the panes.
    fn is_undecided(&self) -> bool {
        false
    }
}

/// The means to look for the default pane.
#[derive(Clone, Copy)]
pub struct Lookup<'a> {
    pub gate: &'a Gate,
    /// The panes, if this call has listed them already.
    pub(in crate::gate) inventory: Option<&'a PaneInventory>,
}

#[derive(Clone, Debug)]
pub struct Me {
    pub id: String,
    /// The evidence, such as `tty` or the name of an environment variable.
    pub determined_by: &'static str,
    /// The error for when the pane has closed or is hidden, which must look the same.
    pub missing: Error,
}
