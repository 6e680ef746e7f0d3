//! The panes of a wait, and where in each it starts.

use std::collections::HashMap;

use super::WaitRequest;
use super::follower::Place;
use crate::error::{Error, Result};
use crate::gate::Handle;
use crate::operations::{Observer, memory};

/// The selector for every pane but the caller's.
const OTHERS: &str = "others";

pub struct Target<'a> {
    pub pane: Handle<'a>,
    /// The caller asked for it by an id or a selector, so its closing is news. That of one of `others` is not.
    pub is_named: bool,
    pub start: Option<Place>,
}

/// Where a wait on several panes left each, by pane id. Its cursor stands for all of them.
pub type Places = HashMap<String, Place>;

impl Observer {
    /// The panes of a request, each once.
    pub(super) async fn targets(&self, request: &WaitRequest) -> Result<Vec<Target<'_>>> {
        let given = request.session_id.0.as_ref();
        if request.session_ids.is_empty() && given.is_none_or(|id| id != OTHERS) {
            return Ok(vec![Target { pane: self.pane(&request.session_id).await?, is_named: true, start: None }]);
        }
        let mut targets: Vec<Target<'_>> = Vec::new();
        let selectors = Vec::from_iter(given.into_iter().chain(&request.session_ids).map(String::as_str));
        for (&selector, panes) in selectors.iter().zip(self.gate().resolve_all(&selectors).await?) {
            for pane in panes {
                match targets.iter_mut().find(|target| target.pane.id() == pane.id()) {
                    Some(target) => target.is_named |= selector != OTHERS,
                    None => targets.push(Target { pane, is_named: selector != OTHERS, start: None }),
                }
            }
        }
        self.audit_panes(targets.iter().map(|target| target.pane.id()));
        if targets.is_empty() { Err(Error::NotFound(OTHERS.into())) } else { Ok(targets) }
    }

    /// Starts each target where a cursor left it. Says whether the cursor has been forgotten.
    pub(super) fn start_at(&self, cursor: &str, targets: &mut [Target<'_>]) -> Result<bool> {
        let covers = |places: &Places| targets.iter().any(|it| !it.is_named || places.contains_key(it.pane.id()));
        if let Some(places) = self.shared.wait_places.redeem(cursor).filter(|places| covers(places)) {
            targets.iter_mut().for_each(|target| target.start = places.get(target.pane.id()).cloned());
            return Ok(false);
        }
        if memory::is_for_many_panes(cursor) {
            return Ok(true);
        }
        let redeem = |target: &Target<'_>| self.cursors().redeem(target.pane.id(), cursor);
        let owner = targets.iter().position(|target| redeem(target).is_ok()).unwrap_or(0);
        targets[owner].start = Some(redeem(&targets[owner])?.into());
        Ok(false)
    }
}
