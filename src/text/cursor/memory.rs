//! Handing out cursors, and keeping the line-by-line detail that they have no room for.

use super::{Position, token};
use crate::cache::Cache;
use crate::error::Result;

/// The positions that are kept in full, at most 32 kB each. A cursor that was forgotten still works, from its summary.
const REMEMBERED: usize = 64;

#[derive(Default)]
pub struct Cursors(Cache<String, Position, REMEMBERED>);

impl Cursors {
    pub fn issue(&self, pane: &str, position: Position) -> String {
        let token = token::encode(pane, &position);
        self.0.put(token.clone(), position);
        token
    }

    /// A cursor that is not remembered, for a place that is only paged back from, where the summary is enough.
    pub fn bookmark(pane: &str, position: &Position) -> String {
        token::encode(pane, position)
    }

    pub fn redeem(&self, pane: &str, token: &str) -> Result<Position> {
        let summary = token::decode(pane, token)?;
        Ok(self.0.get(token).unwrap_or(summary))
    }
}
