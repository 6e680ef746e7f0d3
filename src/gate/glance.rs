//! Looking at many panes at once, with as few requests as each terminal allows.

use futures_util::future::join_all;

use super::handle::{FIRST_MARGIN, covers};
use super::{Gate, Handle};
use crate::error::{Error, Result};
use crate::model::Marks;
use crate::terminal::Glance;
use crate::text::{Purpose, Snapshot, Span};

/// The end of a pane's text and its newest marks, redacted.
pub struct Sight {
    pub snapshot: Snapshot,
    pub marks: Option<Marks>,
}

impl Gate {
    /// For each pane in turn, its screen with `above` rows of history, and up to `commands` marked commands.
    pub async fn glance(&self, panes: &[&Handle<'_>], above: u64, commands: usize) -> Vec<Result<Sight>> {
        let ask = async |backend: usize| {
            let ids = Vec::from_iter(panes.iter().filter(|pane| pane.backend == backend).map(|pane| pane.id()));
            let asked = (!ids.is_empty()).then(|| self.backends[backend].glance(&ids, above + FIRST_MARGIN, commands));
            match asked {
                Some(glances) => glances.await.into_iter(),
                None => Vec::new().into_iter(),
            }
        };
        let mut glances = join_all(Vec::from_iter((0..self.backends.len()).map(&ask))).await;
        let mut sights = Vec::with_capacity(panes.len());
        for pane in panes {
            let glance = glances[pane.backend].next().unwrap_or(Err(Error::Internal("Glance")));
            sights.push(pane.sight(glance, Span::Tail(above)));
        }
        join_all(sights).await
    }
}

impl Handle<'_> {
    async fn sight(&self, glance: Result<Glance>, span: Span) -> Result<Sight> {
        let Glance { capture, mut marks } = self.or_missing(glance)?;
        let capture = self.admit_rows(capture).await?;
        let mut snapshot = self.gate.redaction.whole_lines(capture);
        // A long line or a private key at the top of the rows needs a read that reaches further back.
        if !covers(&snapshot, span) {
            snapshot = self.snapshot(span, Purpose::Tracking).await?;
        }
        marks.iter_mut().for_each(|marks| self.gate.redaction.clean_marks(marks));
        Ok(Sight { snapshot, marks })
    }
}
