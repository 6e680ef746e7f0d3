//! The panes of a wait, and where in each it starts.

use std::collections::HashMap;
use std::sync::Arc;

use super::WaitRequest;
use super::follower::Place;
use super::states::Outage;
use crate::error::{Error, Result};
use crate::gate::{Handle, Selector};
use crate::model::PaneKey;
use crate::operations::tracking::transition::Acknowledged;
use crate::operations::{Observer, memory};
use crate::text::cursor::{self, Position};

pub struct Target<'a> {
    pub pane: Arc<Handle<'a>>,
    /// The caller asked for it by an id or a selector, so its closing is news. That of one of `others` is not.
    pub is_named: bool,
    /// Where its lines count from. `None` leaves that to `Follower::begin`.
    pub start: Option<Place>,
    /// The state that the caller is taken to know of. Without a cursor it is the first that is seen.
    pub acknowledged: Option<Acknowledged>,
    /// Its state at the call, for as long as that lasts.
    pub at_call: Option<Acknowledged>,
    /// It was not among the panes at the wait's starting point, so all that is in it is new.
    pub is_new: bool,
    pub has_closed: bool,
    pub outage: Option<Outage>,
}

/// What a wait's cursor stands for.
pub struct Bookmarks {
    /// Where the wait left each pane's lines and state.
    pub panes: HashMap<PaneKey, (Option<Place>, Option<Acknowledged>)>,
    /// The wait took in panes as they opened, so one that it lacks has opened since.
    pub is_complete: bool,
}

impl<'a> Target<'a> {
    fn new(pane: Handle<'a>, is_named: bool) -> Self {
        let (start, acknowledged, at_call, is_new, has_closed, outage) = Default::default();
        Self { pane: Arc::new(pane), is_named, start, acknowledged, at_call, is_new, has_closed, outage }
    }

    /// A pane that a selector has come to match during the wait.
    pub fn opened(pane: Handle<'a>) -> Self {
        let (acknowledged, at_call) = (Some(Acknowledged::OPENED), Some(Acknowledged::default()));
        Self { acknowledged, at_call, is_new: true, ..Self::new(pane, false) }
    }
}

impl Observer {
    /// The panes of a request, each once, and those of its selectors that can match more later.
    pub(super) async fn targets(&self, request: &WaitRequest) -> Result<(Vec<Target<'_>>, Vec<String>)> {
        let texts = Vec::from_iter(request.session_id.0.iter().chain(&request.session_ids).map(String::as_str));
        let selectors = texts.iter().map(|text| text.parse()).collect::<Result<Vec<Selector>>>()?;
        let mut targets: Vec<Target<'_>> = Vec::new();
        if request.session_ids.is_empty() && !selectors.iter().any(Selector::is_others) {
            targets.push(Target::new(self.pane(&request.session_id).await?, true));
        } else {
            for (selector, panes) in selectors.iter().zip(self.gate().resolve_all(&texts).await?) {
                for pane in panes {
                    match targets.iter_mut().find(|target| target.pane.id() == pane.id()) {
                        Some(target) => target.is_named |= !selector.is_others(),
                        None => targets.push(Target::new(pane, !selector.is_others())),
                    }
                }
            }
            self.audit_panes(targets.iter().map(|target| target.pane.id()));
        }
        match &targets[..] {
            [] => return Err(Error::NotFound(texts.join(", "))),
            // A handle that came from no listing learns its identity here.
            [only] if only.is_named => _ = only.pane.info().await?,
            _ => {}
        }
        let is_open =
            |it: &&Selector| it.is_others() || !request.session_ids.is_empty() && self.gate().is_open_ended(it);
        Ok((targets, selectors.iter().filter(is_open).map(Selector::to_string).collect()))
    }

    /// Starts each target where a cursor left it. Says whether the cursor has been forgotten.
    pub(super) async fn start_at(&self, cursor: &str, targets: &mut [Target<'_>], is_open: bool) -> Result<bool> {
        let covers = |it: &Bookmarks| targets.iter().any(|target| it.panes.contains_key(&target.pane.key()));
        if let Some(bookmarks) = self.shared.bookmarks.redeem(cursor).filter(|it| is_open || covers(it)) {
            for target in targets {
                match bookmarks.panes.get(&target.pane.key()) {
                    Some(bookmark) => (target.start, target.acknowledged) = bookmark.clone(),
                    None if bookmarks.is_complete && is_open => {
                        (target.is_new, target.acknowledged) = (true, Some(Acknowledged::OPENED));
                    }
                    None => {}
                }
            }
            return Ok(false);
        }
        if memory::is_for_many_panes(cursor) {
            return Ok(true);
        }
        let redeem = |target: &Target<'_>| self.cursors().redeem(target.pane.id(), cursor);
        let owner = &mut targets[targets.iter().position(|target| redeem(target).is_ok()).unwrap_or(0)];
        let position = redeem(owner)?;
        owner.acknowledged = has_printed_since(&owner.pane, &position).await?.then(Acknowledged::default);
        owner.start = Some(position.into());
        Ok(false)
    }
}

/// For a cursor that stands for no state, such as a read's: a pane that has printed since is taken to be in a new one.
async fn has_printed_since(pane: &Handle<'_>, position: &Position) -> Result<bool> {
    let page = cursor::follow(pane, Some(position), 1).await?;
    let has_begun_a_line = !page.pending.is_empty() && !position.had_pending_text();
    Ok(!page.lines.is_empty() || has_begun_a_line && !page.snapshot.frame.alternate_screen)
}
