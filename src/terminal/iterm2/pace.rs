//! Spacing out the changes that watches report, since each makes its holder read a pane on iTerm2's main thread.

use std::sync::Mutex;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

use crate::sync::locked;

/// The least time after a change that broke a silence, and between changes while a pane stays busy.
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const BUSY_PAUSE: Duration = Duration::from_millis(125);
/// The time between the turns of any two busy watches, until there are so many that each waits the longest pause.
const BETWEEN_TURNS: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// Hands out turns to the busy watches of one connection, so that many cost iTerm2 little more than a few.
#[derive(Default)]
pub struct ReadScheduler {
    last_turn: Mutex<Option<Instant>>,
}

impl ReadScheduler {
    fn book(&self) -> Instant {
        let (now, mut last) = (Instant::now(), locked(&self.last_turn));
        let free = last.map_or(now, |last| last + BETWEEN_TURNS);
        *last.insert(free.clamp(now + BUSY_PAUSE, now + LONGEST_PAUSE))
    }
}

/// The pace of one watch.
#[derive(Default)]
pub struct Pace {
    next_turn: Option<Instant>,
}

impl Pace {
    /// Returns once it is this watch's turn and `wake` has been notified. Safe to cancel.
    pub async fn next(&mut self, wake: &Notify, scheduler: &ReadScheduler) {
        if let Some(turn) = self.next_turn.filter(|turn| *turn > Instant::now()) {
            sleep_until(turn).await;
        }
        let ready = Instant::now();
        wake.notified().await;
        let is_busy = self.next_turn.is_some() && ready.elapsed() < FIRST_PAUSE;
        self.next_turn = Some(if is_busy { scheduler.book() } else { Instant::now() + FIRST_PAUSE });
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use futures_util::future::join_all;
    use tokio::time::sleep;

    use super::*;

    /// How many milliseconds late each change is reported, if each comes that long after the last report.
    async fn delays(silences: &[u64], scheduler: &ReadScheduler) -> Vec<u128> {
        let (wake, mut pace, mut delays) = (Notify::new(), Pace::default(), Vec::new());
        for silence in silences {
            let change = async {
                sleep(Duration::from_millis(*silence)).await;
                wake.notify_one();
                Instant::now()
            };
            let (changed, ()) = tokio::join!(change, pace.next(&wake, scheduler));
            delays.push(changed.elapsed().as_millis());
        }
        delays
    }

    #[tokio::test(start_paused = true)]
    async fn a_busy_pane_is_paced_and_a_change_after_silence_is_not() {
        assert_eq!(delays(&[0, 0, 0, 0, 1000, 0], &ReadScheduler::default()).await, [0, 50, 125, 125, 0, 50]);
    }

    #[tokio::test(start_paused = true)]
    async fn busy_watches_share_fifty_turns_a_second_and_none_waits_longer_than_one() {
        for (watches, pause) in [(4, 125), (25, 500), (300, 1000)] {
            let scheduler = ReadScheduler::default();
            let all = join_all((0..watches).map(|_| delays(&[0; 6], &scheduler))).await;
            assert!(all.iter().all(|delays| delays[5] == pause), "{watches}: {all:?}");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_change_survives_a_cancelled_pause() {
        let (wake, scheduler) = (Notify::new(), ReadScheduler::default());
        let (start, mut pace) = (Instant::now(), Pace { next_turn: Some(scheduler.book()) });
        wake.notify_one();
        assert!(pace.next(&wake, &scheduler).now_or_never().is_none());
        pace.next(&wake, &scheduler).await;
        assert_eq!(start.elapsed(), BUSY_PAUSE);
    }
}
