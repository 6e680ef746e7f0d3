//! Looking at many panes at once, with as few requests as each terminal allows.

use futures_util::future::join_all;

use super::handle::{FIRST_MARGIN, covers};
use super::{Gate, Handle};
use crate::error::{Error, Result};
use crate::model::Marks;
use crate::terminal::RawTail;
use crate::text::{Purpose, Snapshot, Span};

/// The end of a pane's text and its newest marks, redacted.
pub struct RedactedTail {
    pub snapshot: Snapshot,
    pub marks: Option<Marks>,
}

impl Gate {
    /// For each pane in turn, its screen with `above` rows of history, and up to `commands` marked commands.
    pub async fn read_tails(&self, panes: &[&Handle<'_>], above: u64, commands: usize) -> Vec<Result<RedactedTail>> {
        let ask = async |backend: usize| {
            let ids = Vec::from_iter(panes.iter().filter(|pane| pane.backend == backend).map(|pane| pane.id()));
            let asked =
                (!ids.is_empty()).then(|| self.backends[backend].read_tails(&ids, above + FIRST_MARGIN, commands));
            match asked {
                Some(raw_tails) => raw_tails.await.into_iter(),
                None => Vec::new().into_iter(),
            }
        };
        let mut raw_tails = join_all(Vec::from_iter((0..self.backends.len()).map(&ask))).await;
        let mut tails = Vec::with_capacity(panes.len());
        for pane in panes {
            let raw = raw_tails[pane.backend].next().unwrap_or(Err(Error::Internal("Tail")));
            tails.push(pane.tail(raw, Span::Tail(above)));
        }
        join_all(tails).await
    }
}

impl Handle<'_> {
    async fn tail(&self, raw: Result<RawTail>, span: Span) -> Result<RedactedTail> {
        let RawTail { capture, mut marks } = self.or_missing(raw)?;
        let capture = self.admit_rows(capture).await?;
        let mut snapshot = self.gate.redaction.whole_lines(capture);
        // A long line or a private key at the top of the rows needs a read that reaches further back.
        if !covers(&snapshot, span) {
            snapshot = self.snapshot(span, Purpose::Tracking).await?;
        }
        marks.iter_mut().for_each(|marks| self.gate.redaction.clean_marks(marks));
        Ok(RedactedTail { snapshot, marks })
    }
}
