//! Every pane's card, those that need the person first: once, or kept current with what has happened meanwhile.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::Observer;
use super::card::{Attention, Card};
use super::monitor::Monitor;
use super::story::Story;
use crate::error::Result;
use crate::model::Depth;

/// After a round, the terminals are left alone for this many times its length, up to `LONGEST_REST`.
const REST_PER_ROUND: u32 = 3;
const LONGEST_REST: Duration = Duration::from_secs(1);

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
                Attention::SeenFailure | Attention::Unknown | Attention::Idle => (card.attention, None, Reverse(None)),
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
        let cards = self.observe(listing.panes).await.iter().map(Card::new).collect();
        Ok(Board::new(cards, self.released(listing.warnings)))
    }

    fn released(&self, warnings: Vec<String>) -> Vec<String> {
        warnings.into_iter().map(|warning| self.gate().release_text(warning)).collect()
    }
}

/// The board of all panes but the caller's own, which remembers what each has done and what the person has seen.
pub struct LiveBoard<'a> {
    observer: &'a Observer,
    monitor: Monitor<'a>,
    stories: HashMap<String, Story>,
    /// How many terminals did not answer in the last round. `None` before the first, and if none did.
    silent_terminals: Option<usize>,
    rest_until: Instant,
}

impl<'a> LiveBoard<'a> {
    pub fn new(observer: &'a Observer) -> Self {
        let (monitor, stories) = (Monitor::new(observer, None), HashMap::new());
        Self { observer, monitor, stories, silent_terminals: None, rest_until: Instant::now() }
    }

    /// Returns when it is time to `refresh`. Safe to cancel.
    pub async fn changed(&mut self) {
        sleep_until(self.rest_until).await;
        let held = self.stories.values().filter_map(Story::due).min();
        tokio::select! {
            () = self.monitor.changed() => {}
            () = sleep_until(held.unwrap_or(self.rest_until)), if held.is_some() => {}
        }
    }

    /// The board as it is now, and the panes that have just begun to need the person, finished or failed.
    pub async fn refresh(&mut self) -> (Board, Vec<Card>) {
        let started = Instant::now();
        let outcome = self.monitor.refresh().await;
        self.rest_until = Instant::now() + (started.elapsed() * REST_PER_ROUND).min(LONGEST_REST);
        let silent_terminals = outcome.is_ok().then_some(self.monitor.warnings.len());
        // If the same terminals answer as before, a pane that comes or goes has been opened or closed.
        let is_steady = silent_terminals.is_some() && silent_terminals == self.silent_terminals;
        self.silent_terminals = silent_terminals;
        let (panes, warnings) = match outcome {
            Ok(()) => (&self.monitor.panes[..], self.monitor.warnings.clone()),
            Err(error) => (&[][..], vec![error.to_string()]),
        };
        let (mut earlier, mut cards, mut news) = (std::mem::take(&mut self.stories), Vec::new(), Vec::new());
        for tracked in panes {
            let card = Card::new(&tracked.observed);
            let is_same_pane = |story: &Story| story.card.pid.zip(card.pid).is_none_or(|(old, new)| old == new);
            let mut story = match earlier.remove(&card.id).filter(is_same_pane) {
                Some(story) => story,
                None if is_steady => Story::opened(&card),
                None => Story::found(&card),
            };
            if story.go_on(card) {
                news.push(story.card.clone());
            }
            cards.push(story.card.clone());
            self.stories.insert(story.card.id.clone(), story);
        }
        if !warnings.is_empty() {
            earlier.retain(|_, story| story.is_out_of_sight || !is_steady);
            earlier.values_mut().for_each(Story::lose_sight);
            self.stories.extend(earlier);
        }
        (Board::new(cards, self.observer.released(warnings)), news)
    }

    /// Notes that the person knows that a pane has finished or failed.
    pub fn mark_seen(&mut self, id: &str) {
        self.stories.get_mut(id).into_iter().for_each(Story::mark_seen);
    }
}
