//! The screens and marks of many panes, in a few batches.

use futures_util::{StreamExt, stream};

use super::batch::{Batch, Reply};
use super::capture::ATTEMPTS;
use super::command::PaneNumber;
use super::layout::{CLIENT_MODES, may_be_mirrored};
use super::request::Request;
use super::{Tmux, rows};
use crate::error::Result;
use crate::terminal::RawTail;

/// The most panes in a batch, and about the most rows of history. The server does nothing else while it runs one, and
/// takes time with the square of its length to parse it.
const PANES_PER_BATCH: u64 = 64;
const ROWS_PER_BATCH: u64 = 10_000;
/// The batches in flight, so that one is parsed while the server runs the next.
const BATCHES_AT_ONCE: usize = 2;

/// A pane that has yet to be read.
#[derive(Clone, Copy)]
struct Unread {
    /// Its place in the caller's list.
    index: usize,
    pane: PaneNumber,
    failed_attempts: u32,
}

impl Tmux {
    /// For each pane, its screen with `above` rows of history, and up to `commands` marked commands.
    pub(super) async fn tails_of(&self, ids: &[&str], above: u64, commands: usize) -> Vec<Result<RawTail>> {
        let (mut results, mut unread) = (Vec::with_capacity(ids.len()), Vec::new());
        for (index, id) in ids.iter().enumerate() {
            match self.number(id) {
                Ok(pane) => unread.push(Unread { index, pane, failed_attempts: 0 }),
                Err(error) => results.push((index, Err(error))),
            }
        }
        let most = (ROWS_PER_BATCH / above.max(1)).clamp(1, PANES_PER_BATCH) as usize;
        let per_batch = unread.len().div_ceil(unread.len().div_ceil(most).max(1)).max(1);
        let groups = Vec::from_iter(unread.chunks(per_batch).map(|group| self.tails_of_group(group, above, commands)));
        results.extend(stream::iter(groups).buffered(BATCHES_AT_ONCE).concat().await);
        results.sort_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// Reads the panes in one batch, and then again those that it did not settle.
    async fn tails_of_group(&self, group: &[Unread], above: u64, commands: usize) -> Vec<(usize, Result<RawTail>)> {
        let (mut results, mut unread) = (Vec::with_capacity(group.len()), group.to_vec());
        while !unread.is_empty() {
            let requests = Vec::from_iter(unread.iter().map(|one| self.request(one.pane, Some(-(above as i64)), None)));
            let asks =
                requests.iter().flat_map(|one| one.commands().into_iter().chain([Self::ask_for_marks(one.pane)]));
            let batch = Batch::new([CLIENT_MODES].into_iter().chain(asks));
            let reply = match self.attempt(batch).await {
                Ok(reply) => reply,
                Err(error) => {
                    results.extend(unread.iter().map(|one| (one.index, Err(error.clone()))));
                    break;
                }
            };
            let (mut at, mirrored) = (1, may_be_mirrored(&reply, 0));
            let mut asked = std::mem::take(&mut unread).into_iter();
            for (request, one) in requests.iter().zip(&mut asked) {
                let marks_at = at + request.command_count();
                match self.tail_in(&reply, at, request, mirrored, commands).await.transpose() {
                    Some(result) => results.push((one.index, result)),
                    None if one.failed_attempts + 1 == ATTEMPTS => {
                        results.push((one.index, Err(self.unsteady(one.pane))))
                    }
                    None => unread.push(Unread { failed_attempts: one.failed_attempts + 1, ..one }),
                }
                // An error, as for a pane that has closed, drops the rest of the batch.
                if !reply.has_run(marks_at) {
                    break;
                }
                at = marks_at + 1;
            }
            unread.extend(asked);
        }
        results
    }

    /// The pane whose commands start at index `at` of the batch. `None` if it must be read again.
    async fn tail_in(
        &self,
        reply: &Reply,
        at: usize,
        request: &Request,
        mirrored: bool,
        commands: usize,
    ) -> Result<Option<RawTail>> {
        let answer = request.answer(self, reply, at, mirrored)?;
        let Some(mut capture) = self.learn_from(request.pane, answer) else { return Ok(None) };
        rows::end_erased_wraps(&mut capture.rows, capture.frame.width as usize);
        let marks = self.marks_in(reply, at + request.command_count(), commands).await?;
        Ok(Some(RawTail { capture, marks }))
    }
}
