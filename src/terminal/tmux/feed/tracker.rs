//! Deciding from one pane's samples whether it has changed, and how closely to follow it.
//!
//! From 3.8 tmux counts a pane's output. Before that it only has the second in which the window last printed, which
//! proves silence but not output. So while the window prints, screens are compared. Equal screens are no proof either,
//! as lines may have scrolled through, so that doubt is reported as a change too, but only once a second.

use std::time::Duration;

use tokio::time::Instant;

/// How long a pane stays busy after a change.
const BUSY_FOR: Duration = Duration::from_millis(1200);
/// How long output that has left no visible trace may go unreported.
const DOUBT_FOR: Duration = Duration::from_secs(1);
/// Screens are still compared this many seconds after the window last printed.
const SCREEN_SECONDS: u64 = 2;
/// A pane floods if it scrolls one part in this many of its history between two samples.
const FLOOD_FRACTION: u64 = 20;

/// A pane at one moment. Times are seconds on the server's clock.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sample {
    pub clock: u64,
    /// A hash of all that matters besides the text.
    pub facts: u64,
    /// A hash of the screen, if it is known.
    pub screen: Option<u64>,
    pub output_generation: Option<u64>,
    pub window_activity: u64,
    pub history_size: u64,
    pub history_limit: u64,
    pub history_added: Option<u64>,
}

impl Sample {
    /// The fewest rows that can have scrolled since `earlier`. A full history drops a tenth of its rows at a time.
    fn scrolled_since(&self, earlier: &Self) -> u64 {
        match self.history_added.zip(earlier.history_added) {
            Some((added, before)) => added.saturating_sub(before),
            None if self.history_size >= earlier.history_size => self.history_size - earlier.history_size,
            None => (self.history_size + self.history_limit / 10).saturating_sub(earlier.history_size),
        }
    }
}

#[derive(Clone, Copy)]
enum Known {
    Nothing,
    Missing,
    Sampled(Sample),
}

pub struct Tracker {
    known: Known,
    busy_until: Instant,
    flooding_until: Instant,
    /// Since when the pane may have printed without its watchers being told.
    doubtful_since: Option<Instant>,
}

impl Tracker {
    /// Starts as busy, since a pane is often watched because it was just given a command.
    pub fn new(now: Instant) -> Self {
        Self { known: Known::Nothing, busy_until: now + BUSY_FOR, flooding_until: now, doubtful_since: None }
    }

    pub fn is_busy(&self, now: Instant) -> bool {
        now < self.busy_until
    }

    pub fn is_flooding(&self, now: Instant) -> bool {
        now < self.flooding_until
    }

    /// Whether the next sample should include the screen.
    pub fn needs_screen(&self, now: Instant) -> bool {
        match self.known {
            Known::Nothing => true,
            Known::Missing | Known::Sampled(Sample { output_generation: Some(_), .. }) => false,
            Known::Sampled(last) => self.is_busy(now) || last.window_activity + SCREEN_SECONDS >= last.clock,
        }
    }

    /// Takes the next sample, which is `None` if the pane does not exist, and says whether to wake its watchers.
    pub fn has_changed(&mut self, sample: Option<Sample>, now: Instant) -> bool {
        let known = std::mem::replace(&mut self.known, sample.map_or(Known::Missing, Known::Sampled));
        let changed = match (known, sample) {
            (Known::Sampled(old), Some(new)) => self.compare(old, new, now),
            (Known::Missing, None) => false,
            _ => true,
        };
        self.doubtful_since.take_if(|_| changed);
        changed
    }

    fn compare(&mut self, old: Sample, new: Sample, now: Instant) -> bool {
        let screens = old.screen.zip(new.screen);
        let differs = (old.facts, old.history_size, old.output_generation)
            != (new.facts, new.history_size, new.output_generation)
            || screens.is_some_and(|(old, new)| old != new);
        let activity_moved = new.window_activity != old.window_activity;
        let may_have_printed = new.output_generation.is_none() && (activity_moved || new.window_activity >= old.clock);
        let printed_unseen = may_have_printed && screens.is_none();

        if differs || (printed_unseen && activity_moved) {
            self.busy_until = now + BUSY_FOR;
        }
        if new.scrolled_since(&old) > new.history_limit / FLOOD_FRACTION {
            self.flooding_until = now + BUSY_FOR;
        }
        if may_have_printed {
            self.doubtful_since.get_or_insert(now);
        }
        differs || printed_unseen || self.doubtful_since.is_some_and(|since| now >= since + DOUBT_FOR)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const STEP_MS: u64 = 100;

    #[derive(Clone, Copy, Debug, PartialEq)]
    enum Event {
        Nothing,
        /// Output that changes only the screen's text, as a spinner does.
        Spin,
        /// Output after which the pane looks as it did.
        Traceless,
        SiblingPrints,
    }

    /// Plays one event before each sample, and says which samples reported a change.
    fn play(events: &[Event], counts_output: bool) -> (Vec<bool>, Tracker, Instant) {
        let start = Instant::now();
        let (mut tracker, mut now) = (Tracker::new(start), start);
        let (mut screen, mut generation, mut window_activity) = (0, 0, 0);
        let mut reports = Vec::new();
        for (step, event) in (0..).zip(events) {
            now = start + Duration::from_millis(step * STEP_MS);
            let clock = 1000 + step * STEP_MS / 1000;
            screen += u64::from(*event == Event::Spin);
            generation += u64::from(matches!(event, Event::Spin | Event::Traceless));
            window_activity = if *event == Event::Nothing { window_activity } else { clock };
            let sample = Sample {
                clock,
                window_activity,
                screen: tracker.needs_screen(now).then_some(screen),
                output_generation: counts_output.then_some(generation),
                ..Sample::default()
            };
            reports.push(tracker.has_changed(Some(sample), now));
        }
        (reports, tracker, now)
    }

    fn events() -> impl Strategy<Value = Vec<Event>> {
        let event = prop::sample::select(&[Event::Nothing, Event::Spin, Event::Traceless, Event::SiblingPrints][..]);
        let runs = prop::collection::vec((event, 0..45usize), 0..12);
        let spaced = |(event, gap)| std::iter::once(event).chain(std::iter::repeat_n(Event::Nothing, gap));
        runs.prop_map(move |runs| runs.into_iter().flat_map(spaced).chain([Event::Nothing; 50]).collect())
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn all_output_is_reported_and_then_the_pane_comes_to_rest(events in events(), counts_output: bool) {
            let (reports, tracker, now) = play(&events, counts_output);
            for (step, event) in events.iter().enumerate() {
                match event {
                    Event::Spin => prop_assert!(reports[step]),
                    Event::Traceless => prop_assert!(reports[step..=step + 10].contains(&true)),
                    Event::Nothing | Event::SiblingPrints => {}
                }
            }
            prop_assert!(!reports[events.len() - 25..].contains(&true));
            prop_assert!(!tracker.is_busy(now) && !tracker.needs_screen(now));
        }
    }

    #[test]
    fn a_printing_sibling_costs_one_report_a_second_or_none_where_output_is_counted() {
        for (counts_output, most) in [(false, 10), (true, 1)] {
            let (reports, tracker, now) = play(&[Event::SiblingPrints; 100], counts_output);
            assert!(reports.iter().filter(|reported| **reported).count() <= most);
            assert!(!tracker.is_busy(now));
        }
    }

    #[test]
    fn a_trim_is_no_flood_but_fast_scrolling_is() {
        let (now, sized) =
            (Instant::now(), |history_size| Sample { history_size, history_limit: 2000, ..Sample::default() });
        for (before, after, floods) in [(2000, 1801, false), (1990, 1950, true), (0, 500, true), (0, 5, false)] {
            let mut tracker = Tracker::new(now);
            tracker.has_changed(Some(sized(before)), now);
            assert!(tracker.has_changed(Some(sized(after)), now));
            assert_eq!(tracker.is_flooding(now), floods);
        }
    }
}
