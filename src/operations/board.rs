//! Every pane's card, those that need the person first: once, or kept current with what has happened meanwhile.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::Observer;
use super::card::{Attention, Card};
use super::monitor::{Interest, Listener};
use super::state::Observed;
use super::story::Story;
use crate::error::Result;
use crate::model::Depth;

#[derive(Clone, Default)]
pub struct Board {
    pub cards: Vec<Card>,
    /// The terminals that did not answer, and why.
    pub warnings: Vec<String>,
}

impl Board {
    /// Puts first what has waited or worked longest, and what has ended most recently.
    fn new(mut cards: Vec<Card>, warnings: Vec<String>) -> Self {
        cards.sort_by_key(|card| {
            let time = card.since.map(|since| since.time);
            match card.attention {
                Attention::NeedsYou | Attention::Working => (card.attention, time, Reverse(None)),
                Attention::Failed | Attention::Finished => (card.attention, None, Reverse(time)),
                Attention::SeenFailure | Attention::Ready | Attention::Unknown | Attention::Idle => {
                    (card.attention, None, Reverse(None))
                }
            }
        });
        Self { cards, warnings }
    }
}

impl Observer {
    /// One look at every pane that does not merely show another. `with_me` keeps the caller's own.
    pub async fn board(&self, with_me: bool) -> Result<Board> {
        let mut listing = self.gate().list(Depth::Jobs).await?;
        listing.panes.retain(|listed| (with_me || !listed.shows_caller) && !listed.shows_another);
        let card = |Observed { listed, sight, assessment }: &Observed<'_>| {
            Card::new(&listed.pane, listed.is_focused, sight.as_ref().ok(), assessment)
        };
        let cards = self.observe(listing.panes).await.iter().map(card).collect();
        Ok(Board::new(cards, self.released(listing.warnings)))
    }

    fn released(&self, warnings: Vec<String>) -> Vec<String> {
        warnings.into_iter().map(|warning| self.gate().release_text(warning)).collect()
    }
}

/// The board of all panes but the caller's own, which remembers what each has done and what the person has seen.
pub struct LiveBoard<'a> {
    observer: &'a Observer,
    listener: Listener,
    stories: HashMap<String, Story>,
    /// How many terminals did not answer in the last pass. `None` before the first, and if none did.
    silent_terminals: Option<usize>,
}

impl<'a> LiveBoard<'a> {
    /// Returns after the first look.
    pub async fn new(observer: &'a Observer) -> Result<Self> {
        let mut listener = observer.listen(Interest { all: true, ports: true, ..Interest::default() });
        listener.refresh().await?;
        Ok(Self { observer, listener, stories: HashMap::new(), silent_terminals: None })
    }

    /// Returns when there may be a new board. Safe to cancel.
    pub async fn changed(&mut self) -> Result<()> {
        self.listener.changed().await
    }

    /// The board as it is now, and the panes that have just begun to need the person, finished or failed.
    pub fn latest(&mut self) -> (Board, Vec<Card>) {
        let update = self.listener.latest();
        let (warnings, silent_terminals) =
            (update.warnings.clone(), (!update.has_failed).then_some(update.warnings.len()));
        // If the same terminals answer as before, a pane that comes or goes has been opened or closed.
        let is_steady = silent_terminals.is_some() && silent_terminals == self.silent_terminals;
        self.silent_terminals = silent_terminals;
        let (mut earlier, mut cards, mut news) = (std::mem::take(&mut self.stories), Vec::new(), Vec::new());
        for tracked in update.panes.iter().filter(|tracked| tracked.is_among_all) {
            let is_same_pane = |story: &Story| story.card.pid.zip(tracked.pane.pid).is_none_or(|(old, new)| old == new);
            let mut story = match earlier.remove(&tracked.pane.id).filter(is_same_pane) {
                Some(story) => story,
                None if is_steady => Story::opened(tracked),
                None => Story::found(tracked),
            };
            if story.update(tracked) {
                news.push(story.card.clone());
            }
            cards.push(story.card.clone());
            self.stories.insert(story.card.id.clone(), story);
        }
        if !warnings.is_empty() {
            earlier.retain(|_, story| story.is_out_of_sight || !is_steady);
            earlier.values_mut().for_each(|story| (story.is_out_of_sight, story.card.screen) = (true, String::new()));
            self.stories.extend(earlier);
        }
        (Board::new(cards, self.observer.released(warnings)), news)
    }

    /// Notes that the person knows that a pane has finished or failed.
    pub fn mark_seen(&mut self, id: &str) {
        self.stories.get_mut(id).into_iter().for_each(Story::mark_seen);
    }
}
