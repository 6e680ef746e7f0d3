//! The screens and marks of many panes.

use futures_util::future::join_all;

use super::Tmux;
use crate::backend::Glance;
use crate::error::Result;
use crate::text::{Purpose, Reading, Span};

impl Tmux {
    pub(super) async fn glance_at(&self, ids: &[&str], above: u64, commands: usize) -> Vec<Result<Glance>> {
        let reading = Reading { span: Span::Tail(above), purpose: Purpose::Tracking };
        let glance = async |id: &str| {
            let pane = self.number(id)?;
            Ok(Glance { capture: self.read_rows(pane, reading).await?, marks: self.read_marks(pane, commands).await? })
        };
        join_all(Vec::from_iter(ids.iter().map(|id| glance(id)))).await
    }
}
