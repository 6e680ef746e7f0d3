//! Limits the share of time that repeated runs of `ps` or `lsof` take. A run costs from 10 ms to several seconds.

use std::time::Duration;

use tokio::time::Instant;

/// In the long run, a tool may run for one part in this many of the time.
const SHARE: u32 = 10;
/// How long it may run beyond that share, so that occasional calls always get a new reading.
const BURST: Duration = Duration::from_secs(1);

/// A token bucket of running time.
#[derive(Default)]
pub struct Budget {
    full_at: Option<Instant>,
}

impl Budget {
    /// Counts a run that began then, and has just ended.
    pub fn charge(&mut self, began: Instant) {
        self.full_at = Some(self.full_at.map_or(began, |full_at| full_at.max(began)) + began.elapsed() * SHARE);
        // Runs that could not be put off, as for `--hide`, must not leave the others stale for long.
        self.full_at = self.full_at.min(Some(began + (BURST + began.elapsed()) * SHARE));
    }

    pub fn is_spent(&self) -> bool {
        self.full_at.is_some_and(|full_at| full_at > Instant::now() + BURST * SHARE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_caller_that_never_rests_gets_a_tenth_of_the_time_after_a_burst() {
        for cost in [20, 136, 4000].map(Duration::from_millis) {
            let (mut budget, start, mut used) = (Budget::default(), Instant::now(), Duration::ZERO);
            while start.elapsed() < Duration::from_secs(400) {
                let began = Instant::now();
                if budget.is_spent() {
                    assert!(used >= BURST);
                    tokio::time::advance(Duration::from_millis(10)).await;
                } else {
                    tokio::time::advance(cost).await;
                    budget.charge(began);
                    used += cost;
                }
            }
            assert!((39..=45).contains(&used.as_secs()), "{used:?} at {cost:?} a run");
        }
    }
}
