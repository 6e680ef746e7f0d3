//! Handing out cursors, and keeping the line-by-line detail that they have no room for.

use std::collections::VecDeque;
use std::sync::Mutex;

use super::{Position, token};
use crate::error::Result;
use crate::locked;

/// The positions that are kept in full, at most 32 kB each. A cursor that was forgotten still works, from its summary.
const REMEMBERED: usize = 64;

#[derive(Default)]
pub struct Cursors(Mutex<VecDeque<(String, Position)>>);

impl Cursors {
    pub fn issue(&self, pane: &str, position: Position) -> String {
        let token = token::encode(pane, &position);
        let mut recent = locked(&self.0);
        recent.retain(|(known, _)| *known != token);
        recent.truncate(REMEMBERED - 1);
        recent.push_front((token.clone(), position));
        token
    }

    /// A cursor that is not remembered, for a place that is only paged back from, where the summary is enough.
    pub fn bookmark(pane: &str, position: &Position) -> String {
        token::encode(pane, position)
    }

    pub fn redeem(&self, pane: &str, token: &str) -> Result<Position> {
        let summary = token::decode(pane, token)?;
        let recent = locked(&self.0);
        Ok(recent.iter().find(|(known, _)| known == token).map_or(summary, |(_, position)| position.clone()))
    }
}
