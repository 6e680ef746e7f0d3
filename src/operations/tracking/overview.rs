//! Every pane's summary, those that need the person first: once, or kept current with what has happened meanwhile.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::monitor::{Interest, Listener};
use super::state::Observed;
use super::summary::{Attention, PaneSummary};
use super::tracker::AttentionTracker;
use crate::error::Result;
use crate::model::Depth;
use crate::operations::Observer;

#[derive(Clone, Default)]
pub struct Overview {
    pub summaries: Vec<PaneSummary>,
    /// The terminals that did not answer, and why.
    pub warnings: Vec<String>,
}

impl Overview {
    /// Puts first what has waited or worked longest, and what has ended most recently.
    fn new(mut summaries: Vec<PaneSummary>, warnings: Vec<String>) -> Self {
        summaries.sort_by_key(|summary| {
            let time = summary.since.map(|since| since.time);
            match summary.attention {
                Attention::NeedsYou | Attention::Working => (summary.attention, time, Reverse(None)),
                Attention::Failed | Attention::Finished => (summary.attention, None, Reverse(time)),
                Attention::SeenFailure | Attention::Ready | Attention::Unknown | Attention::Idle => {
                    (summary.attention, None, Reverse(None))
                }
            }
        });
        Self { summaries, warnings }
    }
}

impl Observer {
    /// One look at every pane that does not merely show another. `with_me` keeps the caller's own.
    pub async fn overview(&self, with_me: bool) -> Result<Overview> {
        let mut listing = self.gate().list(Depth::Jobs).await?;
        listing.panes.retain(|listed| (with_me || !listed.shows_caller) && !listed.shows_another);
        let summary = |Observed { listed, tail, assessment }: &Observed<'_>| {
            PaneSummary::new(&listed.pane, listed.is_focused, tail.as_ref().ok(), assessment)
        };
        let summaries = self.observe(listing.panes).await.iter().map(summary).collect();
        Ok(Overview::new(summaries, self.redacted_all(listing.warnings)))
    }

    fn redacted_all(&self, warnings: Vec<String>) -> Vec<String> {
        warnings.into_iter().map(|warning| self.gate().redact_text(warning)).collect()
    }
}

/// The overview of all panes but the caller's own, which remembers what each has done and what the person has seen.
pub struct LiveOverview<'a> {
    observer: &'a Observer,
    listener: Listener,
    trackers: HashMap<String, AttentionTracker>,
    /// How many terminals did not answer in the last pass. `None` before the first, and if none did.
    silent_terminals: Option<usize>,
}

impl<'a> LiveOverview<'a> {
    /// Returns after the first look.
    pub async fn new(observer: &'a Observer) -> Result<Self> {
        let mut listener = observer.listen(Interest { all: true, ports: true, ..Interest::default() });
        listener.refresh().await?;
        Ok(Self { observer, listener, trackers: HashMap::new(), silent_terminals: None })
    }

    /// Returns when there may be a new overview. Safe to cancel.
    pub async fn changed(&mut self) -> Result<()> {
        self.listener.changed().await
    }

    /// The overview as it is now, and the panes that have just begun to need the person, finished or failed.
    pub fn latest(&mut self) -> (Overview, Vec<PaneSummary>) {
        let update = self.listener.latest();
        let (warnings, silent_terminals) =
            (update.warnings.clone(), (!update.has_failed).then_some(update.warnings.len()));
        // If the same terminals answer as before, a pane that comes or goes has been opened or closed.
        let is_steady = silent_terminals.is_some() && silent_terminals == self.silent_terminals;
        self.silent_terminals = silent_terminals;
        let (mut earlier, mut summaries, mut news) = (std::mem::take(&mut self.trackers), Vec::new(), Vec::new());
        for tracked in update.panes.iter().filter(|tracked| tracked.is_among_all) {
            let is_same_pane = |tracker: &AttentionTracker| {
                tracker.summary.pid.zip(tracked.pane.pid).is_none_or(|(old, new)| old == new)
            };
            let mut tracker = match earlier.remove(&tracked.pane.id).filter(is_same_pane) {
                Some(tracker) => tracker,
                None if is_steady => AttentionTracker::opened(tracked),
                None => AttentionTracker::found(tracked),
            };
            if tracker.update(tracked) {
                news.push(tracker.summary.clone());
            }
            summaries.push(tracker.summary.clone());
            self.trackers.insert(tracker.summary.id.clone(), tracker);
        }
        if !warnings.is_empty() {
            earlier.retain(|_, tracker| tracker.is_out_of_sight || !is_steady);
            earlier
                .values_mut()
                .for_each(|tracker| (tracker.is_out_of_sight, tracker.summary.screen) = (true, String::new()));
            self.trackers.extend(earlier);
        }
        (Overview::new(summaries, self.observer.redacted_all(warnings)), news)
    }

    /// Notes that the person knows that a pane has finished or failed.
    pub fn mark_seen(&mut self, id: &str) {
        self.trackers.get_mut(id).into_iter().for_each(AttentionTracker::mark_seen);
    }
}
